//! The typed right to a task's output.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{
    ManuallyDrop, {self},
};

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::sync::increment;
use super::task::Task;
use crate::hint::rarely;

/// How a claim gets its value. It is kept here, and not in the header, because claims of different
/// types can refer to one task.
enum Mode<T> {
    /// Counted in `claims`, as the only one. `T` is the output's type.
    Sole,
    /// Counted in `claims`. `T` is the output's type.
    Shared(fn(&T) -> T),
    /// Not counted: it makes up a value, and never looks at the output.
    Untyped(fn() -> T),
    /// Not counted.
    Spent,
}

impl<T> Clone for Mode<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Mode<T> {}

/// The `Cell` makes this invariant in `T`, as it must be: clones read one value as the same type.
pub(crate) struct Claim<H: Hooks, T> {
    /// Dropped by hand, which keeps the drop of a claim small enough to inline.
    task: ManuallyDrop<Task<H>>,
    mode: Cell<Mode<T>>,
}

/// The claim on a new task, in one word. It leaks unless it becomes a [`Claim`].
pub(crate) struct NewClaim<H: Hooks, T>(ManuallyDrop<Task<H>>, PhantomData<fn(T) -> T>);

impl<H: Hooks, T> NewClaim<H, T> {
    /// # Safety
    ///
    /// `T` is the task's output type. Its `claims` is 1, which the caller hands over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn new(task: Task<H>) -> Self {
        Self(ManuallyDrop::new(task), PhantomData)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_claim(self) -> Claim<H, T> {
        Claim {
            task: self.0,
            mode: Cell::new(Mode::Sole),
        }
    }
}

impl<H: Hooks> Claim<H, ()> {
    pub fn untyped(task: Task<H>) -> Self {
        let mode = Cell::new(Mode::Untyped(|| ()));
        Self {
            task: ManuallyDrop::new(task),
            mode,
        }
    }
}

impl<H: Hooks, T> Claim<H, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn task(&self) -> &Task<H> {
        &self.task
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_spent(&self) -> bool {
        matches!(self.mode.get(), Mode::Spent)
    }

    /// Spends the claim, for the value if there is one. The last claim moves it out.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take(&mut self) -> Option<T> {
        if self.is_only_claim_on_output() {
            self.mode.set(Mode::Spent);
            // SAFETY: checked above, and the claim is now spent.
            return Some(unsafe { Self::move_out(&self.task) });
        }
        let is_there = self.task.body_state() == BodyState::of_output::<T>();
        let value = match self.mode.get() {
            Mode::Untyped(make) => Some(make()),
            // SAFETY: the body holds a `T`. This claim stays counted until `clone` returns, so
            // whatever `clone` does, no other claim is the last, and the output stays.
            Mode::Shared(clone) if is_there => Some(clone(unsafe { &*Self::output(&self.task) })),
            _ => None,
        };
        self.spend();
        value
    }

    /// Whether the output is there, and this may move it out.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_only_claim_on_output(&self) -> bool {
        let header = self.task.header();
        let is_alone = match self.mode.get() {
            Mode::Sole => true,
            Mode::Shared(_) => {
                rarely();
                header.claims.get() == 1
            }
            _ => {
                rarely();
                false
            }
        };
        is_alone && self.task.body_state() == BodyState::of_output::<T>()
    }

    /// [`Self::take`] and the claim's drop in one, which is shorter if this is the only claim.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_value(mut self) -> Option<T> {
        if !self.is_only_claim_on_output() {
            rarely();
            return self.take();
        }
        // SAFETY: checked above. The claim is forgotten, so its task is taken out once.
        let (value, task) = unsafe {
            (
                Self::move_out(&self.task),
                ManuallyDrop::take(&mut self.task),
            )
        };
        mem::forget(self);
        task.drop_likely_last();
        Some(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn output(task: &Task<H>) -> *mut T {
        let offset = task.site().vtable.body_offset;
        task.slot()
            .pointer
            .as_ptr()
            .wrapping_byte_add(offset)
            .cast()
    }

    /// # Safety
    ///
    /// The caller is the only claim on the output, which is there, and gives up its count.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn move_out(task: &Task<H>) -> T {
        task.slot().data().body_state.set(BodyState::Empty);
        task.header().claims.set(0);
        // SAFETY: the body held a `T`, and is now `Empty`.
        unsafe { Self::output(task).read() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn spend(&mut self) {
        // SAFETY: the claim is spent from here on.
        unsafe { Self::give_up(&self.task, self.mode.replace(Mode::Spent)) };
    }

    /// Stops counting a claim that was in this mode.
    ///
    /// # Safety
    ///
    /// That claim is gone, or is `Spent` now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn give_up(task: &Task<H>, mode: Mode<T>) {
        if let Mode::Sole | Mode::Shared(_) = mode {
            let claims = &task.header().claims;
            claims.set(claims.get() - 1);
            if mem::needs_drop::<T>() && task.has_unclaimed_output() {
                report_unclaimed(task.clone());
            }
        }
    }
}

#[cold]
#[inline(never)]
fn report_unclaimed<H: Hooks>(task: Task<H>) {
    H::output_unclaimed(&task);
}

impl<H: Hooks, T: Clone> Clone for Claim<H, T> {
    fn clone(&self) -> Self {
        if let Mode::Sole | Mode::Shared(_) = self.mode.get() {
            increment(&self.task.header().claims);
            self.mode.set(Mode::Shared(T::clone));
        }
        Self {
            task: self.task.clone(),
            mode: self.mode.clone(),
        }
    }
}

impl<H: Hooks, T> Drop for Claim<H, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        // SAFETY: the claim is not used again.
        unsafe {
            let task = ManuallyDrop::take(&mut self.task);
            Self::give_up(&task, self.mode.get());
        }
    }
}
