//! A pause menu. It is on the real clock, so it runs while the game's time stands still.

use crate::prelude::*;

#[derive(Component, Default)]
pub struct Menu {
    pub opacity: f32,
}

pub async fn pause_menu() -> ! {
    loop {
        just_pressed(keys::PAUSE).await;
        println!("Paused.");
        let menu = with_world(|world| {
            world.resource_mut::<Time<Virtual>>().pause();
            let fade_in = Script::new(fade_in).with_clock(Clock::Real);
            world.spawn((Menu::default(), fade_in)).id()
        });

        just_pressed(keys::PAUSE).await;
        println!("Resumed.");
        with_world(|world| {
            world.resource_mut::<Time<Virtual>>().unpause();
            world.despawn(menu);
        });
    }
}

async fn fade_in(me: Entity) -> Result {
    animate::<Menu>(me, 0.25, EaseFunction::Linear, |menu, k| menu.opacity = k).await
}
