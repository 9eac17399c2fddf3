//! A graph: many small launches, recorded once and replayed.

use std::time::Instant;

const SOURCE: &str = r#"
extern "C" __global__ void add(unsigned *values, unsigned amount) {
    values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}"#;

const STEPS: u32 = 50;
const RUNS: u32 = 100;

#[allow(unsafe_code)]
fn main() -> urox::Result<()> {
    let device = urox::Device::best()?;
    let (queue, add) = (device.queue()?, device.compile(SOURCE)?.kernel("add")?);
    let values = queue.zeros::<u32>(256)?;

    let mut builder = device.graph()?;
    // SAFETY: the arguments match the kernel, which touches one value for each work-item.
    let steps = (0..STEPS).map(|_| unsafe { builder.launch(&add, values.len(), (&values, 1_u32)) });
    let steps = steps.collect::<urox::Result<Vec<_>>>()?;
    let mut graph = builder.build()?;

    let start = Instant::now();
    for _ in 0..RUNS {
        queue.run(&graph)?;
    }
    queue.finish()?;
    println!("{device}: {:.2?} for each launch", start.elapsed() / (RUNS * STEPS));

    // A launch can be changed between runs, without recording the others again.
    // SAFETY: as above.
    unsafe { graph.update(steps[0], values.len(), (&values, 1001_u32)) }?;
    queue.run(&graph)?;
    assert_eq!(queue.download(&values)?, [(RUNS + 1) * STEPS + 1000; 256]);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
