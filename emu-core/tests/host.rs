//! The 32-bit forms and the 386's and 486's new instructions, against the CPU that runs the tests.
//!
//! Each case is assembled twice from one text: for the host by `asm!`, and for the guest by iced's assembler.
#![cfg(target_arch = "x86_64")]
#![allow(clippy::unwrap_used)]

mod support;

use std::arch::asm;

use emu_core::{Cpu, FarPtr, Flags, Memory, Model, Ram, Reg, Time};
use iced_x86::code_asm::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use support::{Board, step};

/// EAX, ECX, EDX, the arithmetic flags, and 16 bytes of memory with ESI pointing at their middle.
#[derive(Clone, Copy, Debug, PartialEq)]
struct State {
    eax: u32,
    ecx: u32,
    edx: u32,
    flags: u32,
    memory: [u32; 4],
}

struct Case {
    text: &'static str,
    host: fn(State) -> State,
    guest: fn(&mut CodeAssembler) -> Result<(), IcedError>,
    /// The flags that Intel defines, or `None` for a state in which the result itself is undefined.
    defined: fn(&State) -> Option<u32>,
}

macro_rules! case {
    ($text:expr, $defined:expr, $method:ident($($operand:expr),*)) => {
        Case {
            text: $text,
            guest: |assembler| assembler.$method($($operand),*),
            defined: $defined,
            host: |mut state| {
                let mut flags = u64::from(state.flags);
                // SAFETY: the instruction touches only the registers listed and the 16 bytes around RSI, and
                // only arithmetic flags are loaded. `defined` keeps it from faulting or reaching further.
                #[allow(unsafe_code)]
                unsafe {
                    asm!("push {flags}", "popfq", $text, "pushfq", "pop {flags}",
                        flags = inout(reg) flags, inout("eax") state.eax, inout("ecx") state.ecx,
                        inout("edx") state.edx, in("rsi") state.memory.as_mut_ptr().add(2));
                }
                State { flags: flags as u32, ..state }
            },
        }
    };
}

const ALL: u32 = Flags::ARITHMETIC;

fn all(_: &State) -> Option<u32> {
    Some(ALL)
}

fn logic(_: &State) -> Option<u32> {
    Some(ALL & !Flags::AF)
}

fn product(_: &State) -> Option<u32> {
    Some(Flags::CF | Flags::OF)
}

fn carry(_: &State) -> Option<u32> {
    Some(Flags::CF)
}

/// A bit number in ECX that stays within the memory.
fn near_bit(state: &State) -> Option<u32> {
    (-64..64).contains(&(state.ecx as i32)).then_some(Flags::CF)
}

fn zero(_: &State) -> Option<u32> {
    Some(Flags::ZF)
}

fn by_many(_: &State) -> Option<u32> {
    Some(ALL & !Flags::AF & !Flags::OF)
}

fn by_cl(state: &State) -> Option<u32> {
    Some(match state.ecx % 32 {
        0 => ALL,
        1 => ALL & !Flags::AF,
        _ => ALL & !Flags::AF & !Flags::OF,
    })
}

fn word_by_cl(state: &State) -> Option<u32> {
    by_cl(state).filter(|_| state.ecx % 32 < 16)
}

fn divides(state: &State) -> Option<u32> {
    (state.edx < state.ecx).then_some(0)
}

fn divides_signed(state: &State) -> Option<u32> {
    let quotient =
        (i64::from(state.edx as i32) << 32 | i64::from(state.eax)).checked_div((state.ecx as i32).into())?;
    i32::try_from(quotient).ok().map(|_| 0)
}

/// The register, immediate and memory forms of two-operand instructions.
macro_rules! forms {
    ($defined:expr; $($name:ident)*) => {
        vec![$(
            case!(concat!(stringify!($name), " eax, ecx"), $defined, $name(eax, ecx)),
            case!(concat!(stringify!($name), " edx, 0x12345678"), $defined, $name(edx, 0x1234_5678)),
            case!(concat!(stringify!($name), " ecx, -3"), $defined, $name(ecx, -3)),
            case!(concat!(stringify!($name), " [rsi+1], eax"), $defined, $name(dword_ptr(esi + 1), eax)),
            case!(concat!(stringify!($name), " dword ptr [rsi-4], -129"), $defined, $name(dword_ptr(si - 4), -129)),
        )*]
    };
}

