//! A bucket sort, for numbers that are likely to be spread evenly over the range of `u64`. The
//! runtime sorts the due timers of a frame with it, by their moments within the frame.

/// For fewer numbers than this, the standard sort is as quick.
const FEW: usize = 64;
/// The most numbers that one bucket may hold, since each bucket is sorted by insertion. If a bucket
/// would hold more, the standard sort is used instead.
const FULL_BUCKET: u32 = 16;

/// Scratch space for sorting, which is reused so that a sort need not allocate.
#[derive(Default)]
pub(crate) struct SpreadSorter {
    /// For each bucket, first its count, and then the index at which its next number goes.
    starts: Vec<u32>,
    /// A copy of the input.
    unsorted: Vec<u64>,
}

impl SpreadSorter {
    /// Sorts in ascending order. This takes linear time if the numbers' top bits are spread evenly.
    pub fn sort(&mut self, numbers: &mut [u64]) {
        if numbers.len() < FEW || numbers.len() > u32::MAX as usize {
            return numbers.sort_unstable();
        }
        // Timers that began together with one length are sorted already.
        if numbers.is_sorted() {
            return;
        }
        let bits = numbers.len().ilog2() + 1;
        let bucket = |number: u64| (number >> (u64::BITS - bits)) as usize;
        self.starts.clear();
        self.starts.resize(1 << bits, 0);
        for &number in &*numbers {
            self.starts[bucket(number)] += 1;
        }
        let (mut start, mut fullest) = (0, 0);
        for count in &mut self.starts {
            fullest = fullest.max(*count);
            start += std::mem::replace(count, start);
        }
        if fullest > FULL_BUCKET {
            return numbers.sort_unstable();
        }
        self.unsorted.clear();
        self.unsorted.extend_from_slice(numbers);
        for &number in &self.unsorted {
            let place = &mut self.starts[bucket(number)];
            numbers[*place as usize] = number;
            *place += 1;
        }
        for end in 1..numbers.len() {
            let (number, mut place) = (numbers[end], end);
            while place > 0 && numbers[place - 1] > number {
                numbers[place] = numbers[place - 1];
                place -= 1;
            }
            numbers[place] = number;
        }
    }
}
