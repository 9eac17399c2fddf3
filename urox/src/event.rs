//! The end of a command, to wait for or to await.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use urox_common::{self as raw, Result, Status};

use crate::{Adapter, Any, Times};

/// The end of a command. Dropping it neither waits nor cancels.
///
/// It can be awaited on any executor:
///
/// ```
/// # pollster::block_on(async {
/// let device = urox::Device::best()?;
/// let (queue, buffer) = (device.queue()?, device.allocate::<f64>(1 << 20)?);
/// let filled = queue.fill(&buffer, 0.5)?;
/// (&filled).await?;
/// assert!(filled.is_complete()?);
/// # Ok::<(), urox::Error>(()) }).unwrap();
/// ```
pub struct Event<A: Adapter = Any> {
    raw: raw::Event,
    adapter: PhantomData<A>,
}

impl<A: Adapter> Event<A> {
    /// The event of a submission that asked for one.
    pub(crate) fn of(submitted: Option<raw::Event>) -> Result<Self> {
        let raw = submitted.ok_or_else(|| raw::error!(InvalidOperation, "the command has no event"))?;
        Ok(Self { raw, adapter: PhantomData })
    }

    /// Blocks until the command has ended.
    pub fn wait(&self) -> Result<()> {
        self.raw.wait()
    }

    /// Whether the command has ended. It never blocks.
    pub fn is_complete(&self) -> Result<bool> {
        Ok(self.raw.status()? == Status::Complete)
    }

    /// Waits for the command, and gives its times. Its queue needs
    /// [`QueueFlags::PROFILING`](crate::QueueFlags::PROFILING).
    pub fn times(&self) -> Result<Times> {
        self.raw.times()
    }

    /// How long the device worked on the command, from its [`times`](Self::times).
    ///
    /// ```
    /// # use urox::*;
    /// let queue = Device::best()?.queue_with(QueueFlags::PROFILING)?;
    /// let filled = queue.fill(&queue.device().allocate::<u8>(1 << 20)?, 1)?;
    /// println!("the fill took {:?}", filled.duration()?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn duration(&self) -> Result<Duration> {
        self.times().map(|times| Duration::from_nanos(times.ended - times.started))
    }

    /// Calls `callback` once the command has ended or failed: here if it already has, and otherwise
    /// on a thread of urox's own, where it should not block for long.
    pub fn when_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.raw.when_complete(callback)
    }

    /// The core's event.
    pub fn as_raw(&self) -> &raw::Event {
        &self.raw
    }
}

impl<A: Adapter> Clone for Event<A> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), adapter: PhantomData }
    }
}

impl<A: Adapter> fmt::Debug for Event<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.raw.status()).finish()
    }
}

/// The future of an [`Event`]. It needs no particular executor, and never blocks one.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion {
    /// Until the first poll.
    unwatched: Option<raw::Event>,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        if let Some(event) = self.unwatched.take() {
            let shared = self.progress.clone();
            let watched = event.when_complete(move |outcome| {
                let before = std::mem::replace(&mut *shared.lock(), Progress { outcome: Some(outcome), waker: None });
                before.waker.into_iter().for_each(Waker::wake);
            });
            if watched.is_err() {
                self.progress.lock().outcome = Some(watched);
            }
        }
        let mut progress = self.progress.lock();
        if let Some(outcome) = &progress.outcome {
            return Poll::Ready(outcome.clone());
        }
        progress.waker = Some(context.waker().clone());
        Poll::Pending
    }
}

impl<A: Adapter> IntoFuture for Event<A> {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { unwatched: Some(self.raw), progress: Arc::default() }
    }
}

impl<A: Adapter> IntoFuture for &Event<A> {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        self.clone().into_future()
    }
}
