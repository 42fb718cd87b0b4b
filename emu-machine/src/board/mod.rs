//! Everything that the CPU reaches through the bus, and the interrupt lines between them.

mod bus;
pub mod cmos;
mod cues;
mod dma;
pub mod keyboard;
pub mod keyboard_controller;
mod pic;

use bit_field::BitField;
use emu_core::Time;
use emu_pit::Pit;
use emu_vga::{Adapter, AdapterKind};
use serde::{Deserialize, Serialize};

use self::cmos::Cmos;
pub use self::cues::{Clocks, Signal};
use self::dma::Dma;
use self::keyboard::Keyboard;
use self::keyboard_controller::KeyboardController;
use self::pic::Pics;
use crate::adlib::Adlib;
use crate::input::InputQueue;
use crate::memory::Pages;
use crate::memory::ems::Ems;
use crate::memory::expanded::Expanded;
use crate::memory::xms::{HMA_KIB, Xms};
use crate::mouse::Mouse;
use crate::notice::Notices;
use crate::waits::WriteBuffer;
use crate::{Input, Notice, Profile, Setup};

pub const TIMER_IRQ: u8 = 0;
pub const KEYBOARD_IRQ: u8 = 1;
pub const CLOCK_IRQ: u8 = 8;
const COPROCESSOR_IRQ: u8 = 13;

/// Bits of port 92h.
const FAST_RESET: usize = 0;
const FAST_A20: usize = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Board {
    pub profile: Profile,
    pub pics: Pics,
    pub pit: Pit,
    pub adlib: Adlib,
    pub video: Adapter,
    pub keyboard_controller: KeyboardController,
    pub mouse: Mouse,
    /// Extended memory above the high memory area, and its driver.
    pub extended: Pages,
    pub xms: Xms,
    /// The expanded memory board, and its driver.
    pub expanded: Expanded,
    pub ems: Ems,
    #[serde(skip)]
    pub notices: Notices,
    /// Not part of the state, which a poll must leave as it was.
    #[serde(skip)]
    pub key_polls: u64,
    pub write_buffer: WriteBuffer,
    cmos: Cmos,
    dma: [Dma; 2],
    dma_pages: [u8; 16],
    port_92: u8,
    inputs: InputQueue,
    /// While this is there, the keyboard and mouse send to it and not to the board.
    pub withheld: Option<Vec<Signal>>,
    /// The next rise of the timer's OUT 0.
    timer_rise: Time,
    /// The next rise of the VGA's interrupt line.
    retrace_rise: Time,
    /// The next thing that any other device or the user does unprompted.
    next_event: Time,
}

impl Board {
    /// As the power-on self-test leaves it, apart from the display.
    pub fn new(setup: &Setup) -> Self {
        let profile = setup.profile;
        let pit = Pit::default();
        let expanded = Expanded::new(profile.expanded_kib);
        Self {
            profile,
            pics: Pics::new(profile.is_at()),
            timer_rise: pit.next_irq(Time::ZERO),
            retrace_rise: Time::NEVER,
            pit,
            adlib: Adlib::default(),
            video: Adapter::new(setup.adapter),
            keyboard_controller: KeyboardController::default(),
            mouse: Mouse::default(),
            extended: Pages::new(profile.extended_kib.saturating_sub(HMA_KIB)),
            xms: Xms::new(profile.extended_kib),
            ems: Ems::new(expanded.pages.count()),
            expanded,
            cmos: Cmos::new(setup.start, profile.equipment() as u8, profile.extended_kib),
            notices: Notices::default(),
            key_polls: 0,
            dma: Default::default(),
            dma_pages: [0; 16],
            port_92: 0,
            write_buffer: WriteBuffer::default(),
            inputs: InputQueue::default(),
            withheld: None,
            next_event: Time::NEVER,
        }
    }

