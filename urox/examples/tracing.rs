//! A trace of a part of a program. Open its file in Perfetto, or read it with `urox summary`.

use std::path::Path;
use std::time::Duration;

use urox::trace;

const SOURCE: &str = r#"
extern "C" __global__ void square(float *values) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] *= values[i];
}"#;

#[allow(unsafe_code)]
fn trace_into(file: &Path) -> urox::Result<Option<trace::Report>> {
    let device = urox::Device::best()?;
    let (queue, square) = (device.queue()?, device.compile(SOURCE)?.kernel("square")?);

    trace::start(file)?;
    let values = queue.upload(&[1.5_f32; 4096])?;
    for _ in 0..3 {
        // SAFETY: the argument matches the kernel, which touches one value for each work-item.
        unsafe { queue.launch_without_event(&square, values.len(), (&values,)) }?;
    }
    // This waits for the records of the commands above, and never for longer than it is told.
    Ok(trace::stop(Duration::from_secs(5)))
}

fn main() -> urox::Result<()> {
    let file = Path::new("urox-example.json");
    if let Some(report) = trace_into(file)? {
        println!("{}: {} commands, {} unfinished\n", file.display(), report.commands, report.unfinished.len());
    }
    println!("{}", trace::summary(file)?);
    Ok(())
}

#[test]
fn every_command_is_in_the_trace() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let report = trace_into(file.path()).unwrap().unwrap();
    assert_eq!((report.commands, report.lost, report.unfinished.len()), (4, 0, 0));
    assert!(trace::summary(file.path()).unwrap().to_string().contains("square"));
}
