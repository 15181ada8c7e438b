//! How other threads reach an executor. They leave *mail*, which is wakes and values to drop, and
//! the executor collects the mail as a run starts.

use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::task::Waker;

use super::sync::{AtomicBool, Mutex, MutexGuard, ThreadKey};

/// The host's wake hook. It is *armed* between runs, and the first new work calls it and disarms
/// it.
type Hook = Arc<dyn Fn() + Send + Sync>;

pub(crate) struct Inbox {
    home: ThreadKey,
    /// Set while there is mail to collect, so that a run without mail need not take the lock. It is
    /// only written under the lock.
    has_mail: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    wakes: Vec<Waker>,
    returned_values: Vec<ReturnedValue>,
    hook: Option<Hook>,
    /// While set, the next new work calls the hook. Calling the hook clears this.
    armed: bool,
    /// Set once the executor has shut down. Further mail is refused.
    closed: bool,
}

/// A value that was dropped on another thread, and is on its way to its home thread. The value
/// leaks unless [`Self::open`] is called.
pub(crate) struct ReturnedValue {
    value: ManuallyDrop<Box<dyn Anything>>,
    home: ThreadKey,
    pub made_at: &'static Location<'static>,
}

pub(super) trait Anything {}
impl<T> Anything for T {}

// SAFETY: only `open` touches the value, and only on the value's own thread.
unsafe impl Send for ReturnedValue {}

impl ReturnedValue {
    /// Drops the value, or leaks it if this is not its home thread. On platforms that destroy every
    /// thread-local, the home thread can look like another thread while it exits.
    pub fn open(self) {
        if self.home.is_current() {
            drop(ManuallyDrop::into_inner(self.value));
        }
    }
}

impl Inbox {
    /// An inbox whose home thread is the current thread.
    pub(super) fn new() -> Self {
        Self {
            home: ThreadKey::current(),
            has_mail: AtomicBool::new(false),
            state: Mutex::new(State::default()),
        }
    }

    #[inline]
    pub(super) fn is_home(&self) -> bool {
        self.home.is_current()
    }

    #[inline]
    pub fn has_mail(&self) -> bool {
        self.has_mail.load(Relaxed)
    }

    pub(super) fn post_wake(&self, waker: Waker) {
        self.post(waker, |state, waker| state.wakes.push(waker));
    }

    /// Sends a value to the home thread, to be dropped there.
    ///
    /// # Safety
    ///
    /// The value belongs to the home thread.
    pub(super) unsafe fn post_drop(
        &self,
        value: Box<dyn Anything>,
        made_at: &'static Location<'static>,
    ) {
        let returned = ReturnedValue {
            value: ManuallyDrop::new(value),
            home: self.home,
            made_at,
        };
        self.post(returned, |state, returned| {
            state.returned_values.push(returned)
        });
    }

    fn post<T>(&self, mail: T, put: fn(&mut State, T)) {
        let mut state = self.lock();
        if !state.closed {
            put(&mut state, mail);
            self.has_mail.store(true, Relaxed);
            Self::call_hook_if_armed(state);
        }
    }

    /// Takes all mail. The wakes are swapped with `wakes`, an empty list whose capacity is reused.
    /// The values to drop are returned.
    pub fn collect(&self, wakes: &mut Vec<Waker>) -> Vec<ReturnedValue> {
        let mut state = self.lock();
        self.has_mail.store(false, Relaxed);
        mem::swap(&mut state.wakes, wakes);
        mem::take(&mut state.returned_values)
    }

    /// Refuses further mail, and returns the values that are still to be dropped.
    pub fn close(&self) -> Vec<ReturnedValue> {
        self.lock().closed = true;
        self.collect(&mut Vec::new())
    }

    /// Sets and arms the hook. Returns the old hook, so that it is dropped outside the lock.
    pub fn replace_hook(&self, hook: Option<Hook>) -> Option<Hook> {
        let mut state = self.lock();
        state.armed = true;
        mem::replace(&mut state.hook, hook)
    }

    pub fn disarm(&self) {
        self.lock().armed = false;
    }

    /// Arms the hook. If there is work or mail already, calls the hook at once.
    pub fn arm(&self, work_is_left: bool) {
        let mut state = self.lock();
        state.armed = true;
        if work_is_left || self.has_mail() {
            Self::call_hook_if_armed(state);
        }
    }

    /// Calls the hook if it is armed.
    pub fn ring(&self) {
        Self::call_hook_if_armed(self.lock());
    }

    pub fn shrink_to_fit(&self) {
        self.lock().wakes.shrink_to_fit();
    }

    fn call_hook_if_armed(mut state: MutexGuard<'_, State>) {
        if mem::take(&mut state.armed) {
            let hook = state.hook.clone();
            drop(state);
            hook.inspect(|hook| hook());
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
