//! Listens in on hipRTC, to learn which source each code object was built from.
//!
//! The simulated installation's libhiprtc finds these calls here and all others in the real
//! library. They change nothing that goes in or comes out.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use parking_lot::Mutex;
use urox_common::driver::library;
use urox_common::function_table;

use crate::hsa::{array, fault};
use crate::twins::Recipe;

type Text = *const c_char;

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
    // SAFETY: only the real library, which is loaded already, has this soname; the table is its interface.
    let loaded = unsafe { library::open("hipRTC", ["libhiprtc.so.6"]).and_then(|real| Compiler::load(real)) };
    loaded.unwrap_or_else(|error| fault(error))
});

/// By program handle. A new program replaces the entry of a destroyed one at the same address.
static RECIPES: Mutex<BTreeMap<usize, Recipe>> = Mutex::new(BTreeMap::new());
static LINKS: Mutex<BTreeMap<usize, Recipe>> = Mutex::new(BTreeMap::new());

/// # Safety
/// `text` is a C string.
unsafe fn owned(text: Text) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCreateProgram(
    program: *mut usize,
    source: Text,
    name: Text,
    count: i32,
    headers: *const Text,
    header_names: *const Text,
) -> i32 {
    // SAFETY: the caller keeps hipRTC's contract, and the pointers are read only once it accepts them.
    unsafe {
        let status = (REAL.hiprtcCreateProgram)(program, source, name, count, headers, header_names);
        if status == 0 {
            RECIPES.lock().insert(*program, Recipe { source: owned(source), options: Vec::new() });
        }
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCompileProgram(program: usize, count: i32, options: *const Text) -> i32 {
    // SAFETY: as in `hiprtcCreateProgram`.
    unsafe {
        let status = (REAL.hiprtcCompileProgram)(program, count, options);
        if let (0, Some(recipe)) = (status, RECIPES.lock().get_mut(&program)) {
            recipe.options = array(options, count as usize).iter().map(|&option| owned(option)).collect();
        }
        status
    }
}

/// Declares the calls that give a program's output, each with the call that gives its size.
macro_rules! outputs {
    ($($get:ident $size:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $get(program: usize, output: *mut u8) -> i32 {
            let mut bytes = 0;
            // SAFETY: as in `hiprtcCreateProgram`.
            unsafe {
                let status = (REAL.$get)(program, output);
                if let (0, 0, Some(recipe)) = (status, (REAL.$size)(program, &mut bytes), RECIPES.lock().remove(&program)) {
                    recipe.remember(array(output, bytes));
                }
                status
            }
        }
    )*};
}
outputs!(hiprtcGetCode hiprtcGetCodeSize, hiprtcGetBitcode hiprtcGetBitcodeSize);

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
    // SAFETY: as in `hiprtcCreateProgram`.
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
    // SAFETY: as in `hiprtcCreateProgram`.
    unsafe {
        let status = (REAL.hiprtcLinkComplete)(link, code, bytes);
        if let (0, Some(recipe)) = (status, LINKS.lock().remove(&link)) {
            recipe.remember(array(*code, *bytes));
        }
        status
    }
}
