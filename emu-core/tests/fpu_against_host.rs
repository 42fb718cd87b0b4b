//! Runs every x87 instruction from random states on the host's own unit and on ours.
#![cfg(target_arch = "x86_64")]

use std::arch::asm;

use emu_core::{Escape, FarPtr, Fpu, Operand};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// An FSAVE image with 32-bit fields.
type Image = [u8; 108];

const C1: u16 = 1 << 9;
const CONDITION: u16 = 0x4700;
const UNDERFLOW: u16 = 1 << 4;

/// Runs one instruction on the state in `image`, with RSI pointing at `memory`. A register form is its ModR/M
/// byte; a memory form must have r/m = 6, which is [RSI].
#[allow(unsafe_code)]
fn on_host(opcode: u8, modrm: u8, image: &mut Image, memory: &mut Image) {
    assert!(Escape::new(opcode, modrm, true).is_valid() && (modrm >= 0xC0 || modrm & 0xC7 == 6));
    let slot = usize::from(opcode & 7) * 256 + usize::from(modrm);
    // SAFETY: the table has a four-byte slot for each of the 2048 encodings, and the assertion admits only
    // valid ones that touch at most the 108 bytes at RSI, or AX. `state` leaves no exception pending at FRSTOR,
    // FNSAVE does not wait, and it leaves the unit initialised and empty, as the ABI expects.
    unsafe {
        asm!(
            "lea rax, [rip + 2f]",
            "lea rax, [rax + 4 * rcx]",
            "frstor [rdi]",
            "call rax",
            "fnsave [rdi]",
            "jmp 3f",
            "2:",
            ".set .Lslot, 0",
            ".rept 2048",
            ".byte 0xD8 + (.Lslot >> 8), .Lslot & 0xFF, 0xC3, 0xC3",
            ".set .Lslot, .Lslot + 1",
            ".endr",
            "3:",
            in("rcx") slot,
            in("rdi") image.as_mut_ptr(),
            in("rsi") memory.as_mut_ptr(),
            out("rax") _,
            clobber_abi("C"),
        );
    }
}

fn on_ours(opcode: u8, modrm: u8, image: &mut Image, memory: &mut Image) {
    let (mut fpu, nowhere) = (Fpu::default(), FarPtr::default());
    let escape = Escape::new(opcode, modrm, true);
    let length = match escape.operand() {
        Operand::Read(length) | Operand::Write(length) => length.into(),
        Operand::None | Operand::Ax => 0,
    };
    fpu.execute(Escape::new(0xDD, 0x26, true), image, nowhere, nowhere);
    fpu.execute(escape, &mut memory[..length], nowhere, nowhere);
    fpu.execute(Escape::new(0xDD, 0x36, true), image, nowhere, nowhere);
}

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0.next_u64() % limit
    }

    fn pick(&mut self, choices: &[u64]) -> u64 {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// Long runs of zeros and ones find the ties and the carries.
    fn bits(&mut self) -> u64 {
        let (any, shift) = (self.0.next_u64(), self.below(64));
        self.pick(&[any, any, any, any << shift, any >> shift, !(any >> shift), 1 << shift, !0 << shift, 0])
    }

    fn real(&mut self) -> u128 {
        let edge = self.pick(&[0x3F80, 0x407F, 0x3C00, 0x43FF, 0x400E, 0x401E, 0x403E, 0x1FFF, 0x5FFF]);
        let [edge, near, wide, any, small, large] = [
            edge + 2 - self.below(5),
            0x4002 - self.below(8),
            0x4048 - self.below(150),
            self.below(0x8000),
            self.below(70),
            0x7FFE - self.below(4),
        ];
        let exponent = self.pick(&[near, near, near, near, wide, wide, edge, any, small, large, 0, 0x7FFF]);
        let integer_bit = u64::from((exponent != 0) != (self.below(40) == 0));
        u128::from(self.below(2) << 15 | exponent) << 64
            | u128::from(self.bits() & !0 >> 1 | integer_bit << 63)
    }

    fn state(&mut self) -> Image {
        let masks = if self.below(4) == 0 { self.below(64) } else { 0x3F };
        let control = masks | self.pick(&[0, 2, 3, 3]) << 8 | self.below(4) << 10;
        let top = self.below(8);
        let status = top << 11 | self.0.next_u64() & u64::from(CONDITION);
        let depth = self.pick(&[0, 1, 2, 3, 5, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 8]);
        let tags = ((0xFFFFu32 << (2 * depth)) as u16).rotate_left(2 * top as u32);
        let mut image = [0; 108];
        for (field, value) in image.chunks_mut(4).zip([control as u16, status as u16, tags]) {
            field[..2].copy_from_slice(&value.to_le_bytes());
        }
        let first = self.real();
        for (index, register) in image[28..].chunks_mut(10).enumerate() {
            let twin = first ^ u128::from(self.below(2)) << 79 ^ u128::from(self.below(2));
            let value = if index == 0 || self.below(12) == 0 { twin } else { self.real() };
            register.copy_from_slice(&value.to_le_bytes()[..10]);
        }
        image
    }

    fn memory(&mut self, opcode: u8, modrm: u8) -> Image {
        let bits = match (opcode, modrm >> 3) {
            (0xD9 | 0xDD, 4) => return self.state(),
            (0xDB, 5) => self.real(),
            (0xDF, 4) => {
                (0..18).fold(u128::from(self.below(2)) << 7, |bcd, _| bcd << 4 | self.below(10) as u128)
            }
            (0xD8 | 0xD9, _) => (self.bits() >> 32 | self.pick(&[0, 0, 0x7F80_0000])).into(),
            _ => (self.bits() | self.pick(&[0, 0, 0, 0x7FF << 52])).into(),
        };
        let mut memory = [0; 108];
        memory[..16].copy_from_slice(&bits.to_le_bytes());
        memory
    }
}

