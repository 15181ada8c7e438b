//! Streams of messages.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::rc::Rc;

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use corotick::Signal;

use super::listener::ScriptStream;
use super::relay::{self, Relay};
use crate::failure::Site;
use crate::world;

/// A stream of clones of all messages of type `M` that are written from now on.
///
/// They arrive as each run starts. Unlike a `MessageReader`, it loses none however long the script
/// is busy or paused. It does miss a message that a system removes with `Messages::clear` or `drain`
/// before the next run, and it then logs a warning.
///
/// ```
/// # use {bevy_corotick::prelude::*, bevy_ecs::prelude::*};
/// #[derive(Message, Clone)]
/// struct Toast(String);
///
/// async fn show_toasts() {
///     let mut toasts = messages::<Toast>();
///     while let Some(Toast(text)) = toasts.next().await {
///         println!("{text}");
///         wait_seconds(2.0).await;
///     }
/// }
/// ```
///
/// # Panics
///
/// If `M` was not added with `add_message`, and where [`with_world`](crate::with_world) does.
#[track_caller]
pub fn messages<M: Message + Clone>() -> ScriptStream<M> {
    messages_at(Location::caller())
}

/// [`messages`], for a wait that snapshots are to show at `site`.
#[track_caller]
pub(crate) fn messages_at<M: Message + Clone>(site: Site) -> ScriptStream<M> {
    let relay = world::borrow("messages", |world| {
        let cursor = world.get_resource::<Messages<M>>()?.get_cursor_current();
        Some(relay::open(world, |_| MessageRelay {
            cursor: RefCell::new(cursor),
            signal: Signal::new(),
            has_warned: Cell::new(false),
        }))
    });
    let Some(relay) = relay else {
        let name = type_name::<M>();
        panic!("`messages` needs `{name}` to be registered: call `app.add_message` for it");
    };
    ScriptStream::new(&relay.signal, site)
}

struct MessageRelay<M: Message> {
    cursor: RefCell<MessageCursor<M>>,
    signal: Signal<M>,
    /// True once the loss of a message has been logged.
    has_warned: Cell<bool>,
}

impl<M: Message + Clone> Relay for MessageRelay<M> {
    fn update(&self, world: &mut World) {
        if let Some(messages) = world.get_resource::<Messages<M>>() {
            let mut cursor = self.cursor.borrow_mut();
            let has_missed = cursor.missed_messages(messages) != 0 && self.has_streams();
            if has_missed && !self.has_warned.replace(true) {
                let name = type_name::<M>();
                log::warn!(
                    "scripts have missed a `{name}`, which was cleared or drained before they ran: \
                     read messages with a `MessageReader`, or remove them after `ScriptSystems`"
                );
            }
            for message in cursor.read(messages) {
                self.signal.emit(message.clone());
            }
        }
    }

    fn has_streams(&self) -> bool {
        self.signal.has_listeners()
    }

    fn close(&self, world: &mut World) {
        world.remove_non_send::<Rc<Self>>();
    }
}
