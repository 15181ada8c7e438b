//! Ticks the saveable scripts of one type, and tidies up after those that end.

use std::any::type_name;
use std::cell::{RefCell, RefMut};
use std::mem;
use std::panic::Location;
use std::rc::Rc;

use bevy_app::{FixedMainScheduleOrder, MainScheduleOrder};
use bevy_ecs::prelude::*;
use bevy_time::{Time, Virtual};
use corotick::plugin::saveable::{self, EndedScript, RefusedType};
use corotick::save::Scripts;
use corotick::{Snapshot, TickReport, lend};

use super::roster::{Roster, not_added};
use super::{BevySaveable, EntityKeys, component, load};
use crate::entity::{self, SpeedWatcher};
use crate::failure::{self, Origin, Site};
use crate::runtime::Runtime;
use crate::warnings::Warnings;
use crate::{frame, main_thread};

/// How many flushes may follow a tick, to start the scripts of the entities that scripts have spawned.
/// What is left then waits for the next tick.
const FLUSH_LIMIT: u32 = 8;

pub(super) fn raw_entity() -> RefusedType {
    RefusedType::new::<Entity>(
        "after a load it would name another entity. Use an `EntityKey`, from `world.key_of(entity)`",
    )
}

pub(super) struct Runner<S: BevySaveable> {
    /// Borrowed while its scripts run.
    scripts: RefCell<Scripts<S>>,
    speeds: RefCell<SpeedWatcher>,
    warnings: Warnings,
    /// The call of `add_saveable`.
    site: Site,
}

/// A [`Runner`] of any script type.
pub(super) trait AnyRunner {
    fn tick(&self, world: &mut World);
    fn end_frame(&self, world: &mut World);
    #[cfg(feature = "state")]
    fn end_scripts_of_old_state(&self, world: &mut World);
    fn add_to_snapshot(&self, world: &World, snapshot: &mut Snapshot);
}

impl<S: BevySaveable> Runner<S> {
    #[track_caller]
    pub fn new(world: &mut World) -> Self {
        let mut scripts = Scripts::new();
        saveable::keep_ended(&mut scripts);
        // These are the panics that end no script: a storm of events, and that of a skip's engine.
        let failures = Rc::clone(&Runtime::of(world).failures);
        scripts.on_panic(move |report| failures.push(&[], report.to_string().into()));
        #[cfg(feature = "hot")]
        scripts.on_patch(|report| {
            let level = match (report.is_refused(), report.mismatches()) {
                (true, _) => log::Level::Error,
                (false, []) => log::Level::Info,
                (false, _) => log::Level::Warn,
            };
            log::log!(level, "`{}`: {report}", type_name::<S>());
        });
        Self {
            scripts: RefCell::new(scripts),
            speeds: RefCell::new(SpeedWatcher::from_world(world)),
            warnings: Warnings::default(),
            site: Location::caller(),
        }
    }

    #[track_caller]
    pub fn of(world: &World) -> Rc<Self> {
        match world.get_non_send::<Rc<Self>>() {
            Some(runner) => Rc::clone(runner),
            None => panic!("{}", not_added::<S>()),
        }
    }

