//! Why a save does not load.

use std::error::Error;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::save::FORMAT_VERSION;
use crate::save::format::name::Named;
use crate::save::id::ScriptId;
use crate::values::Site;

/// Why [`Scripts::load`](crate::save::Scripts::load) refused a save. A refused load changes
/// nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// A newer corotick wrote it, in a format that this one does not know.
    #[non_exhaustive]
    NewerVersion {
        /// The version of that format.
        version: u32,
    },
    /// It was cut short or altered.
    #[non_exhaustive]
    Damaged {
        /// What is wrong with it.
        cause: &'static str,
    },
    /// A script no longer does what it did when it was saved.
    /// [`load_with`](crate::save::Scripts::load_with) can mend such a save.
    #[non_exhaustive]
    Mismatch {
        /// The first such script.
        id: ScriptId,
        /// Its state, and where the replay first differs.
        description: String,
    },
}

pub(crate) fn damaged(cause: &'static str) -> LoadError {
    LoadError::Damaged { cause }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewerVersion { version } => write!(
                f,
                "the save is in format version {version}, which is newer than this corotick: \
                 it reads up to version {FORMAT_VERSION}"
            ),
            Self::Damaged { cause } => write!(f, "the save is damaged: {cause}"),
            Self::Mismatch { description, .. } => f.write_str(description),
        }
    }
}

impl Error for LoadError {}

/// A saved script that today's code does not replay: see [`load_with`](crate::save::Scripts::load_with)
/// and [`load_anyway`](crate::save::Scripts::load_anyway).
///
/// It displays where the replay first differs.
pub struct Mismatch<S> {
    id: ScriptId,
    state: Arc<S>,
    description: String,
    site: Option<Site>,
    went_back: bool,
}

impl<S> Mismatch<S> {
    pub(in crate::save) fn new(
        id: ScriptId,
        state: &Arc<S>,
        difference: &str,
        site: Option<Site>,
    ) -> Self
    where
        S: Named,
    {
        let name = S::name(state);
        Self {
            id,
            state: Arc::clone(state),
            description: format!("script {id} in `{name}` does not match its save: {difference}"),
            site,
            went_back: false,
        }
    }

    /// The script's id, which it keeps if it is mended.
    pub fn id(&self) -> ScriptId {
        self.id
    }

    /// The state that it was saved in.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The line of the call that differs from the save, or else of the last call that matched.
    /// The result is `None` if the state was saved at another
    /// [`version`](crate::save::Saveable::version), or if the script has made no call.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.site
    }

    /// Whether [`load_anyway`](crate::save::Scripts::load_anyway) could not keep the script's
    /// place. The script then went back to where it last resumed before the difference, so the
    /// effects that it has had since then will run again.
    pub fn went_back(&self) -> bool {
        self.went_back
    }

    pub(in crate::save) fn with_went_back(self, went_back: bool) -> Self {
        Self { went_back, ..self }
    }

    pub(in crate::save) fn into_error(self) -> LoadError {
        LoadError::Mismatch {
            id: self.id,
            description: self.description,
        }
    }
}

impl<S> fmt::Display for Mismatch<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl<S> fmt::Debug for Mismatch<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mismatch")
            .field("id", &self.id)
            .field("description", &self.description)
            .field("went_back", &self.went_back)
            .finish_non_exhaustive()
    }
}
