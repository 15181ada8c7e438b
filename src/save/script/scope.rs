//! A script's place in the executor: a manual scope, whose clock moves only when the script is
//! stepped.
//!
//! Live play and a replay make the same steps, except that a replay leaves out the steps that
//! changed nothing. So nothing here may depend on those steps, or on the steps of other scripts.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::runtime::manual::{
    InnerSkips, ManualExecutor, OpenStep, Stepped, Work, clock_in_coming_frame, clock_in_this_frame,
};
use crate::runtime::scope::node::Node;
use crate::save::clock::Moment;
use crate::save::script::context::ClosureClock;
use crate::scope::Scope;
use crate::time::Advance;
use crate::values::Site;

pub(crate) struct ScriptScope {
    scope: Scope,
    /// What the scope's clock shows. While the script sleeps, this is behind the script's own
    /// clock.
    shown: Cell<Moment>,
    /// The scopes inside the script that the script itself is skipping.
    skipping: RefCell<InnerSkips>,
}

impl ScriptScope {
    /// The scope's clock starts at 0, because the executor is never ticked.
    pub fn new(executor: &ManualExecutor, site: Site) -> Self {
        let scope = Scope::unobserved_below(executor.root(), site);
        executor.make_manual(scope.node());
        Self {
            scope,
            shown: Cell::new(Moment::START),
            skipping: RefCell::default(),
        }
    }

    #[inline]
    pub fn node(&self) -> &Rc<Node> {
        self.scope.node()
    }

    #[inline]
    pub fn shown(&self) -> Moment {
        self.shown.get()
    }

    /// Moves the scope's clock, and runs nothing. No wait may come due on the way.
    #[inline]
    pub fn set_clock(&self, to: Moment) {
        let from = self.shown.replace(to);
        if from != to {
            self.node().advance(from.advance_to(to));
        }
    }

    /// Moves the scope's clock, and runs what is then due or queued. `before_due_waits` is called once
    /// the clock has moved, and must not panic.
    #[inline]
    pub fn step(
        &self,
        executor: &mut ManualExecutor,
        to: Moment,
        before_due_waits: Option<&mut dyn FnMut(&mut OpenStep)>,
    ) -> Stepped {
        let mut advance = Advance::default();
        match self.shown().frame == to.frame {
            true => self.set_clock(to),
            false => advance = self.shown.replace(to).advance_to(to),
        }
        executor.step(
            self.node(),
            &mut self.skipping.borrow_mut(),
            advance,
            before_due_waits,
        )
    }

    /// Runs what is queued.
    #[inline]
    pub fn flush(&self, executor: &mut ManualExecutor) -> Stepped {
        self.step(executor, self.shown(), None)
    }

    #[inline]
    pub fn next_work(&self, executor: &ManualExecutor) -> Work {
        executor.next_work(self.node(), &self.skipping.borrow())
    }

    /// Chooses between the rules of save format 1 and the current rules. They differ for long
    /// timers, and for skips of the scopes inside the script: see `runtime/skip/format_1.rs`.
    pub fn set_format_1_rules(&self, are_in_force: bool) {
        self.skipping.borrow_mut().has_format_1_rules = are_in_force;
    }

    /// What the clock of `inner`, a scope inside the script, shows in the script's frame `present`.
    /// Returns `None` if a pause keeps `inner` out of that frame.
    ///
    /// This scope need not have been stepped to `present`, and its clock is not moved. That matters
    /// for a rollback, because a scope's clock cannot go back. If only closures have been called
    /// since the save, the rollback can keep the script instead of replaying it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn clock_inside(&self, inner: &Node, present: &Moment) -> Option<ClosureClock> {
        let (reading, seconds) = match self.shown().frame == present.frame {
            true => clock_in_this_frame(inner, self.node()),
            false => {
                clock_in_coming_frame(inner, self.node(), (present.reading(), present.seconds))
            }
        }?;
        Some(ClosureClock { reading, seconds })
    }
}
