//! A small board for a CPU under test.

use std::collections::BTreeMap;

use emu_core::{Bus, Cpu, Exit, Ram, Reply, Size, Time};

/// Ports read as all ones. Device memory is slow, and an interrupt can come at a fixed rate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Board {
    pub a20: bool,
    pub device: BTreeMap<u32, u8>,
    /// A digest of every access and its time.
    pub history: u64,
    /// When IRQ 0 next comes, and how often.
    pub timer: Option<(Time, Time)>,
}

impl Board {
    fn reply(&mut self, what: u32, value: u32, now: Time) -> Reply {
        for part in [what.into(), value.into(), now.ticks()] {
            self.history = (self.history ^ part).wrapping_mul(0x0100_0000_01B3);
        }
        Reply::new(value, Time::from_ticks(self.history % 20_000))
    }
}

impl Bus for Board {
    fn read_memory(&mut self, address: u32, size: Size, now: Time) -> Reply {
        let value =
            (0..size.bytes()).map(|byte| u32::from(self.peek_memory(address + byte)) << (8 * byte)).sum();
        self.reply(address, value, now)
    }

    fn write_memory(&mut self, address: u32, size: Size, value: u32, now: Time) -> Reply {
        self.device.extend((address..address + size.bytes()).zip(value.to_le_bytes()));
        self.reply(address, value, now)
    }

    fn peek_memory(&self, address: u32) -> u8 {
        self.device.get(&address).copied().unwrap_or(0x90)
    }

    fn read_port(&mut self, port: u16, _: Size, now: Time) -> Reply {
        Reply::new(self.reply(port.into(), u32::MAX, now).value(), Time::ZERO)
    }

    fn write_port(&mut self, port: u16, _: Size, value: u32, now: Time) -> Reply {
        Reply::new(self.reply(port.into(), value, now).value(), Time::ZERO)
    }

    fn next_interrupt(&mut self, _: Time) -> Time {
        self.timer.map_or(Time::NEVER, |(next, _)| next)
    }

    fn acknowledge_interrupt(&mut self, now: Time) -> u8 {
        self.timer = self.timer.map(|(_, period)| (now + period, period));
        8
    }

    fn a20(&self) -> bool {
        self.a20
    }
}

pub fn step(cpu: &mut Cpu, ram: &mut Ram, board: &mut Board) -> Exit {
    cpu.run(ram, board, cpu.now + Time::from_ticks(1), None)
}
