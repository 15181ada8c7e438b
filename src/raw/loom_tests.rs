//! Wakers on other threads, racing with their executor. Loom tries every order that has at most
//! three preemptions, or `LOOM_MAX_PREEMPTIONS`.
//!
//! `RUSTFLAGS='--cfg corotick_loom' cargo test --lib loom_tests`

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::{panic, ptr};

use loom::sync::Notify;
use loom::sync::atomic::AtomicUsize;
use loom::thread;

use super::block::Header;
use crate::runtime::task::Record;
use crate::{Executor, Handle, Status};

/// Too aligned for the pool, so a coroutine that holds this is freed as soon as it is released.
#[derive(Default)]
#[repr(align(64))]
struct Unpooled;

// Loom runs all of its threads on one real thread, so they share these thread-locals.
thread_local! {
    static WATCHED: Cell<*const ()> = const { Cell::new(ptr::null()) };
    /// The watched allocation's layout, how often it was freed, and whether a free raced with a
    /// use.
    static FREES: Cell<(Option<Layout>, usize, bool)> = const { Cell::new((None, 0, false)) };
}

/// An allocator that counts the frees of the watched allocation. It overwrites that allocation
/// instead of freeing it, so that loom trips on any later use.
struct Watcher;

#[global_allocator]
static WATCHER: Watcher = Watcher;

// SAFETY: every call is passed on to `System`, except the free of the watched allocation, which
// `model` makes later.
unsafe impl GlobalAlloc for Watcher {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `System` has the same contract as this method.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !ptr::addr_eq(block, WATCHED.get()) {
            // SAFETY: `System` has the same contract as this method.
            return unsafe { System.dealloc(block, layout) };
        }
        let (_, frees, has_raced) = FREES.get();
        // The free list's link overwrites the first word of an unused allocation, and must not
        // reach `shared`.
        const { assert!(std::mem::offset_of!(Header<Record>, shared) >= size_of::<usize>()) };
        // SAFETY: the allocation begins with a header, and the caller has given it up. Loom panics
        // unless every other use of `shared` has happened before this one.
        let claim = || unsafe { (*block.cast::<Header<Record>>()).shared.with_mut(|_| ()) };
        let races = frees == 0 && panic::catch_unwind(claim).is_err();
        FREES.set((Some(layout), frees + 1, has_raced || races));
        // SAFETY: the memory is still allocated, and nobody may use it.
        unsafe { block.write_bytes(0xdd, layout.size()) };
    }
}

/// A coroutine that is waiting for `sent` to reach a goal.
struct Scene {
    executor: Executor,
    handle: Handle<()>,
    waker: Waker,
    sent: Arc<AtomicUsize>,
}

impl Scene {
    fn new<Padding: Default + 'static>(goal: usize, token: Rc<()>) -> Self {
        let (mut executor, sent) = (Executor::new(), Arc::new(AtomicUsize::new(0)));
        let (slot, seen) = (Rc::new(Cell::new(None)), Arc::clone(&sent));
        let (mut lender, owned) = (Some(Rc::clone(&slot)), (token, Padding::default()));
        let handle = executor.spawn(poll_fn(move |cx| {
            let _owned = &owned;
            lender
                .take()
                .inspect(|slot| slot.set(Some(cx.waker().clone())));
            // Relaxed, since a wake must itself publish the writes that came before the wake.
            if seen.load(Relaxed) >= goal {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        }));
        executor.flush();
        let waker = slot.take().expect("it has been polled");
        let slot = std::mem::offset_of!(Header<Record>, slot);
        WATCHED.set(waker.data().wrapping_byte_sub(slot));
        Self {
            executor,
            handle,
            waker,
            sent,
        }
    }

    /// Starts a thread that adds to `sent` and wakes the coroutine, `times` times.
    fn send(&self, times: usize) -> thread::JoinHandle<()> {
        let (sent, waker) = (Arc::clone(&self.sent), self.waker.clone());
        thread::spawn(move || {
            for _ in 0..times {
                sent.fetch_add(1, Relaxed);
                waker.wake_by_ref();
            }
        })
    }

    fn assert_finished_after(mut self, threads: impl IntoIterator<Item = thread::JoinHandle<()>>) {
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
        self.executor.flush();
        assert_eq!(self.handle.status(), Status::Finished, "a wake was lost");
    }
}

/// Runs `test` in every order. Checks that the future is dropped, and its allocation freed, exactly
/// once.
fn model(goal: usize, test: impl Fn(Scene) + Copy + Send + Sync + 'static) {
    for new_scene in [Scene::new::<()>, Scene::new::<Unpooled>] {
        let orders = Arc::new(std::sync::atomic::AtomicUsize::new(0));
        let counter = Arc::clone(&orders);
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound.get_or_insert(3);
        builder.check(move || {
            counter.fetch_add(1, Relaxed);
            let token = Rc::new(());
            test(new_scene(goal, Rc::clone(&token)));
            let (block, (layout, frees, has_raced)) = (WATCHED.replace(ptr::null()), FREES.take());
            assert_eq!(frees, 1, "how often the block was freed");
            assert!(
                !has_raced,
                "the block was freed while another thread might use it"
            );
            assert_eq!(Rc::strong_count(&token), 1);
            // SAFETY: this is the free that `Watcher` left out, with the layout that it was given.
            unsafe { System.dealloc(block.cast_mut().cast(), layout.unwrap()) };
        });
        println!("{} orders", orders.load(Relaxed));
    }
}

