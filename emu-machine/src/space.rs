//! The machine as a BIOS or DOS service sees it.

use emu_core::{Bus, Memory, Page, Ram, Reply, Size, Time};

use crate::board::Board;
use crate::board::keyboard::Keyboard;

/// Memory and ports for the length of one service. All its accesses happen at one instant, and the time that
/// they would have taken is paid afterwards.
pub struct Space<'a> {
    pub ram: &'a mut Ram,
    pub board: &'a mut Board,
    pub now: Time,
    pub cost: Time,
    /// The call, if it turned out to be one that is not provided.
    pub unsupported: Option<String>,
}

impl<'a> Space<'a> {
    pub fn new(ram: &'a mut Ram, board: &'a mut Board, now: Time) -> Self {
        board.advance(now);
        Self { ram, board, now, cost: Time::ZERO, unsupported: None }
    }

    /// Charges for what the real service does in so many instructions.
    pub fn work(&mut self, instructions: u32) {
        self.cost += self.board.profile.work(instructions.into());
    }

    /// Charges for a string move, which takes about one average instruction for each transfer on the bus.
    pub fn work_copying(&mut self, bytes: u32) {
        self.work(bytes / self.board.profile.model.chip.bus().bytes().min(2));
    }

    pub fn unsupported(&mut self, call: String) {
        self.unsupported = Some(call);
    }

    fn pay(&mut self, reply: Reply) -> u8 {
        self.cost += reply.wait.max(self.board.write_buffer.drain(self.now));
        reply.value as u8
    }

    pub fn read_port(&mut self, port: u16) -> u8 {
        let reply = self.board.read_port(port, Size::Byte, self.now);
        self.pay(reply)
    }

    pub fn write_port(&mut self, port: u16, value: u8) {
        let reply = self.board.write_port(port, Size::Byte, value.into(), self.now);
        self.pay(reply);
    }

    pub fn with_keyboard(&mut self, action: impl FnOnce(&mut Keyboard)) {
        self.board.with_keyboard(self.now, action);
    }

    pub fn a20(&self) -> bool {
        self.board.a20()
    }

    pub fn set_a20(&mut self, enabled: bool) {
        self.board.set_a20(enabled);
        self.ram.set_a20(enabled);
    }
}

impl Memory for Space<'_> {
    #[inline]
    fn load(&mut self, linear: u32) -> u8 {
        if self.ram.page(linear) != Page::Device {
            return self.ram.load(linear);
        }
        let reply = self.board.read_memory(self.ram.physical(linear), Size::Byte, self.now);
        self.pay(reply)
    }

    #[inline]
    fn store(&mut self, linear: u32, value: u8) {
        if self.ram.page(linear) != Page::Device {
            return self.ram.store(linear, value);
        }
        let reply = self.board.write_memory(self.ram.physical(linear), Size::Byte, value.into(), self.now);
        self.pay(reply);
    }
}
