//! Sorts the player's keys into the guest's and the emulator's own.
//!
//! The emulator takes only keys that the PC and AT keyboards lacked, and that INT 16h's original
//! calls do not report. Everything else is in a menu behind one of them.

use std::collections::BTreeSet;
use std::mem;

use emu_core::Time;
use emu_machine::{Frame, Input, Key};

use super::Event;
use super::keyboard::Keyboard;

pub const MENU_KEY: Key = Key::F12;
/// The colours of the menu.
pub const INK: u32 = 0xF0_F0F0;
pub const PANEL: u32 = 0x10_1830;
const FAST_FORWARD_KEY: Key = Key::F11;
const REWIND_KEY: Key = Key::R;
const RIGHT_BUTTON: u8 = 2;
const FAST_FORWARD_SPEED: u32 = 8;

#[derive(Clone, Copy)]
enum Command {
    Pause,
    FastForward,
    Rewind,
    Mute,
    PassNextKey,
    Ask(Request),
}

impl Command {
    fn suits(self, role: Role) -> bool {
        match self {
            Self::Ask(Request::QuickSave | Request::QuickLoad | Request::Video) => role == Role::Play,
            Self::Rewind | Self::Ask(Request::Debug) => role != Role::Compare,
            _ => true,
        }
    }
}

const MENU: &[(Key, Command, &str)] = &[
    (Key::P, Command::Pause, "Pause or resume (also the Pause key)"),
    (Key::F, Command::FastForward, "Fast-forward on or off (or hold F11)"),
    (REWIND_KEY, Command::Rewind, "Rewind, for as long as it is held"),
    (Key::F5, Command::Ask(Request::QuickSave), "Quick save"),
    (Key::F9, Command::Ask(Request::QuickLoad), "Quick load"),
    (Key::D, Command::Ask(Request::Debug), "Stop in the debugger, in the terminal"),
    (Key::S, Command::Ask(Request::Screenshot), "Save a screenshot"),
    (Key::V, Command::Ask(Request::Video), "Start or stop a video"),
    (Key::Enter, Command::Ask(Request::FullScreen), "Full screen on or off"),
    (Key::M, Command::Mute, "Sound off or on"),
    (Key::K, Command::PassNextKey, "Give the next key to the game, even F11 or F12"),
    (Key::Q, Command::Ask(Request::Quit), "Quit"),
];

/// What the game is being played for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Play,
    Debug,
    Compare,
}

/// What a display tells the player.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub role: Role,
    /// By the debugger, or at a difference.
    pub stopped: bool,
    /// The game stands still while the menu is open.
    pub menu_open: bool,
    pub paused: bool,
    pub fast_forward: bool,
    pub rewinding: bool,
    pub muted: bool,
    /// A video is being taken.
    pub recording: bool,
    /// The next key goes to the game, whatever it is.
    pub passing_key: bool,
    /// What a hotkey has just done.
    pub note: Option<&'static str>,
}

impl Status {
    /// Emulated seconds to one of the host's.
    pub fn speed(self) -> u32 {
        match self {
            _ if self.stopped || self.menu_open || self.paused || self.rewinding => 0,
            Self { fast_forward: true, .. } => FAST_FORWARD_SPEED,
            _ => 1,
        }
    }

    /// Whether `frame` may differ from the last one shown. A video asks for each frame first, and takes its mark.
    pub fn may_show_anew(self, frame: &Frame) -> bool {
        frame.changed || self.recording
    }

    /// The menu, a line for each key.
    pub fn menu(self) -> Vec<String> {
        let entries =
            self.commands().map(|&(key, _, text)| (key, text)).chain([(Key::Esc, "Back to the game")]);
        entries.map(|(key, text)| format!("{:7}{text}", key.name())).collect()
    }

    fn commands(self) -> impl Iterator<Item = &'static (Key, Command, &'static str)> {
        MENU.iter().filter(move |(_, command, _)| command.suits(self.role))
    }

    /// What is on, each in brackets after a space.
    pub fn tags(self) -> String {
        let labels = [
            (self.stopped, "stopped"),
            (self.paused, "paused"),
            (self.fast_forward, "fast-forward"),
            (self.rewinding, "rewinding"),
            (self.muted, "muted"),
            (self.recording, "recording"),
        ];
        let labels = labels.into_iter().filter_map(|(on, label)| on.then_some(label)).chain(self.note);
        labels.map(|label| format!(" [{label}]")).collect()
    }
}

