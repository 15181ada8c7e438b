//! A trace of events, and the small futures and loops that the tests share.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use corotick::{Executor, Handle, Seconds, TickReport, frame, next_frame};

thread_local! {
    static TRACE: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// A new executor, and an empty trace to go with it.
pub fn start() -> Executor {
    TRACE.take();
    Executor::new()
}

pub fn log(event: impl Display) {
    let event = event.to_string();
    TRACE.with_borrow_mut(|trace| trace.push(event));
}

/// Logs `label@frame`.
pub fn log_frame(label: impl Display) {
    log(format!("{label}@{}", frame()));
}

/// Checks everything that was logged since the last check.
#[track_caller]
pub fn assert_trace(expected: &str) {
    assert_eq!(TRACE.take().join(" "), expected);
}

pub async fn say(label: impl Display) {
    log(label);
}

pub async fn say_after(wait: impl IntoFuture, label: impl Display) {
    wait.await;
    log(label);
}

pub async fn say_frame_after(wait: impl IntoFuture, label: impl Display) {
    wait.await;
    log_frame(label);
}

pub async fn say_every_frame(label: impl Display) {
    loop {
        next_frame().await;
        log(&label);
    }
}

/// Runs its closure when dropped.
pub struct OnDrop(Option<Box<dyn FnOnce()>>);

pub fn on_drop(action: impl FnOnce() + 'static) -> OnDrop {
    OnDrop(Some(Box::new(action)))
}

pub fn log_on_drop(label: impl Display + 'static) -> OnDrop {
    on_drop(move || log(label))
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}

/// Owns `value` and never ends.
pub async fn hold<T>(value: T) {
    let _held = value;
    std::future::pending().await
}

pub async fn fail(message: &'static str) {
    panic!("{message}");
}

/// Suspends once, having woken itself.
pub async fn yield_now() {
    let mut yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

/// Logs `label` at every poll of `future`.
pub fn log_polls<F: Future>(label: &'static str, future: F) -> impl Future<Output = F::Output> {
    let mut future = Box::pin(future);
    poll_fn(move |cx| {
        log(label);
        future.as_mut().poll(cx)
    })
}

/// Lets a test wake a coroutine by hand, through its plain `Waker`.
#[derive(Clone, Default)]
pub struct Bell(Rc<RefCell<Option<Waker>>>);

impl Bell {
    /// Ends at its second poll.
    pub fn wait(&self) -> impl Future<Output = ()> + use<> {
        let (bell, mut polled) = (self.clone(), false);
        poll_fn(move |cx| {
            if std::mem::replace(&mut polled, true) {
                return Poll::Ready(());
            }
            bell.0.replace(Some(cx.waker().clone()));
            Poll::Pending
        })
    }

    /// Logs `label` at every resume but the first, for ever.
    pub fn echo(&self, label: &'static str) -> impl Future<Output = ()> + use<> {
        let bell = self.clone();
        async move {
            loop {
                say_after(bell.wait(), label).await;
            }
        }
    }

    pub fn waker(&self) -> Waker {
        self.0.borrow().clone().expect("nobody waits for the bell")
    }

    pub fn ring(&self) {
        self.waker().wake();
    }
}

/// A waker that belongs to no executor.
#[derive(Default)]
pub struct WakeCounter(AtomicUsize);

impl Wake for WakeCounter {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

impl WakeCounter {
    pub fn poll<F: Future + Unpin>(self: &Arc<Self>, future: &mut F) -> Poll<F::Output> {
        Pin::new(future).poll(&mut Context::from_waker(&Waker::from(self.clone())))
    }

    pub fn wakes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

/// Two ends of one cell: one for the test, one for the coroutine.
pub fn shared<T>(value: T) -> (Rc<Cell<T>>, Rc<Cell<T>>) {
    let cell = Rc::new(Cell::new(value));
    (cell.clone(), cell)
}

/// Polls `wait` once and hands it on, still pending.
pub async fn begun<F: Future + Unpin>(mut wait: F) -> F {
    assert!(futures::poll!(&mut wait).is_pending());
    wait
}

/// Polls the wait that is in `place` once, leaves it there, and never ends.
pub async fn poll_and_hand_on<F: Future + Unpin>(place: Rc<Cell<Option<F>>>) {
    place.set(Some(begun(place.take().unwrap()).await));
    hold(()).await;
}

/// Spawns a coroutine that is given its own handle.
pub fn spawn_with_own_handle<F: Future + 'static>(
    executor: &Executor,
    body: impl FnOnce(Handle<()>) -> F + 'static,
) -> Handle<F::Output> {
    let (slot, inside) = shared(None);
    let handle = executor.spawn(async move { body(inside.take().unwrap()).await });
    slot.set(Some(handle.untyped()));
    handle
}

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// How long after its start a timer of `length` ends: a millionth early, unless it is over ten minutes.
pub fn deadline_of(length: Duration) -> Duration {
    if length > Duration::from_secs(600) {
        return length;
    }
    length - length / 1_000_000
}

/// A step for tests in which time does not matter.
pub const DT: Duration = ms(10);

pub fn tick_times(executor: &mut Executor, times: u64, dt: impl Seconds + Copy) {
    for _ in 0..times {
        executor.tick(dt);
    }
}

/// `(resumed, finished, deferred)`
pub fn counts(report: TickReport) -> (usize, usize, usize) {
    (report.resumed, report.finished, report.deferred)
}

#[track_caller]
pub fn output<T>(mut handle: Handle<T>) -> T {
    let outcome = handle.try_take().expect("the coroutine has not ended");
    outcome.expect("the coroutine did not finish")
}

/// Starts `script` with a flush, then ticks until it has returned.
#[track_caller]
pub fn play<T: 'static>(
    executor: &mut Executor,
    dt: impl Seconds + Copy,
    script: impl IntoFuture<Output = T> + 'static,
) -> T {
    let handle = executor.spawn(script);
    executor.flush();
    for _ in 0..100_000 {
        if handle.is_done() {
            break;
        }
        executor.tick(dt);
    }
    output(handle)
}

/// How many ticks of `dt` it takes `script` to end, on an executor of its own.
#[track_caller]
pub fn ticks_to_end(dt: impl Seconds + Copy, script: impl Future + 'static) -> u64 {
    let mut executor = Executor::new();
    play(&mut executor, dt, script);
    executor.frame()
}

/// Checks that `action` panics with a message that holds every one of `words`.
#[track_caller]
pub fn assert_panics<R>(words: &[&str], action: impl FnOnce() -> R) {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else {
        panic!("expected a panic that says {words:?}");
    };
    let message = match payload.downcast_ref::<String>() {
        Some(message) => message.as_str(),
        None => payload.downcast_ref::<&str>().expect("a message"),
    };
    for word in words {
        assert!(message.contains(word), "{message:?} lacks {word:?}");
    }
}

/// A repeatable sequence of numbers in `1..=max`.
pub fn scattered(count: usize, max: u64) -> Vec<u64> {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut next = || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 24) % max + 1
    };
    (0..count).map(|_| next()).collect()
}
