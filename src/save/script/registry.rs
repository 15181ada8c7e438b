//! The waits of one state that only `Scripts` can end, so that a visit can find them.
//!
//! The future of such a wait owns a [`Shared`] part, and the registry has weak references to that
//! part. So a future that is dropped, such as the loser of a race, leaves the registry by itself.
//!
//! There are two kinds of such waits. A *listener* is a `cx.event` or a `cx.events`. A *watcher* is
//! a `cx.until`, a `cx.each_frame`, a `cx.tween` or a `cx.join`.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ptr;
use std::rc::{Rc, Weak};
use std::task::{Poll, Waker};

use crate::cells::sweep_and_push;
use crate::runtime::poller::Poller;
use crate::runtime::scope::node::Node;
use crate::runtime::wait::target::{fire, wake_without_ending};
use crate::runtime::wait::waiter::Waiter;
use crate::runtime::wait::{Place, State, Wait};
use crate::save::id::ScriptId;
use crate::save::script::context::Context;
use crate::values::WaitKind;

/// The part of a future that the registry can reach. `B` depends on the kind of wait.
pub(crate) struct Shared<B: ?Sized> {
    /// The number by which the journal identifies the wait. A tween needs none, and has 0.
    pub number: u64,
    /// The script's frame in which the wait was last polled. A visit does not look at the wait again
    /// in that frame.
    pub polled_in: Cell<u64>,
    /// Only the future's own poll borrows this mutably.
    pub waiter: RefCell<Waiter>,
    pub body: B,
}

/// What a visit can do with a `cx.until`, a `cx.each_frame`, a `cx.tween` or a `cx.join`.
pub(crate) trait Watcher {
    /// Does the wait's work for the script's frame `frame`, in which the wait's own clock shows
    /// `now`. Returns whether the wait's coroutine must be woken. A replay never calls this, and
    /// neither a `cx.until` nor a `cx.join` has such work.
    fn look(&self, _frame: u64, _now: u64) -> bool {
        false
    }

    /// Called just before the coroutine is woken, in live play and in a replay.
    /// `number` is the number of the wait.
    fn before_wake(&self, _context: &Context, _number: u64) {}
}

/// What a visit can do with a `cx.event` or a `cx.events`. `event` is always of the script's event
/// type.
pub(crate) trait Listener {
    fn wants(&self, event: &dyn Any) -> bool;
    /// Stores the event until the future is polled.
    fn hear(&self, event: &dyn Any);
    /// Whether the listener goes on listening after it has heard an event.
    fn is_stream(&self) -> bool;
    /// How many events it has heard that have not been read.
    fn unread(&self) -> usize;
}

pub(crate) type AnyWatcher = Shared<dyn Watcher>;
pub(crate) type AnyListener = Shared<dyn Listener>;

impl<B> Shared<B> {
    pub fn new(number: u64, body: B) -> Rc<Self> {
        Rc::new(Self {
            number,
            polled_in: Cell::new(0),
            waiter: RefCell::new(Waiter::IDLE),
            body,
        })
    }
}

impl<B: ?Sized> Shared<B> {
    /// `Pending` if the future has suspended and has not been woken since.
    #[inline]
    pub fn poll_wake(&self, waker: &Waker, kind: WaitKind) -> Poll<()> {
        let waiter = &mut *self.waiter.borrow_mut();
        match waiter.is_idle() {
            true => Poll::Ready(()),
            false => waiter.poll(waker, kind),
        }
    }

    /// As [`Poller::may_check`].
    #[inline]
    pub fn may_check(&self, poller: &Poller, counts: bool) -> Poll<()> {
        poller.may_check(&mut self.waiter.borrow_mut(), counts)
    }

    /// Makes the future wait for [`Self::wake`].
    #[inline]
    pub fn suspend<T>(&self, poller: &Poller) -> Poll<T> {
        let file = |wait: &Wait| wait.set_state(State::Waiting(Place::List));
        let waiter = poller.begin(poller.scope(), file);
        self.waiter.borrow_mut().start(waiter);
        Poll::Pending
    }

    /// The future's wait, if the future has suspended and has not been woken since.
    #[inline]
    pub fn open_wait(&self) -> Option<Wait> {
        self.look_at_open_wait(Wait::clone)
    }

    /// Calls `look` with the [`open_wait`](Self::open_wait), if there is one. `look` must run no code of
    /// the game.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn look_at_open_wait<R>(&self, look: impl FnOnce(&Wait) -> R) -> Option<R> {
        let waiter = self.waiter.borrow();
        (waiter.wait().filter(|wait| wait.state() != State::Fired)).map(look)
    }

    /// Wakes the coroutine, if the future is in [`Self::suspend`].
    #[inline]
    pub fn wake(&self) {
        let is_suspended = |wait: &Wait| wait.state() == State::Waiting(Place::List);
        if let Some(wait) = self.open_wait().filter(is_suspended) {
            fire(wait);
        }
    }
}

