//! A visit to a script in live play.
//!
//! The script's clock moves, and its waits then end in this order:
//!
//! 1. Each `cx.join` whose script has ended.
//! 2. The listeners of each unread event.
//! 3. Each `cx.until`, `cx.each_frame` and `cx.tween`, in the order in which they began. This stage
//!    belongs to the first visit of a frame only.
//! 4. The frame waits and timers that are due.
//!
//! The script runs after each wait that ends, so the loser of a race is gone before its own turn.
//!
//! An event that no listener wanted in stage 2 is offered once more after stage 4, unless a later
//! event was heard in stage 2. So a script that begins to listen when a timer ends still hears an
//! event that arrived in that frame.
//!
//! The code calls the waits of stages 1 and 3 *watchers*: see `registry.rs`.
//!
//! Each trigger is written to the journal before the script runs, because the script's calls must
//! follow the trigger. If the trigger then changes nothing, it is removed again.

use std::cell::Cell;
use std::mem;
use std::rc::Rc;

use crate::runtime::manual::{ManualExecutor, OpenStep, Stepped, is_stopped_inside};
use crate::save::Saveable;
use crate::save::clock::Moment;
use crate::save::format::entry::Entry;
use crate::save::format::record::refused::refuse_lent_type;
use crate::save::orders::{State, shrink_after_burst};
use crate::save::script::Script;
use crate::save::script::registry::{AnyListener, AnyWatcher};
use crate::values::{TickReport, WaitKind};

/// How many states of one script may follow each other in a frame.
const RETURN_LIMIT: u32 = 64;

/// What the visits of one tick have done.
#[derive(Default)]
pub(crate) struct Tally {
    pub report: TickReport,
    /// Units of work. A tick begins no more extra frames of skips once they have used up a limit of
    /// these units. Each of these is one unit: a resume, a wait that ends at once, and the check of
    /// a watcher in stage 3.
    pub work: usize,
    /// How many events the tick's broadcasts have delivered.
    pub deliveries: usize,
}

/// What a visit has done to its script.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    /// The script's waits are as they were. No coroutine has run, except to check a `cx.until` in vain.
    Slept,
    Ran,
    Ended,
}

/// A visit in which the script may have to run.
struct Visit<'a, S: Saveable> {
    script: &'a mut Script<S>,
    executor: &'a mut ManualExecutor,
    tally: &'a mut Tally,
}

/// A trigger of stage 1, 2 or 3.
enum Trigger<E> {
    Join(Rc<AnyWatcher>),
    Event(Vec<Rc<AnyListener>>, E),
    Watcher(Rc<AnyWatcher>),
}

/// How far a visit has got through stages 1 to 3.
struct Progress {
    /// The numbers of the joins that are still to end, with the lowest last.
    joins: Vec<u64>,
    /// Stage 2 is not over.
    offers_events: bool,
    /// How many events at the front of the unread ones have been offered in vain.
    offered: usize,
    /// The index of the next watcher, or `None` if this visit has no stage 3.
    watcher: Option<usize>,
}

impl<S: Saveable> Script<S> {
    /// Runs the script until it has nothing more to do in this round. The script must be running and not
    /// paused, and its `this_frame` must be up to date.
    ///
    /// `is_new_frame` says that this is the script's first visit since its clock has moved. `woken` is the
    /// script's lone closure, if that has just been called and has ended its wait.
    ///
    /// If only stage 3 has work, and no wait ends there, the script's scope is not stepped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn visit(
        &mut self,
        executor: &mut ManualExecutor,
        tally: &mut Tally,
        is_new_frame: bool,
        mut woken: Option<Rc<AnyWatcher>>,
    ) -> Outcome {
        self.lone_closure = None;
        let mut next_watcher = is_new_frame.then_some(usize::from(woken.is_some()));
        let may_sleep = woken.is_none() && self.has_work_in_stage_3_only();
        if may_sleep {
            woken = self.next_woken_watcher(&mut next_watcher, tally);
        }
        let outcome = if may_sleep && woken.is_none() {
            Outcome::Slept
        } else {
            let visit = Visit {
                script: self,
                executor,
                tally,
            };
            visit.play(woken, next_watcher)
        };
        self.lone_closure = self.find_lone_closure();
        outcome
    }

    /// Whether the state is under way, and has no ended join, no unread event and no due wait.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn has_work_in_stage_3_only(&self) -> bool {
        self.ended_targets.is_empty()
            && self.unread.is_empty()
            && self.is_under_way()
            && !self.may_have_overslept(self.this_frame.present)
    }

    /// Whether the state has begun, and has not returned.
    #[inline]
    pub(super) fn is_under_way(&self) -> bool {
        self.main.as_ref().is_some_and(|main| !main.is_done())
    }
}

