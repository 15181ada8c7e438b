//! Archers. Each has a script on the virtual clock for its brain.

use crate::fight::{Health, Hero, Hit, Position, missile};
use crate::level::Level;
use crate::prelude::*;

#[derive(Component)]
pub struct Archer;

pub fn spawn_archers(
    In(level): In<Handle<Level>>,
    levels: Res<Assets<Level>>,
    mut commands: Commands,
) -> Result<Vec<Entity>> {
    let level = levels.get(&level).ok_or("the level is gone")?;
    let archers = level.archers.iter().map(|placed| {
        let body = (Position(placed.distance), Health(placed.health));
        let name = Name::new(placed.name.clone());
        commands
            .spawn((Archer, name, body, Script::new(archer)))
            .id()
    });
    Ok(archers.collect())
}

/// It never returns: it ends with its entity.
async fn archer(me: Entity) -> Result {
    let name = read_component(me, Name::clone)?;
    let mut hits = entity_events::<Hit>(me);
    loop {
        if unless(hits.next(), wait_seconds(1.5)).await.is_some() {
            println!("{name} shoots.");
            let () = try_system(shoot, me)?;
        } else {
            println!("{name} staggers.");
            wait_seconds(0.5).await;
        }
    }
}

fn shoot(
    In(me): In<Entity>,
    positions: Query<&Position>,
    hero: Single<Entity, With<Hero>>,
    mut commands: Commands,
) -> Result {
    commands.spawn(missile(*positions.get(me)?, *hero));
    Ok(())
}
