//! A visit to a script in live play: its due waits, then its `cx.until` checks, then its events.
//!
//! Each trigger is written to the journal before the script runs, because the script's calls must
//! follow the trigger. If the trigger then changes nothing, it is removed again.

use std::rc::Rc;

use crate::runtime::manual::{ManualExecutor, Stepped};
use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::format::entry::Entry;
use crate::save::orders::State;
use crate::save::script::Script;
use crate::save::script::registry::Listener;
use crate::values::TickReport;

/// How many states of one script may follow each other in a frame.
const RETURN_LIMIT: u32 = 64;

/// What a visit runs besides the script's unread events.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Due {
    Nothing,
    Waits,
    WaitsAndUntils,
}

/// Whether a script is still alive after a visit.
#[derive(PartialEq)]
pub(crate) enum Life {
    GoesOn,
    Ended,
}

/// One visit to one script.
pub(crate) struct Visit<'a, S: Saveable> {
    pub script: &'a mut Script<S>,
    pub executor: &'a mut ManualExecutor,
    pub report: &'a mut TickReport,
}

impl<S: Saveable> Visit<'_, S> {
    /// Runs the script until it has nothing more to do in this round. The script must not be
    /// paused, and its `this_frame` must be up to date.
    pub fn play(mut self, due: Due) -> Life {
        let _entered = self.script.enter();
        let mut has_stepped = false;
        if self.script.is_late && self.deliver_before_due_waits() {
            has_stepped = true;
        } else if self.script.main.is_some() && due != Due::Nothing {
            self.run_due(due);
            has_stepped = true;
        }
        loop {
            match self.script.main.as_mut().map(|main| main.try_take()) {
                Some(Some(Ok(Some(next)))) => self.change_state(next),
                Some(Some(Ok(None) | Err(_))) => return Life::Ended,
                Some(None) => match self.script.unread.pop_front() {
                    Some(event) => has_stepped |= self.deliver(event),
                    None => break,
                },
                None if self.script.this_frame.returns > RETURN_LIMIT => return Life::GoesOn,
                None => {
                    self.begin();
                    has_stepped = true;
                }
            }
        }
        if has_stepped {
            self.script.work = self.script.scope.next_work(self.executor);
        }
        Life::GoesOn
    }

    #[inline]
    fn present(&self) -> Moment {
        self.script.this_frame.present
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write(&mut self, entry: Entry) {
        self.script.context.journal.borrow_mut().write(entry);
    }

    #[inline]
    fn written(&self) -> usize {
        self.script.context.journal.borrow().bytes().len()
    }

    /// Writes a trigger's last effects to the journal, and adds its resumes to the tick's report.
    #[inline]
    fn finish(&mut self, Stepped { report, .. }: &Stepped) {
        self.script.context.journal.borrow_mut().end_effects();
        self.report.resumed += report.resumed;
        self.report.finished += report.finished;
        self.report.deferred += report.deferred;
    }

    /// Keeps the triggers that have been written. The last of them took place at the present
    /// moment.
    #[inline]
    fn commit(&mut self) {
        self.script.journaled = self.present();
        self.script.is_late = false;
        self.script.note_change();
        self.script.context.check_limit();
    }

    fn begin(&mut self) {
        let present = self.present();
        self.write(Entry::between(Moment::START, present));
        let stepped = self.script.begin(self.executor, present);
        self.finish(&stepped);
        self.commit();
    }

    /// Replaces the state that has returned with `next`, which has yet to begin.
    fn change_state(&mut self, next: S) {
        let script = &mut *self.script;
        script.state = script.context.in_closure(|| State::new(next));
        script.main = None;
        script.began_in_format_1 = false;
        script.heard = Vec::new();
        script.context.journal.borrow_mut().clear();
        script.context.registry.clear();
        script.note_change();
        script.this_frame.returns += 1;
        // A state that has a successor does not count as finished.
        self.report.finished -= 1;
        self.report.deferred += usize::from(script.this_frame.returns > RETURN_LIMIT);
    }

    /// Moves the clock, runs the due waits, and checks the `cx.until`s.
    #[inline]
    fn run_due(&mut self, due: Due) {
        let (present, mut kept) = (self.present(), self.written());
        let (before, mut has_deferred) = (kept, false);
        if present != self.script.journaled {
            self.write(Entry::between(self.script.journaled, present));
            let stepped = self.script.step(self.executor, present);
            self.finish(&stepped);
            has_deferred = stepped.report.deferred != 0;
            if stepped.report.resumed != 0 || stepped.has_silent_changes {
                kept = self.written();
            }
        }
        let has_untils = due == Due::WaitsAndUntils && self.script.context.registry.has_untils();
        // Coroutines that the step deferred are resumed along with the checks, so the `Check`
        // trigger matters even if no condition held.
        if has_untils && (self.check_untils() || has_deferred) {
            kept = self.written();
        }
        self.script.context.journal.borrow_mut().truncate(kept);
        if kept != before {
            self.commit();
        }
    }

    /// Has each `cx.until` check its condition. Returns false if all were checked, no condition
    /// held, and nothing else happened.
    fn check_untils(&mut self) -> bool {
        if !self.script.context.registry.wake_untils() {
            return false;
        }
        self.write(Entry::Check);
        let written = self.written();
        let stepped = self.script.scope.flush(self.executor);
        self.finish(&stepped);
        stepped.has_silent_changes
            || self.written() != written
            || !self.script.context.registry.have_all_checked()
    }

    fn take_listeners_for(&self, event: &S::Event) -> Vec<(u64, Rc<dyn Listener>)> {
        let context = &*self.script.context;
        let wants = |_, listener: &dyn Listener| listener.wants(event);
        context.in_closure(|| context.registry.take_listeners(wants))
    }

    /// Offers an event to the script's listeners. Returns whether any listener wanted the event.
    fn deliver(&mut self, event: S::Event) -> bool {
        let listeners = self.take_listeners_for(&event);
        if listeners.is_empty() {
            // The cached save may list this event as unread.
            if (self.script.saved.get()).is_some_and(|saved| !saved.unread.is_empty()) {
                self.script.note_change();
            }
            return false;
        }
        self.hear(listeners, event);
        true
    }

    /// Gives a late script its first unread event, if a listener wants it. Returns whether one did.
    ///
    /// Suppose that `timeout(3.0, cx.event(..))` got its answer in time, and `load_anyway` goes back
    /// to that event a minute later. The timeout is long due by then, and must not win.
    #[cold]
    fn deliver_before_due_waits(&mut self) -> bool {
        let first = self.script.unread.front();
        let listeners = first.map_or(Vec::new(), |event| self.take_listeners_for(event));
        if listeners.is_empty() {
            return false;
        }
        if self.present() != self.script.journaled {
            self.write(Entry::EventFirst);
        }
        if let Some(event) = self.script.unread.pop_front() {
            self.hear(listeners, event);
        }
        true
    }

    /// Writes and applies the trigger that gives `event` to `listeners`.
    fn hear(&mut self, listeners: Vec<(u64, Rc<dyn Listener>)>, event: S::Event) {
        let present = self.present();
        if present != self.script.journaled {
            self.write(Entry::between(self.script.journaled, present));
            self.script.scope.set_clock(present);
        }
        (listeners.iter()).for_each(|(number, _)| self.write(Entry::Wanted(*number)));
        self.write(Entry::Event);
        let stepped = self.script.hear(self.executor, listeners, event);
        self.finish(&stepped);
        self.commit();
    }
}
