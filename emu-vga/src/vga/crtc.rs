//! The CRT Controller: the frame's timing, and the addresses fetched for the picture.

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

use super::Indexed;
use crate::beam::Timing;
use crate::card::Effect;
use crate::layout::{Addressing, Layout, TextStyle};

const HORIZONTAL_TOTAL: usize = 0x00;
const HORIZONTAL_DISPLAY_END: usize = 0x01;
const START_HORIZONTAL_BLANKING: usize = 0x02;
const VERTICAL_TOTAL: usize = 0x06;
const OVERFLOW: usize = 0x07;
const PRESET_ROW_SCAN: usize = 0x08;
const MAXIMUM_SCAN_LINE: usize = 0x09;
const CURSOR_START: usize = 0x0A;
const CURSOR_END: usize = 0x0B;
const START_ADDRESS_HIGH: usize = 0x0C;
const CURSOR_LOCATION_HIGH: usize = 0x0E;
const CURSOR_LOCATION_LOW: usize = 0x0F;
const VERTICAL_RETRACE_START: usize = 0x10;
const VERTICAL_RETRACE_END: usize = 0x11;
const VERTICAL_DISPLAY_END: usize = 0x12;
const OFFSET: usize = 0x13;
const UNDERLINE_LOCATION: usize = 0x14;
const START_VERTICAL_BLANKING: usize = 0x15;
const MODE_CONTROL: usize = 0x17;
const LINE_COMPARE: usize = 0x18;

/// The one bit of registers 0-7 that stays writable while they are protected.
const LINE_COMPARE_BIT_8: u8 = 1 << 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Crtc(pub Indexed<0x19>);

impl Crtc {
    pub fn write(&mut self, value: u8) -> Effect {
        let protected = self.bit(VERTICAL_RETRACE_END, 7);
        let writable = match usize::from(self.0.index) {
            ..OVERFLOW if protected => 0,
            OVERFLOW if protected => LINE_COMPARE_BIT_8,
            _ => 0xFF,
        };
        match self.0.write(self.0.read() & !writable | value & writable) {
            None => Effect::Nothing,
            Some(PRESET_ROW_SCAN..=CURSOR_LOCATION_LOW | OFFSET | LINE_COMPARE) => Effect::Layout,
            Some(_) => Effect::Everything,
        }
    }

    fn bit(&self, index: usize, bit: usize) -> bool {
        self.0.values[index].get_bit(bit)
    }

    /// Enable Vertical Interrupt and Clear Vertical Interrupt are both active low.
    pub fn interrupt_armed(&self) -> bool {
        self.bit(VERTICAL_RETRACE_END, 4) && !self.bit(VERTICAL_RETRACE_END, 5)
    }

    fn word(&self, high: usize) -> u16 {
        u16::from_be_bytes([self.0.values[high], self.0.values[high + 1]])
    }

    /// A line number whose bit 8 is in Overflow and whose bit 9 is in the register and bit given.
    fn line(&self, index: usize, bit_8: usize, (register, bit_9): (usize, usize)) -> u16 {
        u16::from(self.0.values[index])
            | u16::from(self.bit(OVERFLOW, bit_8)) << 8
            | u16::from(self.bit(register, bit_9)) << 9
    }

    /// How many scan lines one count of the vertical registers stands for.
    fn line_unit(&self) -> u16 {
        if self.bit(MODE_CONTROL, 2) { 2 } else { 1 }
    }

    fn total_columns(&self) -> u16 {
        u16::from(self.0.values[HORIZONTAL_TOTAL]) + 5
    }

    fn display_columns(&self) -> u16 {
        (u16::from(self.0.values[HORIZONTAL_DISPLAY_END]) + 1).min(self.total_columns())
    }

    fn total_lines(&self) -> u16 {
        (self.line(VERTICAL_TOTAL, 0, (OVERFLOW, 5)) + 2) * self.line_unit()
    }

    fn display_lines(&self) -> u16 {
        ((self.line(VERTICAL_DISPLAY_END, 1, (OVERFLOW, 6)) + 1) * self.line_unit()).min(self.total_lines())
    }

    /// `span` gives the length of a number of character clocks.
    pub fn timing(&self, span: impl Fn(u64) -> Time) -> Timing {
        let start = self.line(VERTICAL_RETRACE_START, 2, (OVERFLOW, 7));
        // Retrace ends when the line counter's low four bits next match.
        let length = (u16::from(self.0.values[VERTICAL_RETRACE_END]).wrapping_sub(start + 1) & 0x0F) + 1;
        let end = ((start + length) * self.line_unit()).min(self.total_lines());
        Timing {
            line: span(self.total_columns().into()),
            display: span(self.display_columns().into()),
            lines: self.total_lines().into(),
            display_lines: self.display_lines().into(),
            retrace: (start * self.line_unit()).into()..end.into(),
        }
    }

    fn addressing(&self) -> Addressing {
        let (double_word, byte) = (self.bit(UNDERLINE_LOCATION, 6), self.bit(MODE_CONTROL, 6));
        let (count_by_4, count_by_2) = (self.bit(UNDERLINE_LOCATION, 5), self.bit(MODE_CONTROL, 3));
        let address_wrap = if self.bit(MODE_CONTROL, 5) { 1 << 15 } else { 1 << 13 };
        Addressing {
            shift: if double_word { 2 } else { u8::from(!byte) },
            wrapped_bit: if double_word || byte { 0 } else { address_wrap },
            count_shift: if count_by_2 { 1 } else { 2 * u8::from(count_by_4) },
            row_scan_bits: !self.0.values[MODE_CONTROL] & 3,
            ..Addressing::default()
        }
    }

    /// The CRTC's share of the layout. Blanking that begins early crops the picture.
    pub fn layout(&self) -> Layout {
        let values = &self.0.values;
        let blanking = (self.line(START_VERTICAL_BLANKING, 3, (MAXIMUM_SCAN_LINE, 5)) + 1) * self.line_unit();
        let (first, last) = (values[CURSOR_START] & 0x1F, values[CURSOR_END] & 0x1F);
        let cursor_off = self.bit(CURSOR_START, 5);
        Layout {
            columns: self.display_columns().min(u16::from(values[START_HORIZONTAL_BLANKING]) + 1),
            lines: self.display_lines().min(blanking),
            row_height: values[MAXIMUM_SCAN_LINE].get_bits(0..=4) + 1,
            double_scan: self.bit(MAXIMUM_SCAN_LINE, 7),
            start: self.word(START_ADDRESS_HIGH),
            byte_panning: values[PRESET_ROW_SCAN].get_bits(5..=6).into(),
            preset_row_scan: values[PRESET_ROW_SCAN].get_bits(0..=4),
            pitch: u16::from(values[OFFSET]) * 2,
            line_compare: Some(
                (self.line(LINE_COMPARE, 4, (MAXIMUM_SCAN_LINE, 6)) + 1) * self.line_unit() - 1,
            ),
            addressing: self.addressing(),
            text: TextStyle {
                underline_row: Some(values[UNDERLINE_LOCATION].get_bits(0..=4)),
                cursor: self
                    .word(CURSOR_LOCATION_HIGH)
                    .wrapping_add(values[CURSOR_END].get_bits(5..=6).into()),
                cursor_rows: if cursor_off { 0 } else { u32::MAX << first & u32::MAX >> (31 - last) },
                ..TextStyle::default()
            },
            ..Layout::default()
        }
    }
}
