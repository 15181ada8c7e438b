//! Random open scenes do the same things in the same frames of their own, watched or skipped.
//!
//! `COROTICK_SAVE_CASES` sets how many, and `COROTICK_SAVE_SEED` the first.

use corotick::save::{Cx, Saveable, ScriptId, Scripts};
use corotick::{delta, frame, new_scope, next_frame, now, timeout, wait_frames, wait_seconds};
use futures::StreamExt;
use futures::future::{LocalBoxFuture, join};
use serde::{Deserialize, Serialize};

use crate::random::dice::Dice;
use crate::support::number_from_env;

#[derive(Default)]
struct Game {
    log: Vec<String>,
    /// For each walk that has begun, how many more frames the game's movement needs for it.
    walks: Vec<u32>,
    helper: Option<ScriptId>,
    has_engine: bool,
}

fn move_actors(game: &mut Game, _dt: f32) {
    (game.walks.iter_mut()).for_each(|left| *left = left.saturating_sub(1));
}

#[derive(Clone, Serialize, Deserialize)]
enum Role {
    /// Stays outside the scenes, and answers each question at once.
    Helper,
    /// Loops for ever, under a script of a scene.
    Ambient { seed: u64 },
    /// Makes up its steps. `depth` limits how far steps and children nest.
    Actor { seed: u64, depth: u32, states: u32 },
}

#[derive(Clone, Serialize, Deserialize)]
enum Message {
    Question(ScriptId),
    Answer,
}

impl Saveable for Role {
    type World = Game;
    type Event = Message;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        let stage = Stage { cx };
        match self {
            Self::Helper => {
                if let Message::Question(asker) = cx.event(|_| true).await {
                    cx.send(asker, Message::Answer);
                }
                Some(self)
            }
            Self::Ambient { seed } => stage.ambient(Dice(seed)).await,
            Self::Actor {
                seed,
                depth,
                states,
            } => {
                let mut dice = Dice(seed);
                let _guard = cx.on_exit(move |game| stage.note(game, "exit"));
                stage.steps(dice.fork(), depth).await;
                let (seed, states) = (dice.next(), states.checked_sub(1)?);
                Some(Self::Actor {
                    seed,
                    depth,
                    states,
                })
            }
        }
    }
}

/// One state of a script in a scene.
#[derive(Clone, Copy)]
struct Stage {
    cx: Cx<Role>,
}

fn seconds(dice: &mut Dice) -> f32 {
    dice.pick(&[0.0, 0.01, 0.05, 0.05, 0.1, 0.13])
}

impl Stage {
    fn note(self, game: &mut Game, what: impl std::fmt::Debug) {
        let id = self.cx.id();
        (game.log).push(format!("{id} {what:?} {} {:?}", frame(), now()));
    }

    fn say(self, what: impl std::fmt::Debug + Copy + Sync) {
        self.cx.with(|game| self.note(game, (what, delta())));
    }

    async fn ambient(self, mut dice: Dice) -> Option<Role> {
        loop {
            let secs = seconds(&mut dice);
            match dice.one_in(2) {
                true => wait_seconds(secs + 0.02).await,
                false => self.fade(secs + 0.02).await,
            }
            self.say("ambient");
        }
    }

    async fn fade(self, secs: f32) {
        self.cx
            .tween(secs, move |game, share| self.note(game, share))
            .await;
    }

