//! Carries out the steps of a scene.

use crate::game::{Game, counted};
use crate::scene::{Block, Meddle, Owes, Scene, Slot, Step, Wait};
use crate::stage::{Effect, Stage};
use crate::wrapper::{LARGE_JOIN, Wrapper, suspend};
use corotick::*;
use futures::future::{LocalBoxFuture, join_all};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use std::any::Any;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

/// How long a script waits for another, which may never oblige.
const PATIENCE: Duration = Duration::from_millis(300);

#[rustfmt::skip]
pub const EFFECTS: &[&str] = &[
    "timer", "time", "frames", "tween", "signal", "watch", "poll", "gave up", "first of", "beat",
    "leg", "heard", "woke", "guard", "permit", "race", "timeout", "unless", "both", "unordered",
    "join all", "joined", "child",
];

#[derive(Clone)]
struct Script {
    stage: Rc<Stage>,
    number: u32,
    /// Whether other branches of this coroutine are waiting too.
    has_siblings: bool,
}

pub fn start_scripts(stage: &Rc<Stage>, scene: &Scene, scope: &Scope) {
    scope.set_time_scale(scene.scale);
    for block in &scene.scripts {
        scope.spawn(script(stage, block));
    }
}

fn script(stage: &Rc<Stage>, block: &Block) -> LocalBoxFuture<'static, ()> {
    let script = Script {
        stage: stage.clone(),
        number: stage.scripts.replace(stage.scripts.get() + 1),
        has_siblings: false,
    };
    let block = block.clone();
    Box::pin(async move { script.run(&block).await })
}

impl Script {
    fn note(&self, what: &'static str, value: u64) {
        self.stage.record(Effect {
            script: self.number,
            what,
            value,
            clock: Some((frame(), now(), delta())),
        });
    }

