//! The board's end of the keyboard cable: the AT's 8042, or the XT's shift register behind its 8255.

use bit_field::BitField;
use emu_core::Time;
use serde::{Deserialize, Serialize};

use super::keyboard::Keyboard;

/// Eleven bits at about 11 kHz. Because the next byte takes this long to come, a handler and the one that it
/// chains to both read the same byte from port 60h.
const BYTE_TIME: Time = Time::from_millis(1);

/// Translation on, no auxiliary device, self-test passed, IRQ 1 on.
const COMMAND_BYTE_AFTER_POST: u8 = 0x65;
const INTERRUPT_ENABLED: usize = 0;
const SYSTEM_FLAG: usize = 2;
const KEYBOARD_DISABLED: usize = 4;

const WRITE_COMMAND_BYTE: u8 = 0x60;
const WRITE_OUTPUT_PORT: u8 = 0xD1;
const WRITE_OUTPUT_BUFFER: u8 = 0xD2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyboardController {
    keyboard: Keyboard,
    /// When the byte that is on the wire will have come in.
    arrival: Time,
    output: u8,
    output_full: bool,
    /// An answer of the 8042's own that waits for the output buffer to be read.
    answer: Option<u8>,
    command_byte: u8,
    /// A command that waits for its data.
    command: Option<u8>,
    last_write_was_command: bool,
    /// The output port's A20 gate.
    pub a20: bool,
    /// The output port has pulled the CPU's reset line.
    pub reset: bool,
}

impl Default for KeyboardController {
    fn default() -> Self {
        Self {
            keyboard: Keyboard::default(),
            arrival: Time::NEVER,
            output: 0,
            output_full: false,
            answer: None,
            command_byte: COMMAND_BYTE_AFTER_POST,
            command: None,
            last_write_was_command: false,
            a20: false,
            reset: false,
        }
    }
}

impl KeyboardController {
    pub fn keyboard(&self) -> &Keyboard {
        &self.keyboard
    }

    /// Does something to the keyboard, which may then have a byte to send.
    pub fn with_keyboard(&mut self, now: Time, action: impl FnOnce(&mut Keyboard)) {
        action(&mut self.keyboard);
        self.listen(now);
    }

    /// Starts or abandons a transfer, to suit the state of both ends.
    fn listen(&mut self, now: Time) {
        let ready = !self.output_full && !self.command_byte.get_bit(KEYBOARD_DISABLED);
        self.arrival =
            if ready && self.keyboard.has_byte() { self.arrival.min(now + BYTE_TIME) } else { Time::NEVER };
    }

    pub fn next_event(&self) -> Time {
        self.arrival.min(self.keyboard.next_repeat())
    }

    /// Carries out what [`Self::next_event`] foretold.
    pub fn run_event(&mut self) {
        let now = self.next_event();
        if now != self.arrival {
            self.keyboard.repeat();
        } else if let Some(byte) = self.keyboard.take_byte() {
            self.put(byte);
        }
        self.listen(now);
    }

    /// Whether a byte is waiting, on its way, or will come from a key that types as it repeats.
    pub fn is_busy(&self) -> bool {
        self.irq() || self.arrival != Time::NEVER || self.keyboard.is_typing()
    }

    pub fn irq(&self) -> bool {
        self.output_full && self.command_byte.get_bit(INTERRUPT_ENABLED)
    }

    /// Whether the last byte has yet to be read.
    pub fn is_full(&self) -> bool {
        self.output_full
    }

    pub fn put(&mut self, byte: u8) {
        if self.output_full {
            self.answer = Some(byte);
        } else {
            (self.output, self.output_full) = (byte, true);
        }
    }

    /// Port 60h of the XT, which keeps its byte until [`Self::set_clear`].
    pub fn peek_data(&self) -> u8 {
        self.output
    }

    /// Bit 7 of the XT's port 61h, which empties the shift register and holds the keyboard off.
    pub fn set_clear(&mut self, clear: bool, now: Time) {
        if clear {
            (self.output, self.output_full) = (0, false);
        }
        self.command_byte.set_bit(KEYBOARD_DISABLED, clear);
        self.listen(now);
    }

    /// Port 60h. With nothing new, the last byte is read again.
    pub fn read_data(&mut self, now: Time) -> u8 {
        let byte = self.output;
        self.output_full = false;
        if let Some(answer) = self.answer.take() {
            self.put(answer);
        }
        self.listen(now);
        byte
    }

    /// Port 64h. The input buffer is never seen full, and the keyboard is never locked.
    pub fn read_status(&self) -> u8 {
        *0x10u8
            .set_bit(0, self.output_full)
            .set_bit(SYSTEM_FLAG, self.command_byte.get_bit(SYSTEM_FLAG))
            .set_bit(3, self.last_write_was_command)
    }

    /// Port 60h.
    pub fn write_data(&mut self, value: u8, now: Time) {
        self.last_write_was_command = false;
        match self.command.take() {
            Some(WRITE_COMMAND_BYTE) => self.command_byte = value,
            Some(WRITE_OUTPUT_PORT) => {
                self.reset |= !value.get_bit(0);
                self.a20 = value.get_bit(1);
            }
            Some(WRITE_OUTPUT_BUFFER) => self.put(value),
            Some(_) => {}
            None => {
                self.command_byte.set_bit(KEYBOARD_DISABLED, false);
                self.keyboard.receive(value);
            }
        }
        self.listen(now);
    }

    /// Port 64h.
    pub fn write_command(&mut self, command: u8, now: Time) {
        self.last_write_was_command = true;
        self.command = None;
        match command {
            // Read the command byte
            0x20 => self.put(self.command_byte),
            // Write internal RAM, the output port or an output buffer
            WRITE_COMMAND_BYTE..=0x7F | WRITE_OUTPUT_PORT..=0xD4 => self.command = Some(command),
            // Self-test
            0xAA => self.put(0x55),
            // Interface test, and read the test inputs
            0xAB | 0xE0 => self.put(0),
            // Disable and enable the keyboard
            0xAD | 0xAE => _ = self.command_byte.set_bit(KEYBOARD_DISABLED, command == 0xAD),
            // Read the input port: not locked, colour display, no test jumper
            0xC0 => self.put(0xB0),
            // Read the output port
            0xD0 => self.put(*0xCDu8.set_bit(1, self.a20).set_bit(4, self.irq())),
            // The short A20 commands of later controllers
            0xDD | 0xDF => self.a20 = command.get_bit(1),
            // Pulse the output lines whose bits are clear
            0xF0..=0xFF => self.reset |= !command.get_bit(0),
            _ => {}
        }
        self.listen(now);
    }
}
