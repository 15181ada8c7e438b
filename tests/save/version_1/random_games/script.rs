//! The script that is running in every save of `saves.postcard`. It makes itself up from a seed.
//!
//! **This file is frozen.** A load replays it, so the saves depend on each call and each roll of
//! the dice. Of `Dice`, it uses only the plain rolls, and has its own tables of lengths and scales.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use corotick::save::{Cx, Saveable};
use corotick::{
    Scope, ScopeHandle, Semaphore, Signal, current_scope, delta, frame, interval, new_scope,
    next_frame, now, race, spawn, timeline, timeout, tween, wait_frames, wait_seconds, wait_until,
    wait_until_time,
};
use futures::future::{LocalBoxFuture, join, poll_fn};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};

use super::game::{World, mix};
use crate::random::dice::Dice;

/// There are few lengths, so that several timers are often due in one frame.
const SECONDS: [f32; 8] = [0.0, 1.0 / 60.0, 0.02, 0.05, 0.05, 0.1, 0.1, 0.3];
const SCALES: [f32; 6] = [0.0, 0.3, 0.5, 1.0, 2.0, 3.7];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Play {
    pub seed: u32,
    /// While true, the script uses no events, `cx.until` or orders, and has no next state.
    pub is_closed: bool,
    /// While true, some of the script's waits last for more than ten minutes.
    pub has_long_waits: bool,
}

impl Saveable for Play {
    type World = World;
    type Event = u32;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        let hash = Arc::new(AtomicU64::new(0));
        let final_hash = Arc::clone(&hash);
        let _reveal = cx.on_exit(move |world| {
            world.revealed.insert(cx.id(), final_hash.load(Relaxed));
        });

        let mut dice = Dice(self.seed.into());
        let mut scopes = vec![new_scope()];
        for _ in 0..dice.below(4) {
            let parent = scopes.get(dice.below(4) as usize);
            scopes.push(parent.map_or_else(new_scope, |parent| parent.new_child()));
        }
        let cast = Cast(Rc::new(Shared {
            state: self.clone(),
            cx,
            hash,
            values_seen: Cell::new(0),
            root: current_scope(),
            scopes: scopes.iter().map(Scope::handle).collect(),
            cues: Cell::new(0),
            bell: Signal::new(),
            door: Semaphore::new(1),
        }));
        for _ in 0..2 + dice.below(3) {
            for _ in 0..3 + dice.below(4) {
                cast.any_scope(&mut dice).spawn(cast.part(&mut dice, 1));
            }
            cast.part(&mut dice, 2).await;
            wait_frames(4).await;
        }
        // States follow each other without end, so a skip of the script has to be stopped.
        current_scope().stop_skipping();
        let seed = dice.next() as u32;
        (!self.is_closed).then_some(Self { seed, ..self })
    }
}

/// What the coroutines of one state have in common.
struct Shared {
    state: Play,
    cx: Cx<Play>,
    /// The hash of all that the coroutines have seen, in order. It is not in the save: a load has
    /// to arrive at it again. It is atomic because the guard that reveals it must be `Send`.
    hash: Arc<AtomicU64>,
    values_seen: Cell<u32>,
    /// The state's own scope, which the script never pauses or scales.
    root: ScopeHandle,
    /// A random tree below `root`. Any coroutine may pause, scale or skip any of these scopes.
    scopes: Vec<ScopeHandle>,
    /// How often `bell` has rung, for `wait_until` to look at.
    cues: Cell<u32>,
    bell: Signal<()>,
    door: Semaphore,
}

#[derive(Clone)]
struct Cast(Rc<Shared>);

impl Cast {
    /// Adds a value and the clock to the hash. The journal gets nothing from this.
    fn see(&self, value: impl Into<u64>) {
        let nanos = now().as_nanos() as u64;
        let seen = [value.into(), frame(), nanos, delta().to_bits().into()];
        let hash = &self.0.hash;
        hash.store(seen.into_iter().fold(hash.load(Relaxed), mix), Relaxed);
        // A tween in a scope at scale 0 would otherwise keep a skip going for ever.
        if self.0.values_seen.replace(self.0.values_seen.get() + 1) % 512 == 511 {
            current_scope().stop_skipping();
        }
    }

