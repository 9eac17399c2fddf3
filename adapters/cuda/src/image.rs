//! Telling PTX, cubins and fatbins apart, and checking them before the driver reads them.

use urox_common::driver::image::{ELF_MAGIC, Elf, Reader};
use urox_common::{Result, ensure, error};

const FATBIN_MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Ptx,
    Cubin { relocatable: bool },
    Fatbin,
}

/// An image's format, and the part of it that the driver should see.
pub(crate) fn check(image: &[u8]) -> Result<(Format, &[u8])> {
    if image.starts_with(ELF_MAGIC) {
        Ok((Format::Cubin { relocatable: check_cubin(image)?.relocatable }, image))
    } else if image.starts_with(FATBIN_MAGIC) {
        Ok((Format::Fatbin, Fatbin::check(image)?.bytes))
    } else if after_comments(image).starts_with(b".version") {
        Ok((Format::Ptx, image.split(|&byte| byte == 0).next().unwrap_or(image)))
    } else {
        Err(error!(
            InvalidBinary,
            "the image is corrupt or for another architecture: it is not PTX, a cubin or a fatbin"
        ))
    }
}

fn check_cubin(image: &[u8]) -> Result<Elf> {
    Elf::check(image)?.for_machine(object::elf::EM_CUDA, "CUDA")
}

/// A fatbin is a header with its size, then entries, each a header with its sizes and a payload.
pub(crate) struct Fatbin<'a> {
    bytes: &'a [u8],
    pub entries: Vec<FatbinEntry<'a>>,
}

pub(crate) struct FatbinEntry<'a> {
    /// Whether it is machine code, which only its own family of devices runs.
    pub is_cubin: bool,
    /// 90 for `sm_90` or `compute_90`.
    pub architecture: u32,
    /// `None` if it is compressed.
    pub code: Option<&'a [u8]>,
}

impl<'a> Fatbin<'a> {
    pub fn check(image: &'a [u8]) -> Result<Self> {
        const CUBIN: u64 = 2;
        const LEAST_HEADER: u64 = 16;
        const LEAST_ENTRY_HEADER: u64 = 48;

        let file = Reader { format: "fatbin", bytes: image };
        let (mut at, size) = (file.number(6, 2)?, file.number(8, 8)?);
        ensure!(at >= LEAST_HEADER && size > 0, InvalidBinary, "the fatbin is corrupt: it holds no code");
        let end = at.saturating_add(size);
        let file = Reader { bytes: file.slice(0, end)?, ..file };
        let mut entries = Vec::new();
        while at < end {
            let (header, length) = (file.number(at + 4, 4)?, file.number(at + 8, 8)?);
            ensure!(
                header >= LEAST_ENTRY_HEADER,
                InvalidBinary,
                "the fatbin is corrupt: the entry at {at} has no header"
            );
            let payload = file.slice(at + header, length)?;
            let compressed_length = file.number(at + 16, 4)?;
            file.slice(at + header, compressed_length)?;
            if compressed_length == 0 && payload.starts_with(ELF_MAGIC) {
                check_cubin(payload)?;
            }
            entries.push(FatbinEntry {
                is_cubin: file.number(at, 2)? == CUBIN,
                architecture: file.number(at + 28, 4)? as u32,
                code: (compressed_length == 0).then_some(payload),
            });
            at += header + length;
        }
        Ok(Self { bytes: file.bytes, entries })
    }
}

fn after_comments(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text.trim_ascii_start() {
            [b'/', b'/', rest @ ..] => after(rest, b"\n"),
            [b'/', b'*', rest @ ..] => after(rest, b"*/"),
            code => return code,
        };
    }
}

/// What follows the first `end`, or nothing.
pub(crate) fn after<'a>(text: &'a [u8], end: &[u8]) -> &'a [u8] {
    text.windows(end.len()).position(|window| window == end).map_or(&[], |at| &text[at + end.len()..])
}

#[cfg(test)]
pub(crate) mod tests {
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use urox_common::ErrorKind;

    use super::*;

    #[test]
    fn ptx_may_start_with_comments_and_need_not_end_in_nul() {
        let ptx = b"// one\n/* two */\n .version 8.0\n";
        assert_eq!(check(ptx).unwrap(), (Format::Ptx, &ptx[..]));
        assert_eq!(check(&[ptx, &b"\0padding"[..]].concat()).unwrap().1, ptx);
    }

    #[test]
    fn other_bytes_are_refused() {
        for image in [&b""[..], b"/* .version", b"// .version", b"\x03\x02\x23\x07", b"__global__ void k() {}"] {
            assert_eq!(check(image).unwrap_err().kind(), ErrorKind::InvalidBinary);
        }
    }

    pub(crate) fn run(tool: &str, folder: &Path, arguments: &str) {
        let tool = PathBuf::from(std::env::var_os("UROX_TOOLS").unwrap()).join("cuda-12.9/bin").join(tool);
        assert!(Command::new(tool).current_dir(folder).args(arguments.split(' ')).status().unwrap().success());
    }

    #[test]
    #[ignore = "needs the CUDA toolkit in $UROX_TOOLS"]
    fn the_toolkits_images_pass_whole_and_fail_when_cut() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        std::fs::write(folder.join("ptx"), crate::modules::FILL_KERNELS).unwrap();
        run("ptxas", folder, "-arch=sm_90 ptx -o cubin");
        run("ptxas", folder, "-arch=sm_120 ptx -o newest");
        run("ptxas", folder, "-arch=sm_90 -c ptx -o object");
        let images = "-64 --image3=kind=elf,sm=90,file=cubin --image3=kind=ptx,sm=50,file=ptx";
        run("fatbinary", folder, &format!("--create=plain --compress=false {images}"));
        run("fatbinary", folder, &format!("--create=compressed --compress-all {images}"));
        for (name, format) in [
            ("cubin", Format::Cubin { relocatable: false }),
            ("newest", Format::Cubin { relocatable: false }),
            ("object", Format::Cubin { relocatable: true }),
            ("plain", Format::Fatbin),
            ("compressed", Format::Fatbin),
        ] {
            let mut image = std::fs::read(folder.join(name)).unwrap();
            assert_eq!(check(&image).unwrap(), (format, &image[..]), "{name}");
            for at in 0..image.len() {
                assert!(check(&image[..at]).is_err(), "{name} cut at {at}");
                // Whatever one wrong byte does to the sizes, the check stays inside the image.
                image[at] ^= 0xff;
                assert!(check(&image).err().is_none_or(|error| error.kind() == ErrorKind::InvalidBinary));
                image[at] ^= 0xff;
            }
        }
    }
}
