//! Addition, subtraction and logic.

use std::marker::PhantomData;

use super::{Binary, Unary};
use crate::Flags;
use crate::access::{Full, Path};
use crate::exec::Exec;
use crate::op::{Flow, Op, Step};
use crate::operand::{Any, Destination, Source};
use crate::width::{ACCUMULATOR, Width};

/// Adds or subtracts `b` and then `carry`. Affects OF, SF, ZF, AF, PF and CF.
#[inline(always)]
fn with_carry<W: Width>(flags: &mut Flags, a: W, b: W, carry: bool, step: fn(W, W) -> (W, bool, bool)) -> W {
    let (partial, carried, overflowed) = step(a, b);
    let (result, carried_again, overflowed_again) = step(partial, W::truncate(carry.into()));
    (flags.cf, flags.of) = (carried | carried_again, overflowed != overflowed_again);
    flags.set_result(result, a.unsigned() ^ b.unsigned());
    result
}

#[inline(always)]
pub fn add<W: Width>(flags: &mut Flags, a: W, b: W, carry: bool) -> W {
    with_carry(flags, a, b, carry, W::add)
}

#[inline(always)]
pub fn subtract<W: Width>(flags: &mut Flags, a: W, b: W, borrow: bool) -> W {
    with_carry(flags, a, b, borrow, W::subtract)
}

/// Sets SF, ZF and PF from `value`, and clears OF, AF and CF.
#[inline(always)]
pub fn logical<W: Width>(flags: &mut Flags, value: u32) -> W {
    (flags.cf, flags.of) = (false, false);
    flags.set_result(W::truncate(value), value);
    W::truncate(value)
}

pub trait Operation {
    fn apply<W: Width>(flags: &mut Flags, a: W, b: W) -> W;
}

macro_rules! operations {
    ($($name:ident: |$flags:ident, $a:ident, $b:ident| $body:expr;)*) => {$(
        pub struct $name;

        impl Operation for $name {
            #[inline(always)]
            fn apply<W: Width>($flags: &mut Flags, $a: W, $b: W) -> W {
                $body
            }
        }
    )*};
}

operations! {
    Add: |flags, a, b| add(flags, a, b, false);
    Adc: |flags, a, b| add(flags, a, b, flags.cf);
    Sub: |flags, a, b| subtract(flags, a, b, false);
    Sbb: |flags, a, b| subtract(flags, a, b, flags.cf);
    And: |flags, a, b| logical(flags, a.unsigned() & b.unsigned());
    Or: |flags, a, b| logical(flags, a.unsigned() | b.unsigned());
    Xor: |flags, a, b| logical(flags, a.unsigned() ^ b.unsigned());
}

/// An operation that stores its result.
pub struct Alu<O>(PhantomData<O>);

impl<O: Operation> Binary for Alu<O> {
    #[inline(always)]
    fn execute<W: Width, D: Destination, S: Source, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let source = S::read::<W, P>(x, op)?;
        D::update::<W, P>(x, op, |flags, value| O::apply(flags, value, source))?;
        Ok(Flow::Next)
    }
}

/// CMP and TEST: an operation done only for its flags.
pub struct Compare<O>(PhantomData<O>);

impl<O: Operation> Binary for Compare<O> {
    #[inline(always)]
    fn execute<W: Width, D: Destination, S: Source, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        let (a, b) = (D::read::<W, P>(x, op)?, S::read::<W, P>(x, op)?);
        O::apply(&mut x.r.flags, a, b);
        Ok(Flow::Next)
    }
}

/// INC and DEC. They leave CF alone.
pub struct ByOne<O>(PhantomData<O>);
pub type Inc = ByOne<Add>;
pub type Dec = ByOne<Sub>;

impl<O: Operation> Unary for ByOne<O> {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        D::update::<W, P>(x, op, |flags, value| {
            let carry = flags.cf;
            let result = O::apply(flags, value, W::truncate(1));
            flags.cf = carry;
            result
        })?;
        Ok(Flow::Next)
    }
}

pub struct Neg;

impl Unary for Neg {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        D::update::<W, P>(x, op, |flags, value| subtract(flags, W::truncate(0), value, false))?;
        Ok(Flow::Next)
    }
}

/// Affects no flag.
pub struct Not;

impl Unary for Not {
    #[inline(always)]
    fn execute<W: Width, D: Destination, P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        D::update::<W, P>(x, op, |_, value| W::truncate(!value.unsigned()))?;
        Ok(Flow::Next)
    }
}

pub fn xadd<W: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    let (old, source) = (Any::<0>::read::<W, Full>(x, op)?, W::get(&x.r, op.operands.slots[1]));
    let sum = add(&mut x.r.flags, old, source, false);
    Any::<0>::write::<W, Full>(x, op, sum)?;
    if op.operands.slots[0] != op.operands.slots[1] {
        old.set(&mut x.r, op.operands.slots[1]);
    }
    Ok(Flow::Next)
}

/// The destination is written whether or not it matched.
pub fn cmpxchg<W: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    let (old, expected) = (Any::<0>::read::<W, Full>(x, op)?, W::get(&x.r, ACCUMULATOR));
    subtract(&mut x.r.flags, expected, old, false);
    let new = if old == expected { W::get(&x.r, op.operands.slots[1]) } else { old };
    Any::<0>::write::<W, Full>(x, op, new)?;
    if old != expected {
        old.set(&mut x.r, ACCUMULATOR);
    }
    Ok(Flow::Next)
}
