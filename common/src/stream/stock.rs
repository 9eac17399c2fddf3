//! Graphs that are made ahead of their use.
//!
//! Instantiating a graph may wait for the whole device, but giving its nodes other kernels does not.

use super::replay::Replay;
use crate::base::sync::Mutex;
use crate::base::sync::atomic::{AtomicBool, Ordering};
use crate::driver::{Launch, Parameter, RawFunction};
use crate::{Device, log};

/// How many launches a graph can have, longest first.
pub(super) const LENGTHS: [usize; 6] = [48, 32, 16, 8, 4, 1];
/// How many of each length are made at first. On an H100 one takes 14 to 155 us, and 96 to 256 KiB.
const FIRST_COUNTS: [usize; 6] = [16, 8, 8, 8, 8, 64];
/// A length that ran out is stocked twice as well, up to this many times its first count.
const MOST_GROWTH: usize = 4;

/// The parameters of the kernel `urox_fill`: to, width, length and pattern. For rows it also has rows and pitch.
pub(crate) const FILL_PARAMETERS: [Parameter; 6] = [
    Parameter { offset: 0, bytes: 8 },
    Parameter { offset: 8, bytes: 8 },
    Parameter { offset: 16, bytes: 4 },
    Parameter { offset: 20, bytes: 256 },
    Parameter { offset: 280, bytes: 8 },
    Parameter { offset: 288, bytes: 8 },
];

/// What graphs are wanted for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Launches,
    Batches,
    /// A queue that batches may be made later, when no graph can be.
    FirstBatches,
}

#[derive(Default)]
pub(super) struct Stock {
    /// One for each of `LENGTHS`.
    shelves: Mutex<[Shelf; 6]>,
    is_short: AtomicBool,
}

#[derive(Default)]
struct Shelf {
    graphs: Vec<Replay>,
    wanted: usize,
    has_run_out: bool,
}

impl Stock {
    /// Has the next refill make graphs.
    pub(super) fn order(&self, purpose: Purpose) {
        for (index, shelf) in self.shelves.lock().iter_mut().enumerate() {
            let wanted = match (purpose, LENGTHS[index]) {
                (Purpose::Launches, 1) | (Purpose::Batches, 2..) => FIRST_COUNTS[index],
                (Purpose::FirstBatches, 2..) => FIRST_COUNTS[index] / 4,
                _ => 0,
            };
            if wanted > shelf.wanted {
                shelf.wanted = wanted;
                self.is_short.store(true, Ordering::Relaxed);
            }
        }
    }

    #[inline]
    pub(super) fn is_short(&self) -> bool {
        self.is_short.load(Ordering::Relaxed)
    }

    pub(super) fn take(&self, length: usize) -> Option<Replay> {
        let shelf = &mut self.shelves.lock()[LENGTHS.iter().position(|&own| own == length)?];
        if shelf.graphs.is_empty() {
            shelf.has_run_out = true;
            self.is_short.store(true, Ordering::Relaxed);
        }
        shelf.graphs.pop()
    }

    /// Gives the graphs' memory back, and says whether there were any.
    pub(super) fn clear(&self) -> bool {
        let graphs = self.shelves.lock().each_mut().map(|shelf| std::mem::take(&mut shelf.graphs));
        graphs.iter().any(|graphs| !graphs.is_empty())
    }

    /// The device is idle.
    pub(super) fn refill(&self, device: &Device, placeholder: Option<RawFunction>) {
        self.is_short.store(false, Ordering::Relaxed);
        let Some(function) = placeholder else { return };
        let launch = Launch {
            function,
            groups: [1; 3],
            group_size: [1; 3],
            local_bytes: 0,
            arguments: &[0; 276],
            parameters: &FILL_PARAMETERS[..4],
            cooperative: false,
            cluster: None,
        };
        for (index, length) in LENGTHS.into_iter().enumerate() {
            let mut shelves = self.shelves.lock();
            let shelf = &mut shelves[index];
            if std::mem::take(&mut shelf.has_run_out) {
                shelf.wanted = (2 * shelf.wanted).clamp(FIRST_COUNTS[index], MOST_GROWTH * FIRST_COUNTS[index]);
            }
            let missing = shelf.wanted.saturating_sub(shelf.graphs.len());
            drop(shelves);
            for _ in 0..missing {
                match Replay::new(device, std::iter::repeat_n(launch, length)) {
                    Ok(graph) => self.shelves.lock()[index].graphs.push(graph),
                    Err(error) => return log!(Debug, "no more graphs could be made: {error}"),
                }
            }
        }
    }
}
