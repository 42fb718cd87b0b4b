//! The 8086 and 8088 ignore some opcode bits, so many undocumented encodings are aliases.

pub(super) const POP_CS: u8 = 0x0F;
const POP_DS: u8 = 0x1F;

/// Rewrites an opcode and its ModR/M byte to the form that a modern decoder knows.
pub(super) fn to_documented_form(body: &mut [u8; 11]) {
    const REG: u8 = 0b0011_1000;
    let [opcode, modrm, ..] = body;
    let reg = (*modrm & REG) >> 3;
    match *opcode {
        // The caller puts CS back.
        POP_CS => *opcode = POP_DS,
        // Conditional jumps.
        0x60..=0x6F => *opcode |= 0x10,
        // RET and RETF.
        0xC0 | 0xC1 | 0xC8 | 0xC9 => *opcode |= 0x02,
        // There are only four segment registers.
        0x8C | 0x8E => *modrm &= !0b0010_0000,
        // POP r/m and MOV r/m, imm.
        0x8F | 0xC6 | 0xC7 => *modrm &= !REG,
        // Calls, jumps and PUSH r/m, whatever the width bit says; /7 is PUSH again.
        0xFE | 0xFF if reg >= 2 => {
            *opcode = 0xFF;
            *modrm = *modrm & !REG | reg.min(6) << 3;
        }
        _ => {}
    }
}
