//! Memory and streams, lent to cudarc and borrowed from it. It needs an NVIDIA GPU.
#![allow(unsafe_code)]

use urox::{Buffer, Cuda, Device, Queue};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::<Cuda>::first()?;
    let queue = device.queue()?;

    // cudarc works on our buffer, on our stream, between two of our commands.
    let ours = device.allocate::<u32>(4)?;
    queue.fill(&ours, 7)?;
    let tail = ours.slice(2..)?;
    // SAFETY: the stream and the slice stay inside the closure.
    let (cleared, _) = unsafe { queue.with_cudarc(|loan| loan.stream().memset_zeros(&mut *loan.slice(&tail))) }?;
    cleared?;
    assert_eq!(queue.download(&ours)?, [7, 7, 0, 0]);

    // We work on cudarc's slice, on cudarc's stream, and give the slice back.
    let stream = device.to_cudarc()?.new_stream()?;
    let theirs = Buffer::from_cudarc(stream.clone_htod(&[1_u32, 2, 3, 4])?)?;
    // SAFETY: the stream is declared first, so it is dropped last.
    let borrowed = unsafe { Queue::from_cudarc(&stream) }?;
    borrowed.copy(&theirs.slice(..2)?, &ours.slice(..2)?)?;
    assert_eq!(stream.clone_dtoh(&theirs.into_cudarc()?)?, [7, 7, 3, 4]);

    println!("{device}: urox and cudarc shared memory and streams both ways");
    Ok(())
}
