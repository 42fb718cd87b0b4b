//! The AT's MC146818 clock and its battery-backed RAM. Daylight saving is not modelled.

use bit_field::BitField;
use emu_core::Time;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

pub const SECONDS: u8 = 0x00;
pub const SECONDS_ALARM: u8 = 0x01;
pub const MINUTES: u8 = 0x02;
pub const MINUTES_ALARM: u8 = 0x03;
pub const HOURS: u8 = 0x04;
pub const HOURS_ALARM: u8 = 0x05;
const WEEKDAY: u8 = 0x06;
pub const DAY: u8 = 0x07;
pub const MONTH: u8 = 0x08;
pub const YEAR: u8 = 0x09;
const REGISTER_A: u8 = 0x0A;
pub const REGISTER_B: u8 = 0x0B;
pub const REGISTER_C: u8 = 0x0C;
const REGISTER_D: u8 = 0x0D;
pub const CENTURY: u8 = 0x32;

/// Enable bits in register B, and flags in register C.
pub const PERIODIC: u8 = 0x40;
pub const ALARM: u8 = 0x20;
const UPDATE_ENDED: u8 = 0x10;
/// In register B: the clock is stopped to be set.
pub const SET: u8 = 0x80;
const BINARY: u8 = 0x04;
const HOURS_24: u8 = 0x02;
/// In the hours, when they count to 12.
const PM: u8 = 0x80;

const SECOND: Time = Time::from_secs(1);
/// How long before each new second register A warns of it: 244 µs and the update's own 1984 µs.
const UPDATE_IN_PROGRESS: Time = Time::from_micros(2228);
const CRYSTAL_HERTZ: u128 = 32_768;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cmos {
    #[serde(with = "serde_bytes")]
    bytes: [u8; 128],
    index: u8,
    /// The instant for which the time and the flags in `bytes` are right.
    synced: Time,
    /// How long before each of the machine's seconds one of the clock's begins.
    lead: Time,
}

impl Cmos {
    pub fn new(start: DateTime, equipment: u8, extended_kib: u16) -> Self {
        let mut bytes = [0; 128];
        // A 32.768 kHz crystal and 1024 Hz; 24 hours in BCD; no flags; the battery is good.
        bytes[0x0A..=0x0D].copy_from_slice(&[0x26, HOURS_24, 0, 0x80]);
        // A 1.44 MB diskette drive, and a fixed disk of a type given elsewhere.
        bytes[0x10..=0x14].copy_from_slice(&[0x40, 0, 0xF0, 0, equipment]);
        for (at, kib) in
            [(0x15, crate::profile::CONVENTIONAL_KIB), (0x17, extended_kib), (0x30, extended_kib)]
        {
            bytes[at..at + 2].copy_from_slice(&kib.to_le_bytes());
        }
        let checksum: u16 = bytes[0x10..0x2E].iter().copied().map(u16::from).sum();
        bytes[0x2E..0x30].copy_from_slice(&checksum.to_be_bytes());
        let mut cmos = Self { bytes, index: REGISTER_D, synced: Time::ZERO, lead: Time::ZERO };
        cmos.set_date_time(start);
        cmos
    }

    fn byte(&self, register: u8) -> u8 {
        self.bytes[usize::from(register & 0x7F)]
    }

    fn byte_mut(&mut self, register: u8) -> &mut u8 {
        &mut self.bytes[usize::from(register & 0x7F)]
    }

    fn control(&self, mask: u8) -> bool {
        self.byte(REGISTER_B) & mask != 0
    }

    fn decode(&self, byte: u8) -> i8 {
        (if self.control(BINARY) { byte } else { (byte >> 4) * 10 + (byte & 0xF) }) as i8
    }

    fn encode(&self, number: i8) -> u8 {
        let number = number as u8;
        if self.control(BINARY) { number } else { number / 10 * 16 + number % 10 }
    }

    /// None if a program has stored an impossible date, on which the clock stands still.
    fn date_time(&self) -> Option<DateTime> {
        let field = |register| self.decode(self.byte(register));
        let hour = match self.byte(HOURS) {
            _ if self.control(HOURS_24) => field(HOURS),
            byte => self.decode(byte & !PM) % 12 + if byte & PM == 0 { 0 } else { 12 },
        };
        let year = i16::from(field(CENTURY)) * 100 + i16::from(field(YEAR));
        let date_time =
            DateTime::new(year, field(MONTH), field(DAY), hour, field(MINUTES), field(SECONDS), 0);
        date_time.ok().filter(|_| year >= 0)
    }

    fn set_date_time(&mut self, time: DateTime) {
        let year = time.year().max(0);
        for (register, number) in [
            (SECONDS, time.second()),
            (MINUTES, time.minute()),
            (HOURS, if self.control(HOURS_24) { time.hour() } else { (time.hour() + 11) % 12 + 1 }),
            (WEEKDAY, time.weekday().to_sunday_one_offset()),
            (DAY, time.day()),
            (MONTH, time.month()),
            (YEAR, (year % 100) as i8),
            (CENTURY, (year / 100) as i8),
        ] {
            *self.byte_mut(register) = self.encode(number);
        }
        if !self.control(HOURS_24) && time.hour() >= 12 {
            *self.byte_mut(HOURS) |= PM;
        }
    }

    fn divider_runs(&self) -> bool {
        self.byte(REGISTER_A).get_bits(4..7) == 0b010
    }

    fn clock_runs(&self) -> bool {
        self.divider_runs() && !self.control(SET)
    }

