//! The part of a script that its own code reaches, and which script is running on this thread.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::{self, ManuallyDrop};
use std::rc::Rc;

use crate::cells::{cloned, look};
use crate::observer::{self, ClockPart, Observer};
use crate::runtime::manual::{ResumeId, destroying_at_once};
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::save::format::entry::Entry;
use crate::save::id::ScriptId;
use crate::save::script::journal::{Journal, Mode};
use crate::save::script::registry::Registry;
use crate::save::script::scope::ScriptScope;
use crate::scope::Scope;
use crate::time::Reading;
use crate::values::{PanicReport, Site};

/// The part of a script that is needed by `Cx`, and by the `ScriptObserver` that journals calls
/// such as `spawn`. It is not generic, so a thread-local can hold it.
pub(crate) struct Context {
    pub id: ScriptId,
    /// The script's topmost ancestor, or the script itself. It is not yet set in a replay.
    pub root: Cell<ScriptId>,
    /// An engine's plugin has stopped the script with `host::halt` during this visit, so the script
    /// gets no further trigger.
    pub is_halted: Cell<bool>,
    /// A closure of this script has halted some script during this visit. That script must end before
    /// the next visit.
    pub has_called_halt: Cell<bool>,
    pub journal: RefCell<Journal>,
    pub registry: Registry,
    pub scope: ScriptScope,
    /// `Scripts::skip` is skipping the script or one of its ancestors. The script's own
    /// `stop_skipping` and `hold_skip` clear this, and the scheduler then ends those skips.
    pub is_skipping: Cell<bool>,
    /// Whether `Scripts` was muted, or was in a skip's extra frames, when it last ran the script.
    pub playback: Cell<Playback>,
    /// The panics that the runtime has caught in the script's coroutines. Any panic ends the
    /// script.
    pub panics: RefCell<Vec<PanicReport>>,
    /// The latest resume that has called `cx.record`, and how many times.
    pub records: Cell<(ResumeId, u32)>,
    /// While a visit calls a closure outside any coroutine: the scope of that closure's wait.
    closure_scope: Cell<Option<Rc<Node>>>,
    /// While `closure_scope` is set: what the clock of that scope shows.
    closure_clock: Cell<ClosureClock>,
    /// The scope of the current state's coroutines, from the state's beginning to its end.
    state: RefCell<Option<Scope>>,
    /// Game code that a replay does not call is running, such as the closure of a `cx.with`.
    is_in_closure: Cell<bool>,
    /// The closure of a `cx.show` is running.
    is_in_show: Cell<bool>,
}

/// Sets a flag while it lives. Its drop gives the flag its old value back, also in a panic.
struct Raised<'a> {
    flag: &'a Cell<bool>,
    before: bool,
}

impl<'a> Raised<'a> {
    #[inline]
    fn new(flag: &'a Cell<bool>) -> Self {
        let before = flag.replace(true);
        Self { flag, before }
    }
}

impl Drop for Raised<'_> {
    #[inline]
    fn drop(&mut self) {
        self.flag.set(self.before);
    }
}

/// The clock of a closure that `Scripts` calls outside any coroutine, such as the closure of
/// `cx.each_frame`.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClosureClock {
    pub reading: Reading,
    /// What `delta()` returns.
    pub seconds: f32,
}

/// What `cx.show` needs to know of the frame that `Scripts` is playing. None of it is saved.
#[derive(Clone, Copy, Default)]
pub(crate) struct Playback {
    /// The game has called `set_muted(true)`.
    pub is_muted: bool,
    /// The tick's own frame is over, and the extra frames of skipping scripts are being run.
    pub is_in_extra_frames: bool,
}

