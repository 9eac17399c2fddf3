//! The HIP adapter on AMD's real runtime: over the simulated devices, and with no device.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Check;
use crate::build::HIP_ADAPTER;
use crate::clients::RELEASES;
use crate::hip_sim::{HSA, Installation, Version};
use crate::process::{Printed, Run, cargo, under_test};
use crate::simulators::{self, kernel_sources};
use crate::tools::{self, Unavailable};
use crate::{files, sycl};

const MAX_ADAPTER_LINES: usize = 2500;

pub fn checks() -> Vec<Check> {
    vec![
        Check::new("hip 6, simulated: the adapter alone", |_| adapter_alone(Version::Hip6)),
        Check::new("hip 6, simulated: the conformance suite", |prefix| suite(prefix, Version::Hip6)),
        Check::new("hip 7, simulated: the adapter alone", |_| adapter_alone(Version::Hip7)),
        Check::new("hip 7, simulated: the conformance suite", |prefix| suite(prefix, Version::Hip7)),
        Check::new("hip 7, simulated: a link that lacks libamdhip64.so says so", link_without_its_name),
        Check::new("hip, simulated: the process's own HIP is used, and the hipRTC beside it", loaded_hip),
        Check::new("hip, simulated: the info tables", |_| info_tables()),
        Check::new("hip, simulated: the demo", demo),
        Check::new("hip, simulated: a C client launches a kernel through Intel's loader", c_client),
        Check::new("hip, simulated: sycl-ls lists both devices", sycl_ls),
        Check::new("hip, simulated: a SYCL program copies and fills on both", sycl_without_kernels),
        Check::new("hip, simulated: icpx's amdgcn image loads and its kernel is found", amdgcn_image),
        Check::new("hip: with ROCm and no device, no platform and the reason", no_device),
        Check::new("hip: hipRTC builds every kernel for gfx90a, gfx942 and gfx1100", |_| kernels_build()),
        Check::new("hip: the declarations match ROCm 6", |_| rocm_6_declarations()),
        Check::new("hip: the linked feature builds against HIP 5", |_| linked()),
        Check::new("hip: each GPU adapter is under 2,500 lines", |_| line_counts()),
    ]
}

fn simulated(command: &mut Command) -> Result<Printed> {
    Installation::new()?.apply(command)?.capture()
}

fn adapter_alone(version: Version) -> Result<()> {
    // It is built first, since no program can be linked under the dynamic loader of HIP 7.
    let built =
        cargo().args(["test", "--workspace", "--test=on_devices", "--no-run", "--color=never"]).capture()?.stderr;
    let program = built.rsplit_once("on_devices.rs (").and_then(|(_, rest)| rest.trim_end().strip_suffix(')'));
    let mut test = under_test(files::root().join(program.context("cargo names no test program")?));
    test.arg("--include-ignored");
    tools::ONEAPI.install()?;
    test.env("UROX_TOOLS", tools::folder()?);
    Installation::of(version)?.apply(&mut test)?.capture()?.shows("test result: ok").map(drop)
}

fn info_tables() -> Result<()> {
    simulated(cargo().args(["test", "--workspace", "--test=simulated_hip"]))?.shows("1 passed").map(drop)
}

fn suite(prefix: &Path, version: Version) -> Result<()> {
    let mut command = Command::new(prefix.join("bin/urox-conformance"));
    let lacks_none = ["a second device", "device memory", "peer access", "a link between"];
    command.arg("--adapter=hip").args(lacks_none.map(|what| format!("--forbid-skip={what}")));
    simulators::pass_suite(Installation::of(version)?.apply(&mut command)?)
}

/// The command that runs the suite's test of linking, which compiles too.
fn linking_test(prefix: &Path) -> Command {
    let mut command = Command::new(prefix.join("bin/urox-conformance"));
    command.args(["--adapter=hip", "programs::two_programs_link_unless_a_symbol_is_missing@rust"]);
    command
}

fn link_without_its_name(prefix: &Path) -> Result<()> {
    let (hip, libraries, mut test) = (Installation::of(Version::Hip7)?, tempfile::tempdir()?, linking_test(prefix));
    files::symlink(hip.prefix.join("lib").join(HSA), &libraries.path().join(HSA))?;
    let printed = hip.apply(&mut test)?.env("LD_LIBRARY_PATH", libraries.path()).output()?;
    let printed = String::from_utf8_lossy(&printed.stdout);
    ensure!(printed.contains("HIP under the name libamdhip64.so"), "the cause is not named:\n{printed}");
    Ok(())
}

/// `ROCM_PATH` names another installation, whose libraries load and have none of HIP's functions.
fn loaded_hip(prefix: &Path) -> Result<()> {
    let (hip, decoy, mut test) = (Installation::new()?, tempfile::tempdir()?, linking_test(prefix));
    for name in ["libamdhip64.so.7", "libamdhip64.so.6", "libhiprtc.so.6"] {
        files::symlink(hip.prefix.join("lib/libstdc++.so.6"), &decoy.path().join("lib").join(name))?;
    }
    hip.apply(&mut test)?.env("ROCM_PATH", decoy.path()).env("LD_PRELOAD", hip.prefix.join("lib/libamdhip64.so.6"));
    test.capture()?.shows("1 passed").map(drop)
}

fn demo(prefix: &Path) -> Result<()> {
    simulated(under_test(prefix.join("bin/urox")).arg("demo"))?.shows("Simulated AMD GPU").map(drop)
}

