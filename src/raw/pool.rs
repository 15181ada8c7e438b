//! Where the allocations of coroutines and of pooled slots come from, and where they go back to.
//!
//! Each coroutine's memory comes separately from the global allocator, and not from an arena. So an
//! orphan, which is an allocation that only wakers keep alive, can be freed on any thread.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::{self, ManuallyDrop};
use std::panic::Location;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;

use super::block::{Block, Header, SpawnSite, UNIT, Vtable};
use super::body_state::BodyState;
use super::claim::NewClaim;
use super::free_list::{FreeList, POOLED_ALIGN, is_pooled};
use super::hooks::Hooks;
use super::inbox::Inbox;
use super::lease::Lease;
use super::list::List;
use super::slot::{Pointer, Pooled, Slot, SlotData};
use super::task::Task;
use super::waker;
use crate::hint::unlikely;

/// How many entries the cache of spawn sites has.
const RECENT_SITES: usize = 64;

/// Identifies a [`SpawnSite`]: the address of a vtable, and the address of a `spawn` call's
/// location.
type SiteKey = (usize, usize);

/// The part of a pool that its allocations need, which may outlive the [`Pool`].
///
/// The pool owns one `Rc` count on the `Home`. So does each allocation of a coroutine or pooled
/// slot, from when it is allocated until it is freed or becomes an orphan. Nothing is ever removed
/// from the maps, so pointers to their values stay valid as long as the `Home`.
pub(super) struct Home<H: Hooks> {
    inbox: Arc<Inbox>,
    sites: RefCell<BTreeMap<SiteKey, Arc<SpawnSite<H>>>>,
    /// The unused allocations of coroutines, by size and alignment.
    free_lists: RefCell<BTreeMap<(usize, usize), Rc<FreeList>>>,
    /// The unused allocations of pooled slots.
    free_slots: FreeList,
}

/// One entry of the cache of spawn sites. While `key` is `(0, 0)`, the entry is empty and its
/// pointers dangle. Otherwise they point at a site and a free list that the pool's `Home` owns.
struct Recent<H: Hooks> {
    key: Cell<SiteKey>,
    site: Cell<NonNull<SpawnSite<H>>>,
    free_list: Cell<NonNull<FreeList>>,
}

/// Makes tasks and pooled slots, whose home thread is the thread that made the pool. An allocation
/// that returns to a free list after the pool has been dropped leaks.
pub(crate) struct Pool<H: Hooks> {
    home: Rc<Home<H>>,
    /// A cache of `home.sites`, indexed by a hash of the key.
    recent: [Recent<H>; RECENT_SITES],
}

impl<H: Hooks> Default for Pool<H> {
    fn default() -> Self {
        Self {
            home: Rc::new(Home {
                inbox: Arc::new(Inbox::new()),
                sites: RefCell::default(),
                free_lists: RefCell::default(),
                free_slots: FreeList::new(Layout::new::<Pooled<H>>()),
            }),
            recent: std::array::from_fn(|_| Recent {
                key: Cell::new((0, 0)),
                site: Cell::new(NonNull::dangling()),
                free_list: Cell::new(NonNull::dangling()),
            }),
        }
    }
}

impl<H: Hooks> Pool<H> {
    #[inline]
    pub fn inbox(&self) -> &Arc<Inbox> {
        &self.home.inbox
    }

