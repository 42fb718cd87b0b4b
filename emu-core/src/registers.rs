//! The registers that a program sees.

use serde::{Deserialize, Serialize};

use crate::{FarPtr, Flags, Memory};

/// A general register, in encoding order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Reg {
    Ax,
    Cx,
    Dx,
    Bx,
    Sp,
    Bp,
    Si,
    Di,
    /// Always reads 0, so that every address is a base plus an index.
    #[default]
    Zero,
}

impl Reg {
    pub const ALL: [Self; 8] =
        [Self::Ax, Self::Cx, Self::Dx, Self::Bx, Self::Sp, Self::Bp, Self::Si, Self::Di];
}

/// A segment register, in encoding order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Seg {
    Es,
    Cs,
    Ss,
    #[default]
    Ds,
    Fs,
    Gs,
}

impl Seg {
    pub const ALL: [Self; 6] = [Self::Es, Self::Cs, Self::Ss, Self::Ds, Self::Fs, Self::Gs];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registers {
    /// Each half has a cell to itself, always written whole, because the host stalls when it reads wider than it
    /// has just written.
    low: [u32; 9],
    high: [u32; 9],
    segments: [u32; 6],
    pub ip: u16,
    pub flags: Flags,
}

/// Declares `ax()` and `set_ax()` and their kin.
macro_rules! named {
    ($type:ty, $getter:ident, $setter:ident: $($get:ident $set:ident $which:expr),*) => {$(
        #[inline]
        pub fn $get(&self) -> $type {
            self.$getter($which)
        }

        #[inline]
        pub fn $set(&mut self, value: $type) {
            self.$setter($which, value);
        }
    )*};
}

impl Registers {
    #[inline]
    pub fn dword(&self, reg: Reg) -> u32 {
        self.low[reg as usize] | self.high[reg as usize]
    }

    #[inline]
    pub fn set_dword(&mut self, reg: Reg, value: u32) {
        (self.low[reg as usize], self.high[reg as usize]) = (value & 0xFFFF, value & 0xFFFF_0000);
    }

    #[inline]
    pub fn word(&self, reg: Reg) -> u16 {
        self.low[reg as usize] as u16
    }

    #[inline]
    pub fn set_word(&mut self, reg: Reg, value: u16) {
        self.low[reg as usize] = value.into();
    }

    /// The low byte of `reg` if `shift` is 0, the high byte if it is 8.
    #[inline]
    pub fn byte(&self, (reg, shift): (Reg, u8)) -> u8 {
        (self.word(reg) >> shift) as u8
    }

    #[inline]
    pub fn set_byte(&mut self, (reg, shift): (Reg, u8), value: u8) {
        self.set_word(reg, self.word(reg) & !(0xFF << shift) | u16::from(value) << shift);
    }

    #[inline]
    pub fn segment(&self, seg: Seg) -> u16 {
        self.segments[seg as usize] as u16
    }

    #[inline]
    pub fn set_segment(&mut self, seg: Seg, value: u16) {
        self.segments[seg as usize] = value.into();
    }

    named!(u16, word, set_word: ax set_ax Reg::Ax, cx set_cx Reg::Cx, dx set_dx Reg::Dx, bx set_bx Reg::Bx,
        sp set_sp Reg::Sp, bp set_bp Reg::Bp, si set_si Reg::Si, di set_di Reg::Di);
    named!(u8, byte, set_byte: al set_al (Reg::Ax, 0), cl set_cl (Reg::Cx, 0), dl set_dl (Reg::Dx, 0),
        bl set_bl (Reg::Bx, 0), ah set_ah (Reg::Ax, 8), ch set_ch (Reg::Cx, 8), dh set_dh (Reg::Dx, 8),
        bh set_bh (Reg::Bx, 8));
    named!(u16, segment, set_segment: es set_es Seg::Es, cs set_cs Seg::Cs, ss set_ss Seg::Ss,
        ds set_ds Seg::Ds);

    /// A pair such as DS:DX.
    #[inline]
    pub fn far(&self, seg: Seg, reg: Reg) -> FarPtr {
        FarPtr::new(self.segment(seg), self.word(reg))
    }

    pub fn set_far(&mut self, seg: Seg, reg: Reg, value: FarPtr) {
        self.set_segment(seg, value.segment);
        self.set_word(reg, value.offset);
    }

    #[inline]
    pub fn cs_ip(&self) -> FarPtr {
        FarPtr::new(self.cs(), self.ip)
    }

    #[inline]
    pub fn set_cs_ip(&mut self, target: FarPtr) {
        self.set_cs(target.segment);
        self.ip = target.offset;
    }

    #[inline]
    pub fn ss_sp(&self) -> FarPtr {
        self.far(Seg::Ss, Reg::Sp)
    }

    /// Pushes a word on behalf of a service.
    pub fn push(&mut self, memory: &mut (impl Memory + ?Sized), value: u16) {
        self.set_sp(self.sp().wrapping_sub(2));
        memory.write_u16(self.ss_sp(), value);
    }

    pub fn pop(&mut self, memory: &mut (impl Memory + ?Sized)) -> u16 {
        let value = memory.read_u16(self.ss_sp());
        self.set_sp(self.sp().wrapping_add(2));
        value
    }

    /// Sets or clears flags in the interrupt frame at SS:SP, for a service's IRET to return.
    pub fn set_stacked_flag(&self, memory: &mut (impl Memory + ?Sized), mask: u32, value: bool) {
        let at = self.ss_sp().plus(4);
        let others = memory.read_u16(at) & !(mask as u16);
        memory.write_u16(at, if value { others | mask as u16 } else { others });
    }
}
