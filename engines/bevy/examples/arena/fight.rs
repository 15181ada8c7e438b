//! The hero, who shoots at the gladiators, and the damage that everyone takes.

use serde::{Deserialize, Serialize};

use crate::enemies::{self, Action, Ouch};
use crate::level::Level;
use crate::prelude::*;

pub fn plugin(app: &mut App) {
    app.add_saveable::<Action>(FixedUpdate)
        .add_observer(take_damage)
        .add_systems(OnEnter(Screen::Fight), |mut commands: Commands| {
            commands.run_script_while(Screen::Fight, shoot);
        });
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Hero,
    Gladiator,
    Arrow,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[require(ScriptSpeed)]
pub struct Body {
    pub role: Role,
    pub at: f32,
    pub health: u32,
}

#[derive(EntityEvent, Clone)]
pub struct Hit(pub Entity);

pub fn fighter(role: Role, name: &str, at: f32, health: u32) -> impl Bundle + use<> {
    (Name::new(name.to_owned()), Body { role, at, health })
}

pub fn spawn_fighters(In(level): In<Handle<Level>>, world: &mut World) -> Result {
    let hero = world.spawn(fighter(Role::Hero, "The hero", 0.0, 20)).id();
    // An entity with a `SavedScript` gets its key by itself. The hero has none.
    world.key_of(hero);
    let level = (world.resource::<Assets<Level>>().get(&level)).ok_or("the level is gone")?;
    let gladiators =
        (level.gladiators.iter()).map(|it| enemies::gladiator(&it.name, it.at, it.health));
    for gladiator in Vec::from_iter(gladiators) {
        world.spawn(gladiator);
    }
    Ok(())
}

/// The nearest fighter other than `me`. The key breaks a tie, since a load changes a query's order.
pub fn nearest_foe(world: &mut World, me: Entity) -> Option<EntityKey> {
    let here = world.get::<Body>(me)?.at;
    let mut bodies = world.query::<(Entity, &Body, &EntityKey)>();
    let foes = (bodies.iter(world)).filter(|(it, body, _)| *it != me && body.role != Role::Arrow);
    let distances = foes.map(|(_, body, key)| ((body.at - here).abs(), *key));
    let nearest = distances.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    nearest.map(|(_, key)| key)
}

/// A plain script, since it keeps nothing that a save would need.
async fn shoot() -> ! {
    loop {
        just_pressed(keys::FIRE).await;
        with_world(|world| {
            let mut bodies = world.query::<(Entity, &Body)>();
            let (hero, _) = bodies.iter(world).find(|it| it.1.role == Role::Hero)?;
            let target = nearest_foe(world, hero)?;
            Some(world.spawn(enemies::arrow(0.0, target)).id())
        });
    }
}

fn take_damage(
    hit: On<Hit>,
    mut victims: Query<(&mut Body, &Name)>,
    mut commands: Commands,
) -> Result {
    let (mut body, name) = victims.get_mut(hit.0)?;
    body.health = body.health.saturating_sub(1);
    let mut victim = commands.entity(hit.0);
    match (body.role, body.health) {
        (Role::Gladiator, 0) => {
            println!("{name} falls.");
            victim.despawn();
        }
        // The badly wounded do everything at half speed.
        (Role::Gladiator, 1..=2) => {
            _ = victim
                .insert(ScriptSpeed(0.5))
                .send_to_script::<Action>(Ouch)
        }
        (Role::Gladiator, _) => _ = victim.send_to_script::<Action>(Ouch),
        (_, left) => println!("{name} has {left} health."),
    }
    Ok(())
}

pub fn is_won(bodies: Query<&Body>) -> Option<()> {
    bodies.iter().all(|it| it.role == Role::Hero).then_some(())
}
