//! The entries of a journal.
//!
//! Entries are stored in postcard's encoding, which identifies a variant by its position. So this
//! file is part of the save format: add variants at the end, and never change or move one.

use std::fmt;
use std::ops::Range;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use crate::observer::Call;
use crate::save::clock::Moment;
use crate::save::id::ScriptId;
use crate::time::as_f32;

/// Either a *trigger*, which makes the script run, or a *call* that the script made in response to
/// the preceding trigger.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Entry<'a> {
    /// A trigger: the next frame, which is as long as the previous trigger's frame.
    SameFrame,
    /// A trigger: the next frame, with its length in nanoseconds.
    NextFrame(u64),
    /// A trigger: any other move of the clock, as after a sleep of many frames.
    Jump {
        frames: u64,
        /// The nanoseconds that passed before the last of the frames.
        idle: u64,
        /// The length of the last frame in nanoseconds.
        delta: u64,
        /// The XOR of the bits of two `f32`s: what `delta()` returned, and `delta` in seconds.
        rounding: u32,
    },
    /// A trigger of format 1: all waiting `cx.until`s check their conditions.
    Check,
    /// Part of a trigger: the listener with this number wanted the `Event` that follows. A
    /// *listener* is a call of `cx.event` or `cx.events`.
    Wanted(u64),
    /// A trigger: the script hears an event. The event itself is in the save's list of events.
    Event,
    /// One effect: a `cx.with`, or the closure of a guard.
    Effect,
    /// Two or more effects with no other entry between them.
    Effects(u64),
    /// The value of a `cx.record` as format 1 wrote it: in MessagePack.
    OldRecord(&'a [u8]),
    /// The value of a `cx.record` as format 1 wrote it if it had a `Some(None)` or a `Some(())`: in
    /// MessagePack, and again in postcard.
    OldNestedRecord(&'a [u8], &'a [u8]),
    /// A call of `cx.until`. It has a number: see [`Entry::is_numbered`].
    Until,
    /// The `cx.until` with this number checked its condition, and the condition held. Or the
    /// `cx.each_frame` with this number ended at its first poll, and its `Record` follows.
    UntilEnded(u64),
    /// A call of `cx.event`.
    Listen,
    /// A call of `cx.on_exit`.
    OnExit,
    /// A call of `cx.start` or `cx.start_under`, with the id that the call returned.
    Start(ScriptId),
    /// Any other order.
    Order(OrderKind),
    /// A call of `is_skipping`, with its answer.
    IsSkipping(bool),
    /// A call to corotick that does not go through `cx`, such as `wait_seconds` or `spawn`.
    Call(Call),
    /// The value of a `cx.record`, as the tokens of `record/`.
    Record(&'a [u8]),
    /// A call of `cx.mark`, or of `cx.patched` if it returned true.
    Mark(&'a str),
    /// A `wait_seconds` of this many nanoseconds that was in the code but not in the saved journal,
    /// as when a patch has added the wait. `load_anyway` inserts this entry, which makes the wait
    /// end at once.
    PassedWait(u64),
    /// A trigger that runs nothing. `load_anyway` has left the script with waits that were due
    /// before the save was made. While this is the last entry, a load accepts such waits.
    Late,
    /// The triggers from here to the next `DueWaits` came after the preceding move of the clock, and
    /// before the waits that the move made due. For example, an event arrives in the frame in which
    /// a timer is due. The script hears the event first, so the journal has the move of the clock,
    /// `BeforeDueWaits`, `Wanted`, `Event` and `DueWaits`.
    BeforeDueWaits,
    /// A trigger: the due waits that `BeforeDueWaits` has held back have their turns.
    DueWaits,
    /// A trigger: the wait with this number is woken. A `cx.until` then checks its condition, and a
    /// `cx.join` ends. A `cx.each_frame` ends with the `Record` that follows.
    Woken(u64),
    /// A call of `cx.events`.
    ListenToAll,
    /// A call of `cx.each_frame`.
    EachFrame,
    /// A call of `cx.join`.
    Join,
    /// A `cx.record` began to wait for the next frame instead of reading the world. Its coroutine
    /// had already made `RECORD_LIMIT` records in that resume, or had been cancelled during it.
    RecordHeldBack,
}

/// An order other than `start`. The order's arguments are neither saved nor compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum OrderKind {
    Stop,
    Send,
    Broadcast,
    SetPaused,
    SetTimeScale,
    Skip,
    StopSkipping,
}

impl OrderKind {
    pub fn function(self) -> &'static str {
        match self {
            Self::Stop => "cx.stop",
            Self::Send => "cx.send",
            Self::Broadcast => "cx.broadcast",
            Self::SetPaused => "cx.set_paused",
            Self::SetTimeScale => "cx.set_time_scale",
            Self::Skip => "cx.skip",
            Self::StopSkipping => "cx.stop_skipping",
        }
    }
}

