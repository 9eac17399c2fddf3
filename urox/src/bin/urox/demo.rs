//! `urox demo`: Aᵀ·B, on two queues joined by events.
//!
//! ```text
//! queue 1:  upload A -> transpose --+              +-> download
//! queue 2:  upload B ---------------+-> multiply --+
//! ```
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use urox::raw::driver::Backend;
use urox::raw::log;
use urox::{Device, Grid, Program, QueueFlags};

use crate::Outcome;

const SOURCE: &str = include_str!("kernels/demo.cu");
/// Rebuilt by `cargo run -p urox-cuda --example ptx -- urox/src/bin/urox/kernels/demo.{cu,ptx}`.
const FOR_CUDA: &[u8] = include_bytes!("kernels/demo.ptx");
/// Rebuilt by `cargo run -p urox-hip --example bundle -- urox/src/bin/urox/kernels/demo.{cu,hipfb}`.
const FOR_HIP: &[u8] = include_bytes!("kernels/demo.hipfb");

/// As in the source.
const TILE: usize = 16;
/// Keeps every sum exact in `f32`, and every index within the kernels' `unsigned`.
const LARGEST_SIDE: usize = 16384;

#[derive(clap::Args)]
pub struct Arguments {
    /// The device, as `urox devices` names it [default: the best]
    #[arg(long)]
    device: Option<String>,
    /// The side of the matrices, a multiple of 16 [default: 2048 on a GPU, 256 on the CPU]
    #[arg(long, value_parser = parse_side)]
    size: Option<usize>,
}

fn parse_side(text: &str) -> Result<usize, String> {
    let side = text.parse().ok().filter(|side: &usize| (1..=LARGEST_SIDE).contains(side) && side.is_multiple_of(TILE));
    side.ok_or_else(|| format!("it must be a multiple of {TILE}, up to {LARGEST_SIDE}"))
}

/// A command of the pipeline, with its times since the first began.
pub struct Step {
    name: &'static str,
    queue: u8,
    start: Duration,
    duration: Duration,
    /// In billions a second.
    rate: f64,
    unit: &'static str,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let device = arguments.device.as_deref().map_or_else(Device::best, Device::named)?;
    let side = arguments.size.unwrap_or(if device.platform_info().backend == Backend::Cpu { 256 } else { 2048 });
    let mut out = io::stdout().lock();
    writeln!(out, "device   {device} ({})", device.platform_info().version)?;

    let started = Instant::now();
    let (program, origin) = program(device)?;
    writeln!(out, "kernels  {origin} in {:.0?}", started.elapsed())?;
    writeln!(out, "job      transpose(A) x B, {side} by {side} floats\n")?;

    // The first run of anything pays for loading and for waking the device.
    multiply(&program, TILE)?;
    let steps = multiply(&program, side)?;
    writeln!(out, "{:10} {:>5} {:>11} {:>11}", "", "queue", "start", "time")?;
    for Step { name, queue, start, duration, rate, unit } in steps {
        let [start, duration] = [start, duration].map(|time| time.as_secs_f64() * 1e3);
        writeln!(out, "{name:10} {queue:5} {start:8.3} ms {duration:8.3} ms {rate:9.1} {unit}")?;
    }
    writeln!(out, "\nthe answer is correct")?;
    Ok(ExitCode::SUCCESS)
}

/// The kernels, and how they were got. A GPU's driver comes with no compiler, so they ship ready-built.
pub fn program(device: Device) -> urox::Result<(Program, &'static str)> {
    let ready_built = match device.platform_info().backend {
        Backend::Cuda => Some(FOR_CUDA),
        Backend::Hip => Some(FOR_HIP),
        _ => None,
    };
    // SAFETY: the images are compilers' output.
    match ready_built.map(|image| unsafe { device.load(image) }) {
        Some(Ok(program)) => return Ok((program, "loaded ready-built")),
        Some(Err(error)) if error.kind() != urox::ErrorKind::InvalidBinary => return Err(error),
        Some(Err(error)) => log!(Info, "the ready-built kernels do not suit {device}: {error}"),
        None => {}
    }
    Ok((device.compile(SOURCE)?, "built from source"))
}

