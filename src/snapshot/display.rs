//! Draws a snapshot as a tree, in which rows that are alike are folded into one.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter, Write};
use std::hash::Hash;

use super::activity::Activity;
use super::info::{CoroutineInfo, ScopeInfo, ScriptInfo, Snapshot};
use super::words::{
    MOST_IN_A_LIST, appearance, backlogs, count, describe, fold, held_back_by, label_paths, line,
    list, range, settings, takers, times, title,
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
    /// A saveable script is a scope too.
    Scopes(Vec<usize>),
    /// Coroutines that are alike.
    Coroutines(Vec<&'a CoroutineInfo>),
    /// Stands for rows that are not shown, as in "3 more scopes".
    LeftOut(String),
}

struct Tree<'a> {
    snapshot: &'a Snapshot,
    /// For each scope's index, the indices of its child scopes. The children of a saveable script
    /// include the scripts that were started under it.
    children: Vec<Vec<usize>>,
    /// For each scope's index, the coroutines directly in the scope, except the one in `mains`.
    members: Vec<Vec<&'a CoroutineInfo>>,
    /// For the index of a saveable script's scope, the coroutine that is drawn in the script's row.
    mains: HashMap<usize, &'a CoroutineInfo>,
    most_rows_of_a_kind: usize,
    most_in_a_list: usize,
}

impl<'a> Tree<'a> {
    fn new(snapshot: &'a Snapshot, most_rows_of_a_kind: usize, most_in_a_list: usize) -> Self {
        let mut children = vec![Vec::new(); snapshot.scopes.len()];
        let mut members = vec![Vec::new(); snapshot.scopes.len()];
        // A plugin's snapshot may have several `Scripts`, each in a scope of its own and with the same ids.
        let scripts: HashMap<_, _> = (snapshot.scopes.iter().zip(0..))
            .filter_map(|(scope, index)| Some(((scope.parent, scope.script.as_ref()?.id), index)))
            .collect();
        for (index, scope) in snapshot.scopes.iter().enumerate() {
            let script = (scope.script.as_ref())
                .and_then(|it| scripts.get(&(scope.parent, it.parent?)).copied());
            if let Some(parent) = script.or_else(|| snapshot.index_of_scope(scope.parent?)) {
                children[parent].push(index);
            }
        }
        let mut mains = HashMap::new();
        for coroutine in &snapshot.coroutines {
            match snapshot.index_of_scope(coroutine.scope) {
                Some(scope) if coroutine.stands_for_script => _ = mains.insert(scope, coroutine),
                Some(scope) => members[scope].push(coroutine),
                None => {}
            }
        }
        Self {
            snapshot,
            children,
            members,
            mains,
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
                    match self.script_at(alike[0]) {
                        Some(first) => self.draw_scripts(f, first, &alike)?,
                        None => self.draw_scopes(f, &alike)?,
                    }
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
        let coroutines = fold(members, |it| {
            (it.name(), it.spawned_at, self.appearance_of(it))
        });
        let children = scopes.iter().flat_map(|&scope| &self.children[scope]);
        let (scripts, children): (Vec<usize>, Vec<usize>) =
            children.partition(|&&index| self.script_at(index).is_some());
        let children = fold(children.into_iter(), |index| {
            let scope = &self.snapshot.scopes[index];
            (scope.name(), appearance_of_scope(scope))
        });
        let mut rows = self.capped(coroutines, Row::Coroutines, "more coroutine");
        rows.extend(self.capped(children, Row::Scopes, "more scope"));
        rows.extend(self.capped(self.fold_scripts(scripts), Row::Scopes, "more script"));
        rows
    }

    /// Groups the indices of saveable scripts' scopes into rows. Each script has a row of its own if
    /// there is room. Otherwise scripts that differ only in their ids and fields are folded.
    fn fold_scripts(&self, mut scripts: Vec<usize>) -> Vec<Vec<usize>> {
        // A load gives new scopes to only some scripts, so the scopes may be in another order.
        scripts.sort_by_key(|&index| self.script_at(index).map(|script| script.id));
        let has_room = scripts.len() <= self.most_rows_of_a_kind;
        fold(scripts.into_iter(), |index| {
            (
                has_room.then_some(index),
                (self.script_at(index)).map(|it| (&it.state, it.is_from_a_save)),
                appearance_of_scope(&self.snapshot.scopes[index]),
                self.mains.get(&index).map(|main| self.appearance_of(main)),
            )
        })
    }

    fn script_at(&self, scope: usize) -> Option<&'a ScriptInfo> {
        self.snapshot.scopes[scope].script.as_deref()
    }

