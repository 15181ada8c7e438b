//! Where blocks come from and go back to.
//!
//! Each block is an allocation of its own, so that an orphan can be freed on any thread.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::Pending;
use std::mem;
use std::panic::Location;
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;

use super::block::{Block, Header, Kind, Pointer, Shape, Stage, UNIT};
use super::claim::NewClaim;
use super::free_list::{FreeList, POOLED_ALIGN};
use super::inbox::Inbox;
use super::list::TaskList;
use super::task::{Host, Task};
use super::waker;
use crate::hint::unlikely;

const RECENT_KINDS: usize = 64;

/// The addresses of a shape and a spawn site.
type KindKey = (usize, usize);

/// The pool owns a count on this, and so does each block, from its allocation until it is freed or
/// becomes an orphan. The maps only grow.
pub(super) struct Home<H: Host> {
    inbox: Arc<Inbox>,
    kinds: RefCell<BTreeMap<KindKey, Arc<Kind<H>>>>,
    /// By size and alignment.
    free_lists: RefCell<BTreeMap<(usize, usize), Rc<FreeList>>>,
}

/// A kind and its free list, which belong to the pool's `Home`, unless the key is `(0, 0)`.
struct Recent<H: Host> {
    key: Cell<KindKey>,
    kind: Cell<NonNull<Kind<H>>>,
    free_list: Cell<NonNull<FreeList>>,
}

/// Makes tasks whose home is the thread that made the pool. Blocks that are released after it has
/// been dropped leak.
pub(crate) struct Pool<H: Host> {
    home: Rc<Home<H>>,
    /// A cache of the kinds.
    recent: [Recent<H>; RECENT_KINDS],
}

impl<H: Host> Pool<H> {
    pub fn new() -> Self {
        Self {
            home: Rc::new(Home {
                inbox: Arc::new(Inbox::new()),
                kinds: RefCell::default(),
                free_lists: RefCell::default(),
            }),
            recent: std::array::from_fn(|_| Recent {
                key: Cell::new((0, 0)),
                kind: Cell::new(NonNull::dangling()),
                free_list: Cell::new(NonNull::dangling()),
            }),
        }
    }

    #[inline]
    pub fn inbox(&self) -> &Arc<Inbox> {
        &self.home.inbox
    }

