//! The holds, permits and subscriptions in a snapshot: their data, and how it is collected.

use std::collections::HashMap;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;

use super::info::{CoroutineInfo, ScopeInfo};
use crate::runtime::core::Core;
use crate::runtime::inspect::{TakenPermit, with_subscriptions};
use crate::runtime::wait::State;
use crate::values::{CoroutineId, HoldKind, Name, Site, WaitKind};

/// A hold on a scope in a [`Snapshot`](crate::Snapshot).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct HoldInfo {
    kind: HoldKind,
    #[cfg_attr(feature = "serde", serde(serialize_with = "super::info::site"))]
    location: Site,
}

impl HoldInfo {
    /// What the hold does.
    pub fn kind(&self) -> HoldKind {
        self.kind
    }

    /// Where the hold was taken.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }
}

/// A permit of a [`Semaphore`](crate::Semaphore) in a [`Snapshot`](crate::Snapshot).
///
/// It tells who *took* the permit. A [`Permit`](crate::Permit) is an ordinary value, so the taker
/// may since have moved it to another coroutine or into the game's state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct PermitInfo {
    taken_by: Option<CoroutineId>,
    name: Option<Name>,
    #[cfg_attr(feature = "serde", serde(serialize_with = "super::info::site"))]
    location: Site,
}

impl PermitInfo {
    /// The coroutine that took the permit, which may have ended. It is `None` if no coroutine of
    /// this executor took the permit.
    pub fn taken_by(&self) -> Option<CoroutineId> {
        self.taken_by
    }

    /// The [name](crate::Handle::named) of the coroutine that took the permit.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The call of `acquire` or `try_acquire` that took the permit.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }
}

/// The permits that a wait for a semaphore is waiting for one of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Permits {
    /// The coroutine that waits.
    pub waiter: CoroutineId,
    /// Sorted by taker. All waits for one semaphore share this list.
    pub all: Arc<[PermitInfo]>,
}

impl Permits {
    /// Applies `change`, which must keep the order of ids, to the waiter and to each taker.
    #[cfg(feature = "save")]
    pub fn change_ids(&mut self, change: impl Fn(&mut CoroutineId)) {
        change(&mut self.waiter);
        let permits = Arc::make_mut(&mut self.all).iter_mut();
        (permits.flat_map(|permit| &mut permit.taken_by)).for_each(change);
    }

    /// The permits that the waiter took itself.
    pub fn own(&self) -> &[PermitInfo] {
        let start = (self.all).partition_point(|it| it.taken_by < Some(self.waiter));
        let end = (self.all).partition_point(|it| it.taken_by <= Some(self.waiter));
        &self.all[start..end]
    }

    /// All permits, the waiter's own first.
    pub fn own_first(&self) -> impl Iterator<Item = &PermitInfo> + Clone {
        let others = (self.all.iter()).filter(|it| it.taken_by != Some(self.waiter));
        self.own().iter().chain(others)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Permits {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.all.iter())
    }
}

/// A [`Subscription`](crate::Subscription) in a [`Snapshot`](crate::Snapshot).
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct SubscriptionInfo {
    pub(super) reader: Option<CoroutineId>,
    #[cfg_attr(feature = "serde", serde(serialize_with = "super::info::site"))]
    location: Site,
    unread: usize,
    /// Goes up by one for each value that is read. The recorder tells by this number that a wait
    /// for the next value has ended, and another has begun.
    #[cfg_attr(feature = "serde", serde(skip))]
    #[cfg_attr(not(feature = "recorder"), expect(dead_code))]
    pub(crate) read: u64,
}

impl SubscriptionInfo {
    /// The coroutine that last polled the subscription, or before any poll, the coroutine that made
    /// it. It is `None` if there is no such coroutine, or that coroutine has ended.
    pub fn reader(&self) -> Option<CoroutineId> {
        self.reader
    }

