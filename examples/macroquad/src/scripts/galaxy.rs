//! The stress mode: a galaxy in which every bullet has a coroutine, resumed in every frame.

use std::f32::consts::TAU;

use corotick::{delta, forever, next_frame, tween, wait_frames, wait_seconds, with};
use macroquad::color::Color;
use macroquad::logging::info;
use macroquad::math::{Vec2, vec2};

use super::actor::Actor;
use super::stage;
use crate::game::Game;
use crate::geometry::{FIELD, ease, polar, scatter};
use crate::meter::Meter;
use crate::stage::{AMBER, AQUA, Body, IRIS, Layer, ROSE};

const BULLETS: u32 = 50_000;
const BLOOM_SECS: f32 = 1.0;

pub async fn stress() {
    stage(|stage| stage.shows_meter = true);
    scatter_stars(BULLETS, 0.9);
    wait_seconds(BLOOM_SECS).await;
    wait_frames(Meter::TICKS as u64).await;
    with(|game: &mut Game| info!("stress: {}, {}", game.stage, game.meter));
    forever().await
}

pub fn scatter_stars(count: u32, scale: f32) {
    let bullets = stage(|stage| stage.bullets.spawner());
    for seed in 0..count {
        bullets.spawn(star(seed * 3, scale));
    }
}

/// Flies out to an ellipse, and follows it. Wider ellipses are turned further, which draws arms.
async fn star(seed: u32, scale: f32) {
    let reach = scatter(seed);
    let axis = polar(reach * 7.5 + 0.5 * scatter(!seed), 2.0 + reach * 540.0);
    let place = |orbit: Vec2| axis.rotate(orbit * vec2(1.0, 0.68)) * vec2(1.0, 0.66);
    let mut angle = scatter(seed + 1) * TAU;
    let size = scatter(seed + 2);
    let color = tint(reach).with_alpha(0.15 + 0.5 * reach);
    let radius = scale * (0.6 + 1.2 * size.powi(3));
    let actor = Actor::enter(
        Layer::Bullets,
        Body {
            color,
            radius,
            ..Body::default()
        },
    );
    let move_to = |orbit| actor.body(|body| body.at = FIELD / 2.0 + place(orbit));

    tween(BLOOM_SECS, |t| move_to(polar(angle, ease(t)))).await;
    loop {
        next_frame().await;
        angle = (angle + delta() * 0.2 / (0.2 + reach)) % TAU;
        move_to(polar(angle, 1.0));
    }
}

fn tint(reach: f32) -> Color {
    let stops = [AMBER, ROSE, IRIS, AQUA, AQUA].map(|color| color.to_vec());
    let place = reach * (stops.len() - 1) as f32;
    Color::from_vec(stops[place as usize].lerp(stops[place as usize + 1], place.fract()))
}
