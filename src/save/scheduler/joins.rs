//! Which scripts wait in `cx.join` for which other scripts.
//!
//! The script that waits is the *joiner*, and the script that it waits for is the *target*.
//!
//! A join ends in the round after its target has ended, and never in the same round. Otherwise the
//! result would depend on whether the joiner happened to be visited in that round for another
//! reason. A load could then change the result, because a load changes which needless visits are
//! made.
//!
//! Nothing here is saved. A replay makes the script's joins again, and a load lists them.

use std::mem;

use crate::save::Saveable;
use crate::save::id::ScriptId;
use crate::save::scheduler::Scripts;
use crate::save::scheduler::family::Pairs;
use crate::save::script::Script;

/// A pair stays here until one of its scripts ends, even if the join has lost a race by then.
#[derive(Default)]
pub(super) struct Joins {
    /// Each target with each of its joiners.
    joiners: Pairs,
    /// The same pairs the other way round.
    targets: Pairs,
    /// The joiners that have yet to be told of a target's end, each with that target.
    ended: Vec<(ScriptId, ScriptId)>,
    /// The target of some pair in `ended` has ended since the last round began.
    has_new_end: bool,
}

impl Joins {
    #[inline]
    pub fn ended_count(&self) -> usize {
        self.ended.len()
    }

    pub fn has_new_end(&self) -> bool {
        self.has_new_end
    }

    fn add(&mut self, joiner: ScriptId, target: ScriptId) {
        self.joiners.0.insert((target, joiner));
        self.targets.0.insert((joiner, target));
    }

    fn remove(&mut self, joiner: ScriptId, target: ScriptId) {
        self.joiners.0.remove(&(target, joiner));
        self.targets.0.remove(&(joiner, target));
    }

    /// Lists all joins of a script that a load has made or kept.
    #[inline]
    pub fn relist<S: Saveable>(&mut self, script: &mut Script<S>) {
        script.ended_targets.clear();
        script.context.registry.take_newly_joined();
        (script.context.registry).for_each_join(|target, _| self.add(script.id(), target));
    }
}

impl<S: Saveable> Scripts<S> {
    /// Notes that script `id` has ended, or will never begin.
    #[inline]
    pub(super) fn note_end(&mut self, id: ScriptId) {
        let joins = &mut self.joins;
        if joins.joiners.0.is_empty() {
            return;
        }
        for target in joins.targets.partners_of(id).collect::<Vec<_>>() {
            joins.remove(id, target);
        }
        for joiner in joins.joiners.partners_of(id).collect::<Vec<_>>() {
            joins.remove(joiner, id);
            // If the join's future has been dropped, it must not cause a round. After a save and a
            // load that pair would be gone, so the loaded game would have one round fewer.
            if (self.scripts.get(joiner)).is_some_and(|it| it.context.registry.has_join_of(id)) {
                joins.ended.push((joiner, id));
                joins.has_new_end = true;
            }
        }
    }

    /// Lists the joins that `joiner` has made in the visit that is just over.
    #[inline]
    pub(super) fn add_joins(&mut self, joiner: ScriptId, targets: Vec<ScriptId>) {
        for target in targets {
            match self.state(target) {
                Some(_) => self.joins.add(joiner, target),
                None => self.joins.ended.push((joiner, target)),
            }
        }
    }

    /// After a load, finds the joins whose target is gone.
    pub(super) fn find_ended_joins(&mut self) {
        let pairs = self.joins.joiners.0.iter().map(|pair| pair.0);
        let gone: Vec<_> = pairs
            .filter(|&target| self.state(target).is_none())
            .collect();
        gone.into_iter().for_each(|target| self.note_end(target));
    }

    /// Called as a round begins. Tells each joiner which of its targets have ended, and lists the
    /// joiner for a visit in that round.
    #[inline]
    pub(super) fn tell_joiners(&mut self) {
        if self.joins.ended.is_empty() {
            return;
        }
        self.joins.has_new_end = false;
        for (joiner, target) in mem::take(&mut self.joins.ended) {
            if let Some(script) = self.scripts.get_mut(joiner) {
                script.ended_targets.push(target);
                self.schedule.visit_next_round(joiner);
            }
        }
    }
}
