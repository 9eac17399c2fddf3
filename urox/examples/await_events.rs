//! Transfers that own their memory, awaited on an executor that knows nothing of urox.

async fn round_trip(device: urox::Device, values: Vec<u64>) -> urox::Result<Vec<u64>> {
    let (queue, buffer) = (device.queue()?, device.allocate(values.len())?);
    let values = queue.write_owned(&buffer, values)?.await?;
    queue.fill(&buffer.slice(1..)?, 0)?.await?;
    queue.read_owned(&buffer, values)?.await
}

fn main() -> urox::Result<()> {
    let device = urox::Device::best()?;
    let values = pollster::block_on(round_trip(device, vec![1, 2, 3]))?;
    assert_eq!(values, [1, 0, 0]);
    println!("{device}: {values:?}");
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
