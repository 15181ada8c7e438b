//! The world. An edit of `Game`'s fields or of `Event` needs a restart.

use serde::{Deserialize, Serialize};

#[derive(Default)]
pub struct Game {
    /// All the damage that the hero has taken.
    pub wounds: u32,
    /// How hot the boss's throat is.
    pub heat: f32,
    pub wingbeats: u32,
    /// What the hero has done in this frame, for the boss to hear.
    pub events: Vec<Event>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Sword,
    Kick,
}

impl Game {
    /// Prints one line of the fight. Only a script may call this, because it reads the script's clock.
    pub fn say(&self, text: &str) {
        let (now, wounds, heat) = (corotick::now().as_secs_f32(), self.wounds, self.heat);
        println!("{now:6.2} s | wounds {wounds:3} | heat {heat:3.0} | {text}");
    }
}
