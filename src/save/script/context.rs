//! The part of a script that its own code reaches, and which script is running on this thread.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;

use crate::observer::{
    Observer, {self},
};
use crate::runtime::manual::destroying_at_once;
use crate::runtime::scope::node::Node;
use crate::save::format::entry::Entry;
use crate::save::format::value::Named;
use crate::save::id::ScriptId;
use crate::save::script::journal::{JOURNAL_LIMIT, Journal, Mode};
use crate::save::script::registry::Registry;
use crate::scope::Scope;
use crate::values::{PanicReport, Site};

pub(in crate::save) struct Context {
    pub id: ScriptId,
    pub journal: RefCell<Journal>,
    pub registry: Registry,
    pub is_skipping: Cell<bool>,
    /// What the runtime has caught, which ends the script.
    pub panics: RefCell<Vec<PanicReport>>,
    /// The root scope of the executor that runs the script.
    root: Rc<Node>,
    /// The present state and the scope of its coroutines, from its beginning to its end.
    state: RefCell<Option<(Arc<dyn Named>, Scope)>>,
    /// One of the closures that a replay leaves out is running.
    is_in_closure: Cell<bool>,
}

thread_local! {
    /// It is empty when the thread exits. With no destructor, it also works while that goes on.
    static RUNNING: RefCell<ManuallyDrop<Option<Rc<Context>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

#[inline]
pub(in crate::save) fn running() -> Option<Rc<Context>> {
    RUNNING.with_borrow(|running| Option::clone(running))
}

#[inline]
fn replace_running(context: Option<Rc<Context>>) -> Option<Rc<Context>> {
    ManuallyDrop::into_inner(RUNNING.replace(ManuallyDrop::new(context)))
}

/// The context of script `id`, which the user's call to `function` needs.
#[inline]
#[track_caller]
pub(in crate::save) fn of(id: ScriptId, function: &str) -> Rc<Context> {
    match running() {
        Some(context) if context.id == id => context,
        _ => outside(id, function),
    }
}

#[cold]
#[track_caller]
fn outside(id: ScriptId, function: &str) -> ! {
    panic!("`{function}` was called outside script {id}, to which this `Cx` belongs")
}

/// While this lives, a script is the one that is running.
pub(in crate::save) struct Entered(Option<Rc<Context>>, Option<&'static dyn Observer>);

impl Entered {
    #[inline]
    pub fn new(context: &Rc<Context>, observer: &'static dyn Observer) -> Self {
        let before = replace_running(Some(Rc::clone(context)));
        Self(before, observer::replace(Some(observer)))
    }
}

impl Drop for Entered {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        observer::replace(self.1);
        replace_running(self.0.take());
    }
}

impl Context {
    pub fn new(id: ScriptId, root: &Rc<Node>) -> Self {
        Self {
            id,
            journal: RefCell::default(),
            registry: Registry::default(),
            is_skipping: Cell::new(false),
            panics: RefCell::default(),
            root: Rc::clone(root),
            state: RefCell::new(None),
            is_in_closure: Cell::new(false),
        }
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        self.journal.borrow().mode()
    }

    /// Whether the scope is a script's, and not some other executor's.
    #[inline]
    pub fn owns(&self, scope: &Node) -> bool {
        Rc::ptr_eq(scope.core(), self.root.core())
    }

    pub fn begin_state(&self, state: Arc<dyn Named>, scope: Scope) {
        self.state.replace(Some((state, scope)));
    }

    /// Cancels the state's coroutines. The script must be the one that is running.
    pub fn end_state(&self) {
        drop(self.state.take());
    }

    /// The same outside a step. The destructors do not wait for a `with` that may be around this
    /// call, since by then the script would not be running.
    pub fn end_state_from_outside(&self) {
        destroying_at_once(&self.root, || self.end_state());
    }

    #[inline]
    pub fn is_in_closure(&self) -> bool {
        self.is_in_closure.get()
    }

    #[inline]
    pub fn in_closure<R>(&self, f: impl FnOnce() -> R) -> R {
        struct Leave<'a>(&'a Cell<bool>, bool);

        impl Drop for Leave<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }

        let _leave = Leave(&self.is_in_closure, self.is_in_closure.replace(true));
        f()
    }

    #[inline]
    pub fn refuse_in_closure(&self, function: &dyn fmt::Display, site: Site) {
        #[cold]
        fn refuse(function: &dyn fmt::Display, site: Site) -> ! {
            panic!(
                "`{function}` at {site} is inside a closure that was given to `cx`, which a \
                 replay leaves out: call it in the script itself"
            );
        }

        if self.is_in_closure() {
            refuse(function, site);
        }
    }

    /// Writes or compares a call that has no answer.
    #[inline]
    pub fn note(&self, call: Entry, site: Site) {
        self.journal.borrow_mut().note(call, site);
        self.check_limit();
    }

    /// Writes a call with the answer that `live` gives, or reads one of the same kind as `call`.
    /// If there is none, that is `call` itself.
    pub fn learn(
        &self,
        call: Entry<'static>,
        site: Site,
        live: impl FnOnce() -> Entry<'static>,
    ) -> Entry<'static> {
        if self.mode() == Mode::Live {
            let answer = live();
            self.note(answer, site);
            return answer;
        }
        let accept = |found: Entry| match (call, found) {
            (Entry::Start(_), Entry::Start(id)) => Some(Entry::Start(id)),
            (Entry::IsSkipping(_), Entry::IsSkipping(is)) => Some(Entry::IsSkipping(is)),
            _ => None,
        };
        (self.journal.borrow_mut().answer(call, site, accept)).unwrap_or(call)
    }

    /// Panics if the journal is too long, unless the state is ending anyway.
    #[inline]
    pub fn check_limit(&self) {
        if self.journal.borrow().is_over_limit() {
            self.over_limit();
        }
    }

    #[cold]
    fn over_limit(&self) {
        let state = (self.state.borrow().as_ref()).map(|(state, _)| Arc::clone(state));
        if let Some(state) = state.filter(|_| !std::thread::panicking()) {
            panic!(
                "the journal of script {} in `{}` has passed the limit of {} MiB: return \
                 `Some(next_state)` now and then, which empties it",
                self.id,
                state.name(),
                JOURNAL_LIMIT >> 20
            );
        }
    }
}
