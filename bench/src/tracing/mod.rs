//! What tracing costs, and how well its durations agree with CUPTI's.
#![allow(unsafe_code)]

mod cupti;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use urox::{Device, Grid, Kernel, Queue, trace};

use crate::model::{PTX, SOURCE};
use crate::runtimes::Adapter;

const ROUNDS: usize = 7;
const LAUNCHES: u32 = 20_000;
const SAMPLES: usize = 41;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_enum, default_value = "cuda")]
    adapter: Adapter,
    /// CUPTI's library. If NVTX_INJECTION64_PATH names it too, it also counts our NVTX ranges
    #[arg(long, default_value = "libcupti.so.12")]
    cupti: PathBuf,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs `work`, which makes that many commands, under a trace that must hold them all.
fn traced<T>(file: &Path, commands: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    trace::start(file)?;
    let result = work();
    let report = trace::stop(trace::DEFAULT_DEADLINE).context("the trace is gone")?;
    ensure!(report.failure.is_none() && report.lost == 0 && report.commands == commands as u64, "{report:?}");
    result
}

pub fn run(options: &Options) -> Result<()> {
    let device = Device::named(if options.adapter == Adapter::Cuda { "cuda" } else { "cpu" })?;
    let program = match options.adapter {
        // SAFETY: the image is the build of our own kernels.
        Adapter::Cuda => unsafe { device.load(PTX.as_bytes()) },
        Adapter::Cpu => device.compile(SOURCE),
    }?;
    let (queue, file) = (device.queue()?, tempfile::NamedTempFile::new()?);
    costs(&queue, &program.kernel("bump")?, file.path())?;
    if options.adapter != Adapter::Cuda {
        return Ok(());
    }
    match cupti::Cupti::start(&options.cupti) {
        Ok(cupti) => durations(&queue, &program.kernel("scale")?, file.path(), &cupti)?,
        Err(error) => println!("durations against CUPTI: not run: {error}"),
    }
    Ok(())
}

fn costs(queue: &Queue, bump: &Kernel, file: &Path) -> Result<()> {
    let empty_calls = |_| {
        let start = Instant::now();
        (0..1_000_000).for_each(|_| drop(black_box(urox_common::correlation::call("nothing", || black_box(Ok(()))))));
        start.elapsed().as_secs_f64() * 1e3
    };
    println!("a call's check for a trace, with none: {:.1} ns", median((0..ROUNDS).map(empty_calls).collect()));

    for (name, waits) in [("launch", false), ("launch and wait", true)] {
        let (counter, launches) = (queue.zeros::<u32>(1)?, if waits { LAUNCHES / 10 } else { LAUNCHES });
        let micros = || {
            queue.finish()?;
            let start = Instant::now();
            for _ in 0..launches {
                // SAFETY: the kernel adds to the buffer's one word.
                unsafe { queue.launch_without_event(bump, Grid::new([1]), (&counter, 1_u32)) }?;
                waits.then(|| queue.finish()).transpose()?;
            }
            queue.finish()?;
            Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(launches))
        };
        let rounds = (0..ROUNDS).map(|_| Ok((micros()?, traced(file, launches as usize, micros)?)));
        let (off, on): (Vec<_>, Vec<_>) = rounds.collect::<Result<_>>()?;
        let mut count = [0];
        queue.read(&counter, &mut count)?;
        ensure!(count == [2 * ROUNDS as u32 * launches], "launches were lost");
        let (off, on) = (median(off), median(on));
        println!("{name}: {off:.2} us, traced {on:.2} us, so {:.2} us more", on - off);
    }
    Ok(())
}

/// Both time the same launches, since CUPTI itself slows a kernel by some percent.
fn durations(queue: &Queue, scale: &Kernel, file: &Path, cupti: &cupti::Cupti) -> Result<()> {
    for (millions, waits) in [8, 32, 64, 256].into_iter().flat_map(|millions| [(millions, false), (millions, true)]) {
        let ours = traced_micros(queue, scale, file, millions << 20, waits)?;
        let cupti::Activity { kernel_micros, markers } = cupti.take()?;
        ensure!(kernel_micros.len() == 2 * SAMPLES, "CUPTI saw {} kernels of {}", kernel_micros.len(), 2 * SAMPLES);
        let (theirs, manner) = (median(kernel_micros), if waits { "one at a time" } else { "back to back" });
        let (excess, ranges) = (100.0 * (ours / theirs - 1.0), markers / 2);
        println!("{manner:>13}: CUPTI {theirs:7.1} us, ours {ours:7.1} us ({excess:+.1}%); {ranges} NVTX ranges");
    }
    Ok(())
}

/// The median duration in a trace, after as many launches to warm up.
fn traced_micros(queue: &Queue, scale: &Kernel, file: &Path, items: usize, waits: bool) -> Result<f64> {
    let words = queue.zeros::<u32>(items)?;
    let launches = || {
        for _ in 0..SAMPLES {
            // SAFETY: the kernel changes one word for each work-item.
            unsafe { queue.launch_without_event(scale, Grid::new([items]).group([256]), (&words, 1_u32)) }?;
            waits.then(|| queue.finish()).transpose()?;
        }
        Ok(queue.finish()?)
    };
    launches().and_then(|()| traced(file, SAMPLES, launches))?;
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(file)?)?;
    let kernels = events.iter().filter(|event| event["cat"] == "kernel");
    Ok(median(kernels.filter_map(|event| event["dur"].as_f64()).collect()))
}
