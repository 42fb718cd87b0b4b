//! The demo game's files. They are a crate so that `cargo package` keeps them.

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
