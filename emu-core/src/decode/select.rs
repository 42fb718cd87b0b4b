//! Chooses the handlers compiled for an instruction's width and operand forms.

use std::marker::PhantomData;

use iced_x86::{Mnemonic, OpKind, Register as Iced};

use super::{Decoded, Special};
use crate::Model;
use crate::access::Path;
use crate::exec::Exec;
use crate::instructions::{
    Binary, Unary, arithmetic, bits, branch, decimal, escape, flag, interrupt, multiply, port, shift, stack,
    string, system, transfer,
};
use crate::op::{Fault, Handlers, Instruction, Kind, Op, Step, full};
use crate::operand::{Any, Destination, Immediate, Mem, Register, SegmentRegister, Source};
use crate::width::Width;

/// Evaluates `$body` with `$w` standing for the width of `$bytes` bytes.
macro_rules! sized {
    ($bytes:expr, $w:ident => $body:expr) => {
        match $bytes {
            1 => {
                type $w = u8;
                $body
            }
            bytes => wide!(bytes == 4, $w => $body),
        }
    };
}

/// The same for a word or a doubleword.
macro_rules! wide {
    ($dword:expr, $w:ident => $body:expr) => {
        if $dword {
            type $w = u32;
            $body
        } else {
            type $w = u16;
            $body
        }
    };
}

