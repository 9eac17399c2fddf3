//! Building, linking and inspecting programs, and their globals.

use urox_common::driver::{Address, Backend, Capabilities};
use urox_common::{Metadata, QueueFlags};

use crate::Outcome;
use crate::client::{Client, Code, Launch, Program, Work};
use crate::fixture::SUITE;

const ANSWER: &str = r#"extern "C" __global__ void answer(unsigned *out) { *out = VALUE; }"#;

fn answer_of(t: &Client, program: &Program) -> Outcome<u32> {
    let word = t.words(1)?;
    t.queue.run(program.kernel("answer")?.over(&[1]).with(&word))?;
    Ok(word.peek()[0])
}

fn source_is_built_with_its_options_and_its_binary_loads_again(t: &Client) -> Outcome {
    t.need_compiler()?;
    for value in [41, 42] {
        let program = t.context.program(Code::Source(ANSWER))?;
        program.build(&format!("  -DUNUSED   -DVALUE={value} "))?;
        assert_eq!(answer_of(t, &program)?, value);
        assert_eq!(answer_of(t, &t.context.program(Code::Image(&program.binary()?))?.built()?)?, value);
    }
    Ok(())
}

fn programs_with_the_same_names_have_local_memory_of_their_own(t: &Client) -> Outcome {
    const SOURCE: &str = r#"
        __device__ __attribute__((noinline)) void count(volatile unsigned *words) { for (int i = 0; i < WORDS; i++) words[i] = i; }
        extern "C" __global__ void answer(unsigned *out) {
            __shared__ unsigned first[WORDS], second[WORDS];
            count(first), count(second);
            *out = (second > first ? second - first : first - second) >= WORDS;
        }"#;
    t.need_compiler()?;
    let mut programs = Vec::new();
    for words in [1, 1000] {
        let program = t.context.program(Code::Source(SOURCE))?;
        program.build(&format!("-DWORDS={words}"))?;
        assert_eq!(answer_of(t, &program)?, 1, "arrays of {words} words overlap");
        programs.push(program);
    }
    Ok(())
}

fn a_global_offset_is_never_ignored_but_by_a_sycl_kernel_that_reads_none(t: &Client) -> Outcome {
    t.need_compiler()?;
    let source = r#"extern "C" __global__ void plain() {} extern "C" __global__ void _ZTS4Sycl() {}"#;
    let built = t.context.program(Code::Source(source))?.built()?;
    let reloaded = t.context.program(Code::Image(&built.binary()?))?.built()?;
    for program in [&built, &reloaded] {
        let (plain, sycl) = (program.kernel("plain")?, program.kernel("_ZTS4Sycl")?);
        refused!(t.queue.run(Launch { offset: vec![3], ..plain.over(&[1]) }), InvalidRange | InvalidValue);
        t.queue.run(Launch { offset: vec![3], ..sycl.over(&[1]) })?;
    }
    Ok(())
}

fn a_failed_build_has_the_compilers_text_and_can_be_tried_again(t: &Client) -> Outcome {
    t.need_compiler()?;
    let program = t.context.program(Code::Source(ANSWER))?;
    let error = refused!(program.build("-DVALUE=no_such_name"), BuildFailed);
    assert!(error.message().contains("no_such_name") && program.log()?.contains("no_such_name"), "{error}");
    refused!(program.kernel("answer"), NotBuilt);
    program.build("-DUNUSED -DVALUE=42")?;
    assert_eq!(answer_of(t, &program)?, 42);
    Ok(())
}

fn one_compiled_program_links(t: &Client) -> Outcome {
    let (program, word) = (t.context.program(Code::Image(t.image()?))?, t.words(1)?);
    program.compile("")?;
    let add = t.context.link(&[&program])?.kernel("add")?;
    drop(program);
    t.queue.run(add.on(&word, 3))?;
    assert_eq!(word.peek::<u32>(), [3]);
    Ok(())
}

fn link_answer_with(t: &Client, other: &str) -> Outcome<urox_common::Result<Program>> {
    t.need(Capabilities::LINKING)?;
    t.need_compiler()?;
    let compiled = |source: &str| {
        let program = t.context.program(Code::Source(source))?;
        program.compile("-rdc=true").map(|()| program)
    };
    let caller =
        compiled(&format!("extern \"C\" __device__ unsigned elsewhere();\n#define VALUE elsewhere()\n{ANSWER}"))?;
    Ok(t.context.link(&[&caller, &compiled(other)?]))
}

const UNRELATED: &str = r#"extern "C" __global__ void unrelated() {}"#;

