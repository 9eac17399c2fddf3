//! Copies overlapped with compute: while one chunk is worked on, the next goes up and the last comes down.

use std::time::{Duration, Instant};

use urox::{Device, QueueFlags};

const SOURCE: &str = r#"
extern "C" __global__ void scramble(unsigned *values, unsigned rounds) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, value = values[i];
    for (unsigned round = 0; round < rounds; round++) value = value * 1664525u + 1013904223u;
    values[i] = value;
}"#;

const CHUNKS: usize = 8;
const CHUNK: usize = 1 << 18;
const ROUNDS: u32 = 16;

#[allow(unsafe_code)]
fn main() -> urox::Result<()> {
    let device = Device::best()?;
    let scramble = device.compile(SOURCE)?.kernel("scramble")?;
    let queue = || device.queue_with(QueueFlags::PROFILING);
    let (up, compute, down) = (queue()?, queue()?, queue()?);

    // Only copies with pinned memory are sure to run beside the caller.
    let (mut input, mut output) = (device.pinned::<u32>(CHUNKS * CHUNK)?, device.pinned::<u32>(CHUNKS * CHUNK)?);
    input.iter_mut().zip(0..).for_each(|(value, index)| *value = index);
    let values = device.allocate::<u32>(input.len())?;

    let start = Instant::now();
    let events = urox::scope(|scope| {
        let mut events = Vec::new();
        for (index, (from, to)) in input.chunks(CHUNK).zip(output.chunks_mut(CHUNK)).enumerate() {
            let chunk = values.slice(index * CHUNK..(index + 1) * CHUNK)?;
            let sent = scope.write(&up, &chunk, from)?;
            // SAFETY: the arguments match the kernel, which touches one value for each work-item.
            let scrambled = unsafe { compute.after([&sent]).launch(&scramble, CHUNK, (&chunk, ROUNDS)) }?;
            let received = scope.read(&down.after([&scrambled]), &chunk, to)?;
            events.extend([sent, scrambled, received]);
        }
        Ok(events)
    })?;
    let elapsed = start.elapsed();

    let expected =
        |start| (0..ROUNDS).fold(start, |value: u32, _| value.wrapping_mul(1664525).wrapping_add(1013904223));
    assert!(input.iter().zip(output.iter()).all(|(&input, &output)| output == expected(input)));
    let busy: Duration = events.iter().map(urox::Event::duration).sum::<urox::Result<_>>()?;
    println!("{device}: {} commands took {busy:.2?} between them, and {elapsed:.2?} from first to last", events.len());
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
