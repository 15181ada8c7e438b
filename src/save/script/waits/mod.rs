//! The futures through which a script learns of the world and of other scripts.
//!
//! Each future notes its call in the journal. Except for `cx.record`, each also shares a part of
//! itself with the script's [`Registry`](super::registry::Registry), where a visit finds the wait and
//! ends it.
//!
//! | File | Future |
//! |---|---|
//! | `record.rs` | `cx.record` |
//! | `until.rs` | `cx.until` and `cx.each_frame`, which look at the world once a frame |
//! | `tween.rs` | `cx.tween` |
//! | `events.rs` | `cx.event` and `cx.events` |
//! | `join.rs` | `cx.join` |

/// Implements `Debug` for a future that has a field `site`.
macro_rules! debug_by_site {
    ($name:ident $(<$($parameter:ident),*>)?) => {
        impl $(<$($parameter),*>)? std::fmt::Debug for $name $(<$($parameter),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{} at {}", stringify!($name), self.site)
            }
        }
    };
}

mod events;
mod join;
mod record;
mod tween;
mod until;

pub use self::events::{Events, Listen};
pub use self::join::Join;
pub use self::record::Record;
pub use self::tween::Tween;
pub use self::until::{EachFrame, Until};
