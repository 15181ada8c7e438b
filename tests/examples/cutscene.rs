#[path = "../../examples/cutscene/scripts.rs"]
mod scripts;

use std::mem;

use corotick::{Executor, wait_frames, wait_seconds, wait_until, with};

use crate::{frames_with, play};
use scripts::{Stage, World};

const ENDING: &str = "The gate is open, and the hero is through.";
const HORN: &str = "(a horn sounds)";

struct Frame {
    world: World,
    /// The first option, and the share of the time that is left.
    choice: Option<(&'static str, f32)>,
    log: Vec<String>,
}

/// Plays the scene for a player who also clicks each line away that waits for a click.
fn watch(hertz: u32, player: impl Future<Output = ()> + 'static) -> Vec<Frame> {
    watch_without_clicks(hertz, async {
        futures::join!(player, click_after(0.25));
    })
}

/// Plays the scene, and checks that it leaves the stage as the game needs it.
fn watch_without_clicks(hertz: u32, player: impl Future<Output = ()> + 'static) -> Vec<Frame> {
    let (mut executor, mut stage) = (Executor::new(), Stage::new());
    let scene = executor.spawn(scripts::cutscene());
    executor.spawn(corotick::unless(scene, player));
    let frames = play(&mut executor, &mut stage, hertz, |stage| {
        let frame = Frame {
            world: stage.world.clone(),
            choice: (stage.choice.get()).map(|it| (it.options[0], it.time_left)),
            log: mem::take(&mut stage.log),
        };
        stage.move_actors(1.0 / hertz as f32);
        frame
    });
    assert_eq!((stage.world.hero_at, stage.world.gate_raised), (1.0, 1.0));
    assert!(stage.choice.get().is_none() && stage.speech.is_empty());
    frames
}

fn when(frames: &[Frame], text: &str) -> Vec<usize> {
    frames_with(frames.iter().map(|frame| &frame.log), text)
}

fn lines(frames: &[Frame]) -> Vec<&str> {
    let lines = frames.iter().flat_map(|frame| &frame.log);
    lines.map(String::as_str).collect()
}

/// Takes half a second over each choice, and then presses its keys.
async fn answer(keys: [&[usize]; 2]) {
    let choice = with(|stage: &mut Stage| stage.choice.clone());
    for keys in keys {
        choice.until(Option::is_some).await;
        wait_seconds(0.5).await;
        with(|stage: &mut Stage| keys.iter().for_each(|&key| stage.chosen.emit(key)));
        choice.until(Option::is_none).await;
    }
}

/// Reads each line that waits for a click for `secs`, and then clicks.
async fn click_after(secs: f32) {
    let click = with(|stage: &mut Stage| stage.click.clone());
    loop {
        wait_until(|| click.has_listeners()).await;
        wait_seconds(secs).await;
        click.emit(());
    }
}

async fn press_skip_after(frames: usize) {
    wait_frames(frames as u64).await;
    with(|stage: &mut Stage| stage.skip_key.emit(()));
}

#[test]
fn the_player_clicks_skips_answers_runs_out_of_time_and_skips_again() {
    let frames = watch_without_clicks(60, scripts::impatient_player());
    let expected = [
        "(the player clicks)",
        "Hero: A gate, at last.",
        "(the player presses the skip key)",
        "Guard: Halt! Friend or foe?",
        "Hero: Friend.",
        "Guard: They all say that. The password?",
        "(no answer in time)",
        "Guard: No password? Then it is five coins.",
        "(the player presses the skip key)",
        "Guard: This gate was built by my grandfather, whose own grandfather...",
        "Guard: Mind the step.",
        ENDING,
    ];
    assert_eq!(lines(&frames), expected);
    let skips = [when(&frames, "Halt!"), when(&frames, ENDING)].concat();
    assert_eq!(when(&frames, "skip key"), skips);
}

#[test]
fn an_unanswered_choice_counts_down_for_a_second_and_a_half() {
    for hertz in [30, 60, 144] {
        let frames = watch(hertz, async {});
        let opened = frames.iter().position(|it| it.choice.is_some()).unwrap();
        let closed = when(&frames, "no answer in time")[0];
        assert_eq!(closed - opened, hertz as usize * 3 / 2);
        assert_eq!(frames[opened].choice, Some(("Friend.", 1.0)));
        let open = &frames[opened..closed];
        assert!(open.windows(2).all(|pair| pair[0].choice > pair[1].choice));
        assert_eq!(frames[closed].choice, None);
        assert!(when(&frames, "Shy, are we?")[0] > closed);
    }
}

#[test]
fn a_key_that_is_no_option_is_ignored() {
    let frames = watch(60, answer([&[7, 1], &[]]));
    assert!(when(&frames, "Hero: Foe.") < when(&frames, "Honest, at least."));
}

#[test]
fn a_line_stays_until_the_click() {
    let closed_after = |secs| when(&watch_without_clicks(60, click_after(secs)), "at last")[0];
    assert_eq!(closed_after(10.0) - closed_after(1.0), 9 * 60);
}

#[test]
fn the_game_walks_the_hero_to_the_gate_before_the_guard_speaks() {
    let frames = watch(60, async {});
    let set_off = when(&frames, "at last")[0];
    let stride = |at: usize| frames[at + 1].world.hero_at - frames[at].world.hero_at;
    assert!((set_off..set_off + 69).all(|at| (stride(at) - 0.5 / 60.0).abs() < 1e-6));
    assert_eq!(frames[set_off + 70].world.hero_at, 0.58);
    assert!(when(&frames, "Halt!")[0] > set_off + 70);
}

#[test]
fn the_end_is_the_same_wherever_the_skip_key_is_pressed() {
    fn ending(frames: &[Frame]) -> (&World, Vec<&str>, usize) {
        let dialogue = lines(frames).into_iter().filter(|&line| line != HORN);
        let choosing = frames.iter().filter(|frame| frame.choice.is_some());
        let world = &frames[frames.len() - 1].world;
        (world, dialogue.collect(), choosing.count())
    }

    let players: [(_, [&[usize]; 2], _); 2] = [(30, [&[1], &[0]], 0), (60, [&[0], &[]], 5)];
    for (hertz, keys, toll) in players {
        let watched = watch(hertz, answer(keys));
        let (world, ..) = ending(&watched);
        assert!(world.toll_paid == toll && world.sentry_at > 0.0);
        for pressed in 1..watched.len() {
            let skipped = watch(hertz, async move {
                futures::join!(answer(keys), press_skip_after(pressed));
            });
            assert_eq!(ending(&skipped), ending(&watched), "in frame {pressed}");
            // The very frame of the press shows a choice or the end, unless it closes a choice.
            let is_over = skipped.len() == pressed + 1;
            let is_choosing = |at: usize| skipped[at].choice.is_some();
            assert!(is_over || is_choosing(pressed) || is_choosing(pressed - 1));
        }
    }
}

#[test]
fn the_horn_sounds_only_for_those_who_watch() {
    let horn = when(&watch(60, async {}), HORN)[0];
    assert!(!lines(&watch(60, press_skip_after(horn - 1))).contains(&HORN));
}
