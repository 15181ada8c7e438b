//! What an engine's plugin needs to give each script to an entity. `engines/bevy` tests more.

use corotick::plugin::saveable::{self, RefusedType};
use corotick::save::{Cx, Saveable, ScriptId, Scripts};
use corotick::{Executor, forever, lend, wait_frames};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
enum Unit {
    /// In each frame, logs its root. Its guard logs "guard".
    Mover,
    /// Starts a `Mover` under itself.
    Parent,
    /// Halts the script `ids[victim]` in its third frame, from a closure of `cx.each_frame`.
    Killer {
        victim: usize,
    },
    /// Halts itself, and returns a `Mover`.
    Quitter,
    Thief,
}

#[derive(Default)]
struct Game {
    log: Vec<String>,
    ids: Vec<ScriptId>,
}

#[derive(Serialize, Deserialize)]
struct Handle(u32);

impl Saveable for Unit {
    type World = Game;
    type Event = ();

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Mover => {
                let _guard = cx.on_exit(|game| game.log.push("guard".into()));
                let root = move || saveable::root_script(cx.id(), "root").to_string();
                cx.each_frame(move |game| {
                    game.log.push(root());
                    None::<()>
                })
                .await;
            }
            Self::Parent => {
                cx.start_under(cx.id(), Self::Mover);
                forever().await;
            }
            Self::Killer { victim } => {
                cx.each_frame(move |game| {
                    (corotick::frame() == 3).then(|| saveable::halt::<Self>(game.ids[victim]));
                    None::<()>
                })
                .await;
            }
            Self::Quitter => {
                wait_frames(1).await;
                cx.with(|_| saveable::halt::<Self>(cx.id()));
                return Some(Self::Mover);
            }
            Self::Thief => _ = cx.record(|_| (1, vec![Handle(2)])).await,
        }
        None
    }
}

fn play(units: impl IntoIterator<Item = Unit>, ticks: u32) -> (Scripts<Unit>, Game) {
    let (mut scripts, mut game) = (Scripts::new(), Game::default());
    saveable::keep_ended(&mut scripts);
    game.ids = units.into_iter().map(|it| scripts.start(it)).collect();
    (0..ticks).for_each(|_| _ = scripts.tick(0.1, &mut game));
    (scripts, game)
}

#[test]
fn a_halted_script_and_its_children_get_no_further_turn() {
    let (mut scripts, game) = play([Unit::Killer { victim: 1 }, Unit::Parent], 4);
    assert_eq!(game.log, ["#1", "#1", "guard"]);
    let ended = saveable::take_ended(&mut scripts);
    let ended = Vec::from_iter(ended.iter().map(|it| format!("{} {}", it.id, it.root)));
    assert_eq!(ended, ["#1 #1", "#2 #1"]);

    let (scripts, game) = play([Unit::Quitter], 2);
    assert_eq!((scripts.len(), game.log.len()), (0, 0));
}

#[test]
fn a_child_knows_its_root_after_a_load() {
    let (old, mut game) = play([Unit::Parent], 1);
    let mut scripts = Scripts::new();
    scripts.load(&old.save()).unwrap();
    scripts.tick(0.1, &mut game);
    assert_eq!(game.log, ["#0", "#0"]);
}

#[test]
fn stop_now_runs_guards_and_applies_no_other_order() {
    let (mut scripts, mut game) = play([Unit::Mover], 1);
    scripts.start(Unit::Mover);
    saveable::stop_now(&mut scripts, game.ids[0], &mut game);
    assert_eq!(game.log, ["#0", "guard"]);
}

#[test]
fn a_refused_type_ends_the_script_and_the_panic_is_listed() {
    let (mut scripts, mut game) = play([Unit::Thief], 0);
    let mut refused = RefusedType::new::<Handle>("use a name");
    lend(&mut refused, || scripts.tick(0.1, &mut game));
    let (reports, payload) = saveable::take_ended(&mut scripts).remove(0).panic.unwrap();
    let message = reports[0].message();
    assert!(message.contains(file!()) && message.ends_with("use a name"));
    assert_eq!(payload.downcast_ref::<String>().unwrap(), message);
}

#[test]
fn the_snapshots_of_two_executors_become_one() {
    let (scripts, _) = play([Unit::Parent], 2);
    let executor = Executor::new();
    executor.spawn(forever());
    let mut whole = executor.snapshot();
    for name in ["first", "second"] {
        saveable::add_to_snapshot(&mut whole, &scripts, name, |_| Some("imp".into()));
    }
    assert!(whole.coroutines().is_sorted_by(|a, b| a.id() < b.id()));
    assert!(whole.scopes().is_sorted_by(|a, b| a.id() < b.id()));
    assert_eq!(whole.coroutines().len(), 5);
    for scope in whole.scopes() {
        if let Some(script) = scope.script() {
            let main = whole.coroutine(script.main().unwrap()).unwrap();
            assert_eq!((main.scope(), main.name()), (scope.id(), scope.name()));
        }
    }
    let text = whole.to_string();
    let rows = (text.lines().skip(2)).map(|row| row.split(" from ").next().unwrap());
    let expected = [
        "|- scope \"first\"",
        "|  `- script imp #0 Unit::Parent",
        "|     `- script imp #1 Unit::Mover",
        "`- scope \"second\"",
        "   `- script imp #0 Unit::Parent",
        "      `- script imp #1 Unit::Mover",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}
