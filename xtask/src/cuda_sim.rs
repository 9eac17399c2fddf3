//! `cargo xtask cuda-sim`: lays out our stand-in as NVIDIA's driver, beside the real NVRTC.
//!
//! Programs find them through the library path and `CUDA_HOME`, so none knows of the stand-in.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::{files, simulators, tools};

const NVRTC: &str = "lib/libnvrtc.so.12";

/// The CUDA version that the stand-in claims. It has only that version's symbols.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Version {
    #[value(name = "12.0")]
    Cuda12_0 = 12000,
    #[value(name = "13")]
    Cuda13 = 13000,
}

/// The machine to simulate.
#[derive(Clone, Copy, clap::Args)]
pub struct Machine {
    /// The CUDA version of the driver
    #[arg(long, default_value = "13")]
    pub cuda: Version,
    /// Neither device can reach the other's memory
    #[arg(long)]
    pub no_peers: bool,
    /// The devices lack concurrent access to managed memory, as under WSL
    #[arg(long)]
    pub wsl: bool,
    /// One in so many instantiations of a graph waits for the whole device; 0 for none
    #[arg(long, value_name = "COUNT", default_value_t = 40)]
    pub instantiations_per_wait: u32,
}

pub fn run(machine: Machine, command: &[OsString]) -> Result<()> {
    simulators::run("urox-cuda-sim", command, |child| machine.apply(child).map(drop))
}

impl Machine {
    /// Puts a command on the stand-in that cargo has built. Set its `LD_LIBRARY_PATH` first, if it needs one.
    pub fn apply(self, command: &mut Command) -> Result<&mut Command> {
        let (toolkit, simulator) = (tools::CUDA.install()?, files::target().join("debug/liburox_cuda_sim.so"));
        let version = (self.cuda as u32).to_string();
        let prefix = simulators::installation(&format!("cuda-{version}"), &[&toolkit, &simulator], |prefix| {
            let newer = files::root().join("conformance/sim/cuda/since_12_4.s");
            simulators::forwarder(&prefix.join("driver/libcuda.so.1"), &simulator)?
                .arg("-Wl,-soname,libcuda.so.1")
                .args((self.cuda != Version::Cuda12_0).then_some(newer))
                .run()?;
            simulators::listener(&prefix.join(NVRTC), &simulator, &toolkit.join(NVRTC))
        })?;
        simulators::apply(command, prefix.join("driver"))?;
        Ok(command
            .env("CUDA_HOME", prefix)
            .env("CUDA_SIM_TOOLKIT", toolkit)
            .env("CUDA_SIM_VERSION", version)
            .env("CUDA_SIM_PEERS", (!self.no_peers).to_string())
            .env("CUDA_SIM_INSTANTIATIONS_PER_WAIT", self.instantiations_per_wait.to_string())
            .env("CUDA_SIM_WSL", self.wsl.to_string()))
    }
}
