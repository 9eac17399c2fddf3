//! The work-group bounds that an image states: PTX's `.reqntid` and `.maxntid`, and a cubin's
//! records of them. What cannot be read with certainty counts as not stated.

use std::collections::HashMap;

use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

use crate::image::{self, Fatbin, FatbinEntry, Format};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bounds {
    pub required_size: Option<[u32; 3]>,
    /// `.maxntid` has three extents, but bounds only their product.
    pub max_items: Option<u32>,
}

/// By name, for the kernels that state any.
pub(crate) type ByKernel = HashMap<Vec<u8>, Bounds>;

#[derive(Clone, Copy)]
enum Directive {
    Required,
    Most,
}

/// The bounds in the code of `image` that a device of that architecture runs.
pub(crate) fn read(format: Format, image: &[u8], architecture: u32) -> ByKernel {
    let mut kernels = ByKernel::new();
    let mut note = |kernel: &[u8], directive, size: [u32; 3]| {
        if !size.contains(&0) {
            let bounds = kernels.entry(kernel.to_vec()).or_default();
            match directive {
                Directive::Required => bounds.required_size = Some(size),
                Directive::Most => bounds.max_items = Some(size.into_iter().fold(1, u32::saturating_mul)),
            }
        }
    };
    for part in code_in(format, image, architecture) {
        match image::check(part) {
            Ok((Format::Ptx, ptx)) => read_ptx(ptx, &mut note),
            Ok((Format::Cubin { .. }, cubin)) => read_cubin(cubin, &mut note),
            _ => {}
        }
    }
    kernels
}

/// The PTX and cubins of an image that tell what a device of that architecture runs.
pub(crate) fn code_in(format: Format, image: &[u8], architecture: u32) -> Vec<&[u8]> {
    match format {
        Format::Fatbin => Fatbin::check(image).map_or_else(|_| Vec::new(), |it| code_for(&it.entries, architecture)),
        _ => vec![image],
    }
}

/// The driver takes the newest cubin of the device's family, or else the newest PTX. Either stands
/// for the other of its architecture, which helps since PTX is mostly compressed.
fn code_for<'a>(entries: &[FatbinEntry<'a>], device: u32) -> Vec<&'a [u8]> {
    let runs = |entry: &&FatbinEntry<'_>| {
        entry.architecture <= device && (!entry.is_cubin || entry.architecture / 10 == device / 10)
    };
    let chosen = entries.iter().filter(runs).max_by_key(|entry| (entry.is_cubin, entry.architecture));
    let is_alike = |entry: &&FatbinEntry<'_>| chosen.is_some_and(|chosen| chosen.architecture == entry.architecture);
    entries.iter().filter(is_alike).filter_map(|entry| entry.code).collect()
}

fn read_ptx(ptx: &[u8], note: &mut impl FnMut(&[u8], Directive, [u32; 3])) {
    let outline = outline(ptx);
    let is_gap = |byte: &u8| byte.is_ascii_whitespace() || b",()".contains(byte);
    let (mut words, mut kernel) = (outline.split(is_gap).filter(|word| !word.is_empty()).peekable(), None);
    while let Some(word) = words.next() {
        let directive = match word {
            b".reqntid" => Directive::Required,
            b".maxntid" => Directive::Most,
            b".entry" => {
                kernel = words.next();
                continue;
            }
            _ => continue,
        };
        let operands = std::iter::from_fn(|| words.next_if(|word| !b".{".contains(&word[0])));
        // A leading zero means another base.
        let decimal = |word: &[u8]| str::from_utf8(word).ok().filter(|it| !it.starts_with('0'))?.parse().ok();
        let extents: Option<Vec<u32>> = operands.map(decimal).collect();
        if let (Some(kernel), Some(extents @ ([_] | [_, _] | [_, _, _]))) = (kernel, extents.as_deref()) {
            note(kernel, directive, std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(1)));
        }
    }
}

/// PTX without its comments and strings, and with a lone `{` for each body.
pub(crate) fn outline(mut ptx: &[u8]) -> Vec<u8> {
    let (mut outline, mut depth) = (Vec::new(), 0_usize);
    while let Some(at) = ptx.iter().position(|byte| matches!(byte, b'/' | b'"' | b'{' | b'}')) {
        if depth == 0 {
            outline.extend_from_slice(&ptx[..at]);
            outline.extend_from_slice(match &ptx[at..] {
                [b'{', ..] => b" { ",
                [b'/', b'/' | b'*', ..] | [b'"', ..] => b" ",
                other => &other[..1],
            });
        }
        ptx = match &ptx[at..] {
            [b'/', b'/', rest @ ..] => image::after(rest, b"\n"),
            [b'/', b'*', rest @ ..] => image::after(rest, b"*/"),
            [b'"', rest @ ..] => image::after(rest, b"\""),
            other => {
                depth = (depth + usize::from(other[0] == b'{')).saturating_sub(usize::from(other[0] == b'}'));
                &other[1..]
            }
        };
    }
    outline
}

