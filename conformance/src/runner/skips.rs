//! Which skips are expected. Any other fails, or a broken set-up would pass by running nothing.

use urox_common::driver::{Capabilities, Support};
use urox_common::settings;

use super::Options;
use crate::Adapter;
use crate::support::Needs;

/// What a run lacks only if its user chose so.
const BY_CHOICE: [&str; 2] = ["pooling, which", "a process with no profiler"];

/// Whether a test of this adapter may be skipped with this text.
pub(super) fn is_expected(adapter: Adapter, options: &Options, text: &str) -> bool {
    let is_in = |texts: &[String]| texts.iter().any(|part| text.contains(part));
    if is_in(&options.forbid_skip) {
        return false;
    }
    let Some(expected) = adapter.expected_skips.filter(|_| !is_in(&options.allow_skip)) else { return true };
    // A child process may print more before its reason.
    let Some(missing) = text.lines().last().and_then(|line| line.strip_prefix("needs ")) else { return false };
    let is_listed = expected.iter().map(|(start, _)| start).chain(&BY_CHOICE).any(|start| missing.starts_with(start));
    let chose_one_device = adapter.name == urox_cpu::NAME && settings::count("UROX_CPU_DEVICES") == Some(1);
    is_listed
        || (chose_one_device && missing == "a second device")
        || Capabilities::from_name(missing).is_some_and(|capability| !is_promised(adapter, capability))
}

/// Whether the adapter is one of ours, and declares that all its devices have the capability.
fn is_promised(adapter: Adapter, capability: Capabilities) -> bool {
    [urox_cuda::NAME, urox_hip::NAME, urox_cpu::NAME].contains(&adapter.name)
        && matches!(Needs::Device(capability).support_in(adapter.name), Some(Support::Always))
}
