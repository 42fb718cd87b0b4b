//! Works out which key is held, on a terminal that sends only presses and their repeats.
//!
//! A program that watches which keys are down must see one long press. One that reads characters from the
//! BIOS must get one for each that was typed. The BIOS's buffer shows which kind is running.

use std::mem;
use std::time::{Duration, Instant};

use emu_machine::{Key, Machine};

use crate::live::Event;

/// No keyboard repeats faster than this, so such keys were pasted or sent.
const FASTEST_REPEAT: Duration = Duration::from_millis(12);
/// No finger strikes one key faster than this, and keyboards repeat within it.
const SLOWEST_REPEAT: Duration = Duration::from_millis(120);
/// A repeating key is up once this has gone by, which allows for an uneven connection.
const SILENCE: Duration = Duration::from_millis(150);
/// A key that types is up before the PC's keyboard repeats it, even at its shortest delay.
const TYPING_HOLD: Duration = Duration::from_millis(200);
/// In the BIOS Data Area.
const BUFFER_HEAD: u32 = 0x41A;
const BUFFER_TAIL: u32 = 0x41C;

/// What the program does with its keys.
#[derive(Clone, Copy, Default)]
pub struct Listener {
    head: u8,
    tail: u8,
    /// Emulated seconds to one of the host's.
    speed: u32,
}

impl Listener {
    pub fn of(machine: &Machine, speed: u32) -> Self {
        Self { head: machine.peek(BUFFER_HEAD), tail: machine.peek(BUFFER_TAIL), speed }
    }

    /// Whether characters are waiting to be read.
    pub fn is_behind(self) -> bool {
        self.head != self.tail
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Struck,
    /// It came again after a while. That was its first repeat if more follow, and else a second stroke.
    Undecided,
    Repeating,
}

struct Held {
    chord: Vec<Key>,
    phase: Phase,
    heard: Instant,
    /// How much of the silence since `heard` does not count.
    excused: Duration,
    /// Whether it has put a character in the BIOS's buffer.
    types: bool,
}

/// A terminal repeats only the last key pressed, so one chord is held at a time.
pub struct Holder {
    /// How long a key stays down while its first repeat is awaited.
    first_hold: Duration,
    listener: Listener,
    held: Option<Held>,
    events: Vec<Event>,
}

impl Holder {
    pub fn new(first_hold: Duration) -> Self {
        Self { first_hold, listener: Listener::default(), held: None, events: Vec::new() }
    }

    /// To be called whenever the machine has run.
    pub fn watch(&mut self, listener: Listener) {
        let typed = mem::replace(&mut self.listener, listener).tail != listener.tail;
        self.held.iter_mut().for_each(|held| held.types |= typed);
    }

    /// A press or a repeat.
    pub fn press(&mut self, chord: Vec<Key>, at: Instant) {
        self.wait_until(at);
        let Some(held) = self.held.as_mut().filter(|held| held.chord == chord) else {
            return self.strike(chord, at);
        };
        let gap = at - mem::replace(&mut held.heard, at);
        let (phase, is_stroke) = match held.phase {
            Phase::Struck if gap < FASTEST_REPEAT => (Phase::Struck, true),
            Phase::Struck if gap > SLOWEST_REPEAT && held.types => (Phase::Struck, true),
            Phase::Struck if gap > SLOWEST_REPEAT => (Phase::Undecided, false),
            Phase::Struck => (Phase::Repeating, held.types),
            // Repeats that piled up would go on steering after the key is let go.
            _ => (Phase::Repeating, held.types && !self.listener.is_behind()),
        };
        (held.phase, held.excused) = (phase, Duration::ZERO);
        if is_stroke {
            self.strike_again();
        }
    }

    /// Nothing more was heard up to `now`.
    pub fn wait_until(&mut self, now: Instant) {
        let Some(held) = &self.held else { return };
        let patience = match held.phase {
            Phase::Struck if held.types => self.first_hold.min(TYPING_HOLD / self.listener.speed.max(1)),
            Phase::Struck => self.first_hold.saturating_add(held.excused),
            Phase::Undecided => SLOWEST_REPEAT + held.excused,
            Phase::Repeating => SILENCE + held.excused,
        };
        if now - held.heard >= patience && !self.settle() {
            self.release();
        }
    }

    /// The terminal took no output for this long, so it may have sent no input either.
    pub fn excuse(&mut self, blocked: Duration) {
        self.held.iter_mut().for_each(|held| held.excused += blocked);
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        mem::take(&mut self.events)
    }