pub(crate) fn select(d: &Decoded, model: Model) -> Handlers {
    use Mnemonic as M;
    let o32 = d.prefixes.operand32;
    match d.special {
        Some(Special::Fault(Fault::INVALID_OPCODE)) => return full!(interrupt::invalid),
        Some(Special::Fault(_)) => return full!(interrupt::overrun),
        Some(Special::Service) => return full!(system::service),
        Some(Special::Escape(_)) => return full!(escape::escape),
        Some(Special::Ignored) => return Handlers::of::<transfer::Nop>(),
        None => {}
    }
    if d.instruction.is_string_instruction() {
        return select_string(d);
    }
    if let Some(handlers) = select_branch(d).or_else(|| select_arithmetic(d, model)) {
        return handlers;
    }
    let in_operand = |index: u32, test: fn(Iced) -> bool| {
        d.instruction.op_kind(index) == OpKind::Register && test(d.instruction.op_register(index))
    };
    let either = |test: fn(Iced) -> bool| in_operand(0, test) || in_operand(1, test);
    let to_segment = in_operand(0, Iced::is_segment_register);
    match d.instruction.mnemonic() {
        M::Mov if d.loads(Iced::CS) => full!(branch::mov_cs),
        M::Pop if d.loads(Iced::CS) => full!(branch::pop_cs),
        M::Mov if to_segment => Handlers::of::<transfer::MovToSegment>(),
        M::Mov if either(Iced::is_segment_register) => {
            wide!(d.size(0) == 4, W => two::<transfer::Mov, W, Any<0>, SegmentRegister>())
        }
        M::Mov if in_operand(0, Iced::is_cr) => full!(system::mov_to_control),
        M::Mov if in_operand(1, Iced::is_cr) => full!(system::mov_from_control),
        M::Mov if in_operand(0, |it| !it.is_gpr()) => full!(system::mov_to_debug),
        M::Mov if in_operand(1, |it| !it.is_gpr()) => full!(system::mov_from_debug),
        M::Mov => binary::<transfer::Mov>(d),
        M::Movzx if d.size(1) == 1 => wide!(o32, W => into_register::<transfer::Extend<u8, false>, W>(d)),
        M::Movzx => wide!(o32, W => into_register::<transfer::Extend<u16, false>, W>(d)),
        M::Movsx if d.size(1) == 1 => wide!(o32, W => into_register::<transfer::Extend<u8, true>, W>(d)),
        M::Movsx => wide!(o32, W => into_register::<transfer::Extend<u16, true>, W>(d)),
        M::Xchg => sized!(d.size(0), W => one::<transfer::Xchg, W, Any<0>>()),
        M::Xadd => sized!(d.size(0), W => full!(arithmetic::xadd::<W>)),
        M::Cmpxchg => sized!(d.size(0), W => full!(arithmetic::cmpxchg::<W>)),
        M::Bswap => wide!(o32, W => full!(transfer::bswap::<W>)),
        M::Lea => wide!(o32, W => wide!(d.prefixes.address32, A => Handlers::of::<transfer::Lea<W, A>>())),
        M::Les => wide!(o32, W => Handlers::of::<transfer::LoadPointer<W, 0>>()),
        M::Lss => wide!(o32, W => Handlers::of::<transfer::LoadPointer<W, 2>>()),
        M::Lds => wide!(o32, W => Handlers::of::<transfer::LoadPointer<W, 3>>()),
        M::Lfs => wide!(o32, W => Handlers::of::<transfer::LoadPointer<W, 4>>()),
        M::Lgs => wide!(o32, W => Handlers::of::<transfer::LoadPointer<W, 5>>()),
        M::Xlatb => wide!(d.prefixes.address32, A => Handlers::of::<transfer::Xlat<A>>()),
        M::Cbw => Handlers::of::<transfer::Widen<u8, u16>>(),
        M::Cwde => Handlers::of::<transfer::Widen<u16, u32>>(),
        M::Cwd | M::Cdq => wide!(o32, W => Handlers::of::<transfer::Cwd<W>>()),
        M::Nop => Handlers::of::<transfer::Nop>(),

        M::Push if to_segment => wide!(o32, W => Handlers::of::<stack::Push<W, SegmentRegister>>()),
        M::Push if model.chip.is_808x() && in_operand(0, |it| it == Iced::SP) => full!(stack::push_sp_808x),
        M::Push => wide!(o32, W => match d.operands.kinds[0] {
            Kind::Register => Handlers::of::<stack::Push<W, Register<0>>>(),
            Kind::Immediate => Handlers::of::<stack::Push<W, Immediate>>(),
            Kind::Memory => Handlers::of::<stack::Push<W, Any<0>>>(),
        }),
        M::Pop if to_segment => wide!(o32, W => Handlers::of::<stack::PopSegment<W>>()),
        M::Pop => wide!(o32, W => unary_of::<stack::Pop, W>(d)),
        M::Pusha | M::Pushad => wide!(o32, W => Handlers::of::<stack::Pusha<W>>()),
        M::Popa | M::Popad => wide!(o32, W => Handlers::of::<stack::Popa<W>>()),
        M::Enter => wide!(o32, W => Handlers::of::<stack::Enter<W>>()),
        M::Leave => wide!(o32, W => Handlers::of::<stack::Leave<W>>()),

        M::Pushf | M::Pushfd => wide!(o32, W => Handlers::of::<flag::Pushf<W>>()),
        M::Popf | M::Popfd => wide!(o32, W => Handlers::of::<flag::Popf<W>>()),
        M::Lahf => Handlers::of::<flag::Lahf>(),
        M::Sahf => Handlers::of::<flag::Sahf>(),
        M::Salc => full!(flag::salc),
        M::Clc => Handlers::of::<flag::SetCarry<false>>(),
        M::Stc => Handlers::of::<flag::SetCarry<true>>(),
        M::Cmc => Handlers::of::<flag::Cmc>(),
        M::Cld => Handlers::of::<flag::SetDirection<false>>(),
        M::Std => Handlers::of::<flag::SetDirection<true>>(),
        M::Cli => Handlers::of::<flag::SetInterrupt<false>>(),
        M::Sti => Handlers::of::<flag::SetInterrupt<true>>(),
        _ if d.opcode == 0x0F && d.instruction.condition_code() != iced_x86::ConditionCode::None => {
            select_setcc(d)
        }

        M::In => sized!(d.size(0), W => full!(port::input::<W>)),
        M::Out => sized!(d.size(1), W => full!(port::output::<W>)),

        M::Int => full!(interrupt::int),
        M::Int1 => full!(interrupt::fixed::<1>),
        M::Int3 => full!(interrupt::fixed::<3>),
        M::Into => full!(interrupt::into),
        M::Iret | M::Iretd => wide!(o32, W => Handlers::of::<interrupt::Iret<W>>()),
        M::Bound => wide!(o32, W => full!(interrupt::bound::<W>)),

        M::Hlt => full!(system::hlt),
        M::Wait => full!(escape::wait),
        M::Smsw => wide!(d.size(0) == 4, W => full!(system::smsw::<W>)),
        M::Lmsw => full!(system::lmsw),
        M::Clts => full!(system::clts),
        M::Sgdt => wide!(o32, W => full!(system::store_table::<W, false>)),
        M::Sidt => wide!(o32, W => full!(system::store_table::<W, true>)),
        M::Lgdt => wide!(o32, W => full!(system::load_table::<W, false>)),
        M::Lidt => wide!(o32, W => full!(system::load_table::<W, true>)),
        M::Invd | M::Wbinvd | M::Invlpg => Handlers::of::<transfer::Nop>(),
        // What is left exists only in protected mode.
        _ => full!(interrupt::invalid),
    }
}

