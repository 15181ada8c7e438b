//! What a mismatch says, and `load_with`.

use std::cell::Cell;
use std::future::pending;
use std::panic;
use std::sync::Once;

use corotick::save::{Cx, LoadError, Save};
use corotick::{frame, next_frame, now, spawn, tween, wait_frames, wait_seconds, wait_until};

use crate::support::*;

/// How many panics this thread has begun, caught or not.
fn panics() -> u32 {
    thread_local!(static PANICS: Cell<u32> = const { Cell::new(0) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICS.set(PANICS.get() + 1);
            usual(info);
        }));
    });
    PANICS.get()
}

fn save_of<F: Future + 'static>(code: impl Fn(Cx<Act>) -> F + 'static) -> Save<Act> {
    let mut play = Play::of(move |_, cx| then_wait(code(cx)));
    play.start();
    play.hear(4);
    play.file()
}

async fn then_wait(code: impl Future) -> Option<Act> {
    let _kept = code.await;
    pending().await
}

fn load_into<F: Future + 'static>(
    save: &Save<Act>,
    code: impl Fn(Cx<Act>) -> F + 'static,
) -> Result<(), LoadError> {
    Play::of(move |_, cx| then_wait(code(cx)))
        .scripts
        .load(save)
}

/// The old code loads its save, and the new code refuses it with these words and no panic.
macro_rules! differs {
    ($old:expr, $new:expr, $words:expr) => {
        let (save, before) = (save_of($old), panics());
        load_into(&save, $old).unwrap();
        let error = load_into(&save, $new).unwrap_err();
        assert!(matches!(error, LoadError::Mismatch { .. }));
        assert_mentions(&error, &["#0", "Act::First"]);
        assert_mentions(&error, &$words);
        assert_eq!(panics(), before);
    };
}

#[test]
fn another_kind_or_order_of_calls_is_a_mismatch() {
    differs!(|_| wait_seconds(5.0), |_| tween(5.0, drop), ["tween"]);
    differs!(|_| next_frame(), |_| wait_until(|| false), ["wait_until"]);
    differs!(
        |cx| cx.until(|_| false),
        |cx| cx.event(|_| false),
        ["cx.until", "cx.event"]
    );
    differs!(
        async |cx| (cx.stop_skipping(cx.id()), cx.record(|_| 1).await),
        async |cx| (cx.record(|_| 1).await, cx.stop_skipping(cx.id())),
        ["cx.stop_skipping", "cx.record"]
    );
}

#[test]
fn an_added_or_removed_call_is_a_mismatch() {
    differs!(async |_| {}, async |cx| say(cx, 1), ["cx.with", file!()]);
    differs!(async |cx| say(cx, 1), async |_| {}, ["cx.with"]);
    differs!(
        async |cx| say(cx, 1),
        async |cx| (say(cx, 1), say(cx, 2)),
        ["2 effects"]
    );
    differs!(async |_| {}, async |cx| say_on_exit(cx, ""), ["cx.on_exit"]);
    differs!(async |_| {}, async |cx| cx.start(Act::First), ["cx.start"]);
    differs!(async |_| {}, async |_| drop(spawn(async {})), ["spawn"]);
    differs!(
        async |_| (wait_frames(2).await, wait_frames(9).await),
        |_| wait_frames(2),
        ["frame 3", "wait_frames(9)"]
    );
}

#[test]
fn a_record_of_another_shape_stops_the_replay_there() {
    differs!(
        async |cx| cx.record(|_| 0.5_f32).await,
        async |cx| unreachable!("{}", cx.record(|_| String::new()).await),
        ["cx.record", "String"]
    );
}

#[test]
fn a_record_with_nested_options_survives_a_change_of_its_type() {
    let save = save_of(async |cx| cx.record(|_| (Some(None::<u8>), 6_u32, 7_u8)).await);
    let widened = async |cx: Cx<Act>| {
        let value = cx.record(|_| (None::<Option<u8>>, 0_i64, None::<u8>)).await;
        assert_eq!(value, (Some(None), 6, Some(7)));
    };
    load_into(&save, widened).unwrap();
}

#[test]
fn a_state_that_now_returns_sooner_is_a_mismatch() {
    let save = save_of(|_| next_frame());
    let mut play = Play::of(async |_, _| {
        next_frame().await;
        Some(Act::Second)
    });
    assert_mentions(play.refuse(&save), &["frame 2", "returns"]);
}

