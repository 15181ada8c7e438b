//! The order of a tick, a step of one scope, a flush and a phase.
//!
//! Each of those is a *run*, and has one *pass* or more: a catch-up after a pause and an extra frame
//! are passes of their own. The bounds count by the pass.

use super::bounds::note_deferred;
use super::clock::END_OF_TIME;
use super::ending::{Status, catch, end_poll, raise};
use super::executor::Phase;
use super::queue::{Job, Work};
use super::skip::extra_frames;
use super::state::run_deferred_exits;
use super::tree::Cover;
use super::world::{REAL, ROOT, Until, World, world};
use crate::coverage::Feature;
use std::collections::{BTreeMap, BTreeSet};
use std::task::Context;

/// More waits than this in one place count as a crowd.
const CROWD: usize = 128;

#[derive(Clone, Copy, Default)]
pub struct TickReport {
    pub resumed: usize,
    pub finished: usize,
    pub deferred: usize,
    pub invalid_dt: bool,
    pub skips_given_up: usize,
}

#[derive(Default)]
pub struct Run {
    pub report: TickReport,
    pub deferred: BTreeSet<usize>,
    pub held_over: Vec<usize>,
    /// How many waits and combinators have ended at once. Each weighs as much as a resume in a skip.
    pub ended_at_once: usize,
    /// The scopes whose clocks the extra frame that is going on has moved.
    pub hurrying: Vec<usize>,
    /// The last pass has ended and the next has not begun, as while an engine is called.
    pub is_between_passes: bool,
    pub pass: Pass,
}

#[derive(Default)]
pub struct Pass {
    /// The depth of each coroutine that it spawned.
    pub depths: BTreeMap<usize, u32>,
    /// The depth of the coroutine that step 4 is resuming, or 0.
    pub depth: u32,
    /// How many resumes of each coroutine count toward the limit.
    pub limited_resumes: BTreeMap<usize, u32>,
}

impl World {
    pub fn run(&mut self) -> &mut Run {
        self.run.as_mut().expect("a run is in progress")
    }
}

pub fn tick(dt: Option<u128>) -> TickReport {
    run(|| {
        catch_up(Cover::default());
        let dt = world(|w| {
            // Neither real time nor game time may overflow. The clocks of scopes stop instead.
            let fits =
                |&dt: &u128| has_room(w, REAL, dt) && (!w.may_run(ROOT) || has_room(w, ROOT, dt));
            let dt = dt.filter(fits);
            start_frame(w, dt);
            w.real_delta = w.clock(REAL).delta();
            w.budget.spent = 0;
            dt
        });
        whole_frame(dt);
    })
}

pub fn tick_scope(top: usize, dt: Option<u128>) -> TickReport {
    if world(|w| w.scopes[top].closed) {
        return TickReport::default();
    }
    let is_manual = world(|w| w.scopes[top].is_manual);
    Feature::PauseOverridden.reach_if(!is_manual && world(|w| w.is_paused(top)));
    let overridden = if is_manual { REAL } else { top };
    run(|| {
        let real_delta = world(|w| std::mem::take(&mut w.real_delta));
        catch_up(Cover { top, overridden });
        let has_frame = world(|w| {
            let dt = dt.filter(|&dt| has_room(w, top, dt));
            w.run().report.invalid_dt = dt.is_none();
            Feature::PausedManualStep.reach_if(w.is_paused(top));
            if !w.scopes[top].closed {
                start_frame(w, dt);
            }
            !w.scopes[top].closed && !w.is_paused(top)
        });
        if has_frame {
            whole_frame(dt);
        } else {
            run_ready(chores(true));
        }
        world(|w| w.real_delta = real_delta);
    })
}

/// A flush, after the turns of a phase if there is one.
pub fn flush(phase: Option<Phase>) -> TickReport {
    run(|| {
        begin_pass(Cover::default());
        let step_3 = chores(true);
        let until = phase.map(Until::Phase);
        while let Some(stamp) = first_in_line(until, step_3) {
            take_turn(stamp);
        }
        run_ready(step_3);
    })
}

fn run(passes: impl FnOnce()) -> TickReport {
    world(|w| w.run = Some(Run::default()));
    passes();
    let report = world(|w| {
        let run = w.run.take().expect("a run is in progress");
        w.cover = Cover::default();
        for id in run.held_over {
            w.coroutines[id].is_woken = false;
            w.wake(id);
        }
        TickReport {
            deferred: run.deferred.iter().filter(|&&id| w.is_alive(id)).count(),
            ..run.report
        }
    });
    raise();
    report
}

