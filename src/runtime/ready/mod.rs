//! The way from "due" to "queued": who is to be resumed, in which order, and what a pause keeps.

mod fire;
pub(crate) mod frames;
pub(crate) mod keep;
pub(crate) mod lanes;
pub(crate) mod lines;
mod queue;

pub(crate) use self::fire::{fire, fire_all, fire_in, nudge, wake_foreign};
pub(crate) use self::lines::Phases;
pub(crate) use self::queue::{enqueue, ring, wake};

/// Each file has its own part.
#[derive(Default)]
pub(crate) struct Ready {
    pub queue: queue::Queue,
    pub overdue: keep::Overdue,
    frames: frames::Shared,
}

impl Ready {
    /// For an executor that is gone.
    pub fn let_go(&self) {
        self.queue.take();
        self.overdue.clear();
    }

    pub fn shrink_to_fit(&self) {
        self.queue.shrink_to_fit();
        self.overdue.shrink_to_fit();
    }
}