impl<S: Saveable> Visit<'_, S> {
    /// The rest of [`Script::visit`]. If stage 3 has begun, `woken` is the watcher that it has found to
    /// wake. `next_watcher` is as in [`Progress`].
    #[inline(never)]
    fn play(mut self, woken: Option<Rc<AnyWatcher>>, next_watcher: Option<usize>) -> Outcome {
        let mut progress = Progress {
            joins: self.script.take_ended_joins(),
            offers_events: woken.is_none(),
            offered: 0,
            watcher: next_watcher,
        };
        let may_have_changed = self.script.main.is_some()
            && self.play_stages(woken.map(Trigger::Watcher), &mut progress);
        if self.script.main.is_some() && !may_have_changed {
            self.script.drop_unread();
            return Outcome::Slept;
        }
        loop {
            if self.script.context.is_halted.get() {
                return Outcome::Ended;
            }
            match self.script.main.as_mut().map(|main| main.try_take()) {
                Some(Some(Ok(Some(next)))) => self.change_state(next),
                Some(Some(Ok(None) | Err(_))) => return Outcome::Ended,
                Some(None) => match self.script.next_event(&mut progress.offered) {
                    Some(trigger) => self.give_alone(trigger),
                    None => break,
                },
                None if self.script.this_frame.returns > RETURN_LIMIT => return Outcome::Ran,
                None => {
                    self.begin();
                    progress.offered = 0;
                }
            }
        }
        self.script.drop_unread();
        self.script.work = self.script.context.scope.next_work(self.executor);
        Outcome::Ran
    }

    /// Plays stages 1 to 4. Returns false if the script's waits are sure to be as they were.
    /// `first` is the first trigger, if that has been found already.
    #[inline]
    fn play_stages(
        &mut self,
        mut first: Option<Trigger<S::Event>>,
        progress: &mut Progress,
    ) -> bool {
        let present = self.script.this_frame.present;
        let may_be_due = self.script.may_have_overslept(present);
        // If `work.is_ready` is set, the script may have work that a pause has left over from an
        // earlier frame. The step must run that work before any closure is called. So in that case
        // the search for the first trigger is left to `play_frame`.
        if first.is_none() && !(may_be_due && self.script.work.is_ready) {
            first = self.script.next_trigger(progress, self.tally);
            if first.is_none() && !may_be_due {
                return false;
            }
        }
        if present != self.script.journaled {
            let has_changed = self.play_frame(first, progress);
            // The timer wheel gives only a lower bound for a far deadline, so a wait can seem due
            // when it is not. The step then corrects that bound, and the caller must update
            // `script.work`.
            return has_changed || may_be_due || !self.script.is_under_way();
        }
        // The script has had this frame, so no wait is due.
        while let Some(trigger) = first {
            self.give_alone(trigger);
            first = self.script.next_trigger(progress, self.tally);
        }
        true
    }

    /// Moves the clock of the script's scope, gives `first` and all later triggers, and then gives
    /// the due waits their turns. Returns false if the frame has changed nothing, and so has been
    /// removed from the journal again.
    fn play_frame(
        &mut self,
        mut first: Option<Trigger<S::Event>>,
        progress: &mut Progress,
    ) -> bool {
        let Self {
            script,
            executor,
            tally,
        } = self;
        let (present, start) = (script.this_frame.present, script.written());
        script.write(Entry::between(script.journaled, present));
        let (mut has_triggers, mut idle_checks) = (false, 0);
        let stepped = script.step(executor, present, |script, step| {
            while let Some(trigger) =
                (first.take()).or_else(|| script.next_trigger(progress, tally))
            {
                match script.give_before_due_waits(trigger, step, !has_triggers) {
                    true => has_triggers = true,
                    false => idle_checks += 1,
                }
            }
            if has_triggers {
                script.write(Entry::DueWaits);
            }
        });
        self.count(&stepped);
        let has_changed =
            has_triggers || stepped.report.resumed != idle_checks || stepped.has_silent_changes;
        if has_changed {
            self.commit();
            progress.offered = 0;
        } else {
            self.script.context.journal.borrow_mut().truncate(start);
        }
        has_changed
    }

    /// Gives a trigger in a frame that the journal already has.
    fn give_alone(&mut self, trigger: Trigger<S::Event>) {
        self.script.write_trigger(&trigger);
        self.script.apply(trigger);
        let stepped = self.script.context.scope.flush(self.executor);
        self.count(&stepped);
        self.commit();
    }

    /// Writes a step's last effects to the journal, and adds the step to the tick's tally.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&mut self, stepped: &Stepped) {
        self.script.context.journal.borrow_mut().end_effects();
        let (all, own) = (&mut self.tally.report, &stepped.report);
        all.resumed += own.resumed;
        all.finished += own.finished;
        all.deferred += own.deferred;
        all.skips_given_up += own.skips_given_up;
        self.tally.work += own.resumed + stepped.instant_waits;
    }

    /// Keeps the triggers that have been written. They took place at the present moment.
    #[inline]
    fn commit(&mut self) {
        let script = &mut *self.script;
        script.journaled = script.this_frame.present;
        script.is_late = false;
        script.note_change();
        if script.context.journal.borrow().is_long() {
            let was_long = mem::replace(&mut script.has_long_journal, true);
            self.tally.report.long_journals += usize::from(!was_long);
        }
    }

    fn begin(&mut self) {
        let Script { context, state, .. } = &*self.script;
        context.in_closure(|| refuse_lent_type("the state", &*state.value));
        let present = self.script.this_frame.present;
        self.script.write(Entry::between(Moment::START, present));
        let stepped = self.script.begin(self.executor, present);
        self.count(&stepped);
        self.commit();
    }

    /// Replaces the state that has returned with `next`, which has yet to begin.
    fn change_state(&mut self, next: S) {
        let script = &mut *self.script;
        script.state = script.context.in_closure(|| State::new(next));
        script.main = None;
        script.set_began_in_format_1(false);
        script.has_long_journal = false;
        script.heard = Vec::new();
        script.context.journal.borrow_mut().clear();
        script.context.registry.clear();
        script.note_change();
        script.this_frame.returns += 1;
        // A state that has a successor does not count as finished.
        self.tally.report.finished -= 1;
        self.tally.report.deferred += usize::from(script.this_frame.returns > RETURN_LIMIT);
    }
}

