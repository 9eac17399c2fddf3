//! A thread that exists only while it has work.

use std::sync::Arc;
use std::time::Duration;

use crate::base::sync::{Condvar, Mutex};
use crate::{Error, lifecycle};

/// A thread's inbox. The thread starts with the first item, and ends when it has had none for a while.
pub(crate) struct Worker<T> {
    name: &'static str,
    inbox: Mutex<Inbox<T>>,
    arrived: Condvar,
}

struct Inbox<T> {
    /// It keeps its capacity, so that sending seldom allocates.
    items: Vec<T>,
    has_thread: bool,
}

impl<T: Send + 'static> Worker<T> {
    pub(crate) fn new(name: &'static str) -> Arc<Self> {
        Arc::new(Self {
            name,
            inbox: Mutex::new(Inbox { items: Vec::new(), has_thread: false }),
            arrived: Condvar::new(),
        })
    }

    /// Leaves an item for the thread, and starts that with `serve` if need be. If it cannot start,
    /// the item comes back.
    pub(crate) fn send(
        self: &Arc<Self>,
        item: T,
        serve: impl FnOnce(&Self) + Send + 'static,
    ) -> Result<(), (Error, T)> {
        let mut inbox = self.inbox.lock();
        if !inbox.has_thread {
            let worker = self.clone();
            if let Err(error) = lifecycle::spawn(self.name, move || serve(&worker)) {
                return Err((error, item));
            }
            inbox.has_thread = true;
        }
        inbox.items.push(item);
        self.arrived.notify_all();
        Ok(())
    }

    /// What has arrived, after waiting at most `pause` for the first. It is for a thread with work in hand.
    pub(crate) fn receive(&self, pause: Duration) -> Vec<T> {
        if cfg!(loom) {
            crate::base::sync::yield_now();
        }
        let mut inbox = self.inbox.lock();
        if inbox.items.is_empty() && !pause.is_zero() {
            inbox = self.arrived.pause(inbox, pause);
        }
        inbox.items.drain(..).collect()
    }

    /// The same for a thread with nothing to do. On `None` it must end.
    pub(crate) fn receive_or_end(&self, timeout: Duration) -> Option<Vec<T>> {
        let mut inbox = self.inbox.lock();
        if inbox.items.is_empty() && !timeout.is_zero() {
            inbox = self.arrived.pause(inbox, timeout);
        }
        inbox.has_thread = !inbox.items.is_empty();
        inbox.has_thread.then(|| inbox.items.drain(..).collect())
    }
}
