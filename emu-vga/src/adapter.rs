//! A display adapter as the bus, the frontend and the debugger see it.

use std::ops::{Range, RangeInclusive};

use emu_core::{Size, Time};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::beam::Beam;
use crate::card::{AdapterKind, Card, Effect, OPEN_BUS};
use crate::cga::Cga;
use crate::monitor::{Frame, Monitor, Source};
use crate::planes::{PlaneBytes, Planes, Route};
use crate::{Format, Mode, Palette, Picture, TextScreen};

const INPUT_STATUS_0: u16 = 0x3C2;
const CRT_INTERRUPT: u8 = 1 << 7;

/// Counters that move whenever the picture's pixels, or its palette, may have changed.
/// They are not saved, so compare only those of one adapter and its clones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    pub pixels: u64,
    pub palette: u64,
}

/// A VGA or a CGA. At power-on its registers are zero, until the BIOS sets a mode.
#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Adapter {
    card: Card,
    planes: Planes,
    latches: u32,
    beam: Beam,
    /// When the VGA's vertical interrupt is or was requested, while that is armed.
    interrupt: Option<Time>,
    #[serde(skip)]
    route: Route,
    #[serde(skip)]
    revision: Revision,
    #[serde(skip)]
    monitor: Monitor,
    #[serde(skip)]
    written: Option<Planes>,
}

impl Serialize for Adapter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Adapter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer).map(Self::with_derived_state)
    }
}

/// The bus's side. Addresses are linear, and those that the adapter does not map read as FFh.
impl Adapter {
    /// Every port and address that either adapter may answer.
    pub const PORTS: RangeInclusive<u16> = 0x3B0..=0x3DF;
    pub const MEMORY: Range<u32> = 0xA_0000..0xC_0000;

    pub fn new(kind: AdapterKind) -> Self {
        let mut planes = Planes::default();
        let card = match kind {
            AdapterKind::Vga => Card::Vga(Box::default()),
            AdapterKind::Cga => {
                Cga::load_character_rom(&mut planes);
                Card::Cga(Cga::default())
            }
        };
        let (beam, route, revision, monitor) = Default::default();
        Self { card, planes, latches: 0, beam, interrupt: None, route, revision, monitor, written: None }
            .with_derived_state()
    }

    fn with_derived_state(mut self) -> Self {
        self.route = self.card.route();
        self.beam.timing = self.card.timing();
        self
    }

    pub fn kind(&self) -> AdapterKind {
        match self.card {
            Card::Vga(_) => AdapterKind::Vga,
            Card::Cga(_) => AdapterKind::Cga,
        }
    }

    #[inline]
    pub fn read_port(&mut self, port: u16, now: Time) -> u8 {
        if port == self.status_port() {
            self.card.read_status(self.beam.status(now))
        } else if port == INPUT_STATUS_0 && self.interrupt.is_some_and(|at| at <= now) {
            self.card.read_port(port) | CRT_INTERRUPT
        } else {
            self.card.read_port(port)
        }
    }

    pub fn write_port(&mut self, port: u16, value: u8, now: Time) {
        self.show_until(now);
        match self.card.write_port(port, value) {
            Effect::Nothing => {}
            Effect::Route => self.route = self.card.route(),
            Effect::Palette => self.revision.palette += 1,
            Effect::Layout => self.revision.pixels += 1,
            Effect::Everything => {
                self.route = self.card.route();
                self.revision.palette += 1;
                self.revision.pixels += 1;
                self.beam.retime(self.card.timing(), now);
                self.monitor.retime(&self.beam, now);
                let armed = matches!(&self.card, Card::Vga(vga) if vga.interrupt_armed());
                let requested = self.interrupt.filter(|&at| at <= now);
                self.interrupt = armed.then(|| requested.unwrap_or_else(|| self.next_frame(now)));
            }
        }
    }

    /// When the interrupt line rises or rose. It stays up until the program clears it.
    #[inline]
    pub fn interrupt(&self) -> Option<Time> {
        self.interrupt
    }

    /// Reads a byte at a time, from the lowest. Each loads the latches.
    #[inline(always)]
    pub fn read_memory(&mut self, address: u32, size: Size) -> u32 {
        let mut value = 0;
        for at in 0..size.bytes() {
            value |= u32::from(self.read_byte(address.wrapping_add(at))) << (8 * at);
        }
        value
    }

    #[inline(always)]
    fn read_byte(&mut self, address: u32) -> u8 {
        let value;
        (value, self.latches) = self.route.read(&self.planes, address).unwrap_or((OPEN_BUS, self.latches));
        value
    }

    /// What a read would give, without loading the latches.
    #[inline]
    pub fn peek_memory(&self, address: u32) -> u8 {
        self.route.read(&self.planes, address).map_or(OPEN_BUS, |(value, _)| value)
    }

    #[inline(always)]
    pub fn write_memory(&mut self, address: u32, size: Size, value: u32, now: Time) {
        self.before_writing(address, size.bytes(), now);
        for at in 0..size.bytes() {
            self.route.write(
                &mut self.planes,
                self.latches,
                address.wrapping_add(at),
                (value >> (8 * at)) as u8,
            );
        }
    }

    /// REP MOVS from RAM: writes `bytes` at rising addresses.
    pub fn write_block(&mut self, address: u32, bytes: &[u8], now: Time) {
        self.before_writing(address, bytes.len() as u32, now);
        self.route.write_block(&mut self.planes, self.latches, address, bytes);
    }

