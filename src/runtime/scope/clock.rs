//! A scope's clock. It is worked out from its parent's when asked for, and then remembered, so a
//! scope that nobody asks about costs nothing.
//!
//! Each tick, and each step of one scope, is an *epoch*. A clock has moved if the epoch that last moved
//! its parent is not the one that it has followed.

use std::cell::Cell;
use std::rc::Rc;

use crate::cells::bump;
use crate::runtime::scope::node::Node;
use crate::runtime::scope::{Tree, deadlines};
use crate::time;
use crate::time::{Advance, ClockFormula, Dt, END_OF_TIME, HALF_OF_TIME, NEVER, Reading};

#[derive(Default)]
pub(in crate::runtime) struct Clock {
    /// The epoch as of which `reading` holds.
    pub read_in: Cell<u64>,
    reading: Cell<Reading>,
    pub moved_by: Cell<Movement>,
    /// The last of the epochs that moved its parent that it has followed.
    followed: Cell<u64>,
    /// The last epoch that its own pause made it sit out. Its reading stays that of its last frame.
    pub sat_out: Cell<u64>,
    formula: Cell<ClockFormula>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Movement {
    pub number: u64,
    /// The step that it gave the first clock that it moved, or [`NEVER`] below a scaled clock.
    nanos: u64,
    /// The same as the host wrote it.
    seconds: f32,
}

#[derive(Default)]
pub(crate) struct Clocks {
    pub clock_version: Cell<u64>,
    /// What the real clock shows.
    ticks: Cell<u64>,
    real_time: Cell<u64>,
    /// What the root shows. Every spawn reads it.
    root_time: Cell<u64>,
    real_delta: Cell<f32>,
}

impl Clock {
    pub fn start_as(&self, parent: &Node) {
        let above = parent.fresh_clock();
        self.read_in.set(above.read_in.get());
        self.reading.set(above.reading.get());
        self.moved_by.set(above.moved_by.get());
        self.followed.set(above.moved_by.get().number);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set(&self, reading: Reading, clock_version: Movement) {
        self.reading.set(reading);
        self.moved_by.set(clock_version);
        self.read_in.set(clock_version.number);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn formula(&self) -> ClockFormula {
        self.formula.get()
    }

    #[cold]
    #[inline(never)]
    fn time_by_formula(&self, parent_now: u64) -> u64 {
        self.formula().time(parent_now)
    }

    #[inline(never)]
    fn follow_by_formula(&self, above: &Self) {
        let (formula, mut clock_version) = (self.formula(), above.moved_by.get());
        if !formula.is_level() {
            // Scales that cancel out must give the same `f32` in a tick and in a step of the scope.
            clock_version.nanos = NEVER;
        }
        self.moved_by.set(clock_version);
        self.reading.set(formula.read(above.reading.get()));
    }
}

impl Tree {
    /// How many ticks and steps there have been.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn clock_version(&self) -> u64 {
        self.clocks.clock_version.get()
    }

    /// How many ticks there have been.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ticks(&self) -> u64 {
        self.clocks.ticks.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn real_time(&self) -> u64 {
        self.clocks.real_time.get()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn root_time(&self) -> u64 {
        self.clocks.root_time.get()
    }

    #[inline]
    pub fn real_delta(&self) -> f32 {
        self.clocks.real_delta.get()
    }

    /// Returns the old value.
    pub fn replace_real_delta(&self, seconds: f32) -> f32 {
        self.clocks.real_delta.replace(seconds)
    }

    /// Starts a frame on the real clock, unless that or the root's would overflow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn advance(&self, real_clock: &Node, root: &Node, (nanos, seconds): Dt) -> bool {
        let (real, below) = (&real_clock.detail().clock, &root.detail().clock);
        let now = self.real_time().saturating_add(nanos);
        let root_now = match below.formula().is_direct() {
            true => now,
            false => below.time_by_formula(now),
        };
        if now.max(root_now) > END_OF_TIME {
            return false;
        }
        let number = bump(&self.clocks.clock_version) + 1;
        let clock_version = Movement {
            number,
            nanos,
            seconds,
        };
        let reading = Reading {
            now,
            delta: nanos,
            frame: bump(&self.clocks.ticks) + 1,
        };
        real.set(reading, clock_version);
        self.clocks.real_time.set(now);
        self.clocks.real_delta.set(seconds);
        self.clocks.root_time.set(root_now);
        true
    }
}

impl Node {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&self) -> Reading {
        self.fresh_clock().reading.get()
    }

    /// For a node that has a detail, if that takes no call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn read_if_fresh(&self) -> Option<Reading> {
        let clock = &self.any_detail()?.clock;
        (clock.read_in.get() == self.core().tree.clock_version()).then(|| clock.reading.get())
    }

