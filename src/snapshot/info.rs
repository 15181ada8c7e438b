//! The data of a snapshot.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use super::resources::{HoldInfo, PermitInfo, Permits, SubscriptionInfo};
use crate::values::{CoroutineId, Name, Phase, ScopeId, Site, Status, WaitKind};

/// What the coroutines were doing when [`snapshot`](crate::Executor::snapshot) was called.
///
/// It is plain data, which keeps nothing alive. `Display` draws the tree of scopes in about a
/// screen, by folding rows that are alike and leaving out the rest of long lists; `{:#}` leaves out
/// nothing. With the `serde` feature it is `Serialize`.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Snapshot {
    pub(super) frame: u64,
    pub(super) now: Duration,
    pub(super) scopes: Vec<ScopeInfo>,
    pub(super) coroutines: Vec<CoroutineInfo>,
    pub(super) deferred: Vec<CoroutineId>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub(super) waiting_guards: Vec<GuardInfo>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub(super) subscriptions: Vec<SubscriptionInfo>,
}

impl Snapshot {
    /// The frame of the executor, or of the scope that the snapshot was taken of.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The time of the executor, or of the scope that the snapshot was taken of.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// The scopes, in the order of their ids. The first is the scope that the snapshot was taken
    /// of, which for an executor is the root scope.
    pub fn scopes(&self) -> &[ScopeInfo] {
        &self.scopes
    }

    /// The live coroutines, in spawn order.
    pub fn coroutines(&self) -> &[CoroutineInfo] {
        &self.coroutines
    }

    /// The live coroutines that were [deferred](crate::TickReport::deferred) in the last tick or since,
    /// because they would have kept a run from ending.
    pub fn deferred(&self) -> &[CoroutineId] {
        &self.deferred
    }

    /// The [`on_exit`](crate::on_exit) guards that have been dropped, and wait for a run that lends
    /// their state, in the order of their drops. A guard that stays in this list asks for a type
    /// that the host does not lend.
    pub fn waiting_guards(&self) -> &[GuardInfo] {
        &self.waiting_guards
    }

    /// The [subscriptions](crate::Signal::subscribe) that the coroutines read, in the order of
    /// their readers.
    ///
    /// In a snapshot of a whole executor, the list begins with the subscriptions on this thread
    /// that have unread values and no [reader](SubscriptionInfo::reader). An example is a
    /// subscription that the game has stored and forgotten.
    pub fn subscriptions(&self) -> &[SubscriptionInfo] {
        &self.subscriptions
    }

    #[inline]
    pub(crate) fn subscriptions_of(&self, reader: Option<CoroutineId>) -> &[SubscriptionInfo] {
        let start = (self.subscriptions).partition_point(|it| it.reader() < reader);
        let rest = &self.subscriptions[start..];
        &rest[..rest.iter().take_while(|it| it.reader() == reader).count()]
    }

    /// The coroutine with this id, if it was alive.
    pub fn coroutine(&self, id: CoroutineId) -> Option<&CoroutineInfo> {
        self.index_of(id).map(|index| &self.coroutines[index])
    }

    /// The scope with this id, if it was there.
    pub fn scope(&self, id: ScopeId) -> Option<&ScopeInfo> {
        self.index_of_scope(id).map(|index| &self.scopes[index])
    }

    pub(super) fn index_of(&self, id: CoroutineId) -> Option<usize> {
        self.coroutines
            .binary_search_by_key(&id, CoroutineInfo::id)
            .ok()
    }

    pub(super) fn index_of_scope(&self, id: ScopeId) -> Option<usize> {
        self.scopes.binary_search_by_key(&id, ScopeInfo::id).ok()
    }
}

/// A scope in a [`Snapshot`].
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ScopeInfo {
    pub(super) id: ScopeId,
    pub(super) parent: Option<ScopeId>,
    pub(super) name: Option<Name>,
    #[cfg_attr(feature = "serde", serde(serialize_with = "site"))]
    pub(super) created_at: Site,
    pub(super) is_paused: bool,
    pub(super) time_scale: f32,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub(super) held_time_scale: Option<f32>,
    pub(super) now: Duration,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub(super) is_manual: bool,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub(super) is_skipping: bool,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub(super) skip_gave_up: bool,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub(super) skip_held_back_by: Option<WaitInfo>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub(super) has_long_journal: bool,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub(super) holds: Vec<HoldInfo>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub(crate) script: Option<Box<ScriptInfo>>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) frame: u64,
}

