//! Functions 12h and 1Ah to 1Ch: the VGA's options, and describing, saving and restoring its state.

use emu_core::{FarPtr, Reg, Registers, Seg};

use super::data::{
    BLINK, CGA_FIELDS, COMBINATION_INDEX, CRTC_PORT, EGA_FIELDS, EGA_INFO, EGA_SWITCHES, GRAY_SUMMING,
    KEEP_PALETTE, LAST_ROW, LINES_200, LINES_400, MODE, MODE_CONTROL, MONOCHROME, NO_CURSOR_EMULATION,
    SAVE_POINTER, SEGMENT, VGA_FLAGS,
};
use super::mode::crtc_port;
use super::parameters::Parameters;
use super::ports::Register::{Attribute, Crtc, Graphics, Sequencer};
use super::ports::{
    ATTRIBUTE_COLOR_SELECT, CHARACTER_MAP_SELECT, CLOCKING_MODE, GRAPHICS, MISCELLANEOUS_READ,
    MISCELLANEOUS_WRITE, PEL_MASK, SEQUENCER,
};
use super::{Video, rom};

/// In Miscellaneous Output.
const ENABLE_RAM: u8 = 1 << 1;
/// In Clocking Mode.
const SCREEN_OFF: u8 = 1 << 5;
/// How 256 KB is reported.
const MEMORY_SIZE: u8 = 3;

/// What function 1Ch can save, in the order of CX's bits.
#[derive(Clone, Copy)]
enum Part {
    /// A row of the parameter table, then Color Select and three index registers.
    Registers,
    BiosData,
    /// The colours, then the PEL mask.
    Dac,
}

impl Part {
    fn size(self) -> u16 {
        match self {
            Self::Registers => Parameters::SIZE as u16 + 4,
            Self::BiosData => bios_data().count() as u16,
            Self::Dac => 256 * 3 + 1,
        }
    }
}

/// Every byte of RAM that the BIOS keeps its state in.
fn bios_data() -> impl Iterator<Item = FarPtr> {
    let pointers =
        [SAVE_POINTER, rom::CGA_PARAMETERS_VECTOR, rom::UPPER_FONT_VECTOR, rom::GRAPHICS_FONT_VECTOR];
    let fields = CGA_FIELDS.chain(EGA_FIELDS).map(|offset| FarPtr::new(SEGMENT, offset));
    fields.chain(pointers.into_iter().flat_map(|pointer| (0..4).map(move |byte| pointer.plus(byte))))
}

