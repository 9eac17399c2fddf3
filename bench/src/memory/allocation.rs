//! The cost of allocating and freeing, and how much memory the pool holds.
#![allow(unsafe_code)]

use urox_common::driver::{Address, MemoryKind};
use urox_common::{Allocation, Context, Device, Queue, QueueFlags, Result, SubmitOptions, ensure};

use super::{Target, median, seconds, seconds_each, size_text};

const MIB: usize = 1 << 20;

pub fn run(target: &Target) -> Result<()> {
    let device = target.open()?;
    warm_pairs(&device)?;
    cold_blocks(&device)?;
    live_blocks(&device)?;
    random_traces(&device)
}

/// A fresh context, whose blocks no command ever touches.
struct Arena(Context, Device);

impl Arena {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self(Context::new(std::slice::from_ref(device))?, device.clone()))
    }

    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Address> {
        self.0.allocate(&self.1, Allocation::new(kind, bytes))
    }

    fn free(&self, address: Address) -> Result<()> {
        // SAFETY: nothing uses the block, and each is freed once.
        unsafe { self.0.free(address) }
    }
}

fn driver_pair(device: &Device, kind: MemoryKind, bytes: usize) -> Result<()> {
    let driver = device.platform().driver();
    // SAFETY: nothing uses the allocation.
    unsafe { driver.free(device.id(), kind, driver.allocate(device.id(), kind, bytes)?) }
}

fn warm_pairs(device: &Device) -> Result<()> {
    println!("\nallocate and free, warm      urox ns   in queue order ns   driver ns    ratio");
    let arena = Arena::new(device)?;
    let queue = Queue::new(&arena.0, device, QueueFlags::empty())?;
    let on_device = [4 << 10, 128 << 10, 4 * MIB, 64 * MIB].map(|bytes| (MemoryKind::Device, bytes));
    for (kind, bytes) in on_device.into_iter().chain([(MemoryKind::Host, MIB), (MemoryKind::Shared, MIB)]) {
        let ours = seconds_each(20_000, || arena.free(arena.allocate(kind, bytes)?))?;
        let ordered = seconds_each(5_000, || {
            let (address, _) = queue.allocate(Allocation::new(kind, bytes), SubmitOptions::default())?;
            // SAFETY: nothing uses the block.
            unsafe { queue.free(address, SubmitOptions::default()) }.map(drop)
        })?;
        queue.finish()?;
        let theirs = seconds_each(20, || driver_pair(device, kind, bytes))?;
        let name = format!("{kind:?} {}", size_text(bytes));
        println!(
            "{name:<24} {:>11.0} {:>19.0} {:>11.0} {:>8.4}",
            ours * 1e9,
            ordered * 1e9,
            theirs * 1e9,
            ours / theirs
        );
    }
    Ok(())
}

fn cold_blocks(device: &Device) -> Result<()> {
    println!("\nallocate and give back, cold   allocate us   with release us   driver us    ratio");
    let arena = Arena::new(device)?;
    let (pool, free) = (arena.0.default_pool(device)?, device.memory_use()?.free as usize);
    for bytes in [MIB, 16 * MIB, 64 * MIB, 1 << 30, 8 << 30].into_iter().filter(|&bytes| bytes <= free / 2) {
        let mut allocations = Vec::new();
        let ours = seconds_each(1, || {
            let mut address = 0;
            allocations.push(seconds(|| arena.allocate(MemoryKind::Device, bytes).map(|new| address = new))?);
            arena.free(address).and_then(|()| pool.trim(0))
        })?;
        let theirs = seconds_each(1, || driver_pair(device, MemoryKind::Device, bytes))?;
        let (name, first) = (size_text(bytes), median(allocations) * 1e6);
        println!("{name:<28} {first:>13.0} {:>17.0} {:>11.0} {:>8.1}", ours * 1e6, theirs * 1e6, ours / theirs);
    }
    Ok(())
}

/// A seeded generator (xorshift64*).
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 >> 12;
        self.0 ^= self.0 << 25;
        self.0 ^= self.0 >> 27;
        (self.0.wrapping_mul(0x2545_f491_4f6c_dd1d) >> 16) as usize % bound
    }
}

/// Replacing one of the newest blocks shows the tables' cost. Replacing any block adds the cache
/// misses of a working set that large.
fn live_blocks(device: &Device) -> Result<()> {
    println!("\nlive blocks   replace one of the newest 1,000 ns   replace any ns");
    let (arena, mut random, mut live) = (Arena::new(device)?, Random(1), Vec::new());
    for count in [1_000, 10_000, 100_000, 1_000_000] {
        while live.len() < count {
            live.push(arena.allocate(MemoryKind::Device, 1 + random.below(1024))?);
        }
        let mut replace = |among: usize| {
            seconds_each(20_000, || {
                let block = &mut live[count - 1 - random.below(among)];
                arena.free(*block)?;
                arena.allocate(MemoryKind::Device, 1 + random.below(1024)).map(|new| *block = new)
            })
        };
        println!("{count:<13} {:>34.0} {:>16.0}", replace(1_000)? * 1e9, replace(count)? * 1e9);
    }
    live.sort_unstable();
    ensure!(live.is_sorted_by(|first, next| first < next), InvalidMemory, "two live blocks have one address");
    Ok(())
}

fn random_traces(device: &Device) -> Result<()> {
    const STEPS: usize = 40_000;
    println!("\nrandom trace                      peak in use MiB   reserved / peak   us a step");
    // About so many live blocks, of sizes between two powers of two, each doubling equally likely.
    for (blocks, low, high) in [(2_000, 8, 20), (300, 8, 26), (200, 20, 22), (30, 20, 28)] {
        let (arena, mut random) = (Arena::new(device)?, Random(blocks as u64));
        let (mut live, mut used, mut peak) = (Vec::new(), 0, 0);
        let elapsed = seconds(|| {
            for _ in 0..STEPS {
                if random.below(2 * blocks) >= live.len() {
                    let floor = 1 << (low + random.below(high - low));
                    let bytes = floor + random.below(floor);
                    live.push((arena.allocate(MemoryKind::Device, bytes)?, bytes));
                    used += bytes;
                    peak = used.max(peak);
                } else {
                    let (address, bytes) = live.swap_remove(random.below(live.len()));
                    used -= bytes;
                    arena.free(address)?;
                }
            }
            Ok(())
        })?;
        let ratio = arena.0.default_pool(device)?.usage()?.reserved_peak as f64 / peak as f64;
        let name = format!("{blocks} blocks, {} to {}", size_text(1 << low), size_text(1 << high));
        println!("{name:<33} {:>15} {ratio:>17.3} {:>11.2}", peak / MIB, elapsed * 1e6 / STEPS as f64);
    }
    Ok(())
}
