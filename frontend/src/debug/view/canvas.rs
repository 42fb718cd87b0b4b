//! The terminal, while the view has it.

use std::io;

use anyhow::Result;
use crossterm::terminal::{Clear, ClearType};
use crossterm::{cursor, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use crate::terminal::{self, Reader, Screen};

/// Unlike ratatui's `Terminal`, it never asks the terminal anything, nor panics once that has hung up.
pub struct Canvas {
    // Dropped first, so that nothing is read once the screen is given back.
    pub reader: Reader,
    _screen: Screen,
    /// `None` once what the terminal shows is not known.
    pub shown: Option<Buffer>,
}

impl Canvas {
    pub fn open() -> Result<Self> {
        let screen = Screen::enter()?;
        Ok(Self { reader: Reader::start(), _screen: screen, shown: None })
    }

    pub fn draw(&mut self, buffer: Buffer, cursor: Option<Position>) -> io::Result<()> {
        let mut out = Vec::new();
        queue!(out, cursor::Hide)?;
        let shown = match self.shown.take().filter(|shown| shown.area == buffer.area) {
            Some(shown) => shown,
            None => queue!(out, Clear(ClearType::All)).map(|()| Buffer::empty(buffer.area))?,
        };
        CrosstermBackend::new(&mut out).draw(shown.diff(&buffer).into_iter())?;
        cursor.map_or(Ok(()), |at| queue!(out, cursor::MoveTo(at.x, at.y), cursor::Show))?;
        self.shown = Some(buffer);
        terminal::send(&out)
    }
}
