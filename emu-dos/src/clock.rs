//! The date and time. DOS counts days, and takes the time of day from the BIOS's tick count.

use emu_core::FarPtr;
use jiff::ToSpan;
use jiff::civil::{Date, Time};
use serde::{Deserialize, Serialize};

use crate::Report;
use crate::call::{Answer, Call, Need, Reply};
use crate::fs::Timestamp;

const TICK_COUNT: FarPtr = FarPtr::new(0x40, 0x6C);
const MIDNIGHT_FLAG: FarPtr = FarPtr::new(0x40, 0x70);
const EPOCH: Date = Date::constant(1980, 1, 1);
const LAST_YEAR: i16 = 2099;
/// The BIOS's count starts again from here.
pub const TICKS_PER_DAY: u32 = 0x18_00B0;
/// DOS's ratio of hundredths of a second to ticks: 100 x 65536 / 1193180.
const HUNDREDTHS: u64 = 5 << 16;
const TICKS: u64 = 59_659;
const NANOS_PER_HUNDREDTH: i32 = 10_000_000;
const INVALID: u8 = 0xFF;

/// Days since the start of 1980.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Calendar(u16);

impl Calendar {
    pub fn new(date: Date) -> Self {
        Self((date - EPOCH).get_days().clamp(0, u16::MAX.into()) as u16)
    }

    pub fn date(self) -> Date {
        EPOCH.saturating_add(i32::from(self.0).days())
    }

    pub fn advance(&mut self, days: u8) {
        self.0 = self.0.saturating_add(days.into());
    }
}

fn time_of_day(ticks: u32) -> Time {
    let hundredths = u64::from(ticks) * HUNDREDTHS / TICKS;
    Time::midnight().saturating_add(std::time::Duration::from_millis(hundredths * 10))
}

/// Rounded up, so that the second that was set is the one that reads back.
fn ticks_at(time: Time) -> u32 {
    let hundredths = time.duration_since(Time::midnight()).as_millis() as u64 / 10;
    (hundredths * TICKS).div_ceil(HUNDREDTHS).min(u64::from(TICKS_PER_DAY) - 1) as u32
}

fn checked_time([hundredths, second, minute, hour]: [u8; 4]) -> Option<Time> {
    let nanos = i32::from(hundredths).checked_mul(NANOS_PER_HUNDREDTH)?;
    Time::new(hour as i8, minute as i8, second as i8, nanos).ok()
}

impl Call<'_> {
    /// Hundredths, seconds, minutes and hours, from INT 1Ah. The calendar is then up to date too.
    fn read_clock(&mut self) -> Reply<[u8; 4]> {
        self.is_pure = true;
        let Some(Answer::Ticks(ticks)) = self.answer else { return Err(Need::Ticks.into()) };
        let time = time_of_day(ticks);
        let hundredths = (time.subsec_nanosecond() / NANOS_PER_HUNDREDTH) as i8;
        Ok([hundredths, time.second(), time.minute(), time.hour()].map(i8::cast_unsigned))
    }

    fn write_clock(&mut self, time: Time) -> Reply {
        if self.answer == Some(Answer::Done) {
            return Ok(());
        }
        // Setting the count clears the midnight flag.
        let midnights = self.memory.read_u8(MIDNIGHT_FLAG);
        self.dos.calendar.advance(midnights);
        Err(Need::SetTicks(ticks_at(time)).into())
    }

    /// The moment to stamp on a file. It is not a reading that the program could see.
    pub fn timestamp(&mut self) -> Timestamp {
        let mut calendar = self.dos.calendar;
        calendar.advance(self.memory.read_u8(MIDNIGHT_FLAG));
        calendar.date().to_datetime(time_of_day(self.memory.read_u32(TICK_COUNT))).into()
    }

    pub fn get_date(&mut self) -> Reply {
        self.read_clock()?;
        self.dos.outbox.report(|| Report::DateRead);
        let date = self.dos.calendar.date();
        self.r.set_cx(date.year() as u16);
        self.r.set_dh(date.month() as u8);
        self.r.set_dl(date.day() as u8);
        self.r.set_al(date.weekday().to_sunday_zero_offset() as u8);
        Ok(())
    }

    pub fn set_date(&mut self) -> Reply {
        self.read_clock()?;
        self.is_pure = false;
        let date = Date::new(self.r.cx() as i16, self.r.dh() as i8, self.r.dl() as i8).ok();
        let date = date.filter(|date| (EPOCH.year()..=LAST_YEAR).contains(&date.year()));
        self.dos.calendar = date.map_or(self.dos.calendar, Calendar::new);
        self.r.set_al(if date.is_some() { 0 } else { INVALID });
        Ok(())
    }

    pub fn get_time(&mut self) -> Reply {
        let [hundredths, second, minute, hour] = self.read_clock()?;
        self.dos.outbox.report(|| Report::TimeRead);
        self.r.set_cx(u16::from_le_bytes([minute, hour]));
        self.r.set_dx(u16::from_le_bytes([hundredths, second]));
        self.r.set_al(0);
        Ok(())
    }

    pub fn set_time(&mut self) -> Reply {
        let time = checked_time([self.r.dl(), self.r.dh(), self.r.cl(), self.r.ch()]);
        time.map(|time| self.write_clock(time)).transpose()?;
        self.r.set_al(if time.is_some() { 0 } else { INVALID });
        Ok(())
    }

    /// The record that CLOCK$ gives.
    pub fn read_clock_device(&mut self) -> Reply<Vec<u8>> {
        let [hundredths, second, minute, hour] = self.read_clock()?;
        self.dos.outbox.report(|| Report::DateRead);
        self.dos.outbox.report(|| Report::TimeRead);
        Ok([self.dos.calendar.0.to_le_bytes(), [minute, hour], [hundredths, second]].concat())
    }

    pub fn write_clock_device(&mut self, record: &[u8]) -> Reply {
        if let &[low, high, minute, hour, hundredths, second] = record
            && let Some(time) = checked_time([hundredths, second, minute, hour])
        {
            self.write_clock(time)?;
            self.dos.calendar = Calendar(u16::from_le_bytes([low, high]));
        }
        Ok(())
    }
}
