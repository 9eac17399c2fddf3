//! Batched submission. Most queues here get a delay that no test outlasts, so that the timer hides
//! no missing send.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use urox_common::driver::{Capabilities, MemoryKind};
use urox_common::{Argument, ErrorKind, Event, Kernel, Operation, Queue, QueueFlags, Result, Status, SubmitOptions};

use crate::fixture::{Block, SUITE, allocations_during, eventually};
use crate::probe::Call;
use crate::{Fixture, Outcome};

const ITEMS: usize = 4;
/// Launches that go at once at a burst's start, and that fill a batch.
const LEAD: usize = 2;
const BATCH: usize = 48;

/// A queue, words that its launches change, and what they should be by now.
struct Launcher<'a> {
    t: &'a Fixture,
    queue: Queue,
    /// `step` and `add`.
    kernels: [Kernel; 2],
    words: Block,
    expected: [u32; ITEMS],
}

impl<'a> Launcher<'a> {
    fn new(t: &'a Fixture) -> Outcome<Self> {
        Self::with(t, QueueFlags::BATCHED).inspect(|launcher| launcher.queue.set_batch_delay(Duration::from_secs(600)))
    }

    fn with(t: &'a Fixture, flags: QueueFlags) -> Outcome<Self> {
        t.need(Capabilities::BATCHING)?;
        t.need_no_profiler()?;
        t.context.limit_launch_graphs(0);
        let (kernels, words) = ([t.kernel("step")?, t.kernel("add")?], t.block_of(MemoryKind::Host, &[0_u32; ITEMS])?);
        Ok(Self { t, queue: t.new_queue(flags)?, kernels, words, expected: [0; ITEMS] })
    }

    fn launch(&mut self, kernel: usize, items: usize, value: u32, order: SubmitOptions<'_>) -> Result<Option<Event>> {
        let arguments = [self.words.argument(), Argument::Value(&value.to_ne_bytes())];
        let event = self.t.launch(&self.queue, &self.kernels[kernel], items, &arguments, order)?;
        let factor = [31, 1][kernel];
        self.expected[..items].iter_mut().for_each(|word| *word = word.wrapping_mul(factor).wrapping_add(value));
        Ok(event)
    }

    /// Launches whose kernels alternate, and whose grids and arguments all differ from round to round.
    fn burst(&mut self, launches: usize, round: usize) -> Result<()> {
        (0..launches).try_for_each(|index| {
            let value = (round * 1000 + index) as u32;
            self.launch(index % 2, 1 + (index + round) % ITEMS, value, SubmitOptions::default()).map(drop)
        })
    }

    /// Leaves some launches gathered, and returns the event of the last.
    fn gather(&mut self) -> Result<Event> {
        self.burst(LEAD + 2, 1)?;
        let before = self.t.probe.calls();
        let event = self.launch(0, ITEMS, 7, SubmitOptions::after(&[]))?;
        assert_eq!(self.t.probe.calls().since(&before).of(Call::Enqueue), 0);
        Ok(event.expect("an event was asked for"))
    }

    /// Runs bursts until their row of kernels has its graph.
    fn warm_up(&mut self, launches: usize) -> Result<()> {
        (0..3).try_for_each(|round| self.burst(launches, round).and_then(|()| self.check()))
    }

    fn check(&self) -> Result<()> {
        self.queue.finish().map(|()| assert_eq!(peek(&self.words), self.expected))
    }
}

/// The words as they are, with no call into urox.
fn peek(words: &Block) -> [u32; ITEMS] {
    // SAFETY: the block is host memory of that many words.
    unsafe { &*(words.address as *const [AtomicU32; ITEMS]) }.each_ref().map(|word| word.load(SeqCst))
}

fn a_steady_stream_only_updates_and_replays(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    launcher.warm_up(LEAD + 8 * BATCH)?;
    assert_eq!(launcher.queue.batch_counts()?.graphs, 1);
    let before = t.probe.calls();
    let (outcome, allocations) =
        allocations_during(|| launcher.burst(LEAD + 4 * BATCH, 9).and_then(|()| launcher.queue.flush()));
    outcome?;
    let calls = t.probe.calls().since(&before);
    assert_eq!(calls.made(), [(Call::Enqueue, LEAD as u64 + 4), (Call::UpdateLaunch, 4 * BATCH as u64)]);
    assert_eq!(allocations, 0);
    Ok(launcher.check()?)
}

