//! An ordinary Bevy asset, with its loader.

use bevy_asset::io::Reader;
use bevy_asset::{AssetLoader, LoadContext};
use bevy_reflect::TypePath;
use serde::Deserialize;

use crate::prelude::*;

pub fn plugin(app: &mut App) {
    app.init_asset::<Level>().register_asset_loader(LevelLoader);
}

#[derive(Asset, TypePath, Deserialize)]
pub struct Level {
    pub gladiators: Vec<Placement>,
}

#[derive(Deserialize)]
pub struct Placement {
    pub name: String,
    pub at: f32,
    pub health: u32,
}

#[derive(TypePath)]
struct LevelLoader;

impl AssetLoader for LevelLoader {
    type Asset = Level;
    type Settings = ();
    type Error = BevyError;

    async fn load(&self, file: &mut dyn Reader, (): &(), _: &mut LoadContext<'_>) -> Result<Level> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).await?;
        let text = str::from_utf8(&bytes)?;
        // Editors on Windows may begin a file with a byte order mark.
        Ok(ron::from_str(text.trim_start_matches('\u{feff}'))?)
    }
}
