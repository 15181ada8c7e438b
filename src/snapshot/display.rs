//! Draws a snapshot as a tree, in which rows that are alike are folded into one.

use std::collections::HashMap;
use std::fmt::{
    Display, Formatter, Write, {self},
};
use std::hash::Hash;

use super::activity::Activity;
use super::info::{CoroutineInfo, ScopeInfo, Snapshot, WaitInfo};
use crate::values::{CoroutineId, Site, WaitKind};

/// This limit and the next two apply unless the snapshot is printed with `{:#}`.
const MOST_ROWS: usize = 40;
const MOST_ROWS_OF_A_KIND: usize = 12;
const MOST_IN_A_LIST: usize = 4;
const DEEPEST_INDENT: usize = 24;

impl Display for Snapshot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_whole = f.alternate();
        let limit = |most| if is_whole { usize::MAX } else { most };
        let (frame, now) = (self.frame, self.now.as_secs_f64());
        let coroutines = count(self.coroutines.len(), "coroutine");
        write!(f, "frame {frame}, {now:.2} s: {coroutines}")?;
        write!(f, "{}", settings(&self.scopes[0]))?;
        let tree = Tree::new(self, limit(MOST_ROWS_OF_A_KIND), limit(MOST_IN_A_LIST));
        tree.draw(f, limit(MOST_ROWS))?;
        let deadlocks = self.deadlocks();
        for cycle in deadlocks.iter().take(tree.most_in_a_list) {
            let members = cycle.iter().chain(&cycle[..1]);
            write!(f, "\ndeadlock: {}", tree.labels(members, " -> "))?;
        }
        if let Some(more @ 1..) = deadlocks.len().checked_sub(tree.most_in_a_list) {
            write!(f, "\n... and {}", count(more, "more deadlock"))?;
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

/// The waits of one coroutine, as one line of text.
pub(crate) fn describe_waits(waits: &[WaitInfo]) -> String {
    let alike = fold(waits.iter(), appearance);
    let describe = |waits: &Vec<_>| times(waits.len()) + &describe(waits, |id| id.to_string());
    alike.iter().map(describe).collect::<Vec<_>>().join(" | ")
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
                    f.write_str(&settings(scope))?;
                    open.push(self.rows_in(&alike).into_iter());
                }
            }
        }
        Ok(())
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
            times(places.len()) + &describe(&waits, |id| self.label(id))
        });
        let state = match self.snapshot.activity_of(first) {
            Activity::Waiting => None,
            Activity::Running => Some("running"),
            Activity::NotStarted => Some("not started"),
            Activity::Deferred => Some("deferred"),
            Activity::Woken => Some("woken"),
            Activity::Stuck => Some("stuck: nothing can wake it"),
        };
        f.write_str(&self.list(state.map(String::from).into_iter().chain(waits), " | "))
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
        let mut items: Vec<_> = items.collect();
        if let Some(more @ 2..) = items.len().checked_sub(self.most_in_a_list) {
            items.truncate(self.most_in_a_list);
            items.push(format!("{more} more"));
        }
        items.join(separator)
    }
}

/// One description for several waits that have the same [`appearance`].
fn describe(waits: &[&WaitInfo], label: impl Fn(CoroutineId) -> String) -> String {
    let first = waits[0];
    let mut text = first.kind.to_string();
    if let Some(phase) = first.phase {
        text += &format!(" {:?}", phase.name());
    }
    if let Some(id) = first
        .joins
        .filter(|_| waits.iter().all(|wait| wait.joins == first.joins))
    {
        text += &format!(" {}", label(id));
    }
    if let Some(site) = first.location {
        text += &format!(" at {}", line(site));
    }
    let times = waits.iter().filter_map(|wait| wait.time_left);
    let frames = waits.iter().filter_map(|wait| wait.frames_left);
    if let Some(range) = range(times, |time| format!("{:.2}", time.as_secs_f64())) {
        text += &format!(", {range} s left");
    } else if let Some(range) =
        range(frames, |frames| frames.to_string()).filter(|range| range != "1")
    {
        text += &format!(", {range} frames left");
    } else if first.is_endless {
        text += ", for ever";
    }
    text
}

/// Groups the items that have the same key, in the order in which each key first comes.
fn fold<T: Copy, K: Hash + Eq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::new());
    let mut last = None;
    for item in items {
        let own = key(item);
        // Try the previous item's group first. Neighbours are mostly alike, and hashing a key takes
        // longer than the rest of this loop.
        let place = match &last {
            Some((last, place)) if *last == own => *place,
            _ => {
                let place = *places.entry(key(item)).or_insert(groups.len());
                last = Some((own, place));
                place
            }
        };
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

fn range<T: Ord>(
    values: impl Iterator<Item = T> + Clone,
    show: impl Fn(T) -> String,
) -> Option<String> {
    let (least, most) = (show(values.clone().min()?), show(values.max()?));
    Some(if least == most {
        least
    } else {
        format!("{least} to {most}")
    })
}

/// The path to each innermost label, as in `phase two > slam`.
fn label_paths(coroutine: &CoroutineInfo) -> impl Iterator<Item = String> {
    let (names, outer) = (&coroutine.labels, &coroutine.outer_labels);
    let mut has_inner = vec![false; names.len()];
    for &index in outer.iter().flatten() {
        has_inner[index] = true;
    }
    let innermost = (0..names.len()).filter(move |&index| !has_inner[index]);
    innermost.map(|index| {
        let outwards = std::iter::successors(Some(index), |&index| outer[index]);
        let mut path: Vec<_> = outwards.map(|index| names[index].as_str()).collect();
        path.reverse();
        path.join(" > ")
    })
}

/// The kind and the source line of the wait that keeps the scope's skip at normal speed.
fn held_back_by(scope: &ScopeInfo) -> Option<(WaitKind, Option<Site>)> {
    (scope.skip_held_back_by.as_ref()).map(|wait| (wait.kind, wait.location))
}

fn settings(scope: &ScopeInfo) -> String {
    let mut text = String::from(if scope.is_paused { ", paused" } else { "" });
    text += if scope.is_manual { ", manual" } else { "" };
    text += if scope.is_skipping { ", skipping" } else { "" };
    if let Some((kind, Some(site))) = held_back_by(scope) {
        text += &format!(" at normal speed because of {kind} at {}", line(site));
    }
    text += if scope.skip_gave_up {
        ", its skip gave up"
    } else {
        ""
    };
    if scope.has_long_journal {
        text += ", its journal is long";
    }
    if scope.time_scale != 1.0 {
        text += &format!(", time scale {}", scope.time_scale);
    }
    if let Some(scale) = scope.held_time_scale {
        text += &format!(", held at time scale {scale}");
    }
    text
}

fn line(site: Site) -> String {
    format!("{}:{}", site.file(), site.line())
}

fn times(number: usize) -> String {
    if number == 1 {
        String::new()
    } else {
        format!("{number} x ")
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// What waits must share to be drawn as one.
fn appearance(wait: &WaitInfo) -> impl Eq + Hash + use<> {
    (wait.kind, wait.location, wait.phase, wait.is_endless)
}
