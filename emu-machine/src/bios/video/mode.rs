//! Function 00h: setting a mode.

use emu_core::FarPtr;

use super::data::{
    ACTIVE_PAGE, CHARACTER_HEIGHT, COLOR_SELECT, COLUMNS, COMBINATION_INDEX, CRTC_PORT, CURSOR_SHAPE,
    EGA_INFO, EGA_SWITCHES, EQUIPMENT, KEEP_MEMORY, KEEP_PALETTE, LAST_ROW, LINES_200, LINES_400,
    MEMORY_256K, MODE, MODE_CONTROL, MONOCHROME, PAGE_SIZE, PAGE_START, PAGES, SAVE_POINTER, VGA_ACTIVE,
    VGA_FLAGS, cursor_position,
};
use super::draw::{GRAPHICS_MEMORY, Storage};
use super::parameters::{
    CGA_COLUMNS, CGA_MODE_CONTROLS, CGA_PAGE_SIZES, Lines, Parameters, STANDARD_MODES, table_row,
};
use super::ports::Register::{Attribute, Crtc, Graphics, Sequencer};
use super::ports::{
    ATTRIBUTE_COLOR_SELECT, CGA_COLOR_SELECT, CGA_MODE_CONTROL, COLOR_CRTC, MISCELLANEOUS_WRITE,
    MONOCHROME_CRTC, PEL_MASK, RESET, VERTICAL_RETRACE_END,
};
use super::{Video, rom};

/// A space, light grey on black.
const BLANK: [u8; 2] = [b' ', 0x07];
const UNDERSCORE_CURSOR: u16 = 0x0607;

/// The equipment word's bits for the first video mode.
const INITIAL_VIDEO: u8 = 3 << 4;
const COLOR_80_COLUMNS: u8 = 2 << 4;

/// The EGA's switches for an enhanced monitor, and the feature bits above them.
const ENHANCED_SWITCHES: u8 = 0xF9;

