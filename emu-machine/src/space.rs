//! The machine as a BIOS or DOS service sees it.

use std::ops::Range;

use emu_core::{Bus, Event, Interest, Memory, Page, Ram, Reply, Size, Time};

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
    /// What an observer wants to hear of, and the accesses that it is to be told of once the service is done.
    pub interest: Option<&'a Interest>,
    pub events: Vec<Event>,
    /// The last access to a device's memory: its address, and whether it was a write.
    pub last_access: Option<(u32, bool)>,
}

impl<'a> Space<'a> {
    pub fn new(ram: &'a mut Ram, board: &'a mut Board, now: Time) -> Self {
        board.advance(now);
        Self {
            ram,
            board,
            now,
            cost: Time::ZERO,
            unsupported: None,
            interest: None,
            events: Vec::new(),
            last_access: None,
        }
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
        reply.value() as u8
    }

    /// Real services move words, so on an AT's bus an odd byte goes free with the even one before it.
    fn pay_for_byte(&mut self, linear: u32, write: bool, reply: Reply) -> u8 {
        let last = self.last_access.replace((linear, write));
        let paired = linear % 2 == 1 && last == Some((linear - 1, write)) && self.board.profile.is_at();
        let cost = self.cost;
        let value = self.pay(reply);
        if paired {
            self.cost = cost;
        }
        value
    }

    pub fn read_port(&mut self, port: u16) -> u8 {
        let reply = self.board.read_port(port, Size::Byte, self.now);
        self.events.extend(self.interest.map(|_| Event::PortRead {
            port,
            size: Size::Byte,
            value: reply.value(),
        }));
        self.pay(reply)
    }

    pub fn write_port(&mut self, port: u16, value: u8) {
        self.events.extend(self.interest.map(|_| Event::PortWrite {
            port,
            size: Size::Byte,
            value: value.into(),
        }));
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

    /// The physical address and the byte there, if the observer watches it.
    fn watched(&self, linear: u32, ranges: impl Fn(&Interest) -> &[Range<u32>]) -> Option<(u32, u32)> {
        let (interest, address) = (self.interest?, self.ram.physical(linear));
        (interest.everything || ranges(interest).iter().any(|range| range.contains(&address)))
            .then(|| (address, self.board.peek(self.ram, linear).into()))
    }
}

impl Memory for Space<'_> {
    #[inline]
    fn load(&mut self, linear: u32) -> u8 {
        if let Some((address, value)) = self.watched(linear, |interest| &interest.reads) {
            self.events.push(Event::Read { address, size: Size::Byte, value });
        }
        if self.ram.page(linear) != Page::Device {
            return self.ram.load(linear);
        }
        let reply = self.board.read_memory(self.ram.physical(linear), Size::Byte, self.now);
        self.pay_for_byte(linear, false, reply)
    }

    #[inline]
    fn store(&mut self, linear: u32, value: u8) {
        if let Some((address, old)) = self.watched(linear, |interest| &interest.writes) {
            self.events.push(Event::Write { address, size: Size::Byte, old, value: value.into() });
        }
        if self.ram.page(linear) != Page::Device {
            return self.ram.store(linear, value);
        }
        let reply = self.board.write_memory(self.ram.physical(linear), Size::Byte, value.into(), self.now);
        self.pay_for_byte(linear, true, reply);
    }
}