/// Finding the triggers of stages 1 to 3.
impl<S: Saveable> Script<S> {
    /// The numbers of the joins that end in this visit, with the lowest last.
    #[inline]
    fn take_ended_joins(&mut self) -> Vec<u64> {
        let mut numbers = Vec::new();
        if !self.ended_targets.is_empty() {
            for target in mem::take(&mut self.ended_targets) {
                self.context.registry.take_joins_of(target, &mut numbers);
            }
            numbers.sort_unstable_by(|a, b| b.cmp(a));
        }
        numbers
    }

    /// Goes on through stages 1 to 3 until the script has to run.
    #[inline]
    fn next_trigger(
        &mut self,
        progress: &mut Progress,
        tally: &mut Tally,
    ) -> Option<Trigger<S::Event>> {
        if !self.is_under_way() || self.context.is_halted.get() {
            return None;
        }
        while let Some(number) = progress.joins.pop() {
            if let Some(join) = self.context.registry.watcher(number) {
                return Some(Trigger::Join(join));
            }
        }
        if progress.offers_events {
            match self.next_event(&mut progress.offered) {
                None => progress.offers_events = false,
                event => return event,
            }
        }
        (self.next_woken_watcher(&mut progress.watcher, tally)).map(Trigger::Watcher)
    }

