//! Assembles SPIR-V from text, with no checks.

use std::collections::HashMap;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, LinkageType, MAGIC_NUMBER, StorageClass};

/// What every test's module starts with. A kernel of the type `%kernel` takes two `%global` pointers.
const START: &str = "
    %std = ExtInstImport 'OpenCL.std; MemoryModel 2 2
    %void = TypeVoid; %bool = TypeBool; %u8 = TypeInt 8 0; %u32 = TypeInt 32 0; %u64 = TypeInt 64 0; %f32 = TypeFloat 32
    %global = TypePointer CrossWorkgroup %u32; %kernel = TypeFunction %void %global %global
    %0 = Constant %u32 0; %1 = Constant %u32 1; %2 = Constant %u32 2; %3 = Constant %u32 3";

fn enumerant(word: &str) -> Option<u32> {
    (word.parse::<StorageClass>().map(|it| it as u32))
        .or(word.parse::<Decoration>().map(|it| it as u32))
        .or(word.parse::<ExecutionMode>().map(|it| it as u32))
        .or(word.parse::<BuiltIn>().map(|it| it as u32))
        .or(word.parse::<LinkageType>().map(|it| it as u32))
        .ok()
}

/// Instructions end at a line's end or a `;`, and lack their `Op`. A `'` starts a string of one word.
///
/// `kernel NAME` is short for a kernel's first instructions, with the parameters `%NAME.out` and `%NAME.in`, and
/// `end` for its last.
pub fn assemble(text: &str) -> Vec<u32> {
    let expand = |line: &str| match line.trim().strip_prefix("kernel ") {
        Some(k) => format!(
            "EntryPoint 6 %{k} '{k}; %{k} = Function %void 0 %kernel; %{k}.out = FunctionParameter %global
             %{k}.in = FunctionParameter %global; %{k}.start = Label;"
        ),
        None if line.trim() == "end" => "Return; FunctionEnd;".to_owned(),
        None => format!("{line};"),
    };
    let text: String = format!("{START}\n{text}").split(['\n', ';']).map(expand).collect();
    let (mut words, mut ids) = (vec![MAGIC_NUMBER, 0x10400, 0, 1 << 20, 0], HashMap::new());
    for line in text.split(['\n', ';']) {
        let mut tokens: Vec<_> = line.split_whitespace().collect();
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next().unwrap());
        let Some(name) = tokens.first().copied() else { continue };
        let grammar = INSTRUCTION_TABLE.iter().find(|it| it.opname == name);
        let has_type =
            grammar.and_then(|it| it.operands.first()).is_some_and(|it| it.kind == OperandKind::IdResultType);
        result.inspect(|result| tokens.insert(1 + usize::from(has_type), result));
        let start = words.len();
        words.push(grammar.map_or_else(|| name.parse().expect(name), |it| it.opcode as u32));
        for &token in &tokens[1..] {
            if let Some(string) = token.strip_prefix('\'') {
                words.extend(bytemuck::pod_collect_to_vec::<u8, u32>(&[string.as_bytes(), &[0]].concat()));
            } else if token.starts_with('%') {
                let next = ids.len() as u32 + 1;
                words.push(*ids.entry(token).or_insert(next));
            } else {
                words.push(token.parse().ok().or_else(|| enumerant(token)).expect(token));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words
}
