//! The pointer that the driver draws in video memory.

use emu_core::FarPtr;
use serde::{Deserialize, Serialize};

use super::bios_screen;
use crate::bios::video::Video;
use crate::bios::video::draw::{GRAPHICS_MEMORY, Page, Storage};
use crate::bios::video::ports::{CURSOR_LOCATION, GRAPHICS_MODE, MAP_MASK, READ_MAP_SELECT, WRITE_MODE_1};

/// Where the latches wait while the pointer is drawn: beyond every page, as in real drivers.
const LATCH_STORE: FarPtr = GRAPHICS_MEMORY.plus(0xFFFF);
const WHITE: u8 = 0x0F;

/// The screen mask, then the cursor mask, of an arrow.
const ARROW: [[u16; 16]; 2] = [
    [
        0x3FFF, 0x1FFF, 0x0FFF, 0x07FF, 0x03FF, 0x01FF, 0x00FF, 0x007F, 0x003F, 0x001F, 0x01FF, 0x00FF,
        0x30FF, 0xF87F, 0xF87F, 0xFCFF,
    ],
    [
        0x0000, 0x4000, 0x6000, 0x7000, 0x7800, 0x7C00, 0x7E00, 0x7F00, 0x7F80, 0x7C00, 0x6C00, 0x4600,
        0x0600, 0x0300, 0x0300, 0x0000,
    ],
];

/// What is under the pointer is ANDed with a screen mask and XORed with a cursor mask.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    /// How many more times it was hidden than shown.
    pub hidden: u16,
    pub page: u8,
    pub graphics_masks: [[u16; 16]; 2],
    pub hot_spot: [i16; 2],
    /// `None` when the adapter's own cursor is the pointer.
    pub text_masks: Option<[u16; 2]>,
    /// Opposite corners of an area in which the pointer hides itself.
    pub exclusion: Option<[[i16; 2]; 2]>,
}

impl Default for Pointer {
    fn default() -> Self {
        let text_masks = Some([0x77FF, 0x7700]);
        Self { hidden: 1, page: 0, graphics_masks: ARROW, hot_spot: [0; 2], text_masks, exclusion: None }
    }
}

/// The pointer's part in one byte.
struct Patch {
    at: FarPtr,
    and: u8,
    xor: u8,
}

/// The bytes that the pointer covers, and what each plane held there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Background {
    storage: Storage,
    bytes: Vec<(FarPtr, [u8; 4])>,
}

impl Background {
    pub fn restore(&mut self, video: &mut Video<'_>) {
        let Self { storage, bytes } = std::mem::take(self);
        each_plane(storage, video, |video, plane| {
            bytes.iter().for_each(|(at, planes)| video.hardware.write_u8(*at, planes[plane]));
        });
    }
}

/// The program may have been interrupted between any two accesses, so its registers and latches are kept.
fn each_plane(storage: Storage, video: &mut Video<'_>, mut work: impl FnMut(&mut Video<'_>, usize)) {
    match storage {
        Storage::Text | Storage::Interlaced { .. } => work(video, 0),
        // In an unchained mode this smears the pointer over all four planes, since the driver sees only 13h.
        Storage::Packed => video.with_registers([(MAP_MASK, 0x0F)], |video| work(video, 0)),
        Storage::Planar => video.with_planes(0x0F, |video| {
            video.set_register(GRAPHICS_MODE, WRITE_MODE_1);
            video.hardware.write_u8(LATCH_STORE, 0);
            video.set_register(GRAPHICS_MODE, 0);
            for plane in 0..4 {
                video.set_register(MAP_MASK, 1 << plane);
                video.set_register(READ_MAP_SELECT, plane);
                work(video, plane.into());
            }
            video.hardware.read_u8(LATCH_STORE);
        }),
    }
}

impl Pointer {
    pub fn is_shown(&self) -> bool {
        self.hidden == 0
    }

    pub fn draw(&mut self, position: [i16; 2], video: &mut Video<'_>) -> Background {
        let within = |[one, other]: [[i16; 2]; 2], axis: usize| {
            (one[axis].min(other[axis])..=one[axis].max(other[axis])).contains(&position[axis])
        };
        if self.is_shown() && self.exclusion.is_some_and(|area| within(area, 0) && within(area, 1)) {
            self.hidden = 1;
        }
        if !self.is_shown() {
            return Background::default();
        }
        let page = video.page(self.page);
        let ((width, x_step), (height, y_step)) = bios_screen(video);
        let size = [width / x_step, height / y_step].map(i32::from);
        let place =
            [(0, x_step), (1, y_step)].map(|(axis, step)| i32::from(position[axis]).div_euclid(step.into()));
        let patches = match page.storage {
            Storage::Text => self.text_patches(&page, place, size, video),
            _ => self.graphics_patches(&page, place, size),
        };
        let mut bytes: Vec<_> = patches.iter().map(|patch| (patch.at, [0; 4])).collect();
        each_plane(page.storage, video, |video, plane| {
            for (patch, (at, planes)) in patches.iter().zip(&mut bytes) {
                planes[plane] = video.hardware.read_u8(*at);
                video.hardware.write_u8(*at, planes[plane] & patch.and ^ patch.xor);
            }
        });
        Background { storage: page.storage, bytes }
    }

    fn text_patches(
        &self,
        page: &Page,
        [x, y]: [i32; 2],
        size: [i32; 2],
        video: &mut Video<'_>,
    ) -> Vec<Patch> {
        let at = page.address(x as u16, y as u16);
        match self.text_masks {
            _ if !on_screen([x, y], size) => Vec::new(),
            Some(masks) => {
                let [and, xor] = masks.map(u16::to_le_bytes);
                [0, 1].map(|byte| Patch { at: at.plus(byte as u16), and: and[byte], xor: xor[byte] }).into()
            }
            None => {
                video.set_crtc_pair(CURSOR_LOCATION, at.offset / 2);
                Vec::new()
            }
        }
    }

    fn graphics_patches(&self, page: &Page, place: [i32; 2], size: [i32; 2]) -> Vec<Patch> {
        let [left, top] = [0, 1].map(|axis| place[axis] - i32::from(self.hot_spot[axis]));
        let white = if page.storage == Storage::Packed { WHITE } else { 0xFF };
        let mut patches: Vec<Patch> = Vec::new();
        for (row, column) in (0..16).flat_map(|row| (0..16).map(move |column| (row, column))) {
            let [x, y] = [left + column, top + row];
            let [kept, inverted] = self.graphics_masks.map(|mask| mask[row as usize] << column & 0x8000 != 0);
            if on_screen([x, y], size) {
                let (at, bits) = page.pixel(x as u16, y as u16);
                let (and, xor) = (if kept { 0xFF } else { !bits }, if inverted { bits & white } else { 0 });
                match patches.last_mut() {
                    Some(last) if last.at == at => (last.and, last.xor) = (last.and & and, last.xor | xor),
                    _ => patches.push(Patch { at, and, xor }),
                }
            }
        }
        patches
    }
}

fn on_screen(place: [i32; 2], size: [i32; 2]) -> bool {
    (0..size[0]).contains(&place[0]) && (0..size[1]).contains(&place[1])
}