    fn any_scope(&self, dice: &mut Dice) -> &ScopeHandle {
        &self.0.scopes[dice.below(self.0.scopes.len() as u32) as usize]
    }

    /// A few random actions, with further parts nested up to `depth` deep. Gives a random name.
    fn part(&self, dice: &mut Dice, depth: u32) -> LocalBoxFuture<'static, u32> {
        let (cast, mut dice) = (self.clone(), dice.fork());
        Box::pin(async move {
            let (name, dice) = (dice.next() as u32, &mut dice);
            let Shared { state, cx, .. } = &*cast.0;
            let _guard = (dice.one_in(6)).then(|| cx.on_exit(move |world| world.note(name.into())));
            for _ in 0..2 + dice.below(3) {
                match dice.below(if depth == 0 { 12 } else { 16 }) {
                    0 if state.has_long_waits => cast.wait_long(dice).boxed_local().await,
                    1 | 2 if !state.is_closed => cast.deal_with_game(dice).boxed_local().await,
                    0..=7 => cast.wait(dice).boxed_local().await,
                    8..=11 => cast.change_time(cast.any_scope(dice), dice),
                    12 | 13 => cast.combine(dice, depth - 1).boxed_local().await,
                    _ => cast.cutscene(dice, depth - 1).boxed_local().await,
                }
                cast.see(name);
            }
            let hash = cast.0.hash.load(Relaxed);
            cx.with(|world| world.note(hash));
            name
        })
    }

    async fn wait(&self, dice: &mut Dice) {
        let (secs, count) = (dice.pick(&SECONDS), dice.below(4));
        let Shared { cues, bell, .. } = &*self.0;
        match dice.below(16) {
            0 => next_frame().await,
            1 => wait_frames(count.into()).await,
            2 => wait_until_time(now() + Duration::from_secs_f32(secs)).await,
            3 => tween(secs, |share| self.see(share.to_bits())).await,
            4 => {
                // The cue may have to come from outside a skip, so the wait also gives up.
                let (cue, last_frame) = (cues.get() + 1, frame() + 4 * u64::from(count));
                wait_until(|| cues.get() >= cue || frame() >= last_frame).await;
            }
            5 | 6 => {
                cues.set(cues.get() + 1);
                bell.emit(());
            }
            7 | 8 => self.see(timeout(3.0 * secs, bell.wait()).await.is_ok()),
            9 => {
                let permit = timeout(0.25, self.0.door.acquire()).await;
                self.see(permit.is_ok());
                wait_seconds(secs).await;
            }
            10 => {
                let mut beats = interval(secs + 0.01);
                for _ in 0..count {
                    self.see(beats.tick().await.subsec_nanos());
                }
            }
            11 => {
                // Goes to the back of the ready queue, now and then more often than a frame allows.
                let mut wakes = 0..=if dice.one_in(30) { 140 } else { count };
                poll_fn(|task| match wakes.next() {
                    Some(_) => {
                        task.waker().wake_by_ref();
                        Poll::Pending
                    }
                    None => Poll::Ready(()),
                })
                .await;
            }
            12 => self.see(self.0.cx.record(World::roll).await),
            _ => wait_seconds(secs).await,
        }
    }

    /// A timer, timeline or interval that lasts for more than ten minutes.
    async fn wait_long(&self, dice: &mut Dice) {
        let (kind, length) = (dice.below(5), Duration::from_secs(dice.pick(&[700, 3600])));
        // The host aims a tick at the last millionth of the wait, in which format 1 ends it.
        let alarm = self.0.root.now() + length - length * 9 / 10_000_000;
        self.0.cx.with(|world| _ = world.alarms.insert(alarm));
        match kind {
            0 => wait_seconds(length).await,
            1 => self.see(timeout(length, wait_frames(1 << 40)).await.is_ok()),
            2 => self.see(interval(length).tick().await.subsec_nanos()),
            3 => {
                let mut beats = interval(length / 8).catch_up();
                for _ in 0..8 {
                    self.see(beats.tick().await.subsec_nanos());
                }
            }
            _ => {
                let mut line = timeline();
                for _ in 0..2 {
                    self.see(line.wait(length / 2).await.subsec_nanos());
                }
            }
        }
    }

    /// Pauses, scales, skips or fast-forwards a scope, which may be the caller's or one above it.
    fn change_time(&self, scope: &ScopeHandle, dice: &mut Dice) {
        let secs = dice.pick(&SECONDS);
        match dice.below(10) {
            0..=4 => self.release_later(scope.hold_pause(), dice),
            5 => self.release_later(scope.hold_time_scale(dice.pick(&SCALES)), dice),
            6 => scope.fast_forward(secs * 2.0),
            7 | 8 => scope.skip(),
            _ => match dice.below(4) {
                0 => self.release_later(scope.hold_skip(), dice),
                1 => scope.stop_skipping(),
                2 => scope.set_time_scale(dice.pick(&SCALES[1..])),
                _ => self.see(scope.is_skipping()),
            },
        }
    }

    /// Drops a hold later in this frame or in a later frame, from a coroutine that is never paused.
    fn release_later(&self, hold: impl Sized + 'static, dice: &mut Dice) {
        let (kind, secs) = (dice.below(5), dice.pick(&SECONDS));
        self.0.root.spawn(async move {
            match kind {
                0 => {}
                1 | 2 => wait_frames(kind.into()).await,
                _ => wait_seconds(secs).await,
            }
            drop(hold);
        });
    }

    async fn combine(&self, dice: &mut Dice, depth: u32) {
        let (first, second) = (self.part(dice, depth), self.part(dice, depth));
        let winner = match dice.below(6) {
            0 => race(first, second).await,
            1 => join(first, second).await.1,
            2 => timeout(0.2, first).await.unwrap_or(0),
            3 => {
                let mut both = FuturesUnordered::from_iter([first, second]);
                both.next().await.unwrap_or(0)
            }
            4 => {
                let elsewhere = self.any_scope(dice).spawn(first);
                race(elsewhere.map(|name| name.unwrap_or(0)), second).await
            }
            _ => {
                let child = spawn(first).cancel_on_drop();
                second.await;
                timeout(0.1, child)
                    .await
                    .map_or(0, |name| name.unwrap_or(1))
            }
        };
        self.see(winner);
    }

    /// A scope with one main coroutine, and an ambient loop in a child scope. It is often skipped.
    async fn cutscene(&self, dice: &mut Dice, depth: u32) {
        let (scene, cast, part) = (new_scope(), self.clone(), self.part(dice, depth));
        let laps = dice.pick(&[0, 6, 20_u32]);
        let main = scene.spawn(async move {
            let ambience = new_scope();
            ambience.spawn(async move {
                for lap in 0..laps {
                    wait_seconds(0.04).await;
                    cast.see(lap);
                }
            });
            part.await
        });
        if dice.one_in(2) {
            self.wait(dice).await;
        }
        self.change_time(&scene.handle(), dice);
        if dice.one_in(2) {
            scene.skip();
        }
        match dice.one_in(2) {
            true => self.see(main.await.unwrap_or(0)),
            false => self.see(timeout(0.5, scene.wait_empty()).await.is_ok()),
        }
    }

    /// Events, `cx.until` and orders. A timer races each wait, so their order in a frame shows.
    async fn deal_with_game(&self, dice: &mut Dice) {
        let (cx, value, secs) = (self.0.cx, dice.below(3), dice.pick(&SECONDS));
        let event = move || cx.event(move |&event| event != value);
        let weather = async || cx.until(|world| world.weather == value).await;
        match dice.below(8) {
            0 | 1 => self.see(timeout(secs, event()).await.unwrap_or(9)),
            2 | 3 => self.see(timeout(secs, weather()).await.is_ok()),
            4 => {
                let either = race(event(), weather().map(|()| 8));
                self.see(timeout(0.3, either).await.unwrap_or(9));
            }
            5 => cx.broadcast(value),
            6 => cx.send(cx.record(World::any_script).await, value),
            _ => match cx.record(World::any_script).await {
                id if value == 0 => cx.skip(id),
                id if value == 1 => cx.stop_skipping(id),
                id => cx.set_time_scale(id, dice.pick(&SCALES[1..])),
            },
        }
    }
}
