//! Launch graphs: a launch that keeps coming is sent as a graph of one node.
//!
//! On an H100 that costs the driver half of a plain launch, even with new arguments, and the kernel
//! starts sooner. Nothing is held back. A new grid would undo the gain, so a graph serves one kernel
//! with one geometry, on one stream: the driver orders the runs of a graph, whichever streams they are on.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::iter::once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use super::Stream;
use super::replay::{Replay, Unloads, mix};
use crate::driver::{Capabilities, Command, Launch};
use crate::{Device, Result, intake, log, settings};

/// A launch gets its graph when it comes this often. Making one costs what a dozen runs save.
const SIGHTINGS: u32 = 32;
/// The most graphs of a device, unless the user says otherwise. Each takes about 112 KiB of its memory.
const USUAL_LIMIT: usize = 512;
const MOST_ON_A_STREAM: usize = 128;
/// How many launches without a graph are counted.
const MOST_CANDIDATES: usize = 512;
/// A graph makes room for another only after this many launches without it. So a stream with more
/// kinds of launch than there is room for keeps the graphs that it has.
const IDLE_LAUNCHES: u64 = 1 << 16;
/// The driver launches graphs one at a time, but plain launches partly in parallel. So those are
/// faster while more threads than this are launching.
const MOST_LAUNCHING_THREADS: usize = 2;
/// Having met such a crowd, a stream sends this many launches plainly. A mixture is slower than either way.
const LAUNCHES_AFTER_CROWD: u32 = 64;

/// How many launch graphs the streams of one device in one context have, and may have.
pub(crate) struct Allowance {
    limit: AtomicUsize,
    used: AtomicUsize,
    /// The threads that are giving the driver a launch.
    launching: AtomicUsize,
}

impl Allowance {
    pub(super) fn new(device: &Device) -> Arc<Self> {
        static SET: LazyLock<Option<usize>> =
            LazyLock::new(|| settings::read("UROX_LAUNCH_GRAPHS", settings::parse_count));
        let allowance = Self { limit: AtomicUsize::new(0), used: AtomicUsize::new(0), launching: AtomicUsize::new(0) };
        let usual = if device.has(Capabilities::FAST_GRAPH_LAUNCH) { USUAL_LIMIT } else { 0 };
        allowance.set_limit(device, SET.unwrap_or(usual));
        Arc::new(allowance)
    }

    pub(super) fn set_limit(&self, device: &Device, limit: usize) {
        self.limit.store(if device.has(Capabilities::BATCHING) { limit } else { 0 }, Ordering::Relaxed);
    }

    #[inline]
    fn limit(&self) -> usize {
        self.limit.load(Ordering::Relaxed)
    }

    fn take(self: &Arc<Self>) -> Option<Share> {
        let one_more = |used| (used < self.limit()).then_some(used + 1);
        self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).ok().map(|_| Share(self.clone()))
    }
}

/// One graph's part of an allowance.
struct Share(Arc<Allowance>);

impl Drop for Share {
    fn drop(&mut self) {
        self.0.used.fetch_sub(1, Ordering::Relaxed);
    }
}

struct Repeat {
    replay: Replay,
    last_launch: u64,
    _share: Share,
}

/// One stream's launch graphs.
pub(super) struct Repeats {
    allowance: Arc<Allowance>,
    graphs: HashMap<u64, Repeat, BuildHasherDefault<Mixed>>,
    /// How often each launch without a graph has come.
    candidates: HashMap<u64, u32, BuildHasherDefault<Mixed>>,
    /// Graphs that must not run again, until their last run has ended.
    retired: Vec<Repeat>,
    launches: u64,
    /// How many more launches go plainly.
    crowded: u32,
    unloads: Unloads,
}

impl Repeats {
    pub(super) fn new(allowance: Arc<Allowance>) -> Self {
        let (graphs, candidates, unloads) = Default::default();
        Self { allowance, graphs, candidates, retired: Vec::new(), launches: 0, crowded: 0, unloads }
    }

