//! Logs likely mistakes in scripts, such as a loop that had to be stopped so that a frame could end.

use std::cell::{Cell, RefCell};

use bevy_platform::collections::HashSet;
use corotick::{CoroutineInfo, Snapshot, TickReport};

use crate::failure::Site;

/// Finding the script takes a snapshot of all scripts. So once a limit has been reached in this many
/// frames in a row, a snapshot is taken only once in this many frames.
const PATIENCE: u64 = 60;

#[derive(Default)]
pub(crate) struct Warnings {
    /// The lines that have been logged. Each is logged once, however many scripts run it.
    logged: RefCell<HashSet<Site>>,
    /// The first and the last frame of the latest unbroken series in which a limit was reached.
    series: Cell<Option<(u64, u64)>>,
}

impl Warnings {
    /// `report` is that of a run, `frame` gives the number of its frame, and `snapshot` shows all
    /// scripts of that run.
    #[inline]
    pub fn check(
        &self,
        report: TickReport,
        frame: impl Fn() -> u64,
        snapshot: impl Fn() -> Snapshot,
    ) {
        if report.deferred != 0 && self.is_time_to_look(frame()) {
            let snapshot = snapshot();
            let deferred = snapshot.deferred().iter();
            (deferred.filter_map(|&id| snapshot.coroutine(id))).for_each(|it| self.log_limit(it));
        }
        if report.skips_given_up != 0 {
            self.log_endless_skips(&snapshot());
        }
        if report.long_journals != 0 {
            self.log_long_journals(&snapshot());
        }
    }

    /// `system`, which was given to `poll_system` at `site`, may have acted on an old message.
    pub fn log_old_messages(&self, system: &str, site: Site) {
        if self.logged.borrow_mut().insert(site) {
            log::warn!(
                "`{system}`, given to `poll_system` at {site}, ended its wait at once, perhaps on a \
                 message from before the call: let it return the message and change nothing, or use \
                 `messages`"
            );
        }
    }

    fn is_time_to_look(&self, frame: u64) -> bool {
        let going_on = self.series.get().filter(|&(_, last)| frame <= last + 1);
        let first = going_on.map_or(frame, |(first, _)| first);
        self.series.set(Some((first, frame)));
        frame - first < PATIENCE || (frame - first).is_multiple_of(PATIENCE)
    }

    fn log_limit(&self, coroutine: &CoroutineInfo) {
        let spawned_at = coroutine.spawned_at();
        let wait = coroutine.waits().iter().find_map(|wait| wait.location());
        let site = wait.unwrap_or(spawned_at);
        if self.logged.borrow_mut().insert(site) {
            log::warn!(
                "the script spawned at {spawned_at} went round too often in one frame, and was \
                 stopped at {site} until the next: does a loop await something that is always ready?"
            );
        }
    }

    fn log_long_journals(&self, snapshot: &Snapshot) {
        for coroutine in snapshot.coroutines() {
            let state = snapshot.scope(coroutine.scope());
            let script = state.and_then(|state| snapshot.scope(state.parent()?));
            if let Some(script) = script
                .into_iter()
                .chain(state)
                .find(|it| it.has_long_journal())
                && let Some(site) = coroutine.waits().iter().find_map(|wait| wait.location())
                && self.logged.borrow_mut().insert(site)
            {
                log::warn!(
                    "the journal of the saveable script {}, now at {site}, has passed 64 KiB: return \
                     the next state now and then, in place of a `loop`",
                    script.name().unwrap_or_default()
                );
            }
        }
    }

    fn log_endless_skips(&self, snapshot: &Snapshot) {
        for scope in snapshot.scopes().iter().filter(|it| it.skip_gave_up()) {
            let site = scope.created_at();
            if self.logged.borrow_mut().insert(site) {
                log::warn!(
                    "a skip of the scope made at {site} gave up after an hour of extra frames: does \
                     the scene have an endless loop?"
                );
            }
        }
    }
}
