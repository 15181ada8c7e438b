//! A cutscene, written once, that leaves the same world whether it is watched or skipped.

use crate::prelude::*;

const HERALDS_METRES_A_SECOND: f32 = 1.5;

pub fn plugin(app: &mut App) {
    app.add_systems(Update, walk.before(ScriptSystems));
}

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
pub struct Stage {
    pub has_letterbox: bool,
    pub camera: f32,
    pub gate: f32,
}

/// An actor, whom the ordinary system `walk` moves.
#[derive(Component, Default)]
pub struct Walker {
    pub at: f32,
    goal: f32,
}

fn walk(time: Res<Time>, walkers: Query<&mut Walker>) {
    let reach = HERALDS_METRES_A_SECOND * time.delta_secs();
    for mut walker in walkers {
        walker.at = walker.goal.clamp(walker.at - reach, walker.at + reach);
    }
}

pub async fn intro() -> Result {
    let stage = with_world(|world| world.spawn(Stage::default()).id());
    let herald = with_world(|world| world.spawn(Walker::default()).id());
    with_component::<Stage, _>(stage, |stage| stage.has_letterbox = true)?;

    line("Herald: Welcome to the arena!").await;
    let ease = EaseFunction::CubicInOut;
    animate::<Stage>(stage, 4.0, ease, |stage, k| stage.camera = k).await?;
    run_on(herald, |herald| walk_to(herald, 12.0)).await?;
    line("Herald: Nobody has ever left it.").await;
    animate::<Stage>(stage, 2.0, ease, |stage, k| stage.gate = k).await?;

    with_component::<Stage, _>(stage, |stage| stage.has_letterbox = false)
}

async fn walk_to(actor: Entity, goal: f32) -> Result {
    with_component::<Walker, _>(actor, |walker| walker.goal = goal)?;
    wait_while(|| read_component(actor, |it: &Walker| it.at != goal).unwrap_or(false)).await;
    Ok(())
}

async fn line(text: &str) {
    if !current_scope().is_skipping() {
        println!("{text}");
    }
    wait_seconds(3.0).await;
}

/// The scene has a scope of its own, so that a skip hurries nothing else. An error in the scene goes
/// to Bevy's error handler.
pub async fn skippable(scene: impl Future<Output = Result> + 'static) {
    let scope = new_scope();
    scope.spawn(scene);
    if unless(scope.wait_empty(), just_pressed(keys::SKIP))
        .await
        .is_some()
    {
        println!("(skipped)");
        // Bevy stands still during the skip, so the skip runs `walk` itself.
        scope.skip_with(skip_engine(walk));
        scope.wait_empty().await;
    }
}
