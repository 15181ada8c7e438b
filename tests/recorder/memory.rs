//! The recorder's memory, by counted bytes.

use corotick::{Executor, Recorder, Signal, label, new_scope, next_frame, spawn};
use corotick::{wait_frames, wait_seconds};

use crate::{DT, play};

/// By how many bytes the heap grows while `work` runs.
fn growth(work: impl FnOnce()) -> i64 {
    allocation_counter::measure(work).bytes_current
}

/// What 500 more frames add to the heap, with so many sleepers in a scope whose speed keeps changing.
fn growth_with_sleepers(sleepers: u32) -> i64 {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    let (level, never) = (executor.new_scope(), Signal::<()>::new());
    let scopes = Vec::from_iter((0..sleepers).map(|_| level.new_child()));
    for scope in &scopes {
        scope.spawn(wait_seconds(1000.0));
        scope.spawn(wait_frames(100_000));
        scope.spawn(never.wait());
    }
    play(&mut executor, &mut recorder, 2);
    let mut bytes = 0;
    for frame in 0..500_u16 {
        level.set_time_scale(0.3 + f32::from(frame % 7) / 3.0);
        let _pause = (frame % 100 > 80).then(|| level.hold_pause());
        executor.tick(DT);
        let snapshot = executor.snapshot();
        bytes += growth(|| recorder.record(&snapshot));
    }
    bytes
}

#[test]
fn a_sleeper_takes_no_more_room_as_time_passes() {
    assert_eq!(growth_with_sleepers(30), growth_with_sleepers(1));
}

#[test]
fn memory_stays_flat_while_names_labels_notes_and_scripts_come_and_go() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::with_capacity(100));
    executor.spawn(async {
        for lap in 0_u64.. {
            let scope = new_scope().named(format!("scope {lap:07}"));
            scope.spawn(wait_seconds(9.0));
            spawn(wait_frames(2 + lap % 30)).named(format!("script {lap:07}"));
            let child = spawn(next_frame());
            _ = label(format!("label {lap:07}"), child).await;
        }
    });
    let mut growth_in = |frames: u32| {
        let mut bytes = 0;
        for frame in 0..frames {
            executor.tick(DT);
            let snapshot = executor.snapshot();
            bytes += growth(|| {
                recorder.record(&snapshot);
                recorder.note(format!("note {frame:07}"));
            });
        }
        bytes
    };
    let (at_first, later) = (growth_in(1_000), growth_in(6_000));
    // One byte a frame would be over this limit.
    assert!(
        later < 6_000 && later < at_first / 4,
        "{at_first} B, then {later} B more"
    );
}

/// 700 states fill most of a hash table, which is when a table doubles to make up for removed entries.
#[test]
fn memory_takes_no_late_step_while_the_number_of_states_stays_the_same() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::with_capacity(700));
    executor.spawn(async {
        for lap in 0_u64.. {
            label(format!("label {lap:07}"), next_frame()).await;
        }
    });
    play(&mut executor, &mut recorder, 800);
    let later = growth(|| play(&mut executor, &mut recorder, 20_000));
    assert!(later < 2_000, "{later} B more");
}

#[test]
fn a_recorder_frees_all_that_it_took() {
    let mut executor = Executor::new();
    executor.spawn(label("nap", wait_frames(5))).named("cat");
    let snapshots = Vec::from_iter((0..10).map(|_| (executor.tick(DT), executor.snapshot()).1));
    let record_all = || {
        let mut recorder = Recorder::with_capacity(3);
        snapshots.iter().for_each(|it| recorder.record(it));
    };
    assert_eq!(growth(record_all), 0);
}
