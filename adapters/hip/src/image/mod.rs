//! Reading device images. HIP takes an image without its length, so it only ever gets a code
//! object that has been checked here.

mod bundle;
mod code_object;
mod sections;
mod target;

use urox_common::driver::image::Elf;
use urox_common::{Result, ensure};

pub use bundle::join;
pub use code_object::{CodeObject, Kernel};

type Header = object::elf::FileHeader64<object::LittleEndian>;

/// Whether the image is one whole code object that has yet to be linked.
pub fn is_relocatable(image: &[u8]) -> bool {
    Elf::check(image).is_ok_and(|elf| elf.relocatable && elf.machine == object::elf::EM_AMDGPU)
}

/// Whether the image is LLVM bitcode, which has yet to be linked.
pub fn is_bitcode(image: &[u8]) -> bool {
    image.starts_with(b"BC\xc0\xde")
}

/// The code object for a device, from an image that is one, or is an offload bundle of several.
pub fn for_device(image: &[u8], architecture: &str) -> Result<CodeObject> {
    let expanded = bundle::decompress(image)?;
    let object = CodeObject::parse(bundle::choose(&expanded, architecture)?)?;
    if let Some(built_for) = &object.target {
        ensure!(
            target::fit(built_for, architecture).is_some(),
            InvalidBinary,
            "the binary is for another architecture: it has code for {built_for}, and the device is {architecture}"
        );
    }
    Ok(object)
}

fn corrupt(what: impl std::fmt::Display) -> urox_common::Error {
    urox_common::error!(InvalidBinary, "the binary is truncated or corrupt: {what}")
}

#[cfg(test)]
mod tests;
