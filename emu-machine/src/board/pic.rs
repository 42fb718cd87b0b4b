//! The 8259A interrupt controllers: one in the XT, and in the AT a second on the first's IR2.
//!
//! Only 8086 mode is modelled, and the cascade is wired as the PC wires it whatever ICW3 says.

use bit_field::BitField;
use serde::{Deserialize, Serialize};

const CASCADE: u8 = 2;
/// The level whose vector is given when a request has gone by the time it is acknowledged.
const SPURIOUS: u8 = 7;

/// What the next write to the odd port is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Expect {
    #[default]
    Mask,
    Icw2,
    Icw3,
    Icw4,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Pic {
    lines: u8,
    irr: u8,
    isr: u8,
    imr: u8,
    vector_base: u8,
    /// The level with the highest priority.
    first: u8,
    expect: Expect,
    icw1: u8,
    icw4: u8,
    read_isr: bool,
    poll: bool,
    special_mask: bool,
    rotate_on_auto_eoi: bool,
}

impl Pic {
    fn level_triggered(&self) -> bool {
        self.icw1.get_bit(3)
    }

    fn auto_eoi(&self) -> bool {
        self.icw4.get_bit(1)
    }

    fn special_fully_nested(&self) -> bool {
        self.icw4.get_bit(4)
    }

    fn set_line(&mut self, level: u8, high: bool) {
        let bit = usize::from(level);
        if self.lines.get_bit(bit) != high {
            self.lines.set_bit(bit, high);
            self.irr.set_bit(bit, high);
        }
    }

    /// The level in `levels` that has the highest priority.
    fn foremost(&self, levels: u8) -> Option<u8> {
        let rank = levels.rotate_right(self.first.into()).trailing_zeros() as u8;
        (levels != 0).then_some(rank.wrapping_add(self.first) % 8)
    }

    /// The levels in service that hold back others.
    fn blocking(&self) -> u8 {
        if self.special_mask { self.isr & !self.imr } else { self.isr }
    }

    /// The levels at which a request would be passed on now.
    fn open(&self) -> u8 {
        let ranked = self.blocking().rotate_right(self.first.into());
        let mut open = (!ranked & ranked.wrapping_sub(1)).rotate_left(self.first.into());
        if self.special_fully_nested() && self.foremost(self.blocking()) == Some(CASCADE) {
            open |= 1 << CASCADE;
        }
        open & !self.imr
    }

    fn intr(&self) -> bool {
        self.irr != 0 && self.irr & self.open() != 0
    }

    fn acknowledge(&mut self) -> Option<u8> {
        let level = self.foremost(self.irr & self.open())?;
        self.irr.set_bit(level.into(), self.level_triggered() && self.lines.get_bit(level.into()));
        self.isr.set_bit(level.into(), true);
        if self.auto_eoi() {
            self.end_of_interrupt(Some(level), self.rotate_on_auto_eoi);
        }
        Some(level)
    }

    fn end_of_interrupt(&mut self, level: Option<u8>, rotate: bool) {
        let Some(level) = level else { return };
        self.isr.set_bit(level.into(), false);
        if rotate {
            self.first = (level + 1) % 8;
        }
    }

    fn read(&mut self, odd: bool) -> u8 {
        if std::mem::take(&mut self.poll) {
            return self.acknowledge().map_or(0, |level| 0x80 | level);
        }
        match (odd, self.read_isr) {
            (true, _) => self.imr,
            (false, true) => self.isr,
            (false, false) => self.irr,
        }
    }

