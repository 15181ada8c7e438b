//! Version 1 of the save format: all but the game's own values, as bytes with a checksum.
//!
//! The bytes are a [`Header`], any number of [`Item`]s, and a CRC-32. Postcard numbers variants by
//! their place, so add them at the end, and never change or move one.

pub(super) mod digest;
pub(super) mod entry;
pub(super) mod error;
pub(super) mod saved;
#[cfg(test)]
mod tests;
pub(super) mod value;
pub(super) mod wire;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::save::Saveable;
use crate::save::clock::{Moment, ScriptClock};
use crate::save::format::entry::{Entry, append};
use crate::save::format::error::{LoadError, damaged};
use crate::save::format::saved::{Contents, SavedScript};
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Order, Orders, State, is_time_scale};
use crate::save::script::journal::{JOURNAL_LIMIT, journal_len};

#[derive(Serialize, Deserialize)]
pub(in crate::save) struct Header {
    frame: u64,
    now: u64,
    next_id: ScriptId,
}

/// `Script` and `Start` each take the next state. `Unread`, `Send`, `Broadcast` and each `Event`
/// in a journal take the next event.
#[derive(Serialize, Deserialize)]
pub(in crate::save) enum Item<'a> {
    Script {
        id: ScriptId,
        version: u32,
        clock: ScriptClock,
        is_skipping: bool,
        journal: &'a [u8],
    },
    /// An event that waits for the script before it.
    Unread,
    Start {
        id: ScriptId,
        version: u32,
    },
    Stop(ScriptId),
    Send(ScriptId),
    Broadcast,
    SetPaused(ScriptId, bool),
    SetTimeScale(ScriptId, f32),
    SetSkipping(ScriptId, bool),
}

/// A save in the three parts that go to serde. Each state and event has a byte or more of
/// `journals` to itself.
pub(in crate::save) struct Parts<S, E> {
    pub journals: Vec<u8>,
    pub states: Vec<S>,
    pub events: Vec<E>,
}

pub(in crate::save) fn pack<S: Saveable>(contents: &Contents<S>) -> Parts<&S, &S::Event> {
    let (mut journals, mut states, mut events) = (Vec::new(), Vec::new(), Vec::new());
    let header = Header {
        frame: contents.frame,
        now: contents.now,
        next_id: contents.orders.next_id,
    };
    append(&mut journals, &header);
    for script in &contents.scripts {
        let item = Item::Script {
            id: script.id,
            version: script.state.version,
            clock: script.clock,
            is_skipping: script.is_skipping,
            journal: &script.journal,
        };
        append(&mut journals, &item);
        (script.unread.iter()).for_each(|_| append(&mut journals, &Item::Unread));
        states.push(&*script.state.value);
        events.extend(script.heard.iter().chain(&script.unread));
    }
    let mut starting = contents.orders.starting.iter();
    for order in &contents.orders.queue {
        let item = match *order {
            Order::Start => {
                let (id, state) = starting.next().expect("each `Start` has its state");
                states.push(&*state.value);
                let (id, version) = (*id, state.version);
                Item::Start { id, version }
            }
            Order::Broadcast(ref event) => {
                events.push(event);
                Item::Broadcast
            }
            Order::To(id, Command::Send(ref event)) => {
                events.push(event);
                Item::Send(id)
            }
            Order::To(id, Command::Stop) => Item::Stop(id),
            Order::To(id, Command::SetPaused(paused)) => Item::SetPaused(id, paused),
            Order::To(id, Command::SetTimeScale(scale)) => Item::SetTimeScale(id, scale),
            Order::To(id, Command::SetSkipping(skips)) => Item::SetSkipping(id, skips),
        };
        append(&mut journals, &item);
    }
    journals.extend(crc32fast::hash(&journals).to_le_bytes());
    Parts {
        journals,
        states,
        events,
    }
}

/// Checks all that does not depend on the game's code, so that a replay can rely on it.
pub(in crate::save) fn unpack<S: Saveable>(
    parts: Parts<S, S::Event>,
) -> Result<Contents<S>, LoadError> {
    let (header, mut bytes) = take::<Header>(without_checksum(&parts.journals)?)?;
    let present = Moment::START.after(header.frame, header.now, 0, 0.0);
    let present = present.and_then(|present| ScriptClock::default().checked_read(present));
    let mut unpacker = Unpacker {
        present: present.ok_or(damaged("its clock is impossible"))?,
        states: parts.states.into_iter(),
        events: parts.events.into_iter(),
        scripts: Vec::new(),
        orders: Orders::new(),
    };
    while !bytes.is_empty() {
        let item;
        (item, bytes) = take(bytes)?;
        unpacker.add(item)?;
    }
    unpacker.finish(header.next_id)
}

fn without_checksum(journals: &[u8]) -> Result<&[u8], LoadError> {
    match journals.split_last_chunk() {
        Some((bytes, sum)) if crc32fast::hash(bytes).to_le_bytes() == *sum => Ok(bytes),
        _ => Err(damaged(
            "its journals do not match their checksum, so they were cut short or altered",
        )),
    }
}

