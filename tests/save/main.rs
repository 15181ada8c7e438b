//! Saving, loading and rolling back: the rules of docs/saving.md.

mod damage;
mod events;
mod invisible;
mod loading;
mod misuse;
mod orders;
mod patches;
mod quest;
mod random;
mod records;
mod states;
mod support;
mod time;
mod version_1;
