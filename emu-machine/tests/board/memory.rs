use emu_core::{FarPtr, Memory, Reg, Registers, Seg};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::pc::{DATA, Pc, carry};

const BUFFER: FarPtr = FarPtr::new(0x5000, 0);
const FRAME: FarPtr = FarPtr::new(0xE000, 0);

fn a20(pc: &mut Pc) -> bool {
    pc.memory().write_u8(FarPtr::new(0, 0x4F0), 1);
    let far = FarPtr::new(0xFFFF, 0x500);
    let r = pc.execute(|a| {
        use iced_x86::code_asm::*;
        a.mov(ax, u32::from(far.segment))?;
        a.mov(es, ax)?;
        a.mov(al, byte_ptr(u32::from(far.offset)).es())
    });
    r.al() != 1
}

fn xms(pc: &mut Pc, words: &[u16]) -> Registers {
    let entry = pc.int(0x2F, &[0x4310]).far(Seg::Es, Reg::Bx);
    pc.call(words, |a| a.call_far(entry.segment, entry.offset.into()))
}

fn write_words(pc: &mut Pc, words: &[u16]) {
    pc.memory().write_bytes(DATA, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
}

/// Each end is a handle, then the low and high words of an offset. Returns AX, or BL on failure.
fn xms_move(pc: &mut Pc, length: u16, source: [u16; 3], destination: [u16; 3]) -> u16 {
    write_words(pc, &[&[length, 0][..], &source, &destination].concat());
    let r = xms(pc, &[0x0B00]);
    if r.ax() == 1 { 1 } else { r.bl().into() }
}

fn ems(pc: &mut Pc, words: &[u16]) -> Registers {
    let r = pc.int(0x67, words);
    assert_eq!(r.ah(), 0, "AX={:04X}h", words[0]);
    r
}

#[test]
fn a20_starts_off_and_has_four_switches() {
    let pc = &mut Pc::new();
    assert!(!a20(pc));
    for on in [true, false] {
        pc.output(&[(0x64, 0xD1), (0x60, if on { 0xDF } else { 0xDD })]);
        assert_eq!(a20(pc), on);
    }
    for on in [true, false] {
        pc.output(&[(0x92, u8::from(on) << 1)]);
        assert_eq!(a20(pc), on);
    }
    for on in [true, false] {
        pc.int(0x15, &[0x2400 + u16::from(on)]);
        assert_eq!((a20(pc), pc.int(0x15, &[0x2402]).al()), (on, on.into()));
    }
    for (function, on) in [(0x0500, true), (0x0500, true), (0x0600, true), (0x0600, false)] {
        xms(pc, &[function]);
        assert_eq!((a20(pc), xms(pc, &[0x0700]).ax()), (on, on.into()));
    }
}

#[test]
fn an_xt_has_no_a20_and_no_xms() {
    let pc = &mut Pc::named("xt");
    pc.output(&[(0x92, 2), (0x64, 0xDF)]);
    assert!(!a20(pc));
    assert_ne!(pc.int(0x2F, &[0x4300]).al(), 0x80);
}

#[test]
fn int_15h_moves_blocks_across_the_end_of_the_hma() {
    let pc = &mut Pc::new();
    assert_eq!(pc.int(0x15, &[0x8800]).ax(), 1024);
    pc.memory().write_u32(BUFFER, 0x1234_5678);
    for (source, destination) in [(BUFFER.linear(), 0x10_FFFE), (0x10_FFFE, BUFFER.linear() + 4)] {
        pc.memory().write_u32(DATA.plus(0x12), 0x9300_0000 | source);
        pc.memory().write_u32(DATA.plus(0x1A), 0x9300_0000 | destination);
        assert!(!carry(&pc.int(0x15, &[0x8700, 0, 2])));
    }
    assert_eq!(pc.memory().read_u32(BUFFER.plus(4)), 0x1234_5678);
    assert!(!a20(pc));
}

#[test]
fn xms_keeps_data_through_a_reallocation_that_moves_the_block() {
    let pc = &mut Pc::new();
    assert_eq!((pc.int(0x2F, &[0x4300]).al(), xms(pc, &[0]).ax()), (0x80, 0x0300));
    let [first, second] = [(); 2].map(|()| xms(pc, &[0x0900, 0, 0, 100]).dx());
    pc.memory().write_u32(BUFFER, 0xCAFE_F00D);
    assert_eq!(xms_move(pc, 4, [0, 0, BUFFER.segment], [first, 0x3FFE, 1]), 1);
    assert_eq!(xms(pc, &[0x0F00, 200, 0, first]).ax(), 1);
    assert_eq!(xms_move(pc, 4, [first, 0x3FFE, 1], [0, 8, BUFFER.segment]), 1);
    assert_eq!(pc.memory().read_u32(BUFFER.plus(8)), 0xCAFE_F00D);
    let free = xms(pc, &[0x0800]);
    assert_eq!((free.ax(), free.dx(), pc.int(0x15, &[0x8800]).ax()), (560, 660, 0));
    let locked = xms(pc, &[0x0C00, 0, 0, second]);
    assert_eq!((locked.dx(), locked.bx()), (0x12, 0x9000));
}

#[test]
fn xms_refuses_with_the_specified_codes() {
    let pc = &mut Pc::new();
    let handle = xms(pc, &[0x0900, 0, 0, 1]).dx();
    xms(pc, &[0x0C00, 0, 0, handle]);
    for (words, code) in [
        ([0x0900, 0, 0, 2000], 0xA0),
        ([0x0A00, 0, 0, 99], 0xA2),
        ([0x0A00, 0, 0, handle], 0xAB),
        ([0x1000; 4], 0xB1),
    ] {
        let r = xms(pc, &words);
        assert_eq!((r.ax(), r.bl()), (0, code));
    }
    let conventional = [0, 0, BUFFER.segment];
    assert_eq!(xms_move(pc, 2, [99, 0, 0], conventional), 0xA3);
    assert_eq!(xms_move(pc, 2, conventional, [handle, 2000, 0]), 0xA6);
    assert_eq!(xms_move(pc, 1026, conventional, [handle, 0, 0]), 0xA7);
}

#[test]
fn ems_is_found_by_its_vector_and_by_its_name() {
    let pc = &mut Pc::named("xt");
    let driver = pc.memory().read_far(FarPtr::vector(0x67));
    let mut name = [0; 9];
    pc.memory().read_bytes(FarPtr::new(driver.segment, 10), &mut name[..8]);
    assert_eq!(&name, b"EMMXXXX0\0");
    pc.memory().write_bytes(DATA, &name);
    let opened = pc.int(0x21, &[0x3D00, 0, 0, 0]);
    assert!(!carry(&opened));
    assert_eq!(pc.int(0x21, &[0x4407, opened.ax()]).al(), 0xFF);
    assert_eq!(
        (ems(pc, &[0x4600]).al(), ems(pc, &[0x4100]).bx(), ems(pc, &[0x4200]).dx()),
        (0x40, 0xE000, 128)
    );
}

#[test]
fn ems_pages_keep_their_data_and_show_in_two_windows_at_once() {
    let pc = &mut Pc::new();
    let handle = ems(pc, &[0x4300, 3]).dx();
    for page in 0..3 {
        ems(pc, &[0x4400, page, 0, handle]);
        pc.memory().write_u16(FRAME, 0x100 + page);
    }
    ems(pc, &[0x4700, 0, 0, handle]);
    write_words(pc, &[1, 0, 1, 3]);
    ems(pc, &[0x5000, 0, 2, handle]);
    assert_eq!(
        [0, 0xC000, 0x4000].map(|offset| pc.memory().read_u16(FRAME.plus(offset))),
        [0x101, 0x101, 0xFFFF]
    );
    assert_eq!(pc.int(0x67, &[0x4500, 0, 0, handle]).ah(), 0x86);
    ems(pc, &[0x4800, 0, 0, handle]);
    assert_eq!(pc.memory().read_u16(FRAME), 0x102);
    let refused = [[0x4400, 3, 0, handle], [0x4404, 0, 0, handle], [0x4400, 0, 0, 9], [0x4300, 126, 0, 0]];
    assert_eq!(refused.map(|words| pc.int(0x67, &words).ah()), [0x8A, 0x8B, 0x83, 0x88]);
    ems(pc, &[0x4500, 0, 0, handle]);
    assert_eq!(ems(pc, &[0x4200]).bx(), 128);
}

#[test]
fn code_runs_from_whichever_page_is_mapped() {
    let pc = &mut Pc::new();
    let handle = ems(pc, &[0x4300, 2]).dx();
    for page in [0, 1] {
        ems(pc, &[0x4400, page, 0, handle]);
        // MOV AL,page; RETF
        pc.memory().write_bytes(FRAME, &[0xB0, page as u8, 0xCB]);
    }
    for page in [0, 1, 0] {
        ems(pc, &[0x4400, page, 0, handle]);
        assert_eq!(pc.execute(|a| a.call_far(FRAME.segment, 0)).al(), page as u8);
    }
}

#[test]
fn ems_exchanges_a_region_across_pages() {
    let pc = &mut Pc::new();
    let handle = ems(pc, &[0x4300, 2]).dx();
    pc.memory().write_u32(BUFFER, 0x0403_0201);
    let request = [4, 0, 0, 0, 0, 0, 0, 0, 0, 0x00, 0x50, 1, handle as u8, 0, 0xFE, 0x3F, 0, 0];
    pc.memory().write_bytes(DATA, &request);
    ems(pc, &[0x5701]);
    ems(pc, &[0x4400, 1, 0, handle]);
    assert_eq!([BUFFER, FRAME].map(|at| pc.memory().read_u32(at)), [0, 0x0403]);
}

#[test]
fn unused_megabytes_take_no_room_in_a_saved_machine() {
    assert!(Pc::named("486dx2-50").state().len() < 1_500_000);
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_run_of_calls_loses_memory(
        calls in prop::collection::vec((any::<bool>(), 0..0x20u16, 0..4u16, 0..70u16, 0..4u16), 150),
        request in prop::collection::vec(prop_oneof![0..3u16, any::<u16>()], 9),
    ) {
        let pc = &mut Pc::new();
        // Map and jump, and anything that could move bytes onto the test's own code, stay out.
        for (is_xms, function, al, bx, dx) in calls.into_iter().filter(|call| !matches!(call.1, 0x15 | 0x17)) {
            write_words(pc, &request);
            match is_xms {
                true if function == 0x0B => _ = xms_move(pc, request[0], [1, request[1], request[2]], [2, request[3], 0]),
                true => _ = xms(pc, &[function << 8, bx, 0, dx]),
                false => _ = pc.int(0x67, &[(0x40 + function) << 8 | al, bx, al, dx]),
            }
        }
        let held: u16 = (0..150).map(|handle| pc.int(0x67, &[0x4C00, 0, 0, handle])).filter(|r| r.ah() == 0).map(|r| r.bx()).sum();
        prop_assert_eq!(held + ems(pc, &[0x4200]).bx(), 128);
        let held: u16 = (0..150).map(|handle| xms(pc, &[0x0E00, 0, 0, handle])).filter(|r| r.ax() == 1).map(|r| r.dx()).sum();
        prop_assert_eq!(held + xms(pc, &[0x0800]).dx(), 960);
    }
}