    /// Makes a task, and adds it to `list`. Returns the claim on its output, and one more
    /// reference.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn spawn<F: Future + 'static>(
        &self,
        future: F,
        list: &List<H>,
        location: &'static Location<'static>,
        contents: impl FnOnce() -> (H, H::Wait),
    ) -> (NewClaim<H, F::Output>, Task<H>) {
        // SAFETY: the body is written at once, with the future that the vtable is for. The two
        // references that the list does not own go to the returned task and to the claim. The claim
        // also takes over the one count in `claims`, and is for `F`'s output.
        unsafe {
            let slot = self.start_task(&Block::<H, F>::VTABLE, list, location, contents);
            Block::<H, F>::body::<F>(slot).write(future);
            let claim = NewClaim::new(Task::around(Slot::from_raw(slot)));
            (claim, Task::around(Slot::from_raw(slot)))
        }
    }

    /// The part of a spawn that is not compiled anew for each type of future. The new task's `refs`
    /// is 3: one for the list, and two for the caller.
    ///
    /// # Safety
    ///
    /// The caller must write the future that `vtable` is for, before any other code runs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn start_task(
        &self,
        vtable: &'static Vtable<H>,
        list: &List<H>,
        location: &'static Location<'static>,
        contents: impl FnOnce() -> (H, H::Wait),
    ) -> Pointer<H> {
        let (header, site) = self.allocate(vtable, location);
        let (record, wait) = contents();
        let data = SlotData::new(wait, 3, BodyState::Fresh, H::FIRST_BITS);
        // SAFETY: the allocation is unused, and starts with room for a header. The slot's links are
        // written here, and one of its `refs` is the list's, as `push_front` needs.
        unsafe {
            let slot = NonNull::new_unchecked(&raw mut (*header.as_ptr()).slot);
            data.next.set(list.push_front(slot));
            header.write(Header::new(record, site, data, vtable.layout));
            slot
        }
    }

    /// Makes a pooled slot, adds it to `list`, and leases it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn slot(
        &self,
        list: &List<H>,
        (kind, state): (H::Kind, H::State),
        contents: impl FnOnce() -> (H::Wait, H::Target),
    ) -> Lease<H> {
        let free = &self.home.free_slots;
        let memory = free.pop().unwrap_or_else(|| self.allocate_new(free.layout));
        let (pooled, (wait, target)) = (memory.cast::<Pooled<H>>(), contents());
        let data = SlotData::new(wait, 1, BodyState::Pooled, 0);
        // SAFETY: the memory is unused, and has the layout of a `Pooled<H>`. The slot's one
        // reference goes to the list. A new slot is free, so `try_new` succeeds.
        unsafe {
            let slot = NonNull::new_unchecked(&raw mut (*pooled.as_ptr()).slot);
            data.next.set(list.push_front(slot));
            pooled.write(Pooled {
                home: self.home_pointer(),
                target: ManuallyDrop::new(target),
                slot: data,
            });
            Lease::try_new(slot, kind, state).unwrap_unchecked()
        }
    }

    /// Frees all unused allocations.
    pub fn shrink_to_fit(&self) {
        let lists = self.home.free_lists.borrow();
        for list in (lists.values().map(|list| &**list)).chain([&self.home.free_slots]) {
            while let Some(allocation) = list.pop() {
                // SAFETY: the list owned the allocation, which has the list's layout and owns a
                // count on `Home`. That count is not the last, since `self` has one too.
                unsafe {
                    alloc::dealloc(allocation.as_ptr(), list.layout);
                    Rc::decrement_strong_count(self.home_pointer());
                }
            }
        }
    }

    /// Unused memory for a future of `vtable`'s type, and the site of this `spawn` call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn allocate(
        &self,
        vtable: &'static Vtable<H>,
        location: &'static Location<'static>,
    ) -> (NonNull<Header<H>>, NonNull<SpawnSite<H>>) {
        let key = site_key(vtable, location);
        let recent = self.recent(key);
        if !unlikely(recent.key.get().0 != key.0) && !unlikely(recent.key.get().1 != key.1) {
            // SAFETY: the keys are equal and no address is 0, so the entry has been filled.
            // `self.home` keeps the entry's free list alive.
            if let Some(allocation) = unsafe { recent.free_list.get().as_ref() }.pop() {
                return (allocation.cast(), recent.site.get());
            }
        }
        self.allocate_slow(vtable, location)
    }

    #[cold]
    #[inline(never)]
    fn allocate_slow(
        &self,
        vtable: &'static Vtable<H>,
        location: &'static Location<'static>,
    ) -> (NonNull<Header<H>>, NonNull<SpawnSite<H>>) {
        let key = site_key(vtable, location);
        let recent = self.recent(key);
        if recent.key.get() != key {
            recent.site.set(self.find_or_add_site(vtable, location));
            recent.key.set(key);
        }
        let pointer = recent.site.get();
        // SAFETY: `self.home` keeps its sites alive, and their free lists.
        let (site, free_list) = unsafe { (pointer.as_ref(), pointer.as_ref().free_list.as_ref()) };
        recent.free_list.set(site.free_list);
        let allocation = (free_list.pop()).unwrap_or_else(|| self.allocate_new(site.vtable.layout));
        (allocation.cast(), pointer)
    }

    /// New memory from the allocator. The memory owns a count on `Home`.
    #[cold]
    fn allocate_new(&self, layout: Layout) -> NonNull<u8> {
        assert!(layout.size() != 0);
        mem::forget(Rc::clone(&self.home));
        // SAFETY: the size is not zero.
        NonNull::new(unsafe { alloc::alloc(layout) })
            .unwrap_or_else(|| alloc::handle_alloc_error(layout))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn recent(&self, key: SiteKey) -> &Recent<H> {
        &self.recent[(key.0 ^ key.1) / 8 % RECENT_SITES]
    }

    fn find_or_add_site(
        &self,
        vtable: &'static Vtable<H>,
        location: &'static Location<'static>,
    ) -> NonNull<SpawnSite<H>> {
        let key = site_key(vtable, location);
        let mut sites = self.home.sites.borrow_mut();
        let site = sites.entry(key).or_insert_with(|| {
            let mut vtable = vtable.clone();
            let free_list = self.free_list(vtable.layout);
            vtable.layout = free_list.layout;
            Arc::new(SpawnSite {
                vtable,
                location,
                inbox: Arc::clone(&self.home.inbox),
                home: self.home_pointer(),
                free_list: NonNull::from(&*free_list),
            })
        });
        // Get a pointer from a clone of the `Arc`, and give the clone's count back. The map's own
        // count keeps the pointer valid.
        let pointer = Arc::into_raw(Arc::clone(site));
        // SAFETY: the pointer is from `into_raw`, so it owns a count and is not null.
        unsafe {
            Arc::decrement_strong_count(pointer);
            NonNull::new_unchecked(pointer.cast_mut())
        }
    }

    /// A pointer that may be used to change the count on `Home`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn home_pointer(&self) -> *const Home<H> {
        // SAFETY: the bitwise copy of the `Rc` is turned into a pointer and never dropped, so the
        // count does not change.
        Rc::into_raw(unsafe { ptr::read(&self.home) })
    }

    fn free_list(&self, layout: Layout) -> Rc<FreeList> {
        let layout = layout.align_to(POOLED_ALIGN).unwrap_or(layout);
        let mut lists = self.home.free_lists.borrow_mut();
        let list = lists.entry((layout.size(), layout.align()));
        Rc::clone(list.or_insert_with(|| Rc::new(FreeList::new(layout))))
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn site_key<H: Hooks>(vtable: &Vtable<H>, location: &Location<'_>) -> SiteKey {
    (ptr::from_ref(vtable).addr(), ptr::from_ref(location).addr())
}

impl<H: Hooks> Drop for Pool<H> {
    fn drop(&mut self) {
        self.shrink_to_fit();
    }
}

/// Returns the memory of a pooled slot to its free list.
///
/// # Safety
///
/// The caller is on the home thread, has taken out all that the slot held, and gives the memory up.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn release_pooled<H: Hooks>(pooled: NonNull<Pooled<H>>) {
    // SAFETY: the memory owns a count on `Home`, and was allocated with the layout of `free_slots`.
    unsafe {
        let (home, layout) = ((*pooled.as_ptr()).home, Layout::new::<Pooled<H>>());
        if is_pooled(layout) {
            (*home).free_slots.push(pooled.cast());
        } else {
            alloc::dealloc(pooled.as_ptr().cast(), layout);
            Rc::decrement_strong_count(home);
        }
    }
}

