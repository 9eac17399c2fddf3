//! What the release promised, held against the frozen files of `conformance/released/`.
//! Its Rust programs are a package of their own there, which `cargo test` builds and runs.

mod c_library;
mod command;

use std::path::PathBuf;

use super::Check;
use crate::files;

pub fn checks() -> Vec<Check> {
    vec![
        Check::new("released: its C and C++ clients run, with its header and with today's", c_library::clients),
        Check::new("released: its header's values, layouts and signatures are today's", c_library::header),
        Check::new("released: its symbols are exported", c_library::symbols),
        Check::new("released: the command takes its flags", command::flags),
        Check::new("released: its variables are read", command::variables),
        Check::new("released: its trace is summed up", command::stored_trace),
        Check::new("released: a cache of its CPU kernels does no harm", command::stored_cpu_cache),
    ]
}

fn frozen(file: &str) -> PathBuf {
    files::root().join("conformance/released").join(file)
}
