//! Mutated input for each parser of ours: it is accepted or refused, and never panics or hangs.
//! No mutated image reaches a vendor's driver.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use urox_common::driver::Backend;
use urox_common::{ErrorKind, SubmitOptions, settings, trace};

use crate::client::CClient;
use crate::fixture::SUITE;
use crate::{Case, Fixture, Outcome, Random, Stop, skip};

const NUMBERS: [u64; 10] = [0, 1, 8, 64, 0xff, 0xffff, 0x7fff_ffff, 0xffff_ffff, i64::MAX as u64, u64::MAX];
const WORDS: [&str; 14] = [
    "-1",
    "0",
    ".",
    "1e999",
    "18446744073709551615",
    "99999999999999999999999",
    "null",
    "\"",
    "\\",
    "[",
    "{",
    "\n",
    "é",
    "@",
];

fn mutate(random: &mut Random, input: &mut Vec<u8>) {
    // Formats keep their tables near either end.
    let (near, span) = (random.below(input.len().min(256) + 1), 1 + random.below(16));
    let anywhere = random.below(input.len() + 1);
    let at = *random.pick(&[near, input.len().saturating_sub(4 * near), anywhere, anywhere]);
    let end = (at + span).min(input.len());
    match random.below(12) {
        0 => input.truncate(at),
        1 => drop(input.drain(at..end)),
        2 => input.extend_from_within(at..end),
        3 => drop(input.splice(at..end, random.pick(&WORDS).bytes())),
        4 => drop(input.splice(at..at, random.pick(&WORDS).repeat(span * span).bytes())),
        5..=8 => {
            let (width, number) = (1 << random.below(4), random.pick(&NUMBERS).wrapping_sub(random.below(3) as u64));
            input[at - at % width..].iter_mut().zip(&number.to_le_bytes()[..width]).for_each(|(old, new)| *old = *new);
        }
        _ => input[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.below(8)),
    }
}

/// Gives `parse` so many mutants, or with `--soak` as many as fit the time. It says whether it
/// accepted one, and some of those are mutated further.
fn fuzz(t: &Case, seeds: &[Vec<u8>], mutants: usize, mut parse: impl FnMut(&[u8]) -> Outcome<bool>) -> Outcome {
    for (index, seed) in seeds.iter().enumerate() {
        assert!(parse(seed)?, "seed {index} is not accepted");
    }
    let (mut random, mut corpus, start) = (t.random(), seeds.to_vec(), Instant::now());
    let (mut tried, mut accepted) = (0, 0);
    while tried < mutants || t.soak().is_some_and(|soak| start.elapsed() < soak) {
        let from = if random.one_in(2) { seeds } else { &corpus };
        let mut input = random.pick(from).clone();
        (0..=random.below(3)).for_each(|_| mutate(&mut random, &mut input));
        tried += 1;
        let parsed = catch_unwind(AssertUnwindSafe(|| parse(&input)));
        if parsed
            .map_err(|_| Stop::Fail(format!("mutant {tried}: {}", input[..input.len().min(2048)].escape_ascii())))??
        {
            accepted += 1;
            corpus.truncate(63);
            corpus.insert(random.below(corpus.len()), input);
            corpus.retain(|input| input.len() < 1 << 20);
        }
    }
    println!("{tried} mutants, {accepted} accepted");
    assert!(accepted < tried, "no mutant was refused");
    Ok(())
}

fn is_accepted<T>(outcome: urox_common::Result<T>, refusal: ErrorKind) -> bool {
    outcome.inspect_err(|error| assert!(error.kind() == refusal && !error.message().is_empty(), "{error:?}")).is_ok()
}

const BUNDLE: &[u8] = include_bytes!("../../../adapters/hip/kernels/fill.hipfb");
const ARCHITECTURE: &str = "gfx90a:sramecc+:xnack-";

fn code_object() -> Outcome<Vec<u8>> {
    Ok(urox_hip::images::for_device(BUNDLE, ARCHITECTURE)?)
}