fn an_unchanged_node_is_not_updated(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    let mut counts_after = |rounds| {
        (0..rounds).try_for_each(|_| launcher.burst(LEAD + 8, 1).and_then(|()| launcher.check()))?;
        launcher.queue.batch_counts()
    };
    let (warm, counts) = (counts_after(3)?, counts_after(2)?);
    assert_eq!((counts.gathered, counts.replayed, counts.updated - warm.updated, counts.graphs), (40, 24, 0, 1));
    Ok(())
}

fn a_lone_launch_goes_at_once(t: &Fixture) -> Outcome {
    let mut waited = Launcher::new(t)?;
    let mut paused = Launcher::with(t, QueueFlags::BATCHED)?;
    for round in 0..6 {
        waited.burst(1, round)?;
        waited.check()?;
        paused.burst(1, round)?;
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!([waited.queue.batch_counts()?.gathered, paused.queue.batch_counts()?.gathered], [0, 0]);
    Ok(paused.check()?)
}

fn whatever_could_tell_sends_the_gathered_launches(t: &Fixture) -> Outcome {
    type Trigger = fn(&Fixture, Queue, Event) -> Result<Option<Queue>>;
    let triggers: [(&str, Trigger); 9] = [
        ("flush", |_, queue, _| queue.flush().map(|()| Some(queue))),
        ("queue query", |_, queue, _| queue.is_idle().map(|_| Some(queue))),
        ("event query", |_, queue, event| event.status().map(|_| Some(queue))),
        ("native event", |_, queue, event| event.native().map(|_| Some(queue))),
        ("callback", |_, queue, event| event.when_complete(|_| ()).map(|()| Some(queue))),
        ("native stream", |_, queue, _| queue.native().map(|_| Some(queue))),
        ("timestamp", |_, queue, _| queue.timestamp(SubmitOptions::after(&[])).map(|_| Some(queue))),
        ("other queue", |t, queue, event| t.queue.marker(SubmitOptions::after(&[event])).map(|_| Some(queue))),
        ("release", |_, _, _| Ok(None)),
    ];
    for (name, trigger) in triggers {
        let mut launcher = Launcher::new(t)?;
        let event = launcher.gather()?;
        let _kept = trigger(t, launcher.queue, event)?;
        assert!(eventually(|| peek(&launcher.words) == launcher.expected), "nothing was sent at: {name}");
    }
    Ok(())
}

fn a_free_covers_the_gathered_launches_and_does_not_cut_them(t: &Fixture) -> Outcome {
    let (mut launcher, block) = (Launcher::new(t)?, t.block(MemoryKind::Device, 64)?);
    launcher.gather()?;
    let (freed, before) = (block.address, t.probe.calls());
    drop(block);
    assert_ne!(t.block(MemoryKind::Device, 64)?.address, freed);
    assert_eq!(t.probe.calls().since(&before).of(Call::Enqueue), 0);
    Ok(launcher.check()?)
}

fn a_command_of_another_kind_keeps_its_place(t: &Fixture) -> Outcome {
    let (mut launcher, copy) = (Launcher::new(t)?, t.block(MemoryKind::Host, 4 * ITEMS)?);
    launcher.gather()?;
    let then = launcher.expected;
    let operation = Operation::Copy { to: copy.at(0), from: launcher.words.at(0), bytes: copy.bytes };
    t.submit(&launcher.queue, &operation, SubmitOptions::default())?;
    launcher.burst(10, 2)?;
    launcher.check()?;
    assert_eq!(peek(&copy), then);
    Ok(())
}

fn the_timer_sends_what_nothing_else_does(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    // The pause lets the timer stop watching the stream, so the second round must call it back.
    for _ in 0..2 {
        launcher.queue.set_batch_delay(Duration::from_secs(600));
        launcher.gather()?;
        launcher.queue.set_batch_delay(Duration::ZERO);
        assert!(eventually(|| peek(&launcher.words) == launcher.expected));
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Its own delay is far off, and a posted batch needs no further call.
fn a_full_batch_goes_without_waiting_for_the_timer(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    for round in 0..6 {
        launcher.burst(LEAD + 2 * BATCH, round)?;
        assert!(eventually(|| peek(&launcher.words) == launcher.expected));
        launcher.check()?;
    }
    Ok(())
}

fn a_held_event_does_not_wait_for_later_launches(t: &Fixture) -> Outcome {
    let (mut launcher, blocker) = (Launcher::new(t)?, t.kernel("handshake")?);
    let flags = t.block_of(MemoryKind::Host, &[0_u32; ITEMS])?;
    let arguments = [0, 4, 8].map(|offset| Argument::Pointer(flags.address + offset));
    // SAFETY: the block is host memory of several words.
    let go = unsafe { AtomicU32::from_ptr((flags.address + 4) as *mut u32) };
    // Later rounds run from graphs.
    for round in 0..5 {
        go.store(0, SeqCst);
        launcher.burst(LEAD + 6, round)?;
        let event = launcher.launch(0, ITEMS, 5, SubmitOptions::after(&[]))?.expect("an event was asked for");
        let then = launcher.expected;
        let last =
            t.launch(&launcher.queue, &blocker, 1, &arguments, SubmitOptions::after(&[]))?.expect("one was asked for");
        launcher.burst(6, round)?;
        launcher.queue.flush()?;
        event.wait()?;
        assert_eq!((peek(&launcher.words), last.status()?), (then, Status::Submitted));
        go.store(1, SeqCst);
        launcher.check()?;
    }
    assert!(launcher.queue.batch_counts()?.replayed > 0);
    Ok(())
}

fn an_event_that_was_let_go_does_not_cut_a_batch(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    let mut _latest = None;
    for value in 0..=(LEAD + 4 * BATCH) as u32 {
        _latest = launcher.launch(0, ITEMS, value, SubmitOptions::after(&[]))?;
    }
    assert_eq!(launcher.queue.batch_counts()?.replayed, 2 * BATCH as u64);
    Ok(launcher.check()?)
}

fn a_graph_that_fails_loses_no_launch(t: &Fixture) -> Outcome {
    let making = [Call::CreateGraph, Call::AddNode, Call::Instantiate].into_iter().filter(|_| !t.has_implicit_waits());
    // A pooled stream keeps its graphs, so each call gets a row of another length.
    for (call, length) in [Call::UpdateLaunch, Call::Enqueue].into_iter().chain(making).zip([4, 8, 16, 32, 47]) {
        let mut launcher = Launcher::new(t)?;
        let launches = LEAD + length;
        let mut failed = None;
        for round in 0..5 {
            launcher.burst(launches, round)?;
            if failed.is_none() && (round == 3 || call != Call::Enqueue) {
                t.probe.fail_nth(1, Some(call), ErrorKind::Driver);
            }
            launcher.check()?;
            failed = failed.or(t.probe.end_fault());
        }
        assert_eq!(failed, Some(call));
    }
    Ok(())
}

fn a_refused_launch_is_reported_once_by_the_next_wait(t: &Fixture) -> Outcome {
    for by_event in [false, true] {
        let mut launcher = Launcher::new(t)?;
        let event = launcher.gather()?;
        t.probe.fail_nth(2, Some(Call::Enqueue), ErrorKind::OutOfResources);
        let outcome = if by_event { event.wait() } else { launcher.queue.finish() };
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::OutOfResources));
        launcher.queue.finish()?;
    }
    Ok(())
}

fn a_refused_launch_fails_its_event_for_every_asker(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    let event = launcher.gather()?;
    t.probe.fail_nth(2, Some(Call::Enqueue), ErrorKind::OutOfResources);
    let (sender, receiver) = std::sync::mpsc::channel();
    event.when_complete(move |outcome| _ = sender.send(outcome))?;
    for outcome in [receiver.recv()?, event.wait(), event.wait(), event.status().map(drop)] {
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::OutOfResources));
    }
    Ok(launcher.launch(1, 1, 0, SubmitOptions::blocking()).map(drop)?)
}

