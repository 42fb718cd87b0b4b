//! Copies by physical address, as INT 15h and XMS make them with address line 20 on.

use emu_core::Memory;

use crate::Space;

pub const START: u32 = 0x10_0000;
/// The high memory area is the CPU's to reach, and lies in `Ram`. What follows lies in `Board::extended`.
pub const HMA_END: u32 = 0x11_0000;

/// Overlapping runs are copied as if through a buffer.
pub fn copy(space: &mut Space, source: u32, destination: u32, length: u32) {
    let touches_hma = |start: u32| start < HMA_END && start.saturating_add(length) > START;
    let opened = !space.a20() && (touches_hma(source) || touches_hma(destination));
    if opened {
        space.set_a20(true);
    }
    let mut buffer = vec![0; length as usize];
    // How many of a run's bytes lie below the end of the HMA, and how far above it the rest begin.
    let split = |start: u32| (HMA_END.saturating_sub(start).min(length), start.saturating_sub(HMA_END));

    let (count, above) = split(source);
    let (low, high) = buffer.split_at_mut(count as usize);
    low.iter_mut().zip(source..).for_each(|(byte, address)| *byte = space.load(address));
    space.board.extended.read(above as usize, high);

    let (count, above) = split(destination);
    let (low, high) = buffer.split_at(count as usize);
    low.iter().zip(destination..).for_each(|(&byte, address)| space.store(address, byte));
    space.board.extended.write(above as usize, high);

    if opened {
        space.set_a20(false);
    }
    space.work_copying(length);
}
