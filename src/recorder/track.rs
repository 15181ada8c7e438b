//! Stores the spans of coroutines or scopes, and forgets the spans that have left the window.
//!
//! A busy script adds a span in every frame, so finished spans are stored as a few bytes each. All
//! numbers are written by [`Sink::number`]:
//!
//! - A span is its length times 2, plus 1 if `old_waits` follows; `old_waits`, unless it is 0; the
//!   number of its state; and its readings.
//! - A track that has ended is the six numbers of its [`Header`], and then its spans.
//!
//! The page gets all tracks in this form.

use std::collections::VecDeque;
use std::iter;
use std::ops::Range;

use super::encoding::{Sink, read_number};
use super::places::Places;
use super::states::{Draft, States};
use crate::values::Site;

/// What tells one coroutine or scope from another. The id is not enough, because a game that loads
/// a save may make a new executor, which gives out the same ids again.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub id: u64,
    /// The `serial` of the track of the scope above, or 0 if there is none.
    pub parent: u64,
    /// Where the coroutine was spawned, or the scope was made.
    pub site: Site,
}

impl PartialEq for Identity {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.parent) == (other.id, other.parent)
            && (std::ptr::eq(self.site, other.site) || self.site == other.site)
    }
}

/// What is stored of a track besides its spans.
#[derive(Clone, Copy)]
struct Header {
    /// The position after the track's last span.
    end: u64,
    /// The position at which the oldest stored span begins.
    start: u64,
    id: u64,
    /// A number from 1 up that no other track in the same [`Tracks`] has had.
    serial: u64,
    parent: u64,
    /// The number that [`Places`] gave to the identity's `site`.
    place: u64,
}

impl Header {
    fn write(self, to: &mut impl Sink) {
        let length = self.end - self.start;
        for number in [
            self.end,
            length,
            self.id,
            self.serial,
            self.parent,
            self.place,
        ] {
            to.number(number);
        }
    }

    fn read(bytes: &mut impl Iterator<Item = u8>) -> Self {
        let [end, length, id, serial, parent, place] = [(); 6].map(|()| read_number(bytes));
        Self {
            end,
            start: end - length,
            id,
            serial,
            parent,
            place,
        }
    }
}

/// A span without its readings.
#[derive(Clone, Copy)]
struct Span {
    length: u64,
    /// Bit `n` is set if the state's wait number `n` began before this span.
    old_waits: u32,
    state: usize,
}

impl Span {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write(self, readings: &[u64], to: &mut impl Sink) {
        to.number((self.length << 1) | u64::from(self.old_waits != 0));
        if self.old_waits != 0 {
            to.number(self.old_waits.into());
        }
        to.number(self.state as u64);
        readings.iter().for_each(|&reading| to.number(reading));
    }

    /// Reads one span, and passes each of its readings to `reading`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read(
        bytes: &mut impl Iterator<Item = u8>,
        states: &States,
        mut reading: impl FnMut(u64),
    ) -> Self {
        let first = read_number(bytes);
        let old_waits = if first & 1 == 1 {
            read_number(bytes)
        } else {
            0
        };
        let state = read_number(bytes) as usize;
        (0..states.readings_of(state)).for_each(|_| reading(read_number(bytes)));
        Self {
            length: first >> 1,
            old_waits: old_waits as u32,
            state,
        }
    }

    /// Removes the first span of `bytes`, and returns its length.
    #[inline]
    fn forget(bytes: &mut VecDeque<u8>, states: &mut States) -> u64 {
        let span = Self::read(&mut iter::from_fn(|| bytes.pop_front()), states, drop);
        states.release(span.state);
        span.length
    }
}

/// How the latest snapshot differs from the one before, in ways that a state does not show.
#[derive(Clone, Copy, Default)]
pub(super) struct Change {
    /// Set if a new span must begin even if the state is the same. For example, a loop has begun
    /// its timer again.
    pub begins_span: bool,
    /// See [`Span::old_waits`].
    pub old_waits: u32,
}