    fn write_command(&mut self, value: u8) {
        if value.get_bit(4) {
            // ICW1. After it, an edge-triggered line must rise again to be noticed.
            *self = Self { lines: self.lines, icw1: value, expect: Expect::Icw2, ..Self::default() };
            self.irr = if self.level_triggered() { self.lines } else { 0 };
        } else if value.get_bit(3) {
            // OCW3
            self.poll = value.get_bit(2);
            if value.get_bit(1) {
                self.read_isr = value.get_bit(0);
            }
            if value.get_bit(6) {
                self.special_mask = value.get_bit(5);
            }
        } else {
            // OCW2
            let (rotate, specific, eoi) = (value.get_bit(7), value.get_bit(6), value.get_bit(5));
            let level = value.get_bits(0..3);
            match (specific, eoi) {
                (false, true) => self.end_of_interrupt(self.foremost(self.blocking()), rotate),
                (true, true) => self.end_of_interrupt(Some(level), rotate),
                (false, false) => self.rotate_on_auto_eoi = rotate,
                (true, false) if rotate => self.first = (level + 1) % 8,
                (true, false) => {}
            }
        }
    }

    fn write_data(&mut self, value: u8) {
        let (single, wants_icw4) = (self.icw1.get_bit(1), self.icw1.get_bit(0));
        match self.expect {
            Expect::Mask => self.imr = value,
            Expect::Icw2 => self.vector_base = value & 0xF8,
            Expect::Icw3 => {}
            Expect::Icw4 => self.icw4 = value,
        }
        self.expect = match self.expect {
            Expect::Icw2 if !single => Expect::Icw3,
            Expect::Icw2 | Expect::Icw3 if wants_icw4 => Expect::Icw4,
            _ => Expect::Mask,
        };
    }
}

/// IRQ 0 to 15.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pics {
    master: Pic,
    slave: Option<Pic>,
}

impl Pics {
    /// As the BIOS leaves them: the timer, keyboard, cascade, diskette, IRQ 9 and the fixed disk unmasked.
    pub fn new(cascaded: bool) -> Self {
        let pic = |vector_base, imr| Pic { vector_base, imr, ..Pic::default() };
        Self {
            master: pic(0x08, if cascaded { 0xB8 } else { 0xBC }),
            slave: cascaded.then(|| pic(0x70, 0x9D)),
        }
    }

    /// Does something to the master or the slave, if that is fitted, and carries the slave's INT over.
    fn with<T>(&mut self, slave: bool, action: impl FnOnce(&mut Pic) -> T) -> Option<T> {
        if !slave {
            return Some(action(&mut self.master));
        }
        let slave = self.slave.as_mut()?;
        let result = action(slave);
        self.master.set_line(CASCADE, slave.intr());
        Some(result)
    }

    /// A request lasts from the line's rise until it is acknowledged or the line falls.
    pub fn set_line(&mut self, irq: u8, high: bool) {
        self.with(irq >= 8, |pic| pic.set_line(irq % 8, high));
    }

    /// A fresh rising edge, for a line whose falls are not followed.
    pub fn pulse(&mut self, irq: u8) {
        self.set_line(irq, false);
        self.set_line(irq, true);
    }

    pub fn intr(&self) -> bool {
        self.master.intr()
    }

    /// Whether a request on one of the master's lines would reach the CPU now.
    pub fn is_open(&self, irq: u8) -> bool {
        self.master.open().get_bit(irq.into())
    }

    /// The master's levels that are being served.
    pub fn in_service(&self) -> u8 {
        self.master.isr
    }

    pub fn unmask(&mut self, irq: u8) {
        self.with(irq >= 8, |pic| pic.imr &= !(1 << (irq % 8)));
    }

    pub fn is_requested(&self, irq: u8) -> bool {
        self.master.irr.get_bit(irq.into())
    }

    /// Acknowledges this request ahead of any other, unless it would not reach the CPU. Returns the vector.
    pub fn acknowledge_only(&mut self, irq: u8) -> Option<u8> {
        let imr = self.master.imr;
        self.master.imr |= !(1 << if irq >= 8 { CASCADE } else { irq });
        let vector = self.intr().then(|| self.acknowledge());
        self.master.imr = imr;
        vector
    }

    /// The specific EOI for one of the master's levels.
    pub fn end_of_interrupt(&mut self, irq: u8) {
        self.master.end_of_interrupt(Some(irq), false);
    }

