//! One tick or flush of `Scripts`: its rounds of visits, and how a script ends.

use std::rc::Rc;
use std::{mem, slice};

use crate::raw::Payload;
use crate::runtime::manual::ManualExecutor;
use crate::save::Saveable;
use crate::save::clock::{Alarm, FRAME_LIMIT, Moment};
use crate::save::id::ScriptId;
use crate::save::scheduler::Scripts;
use crate::save::scheduler::host::EndedScript;
use crate::save::scheduler::schedule::Schedule;
use crate::save::scheduler::skips::Skips;
use crate::save::script::context::Playback;
use crate::save::script::lone_closure::Called;
use crate::save::script::play::{Outcome, Tally};
use crate::save::script::registry::AnyWatcher;
use crate::save::script::{Script, ThisFrame, catch, enter_any_script};
use crate::state::lend;
use crate::time::Dt;
use crate::values::{PanicReport, Site};

/// How many more rounds may follow a frame's first round, to apply the orders that scripts give.
const ROUND_LIMIT: u32 = 64;

/// Which scripts have a new frame in a round.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Round {
    /// The first round of a tick: all scripts.
    OfFrame,
    /// The first round of a skip's extra frame: the scripts whose clocks that frame moves.
    OfExtraFrame,
    /// A round of a flush, or one that follows orders or joins: no script.
    Later,
}

impl<S: Saveable> Script<S> {
    /// Resets `this_frame` if the clock of `Scripts` has moved since the field was last set.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn refresh_this_frame(&mut self, outer: Moment, clock_version: u64) {
        if self.this_frame.clock_version != clock_version {
            self.this_frame = ThisFrame {
                clock_version,
                present: self.clock.read(outer),
                returns: 0,
                is_listed_for_next: false,
            };
        }
    }

    /// Whether the script needs a visit in its very next frame. Besides the work of its coroutines, this
    /// counts a state that has yet to begin, unread events, and waits that are looked at in each frame.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn needs_next_frame(&self) -> bool {
        self.work.is_ready
            || self.context.registry.has_watchers()
            || self.main.is_none()
            || !self.unread.is_empty()
    }

    /// Whether the scheduler must do more after a visit in which the script has run and has not
    /// ended. That is so if the script has begun a `cx.join`, has ended a skip, or has left events
    /// unread. Too many unread events are a storm: see `apply.rs`.
    #[inline]
    fn has_news(&self) -> bool {
        self.context.registry.has_newly_joined()
            || self.has_stopped_skip()
            || !self.unread.is_empty()
    }

    /// Whether the script's own code has just ended the skips of the script and of its ancestors.
    #[inline]
    fn has_stopped_skip(&self) -> bool {
        self.is_in_scene && !self.context.is_skipping.get()
    }

    /// Lists the script for the next frame, or sets its alarm. A paused script gets neither.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn reschedule(
        &mut self,
        schedule: &mut Schedule,
        outer: Moment,
        clock_version: u64,
    ) {
        self.refresh_this_frame(outer, clock_version);
        let id = self.id();
        let alarm = match self.clock.is_paused() {
            true => Some(Alarm::NONE),
            false if self.needs_next_frame() => None,
            false => Some(self.clock.alarm_for(&self.work)).filter(|it| !it.has_arrived(outer)),
        };
        schedule.set_alarm(id, &mut self.alarm, alarm.unwrap_or(Alarm::NONE));
        if alarm.is_none() {
            self.list_for_next_frame(id, schedule);
        }
    }

    /// Lists the script, whose id is `id`, for the next frame, unless it is listed already.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn list_for_next_frame(&mut self, id: ScriptId, schedule: &mut Schedule) {
        if !mem::replace(&mut self.this_frame.is_listed_for_next, true) {
            schedule.visit_next_frame(id);
        }
    }
}

