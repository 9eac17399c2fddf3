//! Every public path, signature and macro of the release. Most of this test is that it builds.
#![allow(unused, unsafe_op_in_unsafe_fn, drop_bounds)]

mod macros;

use urox::raw;

struct Least;
struct Most;

include!("items.rs");
