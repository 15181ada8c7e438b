//! The span of each resume, with the feature `tracing`.

use super::data::Task;

/// False if no subscriber wants the spans. It runs no user code.
#[inline(always)]
pub(super) fn is_on() -> bool {
    #[cfg(feature = "tracing")]
    return tracing::level_filters::LevelFilter::current() >= tracing::Level::INFO;
    #[cfg(not(feature = "tracing"))]
    false
}

#[cfg(not(feature = "tracing"))]
pub(super) fn span(_: &Task) -> impl Sized + use<> {}

/// A panic in the subscriber counts as the coroutine's.
#[cfg(feature = "tracing")]
pub(super) fn span(task: &Task) -> impl Sized + use<> {
    use super::panics::guard_task;

    struct Span(Task, Option<tracing::span::EnteredSpan>);

    impl Drop for Span {
        fn drop(&mut self) {
            guard_task(&self.0, || self.1 = None);
        }
    }

    let span = guard_task(task, || {
        tracing::info_span!(
            target: "corotick",
            "coroutine",
            name = task.name().as_deref(),
            id = task.id,
            spawned_at = %task.spawned_at(),
        )
        .entered()
    });
    Span(task.clone(), span)
}
