//! The cases, written once for every runtime.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::model::{self, BUMP, RESIDUAL, Step, WORDS};
use crate::runtimes::{Events, Lane, Runtime};

/// Timed rounds, after one to warm up.
const ROUNDS: usize = 7;
const LAUNCHES: usize = 4000;
const ALL_LAUNCHES: usize = (ROUNDS + 1) * LAUNCHES;

/// Runs the chosen cases, or all, and prints `name value us` for each, as the SYCL benchmark does.
pub fn run(runtime: &impl Runtime, chosen: &[String]) -> Result<()> {
    let bumps = vec![BUMP; ALL_LAUNCHES];
    let case = |name: &str, body: &dyn Fn() -> Result<f64>| -> Result<()> {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            println!("{name:22} {:10.3} us", body().map_err(|error| error.context(name.to_owned()))? * 1e6);
        }
        Ok(())
    };
    case("launch_no_event", &|| stream(runtime, &bumps, Events::None))?;
    case("launch_event", &|| stream(runtime, &bumps, Events::Dropped))?;
    case("launch_held_event", &|| stream(runtime, &bumps, Events::Held))?;
    case("launch_and_wait", &|| stream(runtime, &bumps[..ALL_LAUNCHES / 4], Events::Awaited))?;
    case("mixed_stream", &|| stream(runtime, &model::mixed(ALL_LAUNCHES, true), Events::None))?;
    case("mixed_at_random", &|| stream(runtime, &model::mixed(ALL_LAUNCHES, false), Events::None))?;
    case("solver", &|| solver(runtime))?;
    case("short_bursts", &|| bursts(runtime, 12, Duration::ZERO))?;
    case("slow_caller", &|| bursts(runtime, 8, Duration::from_micros(5)))?;
    [1, 2, 4, 8, 16].into_iter().try_for_each(|count| case(&format!("threads_{count}"), &|| threads(runtime, count)))
}

fn median_seconds(mut round: impl FnMut() -> Result<()>) -> Result<f64> {
    round()?;
    let timed = |_| {
        let start = Instant::now();
        round().map(|()| start.elapsed().as_secs_f64())
    };
    let mut times = (0..ROUNDS).map(timed).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

/// Fails unless the lane's block is what these steps give when they run that many times.
fn check(lane: &mut impl Lane, steps: &[Step], times: usize) -> Result<()> {
    let mut words = vec![0; WORDS];
    lane.read(0, &mut words)?;
    ensure!(words == model::expected(std::iter::repeat_n(steps, times).flatten()), "the result is wrong");
    Ok(())
}

fn send(lane: &mut impl Lane, steps: &[Step], events: Events) -> Result<()> {
    steps.iter().try_for_each(|step| lane.launch(step, events))?;
    lane.finish()
}

/// Each round takes its own part of the steps.
fn stream(runtime: &impl Runtime, steps: &[Step], events: Events) -> Result<f64> {
    let (mut lane, length) = (runtime.lane()?, steps.len() / (ROUNDS + 1));
    let mut rounds = steps.chunks(length);
    let seconds = median_seconds(|| send(&mut lane, rounds.next().unwrap_or_default(), events))?;
    check(&mut lane, steps, 1).map(|()| seconds / length as f64)
}

/// Reads a residual back after every five launches.
fn solver(runtime: &impl Runtime) -> Result<f64> {
    let (mut lane, iteration) = (runtime.lane()?, model::solver_steps());
    let steps = iteration.repeat(200);
    let seconds = median_seconds(|| {
        steps.chunks(iteration.len()).try_for_each(|steps| {
            steps.iter().try_for_each(|step| lane.launch(step, Events::None))?;
            lane.read(RESIDUAL, &mut [0])
        })
    })?;
    check(&mut lane, &steps, ROUNDS + 1).map(|()| seconds / steps.len() as f64)
}

/// Waits after every `length` launches, and spends `thought` on the host before each.
fn bursts(runtime: &impl Runtime, length: usize, thought: Duration) -> Result<f64> {
    let (mut lane, steps) = (runtime.lane()?, model::mixed(1200, true));
    let seconds = median_seconds(|| {
        steps.chunks(length).try_for_each(|steps| {
            for step in steps {
                let start = Instant::now();
                while start.elapsed() < thought {}
                lane.launch(step, Events::None)?;
            }
            lane.finish()
        })
    })?;
    check(&mut lane, &steps, ROUNDS + 1).map(|()| seconds / steps.len() as f64)
}

/// Threads that each feed a queue of their own.
fn threads<R: Runtime>(runtime: &R, count: usize) -> Result<f64> {
    let steps = vec![BUMP; 2 * LAUNCHES / count];
    let mut lanes = (0..count).map(|_| runtime.lane()).collect::<Result<Vec<_>>>()?;
    let barrier = Barrier::new(count + 1);
    let seconds = std::thread::scope(|scope| {
        let feed = |lane: &mut R::Lane| {
            // A thread that failed still meets the others, or they would wait for ever.
            let round = |_| {
                barrier.wait();
                let sent = send(lane, &steps, Events::None);
                barrier.wait();
                sent
            };
            (0..=ROUNDS).map(round).collect::<Vec<_>>()
        };
        let feeders: Vec<_> = lanes.iter_mut().map(|lane| scope.spawn(move || feed(lane))).collect();
        let seconds = median_seconds(|| {
            barrier.wait();
            barrier.wait();
            Ok(())
        });
        feeders
            .into_iter()
            .flat_map(|feeder| feeder.join().expect("a feeder does not panic"))
            .collect::<Result<()>>()
            .and(seconds)
    })?;
    lanes
        .iter_mut()
        .try_for_each(|lane| check(lane, &steps, ROUNDS + 1))
        .map(|()| seconds / (count * steps.len()) as f64)
}
