//! The driver, and the objects that questions use.

use std::fmt::{self, Display};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{process, ptr, thread};

use urox_common::driver::gpu::{Access, PageProperties};
use urox_common::driver::library::{self, Library};
use urox_common::driver::status::{text_at, text_in};
use urox_common::driver::{DeviceId, Protection};

use crate::Sheet;

/// Calls a function whose parameters are all integers or pointers.
macro_rules! cu {
    ($name:ident($($argument:expr),*)) => { $crate::card::call(stringify!($name), &[$($argument as usize),*]) };
}

/// The same for a function that must succeed, and that writes one word through its first parameter.
macro_rules! make {
    ($name:ident($($argument:expr),*)) => {{
        let mut made = 0_usize;
        cu!($name(&raw mut made $(, $argument)*)).must();
        made
    }};
}

pub const PTX: &str = concat!(include_str!("../../../kernels/suite.ptx"), "\0");
pub const GRANULE: usize = 2 << 20;
pub const BLOCK_BYTES: usize = 8 << 20;
pub const GLOBAL: u32 = 0;
pub const THREAD_LOCAL: u32 = 1;
pub const RELAXED: u32 = 2;

fn stop(reason: impl Display) -> ! {
    eprintln!("urox-cuda-questions: {reason}");
    process::exit(2)
}

static DRIVER: LazyLock<&Library> = LazyLock::new(|| {
    // SAFETY: this is NVIDIA's driver, or its stand-in.
    unsafe { library::open("the NVIDIA driver", ["libcuda.so.1"]) }.unwrap_or_else(|error| stop(error))
});

