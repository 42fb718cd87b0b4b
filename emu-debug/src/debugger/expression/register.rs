//! Registers and flags by name.

use emu_core::{Flags, Reg, Registers, Seg};

pub const WORDS: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
const BYTES: [&str; 8] = ["al", "cl", "dl", "bl", "ah", "ch", "dh", "bh"];
pub const SEGMENTS: [&str; 6] = ["es", "cs", "ss", "ds", "fs", "gs"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// With the shift that chooses the byte.
    Byte(Reg, u8),
    Word(Reg),
    Dword(Reg),
    Segment(Seg),
    Ip,
    Flags,
    Flag(u32),
}

impl Register {
    pub const FLAGS: [(&str, u32); 9] = [
        ("of", Flags::OF),
        ("df", Flags::DF),
        ("if", Flags::IF),
        ("tf", Flags::TF),
        ("sf", Flags::SF),
        ("zf", Flags::ZF),
        ("af", Flags::AF),
        ("pf", Flags::PF),
        ("cf", Flags::CF),
    ];

    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let among = |names: &[&str], name: &str| names.iter().position(|&known| known == name);
        let wide = name.strip_prefix('e').and_then(|name| among(&WORDS, name));
        (among(&WORDS, &name).map(|index| Self::Word(Reg::ALL[index])))
            .or(wide.map(|index| Self::Dword(Reg::ALL[index])))
            .or(among(&BYTES, &name).map(|index| Self::Byte(Reg::ALL[index % 4], index as u8 / 4 * 8)))
            .or(among(&SEGMENTS, &name).map(|index| Self::Segment(Seg::ALL[index])))
            .or(Self::FLAGS.iter().find(|&&(known, _)| known == name).map(|&(_, mask)| Self::Flag(mask)))
            .or(matches!(&*name, "ip" | "eip" | "pc").then_some(Self::Ip))
            .or(matches!(&*name, "flags" | "eflags").then_some(Self::Flags))
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Flag(_) => 1,
            Self::Byte(..) => 8,
            Self::Dword(_) => 32,
            _ => 16,
        }
    }

    /// The segment that it is an offset in, unless another is named.
    pub fn home(self) -> Seg {
        match self {
            Self::Ip => Seg::Cs,
            Self::Word(Reg::Sp | Reg::Bp) | Self::Dword(Reg::Sp | Reg::Bp) => Seg::Ss,
            _ => Seg::Ds,
        }
    }

    pub fn get(self, r: &Registers) -> u32 {
        match self {
            Self::Byte(reg, shift) => r.byte((reg, shift)).into(),
            Self::Word(reg) => r.word(reg).into(),
            Self::Dword(reg) => r.dword(reg),
            Self::Segment(seg) => r.segment(seg).into(),
            Self::Ip => r.ip.into(),
            Self::Flags => r.flags.bits() & 0xFFFF,
            Self::Flag(mask) => r.flags.get(mask).into(),
        }
    }

    pub fn set(self, r: &mut Registers, value: u32) {
        match self {
            Self::Byte(reg, shift) => r.set_byte((reg, shift), value as u8),
            Self::Word(reg) => r.set_word(reg, value as u16),
            Self::Dword(reg) => r.set_dword(reg, value),
            Self::Segment(seg) => r.set_segment(seg, value as u16),
            Self::Ip => r.ip = value as u16,
            Self::Flags => Self::FLAGS.iter().for_each(|&(_, mask)| r.flags.set(mask, value & mask != 0)),
            Self::Flag(mask) => r.flags.set(mask, value & 1 != 0),
        }
    }
}
