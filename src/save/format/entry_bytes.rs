//! Writes and reads the bytes of an [`Entry`].
//!
//! The bytes are postcard's: the position of the variant, and then each field. Postcard's general
//! code would take a tenth of the time of a script's step, and a larger share of a replay. So the
//! commonest entries are written and read by hand here, and a test compares that code with
//! postcard.

use crate::observer::Call;
use crate::save::format::entry::{Entry, append};

// Positions of variants in `Entry`.
const SAME_FRAME: u8 = 0;
const NEXT_FRAME: u8 = 1;
const JUMP: u8 = 2;
const EFFECT: u8 = 6;
const LISTEN: u8 = 12;
const ON_EXIT: u8 = 13;
const CALL: u8 = 17;
const RECORD: u8 = 18;
const BEFORE_DUE_WAITS: u8 = 22;
const WOKEN: u8 = 24;

// Positions of variants in `Call`.
const CALL_NEXT_FRAME: u8 = 0;
const CALL_FRAMES: u8 = 1;
const CALL_SECONDS: u8 = 2;
const CALL_TWEEN: u8 = 5;

impl<'a> Entry<'a> {
    /// The first entry of `bytes`, and the bytes after that entry. Returns `None` at the end, or if
    /// the bytes are no entry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn split_from(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        match bytes {
            [] => None,
            [SAME_FRAME, rest @ ..] => Some((Self::SameFrame, rest)),
            [EFFECT, rest @ ..] => Some((Self::Effect, rest)),
            _ => Self::split_other(bytes),
        }
    }

    #[inline(never)]
    fn split_other(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut rest = bytes;
        match Self::take_by_hand(&mut rest) {
            Some(entry) => Some((entry, rest)),
            None => split_by_postcard(bytes),
        }
    }

    /// Reads one of the common entries. Returns `None` for any other entry, and for invalid bytes.
    /// The caller then tries postcard.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_by_hand(bytes: &mut &'a [u8]) -> Option<Self> {
        Some(match take_byte(bytes)? {
            NEXT_FRAME => Self::NextFrame(take_number(bytes)?),
            JUMP => Self::Jump {
                frames: take_number(bytes)?,
                idle: take_number(bytes)?,
                delta: take_number(bytes)?,
                rounding: take_byte(bytes).filter(|&byte| byte < MORE)?.into(),
            },
            LISTEN => Self::Listen,
            ON_EXIT => Self::OnExit,
            CALL => Self::Call(match take_byte(bytes)? {
                CALL_NEXT_FRAME => Call::NextFrame,
                CALL_FRAMES => Call::Frames(take_number(bytes)?),
                CALL_SECONDS => Call::Seconds(take_number(bytes)?),
                CALL_TWEEN => Call::Tween(take_number(bytes)?),
                _ => return None,
            }),
            RECORD => {
                let len = take_byte(bytes).filter(|&byte| byte < MORE)?;
                let tokens;
                (tokens, *bytes) = bytes.split_at_checked(len.into())?;
                Self::Record(tokens)
            }
            _ => return None,
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn append_to(self, bytes: &mut Vec<u8>) {
        match self {
            Self::SameFrame => bytes.push(SAME_FRAME),
            Self::NextFrame(delta) => push_all(bytes, [NEXT_FRAME], [delta]),
            Self::Jump {
                frames,
                idle,
                delta,
                rounding,
            } => push_all(bytes, [JUMP], [frames, idle, delta, rounding.into()]),
            Self::Effect => bytes.push(EFFECT),
            Self::Listen => bytes.push(LISTEN),
            Self::OnExit => bytes.push(ON_EXIT),
            Self::Call(Call::NextFrame) => bytes.extend([CALL, CALL_NEXT_FRAME]),
            Self::Call(Call::Frames(count)) => push_all(bytes, [CALL, CALL_FRAMES], [count]),
            Self::Call(Call::Seconds(length)) => push_all(bytes, [CALL, CALL_SECONDS], [length]),
            Self::Call(Call::Tween(length)) => push_all(bytes, [CALL, CALL_TWEEN], [length]),
            Self::BeforeDueWaits => bytes.push(BEFORE_DUE_WAITS),
            Self::Woken(number) => push_all(bytes, [WOKEN], [number]),
            _ => append(bytes, &self),
        }
    }
}

#[inline(never)]
fn split_by_postcard(bytes: &[u8]) -> Option<(Entry<'_>, &[u8])> {
    postcard::take_from_bytes(bytes).ok()
}

/// A number is stored seven bits to a byte, the lowest bits first. This bit is set in each byte but the
/// last.
const MORE: u8 = 0x80;

/// Appends `positions`, and then the fields in `numbers`. `positions` has the position of the
/// `Entry` variant, and for a call also the position of the `Call` variant.
#[inline(never)]
fn push_all<const P: usize, const N: usize>(
    bytes: &mut Vec<u8>,
    positions: [u8; P],
    numbers: [u64; N],
) {
    // The bytes are gathered in an array, so that the capacity of `bytes` is tested only once.
    const ROOM: usize = 64;
    const { assert!(P + 10 * N <= ROOM) };
    let (mut room, mut len) = ([0; ROOM], P);
    room[..P].copy_from_slice(&positions);
    for mut number in numbers {
        while number >= u64::from(MORE) {
            room[len % ROOM] = number as u8 | MORE;
            (number, len) = (number >> 7, len + 1);
        }
        room[len % ROOM] = number as u8;
        len += 1;
    }
    bytes.extend_from_slice(&room[..len]);
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn take_byte(bytes: &mut &[u8]) -> Option<u8> {
    let (&byte, rest) = bytes.split_first()?;
    *bytes = rest;
    Some(byte)
}

/// Reads a number of up to nine bytes. Such a number cannot overflow.
#[cfg_attr(not(debug_assertions), inline(always))]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for index in 0..9 {
        let byte = take_byte(bytes)?;
        number |= u64::from(byte & !MORE) << (7 * index);
        if byte < MORE {
            return Some(number);
        }
    }
    None
}