    /// The scripts, unless one of them is running.
    pub fn idle_scripts(&self) -> Option<RefMut<'_, Scripts<S>>> {
        self.scripts.try_borrow_mut().ok()
    }

    /// `caller` says what needs the scripts, for the message of the panic.
    #[track_caller]
    pub fn scripts(&self, caller: &str) -> RefMut<'_, Scripts<S>> {
        let Some(scripts) = self.idle_scripts() else {
            panic!(
                "{caller} needs the scripts of type `{}`, and one of them is running: have the script \
                 ask a system to do it, as with a message",
                type_name::<S>()
            );
        };
        scripts
    }

    /// Applies the requests with `first`, which is a tick or a flush. Further flushes apply the requests
    /// that the scripts make meanwhile.
    #[track_caller]
    pub fn run(
        &self,
        world: &mut World,
        first: impl FnOnce(&mut Scripts<S>, &mut World) -> TickReport,
    ) {
        let mut scripts = self.scripts("a tick or a flush");
        main_thread::catch_up(world);
        world.flush();
        entity::keep_disabling_observers(world);
        self.speeds.borrow_mut().apply_changes(world);
        Roster::give_orders(world, &mut scripts);
        let mut has_orders = self.run_once(world, &mut scripts, first);
        for _ in 0..FLUSH_LIMIT {
            has_orders = has_orders && self.run_once(world, &mut scripts, Scripts::flush);
        }
        drop(scripts);
        Runtime::of(world).failures.report(world);
    }

    /// Returns whether the scripts have made requests, which have become orders.
    fn run_once(
        &self,
        world: &mut World,
        scripts: &mut Scripts<S>,
        run: impl FnOnce(&mut Scripts<S>, &mut World) -> TickReport,
    ) -> bool {
        follow_entities(world, scripts);
        let report = lend(&mut raw_entity(), || run(scripts, world));
        (self.warnings).check(report, || scripts.frame(), || scripts.snapshot());
        self.tidy_up(world, scripts)
    }

    /// Reports the panics of the scripts that have ended, and removes their components. Returns whether
    /// there were requests.
    fn tidy_up(&self, world: &mut World, scripts: &mut Scripts<S>) -> bool {
        world.flush();
        let mut ended = saveable::take_ended(scripts);
        (ended.iter_mut()).for_each(|script| self.store_panic(world, script));
        let roster = Roster::<S>::of_mut(world);
        // Those that a load has dropped were never listed as ended.
        let dropped = (roster.ending.iter().copied()).filter(|&id| scripts.state(id).is_none());
        let ids = Vec::from_iter(ended.iter().map(|it| it.id).chain(dropped));
        let keys = Vec::from_iter(ids.into_iter().filter_map(|id| roster.forget(id)));
        let mut has_orders = Roster::give_orders(world, scripts);
        for key in keys {
            if !Roster::<S>::of(world).current.contains_key(&key)
                && let Some(entity) = EntityKeys::of(world).entity_of(key)
            {
                component::remove_quietly::<S>(world, entity);
                has_orders |= Roster::give_orders(world, scripts);
            }
        }
        has_orders
    }

    fn store_panic(&self, world: &World, script: &mut EndedScript) {
        if let Some((reports, payload)) = script.panic.take() {
            let owner = Roster::<S>::of(world).owners.get(&script.root);
            let origin = Origin {
                entity: owner.and_then(|owner| owner.entity),
                site: self.site,
            };
            let text = Vec::from_iter(reports.iter().map(ToString::to_string)).join("\n");
            (Runtime::of(world).failures).push_from(origin, BevyError::panic(text, payload));
        }
    }

    /// Runs the guards of the scripts that are to stop, and resumes no other script.
    fn end_stopped(&self, world: &mut World) {
        // After a load, an entity that is gone may be about to come back. And a script may be running
        // the schedule that has called this.
        let is_restoring = Roster::<S>::of(world).restoring.is_some();
        let Some(mut scripts) = self.idle_scripts().filter(|_| !is_restoring) else {
            return;
        };
        Roster::give_orders(world, &mut scripts);
        for id in Roster::<S>::of(world).ending.clone() {
            lend(&mut raw_entity(), || {
                saveable::stop_now(&mut scripts, id, world)
            });
        }
        self.tidy_up(world, &mut scripts);
    }
}

impl<S: BevySaveable> AnyRunner for Runner<S> {
    fn tick(&self, world: &mut World) {
        let dt = frame::time::<()>(world).delta();
        if !(dt.is_zero() && is_paused(world)) && load::finish_restoring::<S>(world) {
            self.run(world, |scripts, world| scripts.tick(dt, world));
        }
    }

    /// Guards normally wait for the next tick. In a pause that may be far off, and before a change of
    /// state it would be too late.
    fn end_frame(&self, world: &mut World) {
        load::end_frame::<S>(world);
        let roster = Roster::<S>::of(world);
        if roster.requests.is_empty() && roster.ending.is_empty() {
            return;
        }
        let main = world
            .get_resource::<MainScheduleOrder>()
            .map(|it| &it.labels);
        let fixed = world
            .get_resource::<FixedMainScheduleOrder>()
            .map(|it| &it.labels);
        let is_bevys_schedule = main
            .into_iter()
            .chain(fixed)
            .any(|it| it.contains(&roster.schedule));
        #[cfg(feature = "state")]
        let cannot_wait = || is_paused(world) || crate::state::may_be_pending(world);
        #[cfg(not(feature = "state"))]
        let cannot_wait = || is_paused(world);
        if is_bevys_schedule && cannot_wait() {
            self.end_stopped(world);
        }
    }

    #[cfg(feature = "state")]
    fn end_scripts_of_old_state(&self, world: &mut World) {
        if mem::take(&mut Roster::<S>::of_mut(world).has_stop_in_transition) {
            self.end_stopped(world);
        }
    }

    fn add_to_snapshot(&self, world: &World, snapshot: &mut Snapshot) {
        if let Ok(scripts) = self.scripts.try_borrow() {
            let owners = &Roster::<S>::of(world).owners;
            saveable::add_to_snapshot(snapshot, &scripts, type_name::<S>(), |id| {
                Some(failure::entity_name(world, owners.get(&id)?.entity?))
            });
        }
    }
}

fn is_paused(world: &World) -> bool {
    (world.get_resource::<Time<Virtual>>()).is_some_and(Time::<Virtual>::was_paused)
}

/// Gives an order for each speed and each `Disabled` that differs from what its script was last told.
fn follow_entities<S: BevySaveable>(world: &mut World, scripts: &mut Scripts<S>) {
    for key in mem::take(&mut Roster::<S>::of_mut(world).to_follow) {
        let Some(entity) = EntityKeys::of(world).entity_of(key) else {
            continue;
        };
        let (speed, is_disabled) = entity::watch(world, entity);
        let roster = Roster::<S>::of_mut(world);
        let Some((id, owner)) = roster.current.get(&key).copied().zip(roster.owner_mut(key)) else {
            continue;
        };
        if mem::replace(&mut owner.speed, speed.0) != speed.0 {
            scripts.set_time_scale(id, speed.0);
        }
        if mem::replace(&mut owner.is_disabled, is_disabled) != is_disabled {
            scripts.set_paused(id, is_disabled);
        }
    }
}
