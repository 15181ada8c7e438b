//! Pages of saveable scripts, which a load replaces by coroutines and scopes with other ids.

use corotick::plugin::saveable::add_to_snapshot;
use corotick::save::{Cx, Saveable, Scripts};
use corotick::{Executor, Recorder, forever, label, spawn, wait_frames, wait_seconds};
use serde::{Deserialize, Serialize};

use crate::DT;
use crate::scenes::{AWKWARD_TEXTS, Film, write_page};

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Enemy {
    Patrol,
    Doze,
    Lair,
    Goblin { id: u32 },
    Flee { id: u32 },
    Chant(String),
}

impl Saveable for Enemy {
    type World = ();
    type Event = ();

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Patrol => loop {
                wait_frames(4).await;
            },
            Self::Doze => wait_seconds(100.0).await,
            Self::Lair => {
                (0..20).for_each(|id| _ = cx.start_under(cx.id(), Self::Goblin { id }));
                spawn(forever()).named("dripping");
                cx.until(|_| false).await;
            }
            Self::Goblin { id } => {
                cx.event(|_| true).await;
                return Some(Self::Flee { id });
            }
            Self::Flee { .. } => label("to the exit", cx.tween(1.0, |_, _| ())).await,
            Self::Chant(_) => loop {
                cx.record(|_| "o".repeat(1000)).await;
                wait_seconds(30.0).await;
            },
        }
        None
    }
}

#[test]
fn rollback() {
    let (mut scripts, mut film) = (Scripts::new(), Film::new(Recorder::new()));
    let leader = scripts.start(Enemy::Patrol);
    scripts.start_under(leader, Enemy::Doze);
    let mut save = scripts.save();
    for step in 1..=60 {
        match step {
            10 => save = scripts.save(),
            20 => scripts.load(&save).unwrap(),
            25 => {
                let file = ron::to_string(&save).unwrap();
                scripts.load(&ron::from_str(&file).unwrap()).unwrap();
            }
            30 => scripts.set_paused(leader, true),
            40 => scripts.set_paused(leader, false),
            50 => scripts.set_time_scale(leader, 0.25),
            _ => {}
        }
        scripts.tick(DT, &mut ());
        film.record(&scripts.snapshot());
    }
    film.write("rollback");
}

/// A family, a change of state, unread events, and a skip that gives up.
#[test]
fn lair() {
    let (mut scripts, mut recorder) = (Scripts::new(), Recorder::new());
    let lair = scripts.start(Enemy::Lair);
    let scout = scripts.start_under(lair, Enemy::Goblin { id: 77 });
    let sleeper = scripts.start(Enemy::Doze);
    let shaman = scripts.start(Enemy::Chant(AWKWARD_TEXTS[2].into()));
    for frame in 1..=150 {
        match frame {
            20 => scripts.set_paused(sleeper, true),
            21.. => scripts.send(sleeper, ()),
            _ => {}
        }
        match frame {
            50 => scripts.send(scout, ()),
            60 => scripts.skip(shaman),
            _ => {}
        }
        scripts.tick(DT, &mut ());
        recorder.record(&scripts.snapshot());
    }
    write_page("lair", &recorder, 150);
}

/// An engine's plugin puts its plain scripts and each of its `Scripts` into one snapshot.
#[test]
fn plugin() {
    let (mut executor, mut recorder) = (Executor::new(), Recorder::new());
    executor.spawn(forever()).named("music");
    let mut casts = ["imp", "orc"].map(|owner| {
        let mut scripts = Scripts::new();
        let leader = scripts.start(Enemy::Patrol);
        scripts.start_under(leader, Enemy::Doze);
        (owner, scripts)
    });
    for _ in 0..60 {
        executor.tick(DT);
        let mut whole = executor.snapshot();
        for (owner, scripts) in &mut casts {
            scripts.tick(DT, &mut ());
            let name = format!("{owner}s");
            add_to_snapshot(&mut whole, scripts, &name, |_| Some(owner.to_string()));
        }
        recorder.record(&whole);
    }
    write_page("plugin", &recorder, 60);
}

#[test]
fn a_sleeper_takes_no_more_room_in_the_snapshots_of_a_plugin() {
    let growth_with = |sleepers: u32| {
        let (mut executor, mut scripts) = (Executor::new(), Scripts::new());
        (0..sleepers).for_each(|_| _ = scripts.start(Enemy::Doze));
        let (mut recorder, mut bytes) = (Recorder::new(), 0);
        for frame in 0..300 {
            executor.tick(DT);
            scripts.tick(DT, &mut ());
            let mut whole = executor.snapshot();
            add_to_snapshot(&mut whole, &scripts, "enemies", |_| None);
            let growth = allocation_counter::measure(|| recorder.record(&whole)).bytes_current;
            bytes += if frame < 3 { 0 } else { growth };
        }
        bytes
    };
    assert_eq!(growth_with(30), growth_with(1));
}
