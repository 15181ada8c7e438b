//! What a script may return.

use bevy_ecs::error::Result;

/// What a script may return: `()`, `!` or Bevy's `Result`.
///
/// An `Err` goes to Bevy's error handler with its severity, as a system's does.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// Script::new(|me| async move {
///     let name = with_world(|world| world.get::<Name>(me).cloned());
///     println!("{}", name.ok_or("it has no name").warn()?);
///     Ok(())
/// });
/// ```
#[diagnostic::on_unimplemented(
    message = "a script cannot return `{Self}`",
    note = "it may return `()`, `!` or `bevy::prelude::Result`"
)]
pub trait ScriptOutput: RunOnOutput<Value = ()> + 'static {}

impl ScriptOutput for () {}
impl ScriptOutput for sealed::Never {}
impl ScriptOutput for Result {}

/// What the function of [`run_on`](crate::run_on) may return: `()`, `!` or Bevy's `Result<T>`.
#[diagnostic::on_unimplemented(
    message = "the function of `run_on` cannot return `{Self}`",
    note = "it may return `()`, `!` or `bevy::prelude::Result<T>`: wrap the value in `Ok`"
)]
pub trait RunOnOutput: sealed::Sealed {
    /// The `T` of a `Result<T>`, and otherwise `()`.
    type Value;

    /// The output as a `Result`.
    fn into_result(self) -> Result<Self::Value>;
}

impl RunOnOutput for () {
    type Value = ();

    fn into_result(self) -> Result {
        Ok(())
    }
}

impl RunOnOutput for sealed::Never {
    type Value = ();

    fn into_result(self) -> Result {
        self
    }
}

impl<T> RunOnOutput for Result<T> {
    type Value = T;

    fn into_result(self) -> Self {
        self
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for () {}
    impl Sealed for Never {}
    impl<T> Sealed for bevy_ecs::error::Result<T> {}

    /// Stable Rust can name `!` only as what a function returns.
    pub type Never = <fn() -> ! as Function>::Output;

    pub trait Function {
        type Output;
    }

    impl<T> Function for fn() -> T {
        type Output = T;
    }
}
