//! The steps of a random script that work in every frame, or that depend on other scripts.

use std::pin::pin;

use corotick::{current_scope, frame, new_scope, race, timeout, unless, wait_frames, wait_seconds};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::dice::Dice;
use super::script::{Actor, clock};
use super::world::{Feature, World};

/// An event that only the script that sends it listens for.
const ECHO: u32 = 7;

/// More than the 64 rounds of a tick.
const MANY_ROUNDS: u32 = 70;

impl Actor {
    /// Chases the weather, and may give an order in each frame. Gives up after a few frames, because
    /// the weather can stand still.
    fn chase(&self, dice: &mut Dice) -> impl Future<Output = u32> + use<> {
        let (cx, goal, gives_orders) = (self.cx, dice.below(5), dice.one_in(6));
        let patience = frame() + u64::from(dice.below(12));
        cx.each_frame(move |world| {
            world.count(Feature::Chase);
            world.report(&clock());
            world.report(&[current_scope().is_skipping().into()]);
            if gives_orders {
                cx.send(world.someone(), goal);
            }
            (world.weather == goal || frame() >= patience).then(|| world.dice.below(100))
        })
    }

    fn fade(&self, dice: &mut Dice) -> impl Future<Output = u32> + use<> {
        let fade = self.cx.tween(dice.seconds(), |world, share| {
            world.count(Feature::Tween);
            world.report(&[share.to_bits().into()]);
            world.report(&clock());
        });
        fade.map(|()| 100)
    }

    /// `cx.each_frame` and `cx.tween`.
    pub async fn animate(&self, dice: &mut Dice) {
        let (cx, value, secs) = (self.cx, dice.below(4), dice.seconds());
        match dice.below(10) {
            0 | 1 => self.report(self.chase(dice).await),
            2 | 3 => self.report(self.fade(dice).await),
            4 => self.report(race(self.fade(dice), self.chase(dice)).await),
            5 => {
                let stun = cx.event(move |&event| event == value);
                self.report(unless(stun, self.fade(dice)).await.unwrap_or(0));
            }
            6 => {
                let storm = cx.until(move |world| world.weather == value);
                self.report(unless(storm, self.fade(dice)).await.unwrap_or(0));
            }
            7 => {
                let all = FuturesUnordered::from_iter([
                    self.chase(dice).boxed_local(),
                    self.fade(dice).boxed_local(),
                    self.fade(dice).boxed_local(),
                ]);
                all.take(2).for_each(async |it| self.report(it)).await;
            }
            8 => {
                // Left alone for a while after its first poll.
                let mut work = match dice.one_in(2) {
                    true => self.chase(dice).boxed_local(),
                    false => self.fade(dice).boxed_local(),
                };
                if timeout(secs / 4.0, &mut work).await.is_err() {
                    wait_frames(value.into()).await;
                    self.report(work.await);
                }
            }
            _ => {
                let (scope, actor, mut own) = (new_scope(), self.clone(), dice.fork());
                scope.set_time_scale(dice.pick(&[0.4, 1.0, 3.0]));
                scope.spawn(async move { actor.report(actor.fade(&mut own).await) });
                wait_frames(value.into()).await;
                match dice.below(3) {
                    0 => scope.fast_forward(secs),
                    _ => scope.skip(),
                }
                scope.wait_empty().await;
            }
        }
    }

    /// Streams of events, joins, children, and the limits on records and on rounds.
    pub async fn cooperate(&self, dice: &mut Dice) {
        let (cx, value, secs) = (self.cx, dice.below(4), dice.seconds());
        let count = |feature| cx.with(|world| world.count(feature));
        match (dice.below(16), self.successor(dice)) {
            (0..=2, _) => {
                let events = cx.events(move |&event| event != value && event != ECHO);
                let mut events = pin!(events.take(4).take_until(wait_seconds(secs + 0.2)));
                while let Some(event) = events.next().await {
                    count(Feature::Stream);
                    self.report(event);
                    wait_frames(dice.below(4).into()).await;
                }
            }
            (3..=6, Some(mut state)) if value != 0 => {
                // The child may do the same, which makes a chain of joins.
                state.lives = state.lives.min(2) / value as u8;
                let child = match dice.below(4) {
                    0 => cx.start(state),
                    1 => cx.start_under(cx.record(World::someone).await, state),
                    _ => cx.start_under(cx.id(), state),
                };
                cx.with(|world| world.ids.push(child));
                count(Feature::Child);
                match dice.below(6) {
                    0 => cx.skip(child),
                    1 => [child, cx.id()].into_iter().for_each(|id| cx.skip(id)),
                    2 => cx.stop(child),
                    _ => {}
                }
                if !dice.one_in(4) {
                    cx.join(child).await;
                    count(Feature::Join);
                }
            }
            (3..=8, _) => {
                let join = cx.join(cx.record(World::someone).await);
                wait_frames(dice.below(2).into()).await;
                if timeout(secs, join).await.is_ok() {
                    count(Feature::Join);
                }
            }
            (9 | 10, _) => {
                let (first, second) = cx.record(|it| (it.someone(), it.someone())).await;
                let all = FuturesUnordered::from_iter([first, second, first].map(|id| cx.join(id)));
                self.report(all.take_until(wait_seconds(secs)).count().await as u64);
            }
            (11, _) => {
                // The join outlives a pause of its own script, which a later order of the host ends.
                let whom = cx.record(World::someone).await;
                cx.set_paused(cx.id(), true);
                cx.stop(whom);
                cx.join(whom).await;
            }
            (12, _) => {
                count(Feature::SelfCancel);
                let (scope, actor, mut own) = (new_scope(), self.clone(), dice.fork());
                scope.spawn(async move {
                    current_scope().cancel_all();
                    match own.below(5) {
                        0 => _ = actor.chase(&mut own).await,
                        1 => _ = actor.fade(&mut own).await,
                        2 => cx.until(|_| true).await,
                        _ => _ = cx.record(|world| world.dice.next()).await,
                    }
                    unreachable!("a cancelled coroutine got past a wait");
                });
                scope.wait_empty().await;
            }
            (13, _) if dice.one_in(3) => {
                // Uses up the rounds of a tick, with orders or with joins of an ended script.
                let whom = cx.record(World::someone).await;
                for _ in 0..MANY_ROUNDS {
                    if value < 2 {
                        cx.send(cx.id(), ECHO);
                        cx.event(|&event| event == ECHO).await;
                    } else if timeout(0.02, cx.join(whom)).await.is_err() {
                        break;
                    }
                }
            }
            (14, _) if dice.one_in(5) => {
                let start = frame();
                while frame() == start {
                    cx.record(|_| ()).await;
                }
                count(Feature::HeldBackRecord);
            }
            _ => wait_seconds(secs).await,
        }
    }
}
