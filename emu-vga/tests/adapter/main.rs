//! The adapter, driven through its ports and memory as a program drives it.

mod any_input;
mod beam;
mod memory;
mod picture;

use emu_core::{Size, Time};
use emu_vga::{Adapter, AdapterKind};

const SEQUENCER: u16 = 0x3C4;
const GRAPHICS: u16 = 0x3CE;
const CRTC: u16 = 0x3D4;
const STATUS: u16 = 0x3DA;
const VRAM: u32 = 0xA_0000;

struct Card {
    adapter: Adapter,
    now: Time,
}

impl Card {
    /// Colour n's red is n / 4, and its green n % 4.
    fn mode_13h() -> Self {
        let mut card = Self { adapter: Adapter::new(AdapterKind::Vga), now: Time::ZERO };
        card.out(0x3C2, &[0x63]);
        let crtc = [
            0x5F, 0x4F, 0x50, 0x82, 0x54, 0x80, 0xBF, 0x1F, 0, 0x41, 0, 0, 0, 0, 0, 0, 0x9C, 0x8E, 0x8F,
            0x28, 0x40, 0x96, 0xB9, 0xA3, 0xFF,
        ];
        let graphics = [0, 0, 0, 0, 0, 0x40, 0x05, 0x0F, 0xFF];
        for (port, values) in [(SEQUENCER, &[3, 1, 0x0F, 0, 0x0E][..]), (CRTC, &crtc), (GRAPHICS, &graphics)]
        {
            card.set(port, &(0..).zip(values.iter().copied()).collect::<Vec<_>>());
        }
        for (index, value) in (0..).zip((0..16).chain([0x41, 0, 0x0F])) {
            card.out(0x3C0, &[index, value]);
        }
        card.out(0x3C0, &[0x20]);
        (0..=255).for_each(|colour| card.out(0x3C9, &[colour / 4, colour % 4, 0]));
        card
    }

    /// As Abrash sets it.
    fn mode_x() -> Self {
        let mut card = Self::mode_13h();
        card.set(SEQUENCER, &[(4, 0x06)]);
        card.out(0x3C2, &[0xE3]);
        card.set(CRTC, &[(0x11, 0x0E), (0x06, 0x0D), (0x07, 0x3E), (0x10, 0xEA), (0x11, 0xAC), (0x12, 0xDF)]);
        card.set(CRTC, &[(0x14, 0), (0x15, 0xE7), (0x16, 0x06), (0x17, 0xE3)]);
        card
    }

    /// 640x200 in sixteen colours.
    fn planar() -> Self {
        let mut card = Self::mode_13h();
        card.set(SEQUENCER, &[(4, 0x06)]);
        card.set(CRTC, &[(0x14, 0), (0x17, 0xE3)]);
        card.set(GRAPHICS, &[(5, 0)]);
        card.set_attribute(0x10, 0x01);
        card
    }

    fn out(&mut self, port: u16, values: &[u8]) {
        values.iter().for_each(|&value| self.adapter.write_port(port, value, self.now));
    }

    fn input(&mut self, port: u16) -> u8 {
        self.adapter.read_port(port, self.now)
    }

    fn set(&mut self, port: u16, settings: &[(u8, u8)]) {
        for &(index, value) in settings {
            self.out(port, &[index]);
            self.out(port + 1, &[value]);
        }
    }

    fn set_attribute(&mut self, index: u8, value: u8) {
        self.input(STATUS);
        self.out(0x3C0, &[0x20 | index, value]);
    }

    fn set_start(&mut self, address: u16) {
        self.set(CRTC, &[(0x0C, (address >> 8) as u8), (0x0D, address as u8)]);
    }

    fn write(&mut self, offset: u32, value: u8) {
        self.adapter.write_memory(VRAM + offset, Size::Byte, value.into(), self.now);
    }

    fn read(&mut self, offset: u32) -> u8 {
        self.adapter.read_memory(VRAM + offset, Size::Byte) as u8
    }

    /// In an unchained 256-colour mode.
    fn plot(&mut self, x: u32, y: u32, colour: u8) {
        self.set(SEQUENCER, &[(2, 1 << (x % 4))]);
        self.write(y * 80 + x / 4, colour);
    }

    fn row(&self, y: usize, count: usize) -> Vec<u8> {
        let picture = self.adapter.picture();
        picture.pixels[y * picture.width..][..count].to_vec()
    }

    /// Polls the status port each microsecond until the bits in `mask` are all set, or all clear.
    fn wait(&mut self, mask: u8, set: bool) {
        while (self.input(STATUS) & mask != 0) != set {
            self.now += Time::from_micros(1);
        }
    }

    fn wait_for_edge(&mut self, mask: u8) {
        self.wait(mask, false);
        self.wait(mask, true);
    }
}
