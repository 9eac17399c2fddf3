//! The typed API under failing driver calls: no copy outlives its borrow, or its memory's owner.

use std::sync::OnceLock;
use std::time::Duration;

use urox::{Adapter, Device, Queue};
use urox_common::driver::{Backend, Capabilities, Driver};
use urox_common::{ErrorKind, Result};

use crate::probe::Call;
use crate::{Case, Outcome, Probe, Stop, skip};

const WORDS: usize = 256;
/// What the host puts into memory as soon as it has it back.
const RETURNED: u32 = 0xdead;

static PROBE: OnceLock<Probe> = OnceLock::new();

/// The adapter under test, behind the probe. Its context lasts, so each failure gets a process.
enum Probed {}

// SAFETY: the probe passes calls on to a built-in driver, or fails them.
unsafe impl Adapter for Probed {
    const NAME: &'static str = "probed";

    fn open() -> Result<Box<dyn Driver>> {
        Ok(Box::new(PROBE.get().expect("a test sets it first").clone()))
    }
}

/// Keeps the queue's next command from ending before a wait that gives up has returned.
fn delay(queue: &Queue<Probed>) -> Result<()> {
    queue.host_task(|| std::thread::sleep(Duration::from_millis(3))).map(drop)
}

/// Copies in each way, and checks its answers unless a call fails. The copies into `lent` are the only
/// ones that the driver does not wait for itself.
fn workload(queue: &Queue<Probed>, lent: &mut [u32]) -> Result<()> {
    let (device, sent) = (queue.device(), Vec::from_iter(0..WORDS as u32));
    let (first, second) = (queue.upload(&sent)?, queue.zeros::<u32>(WORDS)?);
    let (scoped, direct) = lent.split_at_mut(WORDS);
    urox::scope(|scope| {
        scope.write(queue, &second, &sent)?;
        delay(queue)?;
        scope.read(queue, &second, scoped)
    })?;
    delay(queue)?;
    queue.read(&first, direct)?;
    assert!(*scoped == sent && *direct == sent);

    let sending = queue.write_owned(&second, vec![7; WORDS])?;
    let (awaited, dropped) = (device.pinned(WORDS)?, device.pinned(WORDS)?);
    delay(queue)?;
    let (awaited, dropped) = (queue.read_owned(&second, awaited)?, queue.read_owned(&first, dropped)?);
    // Its free waits behind the copy.
    drop((first, dropped));
    assert_eq!(*pollster::block_on(awaited.into_future())?, sending.wait()?);
    Ok(())
}

/// Runs the workload, and prints whether the failure struck. With none, it prints the count of each call.
fn run_with_fault(t: &Case, fault: Option<(Call, u64, ErrorKind)>) -> Outcome {
    let driver = t.adapter.driver()?;
    let probe = PROBE.get_or_init(|| Probe::new(driver));
    let device = Device::<Probed>::first()?;
    crate::fixture::need(device.as_raw(), Capabilities::WAIT_VALUE)?;
    let (queue, mut lent, before) = (device.queue()?, device.pinned(2 * WORDS)?, probe.calls());
    if let Some((call, n, kind)) = fault {
        probe.fail_nth(n, Some(call), kind);
    }
    let outcome = workload(&queue, &mut lent);
    lent.fill(RETURNED);
    let (made, has_struck) = (probe.calls().since(&before), probe.end_fault().is_some());
    let finished = queue.finish();
    assert!(lent.iter().all(|&word| word == RETURNED), "a copy ran after its borrow had ended");
    match fault {
        Some((.., ErrorKind::DeviceLost)) if has_struck => {
            assert!(outcome.and(finished).err().is_none_or(|error| error.kind() == ErrorKind::DeviceLost));
            assert_eq!(workload(&queue, &mut lent).map_err(|error| error.kind()), Err(ErrorKind::DeviceLost));
        }
        Some(_) if has_struck => {
            assert!(outcome.as_ref().err().is_none_or(|error| error.message().contains("simulated")), "{outcome:?}");
            workload(&queue, &mut lent)?;
        }
        _ => outcome?,
    }
    match fault {
        None => Call::ALL.iter().for_each(|&call| println!("{}", made.of(call))),
        Some(_) => println!("{}", if has_struck { "struck" } else { "missed" }),
    }
    Ok(())
}

