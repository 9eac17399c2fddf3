//! Appends instructions to a function, and folds those whose result is known.

use super::fold::fold;
use super::{
    Access, Binary, Block, BlockId, Compare, Conversion, Exit, Function, Instruction, Op, Position, Type, Value,
};

pub struct Builder {
    pub function: Function,
    /// The block that instructions go to.
    pub block: BlockId,
}

impl Builder {
    /// Starts a function with one empty block.
    pub fn new() -> Self {
        Self { function: Function { blocks: vec![Block::default()], ..Function::default() }, block: 0 }
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(value)
    }

    pub fn add_block(&mut self) -> BlockId {
        self.function.blocks.push(Block::default());
        self.function.blocks.len() - 1
    }

    pub fn add_parameter(&mut self, ty: Type) -> Value {
        let local = self.function.add_local(ty);
        self.function.parameters.push(local);
        Value::Local(local)
    }

    pub fn add_block_parameter(&mut self, block: BlockId, ty: Type) -> Value {
        let local = self.function.add_local(ty);
        self.function.blocks[block].parameters.push(local);
        Value::Local(local)
    }

    pub fn end_block(&mut self, exit: Exit) {
        self.function.blocks[self.block].exit = exit;
    }

    /// Adds an instruction with any number of results.
    pub fn push(&mut self, op: Op, types: &[Type], arguments: &[Value]) -> Vec<Value> {
        if let &[ty] = types
            && let Some(value) = fold(&op, ty, arguments, arguments.first().map(|&first| self.type_of(first)))
        {
            return vec![value];
        }
        let results: Vec<_> = types.iter().map(|&ty| self.function.add_local(ty)).collect();
        let values = results.iter().copied().map(Value::Local).collect();
        self.function.blocks[self.block].instructions.push(Instruction { op, arguments: arguments.to_vec(), results });
        values
    }

    pub fn value(&mut self, op: Op, ty: Type, arguments: &[Value]) -> Value {
        self.push(op, &[ty], arguments)[0]
    }

    pub fn effect(&mut self, op: Op, arguments: &[Value]) {
        self.push(op, &[], arguments);
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op), self.type_of(a), &[a, b])
    }

    /// An integer operation with a constant of the same type.
    pub fn with(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        self.binary(op, a, Value::constant(self.type_of(a), bits))
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.with(Binary::Xor, a, u64::MAX)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.value(Op::Compare(op), Type::Bool, &[a, b])
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, bits: u64) -> Value {
        self.compare(op, a, Value::constant(self.type_of(a), bits))
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.value(Op::Select, self.type_of(a), &[condition, a, b])
    }

    /// Converts as C does, reading integers as unsigned.
    pub fn convert(&mut self, a: Value, ty: Type) -> Value {
        self.value(Op::Convert(Conversion::default()), ty, &[a])
    }

    pub fn convert_signed(&mut self, a: Value, ty: Type) -> Value {
        self.value(Op::Convert(Conversion::SIGNED), ty, &[a])
    }

    pub fn bitcast(&mut self, a: Value, ty: Type) -> Value {
        self.value(Op::Bitcast, ty, &[a])
    }

    /// Calls a function of the prelude, where halves are computed as floats.
    pub fn call(&mut self, name: &'static str, ty: Type, arguments: &[Value]) -> Value {
        let arguments: Vec<_> = arguments.iter().map(|&argument| self.widen_half(argument)).collect();
        let result = self.value(Op::Function(name), if ty == Type::F16 { Type::F32 } else { ty }, &arguments);
        self.convert(result, ty)
    }

    pub fn widen_half(&mut self, a: Value) -> Value {
        if self.type_of(a) == Type::F16 { self.convert(a, Type::F32) } else { a }
    }

    pub fn position(&mut self, position: Position) -> Value {
        self.value(Op::Position(position), Type::U64, &[])
    }

    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        self.index(pointer, Value::Constant(Type::U64, bytes), 1)
    }

    /// Steps a pointer by a signed number of elements.
    pub fn index(&mut self, pointer: Value, index: Value, element_bytes: u64) -> Value {
        let index = self.convert_signed(index, Type::U64);
        let bytes = self.with(Binary::Multiply, index, element_bytes);
        self.value(Op::Offset, Type::Pointer, &[pointer, bytes])
    }

    /// Loads from so many bytes past a pointer that the access describes.
    pub fn load(&mut self, ty: Type, pointer: Value, offset: u64, access: Access) -> Value {
        let address = self.offset(pointer, offset);
        self.value(Op::Load(access.at(offset)), ty, &[address])
    }

    pub fn store(&mut self, value: Value, pointer: Value, offset: u64, access: Access) {
        let address = self.offset(pointer, offset);
        self.effect(Op::Store(access.at(offset)), &[address, value]);
    }

    pub fn copy(&mut self, to: Value, from: Value, bytes: u64, access: Access) {
        self.effect(Op::Copy(access), &[to, from, Value::Constant(Type::U64, bytes)]);
    }
}
