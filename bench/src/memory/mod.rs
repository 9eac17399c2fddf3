//! Benchmarks of allocation and of staged copies, and what the two share.

pub mod allocation;
pub mod copies;

use std::time::Instant;

use urox_common::{Device, Result};

#[derive(clap::Args)]
pub struct Target {
    /// The adapter whose first device is measured
    #[arg(long, default_value = "cuda")]
    adapter: String,
}

impl Target {
    /// Opens the device, and prints its name.
    pub fn open(&self) -> Result<Device> {
        let device = urox::adapters::open(&self.adapter)?.devices()[0].clone();
        println!("# {}, {} cores", device.info().name, std::thread::available_parallelism().map_or(1, usize::from));
        Ok(device)
    }
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median time of one of `repeats` calls, over 7 rounds after one to warm up.
fn seconds_each(repeats: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let rounds: Result<Vec<_>> = (0..8).map(|_| seconds(|| (0..repeats).try_for_each(|_| work()))).collect();
    Ok(median(rounds?.split_off(1)) / repeats as f64)
}

fn size_text(bytes: usize) -> String {
    let whole = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes.is_multiple_of(1 << shift));
    whole.map_or(format!("{bytes} B"), |(shift, unit)| format!("{} {unit}", bytes >> shift))
}