macro_rules! shifts {
    ($($name:ident)*) => {
        vec![$(
            case!(concat!(stringify!($name), " eax, cl"), by_cl, $name(eax, cl)),
            case!(concat!(stringify!($name), " eax, 1"), logic, $name(eax, 1)),
            case!(concat!(stringify!($name), " edx, 31"), by_many, $name(edx, 31)),
            case!(concat!(stringify!($name), " dword ptr [rsi], cl"), by_cl, $name(dword_ptr(esi), cl)),
        )*]
    };
}

macro_rules! double_shifts {
    ($($name:ident)*) => {
        vec![$(
            case!(concat!(stringify!($name), " eax, edx, cl"), by_cl, $name(eax, edx, cl)),
            case!(concat!(stringify!($name), " ax, dx, cl"), word_by_cl, $name(ax, dx, cl)),
            case!(concat!(stringify!($name), " [rsi], edx, 13"), by_many, $name(dword_ptr(si), edx, 13)),
            case!(concat!(stringify!($name), " [rsi], dx, 1"), logic, $name(word_ptr(esi), dx, 1)),
        )*]
    };
}

macro_rules! bit_tests {
    ($($name:ident)*) => {
        vec![$(
            case!(concat!(stringify!($name), " eax, ecx"), carry, $name(eax, ecx)),
            case!(concat!(stringify!($name), " ax, cx"), carry, $name(ax, cx)),
            case!(concat!(stringify!($name), " dword ptr [rsi], 45"), carry, $name(dword_ptr(si), 45)),
            case!(concat!(stringify!($name), " [rsi], ecx"), near_bit, $name(dword_ptr(esi), ecx)),
            case!(concat!(stringify!($name), " [rsi], cx"), near_bit, $name(word_ptr(si), cx)),
        )*]
    };
}

macro_rules! one_operand {
    ($defined:expr; $register:ident, $pointer:ident $size:literal; $($name:ident)*) => {
        vec![$(
            case!(concat!(stringify!($name), " ", stringify!($register)), $defined, $name($register)),
            case!(concat!(stringify!($name), " ", $size, " ptr [rsi+2]"), $defined, $name($pointer(esi + 2))),
        )*]
    };
}

