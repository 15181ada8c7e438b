//! Draws a snapshot as a tree, in which rows that are alike are folded into one.

use std::fmt::{self, Display, Formatter, Write};

use super::activity::Activity;
use super::info::{CoroutineInfo, Snapshot};
use super::words::{
    MOST_IN_A_LIST, appearance, backlogs, count, describe, fold, held_back_by, label_paths, line,
    list, settings, takers, times,
};
use crate::values::CoroutineId;

/// This limit and the next apply unless the snapshot is printed with `{:#}`.
const MOST_ROWS: usize = 40;
const MOST_ROWS_OF_A_KIND: usize = 12;
const DEEPEST_INDENT: usize = 24;

impl Display for Snapshot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_whole = f.alternate();
        let limit = |most| if is_whole { usize::MAX } else { most };
        let (frame, now) = (self.frame, self.now.as_secs_f64());
        let coroutines = count(self.coroutines.len(), "coroutine");
        write!(f, "frame {frame}, {now:.2} s: {coroutines}")?;
        write!(f, "{}", settings(&self.scopes[0], limit(MOST_IN_A_LIST)))?;
        let tree = Tree::new(self, limit(MOST_ROWS_OF_A_KIND), limit(MOST_IN_A_LIST));
        tree.draw(f, limit(MOST_ROWS))?;
        tree.draw_cycles(f, "deadlock", &self.deadlocks())?;
        let what = "deadlock, unless a permit was handed on";
        tree.draw_cycles(f, what, &self.permit_deadlocks())?;
        let unread = backlogs(self.subscriptions_of(None).iter());
        if !unread.is_empty() {
            write!(
                f,
                "\nno coroutine reads: {}",
                tree.list(unread.into_iter(), ", ")
            )?;
        }
        if !self.deferred.is_empty() {
            write!(f, "\ndeferred: {}", tree.labels(self.deferred.iter(), ", "))?;
        }
        let guards = fold(self.waiting_guards.iter(), |it| {
            (it.state_type, it.location)
        });
        for alike in guards.iter().take(tree.most_in_a_list) {
            let (guards, first) = (count(alike.len(), "guard"), alike[0]);
            let (site, state) = (line(first.location), first.state_type);
            write!(
                f,
                "\nwaiting for `{state}` to be lent: {guards} from {site}"
            )?;
        }
        if let Some(more @ 1..) = guards.len().checked_sub(tree.most_in_a_list) {
            write!(f, "\n... and guards from {}", count(more, "more place"))?;
        }
        Ok(())
    }
}

enum Row<'a> {
    /// The indices of scopes that are alike. The contents of all these scopes are drawn together.
    Scopes(Vec<usize>),
    /// Coroutines that are alike.
    Coroutines(Vec<&'a CoroutineInfo>),
    /// Stands for rows that are not shown, as in "3 more scopes".
    LeftOut(String),
}

struct Tree<'a> {
    snapshot: &'a Snapshot,
    /// For each scope's index, the indices of its child scopes.
    children: Vec<Vec<usize>>,
    /// For each scope's index, the coroutines directly in the scope.
    members: Vec<Vec<&'a CoroutineInfo>>,
    most_rows_of_a_kind: usize,
    most_in_a_list: usize,
}

impl<'a> Tree<'a> {
    fn new(snapshot: &'a Snapshot, most_rows_of_a_kind: usize, most_in_a_list: usize) -> Self {
        let mut children = vec![Vec::new(); snapshot.scopes.len()];
        let mut members = vec![Vec::new(); snapshot.scopes.len()];
        for (index, scope) in snapshot.scopes.iter().enumerate() {
            if let Some(parent) = scope.parent.and_then(|id| snapshot.index_of_scope(id)) {
                children[parent].push(index);
            }
        }
        for coroutine in &snapshot.coroutines {
            if let Some(scope) = snapshot.index_of_scope(coroutine.scope) {
                members[scope].push(coroutine);
            }
        }
        Self {
            snapshot,
            children,
            members,
            most_rows_of_a_kind,
            most_in_a_list,
        }
    }

    fn draw(&self, f: &mut Formatter<'_>, most_rows: usize) -> fmt::Result {
        let mut open = vec![self.rows_in(&[0]).into_iter()];
        let mut drawn = 0;
        while let Some(rows) = open.last_mut() {
            let Some(row) = rows.next() else {
                open.pop();
                continue;
            };
            if drawn == most_rows {
                return f.write_str("\n... and more: print with {:#} to see all");
            }
            drawn += 1;
            f.write_char('\n')?;
            let depth = open.len() - 1;
            for rows in &open[depth.saturating_sub(DEEPEST_INDENT)..depth] {
                f.write_str(if rows.len() == 0 { "   " } else { "|  " })?;
            }
            f.write_str(if open[depth].len() == 0 { "`- " } else { "|- " })?;
            match row {
                Row::Coroutines(alike) => self.draw_coroutines(f, &alike)?,
                Row::LeftOut(what) => write!(f, "... and {what}")?,
                Row::Scopes(alike) => {
                    let scope = &self.snapshot.scopes[alike[0]];
                    write!(f, "{}scope ", times(alike.len()))?;
                    match scope.name() {
                        Some(name) => write!(f, "{name:?}")?,
                        None => f.write_str(&line(scope.created_at))?,
                    }
                    f.write_str(&settings(scope, self.most_in_a_list))?;
                    open.push(self.rows_in(&alike).into_iter());
                }
            }
        }
        Ok(())
    }

