//! What users set on a scope: its pause, its scale, their holds, and whether it is manual.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::node::Node;
use super::{deadlines, gate};
use crate::time::HALF_OF_TIME;

pub(crate) struct Settings {
    pub pause_flag: Cell<bool>,
    pub pause_holds: Cell<u32>,
    pub is_manual: Cell<bool>,
    pub scale: Cell<f32>,
    /// In the order in which they were taken, each with a number by which it is found.
    pub scale_holds: RefCell<Vec<(u64, f32)>>,
    /// The tree's moment when it was last paused or made manual.
    stopped_at: Cell<u64>,
    /// The first epoch after that, or 0 if it has never been.
    stopped_before: Cell<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pause_flag: Cell::new(false),
            pause_holds: Cell::new(0),
            is_manual: Cell::new(false),
            scale: Cell::new(1.0),
            scale_holds: RefCell::default(),
            stopped_at: Cell::new(0),
            stopped_before: Cell::new(0),
        }
    }
}

/// What keeps a scope from following its parent: a bit for its pause, and one for its being manual.
#[derive(Clone, Copy, PartialEq)]
struct Stops(u8);

impl Stops {
    fn any(self) -> bool {
        self.0 != 0
    }

    fn any_but(self, others: Self) -> bool {
        self.0 & !others.0 != 0
    }
}

impl Settings {
    #[inline]
    fn is_paused(&self) -> bool {
        self.pause_flag.get() || self.pause_holds.get() != 0
    }

    #[inline]
    fn stops(&self) -> Stops {
        Stops(u8::from(self.is_paused()) | u8::from(self.is_manual.get()) << 1)
    }

    #[inline]
    fn own_scale(&self) -> f32 {
        let holds = self.scale_holds.borrow();
        (holds.iter()).fold(self.scale.get(), |scale, hold| product(scale, hold.1))
    }

    /// Back to those of a new scope.
    pub fn reset(&self) {
        self.pause_flag.set(false);
        self.pause_holds.set(0);
        self.is_manual.set(false);
        self.scale.set(1.0);
        self.scale_holds.take();
    }
}

/// It stays finite, so that a later factor of 0 gives 0.
fn product(a: f32, b: f32) -> f32 {
    (a * b).min(f32::MAX)
}

impl Node {
    #[inline]
    fn settings(&self) -> Option<&Settings> {
        self.any_detail().map(|detail| &detail.settings)
    }

    /// Whether it is itself paused.
    #[inline]
    pub fn is_paused(&self) -> bool {
        self.settings().is_some_and(Settings::is_paused)
    }

    #[inline]
    pub fn is_manual(&self) -> bool {
        (self.settings()).is_some_and(|settings| settings.is_manual.get())
    }

    /// Whether it is itself paused or manual, so that its parent's frames are not its own.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.is_paused() || self.is_manual()
    }

    pub fn stopped_at(&self) -> u64 {
        (self.settings()).map_or(0, |settings| settings.stopped_at.get())
    }

    /// Whether it has been paused or made manual since that epoch began.
    pub(super) fn was_stopped_since(&self, epoch: u64) -> bool {
        (self.settings()).is_some_and(|settings| settings.stopped_before.get() > epoch)
    }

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

    /// Changes its settings, and has its clock and its gate follow. Returns whether a pause or its
    /// being manual has ended: the caller must then release what was kept.
    #[inline]
    pub fn change_settings(self: &Rc<Self>, change: impl FnOnce(&Settings)) -> bool {
        let settings = &self.detail().settings;
        // This frame's reading must come from the old settings.
        self.read();
        let before = settings.stops();
        change(settings);
        self.follow_settings(settings, before)
    }

    #[inline(never)]
    fn follow_settings(self: &Rc<Self>, settings: &Settings, before: Stops) -> bool {
        let after = settings.stops();
        self.follow_with_clock(settings.own_scale(), after.any());
        before != after && self.follow_with_gate(settings, before, after)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn follow_with_clock(self: &Rc<Self>, scale: f32, is_stopped: bool) {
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

    /// Returns whether a stop has ended.
    #[inline]
    fn follow_with_gate(&self, settings: &Settings, before: Stops, after: Stops) -> bool {
        let core = &**self.core();
        gate::count(core, isize::from(after.any()) - isize::from(before.any()));
        if after.any_but(before) {
            settings.stopped_at.set(core.tree.moment());
            core.note_stop(!self.is_empty() || self.has_children() || self.has_pooled_waits());
            settings.stopped_before.set(core.tree.epoch() + 1);
        }
        if before.any_but(after) {
            gate::note_lifted_pause();
        }
        before.any_but(after)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn update_in_step(&self) {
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
