//! The keyboard and screen, and the character functions, which use standard input and output.

use std::collections::VecDeque;

use emu_core::{FarPtr, Flags};
use serde::{Deserialize, Serialize};

use crate::ansi::Ansi;
use crate::call::{Answer, Call, Need, Reply};
use crate::devices::Device;
use crate::guest::GuestMemory;
use crate::handles::{STANDARD_INPUT, STANDARD_OUTPUT, Target};
use crate::line_editor::{Edit, LineEditor};
use crate::rom::Stub;
use crate::{Event, cost};

pub(crate) const CTRL_C: u8 = 0x03;
pub(crate) const BACKSPACE: u8 = 0x08;
pub(crate) const END_OF_FILE: u8 = 0x1A;
pub(crate) const NEW_LINE: &[u8] = b"\r\n";
/// The longest line that a read of CON or the command interpreter takes.
pub(crate) const MAX_LINE: usize = 127;
const TAB_STOP: u8 = 8;
/// More than one call can print, so only calls that the guest abandons reach it.
const MAX_UNPRINTED: usize = 1 << 20;
const KEY_BUFFER_HEAD: FarPtr = FarPtr::new(0x40, 0x1A);
const KEY_BUFFER_TAIL: FarPtr = FarPtr::new(0x40, 0x1C);

/// Which of the host's streams gets a copy of what is displayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Output,
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Console {
    /// Taken from the BIOS but not yet read, such as the scan code that follows a zero.
    pub typed: VecDeque<u8>,
    pub break_is_pending: bool,
    /// On its way to INT 29h.
    pub unprinted: VecDeque<u8>,
    pub ansi: Ansi,
    column: u8,
    /// The line being typed, and SS:SP of the call that wants it.
    editing: Option<(FarPtr, LineEditor)>,
    /// The last line that was read from CON, and what is left of it.
    last_line: Vec<u8>,
    unread: VecDeque<u8>,
}

impl Console {
    /// Takes AX from INT 16h.
    pub fn accept_key(&mut self, key: u16) {
        const GREY_KEY: u8 = 0xE0;
        match key.to_le_bytes() {
            // What Ctrl-Break leaves in the buffer.
            [0, 0] => {}
            [0 | GREY_KEY, scan_code @ 1..=0xFF] => self.typed.extend([0, scan_code]),
            [character, _] => self.typed.push_back(character),
        }
    }

    fn typed(&mut self) -> &mut VecDeque<u8> {
        if std::mem::take(&mut self.break_is_pending) {
            self.typed = [CTRL_C].into();
        }
        &mut self.typed
    }
}

/// The column after `byte` is printed.
pub(crate) fn column_after(column: u8, byte: u8) -> u8 {
    match byte {
        b'\r' => 0,
        b'\t' => (column | (TAB_STOP - 1)).wrapping_add(1),
        BACKSPACE => column.saturating_sub(1),
        ..b' ' | 0x7F => column,
        _ => column.wrapping_add(1),
    }
}

