//! Lists the variants and fields of a type, by watching what its `Deserialize` asks for.
//!
//! Size and alignment miss the most common edits of a state: a new variant, or a `u32` that becomes an
//! `f32`. The new code would misread the states that are in memory. An outline shows such edits.
//!
//! A *walk* deserializes one made-up value, and so sees one variant of each enum that it meets. Every
//! other variant gets a walk of its own. A walk stops early where the type rejects a made-up value, or
//! needs a format that describes itself. Edits beyond that point are not seen.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::value::{Error, U32Deserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use crate::save::script::catch;

/// From this depth on, options and collections are empty, so that a walk gets out of a recursive type.
const FULL_DEPTH: u32 = 12;

/// A walk stops at this depth, which only a recursive enum reaches.
const DEPTH_LIMIT: u32 = 32;

/// A walk stops when it has noted this many requests.
const REQUEST_LIMIT: usize = 10_000;

type Names = &'static [&'static str];

/// One call of a `Deserializer`: its kind, the type's name, the names of the fields or variants, and
/// the length.
type Request = (&'static str, &'static str, Names, usize);

/// An enum's name, and the names of its variants.
type Enum = (&'static str, Names);

/// The requests of each walk.
pub(super) type Outline = Vec<Vec<Request>>;

pub(super) fn outline_of<T: DeserializeOwned>() -> Outline {
    let (mut outline, mut known) = (Vec::new(), BTreeSet::new());
    let mut to_walk = vec![BTreeMap::new()];
    while let Some(choices) = to_walk.pop() {
        let mut walk = Walk {
            choices,
            requests: Vec::new(),
            depth: 0,
        };
        _ = catch(|| T::deserialize(&mut walk).map(drop));
        for &(kind, name, variants, _) in &walk.requests {
            if kind == "enum" && known.insert((name, variants)) {
                to_walk.extend((1..variants.len() as u32).map(|variant| {
                    let mut choices = walk.choices.clone();
                    choices.insert((name, variants), variant);
                    choices
                }));
            }
        }
        outline.push(walk.requests);
    }
    outline
}

struct Walk {
    /// The variant that this walk takes of each enum. An enum that is not listed gets its first.
    choices: BTreeMap<Enum, u32>,
    requests: Vec<Request>,
    depth: u32,
}

impl Walk {
    /// Notes `request`, and has `answer` serve it one level deeper.
    fn serve<T>(
        &mut self,
        request: Request,
        answer: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.depth == DEPTH_LIMIT || self.requests.len() == REQUEST_LIMIT {
            return Err(Error::custom("the type is too large"));
        }
        self.requests.push(request);
        self.depth += 1;
        let result = answer(self);
        self.depth -= 1;
        result
    }

    /// Serves a request with as many values as the request's length.
    fn serve_items<'de, V: Visitor<'de>>(
        &mut self,
        request: Request,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.serve(request, |walk| visitor.visit_seq(Items(walk, request.3)))
    }

    fn is_shallow(&self) -> bool {
        self.depth < FULL_DEPTH
    }
}

/// Defines methods of `Deserializer` that answer with one plain value. Numbers are 1, which a
/// `NonZero` accepts too.
macro_rules! plain_values {
    ($($method:ident => $visit:ident($($value:expr)?),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.serve((stringify!($method), "", &[], 0), |_| visitor.$visit($($value)?))
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Walk {
    type Error = Error;

    plain_values! {
        deserialize_any => visit_unit(),
        deserialize_ignored_any => visit_unit(),
        deserialize_unit => visit_unit(),
        deserialize_bool => visit_bool(true),
        deserialize_i8 => visit_i8(1),
        deserialize_i16 => visit_i16(1),
        deserialize_i32 => visit_i32(1),
        deserialize_i64 => visit_i64(1),
        deserialize_i128 => visit_i128(1),
        deserialize_u8 => visit_u8(1),
        deserialize_u16 => visit_u16(1),
        deserialize_u32 => visit_u32(1),
        deserialize_u64 => visit_u64(1),
        deserialize_u128 => visit_u128(1),
        deserialize_f32 => visit_f32(1.0),
        deserialize_f64 => visit_f64(1.0),
        deserialize_char => visit_char('1'),
        deserialize_str => visit_str("1"),
        deserialize_string => visit_str("1"),
        deserialize_identifier => visit_str("1"),
        deserialize_bytes => visit_bytes(&[]),
        deserialize_byte_buf => visit_bytes(&[]),
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.serve(("option", "", &[], 0), |walk| match walk.is_shallow() {
            true => visitor.visit_some(walk),
            false => visitor.visit_none(),
        })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.serve_items(("seq", "", &[], self.is_shallow().into()), visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let len = self.is_shallow().into();
        self.serve(("map", "", &[], len), |walk| {
            visitor.visit_map(Items(walk, len))
        })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.serve_items(("tuple", "", &[], len), visitor)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.serve(("struct", name, &[], 0), |_| visitor.visit_unit())
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.serve(("struct", name, &[], 1), |walk| {
            visitor.visit_newtype_struct(walk)
        })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.serve_items(("struct", name, &[], len), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.serve_items(("struct", name, fields, fields.len()), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let index = self.choices.get(&(name, variants)).copied().unwrap_or(0);
        self.serve(("enum", name, variants, 0), |walk| {
            visitor.visit_enum(Variant(walk, index))
        })
    }
}

/// A sequence or a map, and how many items it has left.
struct Items<'a>(&'a mut Walk, usize);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let Some(left) = self.1.checked_sub(1) else {
            return Ok(None);
        };
        self.1 = left;
        seed.deserialize(&mut *self.0).map(Some)
    }
}

impl<'de> MapAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(&mut *self.0)
    }
}

/// The variant with this index.
struct Variant<'a>(&'a mut Walk, u32);

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self), Error> {
        Ok((
            seed.deserialize(U32Deserializer::<Error>::new(self.1))?,
            self,
        ))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self.0)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_struct("", fields, visitor)
    }
}

