//! What stops a resume that would not suspend: a cancel, and the bound on waits that end at once.

use super::waits::{next_frame_on, own_clock};
use super::world::{Nature, World, world};
use crate::coverage::Feature;
use std::future::poll_fn;
use std::task::Poll;

const INSTANT_END_LIMIT: u32 = 1024;

/// Whether the coroutine has been cancelled during this poll.
pub fn is_halted() -> bool {
    let is_halted = world(|w| w.coroutines[w.current()].cancel_after_poll);
    Feature::HaltedAtWait.reach_if(is_halted);
    is_halted
}

fn is_at_limit() -> bool {
    world(|w| w.instant_ends >= INSTANT_END_LIMIT)
}

pub fn note_deferred(w: &mut World, id: usize) {
    w.coroutines[id].deferred_in = Some(w.clock(w.coroutines[id].scope).frame);
    w.run().deferred.insert(id);
}

pub fn count_instant_end(counts: bool) {
    world(|w| w.instant_ends += u32::from(counts));
    count_work(counts);
}

/// A wait or a combinator that has ended at once counts toward the work of a skip.
pub fn count_work(has_ended_at_once: bool) {
    world(|w| {
        if let Some(run) = &mut w.run {
            run.ended_at_once += usize::from(has_ended_at_once);
        }
    });
}

/// For a wait that could end at once. It waits a frame first, and says so, if the coroutine has been
/// cancelled, or if the wait `counts` and too many have ended at once in this resume.
pub async fn throttle_on(clock: usize, nature: Nature, counts: bool) -> bool {
    if counts && is_at_limit() {
        Feature::InstantEndLimit.reach();
        world(|w| note_deferred(w, w.current()));
    } else if !is_halted() {
        return false;
    }
    next_frame_on(clock, nature).await;
    true
}

pub async fn throttle(counts: bool) -> bool {
    throttle_on(own_clock(), Nature::Plain, counts).await
}

/// For a wait that is known to be ready. With `is_at_once`, it was ready at its first poll.
pub async fn pass(counts: bool, is_at_once: bool) {
    let has_waited = throttle(counts).await;
    count_instant_end(counts && !has_waited);
    count_work(is_at_once && !counts && !has_waited);
}

/// The start of a combinator, which is held over to the next run where a wait would sleep.
pub async fn enter() {
    poll_fn(|cx| {
        if !is_at_limit() && !is_halted() {
            return Poll::Ready(());
        }
        Feature::CombinatorHeldOver.reach_if(is_at_limit());
        world(|w| {
            let (id, limit) = (w.current(), w.resume_limit);
            w.run().pass.limited_resumes.insert(id, limit);
        });
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