impl Call<'_> {
    pub fn display(&mut self, bytes: &[u8], stream: Stream, expands_tabs: bool) {
        self.dos.outbox.print(bytes, stream == Stream::Error);
        let console = &mut self.dos.console;
        if console.unprinted.len() > MAX_UNPRINTED {
            console.unprinted.clear();
        }
        for &byte in bytes {
            match byte {
                b'\t' if expands_tabs => {
                    console.unprinted.extend((console.column % TAB_STOP..TAB_STOP).map(|_| b' '))
                }
                _ => console.unprinted.push_back(byte),
            }
            console.column = column_after(console.column, byte);
        }
        self.has_printed |= !bytes.is_empty();
    }

    /// Writes to standard output. The character functions cannot fail, so errors are lost.
    pub fn print(&mut self, bytes: &[u8], expands_tabs: bool) {
        match self.file(STANDARD_OUTPUT).map(|file| &file.target) {
            Ok(Target::Device(Device::Console, _)) => self.display(bytes, Stream::Output, expands_tabs),
            _ if bytes.is_empty() => {}
            _ => drop(self.write_handle(STANDARD_OUTPUT, bytes)),
        }
    }

    pub fn echo_break(&mut self) {
        self.dos.console.editing = None;
        self.display(b"^C\r\n", Stream::Output, true);
    }

    /// The next character from the keyboard, if there is one, which is left to be read.
    fn peek_keyboard(&mut self, idle: bool) -> Reply<Option<u8>> {
        if let Some(&character) = self.dos.console.typed().front() {
            return Ok(Some(character));
        }
        match self.answer {
            Some(Answer::Peeked(None)) => {
                self.outcome.clocks += cost::KEY_POLL;
                Ok(None)
            }
            Some(Answer::Peeked(Some(0))) => Err(Need::ReadKey.into()),
            Some(Answer::Peeked(Some(key))) => Ok(Some(key as u8)),
            _ => Err(Need::Peek { idle }.into()),
        }
    }

    pub fn read_keyboard(&mut self, count: usize) -> Reply<Vec<u8>> {
        let typed = self.dos.console.typed();
        if typed.len() < count {
            let was_seen = matches!(self.answer, Some(Answer::Peeked(Some(_))));
            return Err(if was_seen { Need::ReadKey } else { Need::WaitForKey }.into());
        }
        Ok(typed.drain(..count).collect())
    }

    /// Stops the call if Ctrl-C is next. Printing must not count as a poll of the keyboard, so the BIOS
    /// is asked only once its buffer shows Ctrl-C.
    pub fn check_break(&mut self) -> Reply {
        let head = self.memory.read_u16(KEY_BUFFER_HEAD);
        let is_in_buffer = head != self.memory.read_u16(KEY_BUFFER_TAIL)
            && self.memory.read_u8(FarPtr::new(KEY_BUFFER_HEAD.segment, head)) == CTRL_C
            && matches!(self.answer, None | Some(Answer::Peeked(_)));
        let is_taken = self.dos.console.typed().front() == Some(&CTRL_C);
        if (is_in_buffer || is_taken) && self.peek_keyboard(false)? == Some(CTRL_C) {
            self.read_keyboard(1)?;
            return Err(Need::Break.into());
        }
        Ok(())
    }

    /// The next byte of standard input if that is a file. At its end the keyboard takes over.
    fn peek_redirected(&mut self) -> Option<u8> {
        self.peek_file(STANDARD_INPUT)
    }

    fn read_redirected(&mut self) -> Option<u8> {
        self.peek_redirected()?;
        self.read_handle(STANDARD_INPUT, 1).ok()?.pop()
    }

    /// Function 07h.
    pub fn read_character(&mut self) -> Reply<u8> {
        match self.read_redirected() {
            Some(byte) => Ok(byte),
            None => Ok(self.read_keyboard(1)?[0]),
        }
    }

    /// Function 08h.
    pub fn read_character_or_break(&mut self) -> Reply<u8> {
        match self.read_character()? {
            CTRL_C => Err(Need::Break.into()),
            character => Ok(character),
        }
    }

    /// Function 01h.
    pub fn read_and_echo(&mut self) -> Reply<u8> {
        let character = self.read_character_or_break()?;
        self.print(&[character], true);
        Ok(character)
    }

    /// A peek that is all that the call does, unless it finds something.
    pub fn poll_keyboard(&mut self, idle: bool) -> Reply<Option<u8>> {
        let next = self.peek_keyboard(idle);
        self.is_pure = !matches!(next, Ok(Some(_)));
        next
    }

    fn poll_input(&mut self, idle: bool) -> Reply<Option<u8>> {
        self.peek_redirected().map_or_else(|| self.poll_keyboard(idle), |byte| Ok(Some(byte)))
    }

    /// Function 0Bh.
    pub fn input_status(&mut self) -> Reply<u8> {
        match self.poll_input(true)? {
            Some(CTRL_C) => self.read_character_or_break(),
            Some(_) => Ok(0xFF),
            None => Ok(0),
        }
    }

    /// Function 06h.
    pub fn direct_console(&mut self) -> Reply<u8> {
        const INPUT: u8 = 0xFF;
        if self.r.dl() != INPUT {
            self.print(&[self.r.dl()], false);
            return Ok(self.r.dl());
        }
        let character = self.poll_input(false)?.map(|_| self.read_character()).transpose()?;
        self.return_flag(Flags::ZF, character.is_none());
        Ok(character.unwrap_or(0))
    }

    /// Function 02h.
    pub fn write_character(&mut self, character: u8) -> Reply<u8> {
        self.check_break()?;
        self.print(&[character], true);
        Ok(if character == b'\t' { b' ' } else { character })
    }

    /// Function 09h.
    pub fn write_string(&mut self, at: FarPtr) -> Reply<u8> {
        self.check_break()?;
        let text = self.memory.string(at, b'$', u16::MAX);
        self.print(&text, true);
        Ok(b'$')
    }

    /// Discards what has been typed ahead, unless input is redirected.
    pub fn flush_keyboard(&mut self) -> Reply {
        if self.peek_redirected().is_none() {
            self.dos.console.typed().clear();
            if self.peek_keyboard(false)?.is_some() {
                return Err(Need::ReadKey.into());
            }
            self.answer = None;
            self.outcome.event = Event::None;
        }
        Ok(())
    }

    /// Function 0Ch.
    pub fn flush_and_read(&mut self) -> Reply {
        self.flush_keyboard()?;
        self.next = Some(Stub::Int21Flushed);
        Ok(())
    }

    /// Function 0Ah. What the buffer holds is the template for the editing keys.
    pub fn buffered_input(&mut self, buffer: FarPtr) -> Reply {
        let [size, old_length] = self.memory.array(buffer);
        let Some(capacity) = size.checked_sub(1) else { return Ok(()) };
        let mut template = self.memory.read_linear(buffer.plus(2), usize::from(old_length.min(capacity)) + 1);
        if template.pop() != Some(b'\r') {
            template.clear();
        }
        let line = self.read_line(capacity.into(), template)?;
        self.memory.write_bytes(buffer.plus(1), &[&[line.len() as u8], &line[..], b"\r"].concat());
        Ok(())
    }

    /// A line from standard input, echoed to standard output.
    pub fn read_line(&mut self, capacity: usize, template: Vec<u8>) -> Reply<Vec<u8>> {
        if self.peek_redirected().is_none() {
            return self.edit_line(capacity, template, |call, echo| call.print(echo, true));
        }
        let mut line = Vec::new();
        // Files from the host may end their lines with a line feed alone, or not at all.
        for _ in 0..u16::MAX {
            match self.read_redirected() {
                Some(b'\r') if self.peek_redirected() == Some(b'\n') => {}
                Some(b'\r' | b'\n') | None => break,
                Some(byte) => line.push(byte),
            }
        }
        line.truncate(capacity);
        self.print(&[&line[..], b"\r"].concat(), true);
        Ok(line)
    }

    fn edit_line(
        &mut self,
        capacity: usize,
        template: Vec<u8>,
        echo: fn(&mut Self, &[u8]),
    ) -> Reply<Vec<u8>> {
        let (caller, console) = (self.r.ss_sp(), &mut self.dos.console);
        let mut editor = match console.editing.take() {
            Some((owner, editor)) if owner == caller => editor,
            _ => LineEditor::new(capacity, template, console.column),
        };
        while let Some(key) = self.dos.console.typed().pop_front() {
            let mut shown = Vec::new();
            let edit = editor.press(key, &mut shown);
            echo(self, &shown);
            match edit {
                Edit::Going => {}
                Edit::Entered(line) => return Ok(line),
                Edit::Break => return Err(Need::Break.into()),
            }
        }
        self.dos.console.editing = Some((caller, editor));
        Err(Need::WaitForKey.into())
    }

    /// A read of CON: up to the end of one edited line. Ctrl-Z ends the file.
    pub fn read_cooked(&mut self, count: usize) -> Reply<Vec<u8>> {
        if self.dos.console.unread.is_empty() {
            let template = self.dos.console.last_line.clone();
            let line =
                self.edit_line(MAX_LINE, template, |call, echo| call.display(echo, Stream::Output, true))?;
            self.display(b"\n", Stream::Output, true);
            if line.first() != Some(&END_OF_FILE) {
                self.dos.console.unread.extend(line.iter().chain(NEW_LINE));
            }
            self.dos.console.last_line = line;
        }
        let unread = &mut self.dos.console.unread;
        Ok(unread.drain(..count.min(unread.len())).collect())
    }
}
