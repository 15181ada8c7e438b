//! Ends a storm of messages with a panic, before the storm uses up all memory.
//!
//! For example, three subscribers each pass what they hear to the other two. The number of values
//! then doubles in each round. The other limits cannot help: they delay a coroutine, and the unread
//! values would go on doubling in the next frame.
//!
//! Only values that a coroutine emits to a subscription count. A value for a `Signal::wait` is not
//! stored in a queue, and the host's own values are a finite amount. Each pass counts anew: a pass is
//! one go through the stages of a frame.

use std::thread;

use crate::runtime::limits::Emitted;
use crate::runtime::limits::instant::{change_counters, counters_of};
use crate::runtime::skip::format_1;
use crate::runtime::task::current;

/// Once a pass has emitted this many values, a resume may emit only [`FEW_IN_A_RESUME`].
const MANY_IN_A_PASS: u64 = 1_000_000;
/// A resume that has emitted no more than this is taken for a bystander, and not for a cause.
const FEW_IN_A_RESUME: u64 = 1_024;
/// How many values a pass may emit from the second batch of stage 4 on. The coroutines of those
/// batches were woken or spawned by coroutines that the pass itself had woken or spawned.
///
/// This ends a storm in which no single resume stands out, as when each value spawns a coroutine that
/// emits two more.
const MOST_ANSWERS: u64 = 2_000_000;

/// Counts a value that is about to be emitted to a subscription. Panics if it is part of a storm.
#[track_caller]
pub(super) fn count_value() {
    let Some(task) = current::task().filter(|task| !format_1::is_in_force(task.core())) else {
        return;
    };
    let (limits, pass) = (&task.core().limits, task.core().tree.logical_time());
    let before = Some(limits.emitted.get()).filter(|emitted| emitted.pass == pass);
    let Emitted {
        values, answers, ..
    } = before.unwrap_or_default();
    let is_answer = limits.resumes.is_past_first_batch();
    // A destructor may emit while a panic unwinds. A second panic would abort the program.
    if task.is_being_polled() && !thread::panicking() {
        assert!(
            values < MANY_IN_A_PASS || counters_of(&task).emitted <= FEW_IN_A_RESUME,
            "`Signal::emit` has stopped a storm of messages: this frame has emitted a million values \
             to subscribers, and this coroutine over 1,024 without a break. Do subscribers pass what \
             they hear on to each other?"
        );
        assert!(
            answers < MOST_ANSWERS || !is_answer,
            "`Signal::emit` has stopped a storm of messages: in this frame, coroutines that woke or \
             spawned each other have emitted two million values to subscribers. Does each value lead \
             to further values?"
        );
        change_counters(&task, |counters| counters.emitted += 1);
    }
    limits.emitted.set(Emitted {
        pass,
        values: values + 1,
        answers: answers + u64::from(is_answer),
    });
}
