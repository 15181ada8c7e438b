//! A scope's clock, which is computed from its parent's clock on demand and then cached.
//!
//! A `Reading` is what a clock shows: the time, the frame number, and the `dt` of that frame. A
//! `ClockFormula` turns the parent's reading into the scope's reading. A formula is *direct* if it
//! just copies the parent's reading, and *level* if it runs at the parent's pace, perhaps with an
//! offset. A pause, a new scale or a step replaces the formula with one that continues from the
//! current reading.
//!
//! Each tick and each step raises the executor's *clock version*, which makes all cached readings
//! stale. A stale clock has not always moved: a step of one scope moves no clock outside that
//! scope. So each clock also records the [`Movement`] that last moved it. A clock takes a new
//! reading only if its parent has a movement that the clock has not followed yet. The exception is
//! the clock of a skipping scope, which also moves by the skip's extra frames: see
//! [`Node::follow_extra_frames`].

use std::cell::Cell;
use std::rc::Rc;

use crate::cells::bump;
use crate::runtime::scope::node::Node;
use crate::runtime::scope::{Tree, deadlines};
use crate::time;
use crate::time::{Advance, ClockFormula, Dt, END_OF_TIME, HALF_OF_TIME, NEVER, Reading, product};

/// The clock of one node. `reading`, `moved_by` and `sat_out` are up to date only while `read_in`
/// is the current clock version, so get the clock from [`Node::fresh_clock`].
#[derive(Default)]
pub(in crate::runtime) struct Clock {
    /// The clock version at which this clock was last brought up to date.
    pub read_in: Cell<u64>,
    /// What the clock showed in its last frame. A frame that the scope sits out does not change it.
    reading: Cell<Reading>,
    /// The tick or step that gave this clock its last frame.
    pub moved_by: Cell<Movement>,
    /// The `version` of the parent's `moved_by` when this clock was last brought up to date. If the
    /// two differ now, the parent has had a frame since.
    followed: Cell<u64>,
    /// The version of the last frame that this scope missed because of its own pause, or 0.
    /// `delta()` is 0 while this is later than `moved_by`.
    pub sat_out: Cell<u64>,
    /// How the reading follows from the parent's reading.
    formula: Cell<ClockFormula>,
}

/// One tick or step, as passed down to each clock that it moves.
#[derive(Clone, Copy, Default)]
pub(crate) struct Movement {
    /// The clock version that the tick or step began.
    pub version: u64,
    /// The `dt` of the highest clock that moved, in nanoseconds. It is [`NEVER`] in and below a
    /// scope that has scaled this `dt`.
    nanos: u64,
    /// That `dt` in seconds, exactly as the host wrote it. See [`Node::delta_seconds`].
    seconds: f32,
}

/// The executor-wide state of the clocks. It repeats the readings that each tick or spawn needs, so
/// that those can be read without going through a node.
#[derive(Default)]
pub(crate) struct Clocks {
    /// How many ticks and steps there have been.
    pub clock_version: Cell<u64>,
    /// The real clock's frame number.
    ticks: Cell<u64>,
    /// The real clock's time, in nanoseconds.
    real_time: Cell<u64>,
    /// The root's time, in nanoseconds. Each spawn records it.
    root_time: Cell<u64>,
    /// What `real_delta()` returns: the last tick's `dt` in seconds, or 0 during a step.
    real_delta: Cell<f32>,
}

impl Clock {
    /// Makes a new clock show the same as its parent's clock, as the scope did while it was plain.
    pub fn start_as(&self, parent: &Node) {
        let above = parent.fresh_clock();
        self.read_in.set(above.read_in.get());
        self.reading.set(above.reading.get());
        self.moved_by.set(above.moved_by.get());
        self.followed.set(above.moved_by.get().version);
    }

    /// Gives a new reading to the highest clock of a tick or a step.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set(&self, reading: Reading, movement: Movement) {
        self.reading.set(reading);
        self.moved_by.set(movement);
        self.read_in.set(movement.version);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn formula(&self) -> ClockFormula {
        self.formula.get()
    }

    /// This clock's time when its parent shows `parent_now`. It is out of line so that a tick with
    /// an unscaled root does not contain the arithmetic.
    #[cold]
    #[inline(never)]
    fn time_by_formula(&self, parent_now: u64) -> u64 {
        self.formula().time(parent_now)
    }

