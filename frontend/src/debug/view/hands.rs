//! Decides which of the player's input a machine under the debugger gets.
//!
//! Any input starts a new future. So where the machine has been before, it replays what was done then, until
//! the player presses a key or a button.

use std::collections::{BTreeSet, VecDeque};

use emu_core::Time;
use emu_debug::history::Edit;
use emu_machine::{Input, Key};

#[derive(Default)]
pub struct Hands {
    /// The latest time that this course of play has reached.
    pub reached: Time,
    /// The logged input that is still to come.
    future: VecDeque<(Time, Input)>,
    guest: Held,
}

#[derive(Default)]
struct Held {
    keys: BTreeSet<Key>,
    buttons: u8,
}

impl Held {
    /// Says whether the input was news.
    fn take(&mut self, input: Input) -> bool {
        match input {
            Input::KeyDown(key) => return self.keys.insert(key),
            Input::KeyUp(key) => return self.keys.remove(&key),
            Input::ReleaseAll => self.keys.clear(),
            Input::Mouse { buttons, .. } | Input::MouseMotion { buttons, .. } => self.buttons = buttons,
        }
        true
    }
}

impl Hands {
    pub fn new(reached: Time) -> Self {
        Self { reached, ..Self::default() }
    }

    /// Before each run, with the history's log.
    pub fn begin(&mut self, edits: &[(Time, Edit)]) {
        let inputs = edits.iter().filter_map(|(time, edit)| match edit {
            Edit::Input(_, input) => Some((*time, *input)),
            _ => None,
        });
        (self.future, self.guest) = (inputs.collect(), Held::default());
    }

    /// The input for a machine at `now`, from what the player has just done and what they now hold. `None`
    /// while a replay goes on.
    pub fn give(
        &mut self,
        now: Time,
        fresh: Vec<Input>,
        held: impl Iterator<Item = Input>,
    ) -> Option<Vec<Input>> {
        while let Some((_, input)) = self.future.pop_front_if(|(time, _)| *time <= now) {
            self.guest.take(input);
        }
        let is_press = |input: &Input| {
            matches!(
                input,
                Input::KeyDown(_)
                    | Input::Mouse { buttons: 1.., .. }
                    | Input::MouseMotion { buttons: 1.., .. }
            )
        };
        if now < self.reached && !fresh.iter().any(is_press) {
            return None;
        }
        self.future.clear();
        let mut player = Held::default();
        held.for_each(|input| _ = player.take(input));
        // Keys may have been let go while the machine stood still, or have been left down by the replay.
        let is_fresh = |key| fresh.contains(&Input::KeyUp(key));
        let stale = self.guest.keys.iter().filter(|&&key| !player.keys.contains(&key) && !is_fresh(key));
        let mut inputs: Vec<_> = stale.copied().map(Input::KeyUp).chain(fresh.iter().copied()).collect();
        inputs.extend(player.keys.into_iter().map(Input::KeyDown));
        inputs.retain(|&input| self.guest.take(input));
        if self.guest.buttons & !player.buttons != 0 {
            self.guest.buttons &= player.buttons;
            inputs.push(Input::MouseMotion { dx: 0, dy: 0, buttons: self.guest.buttons });
        }
        Some(inputs)
    }
}

#[cfg(test)]
mod tests {
    use Input::{KeyDown, KeyUp};

    use super::*;

    const DRAG: Input = Input::Mouse { x: 5, y: 6, buttons: 1 };
    const DROP: Input = Input::MouseMotion { dx: 0, dy: 0, buttons: 0 };

    /// Left and a button go down at 1 s, Left is up at 3 s, and play reached 5 s.
    fn replaying() -> Hands {
        let edits = [(1, KeyDown(Key::Left)), (1, DRAG), (3, KeyUp(Key::Left))]
            .map(|(time, input)| (Time::from_secs(time), Edit::Input(Time::from_secs(time), input)));
        let mut hands = Hands::new(Time::from_secs(5));
        hands.begin(&edits);
        hands
    }

    #[test]
    fn a_replay_is_left_alone_and_then_lets_go_of_what_the_player_has() {
        let mut hands = replaying();
        assert_eq!(hands.give(Time::from_secs(2), vec![DROP, KeyUp(Key::Left)], [].into_iter()), None);
        assert_eq!(hands.give(Time::from_secs(5), vec![KeyUp(Key::A)], [].into_iter()), Some(vec![DROP]));
        assert_eq!(hands.give(Time::from_secs(6), Vec::new(), [].into_iter()), Some(Vec::new()));
    }

    #[test]
    fn a_key_takes_over_from_a_replay() {
        let (mut hands, now) = (replaying(), Time::from_secs(2));
        let inputs = hands.give(now, vec![KeyDown(Key::Up)], [KeyDown(Key::Up)].into_iter());
        assert_eq!(inputs, Some(vec![KeyUp(Key::Left), KeyDown(Key::Up), DROP]));
    }
}