/// Ends the home side of a coroutine's allocation, which returns to its free list or becomes an
/// orphan.
///
/// # Safety
///
/// The caller is on the home thread. The slot's `refs` is 0, and the slot is not leased. The body
/// needs no drop, and the header's record and wait have been taken out. This is called once for
/// each coroutine.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn release_allocation<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: the home side still owns its unit of `shared`. The allocation still owns its count on
    // `Home`, which keeps the site and the free list alive. If no clone of the waker exists now,
    // none ever will: without a task there is no poll, and so no waker to clone.
    unsafe {
        if waker::read_shared(slot) == UNIT {
            let header = NonNull::new_unchecked(Header::around(slot));
            let site = (*header.as_ptr()).site.as_ref();
            site.free_list.as_ref().push(header.cast());
        } else {
            make_orphan(slot);
        }
    }
}

/// Makes an allocation an orphan, and gives up the home side's unit. This frees the allocation
/// unless a clone of its waker exists.
///
/// # Safety
///
/// As for [`release_allocation`].
#[cold]
#[inline(never)]
unsafe fn make_orphan<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: the allocation's count on `Home` keeps the site alive until the orphan has its own
    // count on the site. The allocation is not read after its unit has been given up.
    unsafe {
        let site = (*Header::around(slot)).site;
        let home = site.as_ref().home;
        Arc::increment_strong_count(site.as_ptr());
        waker::give_up_unit(slot);
        Rc::decrement_strong_count(home);
    }
}
