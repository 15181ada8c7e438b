//! The scene at the gate, and somebody to watch it.
//!
//! The scene has no code for being skipped, but for a sound that it leaves out, the lines that a skip
//! clicks away, and the choices that a skip stops at. Watched or not, it leaves the stage the same.

use corotick::{
    Signal, Watch, current_scope, interval, new_scope, on_exit, race, timeline, tween, unless,
    wait_seconds, wait_until, with,
};
use futures::StreamExt;

const SECONDS_TO_CHOOSE: f32 = 1.5;
const TOLL: u32 = 5;
/// The share of the road that the hero covers in a second.
const WALKING_SPEED: f32 = 0.5;

pub struct Stage {
    pub world: World,
    pub speech: String,
    pub choice: Watch<Option<Choice>>,
    pub log: Vec<String>,
    /// A game emits these three from its input handling.
    pub click: Signal<()>,
    pub chosen: Signal<usize>,
    pub skip_key: Signal<()>,
}

/// What the rest of the game relies on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct World {
    /// How far along the road, from 0 to 1.
    pub hero_at: f32,
    /// Where on the road the hero is walking to.
    pub hero_goal: f32,
    /// How far along the wall, from 0 to 1.
    pub sentry_at: f32,
    pub gate_raised: f32,
    pub toll_paid: u32,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub options: [&'static str; 2],
    /// From 1 down to 0.
    pub time_left: f32,
}

impl Stage {
    pub fn new() -> Self {
        Self {
            world: World::default(),
            speech: String::new(),
            choice: Watch::new(None),
            log: Vec::new(),
            click: Signal::new(),
            chosen: Signal::new(),
            skip_key: Signal::new(),
        }
    }

    /// The game's own movement. The game loop calls it before each tick, and a skip calls it before
    /// each extra frame.
    pub fn move_actors(&mut self, dt: f32) {
        let world = &mut self.world;
        world.hero_at = (world.hero_at + WALKING_SPEED * dt).min(world.hero_goal);
    }
}

/// `with`, for the one type that these scripts use.
fn stage<R>(f: impl FnOnce(&mut Stage) -> R) -> R {
    with(f)
}

fn log(line: impl Into<String>) {
    stage(|stage| stage.log.push(line.into()));
}

/// Plays the scene in a scope of its own, which the key skips.
pub async fn cutscene() {
    let scene = new_scope().named("scene");
    scene.spawn(at_the_gate());
    let presses = stage(|stage| stage.skip_key.subscribe());
    race(
        scene.wait_empty(),
        presses.for_each(async |()| scene.skip_with(Stage::move_actors)),
    )
    .await;
    log("The gate is open, and the hero is through.");
}

async fn at_the_gate() {
    say_until_click("Hero", "A gate, at last.").await;

    // The sentry paces until this scope is dropped.
    let ambient = new_scope();
    ambient.spawn(pace_the_wall());

    walk_to(0.58).await;
    say("Guard", "Halt! Friend or foe?").await;
    match choose(["Friend.", "Foe."]).await {
        Some(0) => say("Guard", "They all say that. The password?").await,
        Some(_) => say("Guard", "Honest, at least. The password?").await,
        None => say("Guard", "Shy, are we? The password?").await,
    }
    if choose(["Swordfish.", "Please?"]).await == Some(0) {
        say("Guard", "Close enough.").await;
    } else {
        say("Guard", "No password? Then it is five coins.").await;
        stage(|stage| stage.world.toll_paid += TOLL);
    }

    // The guard talks while the gate rises.
    let raise = tween(3.0, |t| stage(|stage| stage.world.gate_raised = t));
    let history = "This gate was built by my grandfather, whose own grandfather...";
    futures::join!(raise, say("Guard", history));
    if !current_scope().is_skipping() {
        log("(a horn sounds)");
    }
    drop(ambient);
    say_until_click("Guard", "Mind the step.").await;
    walk_to(1.0).await;
}

/// On a timeline, each round takes exactly as long as the last at any frame rate.
async fn pace_the_wall() {
    let place = |at| stage(|stage| stage.world.sentry_at = at);
    let mut rounds = timeline();
    loop {
        rounds.tween(1.3, place).await;
        rounds.tween(1.3, |t| place(1.0 - t)).await;
    }
}

/// Gives the hero a goal, and waits until [`Stage::move_actors`] has brought the hero there.
async fn walk_to(goal: f32) {
    stage(|stage| stage.world.hero_goal = goal);
    wait_until(|| stage(|stage| stage.world.hero_at == goal)).await;
}

async fn say(speaker: &str, line: &str) {
    show_line(speaker, line, wait_seconds(0.3)).await;
}

/// The line stays until the player clicks, or skips.
async fn say_until_click(speaker: &str, line: &str) {
    let click = async { stage(|stage| stage.click.wait()).await };
    let skip = wait_until(|| current_scope().is_skipping());
    show_line(speaker, line, unless(skip, click)).await;
}

/// Types a line out, at the same speed whatever the frame rate. Closes the line when `reading` ends.
async fn show_line(speaker: &str, line: &str, reading: impl Future) {
    stage(|stage| stage.speech = format!("{speaker}: "));
    let _close = on_exit(|stage: &mut Stage| stage.log.push(std::mem::take(&mut stage.speech)));
    let mut typing = interval(0.025);
    for letter in line.chars() {
        typing.tick().await;
        stage(|stage| stage.speech.push(letter));
    }
    reading.await;
}

async fn choose(options: [&'static str; 2]) -> Option<usize> {
    // A skip stops here, and the key does nothing until the choice is made.
    let _no_skip = current_scope().hold_skip();
    let _close = on_exit(|stage: &mut Stage| stage.choice.set(None));
    let count_down = |t| {
        let time_left = 1.0 - t;
        stage(|stage| stage.choice.set(Some(Choice { options, time_left })));
    };
    race! {
        index = pick_from(&options) => {
            log(format!("Hero: {}", options[index]));
            Some(index)
        }
        () = tween(SECONDS_TO_CHOOSE, count_down) => {
            log("(no answer in time)");
            None
        }
    }
}

/// Ignores keys that stand for no option.
async fn pick_from(options: &[&str]) -> usize {
    let mut keys = stage(|stage| stage.chosen.subscribe());
    loop {
        let key = keys.next().await.expect("the stage keeps its signal");
        if key < options.len() {
            return key;
        }
    }
}

/// Clicks the first line away, and skips in the middle of the walk. Then answers the first question,
/// misses the second, and has no time for history.
pub async fn impatient_player() {
    let choice = stage(|stage| stage.choice.clone());
    let skip_after = async |secs| {
        wait_seconds(secs).await;
        log("(the player presses the skip key)");
        stage(|stage| stage.skip_key.emit(()));
    };
    wait_seconds(1.0).await;
    log("(the player clicks)");
    stage(|stage| stage.click.emit(()));
    skip_after(0.8).await;
    choice.until(Option::is_some).await;
    wait_seconds(0.7).await;
    stage(|stage| stage.chosen.emit(0));
    skip_after(5.0).await;
}