/// A program on Intel's loader, with the HIP adapter alone.
fn on_loader(program: impl AsRef<OsStr>, prefix: &Path) -> Result<Command> {
    let mut command = under_test(program);
    command.env("LD_LIBRARY_PATH", tools::ONEAPI.install()?.join("lib"));
    command.env("UR_ADAPTERS_FORCE_LOAD", prefix.join(HIP_ADAPTER));
    Ok(command)
}

fn c_client(prefix: &Path) -> Result<()> {
    simulated(on_loader(RELEASES[0].client("launch")?, prefix)?.arg("hip"))?.shows("the result is right").map(drop)
}

/// The loader finds the adapter by its name, beside the others.
fn sycl_ls(prefix: &Path) -> Result<()> {
    let mut command = under_test(tools::ONEAPI.install()?.join("bin/sycl-ls"));
    let printed = simulated(command.arg("--verbose").env("UR_ADAPTERS_SEARCH_PATH", prefix.join("lib")))?;
    printed
        .shows("[hip:gpu][hip:0]")?
        .shows("[hip:gpu][hip:1]")?
        .shows("Architecture: amd_gpu_gfx90a")?
        .shows("[opencl:cpu]")?;
    ensure!(!(printed.stdout + &printed.stderr).contains("UR_RESULT_ERROR"), "a query failed");
    Ok(())
}

fn sycl_without_kernels(prefix: &Path) -> Result<()> {
    let program = sycl::program("sycl_without_kernels", &["-O0"])?;
    simulated(&mut on_loader(program, prefix)?)?.shows(" passed, 0 failed").map(drop)
}

fn amdgcn_image(prefix: &Path) -> Result<()> {
    // The kernel calls nothing in ROCm's device libraries, which this ROCm does not have as files.
    let flags = ["-fsycl-targets=amdgcn-amd-amdhsa", "-Xsycl-target-backend", "--offload-arch=gfx90a", "-nogpulib"];
    simulated(&mut on_loader(sycl::program("sycl_kernel_image", &flags)?, prefix)?)?.shows("1 passed").map(drop)
}

fn no_device(prefix: &Path) -> Result<()> {
    let rocm = tools::ROCM.install()?;
    let run = |command: &mut Command| command.env("ROCM_PATH", &rocm).env("HIP_VISIBLE_DEVICES", "-1").capture();
    run(under_test(prefix.join("bin/urox")).arg("devices"))?.shows("HIP shows no AMD GPU")?;
    let listed = run(on_loader(tools::ONEAPI.install()?.join("bin/sycl-ls"), prefix)?.arg("--verbose"))?;
    ensure!(!listed.stdout.contains("[hip:"), "a device is listed:\n{}", listed.stdout);

    let mut elsewhere = under_test(prefix.join("bin/urox"));
    let printed = elsewhere.arg("devices").env("ROCM_PATH", "/no/rocm").env("HIP_VISIBLE_DEVICES", "-1").capture()?;
    // A ROCm on the system's own path is found next.
    printed.shows("/no/rocm/lib/libamdhip64.so.6").or_else(|_| printed.shows("HIP shows no AMD GPU")).map(drop)
}

fn kernels_build() -> Result<()> {
    let (rocm, output, sources) = (tools::ROCM.install()?, tempfile::NamedTempFile::new()?, kernel_sources()?);
    ensure!(!sources.is_empty(), "there are no kernels");
    cargo().args(["build", "--workspace", "--example=bundle"]).capture()?;
    for source in sources {
        let mut bundle = under_test(files::target().join("debug/examples/bundle"));
        bundle
            .env("ROCM_PATH", &rocm)
            .arg(source)
            .arg(output.path())
            .args(["gfx90a", "gfx942", "gfx1100"])
            .capture()?;
    }
    Ok(())
}

/// `cargo test` has compared them with the newest ROCm 7.
fn rocm_6_declarations() -> Result<()> {
    let mut test = cargo();
    test.args(["test", "--package=urox-hip", "--lib", "api::"]).env("CUBECL_HIP_SYS_HIP_VERSION_OVERRIDE", "42134");
    test.capture()?.shows("4 passed").map(drop)
}

fn linked() -> Result<()> {
    let header = Path::new("/usr/include/hip/hip_runtime_api.h");
    header.metadata().context(Unavailable("Debian's libamdhip64-dev".into()))?;
    let mut test = cargo();
    test.args(["test", "--package=urox-hip", "--features=linked", "--lib"]);
    test.env("HIP_PATH", "/usr").env("HIP_VISIBLE_DEVICES", "-1").capture()?.shows("linked_hip").map(drop)
}

fn line_counts() -> Result<()> {
    for adapter in ["cuda", "hip"] {
        let lines = count_lines(&files::root().join("adapters").join(adapter).join("src"))?;
        println!("        {adapter}: {lines} lines");
        ensure!(lines < MAX_ADAPTER_LINES, "the {adapter} adapter has {lines} lines");
    }
    Ok(())
}

/// Lines of any kind, without the vendor's declarations and without tests.
fn count_lines(path: &Path) -> Result<usize> {
    if path.file_stem().is_some_and(|name| name == "api" || name == "tests") {
        return Ok(0);
    }
    if path.is_dir() {
        return path.read_dir()?.map(|entry| count_lines(&entry?.path())).sum();
    }
    let text = String::from_utf8(files::read(path)?)?;
    Ok(text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default().lines().count())
}