fn two_programs_link_unless_a_symbol_is_missing(t: &Client) -> Outcome {
    let linked = link_answer_with(t, r#"extern "C" __device__ unsigned elsewhere() { return 77; }"#)??;
    assert_eq!(answer_of(t, &linked)?, 77);
    refused!(link_answer_with(t, UNRELATED)?, LinkFailed);
    Ok(())
}

fn a_missing_symbol_is_named(t: &Client) -> Outcome {
    if t.backend() == Backend::Hip {
        return crate::skip("a linker that keeps a log, which hipRTC's does not");
    }
    let error = refused!(link_answer_with(t, UNRELATED)?, LinkFailed);
    assert!(error.message().contains("elsewhere"), "{error}");
    Ok(())
}

fn kernels_are_found_by_their_exact_name(t: &Client) -> Outcome {
    refused!(t.context.program(Code::Image(t.image()?))?.kernel("add"), NotBuilt);
    for name in ["", "ad", "add ", "Add", "table"] {
        refused!(t.kernel(name), UnknownKernel);
    }
    let mut names = match t.program()?.kernel_names() {
        Err(error) if error.kind() == urox_common::ErrorKind::Unsupported => return crate::skip("kernel listing"),
        names => names?,
    };
    let declared = SUITE.source.lines().filter_map(|line| line.strip_prefix("KERNEL ")?.split('(').next());
    let mut wanted: Vec<_> = declared.filter(|name| !name.ends_with("_with_offset")).collect();
    names.sort();
    wanted.sort();
    assert_eq!(names, wanted);
    Ok(())
}

fn a_corrupt_or_truncated_binary_is_refused_as_that(t: &Client) -> Outcome {
    let (image, load) = (t.image()?, |image: &[u8]| t.context.program(Code::Image(image))?.built());
    refused!(load(&[]), InvalidBinary | InvalidValue | InvalidSize);
    let mut noise = t.random().bytes(4096);
    noise[..2].copy_from_slice(&[0xff, 0]);
    refused!(load(&noise), InvalidBinary);
    for length in [16, 63, image.len() / 2, image.len() * 9 / 10] {
        let error = refused!(load(&image[..length]), InvalidBinary);
        assert!(["truncated", "corrupt"].iter().any(|word| error.message().contains(word)), "{length}: {error}");
    }
    load(image)?.kernel("add")?;
    Ok(())
}

fn a_binary_for_another_architecture_is_refused_as_that(t: &Client) -> Outcome {
    t.program()?;
    let mut foreign = match t.backend() {
        Backend::Cuda => vec![SUITE.ptx.replace(".target sm_", ".target sm_9").into_bytes()],
        _ => vec![SUITE.ptx.into()],
    };
    // An ELF file for the machine EM_SPARC.
    foreign.push([&b"\x7fELF\x02\x01\x01"[..], &[0; 9], &[3, 0, 2, 0, 1], &[0; 31], &[64], &[0; 4043]].concat());
    for image in foreign {
        let error = refused!(t.context.program(Code::Image(&image)).and_then(Program::built), InvalidBinary);
        let says_so = ["architecture", "machine", "target", "NVIDIA"].iter().any(|word| error.message().contains(word));
        assert!(says_so, "{error}");
    }
    Ok(())
}

fn table(t: &Client, program: &Program, name: &str) -> Outcome<[u32; 4]> {
    let mut words = [0; 4];
    t.queue.run(Work::ReadGlobal { program, name, offset: 0, to: words.as_mut_ptr() as Address, bytes: 16 })?;
    Ok(words)
}

fn each_program_has_globals_of_its_own(t: &Client) -> Outcome {
    let mut metadata = Metadata::default();
    metadata.globals.insert("host_name".into(), "table".into());
    let program = &t.context.program_with(1, Code::Image(t.image()?), &metadata)?.built()?;
    let value = [7_u32];
    let write = |name, offset| Work::WriteGlobal { program, name, offset, from: value.as_ptr() as Address, bytes: 4 };
    t.queue.submit(write("host_name", 8))?;
    t.queue.submit(program.kernel("double_table")?.over(&[4]))?;
    for (name, offset) in [("table", 13), ("table", usize::MAX), ("no_such_global", 0)] {
        refused!(t.queue.run(write(name, offset)), InvalidValue);
    }
    assert_eq!(table(t, program, "host_name")?, [20, 40, 14, 80]);
    assert_eq!(table(t, t.program()?, "table")?, [10, 20, 30, 40]);
    Ok(())
}

fn a_kernel_of_another_context_is_refused(t: &Client) -> Outcome {
    refused!(t.new_context(1)?.queue(QueueFlags::empty())?.run(t.kernel("nothing")?.over(&[1])), InvalidContext);
    Ok(())
}

tests![
    source_is_built_with_its_options_and_its_binary_loads_again,
    programs_with_the_same_names_have_local_memory_of_their_own,
    a_global_offset_is_never_ignored_but_by_a_sycl_kernel_that_reads_none,
    a_failed_build_has_the_compilers_text_and_can_be_tried_again,
    one_compiled_program_links,
    two_programs_link_unless_a_symbol_is_missing,
    a_missing_symbol_is_named,
    kernels_are_found_by_their_exact_name,
    a_corrupt_or_truncated_binary_is_refused_as_that,
    a_binary_for_another_architecture_is_refused_as_that,
    each_program_has_globals_of_its_own,
    a_kernel_of_another_context_is_refused,
];
