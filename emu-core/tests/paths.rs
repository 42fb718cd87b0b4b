//! However a run is cut up, cached or observed, it ends in the same machine.

mod support;

use std::ops::ControlFlow;
use std::sync::Arc;

use emu_core::{
    Chip, Cpu, Event, Exit, FarPtr, Flags, Interest, Memory, Model, Moment, Observer, Page, Ram, Reg, Seg,
    Time,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use support::{Board, step};

const CODE: FarPtr = FarPtr::new(0x1000, 0x100);
const MODELS: [Model; 5] = [Model::XT, Model::I286_12, Model::I386SX_20, Model::I386DX_33, Model::I486DX2_50];

#[derive(Clone)]
struct System {
    cpu: Cpu,
    ram: Ram,
    board: Board,
}

struct Bystander(Interest);

impl Observer for Bystander {
    fn interest(&self) -> &Interest {
        &self.0
    }

    fn observe(&mut self, _: Event, _: &Moment<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Random bytes alone seldom loop, repeat or patch themselves, so such pieces are mixed in.
fn piece() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        3 => prop::collection::vec(any::<u8>(), 1..4),
        // Arithmetic, moves and stack operations, on bytes, words and doublewords.
        6 => (any::<bool>(), 0..0x40u8, any::<u8>()).prop_map(|(wide, op, modrm)| [if wide { 0x66 } else { 0x90 }, op & 0x3B, modrm & 0x3F | modrm >> 7 << 6 | modrm & 0x80].to_vec()),
        2 => (0x40..0x60u8).prop_map(|opcode| vec![opcode]),
        1 => (0xB8..0xC0u8, any::<u8>(), 0..3u8).prop_map(|(opcode, low, high)| vec![opcode, low, high]),
        // CMP, then Jcc or LOOP to somewhere near.
        3 => (0xC0..=0xFFu8, prop_oneof![0x70..0x80u8, 0xE0..0xE4u8], -20..20i8).prop_map(|(modrm, opcode, by)| vec![0x39, modrm, opcode, by as u8]),
        // MOV CX, then REP on a string instruction.
        2 => (any::<u8>(), 0xF2..0xF4u8, 0xA4..0xB0u8).prop_map(|(count, prefix, opcode)| vec![0xB9, count, 0, prefix, opcode]),
        // The same in either direction and at any width, with SI and DI close together.
        1 => (0xFC..0xFEu8, -5..5i8, prop::sample::select(vec![0x66, 0x3E]), 0xF2..0xF4u8, 0xA4..0xB0u8).prop_map(|(direction, gap, size, prefix, opcode)| vec![direction, 0x8D, 0x7C, gap as u8, 0xB9, 90, 0, size, prefix, opcode]),
        // INC BYTE or ADD WORD on the code itself.
        2 => (any::<u8>(), any::<bool>()).prop_map(|(at, word)| vec![0x2E, if word { 0x01 } else { 0xFE }, 0x06, at, 1]),
        1 => prop::sample::select(vec![vec![0xFB], vec![0xFA], vec![0xFC], vec![0xFD], vec![0xF4], vec![0x16, 0x17], vec![0xE4, 0x40], vec![0xEF]]),
    ]
}

fn system() -> impl Strategy<Value = System> {
    let segment = || prop::sample::select(vec![0x1000, 0x1000, 0x2000, 0x9FF0, 0xA000, 0xFFFF]);
    let registers = prop::array::uniform8(prop_oneof![any::<u16>(), 0x100..0x200u16]);
    (
        0..MODELS.len(),
        prop::collection::vec(piece(), 10..80),
        registers,
        segment(),
        segment(),
        40..2000u64,
        any::<bool>(),
    )
        .prop_map(|(model, pieces, general, ds, es, period, a20)| {
            let (mut cpu, mut ram) = (Cpu::new(MODELS[model]), Ram::new());
            ram.map(0xA_0000..0xC_0000, Page::Device);
            ram.map(0xF_0000..0x10_0000, Page::Rom);
            // Every exception starts the program again, with interrupts on; the timer's handler just returns.
            let restart = [0xFB, 0xEA, 0x00, 0x01, 0x00, 0x10];
            ram.burn(0xF_0000, &restart);
            ram.burn(0xF_0010, &[0xCF]);
            (0..=255).for_each(|number| {
                ram.write_far(FarPtr::vector(number), FarPtr::new(0xF000, if number == 8 { 0x10 } else { 0 }))
            });
            ram.write_bytes(CODE, &[pieces.concat(), vec![0x90; 8], restart.to_vec()].concat());
            Reg::ALL.into_iter().zip(general).for_each(|(reg, value)| cpu.registers.set_word(reg, value));
            [(Seg::Ds, ds), (Seg::Es, es), (Seg::Ss, 0x3000)]
                .into_iter()
                .for_each(|(seg, value)| cpu.registers.set_segment(seg, value));
            cpu.registers.set_cs_ip(CODE);
            cpu.registers.flags.set(Flags::IF, true);
            let period = MODELS[model].clock * period;
            System { cpu, ram, board: Board { a20, timer: Some((period, period)), ..Board::default() } }
        })
}

impl std::fmt::Debug for System {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:04X?} {:02X?}", self.cpu, &self.ram.bytes()[CODE.linear() as usize..][..300])
    }
}

