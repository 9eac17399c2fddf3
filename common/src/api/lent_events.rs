//! The queue behind each native event that was given out, for when that event comes back.

use std::collections::BTreeMap;

use crate::base::sync::Mutex;
use crate::{Context, Queue};

/// By native handle: the queue, and how many events stand for that handle. Each of those holds the
/// queue too, so this keeps nothing alive for longer.
#[derive(Default)]
pub(crate) struct LentEvents(Mutex<BTreeMap<usize, (Queue, usize)>>);

impl LentEvents {
    pub(crate) fn queue_of(&self, native: usize) -> Option<Queue> {
        self.0.lock().get(&native).map(|(queue, _)| queue.clone())
    }
}

/// An entry of its context's [`LentEvents`]. It must drop before the native event is reused.
pub(crate) struct Loan {
    context: Context,
    native: usize,
}

impl Loan {
    pub(crate) fn new(queue: &Queue, native: usize) -> Self {
        let context = queue.context().clone();
        context.lent_events.0.lock().entry(native).or_insert_with(|| (queue.clone(), 0)).1 += 1;
        Self { context, native }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut lent = self.context.lent_events.0.lock();
        let Some((_, events)) = lent.get_mut(&self.native) else { return };
        *events -= 1;
        // The queue drops outside the lock.
        let _last = (*events == 0).then(|| lent.remove(&self.native));
        drop(lent);
    }
}
