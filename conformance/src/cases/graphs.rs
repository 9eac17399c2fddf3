//! Graphs: recording, running, updating, and capture from a queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use urox_common::driver::{Address, Command, MemoryKind, RawStream};
use urox_common::{
    Access, Argument, Arguments, Buffer, BufferOptions, ErrorKind, Event, Executable, Graph, Kernel, KernelLaunch,
    LaunchUpdate, NdRange, Operation, Place, Placement, Queue, QueueFlags, Region, Result, Status, SubmitOptions,
    SyncPoint,
};

use super::stepped;
use crate::fixture::{Block, SUITE, allocations_during};
use crate::probe::{Call, Native};
use crate::{Fixture, Outcome};

const ANYWHERE: Placement<'static> = Placement { after: &[], events: &[], signal: false, alternatives: &[] };

fn add(graph: &Graph, operation: &Operation<'_>, placement: Placement<'_>) -> Result<(SyncPoint, Option<Event>)> {
    // SAFETY: tests name only memory that outlives the runs, and kernels that suit it.
    unsafe { graph.add(operation, placement) }
}

/// Records a launch of one item, for a kernel that takes words and a value.
fn add_launch(
    graph: &Graph,
    kernel: &Kernel,
    words: Argument<'_>,
    value: u32,
    placement: Placement<'_>,
) -> Result<(SyncPoint, Option<Event>)> {
    let arguments = [words, Argument::Value(&value.to_ne_bytes())];
    let launch = KernelLaunch::new(kernel, NdRange::linear(1), Arguments::List(&arguments));
    add(graph, &Operation::Launch(&launch), placement)
}

