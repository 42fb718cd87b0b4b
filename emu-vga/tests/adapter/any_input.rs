use emu_core::{Size, Time};
use emu_vga::{Adapter, AdapterKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{CRTC, Card, GRAPHICS, SEQUENCER};

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_block_is_written_as_its_bytes_are(
        address in prop_oneof![0x9_FFF0..0xA_0010_u32, 0xA_FFE0..0xB_0000_u32],
        bytes in prop::collection::vec(any::<u8>(), 0..40),
        map_mask in 14..16_u8,
    ) {
        let [mut whole, mut each] = [(); 2].map(|()| Card::mode_13h());
        whole.set(SEQUENCER, &[(2, map_mask)]);
        each.set(SEQUENCER, &[(2, map_mask)]);
        whole.adapter.write_block(address, &bytes, Time::ZERO);
        for (address, &byte) in (address..).zip(&bytes) {
            each.adapter.write_memory(address, Size::Byte, byte.into(), Time::ZERO);
        }
        prop_assert!(postcard::to_stdvec(&whole.adapter) == postcard::to_stdvec(&each.adapter));
    }

    /// One adapter is looked at, and the other saved and loaded, between any accesses at all.
    #[test]
    fn neither_watching_nor_saving_changes_the_adapter(
        cga: bool,
        steps in prop::collection::vec(
            (
                prop::sample::select(&[CRTC, CRTC, CRTC, SEQUENCER, GRAPHICS, 0x3C0, 0x3C2, 0x3C7, 0x3C8, 0x3D8]),
                (0..0x1A_u8, any::<u8>(), Adapter::MEMORY, 0..3000_u64),
            ),
            120,
        ),
    ) {
        let mut cards = [(); 2].map(|()| Card::mode_13h());
        for card in &mut cards {
            card.set(CRTC, &[(0x11, 0)]);
            if cga {
                card.adapter = Adapter::new(AdapterKind::Cga);
            }
        }
        for (count, (port, (index, value, address, micros))) in steps.into_iter().enumerate() {
            let [watched, saved] = cards.each_mut().map(|card| {
                card.now += Time::from_micros(micros);
                card.set(port, &[(index, value)]);
                card.adapter.write_memory(address, Size::Word, value.into(), card.now);
                let ports = [port + 1, card.adapter.status_port()].map(|port| card.input(port));
                (ports, card.adapter.read_memory(address, Size::Dword))
            });
            prop_assert_eq!(watched, saved);
            let [watched, saved] = &mut cards;
            prop_assert!(watched.adapter.status_holds_until(0xFF, watched.now) > watched.now);
            if count % 20 == 19 {
                let bytes = postcard::to_stdvec(&saved.adapter).unwrap();
                saved.adapter = postcard::from_bytes(&bytes).unwrap();
                let frame = watched.adapter.frame(watched.now);
                prop_assert_eq!(frame.pixels.len(), frame.width * frame.height);
                prop_assert!(postcard::to_stdvec(&watched.adapter).unwrap() == bytes);
                let picture = watched.adapter.picture();
                prop_assert_eq!(picture.pixels.len(), picture.width * picture.height);
                prop_assert!(picture == saved.adapter.picture());
                prop_assert_eq!(watched.adapter.text_screen(), saved.adapter.text_screen());
            }
        }
    }
}