impl ScopeInfo {
    /// Its id.
    pub fn id(&self) -> ScopeId {
        self.id
    }

    /// The scope above it; `None` for the executor's own.
    pub fn parent(&self) -> Option<ScopeId> {
        self.parent
    }

    /// Its [name](crate::Scope::named).
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Where it was made.
    pub fn created_at(&self) -> &'static Location<'static> {
        self.created_at
    }

    /// Whether the scope itself is paused, by `pause` or by a hold.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Whether it is itself [manual](crate::Scope::set_manual).
    pub fn is_manual(&self) -> bool {
        self.is_manual
    }

    /// Whether it is itself [skipping](crate::Scope::skip) or fast-forwarding.
    pub fn is_skipping(&self) -> bool {
        self.is_skipping
    }

    /// Whether its last [skip](crate::Scope::skip) gave up, because an hour of extra frames did not
    /// end it. This stays true until the next skip.
    pub fn skip_gave_up(&self) -> bool {
        self.skip_gave_up
    }

    /// If it is skipping, and plays at normal speed because one of its coroutines waits on the game:
    /// that wait. Of several such waits, this is the oldest.
    pub fn skip_held_back_by(&self) -> Option<&WaitInfo> {
        self.skip_held_back_by.as_ref()
    }

    /// Whether it is the scope of a saveable script whose state has a
    /// [long journal](crate::TickReport::long_journals).
    pub fn has_long_journal(&self) -> bool {
        self.has_long_journal
    }

    /// Its own [time scale](crate::Scope::time_scale), without its holds.
    pub fn time_scale(&self) -> f32 {
        self.time_scale
    }

    /// Its own time scale with its [holds](crate::Scope::hold_time_scale), if they change it.
    pub fn held_time_scale(&self) -> Option<f32> {
        self.held_time_scale
    }

    /// The holds on the scope itself, oldest first.
    pub fn holds(&self) -> &[HoldInfo] {
        &self.holds
    }

    /// The frame on its clock.
    #[cfg_attr(not(feature = "recorder"), expect(dead_code))]
    pub(crate) fn frame(&self) -> u64 {
        self.frame
    }

    /// The time on its clock.
    pub fn now(&self) -> Duration {
        self.now
    }
}

/// A saveable script in a [`Snapshot`].
// Its methods are in `save/scheduler/snapshot.rs`, since they need the types of that feature.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ScriptInfo {
    pub(crate) id: u64,
    pub(crate) parent: Option<u64>,
    pub(crate) state: String,
    pub(crate) fields: String,
    pub(crate) is_from_a_save: bool,
    pub(crate) unread_events: usize,
    pub(crate) main: Option<CoroutineId>,
}

/// A coroutine in a [`Snapshot`].
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct CoroutineInfo {
    pub(super) id: CoroutineId,
    pub(super) name: Option<Name>,
    #[cfg_attr(feature = "serde", serde(serialize_with = "site"))]
    pub(super) spawned_at: Site,
    pub(super) scope: ScopeId,
    pub(super) status: Status,
    pub(super) is_paused: bool,
    pub(super) is_woken: bool,
    pub(super) age: Duration,
    pub(super) waits: Vec<WaitInfo>,
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub(super) labels: Vec<String>,
    /// For each label, the index of the label that encloses it.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) outer_labels: Vec<Option<usize>>,
    /// Set if the snapshot was taken during a poll of this coroutine.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) is_being_polled: bool,
    /// Set for the main coroutine of a saveable script, if it is drawn in the script's own row.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) stands_for_script: bool,
}

impl CoroutineInfo {
    /// Its [id](crate::Handle::id).
    pub fn id(&self) -> CoroutineId {
        self.id
    }

    /// Its [name](crate::Handle::named).
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Where it was spawned.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.spawned_at
    }

    /// Its scope, which [`Snapshot::scope`] looks up.
    pub fn scope(&self) -> ScopeId {
        self.scope
    }

    /// [`Ready`](Status::Ready) or [`Running`](Status::Running).
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether its scope, or one above, is paused.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Whether it has been spawned or woken, and only waits for a run or the end of a pause.
    pub fn is_woken(&self) -> bool {
        self.is_woken
    }

    /// The executor's time since it was spawned.
    pub fn age(&self) -> Duration {
        self.age
    }

    /// What it is waiting on. There are several in a [`race`](fn@crate::race) or a `join_all`.
    pub fn waits(&self) -> &[WaitInfo] {
        &self.waits
    }

    /// The [labels](crate::label) that it is inside, outermost first.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// For each label, the index of the label that encloses it.
    pub(crate) fn outer_labels(&self) -> &[Option<usize>] {
        &self.outer_labels
    }
}

