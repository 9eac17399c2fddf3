//! AMD's code objects: ELF files with a MessagePack note that describes each kernel.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian as LE, elf};
use rmpv::ValueRef as Value;
use urox_common::driver::Parameter;
use urox_common::driver::image::{ELF_MAGIC, Elf, Padded};
use urox_common::{Result, ensure};

use super::{Header, corrupt, sections, target};

const DEFAULT_MAX_GROUP_ITEMS: u32 = 1024;
const MAX_METADATA_DEPTH: usize = 64;

pub struct CodeObject {
    pub image: Padded,
    /// Code objects before version 4 do not name it in their metadata.
    pub target: Option<String>,
    pub kernels: Vec<Kernel>,
}

#[derive(Debug)]
pub struct Kernel {
    pub name: String,
    /// Without the hidden ones, which HIP fills in.
    pub parameters: Vec<Parameter>,
    pub required_group_size: Option<[u32; 3]>,
    /// What `__launch_bounds__` set, if that is below the default.
    pub max_group_items: Option<u32>,
}

impl CodeObject {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(
            bytes.starts_with(ELF_MAGIC),
            InvalidBinary,
            "the binary is corrupt, or for another architecture: it is not an ELF code object or an offload bundle"
        );
        let elf = Elf::check(bytes)?.for_machine(elf::EM_AMDGPU, "AMDGPU")?;
        ensure!(!elf.relocatable, InvalidBinary, "the code object has not been linked");
        let header = Header::parse(bytes).map_err(corrupt)?;
        let notes = metadata_notes(header, bytes).map_err(corrupt)?;
        if notes.is_empty() {
            return Err(corrupt("it has no metadata of code object version 3 or later"));
        }

        let mut object = Self { image: Padded::new(bytes), target: None, kernels: Vec::new() };
        let mut descriptors = Vec::new();
        for mut note in notes {
            let root = rmpv::decode::read_value_ref_with_max_depth(&mut note, MAX_METADATA_DEPTH).map_err(corrupt)?;
            object.target = text(&root, "amdhsa.target").and_then(target::id_in).map(str::to_owned).or(object.target);
            for kernel in list(&root, "amdhsa.kernels") {
                descriptors
                    .push(text(kernel, ".symbol").ok_or_else(|| corrupt("a kernel names no symbol"))?.to_owned());
                object.kernels.push(Kernel::parse(kernel).ok_or_else(|| corrupt("a kernel's metadata is not valid"))?);
            }
        }
        sections::check(header, bytes, &descriptors).map(|()| object)
    }
}

fn metadata_notes<'a>(header: &Header, file: &'a [u8]) -> object::Result<Vec<&'a [u8]>> {
    const METADATA: u32 = 32;
    let mut found = Vec::new();
    for segment in header.program_headers(LE, file)?.iter().filter(|segment| segment.p_type(LE) == elf::PT_NOTE) {
        // HIP takes notes to be aligned to four bytes, whatever the segment says.
        let mut aligned = *segment;
        aligned.p_align.set(LE, 4);
        for note in aligned.notes(LE, file)?.into_iter().flatten() {
            let note = note?;
            if note.name_bytes() == b"AMDGPU\0" && note.n_type(LE) == METADATA {
                found.push(note.desc());
            }
        }
    }
    Ok(found)
}

impl Kernel {
    fn parse(metadata: &Value<'_>) -> Option<Self> {
        let block_bytes = number(metadata, ".kernarg_segment_size")?;
        let mut parameters = Vec::new();
        for argument in list(metadata, ".args") {
            let (offset, bytes) = (number(argument, ".offset")?, number(argument, ".size")?);
            offset.checked_add(bytes).filter(|&end| end <= block_bytes)?;
            if !text(argument, ".value_kind")?.starts_with("hidden_") {
                parameters.push(Parameter { offset, bytes });
            }
        }
        let side = |value: &Value<'_>| u32::try_from(value.as_u64()?).ok().filter(|&items| items > 0);
        let sides: Option<Vec<u32>> = list(metadata, ".reqd_workgroup_size").iter().map(side).collect();
        let most = number(metadata, ".max_flat_workgroup_size");
        Some(Self {
            name: text(metadata, ".name")?.to_owned(),
            parameters,
            required_group_size: sides.and_then(|sides| sides.try_into().ok()),
            max_group_items: most.filter(|items| (1..DEFAULT_MAX_GROUP_ITEMS).contains(items)),
        })
    }
}

fn as_text<'a>(value: &'a Value<'_>) -> Option<&'a str> {
    if let Value::String(text) = value { text.as_str() } else { None }
}

fn field<'a, 'b>(map: &'a Value<'b>, key: &str) -> Option<&'a Value<'b>> {
    let Value::Map(entries) = map else { return None };
    entries.iter().find(|(name, _)| as_text(name) == Some(key)).map(|(_, value)| value)
}

fn text<'a>(map: &'a Value<'_>, key: &str) -> Option<&'a str> {
    as_text(field(map, key)?)
}

fn number(map: &Value<'_>, key: &str) -> Option<u32> {
    field(map, key)?.as_u64()?.try_into().ok()
}

fn list<'a, 'b>(map: &'a Value<'b>, key: &str) -> &'a [Value<'b>] {
    if let Some(Value::Array(items)) = field(map, key) { items } else { &[] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bounds(required: &[u32], most: u32) -> (Option<[u32; 3]>, Option<u32>) {
        let fields = [
            (".name", Value::from("k")),
            (".kernarg_segment_size", Value::from(0)),
            (".reqd_workgroup_size", Value::Array(required.iter().map(|&side| Value::from(side)).collect())),
            (".max_flat_workgroup_size", Value::from(most)),
        ];
        let kernel = Kernel::parse(&Value::Map(fields.map(|(key, value)| (Value::from(key), value)).into())).unwrap();
        (kernel.required_group_size, kernel.max_group_items)
    }

    #[test]
    fn bounds_are_read_unless_they_are_the_defaults() {
        assert_eq!(bounds(&[8, 4, 2], 64), (Some([8, 4, 2]), Some(64)));
        assert_eq!(bounds(&[0, 0, 0], 1024), (None, None));
        assert_eq!(bounds(&[], 256), (None, Some(256)));
    }
}
