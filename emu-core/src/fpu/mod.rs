//! The i486's floating-point unit. No host floating point is used, so every host gives the same bits.

mod arithmetic;
mod environment;
mod escape;
mod real;
mod rounding;
mod transcendental;
mod transfer;

use bit_field::BitField;
use serde::{Deserialize, Serialize};

pub use self::escape::{Escape, Operand};

use self::escape::{Form, Op};
use self::real::{Class, Input, Real};
use self::transfer::{read_bits, write_bits};
use crate::FarPtr;

// The status word. Each exception's mask is the same bit of the control word.
const INVALID: u16 = 1 << 0;
const DENORMAL: u16 = 1 << 1;
const ZERO_DIVIDE: u16 = 1 << 2;
const OVERFLOW: u16 = 1 << 3;
const UNDERFLOW: u16 = 1 << 4;
const PRECISION: u16 = 1 << 5;
const EXCEPTIONS: u16 = INVALID | DENORMAL | ZERO_DIVIDE | OVERFLOW | UNDERFLOW | PRECISION;
const STACK_FAULT: u16 = 1 << 6;
const C0: u16 = 1 << 8;
const C1: u16 = 1 << 9;
const C2: u16 = 1 << 10;
const C3: u16 = 1 << 14;

/// Every exception masked, 64 bits of precision, rounding to nearest.
const INITIAL_CONTROL: u16 = 0x037F;

/// An unmasked exception ended the instruction, leaving the stack and memory as they were.
struct Unmasked;

type Outcome<T = ()> = Result<T, Unmasked>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fpu {
    registers: [Real; 8],
    /// A bit for each physical register that is not empty. The other tags follow from the contents.
    occupied: u8,
    top: u8,
    control: u16,
    /// Without TOP and the error summary.
    status: u16,
    /// The linear addresses and the opcode of the last instruction that was not a control instruction.
    instruction_pointer: u32,
    operand_pointer: u32,
    opcode: u16,
}

impl Default for Fpu {
    fn default() -> Self {
        Self {
            registers: Default::default(),
            occupied: 0,
            top: 0,
            control: INITIAL_CONTROL,
            status: 0,
            instruction_pointer: 0,
            operand_pointer: 0,
            opcode: 0,
        }
    }
}

impl Fpu {
    /// Runs the instruction at `instruction`. `operand` has the length that [`Escape::operand`] gives and
    /// holds the bytes at `data`, even for a store, which an unmasked exception may suppress.
    pub fn execute(&mut self, escape: Escape, operand: &mut [u8], instruction: FarPtr, data: FarPtr) {
        match escape.op {
            Op::Fninit => self.initialize(),
            Op::Fnclex => self.status &= !(EXCEPTIONS | STACK_FAULT),
            Op::Fldcw => self.set_control_word(read_bits(operand) as u16),
            Op::Fnstcw => write_bits(operand, self.control.into()),
            Op::Fnstsw => write_bits(operand, self.status_word().into()),
            Op::Fldenv => self.load_environment(escape.form, operand),
            Op::Fnstenv => self.store_environment(escape.form, operand),
            Op::Frstor => self.restore(escape.form, operand),
            Op::Fnsave => self.save(escape.form, operand),
            Op::Obsolete | Op::Reserved => {}
            _ => {
                self.instruction_pointer = instruction.linear();
                self.opcode = escape.opcode;
                if !matches!(escape.form, Form::Stack | Form::IntoStack | Form::IntoStackAndPop) {
                    self.operand_pointer = data.linear();
                }
                // An unmasked exception is already in the status word, where `error_pending` finds it.
                let (Ok(()) | Err(Unmasked)) = self.compute(escape, operand);
            }
        }
    }

    /// The FERR# pin: an unmasked exception has not been cleared.
    #[inline]
    pub fn error_pending(&self) -> bool {
        self.unmasked(self.status)
    }

    /// ST(0) to ST(7) in decimal, or `None` where a register is empty.
    pub fn stack(&self) -> [Option<String>; 8] {
        std::array::from_fn(|index| self.peek(index as u8).map(|real| real.to_string()))
    }

    /// An 80-bit number from memory, in decimal.
    pub fn describe(bytes: [u8; 10]) -> String {
        Real::from_bits(read_bits(&bytes)).to_string()
    }

