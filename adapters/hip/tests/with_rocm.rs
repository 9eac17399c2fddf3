//! The adapter on a real ROCm that has no device. The test is alone here, since it sets variables.
#![cfg(not(feature = "linked"))]
#![allow(unsafe_code)]

use std::env;
use std::path::PathBuf;

use urox_common::ErrorKind;

/// A code object names the commit that its compiler was packaged from.
fn without_build_ids(mut image: Vec<u8>) -> Vec<u8> {
    const BEFORE: &[u8] = b"feedstock ";
    for at in 0..image.len() {
        if image[at..].starts_with(BEFORE) {
            image[at + BEFORE.len()..][..40].fill(0);
        }
    }
    image
}

#[test]
#[ignore = "needs ROCm in $UROX_TOOLS"]
fn it_says_why_there_is_no_device_and_still_compiles() {
    let rocm = PathBuf::from(env::var_os("UROX_TOOLS").unwrap()).join("rocm-6.3");
    // SAFETY: no other thread reads the environment.
    unsafe {
        env::set_var("ROCM_PATH", rocm);
        env::set_var("HIP_VISIBLE_DEVICES", "-1");
    }
    let error = urox_hip::open().err().unwrap();
    assert_eq!((error.kind(), error.driver_code()), (ErrorKind::Unavailable, Some(100)));
    assert!(error.message().contains("HIP shows no AMD GPU"), "{error}");

    let targets = "gfx906 gfx908 gfx90a gfx942 gfx1030 gfx1100 gfx1101 gfx1102 gfx1150 gfx1151 gfx1200 gfx1201";
    let rebuilt = urox_hip::offload_bundle(urox_common::FILL_KERNELS, &Vec::from_iter(targets.split(' '))).unwrap();
    let shipped = include_bytes!("../kernels/fill.hipfb").to_vec();
    assert!(without_build_ids(rebuilt) == without_build_ids(shipped), "both files in kernels/ are out of date");
    let error = urox_hip::offload_bundle("__global__ void broken() { absent(); }", &["gfx942"]).unwrap_err();
    assert!(error.kind() == ErrorKind::BuildFailed && error.message().contains("absent"), "{error}");
}
