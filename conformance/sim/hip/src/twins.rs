//! Host twins of code objects: the same source, built and run by the CPU adapter.
//!
//! The source of a code object is what hipRTC was seen to build it from, in this process or an
//! earlier one. For a ready-built one, it is the file in `$HIP_SIM_SOURCES` that has all its kernels.
//! Sources and twins are kept in `$HIP_SIM_CACHE`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use urox_common::Result;
use urox_common::driver::DeviceId;
use urox_cpu::kernels::{self, Module};

use crate::hsa::fault;

fn cache_path(key: impl Hash, extension: &str) -> PathBuf {
    let folder = env::var_os("HIP_SIM_CACHE").unwrap_or_else(|| fault("run this through `cargo xtask hip-sim`"));
    let mut digest = DefaultHasher::new();
    key.hash(&mut digest);
    Path::new(&folder).join(format!("{:016x}.{extension}", digest.finish()))
}

/// Other processes see the whole file or none of it.
fn publish(path: &Path, contents: &[u8]) {
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(contents)?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().unwrap_or_else(|error| fault(format_args!("cannot write {}: {error}", path.display())));
}

/// What a code object was built from.
#[derive(Default)]
pub struct Recipe {
    pub source: String,
    pub options: Vec<String>,
}

impl Recipe {
    pub fn remember(&self, code_object: &[u8]) {
        let parts: Vec<&str> = [&self.source].into_iter().chain(&self.options).map(String::as_str).collect();
        publish(&cache_path(code_object, "recipe"), parts.join("\0").as_bytes());
    }

    fn recall(code_object: &[u8]) -> Option<Self> {
        let text = fs::read_to_string(cache_path(code_object, "recipe")).ok()?;
        let mut parts = text.split('\0').map(str::to_owned);
        Some(Self { source: parts.next()?, options: parts.collect() })
    }

    fn with_kernels(kernels: &[&str]) -> Option<Self> {
        let files = env::var_os("HIP_SIM_SOURCES")?;
        let has_all = |source: &String| kernels.iter().all(|kernel| source.contains(&format!(" {kernel}(")));
        let source = env::split_paths(&files).filter_map(|file| fs::read_to_string(file).ok()).find(has_all)?;
        Some(Self { source, options: Vec::new() })
    }

    /// The twin of a linked program is built from its parts' sources, one after the other.
    pub fn append(&mut self, bitcode: &[u8]) {
        if let Some(part) = Self::recall(bitcode) {
            self.source.extend([&part.source, "\n"]);
            self.options.extend(part.options);
        }
    }

    fn build(&self) -> Result<Vec<u8>> {
        let for_gpus = |option: &str| option.starts_with("--offload-arch") || option == "-fgpu-rdc";
        let options: Vec<&str> = self.options.iter().map(String::as_str).filter(|option| !for_gpus(option)).collect();
        let path = cache_path((&*HOST_COMPILER, &self.source, &options), "twin");
        fs::read(&path).or_else(|_| {
            let binary = kernels::compile(&self.source, &options)?.binary;
            publish(&path, &binary);
            Ok(binary)
        })
    }
}

static HOST_COMPILER: LazyLock<Option<String>> =
    LazyLock::new(|| urox_cpu::open().and_then(|cpu| cpu.compiler_identity(DeviceId(0))).ok());

/// The twin of a code object with these kernels, if its source is known and builds for the host.
pub fn load(code_object: &[u8], kernels: &[&str]) -> Option<Module> {
    let recipe = Recipe::recall(code_object).or_else(|| kernels.first().and_then(|_| Recipe::with_kernels(kernels)))?;
    // SAFETY: the CPU adapter's compiler has just made the binary.
    let loaded = recipe.build().and_then(|binary| unsafe { Module::load_trusted(&binary) });
    loaded.inspect_err(|error| eprintln!("hip-sim: a program does not build for the host: {error}")).ok()
}
