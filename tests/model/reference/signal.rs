//! Signals, as a list of mailboxes.

use super::bounds::pass;
use super::world::world;
use crate::coverage::Feature;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::{Rc, Weak};
use std::task::{Poll, Waker};

struct Mailbox<T> {
    /// Each with the last resume that had begun when it was emitted.
    values: VecDeque<(T, u64)>,
    is_closed: bool,
    waker: Option<Waker>,
}

struct Listeners<T>(RefCell<Vec<Weak<RefCell<Mailbox<T>>>>>);

impl<T> Listeners<T> {
    fn tell(&self, deliver: impl Fn(&mut Mailbox<T>)) {
        for mailbox in self.0.borrow().iter().filter_map(Weak::upgrade) {
            let mut mailbox = mailbox.borrow_mut();
            deliver(&mut mailbox);
            if let Some(waker) = mailbox.waker.take() {
                waker.wake();
            }
        }
    }
}

impl<T> Drop for Listeners<T> {
    fn drop(&mut self) {
        self.tell(|mailbox| mailbox.is_closed = true);
    }
}

#[derive(Clone)]
pub struct Signal<T>(Rc<Listeners<T>>);

impl<T: Clone> Signal<T> {
    pub fn new() -> Self {
        Signal(Rc::new(Listeners(RefCell::default())))
    }

    pub fn emit(&self, value: T) {
        let resume = world(|w| w.resumes);
        self.0
            .tell(|mailbox| mailbox.values.push_back((value.clone(), resume)));
    }

    pub fn subscribe(&self) -> Subscription<T> {
        let mailbox = Rc::new(RefCell::new(Mailbox {
            values: VecDeque::new(),
            is_closed: false,
            waker: None,
        }));
        self.0.0.borrow_mut().push(Rc::downgrade(&mailbox));
        Subscription(mailbox)
    }

    pub fn wait(&self) -> impl Future<Output = Option<T>> + use<T> {
        let mut subscription = self.subscribe();
        async move { subscription.next().await }
    }
}

pub struct Subscription<T>(Rc<RefCell<Mailbox<T>>>);

impl<T> Subscription<T> {
    pub async fn next(&mut self) -> Option<T> {
        let mut has_waited = false;
        let emitted_in = poll_fn(|cx| {
            let mut mailbox = self.0.borrow_mut();
            if mailbox.values.is_empty() && !mailbox.is_closed {
                mailbox.waker = Some(cx.waker().clone());
                has_waited = true;
                return Poll::Pending;
            }
            Poll::Ready(mailbox.values.front().map(|&(_, resume)| resume))
        })
        .await;
        let is_own = emitted_in == Some(world(|w| w.resumes));
        Feature::OwnValueCounts.reach_if(is_own);
        pass(is_own || (emitted_in.is_none() && !has_waited), !has_waited).await;
        let (value, _) = self.0.borrow_mut().values.pop_front()?;
        Some(value)
    }
}