    /// The call of `subscribe`.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// How many values are waiting to be read.
    pub fn unread(&self) -> usize {
        self.unread
    }
}

/// Gives each of `scopes`, which are sorted by id, its holds.
pub(super) fn add_holds(core: &Core, scopes: &mut [ScopeInfo]) {
    for hold in core.ledgers.holds.entries() {
        if let Ok(index) = scopes.binary_search_by_key(&hold.scope, ScopeInfo::id) {
            let (kind, location) = (hold.kind, hold.site);
            scopes[index].holds.push(HoldInfo { kind, location });
        }
    }
}

/// Gives each wait for a semaphore its permits. `coroutines` are sorted by id.
pub(super) fn add_permits(core: &Rc<Core>, coroutines: &mut [CoroutineInfo]) {
    let waits = core.ledgers.permit_waits.entries();
    if waits.is_empty() {
        return;
    }
    let mut taken = HashMap::new();
    for entry in &waits {
        let permits = taken.entry(Rc::as_ptr(&entry.permits));
        let permits = permits.or_insert_with(|| entry.permits.entries());
        // A wait that has fired has its permit, though there is no `Permit` until its next poll.
        if matches!(entry.wait.state(), State::Fired | State::Arrived) {
            let taker = entry.wait.last_poller();
            permits.push(TakenPermit::new(taker.as_ref(), entry.wait.site()));
        }
    }
    let describe = |permit: TakenPermit| {
        let taken_by = permit.taker.and_then(|taker| taker.id_in(core));
        let taker = taken_by.and_then(|id| index_of(coroutines, id));
        PermitInfo {
            taken_by,
            name: taker.map_or(permit.name, |index| coroutines[index].name.clone()),
            location: permit.site,
        }
    };
    let lists: HashMap<_, Arc<[_]>> = (taken.into_iter())
        .map(|(semaphore, permits)| {
            let mut permits: Vec<_> = permits.into_iter().map(describe).collect();
            permits.sort_by_key(|permit| permit.taken_by);
            (semaphore, permits.into())
        })
        .collect();
    let by_number: HashMap<_, _> = (waits.iter())
        .map(|entry| (entry.wait.number(), &lists[&Rc::as_ptr(&entry.permits)]))
        .collect();
    for coroutine in coroutines {
        let waiter = coroutine.id;
        for wait in (coroutine.waits.iter_mut()).filter(|wait| wait.kind == WaitKind::Semaphore) {
            let all = by_number.get(&wait.number.0).map(|all| Arc::clone(all));
            wait.permits = all.map(|all| Box::new(Permits { waiter, all }));
        }
    }
}

/// The subscriptions that `coroutines` read, sorted by reader. If `is_whole` is set, `coroutines`
/// are all of an executor's, and the list begins with the subscriptions that have unread values
/// and no reader.
pub(super) fn subscriptions(
    core: &Rc<Core>,
    coroutines: &[CoroutineInfo],
    is_whole: bool,
) -> Vec<SubscriptionInfo> {
    let all = with_subscriptions(|all| all.entries()).unwrap_or_default();
    let mut subscriptions = Vec::new();
    for progress in all {
        let reader = match &*progress.reader.borrow() {
            Some(reader) if reader.id_in(core).is_none() => continue,
            Some(reader) => (reader.id_in(core)).filter(|&id| index_of(coroutines, id).is_some()),
            None => None,
        };
        let unread = progress.emitted.get().saturating_sub(progress.read.get()) as usize;
        if reader.is_some() || (is_whole && unread > 0) {
            subscriptions.push(SubscriptionInfo {
                reader,
                location: progress.site,
                unread,
                read: progress.read.get(),
            });
        }
    }
    subscriptions.sort_by_key(SubscriptionInfo::reader);
    subscriptions
}

fn index_of(coroutines: &[CoroutineInfo], id: CoroutineId) -> Option<usize> {
    coroutines.binary_search_by_key(&id, CoroutineInfo::id).ok()
}
