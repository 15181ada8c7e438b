//! Waiting for Bevy's assets.
//!
//! These waits look once a frame, since `AssetServer::wait_for_asset` is never woken when a
//! dependency fails.

use std::panic::Location;
use std::sync::Arc;

use bevy_asset::{
    Asset, AssetEvent, AssetLoadError, AssetPath, AssetServer, Assets, Handle, LoadState,
    RecursiveDependencyLoadState, UntypedAssetLoadFailedEvent, WaitForAssetError,
};
use bevy_ecs::world::World;
use corotick::{PollEveryFrame, WaitFor, race};
use futures::future::{FusedFuture, FutureExt};

use crate::stream::messages_at;
use crate::world::{self, wait_on_bevy};

type Outcome<T> = Result<T, WaitForAssetError>;

/// Boxed, since an `impl FnMut` would borrow the path.
type Look<T> = Box<dyn FnMut() -> Option<Outcome<T>>>;

/// Starts to load an asset, and gives a wait for it and all its dependencies.
///
/// Loading begins at the call, so assets that are asked for together load side by side.
///
/// ```
/// # use {bevy_asset::prelude::*, bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Asset, bevy_reflect::TypePath)] struct Level;
/// async fn preload() -> Result {
///     let (cave, town) = (load_asset::<Level>("cave.level"), load_asset::<Level>("town.level"));
///     let levels: [Handle<Level>; 2] = [cave.await?, town.await?];
///     Ok(())
/// }
/// ```
///
/// # Errors
///
/// If it or a dependency fails to load, or the path is empty or outside the asset folder.
///
/// # Panics
///
/// Where `AssetServer::load` or [`with_world`](crate::with_world) does.
#[track_caller]
pub fn load_asset<'a, A: Asset>(
    path: impl Into<AssetPath<'a>>,
) -> PollEveryFrame<WaitFor<Look<Handle<A>>>> {
    let path = path.into().into_owned();
    let handle = world::borrow("load_asset", |world| server(world).load(path.clone()));
    wait_on_bevy(Box::new(move || {
        // For a path that it refuses, the server only logs why, and gives the default handle.
        if handle.is_uuid() {
            return Some(Err(refusal(path.clone())));
        }
        let outcome = world::borrow("load_asset", |world| outcome(world, &handle))?;
        Some(outcome.map(|()| handle.clone()))
    }))
}

/// Waits until an asset and all its dependencies have loaded, which may be at once.
///
/// The wait keeps a clone of the handle. An asset that was added by hand counts as loaded. So does
/// one that `AssetServer::reload` is reading again, since Bevy keeps no record of that: to wait for
/// the new contents, use [`reload_asset`].
///
/// # Errors
///
/// If it or a dependency fails to load, or it is neither there nor being loaded.
///
/// # Panics
///
/// Inside [`with_world`](crate::with_world).
#[track_caller]
pub fn wait_asset<A: Asset>(
    handle: &Handle<A>,
) -> PollEveryFrame<WaitFor<impl FnMut() -> Option<Outcome<()>> + use<A>>> {
    world::assert_not_borrowed("wait_asset");
    let handle = handle.clone();
    wait_on_bevy(move || world::borrow("wait_asset", |world| outcome(world, &handle)))
}

/// Reads an asset's file again, and waits until the new contents and all their dependencies are there.
///
/// ```
/// # use {bevy_asset::prelude::*, bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// # #[derive(Asset, bevy_reflect::TypePath)] struct Level;
/// async fn restart(level: Handle<Level>) -> Result {
///     reload_asset(&level).await?;
///     println!("The level is now as it is on disk.");
///     Ok(())
/// }
/// ```
///
/// # Errors
///
/// If it or a dependency fails to load, or it did not come from a file.
#[must_use = "a wait does nothing unless you `.await` it"]
#[track_caller]
pub fn reload_asset<A: Asset>(
    handle: &Handle<A>,
) -> impl FusedFuture<Output = Outcome<()>> + use<A> {
    let (handle, site) = (handle.clone(), Location::caller());
    let first_load = wait_asset(&handle);
    let reload = async move {
        // A load that is under way may have read the old file, and must not be taken for this one.
        first_load.await.ok();
        let mut events = messages_at::<AssetEvent<A>>(site);
        let mut failures = messages_at::<UntypedAssetLoadFailedEvent>(site);
        let server = world::borrow("reload_asset", |world| server(world).clone());
        server.reload(
            server
                .get_path(&handle)
                .ok_or(WaitForAssetError::NotLoaded)?,
        );
        let failure = async {
            while let Some(failure) = failures.next().await {
                if failure.id == handle.id().untyped() {
                    return Err(WaitForAssetError::Failed(Arc::new(failure.error)));
                }
            }
            Err(WaitForAssetError::NotLoaded)
        };
        let success = async {
            while let Some(event) = events.next().await {
                if event.is_loaded_with_dependencies(&handle) {
                    break;
                }
                // No message tells of a dependency that fails, so look once the asset is there.
                if event.is_added(&handle) || event.is_modified(&handle) {
                    wait_asset(&handle).await?;
                }
            }
            Ok(())
        };
        race(failure, success).await
    };
    reload.fuse()
}

fn server(world: &World) -> &AssetServer {
    (world.get_resource()).expect("assets need Bevy's `AssetPlugin`: add it to the app")
}

fn refusal(path: AssetPath<'static>) -> WaitForAssetError {
    WaitForAssetError::Failed(Arc::new(if path.path().as_os_str().is_empty() {
        AssetLoadError::EmptyPath(path)
    } else {
        AssetLoadError::UnapprovedPath(path)
    }))
}

/// `None` while it is loading.
fn outcome<A: Asset>(world: &World, handle: &Handle<A>) -> Option<Outcome<()>> {
    use RecursiveDependencyLoadState as Dependencies;

    match server(world).get_load_states(handle) {
        Some((LoadState::Loaded, _, Dependencies::Loaded)) => Some(Ok(())),
        Some((LoadState::Failed(error), ..)) => Some(Err(WaitForAssetError::Failed(error))),
        Some((LoadState::Loaded, _, Dependencies::Failed(error))) => {
            Some(Err(WaitForAssetError::DependencyFailed(error)))
        }
        Some((LoadState::Loading | LoadState::Loaded, ..)) => None,
        Some((LoadState::NotLoaded, ..)) | None => {
            let assets = world.get_resource::<Assets<A>>();
            let is_there = assets.is_some_and(|assets| assets.contains(handle));
            Some(is_there.then_some(()).ok_or(WaitForAssetError::NotLoaded))
        }
    }
}
