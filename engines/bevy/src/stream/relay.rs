//! A relay carries one type of message or event to all its streams, and lasts as long as they do.

use std::rc::Rc;

use bevy_ecs::prelude::*;

use crate::main_thread;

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
pub(crate) struct Relays(Vec<Rc<dyn Relay>>);

/// The relay of this type, with nothing waiting in it that a new stream must not hear.
pub(crate) fn open<R: Relay>(world: &mut World, new: impl FnOnce(&mut World) -> R) -> Rc<R> {
    deliver_events(world);
    let relay = world.get_non_send().cloned().unwrap_or_else(|| {
        let relay = Rc::new(new(world));
        world.insert_non_send(Rc::clone(&relay));
        world.non_send_mut::<Relays>().0.push(relay.clone());
        relay
    });
    relay.update(world);
    relay
}

pub(crate) fn update_relays(world: &mut World) {
    deliver_events(world);
    let mut index = 0;
    while let Some(relay) = world.non_send::<Relays>().0.get(index).cloned() {
        relay.update(world);
        if relay.has_streams() {
            index += 1;
        } else {
            world.non_send_mut::<Relays>().0.remove(index);
            relay.close(world);
        }
    }
}

/// The last [`update_relays`] of a frame.
pub(crate) fn end_frame_of_relays(world: &mut World) {
    update_relays(world);
    (world.non_send::<Relays>().0.iter()).for_each(|relay| relay.end_frame());
}

/// Observers hand events over by commands, since they may run on any thread.
fn deliver_events(world: &mut World) {
    main_thread::catch_up(world);
    world.flush();
}
