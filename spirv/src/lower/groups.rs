//! Operations of work-groups and sub-groups, in terms of four exchanges.

use rspirv::dr::Operand;
use rspirv::spirv::{self, BuiltIn, GroupOperation, Op};

use super::{Lowered, Lowerer};
use crate::Result;
use crate::error::{ensure, error};
use crate::ir::{
    self, Access, Binary, Builder, Collective, Compare, Exchange, Position, Scan, Scope, Team, Type, Value,
};
use crate::read::Instruction;

/// Who takes part in an operation.
#[derive(Clone, Copy)]
struct Party {
    team: Team,
    partial: bool,
}

impl Party {
    fn op(self, exchange: Exchange) -> ir::Op {
        ir::Op::Collective(Collective { exchange, team: self.team, partial: self.partial })
    }

    fn ballot(self, b: &mut Builder, holds: Value) -> Value {
        b.value(self.op(Exchange::Ballot), Type::U64, &[holds])
    }

    fn shuffle(self, b: &mut Builder, value: Value, from: Value) -> Value {
        let ty = b.type_of(value);
        let narrow = if ty == Type::Bool { ty } else { ty.as_integer() };
        let wide = narrow.max(Type::U32);
        let bits = b.bitcast(value, narrow);
        let arguments = [b.convert(bits, wide), b.convert(from, Type::U32)];
        let fetched = b.value(self.op(Exchange::Shuffle), wide, &arguments);
        let fetched = b.convert(fetched, narrow);
        b.bitcast(fetched, ty)
    }

    fn combine(self, b: &mut Builder, scan: Scan, name: &'static str, value: Value) -> Value {
        let ty = b.type_of(value);
        let wide = if ty.is_float() { ty.max(Type::F32) } else { ty.max(Type::U32) };
        let float = |number: f32| if wide == Type::F32 { number.to_bits().into() } else { f64::from(number).to_bits() };
        let identity = match name {
            "Multiply" if ty.is_float() => float(1.0),
            "Multiply" => 1,
            "FMin" => float(f32::INFINITY),
            "FMax" => float(f32::NEG_INFINITY),
            "UMin" | "And" => ty.mask(),
            "SMin" => ty.mask() >> 1,
            "SMax" => !(ty.mask() >> 1) & wide.mask(),
            _ => 0,
        };
        let value = if name.starts_with('S') { b.convert_signed(value, wide) } else { b.convert(value, wide) };
        let result = b.value(self.op(Exchange::Combine(scan, name, identity)), wide, &[value]);
        b.convert(result, ty)
    }

    fn any(self, b: &mut Builder, holds: Value) -> Value {
        if self.team == Team::Group {
            return self.combine(b, Scan::Reduce, "Or", holds);
        }
        let lanes = self.ballot(b, holds);
        b.compare_with(Compare::NotEqual, lanes, 0)
    }

    fn all(self, b: &mut Builder, holds: Value) -> Value {
        let fails = b.not(holds);
        let any_fails = self.any(b, fails);
        b.not(any_fails)
    }

    /// The lowest lane that is here.
    fn first(self, b: &mut Builder) -> Value {
        let here = self.ballot(b, Value::Constant(Type::Bool, 1));
        let first = b.call("ctz", Type::U64, &[here]);
        b.convert(first, Type::U32)
    }
}

/// The prelude's operation that an instruction combines values with.
fn combiner(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => "Add",
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => "Multiply",
        GroupUMin | GroupNonUniformUMin => "UMin",
        GroupUMax | GroupNonUniformUMax => "UMax",
        GroupSMin | GroupNonUniformSMin => "SMin",
        GroupSMax | GroupNonUniformSMax => "SMax",
        GroupFMin | GroupNonUniformFMin => "FMin",
        GroupFMax | GroupNonUniformFMax => "FMax",
        GroupBitwiseAndKHR | GroupLogicalAndKHR | GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => "And",
        GroupBitwiseOrKHR | GroupLogicalOrKHR | GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => "Or",
        GroupBitwiseXorKHR | GroupLogicalXorKHR | GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => "Xor",
        _ => return None,
    })
}