    /// Returns the vector.
    pub fn acknowledge(&mut self) -> u8 {
        let level = self.master.acknowledge().unwrap_or(SPURIOUS);
        if level == CASCADE && self.slave.is_some() {
            // The slave's INT falls during the cycle, so a request behind this one makes a new edge.
            self.master.set_line(CASCADE, false);
        }
        let from_slave = |pic: &mut Pic| pic.vector_base | pic.acknowledge().unwrap_or(SPURIOUS);
        let vector = if level == CASCADE { self.with(true, from_slave) } else { None };
        vector.unwrap_or(self.master.vector_base | level)
    }

    /// Ports 20h, 21h, A0h and A1h.
    pub fn read(&mut self, port: u16) -> Option<u8> {
        self.with(port.get_bit(7), |pic| pic.read(port.get_bit(0)))
    }

    pub fn write(&mut self, port: u16, value: u8) {
        let write = if port.get_bit(0) { Pic::write_data } else { Pic::write_command };
        self.with(port.get_bit(7), |pic| write(pic, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requesting(irqs: &[u8]) -> Pics {
        let mut pics = Pics::new(true);
        pics.write(0x21, 0);
        pics.write(0xA1, 0);
        irqs.iter().for_each(|&irq| pics.pulse(irq));
        pics
    }

    #[test]
    fn requests_are_served_by_priority_with_the_slave_at_level_2() {
        let mut pics = requesting(&[3, 12, 8, 1, 0]);
        for vector in [0x08, 0x09, 0x70, 0x74, 0x0B] {
            assert!(pics.intr());
            assert_eq!(pics.acknowledge(), vector);
            assert!(!pics.intr());
            pics.write(0xA0, 0x20);
            pics.write(0x20, 0x20);
        }
        assert!(!pics.intr());
    }

    #[test]
    fn a_higher_level_nests_and_a_plain_eoi_ends_it_first() {
        let mut pics = requesting(&[1]);
        pics.acknowledge();
        pics.pulse(0);
        assert_eq!(pics.acknowledge(), 0x08);
        pics.write(0x20, 0x20);
        pics.write(0x20, 0x0B);
        assert_eq!(pics.read(0x20), Some(0b10));
    }

    #[test]
    fn a_masked_request_shows_in_irr_and_waits() {
        let mut pics = requesting(&[0]);
        pics.write(0x21, 1);
        assert_eq!((pics.intr(), pics.read(0x20)), (false, Some(1)));
        pics.write(0x21, 0);
        assert!(pics.intr());
    }

    #[test]
    fn a_withdrawn_request_gives_the_spurious_vector() {
        let mut pics = requesting(&[1]);
        pics.set_line(1, false);
        assert_eq!((pics.acknowledge(), pics.in_service()), (0x0F, 0));
    }

    #[test]
    fn initialisation_sets_the_vectors_and_automatic_eoi() {
        let mut pics = requesting(&[1]);
        pics.write(0x20, 0x11);
        [0x50, 0x04, 0x03, 0xF0].into_iter().for_each(|value| pics.write(0x21, value));
        assert_eq!((pics.intr(), pics.read(0x21)), (false, Some(0xF0)));
        pics.pulse(0);
        assert_eq!((pics.acknowledge(), pics.in_service()), (0x50, 0));
    }

    #[test]
    fn priorities_rotate() {
        let mut pics = requesting(&[0, 1, 4]);
        pics.write(0x20, 0xC3);
        assert_eq!(pics.acknowledge(), 0x0C);
        pics.write(0x20, 0xA0);
        pics.pulse(4);
        assert_eq!(pics.acknowledge(), 0x08);
    }

    #[test]
    fn special_mask_mode_lets_lower_levels_in() {
        let mut pics = requesting(&[0, 1]);
        pics.acknowledge();
        pics.write(0x21, 1);
        assert!(!pics.intr());
        pics.write(0x20, 0x68);
        assert_eq!(pics.acknowledge(), 0x09);
    }

    #[test]
    fn a_poll_acknowledges() {
        let mut pics = requesting(&[5]);
        pics.write(0x20, 0x0C);
        assert_eq!((pics.read(0x20), pics.in_service()), (Some(0x85), 1 << 5));
    }
}
