//! Finds the newest version of a function, once `subsecond` has patched the running program.
//!
//! A patch is a shared library with a new copy of every function of the game's crate. The old copies
//! stay in memory, and old code goes on calling them. With each patch comes a *jump table*, which maps
//! the address of each function in the executable to its address in that patch.
//!
//! Functions are paired by symbol. The symbol of a generic function may depend on the names of the fields
//! and variants of its type arguments. So after such an edit, the patch may have no version of the function.
//!
//! `subsecond::HotFn` looks only in the newest jump table. So it fails for a caller that is itself
//! the code of an earlier patch, such as a coroutine that began between two edits. This file also
//! remembers the way back from every patch to the executable.

use std::collections::HashMap;
use std::ops::DerefMut;
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::{mem, ptr};

/// What is known of the patches. Each map takes the address of a symbol, such as a function, to the
/// address of another copy of the same symbol.
#[derive(Default)]
pub(crate) struct Patches {
    count: usize,
    /// The jump table that `to_newest` was made from.
    table: Option<&'static subsecond::JumpTable>,
    /// From the executable to the newest patch.
    to_newest: HashMap<u64, u64>,
    /// From any patch to the executable.
    to_executable: HashMap<u64, u64>,
}

impl Patches {
    /// How many patches have arrived.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The newest patch's version of `function`. It is `None` if there is no patch, or if the newest
    /// patch or the executable lacks the function.
    ///
    /// `function` should be `#[inline(never)]`, so that the program has one copy of it. The layout of
    /// `T` must not depend on a type that the game can edit.
    pub fn newest<T>(&self, function: fn() -> T) -> Option<fn() -> T> {
        let address = function as usize as u64;
        let original = self.to_executable.get(&address).unwrap_or(&address);
        let newest = *self.to_newest.get(original)? as usize;
        // SAFETY: `newest` is the address of a function with the symbol of `function`, and a patch is
        // never unloaded. Whoever called the unsafe `subsecond::apply_patch` has promised that such a
        // function can stand for the old one.
        Some(unsafe {
            mem::transmute::<*const (), fn() -> T>(ptr::with_exposed_provenance(newest))
        })
    }

    fn add(&mut self, to_newest: HashMap<u64, u64>) {
        (self.to_executable).extend(to_newest.iter().map(|(&original, &new)| (new, original)));
        self.to_newest = to_newest;
        self.count += 1;
    }

    /// Adds the patch that `subsecond` has applied last, unless that patch is known.
    fn add_applied(&mut self) {
        // SAFETY: `subsecond` leaks each table, and never changes a table after publishing it.
        let table = unsafe { subsecond::get_jump_table() };
        if let Some(table) = table.filter(|&it| self.table.is_none_or(|last| !ptr::eq(it, last))) {
            self.table = Some(table);
            self.add(table.map.iter().map(|(&old, &new)| (old, new)).collect());
        }
    }
}

/// Starts to take note of patches. Each executor calls this when it is made. The first call also
/// records the patch that is in force, if any. So every patch that is applied while a coroutine
/// exists is known.
pub(crate) fn watch() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        subsecond::register_handler(Arc::new(|| lock().add_applied()));
        lock().add_applied();
    });
}

/// The patches of this process. No patch is added while the result lives, so call no game code
/// meanwhile.
pub(crate) fn lock() -> impl DerefMut<Target = Patches> {
    #[cfg(not(test))]
    let patches = {
        static PATCHES: std::sync::LazyLock<Mutex<Patches>> =
            std::sync::LazyLock::new(Mutex::default);
        &*PATCHES
    };
    #[cfg(test)]
    let patches = by_hand::PATCHES.with(|patches| *patches);
    patches.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Patches that a test makes out of functions that the test program already has.
#[cfg(test)]
pub(crate) mod by_hand {
    use super::*;

    std::thread_local! {
        /// Each test has its own patches.
        pub(super) static PATCHES: &'static Mutex<Patches> = {
            static ALL: Mutex<Vec<&Mutex<Patches>>> = Mutex::new(Vec::new());
            let patches = &*Box::leak(Box::default());
            // A leak checker still finds the allocation after the thread has ended.
            ALL.lock().unwrap().push(patches);
            patches
        };
    }

    #[derive(Default)]
    pub(crate) struct Patch(HashMap<u64, u64>);

    impl Patch {
        pub fn with<T>(mut self, original: fn() -> T, new: fn() -> T) -> Self {
            self.0.insert(original as usize as u64, new as usize as u64);
            self
        }

        pub fn apply(self) {
            lock().add(self.0);
        }
    }
}
