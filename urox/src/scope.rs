//! Copies that borrow their host memory.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use parking_lot::Mutex;
use urox_common::{self as raw, Result};

use crate::transfer::{Host, drain};
use crate::{Adapter, Buffer, Event, Pod, Queue};

/// Runs `work`, whose copies may borrow host memory, and waits for them all, even if it fails or panics.
/// If a wait fails, it waits for all the work of the copies' queues instead.
///
/// ```
/// let queue = urox::Device::best()?.queue()?;
/// let buffer = queue.device().allocate::<u8>(3)?;
/// let (sent, mut received) = ([1, 2, 3], [0; 3]);
/// urox::scope(|scope| {
///     scope.write(&queue, &buffer, &sent)?;
///     scope.read(&queue, &buffer, &mut received)
/// })?;
/// assert_eq!(received, sent);
/// # Ok::<(), urox::Error>(())
/// ```
///
/// Memory cannot be read while a copy may write it:
///
/// ```compile_fail,E0503
/// # use urox::*;
/// fn peek(queue: &Queue, buffer: &Buffer<u8>, mut values: [u8; 3]) -> Result<u8> {
///     scope(|scope| {
///         scope.read(queue, buffer, &mut values)?;
///         Ok(values[0])
///     })
/// }
/// ```
///
/// nor changed while a copy may read it:
///
/// ```compile_fail,E0502
/// # use urox::*;
/// fn change(queue: &Queue, buffer: &Buffer<u8>, mut values: Vec<u8>) -> Result<()> {
///     scope(|scope| {
///         scope.write(queue, buffer, &values)?;
///         values.clear();
///         Ok(())
///     })
/// }
/// ```
///
/// nor freed:
///
/// ```compile_fail,E0597
/// # use urox::*;
/// fn free(queue: &Queue, buffer: &Buffer<u8>) -> Result<Event> {
///     scope(|scope| {
///         let values = vec![1, 2, 3];
///         scope.write(queue, buffer, &values)
///     })
/// }
/// ```
pub fn scope<'env, R>(work: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let mut scope = Scope { copies: Mutex::default(), borrows: PhantomData };
    let outcome = work(&scope);
    let waited = scope.wait();
    outcome.and_then(|value| waited.map(|()| value))
}

/// Starts copies that borrow host memory until the end of a [`scope`].
pub struct Scope<'env> {
    copies: Mutex<Vec<raw::Event>>,
    /// Invariant, so that it cannot shrink to the life of something inside the scope.
    borrows: PhantomData<&'env mut &'env ()>,
}

impl<'env> Scope<'env> {
    /// Starts to copy values into a buffer of their length.
    pub fn write<T: Pod, A: Adapter>(&self, queue: &Queue<A>, to: &Buffer<T, A>, from: &'env [T]) -> Result<Event<A>> {
        self.start(queue, to, Host::Source(from))
    }

    /// Starts to copy a buffer into a slice of its length.
    pub fn read<T: Pod, A: Adapter>(
        &self,
        queue: &Queue<A>,
        from: &Buffer<T, A>,
        to: &'env mut [T],
    ) -> Result<Event<A>> {
        self.start(queue, from, Host::Destination(to))
    }

    fn start<T: Pod, A: Adapter>(
        &self,
        queue: &Queue<A>,
        buffer: &Buffer<T, A>,
        host: Host<'env, T>,
    ) -> Result<Event<A>> {
        // SAFETY: `'env` outlives the call to `scope`, which owns this value and so always waits.
        let event = Event::of(unsafe { queue.exchange(buffer, host, queue.order()) }?)?;
        self.copies.lock().push(event.as_raw().clone());
        Ok(event)
    }

    fn wait(&mut self) -> Result<()> {
        let copies = std::mem::take(self.copies.get_mut());
        let outcome = raw::Event::wait_all(&copies);
        if outcome.is_err() {
            let mut drained = Vec::new();
            for queue in copies.iter().filter_map(raw::Event::queue) {
                if !drained.contains(&queue) {
                    drain(&queue);
                    drained.push(queue);
                }
            }
        }
        outcome
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        _ = self.wait();
    }
}