/// The parts of `Scripts` that a *full visit* needs, which is one that calls [`Script::visit`]. (A
/// script whose only work is one `cx.each_frame` or `cx.tween` usually just has that closure
/// called.) The queue of orders is not here, because it is lent to the scripts during visits.
struct Visitor<'a, S: Saveable> {
    executor: &'a mut ManualExecutor,
    schedule: &'a mut Schedule,
    skips: &'a mut Skips<S::World>,
    tally: &'a mut Tally,
    round: Round,
    playback: Playback,
    is_flushing: bool,
    /// What the clock of `Scripts` shows, and the `clock_version` of that reading.
    outer: Moment,
    clock_version: u64,
}

impl<S: Saveable> Visitor<'_, S> {
    /// Gives the running script a full visit, and schedules its next one. Returns the outcome if
    /// the script has ended or [`Script::has_news`]. `woken` is as in [`Script::visit`].
    #[inline(never)]
    fn visit(&mut self, script: &mut Script<S>, woken: Option<Rc<AnyWatcher>>) -> Option<Outcome> {
        // `is_late` means that `load_anyway` may have left the script with waits that are already
        // due. Those waits must not end in a flush, which moves no clock.
        if script.is_late && self.is_flushing {
            return None;
        }
        self.skips.bring_up_to_date(script, self.outer);
        script.context.playback.set(self.playback);
        let is_new_frame = self.round == Round::OfFrame
            || self.round == Round::OfExtraFrame && script.hurry.is_some();
        let outcome = script.visit(self.executor, self.tally, is_new_frame, woken);
        if outcome == Outcome::Ended {
            return Some(outcome);
        }
        script.reschedule(self.schedule, self.outer, self.clock_version);
        self.skips.reschedule(script, self.outer);
        if outcome == Outcome::Slept {
            return None;
        }
        self.skips.note_change(script);
        script.has_news().then_some(outcome)
    }
}

impl<S: Saveable> Scripts<S> {
    /// Runs one tick. The world must be lent. `dt` is `None` if the host gave an invalid value.
    pub(super) fn run_frame(&mut self, dt: Option<Dt>, tally: &mut Tally) {
        self.executor.forget_runaways();
        self.stop_orphans();
        self.apply_orders(tally);
        let after = |(nanos, seconds)| {
            let next = self.present.after(1, 0, nanos, seconds);
            next.filter(|next| next.frame <= FRAME_LIMIT)
        };
        let moved = dt.and_then(after);
        tally.report.invalid_dt = moved.is_none();
        self.set_present(moved.or_else(|| after((0, 0.0))).unwrap_or(self.present));
        self.schedule.begin_frame(self.present);
        self.run_round(Round::OfFrame, tally);
        self.run_later_rounds(tally);
        if self.skips.may_hurry() {
            self.run_extra_frames(tally);
        }
    }

    /// Runs one flush. The world must be lent.
    pub(super) fn run_flush(&mut self, tally: &mut Tally) {
        self.stop_orphans();
        self.apply_orders(tally);
        // A flush must visit the scripts that have yet to begin, and those with unread events. A
        // load lists such scripts only for the next frame, so the flush uses that list too.
        self.schedule.begin_flush();
        self.is_flushing = true;
        self.run_round(Round::Later, tally);
        self.run_later_rounds(tally);
        self.is_flushing = false;
    }

    /// Ends a tick or a flush.
    pub(super) fn finish_run(&mut self, tally: &mut Tally) {
        if !self.orders.halted.is_empty() {
            self.end_halted();
        }
        self.report_storm();
        self.orders.shrink();
        tally.report.deferred += self.orders.queue().len() + self.joins.ended_count();
        self.set_present(self.present.at_rest());
    }

    #[inline]
    pub(super) fn set_present(&mut self, present: Moment) {
        self.present = present;
        self.clock_version += 1;
    }

    /// Whether orders or ended joins are waiting for a round that this tick can give them.
    #[inline]
    pub(super) fn needs_round(&self, tally: &Tally) -> bool {
        self.can_apply_orders(tally) || self.joins.ended_count() != 0
    }

