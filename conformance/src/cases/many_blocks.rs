//! Blocks of many sizes that are alive together, as a real program's are.

use urox_common::driver::MemoryKind;

use crate::fixture::Block;
use crate::{Fixture, Outcome};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Gives each block its own first and last word, and only then reads them all back.
fn assert_apart(t: &Fixture, blocks: &[Block]) -> Outcome {
    let words = || (0_u32..).zip(blocks.iter().flat_map(|block| [block.address, block.address + block.bytes - 4]));
    words().try_for_each(|(value, address)| t.write_at(address, &[value]))?;
    for (value, address) in words() {
        assert_eq!(t.read_at::<u32>(address, 1)?, [value]);
    }
    Ok(())
}

fn each_keeps_its_contents_while_others_come_and_go(t: &Fixture) -> Outcome {
    // HIP 7.2 can map pages only in some orders of sizes. These are two that it refuses.
    let refused = [64, 4, 100, 1, 1, 1, 1, 64].map(|size| size * MIB);
    let sizes = || refused.into_iter().chain([8, 4 * KIB, 256 * KIB, 257 * KIB, 3 * MIB + 4, 17 * MIB]);
    let mut blocks = sizes().map(|bytes| t.block(MemoryKind::Device, bytes)).collect::<Result<Vec<_>, _>>()?;
    assert_apart(t, &blocks)?;
    let mut random = t.random();
    for bytes in sizes().rev() {
        drop(blocks.swap_remove(random.below(blocks.len())));
        blocks.push(t.block(MemoryKind::Device, bytes)?);
    }
    assert_apart(t, &blocks)
}

/// A process may usually have 1,024, and under some ROCm releases each piece of mapped memory takes one.
fn they_do_not_use_up_file_descriptors(t: &Fixture) -> Outcome {
    const BLOCKS: usize = 200;
    let open = || std::fs::read_dir("/proc/self/fd").map(Iterator::count);
    // Whatever the driver opens for its first allocation is not counted.
    let mut blocks = vec![t.block(MemoryKind::Device, MIB)?];
    let before = open()?;
    for index in 0..BLOCKS {
        blocks.push(t.block(MemoryKind::Device, 300 * KIB + index % 7 * 600 * KIB)?);
    }
    let opened = open()?.saturating_sub(before);
    assert!(opened < BLOCKS / 10, "{BLOCKS} blocks took {opened} descriptors");
    assert_apart(t, &blocks)
}

tests![each_keeps_its_contents_while_others_come_and_go, they_do_not_use_up_file_descriptors];
