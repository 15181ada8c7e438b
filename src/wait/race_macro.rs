//! A race of any number of futures, with an arm for each.

/// Awaits the first of any number of futures, and runs its arm.
///
/// Each arm is `pattern = future => expression`, for any [`IntoFuture`] and an irrefutable pattern.
/// The futures are polled in the order written, and need no `fuse` or `pin`. All are dropped before
/// the arm runs, so it may use what they borrowed, and may `await`, `break` or `return`. Timers rank
/// as in [`race`](fn@crate::race).
///
/// ```
/// # use corotick::{Executor, Signal, race, wait_seconds};
/// let (mut executor, answer, alarm) = (Executor::new(), Signal::<u8>::new(), Signal::<()>::new());
/// let (answered, alarmed) = (answer.wait(), alarm.wait());
/// let guard = executor.spawn(async move {
///     race! {
///         _ = alarmed => "runs off".to_string(),
///         line = answered => format!("hears line {}", line.unwrap_or(0)),
///         () = wait_seconds(5.0) => {
///             wait_seconds(1.0).await;
///             "shrugs".to_string()
///         }
///     }
/// });
/// answer.emit(2);
/// assert_eq!(executor.run_to_end(guard, 0.1, 100).unwrap(), "hears line 2");
/// ```
#[macro_export]
macro_rules! race {
    ($($arms:tt)+) => {
        $crate::__race!(@parse [] $($arms)+)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __race {
    // Match braces and not a `block` fragment, because `block` refuses an expression that another
    // macro has passed on.
    (@parse [$($done:tt)*] $pattern:pat = $future:expr => { $($body:tt)* }, $($rest:tt)*) => {
        $crate::__race!(@parse [$($done)* ($pattern, $future, { $($body)* })] $($rest)*)
    };
    (@parse [$($done:tt)*] $pattern:pat = $future:expr => { $($body:tt)* } $($rest:tt)*) => {
        $crate::__race!(@parse [$($done)* ($pattern, $future, { $($body)* })] $($rest)*)
    };
    (@parse [$($done:tt)*] $pattern:pat = $future:expr => $body:expr $(, $($rest:tt)*)?) => {
        $crate::__race!(@parse [$($done)* ($pattern, $future, $body)] $($($rest)*)?)
    };
    (@parse [$(($pattern:pat, $future:expr, $body:expr))+]) => {{
        let winner = $crate::__macro_support::start($crate::__race!(@futures $($future,)+)).await;
        $crate::__race!(@arms winner $(($pattern, $body))+)
    }};
    (@parse $($rest:tt)*) => {
        ::core::compile_error!("`race!` takes arms of the form `pattern = future => expression,`")
    };
    (@futures) => {
        ::core::future::pending::<::core::convert::Infallible>()
    };
    (@futures $first:expr, $($rest:expr,)*) => {
        $crate::__macro_support::branches($first, $crate::__race!(@futures $($rest,)*))
    };
    (@arms $winner:ident) => {
        match $winner {}
    };
    (@arms $winner:ident ($pattern:pat, $body:expr) $($rest:tt)*) => {
        match $winner {
            $crate::__macro_support::Either::Left(output) => {
                let $pattern = output;
                $body
            }
            $crate::__macro_support::Either::Right($winner) => {
                $crate::__race!(@arms $winner $($rest)*)
            }
        }
    };
}

/// What `race!` expands to. This module is not part of the API.
#[doc(hidden)]
pub mod macro_support {
    use std::pin::Pin;
    use std::task::{Context, Poll};

    pub use futures::future::Either;
    use pin_project_lite::pin_project;

    use crate::wait::pair::{Favored, Pair};

    pin_project! {
        /// One arm's future, and the futures of all later arms.
        pub struct Branches<A, B> {
            #[pin]
            first: A,
            #[pin]
            rest: B,
        }
    }

    pin_project! {
        pub struct RaceOfAll<A, B> {
            #[pin]
            pair: Pair<A, B>,
        }
    }

    pub fn branches<A: IntoFuture, B>(first: A, rest: B) -> Branches<A::IntoFuture, B> {
        let first = first.into_future();
        Branches { first, rest }
    }

    pub fn start<A: Future, B: Future>(all: Branches<A, B>) -> RaceOfAll<A, B> {
        let pair = Pair::new(all.first, all.rest);
        RaceOfAll { pair }
    }

    impl<A: Future, B: Future> Future for Branches<A, B> {
        type Output = Either<A::Output, B::Output>;

        #[inline]
        #[track_caller]
        fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
            let this = self.project();
            match this.first.poll(cx) {
                Poll::Ready(output) => Poll::Ready(Either::Left(output)),
                Poll::Pending => this.rest.poll(cx).map(Either::Right),
            }
        }
    }

    impl<A: Future, B: Future> Future for RaceOfAll<A, B> {
        type Output = Either<A::Output, B::Output>;

        #[inline]
        #[track_caller]
        fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
            self.project().pair.poll(cx, "race!", Favored::Neither)
        }
    }

    opaque_debug!(Branches<A, B>);
    opaque_debug!(RaceOfAll<A, B>);
}