/// Fails each driver call of the workload in turn. A GPU's process is slow to start, so without `--soak`
/// it gets every sixth, starting at one that the seed picks.
fn sweep(t: &Case, kind: ErrorKind) -> Outcome {
    const MOST_REPEATS: u64 = 4;
    let stride = if t.adapter.driver()?.platform_info().backend == Backend::Cpu || t.soak().is_some() { 1 } else { 6 };
    if let Some((call, n)) = t.role().and_then(|role| role.split_once(' ')) {
        return run_with_fault(t, Some((Call::ALL[call.parse::<usize>()?], n.parse()?, kind)));
    } else if t.role().is_some() {
        return run_with_fault(t, None);
    }
    // Polls vary in number, and a stock of graphs takes a thousand calls that are all alike.
    let is_repetitive =
        |call| matches!(call, Call::EventIsComplete | Call::CreateGraph | Call::AddNode | Call::Instantiate);
    let turns = |(call, count): (Call, u64)| {
        (1..=if is_repetitive(call) { count.min(MOST_REPEATS) } else { count }).map(move |n| (call, n))
    };
    let counts = String::from_utf8(t.run_child(&mut t.child("counts"))?.stdout)?;
    let counts: Vec<u64> = counts.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let turns = Call::ALL.iter().copied().zip(counts).flat_map(turns);
    let (mut tried, mut struck) = (0, 0);
    for (call, n) in turns.skip((t.seed % stride) as usize).step_by(stride as usize) {
        let output = t.run_child(&mut t.child(&format!("{} {n}", call as usize)));
        let output = output.map_err(|stop| Stop::Fail(format!("when {call:?} failed at its call {n}: {stop:?}")))?;
        tried += 1;
        struck += usize::from(String::from_utf8(output.stdout)?.contains("struck"));
    }
    println!("{struck} of {tried} planned failures struck");
    assert!(3 * struck > tried);
    Ok(())
}

fn any_driver_call_may_fail(t: &Case) -> Outcome {
    sweep(t, ErrorKind::Driver)
}

fn any_driver_call_may_run_out_of_memory(t: &Case) -> Outcome {
    sweep(t, ErrorKind::OutOfDeviceMemory)
}

fn any_driver_call_may_lose_the_device(t: &Case) -> Outcome {
    sweep(t, ErrorKind::DeviceLost)
}

/// The probe lets all work end before it reports a loss. A real fault leaves other streams running.
fn a_scope_outlasts_its_copy_when_another_queue_faults(t: &Case) -> Outcome {
    const BYTES: usize = 64 << 20;
    if t.adapter() != urox_cpu::NAME {
        return skip("the CPU adapter");
    }
    if t.role().is_none() {
        return t.run_child(&mut t.child("faults")).map(drop);
    }
    let device = Device::<urox::Cpu>::first()?;
    let fault = device.compile(r#"extern "C" __global__ void fault() { __trap(); }"#)?.kernel("fault")?;
    let (queue, other, mut lent) = (device.queue()?, device.queue()?, device.pinned::<u8>(BYTES)?);
    let source = device.allocate(BYTES)?;
    queue.fill(&source, 1)?.wait()?;
    let outcome = urox::scope(|scope| {
        scope.read(&queue, &source, &mut lent)?;
        queue.flush()?;
        // SAFETY: the kernel touches no memory.
        unsafe { other.launch(&fault, 1, ()) }?.wait()
    });
    let last = |lent: &[u8]| lent.chunks(1 << 20).map(|chunk| chunk[chunk.len() - 1]).rev().collect::<Vec<_>>();
    let at_return = last(&lent);
    refused!(outcome, DeviceLost);
    std::thread::sleep(Duration::from_millis(200));
    assert!(last(&lent) == at_return, "a copy ran after its borrow had ended");
    Ok(())
}

tests![
    any_driver_call_may_fail,
    any_driver_call_may_run_out_of_memory,
    any_driver_call_may_lose_the_device,
    a_scope_outlasts_its_copy_when_another_queue_faults,
];
