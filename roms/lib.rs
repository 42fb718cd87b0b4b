//! The fonts and the demo game's files. They are a crate so that `cargo package` keeps them.

/// Code page 437, eight dots wide: 256 glyphs, a byte to a row, the leftmost dot in bit 7.
pub mod fonts {
    pub const FONT_8X8: &[u8; 256 * 8] = include_bytes!("fonts/8x8.bin");
    pub const FONT_8X14: &[u8; 256 * 14] = include_bytes!("fonts/8x14.bin");
    pub const FONT_8X16: &[u8; 256 * 16] = include_bytes!("fonts/8x16.bin");
}

/// Names and contents.
pub type Folder = &'static [(&'static str, &'static [u8])];

/// A build's own files, and the data that all share.
macro_rules! build {
    ($folder:literal: $($name:literal),*) => {
        build!($($folder, $name,)* "demo", "LEVELS.DAT", "demo", "LOGO.SCR", "demo", "TILES.SCR", "demo", "TITLE.SCR",)
    };
    ($($folder:literal, $name:literal,)*) => {
        &[$(($name, include_bytes!(concat!($folder, "/", $name)))),*]
    };
}

pub const DEMO: Folder = build!("demo": "GLIMMER.EXE", "GLIMMER.MAP");

/// The demo, a build of it that behaves alike through other code, and one with a planted fault.
pub const BUILDS: [(&str, Folder); 3] = [
    ("original", DEMO),
    ("rebuilt", build!("demo-rebuilt": "GLIMMER.EXE")),
    ("faulty", build!("demo-faulty": "GLIMMER.EXE", "GLIMMER.MAP")),
];

/// An input script that plays a short game of it.
pub const TOUR: &str = include_str!("demo/tour.input");