    /// Follows the last movement of the parent's clock `above`, by a formula that is neither direct
    /// nor stopped.
    #[inline(never)]
    fn follow_by_formula(&self, above: &Self) {
        let (formula, mut movement) = (self.formula(), above.moved_by.get());
        if !formula.is_level() {
            // Below a scaled clock, `delta()` is always converted from nanoseconds. Take a scale of
            // 0.5 below a scale of 2. In a tick the scales cancel out, so without this rule the
            // inner scope would see the very `f32` that the host gave. In a step of the inner
            // scope, it would see a value converted from nanoseconds. The two can differ.
            movement.nanos = NEVER;
        }
        self.moved_by.set(movement);
        self.reading.set(formula.read(above.reading.get()));
    }
}

impl Tree {
    /// Begins a new clock version and returns it. Each clock is then worked out anew when it is read.
    #[inline]
    pub fn begin_clock_version(&self) -> u64 {
        bump(&self.clocks.clock_version) + 1
    }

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

    /// The root scope's time, in nanoseconds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn root_time(&self) -> u64 {
        self.clocks.root_time.get()
    }

    #[inline]
    pub fn real_delta(&self) -> f32 {
        self.clocks.real_delta.get()
    }

    /// Sets what `real_delta()` returns, and returns the old value. A step sets 0 while it runs,
    /// and must restore the old value afterwards.
    pub fn replace_real_delta(&self, seconds: f32) -> f32 {
        self.clocks.real_delta.replace(seconds)
    }

    /// Begins a tick: moves the real clock by one frame of the given `dt`. Returns false, and
    /// changes nothing, if the real clock or the root's clock would pass [`END_OF_TIME`].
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
        let version = bump(&self.clocks.clock_version) + 1;
        let movement = Movement {
            version,
            nanos,
            seconds,
        };
        let reading = Reading {
            now,
            delta: nanos,
            frame: bump(&self.clocks.ticks) + 1,
        };
        real.set(reading, movement);
        self.clocks.real_time.set(now);
        self.clocks.real_delta.set(seconds);
        self.clocks.root_time.set(root_now);
        true
    }
}

