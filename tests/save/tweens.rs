//! `cx.tween`. `each_frame.rs` has the rules that it shares with `cx.each_frame`.

use corotick::{frame, new_scope, race, tween, wait_frames, wait_seconds};
use futures::FutureExt;

use crate::support::*;

fn note(stage: &mut Stage, share: f32) {
    stage.log.push(format!("{share} in {}", frame()));
}

/// `Act::First` uses `cx.tween`, and any other state uses the plain `tween`.
async fn either_tween(act: Act, cx: corotick::save::Cx<Act>, secs: f32) {
    match act {
        Act::First => cx.tween(secs, note).await,
        _ => tween(secs, |share| cx.with(|stage| note(stage, share))).await,
    }
}

#[test]
fn it_gets_the_shares_of_the_plain_tween() {
    for secs in [0.0, -1.0, 0.01, 0.1, 0.3, 1.0 / 3.0] {
        let [ours, plain] = [Act::First, Act::Second].map(|act| {
            let [_, mut play] = Play::plain_and_loaded(move |act, cx| async move {
                either_tween(act, cx, secs).await;
                None
            });
            play.scripts.start(act);
            for dt in [1.0_f32 / 60.0, 0.0, 0.031].repeat(12) {
                play.tick_by(dt);
            }
            assert!(play.scripts.is_empty());
            play.hear(0)
        });
        assert_eq!(ours, plain, "{secs} s");
    }
}

#[test]
fn its_last_call_ranks_in_a_race_as_wait_seconds_would() {
    for (rival, is_first) in [0.29, 0.3, 0.31]
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        let [ours, plain] = [Act::First, Act::Second].map(|act| {
            let [_, mut play] = Play::plain_and_loaded(move |act, cx| async move {
                let last_call = |stage: &mut Stage, share| stage.number += u32::from(share == 1.0);
                let own = match act {
                    Act::First => cx.tween(0.3, last_call).boxed_local(),
                    _ => (wait_seconds(0.3).map(move |()| cx.with(|it| last_call(it, 1.0))))
                        .boxed_local(),
                };
                let (own, rival) = (own.map(|()| "own"), wait_seconds(rival).map(|()| "rival"));
                let winner = match is_first {
                    true => race(own, rival).await,
                    false => race(rival, own).await,
                };
                say(cx, winner);
                None
            });
            play.scripts.start(act);
            (play.hear(4), play.stage.number)
        });
        assert_eq!(ours, plain, "against {rival} s");
        assert_eq!(ours.1, u32::from(ours.0 == ["own"]));
    }
}

#[test]
fn a_skip_of_an_inner_scope_calls_it_in_each_extra_frame() {
    for (frames_before, is_fast_forward) in [(0, false), (1, false), (3, false), (2, true)] {
        let [ours, plain] = [Act::First, Act::Second].map(|act| {
            let [_, mut play] = Play::plain_and_loaded(move |act, cx| async move {
                let inner = new_scope();
                inner.spawn(either_tween(act, cx, 0.4));
                wait_frames(frames_before).await;
                match is_fast_forward {
                    true => inner.fast_forward(0.1),
                    false => inner.skip(),
                }
                inner.wait_empty().await;
                None
            });
            play.scripts.start(act);
            while !play.scripts.is_empty() {
                assert!(play.scripts.frame() < if is_fast_forward { 16 } else { 5 });
                play.tick_by(0.02);
            }
            play.hear(0)
        });
        assert_eq!(ours, plain, "after {frames_before} frames");
        assert_eq!(ours.len(), 21);
    }
}