/// A coroutine or scope that was in the latest snapshot.
struct Track<M> {
    identity: Identity,
    /// The header's `end` is not kept up to date, since it is the end of the window.
    header: Header,
    /// The spans before the open one, oldest first.
    finished: VecDeque<u8>,
    /// The position at which the open span began.
    open_since: u64,
    /// The span that the latest snapshot belongs to. Its `length` is not kept up to date.
    open: Span,
    /// The readings of the latest snapshot.
    readings: Vec<u64>,
    memo: M,
}

impl<M> Track<M> {
    /// Adds the snapshot at the last of `positions`.
    #[inline]
    fn extend(&mut self, draft: &Draft, change: Change, positions: &Range<u64>, to: &mut States) {
        let is_same = to.is_same(self.open.state, draft);
        if change.begins_span || !is_same {
            let position = positions.end - 1;
            (self.open_until(position)).write(&self.readings, &mut self.finished);
            self.open_since = position;
            self.open.old_waits = change.old_waits;
            self.open.state = match is_same {
                true => to.add_again(self.open.state),
                false => to.add_after(self.open.state, draft),
            };
        }
        self.readings.clone_from(&draft.readings);
        self.forget_before(positions.start, to);
    }

    #[inline]
    fn open_until(&self, end: u64) -> Span {
        Span {
            length: end - self.open_since,
            ..self.open
        }
    }

    #[inline]
    fn forget_before(&mut self, first: u64, states: &mut States) {
        while self.header.start < first && !self.finished.is_empty() {
            let length = read_number(&mut self.finished.iter().copied()) >> 1;
            if self.header.start + length > first {
                return;
            }
            self.header.start += Span::forget(&mut self.finished, states);
            give_back_room(&mut self.finished);
        }
    }

    /// Writes the whole track, as it is if it ends before the position `end`.
    fn write(&self, end: u64, to: &mut VecDeque<u8>) {
        Header { end, ..self.header }.write(to);
        if !self.finished.is_empty() {
            to.extend(&self.finished);
        }
        self.open_until(end).write(&self.readings, to);
    }
}

/// Frees most of the memory of a queue that was once much longer.
#[inline]
fn give_back_room(bytes: &mut VecDeque<u8>) {
    if bytes.len() < bytes.capacity() / 8 {
        bytes.shrink_to(bytes.len() * 2);
    }
}

/// What all tracks share.
#[derive(Default)]
pub(super) struct Tables {
    pub states: States,
    pub places: Places,
    pub draft: Draft,
}

/// The tracks of all coroutines, or of all scopes. `M` is what the caller remembers about each of
/// them from one snapshot to the next.
#[derive(Default)]
pub(super) struct Tracks<M> {
    /// In the order of their ids, as in a snapshot.
    live: Vec<Track<M>>,
    /// The tracks that have ended, in the order of their ends. Each is forgotten as a whole, when
    /// its end leaves the window.
    ended: VecDeque<u8>,
    last_serial: u64,
}

/// The coroutines or the scopes of one snapshot, in the order of their ids.
pub(super) trait Subjects {
    type Memo: Default;

    fn count(&self) -> usize;

    fn id(&self, index: usize) -> u64;

    /// This is called once for each index, in order, each time before `describe`.
    fn identity(&mut self, index: usize) -> Identity;

    /// Writes the subject's state and readings to `tables.draft`. `serial` is that of its track.
    fn describe(
        &mut self,
        index: usize,
        serial: u64,
        memo: &mut Self::Memo,
        tables: &mut Tables,
    ) -> Change;
}

