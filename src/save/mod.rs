//! Scripts that can be saved, loaded and rolled back, in the middle of any wait.
//!
//! A future cannot be serialized. But a script that learns of the world only through one door, its
//! [`Cx`], can be *replayed*. A [`Save`] holds each script's last plain-data state and a journal of
//! what it has learned since, and a load runs the script again with its effects switched off.
//!
//! ```
//! use corotick::save::{Cx, Saveable, Scripts};
//! use corotick::wait_seconds;
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Clone, Serialize, Deserialize)]
//! struct Harvest { field: u32 }
//!
//! impl Saveable for Harvest {
//!     type World = Vec<String>;
//!     type Event = ();
//!
//!     async fn run(self, cx: Cx<Self>) -> Option<Self> {
//!         cx.with(|log| log.push(format!("sown {}", self.field)));
//!         wait_seconds(3.0).await;
//!         cx.with(|log| log.push(format!("reaped {}", self.field)));
//!         None
//!     }
//! }
//!
//! let (mut scripts, mut log) = (Scripts::new(), Vec::new());
//! scripts.start(Harvest { field: 7 });
//! scripts.tick(1.0, &mut log);
//! scripts.tick(1.0, &mut log);
//! let file = ron::to_string(&scripts.save())?;
//!
//! let mut scripts = Scripts::<Harvest>::new();
//! scripts.load(&ron::from_str(&file)?)?;
//! scripts.tick(2.0, &mut log);
//! assert_eq!(log, ["sown 7", "reaped 7"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! **A script may depend only on its state, its `cx` and corotick's clock**: not on statics, hash
//! order, outside channels or `futures::select!`. `docs/saving.md` shows how to check a script,
//! and how [`Cx::show`], [`Cx::mark`] and [`Cx::patched`] keep saves loading when the game is patched.

mod clock;
mod format;
mod id;
mod orders;
mod scheduler;
mod script;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::format::error::{LoadError, Mismatch};
pub use self::format::record::NESTING_LIMIT;
pub use self::format::saved::Save;
pub use self::id::ScriptId;
pub use self::scheduler::Scripts;
pub(crate) use self::scheduler::host;
#[cfg(feature = "hot")]
pub use self::scheduler::hot::PatchReport;
pub use self::script::cx::Cx;
pub use self::script::waits::{EachFrame, Events, Join, Listen, Record, Tween, Until};

/// The version of the format in which saves are written. Saves of every version up to it load.
pub const FORMAT_VERSION: u32 = 2;

/// A state of a script: plain data, and the code that runs from there. Usually an `enum` of all the
/// game's states.
pub trait Saveable: Clone + Serialize + DeserializeOwned + 'static {
    /// What a tick lends, and [`Cx`] reaches. The game saves it by itself.
    type World: ?Sized + 'static;

    /// What can be [sent](Scripts::send) to a script.
    type Event: Clone + Serialize + DeserializeOwned + 'static;

    /// The state's code: write it as an `async fn`.
    ///
    /// `Some(next)` starts that state in the same tick, up to 64 times, and empties the journal.
    /// `None` ends the script. Either way, what the state has spawned ends with it. The script's
    /// clock, pause, scale and unread events outlive a state.
    fn run(self, cx: Cx<Self>) -> impl Future<Output = Option<Self>>;

    /// Raise this when the state's code changes in a way that a replay cannot see, and old saves
    /// must not go on. A script that was saved at another version is a [`Mismatch`].
    fn version(&self) -> u32 {
        0
    }
}
