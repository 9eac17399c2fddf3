//! The counted pointer behind every object, laid out as Intel's loader needs it.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::RefCell;
use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::base::ref_count::{RefCount, Released};
use crate::{Result, lifecycle};

/// What a [`Handle`] can point to.
pub trait Object: Send + Sync + Sized + 'static {
    /// Tells this type's handles from all others. Never zero.
    const TAG: [u8; 4];
    /// Its name in messages.
    const NAME: &'static str;
    /// How long it lives.
    const LIFETIME: Lifetime = Lifetime::Counted;
}

/// How long an [`Object`] lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Until its last release.
    Counted,
    /// The same, and its memory serves the releasing thread's next one, so that a steady stream of
    /// them allocates nothing.
    Recycled,
    /// As long as the process. Retain and release do nothing.
    Forever,
}

static DISPATCH_TABLE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// Sets the first word of every handle made from now on. A loader that serves several adapters
/// finds our functions through it.
pub fn set_dispatch_table(table: *const c_void) {
    DISPATCH_TABLE.store(table.cast_mut(), Ordering::Release);
}

#[repr(C)]
struct Header {
    dispatch: *const c_void,
    tag: [u8; 4],
    count: RefCount,
}

#[repr(C)]
struct Inner<T> {
    header: Header,
    object: T,
}

/// A counted reference to an object. It has the layout of the pointer that C holds.
#[repr(transparent)]
pub struct Handle<T: Object>(NonNull<Inner<T>>);

// SAFETY: the object is `Send + Sync`, the count is atomic, and we never follow `dispatch`.
unsafe impl<T: Object> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Object> Sync for Handle<T> {}

impl<T: Object> Handle<T> {
    const IS_RECYCLED: bool = matches!(T::LIFETIME, Lifetime::Recycled)
        && size_of::<Inner<T>>() <= SPARE_LAYOUT.size()
        && align_of::<Inner<T>>() <= SPARE_LAYOUT.align();
    const LAYOUT: Layout = if Self::IS_RECYCLED { SPARE_LAYOUT } else { Layout::new::<Inner<T>>() };

    /// Moves an object behind a handle with one reference.
    #[inline]
    pub fn wrap(object: T) -> Self {
        let spare = if Self::IS_RECYCLED { Spares::take() } else { None };
        // SAFETY: the layout holds a header, so its size is not zero.
        let block = spare.or_else(|| NonNull::new(unsafe { alloc(Self::LAYOUT) }));
        let inner = block.unwrap_or_else(|| handle_alloc_error(Self::LAYOUT)).cast::<Inner<T>>();
        let header = Header { dispatch: DISPATCH_TABLE.load(Ordering::Acquire), tag: T::TAG, count: RefCount::new() };
        // SAFETY: the block is ours alone, and large and aligned enough.
        unsafe { inner.write(Inner { header, object }) };
        Self(inner)
    }

