use emu_core::{FarPtr, Memory, Reg, Seg, Time};
use emu_machine::{Exception, Fault, Notice, Profile, Stop};
use iced_x86::code_asm::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::pc::{Assembled, CODE, DATA, Pc, carry, ms, setup};

fn fault(code: impl FnOnce(&mut CodeAssembler) -> Assembled) -> Fault {
    let mut pc = Pc::named("386dx-33");
    pc.start(|_| {}, code);
    let stop = pc.run_until(ms(1000));
    assert_eq!(pc.run_until(Time::NEVER), stop);
    let Stop::Fault(fault) = stop else { panic!("{stop:?}") };
    fault
}

#[test]
fn a_program_prints_and_exits_on_every_machine() {
    for profile in Profile::ALL {
        let mut pc = Pc::load(&setup(profile.name), |a| {
            for character in "hi".bytes() {
                a.mov(dl, u32::from(character))?;
                a.mov(ah, 2)?;
                a.int(0x21)?;
            }
            a.mov(ax, 0x4C07)?;
            a.int(0x21)
        });
        assert_eq!(pc.run_until(Time::NEVER), Stop::Exited(7));
        assert_eq!(pc.machine.take_console(), b"hi");
        assert!(pc.machine.text_screen().unwrap().starts_with("hi"));
    }
}

#[test]
fn the_bios_describes_the_machine() {
    for (profile, equipment, model) in
        [("486dx2-50", 0x23, 0xFC), ("386dx-33", 0x21, 0xFC), ("xt", 0x21, 0xFB)]
    {
        let mut pc = Pc::named(profile);
        assert_eq!([0x11, 0x12].map(|number| pc.int(number, &[]).ax()), [equipment, 640]);
        let table = pc.int(0x15, &[0xC000]).far(Seg::Es, Reg::Bx);
        assert_eq!(
            [table.plus(2), FarPtr::new(0xF000, 0xFFFE)].map(|at| pc.memory().read_u8(at)),
            [model; 2]
        );
    }
}

#[test]
fn services_are_at_ibms_addresses() {
    let mut pc = Pc::new();
    for (number, offset) in [(0x08, 0xFEA5), (0x09, 0xE987), (0x10, 0xF065), (0x16, 0xE82E), (0x1C, 0xFF53)] {
        assert_eq!(pc.memory().read_far(FarPtr::vector(number)), FarPtr::new(0xF000, offset));
    }
}

#[test]
fn absent_devices_say_so() {
    let mut pc = Pc::new();
    let read = pc.int(0x13, &[0x0201, 0, 1, 0]);
    assert_eq!((carry(&read), read.ax()), (true, 0x8000));
    assert_eq!(pc.int(0x14, &[0x0200, 0, 0, 0]).ah(), 0x80);
    pc.output(&[(0x201, 0)]);
    pc.run_for(ms(50));
    assert_eq!([0x201, 0x22E, 0x3FD].map(|port| pc.input(port)), [0xFF; 3]);
    assert_eq!(pc.machine.take_notices(), []);
    pc.output(&[(0x226, 1), (0x226, 0), (0x246, 1)]);
    assert_eq!(pc.machine.take_notices(), [Notice::Device { name: "Sound Blaster", port: 0x226 }]);
}

#[test]
fn dma_registers_read_back() {
    let mut pc = Pc::new();
    pc.output(&[(0x02, 0x99), (0x0C, 0), (0x02, 0x34), (0x02, 0x12), (0x83, 5), (0xC6, 0x78), (0xD8, 0)]);
    assert_eq!([0x02, 0x02, 0x83, 0xC6].map(|port| pc.input(port)), [0x34, 0x12, 5, 0x78]);
}

#[test]
fn an_unsupported_call_is_refused_and_named_once_with_its_caller() {
    let mut pc = Pc::new();
    for _ in 0..2 {
        let r = pc.int(0x15, &[0x7700]);
        assert_eq!((carry(&r), r.ah()), (true, 0x86));
    }
    let notices: Vec<String> = pc.machine.take_notices().iter().map(ToString::to_string).collect();
    assert_eq!(notices, ["unsupported call INT 15h AH=77h, from 2000:0102"]);
}

