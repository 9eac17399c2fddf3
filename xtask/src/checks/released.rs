//! What the release promised to C programs, held against the frozen files of `conformance/released/`.
//! Its Rust programs are a package of their own there, which `cargo test` builds and runs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::Check;
use crate::build::{CPU_ADAPTER, CUDA_ADAPTER, HIP_ADAPTER};
use crate::files;
use crate::process::{Run, under_test};

pub fn checks() -> Vec<Check> {
    vec![
        Check::new("released: its C and C++ clients run, with its header and with today's", clients),
        Check::new("released: its symbols are exported", symbols),
    ]
}

fn frozen(file: &str) -> PathBuf {
    files::root().join("conformance/released").join(file)
}

/// Its own header stands for a program that was built then, and today's for one that is built again.
fn clients(prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("client");
    for include in [frozen("include"), prefix.join("include")] {
        for (compiler, language, source, expected) in [
            ("cc", "-std=c11", "c/launch.c", "the result is right"),
            ("cc", "-std=c11", "c/trace.c", ""),
            ("c++", "-std=c++17", "c/front_end/main.cpp", "the result is right"),
        ] {
            Command::new(compiler)
                .args([language, "-Wall", "-Wextra", "-Werror", "-Wno-deprecated-declarations", "-I"])
                .args([&include, &frozen(source), &prefix.join("lib/liburox.so.0")])
                .arg("-o")
                .arg(&program)
                .capture()?;
            let mut client = under_test(&program);
            client.arg("cpu").current_dir(&scratch).env("LD_LIBRARY_PATH", prefix.join("lib"));
            client.capture()?.shows(expected)?;
        }
    }
    Ok(())
}

fn symbols(prefix: &Path) -> Result<()> {
    for (library, list) in [
        ("lib/liburox.so.0", "symbols/liburox.txt"),
        (CPU_ADAPTER, "symbols/adapter.txt"),
        (CUDA_ADAPTER, "symbols/adapter.txt"),
        (HIP_ADAPTER, "symbols/adapter.txt"),
    ] {
        let mut nm = Command::new("nm");
        let printed = nm.args(["--dynamic", "--defined-only", "--format=just-symbols"]).arg(prefix.join(library));
        let printed = printed.capture()?.stdout;
        let exported: HashSet<_> = printed.lines().collect();
        let released = fs::read_to_string(frozen(list))?;
        let lost: Vec<_> = released.lines().filter(|symbol| !exported.contains(symbol)).collect();
        ensure!(lost.is_empty(), "{library} has lost {}", lost.join(", "));
    }
    Ok(())
}
