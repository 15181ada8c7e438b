//! Compares the bucket sort with the standard sort.

use super::Random;
use crate::time::SpreadSorter;

#[test]
fn numbers_come_out_sorted_however_they_are_spread() {
    let (mut random, mut sorter) = (Random(21), SpreadSorter::default());
    for count in [0, 1, 63, 64, 65, 127, 128, 1_000] {
        // From an even spread, through full buckets, to one bucket for all.
        for spread_bits in [64, 63, 62, 61, 60, 32] {
            let mut numbers: Vec<_> = (0..count)
                .map(|_| random.next() >> (64 - spread_bits))
                .chain([u64::MAX, 0, u64::MAX])
                .collect();
            let mut expected = numbers.clone();
            expected.sort_unstable();
            sorter.sort(&mut numbers);
            assert_eq!(numbers, expected, "{count} numbers of {spread_bits} bits");
        }
    }
}
