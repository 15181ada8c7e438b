//! Writes a value as tokens.
//!
//! The writer and the reader both call themselves human-readable, which is serde's default. Serde's
//! buffer for `flatten` and `untagged` always does so. A type such as `SocketAddr`, which has a
//! second form for binary formats, would otherwise be written in one form and read in the other.

use std::any::type_name;

use serde::ser::{self, Error as _, Serialize, Serializer};

use super::nesting::too_deep;
use super::{Error, NESTING_LIMIT, Token};
use crate::save::format::entry::append;

pub(super) struct Writer<'a> {
    pub bytes: Vec<u8>,
    /// The sum of the hashes of the type names that the value has shown. It is never stored. It
    /// tells apart the newtype structs `Gold(5)` and `Wood(5)`, whose tokens are equal.
    pub type_names: u64,
    /// The names of the fields whose contents add nothing to `type_names`.
    unread_fields: &'a [&'a str],
    /// How many levels are open around the next token.
    depth: usize,
}

impl<'a> Writer<'a> {
    pub fn write(value: &impl Serialize, unread_fields: &'a [&'a str]) -> Result<Self, String> {
        let mut writer = Self {
            // Most values fit, so the buffer seldom has to grow.
            bytes: Vec::with_capacity(64),
            type_names: 0,
            unread_fields,
            depth: 0,
        };
        value.serialize(&mut writer).map_err(|it| it.to_string())?;
        Ok(writer)
    }

    #[inline]
    fn token(&mut self, token: Token) -> Result<(), Error> {
        append(&mut self.bytes, &token);
        Ok(())
    }

    /// Adds a type's name to `type_names`. The hash is FNV-1a.
    #[inline]
    fn named(&mut self, name: &str) -> &mut Self {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = name.bytes().fold(0xcbf2_9ce4_8422_2325, mix);
        self.type_names = self.type_names.wrapping_add(hash);
        self
    }

    #[inline]
    fn open(&mut self, token: Token) -> Result<&mut Self, Error> {
        self.depth += 1;
        if self.depth > NESTING_LIMIT {
            return Err(Error::custom(too_deep()));
        }
        self.token(token)?;
        Ok(self)
    }

    /// Opens the `Map` around a variant that has data, and writes the variant's name as its key.
    fn open_variant(&mut self, name: &str, variant: &str) -> Result<&mut Self, Error> {
        self.named(name).open(Token::Map)?;
        self.token(Token::Str(variant))?;
        Ok(self)
    }

    #[inline]
    fn close(&mut self, levels: usize) -> Result<(), Error> {
        self.depth -= levels;
        (0..levels).try_for_each(|_| self.token(Token::End))
    }
}

macro_rules! write_tokens {
    ($($method:ident($type:ty) => $token:ident,)*) => {$(
        fn $method(self, value: $type) -> Result<(), Error> {
            self.token(Token::$token(value))
        }
    )*};
}

impl Serializer for &mut Writer<'_> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    write_tokens! {
        serialize_bool(bool) => Bool,
        serialize_u8(u8) => U8,
        serialize_u16(u16) => U16,
        serialize_u32(u32) => U32,
        serialize_u64(u64) => U64,
        serialize_u128(u128) => U128,
        serialize_i8(i8) => I8,
        serialize_i16(i16) => I16,
        serialize_i32(i32) => I32,
        serialize_i64(i64) => I64,
        serialize_i128(i128) => I128,
        serialize_f32(f32) => F32,
        serialize_f64(f64) => F64,
        serialize_char(char) => Char,
        serialize_str(&str) => Str,
        serialize_bytes(&[u8]) => Bytes,
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.token(Token::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self.open(Token::Some)?)?;
        self.depth -= 1;
        Ok(())
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.token(Token::Unit)
    }

    fn serialize_unit_struct(self, name: &str) -> Result<(), Error> {
        self.named(name).token(Token::Unit)
    }

    fn serialize_unit_variant(self, name: &str, _: u32, variant: &str) -> Result<(), Error> {
        self.named(name).token(Token::Str(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.named(name))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<(), Error> {
        value.serialize(self.open_variant(name, variant)?)?;
        self.close(1)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        self.open(Token::List)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        self.open(Token::Tuple)
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Result<Self, Error> {
        self.named(name).open(Token::Tuple)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Self, Error> {
        self.open_variant(name, variant)?.open(Token::Tuple)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        self.open(Token::Map)
    }

    fn serialize_struct(self, name: &str, _: usize) -> Result<Self, Error> {
        self.named(name).open(Token::Map)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Self, Error> {
        self.open_variant(name, variant)?.open(Token::Map)
    }
}

/// Implements one of serde's traits for the members of a compound value. `closes` is how many
/// levels the value has opened.
macro_rules! write_members {
    ($trait:ident, closes: $levels:literal, $($methods:tt)*) => {
        impl ser::$trait for &mut Writer<'_> {
            type Ok = ();
            type Error = Error;

            $($methods)*

            fn end(self) -> Result<(), Error> {
                self.close($levels)
            }
        }
    };
}

macro_rules! plain_member {
    ($method:ident) => {
        fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
            value.serialize(&mut **self)
        }
    };
}

/// Writes a field that has no name. The name of the field's type is added to `type_names` instead.
/// If a skipped field makes the later fields shift, the value that is read back shows other types.
macro_rules! numbered_field {
    () => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
            value.serialize(self.named(type_name::<T>()))
        }
    };
}

macro_rules! named_field {
    () => {
        fn serialize_field<T: Serialize + ?Sized>(
            &mut self,
            name: &'static str,
            value: &T,
        ) -> Result<(), Error> {
            self.token(Token::Str(name))?;
            let type_names = self.type_names;
            value.serialize(&mut **self)?;
            if self.unread_fields.contains(&name) {
                self.type_names = type_names;
            }
            Ok(())
        }
    };
}

write_members!(SerializeSeq, closes: 1, plain_member!(serialize_element););
write_members!(SerializeTuple, closes: 1, plain_member!(serialize_element););
write_members!(SerializeTupleStruct, closes: 1, numbered_field!(););
write_members!(SerializeTupleVariant, closes: 2, numbered_field!(););
write_members!(SerializeMap, closes: 1, plain_member!(serialize_key); plain_member!(serialize_value););
write_members!(SerializeStruct, closes: 1, named_field!(););
write_members!(SerializeStructVariant, closes: 2, named_field!(););