/// Those who were held over go first.
pub fn begin_pass(cover: Cover) {
    world(|w| {
        w.cover = cover;
        w.sort_out_for_pass();
        w.passes += 1;
        w.run().is_between_passes = false;
        let held_over = std::mem::take(&mut w.run().held_over).into_iter();
        let (first, others): (Vec<_>, _) = held_over.partition(|&id| w.may_resume(id));
        let first: Vec<_> = first
            .into_iter()
            .map(|id| Job {
                stamp: 0,
                ..w.job(Work::Resume(id))
            })
            .collect();
        w.queue.ready.splice(..0, first);
        (w.run().held_over, w.run().pass) = (others, Pass::default());
    });
}

/// Begins the pass of a frame. Overdue work runs first, with all that it wakes, in a pass of its own.
pub fn catch_up(cover: Cover) {
    begin_pass(cover);
    if world(|w| w.has_overdue()) {
        Feature::CatchUp.reach();
        let queued = world(|w| std::mem::take(&mut w.queue.ready));
        run_ready(0);
        world(|w| {
            let requeue = |job| Job {
                stamp: w.stamp(),
                ..job
            };
            w.queue.ready = queued.into_iter().map(requeue).collect();
        });
        begin_pass(cover);
    }
}

fn has_room(w: &World, scope: usize, dt: u128) -> bool {
    let (step, _) = w.clock(scope).scaled(dt, w.scopes[scope].own_scale());
    dt.max(u128::from(w.clock(scope).now) + step) <= END_OF_TIME.into()
}

fn start_frame(w: &mut World, dt: Option<u128>) {
    w.run().report.invalid_dt = dt.is_none();
    w.give_frames(1, dt.unwrap_or(0));
}

/// Returns the stamp up to which what is queued belongs to step 3.
pub fn chores(takes_remote_wakes: bool) -> u64 {
    let inbox =
        world(|w| takes_remote_wakes.then(|| std::mem::take(&mut *w.inbox.lock().unwrap())));
    run_deferred_exits();
    world(|w| {
        for id in inbox.into_iter().flatten() {
            Feature::WakeFromOtherThread.reach_if(w.is_alive(id));
            w.wake(id);
        }
        w.run().pass.depths.clear();
        w.stamp()
    })
}

fn whole_frame(dt: Option<u128>) {
    let began = world(|w| w.stamp());
    frame(true);
    extra_frames(dt.unwrap_or(0));
    let mut is_first = true;
    while let Some(stamp) = first_in_line(Some(Until::Budget), began) {
        if !std::mem::take(&mut is_first) && !world(|w| w.budget.is_left()) {
            break;
        }
        Feature::BudgetTurn.reach();
        take_turn(stamp);
    }
    run_ready(0);
}

/// The chores and steps 0 to 4, once the clocks have moved.
pub fn frame(takes_remote_wakes: bool) {
    let (frame_waits, timers) = world(|w| (due_frame_waits(w), due_timers(w)));
    let step_3 = chores(takes_remote_wakes);
    while let Some(job) = next_job(|job| job.is_delayed && job.stamp <= step_3) {
        Feature::DelayedWake.reach();
        run_job(job.work, false);
    }
    world(|w| {
        let due = w
            .waits
            .iter_mut()
            .filter(|(stamp, _)| frame_waits.contains(stamp));
        due.for_each(|(_, wait)| wait.is_ready = true);
    });
    for stamp in [frame_waits, timers].concat() {
        run_overdue();
        run_job(Work::Turn(stamp), false);
    }
    run_ready(step_3);
}

fn come_up(w: &mut World, stamp: u64, clock: usize) {
    let frame = w.clock(clock).frame;
    let wait = w.waits.get_mut(&stamp).expect("the wait is alive");
    (wait.came_up, wait.frame) = (true, frame);
}

fn due_frame_waits(w: &mut World) -> Vec<u64> {
    let (mut due, mut clocks) = (Vec::new(), Vec::new());
    for stamp in w.waiting(|_| true) {
        if let Until::Frame { clock, frame } = w.waits[&stamp].until {
            clocks.push(clock);
            if frame <= w.clock(clock).frame {
                come_up(w, stamp, clock);
                due.push(stamp);
            }
        }
    }
    Feature::CrowdOfFrameWaits.reach_if(has_crowd(clocks));
    due
}

fn due_timers(w: &mut World) -> Vec<u64> {
    let (mut due, mut clocks) = (Vec::new(), Vec::new());
    for stamp in w.waiting(|_| true) {
        if let Until::Time { clock, deadline } = w.waits[&stamp].until {
            clocks.push(clock);
            if deadline <= w.clock(clock).now.into() && w.scopes[clock].moved_in == w.passes {
                come_up(w, stamp, clock);
                due.push((w.clock(clock).moment(deadline), stamp));
            }
        }
    }
    if clocks.len() > CROWD {
        let timed_scopes = BTreeSet::from_iter(&clocks).into_iter();
        let parents = timed_scopes.filter_map(|&scope| w.scopes[scope].parent);
        Feature::CrowdOfTimedScopes.reach_if(has_crowd(parents.collect()));
        Feature::CrowdOfTimers.reach_if(has_crowd(clocks));
    }
    // The sort is stable, so ties stay in the order they began.
    due.sort_by(|((a, a_step), _), ((b, b_step), _)| (a * b_step).cmp(&(b * a_step)));
    due.into_iter().map(|(_, stamp)| stamp).collect()
}

