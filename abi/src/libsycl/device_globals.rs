//! The events with which libsycl sets up a program's `device_global`s.
//!
//! For each variable, libsycl copies the first value to new memory, and writes that memory's address
//! into the program. It lists the events of both. At each later launch it runs `std::remove_if` over
//! the list to drop those that are complete, and then releases the list's tail. But that tail holds
//! what stood there before, and not what was dropped. So if a complete event stands before a pending
//! one, libsycl leaks the first, and goes on using the second after releasing it.
//!
//! The tail is right if the complete events are the last ones. So a listed event is reported complete
//! only when all listed events of its context are. libsycl adds to and prunes the lists of a context
//! under one lock, so no pruning sees "complete" and then "pending". Waits are not affected.
//!
//! libsycl also launches with a copy of the list after leaving that lock, while another thread may be
//! releasing the events. So the latest released ones stay alive until their context is released.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::ThreadId;

use parking_lot::Mutex;
use urox_common::{Context, Event, Status, lifecycle};

use crate::c::Command;

/// How many variables' events stay alive after libsycl has released them.
const MOST_RELEASED: usize = 64;

/// The setting up of one variable in one program.
struct SetUp {
    /// `None` if the copy had ended before.
    copy: Option<Event>,
    write: Event,
    /// How many references to `write` libsycl holds. At zero it has left the list.
    references: usize,
}

impl SetUp {
    fn events(&self) -> impl Iterator<Item = &Event> {
        self.copy.iter().chain([&self.write])
    }
}

struct Table {
    /// The copy that each thread last retained, which is what libsycl does just before the write.
    /// An entry goes at its event's next release, so it keeps nothing alive.
    retained: Vec<(ThreadId, Event)>,
    /// Oldest first.
    set_ups: Vec<SetUp>,
}

/// Events drop outside this lock, since one may be the last holder of its queue.
static TABLE: Mutex<Table> = Mutex::new(Table { retained: Vec::new(), set_ups: Vec::new() });
/// Keeps that lock off the hot path of programs that have no such variable.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

fn with_table<T>(change: impl FnOnce(&mut Table) -> T) -> T {
    let mut table = TABLE.lock();
    let result = change(&mut table);
    IS_IN_USE.store(!table.retained.is_empty() || !table.set_ups.is_empty(), Relaxed);
    result
}

fn is_copy_or_write(event: &Event) -> bool {
    let label = if lifecycle::is_forked() { None } else { event.label() };
    matches!(label.map(Command), Some(Command::USM_MEMCPY | Command::DEVICE_GLOBAL_VARIABLE_WRITE))
}

#[inline]
fn may_be_in_table(event: &Event) -> bool {
    IS_IN_USE.load(Relaxed) && is_copy_or_write(event)
}

/// Whether a write that neither blocks nor waits sets a variable up. The address is the first field
/// of such a variable, and its first value follows.
pub(crate) fn is_set_up(offset: usize, bytes: usize, variable_bytes: usize) -> bool {
    offset == 0 && bytes == size_of::<usize>() && variable_bytes > bytes && crate::ffi::is_libsycl_loaded()
}

/// Takes over the event of a write that [`is_set_up`], with the caller's one reference.
pub(crate) fn add(write: Event) {
    let thread = std::thread::current().id();
    let _oldest = with_table(|table| {
        let is_its_copy = |(owner, copy): &mut (ThreadId, Event)| *owner == thread && copy.context() == write.context();
        let copy = table.retained.extract_if(.., is_its_copy).next().map(|(_, copy)| copy);
        table.set_ups.push(SetUp { copy, write, references: 1 });
        let released = table.set_ups.iter().filter(|set_up| set_up.references == 0).count();
        let excess = released.saturating_sub(MOST_RELEASED);
        table.set_ups.extract_if(.., |set_up| set_up.references == 0).take(excess).collect::<Vec<_>>()
    });
}

/// Follows a retain. True if the table has counted it, in place of the event.
#[inline]
pub(crate) fn retain(event: &Event) -> bool {
    #[cold]
    fn note(event: &Event) -> bool {
        let (thread, mut _earlier) = (std::thread::current().id(), None);
        with_table(|table| {
            if let Some(set_up) = table.set_ups.iter_mut().find(|set_up| set_up.write == *event) {
                set_up.references += 1;
                return true;
            }
            if event.label() == Some(Command::USM_MEMCPY.0) {
                _earlier = table.retained.extract_if(.., |(owner, _)| *owner == thread).next();
                table.retained.push((thread, event.clone()));
            }
            false
        })
    }
    crate::ffi::is_libsycl_loaded() && is_copy_or_write(event) && note(event)
}

/// Follows a release. True if the table has counted it, in place of the event.
#[inline]
pub(crate) fn release(event: &Event) -> bool {
    #[cold]
    fn note(event: &Event) -> bool {
        with_table(|table| {
            // The caller's reference is still there, so none of these is the last.
            table.retained.retain(|(_, copy)| copy != event);
            let Some(set_up) = table.set_ups.iter_mut().find(|set_up| set_up.write == *event) else { return false };
            set_up.references = set_up.references.saturating_sub(1);
            true
        })
    }
    may_be_in_table(event) && note(event)
}

/// Whether a complete event must not be reported so yet.
#[inline]
pub(crate) fn is_held_back(event: &Event) -> bool {
    #[cold]
    fn look(event: &Event) -> bool {
        let listed: Vec<Event> = with_table(|table| {
            let is_listed = |set_up: &&SetUp| set_up.references > 0 && set_up.write.context() == event.context();
            table.set_ups.iter().filter(is_listed).flat_map(SetUp::events).cloned().collect()
        });
        // An event that has failed reports that itself.
        listed.contains(event) && listed.iter().any(|other| other.status().is_ok_and(|it| it != Status::Complete))
    }
    may_be_in_table(event) && look(event)
}

/// Lets go of the released events of a context. libsycl releases its lists before their context.
pub(crate) fn forget(context: &Context) {
    if IS_IN_USE.load(Relaxed) && !lifecycle::is_forked() {
        let is_done = |set_up: &mut SetUp| set_up.references == 0 && set_up.write.context() == context;
        let _released: Vec<_> = with_table(|table| table.set_ups.extract_if(.., is_done).collect());
    }
}
