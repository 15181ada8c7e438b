//! One frame of `Scripts`: orders, rounds of turns, and the extra frames of skips.

use std::mem;

use crate::raw::Payload;
use crate::runtime::manual::Work;
use crate::save::Saveable;
use crate::save::clock::{Alarm, Moment};
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Order};
use crate::save::scheduler::Scripts;
use crate::save::scheduler::schedule::Schedule;
use crate::save::script::play::{Due, Life, Visit};
use crate::save::script::{Script, ThisFrame, catch};
use crate::state::lend;
use crate::time::Dt;
use crate::values::{PanicReport, TickReport};

/// How many rounds of orders may follow a frame.
const MOST_ROUNDS: u32 = 64;

/// A tick begins no more extra frames once they have made this many resumes.
const MOST_EXTRA_RESUMES: usize = 100_000;

impl<S: Saveable> Script<S> {
    #[inline]
    fn update(&mut self, outer: Moment, clock_version: u64) {
        if self.this_frame.clock_version != clock_version {
            self.this_frame = ThisFrame {
                clock_version,
                present: self.clock.read(outer),
                returns: 0,
                is_listed_for_next: false,
            };
        }
    }

    /// Its work, with what only `Scripts` knows of.
    #[inline]
    fn all_work(&self) -> Work {
        let is_ready = self.work.is_ready
            || self.main.is_none()
            || !self.unread.is_empty()
            || self.context.registry.has_untils();
        Work {
            is_ready,
            ..self.work
        }
    }

    /// Has it visited when it may next have work.
    #[inline]
    pub(in crate::save) fn file(
        &mut self,
        schedule: &mut Schedule,
        outer: Moment,
        clock_version: u64,
    ) {
        self.update(outer, clock_version);
        let (id, work) = (self.id(), self.all_work());
        let (alarm, is_paused) = (self.clock.alarm_for(&work), self.clock.is_paused());
        self.is_awake = !is_paused && (work.is_ready || alarm.has_arrived(outer));
        let sleeps = !is_paused && !self.is_awake;
        schedule.set_alarm(
            id,
            &mut self.alarm,
            if sleeps { alarm } else { Alarm::NONE },
        );
        if self.is_awake && !mem::replace(&mut self.this_frame.is_listed_for_next, true) {
            schedule.visit_next_frame(id);
        }
    }
}

impl<S: Saveable> Scripts<S> {
    /// The world must be lent.
    pub(in crate::save) fn run_frame(&mut self, step: Option<Dt>) -> TickReport {
        let mut report = TickReport::default();
        self.executor.forget_runaways();
        self.apply_orders();
        let after = |(nanos, seconds)| self.present.after(1, 0, nanos, seconds);
        let moved = step.and_then(after);
        report.invalid_dt = moved.is_none();
        self.set_present(moved.or_else(|| after((0, 0.0))).unwrap_or(self.present));
        self.schedule.begin_frame(self.present);
        self.run_round(Due::WaitsAndUntils, &mut report);
        self.follow_orders(&mut report);
        if !self.skipping.is_empty() {
            self.run_extra_frames(&mut report);
        }
        report.deferred += self.orders.queue.len();
        self.set_present(self.present.at_rest());
        report
    }

    #[inline]
    pub(in crate::save) fn set_present(&mut self, present: Moment) {
        self.present = present;
        self.clock_version += 1;
    }

    #[inline]
    fn follow_orders(&mut self, report: &mut TickReport) {
        for _ in 0..MOST_ROUNDS {
            if self.orders.queue.is_empty() {
                return;
            }
            self.apply_orders();
            self.run_round(Due::Waits, report);
        }
    }

    #[inline]
    fn run_round(&mut self, due: Due, report: &mut TickReport) {
        self.schedule.take_round(&mut self.round);
        for index in 0..self.round.len() {
            self.visit(self.round[index], due, report);
        }
    }

    /// Gives a script a turn, in which `due` runs if anything may be due at all.
    fn visit(&mut self, id: ScriptId, due: Due, report: &mut TickReport) {
        let Some(script) = self.scripts.get_mut(id) else {
            return;
        };
        if script.clock.is_paused() {
            return;
        }
        script.update(self.present, self.clock_version);
        let may_have_work = script.is_awake || script.alarm.has_arrived(self.present);
        let due = if may_have_work { due } else { Due::Nothing };
        let visit = Visit {
            script,
            executor: &mut self.executor,
            report,
        };
        match lend(&mut self.orders, || catch(|| visit.play(due))) {
            Ok(Life::GoesOn) => script.file(&mut self.schedule, self.present, self.clock_version),
            Ok(Life::Ended) => self.end(id, None),
            Err(payload) => self.end(id, Some(payload)),
        }
    }

    /// Takes a script out, runs its guards, and keeps its panics for the end of the tick.
    fn end(&mut self, id: ScriptId, panic: Option<Payload>) {
        let Some(mut script) = self.scripts.remove(id) else {
            return;
        };
        self.schedule.set_alarm(id, &mut script.alarm, Alarm::NONE);
        script.update(self.present, self.clock_version);
        let entered = script.enter();
        // The guards' closures can read the clock.
        script.scope.set_clock(script.this_frame.present);
        let late_panic = lend(&mut self.orders, || {
            catch(|| script.context.end_state_from_outside())
        })
        .err();
        drop(entered);
        if let Some(payload) = panic.or(late_panic) {
            self.note_failure(&script, payload);
        }
    }

