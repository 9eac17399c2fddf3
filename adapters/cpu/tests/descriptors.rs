//! Device memory takes no file descriptors. The one test has the process, and so its count, to itself.
#![allow(unsafe_code)]

use std::fs;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use urox_common::Result;
use urox_common::driver::{DeviceId, Memory, MemoryKind, Protection, RawPages, VirtualMemory};
use urox_cpu::{Config, Cpu};

const DEVICE: DeviceId = DeviceId(0);
const PAGE: usize = 2 << 20;

fn descriptors() -> Vec<PathBuf> {
    fs::read_dir("/proc/self/fd").unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The memory that the adapter's file takes.
fn resident_bytes() -> u64 {
    let is_ours = |path: &PathBuf| fs::read_link(path).is_ok_and(|name| name.to_string_lossy().contains("urox-device"));
    fs::metadata(descriptors().into_iter().find(is_ours).unwrap()).unwrap().blocks() * 512
}

/// Puts a value in the first word of the pages, and returns what was there.
fn swap(cpu: &Cpu, pages: RawPages, value: usize) -> Result<usize> {
    let space = cpu.reserve(DEVICE, 0, PAGE)?;
    // SAFETY: the space is reserved, and is touched only while it is mapped and writable.
    unsafe {
        cpu.map(space, PAGE, pages, 0)?;
        cpu.protect(DEVICE, space, PAGE, Protection::ReadWrite)?;
        let old = (space as *mut usize).replace(value);
        cpu.unmap(DEVICE, space, PAGE)?;
        cpu.unreserve(DEVICE, space, PAGE).map(|()| old)
    }
}

#[test]
fn pieces_share_one_file_and_give_their_memory_back() -> Result<()> {
    let cpu = Cpu::new(Config { devices: 1, memory_bytes: 1 << 30 })?;
    let before = descriptors().len();
    let mut pieces = Vec::new();
    for index in 0..100 {
        cpu.allocate(DEVICE, MemoryKind::Device, PAGE)?;
        pieces.push(cpu.create_pages(DEVICE, PAGE)?);
        assert_eq!(swap(&cpu, pieces[index], index + 1)?, 0);
    }
    assert_eq!(descriptors().len(), before + 1);

    // SAFETY: all pages are live until they are destroyed, once.
    unsafe {
        let imported = cpu.import_pages(DEVICE, cpu.export_pages(pieces[41])?.as_fd(), PAGE)?;
        let all = resident_bytes();
        pieces.into_iter().try_for_each(|pages| cpu.destroy_pages(pages))?;
        assert_eq!(resident_bytes(), all / 100);
        assert_eq!(swap(&cpu, imported, 0)?, 42);
        cpu.destroy_pages(imported)?;
    }
    cpu.create_pages(DEVICE, PAGE)?;
    assert_eq!(resident_bytes(), 0);
    Ok(())
}