#[inline]
fn is_alive<B: ?Sized>(shared: &Weak<Shared<B>>) -> bool {
    shared.strong_count() != 0
}

#[derive(Default)]
pub(crate) struct Registry {
    /// How many calls the state has made that get a number in the journal: see
    /// `Entry::is_numbered`.
    made: Cell<u64>,
    /// The `until`s, `each_frame`s and `join`s, in the order of their numbers.
    by_number: RefCell<Vec<(u64, Weak<AnyWatcher>)>>,
    /// The `until`s, `each_frame`s and `tween`s that have suspended, in the order in which they first
    /// did. A live entry keeps its index until [`Self::sweep_watchers`].
    watchers: RefCell<Vec<Weak<AnyWatcher>>>,
    /// How many times an `until` has checked its condition again. It wraps.
    checks: Cell<u32>,
    /// The listeners, in the order of their numbers.
    listeners: RefCell<Vec<Weak<AnyListener>>>,
    /// The script that each `join` waits for, with the number of the `join`.
    joins: RefCell<BTreeSet<(ScriptId, u64)>>,
    /// The joined scripts that the scheduler has not been told of yet.
    newly_joined: RefCell<Vec<ScriptId>>,
}

impl Registry {
    pub fn clear(&self) {
        self.made.set(0);
        self.by_number.borrow_mut().clear();
        self.watchers.borrow_mut().clear();
        self.listeners.borrow_mut().clear();
        self.joins.take();
        self.newly_joined.borrow_mut().clear();
    }

    /// Takes the number for a call that the journal [numbers](crate::save::format::entry::Entry::is_numbered).
    #[inline]
    pub fn next_number(&self) -> u64 {
        self.made.replace(self.made.get() + 1)
    }

    /// Gives `body` the next number, under which [`Self::watcher`] finds it.
    pub fn add_numbered<B: Watcher + 'static>(&self, body: B) -> Rc<Shared<B>> {
        let shared = Shared::new(self.next_number(), body);
        let entry = (shared.number, Rc::downgrade(&shared) as _);
        sweep_and_push(&mut self.by_number.borrow_mut(), entry, |it| {
            is_alive(&it.1)
        });
        shared
    }

    pub fn watcher(&self, number: u64) -> Option<Rc<AnyWatcher>> {
        let all = self.by_number.borrow();
        all[all.binary_search_by_key(&number, |it| it.0).ok()?]
            .1
            .upgrade()
    }
}

/// The waits that a visit looks at in each frame.
impl Registry {
    pub fn watch_each_frame(&self, watcher: Weak<AnyWatcher>) {
        self.has_watchers();
        self.watchers.borrow_mut().push(watcher);
    }

    /// Whether there are any such waits. It also removes the dead entries at the end of the list.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn has_watchers(&self) -> bool {
        let mut watchers = self.watchers.borrow_mut();
        while watchers.last().is_some_and(|last| !is_alive(last)) {
            watchers.pop();
        }
        !watchers.is_empty()
    }

    /// The live watcher, if the list has exactly one entry.
    #[inline]
    pub fn only_watcher(&self) -> Option<Rc<AnyWatcher>> {
        match &self.watchers.borrow()[..] {
            [only] => only.upgrade(),
            _ => None,
        }
    }

    /// The first live watcher from `index` on. `index` is moved past that watcher.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn next_watcher(&self, index: &mut usize) -> Option<Rc<AnyWatcher>> {
        let watchers = self.watchers.borrow();
        loop {
            let watcher = watchers.get(*index)?.upgrade();
            *index += 1;
            if watcher.is_some() {
                return watcher;
            }
        }
    }

    #[inline(never)]
    pub fn sweep_watchers(&self) {
        self.watchers.borrow_mut().retain(is_alive);
    }

    pub fn for_each_watcher(&self, mut visit: impl FnMut(&AnyWatcher)) {
        let mut index = 0;
        while let Some(watcher) = self.next_watcher(&mut index) {
            visit(&watcher);
        }
    }

    /// For format 1's trigger `Check`: wakes all `until`s that have not checked their condition in the
    /// script's frame `frame`.
    pub fn wake_all_untils(&self, frame: u64) {
        self.sweep_watchers();
        self.for_each_watcher(|watcher| {
            if watcher.polled_in.get() != frame {
                watcher.wake();
            }
        });
    }

    /// Wakes the coroutines that wait for a `cx.tween` in or below `scope`, because `scope` is
    /// about to be skipped. During that skip, each tween's future must call its closure itself: see
    /// `waits/tween.rs`.
    pub fn wake_tweens_in(&self, scope: &Node) {
        let is_inside = |wait: &Wait| wait.scope().path_to_root().any(|it| ptr::eq(it, scope));
        self.for_each_watcher(|watcher| {
            let tween = watcher
                .open_wait()
                .filter(|wait| wait.kind() == WaitKind::Tween);
            tween.filter(is_inside).inspect(wake_without_ending);
        });
    }

    #[inline]
    pub fn count_check(&self) {
        self.checks.set(self.checks.get().wrapping_add(1));
    }

    #[inline]
    pub fn checks(&self) -> u32 {
        self.checks.get()
    }
}

