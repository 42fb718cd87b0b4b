//! The Color/Graphics Adapter's registers: a Motorola 6845, Mode Control and Color Select.
//!
//! Its 16 KB lie in planes 0 and 1, even bytes and odd, and its character ROM in plane 2.

use std::{array, fmt};

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

use crate::beam::Timing;
use crate::card::{Effect, OPEN_BUS, list};
use crate::fonts::FONT_8X8;
use crate::layout::{Addressing, Format, GLYPH_SIZE, Layout, TextStyle};
use crate::planes::{Planes, Route, expand, repeat};
use crate::{Colour, Palette};

const MODE_CONTROL: u16 = 0x3D8;
const COLOR_SELECT: u16 = 0x3D9;
const STATUS: u16 = 0x3DA;

const HORIZONTAL_TOTAL: usize = 0;
const HORIZONTAL_DISPLAYED: usize = 1;
const VERTICAL_TOTAL: usize = 4;
const VERTICAL_TOTAL_ADJUST: usize = 5;
const VERTICAL_DISPLAYED: usize = 6;
const VERTICAL_SYNC_POSITION: usize = 7;
const MAXIMUM_SCAN_LINE: usize = 9;
const CURSOR_START: usize = 10;
const CURSOR_END: usize = 11;
const START_ADDRESS: usize = 12;
const CURSOR_ADDRESS: usize = 14;
/// The bits that each of the 6845's registers has.
const WIDTHS: [u8; 16] =
    [0xFF, 0xFF, 0xFF, 0x0F, 0x7F, 0x1F, 0x7F, 0x7F, 0x03, 0x1F, 0x7F, 0x1F, 0x3F, 0xFF, 0x3F, 0xFF];
const SYNC_LINES: u64 = 16;

// Bits of Mode Control.
const EIGHTY_COLUMNS: usize = 0;
const GRAPHICS: usize = 1;
const BLACK_AND_WHITE: usize = 2;
const VIDEO_ENABLE: usize = 3;
const HIGH_RESOLUTION: usize = 4;
const BLINK: usize = 5;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cga {
    index: u8,
    crtc: [u8; 16],
    mode_control: u8,
    color_select: u8,
}

impl Cga {
    pub fn load_character_rom(planes: &mut Planes) {
        for (index, &dots) in (0..).zip(FONT_8X8) {
            planes.merge(index / 8 * GLYPH_SIZE + index % 8, repeat(dots), expand(1 << 2));
        }
    }

    pub fn status_port(&self) -> u16 {
        STATUS
    }

    /// The light pen's switch is open, and nothing drives the upper bits.
    pub fn read_status(&self, beam: u8) -> u8 {
        0xF4 | beam
    }

    pub fn read_port(&self, port: u16) -> u8 {
        match (port, usize::from(self.index)) {
            (0x3D1 | 0x3D3 | 0x3D5 | 0x3D7, index @ CURSOR_ADDRESS..16) => self.crtc[index],
            (0x3D1 | 0x3D3 | 0x3D5 | 0x3D7, _) => 0,
            _ => OPEN_BUS,
        }
    }

    pub fn write_port(&mut self, port: u16, value: u8) -> Effect {
        match (port, usize::from(self.index)) {
            (0x3D0 | 0x3D2 | 0x3D4 | 0x3D6, _) => {
                self.index = value & 0x1F;
                Effect::Nothing
            }
            (0x3D1 | 0x3D3 | 0x3D5 | 0x3D7, index @ ..16) => {
                self.crtc[index] = value & WIDTHS[index];
                if index < CURSOR_START { Effect::Everything } else { Effect::Layout }
            }
            (MODE_CONTROL, _) => {
                self.mode_control = value;
                Effect::Everything
            }
            (COLOR_SELECT, _) => {
                self.color_select = value;
                Effect::Palette
            }
            _ => Effect::Nothing,
        }
    }

