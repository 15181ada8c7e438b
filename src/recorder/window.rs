//! The recorded frames and their notes. The oldest are forgotten as new ones come.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);
/// What a frame counts as if its time is not later than that of the frame before.
const USUAL_LENGTH: Duration = Duration::from_nanos(16_666_667);
/// The least that a frame counts as. This limits a minute to 60,000 frames.
const LEAST_LENGTH: Duration = Duration::from_millis(1);
/// The most that a frame counts as. Without this, skipping a scene of a minute would push out all
/// earlier frames.
const MOST_LENGTH: Duration = Duration::from_millis(50);

/// How much a recorder keeps.
pub(super) enum Limit {
    Minute,
    Frames(usize),
}

pub(super) struct Frame {
    pub number: u64,
    pub now: Duration,
    /// What the frame counts as toward [`Limit::Minute`].
    length: Duration,
}

pub(super) struct Window {
    limit: Limit,
    frames: VecDeque<Frame>,
    /// The position of the oldest of `frames`.
    first: u64,
    /// The sum of the lengths of `frames`.
    length: Duration,
    /// Each note with its position, in the order of their positions. The last ones may be for the
    /// position that will be recorded next.
    notes: VecDeque<(u64, Box<str>)>,
}

impl Window {
    pub fn new(limit: Limit) -> Self {
        Self {
            limit,
            frames: VecDeque::new(),
            first: 0,
            length: Duration::ZERO,
            notes: VecDeque::new(),
        }
    }

    pub fn frames(&self) -> &VecDeque<Frame> {
        &self.frames
    }

    pub fn notes(&self) -> &VecDeque<(u64, Box<str>)> {
        &self.notes
    }

    /// The positions of the frames that are kept.
    pub fn positions(&self) -> Range<u64> {
        self.first..self.first + self.frames.len() as u64
    }

    pub fn push(&mut self, number: u64, now: Duration) {
        let length = match self.frames.back() {
            Some(last) if now > last.now => (now - last.now).clamp(LEAST_LENGTH, MOST_LENGTH),
            _ => USUAL_LENGTH,
        };
        self.frames.push_back(Frame {
            number,
            now,
            length,
        });
        self.length += length;
        while self.can_spare_oldest() {
            self.length -= self.frames[0].length;
            self.frames.pop_front();
            self.first += 1;
        }
        while self.notes.front().is_some_and(|note| note.0 < self.first) {
            self.notes.pop_front();
        }
    }

    fn can_spare_oldest(&self) -> bool {
        match self.limit {
            Limit::Minute => self.length - self.frames[0].length >= MINUTE,
            Limit::Frames(most) => self.frames.len() > most,
        }
    }

    pub fn note(&mut self, text: String, is_for_next_frame: bool) {
        let next = self.positions().end;
        let position = next.saturating_sub(u64::from(!is_for_next_frame));
        // A script's note for the next frame may be followed by the host's note for the last frame.
        let index = self.notes.partition_point(|note| note.0 <= position);
        self.notes.insert(index, (position, text.into()));
    }
}
