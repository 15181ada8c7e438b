//! A script that makes itself up from a seed, with every wait, and reports all that it can see.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use corotick::save::{Cx, Saveable};
use corotick::{
    Semaphore, Signal, Watch, current_scope, delta, frame, interval, label, new_scope, next_frame,
    now, poll_every_frame, race, spawn, timeline, timeout, tween, unless, wait_for, wait_frames,
    wait_seconds, wait_until, wait_until_time, wait_while,
};
use futures::future::{self, LocalBoxFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};

use super::dice::Dice;
use super::world::World;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Random {
    pub seed: u32,
    /// How many more states may follow this one, or descend from it.
    pub lives: u8,
}

impl Saveable for Random {
    type World = World;
    type Event = u32;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        let mut dice = Dice(self.seed.into());
        let actor = Actor {
            cx,
            lives: self.lives,
            reports: Rc::default(),
            seen: Arc::default(),
            signal: Signal::new(),
            watch: Watch::new(0),
            semaphore: Semaphore::new(1),
        };
        let seen = Arc::clone(&actor.seen);
        let _reveal = cx.on_exit(move |world| world.report(&[seen.load(Relaxed)]));
        actor.block(dice.fork(), 3).await;
        actor.block(dice.fork(), 3).await;
        actor.successor(&mut dice)
    }
}

/// What the coroutines of one state share.
#[derive(Clone)]
pub(super) struct Actor {
    pub cx: Cx<Random>,
    lives: u8,
    reports: Rc<Cell<u32>>,
    /// A hash of all that the state has reported, which a guard reveals. A replay makes no reports, so
    /// only this hash shows whether the replay saw what live play had seen.
    seen: Arc<AtomicU64>,
    signal: Signal<u32>,
    watch: Watch<u32>,
    semaphore: Semaphore,
}

pub(super) fn clock() -> [u64; 3] {
    [frame(), now().as_nanos() as u64, delta().to_bits().into()]
}

impl Actor {
    pub fn successor(&self, dice: &mut Dice) -> Option<Random> {
        let (seed, lives) = (dice.next() as u32, self.lives.checked_sub(1)?);
        Some(Random { seed, lives })
    }

    /// Reports the clock both as the script reads it and as its closure does.
    pub fn report(&self, value: impl Into<u64>) {
        let (value, seen) = (value.into(), clock());
        let mix = |hash: u64, value| Dice(hash ^ value).next();
        let hash = mix(self.seen.load(Relaxed), value);
        self.seen.store(seen.into_iter().fold(hash, mix), Relaxed);
        // A tween at scale 0 would make a skip endless, and the test slow.
        if self.reports.replace(self.reports.get() + 1) > 300 {
            current_scope().stop_skipping();
        }
        (self.cx).with(|world| world.report(&[&[value][..], &seen, &clock()].concat()));
    }

