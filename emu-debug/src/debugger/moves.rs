//! The commands that run the machine.

use emu_core::Time;

use super::commands::Call;
use super::{Debugger, Error, Host, MOST_STEPS, Motion, Reason, Result, Trigger};

type Direction = fn(&mut Debugger, Motion, &mut dyn Host) -> Result<Reason>;

impl Call<'_> {
    /// Makes a move as often as the argument says.
    pub fn repeat(&mut self, go: Direction, motion: Motion) -> Result<()> {
        self.travel(go, motion, self.count(self.text, 1)?)
    }

    pub fn travel(&mut self, go: Direction, motion: Motion, times: u64) -> Result<()> {
        if times > MOST_STEPS {
            return Err(Error::new(format!("one command makes at most {MOST_STEPS} moves")));
        }
        let mut reason = Reason::Arrived;
        for _ in 0..times {
            reason = go(self.debugger, motion, self.host)?;
            let goes_on = reason == Reason::Arrived
                || motion == Motion::Continue && matches!(reason, Reason::Caught(_));
            if !goes_on || self.host.is_interrupted() {
                break;
            }
        }
        self.print(self.debugger.describe_stop(&reason))
    }
}

pub fn stepi(call: &mut Call<'_>) -> Result<()> {
    call.travel(Debugger::go, Motion::Instructions(call.count(call.text, 1)?), 1)
}

pub fn reverse_stepi(call: &mut Call<'_>) -> Result<()> {
    call.travel(Debugger::go_back, Motion::Instructions(call.count(call.text, 1)?), 1)
}

pub fn finish(call: &mut Call<'_>) -> Result<()> {
    let reason = call.debugger.go(Motion::Out, call.host)?;
    let r = call.debugger.machine().cpu().registers;
    if reason == Reason::Arrived {
        call.print([format!("Returned with AX={:04X} ({}), DX={:04X}", r.ax(), r.ax() as i16, r.dx())])?;
    }
    call.print(call.debugger.describe_stop(&reason))
}

pub fn frame_step(call: &mut Call<'_>) -> Result<()> {
    let (video, now) = (call.debugger.machine().video(), call.debugger.now());
    let span = match call.count(call.text, 1)?.checked_sub(1) {
        Some(more) => video.next_frame(now) - now + video.frame_period() * more,
        None => Time::ZERO,
    };
    if span + now == Time::NEVER {
        return Err(Error::new("the display is not drawing frames"));
    }
    call.travel(Debugger::go, Motion::For(span), 1)
}

pub fn advance(call: &mut Call<'_>) -> Result<()> {
    let number = call.debugger.add_point(Trigger::Code(call.debugger.code_places(call.text)?));
    let reason = call.debugger.go(Motion::Continue, call.host);
    call.debugger.points.withdraw(number);
    let reason = match reason? {
        Reason::Caught(catch) if catch.number == number => Reason::Arrived,
        reason => reason,
    };
    call.print(call.debugger.describe_stop(&reason))
}

pub fn goto(call: &mut Call<'_>) -> Result<()> {
    let (time, now) = (call.time()?, call.debugger.now());
    if time < now {
        return call.travel(Debugger::go_back, Motion::For(now - time), 1);
    }
    let points = std::mem::take(&mut call.debugger.points);
    let outcome = call.travel(Debugger::go, Motion::For(time - now), 1);
    call.debugger.points = points;
    outcome
}

pub fn patience(call: &mut Call<'_>) -> Result<()> {
    call.debugger.patience = Some(call.time()?);
    Ok(())
}
