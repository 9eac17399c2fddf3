//! Arguments arrive with the right values, or the launch is refused.

use urox_common::{
    Access, Argument, Arguments, Buffer, BufferOptions, KernelLaunch, NdRange, Operation, SubmitOptions,
};

use crate::client::{Arg, Client};
use crate::{Fixture, Outcome};

fn values_of_every_size_arrive(t: &Client) -> Outcome {
    let (scalars, out) = (t.kernel("scalars")?, t.words(12)?);
    let wide = Arg::Value((100..116_u32).flat_map(u32::to_ne_bytes).collect());
    t.queue.run(scalars.over(&[1]).with(&out).with(1_u8).with(2_u64 << 40).with(3_u16).with(wide).with(5_u32))?;
    assert_eq!(out.peek::<u64>(), [1, 2 << 40, 3, 100, 115, 5]);
    Ok(())
}

fn they_may_be_set_in_any_order(t: &Client) -> Outcome {
    let (pair, out) = (t.kernel("pair")?, t.words(2)?);
    t.queue.run(pair.over(&[1]).set(2, 22_u32).set(0, &out).set(1, 11_u32))?;
    assert_eq!(out.peek::<u32>(), [11, 22]);
    Ok(())
}

fn a_wrong_size_index_or_count_is_refused(t: &Client) -> Outcome {
    t.program()?;
    let out = t.words(2)?;
    let launch = |arguments: Vec<(u32, Arg<'_>)>| {
        let pair = t.kernel("pair")?;
        t.queue
            .run(arguments.into_iter().fold(pair.over(&[1]).set(0, &out), |launch, (index, it)| launch.set(index, it)))
    };
    let (word, bytes) = (|| Arg::from(1_u32), |count| Arg::Value(vec![9; count]));
    refused!(launch(vec![(1, word()), (2, word()), (1, bytes(64))]), InvalidArgumentSize);
    for count in [1, 64, 64 << 10] {
        refused!(launch(vec![(1, bytes(count)), (2, word())]), InvalidArgumentSize);
    }
    refused!(launch(vec![(2, word())]), MissingArgument);
    refused!(launch(vec![(1, word())]), MissingArgument);
    for index in [3, u32::MAX] {
        refused!(launch(vec![(1, word()), (2, word()), (index, word())]), InvalidArgumentIndex);
    }
    t.queue.finish()?;
    assert_eq!(out.peek::<u32>(), [0, 0]);
    Ok(())
}

fn a_pointer_may_be_null_or_point_anywhere_inside(t: &Client) -> Outcome {
    let (address_of, out, buffer) = (t.kernel("address_of")?, t.words(2)?, t.context.buffer_of(&[0; 2048])?);
    let part = buffer.part(1024, 8)?;
    let pointer = |address| (Arg::Pointer(address), address);
    for (argument, address) in [pointer(out.address + 3), pointer(0), ((&part).into(), buffer.native()? + 1024)] {
        t.queue.run(address_of.over(&[1]).with(&out).with(argument))?;
        assert_eq!(out.peek::<u64>(), [address as u64]);
    }
    Ok(())
}

fn each_launch_keeps_the_arguments_that_it_had(t: &Client) -> Outcome {
    let (pair, out) = (t.kernel("pair")?, t.words(40)?);
    let hold = t.hold(&t.queue)?;
    for at in 0..20 {
        let to = Arg::Pointer(out.address + 8 * at as usize);
        t.queue.submit(pair.over(&[1]).set(1, 2 * at).set(2, 2 * at + 1_u32).set(0, to))?;
    }
    hold.blocks(|| t.queue.finish())?;
    assert_eq!(out.peek::<u32>(), (0..40).collect::<Vec<_>>());
    Ok(())
}

fn stored_arguments_last_and_a_bad_one_can_be_replaced(t: &Fixture) -> Outcome {
    let (pair, buffer) = (t.kernel("pair")?, Buffer::new(&t.context, 8, BufferOptions::default())?);
    let launch = KernelLaunch::new(&pair, NdRange::linear(1), Arguments::Stored);
    let run = || t.submit(&t.queue, &Operation::Launch(&launch), SubmitOptions::blocking());
    pair.set_argument(0, Argument::Buffer(&buffer, Access::ReadWrite))?;
    pair.set_argument(2, Argument::Value(&2_u32.to_ne_bytes()))?;
    pair.set_argument(1, Argument::Value(&[9; 64]))?;
    refused!(run(), InvalidArgumentSize);
    pair.set_argument(1, Argument::Value(&1_u32.to_ne_bytes()))?;
    refused!(pair.set_argument(1, Argument::Value(&vec![9; 64 << 10])), InvalidArgumentSize);
    run()?;
    assert_eq!(t.read_at::<u32>(buffer.address_on(&t.device)?, 2)?, [1, 2]);
    drop(buffer);
    refused!(run(), InvalidMemory);
    Ok(())
}

tests![
    values_of_every_size_arrive,
    they_may_be_set_in_any_order,
    a_wrong_size_index_or_count_is_refused,
    a_pointer_may_be_null_or_point_anywhere_inside,
    each_launch_keeps_the_arguments_that_it_had,
    stored_arguments_last_and_a_bad_one_can_be_replaced,
];
