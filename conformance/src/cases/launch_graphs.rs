//! Launches that keep coming, and so are sent as graphs of one node.

use urox_common::driver::{Capabilities, MemoryKind};
use urox_common::{Argument, ErrorKind, Kernel, Queue, QueueFlags, Result, Status, SubmitOptions};

use crate::fixture::{Block, SUITE, allocations_during};
use crate::probe::Call;
use crate::{Fixture, Outcome};

/// How often a launch comes before it has its graph.
const MIN_HITS: u32 = 3;
const ITEMS: usize = 160;

/// A queue, words that its launches change, and what they should be by now.
struct Launcher<'a> {
    t: &'a Fixture,
    queue: Queue,
    step: Kernel,
    words: Block,
    expected: Vec<u32>,
}

impl<'a> Launcher<'a> {
    fn new(t: &'a Fixture, most_graphs: usize) -> Outcome<Self> {
        t.need(Capabilities::BATCHING)?;
        t.need_no_profiler()?;
        t.context.limit_launch_graphs(most_graphs);
        let (queue, words) = (t.new_queue(QueueFlags::IMMEDIATE)?, t.block_of(MemoryKind::Device, &[0_u32; ITEMS])?);
        Ok(Self { t, queue, step: t.kernel("step")?, words, expected: vec![0; ITEMS] })
    }

    /// Launches over that many items, with each value in turn.
    fn launch(&mut self, items: usize, values: impl IntoIterator<Item = u32>) -> Result<()> {
        values.into_iter().try_for_each(|value| {
            let arguments = [self.words.argument(), Argument::Value(&value.to_ne_bytes())];
            self.t.launch(&self.queue, &self.step, items, &arguments, SubmitOptions::default())?;
            self.expected[..items].iter_mut().for_each(|word| *word = word.wrapping_mul(31).wrapping_add(value));
            Ok(())
        })
    }

    fn check(&self) -> Outcome {
        self.queue.finish()?;
        assert_eq!(self.t.read::<u32>(&self.words)?, self.expected);
        Ok(())
    }

    fn graphs(&self) -> usize {
        self.t.probe.graphs_in_use()
    }
}

fn a_repeated_launch_updates_its_node_only_for_new_arguments(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t, 8)?;
    launcher.launch(4, 1..MIN_HITS)?;
    assert_eq!(launcher.graphs(), 0);
    launcher.launch(4, 0..200)?;
    assert_eq!(launcher.graphs(), 1);
    launcher.check()?;

    let before = t.probe.calls();
    let (outcome, allocations) = allocations_during(|| launcher.launch(4, [7, 7, 7, 8, 8, 7]));
    outcome?;
    assert_eq!(t.probe.calls().since(&before).made(), [(Call::Enqueue, 6), (Call::UpdateLaunch, 3)]);
    assert_eq!(allocations, 0);
    launcher.check()
}

fn large_arguments_go_as_a_graph_only_while_they_stay_the_same(t: &Fixture) -> Outcome {
    const SOURCE: &str = r#"struct Large { unsigned words[700]; };
        extern "C" __global__ void add_last(unsigned *sum, Large large) { *sum += large.words[699]; }"#;
    let mut launcher = Launcher::new(t, 8)?;
    let program = urox_common::Program::from_source(&t.context, SOURCE)?;
    let add_last = program.build(t.context.devices(), "").and_then(|()| Kernel::new(&program, "add_last"))?;
    let mut updates_for = |values: &[u32]| -> Result<u64> {
        let before = t.probe.calls();
        for value in values {
            let arguments = [launcher.words.argument(), Argument::Value(&value.to_ne_bytes().repeat(700))];
            t.launch(&launcher.queue, &add_last, 1, &arguments, SubmitOptions::default())?;
            launcher.expected[0] += value;
        }
        Ok(t.probe.calls().since(&before).of(Call::UpdateLaunch))
    };
    assert!(updates_for(&Vec::from_iter(0..600))? <= 3);
    updates_for(&[7; 600])?;
    assert_eq!(updates_for(&[7, 7, 8])?, 1, "the launches were going as a graph");
    launcher.check()
}

