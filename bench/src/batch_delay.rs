//! How long a gathered launch waits when only the timer can send it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use urox_common::driver::{Backend, Capabilities, MemoryKind};
use urox_common::{Allocation, Argument, Arguments, Context, Device, Kernel, KernelLaunch, Metadata, NdRange};
use urox_common::{Operation, Program, Queue, QueueFlags, SubmitOptions};

use crate::model::{PTX, SOURCE};

const SAMPLES: usize = 500;
/// The shortest burst whose gathered launches get a graph. Batching would give up on shorter ones.
const BURST: u32 = 6;

#[allow(unsafe_code)]
pub fn run(device: &Device) -> Result<()> {
    ensure!(device.has(Capabilities::BATCHING), "{} does not batch", device.info().name);
    let context = Context::new(std::slice::from_ref(device))?;
    let program = match device.platform().info().backend {
        // SAFETY: NVRTC made the PTX.
        Backend::Cuda => unsafe {
            Program::from_trusted_binaries(&context, &[(device.clone(), PTX.as_bytes())], Metadata::default())
        },
        _ => Program::from_source(&context, SOURCE),
    }?;
    program.build(context.devices(), "")?;
    let bump = Kernel::new(&program, "bump")?;
    let address = context.allocate(device, Allocation::new(MemoryKind::Host, size_of::<u32>()))?;
    // SAFETY: it is a word of host memory, which lives as long as the context.
    let count = unsafe { AtomicU32::from_ptr(address as *mut u32) };
    let arguments = [Argument::Pointer(address), Argument::Value(&1_u32.to_ne_bytes())];
    let launch = KernelLaunch::new(&bump, NdRange::linear(1), Arguments::List(&arguments));

    println!("From the call of a burst's last launch until its write is seen, in us.\n");
    println!("| Queue | Pause before | Samples | Median | 99th percentile |\n|---|---:|---:|---:|---:|");
    // After the longer pause the timer's thread is asleep, and has to be woken.
    for pause in [Duration::from_micros(200), Duration::from_millis(5)] {
        for (name, flags) in [("direct", QueueFlags::IMMEDIATE), ("batched", QueueFlags::BATCHED)] {
            let (queue, mut micros) = (Queue::new(&context, device, flags)?, Vec::new());
            for _ in 0..SAMPLES {
                std::thread::sleep(pause);
                count.store(0, Ordering::SeqCst);
                let (gathered, mut start) = (queue.batch_counts()?.gathered, Instant::now());
                for _ in 0..BURST {
                    start = Instant::now();
                    // SAFETY: the kernel adds to that word alone.
                    unsafe { queue.submit(&Operation::Launch(&launch), SubmitOptions::default()) }?;
                }
                while count.load(Ordering::SeqCst) != BURST {
                    ensure!(start.elapsed() < Duration::from_secs(5), "a launch was never sent");
                    std::thread::yield_now();
                }
                let elapsed = start.elapsed();
                // A launch that went at once says nothing about the timer.
                if flags == QueueFlags::IMMEDIATE || queue.batch_counts()?.gathered > gathered {
                    micros.push(elapsed.as_secs_f64() * 1e6);
                }
                queue.finish()?;
            }
            micros.sort_by(f64::total_cmp);
            let at = |percent: usize| micros.get(micros.len() * percent / 100).copied().unwrap_or(f64::NAN);
            println!("| {name} | {pause:?} | {} | {:.0} | {:.0} |", micros.len(), at(50), at(99));
        }
    }
    Ok(())
}
