//! The simulated toolkit's libnvrtc finds these calls here, and all others in the real library.

use std::sync::LazyLock;

use urox_common::driver::library;
use urox_common::function_table;
use urox_sim_twins::compilations::Text;
use urox_sim_twins::{fault, listen};

function_table! {
    struct Compiler;
    required {
        fn nvrtcCreateProgram(*mut usize, Text, Text, i32, *const Text, *const Text);
        fn nvrtcCompileProgram(usize, i32, *const Text);
        fn nvrtcGetCUBINSize(usize, *mut usize);
        fn nvrtcGetCUBIN(usize, *mut u8);
        fn nvrtcGetPTXSize(usize, *mut usize);
        fn nvrtcGetPTX(usize, *mut u8);
    }
    optional {}
}

static REAL: LazyLock<Compiler> = LazyLock::new(|| {
    // SAFETY: only the real library, which is loaded already, has this soname; the table is its interface.
    let loaded = unsafe { library::open("NVRTC", ["libnvrtc.so.12"]).and_then(|real| Compiler::load(real)) };
    loaded.unwrap_or_else(|error| fault(error))
});

listen!(REAL: nvrtcCreateProgram, nvrtcCompileProgram,
    nvrtcGetCUBIN sized by nvrtcGetCUBINSize, nvrtcGetPTX sized by nvrtcGetPTXSize);
