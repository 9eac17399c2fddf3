//! `malloc` and `free` in kernels.

use urox_common::driver::{Backend, Capabilities, MemoryKind};
use urox_common::{Argument, ErrorKind, Kernel, SubmitOptions};

use super::allocation::{MEMORY, MIB, assert_refused};
use crate::{Fixture, Outcome};

fn a_kernel_builds_and_frees_a_linked_list(t: &Fixture) -> Outcome {
    t.need(Capabilities::DEVICE_HEAP)?;
    let (kernel, sums) =
        (Kernel::new(&t.build(&t.context, &MEMORY)?, "linked_list")?, t.block(MemoryKind::Device, 256)?);
    // Enough rounds for the launch to get a graph, where the device has those.
    for length in 61..=100_u32 {
        t.launch(
            &t.queue,
            &kernel,
            64,
            &[sums.argument(), Argument::Value(&length.to_ne_bytes())],
            SubmitOptions::default(),
        )?;
        assert_eq!(t.read::<u32>(&sums)?, [length * (length + 1) / 2; 64]);
    }
    Ok(())
}

/// A heap is sized once in a process, so each way has its own.
fn the_heap_has_the_size_set_and_then_returns_null(t: &Fixture) -> Outcome {
    t.need(Capabilities::DEVICE_HEAP)?;
    if t.platform.info().backend == Backend::Hip {
        return crate::skip("a heap of fixed size: HIP's grows until the device is full");
    }
    match t.role() {
        None => {
            assert_refused(t.device.set_heap_bytes(usize::MAX), ErrorKind::OutOfDeviceMemory, "does not fit");
            t.run_child(&mut t.child("by call"))?;
            return t.run_child(t.child("by setting").env("UROX_DEVICE_HEAP", "64M")).map(drop);
        }
        Some("by call") => t.device.set_heap_bytes(64 * MIB)?,
        Some(_) => {}
    }
    let (kernel, count) =
        (Kernel::new(&t.build(&t.context, &MEMORY)?, "exhaust_heap")?, t.block(MemoryKind::Device, 4)?);
    let (block_bytes, most) = ((MIB as u32).to_ne_bytes(), 1000_u32.to_ne_bytes());
    for _ in 0..2 {
        t.launch(
            &t.queue,
            &kernel,
            1,
            &[count.argument(), Argument::Value(&block_bytes), Argument::Value(&most)],
            SubmitOptions::default(),
        )?;
        // Vendors keep a part for their own tables, or round the heap up.
        let blocks = t.read::<u32>(&count)?[0];
        assert!((24..=96).contains(&blocks), "{blocks} blocks of 1 MiB");
    }
    Ok(())
}

tests![a_kernel_builds_and_frees_a_linked_list, the_heap_has_the_size_set_and_then_returns_null];