    /// REP STOS: writes `value` to `count` elements at rising addresses.
    pub fn fill(&mut self, address: u32, size: Size, value: u32, count: u32, now: Time) {
        let pattern: [u8; 64] = std::array::from_fn(|at| value.to_le_bytes()[at & (size as usize - 1)]);
        let length = count.saturating_mul(size.bytes());
        for at in (0..length).step_by(pattern.len()) {
            self.write_block(
                address.wrapping_add(at),
                &pattern[..pattern.len().min((length - at) as usize)],
                now,
            );
        }
    }

    #[inline(always)]
    fn before_writing(&mut self, address: u32, length: u32, now: Time) {
        self.show_until(now);
        if let Some(marks) = &mut self.written {
            self.route.mark(marks, address, length);
        }
        self.revision.pixels += 1;
    }

    /// Whether a write now needs nothing drawn first and nothing marked.
    #[inline(always)]
    pub fn is_unwatched(&self, now: Time) -> bool {
        now < self.monitor.due && self.written.is_none()
    }

    /// Lets the monitor draw what the beam has passed, before something changes.
    #[inline]
    fn show_until(&mut self, now: Time) {
        if now >= self.monitor.due {
            self.catch_up(now);
        }
    }

    #[cold]
    fn catch_up(&mut self, now: Time) {
        let (monitor, source) = self.monitor_and_source();
        monitor.catch_up(&source, now);
    }

    fn monitor_and_source(&mut self) -> (&mut Monitor, Source<'_>) {
        let Self { card, planes, beam, revision, monitor, .. } = self;
        (monitor, Source { card, planes, beam, revision: *revision })
    }

    /// How long ago this frame began.
    pub fn beam_phase(&self, now: Time) -> Time {
        self.beam.time_into_frame(now)
    }

    /// Moves the beam to where another adapter's was.
    pub fn set_beam_phase(&mut self, phase: Time, now: Time) {
        self.show_until(now);
        self.beam.set_into_frame(phase, now);
        self.monitor.retime(&self.beam, now);
    }

    /// Input Status 1: 3DAh, or 3BAh in a monochrome mode.
    #[inline]
    pub fn status_port(&self) -> u16 {
        self.card.status_port()
    }

    /// The first instant after `now` at which one of the status port's bits in `mask` may read differently,
    /// provided that no port is written.
    pub fn status_holds_until(&self, mask: u8, now: Time) -> Time {
        self.beam.status_holds_until(mask, now)
    }
}

/// What is on the screen. None of these changes anything that the guest can see or that is saved.
impl Adapter {
    pub fn mode(&self) -> Mode {
        Mode::of(&self.card.layout())
    }

    pub fn palette(&self) -> Palette {
        self.card.palette()
    }

    pub fn picture(&self) -> Picture {
        Picture::draw(&self.card.layout(), &self.planes, self.palette())
    }

    /// `None` in a graphics mode.
    pub fn text_screen(&self) -> Option<TextScreen> {
        let layout = self.card.layout();
        (layout.format == Format::Text).then(|| TextScreen::read(&layout, &self.planes))
    }

    #[inline]
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The last frame that the beam finished. From the first call on the adapter follows the beam, so that
    /// changes in mid-frame show where it was; a clone or a loaded state does not until it is asked.
    pub fn frame(&mut self, now: Time) -> &Frame {
        let (monitor, source) = self.monitor_and_source();
        monitor.frame(&source, now)
    }

    pub fn frame_period(&self) -> Time {
        self.beam.timing.frame()
    }

    /// When the beam next leaves the bottom of the picture, after `now`.
    pub fn next_frame(&self, now: Time) -> Time {
        self.beam.next_line(self.beam.timing.display_lines, now)
    }

    /// Where the pixel at `x`, `y` of [`Self::picture`] is kept. In text, that is its character and attribute.
    pub fn pixel_source(&self, x: usize, y: usize) -> Option<PlaneBytes> {
        self.card.layout().locate(x, y)
    }

    /// What the CPU would write by storing a byte at `address` now.
    #[inline]
    pub fn write_target(&self, address: u32) -> Option<PlaneBytes> {
        self.route.target(address)
    }

    /// Starts afresh to mark each bit of video memory that is written, or stops. The marks are not saved.
    pub fn mark_writes(&mut self, on: bool) {
        self.written = on.then(Planes::default);
    }

    /// The marks: for each offset, a byte for each plane.
    pub fn written(&self) -> Option<&[u8]> {
        self.written.as_ref().map(Planes::flattened)
    }

    /// Whether any of `bytes` is marked. Afterwards none is.
    pub fn take_mark(&mut self, bytes: PlaneBytes) -> bool {
        let Some(marks) = &mut self.written else { return false };
        let is_marked = marks.get(bytes.offset) & bytes.mask() != 0;
        marks.merge(bytes.offset, 0, bytes.mask());
        is_marked
    }

    /// The mode, the beam and every register, for people to read.
    pub fn describe(&self, now: Time) -> String {
        let (layout, timing) = (self.card.layout(), &self.beam.timing);
        format!(
            "{}: {}, {:.3} Hz\nBeam: line {} of {}, {} shown, retrace at {}\n\
             Display: start address {:04X}, pitch {}, panning {}\nMemory: {:05X}, {} KB\n{}",
            format!("{:?}", self.kind()).to_uppercase(),
            self.mode(),
            timing.frame().as_secs_f64().recip(),
            self.beam.position(now).0,
            timing.lines,
            timing.display_lines,
            timing.retrace.start,
            layout.start,
            layout.pitch,
            layout.panning,
            self.route.base,
            self.route.size / 1024,
            self.card,
        )
    }
}
