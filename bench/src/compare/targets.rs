//! The ratios that urox aims for.

#[derive(Clone, Copy)]
pub enum Bound {
    AtMost(f64),
    AtLeast(f64),
    /// At most one, give or take the two spreads.
    NoSlower,
}

use Bound::{AtLeast, AtMost, NoSlower};

/// Through SYCL, against the peer.
const SYCL: [(&str, Bound); 26] = [
    ("first_kernel", NoSlower),
    ("launch_no_event", AtMost(0.65)),
    ("launch_event", AtMost(0.65)),
    ("launch_profiled", AtMost(0.65)),
    ("launch_and_wait", AtMost(0.85)),
    ("unordered_chain", AtMost(0.75)),
    ("unordered_barriers", AtMost(0.5)),
    ("buffer_chain", AtMost(0.85)),
    ("four_threads", AtMost(0.65)),
    ("graph_replay", AtMost(1.02)),
    ("queue_lifetime", AtMost(0.65)),
    ("alloc_device_4k", AtMost(0.02)),
    ("alloc_device_64m", AtMost(0.06)),
    ("alloc_host_1m", AtMost(0.01)),
    ("scratch_step", AtMost(0.25)),
    ("fill_4_bytes", AtLeast(0.98)),
    ("fill_8_bytes", AtLeast(180.0)),
    ("fill_24_bytes", AtLeast(250.0)),
    ("to_device_pinned", AtLeast(0.97)),
    ("to_device_pageable", AtLeast(4.0)),
    ("to_host_pageable", AtLeast(2.0)),
    ("first_100_launches", AtMost(0.9)),
    ("launch_4k_arguments", AtMost(1.02)),
    ("first_use_of_16m_blocks", AtMost(1.05)),
    ("alloc_4k_beside_another", AtMost(0.25)),
    ("to_host_on_one_core", AtLeast(0.95)),
];

/// A case, a contender, the contender that it is measured against, and the bound on their ratio.
pub type Target = (&'static str, &'static str, &'static str, Bound);

pub fn all() -> impl Iterator<Item = Target> {
    SYCL.into_iter().map(|(case, bound)| (case, "sycl", "sycl-peer", bound)).chain([
        ("launch_no_event", "c", "driver", AtMost(1.03)),
        ("launch_event", "c", "driver", AtMost(1.05)),
        ("launch_held_event", "c", "driver", AtMost(1.05)),
        ("threads_4", "c", "driver", AtMost(1.15)),
        ("mixed_stream", "c-batched", "driver", AtMost(0.5)),
        ("mixed_stream", "sycl-batched", "sycl-peer", AtMost(0.5)),
    ])
}

impl Bound {
    pub fn is_met(self, ratio: f64, noise: f64) -> bool {
        match self {
            AtMost(most) => ratio <= most,
            AtLeast(least) => ratio >= least,
            NoSlower => ratio <= 1.0 + noise,
        }
    }
}

impl std::fmt::Display for Bound {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            AtMost(most) => write!(formatter, "at most {most}"),
            AtLeast(least) => write!(formatter, "at least {least}"),
            NoSlower => write!(formatter, "1, within the spread"),
        }
    }
}
