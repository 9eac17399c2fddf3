//! The suite on a driver from outside: the one of the `urox` crate's example `own_adapter`.

#[path = "../../urox/examples/own_adapter/heap.rs"]
mod heap;

use heap::Heap;
use urox::Adapter;

urox_conformance::conformance_main!(
    Heap::NAME,
    Heap::open,
    "events::only_a_timestamp_has_times_on_a_plain_queue@rust" => "the heap has no clock",
    "native_handles::a_vendors_stream_is_destroyed_only_if_it_was_handed_over" => "its streams share one handle",
);
