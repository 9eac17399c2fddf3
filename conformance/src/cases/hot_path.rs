//! What a steady-state launch costs, counted rather than timed.

use urox_common::driver::MemoryKind;
use urox_common::{Argument, QueueFlags, Status, SubmitOptions};

use crate::fixture::allocations_during;
use crate::probe::Call;
use crate::{Fixture, Outcome};

const LAUNCHES: u64 = 200;

fn a_launch_allocates_nothing_and_makes_one_driver_call(t: &Fixture) -> Outcome {
    t.need_no_profiler()?;
    let queue = t.new_queue(QueueFlags::IMMEDIATE)?;
    let (add, counter) = (t.kernel("add")?, t.block_of(MemoryKind::Device, &[0_u32])?);
    let arguments = [counter.argument(), Argument::Value(&1_u32.to_ne_bytes())];
    let burst =
        || (0..LAUNCHES).try_for_each(|_| t.launch(&queue, &add, 1, &arguments, SubmitOptions::default()).map(drop));
    burst()?;
    queue.finish()?;

    let before = t.probe.calls();
    let (outcome, allocations) = allocations_during(burst);
    outcome?;
    assert_eq!(t.probe.calls().since(&before).made(), [(Call::Enqueue, LAUNCHES)]);
    assert_eq!(allocations, 0);
    queue.finish()?;
    assert_eq!(t.read::<u32>(&counter)?, [2 * LAUNCHES as u32]);
    Ok(())
}

fn an_event_costs_one_more_call_only_if_it_is_held(t: &Fixture) -> Outcome {
    t.need_no_profiler()?;
    let queue = t.new_queue(QueueFlags::IMMEDIATE)?;
    let nothing = t.kernel("nothing")?;
    for is_held in [false, true] {
        let mut latest = None;
        let mut burst = || {
            (0..LAUNCHES).try_for_each(|_| {
                let event = t.launch(&queue, &nothing, 1, &[], SubmitOptions::after(&[]));
                event.map(|event| latest = event.filter(|_| is_held))
            })
        };
        burst()?;
        let before = t.probe.calls();
        let (outcome, allocations) = allocations_during(burst);
        outcome?;
        let wanted = [(Call::Enqueue, LAUNCHES), (Call::RecordEvent, LAUNCHES)];
        assert_eq!(t.probe.calls().since(&before).made(), wanted[..1 + usize::from(is_held)]);
        assert_eq!(allocations, 0);
    }
    Ok(())
}

fn a_chain_on_an_out_of_order_queue_stays_on_one_stream(t: &Fixture) -> Outcome {
    t.need_no_profiler()?;
    let (nothing, queue) = (t.kernel("nothing")?, t.new_queue(QueueFlags::OUT_OF_ORDER | QueueFlags::IMMEDIATE)?);
    let mut last = queue.marker(SubmitOptions::after(&[]))?;
    let mut burst = || {
        (0..LAUNCHES).try_for_each(|_| {
            t.launch(&queue, &nothing, 1, &[], SubmitOptions::after(last.as_slice())).map(|it| last = it)
        })
    };
    burst()?;
    let before = t.probe.calls();
    let (outcome, allocations) = allocations_during(burst);
    outcome?;
    assert_eq!(t.probe.calls().since(&before).made(), [(Call::Enqueue, LAUNCHES), (Call::RecordEvent, LAUNCHES)]);
    assert_eq!(allocations, 0);
    Ok(())
}

fn queues_come_and_go_without_new_streams(t: &Fixture) -> Outcome {
    let nothing = t.kernel("nothing")?;
    let cycle = || t.launch(&t.new_queue(QueueFlags::empty())?, &nothing, 1, &[], SubmitOptions::blocking()).map(drop);
    cycle()?;
    let before = t.probe.calls();
    (0..LAUNCHES).try_for_each(|_| cycle())?;
    let calls = t.probe.calls().since(&before);
    assert_eq!((calls.of(Call::CreateStream), calls.of(Call::CreateEvent)), (0, 0));
    Ok(())
}

fn an_event_is_not_recorded_until_someone_asks(t: &Fixture) -> Outcome {
    let queue = t.new_queue(QueueFlags::IMMEDIATE)?;
    let hold = t.hold(&queue)?;
    let before = t.probe.calls();
    assert_eq!(hold.event().status()?, Status::Submitted);
    assert_eq!(hold.event().status()?, Status::Submitted);
    assert_eq!(t.probe.calls().since(&before).made(), [(Call::RecordEvent, 1), (Call::EventIsComplete, 2)]);
    hold.release();
    Ok(hold.event().wait()?)
}

tests![
    a_launch_allocates_nothing_and_makes_one_driver_call,
    an_event_costs_one_more_call_only_if_it_is_held,
    a_chain_on_an_out_of_order_queue_stays_on_one_stream,
    queues_come_and_go_without_new_streams,
    an_event_is_not_recorded_until_someone_asks,
];
