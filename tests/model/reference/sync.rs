//! Watches and semaphores.

use super::bounds::{count_instant_end, throttle};
use super::waits::{Listed, wait_for_event};
use super::world::{Until, wake_all, world};
use crate::coverage::Feature;
use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Waker;

fn new_number(permits: usize) -> usize {
    world(|w| {
        w.free_permits.push(permits);
        w.free_permits.len() - 1
    })
}

#[derive(Clone)]
pub struct Watch<T>(usize, Rc<RefCell<T>>);

impl<T> Watch<T> {
    pub fn new(value: T) -> Self {
        Watch(new_number(0), Rc::new(RefCell::new(value)))
    }

    pub fn set(&self, value: T) {
        self.update(|old| *old = value);
    }

    pub fn update(&self, change: impl FnOnce(&mut T)) {
        change(&mut self.1.borrow_mut());
        wake_all(|_, until| until == Until::Changed(self.0));
    }

    pub async fn until(&self, mut test: impl FnMut(&T) -> bool) {
        wait_for_event(Until::Changed(self.0), || test(&self.1.borrow())).await;
    }
}

#[derive(Clone)]
pub struct Semaphore(usize);

pub struct Permit(usize);

impl Drop for Permit {
    fn drop(&mut self) {
        world(|w| w.free_permits[self.0] += 1);
        Semaphore(self.0).hand_out();
    }
}

/// A place in line, which gives back a permit that it was handed and did not pass on.
struct InLine(usize, Option<Listed>);

impl Drop for InLine {
    fn drop(&mut self) {
        let listed = self.1.take();
        if listed.is_some_and(|listed| world(|w| w.waits[&listed.stamp].is_ready)) {
            Feature::UnusedPermitReturned.reach();
            drop(Permit(self.0));
        }
    }
}

impl Semaphore {
    pub fn new(permits: usize) -> Self {
        Semaphore(new_number(permits))
    }

    pub fn available(&self) -> usize {
        world(|w| w.free_permits[self.0])
    }

    /// Gives the free permits to the first waiters that are not paused. Those that are get a wake,
    /// so that they look again when their pause ends.
    fn hand_out(&self) {
        for stamp in world(|w| w.waiting(|until| until == Until::Permit(self.0))) {
            if self.available() == 0 {
                return;
            }
            let waker = world(|w| {
                let wait = &w.waits[&stamp];
                if !w.is_paused_for_permits(w.coroutines[wait.owner].scope) {
                    Feature::PermitHandedOver.reach();
                    w.free_permits[self.0] -= 1;
                    return w.give_turn(stamp);
                }
                Feature::PausedWaiterPassedOver.reach();
                if !w.is_foreign(wait) {
                    return wait.waker.clone();
                }
                // Whoever is woken polls the wait again, and so gives it a waker again.
                let wait = w.waits.get_mut(&stamp).expect("the wait is alive");
                std::mem::replace(&mut wait.waker, Waker::noop().clone())
            });
            waker.wake();
        }
    }

    pub fn try_acquire(&self) -> Option<Permit> {
        self.hand_out();
        let left = self.available().checked_sub(1)?;
        world(|w| w.free_permits[self.0] = left);
        Some(Permit(self.0))
    }

    pub async fn acquire(&self) -> Permit {
        let has_waited = throttle(true).await;
        if let Some(permit) = self.try_acquire() {
            count_instant_end(!has_waited);
            return permit;
        }
        let began_in = world(|w| w.resumes);
        let mut place = InLine(self.0, Some(Listed::new(Until::Permit(self.0))));
        poll_fn(|cx| {
            let listed = place.1.as_ref().expect("it is in line");
            // The first poll notes its owner, whose pause decides who gets a free permit.
            _ = listed.poll(cx);
            self.hand_out();
            listed.poll(cx)
        })
        .await;
        place.1 = None;
        count_instant_end(began_in == world(|w| w.resumes));
        Permit(self.0)
    }
}