    fn block(&self, mut dice: Dice, depth: u32) -> LocalBoxFuture<'static, u32> {
        let actor = self.clone();
        Box::pin(async move {
            let name = dice.next() as u32;
            let _guard = (dice.one_in(3)).then(|| {
                (actor.cx).on_exit(move |world| {
                    world.report(&[name.into()]);
                    world.report(&clock());
                })
            });
            for _ in 0..=dice.below(3) {
                match dice.below(if depth == 0 { 8 } else { 13 }) {
                    0 | 1 => actor.wait(&mut dice).boxed_local().await,
                    2 => actor.talk(&mut dice).boxed_local().await,
                    3 | 4 => actor.learn(&mut dice).boxed_local().await,
                    5 | 6 => actor.animate(&mut dice).boxed_local().await,
                    7 => actor.cooperate(&mut dice).boxed_local().await,
                    8..=10 => actor.combine(&mut dice, depth - 1).boxed_local().await,
                    _ => actor.direct(&mut dice, depth - 1).boxed_local().await,
                }
                actor.report(name);
            }
            name
        })
    }

    async fn wait(&self, dice: &mut Dice) {
        let (secs, frames) = (dice.seconds(), u64::from(dice.below(6)));
        let goal = frame() + frames;
        match dice.below(14) {
            0 => next_frame().await,
            1 => wait_frames(frames).await,
            2 | 3 => wait_seconds(secs).await,
            4 => tween(secs, |share| self.report(share.to_bits())).await,
            5 => wait_until(|| frame() >= goal).await,
            6 => wait_while(|| frame() < goal).await,
            7 => self.report(wait_for(|| frame().checked_sub(goal)).await),
            8 => wait_until_time(now().as_secs_f64() + f64::from(secs)).await,
            9 => {
                let look = |_: &mut Context| match frame() >= goal {
                    true => Poll::Ready(()),
                    false => Poll::Pending,
                };
                poll_every_frame(future::poll_fn(look)).await;
            }
            10 => {
                let mut line = timeline();
                self.report(line.wait(secs).await.subsec_nanos());
                let step = |share: f32| self.report(share.to_bits());
                self.report(line.tween(dice.seconds(), step).await.subsec_nanos());
            }
            11 => {
                let beats = interval(secs + 0.004);
                let mut beats = match dice.below(3) {
                    0 => beats,
                    1 => beats.catch_up(),
                    _ => beats.skip_missed(),
                };
                for _ in 0..frames {
                    self.report(beats.tick().await.subsec_nanos());
                    if dice.one_in(3) {
                        wait_seconds(dice.seconds()).await;
                    }
                }
            }
            12 => {
                // A timer whose turn resumes nobody.
                let mut forgotten = wait_seconds(secs);
                if (&mut forgotten).now_or_never().is_some() {
                    // Only a wait that `load_anyway` has passed ends at its first poll.
                    return;
                }
                wait_frames(frames).await;
                self.report(forgotten.now_or_never().is_some());
            }
            _ if dice.one_in(12) => {
                // Enough wakes to be held over, or enough timers to need a wheel.
                if dice.one_in(2) {
                    let mut left = 150;
                    future::poll_fn(|cx| {
                        left -= 1;
                        cx.waker().wake_by_ref();
                        if left == 0 {
                            Poll::Ready(())
                        } else {
                            Poll::Pending
                        }
                    })
                    .await;
                } else {
                    let timers = (0..140).map(|n| wait_seconds(secs + n as f32 * 0.05));
                    future::select_all(timers).await;
                }
            }
            _ => {}
        }
    }

    /// Between the coroutines of one state.
    async fn talk(&self, dice: &mut Dice) {
        let (secs, value) = (dice.seconds(), dice.below(4));
        match dice.below(6) {
            0 | 1 => {
                self.signal.emit(value);
                self.watch.set(value);
            }
            2 => self.report(timeout(secs, self.signal.wait()).await.is_ok()),
            3 => {
                let heard = self.signal.subscribe().take_until(wait_seconds(secs));
                self.report(heard.count().await as u64);
            }
            4 => {
                let wait = self.watch.until(move |&seen| seen == value);
                self.report(timeout(secs, wait).await.is_ok());
            }
            _ => {
                let _permit = self.semaphore.acquire().await;
                wait_seconds(secs).await;
            }
        }
    }

    /// Through `cx`.
    async fn learn(&self, dice: &mut Dice) {
        let (cx, value, secs) = (self.cx, dice.below(4), dice.seconds());
        // The weather stands still during a skip, which would otherwise spin for ever.
        let patience = frame() + 80;
        let holds = |world: &World| world.weather == value || frame() > patience;
        match dice.below(15) {
            0 | 1 => {
                let secs = cx.record(|world| world.dice.seconds()).await;
                // In a forged save it may be anything, and NaN would be this script's own panic.
                wait_seconds(if secs.is_nan() { 0.0 } else { secs }).await;
            }
            2 | 3 => cx.until(holds).await,
            4 => {
                // Left alone for a while after its first look.
                let mut until = pin!(cx.until(|world| holds(world) && frame() % 2 == 0));
                if timeout(secs, &mut until).await.is_err() {
                    wait_seconds(dice.seconds()).await;
                    until.await;
                }
            }
            5 => self.report(cx.event(move |event| event % 2 == value % 2).await),
            6 => {
                let early = cx.event(|_| true);
                wait_seconds(secs).await;
                self.report(timeout(secs, early).await.unwrap_or(99));
            }
            7 => self.report(current_scope().is_skipping()),
            8 if dice.one_in(4) => {
                let _choice = current_scope().hold_skip();
                wait_seconds(secs).await;
            }
            8 => cx.with(|world| world.weather = value),
            9 => cx.mark(dice.pick(&["", "pay", "für"])),
            10 => {
                // False only in a forged save.
                if cx.patched(dice.pick(&["pay", "line"])) {
                    wait_seconds(secs).await;
                } else {
                    next_frame().await;
                }
            }
            11 => cx.show(|world| world.shows += 1),
            _ => self.give_order(dice).await,
        }
    }

    async fn give_order(&self, dice: &mut Dice) {
        let (cx, value, scale) = (self.cx, dice.below(4), dice.scale());
        let whom = cx.record(World::someone).await;
        match (dice.below(14), self.successor(dice)) {
            (0, Some(state)) if state.lives < 2 => {
                let id = cx.start(state);
                cx.with(|world| world.ids.push(id));
            }
            (1, Some(state)) if state.lives < 2 => {
                cx.with(|world| {
                    let id = match value {
                        0 => cx.start_under(whom, state.clone()),
                        _ => cx.start(state.clone()),
                    };
                    world.ids.push(id);
                });
            }
            (2, _) if dice.one_in(3) => cx.stop(whom),
            (3, _) => cx.broadcast(value),
            (4, _) => cx.set_paused(whom, true),
            (5..=7, _) => cx.set_paused(whom, false),
            (8, _) => cx.set_time_scale(whom, scale),
            (9, _) if dice.one_in(2) => cx.skip(whom),
            (10, _) => cx.stop_skipping(whom),
            (11, _) => drop(cx.on_exit(move |_| cx.send(whom, value))),
            _ => cx.send(whom, value),
        }
    }

    async fn combine(&self, dice: &mut Dice, depth: u32) {
        let [a, b, c] = [(); 3].map(|()| self.block(dice.fork(), depth));
        match dice.below(9) {
            0 => self.report(race(a, b).await),
            1 => self.report(timeout(dice.seconds(), a).await.unwrap_or(0)),
            2 => self.report(unless(a, b).await.unwrap_or(0)),
            3 => self.report(future::join(a, label("second", b)).await.0),
            4 => {
                let all = FuturesUnordered::from_iter([a, b, c]);
                all.take(2).for_each(async |name| self.report(name)).await;
            }
            5 => corotick::race! {
                name = a => self.report(name),
                _ = b => self.report(c.await),
                () = wait_seconds(dice.seconds()) => {},
            },
            6 => drop(spawn(a)),
            7 => {
                let child = spawn(a);
                b.await;
                if dice.one_in(2) {
                    child.cancel();
                }
                self.report(child.await.unwrap_or(0));
            }
            _ => {
                let shared = a.shared();
                spawn(shared.clone());
                self.report(race(shared, b).await);
            }
        }
    }

    /// Runs coroutines in a child scope, and plays with its time.
    async fn direct(&self, dice: &mut Dice, depth: u32) {
        let scope = new_scope();
        for _ in 0..=dice.below(2) {
            scope.spawn(self.block(dice.fork(), depth));
        }
        for _ in 0..dice.below(4) {
            match dice.below(8) {
                0 | 1 => scope.set_time_scale(dice.scale()),
                2 => scope.pause(),
                3 => scope.resume(),
                4 => {
                    let _holds = (scope.hold_pause(), scope.hold_time_scale(dice.scale()));
                    self.block(dice.fork(), 0).await;
                }
                5 => scope.fast_forward(dice.seconds()),
                6 if scope.time_scale() > 0.0 => scope.skip(),
                _ if dice.one_in(2) => scope.stop_skipping(),
                _ => {}
            }
            self.wait(dice).boxed_local().await;
        }
        scope.resume();
        self.report(timeout(1.0, scope.wait_empty()).await.is_ok());
    }
}
