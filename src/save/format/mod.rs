//! The save format: what a save holds, and how it is written and read.
//!
//! A script's *state* is a plain value of the game's, whose `run` method is the script's code. The
//! script's *journal* lists what has made the script run since that state began, and the calls that
//! the script has made. A load *replays* the script: it runs the state's code again, with answers
//! from the journal and with no effect on the world. An *order* is a queued request to `Scripts`,
//! such as to start a script or to send an event.
//!
//! # Ground rules
//!
//! - **A released format never changes.** Postcard identifies a variant by its position, so add
//!   variants at the end of an enum, and never change or move one.
//! - **The game's states and events go to serde as they are**, in the format that the game has
//!   chosen. A later build can then add a field to a state. Everything else is packed into bytes
//!   with a checksum, so that no text format can round or reorder it.
//! - **Reading trusts nothing.** [`unpack`] checks all that does not depend on the game's code. The
//!   replay relies on those checks.
//!
//! # Files
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | The packed bytes: a [`Header`], any number of [`Item`]s, and a CRC-32 |
//! | `entry.rs` | The entries of one script's journal |
//! | `entry_bytes.rs` | Writing and reading an entry |
//! | `saved.rs` | A save in memory |
//! | `wire.rs` | A save as serde sees it |
//! | `record/` | The values of `cx.record` |
//! | `edit.rs` | Cutting entries out of a journal, for `load_anyway` |
//! | `version_1.rs` | Reading saves of format 1 |
//! | `name.rs` | The names of states in messages |
//! | `error.rs` | Why a save does not load |
//!
//! # A worked case
//!
//! A game has one script in the state `Brew`, and has just sent the script an event.
//!
//! 1. `Scripts::save` makes a `Save` that holds one `SavedScript` and one order. Nothing has been
//!    encoded yet, so a rollback can keep this value cheaply.
//! 2. The game serializes the `Save`. [`pack`] writes the header, `Item::Script` with the journal,
//!    `Item::Send` and the checksum. `Brew` goes into the list of states, and the event goes into
//!    the list of events. `wire.rs` hands serde the format's version, the bytes and both lists.
//! 3. Later the game deserializes the file. [`unpack`] verifies the checksum and reads the items.
//!    `Item::Script` takes the next state from its list, and `Item::Send` takes the next event. If
//!    anything is wrong, the `Save` holds the error, and `Scripts::load` returns it.

mod edit;
pub(super) mod entry;
mod entry_bytes;
pub(super) mod error;
pub(super) mod name;
pub(super) mod record;
pub(super) mod saved;
#[cfg(test)]
mod tests;
mod version_1;
mod wire;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::save::clock::{Moment, ScriptClock};
use crate::save::format::entry::{Entry, append};
use crate::save::format::error::{LoadError, damaged};
use crate::save::format::saved::{Contents, SavedScript};
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Controls, Order, Orders, Starting, State, is_time_scale};
use crate::save::{FORMAT_VERSION, Saveable};

/// The clock of `Scripts`, and the id of the next script to be started.
#[derive(Serialize, Deserialize)]
struct Header {
    frame: u64,
    now: u64,
    next_id: ScriptId,
}

/// A script, or an order that has not been applied. All scripts come before all orders.
///
/// `Script` and `Start` each take the next state from the save's list of states. `Unread`, `Send`,
/// `Broadcast` and each `Event` in a journal take the next event from the list of events.
#[derive(Serialize, Deserialize)]
enum Item<'a> {
    Script {
        id: ScriptId,
        version: u32,
        clock: ScriptClock,
        /// `None` stands for the default, which most scripts have.
        controls: Option<Controls>,
        began_in_format_1: bool,
        journal: &'a [u8],
    },
    /// An event that the preceding `Script` has been sent and has not yet read.
    Unread,
    Start {
        id: ScriptId,
        version: u32,
        parent: Option<ScriptId>,
    },
    Stop(ScriptId),
    Send(ScriptId),
    Broadcast,
    SetPaused(ScriptId, bool),
    SetTimeScale(ScriptId, f32),
    SetSkipping(ScriptId, bool),
}

