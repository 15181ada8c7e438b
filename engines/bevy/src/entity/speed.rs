//! An entity's speed, and how a change of it is noticed.

use bevy_ecs::change_detection::ContiguousRef;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;
use bevy_ecs::world::DeferredWorld;

use super::{queue_refresh, refresh};
use crate::failure;
use crate::main_thread::MainThread;
use crate::runtime::Runtime;

/// How fast time passes for all of this entity's scripts, but not its children's.
///
/// It applies from their next frame. At 0 they still run, with a [`delta`](corotick::delta) of 0;
/// Bevy's `Disabled` stops them altogether. A speed that is negative, NaN or infinite goes to the
/// error handler with `Severity::Error`, and the old one is put back.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// fn chill(In(target): In<Entity>, mut commands: Commands) {
///     commands.entity(target).insert(ScriptSpeed(0.5));
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(summary_tick, on_insert = speed_changed, on_remove = speed_changed)]
#[cfg_attr(
    feature = "save",
    derive(serde::Serialize, serde::Deserialize, bevy_reflect::Reflect),
    reflect(Component)
)]
pub struct ScriptSpeed(pub f32);

impl Default for ScriptSpeed {
    fn default() -> Self {
        Self(1.0)
    }
}

/// The entity's speed. If that is not valid, this reports it, puts `old` back, and gives `old`.
pub(super) fn valid_speed(world: &mut World, entity: Entity, old: ScriptSpeed) -> ScriptSpeed {
    let Some(mut speed) = world.get_mut::<ScriptSpeed>(entity) else {
        return ScriptSpeed::default();
    };
    let wanted = *speed;
    if wanted.0.is_finite() && wanted.0 >= 0.0 {
        return wanted;
    }
    *speed = old;
    let name = failure::entity_name(world, entity);
    let text = format!("{wanted:?} of {name} must be finite and not negative");
    (Runtime::of(world).failures).push(&[], BevyError::error(text));
    old
}

fn speed_changed(mut world: DeferredWorld, context: HookContext) {
    // A world without the plugin, such as a scene's, has no scripts to tell.
    if world.contains_resource::<MainThread>() {
        queue_refresh(&mut world.commands(), context.entity);
    }
}

/// Naming `Disabled` keeps disabled entities in the query.
type Speeds = Query<'static, 'static, (Entity, Ref<'static, ScriptSpeed>, Has<Disabled>)>;

/// Finds the speeds that were changed in place, of which no hook tells.
pub(crate) struct SpeedWatcher(SystemState<Speeds>);

impl FromWorld for SpeedWatcher {
    fn from_world(world: &mut World) -> Self {
        Self(SystemState::new(world))
    }
}

impl SpeedWatcher {
    pub fn apply_changes(&mut self, world: &mut World) {
        let speeds = self.0.get(world).expect("a query is always valid");
        // A table's summary tick spares a look at each entity in it.
        if let Ok(mut tables) = speeds.contiguous_iter()
            && tables.all(|(_, table, _)| {
                ContiguousRef::split(table).1.summary_tick_is_changed() == Some(false)
            })
        {
            return;
        }
        let changed = speeds.iter().filter(|(_, speed, _)| speed.is_changed());
        for entity in changed.map(|(entity, ..)| entity).collect::<Vec<_>>() {
            refresh(world, entity);
        }
    }
}
