//! `tick_scope` gives a scene the frames that `tick` would, and leaves all else alone.

use crate::check;
use crate::scene::{Extras, Scene, frame_lengths, length, resume_limit, scenes};
use crate::stage::{Stage, new_executor, next_dt, play, play_around_bounds, play_out};
use crate::wrapper::Wrapper;
use corotick::{Executor, Scope};
use proptest::prelude::*;
use proptest::sample::select;
use std::time::Duration;

/// What keeps the game's own ticks away from the scene.
#[derive(Clone, Copy, Debug)]
enum Shield {
    /// Nothing, so there are no ticks until the scene has ended.
    None,
    Manual,
    Paused,
    ParentPaused,
}

#[derive(Debug)]
struct Case {
    scene: Scene,
    frame_lengths: Vec<Duration>,
    shield: Shield,
    /// The game has one tick for this many steps of the scene.
    steps_per_tick: u64,
    /// Played by those ticks, in a scope beside the other.
    bystander: Scene,
    dt: Duration,
    resume_limit: u32,
    wrapper: Wrapper,
}

fn cases(
    extras: Extras,
    shields: &'static [Shield],
    limit: impl Strategy<Value = u32>,
) -> impl Strategy<Value = Case> {
    let stepped = (scenes(extras), frame_lengths(), select(shields), 1..4_u64);
    (stepped, scenes(extras), length(), limit).prop_map(
        |((scene, frame_lengths, shield, steps_per_tick), bystander, dt, resume_limit)| Case {
            scene,
            frame_lengths,
            shield,
            steps_per_tick,
            bystander,
            dt,
            resume_limit,
            wrapper: Wrapper::Bare,
        },
    )
}

fn compare(case: &Case) -> Result<(), String> {
    let mut executor = new_executor(case.resume_limit);
    let (parent, beside) = (executor.new_scope(), executor.new_scope());
    parent.set_time_scale(0.3);
    let scope = parent.new_child();
    match case.shield {
        Shield::None => {}
        Shield::Manual => scope.set_manual(true),
        Shield::Paused => scope.pause(),
        Shield::ParentPaused => parent.pause(),
    }
    let stepped = Stage::start(&case.scene, &scope, case.wrapper, drop);
    let ticked = Stage::start(&case.bystander, &beside, Wrapper::Bare, drop);
    play_out(&mut executor, &[&scope, &beside], |executor| {
        let is_shielded = !matches!(case.shield, Shield::None);
        if scope.is_empty() || (is_shielded && scope.frame() % case.steps_per_tick == 0) {
            executor.tick(case.dt);
        }
        executor.tick_scope(&scope, next_dt(&scope, &case.frame_lengths));
    });
    // A script that is held over, and misses the game's tick because of a pause, goes before step 1.
    let miss_a_run = |executor: &mut Executor, scope: &Scope| {
        let is_paused = matches!(case.shield, Shield::Paused | Shield::ParentPaused);
        if is_paused && scope.frame() % case.steps_per_tick == 0 {
            let _pause = scope.hold_pause();
            executor.flush();
        }
    };
    let (scene, limit) = (&case.scene, case.resume_limit);
    stepped.matches(&play_around_bounds(
        scene,
        &case.frame_lengths,
        limit,
        miss_a_run,
    ))?;
    ticked.matches(&play(&case.bystander, &[case.dt], case.resume_limit))
}

#[test]
fn stepping_equals_ticking() {
    let extras = Extras {
        waiting_guards: true,
        pauses: true,
        ..Extras::NONE
    };
    let cases = cases(extras, &[Shield::None, Shield::Manual], resume_limit());
    check(cases, &["waiting guard", "a bound"], compare);
}

/// Without waiting guards or a resume limit: what those leave queued between two steps is delayed
/// by the pause, and so goes first in the next.
#[test]
fn stepping_through_a_pause_equals_ticking() {
    let extras = Extras {
        pauses: true,
        ..Extras::NONE
    };
    let cases = cases(
        extras,
        &[Shield::Paused, Shield::ParentPaused],
        Just(u32::MAX),
    );
    check(cases, &["a bound"], compare);
}

#[test]
fn wrapped_and_stepped_equals_bare_and_ticked() {
    let shields = &[
        Shield::None,
        Shield::Manual,
        Shield::Paused,
        Shield::ParentPaused,
    ];
    let bare = cases(Extras::NONE, shields, Just(u32::MAX));
    let wrappers = select(&[Wrapper::Unordered, Wrapper::JoinAll][..]);
    let cases = (bare, wrappers).prop_map(|(case, wrapper)| Case { wrapper, ..case });
    check(cases, &[], compare);
}