/// A save in the four parts that go to serde. Each state and each event has an item or an entry of
/// at least one byte in `journals`. So neither list can be longer than `journals`.
struct Parts<S, E> {
    /// The version of the format that `journals` is in.
    version: u32,
    journals: Vec<u8>,
    states: Vec<S>,
    events: Vec<E>,
}

/// Encodes a save for serde.
fn pack<S: Saveable>(contents: &Contents<S>) -> Parts<&S, &S::Event> {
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
            controls: Some(script.controls).filter(|it| *it != Controls::default()),
            began_in_format_1: script.began_in_format_1,
            journal: &script.journal,
        };
        append(&mut journals, &item);
        (script.unread.iter()).for_each(|_| append(&mut journals, &Item::Unread));
        states.push(&*script.state.value);
        events.extend(script.heard.iter().chain(&script.unread));
    }
    let mut starting = contents.orders.starting.iter();
    for order in contents.orders.queue() {
        let item = match *order {
            Order::Start => {
                let start = starting.next().expect("each `Start` has its state");
                states.push(&*start.state.value);
                Item::Start {
                    id: start.id,
                    version: start.state.version,
                    parent: start.parent,
                }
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
        version: FORMAT_VERSION,
        journals,
        states,
        events,
    }
}

/// Decodes a save. Checks all that does not depend on the game's code, so that a replay can rely on
/// the save's form.
fn unpack<S: Saveable>(parts: Parts<S, S::Event>) -> Result<Contents<S>, LoadError> {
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
        (item, bytes) = match parts.version {
            1 => version_1::take_item(bytes)?,
            _ => take(bytes)?,
        };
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

/// A save that is being rebuilt, one item at a time.
struct Unpacker<S: Saveable> {
    /// The saved clock of `Scripts`.
    present: Moment,
    /// The states and the events that no item has taken yet.
    states: std::vec::IntoIter<S>,
    events: std::vec::IntoIter<S::Event>,
    scripts: Vec<SavedScript<S>>,
    /// Until `finish`, `orders.next_id` is the lowest id that the next script may have.
    orders: Orders<S>,
}

impl<S: Saveable> Unpacker<S> {
    fn add(&mut self, item: Item) -> Result<(), LoadError> {
        let order = match item {
            Item::Script { .. } | Item::Unread if !self.orders.queue().is_empty() => {
                return Err(damaged("it has a script among its orders"));
            }
            Item::Script {
                id,
                version,
                clock,
                controls,
                began_in_format_1,
                journal,
            } => {
                if began_in_format_1 && journal.is_empty() {
                    return Err(damaged("a state has begun, and has no journal"));
                }
                let controls = controls.unwrap_or_default();
                if !controls.are_possible_for(id) {
                    return Err(damaged(
                        "a script's parent, time scale or skip is impossible",
                    ));
                }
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
                    controls,
                    began_in_format_1,
                    started_at: None,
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
            Item::Start {
                id,
                version,
                parent,
            } => {
                let state = self.state(id, version)?;
                self.orders.starting.push_back(Starting {
                    id,
                    parent,
                    state,
                    started_at: None,
                });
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
        self.orders.push(order);
        Ok(())
    }

    fn state(&mut self, id: ScriptId, version: u32) -> Result<State<S>, LoadError> {
        self.pass_ids_below(id)?;
        self.orders.next_id.0 += 1;
        let value = self.states.next();
        let value = Arc::new(value.ok_or(damaged("it has fewer states than scripts"))?);
        Ok(State { value, version })
    }

    /// Checks that `id` is above all ids so far.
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

/// Checks the form of a journal whose script's clock shows `present`. Returns the number of `Event`
/// entries in the journal.
pub(super) fn check_journal(journal: &[u8], present: Moment) -> Result<usize, LoadError> {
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
        let needs_more = matches!(entry, Entry::Wanted(_));
        if !is_in_place || (bytes.is_empty() && needs_more) {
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
    Ok(events)
}
