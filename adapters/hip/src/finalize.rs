//! Linking a relocatable code object, such as SYCL's run-time compiler makes. hipRTC links only
//! bitcode, so this takes comgr, the library beneath it.

use std::ffi::{CString, c_char};
use std::ptr;

use urox_common::driver::library;
use urox_common::driver::status::{Statuses, explain, text_at};
use urox_common::{ErrorKind, Result, call, error, get};

use crate::Hip;

type Handle = u64;

const RELOCATABLE: u32 = 7;
const EXECUTABLE: u32 = 8;

urox_common::function_table! {
    struct Comgr;
    required {
        fn amd_comgr_status_string(i32, *mut *const c_char);
        fn amd_comgr_create_data(u32, *mut Handle);
        fn amd_comgr_release_data(Handle);
        fn amd_comgr_set_data(Handle, usize, *const u8);
        fn amd_comgr_set_data_name(Handle, *const c_char);
        fn amd_comgr_get_data(Handle, *mut usize, *mut u8);
        fn amd_comgr_create_data_set(*mut Handle);
        fn amd_comgr_destroy_data_set(Handle);
        fn amd_comgr_data_set_add(Handle, Handle);
        fn amd_comgr_create_action_info(*mut Handle);
        fn amd_comgr_destroy_action_info(Handle);
        fn amd_comgr_action_info_set_isa_name(Handle, *const c_char);
        fn amd_comgr_do_action(u32, Handle, Handle, Handle);
        fn amd_comgr_action_data_get_data(Handle, u32, usize, *mut Handle);
    }
    optional {}
}

impl Statuses for Comgr {
    const KINDS: &[(ErrorKind, &[i32])] = &[];

    fn describe(&self, code: i32) -> [Option<String>; 2] {
        let mut text = ptr::null();
        // SAFETY: it takes any code, and writes a static string or nothing.
        unsafe {
            (self.amd_comgr_status_string)(code, &mut text);
            [text_at(text), None]
        }
    }
}

/// One of comgr's objects, and the function that ends it.
struct Owned(Handle, unsafe extern "C" fn(Handle) -> i32);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the object is this value's own.
        unsafe { (self.1)(self.0) };
    }
}

impl Hip {
    /// Links one checked, relocatable code object into one that HIP loads.
    pub(crate) fn finalize(&self, object: &[u8], architecture: &str) -> Result<Vec<u8>> {
        self.functions()?;
        // comgr 3, of ROCm 6.4 and later, numbers its actions afresh.
        let (name, link) = if self.version >= (6, 4) { ("libamd_comgr.so.3", 7) } else { ("libamd_comgr.so.2", 9) };
        let loaded = library::is_loaded(name).then(|| name.into());
        let candidates = loaded.into_iter().chain(crate::beside(self.folder(), &[name.to_owned()]));
        let isa = CString::new(format!("amdgcn-amd-amdhsa--{architecture}"));
        let isa = isa.map_err(|_| error!(InvalidDevice, "the device's architecture holds a NUL"))?;
        // SAFETY: the candidates are comgr, whose header the table follows. It copies what it is
        // given, each object outlives its use, and the buffer has the size that comgr asked for.
        unsafe {
            let comgr = &Comgr::load(library::open("comgr, which links code objects,", candidates)?)?;
            let new_set =
                || get!(comgr.amd_comgr_create_data_set()).map(|it| Owned(it, comgr.amd_comgr_destroy_data_set));
            let (inputs, outputs, mut handle) = (new_set()?, new_set()?, 0);
            call!(comgr.amd_comgr_create_data(RELOCATABLE, &mut handle))?;
            let input = Owned(handle, comgr.amd_comgr_release_data);
            call!(comgr.amd_comgr_set_data(input.0, object.len(), object.as_ptr()))?;
            call!(comgr.amd_comgr_set_data_name(input.0, c"program.o".as_ptr()))?;
            call!(comgr.amd_comgr_data_set_add(inputs.0, input.0))?;

            let action = Owned(get!(comgr.amd_comgr_create_action_info())?, comgr.amd_comgr_destroy_action_info);
            call!(comgr.amd_comgr_action_info_set_isa_name(action.0, isa.as_ptr()))?;
            call!(comgr.amd_comgr_do_action(link, action.0, inputs.0, outputs.0)).map_err(|error| {
                explain(&error, ErrorKind::InvalidBinary, "the code object is corrupt, or uses a symbol that it lacks")
            })?;

            call!(comgr.amd_comgr_action_data_get_data(outputs.0, EXECUTABLE, 0, &mut handle))?;
            let (output, mut bytes) = (Owned(handle, comgr.amd_comgr_release_data), 0);
            call!(comgr.amd_comgr_get_data(output.0, &mut bytes, ptr::null_mut()))?;
            let mut linked = vec![0; bytes];
            call!(comgr.amd_comgr_get_data(output.0, &mut bytes, linked.as_mut_ptr())).map(|()| linked)
        }
    }
}
