//! The tree of scopes: who may run now, and whose clocks move.

use super::clock::{Clock, END_OF_TIME};
use super::skip::Skip;
use super::world::{REAL, World};
use crate::coverage::Feature;

#[derive(Default)]
pub struct ScopeData {
    pub parent: Option<usize>,
    pub clock: Clock,
    pub closed: bool,
    pub scale: f32,
    pub pause_flag: bool,
    pub is_manual: bool,
    /// In the order taken, each with its stamp.
    pub holds: Vec<(u64, Hold)>,
    pub skip: Skip,
    /// The last pass that had begun when it was last paused or made manual.
    pub stopped_in: u64,
    pub was_ever_stopped: bool,
    /// The last pass that moved its clock, and the last that its own pause made it sit out.
    pub moved_in: u64,
    pub sat_out: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    Pause,
    Scale(f32),
    Skip,
}

impl ScopeData {
    pub fn new(parent: Option<usize>, clock: Clock) -> Self {
        ScopeData {
            parent,
            clock,
            scale: 1.0,
            ..ScopeData::default()
        }
    }

    pub fn has(&self, hold: Hold) -> bool {
        self.holds.iter().any(|&(_, held)| held == hold)
    }

    pub fn is_paused(&self) -> bool {
        self.pause_flag || self.has(Hold::Pause)
    }

    pub fn own_scale(&self) -> f32 {
        self.holds
            .iter()
            .fold(self.scale, |scale, hold| match hold {
                (_, Hold::Scale(factor)) => scale * factor,
                _ => scale,
            })
    }
}

/// The scopes that a pass is for. The default is that of a tick, and holds between runs too.
#[derive(Clone, Copy, Default)]
pub struct Cover {
    /// It and those below it, but for manual ones below it.
    pub top: usize,
    /// The pauses of this scope and those above it are not heeded.
    pub overridden: usize,
}

impl World {
    /// The scope and those above it, innermost first.
    pub fn lineage(&self, scope: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    pub fn is_within(&self, scope: usize, outer: usize) -> bool {
        self.lineage(scope).any(|scope| scope == outer)
    }

    fn pauses_over(&self, scope: usize) -> impl Iterator<Item = usize> + '_ {
        let heeded = self
            .lineage(scope)
            .take_while(|&it| it != self.cover.overridden);
        heeded.filter(|&it| self.scopes[it].is_paused())
    }

    fn manuals_over(&self, scope: usize) -> impl Iterator<Item = usize> + '_ {
        let below_top = self.lineage(scope).take_while(|&it| it != self.cover.top);
        below_top.filter(|&it| self.scopes[it].is_manual)
    }

    /// Whether it is under a pause that is being heeded.
    pub fn is_paused(&self, scope: usize) -> bool {
        self.pauses_over(scope).next().is_some()
    }

    /// The same, leaving out a pause that has just begun over the coroutine that is being resumed.
    pub fn is_paused_for_permits(&self, scope: usize) -> bool {
        let resumed = self.being_resumed.filter(|_| self.takes_part(scope));
        let spares = |it| resumed.is_some_and(|id| self.is_within(self.coroutines[id].scope, it));
        !self.pauses_over(scope).all(spares)
    }

    pub fn is_covered(&self, scope: usize) -> bool {
        self.is_within(scope, self.cover.top) && self.manuals_over(scope).next().is_none()
    }

    pub fn may_run(&self, scope: usize) -> bool {
        self.is_covered(scope) && !self.is_paused(scope)
    }

    pub fn may_resume(&self, id: usize) -> bool {
        self.may_run(self.coroutines[id].scope)
    }

    /// Whether nothing stops it, or only what began during this pass or a frame that it finishes.
    pub fn takes_part(&self, scope: usize) -> bool {
        let mut stops = self.pauses_over(scope).chain(self.manuals_over(scope));
        let is_new =
            |it: usize| self.scopes[it].stopped_in == self.passes || self.is_in_cut_frame(it);
        let is_in_pass = self.run.as_ref().is_some_and(|run| !run.is_between_passes);
        self.is_within(scope, self.cover.top) && stops.all(|it| is_in_pass && is_new(it))
    }

    /// Whether it and a scope above were both stopped since that one's last frame began, and this
    /// pass has had overdue work.
    fn is_in_cut_frame(&self, scope: usize) -> bool {
        let stopped_in = self.scopes[scope].stopped_in;
        let mut above = self.lineage(scope).skip(1).map(|it| &self.scopes[it]);
        self.queue.overdue_in == self.passes
            && above.any(|it| it.was_ever_stopped && it.moved_in <= it.stopped_in.min(stopped_in))
    }

    /// A scope's clock as it would be after frames that give the cover's top `dt` in all.
    pub fn clock_after(&self, scope: usize, frames: u64, dt: u128) -> Clock {
        let ScopeData {
            parent, mut clock, ..
        } = self.scopes[scope];
        let parent_step = match parent {
            Some(parent) if scope != self.cover.top => {
                self.clock_after(parent, frames, dt).step.into()
            }
            _ => dt,
        };
        clock.advance(frames, parent_step, self.scopes[scope].own_scale());
        clock
    }

    /// Moves the covered clocks, given the new reading of the cover's top.
    pub fn move_clocks(&mut self, frames: u64, top: Clock) {
        // Parents come before their children in the list, so their steps are known in time.
        for index in REAL..self.scopes.len() {
            if !self.is_covered(index) {
                continue;
            }
            let ScopeData {
                parent, mut clock, ..
            } = self.scopes[index];
            match parent {
                _ if self.is_paused(index) => {
                    if index == self.cover.top || !parent.is_some_and(|it| self.is_paused(it)) {
                        self.scopes[index].sat_out = self.passes;
                    }
                    continue;
                }
                Some(parent) if index != self.cover.top => {
                    let parent_step = self.clock(parent).step.into();
                    clock.advance(frames, parent_step, self.scopes[index].own_scale());
                }
                _ => clock = top,
            }
            Feature::SaturatedClock.reach_if(clock.now == END_OF_TIME);
            (self.scopes[index].clock, self.scopes[index].moved_in) = (clock, self.passes);
        }
    }

    /// The scope and those above it whose frames are its own.
    fn pacemakers(&self, scope: usize) -> Vec<usize> {
        let above = |&it: &usize| {
            self.scopes[it]
                .parent
                .filter(|_| !self.scopes[it].is_manual)
        };
        std::iter::successors(Some(scope), above).collect()
    }

    fn has_sat_out(&self, scope: usize) -> bool {
        let is_later = |it: usize| self.scopes[it].sat_out > self.scopes[scope].moved_in;
        self.pacemakers(scope).into_iter().any(is_later)
    }

    /// The step of its last frame, unless a pause has made it sit out a later one.
    pub fn delta(&self, scope: usize) -> f32 {
        if self.has_sat_out(scope) {
            0.0
        } else {
            self.clock(scope).delta()
        }
    }

    /// For overdue work, which finishes the frame that a pause has interrupted. What had been sat out
    /// by then is part of that frame.
    pub fn return_to_last_frame(&mut self, scope: usize, interrupted_in: u64) {
        if self.has_sat_out(scope) {
            Feature::OverdueAfterPausedTick.reach();
            for it in self.pacemakers(scope) {
                if self.scopes[it].sat_out > interrupted_in {
                    self.scopes[it].sat_out = 0;
                }
            }
        }
    }

    pub fn give_frames(&mut self, frames: u64, dt: u128) {
        self.move_clocks(frames, self.clock_after(self.cover.top, frames, dt));
    }
}
