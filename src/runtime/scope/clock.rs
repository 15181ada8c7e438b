//! A scope's clock. It is worked out from its parent's when asked for, and then remembered, so a
//! scope that nobody asks about costs nothing.
//!
//! Each tick, and each step of one scope, is an *epoch*. A clock has moved if the epoch that last moved
//! its parent is not the one that it has followed.

use crate::cells::bump;
use crate::runtime::scope::Tree;
use crate::runtime::scope::deadlines;
use crate::runtime::scope::node::Node;
use crate::time;
use crate::time::END_OF_TIME;
use crate::time::Gear;
use crate::time::HALF_OF_TIME;
use crate::time::NEVER;
use crate::time::Reading;
use crate::time::Step;
use crate::time::Stride;
use std::cell::Cell;
use std::rc::Rc;




#[derive(Default)]
pub(in crate::runtime) struct Clock {
    /// The epoch as of which `reading` holds.
    pub read_in: Cell<u64>,
    reading: Cell<Reading>,
    pub moved_by: Cell<Epoch>,
    /// The last of the epochs that moved its parent that it has followed.
    followed: Cell<u64>,
    /// The last epoch that its own pause made it sit out. Its reading stays that of its last frame.
    pub sat_out: Cell<u64>,
    gear: Cell<Gear>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Epoch {
    pub number: u64,
    /// The step that it gave the first clock that it moved, or [`NEVER`] below a scaled clock.
    nanos: u64,
    /// The same as the host wrote it.
    seconds: f32,
}

#[derive(Default)]
pub(crate) struct Clocks {
    pub epoch: Cell<u64>,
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
    fn set(&self, reading: Reading, epoch: Epoch) {
        self.reading.set(reading);
        self.moved_by.set(epoch);
        self.read_in.set(epoch.number);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn gear(&self) -> Gear {
        self.gear.get()
    }

    #[cold]
    #[inline(never)]
    fn time_through_gear(&self, parent_now: u64) -> u64 {
        self.gear().time(parent_now)
    }

    #[inline(never)]
    fn follow_through_gear(&self, above: &Self) {
        let (gear, mut epoch) = (self.gear(), above.moved_by.get());
        if !gear.is_level() {
            // Scales that cancel out must give the same `f32` in a tick and in a step of the scope.
            epoch.nanos = NEVER;
        }
        self.moved_by.set(epoch);
        self.reading.set(gear.read(above.reading.get()));
    }
}

impl Tree {
    /// How many ticks and steps there have been.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn epoch(&self) -> u64 {
        self.clocks.epoch.get()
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
    pub fn advance(&self, top: &Node, root: &Node, (nanos, seconds): Step) -> bool {
        let (real, below) = (&top.detail().clock, &root.detail().clock);
        let now = self.real_time().saturating_add(nanos);
        let root_now = match below.gear().is_direct() {
            true => now,
            false => below.time_through_gear(now),
        };
        if now.max(root_now) > END_OF_TIME {
            return false;
        }
        let number = bump(&self.clocks.epoch) + 1;
        let epoch = Epoch {
            number,
            nanos,
            seconds,
        };
        let reading = Reading {
            now,
            delta: nanos,
            frame: bump(&self.clocks.ticks) + 1,
        };
        real.set(reading, epoch);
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
        (clock.read_in.get() == self.core().tree.epoch()).then(|| clock.reading.get())
    }

