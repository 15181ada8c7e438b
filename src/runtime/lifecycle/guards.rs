//! Runs the closures of `on_exit` guards, as soon as the state that they need can be borrowed.
//!
//! `on_exit(|world: &mut World| ..)` makes a guard. If the guard is dropped while the `World` is
//! lent and not borrowed, its closure runs at once. Otherwise, as after a cancel between two ticks,
//! the guard waits in [`Guards`] for the start of a run during which the `World` is lent.
//!
//! Waiting guards are grouped by the type of their state. A run tests each type once, so any number
//! of guards whose state is never lent cost it only that test.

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

/// The closure of one `on_exit` call, and what is needed to run it later.
pub(crate) struct Guard {
    /// The coroutine that called `on_exit`. The closure runs as this coroutine, even after its end.
    task: Task,
    /// The type of state that the closure borrows.
    pub state: &'static StateType,
    /// The source location of the `on_exit` call, for snapshots.
    site: Site,
    /// The user's closure, wrapped so that it borrows the state itself.
    action: Action,
}

/// Describes a type of state. The fields are functions so that the whole can be a constant, and a
/// guard needs only a pointer to it.
pub(crate) struct StateType {
    pub id: fn() -> TypeId,
    pub name: fn() -> &'static str,
    /// Whether a value of the type is lent now, and not borrowed.
    pub is_available: fn() -> bool,
}

/// The waiting guards that need one type of state.
struct Group {
    state: &'static StateType,
    /// Oldest first. Each has a number from [`order`], taken when the guard was dropped, by which
    /// the guards of different groups are merged.
    guards: VecDeque<(u64, Guard)>,
}

/// One executor's guards that have been dropped, and wait for their state.
#[derive(Default)]
pub(crate) struct Guards {
    /// One group for each type. A group is empty only during [`Self::run_waiting`].
    groups: RefCell<Vec<Group>>,
    /// True while `groups` has a group.
    has_any: Cell<bool>,
    /// True if a guard has been added since [`Self::run_waiting`] last began. `next_wake` asks for
    /// a frame only then, so a guard whose state is never lent does not keep the host awake.
    has_new: Cell<bool>,
}

impl Guard {
    /// Makes a guard whose `action` borrows the lent state of type `S`.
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

    /// The name of the state's type.
    pub fn state_type(&self) -> &'static str {
        (self.state.name)()
    }

    /// Called when the user's guard is dropped. Runs the closure now if its state can be borrowed,
    /// and otherwise stores the guard for a later run. If the executor is gone, the closure never
    /// runs.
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
            // The guard is being dropped by an unwinding, so a panic that left here would abort the
            // process.
            panics::catch_for_task(&task, || current::enter(&task, run));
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

    /// Whether some waiting guard passes `test`, and has its state available now.
    pub fn any_can_run(&self, test: impl Fn(&Guard) -> bool) -> bool {
        let groups = self.groups.borrow();
        let mut available = groups.iter().filter(|group| (group.state.is_available)());
        available.any(|group| group.guards.iter().any(|(_, guard)| test(guard)))
    }

    /// Runs the waiting guards whose state is available, in the order in which they were dropped.
    ///
    /// A guard that begins to wait during this call is left for the next call. So guards that keep
    /// making new guards cannot hang a run.
    #[cold]
    pub fn run_waiting(&self) {
        self.has_new.set(false);
        let end = order::now();
        while let Some(Guard { task, action, .. }) = self.pop_before(end) {
            let span = enter_span(&task);
            current::enter(&task, || panics::catch_for_task(&task, || action.run()));
            span.exit();
        }
        let mut groups = self.groups.borrow_mut();
        groups.retain(|group| !group.guards.is_empty());
        self.has_any.set(!groups.is_empty());
    }

    /// Takes the oldest guard whose number is below `end` and whose state is available.
    fn pop_before(&self, end: u64) -> Option<Guard> {
        let first = |group: &Group| group.guards.front().map_or(end, |(number, _)| *number);
        let mut groups = self.groups.borrow_mut();
        let ready = (groups.iter_mut()).filter(|it| first(it) < end && (it.state.is_available)());
        let (_, guard) = ready.min_by_key(|it| first(it))?.guards.pop_front()?;
        Some(guard)
    }

    /// Visits all waiting guards, group by group. Sorting by the number that comes with each guard
    /// gives the order in which they were dropped.
    pub fn for_each(&self, mut visit: impl FnMut(u64, &Guard)) {
        let groups = self.groups.borrow();
        for (number, guard) in groups.iter().flat_map(|group| &group.guards) {
            visit(*number, guard);
        }
    }

    /// Drops all waiting guards, oldest first, without running them. The executor is gone.
    pub(in crate::runtime) fn clear_for_shutdown(&self) {
        let groups = self.groups.take();
        let mut guards: Vec<_> = groups.into_iter().flat_map(|group| group.guards).collect();
        guards.sort_unstable_by_key(|(number, _)| *number);
        for (_, Guard { task, action, .. }) in guards {
            panics::catch_for_task(&task, || drop(action));
        }
    }

    pub fn shrink_to_fit(&self) {
        let mut groups = self.groups.borrow_mut();
        (groups.iter_mut()).for_each(|group| group.guards.shrink_to_fit());
    }
}