impl<'a> Entry<'a> {
    /// The trigger that moves a clock from `from` to `to`.
    #[inline]
    pub fn between(from: Moment, to: Moment) -> Self {
        let (frames, delta) = (to.frame - from.frame, to.delta);
        let idle = to.now - from.now - delta;
        let is_next = frames == 1 && idle == 0;
        if is_next && (delta, to.seconds) == (from.delta, from.seconds) {
            return Self::SameFrame;
        }
        match to.seconds.to_bits() ^ as_f32(delta).to_bits() {
            0 if is_next => Self::NextFrame(delta),
            rounding => Self::Jump {
                frames,
                idle,
                delta,
                rounding,
            },
        }
    }

    /// Where this trigger takes a clock that shows `from`. Returns `None` if this entry does not
    /// move a clock, or if no clock can move like that.
    #[inline]
    pub fn moved(self, from: Moment) -> Option<Moment> {
        match self {
            Self::SameFrame => from.after(1, 0, from.delta, from.seconds),
            Self::NextFrame(delta) => from.after(1, 0, delta, as_f32(delta)),
            Self::Jump {
                frames,
                idle,
                delta,
                rounding,
            } => {
                let seconds = f32::from_bits(as_f32(delta).to_bits() ^ rounding);
                from.after(frames, idle, delta, seconds)
            }
            _ => None,
        }
    }

    #[inline]
    pub fn moves_clock(self) -> bool {
        matches!(
            self,
            Self::SameFrame | Self::NextFrame(_) | Self::Jump { .. }
        )
    }

    #[inline]
    pub fn is_trigger(self) -> bool {
        self.moves_clock()
            || matches!(
                self,
                Self::Check
                    | Self::Wanted(_)
                    | Self::Event
                    | Self::Late
                    | Self::BeforeDueWaits
                    | Self::DueWaits
                    | Self::Woken(_)
            )
    }

    /// Whether this call has a number, by which later entries name it. Such calls are counted from 0
    /// in each state.
    pub fn is_numbered(self) -> bool {
        matches!(
            self,
            Self::Until | Self::Listen | Self::ListenToAll | Self::EachFrame | Self::Join
        )
    }

    /// Whether this entry ends the series of triggers that a `BeforeDueWaits` has begun. That is
    /// normally a `DueWaits`. Only a journal that `load_anyway` has cut can lack the `DueWaits`.
    #[inline]
    pub fn ends_hold_of_due_waits(self) -> bool {
        self.moves_clock() || matches!(self, Self::DueWaits | Self::Late)
    }

    #[inline]
    pub fn is_record(self) -> bool {
        matches!(
            self,
            Self::Record(_) | Self::OldRecord(_) | Self::OldNestedRecord(..)
        )
    }

    /// The entry for `count` consecutive effects.
    #[inline]
    pub fn of_effects(count: u64) -> Self {
        match count {
            1 => Self::Effect,
            _ => Self::Effects(count),
        }
    }

    /// How many effects this entry stands for.
    pub fn effect_count(self) -> u64 {
        match self {
            Self::Effect => 1,
            Self::Effects(count) => count,
            _ => 0,
        }
    }
}

/// Each entry of `journal`, with the range of its bytes.
pub(crate) fn entries(journal: &[u8]) -> impl Iterator<Item = (Range<usize>, Entry<'_>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (entry, rest) = Entry::split_from(&journal[start..])?;
        let end = journal.len() - rest.len();
        Some((std::mem::replace(&mut start, end)..end, entry))
    })
}

/// Adds `value`, one of the format's own types, to `bytes`.
#[inline]
pub(crate) fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    postcard::serialize_with_flavor(value, Append(bytes)).expect("postcard can write these types");
}

/// Makes postcard write to the end of an existing `Vec`.
struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match *bytes {
            [byte] => self.0.push(byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// Names the entry in a mismatch, in the words of the script's own code.
impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SameFrame
            | Self::NextFrame(_)
            | Self::Jump { .. }
            | Self::Late
            | Self::BeforeDueWaits
            | Self::DueWaits => "a frame",
            Self::Check => "a check of the world",
            Self::Wanted(_) | Self::Event => "an event",
            Self::Woken(_) => "the end of a wait of `cx`",
            Self::Effect => "one effect (`cx.with` or a guard)",
            Self::Effects(count) => return write!(f, "{count} effects (`cx.with` or guards)"),
            Self::Record(_)
            | Self::OldRecord(_)
            | Self::OldNestedRecord(..)
            | Self::RecordHeldBack => "`cx.record`",
            Self::Mark(name) => return write!(f, "the mark {name:?}"),
            Self::PassedWait(nanos) => return write!(f, "`{}`", Call::Seconds(*nanos)),
            Self::Until => "`cx.until`",
            Self::UntilEnded(_) => "the end of a `cx.until` or a `cx.each_frame`",
            Self::Listen => "`cx.event`",
            Self::ListenToAll => "`cx.events`",
            Self::EachFrame => "`cx.each_frame`",
            Self::Join => "`cx.join`",
            Self::OnExit => "`cx.on_exit`",
            Self::Start(_) => "`cx.start`",
            Self::Order(kind) => return write!(f, "`{}`", kind.function()),
            Self::IsSkipping(_) => "`is_skipping`",
            Self::Call(call) => return write!(f, "`{call}`"),
        })
    }
}
