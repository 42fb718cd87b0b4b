//! Input and output.

use std::marker::PhantomData;

use crate::Event;
use crate::access::Path;
use crate::exec::Exec;
use crate::op::{Flow, Instruction, Op, Step};
use crate::operand::{Any, Source};
use crate::width::{ACCUMULATOR, Width};

#[inline(always)]
pub fn read<W: Width>(x: &mut Exec<'_>, port: u16) -> W {
    let now = x.now();
    let reply = x.world.bus.read_port(port, W::SIZE, now);
    let value = W::truncate(x.accept(reply));
    x.report(Event::PortRead { port, size: W::SIZE, value: value.unsigned() });
    value
}

#[inline(always)]
pub fn write<W: Width>(x: &mut Exec<'_>, port: u16, value: W) {
    x.report(Event::PortWrite { port, size: W::SIZE, value: value.unsigned() });
    let now = x.now();
    let reply = x.world.bus.write_port(port, W::SIZE, value.unsigned(), now);
    x.accept(reply);
}

pub struct In<W>(PhantomData<W>);

impl<W: Width> Instruction for In<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        P::require_full()?;
        let port = Any::<1>::read::<u16, P>(x, op)?;
        read::<W>(x, port).set(&mut x.r, ACCUMULATOR);
        Ok(Flow::Timed)
    }
}

pub struct Out<W>(PhantomData<W>);

impl<W: Width> Instruction for Out<W> {
    #[inline(always)]
    fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
        P::require_full()?;
        let port = Any::<0>::read::<u16, P>(x, op)?;
        write(x, port, W::get(&x.r, ACCUMULATOR));
        Ok(Flow::Timed)
    }
}
