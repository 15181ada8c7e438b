//! Streams of events. One observer serves all the streams of a type.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::Location;
use std::rc::Rc;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use corotick::Signal;
use corotick::plugin::EngineStream;

use super::listener::ScriptStream;
use super::relay::{self, Relay};
use crate::{entity, main_thread, world};

/// A stream of clones of all events of type `E` that are triggered from now on.
///
/// It loses none however long the script is busy or paused, and costs nothing between events. `E`
/// is whatever `On` takes, so it may be `Add<Enemy>`. Like an observer, it gets an event that propagates
/// once for each entity that the event reaches.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// #[derive(Event, Clone)]
/// struct Alarm;
///
/// async fn reinforcements() {
///     events::<Alarm>().next().await;
///     wait_seconds(10.0).await;
///     println!("Here they come.");
/// }
/// ```
///
/// # Panics
///
/// Where [`with_world`](crate::with_world) does.
#[track_caller]
pub fn events<E: EventPattern<Event: Clone>>() -> ScriptStream<E::Event> {
    let relay = world::borrow("events", |world| {
        relay::open(world, |_| EventRelay::<E> {
            observer: KeptObserver::default(),
            signal: Signal::new(),
        })
    });
    ScriptStream::new(&relay.signal, Location::caller())
}

/// As [`events`], for those that reach `entity`, also by propagation. It ends with the entity.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// #[derive(EntityEvent, Clone)]
/// struct Hit(Entity);
///
/// async fn barrel(me: Entity) {
///     let mut hits = entity_events::<Hit>(me);
///     hits.next().await;
///     // It explodes at the second hit, or two seconds after the first.
///     timeout(2.0, hits.next()).await.ok();
///     with_world(|world| world.despawn(me));
/// }
/// ```
///
/// # Panics
///
/// Where [`with_world`](crate::with_world) does.
#[track_caller]
pub fn entity_events<E>(entity: Entity) -> ScriptStream<E::Event>
where
    E: EventPattern<Event: EntityEvent + Clone>,
{
    let site = Location::caller();
    entity_stream::<E>("entity_events", entity, |signal| {
        EngineStream::new(signal, site)
    })
}

/// [`entity_events`] for the public function named `caller`, which chooses how to subscribe.
#[track_caller]
pub(super) fn entity_stream<E>(
    caller: &str,
    entity: Entity,
    subscribe: impl FnOnce(&Signal<E::Event>) -> EngineStream<E::Event>,
) -> ScriptStream<E::Event>
where
    E: EventPattern<Event: EntityEvent + Clone>,
{
    let (signal, dropped) = world::borrow(caller, |world| {
        let relay = relay::open(world, |_| EntityRelay::<E> {
            observer: KeptObserver::default(),
            signals: RefCell::default(),
            dropped: Rc::default(),
        });
        (relay.signal_of(world, entity), Rc::clone(&relay.dropped))
    });
    ScriptStream::of(subscribe(&signal)).holding(DropNotice { entity, dropped })
}

/// An observer that is spawned again if the game has despawned it, as in clearing a level.
#[derive(Default)]
struct KeptObserver(Cell<Option<Entity>>);

impl KeptObserver {
    fn keep<R: Relay>(&self, world: &mut World, observer: impl FnOnce() -> Observer) {
        if (self.0.get()).is_none_or(|entity| world.get_entity(entity).is_err()) {
            let marker = ObserverOf::<R>(PhantomData);
            self.0.set(Some(world.spawn((observer(), marker)).id()));
        }
    }

    /// Takes the relay `R` and its observer out of the world. The relay goes first, since [`ObserverOf`]
    /// would otherwise have it spawn a new observer.
    fn close<R: Relay>(&self, world: &mut World) {
        world.remove_non_send::<Rc<R>>();
        if let Some(entity) = self.0.take() {
            world.try_despawn(entity).ok();
        }
    }
}

/// Marks the observer of the relay `R`. If the game despawns that observer, the marker has it replaced at
/// once, so that an event straight after the clearing of a level is heard.
#[derive(Component)]
#[component(clone_behavior = Ignore, on_remove = replace_observer::<R>)]
struct ObserverOf<R: Relay>(PhantomData<fn() -> R>);

