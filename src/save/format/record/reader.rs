//! Reads a value from tokens.

use std::any::type_name;

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error as _, IntoDeserializer,
    MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde::{Deserialize, forward_to_deserialize_any};

use super::{Error, Token, nesting};

/// The bytes of the tokens that are looked for most, which are compared without decoding.
const NONE: u8 = 1;
const SOME: u8 = 2;
const TUPLE: u8 = 20;
const END: u8 = 22;

pub(super) struct Reader<'de> {
    rest: &'de [u8],
    /// True if the value has just been written by the type that now reads it. Too few fields for a
    /// tuple struct then mean that the struct skipped a field when it was written. In a value from a
    /// save, too few fields mean that a patch has added a field to the struct.
    is_new_value: bool,
    /// The bytes from the start of the last key that was read from a map.
    key: &'de [u8],
    /// The names of the fields whose values the type has passed over, as `skip_deserializing` does.
    unread_fields: Vec<&'de str>,
}

impl<'de> Reader<'de> {
    pub fn of_saved_value(tokens: &'de [u8]) -> Self {
        Self {
            rest: tokens,
            is_new_value: false,
            key: &[],
            unread_fields: Vec::new(),
        }
    }

    pub fn of_new_value(tokens: &'de [u8]) -> Self {
        Self {
            is_new_value: true,
            ..Self::of_saved_value(tokens)
        }
    }

    pub fn read<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        nesting::deserialize(self)
    }

    pub fn rest(&self) -> &'de [u8] {
        self.rest
    }

    pub fn unread_fields(&self) -> &[&'de str] {
        &self.unread_fields
    }

    fn split(&self) -> Result<(Token<'de>, &'de [u8]), Error> {
        postcard::take_from_bytes(self.rest).map_err(|_| Error::custom("its bytes are damaged"))
    }

    pub fn peek(&self) -> Result<Token<'de>, Error> {
        Ok(self.split()?.0)
    }

    pub fn next(&mut self) -> Result<Token<'de>, Error> {
        let token;
        (token, self.rest) = self.split()?;
        Ok(token)
    }

    /// Moves past the next token if it is the one whose byte is `expected`, and returns whether it was.
    #[inline]
    fn take(&mut self, expected: u8) -> bool {
        let rest = self.rest.strip_prefix(&[expected]);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    #[inline]
    fn is_at_end(&self) -> bool {
        self.rest.first() == Some(&END)
    }

    /// Moves past the `End` of `value`.
    fn close<T>(&mut self, value: T) -> Result<T, Error> {
        match self.take(END) {
            true => Ok(value),
            false => Err(Error::custom(
                "it has more members than the type reads, or is cut short",
            )),
        }
    }

    /// Reads a token that is a whole value. This is a separate function to keep the stack frame of
    /// `deserialize_any` small, because that frame is repeated for each level of nesting.
    fn visit_single<V: Visitor<'de>>(token: Token<'de>, visitor: V) -> Result<V::Value, Error> {
        match token {
            Token::Unit => visitor.visit_unit(),
            Token::None => visitor.visit_none(),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::U8(value) => visitor.visit_u8(value),
            Token::U16(value) => visitor.visit_u16(value),
            Token::U32(value) => visitor.visit_u32(value),
            Token::U64(value) => visitor.visit_u64(value),
            Token::U128(value) => visitor.visit_u128(value),
            Token::I8(value) => visitor.visit_i8(value),
            Token::I16(value) => visitor.visit_i16(value),
            Token::I32(value) => visitor.visit_i32(value),
            Token::I64(value) => visitor.visit_i64(value),
            Token::I128(value) => visitor.visit_i128(value),
            Token::F32(value) => visitor.visit_f32(value),
            Token::F64(value) => visitor.visit_f64(value),
            Token::Char(value) => visitor.visit_char(value),
            Token::Str(value) => visitor.visit_borrowed_str(value),
            Token::Bytes(value) => visitor.visit_borrowed_bytes(value),
            Token::Some | Token::List | Token::Tuple | Token::Map | Token::End => {
                Err(Error::custom("a value is missing"))
            }
        }
    }

    /// Reads the fields of a tuple struct or of a tuple variant.
    fn visit_fields<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        if !(self.is_new_value && self.take(TUPLE)) {
            return self.deserialize_any(visitor);
        }
        let value = visitor.visit_seq(NewFields {
            reader: self,
            last_type: None,
        })?;
        self.close(value)
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = match self.next()? {
            Token::List | Token::Tuple => visitor.visit_seq(&mut *self)?,
            Token::Map => visitor.visit_map(&mut *self)?,
            Token::Some => return visitor.visit_some(self),
            token => return Reader::visit_single(token, visitor),
        };
        self.close(value)
    }

    /// A value with no `Some` before it is accepted too, so that a patch may make a field optional.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.take(NONE) {
            return visitor.visit_none();
        }
        self.take(SOME);
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.visit_fields(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.next()? {
            Token::Str(variant) => visitor.visit_enum(variant.into_deserializer()),
            Token::Map => {
                let value = visitor.visit_enum(&mut *self)?;
                self.close(value)
            }
            _ => Err(Error::custom("it is not a variant of an enum")),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let key = postcard::from_bytes(std::mem::take(&mut self.key));
        if let (Ok(Token::Str(field)), true) = (key, self.is_new_value) {
            self.unread_fields.push(field);
        }
        let mut open_levels = 0_usize;
        loop {
            match self.next()? {
                Token::Some => continue,
                Token::List | Token::Tuple | Token::Map => open_levels += 1,
                Token::End if open_levels == 0 => return Err(Error::custom("a value is missing")),
                Token::End => open_levels -= 1,
                _ => {}
            }
            if open_levels == 0 {
                return visitor.visit_unit();
            }
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple map struct identifier
    }
}

impl<'de> SeqAccess<'de> for Reader<'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        if self.is_at_end() {
            return Ok(None);
        }
        seed.deserialize(self).map(Some)
    }
}

/// The fields of a tuple struct that has just been written.
///
/// If both fields of `Pair(Option<u8>, Option<u8>)` are skipped when they are `None`, then
/// `Pair(None, Some(9))` and `Pair(Some(9), None)` have equal tokens. Both are read back as
/// `Pair(Some(9), None)`, and writing that again gives the same tokens, so `encode` could not
/// notice the change. Reading therefore fails if a field is missing, and has the same type as the
/// last field that was read.
struct NewFields<'a, 'de> {
    reader: &'a mut Reader<'de>,
    /// The type of the last field that was read.
    last_type: Option<&'static str>,
}

impl<'de> SeqAccess<'de> for NewFields<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let field = self.reader.next_element_seed(seed)?;
        let this_type = Some(type_name::<T::Value>());
        if field.is_some() {
            self.last_type = this_type;
        } else if self.last_type == this_type {
            return Err(Error::custom(
                "a tuple struct has skipped a field, as `skip_serializing_if` does, and nothing \
                 shows which field that was. Give the fields names",
            ));
        }
        Ok(field)
    }
}

impl<'de> MapAccess<'de> for Reader<'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        if self.is_at_end() {
            return Ok(None);
        }
        self.key = self.rest;
        seed.deserialize(self).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(self)
    }
}

impl<'de> EnumAccess<'de> for &mut Reader<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self), Error> {
        Ok((seed.deserialize(&mut *self)?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Reader<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.visit_fields(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_any(visitor)
    }
}