fn scan(it: &Instruction) -> Result<Scan> {
    match it.operands.get(1) {
        Some(Operand::GroupOperation(GroupOperation::Reduce | GroupOperation::ClusteredReduce)) => Ok(Scan::Reduce),
        Some(Operand::GroupOperation(GroupOperation::InclusiveScan)) => Ok(Scan::Inclusive),
        Some(Operand::GroupOperation(GroupOperation::ExclusiveScan)) => Ok(Scan::Exclusive),
        _ => Err(error!(Unsupported, "partitioned operations are not supported")),
    }
}

impl Lowerer<'_> {
    fn sub_group(&self) -> Party {
        Party { team: Team::Lanes(self.program.modes.sub_group_size), partial: false }
    }

    /// Those that an instruction's first operand names.
    fn party(&mut self, it: &Instruction) -> Result<Party> {
        let non_uniform = Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32;
        let partial = non_uniform.contains(&(it.op as u32)) || it.op == Op::GroupNonUniformRotateKHR;
        match spirv::Scope::from_u32(self.known(it, 0, "the execution scope")? as u32) {
            Some(spirv::Scope::Subgroup) => Ok(Party { partial, ..self.sub_group() }),
            Some(spirv::Scope::Workgroup) if !partial => Ok(Party { team: Team::Group, partial }),
            Some(scope) => Err(error!(Unsupported, "the execution scope {scope:?} is not supported")),
            None => Err(error!(Invalid, "the execution scope is damaged")),
        }
    }

    /// The clusters whose size an optional operand gives.
    fn clusters(&mut self, it: &Instruction, index: usize) -> Result<Party> {
        let party = self.party(it)?;
        if index >= it.operands.len() {
            return Ok(party);
        }
        let size = self.known(it, index, "the size of a cluster")?;
        ensure!(size.is_power_of_two(), Invalid, "a cluster has {size} work-items");
        Ok(Party { team: Team::Lanes(size.min(self.lanes()) as u32), ..party })
    }

    /// An operand that counts lanes, in 32 bits.
    fn lane_operand(&mut self, it: &Instruction, index: usize) -> Result<Value> {
        let value = self.scalar(it, index)?;
        Ok(self.b.convert(value, Type::U32))
    }

    /// An operand that is a vector of a bit for each lane, in 64 bits.
    fn mask_operand(&mut self, it: &Instruction, index: usize) -> Result<Value> {
        let vector = self.operand(it, index)?;
        let mask = self.reinterpret(&vector.parts, Type::U64)?.first().copied().ok_or_else(|| it.missing(index))?;
        let lanes = self.sub_group_mask();
        Ok(self.b.binary(Binary::And, mask, lanes))
    }

    fn shuffle(&mut self, it: &Instruction, party: Party, operand: usize, from: Value) -> Lowered {
        let value = self.operand(it, operand)?;
        self.each(it, &[value], |b, _, x| party.shuffle(b, x[0], from))
    }

    /// A shuffle from the lane that an operation makes of this lane and the operand after the value.
    fn shuffle_by(&mut self, it: &Instruction, party: Party, operand: usize, op: Binary) -> Lowered {
        let (lane, by) = (self.lane(), self.lane_operand(it, operand + 1)?);
        let from = self.b.binary(op, lane, by);
        self.shuffle(it, party, operand, from)
    }

    pub fn group(&mut self, it: &Instruction) -> Lowered {
        if let Some(name) = combiner(it.op) {
            let (party, scan, value) = (self.clusters(it, 3)?, scan(it)?, self.operand(it, 2)?);
            return self.each(it, &[value], |b, _, x| party.combine(b, scan, name, x[0]));
        }
        let result = match it.op {
            Op::ControlBarrier | Op::ControlBarrierWaitINTEL | Op::ControlBarrierArriveINTEL | Op::GroupWaitEvents => {
                return self.barrier(it);
            }
            Op::GroupAsyncCopy => self.async_copy(it)?,
            Op::GroupAny | Op::GroupNonUniformAny | Op::GroupAll | Op::GroupNonUniformAll => {
                let (party, holds) = (self.party(it)?, self.scalar(it, 1)?);
                let is_any = matches!(it.op, Op::GroupAny | Op::GroupNonUniformAny);
                if is_any { party.any(&mut self.b, holds) } else { party.all(&mut self.b, holds) }
            }
            Op::GroupNonUniformElect => {
                let (first, lane) = (self.party(it)?.first(&mut self.b), self.lane());
                self.b.compare(Compare::Equal, first, lane)
            }
            Op::GroupNonUniformAllEqual => {
                let (party, value) = (self.party(it)?, self.operand(it, 1)?);
                let (first, mut same) = (party.first(&mut self.b), Value::Constant(Type::Bool, 1));
                for &part in &*value.parts {
                    let own = self.b.widen_half(part);
                    let other = party.shuffle(&mut self.b, own, first);
                    let equal = self.b.compare(Compare::Equal, own, other);
                    same = self.b.binary(Binary::And, same, equal);
                }
                party.all(&mut self.b, same)
            }
            _ => return self.shuffles(it),
        };
        Ok(Some(vec![result]))
    }

    fn shuffles(&mut self, it: &Instruction) -> Lowered {
        match it.op {
            Op::GroupBroadcast | Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => {
                let (party, id, sizes) = (self.party(it)?, self.operand(it, 2)?, self.axes(Self::group_size));
                let from = self.linear(&id.parts, &sizes);
                self.shuffle(it, party, 1, from)
            }
            Op::GroupNonUniformBroadcastFirst => {
                let party = self.party(it)?;
                let first = party.first(&mut self.b);
                self.shuffle(it, party, 1, first)
            }
            Op::GroupNonUniformShuffleXor | Op::GroupNonUniformShuffleUp | Op::GroupNonUniformShuffleDown => {
                let op = match it.op {
                    Op::GroupNonUniformShuffleXor => Binary::Xor,
                    Op::GroupNonUniformShuffleUp => Binary::Subtract,
                    _ => Binary::Add,
                };
                let party = self.party(it)?;
                self.shuffle_by(it, party, 1, op)
            }
            Op::GroupNonUniformRotateKHR => {
                let party = self.clusters(it, 3)?;
                self.shuffle_by(it, party, 1, Binary::Add)
            }
            Op::SubgroupShuffleINTEL => {
                let from = self.lane_operand(it, 1)?;
                self.shuffle(it, self.sub_group(), 0, from)
            }
            Op::SubgroupShuffleXorINTEL => self.shuffle_by(it, self.sub_group(), 0, Binary::Xor),
            Op::SubgroupShuffleDownINTEL | Op::SubgroupShuffleUpINTEL => self.shift_across(it),
            Op::SubgroupBlockReadINTEL | Op::SubgroupBlockWriteINTEL => self.block_access(it),
            _ => self.ballots(it),
        }
    }

    /// A shift over two values that lie end to end, one of them the neighbour of the current one.
    fn shift_across(&mut self, it: &Instruction) -> Lowered {
        let is_down = it.op == Op::SubgroupShuffleDownINTEL;
        let (current, other) = (self.operand(it, usize::from(!is_down))?, self.operand(it, usize::from(is_down))?);
        let (party, lane, by) = (self.sub_group(), self.lane(), self.lane_operand(it, 2)?);
        let from = self.b.binary(if is_down { Binary::Add } else { Binary::Subtract }, lane, by);
        let is_current = self.b.compare_with(Compare::Less, from, self.lanes());
        self.each(it, &[current, other], |b, _, x| {
            let near = party.shuffle(b, x[0], from);
            if x[0] == x[1] {
                return near;
            }
            let far = party.shuffle(b, x[1], from);
            b.select(is_current, near, far)
        })
    }

    fn ballots(&mut self, it: &Instruction) -> Lowered {
        let result = match it.op {
            Op::GroupNonUniformBallot => {
                let (party, holds) = (self.party(it)?, self.scalar(it, 1)?);
                let mask = party.ballot(&mut self.b, holds);
                return self.mask_as_vector(mask).map(Some);
            }
            Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract => {
                let lane = if it.operands.len() > 2 { self.lane_operand(it, 2)? } else { self.lane() };
                let (mask, lane) = (self.mask_operand(it, 1)?, self.b.convert(lane, Type::U64));
                let shifted = self.b.binary(Binary::ShiftRight, mask, lane);
                let bit = self.b.with(Binary::And, shifted, 1);
                self.b.compare_with(Compare::NotEqual, bit, 0)
            }
            Op::GroupNonUniformBallotBitCount => {
                let counted = match scan(it)? {
                    Scan::Reduce => Value::Constant(Type::U64, u64::MAX),
                    Scan::Inclusive => self.lane_mask(BuiltIn::SubgroupLeMask),
                    Scan::Exclusive => self.lane_mask(BuiltIn::SubgroupLtMask),
                };
                let mask = self.mask_operand(it, 2)?;
                let mask = self.b.binary(Binary::And, mask, counted);
                self.b.call("popcount", Type::U64, &[mask])
            }
            Op::GroupNonUniformBallotFindLSB => {
                let mask = self.mask_operand(it, 1)?;
                self.b.call("ctz", Type::U64, &[mask])
            }
            Op::GroupNonUniformBallotFindMSB => {
                let mask = self.mask_operand(it, 1)?;
                let zeros = self.b.call("clz", Type::U64, &[mask]);
                self.b.binary(Binary::Subtract, Value::Constant(Type::U64, 63), zeros)
            }
            _ => return Ok(None),
        };
        let ty = self.component_type(it)?;
        Ok(Some(vec![self.b.convert(result, ty)]))
    }

    /// A split barrier does all its waiting in its second half, and an asynchronous copy has ended at a barrier.
    fn barrier(&mut self, it: &Instruction) -> Lowered {
        let party = self.party(it)?;
        let mut wide_fence = None;
        if it.op != Op::GroupWaitEvents {
            // A barrier orders memory within the work-group by itself.
            wide_fence = Some((self.scope(it, 1)?, self.order(it, &[2])?)).filter(|(scope, _)| *scope > Scope::Group);
        }
        wide_fence.inspect(|&(scope, order)| self.fence(scope, order));
        if it.op != Op::ControlBarrierArriveINTEL {
            self.b.effect(party.op(Exchange::Barrier), &[]);
            wide_fence.inspect(|&(scope, order)| self.fence(scope, order));
        }
        Ok(Some(Vec::new()))
    }

    /// Each work-item copies its share at once.
    fn async_copy(&mut self, it: &Instruction) -> Result<Value> {
        let (index, items) = match self.party(it)?.team {
            Team::Group => (self.b.position(Position::LocalIndex), self.group_items()),
            Team::Lanes(_) => (self.lane(), self.sub_group_items()),
        };
        let (to, from) = (self.operand(it, 1)?, self.scalar(it, 2)?);
        let element = Value::Constant(Type::U64, self.pointee(&to.layout)?.bytes);
        let [count, stride, index, items] =
            [self.scalar(it, 3)?, self.scalar(it, 4)?, index, items].map(|value| self.b.convert(value, Type::U64));
        // The stride applies to the side in global memory.
        let step = self.b.binary(Binary::Multiply, stride, element);
        let to_local = to.layout.pointer()?.0 == spirv::StorageClass::Workgroup;
        let (to_step, from_step) = if to_local { (element, step) } else { (step, element) };
        let arguments = [to.scalar()?, to_step, from, from_step, element, count, index, items];
        self.b.effect(ir::Op::Procedure("copy_share"), &arguments);
        self.scalar(it, 5)
    }

    /// A lane's components lie a whole sub-group apart.
    fn block_access(&mut self, it: &Instruction) -> Lowered {
        let written = if it.op == Op::SubgroupBlockWriteINTEL { Some(self.operand(it, 1)?) } else { None };
        let layout = match &written {
            Some(value) => value.layout.clone(),
            None => self.result_layout(it)?,
        };
        let (ty, pointer, lane) = (layout.component()?, self.scalar(it, 0)?, self.lane());
        let (first, access) = (self.b.index(pointer, lane, ty.bytes()), Access::aligned(ty.bytes()));
        let mut parts = Vec::new();
        for (index, scalar) in self.scalars(&layout)?.into_iter().enumerate() {
            let offset = scalar.offset * self.lanes();
            match &written {
                Some(value) => self.b.store(value.parts[index], first, offset, access),
                None => parts.push(self.b.load(ty, first, offset, access)),
            }
        }
        Ok(Some(parts))
    }
}
