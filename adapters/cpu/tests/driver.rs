//! What the CPU adapter promises beyond the conformance suite.
#![allow(unsafe_code)]

use std::os::fd::AsFd;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use urox_common::driver::*;
use urox_common::{ErrorKind, Result};
use urox_cpu::{Config, Cpu};

const DEVICE: DeviceId = DeviceId(0);
const MIB: usize = 1 << 20;

fn cpu() -> Cpu {
    Cpu::new(Config { devices: 2, memory_bytes: 8 * MIB as u64 }).unwrap()
}

fn stream(cpu: &Cpu) -> RawStream {
    cpu.create_stream(DEVICE, Priority::Normal, false).unwrap()
}

fn fill(address: Address, pattern: &[u8], width: usize) -> Command<'_> {
    Command::Fill(Fill { address, pattern, width, rows: 1, pitch: width })
}

/// Starts one work-item of a kernel `k` that takes an array of four words, on a stream of its own.
///
/// # Safety
/// The array outlives the kernel.
unsafe fn start(cpu: &Cpu, body: &str, out: &[AtomicU32; 4]) -> Result<RawStream> {
    let source = format!("extern \"C\" __global__ void k(volatile unsigned *out) {{ {body} }}");
    let module = cpu.load_module(DEVICE, &cpu.compile(DEVICE, &source, &[])?.binary, &[])?.module;
    let stream = stream(cpu);
    // SAFETY: the handles are live, and the caller vouches for the array.
    unsafe {
        let launch = Launch {
            function: cpu.find_function(module, c"k")?.unwrap(),
            groups: [1; 3],
            group_size: [1; 3],
            local_bytes: 0,
            arguments: &(out.as_ptr() as usize).to_ne_bytes(),
            parameters: &[],
            cooperative: false,
            cluster: None,
        };
        cpu.enqueue(stream, &Command::Launch(launch)).map(|()| stream)
    }
}

/// Runs such a kernel to its end, and returns the words.
fn run(cpu: &Cpu, body: &str) -> Result<[u32; 4]> {
    let out = Default::default();
    // SAFETY: the stream is live, and the wait keeps the array until the kernel has ended.
    unsafe { cpu.synchronize_stream(start(cpu, body, &out)?) }?;
    Ok(out.map(AtomicU32::into_inner))
}

#[test]
fn ten_thousand_waiting_streams_need_few_threads() -> Result<()> {
    let (cpu, gate, mut bytes) = (cpu(), AtomicU32::new(0), vec![0_u8; 10_000]);
    let (first, opened) = (stream(&cpu), cpu.create_event(DEVICE, false)?);
    let streams: Vec<_> = bytes.iter().map(|_| stream(&cpu)).collect();
    // SAFETY: the handles are live, and the gate and the bytes outlive the streams' work.
    unsafe {
        cpu.enqueue(first, &Command::WaitValue { address: gate.as_ptr() as Address, value: 1 })?;
        cpu.record_event(opened, first)?;
        for (index, &stream) in streams.iter().enumerate() {
            cpu.wait_event(stream, opened)?;
            cpu.enqueue(stream, &fill(bytes.as_mut_ptr() as Address + index, &[7], 1))?;
        }
        assert!(!cpu.stream_is_idle(streams[0])?);
        let (threads, cores) =
            (std::fs::read_dir("/proc/self/task").unwrap().count(), cpu.device_info(DEVICE)?.compute_units);
        assert!(threads < cores as usize + 50, "{threads} threads");
        gate.store(1, SeqCst);
        streams.iter().try_for_each(|&stream| cpu.synchronize_stream(stream))?;
    }
    assert!(bytes.iter().all(|&byte| byte == 7));
    Ok(())
}

#[test]
fn a_stream_that_waits_for_its_caller_takes_any_backlog() -> Result<()> {
    let (cpu, gate, mut words) = (cpu(), AtomicU32::new(0), vec![0_u32; 3000]);
    let stream = stream(&cpu);
    // SAFETY: the handle is live, and the gate and the words outlive the stream's work.
    unsafe {
        cpu.enqueue(stream, &Command::WaitValue { address: gate.as_ptr() as Address, value: 1 })?;
        for index in 0..words.len() {
            cpu.enqueue(stream, &fill(words.as_mut_ptr().add(index) as Address, &(index as u32).to_ne_bytes(), 4))?;
        }
        gate.store(1, SeqCst);
        cpu.synchronize_stream(stream)?;
    }
    assert!(words.into_iter().eq(0..3000));
    Ok(())
}

