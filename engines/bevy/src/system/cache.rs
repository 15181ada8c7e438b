//! Keeps the systems of `system` and `try_system` from one call to the next.
//!
//! Bevy's own cache cannot be used, because it has one change tick for all callers. If three enemies
//! asked it about `Changed<Health>`, only the first would see the change. Here the callers share one
//! instance, whose queries are costly to set up, and each caller keeps its own tick.

use std::cell::RefCell;
use std::rc::Rc;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::system::RunSystemError;
use bevy_platform::collections::HashMap;
use corotick::{CoroutineId, Handle, plugin};

use super::readers::{reads_messages, reads_removals};
use super::time::{self, Reading};

/// All that is kept for the system `S`. It is in the `World` as an `Rc<RefCell<Cache<S>>>`.
struct Cache<S> {
    /// True if each caller needs an instance of its own, because `S` has a cursor into messages.
    /// It is `None` until the first instance has been initialized.
    is_per_caller: Option<bool>,
    /// The instance that callers share. It is taken out while it runs, so a panic drops it.
    shared: Option<Box<S>>,
    /// The key `None` stands for all calls from outside a coroutine.
    callers: HashMap<Option<CoroutineId>, Caller<S>>,
    /// When there are this many callers, those that have ended are forgotten.
    sweep_at: usize,
}

struct Caller<S> {
    coroutine: Option<Handle<()>>,
    last_run: Tick,
    /// The caller's own instance, if the cache `is_per_caller`.
    own: Option<Box<S>>,
}

impl<S: System> Cache<S> {
    fn of(world: &mut World) -> Rc<RefCell<Self>> {
        world.get_non_send().cloned().unwrap_or_else(|| {
            let cache = Rc::new(RefCell::new(Self {
                is_per_caller: None,
                shared: None,
                callers: HashMap::new(),
                sweep_at: 0,
            }));
            world.insert_non_send(Rc::clone(&cache));
            cache
        })
    }

    /// The place of the instance that the calling coroutine uses, and the tick of its last call.
    fn for_caller(&mut self, now: Tick) -> (&mut Option<Box<S>>, &mut Tick) {
        if self.callers.len() >= self.sweep_at {
            (self.callers).retain(|_, it| !it.coroutine.as_ref().is_some_and(Handle::is_done));
            self.sweep_at = 2 * self.callers.len() + 8;
        }
        let coroutine = plugin::current_coroutine();
        let entry = self.callers.entry(coroutine.as_ref().map(Handle::id));
        let caller = entry.or_insert_with(|| Caller {
            coroutine,
            // As for a new system of Bevy's: everything counts as changed.
            last_run: Tick::new(now.get().wrapping_sub(Tick::MAX.get())),
            own: None,
        });
        match self.is_per_caller {
            Some(true) => (&mut caller.own, &mut caller.last_run),
            _ => (&mut self.shared, &mut caller.last_run),
        }
    }
}

pub(super) fn run_cached<I: SystemInput, O, M, S: IntoSystem<I, O, M>>(
    world: &mut World,
    system: S,
    input: I::Inner<'_>,
) -> Result<O, RunSystemError> {
    const {
        assert!(
            size_of::<S>() == 0,
            "a system that is cached cannot capture anything: pass the values as its input"
        );
    }
    let cache = Cache::<S::System>::of(world);
    // No system can come here again while this one runs, since the `World` is borrowed.
    let mut cache = cache.borrow_mut();
    let (mut place, mut last_run) = cache.for_caller(world.change_tick());
    let mut instance = match place.take() {
        Some(instance) => instance,
        None => {
            let mut instance = Box::new(IntoSystem::into_system(system));
            let access = instance.initialize(world);
            cache.is_per_caller.get_or_insert_with(|| {
                reads_messages::<S::System>(world, &access) || reads_removals::<S::System>()
            });
            (place, last_run) = cache.for_caller(world.change_tick());
            instance
        }
    };
    instance.set_last_run(*last_run);
    let outcome = time::run_at(Reading::of_script(), &mut *instance, input, world);
    *last_run = instance.get_last_run();
    *place = Some(instance);
    outcome
}
