//! Patches that are switched in by hand. `.ci/long hot` makes real ones.
//!
//! A *build* stands for one version of the game's code. Its [`Code`] sets a thread-local around the
//! real scheduler, and the script takes its numbers from the build that has called it. So a script
//! shows the new build only if the scheduler has really been entered through the new `Code`.

use std::alloc::Layout;
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::code::{Code, DataType, code_of};
use crate::raw::patches::by_hand::Patch;
use crate::save::{Cx, LoadError, Save, Saveable, Scripts};
use crate::{spawn, wait_frames, wait_seconds};

std::thread_local!(static BUILD: Cell<u32> = const { Cell::new(0) });

const SHORTER_WAIT: u32 = 10;
const NEW_EFFECT: u32 = 11;
const OTHER_KIND_OF_WAIT: u32 = 12;
const NEW_VERSION: u32 = 13;
const NEW_WAIT_AFTER: u32 = 14;
const PANIC_BEFORE: u32 = 15;

type Log = Vec<String>;

#[derive(Clone, Serialize, Deserialize)]
enum Act {
    Boss,
    /// Has every kind of stored closure.
    Closures,
    /// Applies the patch of build 1 in the middle of a tick, and then starts `Boss`.
    Editor,
}

impl Saveable for Act {
    type World = Log;
    type Event = u32;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        let build = BUILD.get();
        let log = move |log: &mut Log, text: &str| log.push(format!("{text}/{build}"));
        let say = move |text: &str| cx.with(|it| log(it, text));
        match self {
            Self::Boss => {
                say("claw");
                if build == NEW_EFFECT {
                    cx.mark("roar");
                    say("roar");
                }
                let seen = cx.record(|log| log.len()).await;
                assert!(build != PANIC_BEFORE, "a bad edit");
                let _shield = cx.on_exit(move |it| log(it, "shield"));
                match build {
                    SHORTER_WAIT => wait_seconds(1.0).await,
                    OTHER_KIND_OF_WAIT => wait_frames(1).await,
                    _ => wait_seconds(4.0).await,
                }
                say(&format!("fire {seen}"));
                if build == NEW_WAIT_AFTER {
                    let embers = seen + 1;
                    wait_seconds(2.0).await;
                    say(&format!("embers {embers}"));
                }
            }
            Self::Closures => {
                spawn(cx.tween(4.0, move |it, share| log(it, &format!("tween {share}"))));
                spawn(cx.each_frame(move |it| {
                    log(it, "frame");
                    None::<()>
                }));
                spawn(async move {
                    cx.until(|_| build == 1).await;
                    say("until");
                });
                let event = cx.event(move |&event| event == build).await;
                say(&format!("heard {event}"));
            }
            Self::Editor => {
                cx.with(|_| patch(build_of::<1>));
                return Some(Self::Boss);
            }
        }
        None
    }

    fn version(&self) -> u32 {
        (BUILD.get() == NEW_VERSION).into()
    }
}

fn build_of<const N: u32>() -> Code<Act> {
    fn inside<R>(build: u32, f: impl FnOnce(Code<Act>) -> R) -> R {
        let outer = BUILD.replace(build);
        let result = f(code_of());
        BUILD.set(outer);
        result
    }

    Code {
        tick: |scripts, dt, log| inside(N, |code| (code.tick)(scripts, dt, log)),
        flush: |scripts, log| inside(N, |code| (code.flush)(scripts, log)),
        load: |scripts, save, on_mismatch| {
            inside(N, |code| (code.load)(scripts, save, on_mismatch))
        },
        new_state: |state| inside(N, |code| (code.new_state)(state)),
        ..code_of()
    }
}

/// Build 2, in which the world has one more field.
fn larger_world() -> Code<Act> {
    Code {
        world_layout: |_| Layout::new::<(Log, u64)>(),
        ..build_of::<2>()
    }
}

fn patch(build: fn() -> Code<Act>) {
    Patch::default().with(code_of::<Act>, build).apply();
}

struct Game {
    scripts: Scripts<Act>,
    log: Log,
    reports: Rc<RefCell<Vec<String>>>,
}