#[test]
fn two_threads_wake_during_a_tick() {
    model(2, |mut scene| {
        let threads = [scene.send(1), scene.send(1)];
        scene.executor.tick(0.1);
        scene.assert_finished_after(threads);
    });
}

#[test]
fn a_thread_wakes_again_while_its_first_wake_is_collected() {
    model(2, |mut scene| {
        let thread = scene.send(2);
        scene.executor.tick(0.1);
        scene.executor.tick(0.1);
        scene.assert_finished_after([thread]);
    });
}

#[test]
fn a_thread_wakes_while_the_home_thread_does() {
    model(2, |mut scene| {
        let thread = scene.send(2);
        scene.waker.wake_by_ref();
        scene.executor.tick(0.1);
        scene.assert_finished_after([thread]);
    });
}

/// Races `at_home` with each thing that other threads can do with the last wakers.
fn model_an_ending(at_home: fn(Executor, Handle<()>) -> Option<Executor>) {
    fn clone_and_wake(waker: Waker) {
        let clone = waker.clone();
        drop(waker);
        clone.wake();
    }

    const CASTS: [&[fn(Waker)]; 3] = [&[clone_and_wake], &[drop, drop], &[Waker::wake, drop]];
    for cast in CASTS {
        model(1, move |scene| {
            let Scene {
                executor,
                handle,
                waker,
                sent,
            } = scene;
            sent.store(1, Relaxed);
            waker.wake_by_ref();
            let wakers = vec![waker; cast.len()];
            let start = |(&act, waker): (&fn(Waker), _)| thread::spawn(move || act(waker));
            let threads: Vec<_> = cast.iter().zip(wakers).map(start).collect();
            let executor = at_home(executor, handle);
            threads
                .into_iter()
                .for_each(|thread| thread.join().unwrap());
            if let Some(mut executor) = executor {
                assert_eq!(
                    executor.flush().resumed,
                    0,
                    "a stale wake resumed something"
                );
            }
        });
    }
}

#[test]
fn wakers_race_with_a_finish() {
    model_an_ending(|mut executor, handle| {
        drop(handle);
        assert_eq!(executor.tick(0.1).finished, 1);
        Some(executor)
    });
}

#[test]
fn wakers_race_with_a_cancel() {
    model_an_ending(|mut executor, handle| {
        handle.cancel();
        drop(handle);
        assert_eq!(executor.tick(0.1).resumed, 0);
        // This frees the allocation if it went back to the pool. That free must not race with a
        // waker either.
        executor.shrink_to_fit();
        Some(executor)
    });
}

#[test]
fn wakers_race_with_the_executors_drop() {
    model_an_ending(|executor, handle| {
        drop(handle);
        drop(executor);
        None
    });
}

#[test]
fn wakers_race_with_a_handle_that_outlives_the_executor() {
    model_an_ending(|executor, handle| {
        drop(executor);
        assert_eq!(handle.status(), Status::Cancelled);
        None
    });
}

#[test]
fn a_host_that_sleeps_until_the_hook_is_called_misses_no_wake() {
    model(2, |mut scene| {
        let alarm = Arc::new(Notify::new());
        let bell = Arc::clone(&alarm);
        scene.executor.set_wake_hook(move || bell.notify());
        let thread = scene.send(2);
        scene.executor.tick(0.1);
        while !scene.handle.is_done() {
            // If no call comes, loom reports a deadlock.
            alarm.wait();
            scene.executor.tick(0.1);
        }
        thread.join().unwrap();
    });
}

#[test]
fn the_hook_is_called_once_when_threads_race_to_be_first() {
    model(1, |mut scene| {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&calls);
        scene
            .executor
            .set_wake_hook(move || _ = counter.fetch_add(1, Relaxed));
        let thread = scene.send(1);
        scene.executor.spawn(async {});
        thread.join().unwrap();
        assert_eq!(calls.load(Relaxed), 1);
        scene.assert_finished_after([]);
    });
}

#[test]
fn a_thread_bound_value_that_is_dropped_during_a_tick_comes_home() {
    model(1, |mut scene| {
        let guard = scene.handle.clone().cancel_on_drop();
        let bound = scene.executor.thread_bound(guard);
        let thread = thread::spawn(|| drop(bound));
        assert_eq!(scene.handle.status(), Status::Running);
        scene.executor.tick(0.1);
        thread.join().unwrap();
        scene.executor.flush();
        assert_eq!(scene.handle.status(), Status::Cancelled);
    });
}
