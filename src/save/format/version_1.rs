//! All that is needed only to read saves of format 1, which corotick 0.2 wrote.
//!
//! Format 1 differs from the current format in these ways:
//!
//! - A script has no `began_in_format_1` field. The flag is set here, for each state that had begun.
//! - No script has a parent, so a script's own scale and pause are those of its clock.
//! - A skip has no limit. A loaded skip gets the whole of the current limit, which is an hour of
//!   extra frames.
//! - A journal has only the entries up to `Entry::Call`.
//! - The values of `cx.record` are in MessagePack. A loaded state keeps its journal's bytes until it
//!   returns, so a save of a later format can still have such records.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::{DeserializeOwned, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::observer::Call;
use crate::runtime::manual::LONGEST_SKIP;
use crate::save::clock::ScriptClock;
use crate::save::format::entry::{Entry, OrderKind, entries};
use crate::save::format::error::{LoadError, damaged};
use crate::save::format::record::nesting;
use crate::save::format::{Item, take};
use crate::save::id::ScriptId;
use crate::save::orders::Controls;

/// An item as format 1 has it. This enum must never change.
#[derive(Deserialize)]
enum OldItem<'a> {
    Script {
        id: ScriptId,
        version: u32,
        clock: ScriptClock,
        is_skipping: bool,
        journal: &'a [u8],
    },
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

/// Reads the first item of `bytes`, and returns it in the current form, with the bytes after it.
pub(super) fn take_item(bytes: &[u8]) -> Result<(Item<'_>, &[u8]), LoadError> {
    let (item, rest) = take(bytes)?;
    let item = match item {
        OldItem::Script { journal, .. } if !entries(journal).all(|(_, it)| has_entry(it)) => {
            return Err(damaged("a journal has an entry that its format does not"));
        }
        OldItem::Script {
            id,
            version,
            clock,
            is_skipping,
            journal,
        } => Item::Script {
            id,
            version,
            clock,
            controls: Some(Controls {
                scale: clock.scale(),
                is_paused: clock.is_paused(),
                skip_left: is_skipping.then_some(LONGEST_SKIP),
                ..Controls::default()
            }),
            began_in_format_1: !journal.is_empty(),
            journal,
        },
        OldItem::Unread => Item::Unread,
        OldItem::Start { id, version } => Item::Start {
            id,
            version,
            parent: None,
        },
        OldItem::Stop(id) => Item::Stop(id),
        OldItem::Send(id) => Item::Send(id),
        OldItem::Broadcast => Item::Broadcast,
        OldItem::SetPaused(id, is_paused) => Item::SetPaused(id, is_paused),
        OldItem::SetTimeScale(id, scale) => Item::SetTimeScale(id, scale),
        OldItem::SetSkipping(id, is_skipping) => Item::SetSkipping(id, is_skipping),
    };
    Ok((item, rest))
}

/// Whether format 1 has this kind of entry. Later variants come after the ones named here.
pub(super) fn has_entry(entry: Entry) -> bool {
    fn is_up_to<T: Serialize>(value: T, last: T) -> bool {
        let variant = |value| postcard::serialize_with_flavor(&value, FirstByte(None)).ok();
        variant(value) <= variant(last)
    }

    match entry {
        Entry::Call(call) => is_up_to(call, Call::HoldSkip),
        Entry::Order(kind) => is_up_to(kind, OrderKind::StopSkipping),
        _ => is_up_to(entry, Entry::Call(Call::HoldSkip)),
    }
}

/// Keeps the first byte that postcard writes, which for an enum is the position of the variant.
struct FirstByte(Option<u8>);

impl postcard::ser_flavors::Flavor for FirstByte {
    type Output = Option<u8>;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.get_or_insert(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Option<u8>> {
        Ok(self.0)
    }
}

/// Reads the value of an `OldRecord` or an `OldNestedRecord`.
pub(super) fn decode_record<T: Serialize + DeserializeOwned>(entry: Entry) -> Result<T, String> {
    match entry {
        Entry::OldRecord(message_pack) => from_message_pack(message_pack),
        Entry::OldNestedRecord(message_pack, postcard) => {
            from_message_pack::<T>(message_pack)?;
            let exact: T = nesting::deserialize(&mut postcard::Deserializer::from_bytes(postcard))?;
            // Postcard stores no names of fields or variants, so a changed type could read other
            // values from the same bytes. The value is therefore compared with the MessagePack
            // copy.
            let rewritten = rmp_serde::to_vec_named(&exact).map_err(|it| it.to_string())?;
            match from_message_pack::<Digest>(&rewritten)? == from_message_pack(message_pack)? {
                true => Ok(exact),
                false => Err("its nested options were saved for another type".into()),
            }
        }
        _ => Err("it is not a record".into()),
    }
}

fn from_message_pack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    nesting::deserialize(&mut rmp_serde::Deserializer::from_read_ref(bytes))
}

/// A hash of a value in MessagePack. The order of a map's or a sequence's members does not change
/// the hash, because a `HashSet` has no fixed order. A digest is never stored.
#[derive(Hash, PartialEq)]
struct Digest(u64);

impl Digest {
    fn of_part(part: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        part.hash(&mut hasher);
        Self(hasher.finish())
    }

    fn of_members<T: Hash, E>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Self, E> {
        let mut sum = 0_u64;
        while let Some(member) = next()? {
            sum = sum.wrapping_add(Self::of_part(member).0);
        }
        Ok(Self(sum))
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Digest;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value in serde's data model")
    }

    fn visit_unit<E: Error>(self) -> Result<Digest, E> {
        Ok(Digest::of_part(()))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Digest, E> {
        Ok(Digest::of_part(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Digest, E> {
        Ok(Digest::of_part(i128::from(value)))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Digest, E> {
        Ok(Digest::of_part(i128::from(value)))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Digest, E> {
        Ok(Digest::of_part(value.to_bits()))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Digest, E> {
        Ok(Digest::of_part(value))
    }

    fn visit_bytes<E: Error>(self, value: &[u8]) -> Result<Digest, E> {
        Ok(Digest::of_part(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut members: A) -> Result<Digest, A::Error> {
        Digest::of_members(|| members.next_element::<Digest>())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Digest, A::Error> {
        Digest::of_members(|| members.next_entry::<Digest, Digest>())
    }
}
