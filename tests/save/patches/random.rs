//! Random scripts under random patches, which add, cut, move and retune steps.
//!
//! `COROTICK_SAVE_CASES` sets how many for each test, and `COROTICK_SAVE_SEED` the first.

use std::rc::Rc;

use corotick::{next_frame, spawn, timeout, tween, wait_frames, wait_seconds};
use futures::StreamExt;
use futures::future::LocalBoxFuture;

use super::steps::*;
use super::*;
use crate::random::dice::Dice;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    // These have marks.
    Grant,
    Guard,
    /// Records its own name, and checks after a wait that it has that name.
    Take,
    Ask,
    Line,
    // These have none.
    Sound,
    Effect,
    Seconds,
    Frames,
    Tween,
    Click,
    Until,
    Child,
    Chase,
    Fade,
    Clicks,
    Join,
}

use Kind::*;

const MARKED: [Kind; 5] = [Grant, Guard, Take, Ask, Line];
const UNMARKED: [Kind; 13] = [
    Sound, Effect, Seconds, Seconds, Frames, Tween, Click, Until, Child, Chase, Fade, Clicks, Join,
];

#[derive(Clone, Copy, Debug, PartialEq)]
struct Step {
    kind: Kind,
    id: u32,
    frames: u32,
}

impl Step {
    fn random(dice: &mut Dice, id: u32, is_marked: bool) -> Self {
        let kind = dice.pick(if is_marked { &MARKED[..] } else { &UNMARKED });
        let frames = 1 + dice.below(6);
        Self { kind, id, frames }
    }

    fn name(self) -> String {
        format!("{:?}{}", self.kind, self.id)
    }

    async fn run(self, cx: Cx<Act>, guards: &mut Vec<corotick::OnExit>) {
        let (name, secs) = (self.name(), self.frames as f32 * DT);
        match self.kind {
            Grant => grant(cx, &name),
            Guard => {
                grant(cx, &name);
                guards.push(cx.on_exit(move |stage| stage.log.push(format!("~{name}"))));
            }
            Take => {
                grant(cx, &name);
                let taken = cx.record(|_| name.clone()).await;
                wait_seconds(secs).await;
                cx.show(|stage| stage.number += u32::from(taken != name));
            }
            Ask => {
                grant(cx, &name);
                _ = timeout(secs, cx.event(|_| true)).await;
            }
            Line => line(cx, &name).await,
            Sound => cx.show(|_| {}),
            Effect => cx.with(|_| {}),
            Seconds => wait_seconds(secs).await,
            Frames => wait_frames(self.frames.into()).await,
            Tween => tween(secs, |_| cx.with(|_| {})).await,
            Click => _ = cx.event(|_| true).await,
            Until => cx.until(|_| corotick::frame() % 3 == 0).await,
            Chase => {
                let seek = move |_: &mut Stage| {
                    (corotick::frame() % u64::from(self.frames) == 0).then_some(self.id)
                };
                _ = cx.each_frame(seek).await;
            }
            Fade => cx.tween(secs, |_, _| {}).await,
            Clicks => _ = (cx.events(|_| true).take_until(wait_seconds(secs)).count()).await,
            // No script of these games has this id, so the join ends in the next round.
            Join => cx.join(serde_json::from_str("99").unwrap()).await,
            Child => drop(spawn(async move {
                for _ in 0..self.frames {
                    cx.with(|_| {});
                    next_frame().await;
                }
            })),
        }
    }
}

/// Runs `steps`. With `old`, that is under `cx.patched`, from the first step in which they differ.
fn code(
    steps: &[Step],
    old: Option<&[Step]>,
) -> impl Fn(Cx<Act>) -> LocalBoxFuture<'static, ()> + use<> {
    let lists = Rc::new((steps.to_vec(), old.map(<[Step]>::to_vec)));
    move |cx| {
        let lists = Rc::clone(&lists);
        Box::pin(async move {
            let (new, old) = (&lists.0, lists.1.as_ref().unwrap_or(&lists.0));
            let shared = new.iter().zip(old).take_while(|(a, b)| a == b).count();
            let mut guards = Vec::new();
            for step in &new[..shared] {
                step.run(cx, &mut guards).await;
            }
            let is_new = new == old || cx.patched("the patch");
            for step in &(if is_new { new } else { old })[shared..] {
                step.run(cx, &mut guards).await;
            }
        })
    }
}

struct Case {
    seed: u64,
    old: Vec<Step>,
    new: Vec<Step>,
    /// The steps that the patch has added or moved.
    placed: Vec<u32>,
    saved: Saved,
}

impl Case {
    /// If `is_tidy`, every step has a mark, and no step is moved.
    fn new(seed: u64, is_tidy: bool) -> Self {
        let dice = &mut Dice(seed);
        let step = |dice: &mut Dice, id| {
            let is_marked = is_tidy || dice.one_in(2);
            Step::random(dice, id, is_marked)
        };
        let old: Vec<_> = (0..4 + dice.below(12)).map(|id| step(dice, id)).collect();
        let (mut new, mut placed) = (old.clone(), Vec::new());
        for id in 100..101 + dice.below(3) {
            let from = dice.below(new.len() as u32) as usize;
            let step = match dice.below(if is_tidy { 3 } else { 4 }) {
                0 => step(dice, id),
                1 => {
                    new.remove(from);
                    continue;
                }
                2 => {
                    new[from].frames = 1 + dice.below(6);
                    continue;
                }
                _ => new.remove(from),
            };
            new.insert(dice.below(new.len() as u32 + 1) as usize, step);
            placed.push(step.id);
        }
        let mut whole = play_of(code(&old, None));
        whole.start();
        whole.finish();
        let saved = saved_after(dice.below(whole.scripts.frame() as u32), code(&old, None));
        Self {
            seed,
            old,
            new,
            placed,
            saved,
        }
    }