fn cases() -> Vec<Case> {
    let others = vec![
        case!("add eax, [rsi-8]", all, add(eax, dword_ptr(si - 8))),
        case!("sbb edx, [rsi+3]", all, sbb(edx, dword_ptr(esi + 3))),
        case!("mov eax, [rsi+4]", all, mov(eax, dword_ptr(esi + 4))),
        case!("imul eax, ecx", product, imul_2(eax, ecx)),
        case!("imul dx, [rsi]", product, imul_2(dx, word_ptr(si))),
        case!("imul eax, edx, -70000", product, imul_3(eax, edx, -70_000)),
        case!("imul eax, [rsi], -7", product, imul_3(eax, dword_ptr(esi), -7)),
        case!("div ecx", divides, div(ecx)),
        case!("idiv ecx", divides_signed, idiv(ecx)),
        case!("movzx eax, ch", all, movzx(eax, ch)),
        case!("movzx ax, byte ptr [rsi]", all, movzx(ax, byte_ptr(si))),
        case!("movzx edx, cx", all, movzx(edx, cx)),
        case!("movsx eax, cl", all, movsx(eax, cl)),
        case!("movsx dx, ah", all, movsx(dx, ah)),
        case!("movsx eax, word ptr [rsi+1]", all, movsx(eax, word_ptr(esi + 1))),
        case!("bsf eax, ecx", zero, bsf(eax, ecx)),
        case!("bsf ax, [rsi]", zero, bsf(ax, word_ptr(si))),
        case!("bsr eax, ecx", zero, bsr(eax, ecx)),
        case!("bsr ax, dx", zero, bsr(ax, dx)),
        case!("cwde", all, cwde()),
        case!("cdq", all, cdq()),
        case!("bswap ecx", all, bswap(ecx)),
        case!("xchg eax, edx", all, xchg(eax, edx)),
        case!("xchg [rsi], ecx", all, xchg(dword_ptr(si), ecx)),
        case!("xadd eax, ecx", all, xadd(eax, ecx)),
        case!("xadd dx, dx", all, xadd(dx, dx)),
        case!("xadd [rsi], ah", all, xadd(byte_ptr(esi), ah)),
        case!("cmpxchg ecx, edx", all, cmpxchg(ecx, edx)),
        case!("cmpxchg [rsi], dl", all, cmpxchg(byte_ptr(si), dl)),
        case!("lea eax, [ecx+edx*8-5]", all, lea(eax, ecx + edx * 8 - 5)),
        case!("lea ax, [edx*4+0x10001]", all, lea(ax, edx * 4 + 0x1_0001)),
    ];
    [
        forms!(all; add adc sub sbb cmp mov),
        forms!(logic; and or xor test),
        shifts!(shl shr sar rol ror rcl rcr),
        double_shifts!(shld shrd),
        bit_tests!(bt bts btr btc),
        one_operand!(all; ecx, dword_ptr "dword"; inc dec neg not),
        one_operand!(product; ecx, dword_ptr "dword"; mul imul),
        one_operand!(all; dh, byte_ptr "byte"; seto setno setb setae sete setne setbe seta sets setns setp setnp setl setge setle setg),
        others,
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn guest(ram: &mut Ram, state: State, stepped: bool) -> State {
    const DATA: FarPtr = FarPtr::new(0, 0x2000);
    let mut cpu = Cpu::new(Model::I486DX2_50);
    let registers = &mut cpu.registers;
    registers.set_dword(Reg::Ax, state.eax);
    registers.set_dword(Reg::Cx, state.ecx);
    registers.set_dword(Reg::Dx, state.edx);
    registers.set_si(DATA.offset + 8);
    registers.flags = Flags::from(state.flags);
    let cells = [0, 4, 8, 12].map(|offset| DATA.plus(offset));
    cells.iter().zip(state.memory).for_each(|(&at, value)| ram.write_u32(at, value));
    match stepped {
        true => step(&mut cpu, ram, &mut Board::default()),
        false => cpu.run(ram, &mut Board::default(), Time::from_millis(1), None),
    };
    let [a, c, d] = [Reg::Ax, Reg::Cx, Reg::Dx].map(|reg| cpu.registers.dword(reg));
    State {
        eax: a,
        ecx: c,
        edx: d,
        flags: cpu.registers.flags.bits(),
        memory: cells.map(|at| ram.read_u32(at)),
    }
}

fn states() -> impl Strategy<Value = State> {
    let value = || {
        let edges =
            prop::sample::select(vec![0, 1, 0x7FFF, 0x8000, 0xFFFF, 0x7FFF_FFFF, 0x8000_0000, u32::MAX]);
        prop_oneof![any::<u32>(), edges, (-64..64).prop_map(|small: i32| small as u32)]
    };
    (value(), value(), value(), any::<u32>(), [value(), value(), value(), value()])
        .prop_map(|(a, c, d, flags, memory)| State { eax: a, ecx: c, edx: d, flags: flags & ALL, memory })
}

#[test]
fn results_and_defined_flags_match_the_host() {
    let ram = std::cell::RefCell::new(Ram::new());
    for case in cases() {
        let mut assembler = CodeAssembler::new(16).unwrap();
        (case.guest)(&mut assembler).unwrap();
        assembler.hlt().unwrap();
        ram.borrow_mut().burn(0, &assembler.assemble(0).unwrap());
        let config = Config { cases: 400, failure_persistence: None, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let states = states().prop_filter_map("undefined", |state| Some((state, (case.defined)(&state)?)));
        let outcome = runner.run(&states, |(state, defined)| {
            let masked = |state: State| State { flags: state.flags & defined, ..state };
            for stepped in [false, true] {
                prop_assert_eq!(
                    masked(guest(&mut ram.borrow_mut(), state, stepped)),
                    masked((case.host)(state))
                );
            }
            Ok(())
        });
        assert!(outcome.is_ok(), "{}: {outcome:08X?}", case.text);
    }
}
