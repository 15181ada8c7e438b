//! Finds the join cycles that nothing can break.

use super::info::{CoroutineInfo, Snapshot};
use crate::values::CoroutineId;

impl Snapshot {
    /// The groups of coroutines that join each other in a cycle, and that no other wait can free.
    ///
    /// A group starts with its oldest coroutine, and a simple cycle goes on in the order of its
    /// joins. Coroutines that only join a group are stuck as well, but are not listed. A coroutine
    /// whose waker is held by something else, such as a channel or `FuturesUnordered`, does not
    /// count as stuck.
    pub fn deadlocks(&self) -> Vec<Vec<CoroutineId>> {
        let joins: Vec<Vec<usize>> = (self.coroutines.iter())
            .map(|coroutine| self.only_joins(coroutine).unwrap_or_default())
            .collect();
        let mut joiners = vec![Vec::new(); joins.len()];
        for (joiner, targets) in joins.iter().enumerate() {
            targets
                .iter()
                .for_each(|&target| joiners[target].push(joiner));
        }
        // Rule out each coroutine that is in no deadlock, by marking it `settled`. A coroutine that
        // joins one that may end may be woken, and may then end too.
        let mut settled: Vec<bool> = joins.iter().map(Vec::is_empty).collect();
        let can_end = |index: &usize| settled[*index] && !is_stuck_alone(&self.coroutines[*index]);
        let free: Vec<usize> = (0..joins.len()).filter(can_end).collect();
        for index in free {
            post_order(index, &joiners, &mut settled, &mut Vec::new());
        }
        // The cycles are the strongly connected components of the coroutines that are not settled.
        // Kosaraju's algorithm finds them.
        let (mut order, mut visited) = (Vec::new(), settled.clone());
        for index in 0..joins.len() {
            if !visited[index] {
                post_order(index, &joiners, &mut visited, &mut order);
            }
        }
        let mut cycles = Vec::new();
        for index in order.into_iter().rev() {
            let mut group = Vec::new();
            if !settled[index] {
                post_order(index, &joins, &mut settled, &mut group);
            }
            if group.len() > 1 || (group.len() == 1 && joins[index].contains(&index)) {
                let mut ids: Vec<_> = group
                    .iter()
                    .rev()
                    .map(|&at| self.coroutines[at].id)
                    .collect();
                let oldest = (0..ids.len()).min_by_key(|&at| ids[at]).unwrap_or(0);
                ids.rotate_left(oldest);
                cycles.push(ids);
            }
        }
        cycles.sort_unstable();
        cycles
    }

    /// The indices of the coroutines that `coroutine` joins, or `None` if something other than a
    /// join can wake it.
    fn only_joins(&self, coroutine: &CoroutineInfo) -> Option<Vec<usize>> {
        let waits = coroutine.waits.iter().filter(|wait| !wait.is_endless);
        let targets = waits.map(|wait| self.index_of(wait.joins?));
        targets
            .collect::<Option<_>>()
            .filter(|_| !coroutine.is_woken)
    }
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