fn read_cubin(cubin: &[u8], note: &mut impl FnMut(&[u8], Directive, [u32; 3])) {
    const MAX_THREADS: u8 = 0x05;
    const REQUIRED_THREADS: u8 = 0x10;
    for (kernel, records) in cubin_records(cubin).unwrap_or_default() {
        for (attribute, value) in records {
            let directive = match attribute {
                REQUIRED_THREADS => Directive::Required,
                MAX_THREADS => Directive::Most,
                _ => continue,
            };
            if let (&[x, y, z], []) = value.as_chunks() {
                note(kernel, directive, [x, y, z].map(u32::from_le_bytes));
            }
        }
    }
}

/// A kernel's name, and each of its attributes with its value.
type Records<'a> = (&'a [u8], Vec<(u8, &'a [u8])>);

/// Each kernel has a section `.nv.info.NAME` of records: a form, an attribute and two bytes, which
/// in one form count the bytes that follow.
pub(crate) fn cubin_records(bytes: &[u8]) -> object::Result<Vec<Records<'_>>> {
    const INFO_SECTION: u32 = elf::SHT_LOPROC;
    const SIZED_FORM: u8 = 4;

    let (sections, mut kernels) = (elf::FileHeader64::<LE>::parse(bytes)?.sections(LE, bytes)?, Vec::new());
    for section in sections.iter().filter(|section| section.sh_type(LE) == INFO_SECTION) {
        let Some(kernel) = sections.section_name(LE, section)?.strip_prefix(b".nv.info.") else { continue };
        let (mut records, mut found) = (section.data(LE, bytes)?, Vec::new());
        while let [form, attribute, low, high, ref rest @ ..] = *records {
            let length = if form == SIZED_FORM { u16::from_le_bytes([low, high]) } else { 0 };
            let Some((value, rest)) = rest.split_at_checked(length.into()) else { break };
            found.push((attribute, value));
            records = rest;
        }
        kernels.push((kernel, found));
    }
    Ok(kernels)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::tests::run;

    const PTX: &str = r#"
        .version 8.0
        .target sm_50
        .address_size 64
        .file 1 "odd{ .entry name"
        .global .u32 table[2] = {1, 2};
        // .entry hidden() .reqntid 2
        .visible .entry exact(.param .u64 out) .reqntid 8, 4 // two of three
        { .reg .u32 %r; { mov.u32 %r, %ntid.x; } /* } */ ret; }
        .visible .entry free() /* .maxntid 4 */ { ret; }
        .weak .entry bounded(
            .param .align 4 .b8 offset[12]
        ) .maxntid 96, 2, 1 .minnctapersm 2{ ret; }
    "#;

    fn read(image: &[u8], architecture: u32) -> ByKernel {
        image::check(image).map(|(format, image)| super::read(format, image, architecture)).unwrap_or_default()
    }

    fn stated() -> ByKernel {
        let exact = Bounds { required_size: Some([8, 4, 1]), max_items: None };
        [("exact".into(), exact), ("bounded".into(), Bounds { required_size: None, max_items: Some(192) })].into()
    }

    #[test]
    fn ptx_is_read_past_comments_strings_and_bodies() {
        assert_eq!(read(PTX.as_bytes(), 90), stated());
    }

    #[test]
    fn extents_that_are_not_plain_numbers_are_left_to_the_driver() {
        for extents in ["", "010", "0x20", "4 * 8", "64 / 2", "1, 2, 3, 4", "99999999999"] {
            let ptx = format!(".version 8.0 .entry k() .reqntid {extents} {{ ret; }}");
            assert_eq!(read(ptx.as_bytes(), 90), ByKernel::new(), "{extents}");
        }
    }

    #[test]
    #[ignore = "needs the CUDA toolkit in $UROX_TOOLS"]
    fn cubins_and_fatbins_state_the_bounds_of_the_code_that_runs() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let read_file = |name: &str, device| read(&std::fs::read(folder.join(name)).unwrap(), device);
        std::fs::write(folder.join("ptx"), PTX).unwrap();
        std::fs::write(folder.join("other"), PTX.replace(".reqntid 8, 4", ".reqntid 16")).unwrap();
        for (name, options) in [("50", "sm_50"), ("120", "sm_120"), ("object", "sm_90 -c"), ("80", "sm_80")] {
            run("ptxas", folder, &format!("-arch={options} ptx -o {name}"));
            assert_eq!(read_file(name, 90), stated(), "{name}");
        }
        let cubin = "-64 --image3=kind=elf,sm=80,file=80";
        run("fatbinary", folder, &format!("--create=pair {cubin} --image3=kind=ptx,sm=80,file=ptx"));
        assert_eq!(read_file("pair", 90), stated());
        run(
            "fatbinary",
            folder,
            &format!("--create=mixed --compress=false {cubin} --image3=kind=ptx,sm=86,file=other"),
        );
        assert_eq!((read_file("mixed", 75), read_file("mixed", 89)), (ByKernel::new(), stated()));
        assert_eq!(read_file("mixed", 90)[&b"exact"[..]].required_size, Some([16, 1, 1]));

        let mut image = std::fs::read(folder.join("pair")).unwrap();
        for at in 0..image.len() {
            image[at] ^= 0xff;
            assert!(read(&image, 90).len() <= 3, "a wrong byte at {at}");
            image[at] ^= 0xff;
        }
    }
}
