//! What a snapshot says about saveable scripts.

use std::collections::BTreeMap;

use corotick::save::{Cx, Saveable, ScriptId, Scripts};
use corotick::*;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use crate::display::without_places;

#[derive(Clone, Serialize, Deserialize)]
enum Act {
    Level,
    Goblin { id: u32 },
    Busy,
    Mother,
    Follow(ScriptId),
    Glutton,
    Restless,
    Slow,
    Polite,
    Nap,
    Loot(Vec<Loot>),
}

#[derive(Clone, Serialize, Deserialize)]
enum Loot {
    Nothing,
    Note(String),
    Pair(f32, Option<bool>),
    Chest { gold: BTreeMap<char, (u8, Coin)> },
}

#[derive(Clone, Serialize, Deserialize)]
struct Coin(i128);

const MOTHERS_START: u32 = line!() + 21;

impl Saveable for Act {
    type World = ();
    type Event = ();

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Level | Self::Loot(_) => forever().await,
            Self::Goblin { .. } => cx.until(|_| false).await,
            Self::Busy => {
                futures::join!(
                    cx.until(|_| false),
                    wait_until(|| false),
                    cx.each_frame(|_| None::<()>),
                    cx.tween(9.0, |_, _| ()),
                    tween(9.0, |_| ()),
                    cx.event(|_| true),
                );
            }
            Self::Mother => {
                let cub = cx.start_under(cx.id(), Self::Goblin { id: 1 });
                spawn(wait_seconds(9.0)).named("hum");
                label("fretting", cx.join(cub)).await;
            }
            Self::Follow(other) => cx.join(other).await,
            Self::Glutton => {
                let mut events = cx.events(|_| true);
                events.next().await;
                forever().await;
            }
            Self::Restless => loop {
                cx.record(|_| "x".repeat(1000)).await;
                wait_seconds(30.0).await;
            },
            Self::Slow => {
                current_scope().set_time_scale(0.5);
                forever().await;
            }
            Self::Polite => {
                let door = Semaphore::new(1);
                let _held = (door.acquire().await, current_scope().hold_skip());
                spawn(door.acquire());
                forever().await;
            }
            Self::Nap => {
                wait_frames(2).await;
                return Some(Self::Goblin { id: 2 });
            }
        }
        None
    }
}

fn started(states: impl IntoIterator<Item = Act>) -> (Scripts<Act>, Vec<ScriptId>) {
    let mut scripts = Scripts::new();
    let ids = states.into_iter().map(|it| scripts.start(it)).collect();
    scripts.tick(1.0, &mut ());
    (scripts, ids)
}

#[track_caller]
fn assert_rows(scripts: &Scripts<Act>, expected: &[&str]) {
    let text = without_places(&scripts.snapshot());
    assert_eq!(Vec::from_iter(text.lines().skip(1)), expected);
}

/// The line from which each script is said to come, in the order of their ids.
fn lines_of_starts(scripts: &Scripts<Act>) -> Vec<Option<u32>> {
    let snapshot = scripts.snapshot();
    let lines = snapshot.scopes().iter().filter_map(|scope| {
        let (script, line) = (scope.script()?, scope.created_at().line());
        Some((script.id(), (!script.is_from_a_save()).then_some(line)))
    });
    BTreeMap::from_iter(lines).into_values().collect()
}

#[test]
fn a_script_is_one_row_with_its_coroutines_and_children_below() {
    let (mut scripts, ids) = started([Act::Level, Act::Goblin { id: 7 }]);
    scripts.start_under(ids[0], Act::Mother);
    scripts.tick(1.0, &mut ());
    let expected = [
        "|- script #0 Act::Level from @: forever at @",
        "|  `- script #2 Act::Mother from @: fretting: Cx::join script #3 Act::Goblin at @",
        "|     |- #4 \"hum\" from @: wait_seconds at @, 9.00 s left",
        "|     `- script #3 Act::Goblin { id: 1 } from @: Cx::until at @",
        "`- script #1 Act::Goblin { id: 7 } from @: Cx::until at @",
    ];
    assert_rows(&scripts, &expected);

    let snapshot = scripts.snapshot();
    let scope = &snapshot.scopes()[3];
    let mother = scope.script().unwrap();
    assert_eq!(scope.name(), Some("#2 Act::Mother"));
    assert_eq!(
        (mother.parent(), mother.state()),
        (Some(ids[0]), "Act::Mother")
    );
    let main = snapshot.coroutine(mother.main().unwrap()).unwrap();
    assert_eq!((main.scope(), main.name()), (scope.id(), scope.name()));
}

