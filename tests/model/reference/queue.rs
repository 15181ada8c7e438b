//! The work that is ready, and what a pause does to it.

use super::world::{REAL, Until, World};
use crate::coverage::Feature;

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Resume(usize),
    Turn(u64),
}

#[derive(Clone, Copy)]
pub struct Job {
    pub work: Work,
    /// When it was queued or kept.
    pub stamp: u64,
    /// It belongs to a frame that its scope has already had.
    pub is_overdue: bool,
    /// A pause, or its scope's being manual, has made it miss a run.
    pub is_delayed: bool,
    /// The last pass that had begun when it was kept, if that was under a pause.
    pub paused_in: Option<u64>,
    /// The pass that was about to do it when its scope was stopped, or else 0.
    pub interrupted_in: u64,
}

#[derive(Default)]
pub struct Queue {
    pub ready: Vec<Job>,
    /// What a pause holds back, or what has to wait for a run that covers it, with the scope in
    /// question.
    kept: Vec<(Job, usize)>,
    /// The overdue jobs that have been released.
    overdue: Vec<Job>,
    /// The last pass that did one.
    pub overdue_in: u64,
}

impl Queue {
    #[cfg(debug_assertions)]
    pub fn wakes_of(&self, id: usize) -> usize {
        let kept = self.kept.iter().map(|(job, _)| job);
        let jobs = kept.chain(&self.ready).chain(&self.overdue);
        jobs.filter(|job| job.work == Work::Resume(id)).count()
    }
}

impl World {
    pub fn job(&mut self, work: Work) -> Job {
        Job {
            work,
            stamp: self.stamp(),
            is_overdue: false,
            is_delayed: false,
            paused_in: None,
            interrupted_in: 0,
        }
    }

    pub fn wake(&mut self, id: usize) {
        if self.is_alive(id) && !self.coroutines[id].is_woken {
            self.coroutines[id].is_woken = true;
            self.enqueue(id, false);
        }
    }

    /// Under a pause that began in this pass it is queued as usual, and kept when its place comes.
    fn enqueue(&mut self, id: usize, is_delayed: bool) {
        let scope = self.coroutines[id].scope;
        let job = Job {
            is_delayed,
            ..self.job(Work::Resume(id))
        };
        if self.takes_part(scope) {
            self.queue.ready.push(job);
        } else {
            Feature::WakeKeptByPause.reach_if(self.is_paused(scope));
            Feature::KeptForAnotherRun.reach_if(!self.is_covered(scope));
            self.keep(job, scope);
        }
    }

    fn keep(&mut self, job: Job, scope: usize) {
        let paused_in = self.is_paused(scope).then_some(self.passes);
        self.queue.kept.push((Job { paused_in, ..job }, scope));
    }

    pub fn is_live(&self, work: Work) -> bool {
        match work {
            Work::Resume(id) => self.is_alive(id),
            Work::Turn(stamp) => self.waits.contains_key(&stamp),
        }
    }

    /// The scope that keeps some work from being done now.
    pub fn blocker(&self, work: Work) -> Option<usize> {
        let unless_it_runs = |scope| Some(scope).filter(|&scope| !self.may_run(scope));
        let wait = match work {
            Work::Resume(id) => return unless_it_runs(self.coroutines[id].scope),
            Work::Turn(stamp) => &self.waits[&stamp],
        };
        if let Until::Frame { clock, .. } | Until::Time { clock, .. } = wait.until {
            // A foreign waker may serve other coroutines than the last poller.
            if clock != REAL && (self.is_foreign(wait) || self.is_paused(clock)) {
                return unless_it_runs(clock);
            }
        }
        self.blocker(Work::Resume(wait.owner)).filter(|_| {
            self.is_alive(wait.owner) || matches!(wait.until, Until::Phase(_) | Until::Budget)
        })
    }

    fn resumed_by(&self, work: Work) -> usize {
        match work {
            Work::Resume(id) => id,
            Work::Turn(stamp) => self.waits[&stamp].owner,
        }
    }

    fn can_do(&self, work: Work) -> bool {
        self.is_live(work) && self.blocker(work).is_none()
    }

    /// For work whose moment has come. Keeps it as overdue, and says so, if it cannot be done now.
    pub fn keep_if_blocked(&mut self, work: Work) -> bool {
        let Some(scope) = self.blocker(work) else {
            return false;
        };
        match work {
            Work::Resume(_) => Feature::OverdueWake.reach(),
            Work::Turn(stamp) => {
                Feature::TurnKeptByPause.reach();
                self.waits.get_mut(&stamp).expect("it is live").is_kept = true;
            }
        }
        let job = Job {
            is_overdue: true,
            interrupted_in: self.passes * u64::from(self.takes_part(scope)),
            ..self.job(work)
        };
        self.keep(job, scope);
        true
    }