impl Node {
    /// What this node's clock shows now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn read(&self) -> Reading {
        self.fresh_clock().reading.get()
    }

    /// [`Self::read`] for fast paths. Returns `None` if the scope is plain or its cached reading is
    /// stale.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn read_if_fresh(&self) -> Option<Reading> {
        let clock = &self.any_detail()?.clock;
        (clock.read_in.get() == self.core().tree.clock_version()).then(|| clock.reading.get())
    }

    /// The `dt` of this scope's current frame in seconds, or 0 if a pause has made the scope sit
    /// the frame out.
    ///
    /// For an unscaled clock this is exactly the `f32` that the host gave, which a round trip
    /// through nanoseconds might change.
    pub fn delta_seconds(&self) -> f32 {
        let clock = self.fresh_clock();
        match (clock.reading.get().delta, clock.moved_by.get()) {
            _ if self.has_sat_out(clock) => 0.0,
            (delta, movement) if delta == movement.nanos => movement.seconds,
            (delta, _) => time::as_f32(delta),
        }
    }

    /// The clock that applies to this scope, brought up to date. For a plain scope it is the
    /// parent's clock.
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

    /// Brings the clocks of the stale ancestors up to date from the top down, and then this node's
    /// clock. The node must have a `Detail`.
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

    /// Brings this node's clock up to date from its parent's clock, which must be up to date.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn follow_parent(&self, clock_version: u64) {
        let clock = &self.detail().clock;
        clock.read_in.set(clock_version);
        let Some(parent) = self.parent() else { return };
        let above = &parent.detail().clock;
        let version = above.moved_by.get().version;
        if clock.followed.replace(version) == version {
            return self.follow_extra_frames();
        }
        if clock.formula().is_direct() {
            clock.reading.set(above.reading.get());
            clock.moved_by.set(above.moved_by.get());
        } else if !clock.formula().is_stopped() {
            clock.follow_by_formula(above);
        } else if !self.is_manual() {
            // The scope is paused. A manual scope sits nothing out, since its parent's frames were
            // never meant for it, and it keeps the `delta()` of its last step.
            clock.sat_out.set(version);
        }
    }

    /// How this scope's clock follows its parent's clock. A plain scope's formula is direct.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn formula(&self) -> ClockFormula {
        (self.any_detail()).map_or(ClockFormula::DIRECT, |detail| detail.clock.formula.get())
    }

    /// Gives the clock a new scale, or stops or restarts it, from its next frame on.
    ///
    /// The caller must have read the clock at the current clock version, so that the current frame
    /// keeps the old settings. Afterwards the caller must call `refile_upwards`, because the
    /// scope's deadlines now fall at other times on the parent's clock.
    pub(in crate::runtime) fn change_formula(&self, scale: f32, is_stopped: bool) {
        let (clock, Some(parent)) = (&self.detail().clock, self.parent()) else {
            return;
        };
        debug_assert!(clock.read_in.get() == self.core().tree.clock_version());
        // The parent's cached reading is right: reading this clock brought it up to date, and a
        // step of this scope does not move the parent.
        let above = parent.detail().clock.reading.get();
        debug_assert!(above == parent.read());
        (clock.formula).set(clock.formula().shifted(above, scale, is_stopped));
    }

    /// The formula for a step of this scope: it maps the step's `dt` to this clock's new time. It
    /// continues from the current reading with the scope's own scale, and is never stopped.
    pub fn own_formula(&self) -> ClockFormula {
        let parent = self.parent().map(|parent| parent.read());
        self.formula().detached(parent.unwrap_or_default())
    }

    /// Begins a step: moves this scope's clock, and so the clocks of its descendants, while all
    /// other clocks stand still. The caller must then collect the waits that have become due.
    #[inline]
    pub fn advance(&self, advance: Advance) {
        self.detail();
        self.read();
        self.advance_in(advance, self.core().tree.clock_version() + 1);
        // The ancestors' clocks have just been read, and have not moved. Marking them as up to date
        // spares the next step from computing them again.
        let version = self.core().tree.begin_clock_version();
        for detail in self.upwards().filter_map(Self::any_detail) {
            detail.clock.read_in.set(version);
        }
    }

    /// Moves the clock of a scope in which nothing depends on that clock: the scope has no children, no
    /// coroutines and no waits. No other clock changes, so this may be called during a run.
    pub fn advance_unused(&self, advance: Advance) {
        self.detail();
        self.read();
        self.advance_in(advance, self.core().tree.clock_version());
    }

    /// Moves this scope's clock while its parent's stands still. `version` is the clock version of
    /// the last frame of `advance`. The clock must have been read in the present version.
    #[inline]
    pub(in crate::runtime) fn advance_in(&self, advance: Advance, version: u64) {
        let (clock, Some(parent)) = (&self.detail().clock, self.parent()) else {
            return;
        };
        let (before, above) = (clock.reading.get(), parent.detail().clock.reading.get());
        let reading = Reading {
            now: before.now.saturating_add(advance.elapsed).min(END_OF_TIME),
            delta: advance.delta,
            frame: before.frame.saturating_add(advance.frames).min(END_OF_TIME),
        };
        let delta = reading.delta.min(reading.now - before.now);
        let shared = &self.core().tree.clocks;
        let movement = Movement {
            version,
            nanos: advance.delta,
            seconds: advance.seconds,
        };
        clock.reading.set(Reading { delta, ..reading });
        clock.moved_by.set(movement);
        clock
            .formula
            .set(clock.formula.get().moved_to(reading, advance.carry, above));
        if parent.parent().is_none() {
            shared.root_time.set(reading.now);
        }
    }

    /// The last value given to `set_time_scale`, without the factors given to `hold_time_scale`.
    pub fn time_scale(&self) -> f32 {
        self.settings().map_or(1.0, |settings| settings.scale.get())
    }

    /// This scope's scale multiplied by the factors of its live `hold_time_scale`s. Ancestors do
    /// not count.
    pub fn own_time_scale(&self) -> f32 {
        self.formula().scale()
    }

    /// The product of [`Self::own_time_scale`] over this scope and its ancestors.
    pub fn effective_time_scale(&self) -> f32 {
        (self.path_to_root().map(Self::own_time_scale)).fold(1.0, product)
    }

    /// Makes the clock and the deadlines follow a change of the scope's settings. The caller must
    /// have read the clock before the change.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn follow_with_clock(self: &Rc<Self>, scale: f32, is_stopped: bool) {
        let formula = self.detail().clock.formula();
        if formula.scale() != scale || formula.is_stopped() != is_stopped {
            // This comes first: a wait in the parent's queue can be moved only while both clocks
            // still run at one pace.
            deadlines::leave_parents_pace(self);
            self.change_formula(scale, is_stopped);
            deadlines::refile_upwards(self);
            if scale == 1.0 && !is_stopped {
                self.update_pace_flag();
            }
        }
    }

    /// Recomputes `keeps_parents_pace`, and takes the scope's waits out of the parent's queues if
    /// the flag is now false.
    ///
    /// A scope with its own frame list does not keep pace, because a step moves it without its
    /// parent. Nor does the root, because the real clock's queue is only for waits for real time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::runtime) fn update_pace_flag(&self) {
        // A clock near the end of time would stop there while its parent's clock goes on.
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