    #[cold]
    fn note_failure(&mut self, script: &Script<S>, payload: Payload) {
        let name = catch(|| script.name()).unwrap_or_else(|_| script.id().to_string());
        let mut reports = script.context.panics.take();
        let cause = PanicReport::new(&*payload, None, self.site, Vec::new());
        // The runtime has not seen what happened outside a coroutine, as in a filter.
        if !reports.iter().any(|it| it.message() == cause.message()) {
            reports.insert(0, cause);
        }
        self.failures.reports.extend(reports.iter().map(|report| {
            let name = report
                .name()
                .map_or(name.clone(), |own| format!("{name} > {own}"));
            let (message, scopes) = (report.message().to_owned(), report.scopes().to_vec());
            PanicReport::new(&message, Some(name.into()), report.spawned_at(), scopes)
        }));
        self.failures.first.get_or_insert(payload);
    }
}

/// Orders.
impl<S: Saveable> Scripts<S> {
    /// Applies those that have been given so far. What guards order meanwhile comes later.
    #[inline]
    fn apply_orders(&mut self) {
        for _ in 0..self.orders.queue.len() {
            if let Some(order) = self.orders.queue.pop_front() {
                self.apply(order);
            }
        }
    }

    fn apply(&mut self, order: Order<S::Event>) {
        match order {
            Order::Start => {
                if let Some((id, state)) = self.orders.starting.pop_front() {
                    (self.scripts).push(id, Script::new(id, state, &self.executor, self.site));
                    self.schedule.visit_next_round(id);
                }
            }
            Order::Broadcast(event) => {
                for id in self.scripts.iter().map(|it| it.id()).collect::<Vec<_>>() {
                    match catch(|| event.clone()) {
                        Ok(event) => self.command(id, Command::Send(event)),
                        Err(payload) => self.end(id, Some(payload)),
                    }
                }
            }
            Order::To(id, command) => self.command(id, command),
        }
    }

    fn command(&mut self, id: ScriptId, command: Command<S::Event>) {
        let Some(script) = self.scripts.get_mut(id) else {
            return;
        };
        // This frame's reading must come from the old pace.
        script.update(self.present, self.clock_version);
        let (mut scale, mut is_paused) = (script.clock.scale(), script.clock.is_paused());
        match command {
            Command::Stop => return self.end(id, None),
            Command::Send(event) => {
                script.unread.push_back(event);
                // If nobody wants it, a script that can read it now is as it was.
                if !is_paused && script.main.is_some() {
                    return self.schedule.visit_next_round(id);
                }
            }
            Command::SetPaused(pauses) => is_paused = pauses,
            Command::SetTimeScale(new) => scale = new,
            Command::SetSkipping(skips) => {
                let skips = skips && script.scope.node().skip_holds() == 0;
                script.context.is_skipping.set(skips);
                self.skipping.extend(skips.then_some(id));
            }
        }
        script.clock.set(self.present, scale, is_paused);
        script.note_change();
        script.file(&mut self.schedule, self.present, self.clock_version);
        self.schedule.visit_next_round(id);
    }
}

/// Skips.
impl<S: Saveable> Scripts<S> {
    /// The scripts take turns, a frame with work each, and their orders apply after each round.
    #[cold]
    fn run_extra_frames(&mut self, report: &mut TickReport) {
        let mut left = MOST_EXTRA_RESUMES;
        let mut ids = Vec::new();
        loop {
            let is_skipping = |script: &Script<S>| script.context.is_skipping.get();
            (self.skipping).retain(|id| self.scripts.get(*id).is_some_and(|it| is_skipping(it)));
            ids.clear();
            ids.extend(&self.skipping);
            let (left_before, mut resumed) = (left, report.resumed);
            for &id in &ids {
                if left != 0 && self.run_extra_frame(id, report) {
                    left = left.saturating_sub((report.resumed - resumed).max(1));
                    resumed = report.resumed;
                }
            }
            if left == left_before {
                return;
            }
            self.follow_orders(report);
            left = left.saturating_sub(report.resumed - resumed);
        }
    }

    /// Returns false if no frame would bring the script work.
    fn run_extra_frame(&mut self, id: ScriptId, report: &mut TickReport) -> bool {
        loop {
            let Some(script) = self.scripts.get_mut(id) else {
                return false;
            };
            let work = script.all_work();
            let frames = script.clock.extra_frames_to(self.present, &work);
            let Some(frames) = frames.filter(|_| script.context.is_skipping.get()) else {
                return false;
            };
            script.update(self.present, self.clock_version);
            script.this_frame.present = script.clock.anchor(self.present, frames);
            script.this_frame.returns = 0;
            script.is_awake = true;
            script.note_change();
            let (present, resumed) = (script.this_frame.present, report.resumed);
            self.visit(id, Due::WaitsAndUntils, report);
            // A deadline may have been told early, and how early is not the same after a load.
            let was_early = |script: &Script<S>| script.journaled != present;
            if work.is_ready
                || report.resumed != resumed
                || !self.scripts.get(id).is_some_and(|script| was_early(script))
            {
                return true;
            }
        }
    }
}