#[test]
fn lines_type_names_closures_and_the_future_may_change() {
    let save = save_of(async |cx| {
        say(cx, cx.record(|_| 7_u8).await);
        cx.send(cx.id(), 1);
        cx.event(|&event| event == 1).await;
        cx.until(|_| true).await;
        wait_seconds(1.0).await;
    });
    let mut play = Play::of(async |_, cx| {
        let old = cx.record(|_| 9_u64).await;
        cx.with(|stage| stage.number = 5);
        cx.send(cx.id(), 2);
        let event = cx.event(|&event| event == 2).await;
        cx.until(|_| false).await;
        wait_seconds(1.0).await;
        say(cx, format!("{old} {event}"));
        None
    });
    play.scripts.load(&save).unwrap();
    assert_eq!(play.hear(9), ["7 1"]);
}

#[test]
fn another_version_is_a_mismatch_even_before_the_script_has_started() {
    let mut play = Play::of(async |_, _| pending().await);
    play.start();
    let pending = play.file();
    play.tick();
    let running = play.file();
    set_version(3);
    for save in [pending, running] {
        assert_mentions(play.refuse(&save), &["version 0", "version 3"]);
        let mut mended = Play::default();
        (mended.scripts.load_with(&save, |_| Some(Act::Second))).unwrap();
        mended.reload();
        assert_eq!(mended.scripts.len(), 1);
        mended.scripts.load_with(&save, |_| None).unwrap();
        assert_eq!((mended.tick().resumed, mended.scripts.len()), (0, 0));
    }
}

#[test]
fn a_panic_in_a_replay_is_a_mismatch_and_reaches_no_handler() {
    let save = save_of(|_| next_frame());
    let mut play = Play::of(async |_, _| {
        next_frame().await;
        panic!("no such door")
    });
    play.scripts.on_panic(|report| unreachable!("{report}"));
    assert_mentions(play.refuse(&save), &["panics", "no such door"]);
    play.tick();
}

/// `Act::Second` waits for `secs`, and has a mark that differs with `secs`.
fn two_scripts(secs: f32) -> Play {
    Play::of(move |act, cx| async move {
        let _guard = say_on_exit(cx, "guard");
        match act {
            Act::First => wait_seconds(1.0).await,
            Act::Second => {
                cx.mark(&format!("nap of {secs}"));
                wait_seconds(secs).await;
            }
            Act::Count(_) => say(cx, cx.event(|_| true).await),
        }
        say(cx, format!("{} in {} at {:?}", cx.id(), frame(), now()));
        None
    })
}

#[test]
fn a_refused_save_leaves_the_running_scripts_as_they_were() {
    let mut old = two_scripts(5.0);
    old.start();
    old.scripts.start(Act::Second);
    old.hear(3);
    let save = old.file();

    let mut play = two_scripts(0.25);
    play.scripts.start(Act::Second);
    play.tick();
    play.refuse(&save);
    let mend = |_: &_| panic!("cannot mend");
    assert_eq!(
        panic_of(|| play.scripts.load_with(&save, mend)),
        "cannot mend"
    );
    assert_eq!(play.hear(20), ["#0 in 3 at 375ms", "guard"]);
}

#[test]
fn a_mended_script_keeps_its_id_clock_pause_and_unread_events() {
    let mut old = two_scripts(5.0);
    old.start();
    let id = old.scripts.start(Act::Second);
    old.scripts.set_time_scale(id, 2.0);
    old.hear(2);
    old.scripts.set_paused(id, true);
    old.scripts.send(id, 42);
    old.tick();
    let save = old.file();

    let mut play = two_scripts(6.0);
    let mut mended = Vec::new();
    let loaded = play.scripts.load_with(&save, |mismatch| {
        mended.push((mismatch.id(), *mismatch.state()));
        assert_mentions(mismatch, &["nap of 5", "nap of 6"]);
        Some(Act::Count(0))
    });
    assert_eq!((loaded, mended), (Ok(()), vec![(id, Act::Second)]));
    play.reload();
    assert_eq!(play.hear(6), ["#0 in 9 at 1.125s", "guard"]);
    play.scripts.set_paused(id, false);
    assert_eq!(play.hear(1), ["42", "#1 in 3 at 750ms", "guard"]);

    play.scripts.load_with(&save, |_| None).unwrap();
    assert_eq!((play.scripts.len(), play.scripts.state(id)), (1, None));
}

#[test]
fn a_wait_that_the_saved_script_has_slept_through_is_a_mismatch() {
    differs!(
        async |_| drop(next_frame()),
        |_| next_frame(),
        ["slept through"]
    );
}