#[test]
fn the_line_of_a_start_outlives_states_and_rollbacks_but_is_not_in_a_file() {
    let (mut scripts, line) = (Scripts::new(), line!());
    let napper = scripts.start(Act::Nap);
    scripts.start_under(napper, Act::Mother);
    let expected = [line + 1, line + 2, MOTHERS_START].map(Some);
    let before_start = scripts.save();
    scripts.tick(1.0, &mut ());
    let save = scripts.save();
    for save in [&save, &before_start] {
        (0..3).for_each(|_| _ = scripts.tick(1.0, &mut ()));
        assert_eq!(lines_of_starts(&scripts), expected);
        scripts.load(save).unwrap();
    }
    scripts.tick(1.0, &mut ());
    assert_eq!(lines_of_starts(&scripts), expected);

    let file = ron::to_string(&save).unwrap();
    scripts.load(&ron::from_str(&file).unwrap()).unwrap();
    assert_eq!(lines_of_starts(&scripts), [None; 3]);
    let text = scripts.snapshot().to_string();
    assert!(text.contains("script #0 Act::Nap from a save: "), "{text}");
}

#[test]
fn a_child_stays_under_a_parent_that_a_rollback_has_replayed() {
    let (mut scripts, ids) = started([Act::Nap]);
    scripts.start_under(ids[0], Act::Level);
    scripts.flush(&mut ());
    let save = scripts.save();
    (0..3).for_each(|_| _ = scripts.tick(1.0, &mut ()));
    scripts.load(&save).unwrap();
    assert_eq!(scripts.snapshot().scopes()[1].name(), Some("#1 Act::Level"));
    let expected = [
        "`- script #0 Act::Nap from @: wait_frames at @, 2 frames left",
        "   `- script #1 Act::Level from @: forever at @",
    ];
    assert_rows(&scripts, &expected);
}

