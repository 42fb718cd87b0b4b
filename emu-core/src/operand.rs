//! The forms of an operand, as types, so that a handler is compiled for exactly one.

use std::marker::PhantomData;

use crate::Flags;
use crate::access::{Address, Path};
use crate::exec::Exec;
use crate::op::{Fault, Kind, Op};
use crate::width::Width;

pub(crate) trait Source {
    /// Whether the value is known when the instruction is decoded.
    const FIXED: bool = false;

    fn read<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<W, Fault>;
}

pub(crate) trait Destination: Source {
    fn write<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op, value: W) -> Result<(), Fault>;

    fn update<W: Width, P: Path>(
        x: &mut Exec<'_>,
        op: &Op,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault>;
}

/// The register in operand position `N`.
pub(crate) struct Register<const N: usize>;

impl<const N: usize> Source for Register<N> {
    #[inline(always)]
    fn read<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<W, Fault> {
        Ok(W::get(&x.r, op.operands.slots[N]))
    }
}

impl<const N: usize> Destination for Register<N> {
    #[inline(always)]
    fn write<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op, value: W) -> Result<(), Fault> {
        value.set(&mut x.r, op.operands.slots[N]);
        Ok(())
    }

    #[inline(always)]
    fn update<W: Width, P: Path>(
        x: &mut Exec<'_>,
        op: &Op,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault> {
        let value = Self::read::<W, P>(x, op)?;
        let value = change(&mut x.r.flags, value);
        Self::write::<W, P>(x, op, value)
    }
}

pub(crate) struct Immediate;

impl Source for Immediate {
    const FIXED: bool = true;

    #[inline(always)]
    fn read<W: Width, P: Path>(_: &mut Exec<'_>, op: &Op) -> Result<W, Fault> {
        Ok(W::truncate(op.operands.immediate))
    }
}

/// The operand that names a segment register.
pub(crate) struct SegmentRegister;

impl Source for SegmentRegister {
    #[inline(always)]
    fn read<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<W, Fault> {
        Ok(W::truncate(x.r.segment(op.operands.sreg).into()))
    }
}

/// The memory operand, with addresses of width `A`.
pub(crate) struct Mem<A>(PhantomData<A>);

impl<A: Width> Mem<A> {
    #[inline(always)]
    pub fn address(x: &Exec<'_>, op: &Op) -> Address {
        let operands = &op.operands;
        let base = A::get(&x.r, (operands.base, 0)).unsigned();
        let index = A::get(&x.r, (operands.index, 0)).unsigned();
        let index = if A::BYTES == 4 { index << (operands.scale & 3) } else { index };
        Address::new(operands.segment, base.wrapping_add(index).wrapping_add(operands.displacement) & A::MASK)
    }
}

impl<A: Width> Source for Mem<A> {
    #[inline(always)]
    fn read<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<W, Fault> {
        P::read(x, Self::address(x, op))
    }
}

impl<A: Width> Destination for Mem<A> {
    #[inline(always)]
    fn write<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op, value: W) -> Result<(), Fault> {
        P::write(x, Self::address(x, op), value)
    }

    #[inline(always)]
    fn update<W: Width, P: Path>(
        x: &mut Exec<'_>,
        op: &Op,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault> {
        P::update(x, Self::address(x, op), change)
    }
}

/// The address of the memory operand, `skip` bytes on, at either address width.
#[inline(always)]
pub(crate) fn address(x: &Exec<'_>, op: &Op, skip: u32) -> Address {
    let (at, mask) = match op.operands.address32 {
        true => (Mem::<u32>::address(x, op), u32::MASK),
        false => (Mem::<u16>::address(x, op), u16::MASK),
    };
    Address::new(at.segment, at.offset.wrapping_add(skip) & mask)
}

/// The same for a handler that serves both widths, which leaves the rare one to the full path to stay small.
#[inline(always)]
pub(crate) fn address_on<P: Path>(x: &Exec<'_>, op: &Op, skip: u32) -> Result<Address, Fault> {
    if op.operands.address32 {
        P::require_full()?;
    }
    Ok(address(x, op, skip))
}

/// Operand `N` in whatever form it has, for instructions too rare to be worth a handler for each.
pub(crate) struct Any<const N: usize>;

impl<const N: usize> Source for Any<N> {
    #[inline(always)]
    fn read<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<W, Fault> {
        match op.operands.kinds[N] {
            Kind::Register => Register::<N>::read::<W, P>(x, op),
            Kind::Memory => P::read(x, address_on::<P>(x, op, 0)?),
            Kind::Immediate => Immediate::read::<W, P>(x, op),
        }
    }
}

impl<const N: usize> Destination for Any<N> {
    #[inline(always)]
    fn write<W: Width, P: Path>(x: &mut Exec<'_>, op: &Op, value: W) -> Result<(), Fault> {
        match op.operands.kinds[N] {
            Kind::Memory => P::write(x, address_on::<P>(x, op, 0)?, value),
            _ => Register::<N>::write::<W, P>(x, op, value),
        }
    }

    #[inline(always)]
    fn update<W: Width, P: Path>(
        x: &mut Exec<'_>,
        op: &Op,
        change: impl FnOnce(&mut Flags, W) -> W,
    ) -> Result<(), Fault> {
        match op.operands.kinds[N] {
            Kind::Memory => P::update(x, address_on::<P>(x, op, 0)?, change),
            _ => Register::<N>::update::<W, P>(x, op, change),
        }
    }
}