impl System {
    /// Calls `slice` until the end of the run.
    fn finish(&self, mut slice: impl FnMut(&mut Self, Time) -> Exit) -> Self {
        let (mut system, end) = (self.clone(), self.cpu.model().clock * 20_000);
        while system.cpu.now < end && slice(&mut system, end) == Exit::Deadline {}
        system.cpu.waited = Time::ZERO;
        system
    }

    fn run(&mut self, until: Time, interest: Option<&Interest>) -> Exit {
        let mut observer = interest.cloned().map(Bystander);
        self.cpu.run(
            &mut self.ram,
            &mut self.board,
            until,
            observer.as_mut().map(|it| it as &mut dyn Observer),
        )
    }
}

#[test]
fn random_code_ends_alike_on_every_path() {
    let cases = std::env::var("PROPTEST_CASES").map_or(150, |cases| cases.parse().unwrap());
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&(system(), 30..3000u64), |(start, slice)| {
        let clock = start.cpu.model().clock;
        let plain = start.finish(|it, end| match it.cpu.is_halted() {
            true => it.run(
                end.min(it.cpu.now + clock * 7),
                Some(&Interest { everything: true, ..Interest::default() }),
            ),
            false => step(&mut it.cpu, &mut it.ram, &mut it.board),
        });
        let watching = Interest {
            instructions: Arc::new((CODE.linear()..CODE.linear() + 200).step_by(7).collect()),
            coverage: true,
            calls: true,
            reads: vec![0x2_0000..0x2_8000, 0xA_0000..0xA_0200],
            writes: vec![0x3_0000..0x3_8000, 0x1_0100..0x1_0120],
            ..Interest::default()
        };
        let others = [
            ("whole", start.finish(|it, end| it.run(end, None))),
            ("sliced", start.finish(|it, end| it.run(end.min(it.cpu.now + clock * slice), None))),
            ("watched", start.finish(|it, end| it.run(end, Some(&watching)))),
            (
                "copied",
                start.finish(|it, end| {
                    *it = it.clone();
                    it.run(end.min(it.cpu.now + clock * (slice + 2000)), None)
                }),
            ),
        ];
        for (name, other) in others {
            prop_assert_eq!(&other.cpu, &plain.cpu, "{}", name);
            prop_assert!(other.board == plain.board, "{}: devices differ", name);
            prop_assert!(other.ram == plain.ram, "{}: RAM differs", name);
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn an_endless_run_of_prefixes_still_takes_time() {
    for model in MODELS {
        let (mut cpu, mut ram) = (Cpu::new(model), Ram::new());
        ram.burn(0x1_0000, &[0x26; 0x1_0000]);
        cpu.registers.set_cs_ip(CODE);
        step(&mut cpu, &mut ram, &mut Board::default());
        assert!(cpu.now > Time::ZERO);
        assert_eq!(cpu.registers.cs() == CODE.segment, model.chip == Chip::I8088);
    }
}