/// Listeners.
impl Registry {
    pub fn add_listener<B: Listener + 'static>(&self, body: B) -> Rc<Shared<B>> {
        let shared = Shared::new(self.next_number(), body);
        sweep_and_push(
            &mut self.listeners.borrow_mut(),
            Rc::downgrade(&shared) as _,
            is_alive,
        );
        shared
    }

    /// Returns the listeners that `pick` chooses, and removes those of them that hear only one event.
    /// `pick` may run the game's code, but must not add a listener.
    pub fn take_listeners(
        &self,
        mut pick: impl FnMut(&AnyListener) -> bool,
    ) -> Vec<Rc<AnyListener>> {
        let (mut listeners, mut picked) = (self.listeners.take(), Vec::new());
        listeners.retain(|listener| match listener.upgrade() {
            Some(listener) if pick(&listener) => {
                let stays = listener.body.is_stream();
                picked.push(listener);
                stays
            }
            other => other.is_some(),
        });
        self.listeners.replace(listeners);
        picked
    }

    /// For a snapshot: how many events the streams have heard that have not been read.
    pub fn unread_in_streams(&self) -> usize {
        let listeners = self.listeners.borrow();
        (listeners.iter().filter_map(Weak::upgrade))
            .map(|it| it.body.unread())
            .sum()
    }
}

/// Joins.
impl Registry {
    pub fn add_join(&self, target: ScriptId, number: u64) {
        self.joins.borrow_mut().insert((target, number));
        self.newly_joined.borrow_mut().push(target);
    }

    #[inline]
    pub fn has_newly_joined(&self) -> bool {
        !self.newly_joined.borrow().is_empty()
    }

    /// The scripts that have been joined since the last call.
    #[inline]
    pub fn take_newly_joined(&self) -> Vec<ScriptId> {
        self.newly_joined.take()
    }

    /// Calls `each` with every `join` that has not ended, and with the script that it waits for.
    #[inline]
    pub fn for_each_join(&self, mut each: impl FnMut(ScriptId, &AnyWatcher)) {
        self.joins.borrow_mut().retain(|&(target, number)| {
            self.watcher(number)
                .inspect(|join| each(target, join))
                .is_some()
        });
    }

    /// The lowest id, from `first` on, of a script that has a `join` for which `is_wanted` holds.
    pub fn find_joined_from(
        &self,
        first: ScriptId,
        is_wanted: impl Fn(&AnyWatcher) -> bool,
    ) -> Option<ScriptId> {
        let (mut joins, mut from) = (self.joins.borrow_mut(), (first, 0));
        loop {
            let (target, number) = *joins.range(from..).next()?;
            match self.watcher(number) {
                Some(join) if is_wanted(&join) => return Some(target),
                Some(_) => from = (target, number + 1),
                None => _ = joins.remove(&(target, number)),
            }
        }
    }

    /// Whether a `join` of `target` has neither ended nor been dropped.
    pub fn has_join_of(&self, target: ScriptId) -> bool {
        let joins = self.joins.borrow();
        (joins.range((target, 0)..=(target, u64::MAX))).any(|join| self.watcher(join.1).is_some())
    }

    /// Removes the `join`s of `target`, and adds their numbers to `numbers`.
    pub fn take_joins_of(&self, target: ScriptId, numbers: &mut Vec<u64>) {
        let mut joins = self.joins.borrow_mut();
        while let Some(&join) = joins.range((target, 0)..=(target, u64::MAX)).next() {
            joins.remove(&join);
            numbers.push(join.1);
        }
    }

    /// Removes one `join`, if it is there.
    pub fn remove_join(&self, target: ScriptId, number: u64) {
        self.joins.borrow_mut().remove(&(target, number));
    }
}