    /// The first periodic flag after `synced`.
    fn next_period(&self) -> Time {
        let cycles: u128 = match self.byte(REGISTER_A).get_bits(0..4) {
            rate if rate == 0 || !self.divider_runs() => return Time::NEVER,
            rate @ (1 | 2) => 1 << (rate + 6),
            rate => 1 << (rate - 1),
        };
        // A period is not a whole number of ticks, so it is kept multiplied by the crystal's frequency.
        let period = cycles * u128::from(Time::TICKS_PER_SECOND);
        let count = u128::from(self.synced.ticks()) * CRYSTAL_HERTZ / period + 1;
        u64::try_from((count * period).div_ceil(CRYSTAL_HERTZ)).map_or(Time::NEVER, Time::from_ticks)
    }

    /// When the clock next has to be brought up to date for the sake of its interrupt.
    pub fn next_event(&self) -> Time {
        let period = if self.control(PERIODIC) && !self.irq() { self.next_period() } else { Time::NEVER };
        let updates = self.control(ALARM | UPDATE_ENDED) && self.clock_runs();
        period.min(if updates {
            SECOND * ((self.synced + self.lead) / SECOND + 1) - self.lead
        } else {
            Time::NEVER
        })
    }

    fn seconds_until(&self, now: Time) -> u64 {
        ((now + self.lead) / SECOND).saturating_sub((self.synced + self.lead) / SECOND)
    }

    /// A date and time that the running clock has shown, and how long before `now` it began to.
    pub fn reading(&self, now: Time) -> Option<(DateTime, Time)> {
        let age = SECOND * self.seconds_until(now) + (now + self.lead) % SECOND;
        self.date_time().filter(|_| self.clock_runs()).map(|time| (time, age))
    }

    /// Takes another clock's [`Self::reading`].
    pub fn set_reading(&mut self, (time, age): (DateTime, Time), now: Time) {
        self.sync(now);
        if self.clock_runs() {
            self.set_date_time(time.saturating_add(SignedDuration::from_secs((age / SECOND) as i64)));
            self.lead = (age + SECOND - now % SECOND) % SECOND;
        }
    }

    pub fn sync(&mut self, now: Time) {
        let mut flags = if self.next_period() <= now { PERIODIC } else { 0 };
        let seconds = self.seconds_until(now);
        if seconds > 0 && self.clock_runs() {
            let elapsed = SignedDuration::from_secs(seconds as i64);
            if let Some(time) = self.date_time() {
                self.set_date_time(time.saturating_add(elapsed));
            }
            // Each alarm register follows the one it is held against, and from C0h up matches anything.
            let matches = |field| self.byte(field + 1) >= 0xC0 || self.byte(field + 1) == self.byte(field);
            flags |=
                UPDATE_ENDED | if [SECONDS, MINUTES, HOURS].into_iter().all(matches) { ALARM } else { 0 };
        }
        *self.byte_mut(REGISTER_C) |= flags;
        self.synced = now;
    }

    pub fn irq(&self) -> bool {
        self.control(self.byte(REGISTER_C))
    }

    /// Port 70h. Bit 7 masks NMI, which nothing here raises.
    pub fn select(&mut self, index: u8) {
        self.index = index & 0x7F;
    }

    /// Port 71h.
    pub fn read(&mut self, now: Time) -> u8 {
        self.sync(now);
        let mut value = self.byte(self.index);
        if self.index == REGISTER_A {
            value.set_bit(7, self.clock_runs() && (now + self.lead) % SECOND >= SECOND - UPDATE_IN_PROGRESS);
        } else if self.index == REGISTER_C {
            value.set_bit(7, self.irq());
            *self.byte_mut(REGISTER_C) = 0;
        }
        value
    }

    pub fn write(&mut self, value: u8, now: Time) {
        self.sync(now);
        if !matches!(self.index, REGISTER_C | REGISTER_D) {
            *self.byte_mut(self.index) = value;
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn read(cmos: &mut Cmos, register: u8, now: Time) -> u8 {
        cmos.select(register);
        cmos.read(now)
    }

    fn write(cmos: &mut Cmos, register: u8, value: u8) {
        cmos.select(register);
        cmos.write(value, Time::ZERO);
    }

    #[test]
    fn the_calendar_rolls_over_in_bcd() {
        let cmos = &mut Cmos::new(date(1999, 12, 31).at(23, 59, 58, 0), 0, 0);
        let fields = [CENTURY, YEAR, MONTH, DAY, WEEKDAY, HOURS, MINUTES, SECONDS];
        assert_eq!(
            fields.map(|field| read(cmos, field, SECOND)),
            [0x19, 0x99, 0x12, 0x31, 6, 0x23, 0x59, 0x59]
        );
        assert_eq!(fields.map(|field| read(cmos, field, SECOND * 14)), [0x20, 0, 1, 1, 7, 0, 0, 0x12]);
    }

    #[test]
    fn twelve_hour_time_turns_to_pm_at_noon() {
        let cmos = &mut Cmos::new(date(1994, 6, 1).at(11, 59, 59, 0), 0, 0);
        write(cmos, REGISTER_B, 0);
        assert_eq!(read(cmos, HOURS, SECOND), PM | 0x12);
    }

    #[test]
    fn an_update_is_announced_and_the_alarm_interrupts_until_it_is_read() {
        let cmos = &mut Cmos::new(date(1994, 6, 1).at(0, 0, 0, 0), 0, 0);
        write(cmos, SECONDS_ALARM, 2);
        write(cmos, REGISTER_B, ALARM | HOURS_24);
        assert_eq!([990, 999].map(|ms| read(cmos, REGISTER_A, Time::from_millis(ms))), [0x26, 0xA6]);
        cmos.sync(cmos.next_event());
        assert!(!cmos.irq());
        cmos.sync(cmos.next_event());
        assert!(cmos.irq());
        assert_eq!((read(cmos, REGISTER_C, SECOND * 2), cmos.irq()), (0xF0, false));
    }
}
