//! Storage that holds no memory, and panics when the policy breaks a driver's rules.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use crate::driver::{Address, DeviceId, MemoryKind, RawPages};
use crate::memory::policy::{GRAIN, LastUse, Location, Storage};
use crate::{Result, ensure, error};

pub const PAGE: usize = 2 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holdings {
    pub plain: BTreeMap<Address, usize>,
    pub reservations: BTreeMap<Address, usize>,
    pub pages: BTreeMap<usize, usize>,
    /// Size, pages and whether access was granted.
    pub mappings: BTreeMap<Address, (usize, usize, bool)>,
}

#[derive(Default)]
pub struct Books {
    pub holdings: Holdings,
    pub capacity: usize,
    pub held: usize,
    pub most_held: usize,
    pub calls: usize,
    /// Whether other work runs, for which a driver would wait before it takes memory back.
    pub is_running: bool,
    pub stalls: usize,
    pub frees_at_once: bool,
    /// Fails that many calls from now, counting only calls of this name; any name if it is empty.
    pub failure: Option<(&'static str, usize)>,
    /// Ranges that work may touch, which must stay as they are.
    pub busy: BTreeMap<Address, usize>,
    next: usize,
}

#[derive(Clone)]
pub struct Model {
    pub books: Rc<RefCell<Books>>,
    paged: bool,
}

fn around<T: Copy>(map: &BTreeMap<Address, T>, address: Address) -> Option<(Address, T)> {
    map.range(..=address).next_back().map(|(&start, &value)| (start, value))
}

impl Books {
    fn call(&mut self, name: &str) -> Result<()> {
        self.calls += 1;
        if let Some((failing, countdown)) = &mut self.failure
            && (failing.is_empty() || *failing == name)
        {
            *countdown -= 1;
            if *countdown == 0 {
                self.failure = None;
                return Err(error!(Driver, "{name} was made to fail"));
            }
        }
        Ok(())
    }

    fn hold(&mut self, bytes: usize) -> Result<()> {
        ensure!(self.held + bytes <= self.capacity, OutOfDeviceMemory, "the model is full");
        self.held += bytes;
        self.most_held = self.most_held.max(self.held);
        Ok(())
    }

    /// Addresses follow each other with no gap, so that a block could straddle two by mistake.
    fn addresses(&mut self, bytes: usize, alignment: usize) -> Address {
        let start = self.next.max(GRAIN).next_multiple_of(alignment);
        self.next = start + bytes;
        start
    }

    pub fn assert_not_busy(&self, start: Address, bytes: usize) {
        let overlap = around(&self.busy, start + bytes - 1).filter(|&(other, length)| other + length > start);
        assert_eq!(overlap, None, "{bytes} bytes at {start:#x} overlap a block in use");
    }

    /// Checks that a range can be written, and lies in one allocation or reservation.
    pub fn assert_usable(&self, start: Address, bytes: usize) {
        let holds = |map| around(map, start).is_some_and(|(base, length): (_, usize)| start + bytes <= base + length);
        if holds(&self.holdings.plain) {
            return;
        }
        assert!(holds(&self.holdings.reservations), "{start:#x} is in no one allocation");
        let mut at = start;
        while at < start + bytes {
            let (base, (length, pages, granted)) = around(&self.holdings.mappings, at).unwrap();
            assert!(at < base + length && granted && self.holdings.pages.contains_key(&pages));
            at = base + length;
        }
    }

    /// Checks that all pages are mapped, and in use through one mapping at most.
    pub fn assert_no_aliases(&self) {
        let mut users = BTreeMap::new();
        for (&start, &(bytes, pages, _)) in &self.holdings.mappings {
            let is_busy = around(&self.busy, start + bytes - 1).is_some_and(|(other, length)| other + length > start);
            *users.entry(pages).or_insert(0) += usize::from(is_busy);
        }
        assert!(users.keys().eq(self.holdings.pages.keys()) && users.values().all(|&count| count <= 1));
    }
}

impl Model {
    pub fn new(capacity: usize, paged: bool) -> Self {
        Self { books: Rc::new(RefCell::new(Books { capacity, ..Books::default() })), paged }
    }
}

impl Storage for Model {
    fn allocate(&self, _: Location, bytes: usize) -> Result<Address> {
        let mut books = self.books.borrow_mut();
        books.call("allocate")?;
        books.hold(bytes)?;
        let base = books.addresses(bytes, GRAIN);
        books.holdings.plain.insert(base, bytes);
        Ok(base)
    }

