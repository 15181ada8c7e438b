//! Applies orders to the scripts, and ends storms of events.
//!
//! Suppose that fifty scripts each answer every event with a broadcast. Each round then has fifty times
//! the events of the round before, and the fifth round would fill the memory. Two limits prevent that:
//!
//! - Once a tick's broadcasts have made a million deliveries, the remaining orders wait for the next
//!   tick. That limit only delays, so a large but finite burst loses nothing.
//! - More than a million waiting events are a *storm*. They are dropped, and the tick reports a panic.

use std::mem;

use crate::save::Saveable;
use crate::save::id::ScriptId;
use crate::save::orders::{Command, Order, STORM, Starting};
use crate::save::scheduler::Scripts;
use crate::save::script::play::Tally;
use crate::save::script::{Script, catch};

impl<S: Saveable> Scripts<S> {
    #[inline]
    pub(super) fn can_apply_orders(&self, tally: &Tally) -> bool {
        !self.orders.queue().is_empty() && tally.deliveries < STORM
    }

    /// Applies the orders that are in the queue now. An order that a guard gives meanwhile waits
    /// for the next call.
    #[inline]
    pub(super) fn apply_orders(&mut self, tally: &mut Tally) {
        for _ in 0..self.orders.queue().len() {
            let Some(order) = (tally.deliveries < STORM)
                .then(|| self.orders.pop())
                .flatten()
            else {
                return;
            };
            self.apply(order, tally);
        }
    }

    fn apply(&mut self, order: Order<S::Event>, tally: &mut Tally) {
        match order {
            Order::Start => {
                if let Some(start) = self.orders.starting.pop_front() {
                    self.add_script(start);
                }
            }
            Order::Broadcast(event) => {
                tally.deliveries += self.scripts.len();
                for id in self.scripts.iter().map(|it| it.id()).collect::<Vec<_>>() {
                    match catch(|| event.clone()) {
                        Ok(event) => self.deliver(id, event),
                        Err(payload) => self.end(id, Some(payload)),
                    }
                }
            }
            Order::To(id, Command::Stop) => self.end(id, None),
            Order::To(id, Command::Send(event)) => self.deliver(id, event),
            Order::To(id, Command::SetPaused(is_paused)) => {
                self.change_controls(id, |controls| controls.is_paused = is_paused);
            }
            Order::To(id, Command::SetTimeScale(scale)) => {
                self.change_controls(id, |controls| controls.scale = scale);
            }
            Order::To(id, Command::SetSkipping(true)) => self.begin_skip(id),
            Order::To(id, Command::SetSkipping(false)) => self.end_skip(id),
        }
    }

    fn add_script(&mut self, start: Starting<S>) {
        let (id, parent) = (start.id, start.parent);
        if parent.is_some_and(|parent| self.scripts.get(parent).is_none()) {
            return self.note_end(id);
        }
        let mut script = Script::new(id, start.state, start.started_at, &self.executor, self.site);
        script.controls.parent = parent;
        // A child starts on its parent's clock, which a pause, a scale or a skip may have moved.
        if let Some(parent) = parent.and_then(|parent| self.scripts.get_mut(parent)) {
            parent.refresh_this_frame(self.present, self.clock_version);
            self.skips.bring_up_to_date(parent, self.present);
            script.clock = parent.clock;
            script.this_frame.clock_version = self.clock_version;
            script.this_frame.present = parent.this_frame.present;
        }
        (script.context.root).set(parent.map_or(id, |parent| self.root_below(parent)));
        self.scripts.push(id, script);
        self.schedule.visit_next_round(id);
        if let Some(parent) = parent {
            self.family.add(Some(parent), id);
            self.inherit(id);
            self.hurry_along_with(parent, id);
        }
    }

    /// Adds an event to the unread events of a script.
    fn deliver(&mut self, id: ScriptId, event: S::Event) {
        let Some(script) = self.scripts.get_mut(id) else {
            return;
        };
        script.unread.push_back(event);
        // A script that can run reads the event in the next round. If no listener wants the event, the
        // script is unchanged, so its cached save stays valid.
        if script.clock.is_paused() || script.main.is_none() || script.is_late {
            script.note_change();
        }
        // A script that had unread events is already listed, or cannot read them yet.
        if script.unread.len() == 1 {
            self.schedule.visit_next_round(id);
        }
    }

    /// Reports the storm of this tick, if it has had one.
    #[inline]
    pub(super) fn report_storm(&mut self) {
        self.orders.check_for_storm();
        if mem::take(&mut self.orders.is_storm) {
            // A real panic, so that the panic hook prints the message as it does for a script's.
            let payload = catch(|| {
                panic!(
                    "a storm of events: more than {STORM} were waiting for saveable scripts, and have \
                     been dropped. Look for scripts that answer an event with a broadcast, or with \
                     several events"
                )
            });
            payload.unwrap_or_else(|payload| self.note_failure_at(self.site, payload));
        }
    }
}

impl<S: Saveable> Script<S> {
    /// Drops the events that a visit has left unread, if they are a storm. Returns whether they were.
    ///
    /// A visit leaves events only if the script's states keep returning before they listen.
    #[inline]
    pub(super) fn drop_storm(&mut self) -> bool {
        let is_storm = self.unread.len() > STORM;
        if is_storm {
            self.unread = Default::default();
            self.note_change();
        }
        is_storm
    }
}
