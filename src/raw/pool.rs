//! Where blocks and pooled slots come from and go back to.
//!
//! Each block is an allocation of its own, so that an orphan can be freed on any thread.

use std::alloc::{
    Layout, {self},
};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::{
    ManuallyDrop, {self},
};
use std::panic::Location;
use std::ptr::{
    NonNull, {self},
};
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

const RECENT_SITES: usize = 64;

/// The addresses of a vtable and a `spawn` call's location.
type SiteKey = (usize, usize);

/// The pool owns a count on this, and so does each block and pooled slot, from its allocation until
/// it is freed or becomes an orphan. The maps only grow.
pub(super) struct Home<H: Hooks> {
    inbox: Arc<Inbox>,
    sites: RefCell<BTreeMap<SiteKey, Arc<SpawnSite<H>>>>,
    /// By size and alignment.
    free_lists: RefCell<BTreeMap<(usize, usize), Rc<FreeList>>>,
    free_slots: FreeList,
}

/// A site and its free list, which belong to the pool's `Home`, unless the key is `(0, 0)`.
struct Recent<H: Hooks> {
    key: Cell<SiteKey>,
    site: Cell<NonNull<SpawnSite<H>>>,
    free_list: Cell<NonNull<FreeList>>,
}

/// Makes tasks whose home is the thread that made the pool. Blocks that are released after it has
/// been dropped leak.
pub(crate) struct Pool<H: Hooks> {
    home: Rc<Home<H>>,
    /// A cache of the sites.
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

    /// Makes a task, in `list`, and gives a second reference to it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn spawn<F: Future + 'static>(
        &self,
        future: F,
        list: &List<H>,
        location: &'static Location<'static>,
        contents: impl FnOnce() -> (H, H::Wait),
    ) -> (NewClaim<H, F::Output>, Task<H>) {
        // SAFETY: the body is written at once, with the future that the table is for. The block's two
        // free references go to the task and the claim, which also gets its one claim, for `F`'s output.
        unsafe {
            let slot = self.start_block(&Block::<H, F>::VTABLE, list, location, contents);
            Block::<H, F>::body::<F>(slot).write(future);
            let claim = NewClaim::new(Task::around(Slot::from_raw(slot)));
            (claim, Task::around(Slot::from_raw(slot)))
        }
    }

    /// The part of a spawn that is not compiled anew for each type of future. The block has three
    /// references, of which the list has one.
    ///
    /// # Safety
    ///
    /// The caller must write the future that `vtable` is for, before any other code runs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn start_block(
        &self,
        vtable: &'static Vtable<H>,
        list: &List<H>,
        location: &'static Location<'static>,
        contents: impl FnOnce() -> (H, H::Wait),
    ) -> Pointer<H> {
        let (header, site) = self.allocate(vtable, location);
        let (record, wait) = contents();
        let data = SlotData::new(wait, 3, BodyState::Fresh, H::FIRST_BITS);
        // SAFETY: the block is unused, and starts with room for a header.
        unsafe {
            let slot = NonNull::new_unchecked(&raw mut (*header.as_ptr()).slot);
            data.next.set(list.push_front(slot));
            header.write(Header::new(record, site, data, vtable.layout));
            slot
        }
    }

    /// Makes a pooled slot, in `list`, and leases it.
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
        // SAFETY: the memory is unused, and has the layout of a `Pooled<H>`. Its one reference goes
        // to the list. A new slot is free.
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

    pub fn shrink_to_fit(&self) {
        let lists = self.home.free_lists.borrow();
        for list in (lists.values().map(|list| &**list)).chain([&self.home.free_slots]) {
            while let Some(block) = list.pop() {
                // SAFETY: the list owned the block, which has this layout, and with it a count on
                // `Home`. That is not the last, since `self` has one.
                unsafe {
                    alloc::dealloc(block.as_ptr(), list.layout);
                    Rc::decrement_strong_count(self.home_pointer());
                }
            }
        }
    }

    /// An unused block for `vtable`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn allocate(
        &self,
        vtable: &'static Vtable<H>,
        location: &'static Location<'static>,
    ) -> (NonNull<Header<H>>, NonNull<SpawnSite<H>>) {
        let key = site_key(vtable, location);
        let recent = self.recent(key);
        if !unlikely(recent.key.get().0 != key.0) && !unlikely(recent.key.get().1 != key.1) {
            // SAFETY: no address is 0, so the entry has been filled.
            if let Some(block) = unsafe { recent.free_list.get().as_ref() }.pop() {
                return (block.cast(), recent.site.get());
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
        let block = (free_list.pop()).unwrap_or_else(|| self.allocate_new(site.vtable.layout));
        (block.cast(), pointer)
    }

    /// Memory from the allocator, with a count on `Home`.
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
        // The copy's count is given back; the map's keeps the pointer good.
        let pointer = Arc::into_raw(Arc::clone(site));
        // SAFETY: the pointer is from `into_raw`, and so not null either.
        unsafe {
            Arc::decrement_strong_count(pointer);
            NonNull::new_unchecked(pointer.cast_mut())
        }
    }

    /// A pointer that may be used to change the count on `Home`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn home_pointer(&self) -> *const Home<H> {
        // SAFETY: the copy is turned into a pointer, and so gives up no count.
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

/// # Safety
///
/// The caller is on the home thread, has taken out all that the slot held, and gives it up.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn release_pooled<H: Hooks>(pooled: NonNull<Pooled<H>>) {
    // SAFETY: the memory owns a count on `Home`, and was allocated with the list's layout.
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

/// Ends the home side of a block.
///
/// # Safety
///
/// The caller is on the home thread. The block's `refs` is 0, it is not leased, its body needs no
/// drop, and its record and wait have been taken out. This is called once for each use of a block.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) unsafe fn release_block<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: the home side still owns its unit of `shared`, and the block its count on `Home`,
    // which keeps the site and the free list alive. If there is no clone of the waker, there will
    // be none: without a task there is no waker to make one from.
    unsafe {
        if waker::read_shared(slot) == UNIT {
            let header = NonNull::new_unchecked(Header::around(slot));
            let site = (*header.as_ptr()).site.as_ref();
            site.free_list.as_ref().push(header.cast());
        } else {
            disown(slot);
        }
    }
}

/// Makes a block an orphan, which frees it unless a clone of its waker exists.
///
/// # Safety
///
/// As for [`release_block`].
#[cold]
#[inline(never)]
unsafe fn disown<H: Hooks>(slot: Pointer<H>) {
    // SAFETY: the block's count on `Home` keeps the site alive until the orphan has its own count.
    // The block is not read after its unit is given up.
    unsafe {
        let site = (*Header::around(slot)).site;
        let home = site.as_ref().home;
        Arc::increment_strong_count(site.as_ptr());
        waker::give_up_unit(slot);
        Rc::decrement_strong_count(home);
    }
}
