//! The line of operations behind a stream.
//!
//! Callers append to one batch while a worker runs the other, and the two swap. A line holds a
//! thread only while it can go on: one that waits for another line leaves itself there, to be
//! posted again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use urox_common::driver::Address;

use crate::devices::Device;
use crate::events::Event;
use crate::graphs::{Capture, Step};
use crate::work::Work;
use crate::workers::{self, Job};

const BATCH_OPERATIONS: usize = 512;
const BATCH_BYTES: usize = 32 << 10;
/// A full line holds its caller back, but not once it has stood still this long: it may be waiting
/// for that very caller.
const STALL: Duration = Duration::from_millis(100);

pub enum Operation {
    Work(Work),
    Graph(Arc<Vec<Step>>),
    Wait(Point),
    WaitValue {
        address: Address,
        value: u32,
    },
    /// Notes the time for that record of the event.
    Stamp(Arc<Event>, u64),
}

/// The moment at which a line has run `position` operations.
#[derive(Clone)]
pub struct Point {
    pub line: Arc<Line>,
    position: u64,
}

impl Point {
    pub fn is_reached(&self) -> bool {
        self.line.done.load(SeqCst) >= self.position
    }

    /// Blocks until the point is reached.
    pub fn wait(&self) {
        if !workers::linger_until(|| self.is_reached()) {
            let mut waiters = self.line.waiters.lock();
            while !self.ask_for_wake_up() {
                self.line.advanced.wait(&mut waiters);
            }
        }
    }

    /// Has `line` posted when the point is reached; returns false if it already is.
    fn park(&self, line: &Arc<Line>) -> bool {
        let mut waiters = self.line.waiters.lock();
        let parks = !self.ask_for_wake_up();
        if parks {
            waiters.push((self.position, line.clone()));
        }
        parks
    }

    /// Returns whether the point is reached. This stores and then loads, and `advance` does the
    /// reverse, so one of the two sees the other.
    fn ask_for_wake_up(&self) -> bool {
        self.line.wake_at.fetch_min(self.position, SeqCst);
        self.is_reached()
    }
}

#[derive(Default)]
struct Batch {
    /// Each with the end of its bytes.
    operations: Vec<(Operation, usize)>,
    bytes: Vec<u8>,
    next: usize,
}

impl Batch {
    fn is_full_for(&self, bytes: usize) -> bool {
        !self.operations.is_empty()
            && (self.operations.len() == self.operations.capacity() || self.bytes.len() + bytes > self.bytes.capacity())
    }

    fn reserve(&mut self) {
        self.operations.reserve(BATCH_OPERATIONS);
        self.bytes.reserve(BATCH_BYTES);
    }
}

#[derive(Default)]
struct Inbox {
    batch: Batch,
    /// Whether the line is with the workers, or parked on another.
    active: bool,
}

pub struct Line {
    pub device: Arc<Device>,
    /// Where commands go instead, while the stream is captured.
    pub capture: Mutex<Option<Arc<Capture>>>,
    urgent: bool,
    inbox: Mutex<Inbox>,
    has_room: Condvar,
    running: Mutex<Batch>,
    submitted: AtomicU64,
    done: AtomicU64,
    /// The lowest position that anyone waits for.
    wake_at: AtomicU64,
    waiters: Mutex<Vec<(u64, Arc<Line>)>>,
    advanced: Condvar,
}

impl Line {
    pub fn new(device: Arc<Device>, urgent: bool) -> Self {
        Self {
            device,
            capture: Mutex::default(),
            urgent,
            inbox: Mutex::default(),
            has_room: Condvar::new(),
            running: Mutex::default(),
            submitted: AtomicU64::new(0),
            done: AtomicU64::new(0),
            wake_at: AtomicU64::new(u64::MAX),
            waiters: Mutex::default(),
            advanced: Condvar::new(),
        }
    }

    pub fn end(self: &Arc<Self>) -> Point {
        Point { line: self.clone(), position: self.submitted.load(Acquire) }
    }

