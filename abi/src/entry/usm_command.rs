//! Commands on USM memory and device globals.

use smallvec::SmallVec;
use urox_common::driver::Advice;
use urox_common::{Device, Operation, Place, Program, Queue, Region, SubmitOptions};

use super::command::submit;
use crate::c::{self, Command, UsmAdviceFlags as Hint};
use crate::failure::Result;
use crate::ffi::{At, Events, Out, Rows, lend};
use crate::libsycl::device_globals;

pub(crate) fn copy(
    queue: &Queue,
    blocking: bool,
    At(to): At,
    At(from): At,
    bytes: usize,
    events: Events<'_>,
) -> Result {
    let copy = Operation::Copy { to: Place::Address(to), from: Place::Address(from), bytes };
    submit(queue, Command::USM_MEMCPY, &copy, events.blocking(blocking))
}

pub(crate) fn copy_2d(
    queue: &Queue,
    blocking: bool,
    to: Rows,
    from: Rows,
    width: usize,
    rows: usize,
    events: Events<'_>,
) -> Result {
    let region =
        |rows: Rows| Region { base: Place::Address(rows.start), origin: [0; 3], row_pitch: rows.pitch, slice_pitch: 0 };
    let copy = Operation::CopyRect { to: &region(to), from: &region(from), extent: [width, rows, 1] };
    submit(queue, Command::USM_MEMCPY_2D, &copy, events.blocking(blocking))
}

pub(crate) fn fill(queue: &Queue, At(to): At, pattern: &[u8], bytes: usize, events: Events<'_>) -> Result {
    submit(queue, Command::USM_FILL, &Operation::Fill { to: Place::Address(to), pattern, bytes }, events)
}

pub(crate) fn fill_2d(
    queue: &Queue,
    to: Rows,
    pattern: &[u8],
    width: usize,
    rows: usize,
    events: Events<'_>,
) -> Result {
    let fill = Operation::FillRows { to: Place::Address(to.start), pattern, width, rows, pitch: to.pitch };
    submit(queue, Command::USM_FILL_2D, &fill, events)
}

/// In 2025.3, bit 0 is called DEFAULT and means the same.
pub(crate) fn prefetch(
    queue: &Queue,
    At(address): At,
    bytes: usize,
    direction: c::UsmMigrationFlags,
    events: Events<'_>,
) -> Result {
    let to_host = direction.has(c::UsmMigrationFlags::DEVICE_TO_HOST);
    submit(queue, Command::USM_PREFETCH, &Operation::Prefetch { address, bytes, to_host }, events)
}

/// The hints that the drivers have. DEFAULT withdraws them all.
pub(super) fn advice(device: &Device, hints: Hint) -> SmallVec<[Advice; 9]> {
    let device = Some(device.id());
    let all = [
        (Hint::CLEAR_READ_MOSTLY | Hint::DEFAULT, Advice::ReadMostly(false)),
        (
            Hint::CLEAR_PREFERRED_LOCATION | Hint::CLEAR_PREFERRED_LOCATION_HOST | Hint::DEFAULT,
            Advice::ClearPreferredLocation,
        ),
        (Hint::CLEAR_ACCESSED_BY_DEVICE | Hint::DEFAULT, Advice::AccessedBy(device, false)),
        (Hint::CLEAR_ACCESSED_BY_HOST | Hint::DEFAULT, Advice::AccessedBy(None, false)),
        (Hint::SET_READ_MOSTLY, Advice::ReadMostly(true)),
        (Hint::SET_PREFERRED_LOCATION, Advice::PreferLocation(device)),
        (Hint::SET_PREFERRED_LOCATION_HOST, Advice::PreferLocation(None)),
        (Hint::SET_ACCESSED_BY_DEVICE, Advice::AccessedBy(device, true)),
        (Hint::SET_ACCESSED_BY_HOST, Advice::AccessedBy(None, true)),
    ];
    all.into_iter().filter(|&(flags, _)| hints.has(flags)).map(|(_, advice)| advice).collect()
}

pub(crate) fn advise(
    queue: &Queue,
    At(address): At,
    bytes: usize,
    hints: Hint,
    event: Option<Out<c::EventHandle>>,
) -> Result {
    let advice = &advice(queue.device(), hints);
    submit(queue, Command::USM_ADVISE, &Operation::Advise { address, bytes, advice }, Events::new(&[], event))
}

fn global(queue: &Queue, program: &Program, name: &str, offset: usize, bytes: usize) -> Result<Place<'static>> {
    require!(program.context() == queue.context(), ERROR_INVALID_CONTEXT, "the program belongs to another context");
    Ok(Place::Address(program.global_range(queue.device(), name, offset, bytes)?))
}

#[expect(clippy::too_many_arguments, reason = "they are UR's")]
pub(crate) fn write_global(
    queue: &Queue,
    program: &Program,
    name: &str,
    blocking: bool,
    bytes: usize,
    offset: usize,
    At(from): At,
    events: Events<'_>,
) -> Result {
    let copy = Operation::Copy { to: global(queue, program, name, offset, bytes)?, from: Place::Address(from), bytes };
    let (label, variable_bytes) = (Command::DEVICE_GLOBAL_VARIABLE_WRITE, program.global(queue.device(), name)?.1);
    if let Some(out) = &events.event
        && !blocking
        && events.after.is_empty()
        && device_globals::is_set_up(offset, bytes, variable_bytes)
    {
        let options = SubmitOptions { event: true, label: label.0, ..SubmitOptions::default() };
        // SAFETY: the caller vouches for the source.
        if let Some(event) = unsafe { queue.submit(&copy, options) }? {
            out.set(lend(&event));
            device_globals::add(event);
        }
        return Ok(());
    }
    submit(queue, label, &copy, events.blocking(blocking))
}

#[expect(clippy::too_many_arguments, reason = "they are UR's")]
pub(crate) fn read_global(
    queue: &Queue,
    program: &Program,
    name: &str,
    blocking: bool,
    bytes: usize,
    offset: usize,
    At(to): At,
    events: Events<'_>,
) -> Result {
    let copy = Operation::Copy { to: Place::Address(to), from: global(queue, program, name, offset, bytes)?, bytes };
    submit(queue, Command::DEVICE_GLOBAL_VARIABLE_READ, &copy, events.blocking(blocking))
}
