//! Gives each variable its home.
//!
//! A constant goes into the source of each kernel that reads it. Whatever can change, is named by the host or holds
//! a pointer goes into the block of [`Globals`], and so does what it points to.

use std::collections::HashMap;
use std::rc::Rc;

use rspirv::spirv::StorageClass;

use super::Lowerer;
use super::types::Layout;
use crate::error::{ensure, error};
use crate::globals::Initial;
use crate::ir::{Access, Argument, Home, Value};
use crate::limits::{self, Budget};
use crate::module::Id;
use crate::read::Instruction;
use crate::{Global, Globals, Module, Options, ParameterKind, Result, Target};

/// A larger table would slow the compiler down.
const LARGEST_IN_SOURCE: u64 = 64 << 10;
const MOST_ALIGNMENT: u64 = 4096;

#[derive(Default)]
pub struct Variables {
    addresses: HashMap<Id, Value>,
    /// The block of globals, while it is being laid out.
    layout: Option<Globals>,
    /// Variables with a place in that block, whose initialisers are still to be read.
    unread: Vec<(Id, u64)>,
}

pub fn lay_out_globals(module: &Module) -> Globals {
    let (options, mut budget) = (Options::new(Target::Cpu), Budget::new());
    let mut lowerer = Lowerer::new(module, &options, &mut budget);
    lowerer.variables.layout = Some(Globals { alignment: limits::ALIGNMENT, ..Globals::default() });
    let mut failures = Vec::new();
    for (unit, each) in module.units.iter().enumerate() {
        for &id in &each.binary.variables {
            if let Err(error) = lowerer.nested(unit, |this| this.place_if_shared(id)) {
                failures.push((Id { unit, id }, Err(error)));
            }
        }
    }
    let mut globals = lowerer.variables.layout.unwrap_or_default();
    globals.places.extend(failures);
    globals
}

