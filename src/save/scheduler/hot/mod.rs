//! Moves the scripts to the code of a hot patch. `raw/patches.rs` says what a patch is.
//!
//! # Ground rules
//!
//! - **All scripts run one version of the game's code.** The scheduler is generic, so each patch has
//!   its own copy of the scheduler, which calls that patch's `Saveable::run`, `version`, `Clone` and so
//!   on. Ticks, flushes and loads go through the pointers of one `Code`. So a patch that arrives
//!   during a tick waits for the next tick.
//! - **A change of code replays every script**, as `load_anyway` does. So no future and no stored
//!   closure of the old code is left.
//! - **A patch's types are compared with the running game's before any script runs on the patch.** If
//!   they differ, the scripts keep the last code that was accepted.
//! - **A release build has none of this**, because it is never patched. `on_patch` and
//!   `PatchReport` still exist there, so that the game compiles.
//!
//! # Files
//!
//! | File | Holds |
//! |---|---|
//! | `switch.rs` | When the code changes, and what becomes of older saves |
//! | `code.rs` | One version of the code, and the comparison of its types |
//! | `outline.rs` | The variants and fields of a type, as serde shows them |
//! | `report.rs` | What the developer is told |

#[cfg(debug_assertions)]
mod code;
#[cfg(debug_assertions)]
mod outline;
#[cfg_attr(not(debug_assertions), expect(dead_code))]
mod report;
#[cfg(debug_assertions)]
mod switch;
#[cfg(all(test, debug_assertions))]
mod tests;

pub use self::report::PatchReport;
#[cfg(debug_assertions)]
pub(super) use self::switch::Hot;

use crate::save::Saveable;
use crate::save::scheduler::Scripts;

impl<S: Saveable> Scripts<S> {
    /// Hands the outcome of each hot patch to `handler`, instead of printing it to standard error.
    ///
    /// `handler` is called by the first tick, flush or load after the patch, before any script goes
    /// on. It is also called if a save from before the patch is loaded, and does not fit the new code.
    /// A release build is never patched, and drops `handler` at once.
    ///
    /// ```
    /// # use corotick::save::{Saveable, Scripts};
    /// # fn show_on_screen(_: String) {}
    /// # fn set_up<S: Saveable>(scripts: &mut Scripts<S>) {
    /// scripts.on_patch(|report| {
    ///     if report.is_refused() || !report.mismatches().is_empty() {
    ///         show_on_screen(report.to_string());
    ///     }
    /// });
    /// # }
    /// ```
    pub fn on_patch(&mut self, handler: impl FnMut(&PatchReport<S>) + 'static) {
        #[cfg(debug_assertions)]
        self.hot.set_handler(Box::new(handler));
        #[cfg(not(debug_assertions))]
        drop(handler);
    }
}
