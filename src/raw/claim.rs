//! [`Claim`], a handle's right to the output of a task. The header counts the claims, so that the
//! last claim can move the output out while earlier ones clone it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};

use super::body_state::BodyState;
use super::hooks::Hooks;
use super::sync::increment;
use super::task::Task;
use crate::hint::rarely;

/// How a claim gets its value. The mode is stored in the claim and not in the header, because
/// claims of different types can refer to one task.
enum Mode<T> {
    /// The claim has never been cloned, and is the only one counted in the header's `claims`. `T`
    /// is the output's type.
    Sole,
    /// The claim is counted in `claims`, where there may be others. `T` is the output's type, and
    /// the function is `T::clone`.
    Shared(fn(&T) -> T),
    /// The claim is not counted, and never reads the output. The function makes its value.
    Untyped(fn() -> T),
    /// The claim has been used or given up, and is not counted.
    Spent,
}

impl<T> Clone for Mode<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Mode<T> {}

/// A reference to a task, with the right to a `T` when the task has finished.
///
/// The `Cell` makes this type invariant in `T`. It must be, since all clones of a claim read one
/// value as the same type.
pub(crate) struct Claim<H: Hooks, T> {
    /// Dropped by hand, which keeps the drop of a claim small enough to inline.
    task: ManuallyDrop<Task<H>>,
    mode: Cell<Mode<T>>,
}

/// The claim on a new task, in one word. The task leaks unless this becomes a [`Claim`].
pub(crate) struct NewClaim<H: Hooks, T>(ManuallyDrop<Task<H>>, PhantomData<fn(T) -> T>);

impl<H: Hooks, T> NewClaim<H, T> {
    /// # Safety
    ///
    /// `T` is the task's output type. The header's `claims` is 1, and the caller hands over that
    /// count.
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

    /// Spends the claim, and gives the value if there is one. The last claim moves the output out,
    /// and an earlier claim clones the output.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take(&mut self) -> Option<T> {
        if self.is_only_claim_on_output() {
            self.mode.set(Mode::Spent);
            // SAFETY: this was the only claim and the output is there, as was just checked. The
            // claim is now spent.
            return Some(unsafe { Self::move_out(&self.task) });
        }
        let is_there = self.task.body_state() == BodyState::of_output::<T>();
        let value = match self.mode.get() {
            Mode::Untyped(make) => Some(make()),
            // SAFETY: the body holds a `T`. This claim stays counted until `clone` returns. So
            // whatever `clone` does, no other claim becomes the last, and the output stays in
            // place.
            Mode::Shared(clone) if is_there => Some(clone(unsafe { &*Self::output(&self.task) })),
            _ => None,
        };
        self.spend();
        value
    }

    /// Whether the body holds the output, and this claim may move the output out.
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

    /// [`Self::take`] and the claim's drop in one, which takes fewer instructions if this is the
    /// only claim.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_value(mut self) -> Option<T> {
        if !self.is_only_claim_on_output() {
            rarely();
            return self.take();
        }
        // SAFETY: this is the only claim and the output is there, as was just checked. The claim is
        // forgotten below, so its task is taken out only once.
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
    /// The body holds the output. The caller is the only claim on the output, and gives up its
    /// count.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn move_out(task: &Task<H>) -> T {
        task.slot().data().body_state.set(BodyState::Empty);
        task.header().claims.set(0);
        // SAFETY: the body held a `T`. The body is now `Empty`, so nothing else will read or drop
        // that value.
        unsafe { Self::output(task).read() }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn spend(&mut self) {
        // SAFETY: the claim is spent from here on.
        unsafe { Self::give_up(&self.task, self.mode.replace(Mode::Spent)) };
    }

    /// Stops counting a claim that was in `mode`. If that leaves an output that nobody can take,
    /// tells the runtime to drop the output.
    ///
    /// # Safety
    ///
    /// The claim that was in `mode` is gone, or is `Spent` now.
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
