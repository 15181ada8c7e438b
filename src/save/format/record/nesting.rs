//! Limits how deeply a `Deserializer` may recurse, whatever its format.
//!
//! Serde reads a recursive type by recursion, so a forged value could overflow the stack. Each
//! object that takes part in the reading is wrapped in [`Limited`], which forwards every call and
//! counts the levels.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::NESTING_LIMIT;

pub(super) fn too_deep() -> String {
    format!("it is nested more than {NESTING_LIMIT} levels deep, which is the limit")
}

/// Reads a `T`, unless the value is nested past the limit.
pub(crate) fn deserialize<'de, T: Deserialize<'de>>(
    deserializer: impl Deserializer<'de>,
) -> Result<T, String> {
    let is_exceeded = &Cell::new(false);
    let depth = Depth {
        levels: 0,
        is_exceeded,
    };
    T::deserialize(Limited(deserializer, depth)).map_err(|error| match is_exceeded.get() {
        true => too_deep(),
        false => error.to_string(),
    })
}

#[derive(Clone, Copy)]
struct Depth<'a> {
    /// How many levels are open.
    levels: usize,
    /// The limit has been passed. The error cannot say so, because postcard drops its message.
    is_exceeded: &'a Cell<bool>,
}

impl Depth<'_> {
    fn deeper<E: Error>(mut self) -> Result<Self, E> {
        self.levels += 1;
        if self.levels > NESTING_LIMIT {
            self.is_exceeded.set(true);
            return Err(E::custom(too_deep()));
        }
        Ok(self)
    }
}

struct Limited<'a, T>(T, Depth<'a>);

/// Forwards methods whose last argument is a visitor.
macro_rules! forward_with_visitor {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(
            self,
            $($argument: $type,)*
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            self.0.$method($($argument,)* Limited(visitor, self.1))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Limited<'_, D> {
    type Error = D::Error;

    forward_with_visitor! {
        deserialize_any() deserialize_ignored_any() deserialize_identifier() deserialize_bool()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_f32() deserialize_f64() deserialize_char() deserialize_str()
        deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_option()
        deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(len: usize)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }
}

/// Forwards a visitor's methods for values that contain no other value.
macro_rules! forward_single {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        fn $method<E: Error>(self $(, $value: $type)?) -> Result<V::Value, E> {
            self.0.$method($($value)?)
        }
    )*};
}

/// Forwards a visitor's methods that open a level.
macro_rules! forward_deeper {
    ($($method:ident($trait:ident))*) => {$(
        fn $method<A: $trait<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
            self.0.$method(Limited(inner, self.1.deeper()?))
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Limited<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    forward_single! {
        visit_unit() visit_none() visit_bool(value: bool) visit_char(value: char)
        visit_u8(value: u8) visit_u16(value: u16) visit_u32(value: u32) visit_u64(value: u64)
        visit_i8(value: i8) visit_i16(value: i16) visit_i32(value: i32) visit_i64(value: i64)
        visit_u128(value: u128) visit_i128(value: i128) visit_f32(value: f32) visit_f64(value: f64)
        visit_str(value: &str) visit_borrowed_str(value: &'de str) visit_string(value: String)
        visit_bytes(value: &[u8]) visit_borrowed_bytes(value: &'de [u8])
        visit_byte_buf(value: Vec<u8>)
    }

    forward_deeper! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }
}

impl<'de, T: DeserializeSeed<'de>> DeserializeSeed<'de> for Limited<'_, T> {
    type Value = T::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T::Value, D::Error> {
        self.0.deserialize(Limited(deserializer, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, A::Error> {
        self.0.next_element_seed(Limited(seed, self.1))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        self.0.next_key_seed(Limited(seed, self.1))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(Limited(seed, self.1))
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Limited<'a, A> {
    type Error = A::Error;
    type Variant = Limited<'a, A::Variant>;

    fn variant_seed<V: DeserializeSeed<'de>>(
        self,
        seed: V,
    ) -> Result<(V::Value, Self::Variant), A::Error> {
        let (name, data) = self.0.variant_seed(Limited(seed, self.1))?;
        Ok((name, Limited(data, self.1)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Limited<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, A::Error> {
        self.0.newtype_variant_seed(Limited(seed, self.1))
    }

    forward_with_visitor! {
        tuple_variant(len: usize)
        struct_variant(fields: &'static [&'static str])
    }
}
