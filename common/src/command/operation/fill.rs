//! Lowering fills. What a memset cannot do goes to the kernels of `kernels/fill.cu`.

use super::{Place, Region, Sink, copy, span};
use crate::command::buffer::Access;
use crate::driver::{Command, Fill, Launch, RawFunction};
use crate::stream::FILL_PARAMETERS as PARAMETERS;
use crate::{Result, ensure, error};

/// The longest pattern that the kernels take.
const KERNEL_PATTERN: usize = PARAMETERS[3].bytes as usize;
const GROUP_ITEMS: usize = 256;
/// Work-groups for each compute unit: enough to fill the memory pipes, and few enough that each
/// work-item gathers its bytes once for many stores.
const GROUPS_PER_UNIT: usize = 8;

pub(super) fn rows(
    sink: &mut impl Sink,
    to: Place<'_>,
    pattern: &[u8],
    [width, rows]: [usize; 2],
    pitch: usize,
) -> Result<()> {
    ensure!(!pattern.is_empty(), InvalidSize, "a fill's pattern is empty");
    ensure!(pitch >= width, InvalidSize, "the pitch {pitch} is less than the width {width}");
    if width == 0 || rows == 0 {
        return to.check(sink.target(), 0).map(drop);
    }
    let bytes =
        span([width, rows, 1], pitch, 0).ok_or_else(|| error!(InvalidSize, "{rows} rows of {pitch} bytes overflow"))?;
    let filled = width * rows;
    ensure!(
        filled.is_multiple_of(pattern.len()),
        InvalidSize,
        "{filled} bytes are not a whole number of {}-byte patterns",
        pattern.len()
    );
    let address = to.check(sink.target(), bytes)?.address(sink, Access::ReadWrite)?;

    let pattern = shortest_period(pattern);
    let fill = Fill { address, pattern, width, rows, pitch };
    if pitch == width || rows == 1 {
        return emit(sink, Fill { width: filled, rows: 1, pitch: filled, ..fill });
    }
    // The pattern runs on from row to row, so every `phases`-th row starts at the same byte of it.
    let phases = pattern.len() / greatest_common_divisor(width, pattern.len());
    if phases == 1 {
        return emit(sink, fill);
    }
    (0..phases).try_for_each(|row| {
        let mut rotated = pattern.to_vec();
        rotated.rotate_left(row * width % pattern.len());
        rotated.truncate(width);
        let (address, pitch) = (address + row * pitch, pitch.saturating_mul(phases));
        emit(sink, Fill { address, pattern: &rotated, width, rows: rows / phases, pitch })
    })
}

/// Sends rows that each start the pattern afresh.
fn emit(sink: &mut impl Sink, fill: Fill<'_>) -> Result<()> {
    let (target, length) = (sink.target(), fill.pattern.len());
    let is_whole = fill.width.is_multiple_of(length);
    if fill.rows == 1 && !is_whole {
        let whole = fill.width - fill.width % length;
        let rest = &fill.pattern[..fill.width - whole];
        emit(sink, Fill { address: fill.address + whole, pattern: rest, width: rest.len(), ..fill })?;
        return if whole == 0 { Ok(()) } else { emit(sink, Fill { width: whole, ..fill }) };
    }
    if fill.rows == 1 && matches!(length, 1 | 2 | 4) && fill.address.is_multiple_of(length) {
        return sink.push(&Command::Fill(fill));
    }
    if target.device.platform().driver().fill_kernels(target.device.id()).is_none() {
        return sink.push(&Command::Fill(fill));
    }
    let activity = target.device_context.streams.activity();
    if !activity.has_implicit_waits() {
        activity.kernels.load(target.device);
    }
    let Some(function) = activity.kernels.fill(fill.rows > 1) else { return emit_as_copies(sink, fill) };
    if length > KERNEL_PATTERN {
        return emit_in_pieces(sink, fill);
    }
    let most_groups = target.device.info().compute_units.max(1) as usize * GROUPS_PER_UNIT;
    launch(sink, function, fill, most_groups)
}

