//! Bytes, words and doublewords, so that each instruction is written once for all three.

use crate::{Reg, Registers, Size};

/// A register operand: the register and, for a byte, how far it is shifted.
pub(crate) type Slot = (Reg, u8);

pub(crate) const ACCUMULATOR: Slot = (Reg::Ax, 0);

pub(crate) trait Width: Copy + Eq + 'static {
    const SIZE: Size;
    const BYTES: u32 = Self::SIZE.bytes();
    const BITS: u32 = Self::BYTES * 8;
    const MASK: u32 = u32::MAX >> (32 - Self::BITS);
    /// Where the upper half of a product or dividend goes: AH, DX or EDX.
    const HIGH_HALF: Slot = if Self::BYTES == 1 { (Reg::Ax, 8) } else { (Reg::Dx, 0) };

    fn truncate(value: u32) -> Self;
    fn unsigned(self) -> u32;
    fn signed(self) -> i32;
    /// The wrapped sum, its carry and its signed overflow.
    fn add(self, other: Self) -> (Self, bool, bool);
    fn subtract(self, other: Self) -> (Self, bool, bool);
    fn get(registers: &Registers, slot: Slot) -> Self;
    fn set(self, registers: &mut Registers, slot: Slot);

    #[inline(always)]
    fn msb(self) -> bool {
        self.signed() < 0
    }

    #[inline(always)]
    fn load(bytes: &[u8], at: usize) -> Self {
        let mut value = [0; 4];
        value[..Self::BYTES as usize].copy_from_slice(&bytes[at..at + Self::BYTES as usize]);
        Self::truncate(u32::from_le_bytes(value))
    }

    #[inline(always)]
    fn store(self, bytes: &mut [u8], at: usize) {
        let value = self.unsigned().to_le_bytes();
        bytes[at..at + Self::BYTES as usize].copy_from_slice(&value[..Self::BYTES as usize]);
    }
}

macro_rules! width {
    ($type:ty, $signed:ty, $size:ident, $get:ident, $set:ident, $register:expr) => {
        impl Width for $type {
            const SIZE: Size = Size::$size;

            #[inline(always)]
            fn truncate(value: u32) -> Self {
                value as Self
            }

            #[inline(always)]
            fn unsigned(self) -> u32 {
                self.into()
            }

            #[inline(always)]
            fn signed(self) -> i32 {
                (self as $signed).into()
            }

            #[inline(always)]
            fn add(self, other: Self) -> (Self, bool, bool) {
                let (sum, carry) = self.overflowing_add(other);
                (sum, carry, (self as $signed).overflowing_add(other as $signed).1)
            }

            #[inline(always)]
            fn subtract(self, other: Self) -> (Self, bool, bool) {
                let (difference, overflow) = (self as $signed).overflowing_sub(other as $signed);
                (difference as Self, self < other, overflow)
            }

            #[inline(always)]
            fn get(registers: &Registers, slot: Slot) -> Self {
                registers.$get($register(slot))
            }

            #[inline(always)]
            fn set(self, registers: &mut Registers, slot: Slot) {
                registers.$set($register(slot), self);
            }
        }
    };
}

width!(u8, i8, Byte, byte, set_byte, |(reg, shift): Slot| (reg, shift & 8));
width!(u16, i16, Word, word, set_word, |(reg, _): Slot| reg);
width!(u32, i32, Dword, dword, set_dword, |(reg, _): Slot| reg);
