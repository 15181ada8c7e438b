//! The name and the fields of a state, for messages and snapshots.
//!
//! States need not be `Debug`, so the text comes from their `Serialize`. It looks like what a derived
//! `Debug` prints, as in `Guard::Chase { target: 3 }`.

use std::any::type_name;
use std::fmt::{self, Error, Write};

use serde::ser::{self, Serialize, Serializer};

/// The text of a state's fields is cut off after so many bytes. The rest of the state is not visited.
const LONGEST_FIELDS: usize = 80;

pub(crate) trait Named {
    /// The name, such as `Guard::Chase` for a variant, or `Guard` for anything else. After it comes
    /// the text that follows the name, such as ` { target: 3 }` or `(3)`.
    fn name_and_fields(&self) -> (String, String);

    fn name(&self) -> String {
        self.name_and_fields().0
    }
}

impl<S: Serialize> Named for S {
    fn name_and_fields(&self) -> (String, String) {
        let path = type_name::<S>().split('<').next().unwrap_or_default();
        let mut printer = Printer {
            name: path.rsplit("::").next().unwrap_or_default().into(),
            fields: String::new(),
            has_met_name: false,
        };
        if self.serialize(&mut printer).is_err() {
            printer.fields += "..";
        }
        match printer.has_met_name {
            true => (printer.name, printer.fields),
            false => (printer.name, format!("({})", printer.fields)),
        }
    }
}

struct Printer {
    name: String,
    fields: String,
    /// Set if the state as a whole is a struct or a variant, and not a number or a list.
    has_met_name: bool,
}

/// Writing fails once the fields are too long, which ends the serializing.
impl Write for Printer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let mut end = text.len().min(LONGEST_FIELDS - self.fields.len());
        while !text.is_char_boundary(end) {
            end -= 1;
        }
        self.fields += &text[..end];
        (end == text.len()).then_some(()).ok_or(Error)
    }
}

impl Printer {
    /// Whether the next value is the state as a whole.
    fn is_at_top(&self) -> bool {
        self.fields.is_empty() && !self.has_met_name
    }

    /// Writes the name of a struct. The name of the state's own struct is in `name` already.
    fn struct_name(&mut self, name: &str) -> Result<&mut Self, Error> {
        match self.is_at_top() {
            true => self.has_met_name = true,
            false => self.write_str(name)?,
        }
        Ok(self)
    }

    fn variant_name(&mut self, variant: &str) -> Result<&mut Self, Error> {
        if self.is_at_top() {
            self.name.extend(["::", variant]);
        }
        self.struct_name(variant)
    }

    fn open(&mut self, open: &str, close: &'static str) -> Result<List<'_>, Error> {
        self.write_str(open)?;
        Ok(List {
            printer: self,
            separator: "",
            close,
        })
    }

    fn in_parentheses(&mut self, value: &(impl Serialize + ?Sized)) -> fmt::Result {
        self.write_str("(")?;
        value.serialize(&mut *self)?;
        self.write_str(")")
    }
}

macro_rules! print_with_debug {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> fmt::Result {
            write!(self, "{value:?}")
        }
    )*};
}

impl<'a> Serializer for &'a mut Printer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = List<'a>;
    type SerializeTuple = List<'a>;
    type SerializeTupleStruct = List<'a>;
    type SerializeTupleVariant = List<'a>;
    type SerializeMap = List<'a>;
    type SerializeStruct = List<'a>;
    type SerializeStructVariant = List<'a>;

    print_with_debug! {
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_i128: i128, serialize_u128: u128, serialize_f32: f32, serialize_f64: f64,
        serialize_bool: bool, serialize_char: char, serialize_str: &str, serialize_bytes: &[u8]
    }

    fn serialize_unit(self) -> fmt::Result {
        self.write_str("()")
    }

    fn serialize_none(self) -> fmt::Result {
        self.write_str("None")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> fmt::Result {
        self.write_str("Some")?;
        self.in_parentheses(value)
    }

    fn serialize_unit_struct(self, name: &'static str) -> fmt::Result {
        self.struct_name(name).map(drop)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> fmt::Result {
        self.variant_name(variant).map(drop)
    }

    /// A state that only wraps an enum is named after that enum's variant.
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> fmt::Result {
        match self.is_at_top() {
            true => value.serialize(self),
            false => self.struct_name(name)?.in_parentheses(value),
        }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> fmt::Result {
        self.variant_name(variant)?.in_parentheses(value)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<List<'a>, Error> {
        self.open("[", "]")
    }

    fn serialize_tuple(self, _: usize) -> Result<List<'a>, Error> {
        self.open("(", ")")
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Result<List<'a>, Error> {
        self.struct_name(name)?.open("(", ")")
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<List<'a>, Error> {
        self.variant_name(variant)?.open("(", ")")
    }

    fn serialize_map(self, _: Option<usize>) -> Result<List<'a>, Error> {
        self.open("{", "}")
    }

    fn serialize_struct(self, name: &str, _: usize) -> Result<List<'a>, Error> {
        self.struct_name(name)?.open(" { ", " }")
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<List<'a>, Error> {
        self.variant_name(variant)?.open(" { ", " }")
    }
}

/// Prints the items or fields between a pair of brackets.
struct List<'a> {
    printer: &'a mut Printer,
    /// What comes before the next item.
    separator: &'static str,
    close: &'static str,
}

impl List<'_> {
    fn item(&mut self, key: Option<&str>, value: &(impl Serialize + ?Sized)) -> fmt::Result {
        self.printer.write_str(self.separator)?;
        self.separator = ", ";
        if let Some(key) = key {
            self.printer.write_str(key)?;
            self.printer.write_str(": ")?;
        }
        value.serialize(&mut *self.printer)
    }
}

/// Implements one of serde's traits for compound values. `$key` is the parameter that names a field.
macro_rules! print_as_list {
    ($($trait:ident::$method:ident($($key:ident)?)),*) => {$(
        impl ser::$trait for List<'_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> fmt::Result {
                self.item(None$(.or(Some($key)))?, value)
            }

            fn end(self) -> fmt::Result {
                self.printer.write_str(self.close)
            }
        }
    )*};
}

print_as_list! {
    SerializeSeq::serialize_element(), SerializeTuple::serialize_element(),
    SerializeTupleStruct::serialize_field(), SerializeTupleVariant::serialize_field(),
    SerializeStruct::serialize_field(key), SerializeStructVariant::serialize_field(key)
}

impl ser::SerializeMap for List<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> fmt::Result {
        self.item(None, key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> fmt::Result {
        self.printer.write_str(": ")?;
        value.serialize(&mut *self.printer)
    }

    fn end(self) -> fmt::Result {
        self.printer.write_str(self.close)
    }
}