fn select_arithmetic(d: &Decoded, model: Model) -> Option<Handlers> {
    use Mnemonic as M;
    use arithmetic::{Alu, Compare};
    use shift::Shift;
    let o32 = d.prefixes.operand32;
    Some(match d.instruction.mnemonic() {
        M::Add => binary::<Alu<arithmetic::Add>>(d),
        M::Adc => binary::<Alu<arithmetic::Adc>>(d),
        M::Sub => binary::<Alu<arithmetic::Sub>>(d),
        M::Sbb => binary::<Alu<arithmetic::Sbb>>(d),
        M::And => binary::<Alu<arithmetic::And>>(d),
        M::Or => binary::<Alu<arithmetic::Or>>(d),
        M::Xor => binary::<Alu<arithmetic::Xor>>(d),
        M::Cmp => binary::<Compare<arithmetic::Sub>>(d),
        M::Test => binary::<Compare<arithmetic::And>>(d),
        M::Inc => unary::<arithmetic::Inc>(d),
        M::Dec => unary::<arithmetic::Dec>(d),
        M::Neg => unary::<arithmetic::Neg>(d),
        M::Not => unary::<arithmetic::Not>(d),

        M::Mul => sized!(d.size(0), W => one::<multiply::Mul<false>, W, Any<0>>()),
        M::Imul => match d.instruction.op_count() {
            1 => sized!(d.size(0), W => one::<multiply::Mul<true>, W, Any<0>>()),
            2 => wide!(o32, W => Handlers::of::<multiply::Imul<W, Register<0>, Any<1>>>()),
            _ => wide!(o32, W => Handlers::of::<multiply::Imul<W, Any<1>, Immediate>>()),
        },
        M::Div => sized!(d.size(0), W => one::<multiply::Div, W, Any<0>>()),
        M::Idiv => sized!(d.size(0), W => one::<multiply::Idiv, W, Any<0>>()),

        M::Daa => full!(decimal::adjust_packed::<false>),
        M::Das => full!(decimal::adjust_packed::<true>),
        M::Aaa => full!(decimal::adjust_unpacked::<false>),
        M::Aas => full!(decimal::adjust_unpacked::<true>),
        M::Aam => full!(decimal::aam),
        M::Aad => full!(decimal::aad),

        M::Rol => shifted::<Shift<shift::Rol>>(d),
        M::Ror => shifted::<Shift<shift::Ror>>(d),
        M::Rcl => shifted::<Shift<shift::Rcl>>(d),
        M::Rcr => shifted::<Shift<shift::Rcr>>(d),
        M::Sal if model.chip.is_808x() => any_form::<Shift<shift::SetMo>>(d),
        M::Shl | M::Sal => shifted::<Shift<shift::Shl>>(d),
        M::Shr => shifted::<Shift<shift::Shr>>(d),
        M::Sar => shifted::<Shift<shift::Sar>>(d),
        M::Shld | M::Shrd => {
            let (left, by_cl) =
                (d.instruction.mnemonic() == M::Shld, d.instruction.op2_kind() == OpKind::Register);
            wide!(o32, W => match (left, by_cl) {
                (true, true) => Handlers::of::<shift::Double<W, true, true>>(),
                (true, false) => Handlers::of::<shift::Double<W, true, false>>(),
                (false, true) => Handlers::of::<shift::Double<W, false, true>>(),
                (false, false) => Handlers::of::<shift::Double<W, false, false>>(),
            })
        }

        M::Bt => wide!(o32, W => full!(bits::test::<W, bits::Keep>)),
        M::Bts => wide!(o32, W => full!(bits::test::<W, bits::Set>)),
        M::Btr => wide!(o32, W => full!(bits::test::<W, bits::Reset>)),
        M::Btc => wide!(o32, W => full!(bits::test::<W, bits::Complement>)),
        M::Bsf => wide!(o32, W => full!(bits::scan::<W, true>)),
        M::Bsr => wide!(o32, W => full!(bits::scan::<W, false>)),
        _ => return None,
    })
}