/// What the live loop is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Input(Input),
    Screenshot,
    Video,
    FullScreen,
    QuickSave,
    QuickLoad,
    /// A little rewinding, for a display that cannot tell when a key is let go.
    StepBack,
    Debug,
    /// A key, or the right button on a pixel, while the game is stopped.
    Struck(Key),
    Inspect(u16, u16),
    Quit,
}

#[derive(Default)]
pub struct Controls {
    status: Status,
    /// The host's keys that are down, by which its repeats are known.
    down: BTreeSet<Key>,
    holding_fast_forward: bool,
    keyboard: Keyboard,
    mouse: Option<Input>,
    requests: Vec<Request>,
}

impl Controls {
    pub fn status(&self) -> Status {
        Status { fast_forward: self.status.fast_forward || self.holding_fast_forward, ..self.status }
    }

    pub fn set_recording(&mut self, recording: bool) {
        self.status.recording = recording;
    }

    pub fn set_role(&mut self, role: Role) {
        self.status.role = role;
    }

    /// Ends any other reason to stand still, which would hold up the debugger's next step.
    pub fn set_stopped(&mut self, stopped: bool) {
        self.status = Status { stopped, paused: false, menu_open: false, ..self.status };
    }

    /// Takes the events up to the emulated time `now`. It must be called even when there are none.
    pub fn handle(&mut self, events: Vec<Event>, now: Time) -> Vec<Request> {
        events.into_iter().for_each(|event| self.handle_one(event, now));
        let inputs = self.keyboard.take_inputs(now).into_iter().map(Request::Input);
        inputs.chain(self.requests.drain(..)).collect()
    }

    /// Follows a machine that has moved in time.
    pub fn change_time(&mut self) {
        self.keyboard.change_time();
    }

    /// The input that tells a machine from another time what the player holds now.
    pub fn held(&self) -> impl Iterator<Item = Input> {
        [Input::ReleaseAll].into_iter().chain(self.keyboard.held().map(Input::KeyDown)).chain(self.mouse)
    }

    fn handle_one(&mut self, event: Event, now: Time) {
        match event {
            Event::KeyDown(key) => {
                if self.down.insert(key) && !self.take_key(key) {
                    self.keyboard.press(key, now);
                }
            }
            Event::KeyUp(key) => {
                self.down.remove(&key);
                self.holding_fast_forward &= key != FAST_FORWARD_KEY;
                self.status.rewinding &= key != REWIND_KEY;
                self.keyboard.release(key);
            }
            // The menu stays open, so that the key's repeats go on rewinding.
            Event::Typed(character)
                if self.status.menu_open
                    && Key::typing(character).is_some_and(|(key, _)| key == REWIND_KEY) =>
            {
                self.requests.push(Request::StepBack);
            }
            Event::Typed(character) => {
                if let Some((key, shift)) = Key::typing(character).filter(|&(key, _)| !self.take_key(key)) {
                    self.keyboard.tap(key, shift, now);
                }
            }
            Event::Mouse { x, y, buttons } => {
                let before = self.mouse.replace(Input::Mouse { x, y, buttons });
                let was_down = matches!(before, Some(Input::Mouse { buttons: RIGHT_BUTTON, .. }));
                if self.status.stopped && buttons == RIGHT_BUTTON && !was_down {
                    self.requests.push(Request::Inspect(x, y));
                }
                self.requests.extend(self.mouse.filter(|_| self.status.speed() > 0).map(Request::Input));
            }
            Event::MouseMotion { dx, dy, buttons } => {
                self.mouse = Some(Input::MouseMotion { dx: 0, dy: 0, buttons });
                let motion = Request::Input(Input::MouseMotion { dx, dy, buttons });
                self.requests.extend((self.status.speed() > 0).then_some(motion));
            }
            Event::FocusLost => {
                self.down.clear();
                (self.holding_fast_forward, self.status.rewinding) = (false, false);
                self.keyboard.release_all();
            }
            Event::Interrupt => self.requests.push(Request::Debug),
            Event::Close => self.requests.push(Request::Quit),
        }
    }

