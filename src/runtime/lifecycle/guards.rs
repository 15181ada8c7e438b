//! Runs the work of `on_exit` guards when their state is there to borrow.
//!
//! Guards that must wait are grouped by the type of that state. So a run looks at each type once,
//! and guards whose state is never lent cost it nothing more.

use std::any::{TypeId, type_name};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use crate::raw::{Action, loan};
use crate::runtime::core::Life;
use crate::runtime::task::current::enter_span;
use crate::runtime::task::queue::call_wake_hook;
use crate::runtime::task::{Task, current, panics};
use crate::runtime::wait::order;
use crate::values::Site;

pub(crate) struct Guard {
    task: Task,
    pub state: &'static StateType,
    site: Site,
    action: Action,
}

pub(crate) struct StateType {
    pub id: fn() -> TypeId,
    pub name: fn() -> &'static str,
    pub is_available: fn() -> bool,
}

struct Group {
    state: &'static StateType,
    /// Each with its number in the order of the drops.
    guards: VecDeque<(u64, Guard)>,
}

#[derive(Default)]
pub(crate) struct Guards {
    /// None is empty between runs.
    groups: RefCell<Vec<Group>>,
    has_any: Cell<bool>,
    /// One of them has not yet been offered to a run.
    has_new: Cell<bool>,
}

impl Guard {
    /// `action` borrows the state of type `S`.
    #[inline]
    pub fn new<S: ?Sized + 'static>(task: Task, site: Site, action: Action) -> Self {
        let state = const {
            &StateType {
                id: TypeId::of::<S>,
                name: type_name::<S>,
                is_available: loan::is_available::<S>,
            }
        };
        Self {
            task,
            state,
            site,
            action,
        }
    }

    pub fn task(&self) -> &Task {
        &self.task
    }

    pub fn site(&self) -> Site {
        self.site
    }

    pub fn state_type(&self) -> &'static str {
        (self.state.name)()
    }

    /// For a guard that has been dropped.
    pub fn run_or_wait(self) {
        if self.task.core().life.get() == Life::Gone {
            return;
        }
        if !(self.state.is_available)() {
            let core = Rc::clone(self.task.core());
            core.guards.add(self);
            core.has_housekeeping.set(true);
            return call_wake_hook(&core);
        }
        let Self { task, action, .. } = self;
        let run = || action.run();
        if std::thread::panicking() {
            // A panic must not leave a destructor that runs because of another.
            panics::guard_task(&task, || current::enter(&task, run));
        } else if current::is_polled(task.slot()) {
            run();
        } else {
            current::enter(&task, run);
        }
    }
}

impl Guards {
    fn add(&self, guard: Guard) {
        let (mut groups, state) = (self.groups.borrow_mut(), guard.state);
        let known = (groups.iter()).position(|group| (group.state.id)() == (state.id)());
        let index = known.unwrap_or_else(|| {
            let guards = VecDeque::new();
            groups.push(Group { state, guards });
            groups.len() - 1
        });
        groups[index].guards.push_back((order::next(), guard));
        self.has_any.set(true);
        self.has_new.set(true);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_any(&self) -> bool {
        self.has_any.get()
    }

    #[inline]
    pub fn has_new(&self) -> bool {
        self.has_new.get()
    }

    /// Whether a run that began now would run one for which `test` holds.
    pub fn any_can_run(&self, test: impl Fn(&Guard) -> bool) -> bool {
        let groups = self.groups.borrow();
        let mut available = groups.iter().filter(|group| (group.state.is_available)());
        available.any(|group| group.guards.iter().any(|(_, guard)| test(guard)))
    }

    /// Runs those that are waiting now, and whose state is lent, in the order of their drops.
    #[cold]
    pub fn run_waiting(&self) {
        self.has_new.set(false);
        let end = order::now();
        while let Some(Guard { task, action, .. }) = self.pop_before(end) {
            let span = enter_span(&task);
            current::enter(&task, || panics::guard_task(&task, || action.run()));
            span.exit();
        }
        let mut groups = self.groups.borrow_mut();
        groups.retain(|group| !group.guards.is_empty());
        self.has_any.set(!groups.is_empty());
    }

    fn pop_before(&self, end: u64) -> Option<Guard> {
        let first = |group: &Group| group.guards.front().map_or(end, |(number, _)| *number);
        let mut groups = self.groups.borrow_mut();
        let ready = (groups.iter_mut()).filter(|it| first(it) < end && (it.state.is_available)());
        let (_, guard) = ready.min_by_key(|it| first(it))?.guards.pop_front()?;
        Some(guard)
    }

    /// Visits all that are waiting, each with its number in the order of the drops.
    pub fn for_each(&self, mut visit: impl FnMut(u64, &Guard)) {
        let groups = self.groups.borrow();
        for (number, guard) in groups.iter().flat_map(|group| &group.guards) {
            visit(*number, guard);
        }
    }

    /// For an executor that is gone. They never run.
    pub(in crate::runtime) fn let_go(&self) {
        let groups = self.groups.take();
        let mut guards: Vec<_> = groups.into_iter().flat_map(|group| group.guards).collect();
        guards.sort_unstable_by_key(|(number, _)| *number);
        for (_, Guard { task, action, .. }) in guards {
            panics::guard_task(&task, || drop(action));
        }
    }

    pub fn shrink_to_fit(&self) {
        let mut groups = self.groups.borrow_mut();
        (groups.iter_mut()).for_each(|group| group.guards.shrink_to_fit());
    }
}
