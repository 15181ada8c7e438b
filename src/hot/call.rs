//! [`hot_call`], in every build.

use std::marker::PhantomData;

/// Calls an `async fn` with a tuple of arguments, and awaits it. After a hot patch, it calls the
/// function's newest version.
///
/// A future has the code of whoever made it. So `spawn(wave(3))` starts the old `wave` if the caller
/// is old code, such as `main` or a coroutine that was running before the patch. This starts the
/// edited `wave` from anywhere:
///
/// ```
/// use corotick::{Executor, hot_call, wait_seconds};
///
/// async fn wave(enemies: u32) -> u32 {
///     wait_seconds(1.0).await;
///     enemies * 100
/// }
///
/// let mut executor = Executor::new();
/// let mut score = executor.spawn(hot_call(wave, (3,)));
/// executor.tick(1.0);
/// executor.tick(1.0);
/// assert_eq!(score.try_take(), Some(Ok(300)));
/// ```
///
/// The version is chosen at the first poll, and is kept to the end. Without the feature `hot`, and in
/// a release build, this is only `function(arguments..).await`. Saveable scripts do not need it.
///
/// The caller's own version runs, and a message on standard error says to restart, if the patch has
/// changed the function's name or signature. The same holds if the patch has changed the size or the
/// alignment of the arguments or of the output, or the fields or the size of a type that is
/// [lent](crate::lend).
///
/// `function` has up to eight parameters. It cannot be a closure that captures, because an edit could
/// change what is captured:
///
/// ```compile_fail,E0080
/// let enemies = 3;
/// corotick::Executor::new().spawn(corotick::hot_call(move || async move { enemies }, ()));
/// ```
pub async fn hot_call<F, Arguments>(function: F, arguments: Arguments) -> F::Output
where
    F: AsyncFunction<Arguments>,
    Arguments: 'static,
{
    const {
        assert!(
            size_of::<F>() == 0,
            "give `hot_call` the name of a function, and pass all data as its arguments"
        );
    }
    // The feature makes this future `!Send`. It is so in every build, so that the feature breaks no
    // program.
    let not_send = PhantomData::<*const ()>;
    #[cfg(all(feature = "hot", debug_assertions))]
    let output = super::newest::start(function, arguments).await;
    #[cfg(not(all(feature = "hot", debug_assertions)))]
    let output = function.start(arguments).await;
    let _held_to_here = not_send;
    output
}

/// A function that returns a future, and whose parameters are the fields of the tuple `Arguments`.
#[diagnostic::on_unimplemented(
    note = "`hot_call` takes an `async fn` and a tuple of its arguments, such as `()` or `(3,)`"
)]
pub trait AsyncFunction<Arguments>: 'static {
    /// The output of the future.
    type Output: 'static;

    /// Calls the function.
    fn start(self, arguments: Arguments) -> impl Future<Output = Self::Output> + 'static;
}

/// Implements [`AsyncFunction`] for these parameters, and for every shorter list.
macro_rules! async_functions {
    ($($name:ident: $type:ident),*) => {
        impl<Function, Started, $($type),*> AsyncFunction<($($type,)*)> for Function
        where
            Function: FnOnce($($type),*) -> Started + 'static,
            Started: Future + 'static,
        {
            type Output = Started::Output;

            #[inline]
            fn start(self, ($($name,)*): ($($type,)*)) -> impl Future<Output = Self::Output> + 'static {
                self($($name),*)
            }
        }

        async_functions!(@shorter $($name: $type),*);
    };
    (@shorter) => {};
    (@shorter $first:ident: $First:ident $(, $name:ident: $type:ident)*) => {
        async_functions!($($name: $type),*);
    };
}

async_functions!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H);