    /// Brings the interrupt lines up to `now`. The result is the same in one step or in many.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        if self.timer_rise <= now {
            self.pics.pulse(TIMER_IRQ);
            self.timer_rise = self.pit.next_irq(now);
        }
        while self.next_event <= now && self.next_event != Time::NEVER {
            self.run_event();
        }
    }

    /// Input comes last among things due at one instant, as it must if it was queued only at that instant.
    fn run_event(&mut self) {
        let now = self.next_event;
        if self.keyboard_controller.next_event() <= now {
            let repeats = self.keyboard_controller.keyboard().next_repeat() <= now;
            self.keyboard_controller.run_event();
            if repeats {
                self.withhold_repeat(now);
            }
        } else if self.cmos.next_event() <= now {
            self.cmos.sync(now);
        } else if self.retrace_rise <= now {
            self.retrace_rise = Time::NEVER;
            self.pics.pulse(self.profile.retrace_irq());
        } else if let Some((_, input)) = self.inputs.pop_due(now) {
            match input {
                Input::KeyDown(key) => self.with_keyboard(now, |keyboard| keyboard.press(key, now)),
                Input::KeyUp(key) => self.with_keyboard(now, |keyboard| keyboard.release(key)),
                Input::ReleaseAll => self.with_keyboard(now, Keyboard::release_all),
                Input::Mouse { x, y, buttons } => self.send(Signal::Mouse { x, y, buttons }),
                Input::MouseMotion { dx, dy, buttons } => self.send(Signal::MouseMotion { dx, dy, buttons }),
            }
            self.withhold_scan_codes(now);
        }
        self.rewire();
    }

    /// Carries the devices' lines to the PICs and finds the next event, after anything has changed.
    fn rewire(&mut self) {
        self.pics.set_line(KEYBOARD_IRQ, self.keyboard_controller.irq());
        self.pics.set_line(CLOCK_IRQ, self.cmos.irq());
        let devices =
            self.keyboard_controller.next_event().min(self.cmos.next_event()).min(self.retrace_rise);
        self.next_event = devices.min(self.inputs.next_time());
    }

    /// The PICs as a program finds them: the timer's request has gone if OUT 0 has fallen. A request that waits
    /// only for the CPU is kept, since a real BIOS would have let it in during a service that is one step here.
    fn pics_at(&mut self, now: Time) -> &mut Pics {
        if !self.pit.out(0, now) {
            self.pics.set_line(TIMER_IRQ, false);
        }
        &mut self.pics
    }

    /// Knows two writes that only make sense on a card that is not fitted.
    #[inline]
    fn other_card(&mut self, port: u16, value: u8, now: Time) -> Option<Notice> {
        const GRAPHICS_ON: u8 = 0b1010;
        const VERTICAL_TOTAL: u8 = 4;
        match (port, value) {
            (0x3B8, _) if value & GRAPHICS_ON == GRAPHICS_ON => {
                Some(Notice::Device { name: "Hercules card", port })
            }
            // The 6845's 128 rows of two lines. A VGA has its horizontal retrace at this index.
            (0x3D5, 0x7F) if self.video.kind() == AdapterKind::Vga => (self.video.read_port(0x3D4, now)
                == VERTICAL_TOTAL)
                .then_some(Notice::OtherAdapter(AdapterKind::Cga)),
            _ => None,
        }
    }

    /// Returns whether the write armed or cleared the vertical interrupt.
    #[inline]
    fn write_video(&mut self, port: u16, value: u8, now: Time) -> bool {
        if let Some(notice) = self.other_card(port, value, now) {
            self.notices.add(notice);
        }
        let before = self.video.interrupt();
        self.video.write_port(port, value, now);
        let changed = self.video.interrupt() != before;
        if changed {
            self.advance(now);
            self.retrace_rise = self.video.interrupt().unwrap_or(Time::NEVER);
            self.rewire();
        }
        changed
    }

    pub fn with_keyboard(&mut self, now: Time, action: impl FnOnce(&mut Keyboard)) {
        self.keyboard_controller.with_keyboard(now, action);
        self.rewire();
    }

    /// When a device or the user next does something unprompted.
    pub fn quiet_until(&self) -> Time {
        self.next_event.min(self.timer_rise)
    }

    pub fn queue_input(&mut self, at: Time, input: Input) {
        self.inputs.push(at, input);
        self.rewire();
    }

    pub fn clear_inputs(&mut self) {
        self.inputs = InputQueue::default();
        self.rewire();
    }

    pub fn inputs(&self) -> &InputQueue {
        &self.inputs
    }

    /// Whether the BIOS may yet be given a keystroke, with no more input than is queued.
    pub fn key_can_come(&self) -> bool {
        self.inputs.next_time() != Time::NEVER
            || self.keyboard_controller.is_busy() && self.pics.is_open(KEYBOARD_IRQ)
    }

    /// Works both gates, since either holds the line on.
    pub fn set_a20(&mut self, enabled: bool) {
        self.keyboard_controller.a20 = enabled;
        self.port_92.set_bit(FAST_A20, false);
    }

    /// Whether the program has pulled the CPU's reset line.
    pub fn is_reset(&self) -> bool {
        self.keyboard_controller.reset || self.port_92.get_bit(FAST_RESET)
    }
}