impl Video<'_> {
    pub(super) fn alternate_select(&mut self, r: &mut Registers) {
        let disable = r.al() != 0;
        match (r.bl(), r.al()) {
            (0x10, _) => {
                let switches = self.byte(EGA_SWITCHES);
                r.set_bx(u16::from_be_bytes([self.flag(EGA_INFO, MONOCHROME).into(), MEMORY_SIZE]));
                return r.set_cx((switches & 0x0F).into());
            }
            // Chooses a Print Screen routine that knows of taller screens, but there is no printer.
            (0x20, _) => return,
            (0x30, lines @ 0..=2) => {
                self.set_bits(
                    VGA_FLAGS,
                    LINES_200 | LINES_400,
                    [LINES_200, 0, LINES_400][usize::from(lines)],
                );
                self.set_flag(EGA_SWITCHES, 1, lines != 0);
            }
            (0x31, 0 | 1) => self.set_flag(VGA_FLAGS, KEEP_PALETTE, disable),
            (0x32, 0 | 1) => {
                let others = self.input(MISCELLANEOUS_READ) & !ENABLE_RAM;
                self.output(MISCELLANEOUS_WRITE, if disable { others } else { others | ENABLE_RAM });
            }
            (0x33, 0 | 1) => self.set_flag(VGA_FLAGS, GRAY_SUMMING, !disable),
            (0x34, 0 | 1) => self.set_flag(EGA_INFO, NO_CURSOR_EMULATION, disable),
            (0x36, 0 | 1) => self.set_register_bits(CLOCKING_MODE, SCREEN_OFF, r.al() * SCREEN_OFF),
            // Probes for other makers' cards, which learn from AL that it is not one.
            _ => return,
        }
        r.set_al(0x12);
    }

    /// The codes of the active display and the other one.
    fn displays(&mut self) -> [u8; 2] {
        let index = usize::from(self.byte(COMBINATION_INDEX));
        let [other, active] = rom::COMBINATIONS.get(index).copied().unwrap_or([0xFF; 2]);
        [active, other]
    }

    pub(super) fn display_combination(&mut self, r: &mut Registers) {
        match r.al() {
            0 => r.set_bx(u16::from_le_bytes(self.displays())),
            1 => {
                let wanted = [[r.bl(), r.bh()], [r.bh(), r.bl()]];
                let index = rom::COMBINATIONS.iter().position(|pair| wanted.contains(pair));
                self.set_byte(COMBINATION_INDEX, index.map_or(0xFF, |index| index as u8));
            }
            _ => return self.unsupported(),
        }
        r.set_al(0x1A);
    }

    pub(super) fn state_information(&mut self, r: &mut Registers) {
        if r.bx() != 0 {
            return self.unsupported();
        }
        let mode = self.byte(MODE);
        let (colours, pages): (u16, u8) = match mode {
            4 | 5 => (4, 1),
            6 | 0x11 => (2, 1),
            7 => (0, 8),
            0x0E => (16, 4),
            0x0F => (0, 2),
            0x10 => (16, 2),
            0x12 => (16, 1),
            0x13 => (256, 1),
            _ => (16, 8),
        };
        let maps = self.register(CHARACTER_MAP_SELECT);
        let flags = self.byte(VGA_FLAGS) & 0x0F
            | u8::from(!self.flag(EGA_INFO, NO_CURSOR_EMULATION)) << 4
            | self.byte(MODE_CONTROL) & BLINK;
        let fields: Vec<u8> = CGA_FIELDS.map(|at| self.hardware.read_u8(FarPtr::new(SEGMENT, at))).collect();
        let table = [
            &fields[..],
            &[self.byte(LAST_ROW).wrapping_add(1), self.character_height(), 0],
            &self.displays(),
            &colours.to_le_bytes(),
            &[pages, self.lines(mode) as u8, maps & 3 | maps >> 2 & 4, maps >> 2 & 3 | maps >> 3 & 4],
            &[flags, 0, 0, 0, MEMORY_SIZE],
            &[0; 14],
        ];
        let buffer = r.far(Seg::Es, Reg::Di);
        self.hardware.write_far(buffer, rom::STATIC_FUNCTIONALITY);
        self.hardware.write_bytes(buffer.plus(4), &table.concat());
        r.set_al(0x1B);
    }

    /// The buffer begins with the offset of each part, so that any of those saved can be restored alone.
    pub(super) fn save_or_restore(&mut self, r: &mut Registers) {
        const HEADER_SIZE: u16 = 0x20;
        const BLOCK_SIZE: u16 = 64;
        if r.al() > 2 {
            return self.unsupported();
        }
        let buffer = r.far(Seg::Es, Reg::Bx);
        let mut size = HEADER_SIZE;
        let parts = (0..).zip([Part::Registers, Part::BiosData, Part::Dac]);
        for (bit, part) in parts.filter(|(bit, _)| r.cx() >> bit & 1 != 0) {
            let slot = buffer.plus(2 * bit);
            if r.al() == 1 {
                self.hardware.write_u16(slot, size);
                let bytes = self.save(part);
                self.hardware.write_bytes(buffer.plus(size), &bytes);
            } else if r.al() == 2 {
                let offset = self.hardware.read_u16(slot);
                self.restore(part, buffer.plus(offset));
            }
            size += part.size();
        }
        if r.al() == 0 {
            r.set_bx(size.div_ceil(BLOCK_SIZE));
        }
        r.set_al(0x1C);
    }

    fn index_ports(&mut self) -> [u16; 3] {
        [SEQUENCER, self.word(CRTC_PORT), GRAPHICS]
    }

    fn save(&mut self, part: Part) -> Vec<u8> {
        match part {
            Part::Registers => {
                let indices = self.index_ports().map(|port| self.input(port));
                // The row's first five bytes are not registers.
                let mut bytes = vec![0; 5];
                bytes.extend((1..5).map(|index| self.register(Sequencer(index))));
                bytes.push(self.input(MISCELLANEOUS_READ));
                let rest = (0..0x19).map(Crtc).chain((0..0x14).map(Attribute)).chain((0..9).map(Graphics));
                bytes.extend(rest.chain([ATTRIBUTE_COLOR_SELECT]).map(|register| self.register(register)));
                bytes.extend(indices);
                bytes
            }
            Part::BiosData => bios_data().map(|at| self.hardware.read_u8(at)).collect(),
            Part::Dac => [self.colours(0, 256).as_flattened(), &[self.input(PEL_MASK)]].concat(),
        }
    }

    fn restore(&mut self, part: Part, from: FarPtr) {
        match part {
            Part::Registers => {
                let mut parameters = Parameters([0; Parameters::SIZE]);
                self.hardware.read_bytes(from, &mut parameters.0);
                let [color_select, indices @ ..] =
                    self.hardware.read_u32(from.plus(Parameters::SIZE as u16)).to_le_bytes();
                self.set_word(CRTC_PORT, crtc_port(parameters.miscellaneous()));
                self.program(&parameters);
                let attributes = parameters.attribute().iter().copied().chain([color_select]);
                self.set_registers((0..).map(Attribute).zip(attributes));
                for (port, index) in self.index_ports().into_iter().zip(indices) {
                    self.output(port, index);
                }
            }
            Part::BiosData => {
                for (index, at) in (0..).zip(bios_data()) {
                    self.copy(from.plus(index), at, &mut [0]);
                }
            }
            Part::Dac => {
                let colours = self.read_table(from, 256);
                self.write_dac(0, colours.into_iter());
                let mask = self.hardware.read_u8(from.plus(256 * 3));
                self.output(PEL_MASK, mask);
            }
        }
    }
}