/// Evaluates `$body` with the constant `$code` standing for the instruction's condition, as it is encoded.
macro_rules! conditional {
    ($d:expr, $code:ident => $body:expr) => {
        conditional!($d, $code => $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14)
    };
    ($d:expr, $code:ident => $body:expr; $($value:literal)*) => {
        // iced numbers the conditions from 1.
        match $d.instruction.condition_code() as u8 - 1 {
            $($value => {
                const $code: u8 = $value;
                $body
            })*
            _ => {
                const $code: u8 = 15;
                $body
            }
        }
    };
}

fn select_setcc(d: &Decoded) -> Handlers {
    conditional!(d, CODE => full!(flag::setcc::<CODE>))
}

fn select_branch(d: &Decoded) -> Option<Handlers> {
    use Mnemonic as M;
    use branch::{Call, CallFar, Jmp, JmpFar, Loop, Pointed, Written};
    let (instruction, o32, a32) = (&d.instruction, d.prefixes.operand32, d.prefixes.address32);
    let direct = d.operands.kinds[0] == Kind::Immediate;
    Some(match instruction.mnemonic() {
        _ if instruction.is_jcc_short_or_near() => {
            conditional!(d, CODE => Handlers::of::<branch::Jcc<CODE>>())
        }
        M::Loop => wide!(a32, A => Handlers::of::<Loop<A, { branch::ALWAYS }>>()),
        M::Loope => wide!(a32, A => Handlers::of::<Loop<A, { branch::EQUAL }>>()),
        M::Loopne => wide!(a32, A => Handlers::of::<Loop<A, { branch::NOT_EQUAL }>>()),
        M::Jcxz | M::Jecxz => wide!(a32, A => Handlers::of::<branch::Jcxz<A>>()),
        _ if instruction.is_jmp_far() => wide!(o32, W => Handlers::of::<JmpFar<W, Written>>()),
        _ if instruction.is_jmp_far_indirect() => wide!(o32, W => Handlers::of::<JmpFar<W, Pointed>>()),
        _ if instruction.is_call_far() => wide!(o32, W => Handlers::of::<CallFar<W, Written>>()),
        _ if instruction.is_call_far_indirect() => wide!(o32, W => Handlers::of::<CallFar<W, Pointed>>()),
        M::Jmp if direct => wide!(o32, W => Handlers::of::<Jmp<W, Immediate>>()),
        M::Jmp => wide!(o32, W => Handlers::of::<Jmp<W, Any<0>>>()),
        M::Call if direct => wide!(o32, W => Handlers::of::<Call<W, Immediate>>()),
        M::Call => wide!(o32, W => Handlers::of::<Call<W, Any<0>>>()),
        M::Ret => wide!(o32, W => Handlers::of::<branch::Ret<W, false>>()),
        M::Retf => wide!(o32, W => Handlers::of::<branch::Ret<W, true>>()),
        _ => return None,
    })
}