/// A cubin with one kernel, `k`, that requires a work-group of 8 by 4 and allows 64 work-items.
fn cubin() -> Vec<u8> {
    let names = b"\0.nv.info.k\0\0\0\0\0";
    let record =
        |attribute: u8, size: [u32; 3]| [&[4, attribute, 12, 0], size.map(u32::to_le_bytes).as_flattened()].concat();
    let records = [record(0x10, [8, 4, 1]), record(0x05, [64, 1, 1])].concat();
    // A name and a type, and then an offset and a size.
    let section = |name: u64, kind: u64, offset: u64, bytes: u64| [name | kind << 32, 0, 0, offset, bytes, 0, 0, 0];
    let sections = [[0; 8], section(0, 3, 64, 16), section(1, 0x7000_0000, 80, 32)];
    // An executable for machine 190, with three sections at 112, the second of which holds their names.
    let header: [u64; 8] = [0x01_0102_464c_457f, 0, 0x1_00be_0002, 0, 0, 112, 64 << 32, 0x0001_0003_0040_0000];
    let bytes = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    [bytes(&header), names.to_vec(), records, bytes(sections.as_flattened())].concat()
}

/// Each payload is a cubin or PTX, for `sm_90`.
fn fatbin(payloads: &[&[u8]]) -> Vec<u8> {
    let entry = |payload: &&[u8]| {
        let kind = if payload.starts_with(b"\x7fELF") { 2 } else { 1 };
        [&[kind, 0, 1, 1, 64, 0, 0, 0], &payload.len().to_le_bytes()[..], &[0; 12], &[90], &[0; 35], payload].concat()
    };
    let entries: Vec<u8> = payloads.iter().flat_map(entry).collect();
    [&[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0], &entries.len().to_le_bytes()[..], &entries].concat()
}

fn cuda_images(t: &Case) -> Outcome {
    // A compiler's ELF file has segments and more kinds of sections. As machine 190, it passes for a cubin.
    let mut full = code_object()?;
    full[18..20].copy_from_slice(&190_u16.to_le_bytes());
    let ptx = SUITE.ptx.as_bytes()[..1024].to_vec();
    let seeds = [fatbin(&[&full, &ptx]), full, ptx];
    fuzz(t, &seeds, 5000, |image| Ok(is_accepted(urox_cuda::check_image(image), ErrorKind::InvalidBinary)))
}

/// The readers of bounds refuse nothing, so here a mutant counts as accepted if they still find some.
fn cuda_bounds(t: &Case) -> Outcome {
    let ptx = b"// .entry no()\n.version 8.0\n.file 1 \"a{\"\n.visible .entry k(.param .u64 p) .reqntid 8, 4 /* z */\n\
        { { ret; } }\n.entry other() .maxntid 96, 2, 1 .minnctapersm 2 { ret; }\n";
    let seeds = [cubin(), ptx.to_vec(), fatbin(&[&cubin(), ptx]), fatbin(&[ptx])];
    fuzz(t, &seeds, 10_000, |image| {
        let counted = urox_cuda::count_bounded_kernels(image, 90);
        Ok(is_accepted(counted.clone(), ErrorKind::InvalidBinary) && counted? > 0)
    })
}

fn hip_images(t: &Case) -> Outcome {
    let bundle = urox_hip::images::join(&[("gfx90a", code_object()?)]);
    // One raw block of zstd: the header around it is ours to read, and the rest a library's.
    let frame = [b"\x28\xb5\x2f\xfd\x00\x58", &(bundle.len() << 3 | 1).to_le_bytes()[..3], &bundle].concat();
    let sizes = [32 + frame.len(), bundle.len(), 0].map(usize::to_le_bytes);
    let compressed = [b"CCOB\x03\x00\x01\x00", sizes.as_flattened(), &frame].concat();
    let seeds = [BUNDLE.to_vec(), bundle, compressed, code_object()?];
    fuzz(t, &seeds, 500, |image| {
        Ok(is_accepted(urox_hip::images::for_device(image, ARCHITECTURE), ErrorKind::InvalidBinary))
    })
}

fn cpu_images(t: &Fixture) -> Outcome {
    if t.platform.info().backend != Backend::Cpu {
        return skip("the CPU adapter");
    }
    let whole = SUITE.image(&t.device)?;
    fuzz(t, &[whole.to_vec()], 300, |image| {
        // SAFETY: the image is the compiler's, or a damaged copy.
        let loaded = unsafe { urox_cpu::kernels::Module::load_trusted(image) };
        let is_loaded = is_accepted(loaded, ErrorKind::InvalidBinary);
        assert_eq!(is_loaded, image == whole);
        Ok(is_loaded)
    })
}

