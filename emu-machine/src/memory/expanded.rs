//! The expanded memory board: 16 KiB pages, any four of which show in a frame at E000h.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Pages;
use super::pages::PAGE_BYTES;

pub const FRAME_SEGMENT: u16 = 0xE000;
pub const FRAME: Range<u32> = 0xE_0000..0xF_0000;
pub const WINDOWS: usize = 4;
pub const UNMAPPED: u16 = 0xFFFF;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expanded {
    pub pages: Pages,
    /// The page in each window. A number past the last page shows nothing.
    pub map: [u16; WINDOWS],
}

impl Expanded {
    pub fn new(kib: u16) -> Self {
        Self { pages: Pages::new(kib), map: [UNMAPPED; WINDOWS] }
    }

    fn locate(&self, address: u32) -> usize {
        let address = address as usize;
        usize::from(self.map[address / PAGE_BYTES % WINDOWS]) * PAGE_BYTES + address % PAGE_BYTES
    }

    pub fn read(&self, address: u32) -> u8 {
        let mut byte = [0];
        self.pages.read(self.locate(address), &mut byte);
        byte[0]
    }

    pub fn write(&mut self, address: u32, value: u8) {
        self.pages.write(self.locate(address), &[value]);
    }
}
