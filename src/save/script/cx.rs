//! `Cx`, through which a script reaches the world and other scripts.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::save::Saveable;
use crate::save::format::entry::{Entry, OrderKind};
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Order, Orders, State};
use crate::save::script::context::{self, Context};
use crate::save::script::journal::Mode;
use crate::save::script::waits::{EachFrame, Events, Join, Listen, Record, Tween, Until};
use crate::state::{OnExit, borrow_state};
use crate::time::{Seconds, length_of};
use crate::values::Site;

/// A script's handle to the world and to other scripts. Everything that a script learns of the
/// world, or does to the world, must go through its `Cx`.
///
/// A replay calls none of the closures that are given to a `Cx`. The closures must be `Fn` and
/// `Send`, so that nothing they learn can reach the script by accident:
///
/// ```compile_fail,E0594
/// # use corotick::save::{Cx, Saveable};
/// fn peek<S: Saveable<World = u32>>(cx: Cx<S>) -> u32 {
///     let mut gold = 0;
///     cx.with(|world| gold = *world); // Use `cx.record`.
///     gold
/// }
/// ```
///
/// ```compile_fail,E0277
/// # use corotick::save::{Cx, Saveable};
/// fn peek<S: Saveable<World = u32>>(cx: Cx<S>) -> u32 {
///     let gold = std::cell::Cell::new(0);
///     cx.with(|world| gold.set(*world));
///     gold.get()
/// }
/// ```
///
/// # Panics
///
/// Every method but `id` panics outside the script to which this `Cx` belongs.
///
/// Inside a closure that was given to `cx`, the *orders* work: the methods from
/// [`start`](Self::start) to [`stop_skipping`](Self::stop_skipping). So does `id`. The other
/// methods panic there. So do `spawn` and any call that changes one of the script's scopes.
pub struct Cx<S> {
    id: ScriptId,
    state: PhantomData<fn() -> S>,
}

impl<S: Saveable> Cx<S> {
    pub(super) fn new(id: ScriptId) -> Self {
        let state = PhantomData;
        Self { id, state }
    }

