//! A script's life: its states, what belongs to them, and its end.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;

use corotick::save::{Cx, Save, ScriptId};
use corotick::{WaitKind, frame, next_frame, spawn, wait_frames, wait_seconds, wait_until};

use crate::support::*;

#[test]
fn the_next_state_starts_in_the_same_tick_with_an_empty_journal() {
    let mut play = Play::of(async |act, cx| {
        say(cx, format!("{act:?} in {}", frame()));
        for _ in 0..20 {
            next_frame().await;
        }
        (act == Act::First).then_some(Act::Second)
    });
    let id = play.start();
    assert_eq!(play.hear(1), ["First in 1"]);
    let fresh = play.scripts.journal_len(id);
    play.hear(19);
    assert!(play.scripts.journal_len(id) > fresh + 19);
    assert_eq!(play.tick().finished, 0);
    assert_eq!(play.hear(0), ["Second in 21"]);
    assert_eq!(play.scripts.state(id), Some(&Act::Second));
    assert!(play.scripts.journal_len(id) < fresh + 10);
    play.hear(19);
    assert_eq!(play.tick().finished, 1);
    assert_eq!(play.scripts.state(id), None);
    assert_eq!((play.scripts.len(), play.scripts.journal_len(id)), (0, 0));
}

#[test]
fn a_tick_starts_64_next_states_and_leaves_the_rest() {
    let mut play = Play::of(async |act, cx| {
        cx.with(|stage| stage.number += 1);
        Some(act)
    });
    play.start();
    assert_eq!((play.tick().deferred, play.stage.number), (1, 65));
    play.reload();
    assert_eq!((play.tick().deferred, play.stage.number), (1, 130));
}

#[test]
fn children_end_with_their_state_before_they_run_again() {
    let mut play = Play::of(async |act, cx| {
        if act == Act::Second {
            say(cx, "second");
            return pending().await;
        }
        let _own = say_on_exit(cx, "own guard");
        let last = wait_frames(2);
        spawn(async move {
            let _guard = say_on_exit(cx, "child's guard");
            wait_frames(2).await;
            say(cx, "too late");
        });
        last.await;
        Some(Act::Second)
    });
    play.start();
    assert_eq!(play.hear(9), ["own guard", "child's guard", "second"]);
}

#[test]
fn a_dismissed_guard_does_not_run() {
    let mut play = Play::of(async |_, cx| {
        let guard = say_on_exit(cx, "guard");
        next_frame().await;
        guard.dismiss();
        None
    });
    play.start();
    assert_eq!(play.hear(3), SILENCE);
    assert!(play.scripts.is_empty());
}

fn one_of_two_panics() -> (Play, [ScriptId; 2]) {
    let mut play = Play::of(async |act, cx| {
        if act == Act::Second {
            let _guard = say_on_exit(cx, "guard");
            spawn(async { panic!("no such door") });
            spawn(async move { say(cx, "sibling") });
            return pending().await;
        }
        say(cx, "well");
        pending().await
    });
    let ids = [play.scripts.start(Act::Second), play.start()];
    (play, ids)
}

#[test]
fn a_childs_panic_ends_its_script_alone_and_is_raised_after_the_tick() {
    let (mut play, [bad, good]) = one_of_two_panics();
    assert_eq!(panic_of(|| play.tick()), "no such door");
    assert_eq!(play.hear(0), ["guard", "well"]);
    play.reload();
    assert!(play.scripts.state(bad).is_none() && play.scripts.state(good).is_some());
}

#[test]
fn a_handler_gets_the_panic_with_the_script_and_its_state() {
    let (mut play, _) = one_of_two_panics();
    let reports = Rc::new(RefCell::new(Vec::new()));
    let kept = Rc::clone(&reports);
    (play.scripts).on_panic(move |report| kept.borrow_mut().push(report.clone()));
    let save = play.file();
    play.scripts.load(&save).unwrap();
    assert_eq!(play.hear(2), ["guard", "well"]);
    assert_eq!(reports.borrow().len(), 1);
    assert_mentions(&reports.borrow()[0], &["#0", "Act::Second", "no such door"]);
}

