//! Gladiators and arrows, as saveable scripts. A state names its target by `EntityKey`, because an
//! `Entity` would name another entity after a load.

use serde::{Deserialize, Serialize};

use crate::fight::{self, Body, Hit, Role};
use crate::prelude::*;

const GLADIATORS_METRES_A_SECOND: f32 = 2.0;
const ARROWS_METRES_A_SECOND: f32 = 12.0;
const SWORD_LENGTH: f32 = 1.0;

#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    Seek,
    Chase { prey: EntityKey },
    Strike { prey: EntityKey },
    Stagger,
    Fly { target: EntityKey },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ouch;

impl Saveable for Action {
    type World = World;
    type Event = Ouch;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        // A hit interrupts whatever the script is doing.
        let next = unless(cx.event(|Ouch| true), act(self, cx)).await;
        next.unwrap_or(Some(Self::Stagger))
    }
}

/// A gladiator never returns `None`: its script ends with its entity.
async fn act(action: Action, cx: Cx<Action>) -> Option<Action> {
    match action {
        Action::Seek => {
            let prey = cx.each_frame(move |world| fight::nearest_foe(world, cx.entity(world)));
            Some(Action::Chase { prey: prey.await })
        }
        Action::Chase { prey } => {
            match approach(cx, prey, GLADIATORS_METRES_A_SECOND, SWORD_LENGTH).await {
                true => Some(Action::Strike { prey }),
                false => Some(Action::Seek),
            }
        }
        Action::Strike { prey } => {
            wait_seconds(0.8).await;
            cx.with(|world| hit(world, prey));
            Some(Action::Seek)
        }
        Action::Stagger => {
            wait_seconds(0.3).await;
            Some(Action::Seek)
        }
        Action::Fly { target } => {
            approach(cx, target, ARROWS_METRES_A_SECOND, 0.2).await;
            cx.with(|world| {
                hit(world, target);
                world.despawn(cx.entity(world));
            });
            None
        }
    }
}

/// Moves the script's entity until it is within `reach` of `target`. Gives false if the target falls first.
async fn approach(cx: Cx<Action>, target: EntityKey, speed: f32, reach: f32) -> bool {
    cx.each_frame(move |world| {
        let Some(goal) = world
            .entity_of(target)
            .and_then(|it| Some(world.get::<Body>(it)?.at))
        else {
            return Some(false);
        };
        let mut me = world.get_mut::<Body>(cx.entity(world))?;
        // In `FixedUpdate`, `delta` is the fixed step at any frame rate, times the `ScriptSpeed`.
        me.at = goal.clamp(me.at - speed * delta(), me.at + speed * delta());
        ((goal - me.at).abs() <= reach).then_some(true)
    })
    .await
}

fn hit(world: &mut World, target: EntityKey) {
    if let Some(target) = world.entity_of(target) {
        world.trigger(Hit(target));
    }
}

pub fn gladiator(name: &str, at: f32, health: u32) -> impl Bundle + use<> {
    (
        fight::fighter(Role::Gladiator, name, at, health),
        SavedScript::new(Action::Seek),
    )
}

pub fn arrow(at: f32, target: EntityKey) -> impl Bundle {
    (
        fight::fighter(Role::Arrow, "arrow", at, 0),
        SavedScript::new(Action::Fly { target }),
    )
}
