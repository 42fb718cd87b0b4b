//! Which device answers at each port and address.

use bit_field::BitField;
use emu_core::{Burst, Bus, Feed, Page, Ram, Reply, Size, Time};
use emu_vga::Adapter;

use super::{Board, COPROCESSOR_IRQ, FAST_A20, KEYBOARD_IRQ, TIMER_IRQ};
use crate::Notice;
use crate::adlib;
use crate::memory::expanded::FRAME;

/// What is read where nothing answers.
const OPEN_BUS: u8 = 0xFF;
const VIDEO_FIRST: u16 = *Adapter::PORTS.start();
const VIDEO_LAST: u16 = *Adapter::PORTS.end();

/// Puts a wide value together from its bytes, asked for from the lowest.
#[inline(always)]
fn gather(size: Size, mut byte: impl FnMut(u32) -> u8) -> u32 {
    (0..size.bytes()).fold(0, |value, index| value | u32::from(byte(index)) << (8 * index))
}

#[inline(always)]
fn scatter(size: Size, value: u32, mut byte: impl FnMut(u32, u8)) {
    (0..size.bytes()).for_each(|index| byte(index, (value >> (8 * index)) as u8));
}

/// The card that a program must have in mind when it writes to this port.
fn absent_card(port: u16) -> Option<&'static str> {
    Some(match port {
        0x216 | 0x226 | 0x236 | 0x246 | 0x256 | 0x266 | 0x22C => "Sound Blaster",
        0x331 => "MIDI interface (MPU-401)",
        0x323 | 0x343 => "Gravis UltraSound",
        0x2FB | 0x3FB => "serial port",
        0x278 | 0x378 => "parallel port",
        _ => return None,
    })
}

impl Board {
    /// Reads any linear address, with no side effect.
    pub fn peek(&self, ram: &Ram, linear: u32) -> u8 {
        let physical = ram.physical(linear);
        match ram.bytes().get(physical as usize) {
            Some(&byte) if ram.page(linear) != Page::Device => byte,
            _ => self.peek_memory(physical),
        }
    }

    /// The ports that programs poll come first, and have no bearing on interrupts.
    #[inline]
    fn read_byte(&mut self, port: u16, now: Time, resync: &mut bool) -> u8 {
        match port {
            0x40..=0x43 => self.pit.read(port, now),
            VIDEO_FIRST..=VIDEO_LAST => self.video.read_port(port, now),
            0x61 if self.profile.is_at() => self.pit.read_port_b(now),
            ..=0xFF => {
                *resync = true;
                self.read_system(port, now)
            }
            adlib::ADDRESS_PORT => self.adlib.status(now),
            // The game port: with nothing plugged in, no button is down and no axis ever times out.
            0x201 => 0xFF,
            // A Sound Blaster's "ready for a command". Some games that are set up for one wait for it for ever.
            0x22C => 0x7F,
            _ => OPEN_BUS,
        }
    }

    #[inline]
    fn write_byte(&mut self, port: u16, value: u8, now: Time, resync: &mut bool) {
        match port {
            // A latch command, and the speaker's count
            0x43 if value.get_bits(4..6) == 0 => _ = self.pit.write(port, value, now),
            0x42 => _ = self.pit.write(port, value, now),
            VIDEO_FIRST..=VIDEO_LAST => *resync |= self.write_video(port, value, now),
            0x61 if self.profile.is_at() => self.pit.write_port_b(value, now),
            ..=0xFF => {
                *resync = true;
                self.write_system(port, value, now);
            }
            adlib::ADDRESS_PORT => self.adlib.write_address(value),
            adlib::DATA_PORT => self.adlib.write_data(value, now),
            _ => {
                if let Some(name) = absent_card(port) {
                    self.notices.add(Notice::Device { name, port });
                }
            }
        }
    }