impl Game {
    fn new() -> Self {
        let (mut scripts, reports) = (Scripts::new(), Rc::<RefCell<Vec<String>>>::default());
        let all = Rc::clone(&reports);
        scripts.on_patch(move |report| {
            let text = report.to_string();
            assert_eq!(report.is_refused(), text.contains("restart the game"));
            assert_eq!(report.mismatches().is_empty(), !text.contains('\n'));
            all.borrow_mut().push(text);
        });
        let log = Vec::new();
        Self {
            scripts,
            log,
            reports,
        }
    }

    /// The boss has three seconds of its wait left.
    fn in_the_fight() -> Self {
        let mut game = Self::new();
        game.scripts.start(Act::Boss);
        assert_eq!(game.play(2), "claw/0 | |");
        game
    }

    /// Plays frames of one second, and returns their log, with a `|` after each frame.
    fn play(&mut self, frames: u32) -> String {
        for _ in 0..frames {
            self.scripts.tick(1.0, &mut self.log);
            self.log.push("|".into());
        }
        std::mem::take(&mut self.log).join(" ")
    }

    fn reports(&self) -> Vec<String> {
        self.reports.take()
    }

    #[track_caller]
    fn only_report(&self) -> String {
        let [report] = self.reports().try_into().unwrap();
        report
    }
}

/// The place in this file of the first line that has `code`, as a mismatch displays it.
fn line_of(code: &str) -> String {
    let index = include_str!("tests.rs")
        .lines()
        .position(|it| it.contains(code));
    format!("tests.rs:{}:", index.unwrap() + 1)
}

#[test]
fn a_script_keeps_its_place_its_time_its_locals_and_its_guard() {
    let mut game = Game::in_the_fight();
    patch(build_of::<1>);
    assert_eq!(game.play(3), "| | fire 1/1 shield/1 |");
    assert_eq!(game.reports(), ["1 script runs the new code"]);
}

#[test]
fn without_a_patch_nothing_is_replayed_or_reported() {
    let mut game = Game::in_the_fight();
    assert_eq!(game.play(3), "| | fire 1/0 shield/0 |");
    assert!(game.reports().is_empty());
}

#[test]
fn a_running_wait_keeps_its_length_and_the_next_one_has_the_new_length() {
    let mut game = Game::in_the_fight();
    patch(build_of::<SHORTER_WAIT>);
    assert_eq!(game.play(3), "| | fire 1/10 shield/10 |");
    game.scripts.start(Act::Boss);
    assert_eq!(game.play(2), "claw/10 | fire 1/10 shield/10 |");
    assert_eq!(game.reports(), ["1 script runs the new code"]);
}

#[test]
fn a_new_local_and_wait_after_the_place_are_reached() {
    let mut game = Game::in_the_fight();
    patch(build_of::<NEW_WAIT_AFTER>);
    assert_eq!(game.play(5), "| | fire 1/14 | | embers 2/14 shield/14 |");
    assert_eq!(game.reports(), ["1 script runs the new code"]);
}

#[test]
fn an_edit_that_panics_before_the_place_ends_only_that_script() {
    let mut game = Game::in_the_fight();
    let panics = Rc::<RefCell<Vec<String>>>::default();
    let all = Rc::clone(&panics);
    (game.scripts).on_panic(move |report| all.borrow_mut().push(report.to_string()));
    let other = game.scripts.start(Act::Closures);
    game.play(1);
    patch(build_of::<PANIC_BEFORE>);
    let log = game.play(1);
    assert!(log.contains("tween 0.25/15"), "{log}");
    let [panic] = panics.take().try_into().unwrap();
    assert!(panic.contains("a bad edit"), "{panic}");
    assert!(game.only_report().contains("; it went back"));
    assert!(game.scripts.len() == 1 && game.scripts.state(other).is_some());
}

