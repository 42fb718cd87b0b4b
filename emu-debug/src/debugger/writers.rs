//! `who-drew` and `who-wrote`.

use emu_core::Time;

use super::commands::Call;
use super::position::{INSTANT, check_interrupt};
use super::{Debugger, Error, Host, Result};
use crate::code::label;
use crate::history::Edit;
use crate::provenance::{Target, Write, last_write};

/// How far back the source of a copy is searched write by write, and through how many copies.
const COPY_REACH: Time = Time::from_millis(500);
const MOST_COPIES: usize = 3;

impl Debugger {
    /// The program's last write to `target`, from about `since` until `end`.
    pub fn last_writer(
        &self,
        target: &Target,
        since: Time,
        mut end: Time,
        host: &mut dyn Host,
    ) -> Result<Option<Write>> {
        while end > since.max(self.history.start()) {
            check_interrupt(host)?;
            let before = end - INSTANT;
            if !matches!(*target, Target::Video(bytes) if !self.history.may_write(before, bytes)) {
                let (mut machine, calls) = self.history.restore(before)?;
                let write = last_write(&mut machine, calls, target, |machine, observer| {
                    self.history.run(machine, end, &self.drives, Some(observer))
                });
                if write.is_some() {
                    return Ok(write);
                }
            }
            end = self.history.snapshot_time(before);
        }
        Ok(None)
    }

    /// Two neighbouring snapshots between which a byte took the value that it has in the one before `time`. It
    /// looks only at snapshots, and at few of them, so it is quick but may miss a later change back and forth.
    fn change(&self, linear: u32, time: Time) -> Result<Option<(Time, Time)>> {
        let history = &self.history;
        let byte = |time| history.restore(time).map(|(machine, _)| machine.peek(linear));
        let (mut same, mut span) = (history.snapshot_time(time), COPY_REACH);
        let value = byte(same)?;
        let mut other = same;
        while byte(other)? == value {
            if other == history.start() {
                return Ok(None);
            }
            (same, other, span) = (other, history.snapshot_time(other - span), span * 2);
        }
        loop {
            let halfway = history.snapshot_time(Time::from_ticks(other.ticks().midpoint(same.ticks())));
            let between =
                [halfway, history.snapshot_time(same - INSTANT)].into_iter().find(|&time| time > other);
            let Some(time) = between else { return Ok(Some((other, same))) };
            *(if byte(time)? == value { &mut same } else { &mut other }) = time;
        }
    }

    fn describe_write(&self, what: &str, write: &Write) -> Vec<String> {
        let symbols = Some(&self.symbols);
        let heading = format!(
            "{what} at {} by {}: {}",
            write.time,
            label(symbols, write.code.at),
            write.code.text(symbols)
        );
        [heading].into_iter().chain(self.source_at(write.code.at)).chain(write.backtrace(symbols)).collect()
    }
}

/// Prints a write, and those that made the byte which it copied.
fn report(call: &mut Call<'_>, what: &str, mut write: Write) -> Result<()> {
    call.print(call.debugger.describe_write(what, &write))?;
    for _ in 0..MOST_COPIES {
        let (debugger, Some(source)) = (&*call.debugger, write.copied_from) else { break };
        let (start, name) =
            (debugger.machine().ram().physical(source.linear()), label(Some(&debugger.symbols), source));
        let (target, since) = (Target::Memory(start..start + 1), write.time - COPY_REACH);
        let mut found =
            debugger.last_writer(&target, since, write.time, call.host)?.map(|it| (it, "was written"));
        if found.is_none()
            && let Some((since, end)) = debugger.change(start, since)?
        {
            found =
                debugger.last_writer(&target, since, end, call.host)?.map(|it| (it, "was given this value"));
        }
        let Some((earlier, how)) = found else {
            return call.print([format!("It is a copy of {name}, which has not been seen to change.")]);
        };
        call.print(debugger.describe_write(&format!("It is a copy of {name}, which {how}"), &earlier))?;
        write = earlier;
    }
    Ok(())
}

pub fn who_drew(call: &mut Call<'_>) -> Result<()> {
    let words: Vec<&str> =
        call.text.split(|c: char| c.is_whitespace() || c == ',').filter(|it| !it.is_empty()).collect();
    let [x, y] = words[..] else { return Err(call.misuse()) };
    let (x, y, debugger) = (call.count(x, 0)? as usize, call.count(y, 0)? as usize, &*call.debugger);
    let picture = debugger.machine().screenshot();
    let target = Target::pixel(debugger.machine(), x, y).ok_or_else(|| {
        Error::new(format!(
            "{x}, {y} is off the screen, which has {}x{} pixels",
            picture.width, picture.height
        ))
    })?;
    let colour = picture.pixels.get(y * picture.width + x).copied().unwrap_or_default();
    let pixel = format!("Pixel {x}, {y} (colour {colour})");
    match debugger.last_writer(&target, Time::ZERO, debugger.now(), call.host)? {
        Some(write) => report(call, &format!("{pixel} was drawn"), write),
        None => call.print([format!("{pixel} has not been drawn since {}.", debugger.history.start())]),
    }
}

pub fn who_wrote(call: &mut Call<'_>) -> Result<()> {
    let debugger = &*call.debugger;
    let (region, now) = (debugger.region(call.text)?, debugger.now());
    let (name, bytes) = (region.name, region.physical);
    let is_here = |edit: &Edit| matches!(edit, Edit::Memory(start, new) if *start < bytes.end && bytes.start < start + new.len() as u32);
    let set =
        debugger.history.edits().iter().rfind(|(time, edit)| *time <= now && is_here(edit)).map(|it| it.0);
    let write = debugger.last_writer(&Target::Memory(bytes), set.unwrap_or_default(), now, call.host)?;
    match (write.filter(|write| Some(write.time) > set), set) {
        (Some(write), _) => report(call, &format!("{name} was written"), write),
        (None, Some(time)) => call.print([format!("{name} was set in the debugger at {time}.")]),
        (None, None) => {
            call.print([format!("{name} has not been written since {}.", debugger.history.start())])
        }
    }
}
