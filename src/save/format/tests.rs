//! Checks that the committed save of version 1 has every kind of item and entry of that format.
//! Also checks that `entry_bytes.rs` writes and reads the same bytes as postcard.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::save::format::entry::{Entry, entries};
use crate::save::format::record::Token;
use crate::save::format::{Header, Item, version_1};

/// The first `depth` bytes are the numbers of a value's variant, and of the variant inside that.
fn variant_of(value: &impl Serialize, depth: usize) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap()[..depth].to_vec()
}

/// Appends zeros to the variant numbers in `numbers`. Zeros are valid bytes for any variant's
/// fields, so the result decodes exactly if that variant exists.
fn padded(numbers: &[u8]) -> Vec<u8> {
    [numbers, &[0; 16]].concat()
}

/// The items of the two committed saves of version 2 whose contents differ.
fn items_of_version_2() -> Vec<Item<'static>> {
    let files: [&[u8]; 2] = [
        include_bytes!("../../../tests/save/version_2/save.postcard"),
        include_bytes!("../../../tests/save/version_2/carried_over.postcard"),
    ];
    let mut items = Vec::new();
    for file in files {
        let (version, journals): (u32, &[u8]) = postcard::from_bytes(file).unwrap();
        assert_eq!(version, 2);
        let (_, mut rest) = postcard::take_from_bytes::<Header>(journals).unwrap();
        while rest.len() > 4 {
            let item;
            (item, rest) = postcard::take_from_bytes(rest).unwrap();
            items.push(item);
        }
    }
    items
}

fn entries_of<'a>(items: &[Item<'a>]) -> Vec<Entry<'a>> {
    let journals = items.iter().filter_map(|item| match item {
        Item::Script { journal, .. } => Some(*journal),
        _ => None,
    });
    journals.flat_map(entries).map(|(_, entry)| entry).collect()
}

/// This fails when a variant is added. That variant needs a new version of the format, and new saves.
#[test]
fn the_saves_of_version_2_have_every_kind_of_item_entry_order_call_and_token() {
    let kind_of = |entry: &Entry| {
        let is_nested = matches!(entry, Entry::Order(_) | Entry::Call(_));
        variant_of(entry, 1 + usize::from(is_nested))
    };
    let items = items_of_version_2();
    let entries = entries_of(&items);
    let mut tokens = BTreeSet::new();
    for entry in &entries {
        let Entry::Record(mut rest) = *entry else {
            continue;
        };
        while let Ok((token, after)) = postcard::take_from_bytes::<Token>(rest) {
            tokens.insert(variant_of(&token, 1));
            rest = after;
        }
    }
    let items: BTreeSet<_> = items.iter().map(|item| variant_of(item, 1)).collect();
    let entries: BTreeSet<_> = entries.iter().map(kind_of).collect();

    let (mut all_items, mut all_entries, mut all_tokens): (BTreeSet<_>, BTreeSet<_>, BTreeSet<_>) =
        Default::default();
    for (first, second) in (0..128).flat_map(|first| (0..128).map(move |second| (first, second))) {
        let bytes = padded(&[first, second]);
        all_items.extend(postcard::from_bytes::<Item>(&bytes).map(|_| vec![first]));
        all_tokens.extend(postcard::from_bytes::<Token>(&bytes).map(|_| vec![first]));
        all_entries.extend(postcard::from_bytes(&bytes).map(|entry| kind_of(&entry)));
    }
    assert_eq!(items, all_items);
    assert_eq!(entries, all_entries);
    assert_eq!(tokens, all_tokens);
    // As in docs/save-format.md. Of its 29 entries, `Order` has 7 kinds and `Call` has 33.
    assert_eq!(
        [items.len(), entries.len(), tokens.len()],
        [9, 27 + 7 + 33, 23]
    );
}

