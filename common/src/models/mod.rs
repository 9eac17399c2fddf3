//! loom models of the shipped code. `cargo xtask loom` runs them.
//!
//! Each names the fault that it is there to catch.

mod batching;
mod frees;
mod host_tasks;
pub(crate) mod mock;
mod queues;
mod references;
mod replays;

use std::cell::RefCell;
use std::sync::Arc;

use loom::thread::JoinHandle;

use crate::api::queue::SubmitFlags;
use crate::command::operation::Sink;
use crate::driver::{Command, Launch, RawFunction};
use crate::{Context, Event, Platform, Queue, QueueFlags, SubmitOptions};
use mock::{History, Mock, Tag};

/// A context on a mock device.
pub(crate) struct World {
    pub(crate) context: Context,
    pub(crate) history: Arc<History>,
}

impl World {
    pub(crate) fn queue(&self, flags: QueueFlags) -> Queue {
        Queue::new(&self.context, &self.context.devices()[0], flags).unwrap()
    }
}

/// Explores every interleaving of `body` with up to three preemptions, and checks that each leaves
/// no native object behind.
pub(crate) fn check(body: fn(World)) {
    check_up_to(3, body);
}

/// The same with another bound, for models in which a thread of the core's own takes many steps.
pub(crate) fn check_up_to(preemptions: usize, body: fn(World)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.max_branches = 10_000;
    model.check(move || {
        let run = move || {
            THREADS.take();
            crate::base::time::reset();
            let history = Arc::new(History::default());
            #[allow(unsafe_code)]
            // SAFETY: no model touches the memory that the mock hands out.
            let platform = unsafe { Platform::from_trusted_driver(Box::new(Mock(history.clone()))) }.unwrap();
            body(World { context: Context::new(platform.devices()).unwrap(), history: history.clone() });
            join_threads();
            assert_eq!((platform.live_contexts(), history.live_objects()), (0, 0));
        };
        spawn(run).join().unwrap();
    });
}

std::thread_local!(static THREADS: RefCell<Vec<JoinHandle<()>>> = RefCell::default());

/// The core has started a thread of its own.
pub(crate) fn note_thread(thread: JoinHandle<()>) {
    THREADS.with_borrow_mut(|threads| threads.push(thread));
}

/// Waits until the core's own threads have run out of work, and ended.
fn join_threads() {
    while let Some(thread) = THREADS.with_borrow_mut(Vec::pop) {
        thread.join().unwrap();
    }
}

/// A model's thread, with room on its stack for an argument block.
pub(crate) fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    loom::thread::Builder::new().stack_size(1 << 15).spawn(body).unwrap()
}

/// Submits a command that the history knows by `tag`.
pub(crate) fn submit(queue: &Queue, tag: Tag, order: SubmitOptions<'_>) -> Option<Event> {
    let command = Command::Prefetch { address: tag, bytes: 1, to: None };
    queue.run(order, SubmitFlags::default(), |submission| submission.push(&command)).unwrap()
}

/// The same for a launch, always of the same kernel.
fn launch(queue: &Queue, tag: Tag, order: SubmitOptions<'_>) -> Option<Event> {
    let command = Command::Launch(Launch {
        function: RawFunction { device: queue.device().id(), handle: 1 },
        groups: [1; 3],
        group_size: [1; 3],
        local_bytes: 0,
        arguments: &[tag as u8],
        parameters: &[],
        cooperative: false,
        cluster: None,
    });
    queue.run(order, SubmitFlags::default(), |submission| submission.push(&command)).unwrap()
}