    /// What coroutines must share, besides a name and a line, to be drawn as one.
    fn appearance_of(&self, coroutine: &'a CoroutineInfo) -> impl Eq + Hash + use<'a> {
        (
            (coroutine.labels(), coroutine.outer_labels()),
            self.snapshot.activity_of(coroutine),
            Vec::from_iter(coroutine.waits.iter().map(appearance)),
        )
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

    fn draw_scopes(&self, f: &mut Formatter<'_>, alike: &[usize]) -> fmt::Result {
        let scope = &self.snapshot.scopes[alike[0]];
        write!(f, "{}scope ", times(alike.len()))?;
        match scope.name() {
            Some(name) => write!(f, "{name:?}")?,
            None => f.write_str(&line(scope.created_at))?,
        }
        f.write_str(&settings(scope, self.most_in_a_list))
    }

    fn draw_scripts(
        &self,
        f: &mut Formatter<'_>,
        first: &ScriptInfo,
        alike: &[usize],
    ) -> fmt::Result {
        let scope = &self.snapshot.scopes[alike[0]];
        match alike.len() {
            1 => write!(
                f,
                "script {}{}",
                scope.name().unwrap_or_default(),
                first.fields
            )?,
            many => write!(f, "{}script {}", times(many), first.state)?,
        }
        match first.is_from_a_save {
            true => f.write_str(" from a save")?,
            false => write!(f, " from {}", line(scope.created_at))?,
        }
        f.write_str(&settings(scope, self.most_in_a_list))?;
        let mains = Vec::from_iter(alike.iter().filter_map(|it| self.mains.get(it).copied()));
        if !mains.is_empty() {
            self.draw_activity(f, &mains)?;
        } else if first.main.is_none() {
            f.write_str(": not started")?;
        }
        let unread = alike
            .iter()
            .filter_map(|&it| Some(self.script_at(it)?.unread_events));
        match range(unread, |count| count.to_string()).as_deref() {
            None | Some("0") => Ok(()),
            Some("1") => f.write_str("; 1 unread event"),
            Some(unread) => write!(f, "; {unread} unread events"),
        }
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
        write!(f, "from {}", line(first.spawned_at))?;
        self.draw_activity(f, alike)
    }

    /// Draws the end of a row: a colon, and the labels, waits and unread values of the coroutines.
    fn draw_activity(&self, f: &mut Formatter<'_>, alike: &[&CoroutineInfo]) -> fmt::Result {
        let first = alike[0];
        f.write_str(": ")?;
        if !first.labels.is_empty() {
            write!(f, "{}: ", self.list(label_paths(first), ", "))?;
        }
        let places = fold(0..first.waits.len(), |at| appearance(&first.waits[at]));
        let waits = places.iter().map(|places| {
            let waits: Vec<_> = (alike.iter())
                .flat_map(|coroutine| places.iter().map(|&at| &coroutine.waits[at]))
                .collect();
            times(places.len())
                + &describe(&waits, |id| self.title(id, None))
                + &takers(&waits, self.most_in_a_list, |id, name| self.title(id, name))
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

    /// What to call a coroutine in another row. `old_name` is for one that is not in the snapshot.
    fn title(&self, id: CoroutineId, old_name: Option<&str>) -> String {
        // A snapshot of one scope cannot tell whether a coroutine has ended.
        let is_whole = self.snapshot.scopes[0].parent.is_none();
        match self.snapshot.coroutine(id) {
            Some(it) if it.stands_for_script => format!("script {}", it.name().unwrap_or_default()),
            Some(it) => title(id, it.name()),
            None if is_whole => title(id, old_name) + " (ended)",
            None => title(id, old_name),
        }
    }

    fn labels<'b>(&self, ids: impl Iterator<Item = &'b CoroutineId>, separator: &str) -> String {
        self.list(ids.map(|&id| self.title(id, None)), separator)
    }

    fn list(&self, items: impl Iterator<Item = String>, separator: &str) -> String {
        list(items, separator, self.most_in_a_list)
    }
}

/// What scopes must share, besides a name, to be drawn as one.
fn appearance_of_scope(scope: &ScopeInfo) -> impl Eq + Hash {
    (
        scope.created_at,
        (scope.is_paused, scope.is_manual, scope.is_skipping),
        (
            scope.skip_gave_up,
            held_back_by(scope),
            scope.has_long_journal,
        ),
        (
            scope.time_scale.to_bits(),
            scope.held_time_scale.map(f32::to_bits),
        ),
        scope.holds(),
    )
}