fn update(executable: &Executable, updates: &[LaunchUpdate<'_>]) -> Result<()> {
    // SAFETY: as in `add`.
    unsafe { executable.update(updates) }
}

fn begin_capture(queue: &Queue) -> Result<Graph> {
    let graph = Graph::for_capture(queue.context())?;
    // SAFETY: as in `add`.
    unsafe { queue.begin_capture(&graph) }.map(|()| graph)
}

fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

fn zeros(t: &Fixture, words: usize) -> Result<Block> {
    t.block_of(MemoryKind::Device, &vec![0_u32; words])
}

/// An in-order graph of `step` launches.
fn stepping(t: &Fixture, word: &Block, values: &[u32]) -> Result<Graph> {
    let (graph, step) = (Graph::new(&t.context, &t.device, true)?, t.kernel("step")?);
    values.iter().try_for_each(|&value| add_launch(&graph, &step, word.argument(), value, ANYWHERE).map(drop))?;
    Ok(graph)
}

fn a_run_is_one_driver_call_and_allocates_nothing(t: &Fixture) -> Outcome {
    t.need_no_profiler()?;
    t.need_graphs()?;
    let word = zeros(t, 1)?;
    let ready = stepping(t, &word, &[1, 2, 3])?.instantiate()?;
    assert_eq!(t.read::<u32>(&word)?, [0]);
    let run = || (0..5).try_for_each(|_| t.queue.run_graph(&ready, SubmitOptions::default()).map(drop));
    run()?;
    let before = t.probe.calls();
    let (outcome, allocations) = allocations_during(run);
    outcome?;
    assert_eq!((t.probe.calls().since(&before).made(), allocations), (vec![(Call::Enqueue, 5)], 0));
    assert_eq!(t.read::<u32>(&word)?, [stepped([1, 2, 3].repeat(10))]);
    Ok(())
}

fn every_kind_of_command_follows_its_sync_points(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (left, right) = (zeros(t, 6)?, zeros(t, 6)?);
    let (mut source, mut result) = ([0_u32; 2], [0_u32; 6]);
    let (from, to) = (source.as_mut_ptr() as Address, result.as_mut_ptr() as Address);
    let graph = Graph::new(&t.context, &t.device, false)?;
    let then = |after: &[SyncPoint], operation| add(&graph, &operation, Placement { after, ..ANYWHERE }).map(|it| it.0);

    let pattern: Vec<u8> = [1_u32, 2, 3].iter().flat_map(|word| word.to_ne_bytes()).collect();
    let wide = then(&[], Operation::Fill { to: left.at(0), pattern: &pattern, bytes: 24 })?;
    let narrow = then(&[], Operation::Fill { to: right.at(0), pattern: &[0xff], bytes: 24 })?;
    let joined = then(&[wide, narrow, wide], Operation::Prefetch { address: left.address, bytes: 24, to_host: false })?;
    let region = |base, x| Region { base, origin: [x, 0, 0], row_pitch: 12, slice_pitch: 0 };
    let (first, second) = (region(right.at(0), 0), region(left.at(0), 4));
    let column = then(&[joined], Operation::CopyRect { to: &first, from: &second, extent: [4, 2, 1] })?;
    let written = then(&[joined], Operation::Copy { to: right.at(4), from: Place::Address(from), bytes: 8 })?;
    let empty = then(&[written], Operation::Copy { to: left.at(0), from: right.at(0), bytes: 0 })?;
    then(&[column, empty], Operation::Copy { to: Place::Address(to), from: right.at(0), bytes: 24 })?;

    let ready = graph.instantiate()?;
    // Host memory is read when the graph runs.
    for value in [7, 8] {
        // SAFETY: the arrays are alive, and no run is unfinished.
        unsafe { (from as *mut [u32; 2]).write([value; 2]) };
        t.queue.run_graph(&ready, SubmitOptions::blocking())?;
        // SAFETY: as above.
        assert_eq!(unsafe { (to as *const [u32; 6]).read() }, [2, value, value, 2, u32::MAX, u32::MAX]);
    }
    Ok(())
}

fn runs_keep_their_order_across_queues(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (word, other) = (zeros(t, 1)?, t.new_queue(QueueFlags::OUT_OF_ORDER)?);
    let ready = stepping(t, &word, &[1])?.instantiate()?;
    let hold = t.hold(&t.queue)?;
    t.queue.run_graph(&ready, SubmitOptions::default())?;
    let mut change = LaunchUpdate::of(SyncPoint(0));
    let arguments = [(1, Argument::Value(&2_u32.to_ne_bytes()))];
    change.arguments = &arguments;
    update(&ready, &[change])?;
    let second = other.run_graph(&ready, SubmitOptions::after(&[]))?.expect("an event was asked for");
    assert_eq!(second.status()?, Status::Submitted);
    hold.release();
    second.wait()?;
    assert_eq!(t.read::<u32>(&word)?, [stepped([1, 2])]);
    Ok(())
}

fn an_update_changes_only_what_it_names(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (out, ids) = (zeros(t, 3 + 8)?, t.kernel("ids")?);
    let graph = Graph::new(&t.context, &t.device, true)?;
    add(&graph, &Operation::Fill { to: out.at(0), pattern: &[0], bytes: out.bytes }, ANYWHERE)?;
    let arguments = [out.argument()];
    let launch = KernelLaunch::new(&ids, NdRange::new(&[4], &[2], &[])?, Arguments::List(&arguments));
    let (point, _) = add(&graph, &Operation::Launch(&launch), ANYWHERE)?;
    let ready = graph.instantiate()?;

    for (global, local, offset, expected) in [
        (None, None, None, [2, 1, 1, 0, 1, 2, 3, 0, 0, 0, 0]),
        (None, Some([1; 3]), Some([5, 0, 0]), [1, 1, 1, 5, 6, 7, 8, 0, 0, 0, 0]),
        (Some([8, 1, 1]), None, None, [8, 1, 1, 5, 6, 7, 8, 9, 10, 11, 12]),
        (Some([1, 2, 1]), Some([1, 2, 1]), Some([0; 3]), [1, 2, 1, 0, 1 << 10, 0, 0, 0, 0, 0, 0]),
    ] {
        let mut change = LaunchUpdate::of(point);
        (change.global, change.local, change.offset) = (global, local, offset);
        update(&ready, &[change])?;
        t.queue.run_graph(&ready, SubmitOptions::default())?;
        assert_eq!(t.read::<u32>(&out)?, expected);
    }
    Ok(())
}

fn an_update_is_made_whole_or_not_at_all(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (words, step, pair) = (zeros(t, 2)?, t.kernel("step")?, [t.kernel("pair")?]);
    let graph = Graph::new(&t.context, &t.device, true)?;
    let (point, _) = add_launch(&graph, &step, words.argument(), 1, Placement { alternatives: &pair, ..ANYWHERE })?;
    let (ready, twin) = (graph.instantiate()?, graph.instantiate()?);

    let values = [5_u32, 6].map(u32::to_ne_bytes);
    let arguments = [(0, words.argument()), (1, Argument::Value(&values[0])), (2, Argument::Value(&values[1]))];
    let (mut valid, stranger) = (LaunchUpdate::of(point), t.kernel("pair")?);
    (valid.kernel, valid.arguments) = (Some(&pair[0]), &arguments);
    let [mut unlisted, mut short, mut empty] = [valid; 3];
    (unlisted.kernel, short.arguments, empty.global) = (Some(&stranger), &arguments[..2], Some([0; 3]));
    assert_eq!(kind(update(&ready, &[valid, unlisted])), Some(ErrorKind::InvalidValue));
    assert_eq!(kind(update(&ready, &[short])), Some(ErrorKind::MissingArgument));
    assert_eq!(kind(update(&ready, &[valid, empty])), Some(ErrorKind::Unsupported));
    t.queue.run_graph(&ready, SubmitOptions::default())?;
    assert_eq!(t.read::<u32>(&words)?, [1, 0]);

    update(&ready, &[valid])?;
    t.queue.run_graph(&ready, SubmitOptions::default())?;
    t.queue.run_graph(&twin, SubmitOptions::default())?;
    assert_eq!(t.read::<u32>(&words)?, [stepped([5, 1]), 6]);

    // A kernel that comes back has the arguments that it had.
    let mut back = LaunchUpdate::of(point);
    back.kernel = Some(&step);
    update(&ready, &[back])?;
    t.queue.run_graph(&ready, SubmitOptions::default())?;
    assert_eq!(t.read::<u32>(&words)?, [stepped([5, 1, 1]), 6]);
    Ok(())
}

fn commands_signal_and_wait_for_events(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (word, step) = (zeros(t, 1)?, t.kernel("step")?);
    let (runner, other) = (t.new_queue(QueueFlags::empty())?, t.new_queue(QueueFlags::empty())?);
    let (graph, awaited) = (Graph::new(&t.context, &t.device, true)?, [Event::reusable(&t.context, false)]);
    let (first, signal) = add_launch(&graph, &step, word.argument(), 1, Placement { signal: true, ..ANYWHERE })?;
    let (second, _) = add_launch(&graph, &step, word.argument(), 2, Placement { events: &awaited, ..ANYWHERE })?;
    let (ready, signal) = (graph.instantiate()?, signal.expect("an event was asked for"));
    assert_eq!(signal.status()?, Status::Complete);
    assert_eq!(kind(ready.set_waits(second, &[])), Some(ErrorKind::InvalidSize));
    assert_eq!(kind(ready.renew_signal(second)), Some(ErrorKind::InvalidOperation));

    let hold = t.hold(&other)?;
    ready.set_waits(second, std::slice::from_ref(hold.event()))?;
    let run = runner.run_graph(&ready, SubmitOptions::after(&[]))?.expect("an event was asked for");
    signal.wait()?;
    assert_eq!(run.status()?, Status::Submitted);

    let renewed = ready.renew_signal(first)?;
    runner.run_graph(&ready, SubmitOptions::default())?;
    assert_eq!((signal.status()?, renewed.status()?), (Status::Complete, Status::Submitted));
    hold.release();
    runner.finish()?;
    assert_eq!(t.read::<u32>(&word)?, [stepped([1, 2, 1, 2])]);
    Ok(())
}

fn a_run_outlives_its_graph_kernel_and_buffer(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (word, graph) = (zeros(t, 1)?, Graph::new(&t.context, &t.device, true)?);
    t.kernel("nothing")?;
    let live = || [Native::Executable, Native::Module].map(|sort| t.probe.live_of(sort));
    let before = live();
    {
        let iota = Kernel::new(&t.build(&t.context, &SUITE)?, "iota")?;
        let buffer = Buffer::new(&t.context, 4, BufferOptions::default())?;
        add_launch(&graph, &iota, Argument::Buffer(&buffer, Access::ReadWrite), 77, ANYWHERE)?;
        add(&graph, &Operation::Copy { to: word.at(0), from: Place::Buffer(&buffer, 0), bytes: 4 }, ANYWHERE)?;
    }
    let ready = graph.instantiate()?;
    let hold = t.hold(&t.queue)?;
    t.queue.run_graph(&ready, SubmitOptions::default())?;
    drop((graph, ready));
    assert_eq!(live(), before.map(|count| count + 1));
    hold.release();
    t.queue.finish()?;
    assert_eq!(live(), before);
    assert_eq!(t.read::<u32>(&word)?, [77]);
    Ok(())
}

fn each_run_brings_its_buffers_from_other_devices(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let context = t.two_device_context()?;
    let [here, there] = [0, 1].map(|slot| Queue::new(&context, &context.devices()[slot], QueueFlags::empty()));
    let (here, there, buffer) = (here?, there?, Buffer::new(&context, 4, BufferOptions::default())?);
    let (graph, step) = (Graph::new(&context, here.device(), true)?, Kernel::new(&t.build(&context, &SUITE)?, "step")?);
    add_launch(&graph, &step, Argument::Buffer(&buffer, Access::ReadWrite), 9, ANYWHERE)?;
    let ready = graph.instantiate()?;
    assert_eq!(kind(there.run_graph(&ready, SubmitOptions::default())), Some(ErrorKind::InvalidDevice));
    for value in [3_u32, 4] {
        let (mut word, start) = (0_u32, Place::Buffer(&buffer, 0));
        t.submit(
            &there,
            &Operation::Fill { to: start, pattern: &value.to_ne_bytes(), bytes: 4 },
            SubmitOptions::blocking(),
        )?;
        here.run_graph(&ready, SubmitOptions::blocking())?;
        let read = Operation::Copy { to: Place::Address(&raw mut word as Address), from: start, bytes: 4 };
        t.submit(&there, &read, SubmitOptions::blocking())?;
        assert_eq!(word, stepped([value, 9]));
    }
    Ok(())
}

fn a_child_is_copied_with_its_kernels(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let word = zeros(t, 1)?;
    let (parent, child) = (stepping(t, &word, &[1])?, stepping(t, &word, &[2, 3])?);
    assert_eq!(kind(parent.add_child(&parent, ANYWHERE)), Some(ErrorKind::InvalidValue));
    parent.add_child(&child, ANYWHERE)?;
    add_launch(&child, &t.kernel("step")?, word.argument(), 4, ANYWHERE)?;
    drop(child);
    t.queue.run_graph(&parent.instantiate()?, SubmitOptions::default())?;
    assert_eq!(t.read::<u32>(&word)?, [stepped([1, 2, 3])]);
    assert_eq!(
        parent.to_dot()?.lines().skip(1).collect::<String>(),
        r#"  0 [label="step"];  1 [label="graph"];  0 -> 1;}"#
    );
    Ok(())
}

fn a_refused_command_leaves_the_graph_as_it_was(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (word, step) = (zeros(t, 1)?, [t.kernel("step")?]);
    let graph = stepping(t, &word, &[1])?;
    let refusal = |placement| kind(add_launch(&graph, &step[0], word.argument(), 2, placement));
    assert_eq!(refusal(Placement { after: &[SyncPoint(1)], ..ANYWHERE }), Some(ErrorKind::InvalidValue));
    assert_eq!(refusal(Placement { alternatives: &step, ..ANYWHERE }), Some(ErrorKind::InvalidValue));
    t.probe.fail_nth(1, Some(Call::AddNode), ErrorKind::Driver);
    assert_eq!(refusal(ANYWHERE), Some(ErrorKind::Driver));
    let ready = graph.instantiate()?;
    assert_eq!(refusal(ANYWHERE), Some(ErrorKind::InvalidOperation));
    t.queue.run_graph(&ready, SubmitOptions::default())?;
    t.queue.run_graph(&Graph::new(&t.context, &t.device, false)?.instantiate()?, SubmitOptions::blocking())?;
    assert_eq!(t.read::<u32>(&word)?, [1]);
    Ok(())
}

fn a_value_may_be_wider_than_its_parameter_only_by_zeros(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (word, step) = (zeros(t, 1)?, t.kernel("step")?);
    let refusal = |value: u64, narrows_values| {
        let arguments = [word.argument(), Argument::Value(&value.to_ne_bytes())];
        let mut launch = KernelLaunch::new(&step, NdRange::linear(1), Arguments::List(&arguments));
        launch.narrows_values = narrows_values;
        kind(t.submit(&t.queue, &Operation::Launch(&launch), SubmitOptions::default()))
    };
    let wrong_size = Some(ErrorKind::InvalidArgumentSize);
    assert_eq!([refusal(6, false), refusal(1 << 32, true), refusal(6, true)], [wrong_size, wrong_size, None]);
    assert_eq!(t.read::<u32>(&word)?, [6]);
    Ok(())
}

fn a_capture_records_the_queues_that_join_it(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    for flags in [QueueFlags::empty(), QueueFlags::OUT_OF_ORDER] {
        let (word, step, origin, joiner) = (zeros(t, 1)?, t.kernel("step")?, t.new_queue(flags)?, t.new_queue(flags)?);
        let launch = |queue, value: u32, after: &[Event]| {
            t.launch(
                queue,
                &step,
                1,
                &[word.argument(), Argument::Value(&value.to_ne_bytes())],
                SubmitOptions::after(after),
            )
        };
        let graph = begin_capture(&origin)?;
        launch(&origin, 1, &[])?;
        origin.barrier(SubmitOptions::default())?;
        let fork = launch(&origin, 2, &[])?;
        launch(&joiner, 3, fork.as_slice())?;
        assert_eq!((joiner.capturing()?, t.queue.capturing()?), (Some(graph.clone()), None));
        launch(&origin, 4, joiner.marker(SubmitOptions::after(&[]))?.as_slice())?;
        assert_eq!(kind(joiner.end_capture()), Some(ErrorKind::InvalidOperation));
        assert_eq!((origin.end_capture()?, joiner.capturing()?), (graph.clone(), None));
        assert_eq!(t.read::<u32>(&word)?, [0]);

        let edges = graph.to_dot()?.lines().filter(|line| line.contains("->")).collect::<String>();
        assert!((0..5).all(|from| edges.contains(&format!("{from} -> {}", from + 1))), "{edges}");
        assert_eq!(kind(launch(&joiner, 5, fork.as_slice())), Some(ErrorKind::InvalidOperation));
        joiner.run_graph(&graph.instantiate()?, SubmitOptions::blocking())?;
        assert_eq!(t.read::<u32>(&word)?, [stepped([1, 2, 3, 4])]);
    }
    Ok(())
}

fn a_capture_survives_what_it_refuses(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (word, queue) = (zeros(t, 1)?, t.new_queue(QueueFlags::empty())?);
    let fill = Operation::Fill { to: word.at(0), pattern: &[1], bytes: 4 };
    let graph = begin_capture(&queue)?;
    assert_eq!(kind(begin_capture(&queue)), Some(ErrorKind::InvalidOperation));
    assert_eq!(kind(t.submit(&queue, &fill, SubmitOptions::blocking())), Some(ErrorKind::Unsupported));
    assert_eq!(kind(queue.timestamp(SubmitOptions::after(&[]))), Some(ErrorKind::Unsupported));
    assert_eq!(kind(graph.instantiate()), Some(ErrorKind::InvalidOperation));
    assert!(graph.is_empty()?);
    let event = t.submit(&queue, &fill, SubmitOptions::after(&[]))?.expect("an event was asked for");
    assert_eq!([kind(event.wait()), kind(event.status())], [Some(ErrorKind::InvalidOperation); 2]);
    // Releasing the queue ends its capture.
    drop((event, queue));
    t.queue.run_graph(&graph.instantiate()?, SubmitOptions::default())?;
    assert_eq!(t.read::<u8>(&word)?, [1; 4]);
    Ok(())
}

fn a_native_command_is_captured(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (from, to) = (t.block_of(MemoryKind::Device, &[5_u32])?, zeros(t, 1)?);
    let copy = Command::Copy { to: to.address, from: from.address, bytes: 4 };
    // SAFETY: the stream lives through the native command, and the blocks through the run.
    let work = |handle| unsafe { t.probe.inner().enqueue(RawStream { device: t.device.id(), handle }, &copy) }.unwrap();
    begin_capture(&t.queue)?;
    t.queue.native_command(&[], &work, SubmitOptions::default())?;
    let ready = t.queue.end_capture()?.instantiate()?;
    assert_eq!(t.read::<u32>(&to)?, [0]);
    t.queue.run_graph(&ready, SubmitOptions::default())?;
    assert_eq!(t.read::<u32>(&to)?, [5]);
    Ok(())
}

fn a_destructor_runs_after_the_last_executable(t: &Fixture) -> Outcome {
    t.need_graphs()?;
    let (word, has_run) = (zeros(t, 1)?, Arc::new(AtomicBool::new(false)));
    let (graph, flag) = (stepping(t, &word, &[1])?, has_run.clone());
    graph.on_destroy(move || flag.store(true, SeqCst))?;
    let ready = graph.instantiate()?;
    drop(graph);
    let run = t.queue.run_graph(&ready, SubmitOptions::after(&[]))?.expect("an event was asked for");
    assert!(!has_run.load(SeqCst));
    drop(ready);
    assert_eq!((has_run.load(SeqCst), run.status()?), (true, Status::Complete));
    Ok(())
}

tests![
    a_run_is_one_driver_call_and_allocates_nothing,
    every_kind_of_command_follows_its_sync_points,
    runs_keep_their_order_across_queues,
    an_update_changes_only_what_it_names,
    an_update_is_made_whole_or_not_at_all,
    commands_signal_and_wait_for_events,
    a_run_outlives_its_graph_kernel_and_buffer,
    each_run_brings_its_buffers_from_other_devices,
    a_child_is_copied_with_its_kernels,
    a_refused_command_leaves_the_graph_as_it_was,
    a_value_may_be_wider_than_its_parameter_only_by_zeros,
    a_capture_records_the_queues_that_join_it,
    a_capture_survives_what_it_refuses,
    a_native_command_is_captured,
    a_destructor_runs_after_the_last_executable,
];
