//! How the value of a `cx.record` is stored in a journal.
//!
//! # Ground rules
//!
//! - **A value is a series of [`Token`]s, which keep all of serde's data model.** JSON, MessagePack
//!   and CBOR write `Some(None)` as `None`. Postcard names no fields, so it cannot read an untagged
//!   enum or notice a changed type. Tokens have neither fault.
//! - **A record is exact, or it is refused.** [`encode`] reads the value back, writes it a second
//!   time, and compares. That catches a type whose own serde attributes lose information.
//! - **Nesting is limited** to [`NESTING_LIMIT`], so that a forged save cannot overflow the stack.
//!
//! # Files
//!
//! | File | Holds |
//! |---|---|
//! | `writer.rs` | The `Serializer` that writes tokens |
//! | `reader.rs` | The `Deserializer` that reads tokens |
//! | `nesting.rs` | The limit, as a wrapper around any `Deserializer` |
//! | `refused.rs` | The search for a type that an engine's plugin keeps out of saves |
//!
//! # A worked case
//!
//! `Loot { gold: Some(5_u8) }` is written as `Map`, `Str("gold")`, `Some`, `U8(5)`, `End`. A later
//! build makes `gold` an `Option<u32>`, and adds a field with a default. That build still reads the
//! tokens, because serde finds fields by name and widens numbers.

pub(super) mod nesting;
mod reader;
pub(crate) mod refused;
mod writer;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::reader::Reader;
use self::writer::Writer;
use crate::save::format::entry::Entry;
use crate::save::format::version_1;

/// How deeply the value of a [`cx.record`](crate::save::Cx::record) may be nested.
///
/// Each struct, tuple, collection, enum and `Some` around a part of the value is one level. A live
/// script panics at a deeper value, and a load refuses a save that has one.
pub const NESTING_LIMIT: usize = 256;

/// An error that is only a message.
type Error = serde::de::value::Error;

/// One piece of a value. Tokens are stored in postcard's encoding, so this enum is part of the save
/// format: never change or move a variant.
///
/// A struct is a `Map` from the names of its fields. A variant of an enum is its name as a `Str` if
/// it has no data, and otherwise a `Map` from its name to its data. Serde expects those shapes when
/// it buffers a value for `flatten`, `tag` or `untagged`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Token<'a> {
    Unit,
    None,
    /// Followed by one value.
    Some,
    Bool(bool),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    U128(u128),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    I128(i128),
    F32(f32),
    F64(f64),
    Char(char),
    Str(&'a str),
    Bytes(&'a [u8]),
    /// A collection, such as a `Vec` or a set. Followed by its values, and `End`.
    List,
    /// Followed by its values, and `End`.
    Tuple,
    /// Followed by keys and values in turn, and `End`.
    Map,
    End,
}

/// Writes a value. Also returns the value as a replay will read it.
pub(crate) fn encode<T: Serialize + DeserializeOwned>(value: &T) -> Result<(Vec<u8>, T), String> {
    let written = Writer::write(value, &[])?;
    let mut reader = Reader::of_new_value(&written.bytes);
    let decoded: T = reader.read()?;

    // A field that the type never reads, as with `skip_deserializing`, is allowed to differ. So are
    // the types inside that field.
    let unread = reader.unread_fields();
    let rewritten = Writer::write(&decoded, unread)?;
    let has_same_types = match unread.is_empty() {
        true => written.type_names == rewritten.type_names,
        false => Writer::write(value, unread)?.type_names == rewritten.type_names,
    };
    let has_same_data = written.bytes == rewritten.bytes
        || digest(&mut Reader::of_saved_value(&written.bytes), unread)
            == digest(&mut Reader::of_saved_value(&rewritten.bytes), unread);
    if !(has_same_types && has_same_data) {
        return Err(
            "it comes back as another value. Look for `skip_serializing_if` in a tuple \
                    struct, or for variants of an `untagged` enum that serde cannot tell apart"
                .into(),
        );
    }
    Ok((written.bytes, decoded))
}

/// Reads the value of an entry for which [`Entry::is_record`] holds.
pub(crate) fn decode<T: Serialize + DeserializeOwned>(entry: Entry) -> Result<T, String> {
    match entry {
        Entry::Record(tokens) => Reader::of_saved_value(tokens).read(),
        _ => version_1::decode_record(entry),
    }
}

/// A hash of the next value, or `None` at an `End`. The order within a `List` or a `Map` does not
/// count, because a `HashSet` or a `HashMap` has another order each time that it is read.
fn digest(reader: &mut Reader, unread_fields: &[&str]) -> Option<u64> {
    let before = reader.rest();
    let token = reader.next().ok().filter(|token| *token != Token::End)?;
    let mut hasher = DefaultHasher::new();
    before[..before.len() - reader.rest().len()].hash(&mut hasher);
    let mut sum = 0_u64;
    match token {
        Token::Some => digest(reader, unread_fields).hash(&mut hasher),
        Token::Tuple => {
            while let Some(member) = digest(reader, unread_fields) {
                member.hash(&mut hasher);
            }
        }
        Token::List => {
            while let Some(member) = digest(reader, unread_fields) {
                sum = sum.wrapping_add(member);
            }
        }
        Token::Map => loop {
            let is_unread =
                matches!(reader.peek(), Ok(Token::Str(key)) if unread_fields.contains(&key));
            let Some(key) = digest(reader, unread_fields) else {
                break;
            };
            let mut pair = DefaultHasher::new();
            (key, digest(reader, unread_fields)).hash(&mut pair);
            sum = sum.wrapping_add(if is_unread { 0 } else { pair.finish() });
        },
        _ => {}
    }
    sum.hash(&mut hasher);
    Some(hasher.finish())
}