    /// Takes the jobs kept by the scopes that pass a test. It releases those that are overdue, with
    /// all that were kept before one that is, and returns the others. Those that no pause had kept
    /// have been under one since `paused_in`.
    fn release(
        &mut self,
        test: impl Fn(&World, usize) -> bool,
        paused_in: Option<u64>,
    ) -> Vec<Job> {
        let mut kept = std::mem::take(&mut self.queue.kept);
        kept.retain(|(job, _)| self.is_live(job.work));
        let (taken, rest) = kept
            .into_iter()
            .partition::<Vec<_>, _>(|it| test(self, it.1));
        self.queue.kept = rest;
        let mut taken: Vec<Job> = taken.into_iter().map(|(job, _)| job).collect();
        taken.sort_by_key(|job| job.stamp);
        let overdue = taken.iter().rposition(|job| job.is_overdue);
        for job in taken.drain(..overdue.map_or(0, |last| last + 1)) {
            Feature::PromotedWake.reach_if(!job.is_overdue);
            self.queue.overdue.push(Job {
                is_overdue: true,
                ..job
            });
        }
        self.queue.overdue.sort_by_key(|job| job.stamp);
        for job in &mut taken {
            let paused_in = job.paused_in.or(paused_in);
            job.is_delayed |= paused_in.is_some_and(|pass| pass < self.passes);
        }
        taken
    }

    /// For a scope whose pause has ended, or that is manual no more.
    pub fn release_within(&mut self, outer: usize) {
        let is_free = |w: &World, scope| {
            let mut below = w.lineage(scope).take_while(|&it| it != outer);
            let is_stopped = |it: usize| w.scopes[it].is_paused() || w.scopes[it].is_manual;
            w.is_within(scope, outer) && !w.is_paused(outer) && !below.any(is_stopped)
        };
        for job in self.release(is_free, Some(self.scopes[outer].stopped_in)) {
            if let Work::Resume(id) = job.work {
                self.enqueue(id, job.is_delayed);
            }
        }
    }

    /// Leaves all that a new pass can take in the queue, in the order woken, and nothing else.
    pub fn sort_out_for_pass(&mut self) {
        for job in std::mem::take(&mut self.queue.ready) {
            match self.blocker(job.work) {
                Some(scope) => self.keep(job, scope),
                None => self.queue.ready.push(job),
            }
        }
        // What waits for a step of a manual scope misses this one if that scope is under a pause.
        for index in 0..self.queue.kept.len() {
            if self.is_paused(self.cover.top) && self.is_covered(self.queue.kept[index].1) {
                self.queue.kept[index]
                    .0
                    .paused_in
                    .get_or_insert(self.passes);
            }
        }
        let above = self
            .lineage(self.cover.overridden)
            .map(|it| &self.scopes[it]);
        let overridden_in = above
            .filter(|it| it.is_paused())
            .map(|it| it.stopped_in)
            .min();
        let released = self.release(World::may_run, overridden_in);
        self.queue.ready.extend(released);
        self.queue.ready.sort_by_key(|job| job.stamp);
    }

    pub fn has_overdue(&self) -> bool {
        self.queue.overdue.iter().any(|job| self.can_do(job.work))
    }

    /// The first overdue work that can be done. What is blocked again is kept again.
    pub fn next_overdue(&mut self) -> Option<Work> {
        let job = loop {
            let job = (!self.queue.overdue.is_empty()).then(|| self.queue.overdue.remove(0))?;
            match self.is_live(job.work).then(|| self.blocker(job.work)) {
                Some(None) => break job,
                Some(Some(scope)) => self.keep(job, scope),
                None => {}
            }
        };
        self.queue.overdue_in = self.passes;
        let id = self.resumed_by(job.work);
        if self.is_alive(id) {
            self.return_to_last_frame(self.coroutines[id].scope, job.interrupted_in);
        }
        Some(job.work)
    }

    /// Whether a pass with the present cover would find a job.
    pub fn has_work(&self) -> bool {
        let Queue {
            ready,
            kept,
            overdue,
            ..
        } = &self.queue;
        let released = kept.iter().filter(|(_, scope)| self.may_run(*scope));
        let mut jobs = released.map(|(job, _)| job).chain(ready).chain(overdue);
        jobs.any(|job| self.can_do(job.work) && self.is_alive(self.resumed_by(job.work)))
    }
}