/// The control, status and tag words and the stack. The pointers are left out: the host is not in real mode.
fn parts(image: &Image) -> ([u16; 3], [u128; 8]) {
    let register =
        |index: usize| image[28 + 10 * index..][..10].iter().rfold(0, |sum, &b| sum << 8 | b as u128);
    ([0, 4, 8].map(|at| u16::from_le_bytes([image[at], image[at + 1]])), std::array::from_fn(register))
}

/// Consecutive numbers have consecutive ranks.
fn rank(real: u128) -> u128 {
    real >> 64 << 63 | real & (u64::MAX >> 1) as u128
}

fn is_transcendental(opcode: u8, modrm: u8) -> bool {
    opcode == 0xD9 && matches!(modrm, 0xF0..=0xF3 | 0xF9 | 0xFB | 0xFE | 0xFF)
}

/// Whether Intel's manual leaves the outcome open.
fn is_undefined(opcode: u8, modrm: u8, image: &Image) -> bool {
    let ([_, status, tags], [top, ..]) = parts(image);
    let magnitude = top & !(1 << 79);
    match (opcode, modrm) {
        (0xD9, 0xF0) => magnitude > 0x3FFF_8000_0000_0000_0000,
        (0xD9, 0xF9) => magnitude > 0x3FFD_95F6_0000_0000_0000,
        // Two stack faults at once, and an undocumented FSTP from an empty register.
        (0xD9, 0xC0..=0xC7) => tags >> (2 * (((status >> 11) + 7) & 7)) & 3 != 3 && tags != 0,
        (0xD9, 0xD8..=0xDF) => tags == 0xFFFF,
        _ => false,
    }
}

/// A description of the first case in which the two units differ.
fn first_difference(opcode: u8, modrm: u8, dice: &mut Dice) -> Option<String> {
    let cases = if opcode == 0xD9 && modrm >= 0xE0 || modrm < 0xC0 { 4000 } else { 500 };
    (0..cases).find_map(|_| {
        let before = (dice.state(), dice.memory(opcode, modrm));
        if is_undefined(opcode, modrm, &before.0) {
            return None;
        }
        let (mut host, mut ours) = (before, before);
        on_host(opcode, modrm, &mut host.0, &mut host.1);
        on_ours(opcode, modrm, &mut ours.0, &mut ours.1);
        if matches!((opcode, modrm), (0xD9 | 0xDD, 0x36)) {
            host.1[12..28].copy_from_slice(&ours.1[12..28]);
        }
        let ((mut host_words, host_stack), (mut our_words, our_stack)) = (parts(&host.0), parts(&ours.0));
        let (ignored, slack) = match (opcode, modrm) {
            // Whether a last-bit error rounds up, or is seen at all in a tiny result, varies between makers.
            _ if is_transcendental(opcode, modrm) => (C1 | UNDERFLOW, 1),
            (0xDD | 0xDF, 0xC0..=0xC7) => (C1, 0),
            _ => (0, 0),
        };
        for [_, status, tags] in [&mut host_words, &mut our_words] {
            *status &= !ignored;
            if slack > 0 {
                // The last bit can decide between zero and a denormal, so keep only which registers are empty.
                *tags &= *tags >> 1 & 0x5555;
            }
        }
        let close = |(&a, &b): (&u128, &u128)| a == b || (slack > 0 && rank(a).abs_diff(rank(b)) <= slack);
        let same =
            host_words == our_words && host.1 == ours.1 && host_stack.iter().zip(&our_stack).all(close);
        let show = |(image, memory): &(Image, Image)| format!("{:X?} {:02X?}", parts(image), &memory[..10]);
        (!same).then(|| {
            format!(
                "{opcode:X} {modrm:02X}\nfrom {}\nhost {}\nours {}",
                show(&before),
                show(&host),
                show(&ours)
            )
        })
    })
}

#[test]
fn every_instruction_agrees_with_the_host() {
    let mut dice = Dice(TestRng::from_seed(RngAlgorithm::XorShift, b"eighty-bit reals"));
    let forms = || (0..8).map(|reg| reg << 3 | 6).chain(0xC0..=0xFF);
    let differences: Vec<String> = (0xD8..=0xDF)
        .flat_map(|opcode| forms().map(move |modrm| (opcode, modrm)))
        .filter(|&(opcode, modrm)| Escape::new(opcode, modrm, true).is_valid())
        .filter_map(|(opcode, modrm)| first_difference(opcode, modrm, &mut dice))
        .collect();
    assert!(differences.is_empty(), "{} encodings differ:\n{}", differences.len(), differences.join("\n"));
}
