//! Scripts that can be saved, loaded and rolled back, in the middle of any wait.
//!
//! A future cannot be serialized. But a script that learns of the world only through its [`Cx`] can
//! be *replayed*. A [`Save`] holds the plain-data state that each script last began, and a journal
//! of what the script has learned since. A load runs that state's code again with the answers from
//! the journal, and without changing the world.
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
pub use crate::snapshot::ScriptInfo;

/// The version of the format in which saves are written. Saves of every version up to it load.
pub const FORMAT_VERSION: u32 = 2;

/// A state of a script: plain data, and the code that runs from there. Usually an `enum` of all the
/// game's states.
pub trait Saveable: Clone + Serialize + DeserializeOwned + 'static {
    /// The game's data, which is passed to [`Scripts::tick`] and which scripts reach through
    /// [`Cx`]. It is not part of a [`Save`], so the game must save it separately.
    type World: ?Sized + 'static;

    /// What can be [sent](Scripts::send) to a script.
    type Event: Clone + Serialize + DeserializeOwned + 'static;

    /// The state's code: write it as an `async fn`.
    ///
    /// Returning `Some(next)` empties the script's journal, and starts the state `next` in the same
    /// tick. A script can change its state like this 64 times in a frame, and after that `next`
    /// begins in the next frame. Returning `None` ends the script. Either way, the coroutines that
    /// the state has spawned are cancelled. The script's clock, pause, time scale and unread events
    /// carry over to the next state.
    fn run(self, cx: Cx<Self>) -> impl Future<Output = Option<Self>>;

    /// Raise this when old saves must not go on, but would still replay. For example, a replay
    /// cannot see a change inside the closure of a `cx.with`. A script that was saved at another
    /// version is a [`Mismatch`].
    fn version(&self) -> u32 {
        0
    }
}
