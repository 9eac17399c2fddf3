//! Tests that go wrong in every way, for the tests of the runner and of the memory checker's set-up.

use std::time::Duration;

use urox_common::driver::MemoryKind;
use urox_common::{Argument, Error, ErrorKind, SubmitOptions};
use urox_conformance::{Adapter, Fixture, Outcome, Test, skip};

fn passes(t: &Fixture) -> Outcome {
    println!("drew {}", t.random().bits());
    Ok(t.queue.finish()?)
}

fn hangs(_: &Fixture) -> Outcome {
    std::thread::sleep(Duration::from_secs(3600));
    Ok(())
}

fn leaks_a_handle(t: &Fixture) -> Outcome {
    std::mem::forget(t.queue.clone());
    Ok(())
}

fn leaks_a_native_object(t: &Fixture) -> Outcome {
    Ok(t.platform.driver().create_event(t.device.id(), false).map(drop)?)
}

/// The word after the block is in the same page, so only a checker can tell.
fn overruns_a_block(t: &Fixture) -> Outcome {
    let (iota, block) = (t.kernel("iota")?, t.block(MemoryKind::Device, 40)?);
    Ok(t.launch(&t.queue, &iota, 11, &[block.argument(), Argument::Value(&[0; 4])], SubmitOptions::blocking())
        .map(drop)?)
}

fn main() -> std::process::ExitCode {
    let adapters = [
        Adapter::new("cpu", urox_cpu::open).expecting_skips(&[("a miracle", "they are rare")]),
        Adapter::new("excused", urox_cpu::open)
            .expecting_failures(&[("quick::panics", "it always has"), ("quick::passes", "it once did")]),
        Adapter::new("absent", || Err(Error::new(ErrorKind::Unavailable, "it has no device"))),
    ];
    let tests = vec![
        Test::new("fatal::crashes", |_| std::process::abort()),
        Test::new("fatal::hangs", hangs),
        Test::new("leak::of_a_handle", leaks_a_handle),
        Test::new("leak::of_a_native_object", leaks_a_native_object),
        Test::new("quick::panics", |_| panic!("1 < 2 & \"so on\"")),
        Test::new("quick::skips", |_| skip("a miracle")),
        Test::new("quick::passes", passes),
        Test::new("lacks::a_promised_capability", |_| skip("VIRTUAL_MEMORY")),
        Test::new("lacks::another_capability", |_| skip("CLUSTER_LAUNCH")),
        Test::new("lacks::a_tool", |_| Ok(Err(Error::new(ErrorKind::Unavailable, "no compiler"))?)),
        Test::new("plain::passes", passes),
        Test::new("unseen::overruns_a_block", overruns_a_block),
    ];
    urox_conformance::run_tests(&adapters, tests)
}
