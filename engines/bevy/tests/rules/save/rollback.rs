//! The sync test of `ggrs` rolls back a `World` in which saveable scripts spawn and despawn entities.
//!
//! In each frame it loads the save of 7 frames ago, plays those frames again, and compares checksums.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};

use bevy_ecs::schedule::ScheduleLabel;
use ggrs::{GgrsError, GgrsRequest, PredictRepeatLast, SessionBuilder};

use super::*;

const FRAMES: u32 = 200;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Simulation;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize)]
struct Body {
    at: f32,
    is_bat: bool,
}

#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Serialize)]
struct Score {
    bombs: u32,
    blasts: u32,
    bats_gone: u32,
}

#[derive(Resource)]
struct Input(u8);

#[derive(Clone, Serialize, Deserialize)]
enum Thing {
    Nest {
        cheats: bool,
    },
    Bat,
    /// Drops a bomb for each event.
    Bomber,
    Bomb {
        target: EntityKey,
    },
}

/// In the order of their keys, since a query's order changes when entities are spawned again.
fn bats(world: &mut World) -> Vec<(EntityKey, Entity)> {
    let mut query = world.query::<(&EntityKey, Entity, &Body)>();
    let bats = query.iter(world).filter(|it| it.2.is_bat);
    let mut bats = Vec::from_iter(bats.map(|(key, entity, _)| (*key, entity)));
    bats.sort_unstable();
    bats
}

impl Saveable for Thing {
    type World = World;
    type Event = ();

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Nest { cheats } => {
                static OUTSIDE_THE_WORLD: AtomicU32 = AtomicU32::new(0);
                wait_seconds(0.07).await;
                let at = OUTSIDE_THE_WORLD.fetch_add(1, Ordering::Relaxed) % 13 * u32::from(cheats);
                let body = Body {
                    at: at as f32 / 100.0,
                    is_bat: true,
                };
                cx.with(|world| _ = world.spawn((body, SavedScript::new(Self::Bat))));
                Some(self)
            }
            Self::Bat => {
                let _count = cx.on_exit(|world| world.resource_mut::<Score>().bats_gone += 1);
                cx.each_frame(move |world| {
                    let mut body = world.get_mut::<Body>(cx.entity(world)).unwrap();
                    body.at += delta();
                    (body.at > 1.5).then_some(())
                })
                .await;
                cx.with(|world| _ = world.despawn(cx.entity(world)));
                None
            }
            Self::Bomber => {
                cx.event(|()| true).await;
                if let Some(target) = cx.record(|world| Some(bats(world).last()?.0)).await {
                    cx.with(|world| {
                        world.resource_mut::<Score>().bombs += 1;
                        world.spawn((Body::default(), SavedScript::new(Self::Bomb { target })));
                    });
                }
                Some(self)
            }
            Self::Bomb { target } => {
                wait_seconds(0.2).await;
                cx.with(|world| {
                    if let Some(target) = world.entity_of(target) {
                        world.despawn(target);
                        world.resource_mut::<Score>().blasts += 1;
                    }
                    world.despawn(cx.entity(world));
                });
                None
            }
        }
    }
}

/// An ordinary system, which does to the oldest bat all that can be done to an entity's script. It runs
/// before the scripts with one half of the input, and after them with the other.
fn meddle<const SHIFT: u8>(world: &mut World) {
    let input = world.resource::<Input>().0 >> SHIFT & 15;
    if input == 0 {
        world.broadcast_to_scripts::<Thing>(());
    }
    let Some(&(_, bat)) = bats(world).first() else {
        return;
    };
    let mut bat = world.entity_mut(bat);
    match input {
        1 => bat.despawn(),
        2 => _ = bat.insert(SavedScript::new(Thing::Bat)),
        3 => _ = bat.remove::<SavedScript<Thing>>(),
        4 => _ = bat.insert(ScriptSpeed(3.0)),
        5 => _ = bat.get_mut::<ScriptSpeed>().map(|mut speed| speed.0 = 0.5),
        _ => {}
    }
}

#[derive(Clone, Serialize)]
struct State {
    entities: Vec<(EntityKey, Body, Option<f32>)>,
    score: Score,
    scripts: ScriptSave<Thing>,
}

