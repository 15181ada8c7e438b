//! Checks that the committed save of version 1 pins every part of the format.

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