    /// The script's context, for a call that is not allowed inside a closure.
    #[track_caller]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn context(self, function: &str, site: Site) -> Rc<Context> {
        let context = context::of(self.id, function);
        context.refuse_in_closure(&function, site);
        context
    }

    /// This script's id.
    pub fn id(self) -> ScriptId {
        self.id
    }

    /// Changes the world. A replay does not call `effect`.
    #[inline]
    #[track_caller]
    pub fn with(self, effect: impl Fn(&mut S::World) + Send) {
        self.affect("cx.with", Location::caller(), effect);
    }

    /// Journals one effect, and runs the effect unless this is a replay.
    #[inline]
    #[track_caller]
    fn affect(self, function: &str, site: Site, effect: impl FnOnce(&mut S::World)) {
        let context = self.context(function, site);
        context.journal.borrow_mut().note_effect(site);
        if context.mode() == Mode::Live {
            context.in_closure(|| borrow_state(effect));
        }
    }

    /// Plays a sound, or makes sparks: an effect that only the player notices.
    ///
    /// A `show` adds nothing to a save, so an update of the game may add, move or remove a `show`
    /// freely. `effect` is not called in a replay, in the extra frames of a skip, or while
    /// `Scripts` is [muted](crate::save::Scripts::set_muted). So `effect` must change nothing that
    /// the game depends on. An order inside `effect`, such as `cx.send`, panics.
    ///
    /// ```
    /// # use corotick::save::{Cx, Saveable};
    /// # struct Game { sounds: Vec<&'static str> }
    /// fn play<S: Saveable<World = Game>>(cx: Cx<S>, sound: &'static str) {
    ///     cx.show(|game| game.sounds.push(sound));
    /// }
    /// ```
    #[track_caller]
    pub fn show(self, effect: impl Fn(&mut S::World) + Send) {
        let context = self.context("cx.show", Location::caller());
        if context.may_show() {
            context.in_show(|| borrow_state(effect));
        }
    }

    /// Names this step of the script, so that a save is refused if an update of the game has
    /// changed the steps.
    ///
    /// A replay cannot tell one `cx.with` from another. So put a mark in each helper function that
    /// makes an important step, such as paying a reward, asking a question or taking an item. A
    /// replay must pass the same marks as its save, in the same order, or the script is a
    /// [`Mismatch`](crate::save::Mismatch). A name may be used more than once.
    ///
    /// ```
    /// # use corotick::save::{Cx, Saveable};
    /// fn pay<S: Saveable<World = u32>>(cx: Cx<S>, name: &str, amount: u32) {
    ///     cx.mark(name);
    ///     cx.with(|gold| *gold += amount);
    /// }
    /// ```
    #[track_caller]
    pub fn mark(self, name: &str) {
        let site = Location::caller();
        let context = self.context("cx.mark", site);
        context.journal.borrow_mut().note_mark(name, site);
    }

    /// Whether to run code that an update of the game (a *patch*) has added. The answer is false
    /// only in the replay of a save whose script passed this place before the patch.
    ///
    /// In live play, this does what [`mark`](Self::mark) does, and returns true. In a replay, it
    /// returns whether that mark is next in the script's journal. The answer is not remembered from
    /// one call to the next. So a loop that was saved in the old code takes the new code in its
    /// first iteration after the load. If one edit touches two places, ask once, before both, and
    /// keep the answer.
    ///
    /// ```
    /// # use corotick::save::{Cx, Saveable};
    /// # use corotick::wait_seconds;
    /// async fn reward<S: Saveable<World = u32>>(cx: Cx<S>) {
    ///     if cx.patched("pay in two parts") {
    ///         cx.with(|gold| *gold += 50);
    ///         wait_seconds(1.0).await;
    ///         cx.with(|gold| *gold += 50);
    ///     } else {
    ///         cx.with(|gold| *gold += 100);
    ///     }
    /// }
    /// ```
    #[must_use = "use `cx.mark` if the answer does not matter, or `_ =` if old saves lack the mark"]
    #[track_caller]
    pub fn patched(self, name: &str) -> bool {
        let site = Location::caller();
        let context = self.context("cx.patched", site);
        context.journal.borrow_mut().note_patch(name, site)
    }

    /// Reads the world, or rolls its dice, and keeps the value in the journal for a replay.
    ///
    /// In live play too, the script gets a copy that has been read back from the journal. So the
    /// script never sees the original value of a field that serde skips.
    ///
    /// The future is normally ready at once. After 1,024 records in one resume it waits for the
    /// next frame, so that a loop of records cannot freeze the game. A coroutine that has been
    /// cancelled while it runs stops at this `await`, and `read` is not called.
    ///
    /// # Panics
    ///
    /// If the value cannot be serialized and deserialized again, if it comes back as another value,
    /// or if it is nested past [`NESTING_LIMIT`](crate::save::NESTING_LIMIT).
    #[track_caller]
    pub fn record<T: Serialize + DeserializeOwned>(
        self,
        read: impl Fn(&mut S::World) -> T + Send,
    ) -> Record<S, impl Fn(&mut S::World) -> T + Send> {
        Record::new(self, read)
    }

    /// Waits until `condition` holds. The condition is checked at once, and then once a frame,
    /// before the script's timers and frame waits that are due in that frame. Take
    /// `unless(cx.until(dead), swing)`: if `dead` holds in the frame in which a timer in `swing` is
    /// due, then `swing` is cancelled and does not go on.
    ///
    /// A check that finds the condition false adds nothing to the journal, so a save does not grow
    /// however long the wait lasts. The exception is a wait inside a combinator with wakers of its
    /// own, such as `FuturesUnordered`. There each check adds a few bytes.
    #[track_caller]
    pub fn until<F: Fn(&S::World) -> bool + Send>(self, condition: F) -> Until<S, F> {
        Until::new(self, condition)
    }

    /// Calls `effect` at once and then once in each frame, until it gives `Some`: for chasing,
    /// following and watching. The value is journaled as that of [`record`](Self::record) is.
    ///
    /// The frames add nothing to a save, and the script is not resumed in them. `effect` may read
    /// the clock and give orders. It is called at the point in the frame at which an
    /// [`until`](Self::until) would be checked. It follows the pause and the time scale of the
    /// scope that first polls the wait.
    ///
    /// ```
    /// # use corotick::delta;
    /// # use corotick::save::{Cx, Saveable};
    /// # struct Game { wolf: f32, hero: f32 }
    /// async fn chase<S: Saveable<World = Game>>(cx: Cx<S>, speed: f32) {
    ///     cx.each_frame(move |game| {
    ///         let gap = game.hero - game.wolf;
    ///         game.wolf += gap.clamp(-speed * delta(), speed * delta());
    ///         (gap.abs() < 1.0).then_some(())
    ///     })
    ///     .await
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// As [`record`](Self::record). A panic in `effect` ends this script, and no other.
    #[track_caller]
    pub fn each_frame<T: Serialize + DeserializeOwned + 'static>(
        self,
        effect: impl Fn(&mut S::World) -> Option<T> + Send + 'static,
    ) -> EachFrame<S, T> {
        EachFrame::new(self, effect)
    }

    /// Calls `effect` with the share of `secs` that has passed, like [`tween`](crate::tween): with
    /// 0.0 at once, and then once in each frame, up to 1.0. As with
    /// [`each_frame`](Self::each_frame), the frames add nothing to a save, and the script is not
    /// resumed in them.
    ///
    /// The last call, with 1.0, comes exactly when [`wait_seconds(secs)`](crate::wait_seconds)
    /// would end. In a race, the tween ranks as that timer would.
    ///
    /// ```
    /// # use corotick::save::{Cx, Saveable};
    /// # struct Game { brightness: f32 }
    /// async fn fade_in<S: Saveable<World = Game>>(cx: Cx<S>) {
    ///     cx.tween(0.5, |game, share| game.brightness = share).await;
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If `secs` is NaN. A panic in `effect` ends this script, and no other.
    #[track_caller]
    pub fn tween(
        self,
        secs: impl Seconds,
        effect: impl Fn(&mut S::World, f32) + Send + 'static,
    ) -> Tween<S> {
        Tween::new(self, length_of(secs, "cx.tween"), effect)
    }

    /// Waits until script `id` has ended, for any reason. The wait ends in the same tick as that script.
    ///
    /// If the script has ended already, the wait still suspends, and ends later in the same tick. A
    /// paused script hears of the end when its pause is over.
    ///
    /// ```
    /// # use corotick::save::{Cx, Saveable};
    /// async fn wave<S: Saveable>(cx: Cx<S>, enemies: Vec<S>) {
    ///     let ids: Vec<_> = enemies.into_iter().map(|it| cx.start_under(cx.id(), it)).collect();
    ///     for id in ids {
    ///         cx.join(id).await;
    ///     }
    /// }
    /// ```
    #[track_caller]
    pub fn join(self, id: ScriptId) -> Join {
        let site = Location::caller();
        Join::new(&self.context("cx.join", site), id, site)
    }

    /// Waits for the next event that `filter` wants. It listens from this call on.
    ///
    /// Each call of `event` or [`events`](Self::events) makes a *listener*. Events arrive one at a
    /// time, at every listener that wants them, and the script runs after each event. Events come
    /// before the timers and frame waits that are due in the same frame. A paused script keeps its
    /// events until the pause ends.
    ///
    /// An event that no listener wants is dropped. So a loop that also waits for other things
    /// misses the events that arrive during those waits. Use [`events`](Self::events) for such a
    /// loop.
    #[track_caller]
    pub fn event(self, filter: impl Fn(&S::Event) -> bool + Send + 'static) -> Listen<S::Event> {
        let site = Location::caller();
        Listen::new(&self.context("cx.event", site), filter, site)
    }

    /// A stream of all events that `filter` wants, from this call on. It keeps them until they are read,
    /// so none is lost while the script waits for something else. Other listeners hear them too.
    ///
    /// ```
    /// # use corotick::save::{Cx, Saveable};
    /// # use corotick::wait_seconds;
    /// use futures::StreamExt;
    ///
    /// async fn count_kills<S: Saveable<World = u32, Event = String>>(cx: Cx<S>) {
    ///     let mut kills = cx.events(|event| event == "kill").take(3);
    ///     while kills.next().await.is_some() {
    ///         cx.with(|count| *count += 1);
    ///         wait_seconds(0.5).await; // A kill during this wait is counted afterwards.
    ///     }
    /// }
    /// ```
    #[track_caller]
    pub fn events(self, filter: impl Fn(&S::Event) -> bool + Send + 'static) -> Events<S::Event> {
        let site = Location::caller();
        Events::new(&self.context("cx.events", site), filter, site)
    }

    /// A guard that calls `effect` when it is dropped, however the state ends, as
    /// [`on_exit`](crate::on_exit) does. It does not run in a replay, nor when a load or the drop of
    /// `Scripts` ends the script.
    #[track_caller]
    pub fn on_exit(self, effect: impl FnOnce(&mut S::World) + Send + 'static) -> OnExit {
        let site = Location::caller();
        self.context("cx.on_exit", site).note(Entry::OnExit, site);
        OnExit::at_once(move || self.affect("cx.on_exit", site, effect))
    }

    /// Starts another script, as [`Scripts::start`](crate::save::Scripts::start) does. Like all
    /// orders that scripts give, it applies later in this tick. In a replay, this returns the same
    /// id as before, and starts nothing.
    #[track_caller]
    pub fn start(self, state: S) -> ScriptId {
        self.give_start("cx.start", None, state)
    }

    /// Starts a script that ends when `parent` does, as
    /// [`Scripts::start_under`](crate::save::Scripts::start_under) does.
    #[track_caller]
    pub fn start_under(self, parent: ScriptId, state: S) -> ScriptId {
        self.give_start("cx.start_under", Some(parent), state)
    }

    #[track_caller]
    fn give_start(self, function: &str, parent: Option<ScriptId>, state: S) -> ScriptId {
        let (context, site) = (context::of(self.id, function), Location::caller());
        context.refuse_in_show(function, site);
        let start = || {
            let state = context.in_closure(|| State::new(state));
            borrow_state(|orders: &mut Orders<S>| orders.start(parent, state, site))
        };
        if context.is_in_closure() {
            return start();
        }
        match context.note_with_answer(
            Entry::Start(ScriptId::LIMIT),
            site,
            || Entry::Start(start()),
        ) {
            Entry::Start(id) => id,
            _ => ScriptId::LIMIT,
        }
    }

    /// Journals an order, and queues the order unless this is a replay.
    #[track_caller]
    fn give(self, kind: OrderKind, order: Order<S::Event>) {
        let context = context::of(self.id, kind.function());
        context.refuse_in_show(kind.function(), Location::caller());
        if !context.is_in_closure() {
            context.note(Entry::Order(kind), Location::caller());
        }
        if context.mode() == Mode::Live {
            borrow_state(|orders: &mut Orders<S>| orders.push_from_script(order));
        }
    }

    /// As [`Scripts::stop`](crate::save::Scripts::stop). A script that stops itself runs on to its next wait.
    #[track_caller]
    pub fn stop(self, id: ScriptId) {
        self.give(OrderKind::Stop, Order::To(id, Command::Stop));
    }

    /// As [`Scripts::send`](crate::save::Scripts::send).
    #[track_caller]
    pub fn send(self, id: ScriptId, event: S::Event) {
        self.give(OrderKind::Send, Order::To(id, Command::Send(event)));
    }

    /// As [`Scripts::broadcast`](crate::save::Scripts::broadcast), so to this script too.
    #[track_caller]
    pub fn broadcast(self, event: S::Event) {
        self.give(OrderKind::Broadcast, Order::Broadcast(event));
    }

    /// As [`Scripts::set_paused`](crate::save::Scripts::set_paused).
    #[track_caller]
    pub fn set_paused(self, id: ScriptId, is_paused: bool) {
        self.give(
            OrderKind::SetPaused,
            Order::To(id, Command::SetPaused(is_paused)),
        );
    }

    /// As [`Scripts::set_time_scale`](crate::save::Scripts::set_time_scale).
    #[track_caller]
    pub fn set_time_scale(self, id: ScriptId, scale: f32) {
        self.give(
            OrderKind::SetTimeScale,
            Order::To(id, Command::set_time_scale(scale)),
        );
    }

    /// As [`Scripts::skip`](crate::save::Scripts::skip).
    #[track_caller]
    pub fn skip(self, id: ScriptId) {
        self.give(OrderKind::Skip, Order::To(id, Command::SetSkipping(true)));
    }

    /// As [`Scripts::stop_skipping`](crate::save::Scripts::stop_skipping).
    #[track_caller]
    pub fn stop_skipping(self, id: ScriptId) {
        self.give(
            OrderKind::StopSkipping,
            Order::To(id, Command::SetSkipping(false)),
        );
    }
}

impl<S> Clone for Cx<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Cx<S> {}

impl<S> fmt::Debug for Cx<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cx").field(&self.id).finish()
    }
}
