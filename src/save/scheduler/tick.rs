//! One tick of `Scripts`: orders, rounds of visits, and the extra frames of skips.

use std::mem;

use crate::raw::Payload;
use crate::runtime::manual::Work;
use crate::save::Saveable;
use crate::save::clock::{Alarm, FRAME_LIMIT, Moment};
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Order};
use crate::save::scheduler::Scripts;
use crate::save::scheduler::schedule::Schedule;
use crate::save::script::play::{Due, Life, Visit};
use crate::save::script::{Script, ThisFrame, catch};
use crate::state::lend;
use crate::time::Dt;
use crate::values::{PanicReport, TickReport};

/// How many more rounds may follow a frame's first round, to apply the orders that scripts give.
const ROUND_LIMIT: u32 = 64;

/// A tick begins no more extra frames once its extra frames have made this many resumes.
const EXTRA_RESUME_LIMIT: usize = 100_000;

impl<S: Saveable> Script<S> {
    /// Resets `this_frame` if the clock of `Scripts` has moved since the field was last set.
    #[inline]
    fn refresh_this_frame(&mut self, outer: Moment, clock_version: u64) {
        if self.this_frame.clock_version != clock_version {
            self.this_frame = ThisFrame {
                clock_version,
                present: self.clock.read(outer),
                returns: 0,
                is_listed_for_next: false,
            };
        }
    }

    /// When the script next needs a visit. Besides the work of its coroutines, this counts a state
    /// that has yet to begin, unread events, and waiting `cx.until`s.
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

    /// Lists the script for the next frame, or sets its alarm. A paused script gets neither.
    #[inline]
    pub(super) fn reschedule(
        &mut self,
        schedule: &mut Schedule,
        outer: Moment,
        clock_version: u64,
    ) {
        self.refresh_this_frame(outer, clock_version);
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
    /// Runs one tick. The world must be lent. `dt` is `None` if the host gave an invalid value.
    pub(super) fn run_frame(&mut self, dt: Option<Dt>) -> TickReport {
        let mut report = TickReport::default();
        self.executor.forget_runaways();
        self.apply_orders();
        let after = |(nanos, seconds)| {
            let next = self.present.after(1, 0, nanos, seconds);
            next.filter(|next| next.frame <= FRAME_LIMIT)
        };
        let moved = dt.and_then(after);
        report.invalid_dt = moved.is_none();
        self.set_present(moved.or_else(|| after((0, 0.0))).unwrap_or(self.present));
        self.schedule.begin_frame(self.present);
        self.run_round(Due::WaitsAndUntils, &mut report);
        self.follow_orders(&mut report);
        if !self.skipping.is_empty() {
            self.playback.is_in_extra_frames = true;
            self.run_extra_frames(&mut report);
            self.playback.is_in_extra_frames = false;
        }
        report.deferred += self.orders.queue.len();
        self.set_present(self.present.at_rest());
        report
    }

    #[inline]
    pub(super) fn set_present(&mut self, present: Moment) {
        self.present = present;
        self.clock_version += 1;
    }

    /// Applies the orders that scripts have given and visits the affected scripts, until no orders
    /// are left or the limit is reached.
    #[inline]
    fn follow_orders(&mut self, report: &mut TickReport) {
        for _ in 0..ROUND_LIMIT {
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

    /// Visits one script. `due` says what runs besides events, if the script is awake or its alarm
    /// has arrived.
    fn visit(&mut self, id: ScriptId, due: Due, report: &mut TickReport) {
        let Some(script) = self.scripts.get_mut(id) else {
            return;
        };
        if script.clock.is_paused() {
            return;
        }
        script.refresh_this_frame(self.present, self.clock_version);
        script.context.playback.set(self.playback);
        let may_have_work = script.is_awake || script.alarm.has_arrived(self.present);
        let due = if may_have_work { due } else { Due::Nothing };
        let visit = Visit {
            script,
            executor: &mut self.executor,
            report,
        };
        match lend(&mut self.orders, || catch(|| visit.play(due))) {
            Ok(Life::GoesOn) => {
                script.reschedule(&mut self.schedule, self.present, self.clock_version)
            }
            Ok(Life::Ended) => self.end(id, None),
            Err(payload) => self.end(id, Some(payload)),
        }
    }

    /// Removes a script, runs its guards, and stores its panics for the end of the tick.
    fn end(&mut self, id: ScriptId, panic: Option<Payload>) {
        let Some(mut script) = self.scripts.remove(id) else {
            return;
        };
        self.schedule.set_alarm(id, &mut script.alarm, Alarm::NONE);
        script.refresh_this_frame(self.present, self.clock_version);
        script.context.playback.set(self.playback);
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
        // The runtime reports only panics inside coroutines. A panic in an event filter, for
        // example, has no report yet.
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
    /// Applies the orders that are in the queue now. An order that a guard gives meanwhile waits
    /// for the next call.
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
        // Read this frame's clock now, before the command changes the script's scale or pause.
        script.refresh_this_frame(self.present, self.clock_version);
        let (mut scale, mut is_paused) = (script.clock.scale(), script.clock.is_paused());
        match command {
            Command::Stop => return self.end(id, None),
            Command::Send(event) => {
                script.unread.push_back(event);
                // The script will read the event in the next round. If no listener wants the event,
                // the script is unchanged, so its cached save stays valid.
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
        script.reschedule(&mut self.schedule, self.present, self.clock_version);
        self.schedule.visit_next_round(id);
    }
}

/// Skips.
impl<S: Saveable> Scripts<S> {
    /// Gives each skipping script, in the order of ids, its next frame that has work. Then applies
    /// the orders that the scripts gave, and repeats.
    #[cold]
    fn run_extra_frames(&mut self, report: &mut TickReport) {
        let mut left = EXTRA_RESUME_LIMIT;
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

    /// Moves a script's clock to its next frame that has work, and visits the script. Returns false
    /// if no frame would bring work.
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
            script.refresh_this_frame(self.present, self.clock_version);
            script.this_frame.present = script.clock.anchor(self.present, frames);
            script.this_frame.returns = 0;
            script.is_awake = true;
            script.note_change();
            let (present, resumed) = (script.this_frame.present, report.resumed);
            self.visit(id, Due::WaitsAndUntils, report);
            // The timer wheel gives only a lower bound for a far deadline, so this frame may have
            // been empty. The bound can differ after a load, so an empty frame must not count as
            // the script's share of the round.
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
