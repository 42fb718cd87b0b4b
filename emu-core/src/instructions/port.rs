//! Input and output.

use crate::exec::Exec;
use crate::op::{Flow, Kind, Op, Step};
use crate::width::{ACCUMULATOR, Width};
use crate::{Access, Event};

#[inline(always)]
pub fn read<W: Width>(x: &mut Exec<'_>, port: u16) -> W {
    let now = x.now();
    let reply = x.world.bus.read_port(port, W::SIZE, now);
    let value = W::truncate(x.accept(reply));
    x.report(move || Event::PortRead { port, size: W::SIZE, value: value.unsigned() });
    value
}

#[inline(always)]
pub fn write<W: Width>(x: &mut Exec<'_>, port: u16, value: W) {
    x.report(move || Event::PortWrite { port, size: W::SIZE, value: value.unsigned() });
    let now = x.now();
    let reply = x.world.bus.write_port(port, W::SIZE, value.unsigned(), now);
    x.accept(reply);
}

#[inline(always)]
pub fn input<W: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    let port = number(x, op, 1);
    x.announce(Access::In { port })?;
    read::<W>(x, port).set(&mut x.r, ACCUMULATOR);
    Ok(Flow::Timed)
}

#[inline(always)]
pub fn output<W: Width>(x: &mut Exec<'_>, op: &Op) -> Step {
    let (port, value) = (number(x, op, 0), W::get(&x.r, ACCUMULATOR));
    x.announce(Access::Out { port, value: value.unsigned() })?;
    write(x, port, value);
    Ok(Flow::Timed)
}

#[inline(always)]
fn number(x: &Exec<'_>, op: &Op, operand: usize) -> u16 {
    if op.operands.kinds[operand] == Kind::Register { x.r.dx() } else { op.operands.immediate as u16 }
}
