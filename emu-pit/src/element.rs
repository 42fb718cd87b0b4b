//! The counting element of one counter: what the clock and the gate do to the count and to OUT.

use serde::{Deserialize, Serialize};

use crate::control::{Control, Mode};

/// A counter as it stands after some clock pulse. Any later state is one jump away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    pub control: Control,
    /// The count register. `None` from a control word until a whole count follows it.
    register: Option<u16>,
    /// The count; for a square wave, the clocks left of this half period.
    left: u32,
    /// This is the high half of an odd square wave, which lasts a clock after its count has run out.
    odd: bool,
    pub out: bool,
    pub gate: bool,
    /// The count register holds a count that has not been loaded.
    pub null_count: bool,
    /// The next clock loads the count register.
    loading: bool,
    counting: bool,
    /// Reaching zero will change OUT. A one-time mode does so once for each load.
    armed: bool,
}

impl Element {
    pub fn new(control: Control, gate: bool) -> Self {
        Self {
            control,
            register: None,
            left: 0,
            odd: false,
            out: control.mode() != Mode::InterruptOnTerminalCount,
            gate,
            null_count: true,
            loading: false,
            counting: false,
            armed: false,
        }
    }

    /// A control word stops the count where it is, until a new one is written.
    pub fn program(&mut self, control: Control) {
        *self = Self { left: self.count().into(), ..Self::new(control, self.gate) };
    }

    /// The first of two bytes has been written.
    pub fn begin_count(&mut self) {
        if self.control.mode() == Mode::InterruptOnTerminalCount {
            (self.out, self.counting, self.loading) = (false, false, false);
        }
    }

    pub fn write_count(&mut self, count: u16) {
        self.begin_count();
        let mode = self.control.mode();
        // A running wave takes the count at its next reload, and modes 1 and 5 at their next trigger.
        self.loading |= !(mode.is_hardware_triggered() || mode.is_periodic() && self.counting);
        self.register = Some(count);
        self.null_count = true;
    }

    pub fn set_gate(&mut self, gate: bool) {
        let mode = self.control.mode();
        let triggered = gate && !self.gate && (mode.is_periodic() || mode.is_hardware_triggered());
        self.loading |= triggered && self.register.is_some();
        self.out |= !gate && mode.is_periodic();
        self.gate = gate;
    }

    /// The clocks that the count register stands for.
    #[inline]
    pub fn divisor(&self) -> Option<u32> {
        self.register.map(|count| self.control.decode(count))
    }

    /// The count as a program reads it.
    #[inline]
    pub fn count(&self) -> u16 {
        match self.control.mode() {
            _ if self.register.is_none() && !self.counting => self.left as u16,
            Mode::SquareWave if self.counting => {
                self.control.encode(self.left.saturating_sub(self.odd.into()).wrapping_mul(2))
            }
            _ => self.control.encode(self.left),
        }
    }

    #[inline]
    fn is_running(&self) -> bool {
        self.counting && (self.gate || self.control.mode().is_hardware_triggered())
    }

    /// The clocks of each period that OUT spends high, and the period, once a wave has settled.
    pub fn duty(&self) -> Option<(u32, u32)> {
        let period = self.divisor().filter(|_| self.is_running() && !self.null_count && !self.loading)?;
        match self.control.mode() {
            Mode::RateGenerator => Some(((period - 1).max(1), period)),
            Mode::SquareWave => Some((period.div_ceil(2), period)),
            _ => None,
        }
    }

    /// How many clocks pass before the next load or change of OUT. At least one.
    pub fn clocks_to_event(&self) -> Option<u64> {
        let mode = self.control.mode();
        let clocks = match mode {
            _ if self.loading || mode.is_strobe() && !self.out => 1,
            _ if !self.is_running() => return None,
            Mode::RateGenerator if self.duty() == Some((1, 1)) => return None,
            Mode::RateGenerator => self.left.saturating_sub(1),
            Mode::SquareWave => self.left,
            _ if self.armed => self.left,
            _ => return None,
        };
        Some(clocks.max(1).into())
    }

    /// Passes `clocks` clock pulses, and returns how often OUT rose.
    #[inline(always)]
    pub fn advance(&mut self, mut clocks: u64) -> u64 {
        let mut rises = 0;
        if clocks > 0 && (self.loading || self.control.mode().is_strobe() && !self.out) {
            let was_high = self.out;
            self.out = self.control.mode() != Mode::InterruptOnTerminalCount;
            if self.loading {
                self.load();
                clocks -= 1;
            }
            rises += u64::from(self.out && !was_high);
        }
        if clocks == 0 || !self.is_running() {
            return rises;
        }
        rises
            + match self.control.mode() {
                Mode::RateGenerator => self.run_rate_generator(clocks),
                Mode::SquareWave => self.run_square_wave(clocks),
                _ => self.run_once(clocks),
            }
    }

    /// Takes the count register's value, as every load does.
    #[inline]
    fn reload(&mut self) -> u32 {
        self.null_count = false;
        self.divisor().unwrap_or(self.control.modulus())
    }

    fn load(&mut self) {
        self.left = self.reload();
        (self.loading, self.counting, self.armed) = (false, true, true);
        match self.control.mode() {
            Mode::OneShot => self.out = false,
            Mode::SquareWave => (self.odd, self.left) = (self.left % 2 == 1, self.left.div_ceil(2)),
            _ => {}
        }
    }

    #[inline]
    fn run_rate_generator(&mut self, clocks: u64) -> u64 {
        let Some(past_reload) = clocks.checked_sub(self.left.into()) else {
            self.left -= clocks as u32;
            self.out = self.left != 1;
            return 0;
        };
        let first_rise = !self.out || self.left > 1;
        let period = u64::from(self.reload());
        self.left = (period - past_reload % period) as u32;
        // OUT falls as the count steps down to 1, which a count of 1 never does.
        self.out = self.left != 1 || period == 1;
        u64::from(first_rise) + if period == 1 { 0 } else { past_reload / period }
    }

    #[inline]
    fn run_square_wave(&mut self, clocks: u64) -> u64 {
        let Some(past_reload) = clocks.checked_sub(self.left.into()) else {
            self.left -= clocks as u32;
            return 0;
        };
        let period = u64::from(self.reload());
        let high = period.div_ceil(2);
        let (first_rise, since_rise) = if self.out { (0, high + past_reload) } else { (1, past_reload) };
        let phase = since_rise % period;
        self.out = phase < high;
        self.odd = self.out && period % 2 == 1;
        self.left = (if self.out { high } else { period } - phase) as u32;
        first_rise + since_rise / period
    }

    /// Modes 0, 1, 4 and 5, which count on through zero.
    fn run_once(&mut self, clocks: u64) -> u64 {
        let (left, modulus) = (u64::from(self.left), u64::from(self.control.modulus()));
        if clocks < left {
            self.left -= clocks as u32;
            return 0;
        }
        self.left = (modulus - (clocks - left) % modulus) as u32;
        if !self.armed {
            return 0;
        }
        self.armed = false;
        self.out = !(self.control.mode().is_strobe() && clocks == left);
        self.out.into()
    }
}