fn save(world: &mut World) -> State {
    let mut query = world.query::<(&EntityKey, &Body, Option<&ScriptSpeed>)>();
    let entities = query
        .iter(world)
        .map(|(key, body, speed)| (*key, *body, speed.map(|it| it.0)));
    let mut entities = Vec::from_iter(entities);
    entities.sort_unstable_by_key(|it| it.0);
    State {
        entities,
        score: *world.resource(),
        scripts: world.save_scripts(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Restore {
    /// Despawns all entities, and spawns the saved ones in the opposite order.
    Anew,
    /// Keeps the entities that the save has too, as `bevy_ggrs` does.
    InPlace,
}

fn load(world: &mut World, state: &State, restore: Restore) {
    world.load_scripts(&state.scripts).unwrap();
    let old = Vec::from_iter(
        world
            .query::<(Entity, &EntityKey)>()
            .iter(world)
            .map(|it| (it.0, *it.1)),
    );
    for (entity, key) in old {
        if restore == Restore::Anew || state.entities.iter().all(|it| it.0 != key) {
            world.despawn(entity);
        }
    }
    for &(key, body, speed) in state.entities.iter().rev() {
        let entity = world
            .entity_of(key)
            .unwrap_or_else(|| world.spawn(key).id());
        let mut entity = world.entity_mut(entity);
        match speed {
            Some(speed) => entity.insert((body, ScriptSpeed(speed))),
            None => entity.insert(body).remove::<ScriptSpeed>(),
        };
    }
    world.insert_resource(state.score);
}

struct Netcode;

impl ggrs::Config for Netcode {
    type Input = u8;
    type InputPredictor = PredictRepeatLast;
    type State = State;
    type Address = ();
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Gives the last state, as text.
fn play(rollback: usize, restore: Restore, cheats: bool) -> Result<(String, Score), GgrsError> {
    let mut app = app();
    app.add_saveable::<Thing>(Simulation)
        .init_resource::<Score>();
    let meddling = (
        meddle::<0>.before(ScriptSystems),
        meddle::<4>.after(ScriptSystems),
    );
    app.add_systems(Simulation, meddling);
    for thing in [Thing::Nest { cheats }, Thing::Bomber] {
        app.spawn((Body::default(), SavedScript::new(thing)));
    }
    // As in a game, a system in `PreUpdate` does what ggrs asks for.
    let answer = move |world: &mut World| {
        for request in world
            .remove_non_send::<Vec<GgrsRequest<Netcode>>>()
            .unwrap()
        {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let state = save(world);
                    let checksum = hash(postcard::to_allocvec(&state).unwrap());
                    cell.save(frame, Some(state), Some(checksum.into()));
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    load(world, &cell.load().unwrap(), restore)
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    world.insert_resource(Input(inputs[0].0));
                    world.run_schedule(Simulation);
                }
            }
        }
    };
    app.add_systems(PreUpdate, answer);

    let builder = SessionBuilder::<Netcode>::new().with_num_players(1)?;
    let mut session = builder
        .with_check_distance(rollback)
        .start_synctest_session()?;
    for frame in 0..FRAMES {
        session.add_local_input(0, frame.wrapping_mul(0x9e37_79b9).rotate_left(11) as u8)?;
        app.insert_non_send(session.advance_frame()?).update();
    }
    let state = save(app.world_mut());
    Ok((ron::to_string(&state).unwrap(), state.score))
}

#[test]
fn a_game_with_rollbacks_stays_in_sync_and_ends_as_one_without() {
    let plain = play(0, Restore::Anew, false).unwrap();
    let score = plain.1;
    assert!(
        score.bombs > 10 && score.blasts > 5 && score.bats_gone > 25,
        "{score:?}"
    );
    for restore in [Restore::Anew, Restore::InPlace] {
        assert_eq!(play(7, restore, false).unwrap(), plain);
    }
}

#[test]
fn the_sync_test_notices_a_script_that_depends_on_a_static() {
    let result = play(7, Restore::Anew, true);
    assert!(
        matches!(result, Err(GgrsError::MismatchedChecksum { .. })),
        "{result:?}"
    );
}
