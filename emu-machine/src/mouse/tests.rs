use emu_core::{Memory, Reg, Seg};
use emu_vga::AdapterKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::bios::video::int10;
use crate::bios::video::tests::{BUFFER, Bench, registers};

const TRAP: FarPtr = FarPtr::new(0xF000, 0x100);

struct Desk {
    bench: Bench,
    mouse: Mouse,
}

impl Desk {
    fn new(mode: u8) -> Self {
        let mut desk = Self { bench: Bench::vga(mode), mouse: Mouse::default() };
        assert_eq!(desk.call([0; 4])[..2], [0xFFFF, 3]);
        desk
    }

    fn call(&mut self, inputs: [u16; 4]) -> [u16; 4] {
        let mut r = registers(inputs);
        self.mouse.int33(&mut r, &mut self.bench, 12);
        [r.ax(), r.bx(), r.cx(), r.dx()]
    }

    /// Returns the registers as the interrupt's trap leaves them.
    fn point(&mut self, x: u16, y: u16, buttons: u8) -> Registers {
        self.make(Movement::To([x, y]), buttons)
    }

    fn make(&mut self, movement: Movement, buttons: u8) -> Registers {
        let mut r = Registers::default();
        r.set_cs_ip(TRAP.plus(4));
        r.set_far(Seg::Ss, Reg::Sp, FarPtr::new(0x3000, 0x100));
        if self.mouse.report(movement, buttons, self.bench.adapter.mode()) {
            self.mouse.interrupt(&mut r, &mut self.bench);
        }
        r
    }

    fn at(&mut self, x: u16, y: u16) -> [u16; 2] {
        self.point(x, y, 0);
        let [.., x, y] = self.call([3, 0, 0, 0]);
        [x, y]
    }
}

#[test]
fn mode_13h_is_640_wide_and_mode_x_reaches_line_239() {
    let mut desk = Desk::new(0x13);
    assert_eq!(desk.call([3, 0, 0, 0]), [3, 0, 320, 100]);
    assert_eq!(desk.call([0x26, 0, 0, 0])[2..], [639, 199]);
    assert_eq!(desk.at(319, 199), [638, 199]);
    for (index, value) in [(0x11, 0x2C), (0x06, 0x0D), (0x07, 0x3E), (0x12, 0xDF), (0x15, 0xE7)] {
        desk.bench.write_port(0x3D4, index);
        desk.bench.write_port(0x3D5, value);
    }
    assert_eq!(desk.at(10, 239), [20, 199]);
    desk.call([8, 0, 0, 239]);
    assert_eq!(desk.at(11, 239), [22, 239]);
}

#[test]
fn a_programs_range_sets_the_units() {
    let mut desk = Desk::new(0x13);
    for (range, middle, right) in [([0, 319], 160, 318), ([500, 100], 320, 500), ([0, 2552], 1280, 2552)] {
        desk.call([7, 0, range[0], range[1]]);
        assert_eq!([desk.at(160, 0)[0], desk.at(319, 0)[0]], [middle, right]);
    }
}

#[test]
fn text_positions_are_whole_cells() {
    assert_eq!(Desk::new(3).at(9 * 5 + 8, 16 * 7 + 15), [40, 56]);
    assert_eq!(Desk::new(1).at(9 * 5 + 8, 399), [80, 192]);
}

#[test]
fn counters_are_cleared_by_reading() {
    let mut desk = Desk::new(0x13);
    for (x, buttons) in [(170, 2), (170, 0), (150, 2)] {
        desk.point(x, 110, buttons);
    }
    assert_eq!(desk.call([5, 1, 0, 0]), [2, 2, 300, 110]);
    assert_eq!(desk.call([5, 1, 0, 0])[1], 0);
    assert_eq!(desk.call([6, 1, 0, 0]), [2, 1, 340, 110]);
    assert_eq!(desk.call([0x0B, 0, 0, 0])[2..], [-20_i16 as u16, 20]);
    assert_eq!(desk.call([0x0B, 0, 0, 0])[2..], [0, 0]);
}

#[test]
fn a_program_that_keeps_recentring_gets_motion() {
    let mut desk = Desk::new(0x13);
    for x in [10, 15, 20] {
        desk.point(x, 50, 0);
        desk.call([4, 0, 320, 100]);
    }
    assert_eq!(desk.at(23, 49), [326, 99]);
    assert!(desk.mouse.is_steering());
}

#[test]
fn motion_is_counted_past_the_screens_edge_and_pointing_afterwards_makes_no_jump() {
    let mut desk = Desk::new(0x13);
    assert!(!desk.mouse.is_steering());
    for _ in 0..3 {
        desk.make(Movement::By([-300, 5]), 1);
    }
    assert_eq!(desk.call([3, 0, 0, 0])[1..], [1, 0, 115]);
    desk.point(300, 10, 0);
    assert_eq!(desk.call([0x0B, 0, 0, 0])[2..], [-1800_i16 as u16, 30]);
    assert!(desk.mouse.is_steering());
    desk.call([1, 0, 0, 0]);
    assert!(!desk.mouse.is_steering());
}

