//! Functions 0Bh and 10h: the attribute palette and the DAC.

use emu_core::{FarPtr, Reg, Registers, Seg};
use emu_vga::Colour;

use super::Video;
use super::data::{BLINK, COLOR_SELECT, GRAY_SUMMING, MODE, MODE_CONTROL, VGA_FLAGS};
use super::parameters::Lines;
use super::ports::Register::{self, Attribute};
use super::ports::{
    ATTRIBUTE_COLOR_SELECT, ATTRIBUTE_MODE, CGA_COLOR_SELECT, DAC_DATA, DAC_READ_ADDRESS, DAC_WRITE_ADDRESS,
    OVERSCAN, PEL_MASK,
};

// Bits of Attribute Mode Control.
const ENABLE_BLINK: u8 = 1 << 3;
const SIXTEEN_PAGES: u8 = 1 << 7;

/// Mode 13h's colours 16 to 31.
const GREYS: [u8; 16] = [0, 5, 8, 11, 14, 17, 20, 24, 28, 32, 36, 40, 45, 50, 56, 63];
/// After them come nine rings of 24 hues, in each of which a component takes five levels.
const RINGS: [[u8; 5]; 9] = [
    [0, 16, 31, 47, 63],
    [31, 39, 47, 55, 63],
    [45, 49, 54, 58, 63],
    [0, 7, 14, 21, 28],
    [14, 17, 21, 24, 28],
    [20, 22, 24, 26, 28],
    [0, 4, 8, 12, 16],
    [8, 10, 12, 14, 16],
    [11, 12, 13, 15, 16],
];
/// Red's level round a ring. Green's is a third of a turn behind it, and blue's two thirds.
const HUES: [usize; 24] = [0, 1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0];

fn default_colour(mode: u8, lines: Lines, index: u8) -> [u8; 3] {
    match (mode, index) {
        (0x13, ..16) => Colour::from_irgb(index).0,
        (0x13, 16..32) => [GREYS[usize::from(index - 16)]; 3],
        (0x13, _) => {
            let (ring, hue) = (usize::from(index - 32) / 24, usize::from(index - 32) % 24);
            RINGS.get(ring).map_or([0; 3], |levels| [0, 16, 8].map(|lead| levels[HUES[(hue + lead) % 24]]))
        }
        // A monochrome monitor takes video from bit 3 and intensity from bit 4.
        (7 | 0x0F, _) => [[0, 42, 0, 63][usize::from(index >> 3 & 3)]; 3],
        _ if lines == Lines::L200 => Colour::from_irgb(index >> 1 & 8 | index & 7).0,
        // The EGA's rgbRGB.
        _ => [2, 1, 0].map(|bit| (index >> bit & 1) * 42 + (index >> (bit + 3) & 1) * 21),
    }
}

fn grey(colour: [u8; 3]) -> [u8; 3] {
    let [red, green, blue] = colour.map(|component| u16::from(component & 0x3F));
    [((30 * red + 59 * green + 11 * blue + 50) / 100) as u8; 3]
}

/// What a table of functions 1002h and 1009h holds.
fn palette_and_overscan() -> impl Iterator<Item = (u16, Register)> {
    (0..).zip((0..16).map(Attribute).chain([OVERSCAN]))
}