    /// Applies the orders that scripts have given and visits the affected scripts, until nothing is
    /// left or the limit is reached.
    #[inline]
    pub(super) fn run_later_rounds(&mut self, tally: &mut Tally) {
        let mut rounds = 0;
        while self.needs_round(tally) {
            // A script ends only once. So a round that only tells joiners of new ends does not
            // count toward the limit, and a chain of a thousand joins ends in one tick.
            let has_orders = rounds < ROUND_LIMIT && self.can_apply_orders(tally);
            if has_orders || !self.joins.has_new_end() {
                if rounds == ROUND_LIMIT {
                    return;
                }
                rounds += 1;
                self.apply_orders(tally);
            }
            self.run_round(Round::Later, tally);
        }
    }

    #[inline]
    pub(super) fn run_round(&mut self, round: Round, tally: &mut Tally) {
        match round {
            Round::OfExtraFrame => self.visit_all::<true>(round, tally),
            Round::OfFrame | Round::Later => self.visit_all::<false>(round, tally),
        }
    }

    /// Visits the scripts of one round.
    ///
    /// `IS_EXTRA_FRAME` says whether `round` is [`Round::OfExtraFrame`]. It is a constant, so that the
    /// loop of an ordinary frame has none of the code for skips.
    #[inline(never)]
    fn visit_all<const IS_EXTRA_FRAME: bool>(&mut self, round: Round, tally: &mut Tally) {
        self.tell_joiners();
        let mut ids = mem::take(&mut self.round);
        self.schedule.take_round(&mut ids);
        let mut left = ids.iter();
        loop {
            if !self.orders.halted.is_empty() {
                self.end_halted();
            }
            let news = self.visit_until_one_has_news::<IS_EXTRA_FRAME>(&mut left, round, tally);
            let Some(result) = news else {
                break;
            };
            self.pass_on_news(ids[ids.len() - left.len() - 1], result);
        }
        self.round = ids;
    }

    /// Visits scripts from `ids`, until the visit to one of them has news for the rest of `Scripts`: the
    /// script has ended, has panicked, has halted a script, or [`Script::has_news`].
    /// Returns the result of that visit, or `None` once all have been visited.
    ///
    /// Most visits have no news. So the orders are lent, and panics are caught, once for many visits.
    #[inline]
    fn visit_until_one_has_news<const IS_EXTRA_FRAME: bool>(
        &mut self,
        ids: &mut slice::Iter<ScriptId>,
        round: Round,
        tally: &mut Tally,
    ) -> Option<Result<Outcome, Payload>> {
        let (outer, clock_version) = (self.present, self.clock_version);
        let mut visitor = Visitor {
            executor: &mut self.executor,
            schedule: &mut self.schedule,
            skips: &mut self.skips,
            tally,
            round,
            playback: self.playback,
            is_flushing: self.is_flushing,
            outer,
            clock_version,
        };
        let visit_each = || {
            let _entered = enter_any_script();
            for &id in ids {
                let Some(script) = self.scripts.get_mut(id).map(|script| &mut **script) else {
                    continue;
                };
                if script.clock.is_paused() {
                    continue;
                }
                script.refresh_this_frame(outer, clock_version);
                script.context.switch_to();
                let has_new_frame = match IS_EXTRA_FRAME {
                    true => script.hurry.is_some(),
                    false => round == Round::OfFrame && script.hurry.is_none(),
                };
                if IS_EXTRA_FRAME {
                    visitor.skips.bring_up_to_date(script, outer);
                }
                let called = match has_new_frame {
                    true => script.call_lone_closure(),
                    false => Called::No,
                };
                visitor.tally.work += usize::from(!matches!(called, Called::No));
                let news = match called {
                    Called::AndGoesOn => {
                        script.list_for_next_frame(id, visitor.schedule);
                        if IS_EXTRA_FRAME {
                            visitor.skips.list_for_next_extra_frame(script);
                        }
                        None
                    }
                    Called::AndEnded(watcher) => visitor.visit(script, Some(watcher)),
                    Called::No => visitor.visit(script, None),
                };
                if news.is_some() || script.context.has_called_halt.get() {
                    script.context.has_called_halt.set(false);
                    return news.or(Some(Outcome::Slept));
                }
            }
            None
        };
        lend(&mut self.orders, || catch(visit_each)).transpose()
    }

