//! Finds the cycles of joins and of waits for permits that nothing can break.

use std::collections::HashMap;

use super::info::{CoroutineInfo, Snapshot, WaitInfo};
use super::resources::PermitInfo;
use crate::values::CoroutineId;

impl Snapshot {
    /// The groups of coroutines that join each other in a cycle, and that no other wait can free.
    ///
    /// A group starts with its oldest coroutine, and a simple cycle goes on in the order of its
    /// joins. Coroutines that only join a group are stuck as well, but are not listed. A coroutine
    /// whose waker is held by something else, such as a channel or `FuturesUnordered`, does not
    /// count as stuck.
    pub fn deadlocks(&self) -> Vec<Vec<CoroutineId>> {
        self.cycles(false)
    }

    /// Like [`deadlocks`](Self::deadlocks), for the cycles in which a coroutine waits for a
    /// [`Semaphore`](crate::Semaphore). A coroutine that has the only permit and asks for another
    /// is a group of one.
    ///
    /// Each permit is assumed to be still with the coroutine that took it. If that coroutine has
    /// moved the permit elsewhere, such as into the game's state, the group may yet go on.
    pub fn permit_deadlocks(&self) -> Vec<Vec<CoroutineId>> {
        let wants_permit = |it: &CoroutineInfo| it.waits.iter().any(|wait| wait.permits.is_some());
        if !self.coroutines.iter().any(wants_permit) {
            return Vec::new();
        }
        let mut cycles = self.cycles(true);
        cycles.retain(|ids| (ids.iter().filter_map(|&id| self.coroutine(id))).any(wants_permit));
        cycles
    }

    /// If `with_permits` is not set, a wait for a permit counts as a wait that may end.
    fn cycles(&self, with_permits: bool) -> Vec<Vec<CoroutineId>> {
        if !self.may_have_cycle(with_permits) {
            return Vec::new();
        }
        let awaited = self.awaited(with_permits);
        let mut waiters = vec![Vec::new(); awaited.len()];
        for (waiter, targets) in awaited.iter().enumerate() {
            targets
                .iter()
                .for_each(|&target| waiters[target].push(waiter));
        }
        // Rule out each coroutine that is in no deadlock, by marking it `settled`. A coroutine that
        // waits for one that may end may be woken, and may then end too.
        let mut settled: Vec<bool> = awaited.iter().map(Vec::is_empty).collect();
        let can_end = |index: &usize| {
            settled[*index] && !self.coroutines.get(*index).is_some_and(is_stuck_alone)
        };
        let free: Vec<usize> = (0..awaited.len()).filter(can_end).collect();
        for index in free {
            post_order(index, &waiters, &mut settled, &mut Vec::new());
        }
        // The cycles are the strongly connected components of the coroutines that are not settled.
        // Kosaraju's algorithm finds them.
        let (mut order, mut visited) = (Vec::new(), settled.clone());
        for index in 0..awaited.len() {
            if !visited[index] {
                post_order(index, &waiters, &mut visited, &mut order);
            }
        }
        let mut cycles = Vec::new();
        for index in order.into_iter().rev() {
            let mut group = Vec::new();
            if !settled[index] {
                post_order(index, &awaited, &mut settled, &mut group);
            }
            if group.len() > 1 || (group.len() == 1 && awaited[index].contains(&index)) {
                let mut ids: Vec<_> = group
                    .iter()
                    .rev()
                    .filter_map(|&at| Some(self.coroutines.get(at)?.id))
                    .collect();
                let oldest = (0..ids.len()).min_by_key(|&at| ids[at]).unwrap_or(0);
                ids.rotate_left(oldest);
                cycles.push(ids);
            }
        }
        cycles.sort_unstable();
        cycles
    }

    /// A quick test that allocates nothing, since the recorder asks in every frame. In every cycle,
    /// some coroutine waits for one that is not younger, and usually only parents wait for children.
    fn may_have_cycle(&self, with_permits: bool) -> bool {
        self.coroutines.iter().any(|coroutine| {
            let awaits_older = |wait: &WaitInfo| {
                // A semaphore is blocked only if all of its takers are, so the oldest tells enough.
                let awaited = wait
                    .permits()
                    .first()
                    .map_or(wait.joins, PermitInfo::taken_by);
                let older = awaited.filter(|&id| id <= coroutine.id);
                (older.and_then(|id| self.coroutine(id)))
                    .is_some_and(|it| is_blocked(it, with_permits))
            };
            is_blocked(coroutine, with_permits) && coroutine.waits.iter().any(awaits_older)
        })
    }

    /// The graph of who waits for whom. Its first vertices are the coroutines, by their indices.
    /// After them comes a vertex for each semaphore, which waits for the takers of its permits. A
    /// vertex has no edges if something outside the graph can wake it.
    fn awaited(&self, with_permits: bool) -> Vec<Vec<usize>> {
        let (mut semaphores, mut vertices) = (Vec::new(), HashMap::new());
        let mut vertex_of = |wait: &WaitInfo| match wait.permits() {
            [] => self.index_of(wait.joins?),
            permits => Some(*vertices.entry(permits.as_ptr()).or_insert_with(|| {
                let taker = |permit: &PermitInfo| self.index_of(permit.taken_by()?);
                let takers: Option<_> = permits.iter().map(taker).collect();
                semaphores.push(takers.unwrap_or_default());
                self.coroutines.len() + semaphores.len() - 1
            })),
        };
        let edges = self.coroutines.iter().map(|coroutine| {
            let waits = coroutine.waits.iter().filter(|wait| !wait.is_endless);
            let edges = || waits.map(&mut vertex_of).collect::<Option<_>>();
            let edges = is_blocked(coroutine, with_permits).then(edges);
            edges.flatten().unwrap_or_default()
        });
        let mut awaited: Vec<_> = edges.collect();
        awaited.append(&mut semaphores);
        awaited
    }
}

/// Whether nothing can wake the coroutine but the end of another, or with `with_permits`, a permit.
#[inline]
fn is_blocked(coroutine: &CoroutineInfo, with_permits: bool) -> bool {
    let blocks = |wait: &WaitInfo| {
        wait.is_endless || wait.joins.is_some() || (with_permits && !wait.permits().is_empty())
    };
    !coroutine.is_woken && coroutine.waits.iter().all(blocks)
}

/// Whether the coroutine will never be resumed, whatever other coroutines do.
fn is_stuck_alone(coroutine: &CoroutineInfo) -> bool {
    !coroutine.is_woken && coroutine.waits.iter().all(|wait| wait.is_endless)
}

/// A depth-first search from `start` over the vertices that are not yet `visited`. Each vertex is
/// added to `order` after its successors. The search does not recurse, since a chain of joins may
/// be very long.
fn post_order(start: usize, edges: &[Vec<usize>], visited: &mut [bool], order: &mut Vec<usize>) {
    visited[start] = true;
    let mut path = vec![(start, edges[start].iter())];
    while let Some((index, onwards)) = path.last_mut() {
        if let Some(&next) = onwards.find(|&&next| !visited[next]) {
            visited[next] = true;
            path.push((next, edges[next].iter()));
        } else {
            order.push(*index);
            path.pop();
        }
    }
}
