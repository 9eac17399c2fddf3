//! Device code. The toolkit's `ptxas` and `nvlink` stand in for the driver's compiler and linker.

use std::ffi::CStr;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use object::LittleEndian as Little;
use object::elf::FileHeader64;
use object::read::elf::FileHeader;
use urox_common::driver::image::ELF_MAGIC;
use urox_sim_twins::{Recipe, array, cached, fault};

use crate::devices::MACHINE;
use crate::status::*;

const ARCHITECTURE: u32 = 90;

/// A status, and the text for the error log.
pub type Refusal = (Status, String);

/// The image at an address, whose length callers do not tell. PTX includes its NUL.
///
/// # Safety
/// There is a whole image there, which outlives `'a`.
pub unsafe fn image_at<'a>(start: *const u8) -> Result<&'a [u8]> {
    const FATBIN_MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
    // SAFETY: the caller's promise. Even a cubin has a zero in its first bytes.
    unsafe {
        let text = CStr::from_ptr(start.cast()).to_bytes_with_nul();
        if text.starts_with(&FATBIN_MAGIC) {
            return Err(not_simulated("a fatbin"));
        }
        if !text.starts_with(ELF_MAGIC) {
            return Ok(text);
        }
        let header = FileHeader64::<Little>::parse(array(start, 64)).or(Err(INVALID_IMAGE))?;
        let sections =
            header.e_shoff(Little) + u64::from(header.e_shnum(Little)) * u64::from(header.e_shentsize(Little));
        let segments =
            header.e_phoff(Little) + u64::from(header.e_phnum(Little)) * u64::from(header.e_phentsize(Little));
        Ok(array(start, sections.max(segments) as usize))
    }
}

/// Runs a tool on some files, each given with its extension, and returns the file that it writes.
fn run(
    tool: &str,
    options: &[String],
    inputs: &[(&[u8], &str)],
    failure: Status,
) -> std::result::Result<Vec<u8>, Refusal> {
    let program = Path::new(&env::var_os("CUDA_SIM_TOOLKIT").unwrap_or_default()).join("bin").join(tool);
    let attempt = || {
        let (folder, mut command) = (tempfile::tempdir()?, Command::new(&program));
        command.current_dir(&folder).arg(format!("-arch=sm_{ARCHITECTURE}")).args(options).args(["-o", "output"]);
        for (index, (bytes, extension)) in inputs.iter().enumerate() {
            fs::write(folder.path().join(format!("{index}.{extension}")), bytes)?;
            command.arg(format!("{index}.{extension}"));
        }
        let printed = command.output()?;
        Ok(match printed.status.success() {
            true => Ok(fs::read(folder.path().join("output"))?),
            false => Err((failure, String::from_utf8_lossy(&printed.stderr).into_owned())),
        })
    };
    cached((&program, options, inputs), "cubin", || {
        attempt().unwrap_or_else(|error: std::io::Error| fault(format_args!("{}: {error}", program.display())))
    })
}

/// The newest PTX that the claimed version takes. CUDA 12.0 has 8.0, and 13.0 has 9.0.
fn takes_ptx(ptx: &[u8]) -> bool {
    let text = String::from_utf8_lossy(ptx);
    let stated = text.lines().find_map(|line| line.trim().strip_prefix(".version")?.trim().split_once('.'));
    let version = stated.and_then(|(major, minor)| Some((major.parse::<i32>().ok()?, minor.parse::<i32>().ok()?)));
    version <= Some((MACHINE.version / 1000 - 4, MACHINE.version % 1000 / 10))
}

/// Machine code for the devices, from PTX or a cubin. Its twin is that of the image.
pub fn machine_code(image: &[u8], options: &[String]) -> std::result::Result<Vec<u8>, Refusal> {
    if let Ok(header) = FileHeader64::<Little>::parse(image) {
        let fits = header.e_flags(Little) & 0xff == ARCHITECTURE;
        return if fits { Ok(image.to_vec()) } else { Err((NO_BINARY_FOR_GPU, String::new())) };
    }
    if !takes_ptx(image) {
        return Err((UNSUPPORTED_PTX_VERSION, String::new()));
    }
    let cubin = run("ptxas", options, &[(image.strip_suffix(&[0]).unwrap_or(image), "ptx")], INVALID_PTX)?;
    inherit_twin(&cubin, &[image]);
    Ok(cubin)
}

pub fn link(objects: &[Vec<u8>]) -> std::result::Result<Vec<u8>, Refusal> {
    let objects: Vec<&[u8]> = objects.iter().map(Vec::as_slice).collect();
    let cubin = run("nvlink", &[], &objects.iter().map(|&object| (object, "cubin")).collect::<Vec<_>>(), UNKNOWN)?;
    inherit_twin(&cubin, &objects);
    Ok(cubin)
}

fn inherit_twin(code: &[u8], parts: &[&[u8]]) {
    let mut recipe = Recipe::default();
    parts.iter().for_each(|part| recipe.append(part));
    recipe.remember(code);
}
