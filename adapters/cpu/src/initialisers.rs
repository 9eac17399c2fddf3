//! Refuses a shared object that would run code of its source as it is loaded or unloaded.
//!
//! Building is safe and only launching is not, so no such code may exist. GPU compilers refuse it too.
//! The object is read, and not the source, since C++ has many ways to spell it.

use std::collections::{HashMap, HashSet};

use object::read::elf::{Dyn, FileHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};
use urox_common::{Result, error};

use crate::translate::ANNOUNCER;

/// The libraries that every process with the adapter has loaded, or can load with no effect.
const SYSTEM_LIBRARIES: [&str; 4] = ["libc.so", "libm.so", "libmvec.so", "ld-linux"];
/// The mangled start of the prelude's `count_local`.
const LOCAL_COUNTER: &str = "_ZN6__urox12_GLOBAL__N_111count_localI";

pub fn refuse(object: &[u8]) -> Result<()> {
    match find(object) {
        Ok(None) => Ok(()),
        Ok(Some(what)) => Err(error!(
            BuildFailed,
            "the source has {what}, which would run outside any kernel: dynamic initialization is not supported, \
             so give each global variable a constant value and no destructor"
        )),
        Err(cause) => Err(error!(BuildFailed, "the compiler made no shared object that can be read: {cause}")),
    }
}

/// Describes the first such code.
fn find(object: &[u8]) -> object::Result<Option<String>> {
    let sections = elf::FileHeader64::<LE>::parse(object)?.sections(LE, object)?;
    let symbols = sections.symbols(LE, object, elf::SHT_SYMTAB)?;
    let exported = sections.symbols(LE, object, elf::SHT_DYNSYM)?;
    if symbols.iter().chain(exported.iter()).any(|symbol| symbol.st_type() == elf::STT_GNU_IFUNC) {
        return Ok(Some("an ifunc resolver".to_owned()));
    }

    let mut initialisers = 0..0;
    if let Some((entries, strings)) = sections.dynamic(LE, object)? {
        let value_of =
            |tag| entries.iter().find(|entry| entry.tag32(LE) == Some(tag)).map_or(0, |entry| entry.d_val(LE));
        initialisers = value_of(elf::DT_INIT_ARRAY)..value_of(elf::DT_INIT_ARRAY) + value_of(elf::DT_INIT_ARRAYSZ);
        for entry in entries {
            match entry.tag32(LE) {
                Some(elf::DT_INIT | elf::DT_PREINIT_ARRAY) => return Ok(Some("an initialiser".to_owned())),
                Some(elf::DT_FINI | elf::DT_FINI_ARRAY) => return Ok(Some("a destructor".to_owned())),
                Some(elf::DT_NEEDED | elf::DT_AUXILIARY | elf::DT_FILTER) => {
                    let name = String::from_utf8_lossy(entry.string(LE, sections.strings(LE, object, strings)?)?);
                    if !SYSTEM_LIBRARIES.iter().any(|start| name.starts_with(start)) {
                        return Ok(Some(format!("the initialisers of the library {name}")));
                    }
                }
                _ => {}
            }
        }
    }

    // The loader fills each slot of the initialisers from a relocation.
    let mut targets = HashMap::new();
    for section in sections.iter() {
        for relocation in section.rela(LE, object)?.map_or(&[][..], |(relocations, _)| relocations) {
            match relocation.r_type(LE, false) {
                elf::R_X86_64_IRELATIVE => return Ok(Some("an ifunc resolver".to_owned())),
                elf::R_X86_64_RELATIVE => _ = targets.insert(relocation.r_offset(LE), relocation.r_addend(LE) as u64),
                _ => {}
            }
        }
    }
    let mut ours = HashSet::new();
    for symbol in symbols.iter() {
        let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
        // The compiler names its own function for a file's initialisers after one of that file's symbols.
        if !name.starts_with("_GLOBAL__") && (name.contains(ANNOUNCER) || name.starts_with(LOCAL_COUNTER)) {
            ours.insert(symbol.st_value(LE));
        }
    }
    let are_all_ours =
        initialisers.step_by(8).all(|slot| targets.get(&slot).is_some_and(|target| ours.contains(target)));
    Ok((!are_all_ours).then(|| "an initialiser".to_owned()))
}