    /// Address line 14 is not decoded, so the memory appears twice.
    pub fn route(&self) -> Route {
        Route {
            base: 0xB_8000,
            size: 0x8000,
            offset_mask: 0x3FFE,
            write_planes: Route::EVEN_THEN_ODD.map(|planes| planes & expand(0b0011)),
            read_plane: [0, 1, 0, 1],
            ..Route::default()
        }
    }

    fn row_height(&self) -> u8 {
        (self.crtc[MAXIMUM_SCAN_LINE] & 0x1F) + 1
    }

    pub fn timing(&self) -> Timing {
        let register = |index: usize| u64::from(self.crtc[index]);
        let character = Time::CRYSTAL * if self.mode_control.get_bit(EIGHTY_COLUMNS) { 8 } else { 16 };
        let row = u64::from(self.row_height());
        let columns = register(HORIZONTAL_TOTAL) + 1;
        let lines = (register(VERTICAL_TOTAL) + 1) * row + register(VERTICAL_TOTAL_ADJUST);
        let sync = register(VERTICAL_SYNC_POSITION) * row;
        Timing {
            line: character * columns,
            display: character * register(HORIZONTAL_DISPLAYED).min(columns),
            lines,
            display_lines: (register(VERTICAL_DISPLAYED) * row).min(lines),
            retrace: sync..(sync + SYNC_LINES).min(lines),
        }
    }

    fn format(&self) -> Format {
        match (self.mode_control.get_bit(GRAPHICS), self.mode_control.get_bit(HIGH_RESOLUTION)) {
            (false, _) => Format::Text,
            (true, false) => Format::Interleaved,
            (true, true) => Format::Monochrome,
        }
    }

    pub fn layout(&self) -> Layout {
        let address = |high: usize| u16::from_be_bytes([self.crtc[high], self.crtc[high + 1]]);
        let format = self.format();
        let cursor_shown = self.crtc[CURSOR_START].get_bits(5..=6) != 0b01;
        let (first, last) = (self.crtc[CURSOR_START] & 0x1F, self.crtc[CURSOR_END] & 0x1F);
        let (from_first, to_last) = (u32::MAX << first, u32::MAX >> (31 - last));
        // An end above the start splits the cursor in two.
        let cursor_rows = if first <= last { from_first & to_last } else { from_first | to_last };
        Layout {
            format,
            hidden_planes: expand(0b1100),
            columns: self.crtc[HORIZONTAL_DISPLAYED].into(),
            lines: self.timing().display_lines as u16,
            row_height: self.row_height(),
            start: address(START_ADDRESS),
            pitch: self.crtc[HORIZONTAL_DISPLAYED].into(),
            addressing: Addressing {
                shift: 1,
                mask: 0x3FFF,
                row_scan_bits: u8::from(format != Format::Text),
                ..Addressing::default()
            },
            text: TextStyle {
                blink: self.mode_control.get_bit(BLINK),
                glyph_row_mask: 7,
                cursor: address(CURSOR_ADDRESS),
                cursor_rows: if cursor_shown && first < self.row_height() { cursor_rows } else { 0 },
                ..TextStyle::default()
            },
            ..Layout::default()
        }
    }

    pub fn palette(&self) -> Palette {
        let chosen = self.color_select & 0x0F;
        let intensity = self.color_select >> 1 & 8;
        let foreground = match (self.mode_control.get_bit(BLACK_AND_WHITE), self.color_select.get_bit(5)) {
            (true, _) => [3, 4, 7],
            (false, true) => [3, 5, 7],
            (false, false) => [2, 4, 6],
        };
        array::from_fn(|pixel| {
            Colour::from_irgb(match (self.format(), pixel) {
                _ if !self.mode_control.get_bit(VIDEO_ENABLE) => 0,
                (Format::Text, ..16) => pixel as u8,
                (Format::Interleaved, 0) | (Format::Monochrome, 1) => chosen,
                (Format::Interleaved, 1..4) => foreground[pixel - 1] | intensity,
                _ => 0,
            })
        })
    }
}

impl fmt::Display for Cga {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        list(f, "Mode control", &[self.mode_control])?;
        list(f, "Color select", &[self.color_select])?;
        list(f, "CRTC", &self.crtc)
    }
}
