//! The world, and the helpers through which both builds of the quest reach it.

use corotick::save::{Cx, Saveable};
use corotick::{OnExit, tween};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Village {
    pub gold: u32,
    pub herbs: u32,
    pub potions: u32,
    pub is_fire_lit: bool,
    pub walked: f32,
    /// The letters of the current line that have been typed out.
    #[serde(skip)]
    pub text_box: String,
    /// What the screen has yet to print.
    #[serde(skip)]
    pub log: Vec<String>,
}

/// What the player can press.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Button {
    Yes,
    No,
}

/// A quest in this village, in any build.
pub trait VillageQuest: Saveable<World = Village, Event = Button> {}

impl<S: Saveable<World = Village, Event = Button>> VillageQuest for S {}

/// A sound is no part of a save, so a patch may add one anywhere.
pub fn play(cx: Cx<impl VillageQuest>, sound: &str) {
    cx.show(|village| village.log.push(format!("♪ {sound}")));
}

/// A change that must happen exactly once. The mark makes a load refuse a patch that would repeat
/// the change or lose it.
pub fn grant(cx: Cx<impl VillageQuest>, name: &str, change: impl Fn(&mut Village) + Send) {
    cx.mark(name);
    cx.with(change);
}

pub fn pay(cx: Cx<impl VillageQuest>, name: &str, gold: u32) {
    grant(cx, name, |village| {
        village.gold += gold;
        (village.log).push(format!("+{gold} gold, making {}", village.gold));
    });
}

pub fn give_potion(cx: Cx<impl VillageQuest>) {
    grant(cx, "potion", |village| {
        village.potions += 1;
        village.log.push("+1 potion".into());
    });
}

pub async fn take_herbs(cx: Cx<impl VillageQuest>) -> u32 {
    cx.mark("take herbs");
    cx.record(|village| std::mem::take(&mut village.herbs))
        .await
}

/// The fire burns until the result is dropped, however the state ends.
pub fn light_fire(cx: Cx<impl VillageQuest>) -> OnExit {
    grant(cx, "fire", |village| village.is_fire_lit = true);
    cx.on_exit(|village| village.is_fire_lit = false)
}

pub async fn ask(cx: Cx<impl VillageQuest>, name: &str, text: &str) -> Button {
    cx.mark(name);
    text_box(cx, text).await
}

/// A patch may add a line anywhere. A save that is past the place leaves the line out.
pub async fn say(cx: Cx<impl VillageQuest>, name: &str, text: &str) {
    if cx.patched(name) {
        text_box(cx, text).await;
    }
}

/// The typewriter is one tween, and not a wait for each letter, so a patch may change the text.
async fn text_box(cx: Cx<impl VillageQuest>, text: &str) -> Button {
    cx.with(|village| village.log.push(text.into()));
    let letters = text.chars().count() as f32;
    tween(0.005 * letters, |share| {
        cx.show(|village| {
            village.text_box = text.chars().take((share * letters) as usize).collect()
        });
    })
    .await;
    cx.event(|_| true).await
}
