//! One script: its state, its clock, and the steps that both live play and a replay are made of.

pub(super) mod calls;
pub(super) mod context;
pub(super) mod cx;
pub(super) mod journal;
pub(super) mod play;
pub(super) mod registry;
pub(super) mod replay;
pub(super) mod scope;
pub(super) mod waits;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::panic::{
    AssertUnwindSafe, {self},
};
use std::rc::Rc;
use std::sync::Arc;

use crate::handle::Handle;
use crate::raw::Payload;
use crate::runtime::manual::{ManualExecutor, Stepped, Work};
use crate::save::Saveable;
use crate::save::clock::{Alarm, Moment, ScriptClock};
use crate::save::format::saved::SavedScript;
use crate::save::format::value::Named;
use crate::save::id::ScriptId;
use crate::save::orders::State;
use crate::save::script::calls::Running;
use crate::save::script::context::{Context, Entered};
use crate::save::script::cx::Cx;
use crate::save::script::registry::Listener;
use crate::save::script::scope::ScriptScope;
use crate::scope::Scope;
use crate::values::Site;

pub(in crate::save) struct Script<S: Saveable> {
    pub context: Rc<Context>,
    pub scope: ScriptScope,
    pub state: State<S>,
    /// The coroutine of `Saveable::run`, once the state has begun.
    pub main: Option<Handle<Option<S>>>,
    pub clock: ScriptClock,
    /// Where the journal's steps have taken the clock.
    pub journaled: Moment,
    pub heard: Vec<S::Event>,
    pub unread: VecDeque<S::Event>,
    /// What the stage had to do after its last step.
    pub work: Work,
    pub alarm: Alarm,
    /// It is visited in every frame, and has no alarm.
    pub is_awake: bool,
    pub this_frame: ThisFrame,
    /// What a save holds of it, until that changes.
    pub saved: OnceCell<Arc<SavedScript<S>>>,
}

/// What holds for a script until the clock of `Scripts` next moves.
pub(in crate::save) struct ThisFrame {
    /// The `epoch` of `Scripts` for which the rest holds.
    pub clock_version: u64,
    /// It is worked out once, since an order may change the clock's pace later in the frame.
    pub present: Moment,
    /// How many of its states have returned.
    pub returns: u32,
    pub is_listed_for_next: bool,
}

/// Runs the game's code, and keeps a panic of it from ending more than one script.
#[inline]
pub(in crate::save) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// The executor's panic handler. The runtime raises the panic too, once the step is over.
pub(in crate::save) fn end_running_state(report: &crate::PanicReport) {
    if let Some(context) = context::running() {
        context.panics.borrow_mut().push(report.clone());
        context.end_state();
    }
}

impl<S: Saveable> Script<S> {
    pub fn new(id: ScriptId, state: State<S>, executor: &ManualExecutor, site: Site) -> Box<Self> {
        Box::new(Self {
            context: Rc::new(Context::new(id, executor.root())),
            scope: ScriptScope::new(executor, site),
            state,
            main: None,
            clock: ScriptClock::default(),
            journaled: Moment::START,
            heard: Vec::new(),
            unread: VecDeque::new(),
            work: Work::READY,
            alarm: Alarm::NONE,
            is_awake: true,
            this_frame: ThisFrame {
                clock_version: 0,
                present: Moment::START,
                returns: 0,
                is_listed_for_next: false,
            },
            saved: OnceCell::new(),
        })
    }

    #[inline]
    pub fn id(&self) -> ScriptId {
        self.context.id
    }

    /// Such as `#3 Guard::Chase`.
    pub fn name(&self) -> String {
        format!("{} {}", self.id(), S::name(&self.state.value))
    }

    /// Makes this the running script. Its code, destructors included, runs only while it is.
    #[inline]
    pub fn enter(&self) -> Entered {
        Entered::new(&self.context, &Running)
    }

    /// The first step of a state.
    pub fn begin(&mut self, executor: &mut ManualExecutor, present: Moment) -> Stepped {
        self.scope.set_clock(present);
        let site = self.scope.node().site();
        let (scope, cx) = (
            Scope::unobserved_below(self.scope.node(), site),
            Cx::new(self.id()),
        );
        let state = self.context.in_closure(|| S::clone(&self.state.value));
        let main = async move {
            let next = state.run(cx).await;
            // At once, so that no child runs on.
            context::running().inspect(|context| context.end_state());
            next
        };
        let main = executor.spawn(self.scope.node(), scope.node(), main, site);
        self.main = Some(Handle::new(main));
        (self.context).begin_state(Arc::clone(&self.state.value) as _, scope);
        self.scope.flush(executor)
    }

    /// The step that moves its clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn step(&mut self, executor: &mut ManualExecutor, present: Moment) -> Stepped {
        if present.frame != self.scope.shown().frame {
            self.context.registry.begin_frame();
        }
        self.scope.step(executor, present)
    }

    /// The step in which `listeners` get an event.
    pub fn hear(
        &mut self,
        executor: &mut ManualExecutor,
        listeners: Vec<(u64, Rc<dyn Listener>)>,
        event: S::Event,
    ) -> Stepped {
        for (_, listener) in listeners {
            self.context.in_closure(|| listener.hear(&event));
        }
        self.heard.push(event);
        self.scope.flush(executor)
    }

    /// Whether a wait may have come due between its last step and `present`.
    #[inline]
    pub fn may_have_overslept(&self, present: Moment) -> bool {
        let Work {
            is_ready,
            frame,
            time,
        } = self.work;
        let has_work = is_ready || frame <= present.frame || time <= present.now;
        has_work && self.main.is_some() && present.is_after(self.scope.shown())
    }

    pub fn save(&self) -> &Arc<SavedScript<S>> {
        self.saved.get_or_init(|| {
            Arc::new(SavedScript {
                id: self.id(),
                state: self.state.clone(),
                clock: self.clock,
                is_skipping: self.context.is_skipping.get(),
                journal: self.context.journal.borrow().bytes().into(),
                heard: self.heard.clone(),
                unread: self.unread.iter().cloned().collect(),
            })
        })
    }

    /// For anything that a save would show.
    #[inline]
    pub fn note_change(&mut self) {
        self.saved.take();
    }
}

/// A script that is dropped while its state runs, as by a load, has no more effects.
impl<S: Saveable> Drop for Script<S> {
    fn drop(&mut self) {
        self.context.journal.borrow_mut().turn_off();
        let _entered = self.enter();
        // The panic hook has shown a destructor's panic, and there is no script left to end.
        _ = catch(|| self.context.end_state_from_outside());
    }
}
