//! How other threads reach an executor: they leave mail, which it collects as a run starts.

use std::mem::{
    ManuallyDrop, {self},
};
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::task::Waker;

use super::sync::{AtomicBool, Mutex, MutexGuard, ThreadKey};

type Hook = Arc<dyn Fn() + Send + Sync>;

pub(crate) struct Inbox {
    home: ThreadKey,
    /// Spares a run the lock. It is only written under the lock.
    has_mail: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    wakes: Vec<Waker>,
    returned_values: Vec<ReturnedValue>,
    hook: Option<Hook>,
    /// Whether the hook is still to be called before the next run.
    armed: bool,
    closed: bool,
}

/// A value on its way home to be dropped. It leaks unless it is opened.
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
    /// Drops the value. It leaks away from home, which is how a thread that is exiting can look on
    /// platforms that destroy every thread-local.
    pub fn open(self) {
        if self.home.is_current() {
            drop(ManuallyDrop::into_inner(self.value));
        }
    }
}

impl Inbox {
    /// An inbox whose home is this thread.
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

    /// Sends a value home to be dropped.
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

    /// Swaps the wakes for an empty list, whose capacity is used again, and returns the parcels.
    pub fn collect(&self, wakes: &mut Vec<Waker>) -> Vec<ReturnedValue> {
        let mut state = self.lock();
        self.has_mail.store(false, Relaxed);
        mem::swap(&mut state.wakes, wakes);
        mem::take(&mut state.returned_values)
    }

    /// Refuses further mail, and returns the parcels that have come.
    pub fn close(&self) -> Vec<ReturnedValue> {
        self.lock().closed = true;
        self.collect(&mut Vec::new())
    }

    /// Returns the old hook, to be dropped outside the lock.
    pub fn replace_hook(&self, hook: Option<Hook>) -> Option<Hook> {
        let mut state = self.lock();
        state.armed = true;
        mem::replace(&mut state.hook, hook)
    }

    pub fn disarm(&self) {
        self.lock().armed = false;
    }

    /// Arms the hook, or calls it if there is work already.
    pub fn arm(&self, work_is_left: bool) {
        let mut state = self.lock();
        state.armed = true;
        if work_is_left || self.has_mail() {
            Self::call_hook_if_armed(state);
        }
    }

    /// Calls the hook, unless it has been called since it was armed.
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
