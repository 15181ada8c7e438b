//! What the game and the scripts have asked for, until it is applied.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::save::Saveable;
use crate::save::id::ScriptId;

#[derive(Clone)]
pub(in crate::save) enum Order<E> {
    /// Starts the first of [`Orders::starting`].
    Start,
    Broadcast(E),
    To(ScriptId, Command<E>),
}

/// An order for one script.
#[derive(Clone)]
pub(in crate::save) enum Command<E> {
    Stop,
    Send(E),
    SetPaused(bool),
    SetTimeScale(f32),
    SetSkipping(bool),
}

impl<E> Command<E> {
    /// Checks the scale here, so that the panic points at the caller.
    #[track_caller]
    pub fn set_time_scale(scale: f32) -> Self {
        assert!(
            is_time_scale(scale),
            "`set_time_scale` was given {scale}, but a time scale must be finite and not negative"
        );
        Self::SetTimeScale(scale)
    }
}

pub(in crate::save) fn is_time_scale(scale: f32) -> bool {
    scale.is_finite() && scale >= 0.0
}

/// A state, with the [version](Saveable::version) of the code that it was made by.
pub(in crate::save) struct State<S> {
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
}

impl<S> Clone for State<S> {
    fn clone(&self) -> Self {
        Self {
            value: Arc::clone(&self.value),
            version: self.version,
        }
    }
}

#[derive(Clone)]
pub(in crate::save) struct Orders<S: Saveable> {
    pub queue: VecDeque<Order<S::Event>>,
    /// The scripts of the queue's `Start`s, so in the order of their ids.
    pub starting: VecDeque<(ScriptId, State<S>)>,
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
        self.next_id.0 += 1;
        self.queue.push_back(Order::Start);
        self.starting.push_back((id, state));
        id
    }

    pub fn starting_state(&self, id: ScriptId) -> Option<&S> {
        let place = self.starting.binary_search_by_key(&id, |start| start.0);
        Some(&self.starting[place.ok()?].1.value)
    }
}
