//! INT 33h.

use std::array;

use emu_core::{FarPtr, Reg, Registers, Seg};

use super::{Driver, KEYS, Mouse};
use crate::bios::video::ports::CURSOR_START;
use crate::bios::video::{Hardware, Video};

const INSTALLED: u16 = 0xFFFF;
const REFUSED: u16 = 0xFFFF;
const BUTTONS: u16 = 3;
const VERSION: u16 = 0x0626;
/// Function 24h's CX: the kind of mouse, then its IRQ, which is given as 0 for a PS/2 mouse.
const PS2_MOUSE: u16 = 0x0400;
const BUS_MOUSE: u16 = 0x0100;
/// Enough for any `Driver`.
const STATE_SIZE: usize = 256;

fn pair(r: &Registers) -> [i16; 2] {
    [r.cx() as i16, r.dx() as i16]
}

pub(super) fn set_pair(r: &mut Registers, [x, y]: [i16; 2]) {
    r.set_cx(x as u16);
    r.set_dx(y as u16);
}

impl Mouse {
    /// Returns whether the function is known. `irq` is the line that the mouse is on.
    pub fn int33(&mut self, r: &mut Registers, hardware: &mut impl Hardware, irq: u8) -> bool {
        let video = &mut Video::new(hardware);
        if !self.active {
            self.reset(video);
        }
        let before = (self.position(), self.driver.pointer.clone());
        let (driver, table) = (&mut self.driver, r.far(Seg::Es, Reg::Dx));
        let ([x, y], pointer) = (pair(r), &mut driver.pointer);
        match r.ax() {
            0x00 | 0x21 => {
                self.reset(video);
                r.set_ax(INSTALLED);
                r.set_bx(BUTTONS);
            }
            0x01 => (pointer.hidden, pointer.exclusion) = (pointer.hidden.saturating_sub(1), None),
            0x02 => pointer.hidden = pointer.hidden.saturating_add(1),
            0x03 => self.get_status(r),
            0x04 => self.set_position([x, y]),
            0x05 => self.take_clicks(r, 0),
            0x06 => self.take_clicks(r, 1),
            0x07 => driver.axes[0].set_range(x, y),
            0x08 => driver.axes[1].set_range(x, y),
            0x09 => {
                let mut row = |index: usize| video.hardware.read_u16(table.plus(2 * index as u16));
                pointer.graphics_masks = [0, 16].map(|first| array::from_fn(|index| row(first + index)));
                pointer.hot_spot = [r.bx() as i16, x];
            }
            0x0A if r.bx() == 0 => pointer.text_masks = Some([r.cx(), r.dx()]),
            0x0A => {
                pointer.text_masks = None;
                video.set_crtc_pair(CURSOR_START, u16::from_be_bytes([r.cl(), r.dl()]));
            }
            0x0B => {
                set_pair(r, driver.axes.each_mut().map(|axis| std::mem::take(&mut axis.mickeys)));
                self.counters_read = true;
            }
            0x0C => (driver.event_mask, driver.handler) = (r.cx(), table),
            // Light pen emulation, the double-speed threshold, the report rate and the language
            0x0D | 0x0E | 0x13 | 0x1C | 0x22 => {}
            0x0F => (driver.axes[0].ratio, driver.axes[1].ratio) = (r.cx(), r.dx()),
            0x10 => pointer.exclusion = Some([[x, y], [r.si() as i16, r.di() as i16]]),
            0x14 => {
                r.set_cx(std::mem::replace(&mut driver.event_mask, r.cx()));
                r.set_far(Seg::Es, Reg::Dx, std::mem::replace(&mut driver.handler, table));
            }
            0x15 => r.set_bx(STATE_SIZE as u16),
            0x16 => video.hardware.write_bytes(table, &postcard::to_stdvec(driver).unwrap_or_default()),
            0x17 => self.restore(table, video),
            0x18 => {
                let slots = &mut driver.key_handlers;
                let slot = |keys: u16| slots.iter().position(|&(mask, _)| mask & KEYS == keys);
                match slot(r.cx() & KEYS).or(slot(0)).filter(|_| r.cx() & KEYS != 0) {
                    Some(index) => slots[index] = (r.cx(), table),
                    None => r.set_ax(REFUSED),
                }
            }
            0x19 => {
                let found = driver.key_handlers.into_iter().find(|&(mask, _)| mask & KEYS == r.cx() & KEYS);
                let (mask, handler) = found.unwrap_or_default();
                r.set_bx(handler.segment);
                set_pair(r, [mask as i16, handler.offset as i16]);
            }
            0x1A => driver.sensitivity = [r.bx(), r.cx(), r.dx()].map(|value| value.min(100)),
            0x1B => {
                let [horizontal, vertical, threshold] = driver.sensitivity;
                r.set_bx(horizontal);
                set_pair(r, [vertical as i16, threshold as i16]);
            }
            0x1D => pointer.page = r.bl(),
            0x1E => r.set_bx(pointer.page.into()),
            0x1F => {
                (self.disabled, pointer.hidden) = (true, 1);
                // The vector from before the driver was loaded
                r.set_far(Seg::Es, Reg::Bx, FarPtr::default());
            }
            0x20 => self.disabled = false,
            // English
            0x23 => r.set_bx(0),
            0x24 => {
                r.set_bx(VERSION);
                r.set_cx(if irq < 8 { BUS_MOUSE | u16::from(irq) } else { PS2_MOUSE });
            }
            0x26 => {
                r.set_bx(self.disabled.into());
                set_pair(r, driver.axes.map(|axis| axis.maximum()));
            }
            _ => return false,
        }
        if (self.position(), &self.driver.pointer) != (before.0, &before.1) {
            self.redraw(video);
        }
        true
    }

    fn reset(&mut self, video: &mut Video<'_>) {
        self.background.restore(video);
        *self = Self { active: true, last: self.reports.back().copied().or(self.last), ..Self::default() };
        self.driver.sensitivity = [50; 3];
        self.fit_screen(video);
        for (axis, ratio) in self.driver.axes.iter_mut().zip([8, 16]) {
            axis.ratio = ratio;
            axis.centre();
        }
    }

    fn set_position(&mut self, position: [i16; 2]) {
        let before = self.position();
        for (axis, position) in self.driver.axes.iter_mut().zip(position) {
            axis.place(position.into());
        }
        self.placed |= self.position() != before;
    }

    fn take_clicks(&mut self, r: &mut Registers, released: usize) {
        r.set_ax(self.buttons().into());
        let clicks = &mut self.driver.clicks[usize::from(r.bx()).min(2)][released];
        r.set_bx(std::mem::take(&mut clicks.count));
        set_pair(r, clicks.place);
    }

    /// A buffer that function 16h did not fill changes nothing.
    fn restore(&mut self, from: FarPtr, video: &mut Video<'_>) {
        let mut bytes = [0; STATE_SIZE];
        video.hardware.read_bytes(from, &mut bytes);
        if let Ok(driver) = postcard::from_bytes::<Driver>(&bytes) {
            self.driver = driver;
        }
    }
}
