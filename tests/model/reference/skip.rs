//! The extra frames of scopes that skip or fast-forward.

use super::clock::{END_OF_TIME, least};
use super::ending::{Doomed, catch, hold};
use super::run::{catch_up, frame, run_ready};
use super::state::any_exit_can_run;
use super::tree::Hold;
use super::world::{Until, World, world};
use crate::coverage::Feature;
use std::cell::RefCell;
use std::rc::Rc;

/// A run begins no more extra frames after this many units of work.
const MOST_WORK: usize = 100_000;
const ENGINE_WORK: usize = 100;
const HOUR: u64 = 3_600_000_000_000;
pub const DEFAULT_STEP: u64 = 16_666_667;

pub type Engine = Rc<RefCell<dyn FnMut(f32)>>;

#[derive(Default)]
pub struct Skip {
    pub is_until_empty: bool,
    /// How much of its own time a fast-forward has yet to give it. Zero in the last frame of that.
    pub owed: Option<u64>,
    pub engine: Option<Engine>,
    /// What is left of the hour after which the skip gives up.
    pub hour_left: u64,
    pub gave_up: bool,
    /// The stamp at which the scope began to skip or fast-forward.
    since: u64,
}

impl Skip {
    /// Gives the engine that `engine` has replaced.
    pub fn begin(&mut self, engine: Option<Engine>) -> Option<Engine> {
        if !self.is_until_empty {
            (self.is_until_empty, self.hour_left, self.gave_up) = (true, HOUR, false);
        }
        engine.and_then(|engine| self.engine.replace(engine))
    }
}

pub fn drop_engines(engines: impl IntoIterator<Item = Engine>) {
    let mut doomed = engines.into_iter().map(Doomed::Engine).peekable();
    if doomed.peek().is_some() {
        hold(|| world(|w| w.doomed_engines.extend(doomed)));
    }
}

impl World {
    /// Keeps the list of skipping scopes in order of age.
    pub fn change_skip<R>(&mut self, scope: usize, change: impl FnOnce(&mut Skip) -> R) -> R {
        let skip = &mut self.scopes[scope].skip;
        let result = change(skip);
        if !skip.is_until_empty && skip.owed.is_none() {
            self.skipping.retain(|&it| it != scope);
        } else if !self.skipping.contains(&scope) {
            self.skipping.push(scope);
            self.scopes[scope].skip.since = self.stamp();
        }
        result
    }

    /// Ends a `skip`, and gives its engine. A fast-forward goes on.
    pub fn end_skip(&mut self, scope: usize) -> Option<Engine> {
        self.change_skip(scope, |skip| {
            skip.is_until_empty = false;
            skip.engine.take()
        })
    }

    /// Ends a `skip` and a fast-forward, and gives the engine.
    pub fn end_both(&mut self, scope: usize) -> Option<Engine> {
        self.scopes[scope].skip.owed = None;
        self.end_skip(scope)
    }

    pub fn may_begin_skip(&self, scope: usize) -> bool {
        let forbids = |it: usize| self.scopes[it].has(Hold::Skip) && self.is_within(it, scope);
        let is_forbidden = (0..self.scopes.len()).any(forbids);
        Feature::SkipForbidden.reach_if(is_forbidden);
        !is_forbidden && !self.scopes[scope].closed
    }

    /// Does `work` as if the run were for `top` and the scopes below it alone.
    fn within<R>(&mut self, top: usize, work: impl FnOnce(&mut World) -> R) -> R {
        let outer = self.cover;
        self.cover.top = top;
        let result = work(self);
        self.cover = outer;
        result
    }

    /// Whether a wait would be due after this many frames of the cover's top.
    fn is_due_after(&self, until: Until, frames: u64, step: u64) -> bool {
        let after = |clock| {
            let dt = u128::from(frames) * u128::from(step);
            self.may_run(clock)
                .then(|| self.clock_after(clock, frames, dt))
        };
        match until {
            Until::Frame { clock, frame } => after(clock).is_some_and(|it| frame <= it.frame),
            Until::Time { clock, deadline } => {
                after(clock).is_some_and(|it| deadline <= it.now.into())
            }
            _ => false,
        }
    }