    /// Makes a task, in `list`, and gives a second reference to it.
    #[inline(always)]
    pub fn spawn<F: Future + 'static>(
        &self,
        future: F,
        list: &TaskList<H>,
        site: &'static Location<'static>,
        host: impl FnOnce() -> H,
    ) -> (NewClaim<H, F::Output>, Task<H>) {
        let (block, kind) = self.allocate(&Block::<H, F>::SHAPE, site);
        let header = Header::new::<F>(host(), kind, Stage::Fresh, 3);
        // SAFETY: the block is unused, and has the layout of a `Block<H, F>`. Its three references
        // go to the list, the task and the claim, which also gets its one claim, for `F`'s output.
        unsafe {
            header.next.set(list.push_front(block));
            block.write(header);
            Block::<H, F>::body::<F>(block).write(future);
            (NewClaim::new(Task::from_raw(block)), Task::from_raw(block))
        }
    }

    /// A task without a body.
    pub fn bare(&self, host: H) -> Task<H> {
        let (block, kind) = self.allocate(&Block::<H, Pending<()>>::SHAPE, Location::caller());
        // SAFETY: the block is unused, and begins with a header. Its one reference goes to the task.
        unsafe {
            block.write(Header::new::<Pending<()>>(host, kind, Stage::Empty, 1));
            Task::from_raw(block)
        }
    }

    pub fn shrink_to_fit(&self) {
        for list in self.home.free_lists.borrow().values() {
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

    /// An unused block for `shape`.
    #[inline(always)]
    fn allocate(
        &self,
        shape: &'static Shape<H>,
        site: &'static Location<'static>,
    ) -> (Pointer<H>, NonNull<Kind<H>>) {
        let key = kind_key(shape, site);
        let recent = self.recent(key);
        if !unlikely(recent.key.get().0 != key.0) && !unlikely(recent.key.get().1 != key.1) {
            // SAFETY: no address is 0, so the entry has been filled.
            if let Some(block) = unsafe { recent.free_list.get().as_ref() }.pop() {
                return (block.cast(), recent.kind.get());
            }
        }
        self.allocate_slow(shape, site)
    }

    #[cold]
    #[inline(never)]
    fn allocate_slow(
        &self,
        shape: &'static Shape<H>,
        site: &'static Location<'static>,
    ) -> (Pointer<H>, NonNull<Kind<H>>) {
        let key = kind_key(shape, site);
        let recent = self.recent(key);
        if recent.key.get() != key {
            recent.kind.set(self.find_or_add_kind(key, shape, site));
            recent.key.set(key);
        }
        let pointer = recent.kind.get();
        // SAFETY: `self.home` keeps its kinds alive, and their free lists.
        let (kind, free_list) = unsafe { (pointer.as_ref(), pointer.as_ref().free_list.as_ref()) };
        recent.free_list.set(kind.free_list);
        let block = free_list.pop().unwrap_or_else(|| {
            mem::forget(Rc::clone(&self.home));
            // SAFETY: the size is not zero, since a block has a header.
            NonNull::new(unsafe { alloc::alloc(kind.shape.layout) })
                .unwrap_or_else(|| alloc::handle_alloc_error(kind.shape.layout))
        });
        (block.cast(), pointer)
    }

    #[inline(always)]
    fn recent(&self, key: KindKey) -> &Recent<H> {
        &self.recent[(key.0 ^ key.1) / 8 % RECENT_KINDS]
    }

    fn find_or_add_kind(
        &self,
        key: KindKey,
        shape: &'static Shape<H>,
        site: &'static Location<'static>,
    ) -> NonNull<Kind<H>> {
        let mut kinds = self.home.kinds.borrow_mut();
        let kind = kinds.entry(key).or_insert_with(|| {
            let mut shape = shape.clone();
            let free_list = self.free_list(shape.layout);
            shape.layout = free_list.layout;
            Arc::new(Kind {
                shape,
                site,
                inbox: Arc::clone(&self.home.inbox),
                home: self.home_pointer(),
                free_list: NonNull::from(&*free_list),
            })
        });
        // The copy's count is given back; the map's keeps the pointer good.
        let pointer = Arc::into_raw(Arc::clone(kind));
        // SAFETY: the pointer is from `into_raw`, and so not null either.
        unsafe {
            Arc::decrement_strong_count(pointer);
            NonNull::new_unchecked(pointer.cast_mut())
        }
    }

    /// A pointer that may be used to change the count on `Home`.
    fn home_pointer(&self) -> *const Home<H> {
        let pointer = Rc::into_raw(Rc::clone(&self.home));
        // SAFETY: the pointer is from `into_raw`, and `self` has another count.
        unsafe { Rc::decrement_strong_count(pointer) };
        pointer
    }

    fn free_list(&self, layout: Layout) -> Rc<FreeList> {
        let layout = layout.align_to(POOLED_ALIGN).unwrap_or(layout);
        let mut lists = self.home.free_lists.borrow_mut();
        let list = lists.entry((layout.size(), layout.align()));
        Rc::clone(list.or_insert_with(|| Rc::new(FreeList::new(layout))))
    }
}

#[inline(always)]
fn kind_key<H: Host>(shape: &Shape<H>, site: &Location<'_>) -> KindKey {
    (ptr::from_ref(shape).addr(), ptr::from_ref(site).addr())
}

impl<H: Host> Drop for Pool<H> {
    fn drop(&mut self) {
        self.shrink_to_fit();
    }
}

/// Ends the home side of a block.
///
/// # Safety
///
/// The caller is on the home thread. The block's `refs` is 0, its body needs no drop, and its
/// `host` has been taken out. This is called once for each use of a block.
#[inline(always)]
pub(super) unsafe fn release<H: Host>(block: Pointer<H>) {
    // SAFETY: the home side still owns its unit of `shared`, and the block its count on `Home`,
    // which keeps the kind and the free list alive. If there is no clone of the waker, there will
    // be none: without a task there is no waker to make one from.
    unsafe {
        if waker::read_shared(block) == UNIT {
            let kind = block.as_ref().kind.as_ref();
            kind.free_list.as_ref().push(block.cast());
        } else {
            disown(block);
        }
    }
}

/// Makes a block an orphan, which frees it unless a clone of its waker exists.
///
/// # Safety
///
/// As for [`release`].
#[cold]
#[inline(never)]
unsafe fn disown<H: Host>(block: Pointer<H>) {
    // SAFETY: the block's count on `Home` keeps the kind alive until the orphan has its own count.
    // The block is not read after its unit is given up.
    unsafe {
        let kind = block.as_ref().kind;
        let home = kind.as_ref().home;
        Arc::increment_strong_count(kind.as_ptr());
        waker::give_up_unit(block);
        Rc::decrement_strong_count(home);
    }
}
