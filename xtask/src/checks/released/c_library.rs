//! What the release promised to C programs.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::frozen;
use crate::build::{CPU_ADAPTER, CUDA_ADAPTER, HIP_ADAPTER};
use crate::files;
use crate::process::{Run, under_test};

/// Its own header stands for a program that was built then, and today's for one that is built again.
pub fn clients(prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("client");
    for include in [frozen("include"), prefix.join("include")] {
        for (compiler, language, source, expected) in [
            ("cc", "-std=c11", "c/launch.c", "the result is right"),
            ("cc", "-std=c11", "c/trace.c", ""),
            ("c++", "-std=c++17", "c/front_end/main.cpp", "the result is right"),
        ] {
            Command::new(compiler)
                .args([language, "-Wall", "-Wextra", "-Werror", "-Wno-deprecated-declarations", "-I"])
                .args([&include, &frozen(source), &prefix.join("lib/liburox.so.0")])
                .arg("-o")
                .arg(&program)
                .capture()?;
            let mut client = under_test(&program);
            client.arg("cpu").current_dir(&scratch).env("LD_LIBRARY_PATH", prefix.join("lib"));
            client.capture()?.shows(expected)?;
        }
    }
    Ok(())
}

pub fn header(prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let source = scratch.path().join("same.c");
    files::write(&source, assertions(&fs::read_to_string(frozen("include/urox.h"))?)?)?;
    Command::new("cc")
        .args(["-std=gnu11", "-fsyntax-only", "-Werror", "-Wno-deprecated-declarations", "-I"])
        .args([prefix.join("include"), source])
        .capture()
        .map(drop)
}

/// C that compiles only if `<urox.h>` agrees with `released`. C allows a macro, a typedef or a function to be
/// declared again in the same way, so those lines stay. A structure is declared under another name, and compared.
fn assertions(released: &str) -> Result<String> {
    let mut text =
        String::from("#include <urox.h>\n#undef UROX_H\n#define SAME(a, b) _Static_assert((a) == (b), #a);\n");
    let mut lines = released.lines();
    while let Some(line) = lines.next() {
        let ["typedef", kind, name, "{"] = *line.split(' ').collect::<Vec<_>>() else {
            if let Some(name) = declared_by(line) {
                writeln!(text, "typeof({name}) *has_{name};")?;
            }
            writeln!(text, "{line}")?;
            continue;
        };
        let members: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with('}')).map(str::trim).collect();
        if kind == "enum" {
            writeln!(text, "SAME(sizeof({name}), 4)")?;
            for (constant, value) in members.iter().filter_map(|member| member.split_once(" = ")) {
                writeln!(text, "SAME({constant}, {})", value.trim_end_matches(','))?;
            }
            continue;
        }
        let old = format!("{kind} released_{name}");
        writeln!(text, "{old} {{ {} }};\nSAME(sizeof({name}), sizeof({old}))", members.join(" "))?;
        for field in members.iter().filter_map(|member| member.rsplit([' ', '*']).next()?.split(['[', ';']).next()) {
            writeln!(text, "SAME(offsetof({name}, {field}), offsetof({old}, {field}))")?;
            let [now, then] = [name, &old].map(|of| format!("typeof((({of} *)0)->{field})"));
            writeln!(text, "SAME(__builtin_types_compatible_p({now}, {then}), 1)")?;
        }
    }
    Ok(text)
}

/// The macro, type or function whose declaration starts on this line.
fn declared_by(line: &str) -> Option<&str> {
    let words = || line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    match line.split(' ').next()? {
        "#define" => words().nth(1).filter(|&name| name != "UROX_H"),
        "ur_result_t" => words().nth(1),
        "typedef" if line.contains("(*") => words().nth(2),
        "typedef" => words().next_back(),
        _ => None,
    }
}

pub fn symbols(prefix: &Path) -> Result<()> {
    for (library, list) in [
        ("lib/liburox.so.0", "symbols/liburox.txt"),
        (CPU_ADAPTER, "symbols/adapter.txt"),
        (CUDA_ADAPTER, "symbols/adapter.txt"),
        (HIP_ADAPTER, "symbols/adapter.txt"),
    ] {
        let mut nm = Command::new("nm");
        let printed = nm.args(["--dynamic", "--defined-only", "--format=just-symbols"]).arg(prefix.join(library));
        let printed = printed.capture()?.stdout;
        let exported: HashSet<_> = printed.lines().collect();
        let released = fs::read_to_string(frozen(list))?;
        let lost: Vec<_> = released.lines().filter(|symbol| !exported.contains(symbol)).collect();
        ensure!(lost.is_empty(), "{library} has lost {}", lost.join(", "));
    }
    Ok(())
}