    /// Takes an undecided key for a second stroke, and says whether there was one.
    fn settle(&mut self) -> bool {
        let Some(held) = self.held.as_mut().filter(|held| held.phase == Phase::Undecided) else {
            return false;
        };
        held.phase = Phase::Struck;
        self.strike_again();
        true
    }

    fn strike(&mut self, chord: Vec<Key>, at: Instant) {
        self.settle();
        self.release();
        self.events.extend(chord.iter().copied().map(Event::KeyDown));
        self.held =
            Some(Held { chord, phase: Phase::Struck, heard: at, excused: Duration::ZERO, types: false });
    }

    fn strike_again(&mut self) {
        if let Some(&key) = self.held.as_ref().and_then(|held| held.chord.last()) {
            self.events.extend([Event::KeyUp(key), Event::KeyDown(key)]);
        }
    }

    pub fn release(&mut self) {
        let keys = self.held.take().into_iter().flat_map(|held| held.chord);
        self.events.extend(keys.rev().map(Event::KeyUp));
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    const DOWN: Event = Event::KeyDown(Key::Left);
    const UP: Event = Event::KeyUp(Key::Left);

    /// What happens, and at which millisecond, when Left arrives at `presses`. The program reads a
    /// character every `read_interval` milliseconds, or else keeps its keys from the BIOS.
    fn events(presses: &[u64], blocked: Range<u64>, read_interval: Option<u64>) -> Vec<(u64, Event)> {
        let (start, mut holder) = (Instant::now(), Holder::new(Duration::from_millis(550)));
        let mut listener = Listener::default();
        let tick = |millisecond| {
            let now = start + Duration::from_millis(millisecond);
            holder.excuse(Duration::from_millis(blocked.contains(&millisecond).into()));
            match presses.contains(&millisecond) {
                true => holder.press(vec![Key::Left], now),
                false => holder.wait_until(now),
            }
            let events = holder.take_events();
            if let Some(interval) = read_interval {
                listener.tail += u8::from(events.contains(&DOWN));
                listener.head += u8::from(listener.is_behind() && millisecond % interval == 0);
            }
            holder.watch(listener);
            events.into_iter().map(move |event| (millisecond, event))
        };
        (0..3000).flat_map(tick).collect()
    }

    fn strokes(presses: &[u64], read_interval: Option<u64>) -> usize {
        events(presses, 0..0, read_interval).iter().filter(|(_, event)| *event == DOWN).count()
    }

    fn holding() -> Vec<u64> {
        [0].into_iter().chain((500..=2000).step_by(30)).collect()
    }

    #[test]
    fn a_key_is_held_until_its_repeats_stop() {
        assert_eq!(events(&holding(), 0..0, None), [(0, DOWN), (2150, UP)]);
        assert_eq!(events(&[0], 0..0, None), [(0, DOWN), (550, UP)]);
    }

    #[test]
    fn time_blocked_on_output_is_not_silence() {
        let presses = [0, 30, 60, 1090, 1091, 1120];
        assert_eq!(events(&presses, 70..1070, None), [(0, DOWN), (1270, UP)]);
        assert_eq!(events(&presses, 0..0, None)[..2], [(0, DOWN), (210, UP)]);
    }

    #[test]
    fn a_typed_key_is_up_before_the_pc_repeats_it_even_when_output_is_blocked() {
        assert_eq!(events(&[0], 0..2000, Some(1)), [(0, DOWN), (200, UP)]);
    }

    #[test]
    fn strokes_in_quick_succession_all_count() {
        for presses in [[0, 1, 2], [0, 150, 300], [0, 250, 500]] {
            assert_eq!(
                [None, Some(1), Some(2999)].map(|reads| strokes(&presses, reads)),
                [3; 3],
                "{presses:?}"
            );
        }
    }

    #[test]
    fn a_reader_gets_every_repeat_that_it_keeps_up_with() {
        assert_eq!(strokes(&holding(), Some(1)), holding().len());
        assert_eq!(strokes(&holding(), Some(250)), 8);
    }

    #[test]
    fn another_key_ends_a_chord() {
        let (now, mut holder) = (Instant::now(), Holder::new(SILENCE));
        holder.press(vec![Key::LeftShift, Key::A], now);
        holder.take_events();
        holder.press(vec![Key::Left], now);
        assert_eq!(holder.take_events(), [Event::KeyUp(Key::A), Event::KeyUp(Key::LeftShift), DOWN]);
    }
}