fn take<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8]), LoadError> {
    postcard::take_from_bytes(bytes).map_err(|_| damaged("its list of scripts cannot be read"))
}

struct Unpacker<S: Saveable> {
    present: Moment,
    states: std::vec::IntoIter<S>,
    events: std::vec::IntoIter<S::Event>,
    scripts: Vec<SavedScript<S>>,
    /// Until the end, its `next_id` is the least that the next script may have.
    orders: Orders<S>,
}

impl<S: Saveable> Unpacker<S> {
    fn add(&mut self, item: Item) -> Result<(), LoadError> {
        let order = match item {
            Item::Script { .. } | Item::Unread if !self.orders.queue.is_empty() => {
                return Err(damaged("it has a script among its orders"));
            }
            Item::Script {
                id,
                version,
                clock,
                is_skipping,
                journal,
            } => {
                let present = clock.checked_read(self.present);
                let present = present.ok_or(damaged("a script's clock is impossible"))?;
                let heard = (0..check_journal(journal, present)?).map(|_| self.event());
                let script = SavedScript {
                    heard: heard.collect::<Result<_, _>>()?,
                    state: self.state(id, version)?,
                    journal: journal.into(),
                    unread: Vec::new(),
                    id,
                    clock,
                    is_skipping,
                };
                self.scripts.push(script);
                return Ok(());
            }
            Item::Unread => {
                let (event, script) = (self.event()?, self.scripts.last_mut());
                let script = script.ok_or(damaged("it has an event for no script"))?;
                script.unread.push(event);
                return Ok(());
            }
            Item::Start { id, version } => {
                let state = self.state(id, version)?;
                self.orders.starting.push_back((id, state));
                Order::Start
            }
            Item::Broadcast => Order::Broadcast(self.event()?),
            Item::Send(id) => Order::To(id, Command::Send(self.event()?)),
            Item::Stop(id) => Order::To(id, Command::Stop),
            Item::SetPaused(id, paused) => Order::To(id, Command::SetPaused(paused)),
            Item::SetTimeScale(_, scale) if !is_time_scale(scale) => {
                return Err(damaged(
                    "it has a time scale that is negative or not finite",
                ));
            }
            Item::SetTimeScale(id, scale) => Order::To(id, Command::SetTimeScale(scale)),
            Item::SetSkipping(id, skips) => Order::To(id, Command::SetSkipping(skips)),
        };
        self.orders.queue.push_back(order);
        Ok(())
    }

    fn state(&mut self, id: ScriptId, version: u32) -> Result<State<S>, LoadError> {
        self.pass_ids_below(id)?;
        self.orders.next_id.0 += 1;
        let value = self.states.next();
        let value = Arc::new(value.ok_or(damaged("it has fewer states than scripts"))?);
        Ok(State { value, version })
    }

    fn pass_ids_below(&mut self, id: ScriptId) -> Result<(), LoadError> {
        if !(self.orders.next_id..ScriptId::LIMIT).contains(&id) {
            return Err(damaged("its scripts' ids are out of order"));
        }
        self.orders.next_id = id;
        Ok(())
    }

    fn event(&mut self) -> Result<S::Event, LoadError> {
        (self.events.next()).ok_or(damaged("it has fewer events than its journals tell of"))
    }

    fn finish(mut self, next_id: ScriptId) -> Result<Contents<S>, LoadError> {
        self.pass_ids_below(next_id)?;
        if self.states.len() != 0 {
            return Err(damaged("it has more states than scripts"));
        }
        if self.events.len() != 0 {
            return Err(damaged("it has more events than its journals tell of"));
        }
        Ok(Contents {
            frame: self.present.frame,
            now: self.present.now,
            scripts: self.scripts.into_iter().map(Arc::new).collect(),
            orders: self.orders,
        })
    }
}

/// Gives the number of events in a journal whose script's clock shows `present`.
fn check_journal(journal: &[u8], present: Moment) -> Result<usize, LoadError> {
    let (mut bytes, mut moment, mut events) = (journal, Moment::START, 0);
    let mut last = None;
    while !bytes.is_empty() {
        let entry;
        (entry, bytes) = Entry::split_from(bytes).ok_or(damaged("a journal cannot be read"))?;
        let is_in_place = match last {
            None => entry.moves_clock(),
            Some(Entry::Wanted(_)) => matches!(entry, Entry::Wanted(_) | Entry::Event),
            Some(_) => entry != Entry::Event,
        };
        if !is_in_place || (bytes.is_empty() && matches!(entry, Entry::Wanted(_))) {
            return Err(damaged("a journal's entries are out of order"));
        }
        if entry.moves_clock() {
            moment = (entry.moved(moment))
                .filter(|moved| !moved.is_after(present))
                .ok_or(damaged("a journal does not fit its script's clock"))?;
        }
        events += usize::from(entry == Entry::Event);
        last = Some(entry);
    }
    if last.is_some() && moment.frame == present.frame && moment.now != present.now {
        return Err(damaged("a journal does not fit its script's clock"));
    }
    if journal_len(journal.len(), events) > JOURNAL_LIMIT {
        return Err(damaged("a journal is longer than the limit"));
    }
    Ok(events)
}