impl Video<'_> {
    pub(super) fn palette_function(&mut self, r: &mut Registers) {
        let table = r.far(Seg::Es, Reg::Dx);
        match r.al() {
            0x00 => self.set_register(Attribute(r.bl()), r.bh()),
            0x01 => self.set_register(OVERSCAN, r.bh()),
            0x02 => {
                for (index, register) in palette_and_overscan() {
                    let value = self.hardware.read_u8(table.plus(index));
                    self.set_register(register, value);
                }
            }
            0x03 => {
                self.set_register_bits(ATTRIBUTE_MODE, ENABLE_BLINK, (r.bl() & 1) * ENABLE_BLINK);
                self.set_flag(MODE_CONTROL, BLINK, r.bl() & 1 != 0);
            }
            0x07 => r.set_bh(self.register(Attribute(r.bl()))),
            0x08 => r.set_bh(self.register(OVERSCAN)),
            0x09 => {
                for (index, register) in palette_and_overscan() {
                    let value = self.register(register);
                    self.hardware.write_u8(table.plus(index), value);
                }
            }
            0x10 => self.set_colours(r.bl(), [[r.dh(), r.ch(), r.cl()]]),
            0x12 => {
                let colours = self.read_table(table, r.cx());
                self.set_colours(r.bl(), colours);
            }
            0x13 => self.select_colour_page(r.bl(), r.bh()),
            0x15 => {
                let [red, green, blue] = self.colours(r.bl(), 1)[0];
                r.set_dh(red);
                r.set_cx(u16::from_be_bytes([green, blue]));
            }
            0x17 => {
                let colours = self.colours(r.bl(), r.cx());
                self.hardware.write_bytes(table, colours.as_flattened());
            }
            0x18 => self.output(PEL_MASK, r.bl()),
            0x19 => r.set_bx(self.input(PEL_MASK).into()),
            0x1A => {
                let (sixteen, select) =
                    (self.has_sixteen_pages(), self.register(ATTRIBUTE_COLOR_SELECT) & 0x0F);
                r.set_bl(sixteen.into());
                r.set_bh(if sixteen { select } else { select >> 2 });
            }
            0x1B => {
                let colours = self.colours(r.bl(), r.cx());
                self.write_dac(r.bl(), colours.into_iter().map(grey));
            }
            _ => self.unsupported(),
        }
    }

    pub(super) fn read_table(&mut self, table: FarPtr, count: u16) -> Vec<[u8; 3]> {
        let mut colours = vec![[0; 3]; count.into()];
        self.hardware.read_bytes(table, colours.as_flattened_mut());
        colours
    }

    pub(super) fn colours(&mut self, first: u8, count: u16) -> Vec<[u8; 3]> {
        self.output(DAC_READ_ADDRESS, first);
        (0..count).map(|_| [DAC_DATA; 3].map(|port| self.input(port))).collect()
    }

    pub(super) fn write_dac(&mut self, first: u8, colours: impl Iterator<Item = [u8; 3]>) {
        self.output(DAC_WRITE_ADDRESS, first);
        colours.flatten().for_each(|component| self.output(DAC_DATA, component));
    }

    fn set_colours(&mut self, first: u8, colours: impl IntoIterator<Item = [u8; 3]>) {
        let summed = self.flag(VGA_FLAGS, GRAY_SUMMING);
        self.write_dac(first, colours.into_iter().map(|colour| if summed { grey(colour) } else { colour }));
    }

    pub(super) fn load_default_colours(&mut self, mode: u8, lines: Lines) {
        let last = if mode == 0x13 { 255 } else { 63 };
        self.set_colours(0, (0..=last).map(|index| default_colour(mode, lines, index)));
    }

    fn has_sixteen_pages(&mut self) -> bool {
        self.register(ATTRIBUTE_MODE) & SIXTEEN_PAGES != 0
    }

    /// With `what` 0, chooses between 4 pages of 64 colours and 16 of 16; with 1, chooses the page.
    fn select_colour_page(&mut self, what: u8, value: u8) {
        if what == 0 {
            self.set_register_bits(ATTRIBUTE_MODE, SIXTEEN_PAGES, value << 7);
        } else {
            let select = if self.has_sixteen_pages() { value } else { value << 2 };
            self.set_register(ATTRIBUTE_COLOR_SELECT, select & 0x0F);
        }
    }

    /// With `what` 0, sets the border, the background and the intensity; with 1, the set of three colours.
    pub(super) fn select_cga_colours(&mut self, what: u8, value: u8) {
        let (mask, bits) = if what == 0 { (0x1F, value) } else { (0x20, value << 5) };
        let select = self.set_bits(COLOR_SELECT, mask, bits);
        if !self.is_vga() {
            return self.output(CGA_COLOR_SELECT, select);
        }
        let mode = self.byte(MODE);
        if what == 0 {
            let colour = value << 1 & 0x10 | value & 7;
            self.set_register(OVERSCAN, colour);
            if matches!(mode, 4..=6 | 0x0D..=0x12) {
                self.set_register(Attribute(0), colour);
            }
        }
        if matches!(mode, 4 | 5) {
            self.set_registers(
                (1..4).map(|pixel| (Attribute(pixel), select & 0x10 | pixel << 1 | select >> 5 & 1)),
            );
        }
    }
}
