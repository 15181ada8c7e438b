//! What users set on a scope: its pause, its scale, their holds, and whether it is manual.

pub(crate) mod parked;
pub(crate) mod permission;
pub(crate) mod release;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::cells::bump;
use crate::runtime::pause::permission::{count_blocking_scope, note_ended_pause};
use crate::runtime::pause::release::release_parked;
use crate::runtime::scope::clock::{Clock, product};
use crate::runtime::scope::node::Node;

/// Changes a scope's pause, scale or holds, or whether it is manual.
pub(crate) fn change_scope_settings(scope: &Rc<Node>, change: impl FnOnce(&Settings)) {
    let was_manual = scope.is_manual();
    if !scope.is_closed() && scope.change_settings(change) {
        if was_manual {
            scope.watch_frame_list();
        }
        release_parked(scope);
    }
}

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

impl Node {
    #[inline]
    pub(in crate::runtime) fn settings(&self) -> Option<&Settings> {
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
    pub(in crate::runtime) fn was_stopped_since(&self, clock_version: u64) -> bool {
        (self.settings()).is_some_and(|settings| settings.stopped_before.get() > clock_version)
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
        before != after && self.update_permissions(settings, before, after)
    }

    /// Returns whether a stop has ended.
    #[inline]
    fn update_permissions(&self, settings: &Settings, before: Stops, after: Stops) -> bool {
        let core = &**self.core();
        count_blocking_scope(core, isize::from(after.any()) - isize::from(before.any()));
        if after.any_but(before) {
            settings.stopped_at.set(core.tree.logical_time());
            core.note_stop(!self.is_empty() || self.has_children() || self.has_pooled_waits());
            settings.stopped_before.set(core.tree.clock_version() + 1);
        }
        if before.any_but(after) {
            note_ended_pause();
        }
        before.any_but(after)
    }
}

impl Node {
    /// The epoch of its last frame.
    pub(in crate::runtime) fn moved_in(&self) -> u64 {
        self.fresh_clock().moved_by.get().number
    }

    /// It and the scopes above it whose frames are its own.
    fn clocks_up_to_manual_ancestor(&self) -> impl Iterator<Item = &Clock> {
        let nodes = std::iter::successors(Some(self.detailed()), |&node| {
            node.parent().filter(|_| !node.is_manual()).map(|it| &**it)
        });
        nodes.map(|node| &node.detail().clock)
    }

    /// Whether a pause has made it sit out a frame since its `fresh` clock last moved.
    #[inline]
    pub(in crate::runtime) fn has_sat_out(&self, fresh: &Clock) -> bool {
        let moved = fresh.moved_by.get().number;
        moved != fresh.read_in.get()
            && self
                .clocks_up_to_manual_ancestor()
                .any(|clock| clock.sat_out.get() > moved)
    }

    /// Lets a frame go by without it.
    pub fn sit_out(&self) {
        let clock_version = bump(&self.core().tree.clocks.clock_version) + 1;
        self.detail().clock.sat_out.set(clock_version);
    }

    /// Goes back to the frame that a pause has interrupted, so that it shows that frame's step again.
    /// What it had sat out by the epoch `interrupted_in` is part of that frame, and stays.
    pub fn return_to_last_frame(&self, interrupted_in: u64) {
        if self.has_sat_out(self.fresh_clock()) {
            let later = (self.clocks_up_to_manual_ancestor())
                .filter(|clock| clock.sat_out.get() > interrupted_in);
            later.for_each(|clock| clock.sat_out.set(0));
        }
    }
}