#[test]
fn a_panic_in_a_filter_or_a_guard_ends_that_script_alone() {
    let mut play = Play::of(async |act, cx| {
        let _guard = (act == Act::Second).then(|| cx.on_exit(|_| panic!("in a guard")));
        let heard = cx.event(move |&event| Act::Count(event) != act || panic!("in a filter"));
        say(cx, heard.await);
        None
    });
    let ids = [Act::Second, Act::Count(7), Act::First].map(|act| play.scripts.start(act));
    play.tick();
    play.scripts.stop(ids[0]);
    assert_eq!(panic_of(|| play.tick()), "in a guard");
    play.scripts.broadcast(7);
    assert_eq!(panic_of(|| play.tick()), "in a filter");
    assert_eq!((play.hear(1), play.scripts.len()), (vec!["7".into()], 0));
}

#[test]
fn dropping_the_scripts_runs_no_effect() {
    struct Loud(Cx<Act>);

    impl Drop for Loud {
        fn drop(&mut self) {
            say(self.0, "dropped");
            self.0.start(Act::First);
        }
    }

    let mut play = Play::of(async |_, cx| {
        let _both = (say_on_exit(cx, "guard"), Loud(cx));
        pending().await
    });
    play.start();
    play.tick();
    let Play {
        scripts, mut stage, ..
    } = play;
    corotick::lend(&mut stage, || drop(scripts));
    assert_eq!(stage.log, SILENCE);
}

#[test]
fn a_snapshot_has_each_scripts_name_waits_and_time_left() {
    let mut play = Play::of(async |_, cx| {
        futures::join!(wait_seconds(10.0), cx.event(|_| true), cx.until(|_| false));
        None
    });
    let id = play.start();
    play.hear(9);
    play.scripts.set_paused(id, true);
    play.hear(3);
    play.reload();
    let snapshot = play.scripts.snapshot();
    assert_eq!(snapshot.frame(), 12);
    let waits = snapshot.coroutines()[0].waits();
    let mut kinds: Vec<_> = waits.iter().map(|wait| wait.kind()).collect();
    kinds.sort();
    assert_eq!(kinds, [WaitKind::Seconds, WaitKind::Until, WaitKind::Event]);
    assert!((waits.iter()).all(|wait| wait.location().unwrap().file() == file!()));
    assert_mentions(&snapshot, &["#0 Act::First", "paused", "9.0"]);
}

#[test]
fn saves_and_contexts_cross_threads() {
    fn is_shared<T: Clone + Send + Sync + std::fmt::Debug>() {}
    is_shared::<Cx<Act>>();
    is_shared::<Save<Act>>();
    is_shared::<corotick::save::LoadError>();

    let mut play = Play::of(async |_, _| pending().await);
    play.start();
    play.tick();
    let save = play.scripts.save();
    let writer = std::thread::spawn(move || postcard::to_allocvec(&save).unwrap());
    assert_eq!(writer.join().unwrap(), play.bytes());
}

#[test]
fn a_snapshot_lists_a_runaway_only_until_the_next_tick() {
    let mut play = Play::of(async |_, _| {
        for _ in 0..1_500 {
            wait_until(|| true).await;
        }
        pending().await
    });
    play.start();
    for runaways in [1, 0] {
        assert_eq!(play.tick().deferred, runaways);
        assert_eq!(play.scripts.snapshot().deferred().len(), runaways);
    }
}

#[test]
fn forever_adds_nothing_to_a_save_and_can_replace_pending() {
    let mut play = Play::of(async |_, _| pending().await);
    play.start();
    play.hear(3);
    let with_pending = play.bytes();
    build(async |_, _| {
        corotick::forever().await;
        None
    });
    play.reload();
    assert_eq!(play.bytes(), with_pending);
    play.hear(3);
    let snapshot = play.scripts.snapshot().to_string();
    assert!(snapshot.contains("forever at") && !snapshot.contains("stuck"));
}
