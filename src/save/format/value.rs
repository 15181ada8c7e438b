//! How the game's own values go into a journal, and into messages.

use std::any::type_name;
use std::collections::BTreeMap;

use postcard::ser_flavors::Flavor;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::save::format::digest::Digest;
use crate::save::format::entry::Entry;

/// A recorded value, as the journal holds it.
#[derive(Default)]
pub(crate) struct Encoded {
    /// MessagePack, which names fields and variants, so that a changed type is noticed.
    described: Vec<u8>,
    /// Postcard, if MessagePack is not enough: it writes `Some(None)` and `Some(())` as `None`.
    nested: Option<Vec<u8>>,
}

impl Encoded {
    /// Also gives the value as a replay will read it.
    pub fn new<T: Serialize + DeserializeOwned>(value: &T) -> Result<(Self, T), String> {
        let mut encoded = Self {
            described: describe(value)?,
            nested: None,
        };
        let mut decoded = decode(&encoded.described, None)?;
        let sum = |value: &T| postcard::serialize_with_flavor(value, Sum(0)).ok();
        if sum(&decoded) != sum(value) {
            // Postcard cannot read every type back, such as an untagged enum.
            let nested = postcard::to_allocvec(value).unwrap_or_default();
            if let Ok(exact) = decode(&encoded.described, Some(&nested)) {
                (decoded, encoded.nested) = (exact, Some(nested));
            }
        }
        Ok((encoded, decoded))
    }

    pub fn from_entry(entry: Entry) -> Option<Self> {
        let (described, nested) = match entry {
            Entry::Record(described) => (described.into(), None),
            Entry::NestedRecord(described, nested) => (described.into(), Some(nested.into())),
            _ => return None,
        };
        Some(Self { described, nested })
    }

    pub fn entry(&self) -> Entry<'_> {
        match &self.nested {
            None => Entry::Record(&self.described),
            Some(nested) => Entry::NestedRecord(&self.described, nested),
        }
    }

    pub fn decode<T: Serialize + DeserializeOwned>(&self) -> Result<T, String> {
        decode(&self.described, self.nested.as_deref())
    }
}

/// Adds up a value's bytes. A lost `Some` changes that, and the order of a hash map does not.
struct Sum(u64);

impl Flavor for Sum {
    type Output = u64;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0 += u64::from(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<u64> {
        Ok(self.0)
    }
}

fn describe(value: &impl Serialize) -> Result<Vec<u8>, String> {
    rmp_serde::to_vec_named(value).map_err(|error| error.to_string())
}

fn decode<T: Serialize + DeserializeOwned>(
    described: &[u8],
    nested: Option<&[u8]>,
) -> Result<T, String> {
    let value = rmp_serde::from_slice(described).map_err(|error| error.to_string())?;
    let Some(nested) = nested else {
        return Ok(value);
    };
    // Postcard names nothing, so a skipped field or a changed type would make it read other values.
    let exact = postcard::from_bytes(nested).map_err(|error| error.to_string())?;
    match Digest::of(&describe(&exact)?)? == Digest::of(described)? {
        true => Ok(exact),
        false => Err("its nested options were saved for another type".into()),
    }
}

/// Names a state in a message. States need not be `Debug`, so the name comes from the state's
/// serialized form.
pub(crate) trait Named {
    /// Such as `Guard::Chase` for a variant, or `Guard` for anything else.
    fn name(&self) -> String;
}

impl<S: Serialize> Named for S {
    fn name(&self) -> String {
        let path = type_name::<S>().split('<').next().unwrap_or_default();
        let name = path.rsplit("::").next().unwrap_or_default();
        match variant_of(self) {
            Some(variant) => format!("{name}::{variant}"),
            None => name.into(),
        }
    }
}

/// Without field names, MessagePack writes a variant as its name, or as a map from that to its data.
fn variant_of(value: &impl Serialize) -> Option<String> {
    let bytes = rmp_serde::to_vec(value).ok()?;
    rmp_serde::from_slice(&bytes).ok().or_else(|| {
        let map: BTreeMap<String, IgnoredAny> = rmp_serde::from_slice(&bytes).ok()?;
        (map.len() == 1).then(|| map.into_keys().next())?
    })
}
