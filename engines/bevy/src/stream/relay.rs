//! A relay carries one type of message or event to all its streams, and lasts as long as they do.

use std::cell::RefCell;
use std::rc::Rc;

use bevy_ecs::prelude::*;

use crate::main_thread;
use crate::runtime::Runtime;
use crate::world::apply_commands;

pub(crate) trait Relay: 'static {
    /// Passes on what is waiting, and tidies up after streams that were dropped.
    fn update(&self, world: &mut World);

    /// Called in `Last`, after the frame's last update.
    fn end_frame(&self) {}

    fn has_streams(&self) -> bool;

    /// Takes it out of the world.
    fn close(&self, world: &mut World);
}

/// The open relays, oldest first. Each is in the world under its own type too.
#[derive(Default)]
pub(crate) struct Relays(RefCell<Vec<Rc<dyn Relay>>>);

/// The relay of this type, with nothing waiting in it that a new stream must not hear.
pub(crate) fn open<R: Relay>(world: &mut World, new: impl FnOnce(&mut World) -> R) -> Rc<R> {
    main_thread::catch_up(world);
    world.flush();
    let relay = world.get_non_send().cloned().unwrap_or_else(|| {
        let relay = Rc::new(new(world));
        world.insert_non_send(Rc::clone(&relay));
        (Runtime::of(world).relays.0.borrow_mut()).push(relay.clone());
        relay
    });
    relay.update(world);
    relay
}

impl Relays {
    /// Passes on all that is waiting, and closes the relays that have no streams left.
    ///
    /// Call `main_thread::catch_up` first, since an observer on another thread leaves its event there.
    pub fn update(&self, world: &mut World) {
        apply_commands(world);
        let mut index = 0;
        while let Some(relay) = self.get(index) {
            relay.update(world);
            if relay.has_streams() {
                index += 1;
            } else {
                self.0.borrow_mut().remove(index);
                relay.close(world);
            }
        }
    }

    /// The last [`Self::update`] of a frame.
    pub fn end_frame(&self, world: &mut World) {
        self.update(world);
        self.0.borrow().iter().for_each(|relay| relay.end_frame());
    }

    fn get(&self, index: usize) -> Option<Rc<dyn Relay>> {
        self.0.borrow().get(index).cloned()
    }
}