fn select_string(d: &Decoded) -> Handlers {
    fn of<E: string::Element>(d: &Decoded) -> Handlers {
        sized!(d.instruction.memory_size().size(), W => wide!(d.prefixes.address32, A => match d.prefixes.repeat {
            Some(_) => full!(string::repeat::<E, W, A>),
            None => Handlers::of::<string::Once<E, W, A>>(),
        }))
    }
    match d.opcode & !1 {
        0x6C => of::<string::Ins>(d),
        0x6E => of::<string::Outs>(d),
        0xA4 => of::<string::Movs>(d),
        0xA6 => of::<string::Cmps>(d),
        0xAA => of::<string::Stos>(d),
        0xAC => of::<string::Lods>(d),
        _ => of::<string::Scas>(d),
    }
}

fn one<U: Unary, W: Width, D: Destination>() -> Handlers {
    struct Form<U, W, D>(PhantomData<(U, W, D)>);
    impl<U: Unary, W: Width, D: Destination> Instruction for Form<U, W, D> {
        #[inline(always)]
        fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
            U::execute::<W, D, P>(x, op)
        }
    }
    Handlers::of::<Form<U, W, D>>()
}

fn two<B: Binary, W: Width, D: Destination, S: Source>() -> Handlers {
    struct Form<B, W, D, S>(PhantomData<(B, W, D, S)>);
    impl<B: Binary, W: Width, D: Destination, S: Source> Instruction for Form<B, W, D, S> {
        #[inline(always)]
        fn execute<P: Path>(x: &mut Exec<'_>, op: &Op) -> Step {
            B::execute::<W, D, S, P>(x, op)
        }
    }
    Handlers::of::<Form<B, W, D, S>>()
}

fn unary<U: Unary>(d: &Decoded) -> Handlers {
    sized!(d.size(0), W => unary_of::<U, W>(d))
}

fn unary_of<U: Unary, W: Width>(d: &Decoded) -> Handlers {
    match d.operands.kinds[0] {
        Kind::Register => one::<U, W, Register<0>>(),
        _ => one::<U, W, Any<0>>(),
    }
}

fn binary<B: Binary>(d: &Decoded) -> Handlers {
    sized!(d.size(0), W => match (d.operands.kinds, d.operands.address32) {
        ([Kind::Register, Kind::Immediate], _) => two::<B, W, Register<0>, Immediate>(),
        ([Kind::Register, _], _) => into_register::<B, W>(d),
        ([_, Kind::Register], false) => two::<B, W, Mem<u16>, Register<1>>(),
        (_, false) => two::<B, W, Mem<u16>, Immediate>(),
        (_, true) => two::<B, W, Mem<u32>, Any<1>>(),
    })
}

fn into_register<B: Binary, W: Width>(d: &Decoded) -> Handlers {
    match d.operands.kinds[1] {
        Kind::Register => two::<B, W, Register<0>, Register<1>>(),
        _ => wide!(d.operands.address32, A => two::<B, W, Register<0>, Mem<A>>()),
    }
}

fn shifted<B: Binary>(d: &Decoded) -> Handlers {
    match d.operands.kinds {
        [Kind::Register, Kind::Immediate] => sized!(d.size(0), W => two::<B, W, Register<0>, Immediate>()),
        [Kind::Register, _] => sized!(d.size(0), W => two::<B, W, Register<0>, Register<1>>()),
        _ => any_form::<B>(d),
    }
}

fn any_form<B: Binary>(d: &Decoded) -> Handlers {
    sized!(d.size(0), W => two::<B, W, Any<0>, Any<1>>())
}