#[test]
fn the_handler_is_called_for_its_events_only() {
    let mut desk = Desk::new(0x12);
    desk.call([0x0C, 0, 0b0010, 0x1234]);
    assert_eq!(desk.point(5, 6, 0).cs_ip(), TRAP.plus(4));
    let r = desk.point(5, 6, 1);
    assert_eq!(
        (r.cs_ip(), [r.ax(), r.bx(), r.cx(), r.dx()]),
        (FarPtr::new(BUFFER.segment, 0x1234), [2, 1, 5, 6])
    );
    assert_eq!(desk.bench.read_far(r.ss_sp()), TRAP);
}

#[test]
fn the_pointer_is_drawn_and_leaves_no_trace() {
    for (mode, background, white) in [(4, 1, 3), (6, 0, 1), (0x0D, 2, 15), (0x12, 9, 15), (0x13, 77, 15)] {
        let mut desk = Desk::new(mode);
        desk.bench.call([0x0600, if mode == 4 { 0x5500 } else { u16::from(background) << 8 }, 0, 0xFFFF]);
        let clean = desk.bench.adapter.picture();
        desk.call([1, 0, 0, 0]);
        desk.point(5000, 5000, 0);
        desk.point(43, 20, 0);
        assert_eq!(
            [42, 43, 44, 45, 46].map(|x| desk.bench.pixel(x, 21)),
            [background, 0, white, 0, background]
        );
        desk.call([2, 0, 0, 0]);
        assert_eq!(desk.bench.adapter.picture(), clean, "{mode:X}");
    }
}

#[test]
fn drawing_keeps_the_programs_registers_and_latches() {
    let mut desk = Desk::new(0x12);
    desk.call([1, 0, 0, 0]);
    desk.bench.call([0x0C06, 0, 0, 0]);
    desk.bench.load(0xA_0000);
    desk.bench.write_port(0x3CE, 5);
    desk.bench.write_port(0x3CF, 1);
    desk.point(100, 100, 0);
    desk.bench.store(0xA_0001, 0);
    assert_eq!((desk.bench.pixel(8, 0), desk.bench.read_port(0x3CE)), (6, 5));
}

#[test]
fn the_pointer_is_whole_whatever_map_mask_the_program_left() {
    let mut desk = Desk::new(0x13);
    desk.bench.write_port(0x3C4, 2);
    desk.bench.write_port(0x3C5, 1);
    desk.call([1, 0, 0, 0]);
    assert_eq!([161, 162, 163, 164].map(|x| desk.bench.pixel(x, 104)), [15; 4]);
    assert_eq!(desk.bench.read_port(0x3C5), 1);
}

#[test]
fn the_text_pointer_inverts_a_cell_until_it_is_excluded_or_the_mode_is_set() {
    let mut desk = Desk::new(3);
    let attribute = |desk: &mut Desk| desk.bench.adapter.text_screen().unwrap().cells[81].attribute;
    desk.call([1, 0, 0, 0]);
    desk.point(9, 16, 0);
    assert_eq!(attribute(&mut desk), 0x70);
    desk.call([0x10, 0, 8, 8]);
    assert_eq!(attribute(&mut desk), 0x07);
    desk.call([1, 0, 0, 0]);
    desk.mouse.around_mode_set(&mut desk.bench, |bench| int10(&mut registers([0x83, 0, 0, 0]), bench));
    assert_eq!(attribute(&mut desk), 0x07);
}

#[test]
fn the_drivers_state_is_saved_and_restored() {
    let mut desk = Desk::new(0x13);
    desk.bench.write_bytes(BUFFER, &[0xFF; 64]);
    desk.call([9, 0x8000, 0x8000, BUFFER.offset]);
    desk.call([7, 0, 0x8000, 0x7FFF]);
    let (size, before) = (desk.call([0x15, 0, 0, 0])[1], desk.mouse.driver.clone());
    desk.call([0x16, 0, 0, BUFFER.offset]);
    assert_eq!(desk.bench.read_u32(BUFFER.plus(size - 64)), 0);
    desk.call([0; 4]);
    desk.call([0x17, 0, 0, BUFFER.offset]);
    assert_eq!(desk.mouse.driver, before);
}

#[test]
fn nothing_interrupts_a_program_that_never_asked() {
    let mode = Bench::new(AdapterKind::Cga, 4).adapter.mode();
    assert!(!Mouse::default().report(Movement::To([1, 2]), 1, mode));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_reset_recovers_from_any_calls(
        mode in prop::sample::select(&[3, 4, 0x12, 0x13]),
        calls in prop::collection::vec((0..0x28_u16, any::<[u16; 3]>(), 0..700_u16, 0..500_u16, any::<u8>()), 60),
    ) {
        let mut desk = Desk::new(mode);
        for (ax, [bx, cx, dx], x, y, buttons) in calls {
            desk.call([ax, bx, cx, dx]);
            desk.call([1, 0, 0, 0]);
            desk.point(x, y, buttons);
        }
        desk.call([0; 4]);
        prop_assert_eq!(desk.call([3, 0, 0, 0])[2], 320);
    }
}
