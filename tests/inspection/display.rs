//! How a snapshot prints.

use corotick::*;
use futures::future::join_all;

use crate::deadlocks::Cast;
use crate::support::*;

/// The text, with each `file:line` as `@`. Other tests check the places.
pub fn without_places(snapshot: &Snapshot) -> String {
    let text = snapshot.to_string();
    let mut parts = text.split("tests").map(str::to_owned);
    let start = parts.next().unwrap();
    parts.fold(start, |text, part| {
        let (_, line) = part.split_once(".rs:").unwrap();
        text + "@" + line.trim_start_matches(|digit: char| digit.is_ascii_digit())
    })
}

#[test]
fn an_empty_executor_is_one_line() {
    assert_eq!(
        start().snapshot().to_string(),
        "frame 0, 0.00 s: 0 coroutines"
    );
}

#[test]
fn a_row_has_the_spawn_site_and_the_place_of_the_wait() {
    let (mut executor, file, line) = (start(), file!(), line!());
    let wait = wait_seconds(2.0);
    executor.spawn(wait);
    executor.flush();
    let (built, spawned) = (line + 1, line + 2);
    let row = format!("`- #1 from {file}:{spawned}: wait_seconds at {file}:{built}, 2.00 s left");
    assert_eq!(
        executor.snapshot().to_string(),
        format!("frame 0, 0.00 s: 1 coroutine\n{row}")
    );
}

#[test]
fn a_small_tree() {
    let (mut executor, cast) = (start(), Cast::default());
    cast.add(&executor, cast.join(1)).named("door");
    cast.add(&executor, cast.join(0)).named("key");
    executor.spawn(hold(()));
    let level = executor.new_scope().named("level");
    level.set_time_scale(0.5);
    level
        .spawn(race(wait_frames(10), wait_phase(Phase::LATE)))
        .named("boss");
    let _enemies = [1.0, 2.0, 3.0].map(|secs| {
        let enemy = level.new_child();
        enemy.spawn(wait_seconds(secs));
        enemy
    });
    let menu = executor.new_scope().named("menu");
    menu.spawn(wait_seconds(f32::INFINITY));
    executor.flush();
    executor.tick(0.5);
    menu.pause();
    menu.spawn(next_frame());

    let expected = r#"frame 1, 0.50 s: 9 coroutines
|- #1 "door" from @: join #2 "key" at @
|- #2 "key" from @: join #1 "door" at @
|- #3 from @: stuck: nothing can wake it
|- scope "level", time scale 0.5
|  |- #4 "boss" from @: wait_frames at @, 9 frames left | wait_phase "late" at @
|  `- 3 x scope @
|     `- 3 x from @: wait_seconds at @, 0.75 to 2.75 s left
`- scope "menu", paused
   |- #8 from @: wait_seconds at @, for ever
   `- #9 from @: not started
deadlock: #1 "door" -> #2 "key" -> #1 "door""#;
    assert_eq!(without_places(&executor.snapshot()), expected);
}

const CROWD: usize = 100_000;

#[test]
fn a_crowd_that_is_alike_folds_into_one_row() {
    let mut executor = start();
    for index in 0..CROWD {
        executor.spawn(wait_seconds(1.0 + (index % 5) as f32));
    }
    executor.flush();
    let row = "`- 100000 x from @: wait_seconds at @, 1.00 to 5.00 s left";
    assert_eq!(
        without_places(&executor.snapshot()),
        format!("frame 0, 0.00 s: 100000 coroutines\n{row}")
    );
}

#[test]
fn a_crowd_in_which_nothing_is_alike_fits_a_screen_unless_all_is_asked_for() {
    let (mut executor, cast) = (start(), Cast::default());
    let scopes: Vec<_> = (0..100)
        .map(|index| executor.new_scope().named(format!("room {index}")))
        .collect();
    for index in 0..CROWD / 2 {
        cast.add(&executor, cast.join(index ^ 1));
        scopes[index % 100]
            .spawn(next_frame())
            .named(format!("npc {index}"));
    }
    executor.flush();
    let snapshot = executor.snapshot();
    let text = snapshot.to_string();
    assert!(
        text.lines().count() <= 50 && text.lines().all(|line| line.len() <= 120),
        "{text}"
    );
    assert!(text.ends_with("... and 24996 more deadlocks"), "{text}");
    assert_eq!(format!("{snapshot:#}").matches("\"npc ").count(), CROWD / 2);
}

#[test]
fn waits_at_one_place_are_drawn_apart_if_they_differ() {
    let mut executor = start();
    executor.spawn(async {
        let phases = [Phase::FIXED, Phase::LATE].map(|phase| wait_phase(phase));
        let timers = [1.0, f32::INFINITY].map(|secs| wait_seconds(secs));
        futures::join!(join_all(phases), join_all(timers));
    });
    executor.flush();
    let text = without_places(&executor.snapshot());
    for wait in [
        "\"fixed\" at @",
        "\"late\" at @",
        "@, 1.00 s left",
        "@, for ever",
    ] {
        assert!(text.contains(wait), "{text}");
    }
}