/// Runs the pipeline, and fails unless its answer is right.
pub fn multiply(program: &Program, side: usize) -> Outcome<Vec<Step>> {
    let (device, count) = (program.device(), side * side);
    let (transpose, multiply) = (program.kernel("demo_transpose")?, program.kernel("demo_multiply")?);
    let (first, second) = (device.queue_with(QueueFlags::PROFILING)?, device.queue_with(QueueFlags::PROFILING)?);
    let (mut host_a, mut host_b, mut answer) = (device.pinned(count)?, device.pinned(count)?, device.pinned(count)?);
    let buffer = || device.allocate::<f32>(count);
    let (a, transposed, b, product) = (buffer()?, buffer()?, buffer()?, buffer()?);
    for (value, random) in host_a.iter_mut().chain(host_b.iter_mut()).zip(random_numbers()) {
        *value = (random % 17 - 8) as f32;
    }

    let (grid, side_argument) = (Grid::new([side, side]).group([TILE, TILE]), side as u32);
    let (bytes, operations) = (product.bytes(), 2 * count * side);
    let commands = urox::scope(|scope| {
        let a_sent = scope.write(&first, &a, &host_a)?;
        let b_sent = scope.write(&second, &b, &host_b)?;
        // SAFETY: each buffer holds `side` by `side` floats, and the groups are the source's tiles.
        let (turned, multiplied) = unsafe {
            let turned = first.launch(&transpose, grid, (&transposed, &a, side_argument))?;
            let multiplied =
                second.after([&turned]).launch(&multiply, grid, (&product, &transposed, &b, side_argument))?;
            (turned, multiplied)
        };
        let received = scope.read(&first.after([&multiplied]), &product, &mut answer)?;
        Ok([
            ("upload A", 1, a_sent, bytes, "GB/s"),
            ("upload B", 2, b_sent, bytes, "GB/s"),
            ("transpose", 1, turned, 2 * bytes, "GB/s"),
            ("multiply", 2, multiplied, operations, "GFLOP/s"),
            ("download", 1, received, bytes, "GB/s"),
        ])
    })?;
    check(&host_a, &host_b, &answer, side)?;

    let origin = commands[0].2.times()?.started.min(commands[1].2.times()?.started);
    let step = |(name, queue, event, work, unit): (_, _, urox::Event, usize, _)| {
        let (start, duration) =
            (Duration::from_nanos(event.times()?.started.saturating_sub(origin)), event.duration()?);
        Ok(Step { name, queue, start, duration, rate: work as f64 / duration.as_nanos() as f64, unit })
    };
    commands.into_iter().map(step).collect()
}

/// Numbers below 2¹⁶, from a linear congruential generator.
fn random_numbers() -> impl Iterator<Item = i64> {
    let states =
        std::iter::successors(Some(1_u64), |state| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)));
    states.map(|state| (state >> 48) as i64)
}

/// Compares answer·v with Aᵀ·(B·v) for a random v (Freivalds' check), in exact whole numbers. Every
/// value of the answer counts, at a small part of the cost of multiplying on the host.
fn check(a: &[f32], b: &[f32], answer: &[f32], side: usize) -> Result<(), String> {
    let v: Vec<i64> = random_numbers().map(|random| random + 1).take(side).collect();
    let times_v = |row: &[f32]| row.iter().zip(&v).map(|(&value, v)| i64::from(value as i32) * v).sum::<i64>();
    let mut expected = vec![0; side];
    for (a_row, b_v) in a.chunks(side).zip(b.chunks(side).map(times_v)) {
        expected.iter_mut().zip(a_row).for_each(|(sum, &value)| *sum += value as i64 * b_v);
    }
    let is_wrong =
        |(row, expected): (&[f32], i64)| row.iter().any(|value| value.fract() != 0.0) || times_v(row) != expected;
    answer
        .chunks(side)
        .zip(expected)
        .position(is_wrong)
        .map_or(Ok(()), |row| Err(format!("row {row} of the answer is wrong")))
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn the_check_sees_any_one_wrong_value() {
        let (a, b, answer) = ([1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0], [26.0, 30.0, 38.0, 44.0]);
        assert_eq!(check(&a, &b, &answer, 2), Ok(()));
        for index in 0..4 {
            for error in [1.0, 0.5, f32::NAN] {
                let mut wrong = answer;
                wrong[index] += error;
                assert_eq!(check(&a, &b, &wrong, 2), Err(format!("row {} of the answer is wrong", index / 2)));
            }
        }
    }
}