    /// Appends an operation.
    ///
    /// # Safety
    /// What it names stays valid until it has run.
    pub unsafe fn push(self: &Arc<Self>, operation: Operation, bytes: &[u8]) {
        let mut inbox = self.inbox.lock();
        self.make_room(&mut inbox, bytes.len());
        let Inbox { batch, active } = &mut *inbox;
        batch.bytes.extend_from_slice(bytes);
        batch.operations.push((operation, batch.bytes.len()));
        self.submitted.fetch_add(1, Release);
        if !std::mem::replace(active, true) {
            drop(inbox);
            workers::post(self.clone(), self.urgent);
        }
    }

    /// Makes later operations wait for a point.
    pub fn wait_for(self: &Arc<Self>, point: Point) {
        if !Arc::ptr_eq(self, &point.line) && !point.is_reached() {
            // SAFETY: a wait owns all that it names.
            unsafe { self.push(Operation::Wait(point), &[]) }
        }
    }

    fn make_room(&self, inbox: &mut MutexGuard<'_, Inbox>, bytes: usize) {
        if self.submitted.load(Relaxed) == 0 {
            inbox.batch.reserve();
            self.running.lock().reserve();
        }
        while inbox.batch.is_full_for(bytes) {
            let before = self.done.load(Relaxed);
            if self.has_room.wait_for(inbox, STALL).timed_out() && self.done.load(Relaxed) == before {
                return;
            }
        }
    }

    fn advance(&self) {
        let done = self.done.fetch_add(1, SeqCst) + 1;
        if self.wake_at.load(SeqCst) <= done {
            let mut waiters = self.waiters.lock();
            for (_, line) in waiters.extract_if(.., |(position, _)| *position <= done) {
                let urgent = line.urgent;
                workers::post(line, urgent);
            }
            self.wake_at.store(waiters.iter().map(|(position, _)| *position).min().unwrap_or(u64::MAX), SeqCst);
            self.advanced.notify_all();
        }
    }

    /// Returns false if the line cannot go on yet. It is then posted again, now or later.
    fn perform(self: &Arc<Self>, operation: &Operation, bytes: &[u8]) -> bool {
        // SAFETY: the caller of `push` keeps what an operation names valid until here.
        unsafe {
            match operation {
                Operation::Work(work) => work.run(bytes, &self.device),
                Operation::Graph(steps) => steps.iter().for_each(|step| step.run(&self.device)),
                Operation::Wait(point) => return point.is_reached() || !point.park(self),
                Operation::WaitValue { address, value } => {
                    return self.poll(AtomicU32::from_ptr(*address as *mut u32), *value);
                }
                Operation::Stamp(event, record) => event.stamp(*record),
            }
        }
        true
    }

    /// The host signals with a plain store, so there is nothing to sleep on.
    fn poll(self: &Arc<Self>, word: &AtomicU32, value: u32) -> bool {
        let mut pause = Duration::from_micros(10);
        while word.load(Acquire) != value && self.device.check().is_ok() {
            std::thread::sleep(pause);
            pause = (pause + pause / 8).min(Duration::from_millis(1));
            if workers::are_wanted() {
                workers::post(self.clone(), false);
                return false;
            }
        }
        true
    }
}

impl Job for Line {
    fn run(self: Arc<Self>) {
        let mut batch = self.running.lock();
        loop {
            while let Some((operation, end)) = batch.operations.get(batch.next) {
                let start = batch.next.checked_sub(1).map_or(0, |previous| batch.operations[previous].1);
                let is_done = self.device.contain_panic(|| self.perform(operation, &batch.bytes[start..*end]));
                if is_done == Some(false) {
                    return;
                }
                batch.next += 1;
                self.advance();
            }
            let has_run = std::mem::take(&mut batch.next) > 0;
            batch.operations.clear();
            batch.bytes.clear();
            let steps_back = has_run && workers::are_wanted();
            if !steps_back {
                workers::linger_until(|| self.submitted.load(Relaxed) != self.done.load(Relaxed));
            }
            let mut inbox = self.inbox.lock();
            if inbox.batch.operations.is_empty() {
                inbox.active = false;
                return;
            }
            std::mem::swap(&mut inbox.batch, &mut *batch);
            drop(inbox);
            self.has_room.notify_all();
            if steps_back {
                return workers::post(self.clone(), self.urgent);
            }
        }
    }
}
