//! The quest after a patch with five edits. Every save of the first build loads, with no mending code.
//!
//! A real game has only this file. Compare it with `first_build.rs` to see the patch.

use corotick::save::{Cx, Saveable};
use corotick::{tween, wait_seconds};
use serde::{Deserialize, Serialize};

use super::village::{
    Button, Village, ask, give_potion, grant, light_fire, pay, play, say, take_herbs,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Quest {
    #[default]
    Offer,
    Fetch,
    Brew,
}

impl Saveable for Quest {
    type World = Village;
    type Event = Button;

    async fn run(self, cx: Cx<Self>) -> Option<Self> {
        match self {
            Self::Offer => {
                // A cut line. It stays for the saves that have begun it.
                if !cx.patched("no ogre") {
                    say(cx, "ogre", "Healer: An ogre has trampled my garden.").await;
                }
                let answer = ask(cx, "offer", "Healer: Will you fetch me moonwort?").await;
                (answer == Button::Yes).then_some(Self::Fetch)
            }
            Self::Fetch => {
                tween(0.5, |share| cx.with(|village| village.walked = share)).await;
                grant(cx, "herbs", |village| village.herbs += 3);
                Some(Self::Brew)
            }
            Self::Brew => {
                // A new sound.
                play(cx, "door");
                let herbs = take_herbs(cx).await;
                // A new line.
                say(cx, "boots", "Healer: Mind your wet boots!").await;
                say(cx, "advance", "Healer: Here is an advance.").await;
                pay(cx, "pay advance", 10 * herbs);
                let fire = light_fire(cx);
                // A retuned wait, which was 2 s.
                wait_seconds(1.5).await;
                drop(fire);
                play(cx, "bell");

                // Two swapped rewards. Ask once, before both, and keep the answer.
                let is_potion_first = cx.patched("potion first");
                if is_potion_first {
                    give_potion(cx);
                } else {
                    pay(cx, "pay the rest", 50);
                }
                say(cx, "done", "Healer: It is done. Take this too.").await;
                if is_potion_first {
                    pay(cx, "pay the rest", 50);
                } else {
                    give_potion(cx);
                }
                None
            }
        }
    }
}
