//! Puts waits, scopes and lists into the words that a printed snapshot uses.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::info::{CoroutineInfo, ScopeInfo, WaitInfo};
use super::resources::{PermitInfo, SubscriptionInfo};
use crate::values::{CoroutineId, Site, WaitKind};

/// The rest of a longer list is only counted, unless the snapshot is printed with `{:#}`.
pub(super) const MOST_IN_A_LIST: usize = 4;

/// The waits of one coroutine, as one line of text.
pub(crate) fn describe_waits(waits: &[WaitInfo]) -> String {
    let alike = fold(waits.iter(), appearance);
    let describe = |waits: &Vec<_>| {
        times(waits.len())
            + &describe(waits, |id| id.to_string())
            + &takers(waits, MOST_IN_A_LIST, title)
    };
    alike.iter().map(describe).collect::<Vec<_>>().join(" | ")
}

/// A coroutine's id, with its name if it has one.
pub(super) fn title(id: CoroutineId, name: Option<&str>) -> String {
    name.map_or_else(|| id.to_string(), |name| format!("{id} {name:?}"))
}

/// Joins the items. If there are many more than `most`, the rest are only counted.
pub(super) fn list(items: impl Iterator<Item = String>, separator: &str, most: usize) -> String {
    let mut items: Vec<_> = items.collect();
    if let Some(more @ 2..) = items.len().checked_sub(most) {
        items.truncate(most);
        items.push(format!("{more} more"));
    }
    items.join(separator)
}

/// Who took the permits that `waits` are waiting for, and where. The waits have the same
/// [`appearance`]. The text is empty unless they are a semaphore's. `title` is given the id of a
/// taker, and the name that the taker had.
pub(super) fn takers(
    waits: &[&WaitInfo],
    most: usize,
    title: impl Fn(CoroutineId, Option<&str>) -> String,
) -> String {
    if waits[0].kind != WaitKind::Semaphore {
        return String::new();
    }
    // A crowd at one semaphore shares one list of permits, which need not be read for each of them.
    let mut seen = HashSet::new();
    let lists = waits.iter().filter_map(|wait| wait.permits.as_deref());
    let lists = lists.filter(|it| seen.insert((it.all.as_ptr(), it.own().is_empty())));
    let describe = |waiter, permit: &PermitInfo| {
        let who = match (permit.taken_by(), permit.name()) {
            (Some(id), _) if id == waiter => "itself".into(),
            (Some(id), name) => title(id, name),
            (None, Some(name)) => format!("{name:?} of another executor"),
            (None, None) => "the game".into(),
        };
        format!("{who} at {}", line(permit.location()))
    };
    let takers: Vec<_> = lists
        .flat_map(|it| it.own_first().map(|permit| describe(it.waiter, permit)))
        .collect();
    let alike = fold(takers.iter(), |taker| taker);
    let noun = match alike.len() {
        0 => return String::new(),
        1 => "permit",
        _ => "permits",
    };
    let takers = alike.iter().map(|alike| alike[0].clone());
    format!(", {noun} taken by {}", list(takers, ", ", most))
}

/// For each line that made some of the subscriptions, how many values they have not read.
pub(super) fn backlogs<'a>(
    subscriptions: impl Iterator<Item = &'a SubscriptionInfo>,
) -> Vec<String> {
    let describe = |alike: &Vec<&SubscriptionInfo>| {
        let unread = range(alike.iter().map(|it| it.unread()), |it| it.to_string());
        let (unread, site) = (unread.filter(|it| it != "0")?, line(alike[0].location()));
        Some(format!("{unread} unread in the subscription from {site}"))
    };
    let by_line = fold(subscriptions, SubscriptionInfo::location);
    by_line.iter().filter_map(describe).collect()
}

/// One description for several waits that have the same [`appearance`].
pub(super) fn describe(waits: &[&WaitInfo], label: impl Fn(CoroutineId) -> String) -> String {
    let first = waits[0];
    let mut text = first.function().to_owned();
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
    } else if first.is_endless && first.kind != WaitKind::Forever {
        text += ", for ever";
    }
    text
}

/// Groups the items that have the same key, in the order in which each key first comes.
pub(crate) fn fold<T: Copy, K: Hash + Eq>(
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

pub(super) fn range<T: Ord>(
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
pub(super) fn label_paths(coroutine: &CoroutineInfo) -> impl Iterator<Item = String> {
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

/// The function and the source line of the wait that keeps the scope's skip at normal speed.
pub(super) fn held_back_by(scope: &ScopeInfo) -> Option<(&'static str, Option<Site>)> {
    (scope.skip_held_back_by.as_ref()).map(|wait| (wait.function(), wait.location))
}

pub(super) fn settings(scope: &ScopeInfo, most_holds: usize) -> String {
    let mut text = String::from(if scope.is_paused { ", paused" } else { "" });
    text += if scope.is_manual { ", manual" } else { "" };
    text += if scope.is_skipping { ", skipping" } else { "" };
    if let Some((function, Some(site))) = held_back_by(scope) {
        text += &format!(" at normal speed because of {function} at {}", line(site));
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
    if !scope.holds.is_empty() {
        let holds = fold(scope.holds.iter(), |hold| hold)
            .into_iter()
            .map(|alike| {
                let (kind, site) = (alike[0].kind(), line(alike[0].location()));
                format!("{}{kind} at {site}", times(alike.len()))
            });
        text += &format!(" ({})", list(holds, ", ", most_holds));
    }
    text
}

pub(super) fn line(site: Site) -> String {
    format!("{}:{}", site.file(), site.line())
}

pub(super) fn times(number: usize) -> String {
    if number == 1 {
        String::new()
    } else {
        format!("{number} x ")
    }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// What waits must share to be drawn as one.
pub(super) fn appearance(wait: &WaitInfo) -> impl Eq + Hash + use<> {
    (wait.kind, wait.location, wait.phase, wait.is_endless)
}