/// Notes for each field in `value` whether it has ever held anything but 0, `false` or `None`.
fn note_fields(path: String, value: &Value, is_used: &mut BTreeMap<String, bool>) {
    let is_blank = value.is_null() || *value == false || value.as_f64() == Some(0.0);
    *is_used.entry(path.clone()).or_default() |= !is_blank;
    let mut note = |name: &str, field| note_fields(format!("{path}.{name}"), field, is_used);
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| note(name, field)),
        // The variants that have two fields. Longer lists are bytes.
        Value::Array(pair) if path.starts_with("Item.Set") => {
            note("0", &pair[0]);
            note("1", &pair[1]);
        }
        _ => {}
    }
}

#[test]
fn the_saves_of_version_2_use_every_field() {
    let (items, mut is_used) = (items_of_version_2(), BTreeMap::new());
    for item in &items {
        note_fields("Item".into(), &serde_json::json!(item), &mut is_used);
    }
    for entry in entries_of(&items) {
        note_fields("Entry".into(), &serde_json::json!(entry), &mut is_used);
    }
    assert!(is_used.contains_key("Item.Script.controls.skip_gave_up"));
    assert!(is_used.contains_key("Item.Script.clock.carry"));
    is_used.retain(|_, is_used| !*is_used);
    assert_eq!(is_used, BTreeMap::new());
}

#[test]
fn the_save_of_version_1_has_every_kind_of_item_entry_order_and_call() {
    let file = include_bytes!("../../../tests/save/version_1/save.postcard");
    let (_, journals): (u32, &[u8]) = postcard::from_bytes(file).unwrap();
    let (_, mut rest) = postcard::take_from_bytes::<Header>(journals).unwrap();
    let (mut items, mut entries) = (BTreeSet::new(), BTreeSet::new());
    while rest.len() > 4 {
        let item;
        (item, rest) = version_1::take_item(rest).unwrap();
        items.insert(variant_of(&item, 1));
        let Item::Script { mut journal, .. } = item else {
            continue;
        };
        while let Some((entry, after)) = Entry::split_from(journal) {
            let is_nested = matches!(entry, Entry::Order(_) | Entry::Call(_));
            entries.insert(variant_of(&entry, 1 + usize::from(is_nested)));
            journal = after;
        }
    }

    for first in 0..128 {
        let is_item = version_1::take_item(&padded(&[first])).is_ok();
        assert_eq!(items.contains(&vec![first]), is_item, "item {first}");
        for second in 0..128 {
            if let Some((entry, _)) = Entry::split_from(&padded(&[first, second])) {
                let is_pinned =
                    entries.contains(&vec![first]) || entries.contains(&vec![first, second]);
                assert_eq!(is_pinned, version_1::has_entry(entry), "{entry:?}");
            }
        }
    }
}

#[test]
fn entries_are_written_and_read_as_postcard_does_it() {
    let numbers = (0..64).flat_map(|bits| [(1_u64 << bits) - 1, 1 << bits]);
    let mut tails: Vec<_> = (numbers.chain([u64::MAX]))
        .map(|number| postcard::to_allocvec(&[number; 4]).unwrap())
        .collect();
    // Numbers with needless zeros, a number that is too long, and a record that fits.
    tails.extend([[0x81, 0x80, 0].repeat(4), vec![0xff; 12], vec![3; 4]]);
    tails.push(postcard::to_allocvec(&(u64::MAX / 2, 1_u64 << 40, 300, 0)).unwrap());
    let heads = (0..32).map(|entry| vec![entry]);
    for head in heads.chain((0..36).map(|call| vec![17, call])) {
        for tail in &tails {
            let whole = [&head[..], tail].concat();
            for bytes in [&whole[..], &whole[..whole.len() / 2], &head] {
                let read = Entry::split_from(bytes);
                assert_eq!(read, postcard::take_from_bytes(bytes).ok(), "{bytes:?}");
                if let Some((entry, _)) = read {
                    let mut written = Vec::new();
                    entry.append_to(&mut written);
                    assert_eq!(written, postcard::to_allocvec(&entry).unwrap(), "{entry:?}");
                }
            }
        }
    }
}