    /// Checks that no marked step of `steps` has run twice, that each for which `must_run` holds has
    /// run, and that no record was misread.
    fn assert_once(&self, play: &Play, steps: &[Step], must_run: impl Fn(&Step) -> bool) {
        let log = &play.stage.log;
        let case = format!(
            "seed {}: {log:?}\n{:?}\n{:?}",
            self.seed, self.old, self.new
        );
        assert_eq!(play.stage.number, 0, "a record was misread, {case}");
        for step in steps.iter().filter(|step| MARKED.contains(&step.kind)) {
            let guard = (step.kind == Guard).then(|| format!("~{}", step.name()));
            for name in [step.name()].into_iter().chain(guard) {
                let count = log.iter().filter(|it| **it == name).count();
                let is_right = count == 1 || (count == 0 && !must_run(step));
                assert!(is_right, "{name} ran {count} times, {case}");
            }
        }
    }
}

/// Runs `check` on each case, and asserts that each of its `N` outcomes is common.
fn check_cases<const N: usize>(outcomes: [&str; N], check: impl Fn(u64) -> usize) {
    let first = number_from_env("COROTICK_SAVE_SEED", 0);
    let cases = number_from_env("COROTICK_SAVE_CASES", 100);
    let mut counts = [0; N];
    (first..first + cases).for_each(|seed| counts[check(seed)] += 1);
    println!("{cases} patches: {outcomes:?} {counts:?}");
    assert!(cases < 100 || counts.iter().all(|&count| count > cases / 50));
}

#[test]
fn a_load_is_refused_or_repeats_and_loses_no_marked_step() {
    check_cases(["refused", "loaded"], |seed| {
        let case = Case::new(seed, false);
        let Ok(mut play) = case.saved.load(code(&case.new, None)) else {
            return 0;
        };
        play.finish();
        // A line is under `patched`, so a save that seems to be past its place misses it. That is
        // so for a new line, and for an old one if the steps before it have shifted unnoticed.
        let unmarked = |steps: &[Step]| -> Vec<u32> {
            let steps = steps.iter().filter(|step| !MARKED.contains(&step.kind));
            steps.map(|step| step.id).collect()
        };
        let has_moves = case.placed.iter().any(|&id| id < 100);
        let may_shift = has_moves || unmarked(&case.old) != unmarked(&case.new);
        case.assert_once(&play, &case.new, |step| {
            step.kind != Line || !(may_shift || case.placed.contains(&step.id))
        });
        1
    });
}

#[test]
fn under_patched_every_save_loads_and_plays_all_of_one_build() {
    check_cases(["old code", "new code"], |seed| {
        let case = Case::new(seed, false);
        let loaded = case.saved.load(code(&case.new, Some(&case.old)));
        let mut play = loaded.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let ending = play
            .finish()
            .replace("| ", "")
            .replace(" |", "")
            .replace('|', "");
        let [old, new] = [&case.old, &case.new].map(|steps| {
            let mut play = play_of(code(steps, None));
            play.start();
            play.finish()
        });
        assert!(ending == old || ending == new, "seed {seed}: {ending}");
        usize::from(ending != old)
    });
}

/// Loads anyway, and plays to the end twice: plainly, and with a load before every tick. Returns 0
/// if there was no mismatch, 1 if the script kept its place, and 2 if it went back.
fn play_anyway(case: &Case) -> (Play, usize) {
    let (mut play, mismatches) = case.saved.load_anyway(code(&case.new, None));
    let is_refused = case.saved.load(code(&case.new, None)).is_err();
    assert_eq!(
        mismatches.len(),
        usize::from(is_refused),
        "seed {}",
        case.seed
    );
    let (mut reloaded, _) = case.saved.load_anyway(code(&case.new, None));
    while !play.scripts.is_empty() {
        assert!(
            play.scripts.frame() < 2_000,
            "seed {} does not end",
            case.seed
        );
        reloaded.reload();
        drop(reloaded.scripts.snapshot());
        for play in [&mut play, &mut reloaded] {
            play.tick_and_click();
        }
        let seen = [&play, &reloaded].map(|play| (&play.stage, play.bytes()));
        assert_eq!(seen[0], seen[1], "seed {}", case.seed);
    }
    (
        play,
        mismatches
            .first()
            .map_or(0, |it| 1 + usize::from(it.went_back())),
    )
}

const OUTCOMES: [&str; 3] = ["fitted", "kept its place", "went back"];

#[test]
fn load_anyway_always_gives_a_script_that_saves_loads_and_ends() {
    check_cases(OUTCOMES, |seed| play_anyway(&Case::new(seed, false)).1);
}

#[test]
fn a_marked_script_that_keeps_its_place_repeats_and_loses_no_old_step() {
    check_cases(OUTCOMES, |seed| {
        let case = Case::new(seed, true);
        let (play, outcome) = play_anyway(&case);
        if outcome != 2 {
            case.assert_once(&play, &case.new, |step| !case.placed.contains(&step.id));
        }
        outcome
    });
}