/// Nor does making or updating a graph wait for the stream.
fn each_unfinished_run_keeps_its_own_arguments(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t, 8)?;
    let hold = t.hold(&launcher.queue)?;
    (0..200).try_for_each(|value| launcher.launch(1 + value as usize % 2, [value, value * 3]))?;
    assert_eq!((launcher.graphs(), hold.event().status()?), (2, Status::Submitted));
    hold.release();
    launcher.check()
}

fn one_queues_launches_do_not_wait_for_anothers(t: &Fixture) -> Outcome {
    let (mut held, mut free) = (Launcher::new(t, 8)?, Launcher::new(t, 8)?);
    let hold = t.hold(&held.queue)?;
    held.launch(1, 0..2 * MIN_HITS)?;
    free.launch(1, 0..2 * MIN_HITS)?;
    free.queue.finish()?;
    hold.release();
    held.check().and(free.check())
}

fn a_device_and_a_stream_have_only_so_many(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t, 0)?;
    for (limit, graphs) in [(0, 0), (3, 3), (1000, 128)] {
        for items in 1..=graphs + 2 {
            // On an idle GPU, this also refills the stock of graphs.
            launcher.queue.finish()?;
            t.context.limit_launch_graphs(limit);
            launcher.launch(items, 0..=MIN_HITS)?;
        }
        assert_eq!(launcher.graphs(), graphs);
    }
    launcher.check()
}

fn a_graph_that_is_no_longer_used_gives_way(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t, 2)?;
    launcher.launch(1, 0..=MIN_HITS)?;
    launcher.launch(2, std::iter::repeat_n(5, 2000))?;
    launcher.check()?;
    let before = t.probe.calls();
    launcher.launch(3, 0..=MIN_HITS)?;
    let calls = t.probe.calls().since(&before);
    assert_eq!((calls.of(Call::Instantiate), calls.of(Call::UpdateLaunch), launcher.graphs()), (0, 2, 2));
    launcher.check()
}

fn a_graph_that_fails_loses_no_launch(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t, 8)?;
    let making = [Call::CreateGraph, Call::AddNode, Call::Instantiate].into_iter().filter(|_| !t.has_implicit_waits());
    for (items, call) in (1..).zip(making) {
        t.probe.fail_nth(1, Some(call), ErrorKind::Driver);
        launcher.launch(items, 0..=MIN_HITS)?;
        assert_eq!((t.probe.end_fault(), launcher.graphs()), (Some(call), 0));
    }
    for (items, call) in (9..).zip([Call::UpdateLaunch, Call::Enqueue]) {
        launcher.launch(items, 0..=MIN_HITS)?;
        t.probe.fail_nth(1, Some(call), ErrorKind::Driver);
        launcher.launch(items, [100, 101])?;
        assert_eq!(t.probe.end_fault(), Some(call));
    }
    launcher.check()
}

fn no_graph_runs_a_kernel_that_was_unloaded(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t, 8)?;
    for _ in 0..3 {
        // The driver may well give the new kernel the old one's handle.
        launcher.step = Kernel::new(&t.build(&t.context, &SUITE)?, "step")?;
        let before = t.probe.calls();
        launcher.launch(1, 1..MIN_HITS)?;
        assert_eq!(t.probe.calls().since(&before).of(Call::UpdateLaunch), 0);
        launcher.launch(1, 0..MIN_HITS)?;
        assert_eq!(launcher.graphs(), 1);
        launcher.check()?;
        launcher.step = t.kernel("step")?;
    }
    Ok(())
}

fn a_stream_that_others_may_capture_gets_plain_launches(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t, 8)?;
    launcher.launch(1, 0..=MIN_HITS)?;
    launcher.queue.native()?;
    let before = t.probe.calls();
    launcher.launch(1, 0..4)?;
    let calls = t.probe.calls().since(&before);
    assert_eq!((calls.of(Call::Enqueue), calls.of(Call::UpdateLaunch)), (4, 0));
    launcher.check()
}

tests![
    a_repeated_launch_updates_its_node_only_for_new_arguments,
    large_arguments_go_as_a_graph_only_while_they_stay_the_same,
    each_unfinished_run_keeps_its_own_arguments,
    one_queues_launches_do_not_wait_for_anothers,
    a_device_and_a_stream_have_only_so_many,
    a_graph_that_is_no_longer_used_gives_way,
    a_graph_that_fails_loses_no_launch,
    no_graph_runs_a_kernel_that_was_unloaded,
    a_stream_that_others_may_capture_gets_plain_launches,
];