    fn compute(&mut self, escape: Escape, operand: &mut [u8]) -> Outcome {
        use Op::*;
        let index = escape.register();
        self.status &= !match escape.op {
            Fnop => 0,
            Fprem | Fprem1 | Fsin | Fcos | Fsincos | Fptan => C1 | C2,
            _ => C1,
        };
        match escape.op {
            Fadd | Fmul | Fsub | Fsubr | Fdiv | Fdivr => self.arithmetic(escape, operand)?,
            Fcom | Fcomp | Fcompp | Ftst => self.compare(escape, operand, false)?,
            Fucom | Fucomp | Fucompp => self.compare(escape, operand, true)?,
            Fxam => self.examine(),
            Fld => self.load(escape, operand)?,
            Fst | Fstp => self.store(escape, operand)?,
            Fxch => self.exchange(index)?,
            Fchs => self.change_sign(|negative| !negative)?,
            Fabs => self.change_sign(|_| false)?,
            Fldz => self.push(Real::zero(false))?,
            Fld1 => self.push(Real::ONE)?,
            Fldpi => self.load_constant(transcendental::PI)?,
            Fldl2t => self.load_constant(transcendental::LOG2_10)?,
            Fldl2e => self.load_constant(transcendental::LOG2_E)?,
            Fldlg2 => self.load_constant(transcendental::LOG10_2)?,
            Fldln2 => self.load_constant(transcendental::LN_2)?,
            Fsqrt => self.unary(Self::square_root)?,
            Frndint => self.unary(Self::round_to_integer)?,
            Fscale => self.binary(1, 0, Self::scale)?,
            Fxtract => self.split(Self::extract)?,
            Fprem | Fprem1 => {
                self.binary(1, 0, |fpu, a, b| fpu.partial_remainder(a, b, escape.op == Fprem1))?
            }
            Fsin => self.unary(Self::sine)?,
            Fcos => self.unary(Self::cosine)?,
            Fsincos => self.split(Self::sine_and_cosine)?,
            Fptan => self.split(Self::partial_tangent)?,
            F2xm1 => self.unary(Self::power_of_two_minus_one)?,
            Fpatan => self.binary(1, 1, Self::partial_arctangent)?,
            Fyl2x => self.binary(1, 1, Self::y_log2_x)?,
            Fyl2xp1 => self.binary(1, 1, Self::y_log2_x_plus_one)?,
            Fincstp => self.top = self.physical(1) as u8,
            Fdecstp => self.top = self.physical(7) as u8,
            Ffree | Ffreep => self.free(index),
            _ => {}
        }
        (0..escape.pops()).for_each(|_| self.pop());
        Ok(())
    }

    #[inline]
    fn unmasked(&self, flags: u16) -> bool {
        flags & EXCEPTIONS & !self.control != 0
    }

    /// Records exceptions that come before a result, and ends the instruction if one is unmasked.
    fn raise(&mut self, flags: u16) -> Outcome {
        self.status |= flags;
        if self.unmasked(flags) { Err(Unmasked) } else { Ok(()) }
    }

    fn set_condition(&mut self, code: u16) {
        self.status = self.status & !(C0 | C1 | C2 | C3) | code;
    }

    /// Which register is ST(`index`).
    fn physical(&self, index: u8) -> usize {
        usize::from(self.top.wrapping_add(index) & 7)
    }

    fn peek(&self, index: u8) -> Option<Real> {
        self.occupied.get_bit(self.physical(index)).then(|| self.registers[self.physical(index)])
    }

    /// Reads ST(`index`), which is a stack underflow if it is empty.
    fn st(&mut self, index: u8) -> Outcome<Input> {
        if let Some(real) = self.peek(index) {
            return Ok(real.into());
        }
        self.raise(INVALID | STACK_FAULT)?;
        Ok(Input { real: Real::INDEFINITE, class: Class::Unsupported })
    }

    fn set(&mut self, index: u8, real: Real) {
        self.registers[self.physical(index)] = real;
        self.occupied.set_bit(self.physical(index), true);
    }

    fn free(&mut self, index: u8) {
        self.occupied.set_bit(self.physical(index), false);
    }

    fn is_full(&self) -> bool {
        self.peek(7).is_some()
    }

    fn stack_overflow(&mut self) -> Outcome<Real> {
        self.status |= STACK_FAULT | C1;
        self.invalid()
    }

    fn push(&mut self, real: Real) -> Outcome {
        let real = if self.is_full() { self.stack_overflow()? } else { real };
        self.push_unchecked(real);
        Ok(())
    }

    fn push_unchecked(&mut self, real: Real) {
        self.top = self.physical(7) as u8;
        self.set(0, real);
    }

    fn pop(&mut self) {
        self.free(0);
        self.top = self.physical(1) as u8;
    }
}
