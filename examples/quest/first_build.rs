//! The quest as it first shipped: fetch a herb, wait for the potion, and be paid.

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
                say(cx, "ogre", "Healer: An ogre has trampled my garden.").await;
                let answer = ask(cx, "offer", "Healer: Will you fetch me moonwort?").await;
                (answer == Button::Yes).then_some(Self::Fetch)
            }
            Self::Fetch => {
                tween(0.5, |share| cx.with(|village| village.walked = share)).await;
                grant(cx, "herbs", |village| village.herbs += 3);
                Some(Self::Brew)
            }
            Self::Brew => {
                let herbs = take_herbs(cx).await;
                say(cx, "advance", "Healer: Here is an advance.").await;
                pay(cx, "pay advance", 10 * herbs);
                let fire = light_fire(cx);
                wait_seconds(2.0).await;
                drop(fire);
                play(cx, "bell");

                pay(cx, "pay the rest", 50);
                say(cx, "done", "Healer: It is done. Take this too.").await;
                give_potion(cx);
                None
            }
        }
    }
}
