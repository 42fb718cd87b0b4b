//! Turns what the terminal reports into the player's events.

use std::collections::VecDeque;
use std::mem;
use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};
use emu_machine::Machine;

use super::hold::{Holder, Listener};
use super::keys;
use crate::live::{Event, Role, Status};

pub struct Input {
    pub holder: Holder,
    /// Whether the terminal reports every press and release.
    pub key_releases: bool,
    /// The mouse's buttons that are down.
    pub buttons: u8,
    status: Status,
    listener: Listener,
    pasted: VecDeque<char>,
    interrupted: bool,
}

impl Input {
    pub fn new(first_hold: Duration) -> Self {
        Self {
            holder: Holder::new(first_hold),
            key_releases: false,
            buttons: 0,
            status: Status::default(),
            listener: Listener::default(),
            pasted: VecDeque::new(),
            interrupted: false,
        }
    }

    pub fn watch(&mut self, machine: &Machine, status: Status) {
        (self.status, self.listener) = (status, Listener::of(machine, status.speed()));
        self.holder.watch(self.listener);
    }

    /// Some keys come out of [`Self::holder`] instead.
    pub fn key(&mut self, key: KeyEvent, at: Instant) -> Option<Event> {
        let is_press = key.kind == KeyEventKind::Press;
        if is_press {
            self.pasted.clear();
        }
        match (key.code, key.modifiers) {
            // Raw mode sends no signal. A second one would end the process before the saves are written.
            (KeyCode::Char('c'), KeyModifiers::CONTROL) if is_press && !self.status.passing_key => {
                if self.status.role == Role::Debug {
                    return Some(Event::Interrupt);
                }
                if !mem::replace(&mut self.interrupted, true) {
                    signal_hook::low_level::raise(signal_hook::consts::SIGINT).unwrap_or_default();
                }
            }
            _ if self.key_releases => return keys::event(&key),
            _ if !is_press => {}
            // The menu acts on each repeat by itself.
            (KeyCode::Char(character), _) if self.status.menu_open => {
                self.holder.release();
                return Some(Event::Typed(character));
            }
            _ => self.holder.press(keys::chord(&key)?, at),
        }
        None
    }

    pub fn click(&mut self, kind: MouseEventKind) {
        let bit = |button| match button {
            MouseButton::Left => 1,
            MouseButton::Right => 2,
            MouseButton::Middle => 4,
        };
        match kind {
            MouseEventKind::Down(button) => self.buttons |= bit(button),
            MouseEventKind::Up(button) => self.buttons &= !bit(button),
            _ => {}
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.pasted.extend(text.replace("\r\n", "\r").chars());
    }

    /// Pasted text is typed as fast as the program reads it, until a key is pressed.
    pub fn next_pasted(&mut self) -> Option<Event> {
        let is_wanted = self.status.speed() > 0 && !self.listener.is_behind();
        self.pasted.pop_front_if(|_| is_wanted).map(Event::Typed)
    }
}
