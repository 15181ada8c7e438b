//! These load the files in `tests/assets`.

use std::time::Instant;
use std::{fs, io, thread};

use bevy_asset::io::Reader;
use bevy_asset::prelude::*;
use bevy_asset::{AssetLoader, AsyncReadExt, LoadContext, WaitForAssetError};
use bevy_reflect::TypePath;

use crate::support::*;

/// A file with the path of another on each line.
#[derive(Asset, TypePath, Debug, Default)]
struct List(#[dependency] Vec<Handle<List>>);

#[derive(TypePath)]
struct ListLoader;

impl AssetLoader for ListLoader {
    type Asset = List;
    type Settings = ();
    type Error = io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
        context: &mut LoadContext<'_>,
    ) -> io::Result<List> {
        let mut text = String::new();
        reader.read_to_string(&mut text).await?;
        let lines = text.lines().map(|line| context.load(line.to_owned()));
        Ok(List(lines.collect()))
    }

    fn extensions(&self) -> &[&str] {
        &["list"]
    }
}

/// Plays a script to its end. Files are read on other threads, so no count of frames is enough.
#[track_caller]
fn play(script: impl Future<Output: ScriptOutput> + 'static) {
    play_in(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/assets"), script);
}

#[track_caller]
fn play_in(folder: &str, script: impl Future<Output: ScriptOutput> + 'static) {
    let mut app = app_with(|app| {
        let assets = AssetPlugin {
            file_path: folder.into(),
            ..AssetPlugin::default()
        };
        app.add_plugins((TaskPoolPlugin::default(), assets));
        app.init_asset::<List>().register_asset_loader(ListLoader);
    });
    let (handle, start) = (app.start(script), Instant::now());
    while !handle.is_done() {
        assert!(start.elapsed().as_secs() < 60, "{}", snapshot(app.world()));
        thread::yield_now();
        app.update();
    }
}

fn depth(lists: &Assets<List>, handle: &Handle<List>) -> usize {
    let below = &lists.get(handle).expect("it has loaded").0;
    1 + below.first().map_or(0, |next| depth(lists, next))
}

#[test]
fn a_load_ends_when_all_dependencies_are_there() {
    play(async {
        let tree = load_asset::<List>("tree.list").await?;
        note(with_world(|world| depth(world.resource(), &tree)));
        let start = frame();
        assert_eq!(load_asset::<List>(String::from("tree.list")).await?, tree);
        wait_asset(&tree).await?;
        note(frame() - start);
        Ok(())
    });
    assert_eq!(notes(), ["3", "0"]);
}

#[test]
fn loading_begins_at_the_call() {
    play(async {
        let _unpolled = load_asset::<List>("leaf.list");
        wait_until(|| with_world(|world| world.resource::<Assets<List>>().len() == 1)).await;
        note("loaded");
    });
    assert_eq!(notes(), ["loaded"]);
}

#[test]
fn wait_asset_takes_any_handle() {
    play(async {
        let server = with_world(|world| world.resource::<AssetServer>().clone());
        let tree = server.load::<List>("tree.list");
        wait_asset(&tree).await?;
        note(with_world(|world| depth(world.resource(), &tree)));

        let by_hand = with_world(|world| world.add_asset::<List>(List::default()));
        wait_asset(&by_hand).await?;
        let nothing = wait_asset(&Handle::<List>::default()).await;
        note(matches!(nothing, Err(WaitForAssetError::NotLoaded)));
        note(
            wait_asset::<List>(&server.load("broken.list"))
                .await
                .is_err(),
        );
        Ok(())
    });
    assert_eq!(notes(), ["3", "true", "true"]);
}

#[test]
fn a_failure_gives_an_error_that_names_the_cause() {
    for (path, is_dependency, cause) in [
        ("missing.list", false, "missing.list"),
        ("garbled.list", false, "UTF-8"),
        ("leaf.list#part", false, "labeled asset 'part'"),
        ("nowhere://leaf.list", false, "nowhere"),
        (
            "../assets/leaf.list",
            false,
            "../assets/leaf.list\" is unapproved",
        ),
        ("", false, "empty path"),
        ("broken.list", true, "missing.list"),
        ("above_broken.list", true, "missing.list"),
    ] {
        play(async move {
            let error = load_asset::<List>(path).await.unwrap_err();
            assert!(error.to_string().contains(cause), "{path}: {error}");
            note(matches!(error, WaitForAssetError::DependencyFailed(_)));
        });
        assert_eq!(notes(), [is_dependency.to_string()], "{path}");
    }
}

#[test]
fn a_missing_plugin_is_named() {
    lenient_app().start(async { drop(load_asset::<List>("leaf.list")) });
    one_error(&["`AssetPlugin`"]);
}

#[test]
fn a_reload_ends_with_the_new_contents_or_with_what_is_wrong_with_them() {
    const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/reload");
    let write = |name: &str, text: &[u8]| fs::write(format!("{FOLDER}/{name}"), text).unwrap();
    fs::create_dir_all(FOLDER).unwrap();
    write("leaf.list", b"");
    write("top.list", b"");
    play_in(FOLDER, async move {
        let top = load_asset::<List>("top.list").await?;
        for text in [&b"leaf.list"[..], b"\xff", b"missing.list", b""] {
            write("top.list", text);
            note(match reload_asset(&top).await {
                Ok(()) => with_world(|world| depth(world.resource(), &top)).to_string(),
                Err(WaitForAssetError::DependencyFailed(_)) => "dependency".into(),
                Err(_) => "failed".into(),
            });
        }
        note(reload_asset(&Handle::<List>::default()).await.is_err());
        Ok(())
    });
    assert_eq!(notes(), ["2", "failed", "dependency", "1", "true"]);
}

#[test]
fn no_skip_times_out_a_good_file() {
    play(async {
        current_scope().skip_with(|_: &mut World, _| note("hurried"));
        let tree = timeout(3000.0, load_asset::<List>("tree.list")).await??;
        timeout(3000.0, reload_asset(&tree)).await??;
        let other = with_world(|world| world.load_asset::<List>("broken.list"));
        assert!(timeout(3000.0, wait_asset(&other)).await?.is_err());
        Ok(())
    });
    assert_eq!(notes(), NOTHING);
}
