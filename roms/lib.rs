//! The fonts and the demo game's files. They are a crate so that `cargo package` keeps them.

/// Code page 437, eight dots wide: 256 glyphs, a byte to a row, the leftmost dot in bit 7.
pub mod fonts {
    pub const FONT_8X8: &[u8; 256 * 8] = include_bytes!("fonts/8x8.bin");
    pub const FONT_8X14: &[u8; 256 * 14] = include_bytes!("fonts/8x14.bin");
    pub const FONT_8X16: &[u8; 256 * 16] = include_bytes!("fonts/8x16.bin");
}

macro_rules! demo_files {
    ($($name:literal),*) => {
        &[$(($name, include_bytes!(concat!("demo/", $name)))),*]
    };
}

/// The demo's folder, as names and contents.
pub const DEMO: &[(&str, &[u8])] =
    demo_files!("GLIMMER.EXE", "GLIMMER.MAP", "LEVELS.DAT", "LOGO.SCR", "TILES.SCR", "TITLE.SCR");

/// An input script that plays a short game of it.
pub const TOUR: &str = include_str!("demo/tour.input");
