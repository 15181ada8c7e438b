//! What plain coroutines need when `subsecond` patches the running game. Saveable scripts have their
//! part in `save/scheduler/hot/`, and `raw/patches.rs` says what a patch is.

mod call;
#[cfg(all(feature = "hot", debug_assertions))]
mod newest;

pub use call::hot_call;
#[cfg(all(feature = "hot", debug_assertions))]
pub(crate) use newest::crates_in;

/// A `thread_local!` that the code of a hot patch shares with the executable. Every thread-local of
/// this crate must be declared with this macro.
///
/// A patch gets its own copy of each thread-local that its code names. The key that `thread_local!`
/// makes is a constant, so the code that names the thread-local is inlined into the game, and so into
/// the patch. A new coroutine would then find no running executor. Under the feature `hot` the key is
/// a `static`, which stays in the executable, and points at the executable's own accessor.
macro_rules! thread_local_for_patches {
    ($(#[$doc:meta])* static $name:ident: $type:ty = $($value:tt)+) => {
        #[cfg(not(all(feature = "hot", debug_assertions)))]
        std::thread_local!($(#[$doc])* static $name: $type = $($value)+);

        #[cfg(all(feature = "hot", debug_assertions))]
        $(#[$doc])*
        static $name: std::thread::LocalKey<$type> = {
            std::thread_local!(static KEY: $type = $($value)+);
            KEY
        };
    };
}

pub(crate) use thread_local_for_patches;
