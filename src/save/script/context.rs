//! The part of a script that its own code reaches, and which script is running on this thread.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::Arc;

use crate::observer::{self, Observer};
use crate::runtime::manual::destroying_at_once;
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::save::format::entry::Entry;
use crate::save::format::name::Named;
use crate::save::id::ScriptId;
use crate::save::script::journal::{JOURNAL_LIMIT, Journal, Mode};
use crate::save::script::registry::Registry;
use crate::scope::Scope;
use crate::values::{PanicReport, Site};

/// What `Cx` and the observer need of a script. It is not generic, so a thread-local can hold it.
pub(crate) struct Context {
    pub id: ScriptId,
    pub journal: RefCell<Journal>,
    pub registry: Registry,
    /// `Scripts::skip` is skipping the script.
    pub is_skipping: Cell<bool>,
    /// What `Scripts` was doing when it last ran the script.
    pub playback: Cell<Playback>,
    /// The panics that the runtime has caught in the script's coroutines. Any panic ends the
    /// script.
    pub panics: RefCell<Vec<PanicReport>>,
    /// The root scope of the executor that runs the script.
    root: Rc<Node>,
    /// The current state, and the scope of its coroutines. It is `Some` from the state's beginning
    /// to the state's end.
    state: RefCell<Option<(Arc<dyn Named>, Scope)>>,
    /// Game code that a replay does not call is running, such as the closure of a `cx.with`.
    is_in_closure: Cell<bool>,
}

/// What `cx.show` needs to know of the frame that `Scripts` is playing. None of it is saved.
#[derive(Clone, Copy, Default)]
pub(crate) struct Playback {
    /// The game has called `set_muted(true)`.
    pub is_muted: bool,
    /// The tick's own frame is over, and the extra frames of skipping scripts are being run.
    pub is_in_extra_frames: bool,
}

thread_local! {
    /// The script that is running. The value is `None` when the thread exits, so it needs no
    /// destructor. Without a destructor, it stays usable while other thread-locals are destroyed.
    static RUNNING: RefCell<ManuallyDrop<Option<Rc<Context>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

/// The context of the script that is running on this thread, if any.
#[inline]
pub(crate) fn running() -> Option<Rc<Context>> {
    RUNNING.with_borrow(|running| Option::clone(running))
}

#[inline]
fn replace_running(context: Option<Rc<Context>>) -> Option<Rc<Context>> {
    ManuallyDrop::into_inner(RUNNING.replace(ManuallyDrop::new(context)))
}

/// The context of script `id`. Panics, and names `function`, if that script is not the running
/// script.
#[inline]
#[track_caller]
pub(crate) fn of(id: ScriptId, function: &str) -> Rc<Context> {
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

/// While this value lives, a script is the running script. The fields are the previous script and
/// observer, which are restored on drop, because a closure may tick another `Scripts`.
pub(crate) struct Entered(Option<Rc<Context>>, Option<&'static dyn Observer>);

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
            playback: Cell::default(),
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

    /// Whether `scope` belongs to the executor of this script's `Scripts`, and not to another
    /// executor.
    #[inline]
    pub fn owns(&self, scope: &Node) -> bool {
        Rc::ptr_eq(scope.core(), self.root.core())
    }

    /// Whether `cx.show` calls its closure now.
    pub fn may_show(&self) -> bool {
        self.mode() == Mode::Live && !self.playback.get().is_muted && !self.is_in_extra_frame()
    }

    /// Whether the caller runs in an extra frame of a skip: either of this script, or of the scope
    /// inside this script that the caller is in.
    fn is_in_extra_frame(&self) -> bool {
        let caller = current::task().filter(|task| self.owns(task.scope()));
        (self.is_skipping.get() && self.playback.get().is_in_extra_frames)
            || caller.is_some_and(|task| task.scope().is_skipping())
    }

    pub fn begin_state(&self, state: Arc<dyn Named>, scope: Scope) {
        self.state.replace(Some((state, scope)));
    }

    /// Cancels the state's coroutines. This script must be the running script.
    pub fn end_state(&self) {
        drop(self.state.take());
    }

    /// As [`end_state`](Self::end_state), outside a step. Inside a `with`, the runtime normally
    /// postpones destructors. Here they run at once, because this script would not be the running
    /// script later.
    pub fn end_state_from_outside(&self) {
        destroying_at_once(&self.root, || self.end_state());
    }

    #[inline]
    pub fn is_in_closure(&self) -> bool {
        self.is_in_closure.get()
    }

    /// Calls `f`, which is game code that a replay does not call. Calls made inside `f` are not
    /// journaled.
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

    /// Panics if a closure given to `cx` has called `function`.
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

    /// Writes a call that has no answer. In a replay, compares the call with the journal.
    #[inline]
    pub fn note(&self, call: Entry, site: Site) {
        self.journal.borrow_mut().note(call, site);
        self.check_limit();
    }

    /// Writes a call with the answer that `live` gives. In a replay, returns the journal's next
    /// entry, which must be of the same kind as `call`. A replay that has diverged gets `call`
    /// back.
    pub fn note_with_answer(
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
