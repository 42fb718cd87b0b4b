//! String instructions, on elements of width `W` with index registers of width `A`.

use std::marker::PhantomData;

use super::arithmetic::subtract;
use super::{bulk, port};
use crate::access::{Address, Fast, Full, Path};
use crate::decode::Repeat;
use crate::exec::Exec;
use crate::op::{Fault, Flow, Instruction, Op, Step};
use crate::width::{ACCUMULATOR, Width};
use crate::{Chip, Flags, Reg, Seg};

/// One repetition of a string instruction.
pub trait Element {
    /// Whether REPE and REPNE look at ZF.
    const COMPARES: bool = false;

    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault>;

    /// Does up to `most` repetitions at once where that gives the same result, and says how many.
    #[inline(always)]
    fn bulk<W: Width, A: Width>(_: &mut Exec<'_>, _: &Op, _most: u32) -> u32 {
        0
    }
}

#[inline(always)]
fn source<A: Width>(x: &Exec<'_>, op: &Op) -> Address {
    Address::new(op.operands.segment, A::get(&x.r, (Reg::Si, 0)).unsigned())
}

#[inline(always)]
fn destination<A: Width>(x: &Exec<'_>) -> Address {
    Address::new(Seg::Es, A::get(&x.r, (Reg::Di, 0)).unsigned())
}

/// The value of ZF that ends a repeated comparison.
#[inline(always)]
fn until_zf(op: &Op) -> bool {
    op.operands.immediate == Repeat::WhileNotEqual as u32
}

/// Moves each of `indexes` past `count` elements.
#[inline(always)]
fn advance<W: Width, A: Width>(x: &mut Exec<'_>, indexes: &[Reg], count: u32) {
    let bytes = count * W::BYTES;
    let step = if x.r.flags.control & Flags::DF == 0 { bytes } else { bytes.wrapping_neg() };
    for &index in indexes {
        A::truncate(A::get(&x.r, (index, 0)).unsigned().wrapping_add(step)).set(&mut x.r, (index, 0));
    }
}

/// By the time that an access faults, the 286 has moved the index registers that it `used`, and has `counted`
/// repetitions: a write's fault is only noticed during the next one.
#[inline(always)]
fn faulted<W: Width, A: Width>(x: &mut Exec<'_>, op: &Op, used: &[Reg], counted: u16, fault: Fault) -> Fault {
    if !matches!(fault, Fault::NOT_FAST | Fault::INTERCEPTED) && x.chip == Chip::I80286 {
        advance::<W, A>(x, used, 1);
        if op.operands.immediate != 0 {
            x.r.set_cx(x.r.cx().wrapping_sub(counted));
        }
    }
    fault
}

/// Reads the element at DS:SI, after the index registers in `used` have served.
#[inline(always)]
fn read_source<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op, used: &[Reg]) -> Result<W, Fault> {
    P::read(x, source::<A>(x, op)).map_err(|fault| faulted::<W, A>(x, op, used, 1, fault))
}

#[inline(always)]
fn read_destination<W: Width, A: Width, P: Path>(
    x: &mut Exec<'_>,
    op: &Op,
    counted: u16,
) -> Result<W, Fault> {
    P::read(x, destination::<A>(x)).map_err(|fault| faulted::<W, A>(x, op, &[Reg::Di], counted, fault))
}

/// Writes the element at ES:DI, and moves on the index registers in `used`.
#[inline(always)]
fn write<W: Width, A: Width, P: Path>(
    x: &mut Exec<'_>,
    op: &Op,
    used: &[Reg],
    value: W,
) -> Result<(), Fault> {
    P::write(x, destination::<A>(x), value).map_err(|fault| faulted::<W, A>(x, op, used, 2, fault))?;
    advance::<W, A>(x, used, 1);
    Ok(())
}

pub struct Movs;

impl Element for Movs {
    #[inline(always)]
    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault> {
        let value = read_source::<W, A, P>(x, op, &[Reg::Si])?;
        write::<W, A, P>(x, op, &[Reg::Si, Reg::Di], value)
    }

    #[inline(always)]
    fn bulk<W: Width, A: Width>(x: &mut Exec<'_>, op: &Op, most: u32) -> u32 {
        let done = bulk::copy::<W>(x, op, source::<A>(x, op), destination::<A>(x), most);
        advance::<W, A>(x, &[Reg::Si, Reg::Di], done);
        done
    }
}

