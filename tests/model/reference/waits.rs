//! The basic waits. As `async` functions, they begin at their first poll.

use super::bounds::{count_instant_end, count_work, enter, is_halted, throttle, throttle_on};
use super::clock::{FOREVER, Seconds, deadline};
use super::executor::Phase;
use super::world::{Nature, REAL, Until, Wait, world};
use crate::coverage::Feature;
use std::future::poll_fn;
use std::task::{Context, Poll};

/// A place in the executor's list of waits, from its first poll until it is dropped.
pub struct Listed {
    pub stamp: u64,
    until: Until,
    nature: Nature,
}

impl Listed {
    pub fn new(until: Until) -> Self {
        let stamp = world(|w| w.stamp());
        Listed {
            stamp,
            until,
            nature: Nature::Plain,
        }
    }

    /// Gives the frame in which it came up.
    pub fn poll(&self, cx: &mut Context) -> Poll<u64> {
        let (is_ready, frame) = world(|w| {
            let owner = w.current();
            let wait = w.waits.entry(self.stamp).or_insert_with(|| Wait {
                until: self.until,
                nature: self.nature,
                has_had_turn: false,
                owner,
                waker: cx.waker().clone(),
                came_up: false,
                is_kept: false,
                is_ready: false,
                frame: 0,
            });
            Feature::MovedWait.reach_if(wait.owner != owner);
            // A turn that a pause keeps does not hold back the coroutine that the wait moves to.
            wait.is_ready |= wait.is_kept && wait.owner != owner;
            // A wait stays with a coroutine for as long as it is polled with that one's waker.
            let own = &w.coroutines[wait.owner].waker;
            if !(own.will_wake(&wait.waker) && own.will_wake(cx.waker())) {
                wait.owner = owner;
            }
            wait.waker.clone_from(cx.waker());
            (wait.is_ready, wait.frame)
        });
        if is_ready && !is_halted() {
            return Poll::Ready(frame);
        }
        if is_ready {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        drop(world(|w| w.waits.remove(&self.stamp)));
    }
}

pub async fn wait(until: Until) {
    let listed = Listed::new(until);
    poll_fn(|cx| listed.poll(cx)).await;
}

/// Ends once `is_met`. It looks at once, and again after each `event`.
pub async fn wait_for_event(event: Until, mut is_met: impl FnMut() -> bool) {
    let mut began_in = world(|w| w.resumes);
    loop {
        let counts = began_in == world(|w| w.resumes);
        let has_waited = throttle(counts).await;
        if is_met() {
            return count_instant_end(counts && !has_waited);
        }
        began_in = world(|w| w.resumes);
        wait(event).await;
    }
}

pub fn own_clock() -> usize {
    world(|w| w.current_scope())
}

pub fn time_on(clock: usize) -> u64 {
    world(|w| w.clock(clock).now)
}

async fn frames_on(clock: usize, frames: u64, nature: Nature) {
    let frame = world(|w| w.clock(clock).frame).saturating_add(frames.max(1));
    let mut listed = Listed::new(Until::Frame { clock, frame });
    listed.nature = nature;
    poll_fn(|cx| listed.poll(cx)).await;
}

pub async fn next_frame_on(clock: usize, nature: Nature) {
    frames_on(clock, 1, nature).await;
}

async fn seconds_on(clock: usize, secs: impl Seconds) {
    let deadline = deadline(time_on(clock), secs.length());
    wait(Until::Time { clock, deadline }).await;
}

pub async fn next_frame() {
    wait_frames(1).await;
}

pub async fn wait_frames(frames: u64) {
    frames_on(own_clock(), frames, Nature::Plain).await;
}

pub async fn wait_seconds(secs: impl Seconds) {
    seconds_on(own_clock(), secs).await;
}

pub async fn wait_real_seconds(secs: impl Seconds) {
    seconds_on(REAL, secs).await;
}

pub async fn wait_until_time(time: impl Seconds) {
    let (clock, deadline) = (own_clock(), time.length());
    wait(Until::Time { clock, deadline }).await;
}

pub async fn wait_for<T>(look: impl FnMut() -> Option<T>) -> T {
    look_each_frame(own_clock(), Nature::Condition, look).await
}

pub async fn look_each_frame<T>(
    clock: usize,
    nature: Nature,
    mut look: impl FnMut() -> Option<T>,
) -> T {
    let mut has_waited = throttle_on(clock, nature, true).await;
    loop {
        if let Some(found) = look() {
            count_instant_end(!has_waited);
            return found;
        }
        next_frame_on(clock, nature).await;
        has_waited = true;
    }
}

pub async fn wait_until(mut is_met: impl FnMut() -> bool) {
    wait_for(|| is_met().then_some(())).await;
}

pub async fn wait_while(mut holds: impl FnMut() -> bool) {
    wait_until(|| !holds()).await;
}

pub async fn tween(secs: impl Seconds, mut apply: impl FnMut(f32)) {
    let clock = own_clock();
    throttle(false).await;
    let start = time_on(clock);
    apply(0.0);
    loop {
        next_frame_on(clock, Nature::Tween).await;
        let now = time_on(clock);
        if deadline(start, secs.length()) <= now.into() {
            return apply(1.0);
        }
        apply(fraction(now - start, secs.length()));
    }
}

/// For a tween that has not ended, and so must not be given 1.0.
pub fn fraction(elapsed: u64, length: u128) -> f32 {
    match length {
        0 | FOREVER => 0.0,
        _ => ((elapsed as f64 / length as f64) as f32).min(1.0 - f32::EPSILON / 2.0),
    }
}

pub async fn wait_phase(phase: Phase) {
    wait(Until::Phase(phase)).await;
}

pub async fn yield_if_over_budget() {
    enter().await;
    let is_left = world(|w| w.budget.is_left());
    count_work(is_left);
    if !is_left {
        wait(Until::Budget).await;
    }
    world(|w| w.budget.start_counting());
}
