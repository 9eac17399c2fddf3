//! Just enough of CUPTI's activity interface to time kernels.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use urox_common::driver::library;

const CONCURRENT_KERNEL: u32 = 10;
const MARKER: u32 = 12;
const BUFFER_WORDS: usize = 1 << 17;

type Request = extern "C" fn(&mut *mut u64, &mut usize, &mut usize);
type Complete = extern "C" fn(usize, u32, usize, usize, usize);

urox_common::function_table! {
    struct Api;
    required {
        fn cuptiActivityRegisterCallbacks(Request, Complete);
        fn cuptiActivityEnable(u32);
        fn cuptiActivityFlushAll(u32);
        fn cuptiActivityGetNextRecord(usize, usize, *mut *const Record);
    }
    optional {}
}

/// How every version of a kernel's record begins.
#[repr(C)]
struct Record {
    kind: u32,
    configuration: [u32; 3],
    start: u64,
    end: u64,
}

/// The address and the used bytes of each buffer that CUPTI has filled. None is ever freed.
static FILLED: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

extern "C" fn request(buffer: &mut *mut u64, bytes: &mut usize, most_records: &mut usize) {
    (*buffer, *bytes, *most_records) = (vec![0; BUFFER_WORDS].leak().as_mut_ptr(), 8 * BUFFER_WORDS, 0);
}

extern "C" fn complete(_context: usize, _stream: u32, buffer: usize, _bytes: usize, used: usize) {
    FILLED.lock().unwrap().push((buffer, used));
}

#[derive(Default)]
pub struct Activity {
    pub kernel_micros: Vec<f64>,
    /// Starts and ends of NVTX ranges.
    pub markers: usize,
}

pub struct Cupti(Api);

impl Cupti {
    pub fn start(path: &Path) -> Result<Self> {
        // SAFETY: the user names CUPTI, whose functions have these types.
        unsafe {
            let api = Api::load(library::open("CUPTI", [path])?)?;
            let codes = [
                (api.cuptiActivityRegisterCallbacks)(request, complete),
                (api.cuptiActivityEnable)(CONCURRENT_KERNEL),
                (api.cuptiActivityEnable)(MARKER),
            ];
            ensure!(codes == [0; 3], "CUPTI did not start: {codes:?}");
            Ok(Self(api))
        }
    }

    /// What has ended since the last call.
    pub fn take(&self) -> Result<Activity> {
        let mut activity = Activity::default();
        // SAFETY: CUPTI walks its own buffers, and each record begins with its kind.
        unsafe {
            ensure!((self.0.cuptiActivityFlushAll)(1) == 0, "CUPTI did not flush");
            for (buffer, used) in FILLED.lock().unwrap().drain(..) {
                let mut record = std::ptr::null();
                while (self.0.cuptiActivityGetNextRecord)(buffer, used, &mut record) == 0 {
                    match (*record).kind {
                        CONCURRENT_KERNEL => {
                            activity.kernel_micros.push(((*record).end - (*record).start) as f64 / 1e3)
                        }
                        kind => activity.markers += usize::from(kind == MARKER),
                    }
                }
            }
        }
        Ok(activity)
    }
}
