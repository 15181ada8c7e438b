//! `start_under`: scripts that end with their parent, and inherit its pause and its time scale.

use std::future::pending;

use corotick::save::ScriptId;
use corotick::{delta, frame, new_scope, next_frame, now, wait_frames, wait_seconds};

use crate::support::*;

/// Each script says its id when it ends. `Count(n)` returns in frame `n + 1`. `Second` says its `delta()`
/// in each frame.
fn family_games() -> [Play; 2] {
    Play::plain_and_loaded(async |act, cx| {
        let _guard = cx.on_exit(move |stage| stage.log.push(format!("{} ends", cx.id())));
        match act {
            Act::First => pending().await,
            Act::Second => loop {
                say(cx, format!("{} {}", cx.id(), delta()));
                next_frame().await;
            },
            Act::Count(frames) => wait_frames(frames.into()).await,
        }
        None
    })
}

#[test]
fn descendants_end_after_their_parent_by_id_and_before_any_other_script_runs() {
    for mut play in family_games() {
        let parent = play.scripts.start(Act::Count(1));
        play.scripts.start(Act::Second);
        let child = play.scripts.start_under(parent, Act::First);
        play.scripts.start_under(child, Act::Second);
        play.scripts.start_under(parent, Act::First);
        play.hear(1);
        assert_eq!(
            play.hear(1),
            ["#0 ends", "#2 ends", "#3 ends", "#4 ends", "#1 0.125"]
        );
    }
}

#[test]
fn a_stop_takes_in_paused_descendants_and_leaves_the_ancestors() {
    for mut play in family_games() {
        let root = play.start();
        let child = play.scripts.start_under(root, Act::First);
        let grandchild = play.scripts.start_under(child, Act::First);
        play.tick();
        play.scripts.set_paused(grandchild, true);
        play.scripts.stop(child);
        assert_eq!(play.hear(1), ["#1 ends", "#2 ends"]);
        assert_eq!(play.scripts.len(), 1);
    }
}

#[test]
fn a_child_outlives_its_parents_states_and_ends_with_a_parent_that_panics() {
    let games = Play::plain_and_loaded(async |act, cx| match act {
        Act::First => {
            cx.start_under(cx.id(), Act::Second);
            Some(Act::Count(3))
        }
        Act::Second => {
            let _guard = say_on_exit(cx, "child ends");
            pending().await
        }
        Act::Count(left) => {
            next_frame().await;
            Some(Act::Count(left.checked_sub(1).expect("as planned")))
        }
    });
    for mut play in games {
        play.scripts.on_panic(|_| {});
        play.start();
        assert_eq!((play.hear(4).len(), play.scripts.len()), (0, 2));
        assert_eq!(play.hear(1), ["child ends"]);
        assert!(play.scripts.is_empty());
    }
}

#[test]
fn under_a_parent_that_has_ended_a_child_never_begins_and_its_joiners_go_on() {
    let games = Play::plain_and_loaded(async |act, cx| {
        say(cx, format!("{act:?}"));
        if act == Act::Second {
            let child = cx.start_under(nth_id(0), Act::Count(0));
            let grandchild = cx.start_under(child, Act::Count(1));
            cx.join(grandchild).await;
            say(cx, "joined");
        }
        None
    });
    for mut play in games {
        _ = [Act::First, Act::Second].map(|act| play.scripts.start(act));
        assert_eq!(play.hear(1), ["First", "Second", "joined"]);
        play.scripts.start_under(nth_id(0), Act::Count(2));
        // No script has this id yet, and a script cannot be its own parent.
        play.scripts.start_under(nth_id(5), Act::Count(3));
        assert_eq!((play.hear(1).len(), play.scripts.len()), (0, 0));
    }
}

/// A script, its child and its grandchild, which says its `delta()`.
fn three_generations(play: &mut Play) -> [ScriptId; 3] {
    let root = play.start();
    let child = play.scripts.start_under(root, Act::First);
    [root, child, play.scripts.start_under(child, Act::Second)]
}

#[test]
fn a_script_is_paused_while_it_or_any_ancestor_is() {
    for mut play in family_games() {
        let [root, child, grandchild] = three_generations(&mut play);
        play.hear(1);
        for (id, is_paused, runs) in [
            (root, true, false),
            (grandchild, false, false),
            (child, true, false),
            (root, false, false),
            (child, false, true),
        ] {
            play.scripts.set_paused(id, is_paused);
            assert_eq!(play.hear(1).len(), usize::from(runs));
        }
        play.scripts.set_paused(root, true);
        play.scripts.start_under(root, Act::Second);
        assert_eq!(play.hear(2), SILENCE);
    }
}

#[test]
fn time_scales_multiply() {
    for mut play in family_games() {
        let [root, child, grandchild] = three_generations(&mut play);
        for (id, scale) in [(root, 2.0), (child, 3.0), (grandchild, 0.5)] {
            play.scripts.set_time_scale(id, scale);
        }
        assert_eq!(play.hear(1), ["#2 0.375"]);
        play.scripts.set_time_scale(root, 4.0);
        play.scripts.start_under(root, Act::Second);
        assert_eq!(play.hear(1), ["#2 0.75", "#3 0.5"]);
    }
}

#[test]
fn a_child_starts_on_its_parents_clock_and_any_other_script_on_that_of_the_scripts() {
    let games = Play::plain_and_loaded(async |act, cx| {
        if act == Act::First {
            wait_frames(2).await;
            cx.start_under(cx.id(), Act::Second);
            cx.start(Act::Second);
        }
        say(cx, format!("{} {:?} {}", frame(), now(), delta()));
        pending().await
    });
    for mut play in games {
        let parent = play.start();
        play.scripts.set_time_scale(parent, 2.0);
        play.scripts.set_paused(parent, true);
        play.hear(1);
        play.scripts.set_paused(parent, false);
        assert_eq!(
            play.hear(3),
            ["3 750ms 0.25", "3 750ms 0.25", "4 500ms 0.125"]
        );
    }
}

#[test]
fn a_rollback_brings_a_stopped_family_back() {
    let [mut play, _] = family_games();
    let [root, ..] = three_generations(&mut play);
    play.hear(1);
    let save = play.scripts.save();
    for _ in 0..2 {
        play.scripts.stop(root);
        assert_eq!(play.hear(1), ["#0 ends", "#1 ends", "#2 ends"]);
        assert_eq!(play.roll_back(&save), 3);
    }
}

/// The child's clock moves for its guards, although its due timers never get their turns. Closing its
/// scopes then ends a pause, which files one more deadline among those that are overdue. The counts
/// are those at which a queue of deadlines changes its storage.
#[test]
fn a_child_may_be_stopped_in_a_frame_in_which_its_timers_are_due() {
    for count in [1, 2, 127, 128, 129, 300] {
        let games = Play::plain_and_loaded(move |act, cx| async move {
            if act == Act::First {
                cx.start_under(cx.id(), Act::Second);
                wait_seconds(60.0).await;
                return None;
            }
            let _guard = cx.on_exit(|stage| stage.log.push(format!("{:?}", now())));
            let scopes: Vec<_> = (0..=count).map(|_| new_scope()).collect();
            for scope in &scopes {
                scope.set_time_scale(2.0);
                scope.spawn(async move {
                    wait_seconds(20.0).await;
                    say(cx, "too late");
                });
            }
            next_frame().await;
            scopes[0].pause();
            pending().await
        });
        for mut play in games {
            play.start();
            play.hear(2);
            play.tick_by(100.0);
            assert_eq!(play.hear(0), ["100.25s"], "{count}");
        }
    }
}
