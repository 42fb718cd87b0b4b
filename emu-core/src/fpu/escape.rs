//! Decoding of the ESC opcodes, D8h to DFh.

/// What the CPU moves for an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    None,
    /// This many bytes come from memory.
    Read(u8),
    /// This many bytes go to memory.
    Write(u8),
    /// Two bytes go to AX.
    Ax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(super) enum Op {
    Fadd, Fmul, Fsub, Fsubr, Fdiv, Fdivr,
    Fcom, Fcomp, Fcompp, Fucom, Fucomp, Fucompp, Ftst, Fxam,
    Fld, Fst, Fstp, Fxch, Fchs, Fabs,
    Fld1, Fldl2t, Fldl2e, Fldpi, Fldlg2, Fldln2, Fldz,
    Fsqrt, Fscale, Fxtract, Fprem, Fprem1, Frndint,
    Fsin, Fcos, Fsincos, Fptan, Fpatan, F2xm1, Fyl2x, Fyl2xp1,
    Fincstp, Fdecstp, Ffree, Ffreep, Fnop,
    Fninit, Fnclex, Fldcw, Fnstcw, Fnstsw, Fldenv, Fnstenv, Frstor, Fnsave,
    /// FNENI, FNDISI and FNSETPM, which only the 8087 and 287 act on.
    Obsolete,
    Reserved,
}

/// Where an instruction's other operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// ST(i), or implied.
    Stack,
    /// ST(i), which also takes the result.
    IntoStack,
    IntoStackAndPop,
    Ax,
    Real32,
    Real64,
    Real80,
    Int16,
    Int32,
    Int64,
    Bcd,
    Environment16,
    Environment32,
}

/// A decoded coprocessor instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Escape {
    pub(super) op: Op,
    pub(super) form: Form,
    /// The eleven bits that FSTENV reports: the low three of the opcode, then the ModR/M byte.
    pub(super) opcode: u16,
}

/// Seven fields, each a word or a doubleword.
pub(super) const ENVIRONMENT_FIELDS: u8 = 7;
pub(super) const REGISTER_BYTES: u8 = 10;

impl Escape {
    pub fn new(opcode: u8, modrm: u8, operand32: bool) -> Self {
        let (row, reg, rm) = (opcode & 7, usize::from(modrm >> 3 & 7), usize::from(modrm & 7));
        let (op, form) = if modrm < 0xC0 { in_memory(row, reg, operand32) } else { on_stack(row, reg, rm) };
        Self { op, form, opcode: u16::from_be_bytes([row, modrm]) }
    }

    pub fn is_valid(self) -> bool {
        self.op != Op::Reserved
    }

    /// False for the FN forms, which run even while an error is pending.
    pub fn waits(self) -> bool {
        use Op::*;
        !matches!(self.op, Fninit | Fnclex | Fnstcw | Fnstsw | Fnstenv | Fnsave | Obsolete)
    }

    #[inline]
    pub fn operand(self) -> Operand {
        use Op::*;
        let registers = if matches!(self.op, Fnsave | Frstor) { 8 * REGISTER_BYTES } else { 0 };
        let bytes = match self.form {
            Form::Stack | Form::IntoStack | Form::IntoStackAndPop => return Operand::None,
            Form::Ax => return Operand::Ax,
            Form::Int16 => 2,
            Form::Real32 | Form::Int32 => 4,
            Form::Real64 | Form::Int64 => 8,
            Form::Real80 | Form::Bcd => REGISTER_BYTES,
            Form::Environment16 => 2 * ENVIRONMENT_FIELDS + registers,
            Form::Environment32 => 4 * ENVIRONMENT_FIELDS + registers,
        };
        match self.op {
            Reserved => Operand::None,
            Fst | Fstp | Fnstcw | Fnstsw | Fnstenv | Fnsave => Operand::Write(bytes),
            _ => Operand::Read(bytes),
        }
    }

    /// The i486's average clocks with a cache hit, to the nearest whole one.
    pub fn clocks(self) -> u32 {
        use {Form::*, Op::*};
        match (self.op, self.form) {
            (Fadd | Fsub | Fsubr, Int16) | (Fmul, Int32) => 24,
            (Fadd | Fsub | Fsubr, Int32) => 23,
            (Fadd | Fsub | Fsubr, _) => 10,
            (Fmul, Int16) => 25,
            (Fmul, Real32) => 11,
            (Fmul, Real64) => 14,
            (Fmul, _) => 16,
            (Fdiv | Fdivr, Int16) => 87,
            (Fdiv | Fdivr, Int32) | (Fsqrt, _) => 86,
            (Fdiv | Fdivr, _) => 73,
            (Fcom | Fcomp, Int16) => 18,
            (Fcom | Fcomp, Int32) | (Fld, Int64) | (Fninit, _) => 17,
            (Fld, Int16) => 15,
            (Fld, Int32) => 12,
            (Fld, Bcd) => 75,
            (Fld | Fstp, Real80) | (Fchs, _) => 6,
            (Fst | Fstp, Real32) | (Fnclex, _) => 7,
            (Fst | Fstp, Real64) | (Fxam | Fldl2t | Fldl2e | Fldpi | Fldlg2 | Fldln2, _) => 8,
            (Fst | Fstp, Int16 | Int64) => 33,
            (Fst | Fstp, Int32) => 32,
            (Fstp, Bcd) => 175,
            (Fld, Stack) | (Fcom | Fcomp | Fucom | Fucomp | Ftst | Fxch | Fld1 | Fldz | Fldcw, _) => 4,
            (Fcompp | Fucompp, _) => 5,
            (Fld | Fst | Fstp | Fabs | Fincstp | Fdecstp | Ffree | Ffreep | Fnop, _) => 3,
            (Fnstcw | Fnstsw | Obsolete | Reserved, _) => 3,
            (Fscale, _) => 31,
            (Fxtract, _) => 19,
            (Fprem, _) => 84,
            (Fprem1, _) => 95,
            (Frndint, _) => 29,
            (Fsin | Fcos, _) => 241,
            (Fsincos, _) => 291,
            (Fptan, _) => 244,
            (Fpatan, _) => 289,
            (F2xm1, _) => 242,
            (Fyl2x, _) => 311,
            (Fyl2xp1, _) => 313,
            (Fldenv, _) => 44,
            (Fnstenv, _) => 67,
            (Frstor, _) => 131,
            (Fnsave, _) => 154,
        }
    }

