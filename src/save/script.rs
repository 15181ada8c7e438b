//! One script: its state, its clock, and the steps that both live play and a replay are made of.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Arc;

use super::Saveable;
use super::calls::Running;
use super::clock::{Alarm, Moment, ScriptClock};
use super::context::{self, Context, Entered};
use super::cx::Cx;
use super::id::ScriptId;
use super::orders::State;
use super::registry::Listener;
use super::saved::SavedScript;
use super::stage::{Stage, Stepped};
use super::value::Named;
use crate::handle::Handle;
use crate::raw::Payload;
use crate::runtime::run::{Runner, Work};
use crate::runtime::task;
use crate::scope::Scope;
use crate::values::Site;

pub(super) struct Script<S: Saveable> {
    pub context: Rc<Context>,
    pub stage: Stage,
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
pub(super) struct ThisFrame {
    /// The `epoch` of `Scripts` for which the rest holds.
    pub epoch: u64,
    /// It is worked out once, since an order may change the clock's pace later in the frame.
    pub present: Moment,
    /// How many of its states have returned.
    pub returns: u32,
    pub is_listed_for_next: bool,
}

/// Runs the game's code, and keeps a panic of it from ending more than one script.
#[inline]
pub(super) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// The executor's panic handler. The runtime raises the panic too, once the step is over.
pub(super) fn end_running_state(report: &crate::PanicReport) {
    if let Some(context) = context::running() {
        context.panics.borrow_mut().push(report.clone());
        context.end_state();
    }
}

impl<S: Saveable> Script<S> {
    pub fn new(id: ScriptId, state: State<S>, runner: &Runner, site: Site) -> Box<Self> {
        Box::new(Self {
            context: Rc::new(Context::new(id, &runner.core)),
            stage: Stage::new(runner, site),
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
                epoch: 0,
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
    pub fn begin(&mut self, runner: &mut Runner, present: Moment) -> Stepped {
        self.stage.set_clock(present);
        let site = self.stage.node().site();
        let (scope, cx) = (
            Scope::unobserved_below(self.stage.node(), site),
            Cx::new(self.id()),
        );
        let state = self.context.in_closure(|| S::clone(&self.state.value));
        let main = async move {
            let next = state.run(cx).await;
            // At once, so that no child runs on.
            context::running().inspect(|context| context.end_state());
            next
        };
        // Outside a step the spawn would be stored in its scope, which makes that scope dearer for good.
        let spawn = || task::spawn(scope.node(), main, site);
        self.main = Some(Handle::new(runner.as_in_step(self.stage.node(), spawn)));
        (self.context).begin_state(Arc::clone(&self.state.value) as _, scope);
        self.stage.flush(runner)
    }

    /// The step that moves its clock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn step(&mut self, runner: &mut Runner, present: Moment) -> Stepped {
        if present.frame != self.stage.shown().frame {
            self.context.registry.begin_frame();
        }
        self.stage.step(runner, present)
    }

    /// The step in which `listeners` get an event.
    pub fn hear(
        &mut self,
        runner: &mut Runner,
        listeners: Vec<(u64, Rc<dyn Listener>)>,
        event: S::Event,
    ) -> Stepped {
        for (_, listener) in listeners {
            self.context.in_closure(|| listener.hear(&event));
        }
        self.heard.push(event);
        self.stage.flush(runner)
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
        has_work && self.main.is_some() && present.is_after(self.stage.shown())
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
