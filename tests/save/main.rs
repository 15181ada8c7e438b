//! Saving, loading and rolling back: the rules of docs/saving.md.

mod damage;
mod each_frame;
mod event_streams;
mod events;
mod families;
mod flush;
mod frame_order;
mod invisible;
mod joins;
mod loading;
mod long_journals;
mod memory;
mod misuse;
mod orders;
mod patches;
mod quest;
mod random;
mod record_limit;
mod records;
mod skips;
mod states;
mod storms;
mod support;
mod time;
mod tweens;
mod version_1;
