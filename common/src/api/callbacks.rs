//! The thread that runs users' callbacks, which must never run on a driver's.
//!
//! It polls, because a driver's own notification would have to be appended to the stream, behind
//! later commands, and is not delivered after a fault. It exists only while something is watched.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crate::base::sync;
use crate::base::worker::Worker;
use crate::lifecycle::{self, ExitGuard};
use crate::stream::Position;
use crate::{Context, Result, log};

const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);
const IDLE_LIFE: Duration = Duration::from_secs(1);

type Callback = Box<dyn FnOnce(Result<()>) + Send>;

struct Pending {
    position: Position,
    callback: Callback,
    /// Keeps the position's streams and events in use until then.
    context: Context,
}

sync::lazy!(
    static WORKER: Arc<Worker<Pending>> = Worker::new("callbacks");
);

/// Calls `callback` when `position` is complete or has failed.
pub(crate) fn register(position: Position, context: Context, callback: Callback) -> Result<()> {
    let outcome = match position.is_complete() {
        Ok(false) if lifecycle::is_exiting() => position.wait(),
        Ok(false) => return WORKER.send(Pending { position, callback, context }, serve).map_err(|(error, _)| error),
        ended => ended.map(drop),
    }
    .and_then(|()| position.outcome());
    callback(outcome);
    Ok(())
}

fn serve(worker: &Worker<Pending>) {
    let (mut pending, mut pause) = (PendingSet::default(), SHORTEST_PAUSE);
    loop {
        let arrivals =
            if pending.streams.is_empty() { worker.receive_or_end(IDLE_LIFE) } else { Some(worker.receive(pause)) };
        let Some(arrivals) = arrivals else { return };
        let has_news = !arrivals.is_empty();
        arrivals.into_iter().for_each(|callback| pending.add(callback));

        let Some(_exit_guard) = ExitGuard::begin() else { return std::mem::forget(pending) };
        pause = if pending.poll() || has_news { SHORTEST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
    }
}

#[derive(Default)]
struct PendingSet {
    /// By stream, then by position and arrival, so that only the first of each stream needs a poll.
    /// An imported event is a stream to itself.
    streams: BTreeMap<(u64, u64), BTreeMap<(u64, u64), Pending>>,
    arrivals: u64,
}

impl PendingSet {
    fn add(&mut self, callback: Pending) {
        self.arrivals += 1;
        let (stream, at) = callback.position.place().map_or(((0, self.arrivals), 0), |(stream, at)| ((stream, 0), at));
        self.streams.entry(stream).or_default().insert((at, self.arrivals), callback);
    }

    /// Runs the callbacks that are due, and says whether there were any.
    fn poll(&mut self) -> bool {
        let mut ran_any = false;
        self.streams.retain(|_, pending| {
            while let Some(first) = pending.first_entry() {
                let outcome = first.get().position.is_complete();
                if matches!(outcome, Ok(false)) {
                    return true;
                }
                call(first.remove(), outcome.map(drop));
                ran_any = true;
            }
            false
        });
        ran_any
    }
}

fn call(Pending { position, callback, context }: Pending, outcome: Result<()>) {
    let outcome = outcome.and_then(|()| position.outcome());
    // Whoever the callback wakes may expect to hold the last references.
    drop((position, context));
    if catch_unwind(AssertUnwindSafe(|| callback(outcome))).is_err() {
        log!(Error, "an event's callback panicked");
    }
}
