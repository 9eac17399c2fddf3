//! The queue behind each native event that was given out, for when that event comes back.

use std::collections::BTreeMap;

use crate::base::sync::StaticMutex;
use crate::{Context, Queue};

/// By context and native handle: the queue, and how many events stand for that handle. Each of those
/// holds the queue too, so this keeps nothing alive for longer. It is a leaf lock.
static LENT: StaticMutex<BTreeMap<(usize, usize), (usize, Queue)>> = StaticMutex::new(BTreeMap::new());

pub(super) fn queue_of(context: &Context, native: usize) -> Option<Queue> {
    LENT.lock().get(&(context.state.id, native)).map(|(_, queue)| queue.clone())
}

/// An entry of the table. It must drop before the native event is reused.
pub(super) struct Loan((usize, usize));

impl Loan {
    pub(super) fn new(queue: &Queue, native: usize) -> Self {
        let key = (queue.context().state.id, native);
        LENT.lock().entry(key).or_insert_with(|| (0, queue.clone())).0 += 1;
        Self(key)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut lent = LENT.lock();
        let Some((events, _)) = lent.get_mut(&self.0) else { return };
        *events -= 1;
        // The queue drops outside the lock.
        let _last = (*events == 0).then(|| lent.remove(&self.0));
        drop(lent);
    }
}
