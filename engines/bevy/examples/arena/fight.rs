//! The hero, damage, and missiles, which fly in fixed steps.

use crate::enemies::Archer;
use crate::prelude::*;

const METRES_A_SECOND: f32 = 12.0;

pub fn plugin(app: &mut App) {
    app.add_observer(take_damage)
        .add_systems(OnEnter(Screen::Fight), spawn_hero);
}

#[derive(Component)]
pub struct Hero;

#[derive(Component)]
pub struct Missile;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Position(pub f32);

#[derive(Component, Clone)]
pub struct Health(pub u32);

#[derive(EntityEvent, Clone)]
pub struct Hit(Entity);

fn spawn_hero(mut commands: Commands) {
    let health_bar = Script::new(|me| async move {
        let mut health = changes::<Health>(me);
        while let Some(Health(left)) = health.next().await {
            println!("The hero has {left} health.");
        }
    });
    commands.spawn((Hero, Position(0.0), Health(10), health_bar));
    commands.run_script_while(Screen::Fight, || async {
        loop {
            just_pressed(keys::FIRE).await;
            system(fire, ());
        }
    });
}

/// An ordinary system, which starts a script by spawning it.
fn fire(archers: Query<(Entity, &Position), With<Archer>>, mut commands: Commands) {
    if let Some((nearest, _)) = archers.iter().min_by(|a, b| a.1.0.total_cmp(&b.1.0)) {
        commands.spawn(missile(Position(0.0), nearest));
    }
}

pub fn missile(from: Position, target: Entity) -> impl Bundle {
    let script = Script::new(move |me| async move {
        // The flight is cut short if the target falls first.
        run_on(target, |target| fly(me, target)).await.ok();
        with_world(|world| world.despawn(me));
    });
    (Missile, from, script.with_clock(Clock::Fixed))
}

async fn fly(me: Entity, target: Entity) -> Result {
    loop {
        let Position(goal) = read_component(target, Position::clone)?;
        // On this clock, `delta` is the fixed step at any frame rate.
        let reach = METRES_A_SECOND * delta();
        let has_arrived = with_component(me, |Position(at)| {
            *at = goal.clamp(*at - reach, *at + reach);
            *at == goal
        })?;
        if has_arrived {
            with_world(|world| world.trigger(Hit(target)));
            return Ok(());
        }
        next_frame().await;
    }
}

fn take_damage(
    hit: On<Hit>,
    mut victims: Query<(&mut Health, NameOrEntity, Has<Archer>)>,
    mut commands: Commands,
) -> Result {
    let (mut health, name, is_archer) = victims.get_mut(hit.0)?;
    health.0 = health.0.saturating_sub(1);
    if is_archer && health.0 == 0 {
        println!("{name} falls.");
        commands.entity(hit.0).despawn();
    } else if is_archer {
        // The wounded do everything at half speed.
        commands.entity(hit.0).insert(ScriptSpeed(0.5));
    }
    Ok(())
}