fn has_crowd(mut places: Vec<usize>) -> bool {
    places.sort_unstable();
    let mut groups = places.chunk_by(|a, b| a == b);
    groups.any(|group| group.len() > CROWD)
}

/// The first waiter for a phase or the budget that may run, of those that began before a stamp.
fn first_in_line(line: Option<Until>, before: u64) -> Option<u64> {
    run_overdue();
    world(|w| {
        let mut waiters = w.waiting(|until| Some(until) == line).into_iter();
        waiters.find(|&stamp| stamp < before && w.blocker(Work::Turn(stamp)).is_none())
    })
}

/// Overdue work goes before anything else.
fn run_overdue() {
    while let Some(work) = world(|w| w.next_overdue()) {
        Feature::OverdueInMidRun.reach_if(world(|w| w.run().report.resumed > 0));
        run_job(work, true);
    }
}

fn next_job(test: impl Fn(&Job) -> bool) -> Option<Job> {
    run_overdue();
    world(|w| {
        let index = w.queue.ready.iter().position(test)?;
        Some(w.queue.ready.remove(index))
    })
}

/// Steps 3 and 4. What was queued up to the stamp `step_3` does not count toward the limit.
pub fn run_ready(step_3: u64) {
    while let Some(job) = next_job(|_| true) {
        run_job(job.work, step_3 == 0 || job.stamp > step_3);
    }
}

fn run_job(work: Work, is_limited: bool) {
    if world(|w| !w.is_live(work) || w.keep_if_blocked(work)) {
        return;
    }
    match work {
        Work::Turn(stamp) => take_turn(stamp),
        Work::Resume(id) if is_limited && !world(|w| count_or_hold_over(w, id)) => {}
        Work::Resume(id) => {
            world(|w| w.coroutines[id].is_woken = false);
            resume(id);
            world(|w| w.run().pass.depth = 0);
        }
    }
}

/// Returns whether the coroutine may be resumed.
fn count_or_hold_over(w: &mut World, id: usize) -> bool {
    let limit = w.resume_limit;
    let pass = &mut w.run().pass;
    let depth = pass.depths.get(&id).copied().unwrap_or(0);
    let resumes = pass.limited_resumes.entry(id).or_default();
    Feature::ResumeLimit.reach_if(*resumes >= limit);
    Feature::SpawnDepthLimit.reach_if(depth > limit);
    if *resumes >= limit || depth > limit {
        w.run().held_over.push(id);
        note_deferred(w, id);
        return false;
    }
    *resumes += 1;
    pass.depth = depth;
    true
}

/// Wakes a wait's waker, and resumes its coroutine at once if that leaves it queued.
fn take_turn(stamp: u64) {
    let id = world(|w| w.waits[&stamp].owner);
    let was_woken = world(|w| w.coroutines[id].is_woken);
    world(|w| w.give_turn(stamp)).wake();
    if world(|w| w.is_alive(id) && w.may_resume(id) && w.coroutines[id].is_woken) {
        if !was_woken {
            world(|w| {
                w.coroutines[id].is_woken = false;
                w.queue.ready.retain(|job| job.work != Work::Resume(id));
            });
        }
        resume(id);
    }
}

fn resume(id: usize) {
    let (mut future, waker) = world(|w| {
        w.run().report.resumed += 1;
        w.resumes += 1;
        let hurrying = w.run().hurrying.clone();
        let is_outside = |&scene: &usize| !w.is_within(w.coroutines[id].scope, scene);
        Feature::OutsiderInExtraFrame
            .reach_if(!hurrying.is_empty() && hurrying.iter().all(is_outside));
        w.current = Some(id);
        (w.being_polled, w.being_resumed) = (Some(id), Some(id));
        w.instant_ends = 0;
        let coroutine = &mut w.coroutines[id];
        coroutine.status = Status::Running;
        let future = coroutine.future.take().expect("it is alive");
        (future, coroutine.waker.clone())
    });
    let poll = catch(|| future.as_mut().poll(&mut Context::from_waker(&waker)));
    world(|w| {
        w.budget.stop_counting();
        w.current = None;
        (w.being_polled, w.being_resumed) = (None, None);
        w.coroutines[id].future = Some(future);
    });
    end_poll(id, poll);
}
