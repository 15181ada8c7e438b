//! Types that are plain data, for every other layer to use.

mod hold_kind;
mod id;
mod outcome;
mod output;
mod phase;
mod report;
mod wait_kind;

pub use hold_kind::HoldKind;
pub use id::{CoroutineId, ScopeId};
pub use outcome::{JoinError, PanicReport, Status};
pub(crate) use output::AnyOutput;
pub use output::UnclaimedOutput;
pub use phase::Phase;
pub use report::{NextWake, TickReport};
pub use wait_kind::WaitKind;

/// Where in the user's source something was made.
pub(crate) type Site = &'static std::panic::Location<'static>;

/// The name of a coroutine, a scope or a label.
pub(crate) type Name = std::borrow::Cow<'static, str>;