#[test]
fn each_device_has_its_own_limited_memory() -> Result<()> {
    let cpu = cpu();
    let (block, pages) = (cpu.allocate(DEVICE, MemoryKind::Device, 5 * MIB)?, cpu.create_pages(DEVICE, 2 * MIB)?);
    for bytes in [MIB + 1, usize::MAX] {
        assert_eq!(cpu.allocate(DEVICE, MemoryKind::Shared, bytes).unwrap_err().kind(), ErrorKind::OutOfDeviceMemory);
    }
    assert_eq!([0, 1].map(|id| cpu.memory_use(DeviceId(id)).unwrap().free as usize), [MIB, 8 * MIB]);
    // SAFETY: nothing uses either.
    unsafe { cpu.free(DEVICE, MemoryKind::Device, block).and(cpu.destroy_pages(pages)) }?;
    assert_eq!(cpu.memory_use(DEVICE)?.free as usize, 8 * MIB);
    Ok(())
}

#[test]
fn exported_pages_outlive_their_maker() -> Result<()> {
    let (cpu, bytes) = (cpu(), 2 * MIB);
    let (space, pages) = (cpu.reserve(DEVICE, 0, 2 * bytes)?, cpu.create_pages(DEVICE, bytes)?);
    // SAFETY: the space is reserved, and is touched only while it is mapped and writable.
    unsafe {
        let descriptor = cpu.export_pages(pages)?;
        cpu.map(space, bytes, pages, 0).and(cpu.protect(DEVICE, space, bytes, Protection::ReadWrite))?;
        *(space as *mut u32) = 5;
        cpu.unmap(DEVICE, space, bytes).and(cpu.destroy_pages(pages))?;
        cpu.map(space + bytes, bytes, cpu.import_pages(DEVICE, descriptor.as_fd(), bytes)?, 0)?;
        assert!(cpu.protect(DEVICE, space, 2 * bytes, Protection::Read).is_err());
        cpu.protect(DEVICE, space + bytes, bytes, Protection::Read)?;
        assert_eq!(*((space + bytes) as *const u32), 5);
    }
    Ok(())
}

#[test]
fn the_heap_ends_at_its_size() -> Result<()> {
    let cpu = cpu();
    cpu.set_device_heap(DEVICE, 2500)?;
    let body = "void *a = malloc(1000); int *b = new int[250]; out[0] = a && b; out[1] = !malloc(1000) && !malloc(-1);
        free(a); delete[] b; free(0); out[2] = !!(a = malloc(2000)); free(a);";
    assert_eq!(run(&cpu, body)?, [1, 1, 1, 0]);
    Ok(())
}

#[test]
fn a_trap_loses_its_device_and_no_other() {
    let cpu = cpu();
    let error = run(&cpu, "for (int i = 0; i < 9; i++) { __syncthreads_or(i); assert(out[0] + i < 3); }").unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::DeviceLost, "the kernel k trapped"));
    assert_eq!([0, 1].map(|id| cpu.allocate(DeviceId(id), MemoryKind::Device, 1).is_ok()), [false, true]);
    assert_eq!(run(&self::cpu(), "out[3] = __syncthreads_and(1);").unwrap(), [0, 0, 0, 1]);
}

#[test]
fn a_lost_device_reports_its_fault_only_for_work_that_has_ended() -> Result<()> {
    static WORDS: [AtomicU32; 4] = [const { AtomicU32::new(0) }; 4];
    let cpu = cpu();
    let event = cpu.create_event(DEVICE, false)?;
    // SAFETY: the handles are live, and the words are static.
    unsafe {
        let busy =
            start(&cpu, "out[0] = 1; while (!out[1]) __nanosleep(1000); __nanosleep(50000000); out[2] = 1;", &WORDS)?;
        while WORDS[0].load(SeqCst) == 0 {
            std::thread::yield_now();
        }
        assert_eq!(run(&cpu, "__trap();").unwrap_err().kind(), ErrorKind::DeviceLost);
        cpu.record_event(event, busy)?;
        assert_eq!((cpu.event_is_complete(event)?, cpu.stream_is_idle(busy)?), (false, false));
        WORDS[1].store(1, SeqCst);
        assert_eq!(cpu.synchronize_event(event).unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(WORDS[2].load(SeqCst), 1);
        for poll in [cpu.event_is_complete(event), cpu.stream_is_idle(busy)] {
            assert_eq!(poll.unwrap_err().kind(), ErrorKind::DeviceLost);
        }
    }
    Ok(())
}

#[test]
fn a_panic_in_a_worker_loses_the_device() -> Result<()> {
    let (cpu, mut byte) = (cpu(), 0_u8);
    let stream = stream(&cpu);
    // SAFETY: the stream is live, and the byte outlives its work.
    let error = unsafe {
        // The core lets no empty pattern through, so the worker divides by its length.
        cpu.enqueue(stream, &fill(&raw mut byte as Address, &[], 1))?;
        cpu.synchronize_stream(stream).unwrap_err()
    };
    assert_eq!((error.kind(), error.message()), (ErrorKind::DeviceLost, "a thread of the CPU adapter panicked"));
    Ok(())
}