#[test]
fn stored_closures_are_replaced_in_the_first_frame() {
    let mut game = Game::new();
    let id = game.scripts.start(Act::Closures);
    game.play(1);
    game.scripts.send(id, 1);
    assert_eq!(game.play(1), "tween 0.25/0 frame/0 |");
    patch(build_of::<1>);
    game.scripts.send(id, 0);
    assert_eq!(game.play(1), "tween 0.5/1 frame/1 until/1 |");
    game.scripts.send(id, 1);
    assert_eq!(game.play(1), "heard 1/1 |");
}

#[test]
fn a_flush_takes_the_patch_too() {
    let mut game = Game::new();
    let id = game.scripts.start(Act::Boss);
    game.play(1);
    patch(build_of::<1>);
    game.scripts.stop(id);
    game.scripts.start(Act::Boss);
    game.scripts.flush(&mut game.log);
    assert_eq!(game.log, ["shield/1", "claw/1"]);
}

#[test]
fn a_paused_child_stays_a_paused_child() {
    let mut game = Game::new();
    let parent = game.scripts.start(Act::Boss);
    let child = game.scripts.start_under(parent, Act::Boss);
    game.play(1);
    game.scripts.set_paused(child, true);
    game.scripts.flush(&mut game.log);
    patch(build_of::<1>);
    assert_eq!(game.play(4), "| | | fire 1/1 shield/1 shield/1 |");
    assert!(game.scripts.is_empty());
}

#[test]
fn a_patch_that_arrives_during_a_tick_waits_for_the_next_tick() {
    let mut game = Game::new();
    game.scripts.start(Act::Editor);
    assert_eq!(game.play(5), "claw/0 | | | | fire 1/1 shield/1 |");
}

#[test]
fn a_new_effect_before_the_place_is_reported_with_its_line_and_not_run() {
    let mut game = Game::in_the_fight();
    patch(build_of::<NEW_EFFECT>);
    assert_eq!(game.play(3), "| | fire 1/11 shield/11 |");
    let report = game.only_report();
    assert!(report.contains(&line_of("cx.mark(")), "{report}");
    assert!(report.ends_with("; it kept its place"), "{report}");
}

#[test]
fn a_script_that_does_not_fit_is_reported_with_its_line_and_goes_on() {
    let mut game = Game::in_the_fight();
    patch(build_of::<OTHER_KIND_OF_WAIT>);
    assert_eq!(game.play(2), "claw/12 | fire 1/12 shield/12 |");
    let report = game.only_report();
    assert!(report.contains(&line_of("=> wait_frames(")), "{report}");
    assert!(report.contains("; it went back"), "{report}");
}

#[test]
fn a_report_displays_ten_mismatches_of_a_crowd() {
    let mut game = Game::new();
    (0..25).for_each(|_| _ = game.scripts.start(Act::Boss));
    game.play(1);
    patch(build_of::<NEW_EFFECT>);
    game.play(1);
    let report = game.only_report();
    assert_eq!(report.matches("kept its place").count(), 10);
    assert!(report.starts_with("25 scripts") && report.ends_with("and 15 more"));
}

#[test]
fn a_script_that_old_code_starts_has_the_new_version() {
    let mut game = Game::new();
    patch(build_of::<NEW_VERSION>);
    game.play(1);
    game.scripts.start(Act::Boss);
    let save = game.scripts.save();
    game.scripts.load(&save).unwrap();
}

