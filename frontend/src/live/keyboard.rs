//! The keys that the guest sees held.

use std::mem;

use emu_core::Time;
use emu_machine::{Input, Key};

/// A game that looks at the keys once a frame would miss a shorter tap.
const SHORTEST_HOLD: Time = Time::from_millis(30);
/// Longer than the gap between a host's repeats, so that a repeating character is a held key.
const TYPED_HOLD: Time = Time::from_millis(80);

struct Held {
    key: Key,
    earliest_release: Time,
    released: bool,
}

#[derive(Default)]
pub struct Keyboard {
    held: Vec<Held>,
    inputs: Vec<Input>,
}

impl Keyboard {
    pub fn press(&mut self, key: Key, now: Time) {
        self.hold(Held { key, earliest_release: now + SHORTEST_HOLD, released: false });
    }

    pub fn release(&mut self, key: Key) {
        self.held.iter_mut().filter(|held| held.key == key).for_each(|held| held.released = true);
    }

    pub fn release_all(&mut self) {
        self.held.iter_mut().for_each(|held| held.released = true);
    }

    /// Strikes `key` with or without Shift, whatever the player's own layout needed.
    pub fn tap(&mut self, key: Key, shift: bool, now: Time) {
        self.let_go(Time::NEVER);
        let shifts = self.held.iter().map(|held| held.key);
        let shifts: Vec<_> = shifts.filter(|key| matches!(key, Key::LeftShift | Key::RightShift)).collect();
        let (down, up) = (Input::KeyDown as fn(Key) -> Input, Input::KeyUp as fn(Key) -> Input);
        let (keys, before, after) = match (shift, shifts.is_empty()) {
            (true, true) => (vec![Key::LeftShift], down, up),
            (true, false) => (Vec::new(), down, up),
            (false, _) => (shifts, up, down),
        };
        self.inputs.extend(keys.iter().copied().map(before));
        self.hold(Held { key, earliest_release: now + TYPED_HOLD, released: true });
        self.inputs.extend(keys.into_iter().map(after));
    }

    pub fn held(&self) -> impl Iterator<Item = Key> {
        self.held.iter().map(|held| held.key)
    }

    /// Stops drawing out taps, since their times mean nothing to a machine that has moved in time.
    pub fn change_time(&mut self) {
        self.held.iter_mut().for_each(|held| held.earliest_release = Time::ZERO);
        self.let_go(Time::ZERO);
    }

    /// What the guest is to be told at `now`.
    pub fn take_inputs(&mut self, now: Time) -> Vec<Input> {
        self.let_go(now);
        mem::take(&mut self.inputs)
    }

    fn hold(&mut self, held: Held) {
        // Drawing out a tap must not change the order of the keys.
        self.let_go(Time::NEVER);
        self.inputs.push(Input::KeyDown(held.key));
        self.held.push(held);
    }

    fn let_go(&mut self, now: Time) {
        let due = self.held.extract_if(.., |held| held.released && held.earliest_release <= now);
        self.inputs.extend(due.map(|held| Input::KeyUp(held.key)));
    }
}

#[cfg(test)]
mod tests {
    use Input::{KeyDown, KeyUp};

    use super::*;

    #[test]
    fn an_instant_tap_lasts_until_the_next_key_or_two_frames() {
        let mut keyboard = Keyboard::default();
        for _ in 0..2 {
            keyboard.press(Key::L, Time::ZERO);
            keyboard.release(Key::L);
        }
        assert_eq!(keyboard.take_inputs(Time::ZERO), [KeyDown(Key::L), KeyUp(Key::L), KeyDown(Key::L)]);
        assert_eq!(keyboard.take_inputs(SHORTEST_HOLD), [KeyUp(Key::L)]);
    }

    #[test]
    fn a_digit_typed_with_shift_arrives_without_it() {
        let mut keyboard = Keyboard::default();
        keyboard.press(Key::RightShift, Time::ZERO);
        keyboard.tap(Key::Digit1, false, Time::ZERO);
        let (shift, one) = (Key::RightShift, Key::Digit1);
        let expected = [KeyDown(shift), KeyUp(shift), KeyDown(one), KeyDown(shift), KeyUp(one)];
        assert_eq!(keyboard.take_inputs(TYPED_HOLD), expected);
    }
}
