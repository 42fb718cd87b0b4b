use emu_core::{Size, Time};
use emu_vga::{Adapter, AdapterKind, PlaneBytes};

use crate::{Card, GRAPHICS, SEQUENCER, VRAM};

/// Eight pixels of colours 0, 1, 2, 3, 4, 5, 6 and 15, which are also in the latches.
fn latched_card() -> Card {
    let mut card = Card::planar();
    for (plane, bits) in [0b0101_0101, 0b0011_0011, 0b0000_1111, 0b0000_0001].into_iter().enumerate() {
        card.set(SEQUENCER, &[(2, 1 << plane)]);
        card.write(0, bits);
    }
    card.set(SEQUENCER, &[(2, 0x0F)]);
    card.read(0);
    card
}

#[test]
fn each_write_mode_combines_the_data_with_the_latches() {
    for (settings, value, pixels) in [
        (&[][..], 0xF0, [15, 15, 15, 15, 0, 0, 0, 0]),
        (&[(3, 2)], 0xF0, [0, 0, 15, 15, 15, 15, 0, 0]),
        (&[(0, 0b0100), (1, 0b0110)], 0xF0, [13, 13, 13, 13, 4, 4, 4, 4]),
        (&[(8, 0x3C)], 0xF0, [0, 1, 15, 15, 0, 0, 6, 15]),
        (&[(3, 0x08)], 0xF0, [0, 1, 2, 3, 0, 0, 0, 0]),
        (&[(3, 0x10)], 0xF0, [15, 15, 15, 15, 4, 5, 6, 15]),
        (&[(3, 0x18)], 0xF0, [15, 14, 13, 12, 4, 5, 6, 15]),
        (&[(5, 1), (8, 0)], 0xF0, [0, 1, 2, 3, 4, 5, 6, 15]),
        (&[(5, 2), (8, 0x81)], 0xF9, [9, 1, 2, 3, 4, 5, 6, 9]),
        (&[(5, 3), (0, 10), (8, 0x3F), (3, 1)], 0xF0, [0, 1, 10, 10, 10, 5, 6, 15]),
    ] {
        let mut card = latched_card();
        card.set(GRAPHICS, settings);
        card.write(80, value);
        assert_eq!(card.row(1, 8), pixels, "{settings:?}");
    }
}

#[test]
fn each_read_mode() {
    let mut card = latched_card();
    card.set(GRAPHICS, &[(4, 2)]);
    assert_eq!(card.read(0), 0b0000_1111);
    card.set(GRAPHICS, &[(5, 8), (2, 5)]);
    assert_eq!(card.read(0), 0b0000_0100);
    card.set(GRAPHICS, &[(7, 0b0101)]);
    assert_eq!(card.read(0), 0b0000_0101);
}

#[test]
fn a_peek_leaves_the_latches() {
    let mut card = latched_card();
    assert_eq!(card.adapter.peek_memory(VRAM + 1), 0);
    card.set(GRAPHICS, &[(5, 1)]);
    card.write(80, 0);
    assert_eq!(card.row(1, 3), [0, 1, 2]);
}

#[test]
fn chain_4_uses_every_fourth_byte_of_each_plane() {
    let mut card = Card::mode_13h();
    card.adapter.write_memory(VRAM + 3, Size::Dword, 0x0403_0201, card.now);
    assert_eq!(card.row(0, 8), [0, 0, 0, 1, 2, 3, 4, 0]);
    assert_eq!(card.adapter.read_memory(VRAM + 4, Size::Word), 0x0302);
    card.set(SEQUENCER, &[(4, 0x06)]);
    card.set(GRAPHICS, &[(4, 1)]);
    assert_eq!([card.read(1), card.read(4)], [0, 3]);
}

#[test]
fn only_the_mapped_window_answers() {
    let mut card = Card::mode_13h();
    card.write(0x1_8000, 7);
    assert_eq!([card.read(0x1_8000), card.read(0x8000)], [0xFF, 0]);
    card.set(GRAPHICS, &[(6, 0x0D)]);
    card.write(0x1_8000, 7);
    assert_eq!((card.read(0), card.row(0, 1)), (0xFF, vec![7]));
}

#[test]
fn the_cgas_memory_appears_twice() {
    let mut adapter = Adapter::new(AdapterKind::Cga);
    adapter.write_memory(0xB_C001, Size::Word, 0x1234, Time::ZERO);
    assert_eq!(adapter.read_memory(0xB_8000, Size::Dword), 0x0012_3400);
}

#[test]
fn block_forms_and_latched_copies() {
    let mut card = Card::mode_13h();
    card.adapter.write_block(VRAM + 1, &[1, 2, 3], card.now);
    card.adapter.fill(VRAM + 5, Size::Word, 0x0908, 2, card.now);
    assert_eq!(card.row(0, 10), [0, 1, 2, 3, 0, 8, 9, 8, 9, 0]);

    let mut card = Card::mode_x();
    (0..8).for_each(|x| card.plot(x, 300, x as u8 + 1));
    card.set(SEQUENCER, &[(2, 0b1011)]);
    card.set(GRAPHICS, &[(5, 0x41)]);
    for at in [VRAM, VRAM + 1] {
        card.adapter.read_memory(at + 300 * 80, Size::Byte);
        card.adapter.write_memory(at, Size::Byte, 0, card.now);
    }
    assert_eq!(card.row(0, 9), [1, 2, 0, 4, 5, 6, 0, 8, 0]);
}

#[test]
fn a_write_is_matched_with_the_pixels_that_it_hits() {
    let hit = |card: &Card, offset: u32, y| -> Vec<usize> {
        let target: PlaneBytes = card.adapter.write_target(VRAM + offset).unwrap();
        (0..320).filter(|&x| card.adapter.pixel_source(x, y).unwrap().overlaps(target)).collect()
    };
    let mut card = Card::mode_13h();
    assert_eq!(hit(&card, 320 * 199 + 91, 199), [91]);
    assert_eq!((card.adapter.pixel_source(320, 0), card.adapter.pixel_source(0, 200)), (None, None));

    card = Card::mode_x();
    card.set_start(1000);
    card.set(SEQUENCER, &[(2, 0b1010)]);
    assert_eq!(hit(&card, 1000 + 80 + 2, 1), [9, 11]);

    card = Card::planar();
    card.set(GRAPHICS, &[(8, 0x21)]);
    assert_eq!(hit(&card, 1, 0), [10, 15]);
}