impl Lowerer<'_> {
    /// A variable's storage class, type and alignment.
    fn describe(&mut self, it: &Instruction) -> Result<(StorageClass, Rc<Layout>, u64)> {
        let pointer = self.result_layout(it)?;
        let layout = self.pointee(&pointer)?;
        let alignment = self.decorations(it).alignment.map_or(1, u64::from).max(layout.alignment);
        ensure!(alignment.is_power_of_two(), Invalid, "a variable has the alignment {alignment}");
        ensure!(alignment <= MOST_ALIGNMENT, Limit, "a variable is aligned to over {MOST_ALIGNMENT} bytes");
        Ok((pointer.pointer()?.0, layout, alignment))
    }

    pub fn function_variable(&mut self, it: &Instruction) -> Result<Value> {
        let (_, layout, alignment) = self.describe(it)?;
        let address = self.program.add_variable(Home::Private, layout.bytes, alignment);
        if it.operands.len() > 1 {
            let value = self.operand(it, 1)?;
            self.store(&value, address, Access::aligned(alignment))?;
        }
        Ok(address)
    }

    pub fn global_variable(&mut self, it: &Instruction) -> Result<Value> {
        let (id, decorations) = (self.id(it.result.unwrap_or(0)), self.decorations(it));
        if let Some(built_in) = decorations.built_in {
            return self.built_in_variable(it, built_in);
        }
        let linked = self.linked(id.id)?;
        if linked != id {
            return self.nested(linked.unit, |this| this.value(linked.id)?.scalar());
        }
        if let Some(&address) = self.variables.addresses.get(&id) {
            return Ok(address);
        }
        let (class, layout, alignment) = self.describe(it)?;
        let address = match class {
            StorageClass::CrossWorkgroup | StorageClass::UniformConstant => {
                match self.shared_offset(id, &layout, alignment)? {
                    Some(offset) => {
                        let block = self.added_argument(ParameterKind::Globals, Home::Globals, 8);
                        self.b.offset(block, offset)
                    }
                    None => self.constant_variable(it, &layout, alignment)?,
                }
            }
            StorageClass::Workgroup => self.program.add_variable(Home::Local, layout.bytes, alignment),
            _ => return Err(error!(Unsupported, "a global OpVariable in {class:?} memory is not supported")),
        };
        self.variables.addresses.insert(id, address);
        Ok(address)
    }

    /// The address of something that the kernel is given after its own arguments.
    pub fn added_argument(&mut self, kind: ParameterKind, home: Home, bytes: u64) -> Value {
        if let Some(argument) = self.program.arguments.iter().rev().take(3).find(|argument| argument.kind == kind) {
            return argument.value;
        }
        let value = self.program.add_variable(home, bytes, bytes.min(8));
        self.program.arguments.push(Argument { kind, value });
        value
    }

    fn constant_variable(&mut self, it: &Instruction, layout: &Layout, alignment: u64) -> Result<Value> {
        self.budget.make(layout.bytes as usize)?;
        let mut bytes = vec![0; layout.bytes as usize];
        for (offset, scalar) in self.initial_scalars(it, layout)? {
            scalar.write(&mut bytes[offset as usize..], 0);
        }
        Ok(self.program.add_variable(Home::Constant(bytes), layout.bytes, alignment))
    }

    fn initial_scalars(&mut self, it: &Instruction, layout: &Layout) -> Result<Vec<(u64, Initial)>> {
        let mut scalars = Vec::new();
        if it.operands.len() > 1 {
            self.initialiser(it.id(1)?, layout, 0, &mut scalars)?;
        }
        let initial = |(offset, value)| match value {
            Value::Constant(ty, bits) => Ok((offset, Initial::Number { bits, bytes: ty.bytes() as u8 })),
            Value::Address(variable, at) if self.program.variables[variable].home == Home::Globals => {
                Ok((offset, Initial::Pointer(at as u64)))
            }
            _ => Err(error!(Unsupported, "an initialiser that is not known before the kernel runs is not supported")),
        };
        scalars.into_iter().map(initial).collect()
    }

    /// A variable's offset in the block of globals, if it lives there. While that is laid out, it is given one.
    fn shared_offset(&mut self, id: Id, layout: &Layout, alignment: u64) -> Result<Option<u64>> {
        let Some(globals) = &mut self.variables.layout else {
            return self.module.globals().places.get(&id).cloned().transpose();
        };
        let offset = globals.bytes.next_multiple_of(alignment);
        let end = offset + layout.bytes.max(1);
        ensure!(end <= limits::OBJECT_BYTES, Limit, "the device globals have over {} bytes", limits::OBJECT_BYTES);
        (globals.bytes, globals.alignment) = (end, globals.alignment.max(alignment));
        globals.places.insert(id, Ok(offset));
        let decorations = self.module.units[id.unit].binary.decorations(id.id);
        if let Some(name) = decorations.host_name.as_ref().or(decorations.linkage.as_ref().map(|(name, _)| name)) {
            globals.variables.push(Global { name: name.to_string(), offset, bytes: layout.bytes });
        }
        self.variables.unread.push((id, offset));
        Ok(Some(offset))
    }

    fn place_if_shared(&mut self, id: u32) -> Result<()> {
        let (it, decorations) = (self.definition(id)?, self.binary().decorations(id));
        if decorations.built_in.is_some() || self.linked(id) != Ok(self.id(id)) {
            return Ok(());
        }
        let (class, layout, _) = self.describe(&it)?;
        let is_plain = decorations.host_name.is_none() && !layout.has_pointers && layout.bytes <= LARGEST_IN_SOURCE;
        match class {
            StorageClass::CrossWorkgroup if !(is_plain && decorations.constant) => {}
            StorageClass::UniformConstant if !is_plain => {}
            _ => return Ok(()),
        }
        self.value(id)?;
        while let Some((id, start)) = self.variables.unread.pop() {
            let scalars = self.nested(id.unit, |this| {
                let it = this.definition(id.id)?;
                let (_, layout, _) = this.describe(&it)?;
                this.initial_scalars(&it, &layout)
            });
            let globals = self.variables.layout.get_or_insert_default();
            match scalars {
                Ok(scalars) => globals.scalars.extend(scalars.into_iter().map(|(at, scalar)| (start + at, scalar))),
                Err(error) => _ = globals.places.insert(id, Err(error)),
            }
        }
        Ok(())
    }
}