#[cfg(test)]
#[allow(dead_code)]
mod tests {
    use std::num::NonZeroU8;

    use super::*;

    /// The outline of the type `Top`, among these definitions.
    macro_rules! outline {
        ($($definition:item)*) => {{
            $(#[derive(serde::Deserialize)] $definition)*
            outline_of::<Top>()
        }};
    }

    #[test]
    fn each_edit_gives_another_outline() {
        let edits = [
            outline! { enum Top { A, B(u32) } },
            outline! { enum Top { A, B(f32) } },
            outline! { enum Top { B(u32), A } },
            outline! { enum Top { A, B(u32), C } },
            outline! { enum Top { A, B(u16, u16) } },
            outline! { enum Top { A, B { x: u16, y: u16 } } },
            outline! { enum Top { A, B { y: u16, x: u16 } } },
            outline! { struct Top(NonZeroU8, String, Vec<u32>); },
            outline! { struct Top(NonZeroU8, String, Vec<i32>); },
            outline! { struct Top(BTreeMap<u8, Option<u32>>); },
            outline! { struct Top(BTreeMap<u8, Option<f32>>); },
            outline! { enum Top { A, B(Vec<Inner>) } enum Inner { A, B(u8) } },
            outline! { enum Top { A, B(Vec<Inner>) } enum Inner { A, B(bool) } },
            outline! { struct Top(Vec<Top>, Option<Box<Top>>, u8); },
            outline! { struct Top(Vec<Top>, Option<Box<Top>>, i8); },
            outline! { enum Top { A(Box<Top>), B(u8) } },
            outline! { enum Top { A(Box<Top>), B(i8) } },
        ];
        assert_eq!(edits.iter().collect::<BTreeSet<_>>().len(), edits.len());
    }

    #[test]
    fn the_same_definitions_give_the_same_outline() {
        assert_eq!(
            outline! { enum Top { A, B(Vec<Top>), C { x: f32 } } },
            outline! { enum Top { A, B(Vec<Top>), C { x: f32 } } },
        );
    }
}
