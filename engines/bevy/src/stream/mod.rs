//! What happens in the `World`, as streams and as waits that sleep until it happens.

#[cfg(feature = "input")]
mod buttons;
mod changes;
mod despawn;
mod events;
mod listener;
mod messages;
pub(crate) mod relay;

#[cfg(feature = "input")]
pub use buttons::{just_pressed, just_released};
pub use changes::changes;
pub use despawn::{despawned, run_on};
pub use events::{entity_events, events};
pub use listener::{NextValue, ScriptStream};
pub use messages::messages;
#[cfg(any(feature = "asset", feature = "state"))]
pub(crate) use messages::messages_at;
pub(crate) use relay::Relays;
