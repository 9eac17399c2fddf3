//! What the library does only for Intel's SYCL runtime, which it knows by a loaded file's name.

use std::ptr::{null, null_mut};

use urox_abi::c;
use urox_common::driver::MemoryKind;
use urox_common::{QueueFlags, Result};

use crate::client::{Block, CClient, Code, Event, Queue, Work};
use crate::{Case, Outcome, library, skip};

/// Runs the test again in a process that seems to hold libsycl, and gives its standard error.
fn run_under_libsycl(t: &Case) -> Outcome<String> {
    let Some(library) = library::path() else { return skip("liburox.so") };
    let folder = tempfile::tempdir()?;
    let link = folder.path().join("libsycl.so.8");
    std::os::unix::fs::symlink(library.canonicalize()?, &link)?;
    let output = t.run_child(t.child("sycl").env("UROX_LIBRARY", link).env_remove("UROX_LOG"))?;
    Ok(String::from_utf8(output.stderr)?)
}

fn the_cause_of_a_failure_is_printed_once(t: &CClient) -> Outcome {
    if t.role().is_none() {
        let printed = run_under_libsycl(t)?;
        let lines: Vec<_> = printed.lines().collect();
        let calls = ["urEnqueueKernelLaunch", "urUSMDeviceAlloc", "urProgram"];
        assert_eq!(lines.len(), calls.len(), "{printed}");
        for (line, call) in lines.iter().zip(calls) {
            assert!(line.starts_with(&format!("urox: error: {call}")), "{printed}");
        }
        assert!(lines[0].contains("work-group"), "{printed}");
        assert!(t.run_child(t.child("plain").env_remove("UROX_LOG"))?.stderr.is_empty());
        return Ok(());
    }
    let (nothing, device, all) = (t.kernel("nothing")?, t.library.devices[0], t.info().memory_bytes as usize);
    for round in 0..3 {
        refused!(t.queue.run(nothing.over(&[1 << 20]).in_groups_of(&[1 << (20 - round)])), InvalidGroupSize);
        assert!(t.context.allocate(MemoryKind::Device, 2 * all + round, 0).is_err());
        assert!(t.context.program(Code::Image(&t.image()?[..16])).and_then(|program| program.built()).is_err());

        // libsycl tries these, and carries on.
        let binary = c::DeviceBinary {
            stype: c::StructureType::DEVICE_BINARY,
            pNext: null(),
            pDeviceTargetSpec: c"fpga".as_ptr().cast(),
        };
        let (mut size, mut index, mut function) = (0, 0, null_mut());
        let (program, name) = (c::ProgramHandle(t.program()?.raw as _), c"absent".as_ptr().cast());
        let tried = [
            ur!(urDeviceGetInfo(device, c::DeviceInfo::GPU_EU_COUNT, 0, null_mut(), &raw mut size)),
            ur!(urDeviceSelectBinary(device, &raw const binary, 1, &raw mut index)),
            ur!(urProgramGetFunctionPointer(device, program, name, &raw mut function)),
        ];
        assert!(!tried.contains(&c::Result::SUCCESS), "{tried:?}");
    }
    Ok(())
}

fn a_failed_build_prints_the_compilers_log(t: &CClient) -> Outcome {
    t.need_compiler()?;
    if t.role().is_none() {
        let printed = run_under_libsycl(t)?;
        assert!(
            printed.matches("urox: error: urProgramBuild").count() == 1 && printed.contains("misspelt"),
            "{printed}"
        );
        return Ok(());
    }
    let program = t.context.program(Code::Source("__global__ void k() { misspelt(); }"))?;
    refused!(program.build(""), BuildFailed);
    Ok(())
}

/// What libsycl does to set a variable up. It gives the events of its list, and its other reference to
/// the first. Only memory that the driver knows is copied, since HIP would block on any other.
fn set_up(t: &CClient, [to, from]: &[Block; 2], queues: [&Queue; 2]) -> Result<([Event; 2], Event)> {
    let copy = queues[0].after(&[], Work::Copy { to: to.at(0), from: from.at(0), bytes: 8 })?;
    let (listed, program) = (copy.clone(), t.program()?);
    let write = Work::WriteGlobal { program, name: "table", offset: 0, from: from.address, bytes: 8 };
    Ok(([listed, queues[1].after(&[], write)?], copy))
}

fn blocks(t: &CClient) -> Result<[Block; 2]> {
    Ok([t.block_of(MemoryKind::Device, &[0_u64])?, t.block_of(MemoryKind::Device, &[0_u64])?])
}

fn device_globals_never_show_a_complete_event_before_a_pending_one(t: &CClient) -> Outcome {
    if t.role().is_none() {
        return run_under_libsycl(t).map(|printed| assert_eq!(printed, ""));
    }
    let (held, nothing) = (t.context.queue(QueueFlags::empty())?, t.kernel("nothing")?);
    let blocks = blocks(t)?;
    t.queue.run(nothing.over(&[1]))?;
    // Each of the four commands of two variables is the late one in turn.
    for late in 0..4 {
        let (hold, mut list, mut kept) = (t.hold(&held)?, Vec::new(), Vec::new());
        for first in [0, 2] {
            let queues = [first, first + 1].map(|command| if command == late { &held } else { &t.queue });
            let (listed, copy) = set_up(t, &blocks, queues)?;
            list.extend(listed);
            kept.push(copy);
        }
        let unrelated = t.queue.after(&[], nothing.over(&[1]))?;
        t.queue.finish()?;
        assert!(unrelated.is_complete()?);
        let answers = || list.iter().map(Event::is_complete).collect::<Result<Vec<_>>>();
        assert_eq!(answers()?, [false; 4]);
        hold.release();
        held.finish()?;
        assert_eq!(answers()?, [true; 4]);
    }
    Ok(())
}

/// The client's end checks that the context is gone.
fn a_device_globals_events_outlive_their_release_but_not_their_context(t: &CClient) -> Outcome {
    if t.role().is_none() {
        return run_under_libsycl(t).map(|printed| assert_eq!(printed, ""));
    }
    let (queue, blocks) = (c::QueueHandle(t.queue.raw as _), blocks(t)?);
    for _ in 0..200 {
        let (list, _) = set_up(t, &blocks, [&t.queue; 2])?;
        let stale = [0, 1].map(|index| c::EventHandle(list[index].raw as _));
        drop(list);
        // It would take the place of a destroyed event.
        let marker = t.queue.after(&[], Work::Marker)?;
        assert!(stale.iter().all(|event| event.0 as usize != marker.raw));
        t.library.check(ur!(urEnqueueEventsWait(queue, 2, stale.as_ptr(), null_mut())))?;
        t.library.check(ur!(urEventRelease(stale[1])))?;
    }
    t.queue.finish()?;
    assert!(t.queue.reference_count()? < 200, "the events that are kept are bounded");
    Ok(())
}

tests![
    the_cause_of_a_failure_is_printed_once,
    a_failed_build_prints_the_compilers_log,
    device_globals_never_show_a_complete_event_before_a_pending_one,
    a_device_globals_events_outlive_their_release_but_not_their_context,
];