impl Video<'_> {
    pub(super) fn initialise_vga_data(&mut self) {
        self.set_byte(EGA_INFO, MEMORY_256K);
        self.set_byte(EGA_SWITCHES, ENHANCED_SWITCHES);
        self.set_byte(VGA_FLAGS, VGA_ACTIVE | LINES_400);
        self.set_byte(COMBINATION_INDEX, rom::COLOR_VGA_ALONE);
        self.hardware.write_far(SAVE_POINTER, rom::SAVE_POINTERS);
    }

    pub(super) fn set_mode(&mut self, request: u8) {
        let mode = request & !KEEP_MEMORY;
        let clear = request == mode;
        if self.is_vga() && STANDARD_MODES.contains(&mode) {
            self.set_vga_mode(mode, clear);
        } else if mode < 7 {
            self.set_cga_mode(mode);
        } else {
            self.unsupported();
        }
    }

    /// What most BIOSes leave in AL.
    pub(super) fn mode_flag(&mut self) -> u8 {
        match self.byte(MODE) {
            6 => 0x3F,
            ..8 => 0x30,
            _ => 0x20,
        }
    }

    /// Fills in the fields that both BIOSes have.
    fn record_mode(&mut self, mode: u8, crtc: u16, columns: u8, page_size: u16) {
        self.set_byte(MODE, mode);
        self.set_word(CRTC_PORT, crtc);
        self.set_word(COLUMNS, columns.into());
        self.set_word(PAGE_SIZE, page_size);
        self.set_word(PAGE_START, 0);
        self.set_byte(ACTIVE_PAGE, 0);
        self.set_word(CURSOR_SHAPE, UNDERSCORE_CURSOR);
        for page in 0..PAGES {
            self.set_word(cursor_position(page), 0);
        }
        if let Some(&mode_control) = CGA_MODE_CONTROLS.get(usize::from(mode)) {
            self.set_byte(MODE_CONTROL, mode_control);
            self.set_byte(COLOR_SELECT, if mode == 6 { 0x3F } else { 0x30 });
        }
        self.set_bits(
            EQUIPMENT,
            INITIAL_VIDEO,
            if crtc == COLOR_CRTC { COLOR_80_COLUMNS } else { INITIAL_VIDEO },
        );
    }

    fn clear(&mut self, at: FarPtr, words: usize, pattern: [u8; 2]) {
        self.spend(words as u32);
        self.hardware.write_bytes(at, &pattern.repeat(words));
    }

    fn set_cga_mode(&mut self, mode: u8) {
        let index = usize::from(mode);
        self.record_mode(mode, COLOR_CRTC, CGA_COLUMNS[index], CGA_PAGE_SIZES[index / 2]);
        self.output(CGA_MODE_CONTROL, 0);
        let mut crtc = [0; 16];
        let table = self.hardware.read_far(rom::CGA_PARAMETERS_VECTOR);
        self.hardware.read_bytes(table.plus(u16::from(mode / 2).min(2) * 16), &mut crtc);
        self.set_registers((0..).map(Crtc).zip(crtc));
        let page = self.page(0);
        self.clear(page.start, 0x2000, if page.storage == Storage::Text { BLANK } else { [0; 2] });
        for (port, field) in [(CGA_MODE_CONTROL, MODE_CONTROL), (CGA_COLOR_SELECT, COLOR_SELECT)] {
            let value = self.byte(field);
            self.output(port, value);
        }
    }

    /// The scan lines of `mode`, were it set now.
    pub(super) fn lines(&mut self, mode: u8) -> Lines {
        let text = match self.byte(VGA_FLAGS) & (LINES_200 | LINES_400) {
            0 => Lines::L350,
            LINES_200 => Lines::L200,
            _ => Lines::L400,
        };
        Lines::of(mode, text)
    }

    /// Read through the save pointer, so that a program may supply its own.
    fn parameters(&mut self, row: u8) -> Parameters {
        let pointers = self.hardware.read_far(SAVE_POINTER);
        let table = self.hardware.read_far(pointers);
        let mut parameters = Parameters([0; Parameters::SIZE]);
        self.hardware.read_bytes(table.plus(u16::from(row) * Parameters::SIZE as u16), &mut parameters.0);
        parameters
    }

    fn set_vga_mode(&mut self, mode: u8, clear: bool) {
        let lines = self.lines(mode);
        let parameters = self.parameters(table_row(mode, lines));
        let crtc = crtc_port(parameters.miscellaneous());
        let height = parameters.character_height();
        self.record_mode(mode, crtc, parameters.columns(), parameters.page_size());
        self.set_byte(LAST_ROW, parameters.last_row());
        self.set_word(CHARACTER_HEIGHT, height.into());
        self.set_flag(EGA_INFO, KEEP_MEMORY, !clear);
        self.set_flag(EGA_INFO, MONOCHROME, crtc == MONOCHROME_CRTC);

        self.program(&parameters);
        // With the default palette off, the border and the sixteen palette registers stay as they are too.
        let keep_palette = self.flag(VGA_FLAGS, KEEP_PALETTE);
        let attributes = (0..).zip(parameters.attribute().iter().copied());
        let loaded = attributes.filter(|(index, _)| !keep_palette || matches!(index, 0x10 | 0x12 | 0x13));
        self.set_registers(loaded.map(|(index, value)| (Attribute(index), value)));
        self.set_register(ATTRIBUTE_COLOR_SELECT, 0);
        if !keep_palette {
            self.output(PEL_MASK, 0xFF);
            self.load_default_colours(mode, lines);
        }

        let page = self.page(0);
        let text = page.storage == Storage::Text;
        self.hardware
            .write_far(rom::GRAPHICS_FONT_VECTOR, if text { rom::FONT_8 } else { rom::font(height) });
        if text {
            self.load_glyphs(rom::font(height), height, 0, 0, 256);
        }
        match page.storage {
            _ if !clear => {}
            Storage::Text => self.clear(page.start, 0x4000, BLANK),
            Storage::Interlaced { .. } => self.clear(page.start, 0x4000, [0; 2]),
            _ => self.with_planes(0x0F, |video| video.clear(GRAPHICS_MEMORY, 0x8000, [0; 2])),
        }
    }

    /// Loads every register but the Attribute Controller's. 40:63h must already name the CRTC.
    pub(super) fn program(&mut self, parameters: &Parameters) {
        const SYNCHRONOUS_RESET: u8 = 1;
        const RUNNING: u8 = 3;
        self.set_register(RESET, SYNCHRONOUS_RESET);
        self.set_registers((1..).map(Sequencer).zip(parameters.sequencer().iter().copied()));
        self.output(MISCELLANEOUS_WRITE, parameters.miscellaneous());
        self.set_register(RESET, RUNNING);
        // Lifts the protection of registers 0-7.
        self.set_register(VERTICAL_RETRACE_END, 0);
        self.set_registers((0..).map(Crtc).zip(parameters.crtc().iter().copied()));
        self.set_registers((0..).map(Graphics).zip(parameters.graphics().iter().copied()));
    }
}

/// Where a value of Miscellaneous Output puts the CRTC.
pub(super) fn crtc_port(miscellaneous: u8) -> u16 {
    if miscellaneous & 1 == 0 { MONOCHROME_CRTC } else { COLOR_CRTC }
}