    /// Its last step in seconds. Unscaled, it is the very `f32` that the host gave.
    pub fn delta_seconds(&self) -> f32 {
        let clock = self.fresh_clock();
        match (clock.reading.get().delta, clock.moved_by.get()) {
            _ if self.has_sat_out(clock) => 0.0,
            (delta, clock_version) if delta == clock_version.nanos => clock_version.seconds,
            (delta, _) => time::as_f32(delta),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn fresh_clock(&self) -> &Clock {
        match self.nearest_detail() {
            Some(detail) if detail.clock.read_in.get() == self.core().tree.clock_version() => {
                &detail.clock
            }
            _ => self.fresh_clock_slow(),
        }
    }

    #[cold]
    #[inline(never)]
    fn fresh_clock_slow(&self) -> &Clock {
        let node = self.detailed();
        node.refresh_clock();
        &node.detail().clock
    }

    #[inline]
    fn refresh_clock(&self) {
        let clock_version = self.core().tree.clock_version();
        let is_stale = |node: &Self| node.detail().clock.read_in.get() != clock_version;
        self.refresh_downwards(
            is_stale,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |node| node.follow_parent(clock_version),
        );
    }

    /// The parent's clock must be fresh.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn follow_parent(&self, clock_version: u64) {
        let clock = &self.detail().clock;
        clock.read_in.set(clock_version);
        let Some(parent) = self.parent() else { return };
        let above = &parent.detail().clock;
        let number = above.moved_by.get().number;
        if clock.followed.replace(number) == number {
            return;
        }
        if clock.formula().is_direct() {
            clock.reading.set(above.reading.get());
            clock.moved_by.set(above.moved_by.get());
        } else if !clock.formula().is_stopped() {
            clock.follow_by_formula(above);
        } else if !self.is_manual() {
            clock.sat_out.set(number);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn formula(&self) -> ClockFormula {
        (self.any_detail()).map_or(ClockFormula::DIRECT, |detail| detail.clock.formula.get())
    }

    /// Gives the clock other settings, from its next frame on. The caller has read it in this epoch,
    /// and must refile its deadlines.
    pub(in crate::runtime) fn change_formula(&self, scale: f32, is_stopped: bool) {
        let (clock, Some(parent)) = (&self.detail().clock, self.parent()) else {
            return;
        };
        debug_assert!(clock.read_in.get() == self.core().tree.clock_version());
        // A parent is read before its child, and a step of the child does not move it.
        let above = parent.detail().clock.reading.get();
        debug_assert!(above == parent.read());
        (clock.formula).set(clock.formula().shifted(above, scale, is_stopped));
    }

    /// The gear by which it would go on if it were stepped now, with its parent's time from 0.
    pub fn own_formula(&self) -> ClockFormula {
        let parent = self.parent().map(|parent| parent.read());
        self.formula().detached(parent.unwrap_or_default())
    }

    /// Moves its clock, and so those below it, while all others stand still. The caller must then
    /// collect what is due in it.
    pub fn advance(&self, advance: Advance) {
        let (clock, Some(parent)) = (&self.detail().clock, self.parent()) else {
            return;
        };
        let (before, above) = (self.read(), parent.read());
        let reading = Reading {
            now: before.now.saturating_add(advance.elapsed).min(END_OF_TIME),
            delta: advance.delta,
            frame: before.frame.saturating_add(advance.frames).min(END_OF_TIME),
        };
        let delta = reading.delta.min(reading.now - before.now);
        let shared = &self.core().tree.clocks;
        let clock_version = Movement {
            number: bump(&shared.clock_version) + 1,
            nanos: advance.delta,
            seconds: advance.seconds,
        };
        clock.set(Reading { delta, ..reading }, clock_version);
        clock
            .formula
            .set(clock.formula.get().moved_to(reading, advance.carry, above));
        if parent.parent().is_none() {
            shared.root_time.set(reading.now);
        }
    }
}

impl Node {
    /// Without its holds.
    pub fn time_scale(&self) -> f32 {
        self.settings().map_or(1.0, |settings| settings.scale.get())
    }

    /// With its holds.
    pub fn own_time_scale(&self) -> f32 {
        self.formula().scale()
    }

    pub fn effective_time_scale(&self) -> f32 {
        (self.path_to_root().map(Self::own_time_scale)).fold(1.0, product)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn follow_with_clock(self: &Rc<Self>, scale: f32, is_stopped: bool) {
        let formula = self.detail().clock.formula();
        if formula.scale() != scale || formula.is_stopped() != is_stopped {
            deadlines::leave_parents_pace(self);
            self.change_formula(scale, is_stopped);
            deadlines::refile_upwards(self);
            if scale == 1.0 && !is_stopped {
                self.update_pace_flag();
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn update_pace_flag(&self) {
        // Far from the end of time, where a clock would stop and its parent's go on.
        let reading = self.read();
        let has_room = reading.now.max(reading.frame) < HALF_OF_TIME / 2;
        let is_below_scope = self.parent().is_some_and(|parent| !parent.is_real_clock());
        if self.formula().is_level() && !self.has_own_frame_list() && has_room && is_below_scope {
            self.keeps_parents_pace.set(true);
        } else {
            deadlines::leave_parents_pace(self);
        }
    }
}

/// It stays finite, so that a later factor of 0 gives 0.
pub(in crate::runtime) fn product(a: f32, b: f32) -> f32 {
    (a * b).min(f32::MAX)
}
