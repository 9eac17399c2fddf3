//! A kernel image: a shared object, followed by a seal.
//!
//! The dynamic loader trusts its input, so nothing reaches it unless the seal shows that the bytes
//! are whole and suit these cores. The seal guards against accidents: an image is code, and runs.

use urox_common::driver::image::{ELF_MAGIC, Elf};
use urox_common::{Result, ensure, error};

use crate::host;

const MAGIC: &[u8; 7] = b"UROXCPU";
/// Changes with the interface between the adapter and the prelude.
const FORMAT: u8 = 1;
/// The magic, the format, the feature level, and the checksum of all before it.
const SEAL_BYTES: usize = MAGIC.len() + 2 + 8;

/// FNV-1a.
pub const fn checksum(mut bytes: &[u8]) -> u64 {
    let mut sum = 0xcbf2_9ce4_8422_2325_u64;
    while let [byte, rest @ ..] = bytes {
        (sum, bytes) = ((sum ^ *byte as u64).wrapping_mul(0x100_0000_01b3), rest);
    }
    sum
}

pub fn seal(mut object: Vec<u8>) -> Vec<u8> {
    object.extend(MAGIC);
    object.extend([FORMAT, host::feature_level()]);
    object.extend(checksum(&object).to_le_bytes());
    object
}

/// Checks an image, and returns its shared object.
pub fn unseal(image: &[u8]) -> Result<&[u8]> {
    let here = host::architecture();
    let is_elf = image.iter().zip(ELF_MAGIC).all(|(byte, magic)| byte == magic);
    ensure!(is_elf, InvalidBinary, "the binary is corrupt or for another architecture: it is no CPU image for {here}");
    ensure!(image.len() > 64 + SEAL_BYTES, InvalidBinary, "the binary is truncated: it has only {} bytes", image.len());
    Elf::check(image)?.for_machine(object::elf::EM_X86_64, &here)?;

    let (object, seal) = image.split_at(image.len() - SEAL_BYTES);
    let Some(&[format, level, ref sum @ ..]) = seal.strip_prefix(MAGIC) else {
        return Err(error!(InvalidBinary, "the binary is truncated or corrupt, or the CPU adapter did not build it"));
    };
    let whole = *sum == checksum(&image[..image.len() - sum.len()]).to_le_bytes();
    ensure!(whole, InvalidBinary, "the binary is corrupt: its checksum does not match");
    ensure!(format == FORMAT, InvalidBinary, "the binary has format {format}, not {FORMAT}: build it again");
    ensure!(
        level <= host::feature_level(),
        InvalidBinary,
        "the binary is for another architecture (x86-64-v{level}), not {here}"
    );
    Ok(object)
}