    /// Finishes a visit to script `id` that has had news.
    #[inline(never)]
    fn pass_on_news(&mut self, id: ScriptId, result: Result<Outcome, Payload>) {
        let Some(script) = self.scripts.get_mut(id) else {
            return;
        };
        let has_stopped_skip = script.has_stopped_skip();
        if matches!(result, Ok(Outcome::Ran)) {
            self.orders.is_storm |= script.drop_storm();
            let joined = script.context.registry.take_newly_joined();
            self.add_joins(id, joined);
        }
        if has_stopped_skip {
            self.stop_skips_around(id);
        }
        match result {
            Ok(Outcome::Slept | Outcome::Ran) => {}
            Ok(Outcome::Ended) => self.end(id, None),
            Err(payload) => self.end(id, Some(payload)),
        }
    }

    /// Ends a script, and then its descendants in the order of their ids.
    pub(super) fn end(&mut self, id: ScriptId, panic: Option<Payload>) {
        self.check_scenes_around(id);
        let descendants = self.family.descendants(id);
        self.end_alone(id, panic);
        for id in descendants {
            self.end_alone(id, None);
        }
    }

    /// Removes a script, runs its guards, and stores its panics for the end of the tick.
    pub(super) fn end_alone(&mut self, id: ScriptId, panic: Option<Payload>) {
        let Some(mut script) = self.scripts.remove(id) else {
            return;
        };
        script.refresh_this_frame(self.present, self.clock_version);
        self.skips.remove(&mut script, self.present);
        self.schedule.set_alarm(id, &mut script.alarm, Alarm::NONE);
        self.family.remove(script.controls.parent, id);
        self.note_end(id);
        script.context.playback.set(self.playback);
        let entered = script.enter();
        // The guards' closures can read the clock.
        script.context.scope.set_clock(script.this_frame.present);
        let late_panic = lend(&mut self.orders, || {
            catch(|| script.context.end_state_from_outside())
        })
        .err();
        drop(entered);
        let panic = (panic.or(late_panic)).map(|it| (self.reports_of(&script, &it), it));
        if let Some(ended) = &mut self.ended {
            let root = script.context.root.get();
            ended.push(EndedScript { id, root, panic });
        } else if let Some((reports, payload)) = panic {
            self.failures.reports.extend(reports);
            self.failures.first.get_or_insert(payload);
        }
    }

    /// The reports of the panics of a script that has ended. The first panic had this `payload`.
    #[cold]
    fn reports_of(&self, script: &Script<S>, payload: &Payload) -> Vec<PanicReport> {
        let name = catch(|| script.name()).unwrap_or_else(|_| script.id().to_string());
        let mut reports = script.context.panics.take();
        let cause = PanicReport::new(&**payload, None, self.site, Vec::new());
        // The runtime reports only panics inside coroutines. A panic in an event filter, for
        // example, has no report yet.
        if !reports.iter().any(|it| it.message() == cause.message()) {
            reports.insert(0, cause);
        }
        let with_script_name = |report: &PanicReport| {
            let name = report
                .name()
                .map_or(name.clone(), |own| format!("{name} > {own}"));
            let (message, scopes) = (report.message().to_owned(), report.scopes().to_vec());
            PanicReport::new(&message, Some(name.into()), report.spawned_at(), scopes)
        };
        reports.iter().map(with_script_name).collect()
    }

    /// Stores a panic that belongs to no script, for the end of the tick.
    #[cold]
    pub(super) fn note_failure_at(&mut self, site: Site, payload: Payload) {
        (self.failures.reports).push(PanicReport::new(&*payload, None, site, Vec::new()));
        self.failures.first.get_or_insert(payload);
    }
}