    /// Gives the driver a launch, which has the position `end`.
    #[inline(always)]
    pub(super) fn send(&mut self, stream: &Stream, launch: &Launch<'_>, end: u64) -> Result<()> {
        let plainly = || stream.native.enqueue(&Command::Launch(*launch));
        if self.allowance.limit() == 0 {
            return plainly();
        }
        let others = self.allowance.launching.fetch_add(1, Ordering::Relaxed);
        self.crowded =
            if others < MOST_LAUNCHING_THREADS { self.crowded.saturating_sub(1) } else { LAUNCHES_AFTER_CROWD };
        let sent = if self.crowded == 0 && self.replay(stream, launch, end) { Ok(()) } else { plainly() };
        self.allowance.launching.fetch_sub(1, Ordering::Relaxed);
        sent
    }

    #[inline]
    fn replay(&mut self, stream: &Stream, launch: &Launch<'_>, end: u64) -> bool {
        // An update can change neither of the first two. Others may be capturing a shared stream,
        // and a profiler's user wants to see kernels.
        if launch.cooperative || launch.cluster.is_some() || stream.is_shared() || intake::is_profiled() {
            return false;
        }
        if self.unloads.has_news() {
            self.retired.extend(self.graphs.drain().map(|(_, repeat)| repeat));
        }
        self.launches += 1;
        let key = key_of(launch);
        let Some(repeat) = self.graphs.get_mut(&key) else {
            self.note_candidate(stream, key, launch);
            return false;
        };
        if !repeat.replay.functions().eq(once(launch.function)) {
            return false;
        }
        repeat.last_launch = self.launches;
        let Err(error) = repeat.replay.run(stream, once(*launch), end) else { return true };
        log!(Debug, "a launch goes plainly, since its graph failed: {error}");
        self.retired.extend(self.graphs.remove(&key));
        false
    }

    #[inline(never)]
    fn note_candidate(&mut self, stream: &Stream, key: u64, launch: &Launch<'_>) {
        if self.candidates.len() >= MOST_CANDIDATES {
            // The frequent ones survive a crowd of launches that never come again.
            let mean = self.candidates.values().sum::<u32>() / MOST_CANDIDATES as u32;
            self.candidates.retain(|_, sightings| *sightings > mean);
        }
        let sightings = self.candidates.entry(key).or_default();
        *sightings += 1;
        if *sightings == SIGHTINGS {
            self.candidates.remove(&key);
            self.make_graph(stream, key, launch);
        }
    }

    #[cold]
    fn make_graph(&mut self, stream: &Stream, key: u64, launch: &Launch<'_>) {
        let launches = self.launches;
        self.retired.retain(|repeat| !repeat.replay.has_ended(stream));
        self.graphs
            .retain(|_, repeat| launches - repeat.last_launch < IDLE_LAUNCHES || !repeat.replay.has_ended(stream));
        if self.graphs.len() + self.retired.len() >= MOST_ON_A_STREAM {
            return;
        }
        let Some(share) = self.allowance.take() else { return };
        match Replay::new(stream, once(*launch)) {
            Ok(replay) => _ = self.graphs.insert(key, Repeat { replay, last_launch: launches, _share: share }),
            Err(error) => log!(Debug, "a launch got no graph: {error}"),
        }
    }
}

/// Two launches with one key share a graph, if their function is the same. That costs only time.
#[inline]
fn key_of(launch: &Launch<'_>) -> u64 {
    let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let ([gx, gy, gz], [x, y, z]) = (launch.groups, launch.group_size);
    let words = [launch.function.handle as u64, pair(gy, gx), pair(gz, launch.local_bytes), pair(y << 16 ^ z, x)];
    words.into_iter().fold(0, mix)
}

/// Hashes keys that are well mixed already, in their upper half.
#[derive(Default)]
struct Mixed(u64);

impl Hasher for Mixed {
    fn finish(&self) -> u64 {
        self.0 ^ self.0 >> 32
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |key, &byte| mix(key, byte.into()));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }
}
