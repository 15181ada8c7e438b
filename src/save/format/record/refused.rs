//! Finds a type that must not get into a save, such as an engine's handle for an entity.

use std::any::type_name;
use std::fmt::Display;

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::{Error, NESTING_LIMIT};
use crate::runtime::lifecycle::postpone;

/// A type whose values mean something else after a load.
///
/// While this is [lent](crate::lend) to a tick or a flush, a script panics if it begins a state, hears
/// an event or records a value that holds the type.
///
/// The type is found by its name, among the types that a value's `Serialize` shows to serde. So it is not
/// found behind `#[serde(transparent)]`, as a newtype variant of an `untagged` enum, or where a
/// hand-written `Serialize` turns it into another type.
#[derive(Clone, Copy, Debug)]
pub struct RefusedType {
    name: &'static str,
    advice: &'static str,
}

impl RefusedType {
    /// Refuses `T`. The message ends with `advice`, which should name the type to use instead.
    pub fn new<T>(advice: &'static str) -> Self {
        let name = type_name::<T>();
        Self { name, advice }
    }

    /// Looks for the type in `value`.
    ///
    /// # Errors
    ///
    /// A message, if the type is found. The message begins with `role`, which says what the value
    /// is, such as "the event".
    pub fn check<T: Serialize>(self, role: impl Display, value: &T) -> Result<(), String> {
        let mut search = Search {
            name: self.name,
            depth: 0,
            is_found: false,
        };
        // The search uses an error to stop early. An error from the value's own `Serialize` is
        // ignored here too, because it is reported when the value is written.
        _ = search.visit(value);
        if !search.is_found {
            return Ok(());
        }
        let (whole, Self { name, advice }) = (type_name::<T>(), self);
        Err(format!(
            "{role} `{whole}` has a `{name}`, which cannot be saved: {advice}"
        ))
    }
}

/// Panics if a [`RefusedType`] is lent, and `value` holds that type.
#[inline]
pub(crate) fn refuse_lent_type(role: impl Display, value: &impl Serialize) {
    let lent = postpone::with(|refused: &mut RefusedType| *refused);
    if let Ok(Err(message)) = lent.map(|refused| refused.check(role, value)) {
        panic!("{message}");
    }
}

/// A serializer that writes nothing, and looks at the name of each type that it is shown.
struct Search {
    name: &'static str,
    depth: usize,
    is_found: bool,
}

impl Search {
    fn visit<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        // Type arguments count, so that an empty `Vec<Entity>` is refused as early as a full one.
        let shown = type_name::<T>();
        let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
        self.is_found |= shown.len() >= self.name.len()
            && (shown.split(|c| !is_in_path(c))).any(|path| path == self.name);
        if self.is_found || self.depth > NESTING_LIMIT {
            return Err(Error::custom("the search is over"));
        }
        self.depth += 1;
        value.serialize(&mut *self)?;
        self.depth -= 1;
        Ok(())
    }
}

/// Methods of `Serializer`, by their parameters and by what they do.
macro_rules! methods {
    (ignore: $($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<(), Error> {
            Ok(())
        }
    )*};
    (open: $($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
    (visit: $($method:ident($($type:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $type,)* value: &T) -> Result<(), Error> {
            self.visit(value)
        }
    )*};
}

impl Serializer for &mut Search {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    methods! { ignore:
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_f32(f32) serialize_f64(f64) serialize_none() serialize_unit()
        serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
    }

    methods! { open:
        serialize_seq(Option<usize>) serialize_tuple(usize) serialize_map(Option<usize>)
        serialize_tuple_struct(&str, usize) serialize_tuple_variant(&str, u32, &str, usize)
        serialize_struct(&str, usize) serialize_struct_variant(&str, u32, &str, usize)
    }

    methods! { visit:
        serialize_some() serialize_newtype_struct(&str) serialize_newtype_variant(&str, u32, &str)
    }
}

/// Implements serde's traits for the members of compound values.
macro_rules! visit_members {
    ($($trait:ident { $($method:ident($($type:ty)?))* })*) => {$(
        impl ser::$trait for &mut Search {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $type,)? value: &T) -> Result<(), Error> {
                self.visit(value)
            })*

            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

visit_members! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
