//! A save as serde sees it: a struct of a version, the journals, the states and the events.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::{self, SerializeStruct};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::save::format::error::{LoadError, damaged};
use crate::save::format::saved::Save;
use crate::save::format::{Parts, pack, unpack};
use crate::save::{FORMAT_VERSION, Saveable};

/// The version is the first field, even if a tool sorts the fields by name. So a reader knows the
/// version before it reads the other fields.
const FIELDS: &[&str] = &[VERSION, JOURNALS, STATES, EVENTS];
const VERSION: &str = "corotick_save_version";
const JOURNALS: &str = "journals";
const STATES: &str = "states";
const EVENTS: &str = "events";

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Field {
    CorotickSaveVersion,
    Journals,
    States,
    Events,
    #[serde(other)]
    Other,
}

impl<S: Saveable> Serialize for Save<S> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        let parts = pack(self.0.as_ref().map_err(ser::Error::custom)?);
        let mut save = serializer.serialize_struct("Save", FIELDS.len())?;
        save.serialize_field(VERSION, &parts.version)?;
        save.serialize_field(JOURNALS, &Bytes(parts.journals))?;
        save.serialize_field(STATES, &parts.states)?;
        save.serialize_field(EVENTS, &parts.events)?;
        save.end()
    }
}

impl<'de, S: Saveable> Deserialize<'de> for Save<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parts = deserializer.deserialize_struct("Save", FIELDS, PartsVisitor(PhantomData))?;
        Ok(Self(parts.and_then(unpack).map(Arc::new)))
    }
}

fn check_version(version: u32) -> Result<(), LoadError> {
    match version {
        0 => Err(damaged("its format version is 0, which never existed")),
        1..=FORMAT_VERSION => Ok(()),
        _ => Err(LoadError::NewerVersion { version }),
    }
}

/// Reads the four fields: as a sequence from a format such as postcard, or as a map from a format
/// such as JSON.
struct PartsVisitor<S>(PhantomData<S>);

impl<'de, S: Saveable> Visitor<'de> for PartsVisitor<S> {
    type Value = Result<Parts<S, S::Event>, LoadError>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a corotick save")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let missing = <A::Error as de::Error>::missing_field;
        let version = fields.next_element()?.ok_or_else(|| missing(VERSION))?;
        if let Err(error) = check_version(version) {
            // A self-describing format fails unless the remaining fields are read. A format such as
            // postcard cannot skip a field and returns an error, which is ignored.
            while let Ok(Some(IgnoredAny)) = fields.next_element() {}
            return Ok(Err(error));
        }
        let Bytes(journals) = fields.next_element()?.ok_or_else(|| missing(JOURNALS))?;
        let states = fields.next_element_seed(AtMost(journals.len(), PhantomData))?;
        let events = fields.next_element_seed(AtMost(journals.len(), PhantomData))?;
        Ok(Ok(Parts {
            version,
            journals,
            states: states.ok_or_else(|| missing(STATES))?,
            events: events.ok_or_else(|| missing(EVENTS))?,
        }))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let (mut version, mut journals, mut states, mut events) = (None, None, None, None);
        while let Some(field) = fields.next_key()? {
            match field {
                Field::CorotickSaveVersion => read_once(&mut fields, VERSION, &mut version)?,
                Field::Journals => read_once(&mut fields, JOURNALS, &mut journals)?,
                Field::States => read_once(&mut fields, STATES, &mut states)?,
                Field::Events => read_once(&mut fields, EVENTS, &mut events)?,
                Field::Other => _ = fields.next_value::<IgnoredAny>()?,
            }
            if let Some(Err(error)) = version.map(check_version) {
                while let Some((IgnoredAny, IgnoredAny)) = fields.next_entry()? {}
                return Ok(Err(error));
            }
        }
        let missing = <A::Error as de::Error>::missing_field;
        let version = version.ok_or_else(|| missing(VERSION))?;
        let Bytes(journals) = journals.ok_or_else(|| missing(JOURNALS))?;
        Ok(Ok(Parts {
            version,
            journals,
            states: states.ok_or_else(|| missing(STATES))?,
            events: events.ok_or_else(|| missing(EVENTS))?,
        }))
    }
}

fn read_once<'de, A: MapAccess<'de>, T: Deserialize<'de>>(
    fields: &mut A,
    name: &'static str,
    value: &mut Option<T>,
) -> Result<(), A::Error> {
    match value.replace(fields.next_value()?) {
        None => Ok(()),
        Some(_) => Err(de::Error::duplicate_field(name)),
    }
}

/// Reads a list of at most this many items. In postcard a `()` takes no bytes, so a damaged length
/// could otherwise keep the reader busy for ever.
struct AtMost<T>(usize, PhantomData<T>);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for AtMost<T> {
    type Value = Vec<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<T>, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for AtMost<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("as many states or events as the save's journals tell of")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            if list.len() == self.0 {
                return Err(de::Error::invalid_length(list.len() + 1, &self));
            }
            list.push(item);
        }
        Ok(list)
    }
}

/// The packed part of a save. A text format gets base64, which survives tools that reformat numbers
/// or white space.
struct Bytes(Vec<u8>);

impl Serialize for Bytes {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&BASE64.encode(&self.0))
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_string(BytesVisitor)
        } else {
            deserializer.deserialize_byte_buf(BytesVisitor)
        }
    }
}

struct BytesVisitor;

impl Visitor<'_> for BytesVisitor {
    type Value = Bytes;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a save's journals, as base64 or bytes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Bytes, E> {
        let damage = |error| format!("the save is damaged: its journals are not base64: {error}");
        (BASE64.decode(text).map(Bytes)).map_err(|error| E::custom(damage(error)))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Bytes, E> {
        Ok(Bytes(bytes.into()))
    }

    fn visit_byte_buf<E: de::Error>(self, bytes: Vec<u8>) -> Result<Bytes, E> {
        Ok(Bytes(bytes))
    }
}
