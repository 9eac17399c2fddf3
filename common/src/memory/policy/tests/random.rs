//! Seeded traces, checked against the model at every step.

use super::model::Random;
use super::*;

fn run_trace(seed: u64) {
    let mut random = Random(seed);
    let rules = Rules {
        limit: [usize::MAX, 300 * MIB][random.below(2)],
        keep: [usize::MAX, 32 * MIB, 0][random.below(3)],
        largest_pooled: [usize::MAX, usize::MAX, MIB][random.below(3)],
        adapts: random.below(2) == 0,
        is_paged: random.below(2) == 0,
        ..UNBOUNDED
    };
    let model = Model::new([400 * MIB, 80 * GIB][random.below(2)], random.below(4) > 0);
    model.books.borrow_mut().frees_at_once = random.below(2) == 0;
    let bench = Bench::new(model.clone(), rules);
    let (mut live, mut running): (Vec<(Address, Request)>, Vec<Work>) = Default::default();
    for _ in 0..1500 {
        match random.below(20) {
            0..=8 => {
                let mut request = bench.request(if random.below(2) == 0 { random.size(0, 27) } else { 3000 });
                request.alignment <<= if random.below(4) == 0 { random.below(24) } else { 0 };
                request.location.kind = [MemoryKind::Device, MemoryKind::Device, MemoryKind::Host][random.below(3)];
                if let Some((address, work)) = bench.allocator.reuse(&request, random.below(3)) {
                    work.end();
                    bench.check_new(&request, address);
                    live.push((address, request));
                    continue;
                }
                match bench.try_allocate(&request) {
                    Ok(address) => live.push((address, request)),
                    Err(error) if error.kind() == ErrorKind::Driver => {}
                    // Memory may run out only if it is bounded, and once nothing freed is left to wait for.
                    Err(_) => {
                        assert!(rules.limit.min(model.books.borrow().capacity) < GIB);
                        assert!(running.iter().all(Work::is_complete));
                    }
                }
            }
            9..=15 if !live.is_empty() => {
                let (address, request) = live.swap_remove(random.below(live.len()));
                let found = bench.allocator.find(address + random.below(request.bytes)).unwrap();
                assert_eq!((found.address, found.bytes, found.location), (address, request.bytes, request.location));
                match random.below(4) {
                    0 | 1 => bench.free(address),
                    2 => running.push(bench.free_in_use(address, None)),
                    _ => running.push(bench.free_in_use(address, Some(random.below(2)))),
                }
                assert!(bench.allocator.find(address).is_none());
            }
            16..=18 if !running.is_empty() => running.swap_remove(random.below(running.len())).end(),
            _ if random.below(4) == 0 => model.books.borrow_mut().is_running ^= true,
            _ if random.below(4) == 0 => bench.allocator.trim(bench.pool, random.size(10, 28)),
            _ if random.below(4) == 0 => bench.allocator.decay(),
            _ => model.books.borrow_mut().failure = Some(("", 1 + random.below(30))),
        }
        // Pages whose mapping failed half way are held until the next sweep.
        let reserved = bench.allocator.usage(bench.pool).reserved;
        assert!(reserved == bench.held() || (reserved < bench.held() && rules.is_paged && bench.allocator.is_full()));
        assert!(reserved <= rules.limit);
        model.books.borrow().assert_no_aliases();
    }
    // Half of the traces return everything by hand, and half leave it to the allocator's end.
    if seed.is_multiple_of(2) {
        running.iter().for_each(Work::end);
        live.into_iter().for_each(|(address, _)| bench.free(address));
        bench.allocator.trim(bench.pool, 0);
        assert_eq!((bench.allocator.usage(bench.pool).used, bench.holdings()), (0, Holdings::default()));
    }
    drop(bench);
    assert_eq!(model.books.borrow().holdings, Holdings::default());
}

#[test]
fn blocks_never_overlap_are_aligned_and_all_return() {
    for seed in 0..60 {
        println!("seed {seed}");
        run_trace(seed);
    }
}

#[test]
fn reserved_memory_stays_near_the_peak_in_use() {
    for (blocks, low, high) in [(2000, 8, 26), (300, 8, 28), (40, 20, 30), (1000, 20, 22), (5000, 8, 20)] {
        let (bench, mut random) = (Bench::paged(UNBOUNDED), Random(blocks as u64));
        let (mut live, mut used, mut peak) = (Vec::new(), 0, 0);
        for _ in 0..40_000 {
            if random.below(2 * blocks) >= live.len() {
                let bytes = random.size(low, high);
                live.push((bench.allocate(bytes), bytes));
                used += bytes;
                peak = peak.max(used);
            } else {
                let (address, bytes) = live.swap_remove(random.below(live.len()));
                bench.free(address);
                used -= bytes;
            }
        }
        let ratio = bench.model.books.borrow().most_held as f64 / peak as f64;
        println!("{blocks} blocks of 2^{low} to 2^{high}: {ratio:.3} of the peak, {} calls", bench.calls());
        assert!(ratio <= 1.15);
    }
}
