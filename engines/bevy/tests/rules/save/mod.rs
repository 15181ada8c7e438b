//! Saveable scripts. Most tests use the states of [`Act`], in `Update`.

mod entities;
mod keys;
mod loads;
mod raw_entities;
mod rollback;

use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    /// Notes "ring" after a second. Its guard notes "guard".
    Alarm,
    /// Notes its entity in each frame. It panics if the entity is gone.
    Chatter,
    /// Notes each event.
    Listen,
    /// Starts a child in this state, and sleeps.
    Parent(Box<Act>),
    /// After a second, despawns the entity with this key, and goes on as `Chatter`.
    Bomb(EntityKey),
    /// Spawns an entity with a script in this state, and sends it a 7.
    Spawn(Box<Act>),
    /// Notes its key.
    Key,
    Panic,
    /// Makes its journal longer in each frame.
    Hoard,
}

impl Saveable for Act {
    type World = World;
    type Event = u32;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Alarm => {
                let _guard = cx.on_exit(move |world| {
                    cx.entity(world);
                    note("guard");
                });
                wait_seconds(1.0).await;
                cx.with(|_| note("ring"));
            }
            Self::Chatter => {
                cx.each_frame(move |world| {
                    note(world.entity(cx.entity(world)).id());
                    None::<()>
                })
                .await;
            }
            Self::Listen => loop {
                let event = cx.event(|_| true).await;
                cx.with(|_| note(event));
            },
            Self::Parent(child) => {
                cx.start_under(cx.id(), *child);
                forever().await;
            }
            Self::Bomb(target) => {
                wait_seconds(1.0).await;
                cx.with(|world| _ = world.despawn(world.entity_of(target).unwrap()));
                return Some(Self::Chatter);
            }
            Self::Spawn(state) => cx.with(|world| {
                let mut entity = world.spawn(SavedScript::new(Self::clone(&state)));
                entity.send_to_script::<Self>(7);
            }),
            Self::Key => {
                let key = cx.key().await;
                cx.with(|_| note(key));
            }
            Self::Panic => std::panic::panic_any(42_u8),
            Self::Hoard => loop {
                cx.record(|_| "x".repeat(10_000)).await;
                next_frame().await;
            },
        }
        None
    }
}

pub fn with_acts(mut app: App) -> App {
    app.add_saveable::<Act>(Update);
    app
}

trait SaveApp {
    /// Spawns an entity with a script, which has not begun.
    fn act(&mut self, act: Act) -> Entity;
    fn key(&mut self, entity: Entity) -> EntityKey;
    fn has_script(&self, entity: Entity) -> bool;
    fn script_count(&mut self) -> usize;
    /// A save that has been through a file.
    fn save(&mut self) -> ScriptSave<Act>;
}

impl SaveApp for App {
    fn act(&mut self, act: Act) -> Entity {
        self.spawn(SavedScript::new(act))
    }

    fn key(&mut self, entity: Entity) -> EntityKey {
        self.world_mut().key_of(entity)
    }

    fn has_script(&self, entity: Entity) -> bool {
        self.world().get::<SavedScript<Act>>(entity).is_some()
    }

    fn script_count(&mut self) -> usize {
        self.world_mut().with_scripts::<Act, _>(|it| it.len())
    }

    fn save(&mut self) -> ScriptSave<Act> {
        ron::from_str(&ron::to_string(&self.world_mut().save_scripts::<Act>()).unwrap()).unwrap()
    }
}
