//! Listens in on hipRTC, to learn which source each code object was built from.
//!
//! The simulated installation's libhiprtc finds these calls here and all others in the real
//! library. They change nothing that goes in or comes out.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use urox_common::driver::library;
use urox_common::function_table;
use urox_sim_twins::compilations::Text;
use urox_sim_twins::{Recipe, array, fault, listen};

function_table! {
    struct Compiler;
    required {
        fn hiprtcCreateProgram(*mut usize, Text, Text, i32, *const Text, *const Text);
        fn hiprtcCompileProgram(usize, i32, *const Text);
        fn hiprtcGetCodeSize(usize, *mut usize);
        fn hiprtcGetCode(usize, *mut u8);
        fn hiprtcGetBitcodeSize(usize, *mut usize);
        fn hiprtcGetBitcode(usize, *mut u8);
        fn hiprtcLinkAddData(usize, u32, *const u8, usize, Text, u32, usize, usize);
        fn hiprtcLinkComplete(usize, *mut *const u8, *mut usize);
    }
    optional {}
}

static REAL: LazyLock<Compiler> = LazyLock::new(|| {
    let names = ["libhiprtc.so.6", "libhiprtc.so.7"].into_iter().filter(|name| library::is_loaded(name));
    // SAFETY: only the real library, which is loaded already, has such a soname; the table is its interface.
    let loaded = unsafe { library::open("hipRTC", names).and_then(|real| Compiler::load(real)) };
    loaded.unwrap_or_else(|error| fault(error))
});

static LINKS: Mutex<BTreeMap<usize, Recipe>> = Mutex::new(BTreeMap::new());

listen!(REAL: hiprtcCreateProgram, hiprtcCompileProgram,
    hiprtcGetCode sized by hiprtcGetCodeSize, hiprtcGetBitcode sized by hiprtcGetBitcodeSize);

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkAddData(
    link: usize,
    kind: u32,
    image: *const u8,
    bytes: usize,
    name: Text,
    count: u32,
    keys: usize,
    values: usize,
) -> i32 {
    // SAFETY: the caller keeps hipRTC's contract, and the pointers are read only once it accepts them.
    unsafe {
        let status = (REAL.hiprtcLinkAddData)(link, kind, image, bytes, name, count, keys, values);
        if status == 0 {
            LINKS.lock().entry(link).or_default().append(array(image, bytes));
        }
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkComplete(link: usize, code: *mut *const u8, bytes: *mut usize) -> i32 {
    // SAFETY: the caller keeps hipRTC's contract, and the pointers are read only once it accepts them.
    unsafe {
        let status = (REAL.hiprtcLinkComplete)(link, code, bytes);
        if let (0, Some(recipe)) = (status, LINKS.lock().remove(&link)) {
            recipe.remember(array(*code, *bytes));
        }
        status
    }
}