    /// How many registers are popped once the instruction has its result.
    pub(super) fn pops(self) -> u8 {
        use Op::*;
        match self.op {
            Fcompp | Fucompp => 2,
            Fcomp | Fucomp | Fstp | Ffreep | Fpatan | Fyl2x | Fyl2xp1 => 1,
            _ => u8::from(self.form == Form::IntoStackAndPop),
        }
    }

    /// The i of ST(i).
    pub(super) fn register(self) -> u8 {
        self.opcode as u8 & 7
    }
}

const ARITHMETIC: [Op; 8] =
    [Op::Fadd, Op::Fmul, Op::Fcom, Op::Fcomp, Op::Fsub, Op::Fsubr, Op::Fdiv, Op::Fdivr];

fn in_memory(row: u8, reg: usize, operand32: bool) -> (Op, Form) {
    use {Form::*, Op::*};
    let number = [Real32, Int32, Real64, Int16][usize::from(row / 2)];
    let environment = if operand32 { Environment32 } else { Environment16 };
    match (0xD8 + row, reg) {
        (0xD8 | 0xDA | 0xDC | 0xDE, _) => (ARITHMETIC[reg], number),
        (_, 0) => (Fld, number),
        (_, 2) => (Fst, number),
        (_, 3) => (Fstp, number),
        (0xD9, 4) => (Fldenv, environment),
        (0xD9, 5) => (Fldcw, Int16),
        (0xD9, 6) => (Fnstenv, environment),
        (0xD9, 7) => (Fnstcw, Int16),
        (0xDB, 5) => (Fld, Real80),
        (0xDB, 7) => (Fstp, Real80),
        (0xDD, 4) => (Frstor, environment),
        (0xDD, 6) => (Fnsave, environment),
        (0xDD, 7) => (Fnstsw, Int16),
        (0xDF, 4) => (Fld, Bcd),
        (0xDF, 5) => (Fld, Int64),
        (0xDF, 6) => (Fstp, Bcd),
        (0xDF, 7) => (Fstp, Int64),
        _ => (Reserved, number),
    }
}

/// Includes the undocumented aliases of FCOM, FCOMP, FXCH and FSTP, which every x87 runs.
fn on_stack(row: u8, reg: usize, rm: usize) -> (Op, Form) {
    use Op::*;
    let op = match (0xD8 + row, reg, rm) {
        (0xD8, ..) | (0xDC, 2 | 3, _) => ARITHMETIC[reg],
        (0xDE, 2, _) => Fcomp,
        (0xDE, 3, 1) => Fcompp,
        (0xDE, 3, _) => Reserved,
        // Here an `Op` still reads "ST(0) op ST(i)", so DCh's FSUBR ST(i),ST is `Fsub`.
        (0xDC, ..) => return (ARITHMETIC[reg], Form::IntoStack),
        (0xDE, ..) => return (ARITHMETIC[reg], Form::IntoStackAndPop),
        (0xD9, 0, _) => Fld,
        (0xD9 | 0xDD | 0xDF, 1, _) => Fxch,
        (0xD9, 2, 0) => Fnop,
        (0xD9 | 0xDD | 0xDF, 3, _) | (0xDF, 2, _) => Fstp,
        (0xD9, 4, _) => [Fchs, Fabs, Reserved, Reserved, Ftst, Fxam, Reserved, Reserved][rm],
        (0xD9, 5, _) => [Fld1, Fldl2t, Fldl2e, Fldpi, Fldlg2, Fldln2, Fldz, Reserved][rm],
        (0xD9, 6, _) => [F2xm1, Fyl2x, Fptan, Fpatan, Fxtract, Fprem1, Fdecstp, Fincstp][rm],
        (0xD9, 7, _) => [Fprem, Fyl2xp1, Fsqrt, Fsincos, Frndint, Fscale, Fsin, Fcos][rm],
        (0xDA, 5, 1) => Fucompp,
        (0xDB, 4, 0 | 1 | 4) => Obsolete,
        (0xDB, 4, 2) => Fnclex,
        (0xDB, 4, 3) => Fninit,
        (0xDD, 0, _) => Ffree,
        (0xDD, 2, _) => Fst,
        (0xDD, 4, _) => Fucom,
        (0xDD, 5, _) => Fucomp,
        (0xDF, 0, _) => Ffreep,
        (0xDF, 4, 0) => return (Fnstsw, Form::Ax),
        _ => Reserved,
    };
    (op, Form::Stack)
}
