//! Constants, specialization constants and the initialisers made of them.

use rspirv::spirv::Op;

use super::types::Layout;
use super::{Lowerer, Typed};
use crate::Result;
use crate::error::{ensure, error};
use crate::ir::Value;
use crate::read::Instruction;

impl Lowerer<'_> {
    /// The value of an id that is defined outside the functions.
    pub fn global_value(&mut self, id: u32) -> Result<Typed> {
        let it = self.definition(id)?;
        let given = self.decorations(&it).spec_id.and_then(|id| self.module.units[self.unit].constants.get(&id));
        let parts = match it.op {
            Op::ConstantTrue | Op::SpecConstantTrue | Op::ConstantFalse | Op::SpecConstantFalse => {
                let default = matches!(it.op, Op::ConstantTrue | Op::SpecConstantTrue);
                vec![Value::constant(self.component_type(&it)?, given.map_or(default, |&bits| bits != 0).into())]
            }
            Op::Constant | Op::SpecConstant => {
                vec![Value::constant(self.component_type(&it)?, given.copied().unwrap_or(it.literal(0)?))]
            }
            Op::ConstantNull => self.zero(&it)?,
            Op::ConstantComposite | Op::SpecConstantComposite => self.concatenate(&it)?,
            Op::Variable => vec![self.global_variable(&it)?],
            Op::Function => return Err(error!(Unsupported, "pointers to functions are not supported")),
            _ => self.instruction(&it)?,
        };
        self.define(&it, parts)
    }

    pub fn zero(&mut self, it: &Instruction) -> Result<Vec<Value>> {
        let layout = self.result_layout(it)?;
        Ok(self.scalar_types(&layout)?.into_iter().map(|ty| Value::Constant(ty, 0)).collect())
    }

    /// Adds the scalars of a constant that lies at `offset`, but for those that are null.
    ///
    /// It is never made into one value, so a table may be as long as it likes.
    pub fn initialiser(&mut self, id: u32, layout: &Layout, offset: u64, all: &mut Vec<(u64, Value)>) -> Result<()> {
        let it = self.definition(id)?;
        match it.op {
            Op::ConstantNull | Op::Undef => {}
            Op::ConstantComposite | Op::SpecConstantComposite => {
                for (index, id) in it.ids(0)?.into_iter().enumerate() {
                    let member = layout.member(index as u64)?;
                    self.nested(self.unit, |this| this.initialiser(id, &member.layout, offset + member.offset, all))?;
                }
            }
            _ => {
                let (value, scalars) = (self.value(id)?, self.scalars(layout)?);
                let fits = value.parts.iter().map(|&part| self.b.type_of(part)).eq(scalars.iter().map(|it| it.ty));
                ensure!(fits, Invalid, "an initialiser does not have its variable's type");
                all.extend(scalars.iter().zip(&*value.parts).map(|(scalar, &part)| (offset + scalar.offset, part)));
            }
        }
        Ok(())
    }
}
