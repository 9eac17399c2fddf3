//! Listening in on NVRTC or hipRTC, to learn which source each piece of code was built from.

use std::collections::BTreeMap;
use std::ffi::c_char;

use parking_lot::Mutex;
use urox_common::driver::status::text_at;

use crate::{Recipe, array};

/// A C string.
pub type Text = *const c_char;

/// By program handle. A new program replaces the entry of a destroyed one at the same address.
static RECIPES: Mutex<BTreeMap<usize, Recipe>> = Mutex::new(BTreeMap::new());

/// Notes a new program's source.
///
/// # Safety
/// `source` is a C string.
pub unsafe fn created(program: usize, source: Text) {
    // SAFETY: the caller's promise.
    let source = unsafe { text_at(source) }.unwrap_or_default();
    RECIPES.lock().insert(program, Recipe { source, options: Vec::new() });
}

/// Notes the options that a program was compiled with.
///
/// # Safety
/// `options` has that many C strings.
pub unsafe fn compiled(program: usize, count: i32, options: *const Text) {
    if let Some(recipe) = RECIPES.lock().get_mut(&program) {
        // SAFETY: the caller's promise.
        recipe.options = unsafe { array(options, count as usize).iter().filter_map(|&it| text_at(it)).collect() };
    }
}

/// Files a program's source under its output.
pub fn produced(program: usize, code: &[u8]) {
    if let Some(recipe) = RECIPES.lock().remove(&program) {
        recipe.remember(code);
    }
}

/// Exports the compiler's calls that carry source, options and code. They change nothing that goes
/// in or comes out. `$real` is the table of the compiler's own, and each output comes with the call
/// that gives its size.
#[macro_export]
macro_rules! listen {
    ($real:ident: $create:ident, $compile:ident, $($get:ident sized by $size:ident),*) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $create(
            program: *mut usize,
            source: Text,
            name: Text,
            count: i32,
            headers: *const Text,
            header_names: *const Text,
        ) -> i32 {
            // SAFETY: the caller keeps the compiler's contract, and the pointers are read only once it accepts them.
            unsafe {
                let status = ($real.$create)(program, source, name, count, headers, header_names);
                if status == 0 {
                    $crate::compilations::created(*program, source);
                }
                status
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $compile(program: usize, count: i32, options: *const Text) -> i32 {
            // SAFETY: as above.
            unsafe {
                let status = ($real.$compile)(program, count, options);
                if status == 0 {
                    $crate::compilations::compiled(program, count, options);
                }
                status
            }
        }

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $get(program: usize, output: *mut u8) -> i32 {
            let mut bytes = 0;
            // SAFETY: as above.
            unsafe {
                let status = ($real.$get)(program, output);
                if status == 0 && ($real.$size)(program, &mut bytes) == 0 {
                    $crate::compilations::produced(program, $crate::array(output, bytes));
                }
                status
            }
        })*
    };
}