    /// Goes on through stage 3, until a watcher's coroutine must be woken. `next` is the index of the
    /// next watcher, and is `None` once the stage is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next_woken_watcher(
        &self,
        next: &mut Option<usize>,
        tally: &mut Tally,
    ) -> Option<Rc<AnyWatcher>> {
        let (registry, index) = (&self.context.registry, next.as_mut()?);
        while let Some(watcher) = registry.next_watcher(index) {
            tally.work += 1;
            if self.look_at(&watcher) {
                return Some(watcher);
            }
        }
        if *index > 1 {
            registry.sweep_watchers();
        }
        *next = None;
        None
    }

    /// Offers the unread events from index `offered` on, until a listener wants one. The events before
    /// that one are dropped.
    #[inline]
    fn next_event(&mut self, offered: &mut usize) -> Option<Trigger<S::Event>> {
        let context = &*self.context;
        while let Some(event) = self.unread.get(*offered) {
            let wants = |listener: &AnyListener| listener.body.wants(event);
            let listeners = context.in_closure(|| context.registry.take_listeners(wants));
            if !listeners.is_empty() {
                self.unread.drain(..mem::take(offered));
                return Some(Trigger::Event(listeners, self.unread.pop_front()?));
            }
            *offered += 1;
        }
        None
    }

    /// Drops the unread events, all of which have been offered in vain.
    #[inline]
    fn drop_unread(&mut self) {
        if !self.unread.is_empty() {
            self.unread.clear();
            // The cached save may list these events as unread.
            if (self.saved.get()).is_some_and(|saved| !saved.unread.is_empty()) {
                self.note_change();
            }
        }
        shrink_after_burst(&mut self.unread, 8);
    }

    /// Has a watcher do its work for this frame. Returns whether its coroutine must be woken.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn look_at(&self, watcher: &AnyWatcher) -> bool {
        let (context, present) = (&*self.context, &self.this_frame.present);
        if watcher.polled_in.get() == present.frame {
            return false;
        }
        let Some((kind, scope)) =
            watcher.look_at_open_wait(|it| (it.kind(), Rc::clone(it.scope())))
        else {
            return false;
        };
        // Unlike the other watchers, a `cx.until` needs no clock. So it is checked even in the
        // frame in which a pause of its scope has ended.
        if kind == WaitKind::Until {
            return !is_stopped_inside(&scope, context.scope.node());
        }
        let Some(clock) = context.scope.clock_inside(&scope, present) else {
            return false;
        };
        let look = || watcher.body.look(present.frame, clock.reading.now);
        context.in_closure_with(&Cell::new(Some(scope)), clock, look)
    }
}

/// Writing and giving triggers.
impl<S: Saveable> Script<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write(&self, entry: Entry) {
        self.context.journal.borrow_mut().write(entry);
    }

    #[inline]
    fn written(&self) -> usize {
        self.context.journal.borrow().bytes().len()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write_trigger(&self, trigger: &Trigger<S::Event>) {
        match trigger {
            Trigger::Join(watcher) | Trigger::Watcher(watcher) => {
                self.write(Entry::Woken(watcher.number));
            }
            Trigger::Event(listeners, _) => {
                (listeners.iter()).for_each(|listener| self.write(Entry::Wanted(listener.number)));
                self.write(Entry::Event);
            }
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply(&mut self, trigger: Trigger<S::Event>) {
        match trigger {
            Trigger::Join(watcher) | Trigger::Watcher(watcher) => self.wake(watcher),
            Trigger::Event(listeners, event) => {
                (self.context).in_closure(|| refuse_lent_type("the event", &event));
                self.hear(listeners, event);
            }
        }
    }

    /// Gives a trigger inside a step. `is_first` says that the journal has no such trigger for this
    /// frame yet.
    ///
    /// Returns false if the trigger has been removed from the journal again. That happens if its only
    /// result was one resume, in which a `cx.until` found its condition false.
    fn give_before_due_waits(
        &mut self,
        trigger: Trigger<S::Event>,
        step: &mut OpenStep,
        is_first: bool,
    ) -> bool {
        let has_open_effects = |script: &Self| script.context.journal.borrow().has_open_effects();
        let may_be_idle = matches!(trigger, Trigger::Watcher(_))
            && !has_open_effects(self)
            && !step.has_queued_work();
        let (start, checks) = (self.written(), self.context.registry.checks());
        if is_first {
            self.write(Entry::BeforeDueWaits);
        }
        self.write_trigger(&trigger);
        let end = self.written();
        self.apply(trigger);
        let ran = step.run_queue();
        let was_idle = may_be_idle
            && ran.resumed == 1
            && !ran.has_silent_changes
            && self.context.registry.checks() == checks.wrapping_add(1)
            && self.written() == end
            && !has_open_effects(self);
        if was_idle {
            self.context.journal.borrow_mut().truncate(start);
        }
        !was_idle
    }
}