pub struct Stos;

impl Element for Stos {
    #[inline(always)]
    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault> {
        write::<W, A, P>(x, op, &[Reg::Di], W::get(&x.r, ACCUMULATOR))
    }

    #[inline(always)]
    fn bulk<W: Width, A: Width>(x: &mut Exec<'_>, op: &Op, most: u32) -> u32 {
        let done = bulk::fill(x, op, W::get(&x.r, ACCUMULATOR), destination::<A>(x), most);
        advance::<W, A>(x, &[Reg::Di], done);
        done
    }
}

pub struct Lods;

impl Element for Lods {
    #[inline(always)]
    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault> {
        read_source::<W, A, P>(x, op, &[Reg::Si])?.set(&mut x.r, ACCUMULATOR);
        advance::<W, A>(x, &[Reg::Si], 1);
        Ok(())
    }
}

pub struct Cmps;

impl Element for Cmps {
    const COMPARES: bool = true;

    #[inline(always)]
    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault> {
        let b = read_destination::<W, A, P>(x, op, 0)?;
        let a = read_source::<W, A, P>(x, op, &[Reg::Si, Reg::Di])?;
        subtract(&mut x.r.flags, a, b, false);
        advance::<W, A>(x, &[Reg::Si, Reg::Di], 1);
        Ok(())
    }

    #[inline(always)]
    fn bulk<W: Width, A: Width>(x: &mut Exec<'_>, op: &Op, most: u32) -> u32 {
        let done =
            bulk::compare::<W>(x, op, Some(source::<A>(x, op)), destination::<A>(x), most, until_zf(op));
        advance::<W, A>(x, &[Reg::Si, Reg::Di], done);
        done
    }
}

pub struct Scas;

impl Element for Scas {
    const COMPARES: bool = true;

    #[inline(always)]
    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault> {
        let b = read_destination::<W, A, P>(x, op, 1)?;
        let a = W::get(&x.r, ACCUMULATOR);
        subtract(&mut x.r.flags, a, b, false);
        advance::<W, A>(x, &[Reg::Di], 1);
        Ok(())
    }

    #[inline(always)]
    fn bulk<W: Width, A: Width>(x: &mut Exec<'_>, op: &Op, most: u32) -> u32 {
        let done = bulk::compare::<W>(x, op, None, destination::<A>(x), most, until_zf(op));
        advance::<W, A>(x, &[Reg::Di], done);
        done
    }
}

pub struct Ins;

impl Element for Ins {
    #[inline(always)]
    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault> {
        P::require_full()?;
        x.interceptable = false;
        let value = port::read::<W>(x, x.r.dx());
        write::<W, A, P>(x, op, &[Reg::Di], value)
    }
}

pub struct Outs;

impl Element for Outs {
    #[inline(always)]
    fn step<W: Width, A: Width, P: Path>(x: &mut Exec<'_>, op: &Op) -> Result<(), Fault> {
        P::require_full()?;
        let value = read_source::<W, A, P>(x, op, &[Reg::Si])?;
        port::write(x, x.r.dx(), value);
        advance::<W, A>(x, &[Reg::Si], 1);
        Ok(())
    }
}

/// With no REP prefix.
pub struct Once<E, W, A>(PhantomData<(E, W, A)>);

impl<E: Element, W: Width, A: Width> Instruction for Once<E, W, A> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        E::step::<W, A, P>(x, op)?;
        Ok(Flow::Next)
    }
}

/// With a REP prefix. Like the chip, it can be interrupted after any repetition.
pub fn repeat<E: Element, W: Width, A: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    let mut count = A::get(&x.r, (Reg::Cx, 0)).unsigned();
    while count != 0 {
        let mut done = if x.attention { 0 } else { E::bulk::<W, A>(x, op, count) };
        if done == 0 {
            x.charge_units(op, 1);
            if x.attention || E::step::<W, A, Fast>(x, op).is_err() {
                E::step::<W, A, Full>(x, op)?;
            }
            done = 1;
        }
        x.interceptable = false;
        count -= done;
        A::truncate(count).set(&mut x.r, (Reg::Cx, 0));
        if E::COMPARES && x.r.flags.zf() == until_zf(op) {
            break;
        }
        if count != 0 && (x.attention || x.now() >= x.deadline) {
            return Ok(Flow::Repeat);
        }
    }
    Ok(Flow::Timed)
}
