//! Numbers as bytes, bytes as base64, and text as JSON that is safe inside a page.

use std::collections::VecDeque;
use std::fmt::Write;

/// Something to which bytes can be added.
pub(super) trait Sink {
    fn byte(&mut self, byte: u8);

    /// Adds a number as LEB128: seven bits to a byte, lowest first, with the top bit set in every
    /// byte but the last.
    #[inline]
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }
}

impl Sink for Vec<u8> {
    #[inline]
    fn byte(&mut self, byte: u8) {
        self.push(byte);
    }
}

impl Sink for VecDeque<u8> {
    #[inline]
    fn byte(&mut self, byte: u8) {
        self.push_back(byte);
    }
}

/// Reads what [`Sink::number`] wrote.
#[inline]
pub(super) fn read_number(bytes: &mut impl Iterator<Item = u8>) -> u64 {
    let (mut number, mut shift) = (0, 0);
    for byte in bytes {
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
        shift += 7;
    }
    number
}

/// Adds `bytes` in base64, as a JSON string.
pub(super) fn write_base64(json: &mut String, bytes: &[u8]) {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    json.reserve(bytes.len() / 3 * 4 + 6);
    json.push('"');
    for chunk in bytes.chunks(3) {
        let byte = |index| chunk.get(index).copied().map_or(0, usize::from);
        let bits = (byte(0) << 16) | (byte(1) << 8) | byte(2);
        for index in 0..4 {
            let digit = DIGITS[(bits >> (18 - 6 * index)) & 63];
            json.push(if index <= chunk.len() {
                digit.into()
            } else {
                '='
            });
        }
    }
    json.push('"');
}

/// Adds `text` as a JSON string that may stand inside a `<script>` element.
///
/// With `<` escaped, no text can end the element with `</script>` or hide its end with `<!--`.
/// Control characters are escaped because an HTML parser changes some of them.
pub(super) fn write_text(json: &mut String, text: &str) {
    json.push('"');
    for character in text.chars() {
        if character.is_control()
            || matches!(
                character,
                '"' | '\\' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}'
            )
        {
            _ = write!(json, "\\u{:04x}", u32::from(character));
        } else {
            json.push(character);
        }
    }
    json.push('"');
}

/// Adds a JSON array. `write_item` adds one item.
pub(super) fn write_list<T>(
    json: &mut String,
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut String, T),
) {
    json.push('[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            json.push(',');
        }
        write_item(json, item);
    }
    json.push(']');
}
