//! An adapter of your own. `heap.rs` is all of it.

mod heap;

use heap::Heap;
use urox::{Device, Result};

fn main() -> Result<()> {
    // Queues, events, the pool and every check come from the core.
    let device = Device::<Heap>::first()?;
    let queue = device.queue()?;
    let buffer = queue.upload(&[1.0, 2.0, 3.0])?;
    queue.fill(&buffer.slice(1..)?, 0.5)?.wait()?;
    let values = queue.download(&buffer)?;
    assert_eq!(values, [1.0, 0.5, 0.5]);
    println!("{device}: {values:?}");
    Ok(())
}

#[test]
fn it_runs_and_its_buffers_are_refused_elsewhere() {
    main().unwrap();
    let heap = Device::<Heap>::first().unwrap().into_any();
    assert!(heap.downcast::<Heap>().is_some() && heap.downcast::<urox::Cpu>().is_none());
    let (buffer, queue) = (heap.allocate::<u8>(1).unwrap(), Device::named("cpu").unwrap().queue().unwrap());
    let refusals = [queue.fill(&buffer, 0).err(), queue.copy(&buffer, &buffer).err(), queue.download(&buffer).err()];
    assert_eq!(refusals.map(|error| error.unwrap().kind()), [urox::ErrorKind::InvalidContext; 3]);
}
