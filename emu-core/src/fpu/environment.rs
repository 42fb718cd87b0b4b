//! The control, status and tag words, and the real-mode images of FSTENV and FSAVE.

use bit_field::BitField;

use super::escape::{ENVIRONMENT_FIELDS, Form, REGISTER_BYTES};
use super::real::{Class, Real};
use super::transfer::{read_bits, write_bits};
use super::{EXCEPTIONS, Fpu};

/// The error summary bit and the busy bit, which mirrors it.
const ERROR_SUMMARY: u16 = 0x8080;
const TOP: std::ops::RangeInclusive<usize> = 11..=13;
const CONTROL_WRITABLE: u16 = 0x1F3F;
const CONTROL_ALWAYS_SET: u16 = 0x0040;
const OPCODE_MASK: u32 = 0x7FF;
/// What the unused upper half of a 32-bit field holds.
const RESERVED: u32 = 0xFFFF_0000;

const TAG_VALID: u16 = 0;
const TAG_ZERO: u16 = 1;
const TAG_SPECIAL: u16 = 2;
const TAG_EMPTY: u16 = 3;

fn field_bytes(form: Form) -> usize {
    if form == Form::Environment32 { 4 } else { 2 }
}

fn environment_bytes(form: Form) -> usize {
    field_bytes(form) * usize::from(ENVIRONMENT_FIELDS)
}

impl Fpu {
    pub fn control_word(&self) -> u16 {
        self.control
    }

    pub fn status_word(&self) -> u16 {
        self.status
            | u16::from(self.top & 7) << TOP.start()
            | if self.error_pending() { ERROR_SUMMARY } else { 0 }
    }

    pub fn tag_word(&self) -> u16 {
        let tag = |(index, register): (usize, &Real)| match register.class() {
            _ if !self.occupied.get_bit(index) => TAG_EMPTY,
            Class::Normal => TAG_VALID,
            Class::Zero => TAG_ZERO,
            _ => TAG_SPECIAL,
        };
        self.registers.iter().enumerate().map(tag).rev().fold(0, |word, tag| word << 2 | tag)
    }

    pub(super) fn set_control_word(&mut self, word: u16) {
        self.control = word & CONTROL_WRITABLE | CONTROL_ALWAYS_SET;
    }

    /// FNINIT, which empties the registers but leaves their bits.
    pub(super) fn initialize(&mut self) {
        *self = Self { registers: self.registers, ..Self::default() };
    }

    /// FNSTENV, which then masks every exception.
    pub(super) fn store_environment(&mut self, form: Form, image: &mut [u8]) {
        let fields = [
            RESERVED | u32::from(self.control),
            RESERVED | u32::from(self.status_word()),
            RESERVED | u32::from(self.tag_word()),
            RESERVED | self.instruction_pointer,
            self.instruction_pointer >> 16 << 12 | u32::from(self.opcode),
            RESERVED | self.operand_pointer,
            self.operand_pointer >> 16 << 12,
        ];
        for (bytes, field) in image.chunks_mut(field_bytes(form)).zip(fields) {
            write_bits(bytes, field.into());
        }
        self.control |= EXCEPTIONS;
    }

    pub(super) fn load_environment(&mut self, form: Form, image: &[u8]) {
        let mut fields = image.chunks(field_bytes(form)).map(|bytes| read_bits(bytes) as u32);
        let [control, status, tags, code_low, code_high, data_low, data_high] =
            std::array::from_fn(|_| fields.next().unwrap_or(0));
        self.set_control_word(control as u16);
        self.top = status.get_bits(TOP) as u8;
        self.status = *(status as u16 & !ERROR_SUMMARY).set_bits(TOP, 0);
        for index in 0..8 {
            self.occupied.set_bit(index, tags.get_bits(2 * index..2 * index + 2) != TAG_EMPTY.into());
        }
        self.instruction_pointer = code_high >> 12 << 16 | code_low & !RESERVED;
        self.opcode = (code_high & OPCODE_MASK) as u16;
        self.operand_pointer = data_high >> 12 << 16 | data_low & !RESERVED;
    }

    /// FNSAVE.
    pub(super) fn save(&mut self, form: Form, image: &mut [u8]) {
        self.store_environment(form, image);
        let stack = image.get_mut(environment_bytes(form)..).unwrap_or_default();
        for (index, bytes) in (0..8).zip(stack.chunks_mut(REGISTER_BYTES.into())) {
            write_bits(bytes, self.registers[self.physical(index)].to_bits());
        }
        self.initialize();
    }

    /// FRSTOR.
    pub(super) fn restore(&mut self, form: Form, image: &[u8]) {
        self.load_environment(form, image);
        let stack = image.get(environment_bytes(form)..).unwrap_or_default();
        for (index, bytes) in (0..8).zip(stack.chunks(REGISTER_BYTES.into())) {
            self.registers[self.physical(index)] = Real::from_bits(read_bits(bytes));
        }
    }
}