crate::hot::thread_local_for_patches! {
    /// The script that is running. The value is `None` when the thread exits, so it needs no
    /// destructor. Without a destructor, it stays usable while other thread-locals are destroyed.
    static RUNNING: RefCell<ManuallyDrop<Option<Rc<Context>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

/// The context of the script that is running on this thread, if any.
#[inline]
pub(crate) fn running() -> Option<Rc<Context>> {
    look_at_running(|context| Some(Rc::clone(context)))
}

/// Calls `f` with the context of the running script, if there is one. `f` must run no code of the game.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn look_at_running<R>(f: impl FnOnce(&Rc<Context>) -> Option<R>) -> Option<R> {
    // Unlike `LocalKey::with`, `try_with` is always inlined.
    (RUNNING.try_with(|running| f(running.borrow().as_ref()?))).unwrap_or(None)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn replace_running(context: Option<Rc<Context>>) -> Option<Rc<Context>> {
    let replace = |running: &RefCell<_>| running.replace(ManuallyDrop::new(context));
    (RUNNING.try_with(replace)).map_or(None, ManuallyDrop::into_inner)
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(context: Option<&Rc<Context>>, observer: &'static dyn Observer) -> Self {
        let before = replace_running(context.cloned());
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
    pub fn new(id: ScriptId, scope: ScriptScope) -> Self {
        Self {
            id,
            root: Cell::new(id),
            is_halted: Cell::new(false),
            has_called_halt: Cell::new(false),
            journal: RefCell::default(),
            registry: Registry::default(),
            is_skipping: Cell::new(false),
            playback: Cell::default(),
            panics: RefCell::default(),
            scope,
            records: Cell::default(),
            closure_scope: Cell::new(None),
            closure_clock: Cell::default(),
            state: RefCell::new(None),
            is_in_closure: Cell::new(false),
            is_in_show: Cell::new(false),
        }
    }

    /// Makes this script the running script, in place of the one before. An [`Entered`] must be alive,
    /// and its drop undoes this.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn switch_to(self: &Rc<Self>) {
        replace_running(Some(Rc::clone(self)));
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        self.journal.borrow().mode()
    }

    /// Whether `scope` belongs to the executor of this script's `Scripts`, and not to another
    /// executor.
    #[inline]
    pub fn owns(&self, scope: &Node) -> bool {
        Rc::ptr_eq(scope.core(), self.scope.node().core())
    }

    /// Whether `cx.show` calls its closure now.
    pub fn may_show(&self) -> bool {
        self.mode() == Mode::Live && !self.playback.get().is_muted && !self.is_in_extra_frame()
    }

    /// Whether the calling code runs in an extra frame of a skip. That may be a skip of whole
    /// scripts, which `Scripts` runs. Or it may be a skip of a scope inside this script, if the
    /// calling coroutine is in that scope.
    fn is_in_extra_frame(&self) -> bool {
        let caller = current::task().filter(|task| self.owns(task.scope()));
        self.playback.get().is_in_extra_frames
            || caller.is_some_and(|task| task.is_in_extra_frame())
    }

    /// Notes that the script has ended its own skip and the skips of its ancestors. The game goes
    /// on at normal speed from this very frame, so the script's next `cx.show` calls its closure
    /// again.
    pub fn stop_skipping(&self) {
        if self.is_skipping.replace(false) {
            self.playback.set(Playback {
                is_in_extra_frames: false,
                ..self.playback.get()
            });
        }
    }

    pub fn begin_state(&self, scope: Scope) {
        self.state.replace(Some(scope));
    }

    /// Cancels the state's coroutines. This script must be the running script.
    pub fn end_state(&self) {
        drop(self.state.take());
    }

    /// As [`end_state`](Self::end_state), outside a step. Inside a `with`, the runtime normally
    /// postpones destructors. Here they run at once, because this script would not be the running
    /// script later.
    pub fn end_state_from_outside(&self) {
        destroying_at_once(self.scope.node(), || self.end_state());
    }

    #[inline]
    pub fn is_in_closure(&self) -> bool {
        self.is_in_closure.get()
    }

    /// Calls `f`, which is game code that a replay does not call. Calls made inside `f` are not
    /// journaled.
    #[inline]
    pub fn in_closure<R>(&self, f: impl FnOnce() -> R) -> R {
        let _raised = Raised::new(&self.is_in_closure);
        f()
    }

    /// As [`in_closure`](Self::in_closure), for the closure of a `cx.show`.
    pub fn in_show(&self, f: impl FnOnce()) {
        let _raised = Raised::new(&self.is_in_show);
        self.in_closure(f);
    }

    /// Panics if the closure of a `cx.show` has called `function`, which gives an order. A skip or a
    /// rollback would lose that order, and the game would then go another way.
    #[inline]
    pub fn refuse_in_show(&self, function: &str, site: Site) {
        assert!(
            !self.is_in_show.get(),
            "`{function}` at {site} is inside a `cx.show`, which skips and muted frames leave out: \
             call it in the script itself, or inside `cx.with`"
        );
    }

    /// As [`in_closure`](Self::in_closure), for a closure that is called outside any coroutine, and
    /// is to see `scope` and `clock` as its own. The scope is moved out of its cell during the call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn in_closure_with<R>(
        &self,
        scope: &Cell<Option<Rc<Node>>>,
        clock: ClosureClock,
        f: impl FnOnce() -> R,
    ) -> R {
        // Both cells are empty when they are written. Forgetting the old `None` saves the test that a
        // drop would make.
        mem::forget(self.closure_scope.replace(scope.take()));
        self.closure_clock.set(clock);
        let result = self.in_closure(f);
        mem::forget(scope.replace(self.closure_scope.take()));
        result
    }

    pub fn closure_scope(&self) -> Option<Rc<Node>> {
        cloned(&self.closure_scope)
    }

    #[inline]
    pub fn closure_clock(&self, part: ClockPart) -> Option<u64> {
        look(&self.closure_scope, |scope| scope.is_some()).then(|| match part {
            ClockPart::Frame => self.closure_clock.get().reading.frame,
            ClockPart::Now => self.closure_clock.get().reading.now,
            ClockPart::DeltaBits => self.closure_clock.get().seconds.to_bits().into(),
        })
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
}
