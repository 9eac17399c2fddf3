//! Finding Intel's loader, and asking it which adapters it would load.
//!
//! The loader runs in a child process, since one of an unknown release may crash.

use std::collections::BTreeSet;
use std::ffi::{OsString, c_void};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, io, ptr, thread};

use urox_common::driver::library;

use crate::{Outcome, install};

const LOADER: &str = "libur_loader.so.0";
const PATIENCE: Duration = Duration::from_secs(20);

/// The loader that a SYCL program started from this shell would most likely get.
pub fn find_loader() -> Option<PathBuf> {
    let listed = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let own = env::current_exe().ok().and_then(|program| Some(program.ancestors().nth(2)?.to_owned()));
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX", "CMPLR_ROOT"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let with_tools = env::split_paths(&path).filter(|bin| bin.join("sycl-ls").exists()).map(|bin| bin.join(".."));
    let usual = ["/opt/intel/oneapi/compiler/latest", "/usr/local", "/usr"].map(PathBuf::from);
    let prefixes = own.into_iter().chain(named).chain(with_tools).chain(usual);
    let folders = env::split_paths(&listed).chain(prefixes.map(|prefix| prefix.join("lib")));
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(LOADER)).find(|file| file.exists())
}

/// The version of Intel's compiler that built the loader. It is the release's, or one patch behind.
pub fn release(loader: &Path) -> Option<String> {
    let bytes = fs::read(loader).ok()?;
    let rest = install::find(&bytes, b"oneAPI DPC++/C++ Compiler ")?;
    Some(rest.iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.').map(|&byte| char::from(byte)).collect())
}

/// The layout that one of our adapters recognises under the loader, or why it does not.
pub fn layout(loader: &Path, adapter: &Path) -> Result<String, String> {
    let settings = [(install::FORCE_LOAD, adapter.into()), ("UROX_LOG", "info".into())];
    let (output, ending) =
        ask(loader, &settings).map_err(|reason| format!("the loader could not be asked: {reason}"))?;
    let after = |marker| output.lines().find_map(|line| Some(line.split_once(marker)?.1));
    match (after("oneAPI layout ").and_then(|rest| rest.split_whitespace().next()), ending) {
        (Some(name), Ok(())) => Ok(name.to_owned()),
        (_, ending) => {
            let silent = || ending.err().unwrap_or_else(|| format!("the loader did not load {}", adapter.display()));
            Err(after("urox: ").map_or_else(silent, str::to_owned))
        }
    }
}

/// The adapter files that the loader loads with the environment as it is.
pub fn loaded_adapters(loader: &Path) -> Result<Vec<PathBuf>, String> {
    let (output, ending) = ask(loader, &[]).map_err(|reason| format!("the loader could not be asked: {reason}"))?;
    ending?;
    Ok(output.lines().filter_map(|line| line.strip_prefix("loaded ")).map(PathBuf::from).collect())
}

/// Runs [`probe`] in a child. Returns all that it printed, and how it ended.
fn ask(loader: &Path, settings: &[(&str, OsString)]) -> io::Result<(String, Result<(), String>)> {
    // The loader's own dependencies lie beside it. That folder is the last that it searches anyway.
    let listed = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
    let folders = env::join_paths(folders.chain(loader.parent().map(Path::to_owned))).unwrap_or(listed.clone());

    let mut output = tempfile::tempfile()?;
    let mut command = Command::new(env::current_exe()?);
    command.arg("probe-loader").arg(loader).env("LD_LIBRARY_PATH", folders).envs(settings.iter().cloned());
    let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?;
    let start = Instant::now();
    let ending = loop {
        match child.try_wait()? {
            Some(status) if status.success() => break Ok(()),
            Some(status) => break Err(format!("the loader failed to start ({status})")),
            None if start.elapsed() > PATIENCE => {
                child.kill()?;
                child.wait()?;
                break Err(format!("the loader did not start within {PATIENCE:?}"));
            }
            None => thread::sleep(Duration::from_millis(10)),
        }
    };
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    Ok((String::from_utf8_lossy(&bytes).into_owned(), ending))
}

/// The child's side: starts the loader, and lists the adapters that are then in the process.
#[allow(unsafe_code)]
pub fn probe(loader: &Path) -> Outcome {
    type Init = unsafe extern "C" fn(u32, *mut c_void) -> u32;
    // SAFETY: the file is Intel's loader, whose `urLoaderInit` takes flags and an optional handle.
    unsafe {
        let init = library::symbol::<Init>(library::open("Intel's loader", [loader])?, "urLoaderInit");
        init.ok_or("the loader has no urLoaderInit")?(0, ptr::null_mut());
    }
    let maps = String::from_utf8_lossy(&fs::read("/proc/self/maps")?).into_owned();
    let files = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    for file in files.filter(|file| file.contains("/libur_adapter_")).collect::<BTreeSet<_>>() {
        println!("loaded {file}");
    }
    Ok(ExitCode::SUCCESS)
}
