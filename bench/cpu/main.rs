//! Times kernels on the CPU adapter against the same loops in C++ with OpenMP, built by the same
//! compiler for the same instruction set. The two alternate, and their results must agree.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::CString;
use std::time::{Duration, Instant};

use libloading::Library;
use urox_common::driver::{Command, DeviceId, Launch, Priority};

const ROUNDS: usize = 41;
const ELEMENTS: usize = 1 << 24;

/// The name, `n`, the work-items in x and y, and the work-group's size.
const CASES: [(&str, u32, [u32; 2], [u32; 2]); 7] = [
    ("triad", 1 << 24, [1 << 24, 1], [256, 1]),
    ("polynomial", 1 << 24, [1 << 24, 1], [256, 1]),
    ("stencil", 4096, [4096, 4096], [256, 1]),
    ("collatz", 1 << 17, [1 << 17, 1], [256, 1]),
    ("tiled_product", 768, [768, 768], [16, 16]),
    ("tiled_product_on_fibers", 768, [768, 768], [16, 16]),
    ("tree_sum", 1 << 24, [1 << 24, 1], [256, 1]),
];

type Loop = unsafe extern "C" fn(*mut f32, *const f32, *const f32, u32);

fn build_loops(architecture: &str) -> Result<Library, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let (source, library) = (folder.path().join("openmp.cpp"), folder.path().join("openmp.so"));
    std::fs::write(&source, include_str!("openmp.cpp"))?;
    let mut compiler = std::process::Command::new(std::env::var("CXX").unwrap_or_else(|_| "c++".into()));
    compiler.args(["-O3", "-fopenmp", "-fPIC", "-shared", "-ffp-contract=fast", "-Wl,-z,nodelete"]);
    compiler.args(architecture.starts_with("x86").then(|| format!("-march={architecture}")));
    if !compiler.arg(source).arg("-o").arg(&library).status()?.success() {
        return Err("the OpenMP loops did not compile".into());
    }
    // SAFETY: it is the source above, which has no initialisers.
    Ok(unsafe { Library::new(library) }?)
}

/// Milliseconds, after a pause in which the other side's threads stop spinning.
fn time(run: impl FnOnce() -> urox_common::Result<()>) -> urox_common::Result<f64> {
    std::thread::sleep(Duration::from_millis(20));
    let start = Instant::now();
    run().map(|()| start.elapsed().as_secs_f64() * 1e3)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let (driver, device) = (urox_cpu::open()?, DeviceId(0));
    let info = driver.device_info(device)?;
    let loops = build_loops(&info.architecture)?;
    let module =
        driver.load_module(device, &driver.compile(device, include_str!("kernels.cu"), &[])?.binary, &[])?.module;
    let stream = driver.create_stream(device, Priority::Normal, false)?;
    let [a, b] = [7, 5].map(|period| (0..ELEMENTS).map(|i| (i % period) as f32).collect::<Vec<_>>());

    println!("{}, {} cores, {}; medians of {ROUNDS} rounds\n", info.name, info.compute_units, info.architecture);
    println!("| Kernel | urox, ms | OpenMP, ms | Ratio within a round |\n|---|---:|---:|---:|");
    for (name, n, [width, height], [x, y]) in CASES {
        let [mut ours, mut theirs] = [(); 2].map(|()| vec![0f32; ELEMENTS]);
        let pointers = [ours.as_mut_ptr().cast_const(), a.as_ptr(), b.as_ptr()].map(|at| (at as usize).to_ne_bytes());
        let arguments = [pointers.as_flattened(), &n.to_ne_bytes()].concat();
        let mut times = [Vec::new(), Vec::new()];
        // SAFETY: both sides have these parameters, and every case stays within `ELEMENTS`.
        unsafe {
            let function = driver.find_function(module, &CString::new(name)?)?.ok_or("a kernel is missing")?;
            let launch = Command::Launch(Launch {
                function,
                groups: [width / x, height / y, 1],
                group_size: [x, y, 1],
                local_bytes: 0,
                arguments: &arguments,
                parameters: &driver.function_info(function)?.parameters.unwrap_or_default(),
                cooperative: false,
                cluster: None,
            });
            let twin = loops.get::<Loop>(name.as_bytes())?;
            for _ in 0..ROUNDS {
                times[0]
                    .push(time(|| driver.enqueue(stream, &launch).and_then(|()| driver.synchronize_stream(stream)))?);
                times[1].push(time(|| {
                    twin(theirs.as_mut_ptr(), a.as_ptr(), b.as_ptr(), n);
                    Ok(())
                })?);
            }
        }
        if ours != theirs {
            return Err(format!("the results of {name} differ").into());
        }
        let ratios = times[0].iter().zip(&times[1]).map(|(ours, theirs)| ours / theirs).collect();
        let ([ours, theirs], ratio) = (times.map(median), median(ratios));
        println!("| {name} | {ours:.2} | {theirs:.2} | {ratio:.2} |");
    }
    Ok(())
}
