//! Holds: changes to a scope that last as long as a value lives, so that two systems do not undo
//! each other's changes.

use std::panic::Location;
use std::rc::Rc;

use crate::runtime::inspect::Hold;
use crate::runtime::pause::change_scope_settings;
use crate::runtime::scope::node::Node;
use crate::runtime::skip::{count_skip_hold, format_1, stop_skips_here_and_above};
use crate::runtime::wait::order;
use crate::time::Factors;
use crate::values::HoldKind;
use crate::wait::opaque_debug;

/// The scope of a hold. While this lives, snapshots list the hold with the line that took it.
struct Held {
    scope: Rc<Node>,
    /// The hold's key in the executor's ledger of holds.
    key: usize,
}

impl Held {
    #[track_caller]
    fn new(scope: &Rc<Node>, kind: HoldKind) -> Self {
        let key = scope.core().ledgers.holds.add(Hold {
            scope: scope.id(),
            kind,
            site: Location::caller(),
        });
        let scope = Rc::clone(scope);
        Self { scope, key }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.scope.core().ledgers.holds.remove(self.key);
    }
}

/// Keeps a scope paused: see [`hold_pause`](crate::Scope::hold_pause).
///
/// ```
/// # use corotick::Executor;
/// let executor = Executor::new();
/// let world = executor.new_scope();
/// let (menu, dialogue) = (world.hold_pause(), world.hold_pause());
/// drop(menu);
/// assert!(world.is_paused());
/// drop(dialogue);
/// assert!(!world.is_paused());
/// ```
#[must_use = "the pause ends when this is dropped: keep it, as in `let _pause = scope.hold_pause()`"]
pub struct PauseHold(Held);

impl PauseHold {
    #[track_caller]
    pub(super) fn new(scope: &Rc<Node>) -> Self {
        count_pause_holds(scope, 1);
        Self(Held::new(scope, HoldKind::Pause))
    }
}

impl Drop for PauseHold {
    fn drop(&mut self) {
        count_pause_holds(&self.0.scope, -1);
    }
}

fn count_pause_holds(scope: &Rc<Node>, change: i32) {
    change_scope_settings(scope, |settings| {
        let holds = &settings.pause_holds;
        holds.set(holds.get().saturating_add_signed(change));
    });
}

/// Multiplies a scope's time scale: see [`hold_time_scale`](crate::Scope::hold_time_scale).
///
/// ```
/// # use corotick::Executor;
/// let executor = Executor::new();
/// let world = executor.new_scope();
/// let (slow_motion, haste) = (world.hold_time_scale(0.5), world.hold_time_scale(3.0));
/// slow_motion.set(0.25);
/// assert_eq!(world.effective_time_scale(), 0.75);
/// drop((slow_motion, haste));
/// assert_eq!(world.effective_time_scale(), 1.0);
/// ```
#[must_use = "the factor ends when this is dropped: keep it, as in `let _slow = scope.hold_time_scale(..)`"]
pub struct TimeScaleHold {
    held: Held,
    /// Identifies this hold's entry among the scope's `scale_holds`.
    number: u64,
}

impl TimeScaleHold {
    #[track_caller]
    pub(super) fn new(scope: &Rc<Node>, factor: f32) -> Self {
        check_scale(factor, "hold_time_scale");
        let hold = Self {
            held: Held::new(scope, HoldKind::TimeScale),
            number: order::next(),
        };
        hold.change(|factors| {
            factors.never_uses_tree |= format_1::is_in_force(scope.core());
            factors.add(hold.number, factor);
        });
        hold
    }

    /// Changes the hold's factor, from the next frame on.
    ///
    /// # Panics
    ///
    /// If `factor` is negative, NaN or infinite.
    #[track_caller]
    pub fn set(&self, factor: f32) {
        check_scale(factor, "TimeScaleHold::set");
        self.change(|factors| factors.set(self.number, factor));
    }

    fn change(&self, change: impl FnOnce(&mut Factors)) {
        change_scope_settings(&self.held.scope, |settings| {
            let mut holds = settings.scale_holds.borrow_mut();
            change(holds.get_or_insert_default());
        });
    }
}

impl Drop for TimeScaleHold {
    fn drop(&mut self) {
        self.change(|factors| factors.remove(self.number));
    }
}

#[track_caller]
pub(crate) fn check_scale(scale: f32, function: &str) {
    assert!(
        scale.is_finite() && scale >= 0.0,
        "`{function}` needs a finite scale that is not negative, and was given {scale}"
    );
}

/// Keeps a scope from being skipped: see [`hold_skip`](crate::Scope::hold_skip).
#[must_use = "skips are allowed again when this is dropped: keep it, as in `let _choice = scope.hold_skip()`"]
pub struct SkipHold(Held);

impl SkipHold {
    #[track_caller]
    pub(super) fn new(scope: &Rc<Node>) -> Self {
        stop_skips_here_and_above(scope);
        count_skip_hold(scope, 1);
        Self(Held::new(scope, HoldKind::Skip))
    }
}

impl Drop for SkipHold {
    fn drop(&mut self) {
        count_skip_hold(&self.0.scope, -1);
    }
}

opaque_debug!(PauseHold);
opaque_debug!(TimeScaleHold);
opaque_debug!(SkipHold);
