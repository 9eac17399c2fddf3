//! Callbacks and host tasks.

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use urox_common::driver::{Address, Capabilities, MemoryKind};
use urox_common::{QueueFlags, SubmitOptions};

use super::stepped;
use crate::client::{Client, Place, Work, peek, poke};
use crate::{Fixture, Outcome};

const PATIENCE: Duration = Duration::from_secs(10);

fn each_callback_runs_once_after_its_command(t: &Client) -> Outcome {
    let (add, word, (sender, seen)) = (t.kernel("add")?, t.words(1)?, channel());
    let hold = t.hold(&t.queue)?;
    for count in 1..=50 {
        let (sender, address) = (sender.clone(), word.address);
        // The event is released at once.
        t.queue
            .after(&[], add.on(&word, 1))?
            .when_complete(move || sender.send((count, peek::<u32>(address, 1)[0])).unwrap())?;
    }
    hold.linger();
    assert!(seen.try_recv().is_err());
    hold.release();
    for expected in 1..=50 {
        let (count, word) = seen.recv_timeout(PATIENCE)?;
        assert!(count == expected && word >= count, "callback {count} came in place {expected} and saw {word}");
    }
    Ok(())
}

fn a_callback_on_a_complete_event_runs(t: &Client) -> Outcome {
    let (event, (sender, seen)) = (t.queue.after(&[], Work::Marker)?, channel());
    event.wait()?;
    event.when_complete(move || sender.send(()).unwrap())?;
    Ok(seen.recv_timeout(PATIENCE)?)
}

fn a_callback_does_not_wait_for_later_commands_or_other_queues(t: &Client) -> Outcome {
    let (other, (sender, seen)) = (t.context.queue(QueueFlags::empty())?, channel());
    let holds = [t.hold(&other)?, t.hold(&t.queue)?, t.hold(&t.queue)?];
    for (index, hold) in holds.iter().enumerate() {
        let sender = sender.clone();
        hold.event.when_complete(move || sender.send(index).unwrap())?;
    }
    for index in [1, 2, 0] {
        holds[index].release();
        assert_eq!(seen.recv_timeout(PATIENCE)?, index);
    }
    Ok(())
}

fn a_callback_may_submit_wait_and_release_the_last_reference(t: &Client) -> Outcome {
    let (context, (sender, seen)) = (t.new_context(1)?, channel());
    let queue = context.queue(QueueFlags::empty())?;
    let hold = t.hold(&t.queue)?;
    hold.event.when_complete(move || {
        let read = context.buffer_of(&[4, 2]).and_then(|buffer| queue.read::<u8>(buffer.at(0), 2));
        drop((queue, context));
        sender.send(read).unwrap();
    })?;
    hold.release();
    assert_eq!(seen.recv_timeout(PATIENCE)??, [4, 2]);
    Ok(())
}

fn host_step(address: Address, value: u32) -> Work<'static> {
    Work::HostTask(Arc::new(move || poke(address, &[peek::<u32>(address, 1)[0].wrapping_mul(31).wrapping_add(value)])))
}

fn host_tasks_take_their_turn_among_kernels(t: &Client) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let step = t.kernel("step")?;
    for flags in [QueueFlags::empty(), QueueFlags::OUT_OF_ORDER, QueueFlags::BATCHED] {
        let (queue, word) = (t.context.queue(flags)?, t.words(1)?);
        let mut last = queue.after(&[], Work::Marker)?;
        for value in 1..=60 {
            let work = if value % 3 == 0 { step.on(&word, value).into() } else { host_step(word.address, value) };
            last = queue.after(&[&last], work)?;
        }
        queue.finish()?;
        assert_eq!(word.peek::<u32>(), [stepped(1..=60)], "{flags:?}");
    }
    Ok(())
}

fn a_copy_sees_what_a_host_task_wrote_to_ordinary_memory(t: &Client) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let (device, mut ordinary) = (t.block_of(MemoryKind::Device, &[0_u32])?, vec![0_u32]);
    let address = ordinary.as_mut_ptr() as Address;
    let hold = t.hold(&t.queue)?;
    t.queue.submit(host_step(address, 9))?;
    hold.blocks(|| t.queue.run(Work::Copy { to: device.at(0), from: Place::At(address), bytes: 4 }))?;
    assert_eq!(t.read::<u32>(&device)?, [9]);
    Ok(())
}

fn a_host_task_outlives_its_queue_and_may_use_another(t: &Client) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let (buffer, other, (sender, seen)) = (t.context.buffer_of(&[6])?, t.queue.clone(), channel());
    let queue = t.context.queue(QueueFlags::empty())?;
    let gate = t.hold(&queue)?.gate;
    let host = t.words(1)?;
    let task = move || {
        let copied = other.run(Work::Copy { to: host.at(0), from: buffer.at(0), bytes: 1 });
        sender.send(copied.map(|()| host.peek::<u8>()[0])).unwrap();
    };
    queue.submit(Work::HostTask(Arc::new(task)))?;
    drop(queue);
    gate.release();
    assert_eq!(seen.recv_timeout(PATIENCE)??, 6);
    Ok(())
}

fn a_panic_in_host_code_stops_nothing_else(t: &Fixture) -> Outcome {
    t.need(Capabilities::WAIT_VALUE)?;
    let (hold, (sender, seen)) = (t.hold(&t.queue)?, channel());
    hold.event().when_complete(|_| panic!("a callback's own fault"))?;
    t.queue.host_task(|| panic!("a host task's own fault"), SubmitOptions::default())?;
    let later = t.queue.host_task(|| {}, SubmitOptions::after(&[]))?.unwrap();
    later.when_complete(move |outcome| sender.send(outcome).unwrap())?;
    hold.release();
    Ok(seen.recv_timeout(PATIENCE)??)
}

tests![
    each_callback_runs_once_after_its_command,
    a_callback_on_a_complete_event_runs,
    a_callback_does_not_wait_for_later_commands_or_other_queues,
    a_callback_may_submit_wait_and_release_the_last_reference,
    host_tasks_take_their_turn_among_kernels,
    a_copy_sees_what_a_host_task_wrote_to_ordinary_memory,
    a_host_task_outlives_its_queue_and_may_use_another,
    a_panic_in_host_code_stops_nothing_else,
];
