//! `cargo xtask hip-sim`: lays out a ROCm installation whose HSA runtime is our simulator.
//!
//! Programs find it through `ROCM_PATH`, as they would any other, so none knows of the simulator.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::{files, simulators, tools};

const SIMULATOR: &str = "liburox_hip_sim.so";
const HSA: &str = "libhsa-runtime64.so.1";
const HIPRTC: &str = "libhiprtc.so.6";

pub fn run(command: &[OsString]) -> Result<()> {
    simulators::run("urox-hip-sim", command, |child| Installation::new()?.apply(child).map(drop))
}

/// `target/sim/hip-6/`
pub struct Installation {
    prefix: PathBuf,
}

impl Installation {
    /// Lays it out, unless it is there, around the simulator that cargo has built.
    pub fn new() -> Result<Self> {
        let (rocm, simulator) = (tools::ROCM.install()?.join("lib"), files::target().join("debug").join(SIMULATOR));
        let prefix = simulators::installation("hip-6", &[&rocm, &simulator], |to| lay_out(to, &rocm, &simulator))?;
        Ok(Self { prefix })
    }

    /// Puts a command on the simulated devices. Set its `LD_LIBRARY_PATH` first, if it needs one.
    pub fn apply<'a>(&self, command: &'a mut Command) -> Result<&'a mut Command> {
        simulators::apply(command, self.prefix.join("c++"))?;
        Ok(command.env("ROCM_PATH", &self.prefix).env_remove("HIP_VISIBLE_DEVICES"))
    }
}

fn lay_out(prefix: &Path, rocm: &Path, simulator: &Path) -> Result<()> {
    let lib = prefix.join("lib");
    // HIP seeks its dependencies beside the path that it was opened by.
    for entry in fs::read_dir(rocm)? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        if text.contains(".so") && !text.starts_with("libhsa-runtime64") && !text.starts_with("libhiprtc.") {
            files::symlink(rocm.join(&name), &lib.join(&name))?;
        }
    }
    // This ROCm does not load into a C++ program that has an older libstdc++.
    files::symlink(rocm.join("libstdc++.so.6"), &prefix.join("c++/libstdc++.so.6"))?;

    // HIP wants HSA's symbols in a version, which rustc cannot give to a library of its own.
    let versions = prefix.join("hsa.map");
    files::write(&versions, "ROCR_1 {};\n")?;
    simulators::forwarder(&lib.join(HSA), simulator)?
        .args(["-Xlinker", "-soname", "-Xlinker", HSA, "-Xlinker", "--version-script", "-Xlinker"])
        .arg(versions)
        .run()?;
    simulators::listener(&lib.join(HIPRTC), simulator, &rocm.join(HIPRTC))
}
