//! Cost and memory for each command, as commands and queues grow. It uses the C ABI.

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::model::BUMP;
use crate::runtimes::c_abi::Loader;
use crate::runtimes::raw_driver::RawDriver;
use crate::runtimes::{Adapter, Events, Lane, Runtime};

#[derive(clap::Args)]
pub struct Options {
    /// The adapter that UR_ADAPTERS_FORCE_LOAD names
    #[arg(long, value_enum, default_value = "cuda")]
    adapter: Adapter,
    /// The most commands on one queue
    #[arg(long, default_value_t = 10_000_000)]
    commands: usize,
    /// The most queues
    #[arg(long, default_value_t = 10_000)]
    queues: usize,
    /// Measure a hand-written loop over the CUDA driver instead
    #[arg(long, conflicts_with = "adapter")]
    driver: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if options.driver { sweep(&RawDriver::open()?, options) } else { sweep(&Loader::open(options.adapter)?, options) }
}

fn sweep(runtime: &impl Runtime, options: &Options) -> Result<()> {
    let tenfold = |least, most| {
        std::iter::successors(Some(least), |count| Some(count * 10)).take_while(move |&count| count <= most)
    };
    println!("| Queues | Commands | us a command | Memory gained, KiB |\n|---:|---:|---:|---:|");
    tenfold(10_000, options.commands).try_for_each(|commands| measure(runtime, 1, commands))?;
    tenfold(10, options.queues)
        .try_for_each(|queues| measure(runtime, queues, 200_000.min(options.commands).max(queues)))
}

/// Deals commands out to the queues in turn, each with an event that is held until the next.
fn measure(runtime: &impl Runtime, queues: usize, commands: usize) -> Result<()> {
    let mut lanes = (0..queues).map(|_| runtime.lane()).collect::<Result<Vec<_>>>()?;
    let mut deal = |each: usize| {
        (0..each).try_for_each(|_| lanes.iter_mut().try_for_each(|lane| lane.launch(&BUMP, Events::Held)))?;
        lanes.iter_mut().try_for_each(Lane::finish)
    };
    let (warm_up, each) = (2000usize.div_ceil(queues).max(3), commands / queues);
    deal(warm_up)?;
    let (before, start) = (resident_kib()?, Instant::now());
    deal(each)?;
    let (micros, gained) = (start.elapsed().as_secs_f64() * 1e6 / (each * queues) as f64, resident_kib()? - before);
    for lane in &mut lanes {
        let mut count = [0];
        lane.read(0, &mut count)?;
        ensure!(count[0] as usize == warm_up + each, "a queue counted {} of {}", count[0], warm_up + each);
    }
    println!("| {queues} | {} | {micros:.2} | {gained} |", each * queues);
    Ok(())
}

fn resident_kib() -> Result<i64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("the kernel reports no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}
