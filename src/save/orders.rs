//! Orders: what the game and the scripts have asked `Scripts` to do, such as start or stop a
//! script.
//!
//! An order is queued when it is given, and is applied between the visits to scripts. So no script
//! is changed while it runs. A save includes the queue.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::save::Saveable;
use crate::save::id::ScriptId;

#[derive(Clone)]
pub(super) enum Order<E> {
    /// Starts the first script in [`Orders::starting`].
    Start,
    /// Sends the event to every script.
    Broadcast(E),
    To(ScriptId, Command<E>),
}

/// An order for one script.
#[derive(Clone)]
pub(super) enum Command<E> {
    Stop,
    Send(E),
    SetPaused(bool),
    SetTimeScale(f32),
    SetSkipping(bool),
}

impl<E> Command<E> {
    /// Checks the scale when the order is given, so that the panic points at the caller.
    #[track_caller]
    pub fn set_time_scale(scale: f32) -> Self {
        assert!(
            is_time_scale(scale),
            "`set_time_scale` was given {scale}, but a time scale must be finite and not negative"
        );
        Self::SetTimeScale(scale)
    }
}

pub(super) fn is_time_scale(scale: f32) -> bool {
    scale.is_finite() && scale >= 0.0
}

/// A state, with the [version](Saveable::version) that the game's code gave when the state was
/// made.
pub(super) struct State<S> {
    pub value: Arc<S>,
    pub version: u32,
}

impl<S: Saveable> State<S> {
    pub fn new(value: S) -> Self {
        Self {
            version: value.version(),
            value: Arc::new(value),
        }
    }

    /// This state, with the version that today's code gives it.
    pub fn at_current_version(&self) -> Self {
        Self {
            version: self.value.version(),
            value: Arc::clone(&self.value),
        }
    }
}

impl<S> Clone for State<S> {
    fn clone(&self) -> Self {
        Self {
            value: Arc::clone(&self.value),
            version: self.version,
        }
    }
}

/// The orders that have been given and not yet applied.
#[derive(Clone)]
pub(super) struct Orders<S: Saveable> {
    /// Oldest first.
    pub queue: VecDeque<Order<S::Event>>,
    /// One script for each `Order::Start` in `queue`. The ids ascend.
    pub starting: VecDeque<(ScriptId, State<S>)>,
    /// The id that the next `start` will return.
    pub next_id: ScriptId,
}

impl<S: Saveable> Orders<S> {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            starting: VecDeque::new(),
            next_id: ScriptId(0),
        }
    }

    pub fn start(&mut self, state: State<S>) -> ScriptId {
        let id = self.next_id;
        // A save with a higher count would not load. Only a forged save leads here.
        assert!(
            id.0 + 1 < ScriptId::LIMIT.0,
            "no script can be started, because all 2^53 ids have been used"
        );
        self.next_id.0 += 1;
        self.queue.push_back(Order::Start);
        self.starting.push_back((id, state));
        id
    }

    /// The state of script `id`, if the order to start the script is still in the queue.
    pub fn starting_state(&self, id: ScriptId) -> Option<&S> {
        let place = self.starting.binary_search_by_key(&id, |start| start.0);
        Some(&self.starting[place.ok()?].1.value)
    }
}
