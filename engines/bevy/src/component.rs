//! One component of one entity: reading it, changing it and animating it.

use std::any::type_name;
use std::cell::Cell;
use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use bevy_curve::Curve;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use corotick::{Seconds, tween};
use futures::future::{FusedFuture, FutureExt};

use crate::failure::{self, Site};
use crate::world;

/// Calls `f` with the entity's `C`, and marks the component as changed.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Component)] struct Health(u32);
/// async fn regenerate(me: Entity) -> Result {
///     while read_component::<Health, _>(me, |health| health.0 < 100)? {
///         wait_seconds(1.0).await;
///         with_component::<Health, _>(me, |health| health.0 += 1)?;
///     }
///     Ok(())
/// }
/// ```
///
/// # Errors
///
/// If the entity is gone, or has no `C`.
///
/// # Panics
///
/// Where [`with_world`](crate::with_world) does.
#[track_caller]
pub fn with_component<C: Component<Mutability = Mutable>, R>(
    entity: Entity,
    f: impl FnOnce(&mut C) -> R,
) -> Result<R> {
    change(("with_component", Location::caller()), entity, f)
}

/// Like [`with_component`], for reading. The component is not marked as changed, and may be immutable.
///
/// # Errors
///
/// If the entity is gone, or has no `C`.
///
/// # Panics
///
/// Where [`with_world`](crate::with_world) does.
#[track_caller]
pub fn read_component<C: Component, R>(entity: Entity, f: impl FnOnce(&C) -> R) -> Result<R> {
    let call = ("read_component", Location::caller());
    world::borrow(call.0, |world| {
        (world.get(entity).map(f)).ok_or_else(|| missing::<C>(world, call, entity))
    })
}

/// A [`tween`] of one component. In each frame, `f` gets the entity's `C` and the value of `ease` at
/// the share of `secs` that has passed. Its last call has the curve's value at 1.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_curve::prelude::*, bevy_ecs::prelude::*};
/// # use {bevy_math::prelude::*, bevy_transform::prelude::*};
/// async fn grow(me: Entity) -> Result {
///     let scale = |transform: &mut Transform, k| transform.scale = Vec3::splat(k);
///     animate(me, 1.5, EaseFunction::CubicInOut, scale).await
/// }
/// ```
///
/// # Errors
///
/// In the first frame in which the entity is gone, or has no `C`.
///
/// # Panics
///
/// If `secs` is NaN.
#[must_use = "a wait does nothing unless you `.await` it"]
#[track_caller]
pub fn animate<C: Component<Mutability = Mutable>>(
    entity: Entity,
    secs: impl Seconds,
    ease: impl Curve<f32>,
    mut f: impl FnMut(&mut C, f32),
) -> impl FusedFuture<Output = Result> {
    let call = ("animate", Location::caller());
    // A tween's closure cannot end the tween, so it leaves its error here.
    let error = Rc::new(Cell::new(None));
    let error_of_frame = Rc::clone(&error);
    let frames = tween(secs, move |share| {
        let eased = ease.sample_clamped(share);
        error_of_frame.set(change(call, entity, |component| f(component, eased)).err());
    });
    let animation = async move {
        let mut frames = pin!(frames);
        let poll_frames = poll_fn(|cx| {
            let poll = frames.as_mut().poll(cx);
            error
                .take()
                .map_or(poll.map(Ok), |error| Poll::Ready(Err(error)))
        });
        poll_frames.await
    };
    animation.fuse()
}

/// The name of a public function, and the line that called it.
type Call = (&'static str, Site);

#[track_caller]
fn change<C: Component<Mutability = Mutable>, R>(
    call: Call,
    entity: Entity,
    f: impl FnOnce(&mut C) -> R,
) -> Result<R> {
    world::borrow(call.0, |world| match world.get_mut::<C>(entity) {
        Some(component) => Ok(f(component.into_inner())),
        None => Err(missing::<C>(world, call, entity)),
    })
}

#[cold]
fn missing<C>(world: &World, (function, site): Call, entity: Entity) -> BevyError {
    let (component, name) = (type_name::<C>(), failure::entity_name(world, entity));
    let cause = match world.get_entity(entity) {
        Ok(_) => "has none",
        Err(_) => "is gone",
    };
    format!("`{function}` at {site} needs a `{component}`, but the entity {name} {cause}").into()
}
