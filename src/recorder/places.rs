//! Gives a small number to each *place*: a source line, with the kind of wait that is made there.
//!
//! Nothing is ever removed, since a program has only so many lines.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::encoding::{write_list, write_text};
use crate::snapshot::WaitInfo;
use crate::values::{Site, WaitKind};

#[derive(Default)]
pub(super) struct Places {
    /// The line, the function and the family of each place. A place's number is its index here. A
    /// place where no wait is made, such as a call of `spawn`, has only a line. An external wait has
    /// no line.
    all: Vec<(Option<Site>, &'static str, &'static str)>,
    /// The number for each address of a `Location` and kind. One line may have two addresses, and
    /// then gets two numbers. The page compares places by their text.
    numbers: HashMap<(usize, usize), u64, BuildHasherDefault<AddressHasher>>,
}

impl Places {
    pub fn of_line(&mut self, site: Site) -> u64 {
        self.number(Some(site), None)
    }

    #[inline]
    pub fn of_wait(&mut self, wait: &WaitInfo) -> u64 {
        self.number(wait.location(), Some(wait))
    }

    #[inline]
    fn number(&mut self, site: Option<Site>, wait: Option<&WaitInfo>) -> u64 {
        let address = site.map_or(0, |site| std::ptr::from_ref(site).addr());
        let key = (address, wait.map_or(0, |wait| wait.kind() as usize));
        *self.numbers.entry(key).or_insert_with(|| {
            let (function, family) = wait.map_or(("", ""), |it| (it.function(), family(it.kind())));
            self.all.push((site, function, family));
            self.all.len() as u64 - 1
        })
    }

    /// Adds a list with `[file:line, function, family]` for each place. What a place lacks is `""`.
    pub fn write_json(&self, json: &mut String) {
        write_list(json, &self.all, |json, &(site, function, family)| {
            let line = site.map(|site| format!("{}:{}", site.file(), site.line()));
            let texts = [line.as_deref().unwrap_or_default(), function, family];
            write_list(json, texts, write_text);
        });
    }
}

/// What a kind of wait waits for, which decides the colour of its bars. The names are those of
/// `FAMILIES` in `page/recording.js`.
#[inline]
fn family(kind: WaitKind) -> &'static str {
    use WaitKind::*;
    match kind {
        Frames | Seconds | RealSeconds | Timeout | Timeline | Interval | UntilTime => "timer",
        NextFrame | Tween | Phase | Budget | EachFrame | Record => "frame",
        Until | While | For | PollEveryFrame => "condition",
        Join | ScopeEmpty | ScriptEnd => "join",
        Semaphore => "permit",
        Forever => "idle",
        // Signals, watches, events, and the futures of other crates.
        _ => "signal",
    }
}

/// Whether a wait of this kind is over, or looks again, in every frame. Such waits that follow each
/// other at one line are drawn as one bar.
#[inline]
pub(super) fn is_every_frame(kind: WaitKind) -> bool {
    matches!(family(kind), "frame" | "condition")
}

/// Hashes addresses by one multiplication each, since every wait is looked up in every frame. The
/// standard hasher is slower, and its resistance to chosen keys is not needed for addresses.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        self.0 = (self.0 ^ number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    #[inline]
    fn finish(&self) -> u64 {
        // The high bits of a product are the best mixed, and a table's index is the low bits.
        self.0.rotate_left(26)
    }
}
