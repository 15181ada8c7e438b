//! Compares recorded values by their serialized form, because the values need not be `PartialEq`.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A hash of a value in MessagePack. The order of a map's or a sequence's members does not change
/// the hash, because a `HashSet` has no fixed order. A digest is never stored.
#[derive(Hash, PartialEq)]
pub(super) struct Digest(u64);

impl Digest {
    pub fn of(message_pack: &[u8]) -> Result<Self, String> {
        rmp_serde::from_slice(message_pack).map_err(|error| error.to_string())
    }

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
