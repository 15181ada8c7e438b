//! What the README and the docs promise, in headless apps with a fixed `dt`.

#[cfg(feature = "asset")]
mod assets;
#[cfg(feature = "input")]
mod buttons;
mod changes;
mod clocks;
mod components;
mod control;
mod despawns;
mod errors;
mod events;
mod messages;
mod phases;
mod prelude;
#[cfg(feature = "recorder")]
mod recorder;
mod run_script;
#[cfg(feature = "save")]
mod save;
mod script;
mod skips;
mod snapshot;
#[cfg(feature = "state")]
mod states;
mod support;
mod systems;
mod threads;
mod warnings;