    /// Acts on a key that is pressed, and says whether it is kept from the guest.
    fn take_key(&mut self, key: Key) -> bool {
        match key {
            Key::LeftCtrl | Key::RightCtrl if self.status.passing_key => return false,
            _ if mem::take(&mut self.status.passing_key) => return false,
            MENU_KEY | Key::Esc if self.status.menu_open => self.status.menu_open = false,
            _ if self.status.menu_open => {
                if let Some(&(_, command, _)) = self.status.commands().find(|entry| entry.0 == key) {
                    self.status.menu_open = false;
                    self.obey(command);
                }
            }
            MENU_KEY => self.status.menu_open = true,
            FAST_FORWARD_KEY => self.holding_fast_forward = true,
            _ if self.status.stopped => self.requests.push(Request::Struck(key)),
            Key::Pause => self.obey(Command::Pause),
            _ => return self.status.paused,
        }
        true
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Pause => self.status.paused ^= true,
            Command::FastForward => self.status.fast_forward ^= true,
            Command::Rewind => self.status.rewinding = true,
            Command::Mute => self.status.muted ^= true,
            Command::PassNextKey => self.status.passing_key = true,
            Command::Ask(request) => self.requests.push(request),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taps(keys: &[Key]) -> Vec<Event> {
        keys.iter().flat_map(|&key| [Event::KeyDown(key), Event::KeyUp(key)]).collect()
    }

    #[test]
    fn the_hosts_repeats_are_dropped_and_losing_focus_lets_go() {
        let mut controls = Controls::default();
        let held = vec![Event::KeyDown(Key::LeftAlt); 3];
        assert_eq!(controls.handle(held, Time::ZERO), [Request::Input(Input::KeyDown(Key::LeftAlt))]);
        let released = controls.handle(vec![Event::FocusLost], Time::from_secs(1));
        assert_eq!(released, [Request::Input(Input::KeyUp(Key::LeftAlt))]);
    }

    #[test]
    fn the_menu_stops_the_game_and_keeps_its_keys() {
        let mut controls = Controls::default();
        assert_eq!(controls.handle(taps(&[MENU_KEY, Key::X]), Time::ZERO), []);
        assert_eq!(controls.status().speed(), 0);
        let requests = controls.handle(taps(&[Key::S, MENU_KEY, Key::M, MENU_KEY, Key::Q]), Time::ZERO);
        assert_eq!(requests, [Request::Screenshot, Request::Quit]);
        assert_eq!(controls.status(), Status { muted: true, ..Status::default() });
    }

    #[test]
    fn pause_toggles_and_fast_forward_lasts_while_its_key_is_held() {
        let mut controls = Controls::default();
        let mut speed_after = |events| {
            assert_eq!(controls.handle(events, Time::ZERO), []);
            controls.status().speed()
        };
        assert_eq!(speed_after(taps(&[Key::Pause, Key::A])), 0);
        assert_eq!(speed_after(taps(&[MENU_KEY, Key::P])), 1);
        assert_eq!(speed_after(vec![Event::KeyDown(Key::F11)]), FAST_FORWARD_SPEED);
        assert_eq!(speed_after(vec![Event::KeyUp(Key::F11)]), 1);
    }

    #[test]
    fn rewinding_lasts_while_its_key_is_held_or_goes_a_step_for_each_repeat() {
        let mut controls = Controls::default();
        let events = [MENU_KEY, Key::R, Key::R, Key::Left].map(Event::KeyDown);
        controls.handle(events.into(), Time::from_secs(9));
        assert!(controls.status().rewinding);
        controls.change_time();
        assert!(controls.held().eq([Input::ReleaseAll, Input::KeyDown(Key::Left)]));
        let released = controls.handle([MENU_KEY, Key::R, Key::Left].map(Event::KeyUp).into(), Time::ZERO);
        assert_eq!((released, controls.status().speed()), (vec![Request::Input(Input::KeyUp(Key::Left))], 1));
        let typed = vec![Event::KeyDown(MENU_KEY), Event::Typed('r'), Event::Typed('r')];
        assert_eq!(controls.handle(typed, Time::ZERO), [Request::StepBack; 2]);
    }

    #[test]
    fn a_stopped_game_gets_no_input_and_the_menu_has_only_what_suits() {
        let mut controls = Controls::default();
        controls.set_role(Role::Debug);
        controls.set_stopped(true);
        let mut events = taps(&[Key::A, MENU_KEY, Key::F9, Key::D]);
        events.extend([(1, 1), (2, 2), (3, 2)].map(|(x, buttons)| Event::Mouse { x, y: 7, buttons }));
        assert_eq!(
            controls.handle(events, Time::ZERO),
            [Request::Struck(Key::A), Request::Debug, Request::Inspect(2, 7)]
        );
        assert!(!controls.status().menu().concat().contains("Quick"));
    }

    #[test]
    fn a_hotkey_can_be_given_to_the_game() {
        let requests = Controls::default().handle(taps(&[MENU_KEY, Key::K, MENU_KEY]), Time::ZERO);
        assert_eq!(requests, [Request::Input(Input::KeyDown(MENU_KEY))]);
    }
}
