//! Bounds checks for binaries. Vendors take an image without its length and trust the sizes in it.

use std::ffi::c_void;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

use crate::{Result, ensure, error};

/// Reads an image, and reports whatever lies outside it as truncation.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// The image's format, for messages.
    pub format: &'static str,
    /// The image.
    pub bytes: &'a [u8],
}

impl<'a> Reader<'a> {
    /// The `length` bytes at `offset`.
    pub fn slice(&self, offset: u64, length: u64) -> Result<&'a [u8]> {
        let Self { format, bytes } = *self;
        let end = offset.saturating_add(length);
        let size = bytes.len() as u64;
        ensure!(
            end <= size,
            InvalidBinary,
            "the {format} is truncated or corrupt: it has {size} bytes and needs {end}"
        );
        Ok(&bytes[offset as usize..end as usize])
    }

    /// The little-endian number of `length` bytes, at most 8, at `offset`.
    pub fn number(&self, offset: u64, length: u64) -> Result<u64> {
        Ok(self.slice(offset, length)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

/// The first bytes of an ELF file.
pub const ELF_MAGIC: &[u8] = b"\x7fELF";

/// What the header of an ELF file says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elf {
    /// The family of processors that it is for.
    pub machine: u16,
    /// Whether it has yet to be linked.
    pub relocatable: bool,
}

impl Elf {
    /// Checks that the tables, sections and segments of a 64-bit little-endian file lie within it.
    pub fn check(bytes: &[u8]) -> Result<Self> {
        let file = Reader { format: "ELF image", bytes };
        let is_64_bit_little_endian = file.slice(0, 64)?.starts_with(b"\x7fELF\x02\x01");
        ensure!(is_64_bit_little_endian, InvalidBinary, "the image is not 64-bit little-endian ELF");
        let corrupt = |cause| error!(InvalidBinary, "the ELF image is truncated or corrupt: {cause}");
        let header = elf::FileHeader64::<LE>::parse(bytes).map_err(corrupt)?;
        let segments = header.program_headers(LE, bytes).map_err(corrupt)?;
        let sections = header.section_headers(LE, bytes).map_err(corrupt)?;
        // A table at offset 0 reads as empty here, and a vendor might read as many entries as are stated.
        let has_all = segments.len() >= header.e_phnum(LE).into() && sections.len() >= header.e_shnum(LE).into();
        ensure!(has_all, InvalidBinary, "the ELF image is corrupt: a table has entries and no place");

        for segment in segments {
            file.slice(segment.p_offset(LE), segment.p_filesz(LE))?;
        }
        for section in sections {
            let length = match section.sh_type(LE) {
                elf::SHT_NULL | elf::SHT_NOBITS => continue,
                // Some of these describe device memory, and take no room in the file.
                elf::SHT_LOPROC.. => 0,
                _ => section.sh_size(LE),
            };
            file.slice(section.sh_offset(LE), length)?;
        }
        Ok(Self { machine: header.e_machine(LE), relocatable: header.e_type(LE) == elf::ET_REL })
    }

    /// Refuses a file for another family than `machine`, which `name` names.
    pub fn for_machine(self, machine: u16, name: &str) -> Result<Self> {
        match self.machine {
            found if found == machine => Ok(self),
            found => {
                Err(error!(InvalidBinary, "the image is for another architecture: ELF machine {found}, not {name}"))
            }
        }
    }
}

/// A copy of an image that is aligned and followed by a NUL, as vendors assume.
pub struct Padded(Vec<u128>);

impl Padded {
    /// Copies the image.
    pub fn new(image: &[u8]) -> Self {
        let word = |chunk: &[u8]| {
            let mut bytes = [0; 16];
            bytes[..chunk.len()].copy_from_slice(chunk);
            u128::from_ne_bytes(bytes)
        };
        Self(image.chunks(16).map(word).chain([0]).collect())
    }

    /// A copy of it, with its padding.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().map(|word| word.to_ne_bytes()).collect::<Vec<_>>().into_flattened()
    }

    /// The first byte.
    pub fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    /// A header, 16 bytes of content, and the entry of the section that holds them.
    fn small_elf() -> Vec<u8> {
        let mut file = vec![0; 144];
        file[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
        for (at, value) in [(16, 1), (18, 190), (40, 80), (58, 64), (60, 1), (84, 1), (104, 64), (112, 16)] {
            file[at] = value;
        }
        file
    }

    #[test]
    fn a_whole_file_passes_and_every_truncation_fails() {
        let file = small_elf();
        assert_eq!(Elf::check(&file).unwrap(), Elf { machine: 190, relocatable: true });
        for length in 0..file.len() {
            assert_eq!(Elf::check(&file[..length]).unwrap_err().kind(), ErrorKind::InvalidBinary);
        }
    }

    #[test]
    fn a_section_whose_end_overflows_fails() {
        let mut file = small_elf();
        file[112..120].fill(0xff);
        assert!(Elf::check(&file).unwrap_err().message().contains("truncated or corrupt"));
    }

    #[test]
    fn another_machine_is_named() {
        let error = Elf::check(&small_elf()).unwrap().for_machine(224, "AMDGPU").unwrap_err();
        assert_eq!(error.message(), "the image is for another architecture: ELF machine 190, not AMDGPU");
    }

    #[test]
    fn a_padded_copy_ends_in_nul_even_when_its_words_are_full() {
        assert_eq!(Padded::new(&[0xff; 16]).0, [u128::MAX, 0]);
    }
}