fn replace_observer<R: Relay>(mut world: DeferredWorld, _: HookContext) {
    world.commands().queue(main_thread::command(|world| {
        if let Some(relay) = world.get_non_send::<Rc<R>>().cloned() {
            relay.update(world);
        }
    }));
}

/// Calls `f` with the relay on the main thread, if the relay is still open.
fn tell<R: Relay>(world: DeferredWorld, f: impl FnOnce(&R) + Send + 'static) {
    main_thread::run_in_order(world, |world| {
        if let Some(relay) = world.get_non_send::<Rc<R>>() {
            f(relay);
        }
    });
}

struct EventRelay<E: EventPattern> {
    observer: KeptObserver,
    signal: Signal<E::Event>,
}

impl<E: EventPattern<Event: Clone>> Relay for EventRelay<E> {
    fn update(&self, world: &mut World) {
        self.observer.keep::<Self>(world, || {
            Observer::new(|on: On<E>, world: DeferredWorld| {
                let event = on.event().clone();
                tell(world, |relay: &Self| relay.signal.emit(event));
            })
        });
    }

    fn has_streams(&self) -> bool {
        self.signal.has_listeners()
    }

    fn close(&self, world: &mut World) {
        self.observer.close::<Self>(world);
    }
}

struct EntityRelay<E: EventPattern> {
    observer: KeptObserver,
    signals: RefCell<EntityHashMap<Signal<E::Event>>>,
    /// The entities that have lost a stream, so that the others need not be visited.
    dropped: Rc<RefCell<Vec<Entity>>>,
}

impl<E: EventPattern<Event: EntityEvent + Clone>> EntityRelay<E> {
    /// For an entity that is gone, nothing keeps the signal, so its streams end at once.
    fn signal_of(&self, world: &mut World, entity: Entity) -> Signal<E::Event> {
        let Ok(mut target) = world.get_entity_mut(entity) else {
            return Signal::new();
        };
        let signal = self.signals.borrow_mut().entry(entity).or_default().clone();
        target.insert_if_new(Listened::<E>(PhantomData));
        signal
    }

    fn emit(&self, event: E::Event) {
        if let Some(signal) = self.signals.borrow().get(&event.event_target()) {
            signal.emit(event);
        }
    }

    fn is_listened_to(&self, entity: Entity) -> bool {
        (self.signals.borrow().get(&entity)).is_some_and(Signal::has_listeners)
    }
}

impl<E: EventPattern<Event: EntityEvent + Clone>> Relay for EntityRelay<E> {
    fn update(&self, world: &mut World) {
        self.observer.keep::<Self>(world, || {
            Observer::new(|on: On<E>, world: DeferredWorld| {
                let event = on.event().clone();
                tell(world, |relay: &Self| relay.emit(event));
            })
        });
        for entity in self.dropped.take() {
            if !self.is_listened_to(entity)
                && let Ok(mut target) = world.get_entity_mut(entity)
            {
                target.remove::<Listened<E>>();
            }
        }
    }

    fn has_streams(&self) -> bool {
        !self.signals.borrow().is_empty()
    }

    fn close(&self, world: &mut World) {
        self.observer.close::<Self>(world);
    }
}

/// Marks an entity that has streams of `E`. When the entity goes, they end.
#[derive(Component)]
#[component(storage = "SparseSet", clone_behavior = Ignore, on_remove = marker_removed::<E>)]
struct Listened<E: EventPattern<Event: EntityEvent + Clone>>(PhantomData<E>);

fn marker_removed<E>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext)
where
    E: EventPattern<Event: EntityEvent + Clone>,
{
    world.commands().queue(main_thread::command(move |world| {
        let Some(relay) = world.get_non_send::<Rc<EntityRelay<E>>>() else {
            return;
        };
        if relay.is_listened_to(entity) && entity::lives_on(world, entity) {
            world.entity_mut(entity).insert(Listened::<E>(PhantomData));
        } else {
            relay.signals.borrow_mut().remove(&entity);
        }
    }));
}

struct DropNotice {
    entity: Entity,
    dropped: Rc<RefCell<Vec<Entity>>>,
}

impl Drop for DropNotice {
    fn drop(&mut self) {
        self.dropped.borrow_mut().push(self.entity);
    }
}