    fn free(&self, location: Location, address: Address, may_wait: bool) {
        assert!(may_wait || self.frees_at_once(location));
        let mut books = self.books.borrow_mut();
        let bytes = books.holdings.plain.remove(&address).unwrap();
        books.assert_not_busy(address, bytes);
        books.stalls += usize::from(may_wait && books.is_running);
        books.held -= bytes;
        books.calls += 1;
    }

    fn frees_at_once(&self, location: Location) -> bool {
        self.books.borrow().frees_at_once && location.kind == MemoryKind::Device
    }

    fn synchronize(&self, _: Location, _: Duration) -> bool {
        self.books.borrow_mut().is_running = false;
        true
    }

    fn most_retired(&self, location: Location) -> [usize; 2] {
        [if location.kind == MemoryKind::Device { usize::MAX } else { self.books.borrow().capacity / 4 }; 2]
    }

    fn page_bytes(&self, _: DeviceId) -> Result<Option<usize>> {
        Ok(self.paged.then_some(PAGE))
    }

    fn reserve(&self, _: DeviceId, bytes: usize) -> Result<Address> {
        let mut books = self.books.borrow_mut();
        books.call("reserve")?;
        let base = books.addresses(bytes, PAGE);
        books.holdings.reservations.insert(base, bytes);
        Ok(base)
    }

    fn unreserve(&self, _: DeviceId, address: Address, bytes: usize) {
        let holdings = &mut self.books.borrow_mut().holdings;
        assert_eq!(holdings.reservations.remove(&address), Some(bytes));
        assert_eq!(holdings.mappings.range(address..address + bytes).count(), 0);
    }

    fn create(&self, device: DeviceId, bytes: usize) -> Result<RawPages> {
        assert!(bytes > 0 && bytes.is_multiple_of(PAGE));
        let mut books = self.books.borrow_mut();
        books.call("create")?;
        books.hold(bytes)?;
        let handle = books.calls;
        books.holdings.pages.insert(handle, bytes);
        Ok(RawPages { device, handle })
    }

    fn destroy(&self, pages: RawPages) {
        let mut books = self.books.borrow_mut();
        assert!(books.holdings.mappings.values().all(|mapping| mapping.1 != pages.handle), "they would live on");
        books.held -= books.holdings.pages.remove(&pages.handle).unwrap();
        books.calls += 1;
    }

    fn map(&self, address: Address, bytes: usize, pages: RawPages) -> Result<()> {
        let mut books = self.books.borrow_mut();
        books.call("map")?;
        let holdings = &mut books.holdings;
        let (base, length) = around(&holdings.reservations, address).unwrap();
        assert!(
            address.is_multiple_of(PAGE) && address + bytes <= base + length && holdings.pages[&pages.handle] == bytes
        );
        assert!(
            around(&holdings.mappings, address + bytes - 1).is_none_or(|(start, other)| start + other.0 <= address)
        );
        holdings.mappings.insert(address, (bytes, pages.handle, false));
        Ok(())
    }

    fn unmap(&self, _: DeviceId, address: Address, bytes: usize) -> bool {
        let mut books = self.books.borrow_mut();
        books.assert_not_busy(address, bytes);
        books.stalls += usize::from(books.is_running);
        assert_eq!(books.holdings.mappings.remove(&address).unwrap().0, bytes);
        books.calls += 1;
        true
    }

    fn grant(&self, _: DeviceId, address: Address, bytes: usize) -> Result<()> {
        let mut books = self.books.borrow_mut();
        books.call("grant")?;
        let mut covered = 0;
        for (_, (length, _, granted)) in books.holdings.mappings.range_mut(address..address + bytes) {
            (*granted, covered) = (true, covered + *length);
        }
        assert_eq!(covered, bytes);
        Ok(())
    }
}

/// Work that touches one freed block until it is told to end, or is waited for.
#[derive(Clone)]
pub struct Work {
    books: Rc<RefCell<Books>>,
    address: Address,
    done: Rc<Cell<bool>>,
}

impl Work {
    pub fn on(model: &Model, address: Address) -> Self {
        Self { books: model.books.clone(), address, done: Rc::default() }
    }

    pub fn end(&self) {
        if !self.done.replace(true) {
            self.books.borrow_mut().busy.remove(&self.address);
        }
    }
}

impl LastUse for Work {
    fn is_complete(&self) -> bool {
        self.done.get()
    }

    fn poll(&self, _: Duration) -> bool {
        self.is_complete()
    }

    fn wait(&self, _: Duration) -> bool {
        self.end();
        true
    }
}

/// A seeded generator (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % bound
    }

    /// A size from 2^`low` up to 2^`high`, each doubling as likely as any other.
    pub fn size(&mut self, low: usize, high: usize) -> usize {
        let floor = 1 << (low + self.below(high - low));
        floor + self.below(floor)
    }
}
