//! Checks that the committed save of version 1 has every kind of item and entry of that format.
//! Also checks that `entry_bytes.rs` writes and reads the same bytes as postcard.

use std::collections::BTreeSet;

use crate::save::format::entry::Entry;
use crate::save::format::{Header, Item, version_1};

/// The first `depth` bytes are the numbers of a value's variant, and of the variant inside that.
fn variant_of(value: &impl serde::Serialize, depth: usize) -> Vec<u8> {
    postcard::to_allocvec(value).unwrap()[..depth].to_vec()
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

    // Zeros make a value of any variant that exists.
    let padded = |numbers: &[u8]| [numbers, &[0; 16]].concat();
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