/// A waiting [`on_exit`](crate::on_exit) guard in a [`Snapshot`].
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct GuardInfo {
    pub(super) state_type: &'static str,
    #[cfg_attr(feature = "serde", serde(serialize_with = "site"))]
    pub(super) location: Site,
    pub(super) coroutine: CoroutineId,
}

impl GuardInfo {
    /// The name of the type that it waits to borrow.
    pub fn state_type(&self) -> &'static str {
        self.state_type
    }

    /// Where it was made.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// The coroutine that made it, which may have ended.
    pub fn coroutine(&self) -> CoroutineId {
        self.coroutine
    }
}

/// A wait in a [`Snapshot`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct WaitInfo {
    pub(super) kind: WaitKind,
    #[cfg_attr(feature = "serde", serde(serialize_with = "optional_site"))]
    pub(super) location: Option<Site>,
    pub(super) time_left: Option<Duration>,
    pub(super) frames_left: Option<u64>,
    pub(super) joins: Option<CoroutineId>,
    pub(super) phase: Option<Phase>,
    pub(super) is_endless: bool,
    /// Set for a `cx.until` or a `cx.tween`.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) is_of_cx: bool,
    /// Set for a wait in a semaphore's queue.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub(super) permits: Option<Box<Permits>>,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(crate) number: WaitNumber,
}

/// The runtime's number for a wait: see `Wait::number`. It is 0 for an external wait.
///
/// The number depends on all that the thread has done before. So it is left out of comparisons and
/// of `Debug`, and two equal executors give equal snapshots.
#[derive(Clone, Copy, Eq)]
pub(crate) struct WaitNumber(pub u64);

impl PartialEq for WaitNumber {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for WaitNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl WaitInfo {
    /// Which wait it is.
    pub fn kind(&self) -> WaitKind {
        self.kind
    }

    /// The name of the function that made the wait, as a printed snapshot has it. Unlike the
    /// [kind](Self::kind), it tells `Cx::until` from `wait_until`, and `Cx::tween` from `tween`.
    pub fn function(&self) -> &'static str {
        match self.kind {
            WaitKind::Until if self.is_of_cx => "Cx::until",
            WaitKind::Tween if self.is_of_cx => "Cx::tween",
            kind => kind.function(),
        }
    }

    /// Where the wait was built, or where the handle was awaited; `None` for an
    /// [external](WaitKind::External) wait. A handle that is polled by reference, or by another
    /// crate's combinator, gives a source line of the code that polls it. [`join`](crate::join)
    /// always gives the line of your call.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.location
    }

    /// For a timer, how far its own clock is from the deadline.
    pub fn time_left(&self) -> Option<Duration> {
        self.time_left
    }

    /// For a wait that counts frames, how many more frames until the wait ends or tests its
    /// condition again.
    pub fn frames_left(&self) -> Option<u64> {
        self.frames_left
    }

    /// For a join, the coroutine whose end is awaited, if that coroutine is in the same snapshot.
    /// For a `Cx::join`, it is the coroutine that runs the joined script's state.
    pub fn joins(&self) -> Option<CoroutineId> {
        self.joins
    }

    /// For [`wait_phase`](crate::wait_phase), which phase.
    pub fn phase(&self) -> Option<Phase> {
        self.phase
    }

    /// For [`Semaphore::acquire`](crate::Semaphore::acquire), the permits that are out, in the
    /// order of the ids of the coroutines that took them.
    pub fn permits(&self) -> &[PermitInfo] {
        self.permits.as_ref().map_or(&[], |permits| &permits.all)
    }

    /// As [`Self::permits`], but those that the waiting coroutine took itself come first.
    #[cfg(feature = "recorder")]
    pub(crate) fn own_permits_first(&self) -> impl Iterator<Item = &PermitInfo> + Clone {
        self.permits.iter().flat_map(|permits| permits.own_first())
    }

    /// Whether the wait never ends: it is [`forever`](crate::forever), or a timer that is too long.
    pub fn is_endless(&self) -> bool {
        self.is_endless
    }
}

#[cfg(feature = "serde")]
pub(super) fn site<S: serde::Serializer>(site: &Site, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(site)
}

#[cfg(feature = "serde")]
fn optional_site<S: serde::Serializer>(site: &Option<Site>, to: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&site.map(Location::to_string), to)
}
