//! What HIP trusts in a code object's tables, beyond what every ELF reader does. It reads past
//! the image, throws or follows a null pointer if any of this is wrong.

use std::collections::HashSet;

use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, elf};
use urox_common::Result;

use super::{Header, corrupt};

/// The file has passed `Elf::check`. Each symbol table must have all of `descriptors`.
pub fn check(header: &Header, file: &[u8], descriptors: &[String]) -> Result<()> {
    let require = |holds: bool, otherwise: &str| if holds { Ok(()) } else { Err(corrupt(otherwise)) };
    require(header.e_type(LE) == elf::ET_DYN, "it is not a shared object")?;
    let sections = header.sections(LE, file).map_err(corrupt)?;
    // HIP does not follow the escapes by which a file states a larger count or index.
    let names = sections.iter().nth(header.e_shstrndx(LE).into()).filter(|_| header.e_shnum(LE) != 0);
    require(names.is_some_and(|names| names.sh_type(LE) == elf::SHT_STRTAB), "the sections have no names")?;

    for (index, section) in sections.enumerate() {
        // HIP takes the image's length from the offsets of all sections, even those with no bytes.
        require(section.sh_offset(LE) <= file.len() as u64, "a section starts past its end")?;
        let name = sections.section_name(LE, section).map_err(corrupt)?;
        let expected: [&[u8]; 2] = match section.sh_type(LE) {
            elf::SHT_SYMTAB => [b".symtab", b".strtab"],
            elf::SHT_DYNSYM => [b".dynsym", b".dynstr"],
            elf::SHT_NULL => continue,
            kind => {
                let contents = section.data(LE, file).map_err(corrupt)?;
                require(
                    kind != elf::SHT_STRTAB || matches!(contents, [0] | [0, .., 0]),
                    "a table of names is not closed",
                )?;
                continue;
            }
        };
        let symbols = sections.symbol_table_by_index(LE, file, index).map_err(corrupt)?;
        let strings = sections.section(symbols.string_section()).and_then(|it| sections.section_name(LE, it));
        require([name, strings.map_err(corrupt)?] == expected, "a symbol table has the wrong name")?;

        let mut missing: HashSet<&[u8]> = descriptors.iter().map(String::as_bytes).collect();
        for symbol in symbols.iter() {
            let (name, size, home) = (symbols.symbol_name(LE, symbol), symbol.st_size(LE), symbol.st_shndx(LE));
            let name = name.map_err(corrupt)?;
            missing.remove(name);
            if size != 0 && (1..elf::SHN_LORESERVE).contains(&home) {
                let home = sections.section(object::SectionIndex(home.into())).map_err(corrupt)?;
                let end = symbol.st_value(LE).checked_sub(home.sh_addr(LE)).and_then(|start| start.checked_add(size));
                end.filter(|&end| end <= home.sh_size(LE))
                    .ok_or_else(|| corrupt(format_args!("\"{}\" is outside its section", name.escape_ascii())))?;
            }
        }
        require(missing.is_empty(), "a kernel has no symbol")?;
    }
    Ok(())
}
