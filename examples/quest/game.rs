//! The village and its scripts, which are saved and loaded together.

use std::error::Error;
use std::time::Duration;

use corotick::save::{Save, Scripts};
use serde::{Deserialize, Serialize};

use super::village::{Button, Village, VillageQuest};

/// The player presses "yes" once in this many frames.
const PRESS_EVERY: u64 = 20;

/// The frame in which the player quits, while the potion is on the fire.
pub const QUIT_AT: u64 = 150;

#[derive(Serialize, Deserialize)]
struct File<V, S> {
    village: V,
    scripts: S,
}

/// `Q` is the quest of the first build, or of the second.
pub struct Game<Q: VillageQuest> {
    pub village: Village,
    pub scripts: Scripts<Q>,
}

impl<Q: VillageQuest + Default> Game<Q> {
    pub fn new() -> Self {
        let (village, mut scripts) = (Village::default(), Scripts::new());
        scripts.start(Q::default());
        Self { village, scripts }
    }

    pub fn load(text: &str) -> Result<Self, Box<dyn Error>> {
        // Some editors put a byte order mark first.
        let file: File<Village, Save<Q>> = ron::from_str(text.trim_start_matches('\u{feff}'))?;
        let (village, mut scripts) = (file.village, Scripts::new());
        scripts.load(&file.scripts)?;
        Ok(Self { village, scripts })
    }

    pub fn save(&self) -> ron::Result<String> {
        let file = File {
            village: &self.village,
            scripts: self.scripts.save(),
        };
        ron::ser::to_string_pretty(&file, ron::ser::PrettyConfig::default())
    }

    pub fn play_frame(&mut self, dt: Duration) {
        if self.scripts.frame() % PRESS_EVERY == 0 {
            self.scripts.broadcast(Button::Yes);
        }
        self.scripts.tick(dt, &mut self.village);
    }
}