    /// The rest of the system board's ports.
    #[inline(never)]
    fn read_system(&mut self, port: u16, now: Time) -> u8 {
        self.advance(now);
        let in_handler = self.pics.in_service().get_bit(KEYBOARD_IRQ.into());
        self.key_polls += u64::from(matches!(port, 0x60 | 0x64) && !in_handler);
        let value = match (port, self.profile.is_at()) {
            (0x00..=0x1F, _) => self.dma[0].read(port),
            (0x20 | 0x21 | 0xA0 | 0xA1, _) => self.pics_at(now).read(port),
            (0x60, true) => {
                self.pics.set_line(KEYBOARD_IRQ, false);
                Some(self.keyboard_controller.read_data(now))
            }
            (0x64, true) => Some(self.keyboard_controller.read_status()),
            (0x71, true) => Some(self.cmos.read(now)),
            (0x80..=0x8F, true) => Some(self.dma_pages[usize::from(port % 16)]),
            (0x92, true) => Some(self.port_92),
            (0xC0..=0xDF, true) => self.dma[1].read(port / 2),
            // The XT's 8255
            (0x60, false) => Some(self.keyboard_controller.peek_data()),
            (0x61, false) => Some(self.pit.port_b()),
            (0x62, false) => Some(self.read_xt_port_c(now)),
            _ => None,
        };
        self.rewire();
        value.unwrap_or(OPEN_BUS)
    }

    /// Half of the switches, chosen by bit 3 of port B, and the timer's OUT 2.
    fn read_xt_port_c(&self, now: Time) -> u8 {
        const FULL_MEMORY: u8 = 0b1100;
        let switches = self.profile.equipment() as u8 | FULL_MEMORY;
        let mut value = if self.pit.port_b().get_bit(3) { switches >> 4 } else { switches & 0xF };
        *value.set_bit(5, self.pit.out(2, now))
    }

    #[inline(never)]
    fn write_system(&mut self, port: u16, value: u8, now: Time) {
        self.advance(now);
        match (port, self.profile.is_at()) {
            (0x00..=0x1F, _) => self.dma[0].write(port, value),
            (0x21, _) => self.pics_at(now).write(port, value),
            (0x20 | 0xA0 | 0xA1, _) => self.pics.write(port, value),
            (0x40..=0x43, _) => self.write_timer(port, value, now),
            (0x60, true) => self.keyboard_controller.write_data(value, now),
            (0x64, true) => self.keyboard_controller.write_command(value, now),
            (0x70, true) => self.cmos.select(value),
            (0x71, true) => self.cmos.write(value, now),
            (0x80..=0x8F, true) => self.dma_pages[usize::from(port % 16)] = value,
            (0x92, true) => self.port_92 = value,
            (0xC0..=0xDF, true) => self.dma[1].write(port / 2, value),
            (0xF0, true) => self.pics.set_line(COPROCESSOR_IRQ, false),
            (0x61, false) => {
                self.pit.write_port_b(value, now);
                self.keyboard_controller.set_clear(value.get_bit(7), now);
            }
            _ => {}
        }
        self.rewire();
    }

    fn write_timer(&mut self, port: u16, value: u8, now: Time) {
        let was_high = self.pit.out(0, now);
        if self.pit.write(port, value, now) {
            self.pics.pulse(TIMER_IRQ);
        } else if was_high && !self.pit.out(0, now) {
            self.pics.set_line(TIMER_IRQ, false);
        }
        self.timer_rise = self.pit.next_irq(now);
    }
}

/// The accesses, compiled for each size so that their loops over bytes disappear.
impl Board {
    #[inline(never)]
    fn load<const BYTES: u32>(&mut self, address: u32, now: Time) -> Reply {
        let size = Size::of(BYTES);
        if Adapter::MEMORY.contains(&address) {
            let wait = self.write_buffer.read(&self.profile.waits, address, size, now);
            return Reply::new(self.video.read_memory(address, size), wait);
        }
        self.load_elsewhere(address, size)
    }

    #[inline(never)]
    fn load_elsewhere(&self, address: u32, size: Size) -> Reply {
        Reply::new(gather(size, |index| self.peek_memory(address.wrapping_add(index))), Time::ZERO)
    }

    #[inline(never)]
    fn store<const BYTES: u32>(&mut self, address: u32, value: u32, now: Time) -> Reply {
        // This copy of the code calls nothing, and so has no registers to save.
        if Adapter::MEMORY.contains(&address) && self.video.is_unwatched(now) {
            return self.store_video(address, Size::of(BYTES), value, now);
        }
        self.store_anywhere(address, Size::of(BYTES), value, now)
    }

    #[inline(always)]
    fn store_video(&mut self, address: u32, size: Size, value: u32, now: Time) -> Reply {
        self.video.write_memory(address, size, value, now);
        Reply::new(0, self.write_buffer.write(&self.profile.waits, address, size, now))
    }

