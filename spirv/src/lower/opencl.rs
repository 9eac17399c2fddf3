//! The extended instructions of OpenCL.std. Most are functions of the prelude with the same name.

use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::{Op, OpenclStd100Op as Std};

use super::arithmetic::divide;
use super::composites::choose;
use super::conversions::{direction, to_float};
use super::{Lowered, Lowerer, Typed};
use crate::Result;
use crate::error::{ensure, error};
use crate::ir::{self, Access, Binary, Builder, Compare, Conversion, Type, Value};
use crate::read::Instruction;

fn float(b: &mut Builder, ty: Type, number: f32) -> Value {
    b.convert(Value::Constant(Type::F32, number.to_bits().into()), ty)
}

impl Lowerer<'_> {
    pub fn extended(&mut self, it: &Instruction) -> Lowered {
        if it.op != Op::ExtInst {
            return Ok(None);
        }
        let (set, number) = (self.binary().instruction_set(it.id(0)?)?, it.literal(1)? as u32);
        ensure!(set == "OpenCL.std", Unsupported, "the instruction set {set:?} is not supported");
        let known = Std::from_u32(number).zip(OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(number));
        let (op, grammar) = known.ok_or_else(|| error!(Invalid, "OpenCL.std has no instruction {number}"))?;
        let count = it.operands.len() - 2;
        let fits = if op == Std::printf { count > 0 } else { count == grammar.operands.len() };
        ensure!(fits, Invalid, "{op:?} has {count} operands");
        let lowered = match op {
            Std::printf => self.printf(it),
            Std::prefetch => Ok(Some(Vec::new())),
            Std::vloadn | Std::vload_half | Std::vload_halfn | Std::vloada_halfn => self.load_vector(it, op),
            _ if grammar.opname.starts_with("vstore") => self.store_vector(it, op),
            _ => self.operands(it, 2).and_then(|operands| self.compute(it, op, grammar.opname, &operands)),
        };
        lowered.map_err(|error| error.within(grammar.opname))
    }

    fn compute(&mut self, it: &Instruction, op: Std, name: &'static str, x: &[Typed]) -> Lowered {
        match op {
            // These depend on the format itself, so the prelude has them for halves too.
            Std::fma | Std::mad | Std::nextafter => self.each(it, x, |b, ty, x| b.value(ir::Op::Function(name), ty, x)),
            Std::fract => {
                self.store_second_result(it, x, "floor", None)?;
                self.each(it, &x[..1], |b, ty, x| b.value(ir::Op::Function(name), ty, x))
            }
            Std::modf => self.with_second_result(it, x, [name, "trunc"], None),
            Std::sincos => self.with_second_result(it, x, ["sin", "cos"], None),
            Std::frexp => self.with_second_result(it, x, [name, "frexp_exponent"], Some(Type::U32)),
            Std::lgamma_r => self.with_second_result(it, x, ["lgamma", "gamma_sign"], Some(Type::U32)),
            Std::remquo => self.with_second_result(it, x, ["remainder", "remquo_quotient"], Some(Type::U32)),
            Std::nan => self.each(it, x, |b, ty, _| float(b, ty, f32::NAN)),
            Std::half_divide => self.each(it, x, |b, _, x| divide(b, x[0], x[1])),
            Std::half_recip | Std::native_recip => self.each(it, x, |b, ty, x| {
                let one = float(b, ty, 1.0);
                if op == Std::half_recip { divide(b, one, x[0]) } else { b.call("native_divide", ty, &[one, x[0]]) }
            }),
            Std::fmax_common => self.each(it, x, |b, ty, x| b.call("fmax", ty, x)),
            Std::fmin_common => self.each(it, x, |b, ty, x| b.call("fmin", ty, x)),
            Std::u_abs => Ok(Some(x[0].parts.to_vec())),
            Std::u_upsample | Std::s_upsample => self.each(it, x, |b, ty, x| {
                let (high, low) = (b.convert(x[0], ty), b.convert(x[1], ty));
                let high = b.with(Binary::ShiftLeft, high, ty.bits() / 2);
                b.binary(Binary::Or, high, low)
            }),
            Std::bitselect => self.each(it, x, |b, ty, x| {
                let [old, new, mask] = [x[0], x[1], x[2]].map(|value| b.bitcast(value, ty.as_integer()));
                let chosen = b.call(name, ty.as_integer(), &[old, new, mask]);
                b.bitcast(chosen, ty)
            }),
            Std::select => {
                let test = if x[2].parts.len() > 1 { Compare::SignedLess } else { Compare::NotEqual };
                self.each(it, x, |b, _, x| {
                    let is_set = b.compare_with(test, x[2], 0);
                    b.select(is_set, x[1], x[0])
                })
            }
            Std::shuffle | Std::shuffle2 => {
                let (sources, mask) = x.split_at(x.len() - 1);
                let all: Vec<_> = sources.iter().flat_map(|source| source.parts.iter().copied()).collect();
                ensure!(all.len().is_power_of_two() && all.len() <= 32, Invalid, "it has {} components", all.len());
                self.each(it, mask, |b, _, x| {
                    let index = b.with(Binary::And, x[0], all.len() as u64 - 1);
                    choose(b, &all, index)
                })
            }
            Std::cross => self.cross(x),
            Std::length | Std::distance | Std::normalize => self.geometry(it, op, x, ["length", "normalize"]),
            Std::fast_length | Std::fast_distance | Std::fast_normalize => {
                self.geometry(it, op, x, ["fast_length", "fast_normalize"])
            }
            _ => self.each(it, x, |b, ty, x| b.call(name.trim_start_matches("half_"), ty, x)),
        }
    }

    /// A function that returns one result and stores another through its last operand.
    fn with_second_result(
        &mut self,
        it: &Instruction,
        x: &[Typed],
        names: [&'static str; 2],
        ty: Option<Type>,
    ) -> Lowered {
        self.store_second_result(it, x, names[1], ty)?;
        self.each(it, &x[..x.len() - 1], |b, ty, x| b.call(names[0], ty, x))
    }

    fn store_second_result(
        &mut self,
        it: &Instruction,
        x: &[Typed],
        name: &'static str,
        ty: Option<Type>,
    ) -> Result<()> {
        let (inputs, pointer) = x.split_at(x.len() - 1);
        let (pointer, ty) = (pointer[0].scalar()?, ty.unwrap_or(self.component_type(it)?));
        let seconds = self.each(it, inputs, |b, _, x| b.call(name, ty, x))?;
        for (index, second) in (0..).zip(seconds.into_iter().flatten()) {
            self.b.store(second, pointer, index * ty.bytes(), Access::aligned(ty.bytes()));
        }
        Ok(())
    }

    fn cross(&mut self, x: &[Typed]) -> Lowered {
        let (p, q, ty) = (&x[0].parts, &x[1].parts, x[0].layout.component()?);
        ensure!(matches!(p.len(), 3 | 4) && p.len() == q.len(), Invalid, "it needs 3 or 4 components");
        let mut parts = vec![Value::Constant(ty, 0); p.len()];
        for (axis, part) in parts.iter_mut().enumerate().take(3) {
            let (i, j) = ((axis + 1) % 3, (axis + 2) % 3);
            let [plus, minus] = [(i, j), (j, i)].map(|(i, j)| self.b.binary(Binary::Multiply, p[i], q[j]));
            *part = self.b.binary(Binary::Subtract, plus, minus);
        }
        Ok(Some(parts))
    }

    /// The prelude's functions take four components, and for a direction, one of them before those.
    fn geometry(&mut self, it: &Instruction, op: Std, x: &[Typed], [length, normalize]: [&'static str; 2]) -> Lowered {
        let ty = self.component_type(it)?;
        let mut vector = x[0].parts.to_vec();
        if let Some(other) = x.get(1) {
            vector = vector.iter().zip(&*other.parts).map(|(&p, &q)| self.b.binary(Binary::Subtract, p, q)).collect();
        }
        ensure!(vector.len() <= 4, Invalid, "it takes at most 4 components");
        vector.resize(4, Value::Constant(ty, 0));
        if matches!(op, Std::normalize | Std::fast_normalize) {
            return self.each(it, x, |b, ty, own| b.call(normalize, ty, &[own, &vector].concat()));
        }
        Ok(Some(vec![self.b.call(length, ty, &vector)]))
    }

    /// The address of a vector in an array of scalars. The operands are its index and the array.
    fn vector_address(&mut self, it: &Instruction, operand: usize, ty: Type, room: u64) -> Result<Value> {
        let (index, array) = (self.scalar(it, operand)?, self.scalar(it, operand + 1)?);
        Ok(self.b.index(array, index, room * ty.bytes()))
    }

    fn load_vector(&mut self, it: &Instruction, op: Std) -> Lowered {
        let layout = self.result_layout(it)?;
        let (ty, length) = (layout.component()?, self.scalars(&layout)?.len() as u64);
        let stored = if op == Std::vloadn { ty } else { Type::F16 };
        let room = if op == Std::vloada_halfn { length.next_power_of_two() } else { length };
        let address = self.vector_address(it, 2, stored, room)?;
        let component = |index| {
            let value = self.b.load(stored, address, index * stored.bytes(), Access::aligned(stored.bytes()));
            self.b.convert(value, ty)
        };
        Ok(Some((0..length).map(component).collect()))
    }

    fn store_vector(&mut self, it: &Instruction, op: Std) -> Lowered {
        let vector = self.operand(it, 2)?;
        let length = vector.parts.len() as u64;
        let stored = if op == Std::vstoren { vector.layout.component()? } else { Type::F16 };
        let is_padded = matches!(op, Std::vstorea_halfn | Std::vstorea_halfn_r);
        let address =
            self.vector_address(it, 3, stored, if is_padded { length.next_power_of_two() } else { length })?;
        // The parser takes every operand of an extended instruction for an id, this rounding mode too.
        let how = Conversion { direction: direction(it.id(5).unwrap_or(0))?, ..Conversion::default() };
        for (index, &part) in (0..).zip(&*vector.parts) {
            let value = if op == Std::vstoren { part } else { to_float(&mut self.b, part, stored, how) };
            self.b.store(value, address, index * stored.bytes(), Access::aligned(stored.bytes()));
        }
        Ok(Some(Vec::new()))
    }
}