    /// How many frames it takes the cover's top to have a due wait, or to come to the end of its
    /// fast-forward or its hour, if ever.
    fn frames_to_go(&self, step: u64) -> Option<u64> {
        let top = self.cover.top;
        let scope = &self.scopes[top];
        let end = scope.skip.owed.map(|owed| Until::Time {
            clock: top,
            deadline: scope.clock.now.saturating_add(owed).min(END_OF_TIME).into(),
        });
        let waits = self.waits.values().filter(|wait| !wait.came_up);
        let mut fewest = end.is_none().then(|| scope.skip.hour_left.div_ceil(step));
        for until in waits.map(|wait| wait.until).chain(end) {
            let most = fewest.unwrap_or(END_OF_TIME / step);
            if most > 0 && self.is_due_after(until, 1, step) {
                return Some(1);
            } else if most > 0 && self.is_due_after(until, most, step) {
                let is_enough = |more| self.is_due_after(until, more as u64 + 1, step);
                fewest = least((most - 1).into(), is_enough).map(|more| more as u64 + 1);
            }
        }
        fewest
    }

    fn can_have_frames(&self, scope: usize) -> bool {
        self.may_run(scope) && self.scopes[scope].own_scale() != 0.0
    }

    /// The hurrying scopes that have the most skipping scopes above them, oldest first. Each comes
    /// with its [`Self::frames_to_go`].
    pub fn deepest_hurrying(&mut self, step: u64) -> Vec<(usize, u64)> {
        let mut hurrying = Vec::new();
        for scope in self.skipping.clone() {
            let is_fast_forward = self.scopes[scope].skip.owed.is_some();
            if self.can_have_frames(scope) && (is_fast_forward || self.skip_hurries(scope)) {
                let frames = self.within(scope, |w| w.frames_to_go(step));
                hurrying.extend(frames.map(|frames| (scope, frames)));
            }
        }
        let is_skipping = |it: &usize| self.skipping.contains(it);
        let depth = |&(scope, _): &(usize, u64)| self.lineage(scope).filter(is_skipping).count();
        let deepest = hurrying.iter().map(depth).max();
        Feature::InnerSkipGoesFirst.reach_if(hurrying.iter().map(depth).min() != deepest);
        hurrying.retain(|it| Some(depth(it)) == deepest);
        hurrying
    }

    /// Whether a frame would resume a coroutine even if no wait were due.
    fn has_queued_work(&self) -> bool {
        let mut held_over = self.run.iter().flat_map(|run| &run.held_over);
        self.has_work() || held_over.any(|&id| self.is_alive(id) && self.may_resume(id))
    }

    /// Moves the clocks to the next extra frame that is to be run. A fast-forward's last is cut short.
    fn jump(&mut self, frames: u64, step: u64) {
        let skip = &mut self.scopes[self.cover.top].skip;
        if skip.owed.is_none() {
            skip.hour_left = skip.hour_left.saturating_sub(frames * step);
        }
        let (top, step) = (self.cover.top, u128::from(step));
        let start = self.clock(top).now;
        if frames > 1 {
            Feature::EmptyFramesJumped.reach();
            self.give_frames(frames - 1, u128::from(frames - 1) * step);
        }
        let (mut clock, owed) = (self.clock_after(top, 1, step), self.scopes[top].skip.owed);
        if let Some(owed) = owed {
            let excess = (clock.now - start).saturating_sub(owed);
            if excess > 0 {
                Feature::ShortenedFrame.reach();
                (clock.now, clock.step, clock.fraction) =
                    (clock.now - excess, clock.step - excess, 0);
            }
            let left = if clock.now == END_OF_TIME {
                0
            } else {
                owed - (clock.now - start)
            };
            self.scopes[top].skip.owed = Some(left);
        }
        self.move_clocks(1, clock);
    }
}

