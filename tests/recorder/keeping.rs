//! Which frames, notes and names a page has.

use std::panic::catch_unwind;

use corotick::{Executor, Recorder, interval, label, next_frame, race, wait_frames};
use corotick::{Signal, spawn, wait_seconds, with};
use serde_json::{Value, json};

use crate::scenes::AWKWARD_TEXTS;
use crate::{DT, json_of, play};

fn frame_numbers(recorder: &Recorder) -> Vec<u64> {
    let json = json_of(&recorder.to_html());
    let frames = json["frames"].as_array().unwrap().iter();
    frames.map(|frame| frame[0].as_u64().unwrap()).collect()
}

/// The spans in the page, without those of the root scope and of the track for deadlocks.
fn spans(recorder: &Recorder) -> u64 {
    json_of(&recorder.to_html())["spans"].as_u64().unwrap() - 2
}

#[test]
fn a_new_recorder_keeps_a_minute_at_any_frame_rate() {
    for hertz in [20, 30, 60, 144, 1000] {
        let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
        for _ in 0..70 * hertz {
            executor.tick(1.0 / f64::from(hertz));
            recorder.record(&executor.snapshot());
        }
        let minute = 60 * hertz as usize;
        assert!(
            (minute..=minute + 1).contains(&recorder.len()),
            "{hertz} Hz"
        );
    }
}

#[test]
fn a_jump_in_time_does_not_push_out_the_frames_before_it() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    play(&mut executor, &mut recorder, 100);
    executor.tick(3600.0);
    play(&mut executor, &mut recorder, 1);
    assert_eq!(recorder.len(), 101);
}

#[test]
fn snapshots_in_which_time_stands_still_are_forgotten_too() {
    let (snapshot, mut recorder) = (Executor::new().snapshot(), Recorder::new());
    (0..5000).for_each(|_| recorder.record(&snapshot));
    assert_eq!(recorder.len(), 3600);
}

#[test]
fn with_capacity_keeps_the_last_frames() {
    for capacity in [1, 2, 7] {
        let (mut executor, mut recorder) = (Executor::new(), Recorder::with_capacity(capacity));
        assert!(recorder.is_empty());
        play(&mut executor, &mut recorder, 20);
        let expected = Vec::from_iter(21 - capacity as u64..=20);
        assert_eq!(frame_numbers(&recorder), expected);
    }
    assert!(Recorder::with_capacity(usize::MAX).is_empty());
}

#[test]
fn a_capacity_of_0_is_refused() {
    let panic = catch_unwind(|| Recorder::with_capacity(0)).unwrap_err();
    assert!(
        panic
            .downcast_ref::<&str>()
            .unwrap()
            .contains("at least 1 frame")
    );
}

#[test]
fn a_note_belongs_to_the_frame_that_ran_last_or_is_running() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    recorder.note("before any frame");
    executor.spawn(async {
        next_frame().await;
        with(|recorder: &mut Recorder| recorder.note("during the second"));
    });
    for text in ["after the first", "after the second"] {
        executor.tick_with(DT, &mut recorder);
        recorder.record(&executor.snapshot());
        recorder.note(text);
    }
    let expected = json!([
        [0, "before any frame"],
        [0, "after the first"],
        [1, "during the second"],
        [1, "after the second"]
    ]);
    assert_eq!(json_of(&recorder.to_html())["notes"], expected);
}

#[test]
fn what_has_left_the_window_is_not_in_the_page() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::with_capacity(10));
    executor.spawn(wait_frames(3)).named("early script");
    for frames in [8, 100] {
        executor.spawn(async move {
            label("early label", wait_frames(4)).await;
            label("late label", wait_frames(frames)).await;
        });
    }
    recorder.note("early note");
    play(&mut executor, &mut recorder, 5);
    let early = ["early script", "early label", "early note"];
    assert_eq!(early.map(|it| recorder.to_html().contains(it)), [true; 3]);
    play(&mut executor, &mut recorder, 10);
    assert_eq!(early.map(|it| recorder.to_html().contains(it)), [false; 3]);
    assert!(recorder.to_html().contains("late label"));
}

#[test]
fn each_wait_is_one_span() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    executor.spawn(async {
        let mut beats = interval(0.5);
        for _ in 0..3 {
            beats.tick().await;
        }
        for _ in 0..2 {
            race(wait_seconds(9.0), wait_frames(10)).await;
        }
        // This loop is one more span, and not one for each frame.
        loop {
            next_frame().await;
        }
    });
    play(&mut executor, &mut recorder, 300);
    assert_eq!(spans(&recorder), 3 + 2 + 1);
}

#[test]
fn any_text_stays_inside_the_recording() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    let tags = recorder.to_html().matches('<').count();
    for text in AWKWARD_TEXTS {
        executor.spawn(wait_seconds(1.0)).named(text);
        recorder.note(text);
    }
    play(&mut executor, &mut recorder, 1);
    let page = recorder.to_html();
    assert_eq!(page.matches('<').count(), tags);
    assert!(!page.contains(['\0', '\r', '\u{2028}', '\u{2029}']));

    let json = json_of(&page);
    for text in AWKWARD_TEXTS.map(Value::from) {
        for list in ["notes", "states"] {
            let mut items = json[list].as_array().unwrap().iter();
            let has_text = |item: &Value| item.as_array().unwrap().contains(&text);
            assert!(items.any(has_text), "{text} is not in the {list}");
        }
    }
}

#[test]
fn a_recorder_can_go_to_another_thread() {
    fn assert_send_and_sync<T: Send + Sync>() {}
    assert_send_and_sync::<Recorder>();
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    executor.spawn(wait_seconds(1.0));
    play(&mut executor, &mut recorder, 3);
    let page = recorder.to_html();
    assert!(
        std::thread::spawn(move || recorder.to_html())
            .join()
            .unwrap()
            == page
    );
}

#[test]
fn each_wait_of_a_loop_is_a_span_also_after_a_join() {
    let spans_of_five_rings = |joins_first: bool| {
        let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
        let bell = Signal::new();
        let heard = bell.clone();
        executor.spawn(async move {
            if joins_first {
                spawn(wait_frames(3)).await.unwrap();
            }
            while heard.wait().await.is_some() {}
        });
        play(&mut executor, &mut recorder, 10);
        let before = spans(&recorder);
        for _ in 0..5 {
            bell.emit(());
            play(&mut executor, &mut recorder, 3);
        }
        spans(&recorder) - before
    };
    assert_eq!([false, true].map(spans_of_five_rings), [5, 5]);
}