    fn draw_cycles(
        &self,
        f: &mut Formatter<'_>,
        what: &str,
        cycles: &[Vec<CoroutineId>],
    ) -> fmt::Result {
        for cycle in cycles.iter().take(self.most_in_a_list) {
            let members = cycle.iter().chain(&cycle[..1]);
            write!(f, "\n{what}: {}", self.labels(members, " -> "))?;
        }
        match cycles.len().checked_sub(self.most_in_a_list) {
            Some(more @ 1..) => write!(f, "\n... and {}", count(more, "more deadlock")),
            _ => Ok(()),
        }
    }

    fn rows_in(&self, scopes: &[usize]) -> Vec<Row<'a>> {
        let members = scopes
            .iter()
            .flat_map(|&scope| &self.members[scope])
            .copied();
        let coroutines = fold(members, |coroutine| {
            let waits = coroutine.waits.iter().map(appearance);
            (
                coroutine.name(),
                coroutine.spawned_at,
                (coroutine.labels(), coroutine.outer_labels()),
                self.snapshot.activity_of(coroutine),
                waits.collect::<Vec<_>>(),
            )
        });
        let children = scopes
            .iter()
            .flat_map(|&scope| &self.children[scope])
            .copied();
        let children = fold(children, |index| {
            let scope = &self.snapshot.scopes[index];
            (
                scope.name(),
                scope.created_at,
                (scope.is_paused, scope.is_manual, scope.is_skipping),
                (
                    scope.skip_gave_up,
                    held_back_by(scope),
                    scope.has_long_journal,
                ),
                scope.time_scale.to_bits(),
                scope.held_time_scale.map(f32::to_bits),
                scope.holds(),
            )
        });
        let mut rows = self.capped(coroutines, Row::Coroutines, "more coroutine");
        rows.extend(self.capped(children, Row::Scopes, "more scope"));
        rows
    }

    fn capped<T>(
        &self,
        mut groups: Vec<Vec<T>>,
        row: fn(Vec<T>) -> Row<'a>,
        what: &str,
    ) -> Vec<Row<'a>> {
        let rest = groups.split_off(groups.len().min(self.most_rows_of_a_kind));
        let left_out: usize = rest.iter().map(Vec::len).sum();
        let left_out = (left_out > 0).then(|| Row::LeftOut(count(left_out, what)));
        groups.into_iter().map(row).chain(left_out).collect()
    }

    fn draw_coroutines(&self, f: &mut Formatter<'_>, alike: &[&CoroutineInfo]) -> fmt::Result {
        let first = alike[0];
        match alike.len() {
            1 => write!(f, "{} ", first.id)?,
            many => f.write_str(&times(many))?,
        }
        if let Some(name) = first.name() {
            write!(f, "{name:?} ")?;
        }
        write!(f, "from {}: ", line(first.spawned_at))?;
        if !first.labels.is_empty() {
            write!(f, "{}: ", self.list(label_paths(first), ", "))?;
        }
        let places = fold(0..first.waits.len(), |at| appearance(&first.waits[at]));
        let waits = places.iter().map(|places| {
            let waits: Vec<_> = (alike.iter())
                .flat_map(|coroutine| places.iter().map(|&at| &coroutine.waits[at]))
                .collect();
            times(places.len())
                + &describe(&waits, |id| self.label(id))
                + &takers(&waits, self.most_in_a_list, |id| self.has_ended(id))
        });
        let state = match self.snapshot.activity_of(first) {
            Activity::Waiting => None,
            Activity::Running => Some("running"),
            Activity::NotStarted => Some("not started"),
            Activity::Deferred => Some("deferred"),
            Activity::Woken => Some("woken"),
            Activity::Stuck => Some("stuck: nothing can wake it"),
            Activity::StuckOnItself => Some("stuck: it waits for its own permit"),
        };
        f.write_str(&self.list(state.map(String::from).into_iter().chain(waits), " | "))?;
        if self.snapshot.subscriptions.is_empty() {
            return Ok(());
        }
        let unread =
            backlogs((alike.iter()).flat_map(|it| self.snapshot.subscriptions_of(Some(it.id))));
        if !unread.is_empty() {
            write!(f, "; {}", self.list(unread.into_iter(), ", "))?;
        }
        Ok(())
    }

    /// Whether the coroutine is known to have ended. A snapshot of one scope cannot tell that.
    fn has_ended(&self, id: CoroutineId) -> bool {
        self.snapshot.scopes[0].parent.is_none() && self.snapshot.coroutine(id).is_none()
    }

    fn label(&self, id: CoroutineId) -> String {
        match self.snapshot.coroutine(id).and_then(CoroutineInfo::name) {
            Some(name) => format!("{id} {name:?}"),
            None => id.to_string(),
        }
    }

    fn labels<'b>(&self, ids: impl Iterator<Item = &'b CoroutineId>, separator: &str) -> String {
        self.list(ids.map(|&id| self.label(id)), separator)
    }

    fn list(&self, items: impl Iterator<Item = String>, separator: &str) -> String {
        list(items, separator, self.most_in_a_list)
    }
}
