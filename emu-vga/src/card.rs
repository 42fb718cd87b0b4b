//! The part in which the adapters differ: their registers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Palette;
use crate::beam::Timing;
use crate::cga::Cga;
use crate::layout::Layout;
use crate::planes::Route;
use crate::vga::Vga;

/// What a read finds when nothing drives the bus.
pub(crate) const OPEN_BUS: u8 = 0xFF;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum AdapterKind {
    #[default]
    Vga,
    Cga,
}

/// What a write to a port may have changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Nothing,
    Route,
    Palette,
    Layout,
    Everything,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Card {
    Vga(Box<Vga>),
    Cga(Cga),
}

/// Evaluates `$body` with `$card` bound to whichever card is fitted.
macro_rules! either {
    ($self:ident, $card:ident => $body:expr) => {
        match $self {
            Card::Vga($card) => $body,
            Card::Cga($card) => $body,
        }
    };
}

impl Card {
    #[inline]
    pub fn status_port(&self) -> u16 {
        either!(self, card => card.status_port())
    }

    /// A read of the status port, given the beam's two bits.
    #[inline]
    pub fn read_status(&mut self, beam: u8) -> u8 {
        either!(self, card => card.read_status(beam))
    }

    pub fn read_port(&mut self, port: u16) -> u8 {
        either!(self, card => card.read_port(port))
    }

    #[inline]
    pub fn write_port(&mut self, port: u16, value: u8) -> Effect {
        either!(self, card => card.write_port(port, value))
    }

    #[inline]
    pub fn route(&self) -> Route {
        either!(self, card => card.route())
    }

    pub fn timing(&self) -> Timing {
        either!(self, card => card.timing())
    }

    pub fn layout(&self) -> Layout {
        either!(self, card => card.layout())
    }

    pub fn palette(&self) -> Palette {
        either!(self, card => card.palette())
    }
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        either!(self, card => card.fmt(f))
    }
}

/// One line of a register listing.
pub(crate) fn list(f: &mut fmt::Formatter<'_>, name: &str, values: &[u8]) -> fmt::Result {
    write!(f, "{name:<14}")?;
    values.iter().try_for_each(|value| write!(f, " {value:02X}"))?;
    writeln!(f)
}
