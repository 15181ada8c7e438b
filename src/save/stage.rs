//! A script's place in the executor: a manual scope, which only steps move.
//!
//! Live play and a replay make the same steps, except that a replay leaves out those that left no
//! trace. So nothing here may depend on such steps, or on the steps of other scripts.

use std::cell::Cell;
use std::rc::Rc;

use super::clock::Moment;
use crate::runtime::control;
use crate::runtime::run::{Runner, Work};
use crate::runtime::scope::Node;
use crate::scope::Scope;
use crate::time::Stride;
use crate::values::{Site, TickReport};

pub(super) struct Stage {
    scope: Scope,
    /// What its clock shows. That is behind the script's while the script sleeps.
    shown: Cell<Moment>,
    /// The scopes inside it that are skipping. Between its steps they are out of the executor's
    /// list, where the steps of other scripts would change their order.
    skipping: Vec<Rc<Node>>,
}

/// What a step has done.
pub(super) struct Stepped {
    pub report: TickReport,
    /// It has changed something that no resume shows: a wait's turn went to a foreign waker, say,
    /// or a pause has kept a wake.
    pub has_left_traces: bool,
}

impl Stage {
    /// Its clock starts at 0, as the executor is never ticked.
    pub fn new(runner: &Runner, site: Site) -> Self {
        let scope = Scope::unobserved_below(&runner.root, site);
        control::change(scope.node(), |settings| settings.is_manual.set(true));
        Self {
            scope,
            shown: Cell::new(Moment::START),
            skipping: Vec::new(),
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

    /// Moves its clock, and runs nothing. No wait may come due on the way.
    #[inline]
    pub fn set_clock(&self, to: Moment) {
        let from = self.shown.replace(to);
        if from != to {
            self.node().advance(from.stride_to(to));
        }
    }

    /// Moves its clock, and runs what is then due or queued.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn step(&mut self, runner: &mut Runner, to: Moment) -> Stepped {
        let from = self.shown();
        if from.frame == to.frame {
            self.set_clock(to);
            return self.flush(runner);
        }
        self.shown.set(to);
        self.run(runner, from.stride_to(to))
    }

    /// Runs what is queued.
    #[inline]
    pub fn flush(&mut self, runner: &mut Runner) -> Stepped {
        self.run(runner, Stride::default())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run(&mut self, runner: &mut Runner, stride: Stride) -> Stepped {
        let traces = runner.core.traces.get();
        runner.core.tree.put_skipping(&mut self.skipping);
        let report = runner.step_by(self.scope.node(), stride);
        runner.core.tree.take_skipping(&mut self.skipping);
        Stepped {
            report,
            has_left_traces: runner.core.traces.get() != traces,
        }
    }

    #[inline]
    pub fn next_work(&self, runner: &Runner) -> Work {
        runner.next_work(self.node(), &self.skipping)
    }
}