    fn run<'a>(&self, block: &'a [Step]) -> LocalBoxFuture<'a, ()> {
        let script = self.clone();
        Box::pin(async move {
            let mut locals = Vec::new();
            for step in block {
                script.step(step, &mut locals).await;
            }
        })
    }

    fn branch<'a>(&self, block: &'a [Step]) -> LocalBoxFuture<'a, ()> {
        let mut script = self.clone();
        script.has_siblings = true;
        script.run(block)
    }

    async fn step(&self, step: &Step, locals: &mut Vec<Box<dyn Any>>) {
        let stage = &self.stage;
        match step {
            Step::Wait(wait) => {
                let outcome = self.wrapper_for(&[*wait]).around(self.wait(*wait)).await;
                self.note(outcome, 0);
            }
            Step::FirstOf(waits) => {
                let first = async {
                    race! {
                        _ = self.wait(waits[0]) => 0,
                        _ = self.wait(waits[1]) => 1,
                        _ = self.wait(waits[2]) => 2,
                    }
                };
                self.note("first of", self.wrapper_for(waits).around(first).await);
            }
            Step::Beats(period, owes, count) => self.beats(*period, *owes, *count).await,
            Step::Timeline(legs) => self.timeline(legs).await,
            Step::Listen(slot) => {
                let mut values = stage.signals[*slot].subscribe();
                for _ in 0..3 {
                    let value = stage.wrapper.around(timeout(PATIENCE, values.next())).await;
                    self.note("heard", value.ok().flatten().unwrap_or(u64::MAX));
                }
            }
            Step::Emit(slot) => self.emit(*slot),
            Step::Toggle(slot) => stage.watches[*slot].update(|value| *value = !*value),
            Step::WakeSelf => {
                suspend(Waker::wake_by_ref).await;
                self.note("woke", 0);
            }
            Step::Guard(slot) => locals.push(Box::new(self.guard("guard", *slot))),
            Step::WaitingGuard(slot) => {
                let guard = self.guard("waiting guard", *slot);
                with(|_: &mut Game| drop(guard));
            }
            Step::WithPermit(block) => {
                let acquire = timeout(PATIENCE, stage.semaphore.acquire());
                let permit = stage.wrapper.around(acquire).await;
                self.note("permit", permit.is_ok().into());
                self.run(block).await;
            }
            Step::Race(a, b) => {
                let winner = race(self.branch(a).map(|()| 0), self.branch(b).map(|()| 1)).await;
                self.note("race", winner);
            }
            Step::Timeout(limit, block) => {
                let result = timeout(*limit, self.branch(block)).await;
                self.note("timeout", result.is_ok().into());
            }
            Step::Unless(slot, block) => {
                let result = unless(stage.signals[*slot].wait(), self.branch(block)).await;
                self.note("unless", result.is_some().into());
            }
            Step::Both(a, b) => {
                futures::future::join(self.branch(a), self.branch(b)).await;
                self.note("both", 0);
            }
            Step::Unordered(a, b) => {
                let mut both = FuturesUnordered::from_iter([self.branch(a), self.branch(b)]);
                while both.next().await.is_some() {
                    self.note("unordered", both.len() as u64);
                }
            }
            Step::JoinAll(a, b) => {
                let mut blocks = vec![&a[..], &b[..]];
                blocks.resize(LARGE_JOIN, &[]);
                join_all(blocks.into_iter().map(|block| self.branch(block))).await;
                self.note("join all", 0);
            }
            Step::Spawn(block) => drop(spawn(script(stage, block))),
            Step::Join(block) => {
                let result = stage.wrapper.around(spawn(script(stage, block))).await;
                self.note("joined", result.is_ok().into());
            }
            Step::Own(block) => locals.push(Box::new(spawn(script(stage, block)).cancel_on_drop())),
            Step::Child(scene, plan) => self.child(scene, plan).await,
            &Step::Ambient(wait) => {
                let (scope, script) = (new_scope(), self.clone());
                scope.spawn(async move {
                    loop {
                        script.wait(wait).await;
                        script.note("ambient", 0);
                    }
                });
                locals.push(Box::new(scope));
            }
            Step::Errand(block) => {
                let actor = with(Game::add_actor);
                self.run(block).await;
                self.note("errand", walked(actor).to_bits().into());
            }
            Step::Click(ticks) => {
                counted(&stage.outside.game_waits, stage.outside.click_after(*ticks)).await;
                self.note("clicked", 0);
            }
        }
    }

    /// A frame wait is ready from the start of its frame. A bare one ends early if a sibling has its
    /// turn first, and a wrapper does not poll it then, so the two are not meant to be alike.
    fn wrapper_for(&self, waits: &[Wait]) -> Wrapper {
        let counts_frames =
            |wait| matches!(wait, &Wait::Frames(_) | Wait::Tween(_) | Wait::Poll(_));
        if self.has_siblings && waits.iter().any(counts_frames) {
            return Wrapper::Bare;
        }
        self.stage.wrapper
    }

    async fn wait(&self, wait: Wait) -> &'static str {
        let watch = |slot: Slot| &self.stage.watches[slot];
        let outside = &self.stage.outside;
        match wait {
            Wait::Seconds(secs) => wait_seconds(secs).map(|()| "timer").await,
            Wait::RealSeconds(secs) => {
                counted(&outside.game_waits, wait_real_seconds(secs)).await;
                "real timer"
            }
            Wait::UntilTime(period) => {
                let passed = now().as_nanos() / period.as_nanos();
                wait_until_time(period * (passed as u32 + 1)).await;
                "time"
            }
            Wait::Frames(count) => wait_frames(count).map(|()| "frames").await,
            Wait::Tween(secs) => tween(secs, |t| self.tweened(t)).map(|()| "tween").await,
            Wait::Signal(slot) => patiently("signal", self.stage.signals[slot].wait()).await,
            Wait::Watch(slot) => patiently("watch", watch(slot).until(|&is_on| is_on)).await,
            Wait::Poll(slot) => {
                let is_on = wait_for(|| watch(slot).get().then_some(()));
                patiently("poll", counted(&outside.conditions, is_on)).await
            }
            Wait::Ask => patiently("asked", outside.ask()).await,
            Wait::Walk(time) => {
                let actor = with(Game::add_actor);
                let has_arrived = wait_until(|| walked(actor) >= time.as_secs_f32());
                counted(&outside.conditions, has_arrived).await;
                "walked"
            }
            Wait::Load(ticks) => {
                let loaded = poll_every_frame(outside.click_after(ticks));
                counted(&outside.game_waits, loaded).await;
                "loaded"
            }
        }
    }

    fn tweened(&self, fraction: f32) {
        self.note("fraction", fraction.to_bits().into());
    }

    fn emit(&self, slot: Slot) {
        self.stage.signals[slot].emit(self.stage.count() as u64);
    }

    fn guard(&self, what: &'static str, slot: Slot) -> OnExit {
        let script = self.clone();
        on_exit(move |_: &mut Game| {
            script.stage.record(Effect {
                script: script.number,
                what,
                value: 0,
                clock: (what == "guard").then(|| (frame(), now(), delta())),
            });
            script.emit(slot);
        })
    }

    async fn beats(&self, period: Duration, owes: Owes, count: u16) {
        let mut beats = match owes {
            Owes::ThisTick => interval(period),
            Owes::Every => interval(period).catch_up(),
            Owes::OneOfThisTick => interval(period).skip_missed(),
        };
        let all = async {
            for _ in 0..count {
                self.note("beat", beats.tick().await.as_nanos() as u64);
            }
        };
        // At the bound, a beat becomes a frame wait.
        let may_count_frames = if count > 1000 {
            &[Wait::Frames(1)][..]
        } else {
            &[]
        };
        self.wrapper_for(may_count_frames).around(all).await;
    }

    async fn timeline(&self, legs: &[(Duration, bool)]) {
        let mut timeline = timeline();
        for &(secs, is_tween) in legs {
            let lateness = if is_tween {
                let tween = timeline.tween(secs, |t| self.tweened(t));
                self.wrapper_for(&[Wait::Tween(secs)]).around(tween).await
            } else {
                self.stage.wrapper.around(timeline.wait(secs)).await
            };
            self.note("leg", lateness.as_nanos() as u64);
        }
    }

    /// Returns the hold that a skip needs: none.
    fn hurry(&self, what: &'static str, begin: impl FnOnce()) -> Box<dyn Any> {
        self.stage.outside.has_inner_skips.set(true);
        self.note(what, 0);
        begin();
        Box::new(())
    }

    async fn child(&self, scene: &Scene, plan: &[(Meddle, Duration)]) {
        let child = new_scope();
        start_scripts(&self.stage, scene, &child);
        for &(meddle, secs) in plan {
            wait_seconds(secs).await;
            let _hold: Box<dyn Any> = match meddle {
                Meddle::Scale(scale) => Box::new(child.hold_time_scale(scale)),
                Meddle::Pause => Box::new(child.hold_pause()),
                Meddle::Skip => self.hurry("inner skip", || child.skip()),
                Meddle::SkipWith => self.hurry("inner skip", || child.skip_with(Game::move_actors)),
                Meddle::FastForward(by) => {
                    self.hurry("inner fast-forward", || child.fast_forward(by))
                }
            };
            wait_seconds(secs).await;
        }
        self.stage.wrapper.around(child.wait_empty()).await;
        self.note("child", child.now().as_nanos() as u64);
    }
}

fn walked(actor: usize) -> f32 {
    with(|game: &mut Game| game.actors[actor])
}

async fn patiently(what: &'static str, wait: impl Future) -> &'static str {
    timeout(PATIENCE, wait).await.map_or("gave up", |_| what)
}