#[derive(Clone, Copy)]
pub struct Status(&'static str, pub i32);

pub fn call(name: &'static str, arguments: &[usize]) -> Status {
    type Word = usize;
    type Function = unsafe extern "C" fn(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word) -> i32;
    let [a, b, c, d, e, f, g, h, i, j, k] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: each question passes what cuda.h allows, or what the driver refuses. On x86-64 every
    // such argument takes one word, and a function ignores the words that it has no parameter for.
    unsafe {
        let function = library::symbol::<Function>(*DRIVER, name);
        Status(
            name,
            function.unwrap_or_else(|| stop(format_args!("the driver lacks {name}")))(a, b, c, d, e, f, g, h, i, j, k),
        )
    }
}

impl Status {
    pub fn must(self) {
        if self.1 != 0 {
            stop(format_args!("{} failed with {self}", self.0));
        }
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = ptr::null();
        cu!(cuGetErrorName(self.1, &raw mut name));
        // SAFETY: the name is null or a static string.
        let name = unsafe { text_at(name) }.unwrap_or_else(|| self.1.to_string());
        f.write_str(name.trim_start_matches("CUDA_").trim_start_matches("ERROR_"))
    }
}

pub struct Card {
    pub context: usize,
    pub module: usize,
    pub nothing: usize,
    hold: usize,
    /// A stream for questions, and one to keep busy or to capture beside it.
    pub stream: usize,
    pub other: usize,
    pub on_device: usize,
    pub pinned: usize,
    /// Pinned words: released, begun, gave up.
    gate: usize,
}

impl Card {
    pub fn open() -> Self {
        cu!(cuInit(0)).must();
        let context = make!(cuDevicePrimaryCtxRetain(0));
        cu!(cuCtxSetCurrent(context)).must();
        let module = make!(cuModuleLoadData(PTX.as_ptr()));
        let card = Self {
            context,
            module,
            nothing: make!(cuModuleGetFunction(module, c"nothing".as_ptr())),
            hold: make!(cuModuleGetFunction(module, c"hold".as_ptr())),
            stream: make!(cuStreamCreate(1)),
            other: make!(cuStreamCreate(1)),
            on_device: make!(cuMemAlloc_v2(BLOCK_BYTES)),
            pinned: make!(cuMemHostAlloc(BLOCK_BYTES, 3)),
            gate: make!(cuMemHostAlloc(16, 3)),
        };
        card.launch(card.stream).must();
        cu!(cuCtxSynchronize()).must();
        card
    }

    pub fn describe(&self) -> String {
        let (mut name, version) = ([0; 128], make!(cuDriverGetVersion()));
        cu!(cuDeviceGetName(name.as_mut_ptr(), name.len(), 0)).must();
        format!("{}, CUDA {}.{}", text_in(&name), version / 1000, version % 1000 / 10)
    }

    pub fn launch(&self, stream: usize) -> Status {
        cu!(cuLaunchKernel(self.nothing, 1, 1, 1, 1, 1, 1, 0, stream))
    }

    /// A new event, recorded on a stream.
    pub fn event_on(&self, stream: usize) -> usize {
        let event = make!(cuEventCreate(0));
        cu!(cuEventRecord(event, stream)).must();
        event
    }

    pub fn graph(&self) -> usize {
        let mut graph = 0_usize;
        cu!(cuStreamBeginCapture_v2(self.stream, RELAXED)).must();
        self.launch(self.stream).must();
        cu!(cuStreamEndCapture(self.stream, &raw mut graph)).must();
        graph
    }

    pub fn pages(&self, bytes: usize) -> usize {
        let properties = PageProperties::private(DeviceId(0));
        make!(cuMemCreate(bytes, &raw const properties, 0))
    }

    /// Maps one new granule, with no access.
    pub fn map(&self, address: usize) {
        cu!(cuMemMap(address, GRANULE, 0, self.pages(GRANULE), 0)).must();
    }

    pub fn grant(&self, address: usize, bytes: usize) -> Status {
        let access = Access::new(DeviceId(0), Protection::ReadWrite);
        cu!(cuMemSetAccess(address, bytes, &raw const access, 1))
    }

    /// Runs `work` on a new thread that has the context.
    pub fn elsewhere<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        thread::scope(|scope| scope.spawn(|| self.enter(work)).join()).unwrap_or_else(|_| stop("a question panicked"))
    }

    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        cu!(cuCtxSetCurrent(self.context)).must();
        work()
    }

    /// Captures a stream while `work` runs. Gives what that gave, and the status of the capture's end.
    pub fn capturing<T>(&self, stream: usize, mode: u32, work: impl FnOnce() -> T) -> (T, Status) {
        cu!(cuStreamBeginCapture_v2(stream, mode)).must();
        self.launch(stream).must();
        let mut graph = 0_usize;
        (work(), cu!(cuStreamEndCapture(stream, &raw mut graph)))
    }

    fn gate(&self) -> &[AtomicU32; 3] {
        // SAFETY: the words are aligned, and never freed.
        unsafe { &*(self.gate as *const [AtomicU32; 3]) }
    }

    /// Keeps a stream busy until `release`. The kernel gives up by itself after some seconds.
    pub fn hold(&self, stream: usize) {
        self.gate().iter().for_each(|word| word.store(0, SeqCst));
        let arguments = [&raw const self.gate];
        cu!(cuLaunchKernel(self.hold, 1, 1, 1, 1, 1, 1, 0, stream, arguments.as_ptr())).must();
        if !within(Duration::from_secs(10), || self.gate()[1].load(SeqCst) != 0) {
            stop("a kernel did not start");
        }
    }

    pub fn release(&self) {
        self.gate()[0].store(1, SeqCst);
        cu!(cuCtxSynchronize()).must();
    }

    /// Answers whether `work` waits for the held kernel, and releases that.
    pub fn ask_if_waits(&self, sheet: &mut Sheet, question: &str, work: impl FnOnce() -> Status + Send) {
        // A busy machine can only make a call seem to wait, so one that should not gets longer.
        let patience = Duration::from_millis(if sheet.expects(question, "waits") { 100 } else { 1000 });
        let answer = thread::scope(|scope| {
            let caller = scope.spawn(|| self.enter(work));
            let has_returned = within(patience, || caller.is_finished());
            self.release();
            match caller.join().unwrap_or_else(|_| stop("a question panicked")) {
                Status(_, 0) => String::from(if has_returned { "returns" } else { "waits" }),
                failure => failure.to_string(),
            }
        });
        cu!(cuCtxSynchronize()).must();
        sheet.answer(question, answer);
    }
}

fn within(patience: Duration, has_happened: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !has_happened() && start.elapsed() < patience {
        thread::sleep(Duration::from_micros(200));
    }
    has_happened()
}
