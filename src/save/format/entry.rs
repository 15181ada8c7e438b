//! What a journal is made of.
//!
//! Entries are stored in postcard's encoding, which numbers variants by their place. So this file
//! is part of the save format: add variants at the end, and never change or move one.

use std::fmt;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use crate::observer::Call;
use crate::save::clock::Moment;
use crate::save::id::ScriptId;
use crate::time::as_f32;

/// Either a *step*, which makes the script run, or a call that it made in the step before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::save) enum Entry<'a> {
    /// A step: the next frame, as long as the last.
    SameFrame,
    /// A step: the next frame, of so many nanoseconds.
    NextFrame(u64),
    /// A step: any other move of the clock.
    Jump {
        frames: u64,
        /// The nanoseconds before the last of those frames.
        idle: u64,
        delta: u64,
        /// The bits in which `delta()` differs from `delta` rounded to an `f32`.
        rounding: u32,
    },
    /// A step: the `until`s look at the world.
    Look,
    /// Part of a step: the listener with this number wanted the `Event` that follows.
    Wanted(u64),
    /// A step: the next of the events that the state has heard.
    Event,
    /// One `cx.with`, or the closure of a guard.
    Effect,
    /// Several in a row.
    Effects(u64),
    /// A value in MessagePack.
    Record(&'a [u8]),
    /// A value in MessagePack, and again in postcard, since it has a `Some` that the first loses.
    NestedRecord(&'a [u8], &'a [u8]),
    /// `cx.until`. These and `Listen` are numbered together, from 0 in each state.
    Until,
    /// The `until` with this number looked, and its condition held.
    UntilEnded(u64),
    /// `cx.event`.
    Listen,
    OnExit,
    Start(ScriptId),
    Order(OrderKind),
    /// The answer to `is_skipping`.
    IsSkipping(bool),
    Call(Call),
}

/// An order other than `start`. What it was given is not compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::save) enum OrderKind {
    Stop,
    Send,
    Broadcast,
    SetPaused,
    SetTimeScale,
    Skip,
    StopSkipping,
}

/// The numbers of those variants.
const SAME_FRAME: u8 = 0;
const NEXT_FRAME: u8 = 1;
const EFFECT: u8 = 6;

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
    /// The step that moves a clock from `from` to `to`.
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

    /// Where this step takes a clock from `from`. `None` if no clock can move like that.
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
        self.moves_clock() || matches!(self, Self::Look | Self::Wanted(_) | Self::Event)
    }

    /// The first entry of `bytes` and what follows it, if there is one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn split_from(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        // Decoding is most of what the commonest entries would cost.
        match bytes {
            [] => None,
            [SAME_FRAME, rest @ ..] => Some((Self::SameFrame, rest)),
            [NEXT_FRAME, rest @ ..] => {
                let (delta, rest) = postcard::take_from_bytes(rest).ok()?;
                Some((Self::NextFrame(delta), rest))
            }
            [EFFECT, rest @ ..] => Some((Self::Effect, rest)),
            _ => postcard::take_from_bytes(bytes).ok(),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append_to(self, bytes: &mut Vec<u8>) {
        match self {
            Self::SameFrame => bytes.push(SAME_FRAME),
            Self::NextFrame(delta) => append(bytes, &(NEXT_FRAME, delta)),
            Self::Effect => bytes.push(EFFECT),
            _ => append(bytes, &self),
        }
    }
}

/// Adds `value`, one of the format's own types, to `bytes`.
#[inline]
pub(in crate::save) fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    postcard::serialize_with_flavor(value, Append(bytes)).expect("postcard can write these types");
}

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

/// As the script would have written it.
impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SameFrame | Self::NextFrame(_) | Self::Jump { .. } => "a frame",
            Self::Look => "a look at the world",
            Self::Wanted(_) | Self::Event => "an event",
            Self::Effect => "one effect (`cx.with` or a guard)",
            Self::Effects(count) => return write!(f, "{count} effects (`cx.with` or guards)"),
            Self::Record(_) | Self::NestedRecord(..) => "`cx.record`",
            Self::Until => "`cx.until`",
            Self::UntilEnded(_) => "the end of a `cx.until`",
            Self::Listen => "`cx.event`",
            Self::OnExit => "`cx.on_exit`",
            Self::Start(_) => "`cx.start`",
            Self::Order(kind) => return write!(f, "`{}`", kind.function()),
            Self::IsSkipping(_) => "`is_skipping`",
            Self::Call(call) => return write!(f, "`{call}`"),
        })
    }
}
