//! Copies with ordinary host memory: staged, against the driver's own.
#![allow(unsafe_code)]

use urox_common::driver::{Address, MemoryKind};
use urox_common::settings::parse_size;
use urox_common::{
    Allocation, Context, Device, Operation, Place, Queue, QueueFlags, Result, Staging, SubmitOptions, ensure,
};

use super::{Target, median, seconds, size_text};

/// A staged copy may be this much of the driver's speed, and no less.
const SLOWEST_RATIO: f64 = 0.95;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// The sizes to copy
    #[arg(long, value_delimiter = ',', value_parser = parse_size)]
    #[arg(default_value = "4K,64K,512K,1M,2M,4M,8M,16M,64M,192M,1G")]
    sizes: Vec<usize>,
    /// Thread counts to sweep, beside the settings in force
    #[arg(long, value_delimiter = ',')]
    threads: Vec<usize>,
    /// Chunk sizes to sweep
    #[arg(long, value_delimiter = ',', value_parser = parse_size)]
    chunks: Vec<usize>,
    /// The smallest copy that a sweep stages
    #[arg(long, value_parser = parse_size, default_value = "1M")]
    threshold: usize,
}

/// A context with its own settings, and device memory to copy to and from.
struct Rig {
    queue: Queue,
    memory: Address,
}

impl Rig {
    fn new(device: &Device, staging: Staging, bytes: usize) -> Result<Self> {
        let context = Context::new(std::slice::from_ref(device))?;
        context.set_staging(staging)?;
        let memory = context.allocate(device, Allocation::new(MemoryKind::Device, bytes))?;
        Ok(Self { queue: Queue::new(&context, device, QueueFlags::empty())?, memory })
    }

    fn copy(&self, host: &mut [u8], to_device: bool) -> Result<()> {
        let ends = [self.memory, host.as_mut_ptr() as Address].map(Place::Address);
        let [to, from] = if to_device { ends } else { [ends[1], ends[0]] };
        // SAFETY: the copy ends within this call, and the device memory is large enough or it is refused.
        unsafe { self.queue.submit(&Operation::Copy { to, from, bytes: host.len() }, SubmitOptions::blocking()) }
            .map(drop)
    }

    /// Copies until the settings' whole staging memory must have been pinned, then checks a round trip.
    fn warm_up(&self, host: &mut [u8], staging: Staging) -> Result<()> {
        let rounds = (16 * staging.threads * staging.chunk_bytes).div_ceil(host.len()).min(1_000);
        (0..=rounds).try_for_each(|_| self.copy(host, true))?;
        let mut back = vec![0; host.len()];
        self.copy(&mut back, false)?;
        ensure!(back == host, InvalidValue, "a copy came back changed, with {staging:?}");
        Ok(())
    }
}

pub fn run(options: &Options) -> Result<()> {
    let device = options.target.open()?;
    let usual = Context::new(std::slice::from_ref(&device))?.staging()?;
    let largest = options.sizes.iter().copied().max().unwrap_or(0);
    let mut host: Vec<u8> = (0..largest).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let with = |threads, chunk_bytes, threshold| {
        let mut staging = usual;
        (staging.threads, staging.chunk_bytes, staging.threshold) = (threads, chunk_bytes, threshold);
        staging
    };
    let unstaged = with(0, usual.chunk_bytes, usual.threshold);
    let plain = Rig::new(&device, unstaged, largest)?;
    plain.warm_up(&mut host, unstaged)?;

    compare(&plain, usual, &options.sizes, &mut host)?;
    first_copies(&device, [usual, unstaged], &options.sizes, &mut host)?;
    if !(options.threads.is_empty() && options.chunks.is_empty()) {
        let or_usual = |values: &[usize], usual| if values.is_empty() { vec![usual] } else { values.to_vec() };
        let staged: Vec<_> = options.sizes.iter().copied().filter(|&bytes| bytes >= options.threshold).collect();
        for threads in or_usual(&options.threads, usual.threads) {
            for chunk_bytes in or_usual(&options.chunks, usual.chunk_bytes) {
                compare(&plain, with(threads, chunk_bytes, options.threshold), &staged, &mut host)?;
            }
        }
    }
    Ok(())
}

fn compare(plain: &Rig, staging: Staging, sizes: &[usize], host: &mut [u8]) -> Result<()> {
    let (chunk, threshold) = (size_text(staging.chunk_bytes), size_text(staging.threshold));
    println!("\n{} threads, chunks of {chunk}, from {threshold}; GB/s", staging.threads);
    println!("size        to device   driver   ratio     to host   driver   ratio");
    let staged = Rig::new(plain.queue.device(), staging, host.len())?;
    staged.warm_up(host, staging)?;
    for &bytes in sizes {
        let (host, repeats) = (&mut host[..bytes], ((32 << 20) / bytes.max(1)).clamp(1, 200));
        let (mut line, mut is_slower) = (format!("{:<9}", size_text(bytes)), false);
        for to_device in [true, false] {
            // The two take turns, so that a drifting machine treats them alike.
            let mut rates = [Vec::new(), Vec::new()];
            for _ in 0..if bytes > 256 << 20 { 3 } else { 7 } {
                for (rig, rates) in [&staged, plain].into_iter().zip(&mut rates) {
                    let elapsed = seconds(|| (0..repeats).try_for_each(|_| rig.copy(host, to_device)))?;
                    rates.push((bytes * repeats) as f64 / elapsed / 1e9);
                }
            }
            let [ours, theirs] = rates.map(median);
            line += &format!(" {ours:>11.2} {theirs:>8.2} {:>7.2}", ours / theirs);
            is_slower |= ours / theirs < SLOWEST_RATIO;
        }
        println!("{line}{}", if is_slower { "   slower" } else { "" });
    }
    Ok(())
}

/// The first copy of a context also pins memory and starts threads.
fn first_copies(device: &Device, settings: [Staging; 2], sizes: &[usize], host: &mut [u8]) -> Result<()> {
    println!("\nfirst copy to the device   ms   driver ms   ratio");
    for &bytes in sizes.iter().filter(|&&bytes| bytes >= settings[0].threshold) {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..3 {
            for (staging, times) in settings.into_iter().zip(&mut times) {
                let rig = Rig::new(device, staging, bytes)?;
                times.push(seconds(|| rig.copy(&mut host[..bytes], true))? * 1e3);
            }
        }
        let [ours, theirs] = times.map(median);
        println!("{:<20} {ours:>8.2} {theirs:>11.2} {:>7.2}", size_text(bytes), ours / theirs);
    }
    Ok(())
}