    /// The pointer that C holds. The count does not move.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.as_ptr().cast()
    }

    /// Hands this reference to C.
    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).as_raw()
    }

    /// Borrows C's reference, touching no atomic. `None` if it is null or of another type.
    ///
    /// # Safety
    /// `raw` is null or a handle that stays alive for as long as the borrow. Its type is `T`, or one with
    /// another [`TAG`](Object::TAG).
    #[inline]
    pub unsafe fn borrow_raw(raw: &*mut c_void) -> Option<&Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { Self::borrow_raw_slice(std::slice::from_ref(raw)) }.map(|handles| &handles[0])
    }

    /// Borrows a list of C's references. `None` if any is null or of another type.
    ///
    /// # Safety
    /// As for [`Handle::borrow_raw`], for each.
    #[inline]
    pub unsafe fn borrow_raw_slice(raw: &[*mut c_void]) -> Option<&[Self]> {
        // SAFETY: every live handle starts with a header.
        let is_ours = |raw: &*mut c_void| !raw.is_null() && unsafe { (*raw.cast::<Header>()).tag } == T::TAG;
        // SAFETY: `Self` is a transparent non-null pointer, and the tags show that each is an `Inner<T>`.
        raw.iter().all(is_ours).then(|| unsafe { std::slice::from_raw_parts(raw.as_ptr().cast(), raw.len()) })
    }

    /// Adds a reference that C will release.
    #[inline]
    pub fn retain(&self) -> Result<()> {
        if T::LIFETIME == Lifetime::Forever { Ok(()) } else { self.header().count.retain() }
    }

    /// Drops a reference that C held.
    ///
    /// # Safety
    /// The caller owns that reference, and does not use `self` again unless it owns another.
    #[inline]
    pub unsafe fn release(&self) -> Result<()> {
        let inner = self.0;
        if T::LIFETIME != Lifetime::Forever && self.header().count.release()? == Released::Last {
            // SAFETY: the count told this caller alone that nobody is left.
            unsafe { Self::destroy(inner) };
        }
        Ok(())
    }

    /// How many references there are at this moment, those of children included.
    pub fn reference_count(&self) -> u64 {
        self.header().count.get()
    }

    /// The object, if this is its only reference.
    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        let is_sole = T::LIFETIME != Lifetime::Forever && self.reference_count() == 1;
        // SAFETY: no other reference exists, and none can be made while this one is borrowed.
        is_sole.then(|| unsafe { &mut (*self.0.as_ptr()).object })
    }

    fn header(&self) -> &Header {
        // SAFETY: this reference keeps the block alive.
        unsafe { &(*self.0.as_ptr()).header }
    }

    /// # Safety
    /// No reference to `inner` is left.
    unsafe fn destroy(inner: NonNull<Inner<T>>) {
        // A forked child has the parent's locks but not the threads that hold them.
        if lifecycle::is_forked() {
            return;
        }
        // SAFETY: the block is ours alone, holds a live `Inner<T>`, and has `LAYOUT`.
        unsafe {
            // A stale pointer then fails its tag check, for as long as the block stays unused.
            (&raw mut (*inner.as_ptr()).header.tag).write_volatile([0; 4]);
            inner.drop_in_place();
            if !(Self::IS_RECYCLED && Spares::keep(inner.cast())) {
                dealloc(inner.as_ptr().cast(), Self::LAYOUT);
            }
        }
    }
}

impl<T: Object> Deref for Handle<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this reference keeps the object alive.
        unsafe { &(*self.0.as_ptr()).object }
    }
}

impl<T: Object> Clone for Handle<T> {
    #[inline]
    fn clone(&self) -> Self {
        self.retain().expect("a live object has between 1 and 2^62 references");
        Self(self.0)
    }
}

impl<T: Object> Drop for Handle<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `self` owns a reference, and is not used again.
        if let Err(error) = unsafe { self.release() } {
            crate::log!(Error, "{}: {error}", T::NAME);
        }
    }
}

impl<T: Object> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Object> Eq for Handle<T> {}

impl<T: Object> fmt::Debug for Handle<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {:p}", T::NAME, self.0)
    }
}

const SPARE_LAYOUT: Layout = Layout::new::<[u128; 8]>();
const MOST_SPARES: usize = 64;

/// One thread's unused blocks of `SPARE_LAYOUT`.
struct Spares(Vec<NonNull<u8>>);

thread_local! {
    static SPARES: RefCell<Spares> = const { RefCell::new(Spares(Vec::new())) };
}

impl Spares {
    fn take() -> Option<NonNull<u8>> {
        SPARES.try_with(|spares| spares.borrow_mut().0.pop()).ok()?
    }

    /// False if the list is full, or gone because the thread is ending.
    fn keep(block: NonNull<u8>) -> bool {
        let push = |blocks: &mut Vec<_>| (blocks.len() < MOST_SPARES).then(|| blocks.push(block)).is_some();
        SPARES.try_with(|spares| push(&mut spares.borrow_mut().0)).unwrap_or(false)
    }
}

impl Drop for Spares {
    fn drop(&mut self) {
        for block in &self.0 {
            // SAFETY: each came from `alloc` with this layout, and holds no object.
            unsafe { dealloc(block.as_ptr(), SPARE_LAYOUT) };
        }
    }
}
