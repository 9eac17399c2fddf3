//! What the release promised to those who type commands, set variables and keep files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::frozen;
use crate::build::CPU_ADAPTER;
use crate::clients::RELEASES;
use crate::process::{Run, under_test};
use crate::{files, tools};

const DEMO: &str = "demo --size 16";
const CORRECT: &str = "the answer is correct";

/// The command, in a scratch folder that also holds its cache.
fn urox(prefix: &Path, folder: &Path, arguments: &str) -> Command {
    let mut command = under_test(prefix.join("bin/urox"));
    command.args(arguments.split(' ')).current_dir(folder);
    command.env("UROX_CACHE_DIR", folder.join("cache")).env("UROX_DEVICE", "cpu").env_remove("UROX_LOG");
    command
}

/// All that the command prints, whatever its status.
fn printed_by(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn prints(command: &mut Command, expected: &str) -> Result<()> {
    let printed = printed_by(command)?;
    ensure!(printed.contains(expected), "expected {expected:?} from {command:?}, and got:\n{printed}");
    Ok(())
}

/// The rows of a frozen table, whose cells are parted by " | ".
fn rows(file: &str) -> Result<Vec<Vec<String>>> {
    let text = fs::read_to_string(frozen(file))?;
    let rows = text.lines().filter(|line| !line.starts_with('#'));
    Ok(rows.map(|row| row.split(" | ").map(String::from).collect()).collect())
}

pub fn flags(prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    for profiler in ["nsys", "ncu", "rocprofv3"] {
        let stand_in = scratch.path().join(profiler);
        files::write(&stand_in, format!("#!/bin/sh\necho {profiler} \"$@\"\n"))?;
        fs::set_permissions(stand_in, fs::Permissions::from_mode(0o755))?;
    }
    let path = format!("{}:{}", scratch.path().display(), std::env::var("PATH")?);
    for row in rows("commands.txt")? {
        prints(urox(prefix, scratch.path(), &row[0]).env("PATH", &path), &row[1])?;
    }
    Ok(())
}

pub fn variables(prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    for row in rows("variables.txt")? {
        let (name, good_values) = (&row[0], &row[1..]);
        prints(urox(prefix, folder, DEMO).env(name, "nonsense"), &format!("{name}=\"nonsense\""))?;
        for value in good_values {
            let printed = urox(prefix, folder, DEMO).env(name, value).capture()?;
            ensure!(printed.shows(CORRECT)?.stderr.is_empty(), "{name}={value} gave: {}", printed.stderr);
        }
    }
    for (level, warns) in [("debug", true), ("info", true), ("warn", true), ("error", false), ("off", false)] {
        let printed = printed_by(urox(prefix, folder, DEMO).envs([("UROX_LOG", level), ("UROX_SUBMIT", "?")]))?;
        ensure!(printed.contains("UROX_SUBMIT") == warns && !printed.contains("UROX_LOG"), "at {level}: {printed}");
    }
    places(prefix, folder)?;
    forced_layout(prefix)
}

/// The variables that name a file or a folder.
fn places(prefix: &Path, folder: &Path) -> Result<()> {
    for (name, value, made) in [
        ("UROX_TRACE", "trace.json", "trace.json"),
        ("UROX_CACHE_DIR", "chosen", "chosen"),
        ("XDG_CACHE_HOME", "caches", "caches/urox/kernels"),
    ] {
        urox(prefix, folder, DEMO)
            .env_remove("UROX_CACHE_DIR")
            .env("HOME", folder)
            .env(name, folder.join(value))
            .capture()?;
        ensure!(folder.join(made).exists(), "with {name} set, there is no {made}");
    }
    prints(urox(prefix, folder, DEMO).env("CXX", "no-such-compiler"), "no-such-compiler")?;
    for name in ["ROCM_PATH", "HIP_PATH"] {
        // Where the system has a ROCm, no failure lists the paths that were tried.
        let printed = printed_by(urox(prefix, folder, "devices").env(name, "/no-such-rocm"))?;
        ensure!(printed.contains("/no-such-rocm/") || !printed.contains("libamdhip64"), "{name} is unread: {printed}");
    }
    Ok(())
}

fn forced_layout(prefix: &Path) -> Result<()> {
    let client = |layout| -> Result<Command> {
        let mut command = under_test(RELEASES[0].client("launch")?);
        command.arg("cpu").env("LD_LIBRARY_PATH", tools::ONEAPI.install()?.join("lib"));
        command.env("UR_ADAPTERS_FORCE_LOAD", prefix.join(CPU_ADAPTER)).env("UROX_ONEAPI", layout);
        Ok(command)
    };
    prints(&mut client("2025.3")?, "the result is right")?;
    // The refusal lists the names that it takes.
    let refusal = printed_by(&mut client("nonsense")?)?;
    for layout in ["2025.3", "open-2025", "2026.0", "2026.1.2", "2026.2"] {
        ensure!(refusal.split([' ', ',', '\n']).any(|word| word == layout), "{layout} is not named in: {refusal}");
    }
    Ok(())
}

pub fn stored_trace(prefix: &Path) -> Result<()> {
    let printed = under_test(prefix.join("bin/urox")).arg("summary").arg(frozen("stored/trace.json")).capture()?;
    for fact in ["75 calls (0 failed)", "14 commands", "8.73 ms", "310.30 us", "demo_multiply", "239.23 us"] {
        printed.shows(fact)?;
    }
    Ok(())
}

/// The entry is the demo's. It is used, or compiled again, as the compiler's identity decides.
pub fn stored_cpu_cache(prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    for entry in fs::read_dir(frozen("stored/cpu_cache"))? {
        let entry = entry?;
        files::copy(&entry.path(), &scratch.path().join("cache").join(entry.file_name()))?;
    }
    let printed = urox(prefix, scratch.path(), DEMO).capture()?;
    ensure!(printed.shows(CORRECT)?.stderr.is_empty(), "the old cache gave: {}", printed.stderr);
    Ok(())
}
