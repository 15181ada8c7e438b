//! A coroutine's status, and the ways in which a coroutine can fail.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::{Name, ScopeId, Site};

/// Where a coroutine is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Status {
    /// Spawned, and not yet polled.
    Ready,
    /// Started, and not yet ended. It may be waiting or paused.
    Running,
    /// It returned.
    Finished,
    /// It was stopped before it returned.
    Cancelled,
    /// Its body, or a destructor in it, panicked.
    Panicked,
}

/// Why a joined coroutine has no output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JoinError {
    /// It was cancelled, or its scope or executor was dropped.
    Cancelled,
    /// It panicked.
    Panicked(PanicReport),
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cancelled => f.write_str("the coroutine was cancelled"),
            Self::Panicked(report) => report.fmt(f),
        }
    }
}

impl Error for JoinError {}

/// What panicked, and with which message.
#[derive(Clone, PartialEq, Eq)]
pub struct PanicReport(Arc<Details>);

#[derive(PartialEq, Eq)]
struct Details {
    message: String,
    name: Option<Name>,
    spawned_at: Site,
    scopes: Vec<ScopeId>,
    /// True if the coroutine was ended by `plugin::fail`, and not by a real panic.
    is_plain_failure: bool,
}

impl PanicReport {
    pub(crate) fn new(
        payload: &(dyn Any + Send),
        name: Option<Name>,
        spawned_at: Site,
        scopes: Vec<ScopeId>,
    ) -> Self {
        let message = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("a panic payload that is not a string")
            .to_owned();
        Self(Arc::new(Details {
            message,
            name,
            spawned_at,
            scopes,
            is_plain_failure: false,
        }))
    }

    /// Marks a new report as that of a failure which did not unwind.
    pub(crate) fn into_plain_failure(mut self) -> Self {
        Arc::get_mut(&mut self.0)
            .expect("the report is new")
            .is_plain_failure = true;
        self
    }

    /// The text that was given to `panic!`.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The coroutine's name, if it was [given one](crate::Handle::named).
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Where the coroutine was spawned.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.0.spawned_at
    }

    /// The coroutine's scope and that scope's ancestors, innermost first, so that an engine can
    /// find the entity. The list is empty for a panic outside any coroutine, as in the drop of a
    /// [`ThreadBound`](crate::ThreadBound).
    pub fn scopes(&self) -> &[ScopeId] {
        &self.0.scopes
    }
}

impl fmt::Debug for PanicReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PanicReport")
            .field("message", &self.message())
            .field("name", &self.name())
            .field("spawned_at", &format_args!("{}", self.spawned_at()))
            .finish()
    }
}

impl fmt::Display for PanicReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "coroutine \"{name}\"")?,
            None => f.write_str("the coroutine")?,
        }
        let (site, message) = (self.spawned_at(), self.message());
        let verb = if self.0.is_plain_failure {
            "failed"
        } else {
            "panicked"
        };
        write!(f, " spawned at {site} {verb}: {message}")
    }
}