    /// Its last step in seconds. Unscaled, it is the very `f32` that the host gave.
    pub fn delta_seconds(&self) -> f32 {
        let clock = self.fresh_clock();
        match (clock.reading.get().delta, clock.moved_by.get()) {
            _ if self.has_sat_out(clock) => 0.0,
            (delta, epoch) if delta == epoch.nanos => epoch.seconds,
            (delta, _) => time::as_f32(delta),
        }
    }






    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn fresh_clock(&self) -> &Clock {
        match self.nearest_detail() {
            Some(detail) if detail.clock.read_in.get() == self.core().tree.epoch() => &detail.clock,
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
        let epoch = self.core().tree.epoch();
        let is_stale = |node: &Self| node.detail().clock.read_in.get() != epoch;
        self.refresh_downwards(
            is_stale,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |node| node.follow_parent(epoch),
        );
    }

    /// The parent's clock must be fresh.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn follow_parent(&self, epoch: u64) {
        let clock = &self.detail().clock;
        clock.read_in.set(epoch);
        let Some(parent) = self.parent() else { return };
        let above = &parent.detail().clock;
        let number = above.moved_by.get().number;
        if clock.followed.replace(number) == number {
            return;
        }
        if clock.gear().is_direct() {
            clock.reading.set(above.reading.get());
            clock.moved_by.set(above.moved_by.get());
        } else if !clock.gear().is_stopped() {
            clock.follow_through_gear(above);
        } else if !self.is_manual() {
            clock.sat_out.set(number);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn gear(&self) -> Gear {
        (self.any_detail()).map_or(Gear::DIRECT, |detail| detail.clock.gear.get())
    }

    /// Gives the clock other settings, from its next frame on. The caller has read it in this epoch,
    /// and must refile its deadlines.
    pub(in crate::runtime) fn shift_gear(&self, scale: f32, is_stopped: bool) {
        let (clock, Some(parent)) = (&self.detail().clock, self.parent()) else {
            return;
        };
        debug_assert!(clock.read_in.get() == self.core().tree.epoch());
        // A parent is read before its child, and a step of the child does not move it.
        let above = parent.detail().clock.reading.get();
        debug_assert!(above == parent.read());
        (clock.gear).set(clock.gear().shifted(above, scale, is_stopped));
    }

    /// The gear by which it would go on if it were stepped now, with its parent's time from 0.
    pub fn own_gear(&self) -> Gear {
        let parent = self.parent().map(|parent| parent.read());
        self.gear().detached(parent.unwrap_or_default())
    }

    /// Moves its clock, and so those below it, while all others stand still. The caller must then
    /// collect what is due in it.
    pub fn advance(&self, stride: Stride) {
        let (clock, Some(parent)) = (&self.detail().clock, self.parent()) else {
            return;
        };
        let (before, above) = (self.read(), parent.read());
        let reading = Reading {
            now: before.now.saturating_add(stride.elapsed).min(END_OF_TIME),
            delta: stride.delta,
            frame: before.frame.saturating_add(stride.frames).min(END_OF_TIME),
        };
        let delta = reading.delta.min(reading.now - before.now);
        let shared = &self.core().tree.clocks;
        let epoch = Epoch {
            number: bump(&shared.epoch) + 1,
            nanos: stride.delta,
            seconds: stride.seconds,
        };
        clock.set(Reading { delta, ..reading }, epoch);
        clock
            .gear
            .set(clock.gear.get().moved_to(reading, stride.carry, above));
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
        self.gear().scale()
    }

    pub fn effective_time_scale(&self) -> f32 {
        (self.path_to_root().map(Self::own_time_scale)).fold(1.0, product)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn follow_with_clock(self: &Rc<Self>, scale: f32, is_stopped: bool) {
        let gear = self.detail().clock.gear();
        if gear.scale() != scale || gear.is_stopped() != is_stopped {
            deadlines::leave_step(self);
            self.shift_gear(scale, is_stopped);
            deadlines::refile_upwards(self);
            if scale == 1.0 && !is_stopped {
                self.update_in_step();
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn update_in_step(&self) {
        // Far from the end of time, where a clock would stop and its parent's go on.
        let reading = self.read();
        let has_room = reading.now.max(reading.frame) < HALF_OF_TIME / 2;
        let is_below_scope = self.parent().is_some_and(|parent| !parent.is_real_clock());
        if self.gear().is_level() && !self.has_own_lane() && has_room && is_below_scope {
            self.is_in_step.set(true);
        } else {
            deadlines::leave_step(self);
        }
    }

}

/// It stays finite, so that a later factor of 0 gives 0.
pub(in crate::runtime) fn product(a: f32, b: f32) -> f32 {
    (a * b).min(f32::MAX)
}

