//! The steps of one run, and the limits that make it end.

use std::mem;
use std::rc::Rc;
use std::task::Waker;

use super::data::{Core, Expiring, Node, Task, bit};
use super::ready::{self, Reason};
use super::resume::{self, Resumer};
use super::{borrow, budget, cleanup, current, panics, route, shutdown, tree};
use crate::hint::unlikely;
use crate::raw::drain_ahead;
use crate::values::TickReport;

/// Tickets start again from 0 above this, which leaves room for the largest limit.
pub(super) const LAST_TICKET_BASE: u32 = u32::MAX / 2;

/// Lists that are empty between runs, and kept for their capacity.
#[derive(Default)]
pub(super) struct Spare {
    wakes: Vec<Waker>,
    wave: Vec<Task>,
}

pub(super) struct Steps<'a> {
    pub resumer: Resumer<'a>,
    /// The entries that have been taken from the ready queue, and the place of the first.
    wave: &'a mut Vec<Task>,
    first_place: u64,
}

/// Makes a run of `steps`, which must include [`Steps::empty_the_queue`].
#[inline(always)]
pub(super) fn run(
    root: &Rc<Node>,
    spare: &mut Spare,
    steps: impl FnOnce(&mut Steps),
) -> TickReport {
    let core = &*root.core;
    core.run.active.set(true);
    let report = current::leave(|| {
        borrow::ignoring_outer_with(core, || {
            start(core, &mut spare.wakes);
            let report = TickReport::default();
            let mut run = Steps {
                resumer: Resumer { core, report },
                first_place: ready::take_all(core, &mut spare.wave),
                wave: &mut spare.wave,
            };
            steps(&mut run);
            run.resumer.report
        })
    });
    end(root, report, &mut spare.wave)
}

fn start(core: &Core, wakes: &mut Vec<Waker>) {
    let inbox = core.pool.inbox();
    if core.ready.has_hook.get() {
        core.ready.set_should_ring(false);
        inbox.disarm();
    }
    if inbox.has_mail() {
        let parcels = inbox.collect(wakes);
        shutdown::open_parcels(core, parcels);
    }
    if !core.exits.cleanups.is_empty() {
        cleanup::run_kept(core);
    }
    wakes.drain(..).for_each(Waker::wake);
    core.run.first_id.set(core.next_id.get());
}

impl Steps<'_> {
    /// Step 1 or 2.
    #[inline(never)]
    pub fn take_turns(
        &mut self,
        slots: &mut Vec<Task>,
        near: impl Fn(&Task),
        take: impl Fn(&mut Resumer, &Core, Task),
    ) {
        let core = self.resumer.core;
        self.resumer.report.resumed += slots.len();
        drain_ahead(slots, near, |slot, _| take(&mut self.resumer, core, slot));
    }

    /// Step 3, if it has not been run yet, and step 4.
    #[inline(never)]
    pub fn empty_the_queue(&mut self) {
        let core = self.resumer.core;
        self.run_wave::<false>();
        while !core.ready.queue.is_empty() {
            self.first_place = ready::take_all(core, self.wave);
            let run = &core.run;
            let last_allowed = run.ticket_base.get() + run.limit.get();
            // A wave resumes each coroutine once at most.
            run.last_ticket
                .set(run.last_ticket.get().saturating_add(1).min(last_allowed));
            self.run_wave::<true>();
        }
        core.run.resuming.set(0);
    }

    #[inline(never)]
    fn run_wave<const IS_STEP_4: bool>(&mut self) {
        let (core, resumer) = (self.resumer.core, &mut self.resumer);
        let end = self.first_place + self.wave.len() as u64;
        resumer.report.resumed += self.wave.len();
        drain_ahead(
            self.wave,
            |_| {},
            |task, left| {
                if resume::is_plain(core, &task) {
                    let ticket = IS_STEP_4.then(|| next_ticket(core, &task));
                    if let Some(poll) = (ticket != Some(None))
                        .then(|| task.begin_poll(bit::ENDED))
                        .flatten()
                    {
                        admit(core, &task, ticket.flatten());
                        let outcome = resume::poll_and_suspend(poll, &task);
                        return resumer.follow_up(core, task, outcome);
                    }
                }
                resume_slow(resumer, task, end - left.count() as u64, IS_STEP_4);
            },
        );
    }

    /// Resumes those who were queued for budget before this tick, while some is left.
    pub fn spend_budget(&mut self, paused: &mut Vec<Task>) {
        let core = self.resumer.core;
        let queue = &core.budget.queue;
        let next = || queue.borrow_mut().pop_front();
        let mut has_resumed = false;
        while !has_resumed || budget::is_left(core) {
            let Some(slot) = next() else { break };
            if slot.expire() {
                continue;
            }
            if route::key(&slot) >= core.waits.begun_before_tick.get() {
                queue.borrow_mut().push_front(slot);
                break;
            }
            if route::is_owner_frozen(&slot) {
                paused.push(slot);
            } else {
                has_resumed = true;
                self.resumer.take_any_turn(slot, Reason::Turn);
            }
        }
        for slot in paused.drain(..).rev() {
            queue.borrow_mut().push_front(slot);
        }
    }
}