/// The translator refuses nothing, so here a mutant counts as accepted if a kernel is still cut.
fn cpu_source(t: &Case) -> Outcome {
    let kernels = [
        "__global__ void k(int *a) { __shared__ int s[64]; int i = threadIdx.x; s[i] = a[i]; __syncthreads(); a[i] = s[63 - i]; }",
        "__global__ void k(float *a, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) a[i] *= 2.0f; }",
        "constexpr int N = 8; extern \"C\" __global__ void __launch_bounds__(64) k(int *a) { extern __shared__ int s[];\n\
         int sum = 0, *p = &sum; for (int j = N; j > 0; j >>= 1) { if (threadIdx.x < j) { *p += s[j] + 'x'; } __syncthreads(); }\n\
         a[threadIdx.x] = sum; }",
    ];
    fuzz(t, &kernels.map(Vec::from), 1000, |input| {
        let source = String::from_utf8_lossy(input);
        let (text, is_cut) = urox_cpu::translate(&source);
        assert!(text.lines().count() <= source.lines().count() + 1, "a line was added to {source:?}");
        Ok(is_cut)
    })
}

/// What is accepted is launched too, since limits such as zero show only there.
fn program_metadata(t: &CClient) -> Outcome {
    let seed = |name: &str, payload: &[u32]| {
        let array = [32 * payload.len() as u32, 0].into_iter().chain(payload.iter().copied());
        name.bytes().chain([0]).chain(array.flat_map(u32::to_ne_bytes)).collect()
    };
    let seeds: [Vec<u8>; 5] = [
        seed("nothing@reqd_work_group_size", &[4, 2, 1]),
        seed("nothing@max_work_group_size", &[64, 2]),
        seed("nothing@max_linear_work_group_size", &[32, 0]),
        seed("nothing@reqd_sub_group_size", &[t.info().sub_group_size, 0]),
        seed("counter@global_id_mapping", &[u32::from_ne_bytes(*b"tabl"), u32::from(b'e')]),
    ];
    fuzz(t, &seeds, 200, |input| {
        let mut parts = input.splitn(2, |&byte| byte == 0).map(<[u8]>::to_vec);
        let entry = (CString::new(parts.next().unwrap_or_default())?, parts.next().unwrap_or_default());
        let launched = t.library.program_of(t.context.raw, 1, t.image()?, &[entry]).and_then(|program| {
            t.queue.run(t.context.adopt_program(program).built()?.kernel("nothing")?.over(&[8, 4]))
        });
        // The library answers a panic with a code that has no kind.
        assert!(launched.as_ref().err().is_none_or(|error| error.kind() != ErrorKind::Driver), "{launched:?}");
        Ok(launched.is_ok())
    })
}

fn settings(t: &Case) -> Outcome {
    let seeds = ["4194304", "1.5GiB", " 4 mb", "0.000000000000001T", "8", "on", "FALSE"].map(Vec::from);
    fuzz(t, &seeds, 20_000, |input| {
        let text = String::from_utf8_lossy(input);
        let (size, count) = (settings::parse_size(&text), settings::parse_count(&text));
        if let (Ok(size), Ok(count)) = (&size, &count) {
            assert_eq!(size, count, "{text:?}");
        }
        let outcomes = [size.map(drop), count.map(drop), settings::parse_switch(&text).map(drop)];
        Ok(outcomes.map(|outcome| is_accepted(outcome, ErrorKind::InvalidValue)).contains(&true))
    })
}

fn traces(t: &Fixture) -> Outcome {
    let (nothing, folder) = (t.kernel("nothing")?, tempfile::tempdir()?);
    let path = folder.path().join("trace.json");
    trace::start(&path)?;
    let launched = (0..3).try_for_each(|_| t.launch(&t.queue, &nothing, 1, &[], SubmitOptions::default()).map(drop));
    let copied = t.block_of(urox_common::driver::MemoryKind::Device, &[0_u32]);
    trace::stop(trace::DEFAULT_DEADLINE);
    launched.and(copied)?;
    fuzz(t, &[std::fs::read(&path)?], 300, |input| {
        std::fs::write(&path, input)?;
        Ok(trace::summary(&path).is_ok_and(|summary| !summary.to_string().is_empty()))
    })
}

tests![cuda_images, cuda_bounds, hip_images, cpu_images, cpu_source, program_metadata, settings, traces];
