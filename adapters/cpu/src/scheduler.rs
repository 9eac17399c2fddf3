//! A stream's operations, and how they get a thread.
//!
//! Callers append to one buffer while a worker runs the other, and the two swap. A stream holds a
//! thread only while it can go on: one that waits for another stream leaves itself there, to be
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

const BUFFER_OPERATIONS: usize = 512;
const BUFFER_BYTES: usize = 32 << 10;
/// A full stream holds its caller back, but not once it has stood still this long: it may be waiting
/// for that very caller.
const STALL_TIMEOUT: Duration = Duration::from_millis(100);

pub enum Operation {
    Work(Work),
    Graph(Arc<Vec<Step>>),
    Wait(Position),
    WaitValue {
        address: Address,
        value: u32,
    },
    /// Notes the time for that record of the event.
    Timestamp(Arc<Event>, u64),
}

/// The moment at which a stream has run `count` operations.
#[derive(Clone)]
pub struct Position {
    pub stream: Arc<Stream>,
    count: u64,
}

impl Position {
    pub fn is_reached(&self) -> bool {
        self.stream.done.load(SeqCst) >= self.count
    }

    /// Blocks until the position is reached.
    pub fn wait(&self) {
        if !workers::spin_until(|| self.is_reached()) {
            let mut waiters = self.stream.waiters.lock();
            while !self.ask_for_wake_up() {
                self.stream.advanced.wait(&mut waiters);
            }
        }
    }

    /// Has `stream` posted when the position is reached; returns false if it already is.
    fn park(&self, stream: &Arc<Stream>) -> bool {
        let mut waiters = self.stream.waiters.lock();
        let parks = !self.ask_for_wake_up();
        if parks {
            waiters.push((self.count, stream.clone()));
        }
        parks
    }

    /// Returns whether the position is reached. This stores and then loads, and `advance` does the
    /// reverse, so one of the two sees the other.
    fn ask_for_wake_up(&self) -> bool {
        self.stream.wake_at.fetch_min(self.count, SeqCst);
        self.is_reached()
    }
}

#[derive(Default)]
struct OperationBuffer {
    /// Each with the end of its bytes.
    operations: Vec<(Operation, usize)>,
    bytes: Vec<u8>,
    next: usize,
}

impl OperationBuffer {
    fn is_full_for(&self, bytes: usize) -> bool {
        !self.operations.is_empty()
            && (self.operations.len() == self.operations.capacity() || self.bytes.len() + bytes > self.bytes.capacity())
    }

    fn reserve(&mut self) {
        self.operations.reserve(BUFFER_OPERATIONS);
        self.bytes.reserve(BUFFER_BYTES);
    }
}

#[derive(Default)]
struct Inbox {
    buffer: OperationBuffer,
    /// Whether the stream is with the workers, or parked on another.
    active: bool,
}

pub struct Stream {
    pub device: Arc<Device>,
    /// Where commands go instead, while the stream is captured.
    pub capture: Mutex<Option<Arc<Capture>>>,
    urgent: bool,
    inbox: Mutex<Inbox>,
    has_room: Condvar,
    running: Mutex<OperationBuffer>,
    submitted: AtomicU64,
    done: AtomicU64,
    /// The lowest count that anyone waits for.
    wake_at: AtomicU64,
    waiters: Mutex<Vec<(u64, Arc<Stream>)>>,
    advanced: Condvar,
}

impl Stream {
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

    pub fn end(self: &Arc<Self>) -> Position {
        Position { stream: self.clone(), count: self.submitted.load(Acquire) }
    }

    /// Appends an operation.
    ///
    /// # Safety
    /// What it names stays valid until it has run.
    pub unsafe fn push(self: &Arc<Self>, operation: Operation, bytes: &[u8]) {
        let mut inbox = self.inbox.lock();
        self.make_room(&mut inbox, bytes.len());
        let Inbox { buffer, active } = &mut *inbox;
        buffer.bytes.extend_from_slice(bytes);
        buffer.operations.push((operation, buffer.bytes.len()));
        self.submitted.fetch_add(1, Release);
        if !std::mem::replace(active, true) {
            drop(inbox);
            workers::post(self.clone(), self.urgent);
        }
    }

    /// Makes later operations wait for a position.
    pub fn wait_for(self: &Arc<Self>, position: Position) {
        if !Arc::ptr_eq(self, &position.stream) && !position.is_reached() {
            // SAFETY: a wait owns all that it names.
            unsafe { self.push(Operation::Wait(position), &[]) }
        }
    }

    fn make_room(&self, inbox: &mut MutexGuard<'_, Inbox>, bytes: usize) {
        if self.submitted.load(Relaxed) == 0 {
            inbox.buffer.reserve();
            self.running.lock().reserve();
        }
        while inbox.buffer.is_full_for(bytes) {
            let before = self.done.load(Relaxed);
            if self.has_room.wait_for(inbox, STALL_TIMEOUT).timed_out() && self.done.load(Relaxed) == before {
                return;
            }
        }
    }

    fn advance(&self) {
        let done = self.done.fetch_add(1, SeqCst) + 1;
        if self.wake_at.load(SeqCst) <= done {
            let mut waiters = self.waiters.lock();
            for (_, stream) in waiters.extract_if(.., |(count, _)| *count <= done) {
                let urgent = stream.urgent;
                workers::post(stream, urgent);
            }
            self.wake_at.store(waiters.iter().map(|(count, _)| *count).min().unwrap_or(u64::MAX), SeqCst);
            self.advanced.notify_all();
        }
    }

    /// Returns false if the stream cannot go on yet. It is then posted again, now or later.
    fn perform(self: &Arc<Self>, operation: &Operation, bytes: &[u8]) -> bool {
        // SAFETY: the caller of `push` keeps what an operation names valid until here.
        unsafe {
            match operation {
                Operation::Work(work) => work.run(bytes, &self.device),
                Operation::Graph(steps) => steps.iter().for_each(|step| step.run(&self.device)),
                Operation::Wait(position) => return position.is_reached() || !position.park(self),
                Operation::WaitValue { address, value } => {
                    return self.poll(AtomicU32::from_ptr(*address as *mut u32), *value);
                }
                Operation::Timestamp(event, record) => event.stamp(*record),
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
            if workers::are_all_busy() {
                workers::post(self.clone(), false);
                return false;
            }
        }
        true
    }
}

impl Job for Stream {
    fn run(self: Arc<Self>) {
        let mut buffer = self.running.lock();
        loop {
            while let Some((operation, end)) = buffer.operations.get(buffer.next) {
                let start = buffer.next.checked_sub(1).map_or(0, |previous| buffer.operations[previous].1);
                let is_done = self.device.contain_panic(|| self.perform(operation, &buffer.bytes[start..*end]));
                if is_done == Some(false) {
                    return;
                }
                buffer.next += 1;
                self.advance();
            }
            let has_run = std::mem::take(&mut buffer.next) > 0;
            buffer.operations.clear();
            buffer.bytes.clear();
            let steps_back = has_run && workers::are_all_busy();
            if !steps_back {
                workers::spin_until(|| self.submitted.load(Relaxed) != self.done.load(Relaxed));
            }
            let mut inbox = self.inbox.lock();
            if inbox.buffer.operations.is_empty() {
                inbox.active = false;
                return;
            }
            std::mem::swap(&mut inbox.buffer, &mut *buffer);
            drop(inbox);
            self.has_room.notify_all();
            if steps_back {
                return workers::post(self.clone(), self.urgent);
            }
        }
    }
}
