//! The fight.

use corotick::{
    Executor, label, new_scope, on_exit, tween, unless, wait_seconds, wait_until, with,
};
use hecs::Entity;

use super::game::{Fighter, Game, Hitbox};

pub fn start(executor: &Executor) -> Game {
    executor.spawn(fight()).named("fight");
    executor.spawn(take_a_break()).named("pause menu");
    Game::new(executor.new_scope().named("level"))
}

/// `with`, for the one type that these scripts use.
fn game<R>(f: impl FnOnce(&mut Game) -> R) -> R {
    with(f)
}

fn log(line: impl Into<String>) {
    game(|game| game.log.push(line.into()));
}

fn show(fighter: Entity, doing: &'static str) {
    game(|game| game.fighter_mut(fighter).doing = doing);
}

async fn fight() {
    let (hero, ogre) = game(|game| (game.add_fighter("hero", 50), game.add_fighter("ogre", 100)));
    game(|game| game.fighter(hero).scripts.spawn(play_hero(ogre)));
    let phases = game(|game| game.fighter(ogre).scripts.spawn(play_ogre(ogre, hero)));

    let imps = phases.await.expect("nothing cancels the ogre");
    for enemy in imps.into_iter().chain([ogre]) {
        game(|game| game.despawn(enemy));
    }
    log("victory");
}

/// Each phase lasts until health falls, even in the middle of an attack. Gives the imps.
async fn play_ogre(ogre: Entity, hero: Entity) -> [Entity; 2] {
    let health_falls_to = |level| wait_until(move || game(|g| g.fighter(ogre).health <= level));

    log("phase 1: the ogre throws rocks");
    let attacks = label("phase 1", keep_attacking(ogre, hero, 1));
    unless(health_falls_to(50), attacks).await;

    log("phase 2: the ogre throws volleys, and summons two imps");
    let imps = ["red imp", "blue imp"].map(|name| summon(name, hero));
    let attacks = label("phase 2", keep_attacking(ogre, hero, 3));
    unless(health_falls_to(0), attacks).await;
    imps
}

fn summon(name: &'static str, hero: Entity) -> Entity {
    game(|game| {
        let imp = game.add_fighter(name, 10);
        let attacks = keep_attacking(imp, hero, 1);
        game.fighter(imp).scripts.spawn(attacks);
        imp
    })
}

async fn keep_attacking(me: Entity, target: Entity, rocks: u32) {
    loop {
        let stunned = game(|game| game.fighter(me).stunned.wait());
        if unless(stunned, attack(me, target, rocks)).await.is_none() {
            show(me, "stunned");
            wait_seconds(0.7).await;
        }
    }
}

async fn attack(me: Entity, target: Entity, rocks: u32) {
    show(me, "winding up");
    wait_seconds(0.3).await;

    show(me, "throwing");
    // A plain `spawn` would fly on after a stun. What is in this scope ends with the attack.
    let volley = new_scope().named("volley");
    for _ in 0..rocks {
        volley.spawn(throw_rock(me, target));
        wait_seconds(0.15).await;
    }
    volley.wait_empty().await;
}

async fn throw_rock(owner: Entity, target: Entity) {
    let rock = game(|game| game.world.spawn((Hitbox { owner, reach: 0.0 },)));
    // This runs however the throw ends: by a hit, a stun, a new phase or a despawn.
    let _cleanup = on_exit(move |game: &mut Game| game.world.despawn(rock).expect("a live rock"));
    tween(1.0, |t| {
        game(|game| game.world.get::<&mut Hitbox>(rock).unwrap().reach = t);
    })
    .await;
    game(|game| game.hurt(target, 4));
}

/// Stands in for a player's hands.
async fn play_hero(ogre: Entity) {
    wait_seconds(0.8).await;
    strike(ogre);
    wait_seconds(0.8).await;
    parry(ogre).await;
    wait_seconds(0.4).await;
    strike(ogre);

    wait_seconds(0.2).await;
    cast_frost("blue imp");
    parry(ogre).await;
    wait_seconds(0.6).await;
    strike(ogre);
    wait_seconds(0.7).await;
    strike(ogre);
}

fn strike(enemy: Entity) {
    game(|game| {
        game.hurt(enemy, 25);
        game.hit_stop();
    });
}

async fn parry(enemy: Entity) {
    let hitboxes = || game(|game| game.hitboxes(enemy));
    wait_until(|| hitboxes().iter().any(|&reach| reach > 0.7)).await;
    let count = hitboxes().len();
    log(format!("a parry stuns the ogre; hitboxes out: {count}"));
    game(|game| game.fighter(enemy).stunned.emit(()));
}

fn cast_frost(name: &str) {
    log(format!("frost slows the {name} to half speed"));
    game(|game| {
        for fighter in game.world.query_mut::<&Fighter>() {
            if fighter.name == name {
                fighter.scripts.set_time_scale(0.5);
            }
        }
    });
}

/// It is outside the level's scope, so it goes on while that is paused.
async fn take_a_break() {
    wait_seconds(3.9).await;
    let _pause = game(|game| game.level.hold_pause());
    log("paused");

    tween(0.5, |t| game(|game| game.menu = Some(t))).await;
    wait_seconds(0.6).await;
    tween(0.3, |t| game(|game| game.menu = Some(1.0 - t))).await;

    game(|game| game.menu = None);
    log("resumed");
}
