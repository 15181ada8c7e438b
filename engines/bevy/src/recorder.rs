//! Records what all scripts do, for corotick's web page.

use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use corotick::Recorder;

use crate::runtime::snapshot;

/// Records the last minute of all scripts, plain and saveable, with one [`snapshot`] at the end of each
/// frame. It needs [`CorotickPlugin`](crate::CorotickPlugin).
///
/// ```no_run
/// # use {bevy_app::prelude::*, bevy_corotick::{RecorderPlugin, prelude::*}};
/// App::new().add_plugins((CorotickPlugin, RecorderPlugin::writing_to("scripts.html")));
/// ```
///
/// To add notes, or to get the page at any time, use the non-send resource [`Recording`].
///
/// ```
/// # use {bevy_corotick::Recording, bevy_ecs::prelude::*};
/// fn report_bug(mut recording: NonSendMut<Recording>) -> Result {
///     recording.note("the player pressed F12");
///     Ok(std::fs::write("bug.html", recording.to_html())?)
/// }
/// ```
///
/// A snapshot looks at every script, so with this plugin a sleeping script is no longer free.
#[derive(Clone, Debug, Default)]
pub struct RecorderPlugin {
    file: Option<PathBuf>,
}

impl RecorderPlugin {
    /// Also writes the page to `file` when the app is dropped, as it is at an exit or a panic. An error in
    /// writing is logged.
    pub fn writing_to(file: impl Into<PathBuf>) -> Self {
        let file = Some(file.into());
        Self { file }
    }
}

impl Plugin for RecorderPlugin {
    fn build(&self, app: &mut App) {
        let file = self.file.clone();
        app.insert_non_send(Recording {
            recorder: Recorder::new(),
            file,
        });
        app.add_systems(Main, record.after(Main::run_main).ambiguous_with_all());
    }
}

/// The [`Recorder`] of [`RecorderPlugin`], as a non-send resource.
///
/// To keep another number of frames, assign a new recorder: `**recording = Recorder::with_capacity(600)`.
#[derive(Debug)]
pub struct Recording {
    recorder: Recorder,
    file: Option<PathBuf>,
}

impl Deref for Recording {
    type Target = Recorder;

    fn deref(&self) -> &Recorder {
        &self.recorder
    }
}

impl DerefMut for Recording {
    fn deref_mut(&mut self) -> &mut Recorder {
        &mut self.recorder
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        // An app that never ran must not overwrite an earlier recording.
        if let Some(file) = self.file.as_ref().filter(|_| !self.recorder.is_empty()) {
            match fs::write(file, self.recorder.to_html()) {
                Ok(()) => log::info!("open {} to see what each script did", file.display()),
                Err(error) => log::error!("cannot write the recording {}: {error}", file.display()),
            }
        }
    }
}

fn record(world: &mut World) {
    let snapshot = snapshot(world);
    if let Some(mut recording) = world.get_non_send_mut::<Recording>() {
        recording.record(&snapshot);
    }
}
