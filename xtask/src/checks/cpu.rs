//! The CPU adapter through `liburox`. Each case of `cpu_checks.c` has a process of its own.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::Check;
use crate::clients::source;
use crate::process::{Run, under_test};

pub fn checks() -> Vec<Check> {
    vec![Check::new("cpu: faults, barriers, builds and resources, from C", cases)]
}

fn cases(prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("cpu_checks");
    Command::new("cc")
        .arg("-I")
        .args([prefix.join("include"), source("cpu_checks.c"), prefix.join("lib/liburox.so.0")])
        .arg("-o")
        .arg(&program)
        .capture()?;
    let run = |name: Option<&str>| {
        // One case is about the kernel cache, so that must be on whatever the developer has set.
        let mut command = under_test(&program);
        command
            .args(name)
            .env("LD_LIBRARY_PATH", prefix.join("lib"))
            .env("UROX_CACHE_DIR", scratch.path().join("cache"));
        command.capture()
    };
    let names = run(None)?.stdout;
    ensure!(!names.is_empty(), "the client lists no case");
    let mut failures = Vec::new();
    for name in names.lines() {
        if let Err(error) = run(Some(name)) {
            failures.push(format!("{name}: {error:#}"));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