/// Without the kernels, memsets write the pattern once, and each copy doubles what there is.
fn emit_as_copies(sink: &mut impl Sink, Fill { address, pattern, width, rows, pitch }: Fill<'_>) -> Result<()> {
    let (mut done, once) = (0, pattern.len().min(width));
    while done < once {
        let bytes = if (address + done).is_multiple_of(4) && once - done >= 4 { 4 } else { 1 };
        let pattern = &pattern[done..done + bytes];
        sink.push(&Command::Fill(Fill { address: address + done, pattern, width: bytes, rows: 1, pitch: bytes }))?;
        done += bytes;
    }
    while done < width {
        sink.push(&Command::Copy { to: address + done, from: address, bytes: done.min(width - done) })?;
        done *= 2;
    }
    let from_row =
        |row| Region { base: Place::Address(address), origin: [0, row, 0], row_pitch: pitch, slice_pitch: 0 };
    let mut counts = (0..).map(|doublings| 1 << doublings).take_while(|&done| done < rows);
    counts
        .try_for_each(|done: usize| copy::rect(sink, &from_row(done), &from_row(0), [width, done.min(rows - done), 1]))
}

/// Each piece of a long pattern is a column of its own, with the pattern's length as its pitch.
fn emit_in_pieces(sink: &mut impl Sink, fill: Fill<'_>) -> Result<()> {
    let length = fill.pattern.len();
    for row in 0..fill.rows {
        let start = fill.address + row * fill.pitch;
        if fill.rows > 1 {
            emit(sink, Fill { address: start, rows: 1, ..fill })?;
            continue;
        }
        for (index, pattern) in fill.pattern.chunks(KERNEL_PATTERN).enumerate() {
            let address = start + index * KERNEL_PATTERN;
            emit(sink, Fill { address, pattern, width: pattern.len(), rows: fill.width / length, pitch: length })?;
        }
    }
    Ok(())
}

fn launch(sink: &mut impl Sink, function: RawFunction, fill: Fill<'_>, most_groups: usize) -> Result<()> {
    let length = fill.pattern.len();
    let (groups, group_size, parameters) = if fill.rows == 1 {
        // The kernel needs a number of work-items that the pattern's length divides.
        let step = length / greatest_common_divisor(length, GROUP_ITEMS);
        let groups = fill.width.div_ceil(16 * GROUP_ITEMS).min(most_groups).next_multiple_of(step);
        ([groups, 1, 1], [GROUP_ITEMS, 1, 1], &PARAMETERS[..4])
    } else {
        let columns = fill.width.min(GROUP_ITEMS).next_power_of_two();
        let across = fill.width.div_ceil(columns).min(most_groups);
        let down = fill.rows.div_ceil(GROUP_ITEMS / columns).min(most_groups.div_ceil(across));
        ([across, down, 1], [columns, GROUP_ITEMS / columns, 1], &PARAMETERS[..])
    };

    let mut block = [0; 296];
    let values: [&[u8]; 6] = [
        &fill.address.to_ne_bytes(),
        &fill.width.to_ne_bytes(),
        &(length as u32).to_ne_bytes(),
        fill.pattern,
        &fill.rows.to_ne_bytes(),
        &fill.pitch.to_ne_bytes(),
    ];
    let mut end = 0;
    for (parameter, value) in parameters.iter().zip(values) {
        block[parameter.offset as usize..][..value.len()].copy_from_slice(value);
        end = (parameter.offset + parameter.bytes) as usize;
    }
    sink.push(&Command::Launch(Launch {
        function,
        groups: groups.map(|count| count as u32),
        group_size: group_size.map(|size| size as u32),
        local_bytes: 0,
        arguments: &block[..end],
        parameters,
        cooperative: false,
        cluster: None,
    }))
}

/// The shortest prefix that the pattern repeats: a `double` zero is a one-byte memset.
fn shortest_period(pattern: &[u8]) -> &[u8] {
    let repeats = |&period: &usize| {
        pattern.len().is_multiple_of(period) && pattern[period..] == pattern[..pattern.len() - period]
    };
    &pattern[..(1..=pattern.len().min(2 * KERNEL_PATTERN) / 2).find(repeats).unwrap_or(pattern.len())]
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::shortest_period;

    #[test]
    fn a_pattern_shrinks_only_to_a_whole_period() {
        assert_eq!(shortest_period(&[0; 8]), [0]);
        assert_eq!(shortest_period(&[1, 2, 1, 2, 1, 2]), [1, 2]);
        assert_eq!(shortest_period(&[1, 2, 1, 2, 1]), [1, 2, 1, 2, 1]);
        assert_eq!(shortest_period(&[7]), [7]);
    }
}
