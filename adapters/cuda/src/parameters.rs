//! The parameters that an image states for its kernels. A driver older than CUDA 12.4 cannot be
//! asked, and reads as many arguments as a kernel has, whatever it was given.

use std::collections::HashMap;

use urox_common::driver::Parameter;

use crate::bounds::{code_in, cubin_records, outline};
use crate::image::{self, Format};

/// By name. A kernel whose parameters cannot be read with certainty has no entry.
pub(crate) type ByKernel = HashMap<Vec<u8>, Vec<Parameter>>;

/// The parameters in the code of `image` that a device of that architecture runs.
pub(crate) fn read(format: Format, image: &[u8], architecture: u32) -> ByKernel {
    let mut kernels = ByKernel::new();
    for part in code_in(format, image, architecture) {
        match image::check(part) {
            Ok((Format::Ptx, ptx)) => kernels.extend(read_ptx(ptx)),
            Ok((Format::Cubin { .. }, cubin)) => kernels.extend(read_cubin(cubin)),
            _ => {}
        }
    }
    kernels
}

fn read_ptx(ptx: &[u8]) -> ByKernel {
    let entry = |text: &str| {
        let (name, rest) = text.split_at(text.find(['(', '{', '.'])?);
        let list = if let Some(open) = rest.strip_prefix('(') { open.split_once(')')?.0.trim() } else { "" };
        let (mut parameters, mut end) = (Vec::new(), 0_u32);
        for declaration in list.split_terminator(',') {
            let (bytes, alignment) = size_and_alignment(declaration)?;
            let offset = end.checked_next_multiple_of(alignment)?;
            end = offset.checked_add(bytes)?;
            parameters.push(Parameter { offset, bytes });
        }
        Some((name.trim().into(), parameters))
    };
    String::from_utf8_lossy(&outline(ptx)).split(".entry").skip(1).filter_map(entry).collect()
}

/// Of a declaration such as `.param .align 8 .b8 name[24]`.
fn size_and_alignment(declaration: &str) -> Option<(u32, u32)> {
    // A leading zero means another base.
    let decimal = |word: &str| word.trim().parse::<u32>().ok().filter(|_| !word.trim().starts_with('0'));
    let (qualifiers, count) = match declaration.split_once('[') {
        Some((qualifiers, count)) => (qualifiers, decimal(count.trim_end().strip_suffix(']')?)?),
        None => (declaration, 1),
    };
    let mut words =
        qualifiers.split(|letter: char| letter == '.' || letter.is_whitespace()).filter(|it| !it.is_empty());
    let (alignment, kind) = match [words.next()?, words.next()?] {
        ["param", "align"] => (decimal(words.next()?)?, words.next()?),
        ["param", kind] => (1, kind),
        _ => return None,
    };
    let bits = decimal(kind.strip_prefix(['b', 's', 'u', 'f'])?).filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
    Some((count.checked_mul(bits / 8)?, alignment.max(bits / 8)))
}

fn read_cubin(cubin: &[u8]) -> ByKernel {
    const PARAMETER: u8 = 0x17;
    /// The form for kernels with more than 4 KiB of parameters.
    const LARGE_PARAMETER: u8 = 0x45;
    let kernel = |(name, records): (&[u8], Vec<(u8, &[u8])>)| {
        let mut numbered = Vec::new();
        for record in records {
            match record {
                // A position, an offset, and a word whose top 14 bits are the size.
                (PARAMETER, &[_, _, _, _, a, b, c, d, _, _, e, f]) => {
                    let [position, offset, size] = [[a, b], [c, d], [e, f]].map(u16::from_le_bytes);
                    numbered
                        .push((usize::from(position), Parameter { offset: offset.into(), bytes: (size >> 2).into() }));
                }
                (PARAMETER | LARGE_PARAMETER, _) => return None,
                _ => {}
            }
        }
        numbered.sort_by_key(|&(position, _)| position);
        let in_turn = numbered.into_iter().enumerate().map(|(index, (position, it))| (index == position).then_some(it));
        Some((name.to_vec(), in_turn.collect::<Option<_>>()?))
    };
    cubin_records(cubin).unwrap_or_default().into_iter().filter_map(kernel).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::tests::run;

    const PTX: &str = "
        .version 8.0
        .target sm_50
        .address_size 64
        // .entry hidden(.param .u8 a)
        .visible .entry none() { ret; }
        .visible .entry mixed(
            .param .u8 a, .param.u64 .ptr .global .align 1 b, /* .param .u32 gone, */ .param .f32 c,
            .param .align 16 .b8 d[20], .param .b16 e [ 3 ]
        ) .maxntid 32 { ret; }
    ";

    fn layouts(image: &[u8]) -> Vec<(String, Vec<(u32, u32)>)> {
        let (format, image) = image::check(image).unwrap();
        let pairs = |list: Vec<Parameter>| list.iter().map(|it| (it.offset, it.bytes)).collect();
        // An object also lists the helpers that `ptxas` has added.
        let kernels = read(format, image, 90).into_iter().filter(|(name, _)| !name.starts_with(b"__cuda"));
        let mut found: Vec<_> = kernels.map(|(name, list)| (String::from_utf8(name).unwrap(), pairs(list))).collect();
        found.sort();
        found
    }

    #[test]
    fn ptx_gives_each_parameter_its_size_and_alignment() {
        let mixed = vec![(0, 1), (8, 8), (16, 4), (32, 20), (52, 6)];
        assert_eq!(layouts(PTX.as_bytes()), [("mixed".into(), mixed), ("none".into(), vec![])]);
    }

    #[test]
    fn a_kernel_with_a_parameter_that_is_not_plain_is_left_out() {
        for odd in [".texref t", ".b8 a[010]", ".b8 a[2][2]", ".align 0 .b8 a[4]", ".b64 a[4000000000]", ".f16x2 a", ""]
        {
            assert_eq!(layouts(format!(".version 8.0 .entry k(.param .u32 n, .param {odd}) {{}}").as_bytes()), []);
        }
    }

    #[test]
    #[ignore = "needs the CUDA toolkit in $UROX_TOOLS"]
    fn ptx_has_the_layout_that_ptxas_gives_it() {
        let folder = tempfile::tempdir().unwrap();
        for ptx in [PTX.as_bytes(), crate::modules::FILL_KERNELS] {
            std::fs::write(folder.path().join("ptx"), ptx).unwrap();
            for options in ["sm_50", "sm_90", "sm_90 -c"] {
                run("ptxas", folder.path(), &format!("-arch={options} ptx -o cubin"));
                assert_eq!(layouts(&std::fs::read(folder.path().join("cubin")).unwrap()), layouts(ptx), "{options}");
            }
        }
    }
}