#[test]
fn an_unhandled_exception_stops_the_run_with_its_address_and_bytes() {
    let bytes = [0x0F, 0xFF, 1, 2, 3, 4];
    let invalid = fault(|a| a.db(&bytes));
    assert_eq!(invalid, Fault::Exception { exception: Exception::InvalidOpcode, at: CODE, bytes });
    assert!(invalid.to_string().starts_with("invalid opcode at 2000:0100 (bytes 0F FF 01 02 03 04)"));
    let overrun = fault(|a| a.mov(ax, word_ptr(0xFFFF)));
    assert!(matches!(overrun, Fault::Exception { exception: Exception::GeneralProtection, at: CODE, .. }));
    // An INT instruction is no exception.
    assert_eq!([0x06, 0x0C, 0x0D].map(|number| Pc::new().int(number, &[7]).ax()), [7; 3]);
}

#[test]
fn an_unmasked_fpu_exception_reaches_int_02h_by_way_of_irq_13() {
    let mut pc = Pc::named("486dx2-50");
    pc.hook(0x02, |a, _| {
        a.fnclex()?;
        a.inc(bx)?;
        a.iret()
    });
    // Every exception masked but division by zero
    pc.memory().write_u16(DATA, 0x037B);
    let r = pc.call(&[0, 0], |a| {
        for _ in 0..2 {
            a.fninit()?;
            a.fldcw(word_ptr(0))?;
            a.fld1()?;
            a.fldz()?;
            a.fdivp(st1, st0)?;
            a.wait()?;
        }
        Ok(())
    });
    assert_eq!(r.bx(), 2);
}

/// As some C libraries' `int86` does, with no jump between the patch and the INT.
#[test]
fn a_patch_two_cache_lines_ahead_is_seen_on_every_machine() {
    for profile in Profile::ALL {
        let r = Pc::named(profile.name).execute(|a| {
            a.db(&[0x90; 10])?;
            a.mov(byte_ptr(u32::from(CODE.offset) + 0x21).cs(), 0x12)?;
            a.db(&[0x90; 16])?;
            a.int(0x11)
        });
        assert_eq!(r.ax(), 640, "{}", profile.name);
    }
}

#[test]
fn dead_ends_are_named() {
    assert_eq!(fault(|a| a.db(&[0xFA, 0xF4])), Fault::Hung { at: CODE.plus(2) });
    assert_eq!(fault(|a| a.db(&[0xFA, 0xEB, 0xFE])), Fault::Hung { at: CODE.plus(1) });
    assert_eq!(fault(|a| a.jmp_far(0xFFFF, 0)), Fault::Restart);
    assert_eq!(fault(|a| a.mov(al, 0xFE).and_then(|()| a.out(0x64, al))), Fault::Restart);
    assert!(matches!(fault(|a| a.mov(ax, 1).and_then(|()| a.lmsw(ax))), Fault::ProtectedMode { .. }));
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn time_goes_on_whatever_is_written_to_the_ports(
        profile in prop::sample::select(&["286-12", "xt"][..]),
        accesses in prop::collection::vec(
            (prop::sample::select(&[0x00, 0x20, 0x21, 0x40, 0x43, 0x60, 0x61, 0x64, 0x70, 0x71, 0xA0, 0xA1, 0xC0][..]), any::<u8>()),
            300,
        ),
    ) {
        let mut pc = Pc::named(profile);
        pc.start(|_| {}, |a| {
            a.cli()?;
            for &(port, value) in &accesses {
                a.mov(al, u32::from(value))?;
                a.out(port, al)?;
                a.in_(al, port)?;
            }
            a.sti()
        });
        let stop = pc.run_until(ms(50));
        prop_assert!(pc.machine.now() >= ms(50) || matches!(stop, Stop::Fault(_) | Stop::Exited(_)));
    }
}
