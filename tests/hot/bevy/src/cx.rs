//! Lets the example's scripts, which are written for the world `Game`, run on Bevy's `World`.

use bevy_ecs::world::World;
use corotick::OnExit;
use corotick::save::{self, Saveable};

use crate::game::Game;

/// A `Cx` whose closures get the `Game` that is in the `World`.
#[derive(Clone)]
pub struct Cx<S: Saveable>(pub save::Cx<S>);

impl<S: Saveable> Copy for Cx<S> {}

fn game(world: &mut World) -> &mut Game {
    world.non_send_mut::<Game>().into_inner()
}

impl<S: Saveable<World = World>> Cx<S> {
    #[track_caller]
    pub fn with(self, effect: impl Fn(&mut Game) + Send) {
        self.0.with(move |world| effect(game(world)));
    }

    #[track_caller]
    pub fn mark(self, name: &str) {
        self.0.mark(name);
    }

    #[track_caller]
    pub fn record(self, read: fn(&mut Game) -> u32) -> impl Future<Output = u32> {
        self.0.record(move |world| read(game(world)))
    }

    #[track_caller]
    pub fn tween(self, secs: f32, effect: fn(&mut Game, f32)) -> save::Tween<S> {
        (self.0).tween(secs, move |world, share| effect(game(world), share))
    }

    #[track_caller]
    pub fn event(self, filter: fn(&S::Event) -> bool) -> save::Listen<S::Event> {
        self.0.event(filter)
    }

    #[track_caller]
    pub fn on_exit(self, effect: fn(&mut Game)) -> OnExit {
        self.0.on_exit(move |world| effect(game(world)))
    }
}
