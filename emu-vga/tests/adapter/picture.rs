use emu_vga::Colour;

use crate::{CRTC, Card, GRAPHICS, SEQUENCER};

#[test]
fn the_dac_keeps_six_bits_and_reads_back() {
    let mut card = Card::mode_13h();
    card.out(0x3C8, &[255]);
    card.out(0x3C9, &[0xFF, 0x41, 0x20, 4, 5, 6, 7]);
    card.out(0x3C7, &[255]);
    assert_eq!([(); 9].map(|()| card.input(0x3C9)), [63, 1, 32, 4, 5, 6, 0, 1, 0]);
    assert_eq!(card.adapter.palette()[255].rgb(), [255, 4, 130]);
    card.out(0x3C6, &[0x7E]);
    assert_eq!(card.adapter.palette()[129], Colour([4, 5, 6]));
}

#[test]
fn mode_x_is_320_by_240_and_flips_pages() {
    let mut card = Card::mode_x();
    card.plot(2, 240 + 239, 9);
    assert_eq!((card.adapter.mode().width, card.adapter.mode().height), (320, 240));
    assert!(!card.adapter.picture().pixels.contains(&9));
    card.set_start(240 * 80);
    assert_eq!(card.row(239, 4), [0, 0, 9, 0]);
}

#[test]
fn protected_registers_ignore_writes() {
    let mut card = Card::mode_13h();
    card.set(CRTC, &[(0x01, 0x3F), (0x07, 0x00)]);
    assert_eq!((card.input(CRTC + 1), card.adapter.mode().width), (0x0F, 320));
}

#[test]
fn a_split_screen_restarts_at_address_0_and_may_stay_unpanned() {
    let mut card = Card::mode_x();
    card.plot(1, 0, 5);
    card.plot(1, 400 + 99, 6);
    card.set_start(400 * 80);
    card.set(CRTC, &[(0x18, 199), (0x07, 0x2E), (0x09, 0x01)]);
    card.set_attribute(0x13, 2);
    assert_eq!([card.row(99, 2), card.row(100, 2)], [[6, 0], [5, 0]]);
    card.set_attribute(0x10, 0x61);
    assert_eq!([card.row(99, 2), card.row(100, 2)], [[6, 0], [0, 5]]);
}

#[test]
fn a_screen_that_is_off_is_black() {
    let mut card = Card::mode_13h();
    card.write(0, 200);
    card.set(SEQUENCER, &[(1, 0x21)]);
    assert!(card.adapter.picture().colours().all(|colour| colour == Colour::default()));
}

#[test]
fn revisions_move_with_what_they_stand_for() {
    let mut card = Card::mode_x();
    let mut moves = |change: fn(&mut Card)| {
        let before = card.adapter.revision();
        change(&mut card);
        let after = card.adapter.revision();
        (before.pixels != after.pixels, before.palette != after.palette)
    };
    assert_eq!(moves(|card| card.write(0, 1)), (true, false));
    assert_eq!(moves(|card| card.set_start(1)), (true, false));
    assert_eq!(moves(|card| card.out(0x3C9, &[1, 2, 3])), (false, true));
    assert_eq!(moves(|card| card.set(SEQUENCER, &[(2, 1)])), (false, false));
    assert_eq!(moves(|card| card.set(GRAPHICS, &[(5, 0x41)])), (false, false));
}

#[test]
fn the_summary_names_the_mode() {
    let card = Card::mode_x();
    let summary = card.adapter.describe(card.now);
    assert!(summary.starts_with("VGA: 320x240 256-colour graphics, 59.713 Hz\n"), "{summary}");
    assert!(summary.contains("unchained") && summary.contains(" 03 01 0F 00 06\n"), "{summary}");
}
