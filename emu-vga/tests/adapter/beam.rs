use emu_core::Time;
use emu_vga::{DISPLAY_DISABLED, VERTICAL_RETRACE};

use crate::{Card, STATUS};

impl Card {
    fn lit_in_frame(&mut self, line: usize) -> Option<usize> {
        let frame = self.adapter.frame(self.now);
        frame.pixels[line * frame.width..][..frame.width].iter().position(|&pixel| pixel != 0)
    }

    /// Waits for retrace, and then for so many visible lines to end.
    fn wait_for_line(&mut self, line: usize) {
        self.wait_for_edge(VERTICAL_RETRACE);
        (0..line).for_each(|_| self.wait_for_edge(DISPLAY_DISABLED));
    }
}

#[test]
fn retrace_comes_at_70_086_hertz_and_lasts_two_lines() {
    let mut card = Card::mode_13h();
    card.wait_for_edge(VERTICAL_RETRACE);
    let first = card.now;
    (0..100).for_each(|_| card.wait_for_edge(VERTICAL_RETRACE));
    let last = card.now;
    assert_eq!(format!("{:.3}", 100.0 / (last - first).as_secs_f64()), "70.086");
    card.wait(VERTICAL_RETRACE, false);
    assert!((63..=64).contains(&((card.now - last) / Time::from_micros(1))));
}

#[test]
fn each_status_bit_holds_exactly_until_it_says() {
    for (mask, edges) in [(DISPLAY_DISABLED, 800), (VERTICAL_RETRACE, 2), (0xFF, 802)] {
        let mut card = Card::mode_13h();
        let end = card.now + card.adapter.frame_period();
        let mut count = 0;
        while card.adapter.status_holds_until(mask, card.now) <= end {
            let before = card.input(STATUS) & mask;
            card.now = card.adapter.status_holds_until(mask, card.now);
            assert_eq!(card.adapter.read_port(STATUS, card.now - Time::from_ticks(1)) & mask, before);
            assert_ne!(card.input(STATUS) & mask, before);
            count += 1;
        }
        assert_eq!(count, edges);
    }
}

#[test]
fn start_address_and_panning_scroll_by_exactly_one_pixel_a_frame() {
    let mut card = Card::mode_x();
    card.plot(100, 0, 255);
    card.plot(100, 239, 255);
    card.adapter.frame(card.now);
    for x in 1..20 {
        card.wait(DISPLAY_DISABLED, false);
        card.now += Time::from_millis(x as u64 % 8);
        card.set_start(x as u16 / 4);
        card.wait(VERTICAL_RETRACE, true);
        card.set_attribute(0x13, x as u8 % 4 * 2);
        assert_eq!([card.lit_in_frame(0), card.lit_in_frame(479)], [Some(101 - x); 2]);
    }
}

#[test]
fn a_start_address_set_in_retrace_waits_a_frame() {
    let mut card = Card::mode_x();
    card.plot(100, 0, 255);
    card.adapter.frame(card.now);
    card.wait_for_line(0);
    card.set_start(1);
    for x in [100, 96] {
        card.wait_for_line(0);
        assert_eq!(card.lit_in_frame(0), Some(x));
    }
}

#[test]
fn changes_in_mid_frame_show_where_the_beam_was() {
    let mut card = Card::mode_13h();
    card.adapter.frame(card.now);
    card.wait_for_line(100);
    card.write(320 * 49 + 7, 255);
    card.write(320 * 50 + 7, 255);
    (0..201).for_each(|_| card.wait_for_edge(DISPLAY_DISABLED));
    card.out(0x3C9, &[63, 0, 0]);
    card.wait_for_line(0);
    assert_eq!([99, 100, 300, 301].map(|line| card.lit_in_frame(line)), [None, Some(7), None, Some(0)]);
}

#[test]
fn a_frame_says_whether_it_changed() {
    let mut card = Card::mode_13h();
    let changes = [None, None, Some(9), Some(9), None].map(|colour| {
        colour.inspect(|&colour| card.write(0, colour));
        card.now = card.adapter.next_frame(card.now + Time::from_secs(3600));
        card.adapter.frame(card.now).changed
    });
    assert_eq!(changes, [true, false, true, false, false]);
}