#[test]
fn a_changed_type_is_refused_until_the_edit_is_undone() {
    #[derive(Deserialize)]
    #[serde(rename = "Act")]
    enum OneMore {
        Boss,
        Closures,
        Editor,
        Minion,
    }

    type Edit = fn() -> Code<Act>;
    let edits: [(Edit, &str, &str); 6] = [
        (larger_world, "world type", "has changed its size from"),
        (
            || Code {
                world: TypeId::of::<u8>,
                ..build_of::<2>()
            },
            "world type",
            "or has been replaced",
        ),
        (
            || Code {
                event: DataType::of::<f32>(),
                ..build_of::<2>()
            },
            "event type `u32`",
            "or has been replaced",
        ),
        (
            || {
                let mut code = build_of::<2>();
                code.event.layout = Layout::new::<[u8; 4]>();
                code
            },
            "event type `u32`",
            "its alignment from 4 to 1 bytes",
        ),
        (
            || {
                let mut code = build_of::<2>();
                code.state.layout = Layout::new::<[u8; 2]>();
                code
            },
            "state type",
            "its size from 1 to 2 bytes",
        ),
        (
            || {
                let mut code = build_of::<2>();
                code.state.outline = DataType::of::<OneMore>().outline;
                code
            },
            "state type",
            "has other variants or fields",
        ),
    ];
    let mut game = Game::new();
    for (edit, which, how) in edits {
        patch(build_of::<1>);
        game.scripts.start(Act::Boss);
        assert_eq!(game.play(2), "claw/1 | |");
        game.reports();

        patch(edit);
        game.scripts.start(Act::Boss);
        assert_eq!(game.play(3), "claw/1 | | fire 1/1 shield/1 |");
        let report = game.only_report();
        assert!(report.contains(which) && report.contains(how), "{report}");
        assert!(report.ends_with("restart the game"), "{report}");

        patch(build_of::<3>);
        assert_eq!(game.play(2), "| fire 1/3 shield/3 |");
    }
}

#[test]
fn a_patch_that_lacks_the_state_type_leaves_the_last_patch_running() {
    let mut game = Game::in_the_fight();
    patch(build_of::<1>);
    game.play(1);
    game.reports();
    Patch::default().apply();
    assert_eq!(game.play(2), "| fire 1/1 shield/1 |");
    assert!(
        game.only_report()
            .contains("renamed or moved. Undo that edit")
    );
}

#[test]
fn a_load_does_not_let_a_changed_world_through() {
    let mut game = Game::in_the_fight();
    let save = game.scripts.save();
    patch(larger_world);
    game.scripts.load(&save).unwrap();
    assert_eq!(game.play(3), "| | fire 1/0 shield/0 |");
    assert!(game.reports().last().unwrap().ends_with("restart the game"));
}

#[test]
fn a_rollback_to_before_the_patch_runs_the_new_code() {
    let mut game = Game::in_the_fight();
    let save = game.scripts.save();
    patch(build_of::<1>);
    // The first load comes before the tick that would have taken the patch.
    for _ in 0..2 {
        game.scripts.load(&save).unwrap();
        assert_eq!(game.play(3), "| | fire 1/1 shield/1 |");
    }
    assert_eq!(game.reports(), ["1 script runs the new code"]);
}

fn through_a_file(save: &Save<Act>) -> Save<Act> {
    ron::from_str(&ron::to_string(save).unwrap()).unwrap()
}

#[test]
fn a_rollback_to_a_save_that_no_longer_fits_loads_and_is_reported_once() {
    let mut game = Game::in_the_fight();
    let made = game.scripts.save();
    let loaded = through_a_file(&made);
    game.scripts.load(&loaded).unwrap();
    patch(build_of::<NEW_EFFECT>);
    game.play(1);
    game.reports();
    for save in [&made, &loaded, &made] {
        game.scripts.load(save).unwrap();
        assert_eq!(game.play(3), "| | fire 1/11 shield/11 |");
    }
    assert!(
        game.only_report()
            .starts_with("a save from before the patch")
    );
}

#[test]
fn any_other_save_that_does_not_fit_is_still_refused_or_mended() {
    let mut game = Game::in_the_fight();
    let save = game.scripts.save();
    patch(build_of::<NEW_EFFECT>);
    let result = game.scripts.load(&through_a_file(&save));
    assert!(matches!(result, Err(LoadError::Mismatch { .. })));
    game.scripts.load_with(&save, |_| None).unwrap();
    assert!(game.scripts.is_empty());
}

#[test]
fn new_scripts_load_a_save_of_the_patched_game_before_their_first_tick() {
    let mut game = Game::in_the_fight();
    patch(build_of::<NEW_EFFECT>);
    game.play(1);
    let file = through_a_file(&game.scripts.save());
    let mut game = Game::new();
    game.scripts.load(&file).unwrap();
    assert_eq!(game.play(2), "| fire 1/11 shield/11 |");
}