    fn steps(self, mut dice: Dice, depth: u32) -> LocalBoxFuture<'static, ()> {
        Box::pin(async move {
            for _ in 0..=dice.below(3) {
                let name = dice.below(1_000);
                match depth == 0 || dice.one_in(2) {
                    true => self.wait(&mut dice).await,
                    false => self.nest(&mut dice, depth - 1).await,
                }
                self.say(name);
            }
        })
    }

    async fn wait(self, dice: &mut Dice) {
        let (cx, secs, frames) = (self.cx, seconds(dice), dice.below(8));
        match dice.below(7) {
            0 => wait_seconds(secs).await,
            1 => wait_frames(frames.into()).await,
            2 => self.fade(secs).await,
            kind @ (3 | 4) => {
                let begin = |game: &mut Game| {
                    game.walks.push(frames);
                    game.walks.len() - 1
                };
                let walk = cx.record(begin).await;
                let follow = move |game: &mut Game| {
                    self.note(game, game.walks[walk]);
                    (game.walks[walk] == 0).then_some(())
                };
                match kind {
                    3 => cx.until(|game| game.walks[walk] == 0).await,
                    _ => cx.each_frame(follow).await,
                }
            }
            5 => {
                let mut answers = cx.events(|_| true);
                cx.with(|game| cx.send(game.helper.unwrap(), Message::Question(cx.id())));
                self.say(timeout(30.0, answers.next()).await.is_ok());
            }
            _ => {
                let inner = new_scope();
                inner.spawn(self.fade(secs));
                next_frame().await;
                inner.skip();
                inner.wait_empty().await;
            }
        }
    }

    async fn nest(self, dice: &mut Dice, depth: u32) {
        let (cx, secs, seed) = (self.cx, seconds(dice), dice.next());
        match dice.below(8) {
            0 => {
                _ = join(
                    self.steps(dice.fork(), depth),
                    self.steps(dice.fork(), depth),
                )
                .await
            }
            1 => self.say(timeout(secs, self.steps(dice.fork(), depth)).await.is_ok()),
            2 => _ = cx.start_under(cx.id(), Role::Ambient { seed }),
            3 => {
                let inner = new_scope();
                inner.set_time_scale(dice.pick(&[0.7, 2.0]));
                _ = inner.spawn(self.steps(dice.fork(), depth)).await;
            }
            _ => {
                let states = dice.below(2);
                let child = cx.start_under(
                    cx.id(),
                    Role::Actor {
                        seed,
                        depth,
                        states,
                    },
                );
                match dice.below(6) {
                    0 => cx.skip(child),
                    1 => cx.set_time_scale(child, dice.pick(&[0.7, 2.0])),
                    2 => {
                        // A paused script holds no skip back. Without an engine, its walk would stand
                        // still in the extra frames, so then only a script that never walks is paused.
                        let paused = match cx.record(|game| game.has_engine).await {
                            true => child,
                            false => cx.start_under(cx.id(), Role::Ambient { seed }),
                        };
                        wait_seconds(secs).await;
                        cx.set_paused(paused, true);
                        wait_frames(3).await;
                        cx.set_paused(paused, false);
                    }
                    3 => return,
                    _ => {}
                }
                cx.join(child).await;
            }
        }
    }
}

/// Plays the scenes of `seed`, which are skipped after `skip_after` ticks. Gives the log and the ticks.
fn play(seed: u64, skip_after: Option<u64>) -> (Vec<String>, u64) {
    let (mut scripts, mut game, mut dice) = (Scripts::new(), Game::default(), Dice(seed));
    let dt = 1.0 / dice.pick(&[24.0_f32, 30.0, 50.0, 60.0, 144.0]);
    let has_engine = dice.one_in(2);
    game.has_engine = has_engine;
    if has_engine {
        scripts.set_skip_engine(move_actors);
    }
    game.helper = Some(scripts.start(Role::Helper));
    // Without an engine, one scene may hurry while the other waits on the game. That changes the order.
    let count = if has_engine { 1 + dice.below(2) } else { 1 };
    let actor = |_| Role::Actor {
        seed: dice.next(),
        depth: 2,
        states: 1,
    };
    let scenes: Vec<_> = (0..count).map(actor).map(|it| scripts.start(it)).collect();
    while scripts.len() > 1 {
        assert!(scripts.frame() < 10_000, "seed {seed} does not end");
        if skip_after == Some(scripts.frame()) {
            scenes.iter().for_each(|&id| scripts.skip(id));
        }
        if skip_after.is_some() && dice.one_in(8) {
            let file = postcard::to_allocvec(&scripts.save()).unwrap();
            scripts.load(&postcard::from_bytes(&file).unwrap()).unwrap();
        }
        move_actors(&mut game, dt);
        scripts.tick(dt, &mut game);
    }
    (game.log, scripts.frame())
}

#[test]
fn skipped_equals_watched() {
    let first = number_from_env("COROTICK_SAVE_SEED", 0);
    let cases = number_from_env("COROTICK_SAVE_CASES", 150);
    let (mut watched_ticks, mut skipped_ticks) = (0, 0);
    for seed in first..first + cases {
        let (watched, ticks) = play(seed, None);
        watched_ticks += ticks;
        let (skipped, ticks) = play(seed, Some(seed % 4 * ticks / 8));
        skipped_ticks += ticks;
        let same = watched
            .iter()
            .zip(&skipped)
            .take_while(|(a, b)| a == b)
            .count();
        let rest = |log: &[String]| log[same.saturating_sub(3)..log.len().min(same + 3)].to_vec();
        assert_eq!(rest(&skipped), rest(&watched), "seed {seed}");
    }
    println!("{cases} scenes: {watched_ticks} ticks watched, {skipped_ticks} skipped");
    assert!(cases < 100 || skipped_ticks < watched_ticks / 2);
}
