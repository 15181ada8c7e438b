//! Skipping equals watching in open scenes, which depend on the game around them.
//!
//! While a scene hurries, the rest of the game stands still. So each test keeps to scenes in which that
//! can make no difference, and then demands the same effects in the same order, at the same `now()`,
//! `frame()` and `delta()`. It also demands that a skip hurries whenever nothing may hold it back.

use crate::game::{Game, start_outsiders};
use crate::perform::start_scripts;
use crate::scene::{Extras, Scene, dialogues, resume_limit, scenes};
use crate::stage::{Stage, new_executor, play_out};
use crate::wrapper::Wrapper;
use crate::{check_share, reach};
use corotick::{Executor, ScopeHandle, TickReport, with};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use std::rc::Rc;
use std::time::Duration;

/// The `dt` of every tick. No test calls `set_skip_step`.
#[derive(Clone, Copy, Debug)]
enum Rate {
    F32(f32),
    F64(f64),
    Exact(Duration),
}

#[derive(Clone, Copy, Debug)]
enum When {
    /// The game loop skips, before the tick after this frame.
    AfterFrame(u64),
    /// Whoever has this effect skips.
    AtEffect(usize),
}

/// Scenes that share their signals, watches, semaphore and outsiders, and are skipped together.
type Cast = (Vec<Scene>, When);

#[derive(Clone, Debug)]
struct Case {
    casts: Vec<Cast>,
    has_engine: bool,
    rate: Rate,
    wrapper: Wrapper,
    resume_limit: u32,
}

const OPEN: Extras = Extras {
    outsiders: true,
    inner_skips: true,
    ..Extras::NONE
};

/// Effects of every open scene.
#[rustfmt::skip]
const SHARED: &[&str] = &[
    "extra frames", "ambient", "asked", "inner skip", "inner fast-forward", "outsider answers",
    "outsider has the permit", "outsider copies the watch",
];

#[test]
fn an_open_scene_skipped_equals_watched() {
    let extras = Extras {
        walks: true,
        inner_engines: true,
        game_waits: true,
        real_time: true,
        waiting_guards: true,
        ..OPEN
    };
    let expected = ["walked", "loaded", "clicked", "real timer", "held back"];
    check_cases(alone(extras, false), &expected);
}

#[test]
fn an_open_scene_skipped_with_an_engine_equals_watched() {
    let extras = Extras {
        walks: true,
        errands: true,
        inner_engines: true,
        waiting_guards: true,
        ..OPEN
    };
    // The game's time passes for a paused wait on the game, but not while the scene hurries.
    let with_pauses = Extras {
        pauses: true,
        ..extras
    };
    let with_game_waits = Extras {
        game_waits: true,
        real_time: true,
        ..extras
    };
    let cases = prop_oneof![alone(with_pauses, true), alone(with_game_waits, true)];
    check_cases(cases, &["walked", "errand", "clicked", "held back"]);
}

/// No scene may be held back while another hurries, or the first would fall behind.
#[test]
fn scenes_that_share_things_keep_their_order() {
    let together = |has_engine: bool| {
        let extras = Extras {
            walks: has_engine,
            errands: has_engine,
            inner_engines: has_engine,
            no_conditions: !has_engine,
            pauses: true,
            waiting_guards: true,
            ..OPEN
        };
        let casts = vec((vec(scenes(extras), 2..=3), when()), 1);
        cases(casts, has_engine, resume_limit())
    };
    let cases = prop_oneof![together(false), together(true)];
    check_cases(cases, &["two at once", "walked", "errand"]);
}

/// An engine would move the other scene's actors too, and an extra frame would resume the other
/// scene's deferred coroutines. So there are no engines here, and no limit is reached.
#[test]
fn scenes_that_share_nothing_do_not_disturb_each_other() {
    let extras = Extras {
        walks: true,
        game_waits: true,
        real_time: true,
        no_limits: true,
        ..OPEN
    };
    let casts = vec((vec(scene_or_dialogue(extras), 1), when()), 2..=3);
    let expected = ["two at once", "held back", "clicked"];
    check_cases(cases(casts, false, Just(64)), &expected);
}

fn scene_or_dialogue(extras: Extras) -> impl Strategy<Value = Scene> {
    prop_oneof![2 => scenes(extras), 1 => dialogues(extras)]
}

fn alone(extras: Extras, has_engine: bool) -> impl Strategy<Value = Case> {
    let casts = vec((vec(scene_or_dialogue(extras), 1), when()), 1);
    cases(casts, has_engine, resume_limit())
}

fn when() -> impl Strategy<Value = When> {
    prop_oneof![
        (0..12_u64).prop_map(When::AfterFrame),
        (1..30_usize).prop_map(When::AtEffect)
    ]
}

