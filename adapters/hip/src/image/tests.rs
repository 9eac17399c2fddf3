use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use urox_common::ErrorKind;

use super::*;
use crate::modules::{FILL_KERNELS, fill_kernels_for};

const MI250: &str = "gfx90a:sramecc+:xnack-";

fn refusal(image: &[u8], architecture: &str) -> String {
    let error = for_device(image, architecture).err().expect("the image is refused");
    assert_eq!(error.kind(), ErrorKind::InvalidBinary);
    error.message().to_owned()
}

fn compressed(version: u16, method: u16, size: usize) -> Vec<u8> {
    let packed = match method {
        0 => miniz_oxide::deflate::compress_to_vec_zlib(FILL_KERNELS, 1),
        _ => compress_to_vec(FILL_KERNELS, CompressionLevel::Fastest),
    };
    let (total_width, size_width) = [(0, 4), (4, 4), (8, 8)][usize::from(version) - 1];
    let total = (16 + total_width + size_width + packed.len()).to_le_bytes();
    let (version, method, size) = (version.to_le_bytes(), method.to_le_bytes(), size.to_le_bytes());
    [bundle::COMPRESSED, &version, &method, &total[..total_width], &size[..size_width], &[0; 8], &packed].concat()
}

#[test]
fn every_gpu_of_rocm_6_and_7_gets_fill_kernels_with_one_layout() {
    let named = "gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1101 gfx1102 gfx1150 gfx1151 gfx1200 gfx1201";
    let others = [
        (MI250, "gfx90a"),
        ("gfx942:sramecc+:xnack+", "gfx942"),
        ("gfx90c:xnack-", "gfx9-generic"),
        ("gfx1010", "gfx10-1-generic"),
        ("gfx1035", "gfx10-3-generic"),
        ("gfx1103", "gfx11-generic"),
        ("gfx1152", "gfx11-generic"),
    ];
    let first = [(0, 8), (8, 8), (16, 4), (20, 256)];
    let expected = [("urox_fill", first.to_vec()), ("urox_fill_rows", [&first[..], &[(280, 8), (288, 8)]].concat())];
    for (device, target) in named.split(' ').map(|name| (name, name)).chain(others) {
        let object = for_device(fill_kernels_for(device), device).unwrap();
        assert_eq!(object.target.as_deref(), Some(target));
        let layout = |kernel: &Kernel| kernel.parameters.iter().map(|it| (it.offset, it.bytes)).collect::<Vec<_>>();
        assert_eq!(object.kernels.iter().map(|it| (&*it.name, layout(it))).collect::<Vec<_>>(), expected, "{device}");
    }
}

/// Three of the shipped code objects.
fn small_bundle() -> Vec<u8> {
    join(&["gfx90a", "gfx942", "gfx1100"].map(|id| (id, bundle::choose(FILL_KERNELS, id).unwrap().to_vec())))
}

#[test]
fn another_architecture_is_named() {
    let start = "the binary is for another architecture: it has code for";
    assert_eq!(
        refusal(&small_bundle(), "gfx1030"),
        format!("{start} gfx90a, gfx942, gfx1100, and the device is gfx1030")
    );
    let alone = bundle::choose(FILL_KERNELS, "gfx1100").unwrap();
    assert_eq!(refusal(alone, MI250), format!("{start} gfx1100, and the device is {MI250}"));
    assert!(refusal(b".version 8.0\n.target sm_80", MI250).contains("not an ELF code object"));
}

#[test]
fn the_closest_target_wins() {
    let ids = ["gfx90a", "gfx90a:xnack+", "gfx90a:xnack-", "gfx1100", "gfx11-generic"];
    let image = join(&ids.map(|id| (id, id.into())));
    let chosen = |device| bundle::choose(&image, device).ok().map(|id| str::from_utf8(id).unwrap());
    let devices = [MI250, "gfx90a", "gfx1100", "gfx1151", "gfx1200"];
    assert_eq!(devices.map(chosen), [Some(ids[2]), Some(ids[0]), Some(ids[3]), Some(ids[4]), None]);
}

#[test]
fn every_form_of_compression_expands_and_is_checked() {
    for (version, method) in [(1, 0), (1, 1), (2, 0), (2, 1), (3, 0), (3, 1)] {
        let image = compressed(version, method, FILL_KERNELS.len());
        assert!(bundle::decompress(&image).unwrap() == FILL_KERNELS);
        for length in [5, 12, image.len() / 2] {
            assert!(refusal(&image[..length], MI250).contains("truncated"));
        }
        for size in [FILL_KERNELS.len() - 1, u32::MAX as usize] {
            assert!(refusal(&compressed(version, method, size), MI250).contains("corrupt"));
        }
    }
    assert!(refusal(&compressed(3, 1, 1 << 40), MI250).contains("the limit is 4 GiB"));
}

#[test]
fn every_truncation_is_refused() {
    for image in [&small_bundle(), bundle::choose(FILL_KERNELS, MI250).unwrap()] {
        for length in 0..image.len() {
            assert!(refusal(&image[..length], MI250).contains("corrupt"), "{length} bytes");
        }
    }
}

#[test]
fn no_change_to_a_byte_makes_the_parser_panic() {
    let mut image = join(&[("gfx90a", bundle::choose(FILL_KERNELS, MI250).unwrap().to_vec())]);
    // The bundle's header, then the code object's headers and metadata.
    let refused = (0..200).chain(4096..6500).filter(|&at| {
        image[at] ^= 0xff;
        let outcome = for_device(&image, MI250);
        image[at] ^= 0xff;
        outcome.is_err_and(|error| error.kind() == ErrorKind::InvalidBinary)
    });
    assert!(refused.count() > 100);
}

#[test]
fn damage_that_crashes_hip_is_refused() {
    let object = bundle::choose(FILL_KERNELS, MI250).unwrap();
    let table = usize::from_le_bytes(object[40..48].try_into().unwrap());
    let name = object.windows(8).position(|bytes| bytes == b".strtab\0").unwrap();
    let last_section = object.len() - 64;
    // The file's type, the unused section's offset, a table's name, and that table's offset.
    for at in [17, table + 30, name + 1, last_section + 25] {
        let mut damaged = object.to_vec();
        damaged[at] ^= 1;
        assert!(refusal(&damaged, MI250).contains("corrupt"), "byte {at}");
    }
}

#[test]
#[ignore = "needs oneAPI in $UROX_TOOLS"]
fn clangs_own_bundler_agrees_in_both_directions() {
    let bundler =
        PathBuf::from(env::var_os("UROX_TOOLS").unwrap()).join("oneapi-2025.3/bin/compiler/clang-offload-bundler");
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let mut command = Command::new(&bundler);
        command
            .current_dir(&folder)
            .args(["--type=o", "--targets=host-x86_64-unknown-linux-gnu-,hipv4-amdgcn-amd-amdhsa--gfx90a"]);
        assert!(command.args(arguments).status().unwrap().success());
    };
    fs::write(folder.path().join("ours"), FILL_KERNELS).unwrap();
    run(&["--unbundle", "--input=ours", "--output=host", "--output=device"]);
    assert!(fs::read(folder.path().join("device")).unwrap() == bundle::choose(FILL_KERNELS, MI250).unwrap());

    run(&["--compress", "--input=host", "--input=device", "--output=theirs"]);
    let theirs = fs::read(folder.path().join("theirs")).unwrap();
    assert!(theirs.starts_with(bundle::COMPRESSED));
    assert_eq!(for_device(&theirs, MI250).unwrap().kernels.len(), 2);
}