fn some_queues_stay_direct(t: &Fixture) -> Outcome {
    use QueueFlags as Flags;
    let batched = [Flags::PROFILING, Flags::USE_DEFAULT_STREAM, Flags::OUT_OF_ORDER].map(|it| it | Flags::BATCHED);
    let mut queues: Vec<_> = batched
        .into_iter()
        .chain([Flags::IMMEDIATE, Flags::BATCHED])
        .map(|it| t.new_queue(it))
        .collect::<Result<_>>()?;
    let native = queues[4].native()?;
    let borrowed = urox_common::Ownership::Borrowed;
    // SAFETY: the stream's own queue is dropped after this one.
    queues.insert(0, unsafe { Queue::from_native(&t.context, &t.device, native, Flags::BATCHED, borrowed) }?);
    let nothing = t.kernel("nothing")?;
    for queue in &queues {
        queue.set_batch_delay(Duration::from_secs(600));
        let before = t.probe.calls();
        (0..10).try_for_each(|_| t.launch(queue, &nothing, 1, &[], SubmitOptions::default()).map(drop))?;
        assert_eq!(t.probe.calls().since(&before).of(Call::Enqueue), 10, "{:?}", queue.flags());
        queue.finish()?;
    }
    Ok(())
}

fn a_stream_that_never_repeats_goes_direct(t: &Fixture) -> Outcome {
    let (mut launcher, mut random) = (Launcher::new(t)?, t.random());
    (0..6400).try_for_each(|value| launcher.launch(random.below(2), 1, value, SubmitOptions::default()).map(drop))?;
    let counts = launcher.queue.batch_counts()?;
    assert_eq!((counts.gathered, counts.graphs), (128 * BATCH as u64, 0));
    Ok(launcher.check()?)
}

