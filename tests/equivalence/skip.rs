//! Skipping equals playing: the same effects, in the same order, at the same `now()` and `frame()`.

use crate::scene::{Extras, Scene, length, resume_limit, scenes};
use crate::stage::{Stage, new_executor, play, play_out};
use crate::wrapper::Wrapper;
use crate::{check, reach};
use corotick::ScopeHandle;
use proptest::collection::vec;
use proptest::prelude::*;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
enum When {
    /// The game loop asks, before the tick after this frame.
    AfterFrame(u64),
    /// The scene asks, at this effect.
    AtEffect(usize),
}

#[derive(Clone, Copy, Debug)]
enum How {
    Skip,
    /// By this many frames. The scene is left at scale 1, so that they are whole.
    FastForward(u32),
}

fn hurry(scope: &ScopeHandle, how: How, step: Duration) {
    match how {
        How::Skip => scope.skip(),
        How::FastForward(frames) => scope.fast_forward(step * frames),
    }
}

fn parts(is_alone: bool) -> impl Strategy<Value = (Scene, When, How)> {
    let extras = Extras {
        waiting_guards: is_alone,
        no_limits: !is_alone,
        pauses: true,
        ..Extras::NONE
    };
    let when = prop_oneof![
        (0..12_u64).prop_map(When::AfterFrame),
        (1..30_usize).prop_map(When::AtEffect)
    ];
    let how = prop_oneof![3 => Just(How::Skip), 1 => (0..40_u32).prop_map(How::FastForward)];
    (scenes(extras), when, how).prop_map(|(mut scene, when, how)| {
        if let How::FastForward(_) = how {
            scene.scale = 1.0;
        }
        (scene, when, how)
    })
}

/// Up to two scenes share the executor, so that they also skip at once, or one beside the other.
/// Two have no waiting guards and reach no limit, since an extra frame of one also runs the other's
/// guards and deferred coroutines.
#[test]
fn skipping_equals_playing() {
    let cases = prop_oneof![
        (vec(parts(true), 1), length(), resume_limit()),
        (vec(parts(false), 2), length(), Just(64)),
    ];
    let expected = ["extra frames", "two at once", "waiting guard", "a bound"];
    check(cases, &expected, |&(ref parts, step, limit)| {
        let mut executor = new_executor(limit);
        executor.set_skip_step(step);
        let scopes: Vec<_> = parts.iter().map(|_| executor.new_scope()).collect();
        let start = |(&(ref scene, when, how), scope): (_, &corotick::Scope)| {
            let handle = scope.handle();
            Stage::start(scene, scope, Wrapper::Bare, move |count| {
                if matches!(when, When::AtEffect(at) if at == count) {
                    hurry(&handle, how, step);
                }
            })
        };
        let stages: Vec<_> = parts.iter().zip(&scopes).map(start).collect();
        play_out(&mut executor, &Vec::from_iter(&scopes), |executor| {
            for (&(_, when, how), scope) in parts.iter().zip(&scopes) {
                if matches!(when, When::AfterFrame(frame) if frame == executor.frame()) {
                    hurry(&scope.handle(), how, step);
                }
            }
            let asked = Vec::from_iter(scopes.iter().map(|scope| scope.is_skipping()));
            let before: Vec<_> = scopes.iter().map(|scope| scope.frame()).collect();
            executor.tick(step);
            let hurried = scopes
                .iter()
                .zip(before)
                .filter(|(scope, frame)| scope.frame() > frame + 1);
            hurried
                .zip(["extra frames", "two at once"])
                .for_each(|(_, what)| reach(what));
            for (index, (scope, stage)) in scopes.iter().zip(&stages).enumerate() {
                let is_skip = matches!(parts[index].2, How::Skip);
                let is_held_back = is_skip && stage.outside.may_hold_back(false);
                assert!(
                    !(is_skip && asked[index]) || scope.is_skipping() != scope.is_empty(),
                    "a skip ends with its scene"
                );
                assert!(
                    !scope.is_skipping() || is_held_back,
                    "a skip takes one tick, unless a condition holds it back"
                );
            }
        });
        let mut scenes = parts.iter().zip(stages);
        scenes.try_for_each(|((scene, ..), stage)| stage.matches(&play(scene, &[step], limit)))
    });
}