/// Sees to any entry of a wave, which had `place` in the queue.
#[cold]
#[inline(never)]
fn resume_slow(resumer: &mut Resumer, task: Task, place: u64, is_step_4: bool) {
    let core = resumer.core;
    resumer.report.resumed -= 1;
    if task.has(bit::TURN) {
        let slot = core.ready.turns.borrow_mut().pop_front();
        core.run.resuming.set(0);
        slot.into_iter()
            .for_each(|slot| resumer.take_any_turn(slot, Reason::QueuedTurn(place)));
    } else if !task.has(bit::ENDED)
        && !ready::hold_if_frozen(&task.scope, &task, Reason::QueuedWake(place))
    {
        match is_step_4.then(|| next_ticket(core, &task)) {
            Some(None) => core.run.held_over.push(task),
            ticket => {
                admit(core, &task, ticket.flatten());
                resumer.resume(task);
            }
        }
    }
}

/// The ticket for another resume in step 4, unless it has had as many as the limit.
#[inline(always)]
fn next_ticket(core: &Core, task: &Task) -> Option<u32> {
    let (run, ticket) = (&core.run, task.ticket.get());
    if unlikely(ticket > run.ticket_base.get()) {
        (ticket < run.ticket_base.get() + run.limit.get()).then(|| ticket + 1)
    } else {
        Some(run.ticket_base.get() + 1)
    }
}

#[inline(always)]
fn admit(core: &Core, task: &Task, ticket: Option<u32>) {
    task.clear(bit::QUEUED);
    if let Some(ticket) = ticket {
        task.ticket.set(ticket);
        core.run.resuming.set(task.id);
    }
}

fn end(root: &Rc<Node>, mut report: TickReport, wave: &mut Vec<Task>) -> TickReport {
    let (core, run) = (&*root.core, &root.core.run);
    // Both lists are empty. Spawns between runs get the larger, so that only one has to be large.
    core.ready.queue.edit(|queue| {
        if queue.capacity() < wave.capacity() {
            mem::swap(queue, wave);
        }
    });
    if !run.held_over.is_empty() || !run.deferred.is_empty() {
        report.deferred = requeue_deferred(core);
    }

    run.depths.borrow_mut().clear();
    if run.last_ticket.get() > LAST_TICKET_BASE {
        restart_tickets(root);
    }
    run.ticket_base.set(run.last_ticket.get());
    if core.ready.has_hook.get() {
        let work_is_left = !core.ready.queue.is_empty() || core.exits.has_new_cleanup.get();
        core.ready.set_should_ring(!work_is_left);
        panics::keep_panic_of(core, || core.pool.inbox().arm(work_is_left));
    }
    run.active.set(false);
    core.panics.first_is_stray.set(false);
    panics::raise_due(core);
    report
}

/// Queues those who were held over, and returns how many coroutines were deferred in either way.
#[cold]
fn requeue_deferred(core: &Core) -> usize {
    core.run.held_over.edit(|held_over| {
        for task in held_over.drain(..) {
            task.clear(bit::QUEUED);
            ready::schedule(&task);
            core.run.deferred.push(task);
        }
    });
    let (tick, runaways) = &mut *core.run.runaways.borrow_mut();
    if mem::replace(tick, core.tick.get()) != core.tick.get() {
        runaways.clear();
    }
    let count = core.run.deferred.edit(|deferred| {
        deferred.retain(|task| !task.has(bit::ENDED));
        deferred.sort_unstable_by_key(|task| task.id);
        deferred.dedup();
        let count = deferred.len();
        runaways.extend(deferred.drain(..).map(|task| task.coroutine_id()));
        count
    });
    runaways.sort_unstable();
    runaways.dedup();
    count
}

#[cold]
fn restart_tickets(root: &Rc<Node>) {
    let tasks = tree::tasks_of(&root.subtree(|_| true));
    tasks.iter().for_each(|task| task.ticket.set(0));
    root.core.run.last_ticket.set(0);
}
