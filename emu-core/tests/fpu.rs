//! What the comparison with the host's x87 cannot show: real-mode images, decoding and known values.

use emu_core::{Escape, FarPtr, Fpu, Operand};
use iced_x86::{Decoder, DecoderOptions};

const FLD1: [u8; 2] = [0xD9, 0xE8];
const FLDZ: [u8; 2] = [0xD9, 0xEE];
const FLDPI: [u8; 2] = [0xD9, 0xEB];
const FLDCW: [u8; 2] = [0xD9, 0x2E];
const FILD_WORD: [u8; 2] = [0xDF, 0x06];
const FSTP_DOUBLE: [u8; 2] = [0xDD, 0x1E];
const FDIVP: [u8; 2] = [0xDE, 0xF9];
const FNSAVE: [u8; 2] = [0xDD, 0x36];
const FRSTOR: [u8; 2] = [0xDD, 0x26];
const FNCLEX: [u8; 2] = [0xDB, 0xE2];

fn run(fpu: &mut Fpu, [opcode, modrm]: [u8; 2], operand: &mut [u8]) {
    let escape = Escape::new(opcode, modrm, false);
    fpu.execute(escape, operand, FarPtr::new(0x1234, 0x0005), FarPtr::new(0xABCD, 0x000E));
}

/// The result of D9h `modrm` on a stack of whole numbers, the last on top.
fn evaluate(modrm: u8, inputs: &[i16]) -> f64 {
    let (mut fpu, mut result) = (Fpu::default(), [0; 8]);
    inputs.iter().for_each(|input| run(&mut fpu, FILD_WORD, &mut input.to_le_bytes()));
    run(&mut fpu, [0xD9, modrm], &mut []);
    run(&mut fpu, FSTP_DOUBLE, &mut result);
    f64::from_le_bytes(result)
}

#[test]
fn functions_give_the_nearest_double() {
    assert_eq!(evaluate(0xFA, &[2]), std::f64::consts::SQRT_2);
    assert_eq!(evaluate(0xF3, &[1, 1]), std::f64::consts::FRAC_PI_4);
    assert_eq!(evaluate(0xF1, &[1, 10]), std::f64::consts::LOG2_10);
    assert_eq!(evaluate(0xFE, &[1]), 0.8414709848078965);
    assert_eq!(evaluate(0xFF, &[1]), 0.5403023058681398);
    assert_eq!(evaluate(0xF8, &[7, -23]), -2.0);
}

#[test]
fn a_real_mode_image_holds_linear_addresses_and_restores_the_unit() {
    let (mut fpu, mut image) = (Fpu::default(), [0; 94]);
    run(&mut fpu, FILD_WORD, &mut [1, 0]);
    let before = fpu.clone();
    run(&mut fpu, FNSAVE, &mut image);
    let words: Vec<u16> = image[..24].chunks(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]])).collect();
    assert_eq!(words, [0x037F, 0x3800, 0x3FFF, 0x2345, 0x1706, 0xBCDE, 0xA000, 0, 0, 0, 0x8000, 0x3FFF]);
    assert_eq!((fpu.control_word(), fpu.status_word(), fpu.tag_word()), (0x037F, 0, 0xFFFF));
    run(&mut fpu, FRSTOR, &mut image);
    assert_eq!(fpu, before);
}

#[test]
fn an_unmasked_exception_keeps_the_operands_and_is_pending_until_cleared() {
    let mut fpu = Fpu::default();
    run(&mut fpu, FLDCW, &mut 0x1372u16.to_le_bytes());
    [FLD1, FLDZ, FDIVP].into_iter().for_each(|code| run(&mut fpu, code, &mut []));
    assert!(fpu.error_pending());
    assert_eq!(fpu.status_word(), 0xB084);
    assert_eq!(fpu.stack()[..3], [Some("0".into()), Some("1".into()), None]);
    run(&mut fpu, FNCLEX, &mut []);
    assert!(!fpu.error_pending());
}

#[test]
fn the_stack_reads_in_decimal() {
    let mut fpu = Fpu::default();
    run(&mut fpu, FLDPI, &mut []);
    assert_eq!(fpu.stack()[0].as_deref(), Some("3.14159265358979323851"));
}

#[test]
fn operand_sizes_agree_with_the_disassembler() {
    assert!(size_of::<Escape>() <= 4);
    for (opcode, reg, operand32) in (0..128).map(|n| (0xD8 + n % 8, n / 8 % 8, n >= 64)) {
        let bytes = [if operand32 { 0x66 } else { 0x3E }, opcode, reg << 3];
        let instruction = Decoder::new(16, &bytes, DecoderOptions::NONE).decode();
        let size = match Escape::new(opcode, reg << 3, operand32).operand() {
            Operand::Read(size) | Operand::Write(size) => usize::from(size),
            Operand::None | Operand::Ax => 0,
        };
        let is_fisttp = reg == 1 && opcode & 1 != 0;
        assert_eq!(size, if is_fisttp { 0 } else { instruction.memory_size().size() }, "{bytes:X?}");
    }
}

#[test]
fn later_processors_instructions_are_invalid() {
    for [opcode, modrm] in [[0xDA, 0xC1], [0xDB, 0xF1], [0xDF, 0xE9], [0xDD, 0x0E]] {
        assert!(!Escape::new(opcode, modrm, false).is_valid());
    }
}