#[test]
fn the_waits_of_cx_have_their_own_names() {
    let (mut scripts, ids) = started([Act::Busy, Act::Goblin { id: 0 }]);
    let snapshot = scripts.snapshot();
    let waits = snapshot.coroutines()[0].waits();
    let names = [
        "Cx::until",
        "wait_until",
        "Cx::each_frame",
        "Cx::tween",
        "tween",
        "Cx::event",
    ];
    assert_eq!(Vec::from_iter(waits.iter().map(WaitInfo::function)), names);
    assert_eq!(waits[0].kind(), WaitKind::Until);
    scripts.skip(ids[1]);
    scripts.tick(1.0, &mut ());
    let text = without_places(&scripts.snapshot());
    let expected = "from @, skipping at normal speed because of Cx::until at @: Cx::until at @";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn unread_events_are_those_of_a_pause_and_of_streams() {
    let (mut scripts, ids) = started([Act::Glutton, Act::Level]);
    let late = scripts.start(Act::Level);
    scripts.set_paused(ids[1], true);
    scripts.set_paused(late, true);
    (0..2).for_each(|_| scripts.broadcast(()));
    scripts.send(ids[1], ());
    scripts.tick(1.0, &mut ());
    let expected = [
        "|- script #0 Act::Glutton from @: forever at @; 1 unread event",
        "|- script #1 Act::Level from @, paused: forever at @; 3 unread events",
        "`- script #2 Act::Level from @, paused: not started; 2 unread events",
    ];
    assert_rows(&scripts, &expected);
    assert_eq!(
        scripts.snapshot().scopes()[2]
            .script()
            .unwrap()
            .unread_events(),
        3
    );
}

#[test]
fn a_long_journal_and_a_skip_that_gave_up_are_marked() {
    let (mut scripts, ids) = started([Act::Restless]);
    scripts.skip(ids[0]);
    (0..100).find(|_| scripts.tick(1.0, &mut ()).skips_given_up > 0);
    let text = without_places(&scripts.snapshot());
    let expected = "Act::Restless from @, its skip gave up, its journal is long: wait_seconds";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn scripts_that_join_each_other_are_a_deadlock() {
    let id = |number| ron::from_str(number).unwrap();
    let (scripts, _) = started(["1", "0", "0"].map(id).map(Act::Follow));
    let text = scripts.snapshot().to_string();
    let cycle = "script #0 Act::Follow -> script #1 Act::Follow -> script #0 Act::Follow";
    assert!(text.ends_with(&format!("\ndeadlock: {cycle}")), "{text}");
}

#[test]
fn what_a_state_does_to_its_own_scope_is_shown() {
    let expected = [
        "|- script #0 Act::Slow from @",
        "|  `- scope @, time scale 0.5",
        "|     `- #1 \"#0 Act::Slow\" from @: forever at @",
        "`- script #1 Act::Polite from @ (hold_skip at @): forever at @",
        "   `- #3 from @: Semaphore::acquire at @, permit taken by script #1 Act::Polite at @",
    ];
    assert_rows(&started([Act::Slow, Act::Polite]).0, &expected);
}

#[test]
fn a_crowd_is_folded_and_the_odd_one_out_keeps_its_row() {
    let (mut scripts, ids) = started((0..500).map(|id| Act::Goblin { id }));
    scripts.set_paused(ids[321], true);
    scripts.flush(&mut ());
    let expected = [
        "|- 499 x script Act::Goblin from @: Cx::until at @",
        "`- script #321 Act::Goblin { id: 321 } from @, paused: Cx::until at @",
    ];
    assert_rows(&scripts, &expected);
    assert_eq!(format!("{:#}", scripts.snapshot()).lines().count(), 501);
}

#[test]
fn fields_are_printed_as_debug_would_and_long_ones_are_cut_off() {
    let fields_of = |loot| {
        let snapshot = started([Act::Loot(loot)]).0.snapshot();
        snapshot.scopes()[1].script().unwrap().fields().to_owned()
    };
    let some = vec![
        Loot::Nothing,
        Loot::Note("a\n\"b\"".into()),
        Loot::Pair(1.0, Some(true)),
    ];
    assert_eq!(
        fields_of(some),
        r#"([Nothing, Note("a\n\"b\""), Pair(1.0, Some(true))])"#
    );
    let gold = [('a', (1, Coin(-2))), ('b', (3, Coin(4)))].into();
    assert_eq!(
        fields_of(vec![Loot::Chest { gold }]),
        "([Chest { gold: {'a': (1, Coin(-2)), 'b': (3, Coin(4))} }])"
    );
    let long = fields_of(vec![Loot::Note("日".repeat(1000))]);
    assert_eq!(long, format!("([Note(\"{}..", "日".repeat(24)));
}

#[test]
fn a_state_need_not_be_an_enum() {
    macro_rules! assert_shown {
        ($type:ty, $state:expr, $text:literal) => {
            impl Saveable for $type {
                type World = ();
                type Event = ();

                async fn run(self, _: Cx<Self>) -> Option<Self> {
                    forever().await;
                    None
                }
            }
            let mut scripts = Scripts::new();
            scripts.start($state);
            scripts.flush(&mut ());
            let text = scripts.snapshot().to_string();
            assert!(text.contains(concat!("#0 ", $text, " from")), "{text}");
        };
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Idle;
    #[derive(Clone, Serialize, Deserialize)]
    struct Harvest {
        field: u32,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Count(u32);
    #[derive(Clone, Serialize, Deserialize)]
    struct Wrapper(Act);
    assert_shown!(Idle, Idle, "Idle");
    assert_shown!(Harvest, Harvest { field: 7 }, "Harvest { field: 7 }");
    assert_shown!(Count, Count(3), "Count(3)");
    assert_shown!(
        Wrapper,
        Wrapper(Act::Goblin { id: 4 }),
        "Wrapper::Goblin { id: 4 }"
    );
}
