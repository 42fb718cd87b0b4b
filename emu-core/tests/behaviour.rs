//! What single-instruction captures cannot show: traps, shadows, prefetching, the cache, and each chip's identity.
#![allow(clippy::unwrap_used)]

mod support;

use emu_core::{Cpu, Exit, FarPtr, Flags, Memory, Model, Page, Ram, Reg, Time, service_trap};
use iced_x86::code_asm::*;
use support::{Board, step};

const CODE: FarPtr = FarPtr::new(0x1000, 0);
/// Vector n leads to a HLT at this segment and offset n.
const HANDLERS: u16 = 0x2000;
const MODELS: [Model; 5] = [Model::XT, Model::I286_12, Model::I386SX_20, Model::I386DX_33, Model::I486DX2_50];
const I486: Model = Model::I486DX2_50;

type Assembled = Result<(), IcedError>;

struct Bench {
    cpu: Cpu,
    ram: Ram,
    board: Board,
}

impl Bench {
    fn new(model: Model, code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Self {
        let mut a = CodeAssembler::new(16).unwrap();
        code(&mut a).and_then(|()| a.hlt()).unwrap();
        let (mut cpu, mut ram) = (Cpu::new(model), Ram::new());
        ram.write_bytes(CODE, &a.assemble(0).unwrap());
        ram.write_bytes(FarPtr::new(HANDLERS, 0), &[0xF4; 256]);
        (0..=255)
            .for_each(|number| ram.write_far(FarPtr::vector(number), FarPtr::new(HANDLERS, number.into())));
        cpu.registers.set_cs_ip(CODE);
        cpu.registers.set_ds(CODE.segment);
        cpu.registers.set_es(0x4000);
        cpu.registers.set_ss(0x3000);
        cpu.registers.set_sp(0x100);
        Self { cpu, ram, board: Board::default() }
    }

    /// Runs to a HLT, both through the cache and step by step, which must agree.
    fn run(mut self) -> Self {
        let (mut cpu, mut ram, mut board) = (self.cpu.clone(), self.ram.clone(), self.board.clone());
        while !cpu.is_halted() {
            assert_eq!(step(&mut cpu, &mut ram, &mut board), Exit::Deadline);
            assert!(cpu.now < Time::from_secs(1));
        }
        self.cpu.run(&mut self.ram, &mut self.board, cpu.now, None);
        assert_eq!(self.cpu, cpu);
        self
    }

    fn with_irq_at(mut self, time: Time) -> Self {
        self.board.timer = Some((time, Time::from_secs(1)));
        self
    }

    /// The vector that was entered, and the offset that it would return to.
    fn entered(&mut self) -> Option<(u16, u16)> {
        let r = self.cpu.registers;
        (r.cs() == HANDLERS).then(|| (r.ip - 1, self.ram.read_u16(r.ss_sp())))
    }
}

fn ax_after(model: Model, code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> u16 {
    Bench::new(model, code).run().cpu.registers.ax()
}

fn entered(model: Model, code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Option<(u16, u16)> {
    Bench::new(model, code).run().entered()
}

/// Eight bytes.
fn set_trap_flag(a: &mut CodeAssembler) -> Assembled {
    a.mov(bx, ss)?;
    a.mov(ax, Flags::TF)?;
    a.push(ax)?;
    a.nop()?;
    a.popf()
}

#[test]
fn the_trap_comes_after_the_instruction_that_follows_popf() {
    assert_eq!(entered(I486, |a| set_trap_flag(a).and_then(|()| a.db(&[0x90, 0x90]))), Some((1, 9)));
}

#[test]
fn a_load_of_ss_holds_off_the_trap_for_one_instruction() {
    let code = |a: &mut CodeAssembler| {
        set_trap_flag(a).and_then(|()| a.mov(ss, bx)).and_then(|()| a.db(&[0x90, 0x90]))
    };
    assert_eq!(entered(I486, code), Some((1, 11)));
}

#[test]
fn sti_and_loads_of_ss_hold_off_an_irq() {
    let irq = |code: &[u8]| Bench::new(I486, |a| a.db(code)).with_irq_at(Time::ZERO).run().entered();
    assert_eq!(irq(&[0xFB, 0x90, 0x90]), Some((8, 2)));
    // STI; CLI lets nothing in.
    assert_eq!(irq(&[0xFB, 0xFA, 0x90]), None);
    // PUSH SS; STI; POP SS
    assert_eq!(irq(&[0x16, 0xFB, 0x17, 0x90, 0x90]), Some((8, 4)));
}

#[test]
fn rep_is_interrupted_between_repetitions_and_returns_to_its_prefix() {
    let code = |a: &mut CodeAssembler| a.sti().and_then(|()| a.mov(cx, 1000)).and_then(|()| a.rep().stosb());
    let mut bench = Bench::new(I486, code).with_irq_at(Time::from_micros(30)).run();
    assert_eq!(bench.entered(), Some((8, 4)));
    let r = bench.cpu.registers;
    assert!(r.cx() > 0 && r.di() > 0 && r.cx() + r.di() == 1000);
}

#[test]
fn an_overlapping_rep_movs_spreads_its_first_bytes() {
    let mut bench = Bench::new(I486, |a| {
        a.push(es)?;
        a.pop(ds)?;
        a.mov(word_ptr(0), 0x2211)?;
        a.mov(di, 2)?;
        a.mov(cx, 500)?;
        a.rep().movsb()
    })
    .run();
    assert_eq!(bench.ram.read_u32(FarPtr::new(0x4000, 500)), 0x2211);
}

/// MOV BYTE [CS:n+1], 1; then `between`; then n: MOV AL, 0.
fn patched(model: Model, between: &[u8]) -> u16 {
    ax_after(model, |a| {
        a.mov(byte_ptr(7 + between.len() as u32).cs(), 1)?;
        between.iter().try_for_each(|&byte| a.db(&[byte]))?;
        a.mov(al, 0)
    })
}

#[test]
fn a_patch_to_prefetched_code_is_seen_only_after_a_jump() {
    for model in MODELS {
        assert_eq!((patched(model, &[]), patched(model, &[0xEB, 0x00])), (0, 1), "{:?}", model.chip);
    }
}

#[test]
fn each_chip_has_its_own_length_of_queue() {
    let reach = |model: Model| (0..40).find(|&nops| patched(model, &vec![0x90; nops]) == 1).unwrap() + 1;
    assert_eq!(MODELS.map(reach), [4, 6, 16, 16, 26]);
}

#[test]
fn a_loop_sees_its_own_immediates_displacements_and_opcodes_change() {
    // ADD AX, 0 at offset 3, whose immediate grows each round.
    let grown =
        ax_after(I486, |a| a.mov(cx, 10).and_then(|()| a.db(&[0x05, 0, 0, 0xFF, 0x06, 4, 0, 0xE2, 0xF7])));
    assert_eq!(grown, 45);
    // LEA AX, [BX+0], likewise.
    let moved =
        ax_after(I486, |a| a.mov(cx, 10).and_then(|()| a.db(&[0x8D, 0x47, 0, 0xFE, 0x06, 5, 0, 0xE2, 0xF7])));
    assert_eq!(moved, 9);
    // INC AX, which turns into DEC AX and back.
    let flipped =
        ax_after(I486, |a| a.mov(cx, 11).and_then(|()| a.db(&[0x40, 0x80, 0x36, 3, 0, 0x08, 0xE2, 0xF8])));
    assert_eq!(flipped, 1);
}

/// As Borland's int86() does.
#[test]
fn code_written_on_the_stack_runs_as_written_each_time() {
    let sum = ax_after(I486, |a| {
        for addend in [3, 40, 500] {
            // ADD AX, addend; RETF
            a.push(0xCB00_u16 as i16 as i32 | addend >> 8)?;
            a.push(((addend & 0xFF) << 8 | 0x05) as i16 as i32)?;
            a.call_far(0x3000, 0xFC)?;
            a.add(sp, 4)?;
        }
        Ok(())
    });
    assert_eq!(sum, 543);
}

#[test]
fn flags_tell_the_chips_apart_as_intels_detection_expects() {
    let top_bits = |value: u32| {
        MODELS.map(|model| {
            ax_after(model, |a| a.mov(ax, value).and_then(|()| a.db(&[0x50, 0x9D, 0x9C, 0x58]))) >> 12
        })
    };
    assert_eq!((top_bits(0), top_bits(0xF000)), ([15, 0, 0, 0, 0], [15, 0, 7, 7, 7]));
    let high_half = |model: Model| {
        ax_after(model, |a| {
            a.mov(eax, 0x0024_0000)?;
            a.push(eax)?;
            a.popfd()?;
            a.pushfd()?;
            a.pop(eax)?;
            a.shr(eax, 16)
        })
    };
    // AC but not ID: a 486 from before CPUID.
    assert_eq!([Model::I386DX_33, I486].map(high_half), [0, 4]);
}

#[test]
fn only_the_386dx_can_clear_et() {
    let cleared =
        |a: &mut CodeAssembler| a.xor(eax, eax).and_then(|()| a.mov(cr0, eax)).and_then(|()| a.mov(eax, cr0));
    assert_eq!([Model::I386SX_20, Model::I386DX_33].map(|model| ax_after(model, cleared) & 0x10), [0x10, 0]);
}

#[test]
fn each_chip_refuses_what_came_after_it() {
    let refused =
        |code: &'static [u8]| [1, 2, 3, 4].map(|at| entered(MODELS[at], |a| a.db(code)) == Some((6, 0)));
    // MOVZX, BSWAP, CPUID, and ARPL, which needs protected mode
    assert_eq!(refused(&[0x0F, 0xB6, 0xC0]), [true, false, false, false]);
    assert_eq!(refused(&[0x66, 0x0F, 0xC8]), [true, true, true, false]);
    assert_eq!(refused(&[0x0F, 0xA2]), [true; 4]);
    assert_eq!(refused(&[0x63, 0xC0]), [true; 4]);
    // LOCK on an instruction that cannot take it
    assert_eq!(refused(&[0xF0, 0x90]), [false, true, true, true]);
}

#[test]
fn an_access_past_64_kib_faults_and_names_its_instruction() {
    assert_eq!(entered(I486, |a| a.nop().and_then(|()| a.mov(ax, word_ptr(0xFFFF)))), Some((13, 1)));
    assert_eq!(entered(I486, |a| a.mov(ax, word_ptr(bp - 1))), Some((12, 0)));
    assert_eq!(entered(I486, |a| a.mov(al, byte_ptr(eax + 0x1_0000))), Some((13, 0)));
    assert_eq!(entered(Model::XT, |a| a.mov(ax, word_ptr(0xFFFF))), None);
}

#[test]
fn nested_enter_copies_the_frame_pointers_and_leave_undoes_it() {
    let mut bench = Bench::new(Model::I286_12, |a| {
        a.mov(bp, 0x1234)?;
        a.enter(2, 1)?;
        a.enter(6, 2)
    })
    .run();
    let stack: Vec<u16> =
        (0xF4..0x100).step_by(2).map(|at| bench.ram.read_u16(FarPtr::new(0x3000, at))).collect();
    assert_eq!(stack, [0xF8, 0xFE, 0xFE, 0, 0xFE, 0x1234]);
    assert_eq!((bench.cpu.registers.bp(), bench.cpu.registers.sp()), (0xF8, 0xEE));
    let r = Bench::new(I486, |a| a.mov(bp, 7).and_then(|()| a.enter(40, 0)).and_then(|()| a.leave()))
        .run()
        .cpu
        .registers;
    assert_eq!((r.bp(), r.sp()), (7, 0x100));
}

#[test]
fn doubleword_stack_string_and_pointer_instructions_move_four_bytes() {
    let r = Bench::new(I486, |a| {
        a.mov(eax, 0x1122_3344)?;
        a.mov(ecx, 3)?;
        a.rep().stosd()?;
        a.pushad()?;
        a.xor(eax, eax)?;
        a.popad()?;
        a.lfs(ebx, fword_ptr(2).es())?;
        a.push(dword_ptr(8).es())?;
        a.pop(edx)?;
        // CALL rel32 to the next instruction, which pops what it pushed.
        a.db(&[0x66, 0xE8, 0, 0, 0, 0])?;
        a.pop(esi)
    })
    .run()
    .cpu
    .registers;
    assert_eq!([Reg::Ax, Reg::Bx, Reg::Dx].map(|reg| r.dword(reg)), [0x1122_3344, 0x3344_1122, 0x1122_3344]);
    assert_eq!(
        (r.segment(emu_core::Seg::Fs), r.di(), r.sp(), r.dword(Reg::Si)),
        (0x1122, 12, 0x100, u32::from(r.ip) - 3)
    );
}

#[test]
fn setting_pe_stops_the_run_at_that_instruction() {
    let Bench { mut cpu, mut ram, mut board } = Bench::new(I486, |a| a.mov(ax, 1).and_then(|()| a.lmsw(ax)));
    assert_eq!(cpu.run(&mut ram, &mut board, Time::from_secs(1), None), Exit::ProtectedMode);
    assert_eq!(cpu.registers.ip, 3);
}

#[test]
fn a_service_trap_works_in_rom_and_is_an_invalid_opcode_elsewhere() {
    assert_eq!(entered(I486, |a| a.db(&service_trap(7))), Some((6, 0)));
    let Bench { mut cpu, mut ram, mut board } = Bench::new(I486, |a| a.db(&service_trap(7)));
    ram.map(CODE.linear()..CODE.linear() + 1, Page::Rom);
    assert_eq!(cpu.run(&mut ram, &mut board, Time::from_secs(1), None), Exit::Service(7));
}

/// The clocks of one round of `body` in a warm loop, beyond those of the loop itself.
fn clocks(model: Model, body: impl Fn(&mut CodeAssembler) -> Assembled) -> u64 {
    let time = |rounds: u32, empty: bool| {
        let code = |a: &mut CodeAssembler| {
            a.mov(cx, rounds)?;
            if !empty {
                body(a)?;
            }
            a.loop_(3)
        };
        Bench::new(model, code).run().cpu.now
    };
    ((time(3, false) - time(2, false)) - (time(3, true) - time(2, true))) / model.clock
}

/// Black Book, chapter 12.
#[test]
fn the_486_stalls_for_fresh_addresses_and_partial_registers() {
    assert_eq!(clocks(I486, |a| a.mov(si, dx).and_then(|()| a.mov(ax, word_ptr(bx)))), 2);
    assert_eq!(clocks(I486, |a| a.mov(bx, dx).and_then(|()| a.mov(ax, word_ptr(bx)))), 2 + 2);
    assert_eq!(
        clocks(I486, |a| a.mov(bx, dx).and_then(|()| a.inc(si)).and_then(|()| a.mov(ax, word_ptr(bx)))),
        3 + 1
    );
    assert_eq!(clocks(I486, |a| a.mov(al, dl).and_then(|()| a.mov(si, ax))), 2 + 1);
    assert_eq!(clocks(I486, |a| a.mov(ax, word_ptr(bx + 3))), 1 + 3);
}

#[test]
fn code_that_outgrows_the_486s_cache_runs_at_the_speed_of_memory() {
    let each = |nops: usize| {
        let code = |rounds: u32| {
            move |a: &mut CodeAssembler| {
                a.mov(cx, rounds)?;
                a.db(&vec![0x90; nops])?;
                a.dec(cx)?;
                a.jnz(3)
            }
        };
        let [two, three] = [2, 3].map(|rounds| Bench::new(I486, code(rounds)).run().cpu.now);
        ((three - two) / I486.clock) as f64 / nops as f64
    };
    assert!(each(6000) < 1.01 && each(12_000) > 2.0);
}
