//! NVTX 3, for Nsight Systems and Nsight Compute.
//!
//! NVTX 3 is no library but a protocol: a profiler names its own in `NVTX_INJECTION64_PATH`, and that
//! fills in tables of functions which the program shows it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use urox_common::driver::{Annotations, RawStream, library};
use urox_common::log;

const VERSION: u16 = 3;
/// The length of each module's table. Modules and functions are counted from 1.
const MODULE_SIZES: [usize; 7] = [0, 16, 9, 15, 7, 16, 7];
const RANGE_PUSH_EX: [usize; 2] = [1, 8];
const RANGE_POP: [usize; 2] = [1, 11];
const NAME_CU_STREAM_A: [usize; 2] = [2, 5];

/// Where the profiler puts its functions. It may change them at any time.
static SLOTS: [[AtomicUsize; 17]; 7] = [const { [const { AtomicUsize::new(0) }; 17] }; 7];
/// For each module, pointers to its slots between two nulls.
static TABLES: LazyLock<[[Option<&AtomicUsize>; 17]; 7]> = LazyLock::new(|| {
    let slot = |module: usize, index| (1..MODULE_SIZES[module]).contains(&index).then(|| &SLOTS[module][index]);
    std::array::from_fn(|module| std::array::from_fn(|index| slot(module, index)))
});

#[repr(C)]
struct Callbacks(usize, unsafe extern "C" fn(c_uint, *mut *const c_void, *mut c_uint) -> c_int);
#[repr(C)]
struct VersionInfo(usize, u32, u32, extern "C" fn(u32));

#[repr(C)]
#[derive(Default)]
struct Attributes {
    version: u16,
    size: u16,
    category_and_colour: [u32; 3],
    payload_type: i32,
    reserved: i32,
    payload: u64,
    message_type: i32,
    message: usize,
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn note_version(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks(size_of::<Callbacks>(), module_table);
    static VERSION_INFO: VersionInfo = VersionInfo(size_of::<VersionInfo>(), VERSION as u32, 0, note_version);
    match id {
        1 => (&raw const CALLBACKS).cast(),
        3 => (&raw const VERSION_INFO).cast(),
        _ => std::ptr::null(),
    }
}

unsafe extern "C" fn module_table(module: c_uint, table: *mut *const c_void, size: *mut c_uint) -> c_int {
    let module = module as usize;
    let Some(&length) = MODULE_SIZES.get(module).filter(|&&length| length > 0) else { return 0 };
    // SAFETY: the profiler passes null, or a place for each answer.
    unsafe {
        table.as_mut().into_iter().for_each(|table| *table = TABLES[module].as_ptr().cast());
        size.as_mut().into_iter().for_each(|size| *size = length as c_uint);
    }
    1
}

struct Nvtx;

pub(crate) fn attached() -> Option<&'static dyn Annotations> {
    type Initialize = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
    static IS_ATTACHED: OnceLock<bool> = OnceLock::new();
    let attach = || {
        let path = std::env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty())?;
        // SAFETY: the user's profiler names this library, and NVTX fixes the function's type.
        unsafe {
            let profiler =
                library::open("the NVTX profiler", [path]).inspect_err(|error| log!(Warn, "{error}")).ok()?;
            Some(library::symbol::<Initialize>(profiler, "InitializeInjectionNvtx2")?(export_table) != 0)
        }
    };
    // A profiler that traces CUDA alone names its library here. It hears no ranges, but it must count
    // as attached, since it would show a launch that goes as a graph without its kernel.
    let traces_cuda = || std::env::var_os("CUDA_INJECTION64_PATH").is_some_and(|path| !path.is_empty());
    IS_ATTACHED.get_or_init(|| attach().unwrap_or(false) || traces_cuda()).then_some(&Nvtx)
}

/// # Safety
/// `F` is the type that NVTX gives that function.
unsafe fn function<F>([module, index]: [usize; 2]) -> Option<F> {
    let address = SLOTS[module][index].load(Ordering::Relaxed);
    // SAFETY: a slot is null, or a function of that type.
    (address != 0).then(|| unsafe { std::mem::transmute_copy(&address) })
}

impl Annotations for Nvtx {
    /// The id is the payload, so that a profiler can pick ranges by their name.
    fn push_range(&self, call: &str, correlation: u64) {
        let name = [call.as_bytes(), &[0]].concat();
        // Type 1 is an unsigned payload, and a message in ASCII.
        let attributes = Attributes {
            version: VERSION,
            size: size_of::<Attributes>() as u16,
            payload_type: 1,
            payload: correlation,
            message_type: 1,
            message: name.as_ptr() as usize,
            ..Attributes::default()
        };
        // SAFETY: this is `nvtxRangePushEx`, which copies what it keeps.
        unsafe { function::<unsafe extern "C" fn(&Attributes) -> c_int>(RANGE_PUSH_EX).map(|push| push(&attributes)) };
    }

    fn pop_range(&self) {
        // SAFETY: this is `nvtxRangePop`.
        unsafe { function::<unsafe extern "C" fn() -> c_int>(RANGE_POP).map(|pop| pop()) };
    }

    unsafe fn name_stream(&self, stream: RawStream, name: &CStr) {
        // SAFETY: this is `nvtxNameCuStreamA`, and the stream is alive.
        unsafe {
            function::<unsafe extern "C" fn(usize, *const c_char)>(NAME_CU_STREAM_A)
                .map(|set| set(stream.handle, name.as_ptr()))
        };
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    static HEARD: Mutex<Vec<String>> = Mutex::new(Vec::new());

    /// Reads the attributes at the offsets that nvToolsExt.h gives them.
    unsafe extern "C" fn push(words: &[u64; 6]) -> c_int {
        // SAFETY: the last word is the message.
        let name = unsafe { CStr::from_ptr(words[5] as _) };
        HEARD.lock().unwrap().push(format!("{:#x} {} {} {name:?}", words[0], words[2] as u32, words[3]));
        0
    }

    #[test]
    fn a_profiler_that_fills_the_table_hears_ranges() {
        Nvtx.push_range("unheard", 1);
        let (mut table, mut size) = (std::ptr::null(), 0);
        // SAFETY: these are a profiler's steps, and the ninth entry points to the slot of `nvtxRangePushEx`.
        unsafe {
            assert_eq!(((*export_table(1).cast::<Callbacks>()).1)(1, &mut table, &mut size), 1);
            (**table.cast::<*const AtomicUsize>().add(8)).store(push as *const () as usize, Ordering::Relaxed);
        }
        Nvtx.push_range("urQueueFinish", 77);
        Nvtx.pop_range();
        assert_eq!((size, &HEARD.lock().unwrap()[..]), (16, &["0x300003 1 77 \"urQueueFinish\"".to_owned()][..]));
    }
}
