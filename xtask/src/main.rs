//! Developer chores, a module for each: `cargo xtask --help` lists them.

mod bench;
mod build;
mod bundle;
mod cache;
mod checks;
mod clients;
mod cuda_sim;
mod dist;
mod files;
mod header;
mod hip_sim;
mod loom;
mod process;
mod simulators;
mod sycl;
mod test;
mod tools;
mod valgrind;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::build::Profile;

/// Developer chores for urox.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Fill target/urox/ with the libraries, programs and header
    Build {
        #[command(flatten)]
        profile: Profile,
        /// Leave out the conformance suite and the benchmarks
        #[arg(long)]
        shipped: bool,
    },
    /// Run all tests, installing the outside pieces that they use
    Test,
    /// Run only the checks of the built files against outside clients
    Check {
        /// Run the checks whose names contain this
        filter: Option<String>,
    },
    /// Install the outside pieces into $UROX_TOOLS
    Tools,
    /// Run a command on two simulated AMD devices, beneath the real HIP
    HipSim {
        /// The major version of HIP
        #[arg(long, default_value = "6")]
        hip: hip_sim::Version,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<std::ffi::OsString>,
    },
    /// Run a command on two simulated NVIDIA devices, over a stand-in for the driver
    CudaSim {
        #[command(flatten)]
        machine: cuda_sim::Machine,
        /// The program and its arguments
        #[arg(last = true, required = true)]
        command: Vec<std::ffi::OsString>,
    },
    /// Run the loom models
    Loom,
    /// Run the conformance suite on the CPU adapter under valgrind
    Valgrind {
        /// The suite's filters and options
        #[arg(last = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Write include/urox.h
    Header {
        /// Change nothing, and fail if the file is out of date
        #[arg(long)]
        check: bool,
    },
    /// Pack one archive that checks and benchmarks everything on a GPU machine
    Bundle(Profile),
    /// Measure urox beside the raw driver, cudarc and a peer adapter
    Bench(bench::Options),
    /// Write the wheel, the tarball and the .crate files to target/dist/
    Dist(Profile),
}

impl Chore {
    fn run(self) -> Result<()> {
        match self {
            Self::Build { profile, shipped: false } => build::all(profile).map(drop),
            Self::Build { profile, shipped: true } => build::shipped(profile),
            Self::Test => test::run(),
            Self::Check { filter } => test::checks_only(filter.as_deref().unwrap_or("")),
            Self::Tools => tools::install_all(),
            Self::HipSim { hip, command } => hip_sim::run(hip, &command),
            Self::CudaSim { machine, command } => cuda_sim::run(machine, &command),
            Self::Loom => loom::run(),
            Self::Valgrind { arguments } => valgrind::run(&arguments),
            Self::Header { check } => header::run(check),
            Self::Bundle(profile) => bundle::run(profile),
            Self::Bench(options) => bench::run(&options),
            Self::Dist(profile) => dist::run(profile).map(drop),
        }
    }
}

fn main() -> ExitCode {
    match Chore::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