/// Gives the hurrying scopes their frames, after an ordinary frame of length `dt`.
pub fn extra_frames(dt: u128) {
    let is_usual = (1_000_000..=50_000_000).contains(&dt);
    let step = world(|w| w.skip_step).unwrap_or(if is_usual { dt as u64 } else { DEFAULT_STEP });
    let real_delta = world(|w| std::mem::take(&mut w.real_delta));
    let mut work = 0;
    loop {
        let scenes = world(|w| {
            for scope in w.skipping.clone() {
                w.change_skip(scope, |skip| skip.owed.take_if(|owed| *owed == 0));
            }
            w.deepest_hurrying(step)
        });
        if let Some(&(scope, _)) = scenes.iter().find(|&&(_, frames)| frames == 0) {
            give_up(scope);
        } else if scenes.is_empty() || work >= MOST_WORK {
            Feature::SkipGoesOnLater.reach_if(!scenes.is_empty());
            break;
        } else {
            Feature::StepFollowsDt.reach_if(step != DEFAULT_STEP && u128::from(step) == dt);
            work += extra_frame(&scenes, step);
        }
    }
    world(|w| w.real_delta = real_delta);
}

fn give_up(scope: usize) {
    Feature::SkipGaveUp.reach();
    drop_engines(world(|w| {
        w.run().report.skips_given_up += 1;
        w.scopes[scope].skip.gave_up = true;
        w.end_skip(scope)
    }));
    run_ready(0);
}

/// Runs the first frame in which one of `scenes` may have work. Returns the units of work in it.
fn extra_frame(scenes: &[(usize, u64)], step: u64) -> usize {
    let work_so_far = || world(|w| w.run().report.resumed + w.run().ended_at_once);
    let ages = || world(|w| Vec::from_iter(scenes.iter().map(|it| w.scopes[it.0].skip.since)));
    let (work_before, ages_before) = (work_so_far(), ages());
    world(|w| w.run().is_between_passes = true);
    let has_engine = scenes.iter().any(|&(scope, _)| call_engine(scope, step));
    let has_guards = any_exit_can_run();
    Feature::ExtraFrameForGuard.reach_if(has_guards);
    let frames = match has_engine || has_guards || world(|w| w.has_queued_work()) {
        true => 1,
        false => scenes
            .iter()
            .map(|it| it.1)
            .min()
            .expect("there is a scene"),
    };
    catch_up(world(|w| w.cover));
    let mut moved = Vec::new();
    for ((&(scope, _), age), age_before) in scenes.iter().zip(ages()).zip(ages_before) {
        world(|w| {
            if w.skipping.contains(&scope) && age == age_before && w.can_have_frames(scope) {
                w.within(scope, |w| w.jump(frames, step));
                moved.push(scope);
            }
        });
    }
    Feature::ExtraFrame.reach_if(!moved.is_empty());
    Feature::SharedExtraFrame.reach_if(moved.len() > 1);
    Feature::EngineStopsScene.reach_if(has_engine && moved.len() < scenes.len());
    world(|w| w.run().hurrying = moved);
    frame(false);
    world(|w| w.run().hurrying.clear());
    (work_so_far() - work_before).max(has_guards.into()) + usize::from(has_engine) * ENGINE_WORK
}

/// Returns whether the scope's skip has an engine.
fn call_engine(scope: usize, step: u64) -> bool {
    let Some(engine) = world(|w| w.scopes[scope].skip.engine.clone()) else {
        return false;
    };
    Feature::EngineCalled.reach();
    if catch(|| engine.borrow_mut()((step as f64 / 1e9) as f32)).is_err() {
        Feature::EnginePanic.reach();
        drop_engines(world(|w| w.end_skip(scope)));
    }
    drop_engines([engine]);
    true
}
