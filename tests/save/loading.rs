//! What a load does, and leaves undone.

use std::cell::Cell;
use std::future::pending;

use corotick::save::{Cx, Saveable, Scripts};
use corotick::{frame, lend, next_frame, wait_seconds};
use serde::{Deserialize, Serialize};

use crate::support::*;

#[test]
fn a_load_goes_on_with_the_time_left_and_runs_no_effect_or_guard() {
    let mut play = Play::of(async |_, cx| {
        say(cx, "paid");
        drop(say_on_exit(cx, "early guard"));
        let _guard = say_on_exit(cx, "guard");
        wait_seconds(1.0).await;
        say(cx, frame());
        None
    });
    play.start();
    assert_eq!(play.hear(4), ["paid", "early guard"]);
    let save = play.file();
    lend(&mut play.stage, || play.scripts.load(&save)).unwrap();
    assert_eq!(play.hear(4), SILENCE);
    assert_eq!(play.hear(1), ["9", "guard"]);
}

#[test]
fn a_load_replaces_scripts_and_orders_and_rewinds_the_ids() {
    let mut play = Play::of(async |_, cx| {
        let _guard = say_on_exit(cx, "guard");
        pending().await
    });
    let first = play.start();
    play.tick();
    let save = play.scripts.save();
    let second = play.start();
    play.tick();
    play.scripts.stop(first);
    play.start();
    play.scripts.load(&save).unwrap();
    assert_eq!((play.scripts.len(), play.scripts.frame()), (1, 1));
    assert_eq!(play.hear(2), SILENCE);
    assert_eq!(play.start(), second);
}

#[test]
fn a_rollback_replays_only_the_scripts_that_have_changed() {
    thread_local!(static BEGUN: Cell<u32> = const { Cell::new(0) });

    let mut play = Play::of(async |act, _| {
        BEGUN.set(BEGUN.get() + 1);
        if act == Act::First {
            wait_seconds(100.0).await;
        }
        loop {
            next_frame().await;
        }
    });
    (0..50).for_each(|_| _ = play.start());
    play.scripts.start(Act::Second);
    play.tick();
    let save = play.scripts.save();
    play.hear(8);
    play.scripts.load(&save).unwrap();
    assert_eq!(BEGUN.get(), 52);
}

#[test]
fn in_ron_a_state_keeps_an_infinite_wait_and_every_bit_of_a_float() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Nap(f32, f64);

    impl Saveable for Nap {
        type World = ();
        type Event = ();

        async fn run(self, _: Cx<Self>) -> Option<Self> {
            wait_seconds(self.0).await;
            None
        }
    }

    let (mut scripts, mut loaded) = (Scripts::new(), Scripts::new());
    let naps = (1..500).map(|n| Nap(f32::INFINITY, 1e-3 / f64::from(n)));
    let started: Vec<_> = naps.map(|nap| (scripts.start(nap.clone()), nap)).collect();
    scripts.tick(1.0, &mut ());
    let file = ron::to_string(&scripts.save()).unwrap();
    loaded.load(&ron::from_str(&file).unwrap()).unwrap();
    for (id, nap) in &started {
        assert_eq!(loaded.state(*id), Some(nap));
    }
}

#[test]
fn the_world_may_be_unsized_and_may_hold_scripts_of_its_own() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Outer;

    trait Host {
        fn run_inner(&mut self);
    }

    impl Host for Play {
        fn run_inner(&mut self) {
            self.reload();
            self.tick();
        }
    }

    impl Saveable for Outer {
        type World = dyn Host;
        type Event = ();

        async fn run(self, cx: Cx<Self>) -> Option<Self> {
            loop {
                cx.with(|host| host.run_inner());
                next_frame().await;
            }
        }
    }

    let mut inner = Play::of(async |_, cx| {
        wait_seconds(0.25).await;
        say(cx, frame());
        None
    });
    inner.start();
    let mut outer = Scripts::new();
    outer.start(Outer);
    for _ in 0..4 {
        outer.tick(1.0, &mut inner);
        let save = outer.save();
        outer = Scripts::new();
        outer.load(&save).unwrap();
    }
    assert_eq!(inner.stage.log, ["3"]);
}

#[test]
fn a_load_inside_a_plain_with_runs_no_guard_later() {
    let mut play = Play::of(async |_, cx| {
        let _guard = say_on_exit(cx, "guard");
        pending().await
    });
    play.start();
    play.tick();
    lend(&mut play, || corotick::with(Play::reload));
    assert_eq!((play.hear(2).len(), play.scripts.len()), (0, 1));
}
