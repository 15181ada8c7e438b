//! Takes the errors and panics of scripts to Bevy's error handler.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem;
use std::panic::{self, AssertUnwindSafe, Location};
use std::rc::Rc;

use bevy_ecs::error::ErrorContext;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use corotick::plugin::UnclaimedOutput;
use corotick::{Executor, ScopeId, plugin};

/// A line of the user's code.
pub(crate) type Site = &'static Location<'static>;

/// Whose a script is, and where it was written.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub entity: Option<Entity>,
    pub site: Site,
}

/// `12v0`, or `12v0 (goblin)` for an entity with a `Name`.
pub(crate) fn entity_name(world: &World, entity: Entity) -> String {
    match world.get::<Name>(entity) {
        Some(name) => format!("{entity} ({name})"),
        None => entity.to_string(),
    }
}

/// Errors wait here until the run is over, since the handler may panic.
#[derive(Default)]
pub(crate) struct Failures {
    origins: RefCell<HashMap<ScopeId, Origin>>,
    waiting: RefCell<VecDeque<(Option<Origin>, BevyError)>>,
}

/// The payload of an unwinding that ends a script with an error that is not a panic. The error
/// reaches the handler as it is, with its own severity.
pub(crate) struct EndedByError(pub BevyError);

impl Failures {
    /// Gathers the panics of the executor's coroutines, and the errors that nobody joins.
    pub fn of(executor: &mut Executor) -> Rc<Self> {
        let failures = Rc::<Self>::default();
        let (for_panics, for_outputs) = (Rc::clone(&failures), Rc::clone(&failures));
        plugin::on_panic_with_payload(executor, move |report, payload| {
            let error = match payload.downcast::<EndedByError>() {
                Ok(ended) => ended.0,
                Err(payload) => BevyError::panic(report.to_string(), payload),
            };
            for_panics.push(report.scopes(), error);
        });
        plugin::on_unclaimed_output(executor, move |output, site| {
            if let Some(error) = take_error(output) {
                let text = format!("nobody joined the coroutine spawned at {site}");
                for_outputs.push(&plugin::current_scopes(), with_context(error, text));
            }
        });
        failures
    }

    pub fn register(&self, script: ScopeId, origin: Origin) {
        self.origins.borrow_mut().insert(script, origin);
    }

    pub fn unregister(&self, script: ScopeId) -> Option<Origin> {
        self.origins.borrow_mut().remove(&script)
    }

    /// Blames `error` on the first of `scopes` that is a script's.
    pub fn push(&self, scopes: &[ScopeId], error: BevyError) {
        let origins = self.origins.borrow();
        let origin = scopes.iter().find_map(|scope| origins.get(scope)).copied();
        self.waiting.borrow_mut().push_back((origin, error));
    }

    #[cfg(feature = "save")]
    pub fn push_from(&self, origin: Origin, error: BevyError) {
        self.waiting.borrow_mut().push_back((Some(origin), error));
    }

    /// If the handler panics, the errors after that one stay for the next call.
    #[inline]
    pub fn report(&self, world: &World) {
        if !self.waiting.borrow().is_empty() {
            self.report_all(world);
        }
    }

    #[cold]
    fn report_all(&self, world: &World) {
        let next = || self.waiting.borrow_mut().pop_front();
        while let Some((origin, error)) = next() {
            match origin {
                Some(origin) => report_with_origin(world, error, origin),
                None => call_handler(world, error),
            }
        }
    }
}

/// The error in the output of a coroutine, if that output is one of Bevy's `Result`s.
///
/// Only a plain `Result` can be downcast. Of a `Result<T>` with an unknown `T`, one can tell only that
/// it is an `Err`.
fn take_error(mut output: UnclaimedOutput) -> Option<BevyError> {
    if let Some(result) = output.downcast_mut::<Result>() {
        return mem::replace(result, Ok(())).err();
    }
    let text = "it returned an `Err`: join it, or let it return a plain `Result`, to see the error";
    (output.is_err_of::<BevyError>()).then(|| BevyError::error(text))
}

/// An `ErrorContext` has no room for an entity, so the origin goes into the error's text.
fn report_with_origin(world: &World, error: BevyError, Origin { entity, site }: Origin) {
    let script = match entity {
        Some(entity) => format!("the script of {} at {site}", entity_name(world, entity)),
        None => format!("the script at {site}"),
    };
    let error = with_context(error, script.clone());
    // For an error with a payload, Bevy's default handler goes on unwinding and prints no text.
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| call_handler(world, error))) {
        log::error!("{script} has failed");
        panic::resume_unwind(payload);
    }
}

pub(crate) fn call_handler(world: &World, error: BevyError) {
    let context = ErrorContext::System {
        name: "bevy_corotick::ScriptSystems".into(),
        last_run: world.last_change_tick(),
    };
    world.fallback_error_handler()(error, context);
}

/// Puts `text` in front of the error's message. The error keeps its type and its severity.
pub(crate) fn with_context(error: BevyError, text: String) -> BevyError {
    Err::<(), _>(error).context(text).unwrap_err()
}