fn cases(
    casts: impl Strategy<Value = Vec<Cast>>,
    has_engine: bool,
    resume_limit: impl Strategy<Value = u32>,
) -> impl Strategy<Value = Case> {
    let rate = prop_oneof![
        select(&[24.0, 30.0, 60.0, 144.0, 59.94][..]).prop_map(|hertz| Rate::F32(1.0 / hertz)),
        select(&[20.0, 30.0, 50.0, 120.0][..]).prop_map(|hertz| Rate::F64(1.0 / hertz)),
        select(&[7, 20, 25, 50][..]).prop_map(|ms| Rate::Exact(Duration::from_millis(ms))),
    ];
    let wrapper = select(&[Wrapper::Bare, Wrapper::JoinAll, Wrapper::Unordered][..]);
    (casts, rate, wrapper, resume_limit).prop_map(move |(casts, rate, wrapper, resume_limit)| {
        Case {
            casts,
            has_engine,
            rate,
            wrapper,
            resume_limit,
        }
    })
}

fn check_cases(cases: impl Strategy<Value = Case>, expected: &[&str]) {
    check_share(4, cases, &[SHARED, expected].concat(), |case| {
        let (Some(watched), Some(skipped)) = (case.play(false), case.play(true)) else {
            reach("not compared");
            return Ok(());
        };
        let mut pairs = skipped.iter().zip(watched);
        pairs.try_for_each(|(skipped, watched)| skipped.matches(&watched))
    });
}

impl Case {
    /// Gives the stage of each cast. Gives `None` if the limit on a tick's work may have cut an inner
    /// skip short. An ordinary frame then comes in the middle of that skip, at a point that depends on
    /// the tick's other work.
    fn play(&self, is_skipped: bool) -> Option<Vec<Rc<Stage>>> {
        let mut executor = new_executor(self.resume_limit);
        let (mut stages, mut owners, mut skips) = (Vec::new(), Vec::new(), Vec::new());
        for &(ref scenes, when) in &self.casts {
            let scopes = Vec::from_iter(scenes.iter().map(|_| executor.new_scope()));
            let handles = Vec::from_iter(scopes.iter().map(|scope| scope.handle()));
            let has_engine = self.has_engine;
            let skip = move || handles.iter().for_each(|it| skip(it, has_engine));
            skips.push((when, skip.clone()));
            let stage = Stage::start(&scenes[0], &scopes[0], self.wrapper, move |count| {
                if is_skipped && matches!(when, When::AtEffect(at) if at == count) {
                    skip();
                }
            });
            for (scene, scope) in scenes.iter().zip(&scopes).skip(1) {
                start_scripts(&stage, scene, scope);
            }
            start_outsiders(&executor, &stage);
            owners.extend(scopes.into_iter().map(|scope| (scope, stage.clone())));
            stages.push(stage);
        }
        let scopes = Vec::from_iter(owners.iter().map(|(scope, _)| scope));
        let effects = || stages.iter().map(|stage| stage.count()).sum::<usize>();
        let mut is_comparable = true;
        play_out(&mut executor, &scopes, |executor| {
            for (when, skip) in skips.iter().filter(|_| is_skipped) {
                if matches!(*when, When::AfterFrame(frame) if frame == executor.frame()) {
                    skip();
                }
            }
            stages.iter().for_each(|it| it.outside.let_player_act());
            let frames = Vec::from_iter(scopes.iter().map(|scope| scope.frame()));
            let were_skipping = Vec::from_iter(scopes.iter().map(|scope| scope.is_skipping()));
            let effects_before = effects();
            let (report, engine_calls) = self.tick(executor);
            assert_eq!(report.skips_given_up, 0, "no scene lasts an hour");
            // An effect follows at most a few waits and combinators that have ended at once.
            let most_work = report.resumed + 100 * engine_calls + 4 * (effects() - effects_before);
            let may_be_cut = most_work >= 100_000;
            let hurried = (scopes.iter().zip(frames)).filter(|(it, frame)| it.frame() > frame + 1);
            (hurried.zip(["extra frames", "two at once"])).for_each(|(_, what)| reach(what));
            for (scope, was_skipping) in scopes.iter().zip(were_skipping) {
                let goes_on = scope.is_skipping() != scope.is_empty();
                assert!(!was_skipping || goes_on, "a skip ends with its scene");
            }
            for (scope, stage) in owners.iter().filter(|(scope, _)| !scope.is_empty()) {
                is_comparable &= !(may_be_cut && stage.outside.has_inner_skips.get());
                if scope.is_skipping() && !may_be_cut {
                    reach("held back");
                    let may_hold_back = stage.outside.may_hold_back(self.has_engine);
                    assert!(may_hold_back, "it must hurry:\n{}", executor.snapshot());
                }
            }
        });
        is_comparable.then_some(stages)
    }

    /// One frame of the game loop. Also gives how often skips have called the engine.
    fn tick(&self, executor: &mut Executor) -> (TickReport, usize) {
        with(|game: &mut Game| {
            game.move_actors(match self.rate {
                Rate::F32(dt) => dt,
                Rate::F64(dt) => dt as f32,
                Rate::Exact(dt) => dt.as_secs_f32(),
            });
            game.engine_calls = 0;
        });
        let report = match self.rate {
            Rate::F32(dt) => executor.tick(dt),
            Rate::F64(dt) => executor.tick(dt),
            Rate::Exact(dt) => executor.tick(dt),
        };
        (report, with(|game: &mut Game| game.engine_calls))
    }
}

fn skip(scope: &ScopeHandle, has_engine: bool) {
    match has_engine {
        true => scope.skip_with(Game::move_actors),
        false => scope.skip(),
    }
}
