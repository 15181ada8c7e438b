//! Starting a coroutine, and the handles on it.

use super::bounds::pass;
use super::ending::{Doomed, JoinError, Status, cancel, drop_output_if_unclaimed, hold};
use super::waits::wait;
use super::world::{Coroutine, Until, world};
use crate::coverage::Feature;
use futures::FutureExt;
use futures::future::{FusedFuture, LocalBoxFuture};
use std::any::Any;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

pub type CoroutineId = usize;

pub struct Handle<T> {
    id: usize,
    is_typed: bool,
    is_spent: bool,
    joining: Option<LocalBoxFuture<'static, ()>>,
    /// The coroutine has ended, and only a bound keeps the outcome back.
    passing: Option<LocalBoxFuture<'static, ()>>,
    output: PhantomData<fn() -> T>,
}

pub fn spawn_in<T: 'static>(scope: usize, future: impl Future<Output = T> + 'static) -> Handle<T> {
    let id = world(|w| w.coroutines.len());
    // Unlike an `async` block, this leaves the future's own drop until after its last poll.
    let mut future = Box::pin(future);
    let future = poll_fn(move |cx| {
        let output = std::task::ready!(future.as_mut().poll(cx));
        world(|w| w.coroutines[id].output = Some(Box::new(output)));
        Poll::Ready(())
    });
    let is_refused = world(|w| {
        let is_refused = w.gone || w.scopes[scope].closed;
        w.coroutines.push(Coroutine {
            future: Some(Box::pin(future)),
            waker: w.new_waker(id),
            scope,
            status: Status::Ready,
            panic: None,
            output: None,
            claims: 0,
            is_woken: false,
            cancel_after_poll: false,
            touched_in: w.resumes,
            deferred_in: None,
        });
        if let Some(run) = &mut w.run {
            run.pass.depths.insert(id, run.pass.depth + 1);
        }
        if is_refused {
            w.coroutines[id].status = Status::Cancelled;
        }
        w.wake(id);
        is_refused
    });
    if is_refused {
        Feature::SpawnRefused.reach();
        hold(|| world(|w| w.doomed.push_back(Doomed::Coroutine(id))));
    }
    Handle::new(id, true, false)
}

impl<T> Handle<T> {
    fn new(id: usize, is_typed: bool, is_spent: bool) -> Self {
        world(|w| w.coroutines[id].claims += usize::from(is_typed && !is_spent));
        Handle {
            id,
            is_typed,
            is_spent,
            joining: None,
            passing: None,
            output: PhantomData,
        }
    }

    pub fn id(&self) -> CoroutineId {
        self.id
    }

    pub fn status(&self) -> Status {
        world(|w| w.coroutines[self.id].status)
    }

    pub fn is_done(&self) -> bool {
        world(|w| !w.is_alive(self.id))
    }

    pub fn cancel(&self) {
        cancel(vec![self.id]);
    }

    pub fn cancel_on_drop(self) -> CancelOnDrop<T> {
        CancelOnDrop(self)
    }

    pub fn untyped(&self) -> Handle<()> {
        Handle::new(self.id, false, false)
    }

    fn spend(&mut self) {
        let had_claim = self.is_typed && !self.is_spent;
        self.is_spent = true;
        (self.joining, self.passing) = (None, None);
        if had_claim {
            world(|w| w.coroutines[self.id].claims -= 1);
            drop_output_if_unclaimed(self.id);
        }
    }
}

impl<T: Clone + 'static> Handle<T> {
    pub fn try_take(&mut self) -> Option<Result<T, JoinError>> {
        if self.is_spent || !self.is_done() {
            return None;
        }
        let outcome = world(|w| {
            let coroutine = &mut w.coroutines[self.id];
            let read = |output: &dyn Any| output.downcast_ref::<T>().unwrap().clone();
            match (&coroutine.panic, coroutine.status) {
                (Some(panic), _) => Err(JoinError::Panicked(panic.clone())),
                (_, Status::Cancelled) => Err(JoinError::Cancelled),
                _ if !self.is_typed => Ok(read(&())),
                _ if coroutine.claims == 1 => {
                    Ok(*coroutine.output.take().unwrap().downcast().unwrap())
                }
                _ => Ok(read(coroutine.output.as_deref().unwrap())),
            }
        });
        self.spend();
        Some(outcome)
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Handle::new(self.id, self.is_typed, self.is_spent)
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        self.spend();
    }
}

impl<T: Clone + 'static> Future for Handle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Self::Output> {
        if self.is_done() {
            let id = self.id;
            let has_waited = self.joining.take().is_some() || self.passing.is_some();
            let passing = self.passing.get_or_insert_with(|| {
                let counts = world(|w| w.coroutines[id].touched_in == w.resumes);
                Feature::JoinCounts.reach_if(counts);
                Box::pin(pass(counts, !has_waited))
            });
            std::task::ready!(passing.poll_unpin(cx));
            if !has_waited {
                world(|w| w.coroutines[id].touched_in = w.resumes);
            }
            return Poll::Ready(self.try_take().expect("it is not spent"));
        }
        let ended = Until::Ended(self.id);
        let joining = self.joining.get_or_insert_with(|| Box::pin(wait(ended)));
        assert!(joining.poll_unpin(cx).is_pending());
        Poll::Pending
    }
}

impl<T: Clone + 'static> FusedFuture for Handle<T> {
    fn is_terminated(&self) -> bool {
        self.is_spent
    }
}

pub fn join<T>(handle: Handle<T>) -> Handle<T> {
    handle
}

pub struct CancelOnDrop<T>(Handle<T>);

impl<T> Drop for CancelOnDrop<T> {
    fn drop(&mut self) {
        self.0.joining = None;
        self.0.cancel();
    }
}

impl<T: Clone + 'static> Future for CancelOnDrop<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Self::Output> {
        self.0.poll_unpin(cx)
    }
}