impl<M: Default> Tracks<M> {
    /// Adds the snapshot at the last of `positions`, and forgets what is before the first.
    pub fn record(
        &mut self,
        subjects: &mut impl Subjects<Memo = M>,
        positions: &Range<u64>,
        tables: &mut Tables,
    ) {
        let position = positions.end - 1;
        let (mut index, mut added) = (0, Vec::new());
        let mut add = |subjects: &mut _, index, identity, tables: &mut Tables| {
            self.last_serial += 1;
            added.push(begin(
                subjects,
                index,
                identity,
                self.last_serial,
                position,
                tables,
            ));
        };
        // Walk through the tracks and the subjects side by side, since both are sorted by id.
        self.live.retain_mut(|track| {
            while index < subjects.count() && subjects.id(index) <= track.identity.id {
                let (own, identity) = (index, subjects.identity(index));
                index += 1;
                if identity == track.identity {
                    let change =
                        describe(subjects, own, track.header.serial, &mut track.memo, tables);
                    track.extend(&tables.draft, change, positions, &mut tables.states);
                    return true;
                }
                add(subjects, own, identity, tables);
            }
            track.write(position, &mut self.ended);
            false
        });
        for index in index..subjects.count() {
            let identity = subjects.identity(index);
            add(subjects, index, identity, tables);
        }
        let last_and_added = self.live.last().into_iter().chain(added.first());
        let is_in_order = last_and_added.is_sorted_by_key(|track| track.identity.id);
        self.live.append(&mut added);
        if !is_in_order {
            self.live.sort_by_key(|track| track.identity.id);
        }
        if self.live.len() < self.live.capacity() / 8 {
            self.live.shrink_to(self.live.len() * 2);
        }
        self.forget_ended(positions.start, &mut tables.states);
    }

    fn forget_ended(&mut self, first: u64, states: &mut States) {
        while !self.ended.is_empty() && read_number(&mut self.ended.iter().copied()) <= first {
            let mut header = Header::read(&mut iter::from_fn(|| self.ended.pop_front()));
            while header.start < header.end {
                header.start += Span::forget(&mut self.ended, states);
            }
        }
        give_back_room(&mut self.ended);
    }

    /// All tracks, without the spans that are wholly before `positions`. `renumber` is called for
    /// each span, and gives the number that the span's state has in the page.
    pub fn export(
        &self,
        positions: &Range<u64>,
        states: &States,
        renumber: &mut impl FnMut(usize) -> usize,
    ) -> Vec<u8> {
        let (mut exported, mut readings) = (Vec::new(), Vec::new());
        let mut export = |tracks: &VecDeque<u8>| {
            let mut bytes = tracks.iter().copied();
            while bytes.len() > 0 {
                let header = Header::read(&mut bytes);
                let mut start = header.start;
                while start < header.end {
                    readings.clear();
                    let span = Span::read(&mut bytes, states, |reading| readings.push(reading));
                    if start + span.length > positions.start {
                        if start <= header.start.max(positions.start) {
                            Header { start, ..header }.write(&mut exported);
                        }
                        let state = renumber(span.state);
                        Span { state, ..span }.write(&readings, &mut exported);
                    }
                    start += span.length;
                }
            }
        };
        export(&self.ended);
        let mut one_track = VecDeque::new();
        for track in &self.live {
            one_track.clear();
            track.write(positions.end, &mut one_track);
            export(&one_track);
        }
        exported
    }
}

#[inline]
fn describe<S: Subjects>(
    subjects: &mut S,
    index: usize,
    serial: u64,
    memo: &mut S::Memo,
    tables: &mut Tables,
) -> Change {
    tables.draft.clear();
    let change = subjects.describe(index, serial, memo, tables);
    tables.draft.finish();
    change
}

/// A new track, whose first span begins at `position`.
fn begin<S: Subjects>(
    subjects: &mut S,
    index: usize,
    identity: Identity,
    serial: u64,
    position: u64,
    tables: &mut Tables,
) -> Track<S::Memo> {
    let mut memo = S::Memo::default();
    describe(subjects, index, serial, &mut memo, tables);
    Track {
        identity,
        header: Header {
            end: position,
            start: position,
            id: identity.id,
            serial,
            parent: identity.parent,
            place: tables.places.of_line(identity.site),
        },
        finished: VecDeque::new(),
        open_since: position,
        open: Span {
            length: 0,
            old_waits: 0,
            state: tables.states.add(&tables.draft),
        },
        readings: tables.draft.readings.clone(),
        memo,
    }
}
