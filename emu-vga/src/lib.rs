//! The display adapters of the ibidem PC emulator: IBM's VGA and CGA.
//!
//! The two differ only in their registers. Either set reduces to a `Route` (how the CPU reaches the planes),
//! a `Timing` (where the beam is), a `Layout` (how planes become pixels) and a palette; the rest is shared.
//!
//! Left out: the border, the light pen, and the CGA's snow, interlace and composite colour.

mod adapter;
mod beam;
mod card;
mod cga;
mod layout;
mod monitor;
mod picture;
mod planes;
mod text;
mod vga;

pub use adapter::{Adapter, Revision};
pub use beam::{DISPLAY_DISABLED, VERTICAL_RETRACE};
pub use card::AdapterKind;
pub use ibidem_roms::fonts;
pub use layout::Format;
pub use monitor::Frame;
pub use picture::{Colour, Mode, Palette, Picture};
pub use planes::PlaneBytes;
pub use text::{Cell, TextScreen};
