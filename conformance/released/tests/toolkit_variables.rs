//! The variables that name a CUDA toolkit.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const NAMES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"];

#[test]
#[ignore = "needs the CUDA toolkit in $UROX_TOOLS"]
fn each_variable_finds_nvrtc() {
    let toolkit = PathBuf::from(env::var_os("UROX_TOOLS").unwrap()).join("cuda-12.9");
    if NAMES.iter().any(|name| env::var_os(name).is_some_and(|value| value == toolkit)) {
        urox_cuda::portable_ptx("extern \"C\" __global__ void nothing() {}", &[]).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        return assert!(maps.contains(toolkit.canonicalize().unwrap().to_str().unwrap()));
    }
    for name in NAMES {
        let mut again = Command::new(env::current_exe().unwrap());
        let output = again
            .arg("--ignored")
            .env_clear()
            .env("UROX_TOOLS", toolkit.parent().unwrap())
            .env(name, &toolkit)
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{name}: {output:?}");
    }
}
