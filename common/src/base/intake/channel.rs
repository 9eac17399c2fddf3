//! The channel from calling threads to the tracer's thread, and the steps by which it stops.
//!
//! 1. A call is *open* from its first command to its own record. Once a stop is asked for, only open
//!    calls add records, so a call is in the trace whole or not at all.
//! 2. So when a take finds a stop and no open call, nothing more can come. No one waits for an id.
//! 3. A full inbox holds callers back. If the tracer's thread stalls, records are counted as lost
//!    instead, until it is back.

use std::time::Duration;

use super::{BUFFERED_RECORDS, Record};
use crate::base::sync::{Condvar, Mutex, MutexGuard};
use crate::base::time;

const STALL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    /// Commands are waited for until that time.
    Stopping(u64),
    Closed,
    Finished,
}

struct State {
    inbox: Vec<Record>,
    phase: Phase,
    open_calls: usize,
    lost: u64,
    is_stalled: bool,
    taker_sleeps: bool,
}

pub(crate) struct Channel {
    /// When its trace started, which also tells traces apart.
    pub(crate) id: u64,
    state: Mutex<State>,
    has_news: Condvar,
    has_changed: Condvar,
}

/// How things stood at a take.
pub(crate) struct Status {
    /// When to give up on commands, once a stop is asked for.
    pub(crate) stop_at: Option<u64>,
    /// Whether no record can follow those taken.
    pub(crate) is_final: bool,
    /// Records refused since the last take.
    pub(crate) lost: u64,
}

impl Channel {
    pub(crate) fn new() -> Self {
        let state = State {
            inbox: Vec::new(),
            phase: Phase::Running,
            open_calls: 0,
            lost: 0,
            is_stalled: false,
            taker_sleeps: false,
        };
        Self { id: time::now(), state: Mutex::new(state), has_news: Condvar::new(), has_changed: Condvar::new() }
    }

    /// Adds a record that stands alone.
    pub(crate) fn add(&self, record: Record) {
        self.push(record, false, 0);
    }

    /// Adds a command, and returns whether it was taken. A call's first one opens the call.
    #[must_use]
    pub(crate) fn add_command(&self, record: Record, is_first: bool) -> bool {
        self.push(record, !is_first, isize::from(is_first))
    }

    /// Adds the record of an open call.
    pub(crate) fn close_call(&self, record: Record) {
        self.push(record, true, -1);
    }

    fn push(&self, record: Record, call_is_open: bool, opened: isize) -> bool {
        let is_wanted = |state: &State| match state.phase {
            Phase::Running => true,
            Phase::Stopping(_) => call_is_open,
            Phase::Closed | Phase::Finished => false,
        };
        let mut state = self.state.lock();
        while is_wanted(&state) && state.inbox.len() >= BUFFERED_RECORDS && !state.is_stalled {
            let timed_out;
            (state, timed_out) = self.has_changed.wait_for(state, STALL);
            state.is_stalled |= timed_out && state.inbox.len() >= BUFFERED_RECORDS;
        }
        let is_taken = is_wanted(&state) && state.inbox.len() < BUFFERED_RECORDS;
        state.lost += u64::from(is_wanted(&state) && !is_taken);
        if is_taken || opened < 0 {
            state.open_calls = state.open_calls.wrapping_add_signed(opened);
        }
        if is_taken {
            state.inbox.push(record);
            if std::mem::take(&mut state.taker_sleeps) || state.inbox.len() == BUFFERED_RECORDS / 2 {
                self.has_news.notify_all();
            }
        }
        is_taken
    }

    /// Moves the records into `batch`, which is empty, after a pause that a filling inbox or a stop
    /// cuts short. With `may_sleep`, it first waits for there to be anything to do.
    pub(crate) fn take(&self, batch: &mut Vec<Record>, pause: Duration, may_sleep: bool) -> Status {
        let mut state = self.state.lock();
        while may_sleep && state.inbox.is_empty() && state.phase == Phase::Running {
            state.taker_sleeps = true;
            state = self.has_news.wait(state);
        }
        if state.inbox.len() < BUFFERED_RECORDS / 2 && !(may_sleep && state.is_final()) {
            (state, _) = self.has_news.wait_for(state, pause);
        }
        self.empty(state, batch)
    }

    /// Takes the last records, and refuses all later ones. Calls still open count as lost.
    pub(crate) fn close(&self, batch: &mut Vec<Record>) -> Status {
        let mut state = self.state.lock();
        state.phase = Phase::Closed;
        state.lost += state.open_calls as u64;
        self.empty(state, batch)
    }

    fn empty(&self, mut state: MutexGuard<'_, State>, batch: &mut Vec<Record>) -> Status {
        std::mem::swap(&mut state.inbox, batch);
        state.is_stalled = false;
        if batch.len() >= BUFFERED_RECORDS {
            self.has_changed.notify_all();
        }
        let stop_at = if let Phase::Stopping(time) = state.phase { Some(time) } else { None };
        Status { stop_at, is_final: state.is_final(), lost: std::mem::take(&mut state.lost) }
    }

    pub(crate) fn finish(&self) {
        self.state.lock().phase = Phase::Finished;
        self.has_changed.notify_all();
    }

    /// Of several stops, the earliest time holds.
    pub(crate) fn ask_to_stop(&self, time: u64) {
        let mut state = self.state.lock();
        state.phase = match state.phase {
            Phase::Running => Phase::Stopping(time),
            Phase::Stopping(other) => Phase::Stopping(time.min(other)),
            ended => ended,
        };
        self.has_news.notify_all();
        self.has_changed.notify_all();
    }

    /// Returns false if `deadline` came first.
    pub(crate) fn wait_until_finished(&self, deadline: u64) -> bool {
        let mut state = self.state.lock();
        while state.phase != Phase::Finished {
            let Some(left) = deadline.checked_sub(time::now()) else { return false };
            (state, _) = self.has_changed.wait_for(state, Duration::from_nanos(left));
        }
        true
    }

    /// Looks at the records that have not been taken.
    pub(crate) fn inspect(&self, look: impl FnMut(&Record)) {
        self.state.lock().inbox.iter().for_each(look);
    }
}

impl State {
    fn is_final(&self) -> bool {
        self.phase != Phase::Running && self.open_calls == 0
    }
}
