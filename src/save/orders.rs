//! Orders: what the game and the scripts have asked `Scripts` to do, such as start or stop a
//! script.
//!
//! An order is queued when it is given, and is applied between the visits to scripts. So no script
//! is changed while it runs. A save includes the queue.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::runtime::manual::LONGEST_SKIP;
use crate::save::Saveable;
use crate::save::id::ScriptId;
use crate::values::Site;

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

/// What orders have set for one script. The script's clock also has the scales and pauses of the
/// script's ancestors. This type is part of the save format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Controls {
    /// The script under which this script was started.
    pub parent: Option<ScriptId>,
    pub scale: f32,
    pub is_paused: bool,
    /// While the script itself is being skipped: how many more nanoseconds of extra frames the skip
    /// may have before it gives up.
    pub skip_left: Option<u64>,
    /// The script's last skip gave up.
    pub skip_gave_up: bool,
}

impl Default for Controls {
    fn default() -> Self {
        Self {
            parent: None,
            scale: 1.0,
            is_paused: false,
            skip_left: None,
            skip_gave_up: false,
        }
    }
}

impl Controls {
    /// Whether a game can have given these controls to script `id`.
    pub fn are_possible_for(&self, id: ScriptId) -> bool {
        self.parent.is_none_or(|parent| parent < id)
            && is_time_scale(self.scale)
            && self.skip_left.is_none_or(|left| left <= LONGEST_SKIP)
    }
}

/// A script whose `Order::Start` has not been applied.
#[derive(Clone)]
pub(super) struct Starting<S> {
    pub id: ScriptId,
    pub parent: Option<ScriptId>,
    pub state: State<S>,
    /// The line of the `start`. It is not serialized.
    pub started_at: Option<Site>,
}

/// More events than this, in the queue of orders or left unread by a running script, are a *storm*,
/// and are dropped. A storm arises when scripts answer each event with several more.
///
/// This is also how many deliveries a tick's broadcasts may make before the remaining orders wait
/// for the next tick.
pub(super) const STORM: usize = 1_000_000;

/// The orders that have been given and not yet applied.
#[derive(Clone)]
pub(super) struct Orders<S: Saveable> {
    /// Oldest first.
    queue: VecDeque<Order<S::Event>>,
    /// How many orders in `queue` have an event.
    events: usize,
    /// This tick has had a storm. Until the tick ends, orders with an event are dropped.
    pub is_storm: bool,
    /// One script for each `Order::Start` in `queue`. The ids ascend.
    pub starting: VecDeque<Starting<S>>,
    /// The id that the next `start` will return.
    pub next_id: ScriptId,
    /// The scripts that an engine's plugin has given to `host::halt`. They end before any other
    /// script is visited. Empty between ticks.
    pub halted: Vec<ScriptId>,
}

impl<E> Order<E> {
    fn has_event(&self) -> bool {
        matches!(self, Self::Broadcast(_) | Self::To(_, Command::Send(_)))
    }
}

impl<S: Saveable> Orders<S> {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            events: 0,
            is_storm: false,
            starting: VecDeque::new(),
            next_id: ScriptId(0),
            halted: Vec::new(),
        }
    }

    #[inline]
    pub fn queue(&self) -> &VecDeque<Order<S::Event>> {
        &self.queue
    }

    #[inline]
    pub fn push(&mut self, order: Order<S::Event>) {
        self.events += usize::from(order.has_event());
        self.queue.push_back(order);
    }

    /// As [`push`](Self::push), for an order that a script gives. A storm is ended here already,
    /// because a single round of visits could fill the memory.
    pub fn push_from_script(&mut self, order: Order<S::Event>) {
        if !self.is_storm || !order.has_event() {
            self.push(order);
            self.check_for_storm();
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Order<S::Event>> {
        let order = self.queue.pop_front()?;
        self.events -= usize::from(order.has_event());
        Some(order)
    }

    /// Drops all orders that have an event, if they are a storm.
    #[inline]
    pub fn check_for_storm(&mut self) {
        if self.events > STORM {
            (self.events, self.is_storm) = (0, true);
            self.queue.retain(|order| !order.has_event());
        }
    }

    /// Frees the memory that a burst of orders has left.
    #[inline]
    pub fn shrink(&mut self) {
        shrink_after_burst(&mut self.queue, 1024);
        shrink_after_burst(&mut self.starting, 1024);
    }

    pub fn start(&mut self, parent: Option<ScriptId>, state: State<S>, site: Site) -> ScriptId {
        let id = self.next_id;
        // A save with a higher count would not load. Only a forged save leads here.
        assert!(
            id.0 + 1 < ScriptId::LIMIT.0,
            "no script can be started, because all 2^53 ids have been used"
        );
        self.next_id.0 += 1;
        self.push(Order::Start);
        self.starting.push_back(Starting {
            id,
            parent,
            state,
            started_at: Some(site),
        });
        id
    }

    /// The state of script `id`, if the order to start the script is still in the queue.
    pub fn starting_state(&self, id: ScriptId) -> Option<&S> {
        let place = self.starting.binary_search_by_key(&id, |start| start.id);
        Some(&self.starting[place.ok()?].state.value)
    }
}

/// Frees most of a queue's memory if little of it is in use. Room for `usual` items is always left,
/// so that ordinary traffic allocates nothing.
#[inline]
pub(super) fn shrink_after_burst<T>(queue: &mut VecDeque<T>, usual: usize) {
    if queue.capacity() > usual && queue.capacity() / 4 > queue.len() {
        queue.shrink_to(usual.max(2 * queue.len()));
    }
}