    #[inline(never)]
    fn store_anywhere(&mut self, address: u32, size: Size, value: u32, now: Time) -> Reply {
        if Adapter::MEMORY.contains(&address) {
            return self.store_video(address, size, value, now);
        }
        if FRAME.contains(&address) {
            scatter(size, value, |index, byte| self.expanded.write(address + index, byte));
        }
        Reply::default()
    }

    #[inline(never)]
    fn input<const BYTES: u32>(&mut self, port: u16, now: Time) -> Reply {
        let (size, mut resync) = (Size::of(BYTES), false);
        let value = gather(size, |index| self.read_byte(port.wrapping_add(index as u16), now, &mut resync));
        Reply::new(value, self.write_buffer.port(&self.profile.waits, size, now)).with_resync(resync)
    }

    #[inline(never)]
    fn output<const BYTES: u32>(&mut self, port: u16, value: u32, now: Time) -> Reply {
        let (size, mut resync) = (Size::of(BYTES), false);
        scatter(size, value, |index, byte| {
            self.write_byte(port.wrapping_add(index as u16), byte, now, &mut resync)
        });
        Reply::new(0, self.write_buffer.port(&self.profile.waits, size, now)).with_resync(resync)
    }
}

macro_rules! sized {
    ($size:expr, $board:ident.$access:ident $arguments:tt) => {
        match $size {
            Size::Byte => $board.$access::<1> $arguments,
            Size::Word => $board.$access::<2> $arguments,
            Size::Dword => $board.$access::<4> $arguments,
        }
    };
}

impl Bus for Board {
    #[inline]
    fn read_memory(&mut self, address: u32, size: Size, now: Time) -> Reply {
        sized!(size, self.load(address, now))
    }

    #[inline]
    fn write_memory(&mut self, address: u32, size: Size, value: u32, now: Time) -> Reply {
        sized!(size, self.store(address, value, now))
    }

    fn write_burst(&mut self, burst: &Burst<'_>, mut now: Time) -> (u32, Time) {
        /// The monitor sees a piece change at one instant, so it lasts only a few scan lines.
        const PIECE: u32 = 256;
        let &Burst { address, size, count, feed, deadline, .. } = burst;
        if !Adapter::MEMORY.contains(&address) || matches!(feed, Feed::Device { .. }) {
            return burst.one_by_one(self, now);
        }
        let mut done = 0;
        while done < count && now < deadline {
            let (first, start) = (done, now);
            let piece = Burst { count: PIECE.min(count - first), ..*burst };
            done += self.write_buffer.write_burst(&self.profile.waits, &piece, &mut now);
            let (from, to) = (first * size.bytes(), done * size.bytes());
            match feed {
                Feed::Bytes(bytes) => {
                    self.video.write_block(address + from, &bytes[from as usize..to as usize], start)
                }
                Feed::Value(value) => self.video.fill(address + from, size, value, done - first, start),
                Feed::Device { .. } => {}
            }
        }
        (done, now)
    }

    fn peek_memory(&self, address: u32) -> u8 {
        if FRAME.contains(&address) { self.expanded.read(address) } else { self.video.peek_memory(address) }
    }

    #[inline]
    fn read_port(&mut self, port: u16, size: Size, now: Time) -> Reply {
        sized!(size, self.input(port, now))
    }

    #[inline]
    fn write_port(&mut self, port: u16, size: Size, value: u32, now: Time) -> Reply {
        sized!(size, self.output(port, value, now))
    }

    fn next_interrupt(&mut self, now: Time) -> Time {
        self.advance(now);
        if self.pics.intr() {
            now
        } else if self.pics.is_open(TIMER_IRQ) {
            self.quiet_until()
        } else {
            self.next_event
        }
    }

    fn acknowledge_interrupt(&mut self, now: Time) -> u8 {
        self.advance(now);
        self.pics.acknowledge()
    }

    fn coprocessor_error(&mut self, _now: Time) -> Reply {
        self.pics.pulse(COPROCESSOR_IRQ);
        Reply::default().with_resync(true)
    }

    fn revision(&self) -> u64 {
        let video = self.video.revision();
        video.pixels + video.palette + self.withheld.as_ref().map_or(0, |withheld| withheld.len() as u64)
    }

    #[inline]
    fn a20(&self) -> bool {
        self.keyboard_controller.a20 || self.port_92.get_bit(FAST_A20)
    }
}