fn the_cache_is_bounded(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    for row in (0..256).flat_map(|row| [row; 3]) {
        (0..LEAD + 8)
            .rev()
            .try_for_each(|bit| launcher.launch(row >> bit & 1, 1, 3, SubmitOptions::default()).map(drop))?;
        launcher.check()?;
        // That is a moment at which a GPU's stock of graphs is refilled.
        t.context.limit_launch_graphs(0);
    }
    assert_eq!((launcher.queue.batch_counts()?.graphs, t.probe.graphs_in_use()), (128, 128));
    Ok(())
}

fn no_graph_runs_a_kernel_that_was_unloaded(t: &Fixture) -> Outcome {
    let mut launcher = Launcher::new(t)?;
    for made in 1..=3 {
        let program = t.build(&t.context, &SUITE)?;
        launcher.kernels = [Kernel::new(&program, "step")?, Kernel::new(&program, "add")?];
        launcher.warm_up(LEAD + 8)?;
        // The driver may well give the new kernels the old ones' handles.
        assert_eq!((launcher.queue.batch_counts()?.graphs, t.probe.graphs_in_use()), (made, 1));
        launcher.kernels = [t.kernel("step")?, t.kernel("add")?];
    }
    Ok(())
}

fn the_environment_chooses_for_queues_without_a_flag(t: &Fixture) -> Outcome {
    t.need(Capabilities::BATCHING)?;
    t.need_no_profiler()?;
    let Some(mode) = t.role() else {
        let run = |mode| t.run_child(t.child(mode).env("UROX_SUBMIT", mode)).map(drop);
        return run("batched").and_then(|()| run("direct"));
    };
    let mut launcher = Launcher::with(t, QueueFlags::empty())?;
    launcher.queue.set_batch_delay(Duration::from_secs(600));
    launcher.burst(LEAD + 3, 0)?;
    assert_eq!(launcher.queue.batch_counts()?.gathered, if mode == "batched" { 3 } else { 0 });
    Ok(launcher.check()?)
}

fn exit_sends_the_gathered_launches(t: &Fixture) -> Outcome {
    static PROBE: std::sync::OnceLock<(crate::Probe, u64)> = std::sync::OnceLock::new();
    t.need(Capabilities::BATCHING)?;
    t.need_no_profiler()?;
    if t.role().is_none() {
        let output = t.child("leaver").output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains("sent at exit: 3"), "{said}");
        return Ok(());
    }
    // Hooks run latest first, so this one comes after the core's.
    urox_common::lifecycle::at_exit(|| {
        PROBE.get().inspect(|(probe, sent)| eprintln!("sent at exit: {}", probe.calls().of(Call::Enqueue) - sent));
    });
    let mut launcher = Launcher::new(t)?;
    launcher.gather()?;
    PROBE.get_or_init(|| (t.probe.clone(), t.probe.calls().of(Call::Enqueue)));
    std::process::exit(0)
}

tests![
    a_steady_stream_only_updates_and_replays,
    an_unchanged_node_is_not_updated,
    a_lone_launch_goes_at_once,
    whatever_could_tell_sends_the_gathered_launches,
    a_free_covers_the_gathered_launches_and_does_not_cut_them,
    a_command_of_another_kind_keeps_its_place,
    the_timer_sends_what_nothing_else_does,
    a_full_batch_goes_without_waiting_for_the_timer,
    a_held_event_does_not_wait_for_later_launches,
    an_event_that_was_let_go_does_not_cut_a_batch,
    a_graph_that_fails_loses_no_launch,
    a_refused_launch_is_reported_once_by_the_next_wait,
    a_refused_launch_fails_its_event_for_every_asker,
    some_queues_stay_direct,
    a_stream_that_never_repeats_goes_direct,
    the_cache_is_bounded,
    no_graph_runs_a_kernel_that_was_unloaded,
    the_environment_chooses_for_queues_without_a_flag,
    exit_sends_the_gathered_launches,
];
