//! A script's place in the executor: a manual scope, whose clock moves only when the script is
//! stepped.
//!
//! Live play and a replay make the same steps, except that a replay leaves out the steps that
//! changed nothing. So nothing here may depend on those steps, or on the steps of other scripts.

use std::cell::Cell;
use std::rc::Rc;

use crate::runtime::manual::{InnerSkips, ManualExecutor, Stepped, Work};
use crate::runtime::scope::node::Node;
use crate::save::clock::Moment;
use crate::scope::Scope;
use crate::time::Advance;
use crate::values::Site;

pub(crate) struct ScriptScope {
    scope: Scope,
    /// What the scope's clock shows. While the script sleeps, this is behind the script's own
    /// clock.
    shown: Cell<Moment>,
    /// The scopes inside the script that the script itself is skipping.
    skipping: InnerSkips,
}

impl ScriptScope {
    /// The scope's clock starts at 0, because the executor is never ticked.
    pub fn new(executor: &ManualExecutor, site: Site) -> Self {
        let scope = Scope::unobserved_below(executor.root(), site);
        executor.make_manual(scope.node());
        Self {
            scope,
            shown: Cell::new(Moment::START),
            skipping: InnerSkips::of_format_1(),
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

    /// Moves the scope's clock, and runs what is then due or queued.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn step(&mut self, executor: &mut ManualExecutor, to: Moment) -> Stepped {
        let from = self.shown();
        if from.frame == to.frame {
            self.set_clock(to);
            return self.flush(executor);
        }
        self.shown.set(to);
        self.run(executor, from.advance_to(to))
    }

    /// Runs what is queued.
    #[inline]
    pub fn flush(&mut self, executor: &mut ManualExecutor) -> Stepped {
        self.run(executor, Advance::default())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run(&mut self, executor: &mut ManualExecutor, advance: Advance) -> Stepped {
        executor.step(self.scope.node(), &mut self.skipping, advance)
    }

    #[inline]
    pub fn next_work(&self, executor: &ManualExecutor) -> Work {
        executor.next_work(self.node(), &self.skipping)
    }
}
