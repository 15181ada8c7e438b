//! Journals a script's calls to the rest of corotick, such as `spawn`, and names those calls in
//! messages.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use crate::observer::{Call, ClockPart, Observer, Unsaveable};
use crate::runtime::scope::node::Node;
use crate::runtime::task::current;
use crate::save::format::entry::Entry;
use crate::save::script::context::{self, Context};
use crate::save::script::journal::Mode;
use crate::time::NEVER;
use crate::values::Site;

/// Passes each call to the context of the script that is running.
pub(super) struct ScriptObserver;

impl Observer for ScriptObserver {
    fn note(&self, call: Call, site: Site) {
        if let Some(context) = context::running().filter(|context| !context.is_in_closure()) {
            context.note(Entry::Call(call), site);
        }
    }

    fn note_length(&self, call: fn(u64) -> Call, length: u64, site: Site) -> Option<u64> {
        let Some(context) = context::running().filter(|context| !context.is_in_closure()) else {
            return Some(length);
        };
        context.journal.borrow_mut().note_length(call, length, site)
    }

    fn note_on(&self, scope: &Node, call: Call, site: Site) {
        let Some(context) = context::running().filter(|context| context.owns(scope)) else {
            return;
        };
        context.refuse_in_closure(&call, site);
        context.note(Entry::Call(call), site);
        if matches!(call, Call::StopSkipping | Call::HoldSkip) && context.mode() == Mode::Live {
            context.stop_skipping();
        }
        if matches!(call, Call::Skip | Call::FastForward(_)) {
            context.registry.wake_tweens_in(scope);
        }
    }

    fn refuse(&self, function: Unsaveable) {
        let is_refused = |context: &Context| match function {
            _ if !context.is_in_closure() => true,
            // A closure given to `cx` is not replayed, so it may use other lent state and other
            // executors.
            Unsaveable::With | Unsaveable::TryWith => false,
            _ => current::task().map_or(context.closure_scope().is_some(), |task| {
                context.owns(task.scope())
            }),
        };
        if context::running().is_some_and(|context| is_refused(&context)) {
            let (name, remedy) = explain(function);
            panic!("`{name}` cannot be replayed, so a saveable script must not use it: {remedy}");
        }
    }

    fn is_skipping(&self, scope: &Node, site: Site) -> bool {
        let Some(context) = context::running().filter(|context| context.owns(scope)) else {
            return false;
        };
        if context.is_in_closure() {
            return context.is_skipping.get();
        }
        let live = || Entry::IsSkipping(context.is_skipping.get());
        context.note_with_answer(Entry::IsSkipping(false), site, live) == Entry::IsSkipping(true)
    }

    fn closure_clock(&self, part: ClockPart) -> Option<u64> {
        context::look_at_running(|context| context.closure_clock(part))
    }

    fn closure_scope(&self) -> Option<Rc<Node>> {
        context::running()?.closure_scope()
    }
}

/// The name of a refused function, and what to use instead.
fn explain(function: Unsaveable) -> (&'static str, &'static str) {
    const WORLD: &str = "change the world with `cx.with`, and read it with `cx.record`";
    match function {
        Unsaveable::With => ("with", WORLD),
        Unsaveable::TryWith => ("try_with", WORLD),
        Unsaveable::OnExit => ("on_exit", "use `cx.on_exit`"),
        Unsaveable::RealSeconds => (
            "wait_real_seconds",
            "use `wait_seconds`, in a script that is neither paused nor scaled",
        ),
        Unsaveable::RealDelta => (
            "real_delta",
            "use `delta`, or keep the real step in the world",
        ),
        Unsaveable::Phase => ("wait_phase", "send an event, and wait with `cx.event`"),
        Unsaveable::SkipWith => (
            "skip_with",
            "skip the whole script, and give the engine to `Scripts::set_skip_engine`",
        ),
        Unsaveable::Budget => (
            "yield_if_over_budget",
            "do a fixed amount of work, and then wait with `next_frame`",
        ),
    }
}

impl Call {
    /// The length of a wait, in frames or in nanoseconds. A replay accepts a change of this length
    /// in the game's code. Returns `None` for all other calls.
    pub(super) fn length(self) -> Option<u64> {
        match self {
            Self::Frames(length)
            | Self::Seconds(length)
            | Self::UntilTime(length)
            | Self::Timeout(length)
            | Self::Tween(length)
            | Self::TimelineWait(length)
            | Self::TimelineTween(length)
            | Self::Interval(length) => Some(length),
            _ => None,
        }
    }
}

/// Names the call in a mismatch, in the words of the script's own code.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut timed = |name, nanos| match nanos {
            NEVER => write!(f, "{name}(inf)"),
            _ => write!(f, "{name}({:?})", Duration::from_nanos(nanos)),
        };
        let name = match *self {
            Self::Seconds(nanos) => return timed("wait_seconds", nanos),
            Self::UntilTime(nanos) => return timed("wait_until_time", nanos),
            Self::Timeout(nanos) => return timed("timeout", nanos),
            Self::Tween(nanos) => return timed("tween", nanos),
            Self::TimelineWait(nanos) => return timed("Timeline::wait", nanos),
            Self::TimelineTween(nanos) => return timed("Timeline::tween", nanos),
            Self::Interval(nanos) => return timed("interval", nanos),
            Self::FastForward(nanos) => return timed("fast_forward", nanos),
            Self::Frames(count) => return write!(f, "wait_frames({count})"),
            Self::SetTimeScale(bits) => {
                return write!(f, "set_time_scale({})", f32::from_bits(bits));
            }
            Self::HoldTimeScale(bits) => {
                return write!(f, "hold_time_scale({})", f32::from_bits(bits));
            }
            Self::SetManual(is_manual) => return write!(f, "set_manual({is_manual})"),
            Self::NextFrame => "next_frame",
            Self::Until => "wait_until",
            Self::While => "wait_while",
            Self::For => "wait_for",
            Self::PollEveryFrame => "poll_every_frame",
            Self::CatchUp => "Interval::catch_up",
            Self::SkipMissed => "Interval::skip_missed",
            Self::SignalWait => "Signal::wait",
            Self::Subscribe => "Signal::subscribe",
            Self::WatchUntil => "Watch::until",
            Self::Acquire => "Semaphore::acquire",
            Self::WaitEmpty => "wait_empty",
            Self::Spawn => "spawn",
            Self::NewScope => "new_scope",
            Self::CancelAll => "cancel_all",
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::HoldPause => "hold_pause",
            Self::Skip => "skip",
            Self::StopSkipping => "stop_skipping",
            Self::HoldSkip => "hold_skip",
        };
        f.write_str(name)
    }
}
