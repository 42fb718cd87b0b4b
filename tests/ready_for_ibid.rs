//! Plays a game to its title, and holds the screen against a decoding of the SCR file made here.
#![cfg(test)]

pub mod support;

use std::fs;
use std::path::{Path, PathBuf};

use support::{Image, Sandbox};

const WIDTH: usize = 320;
const PIXELS: usize = WIDTH * 200;
/// When to look for the title, in emulated seconds. The logo's length is not known, but the title
/// waits for a key, so any late enough look finds it.
const LOOKS: [u32; 4] = [4, 12, 40, 120];

fn decode_scr(file: &[u8]) -> Vec<[u8; 3]> {
    let (runs, tail) = file.split_at(file.len() - 769);
    let palette: &[[u8; 3]] = tail.as_chunks().0;
    let mut bytes = runs.iter().copied();
    let mut next = || bytes.next().expect("the SCR file ends before its picture does");
    let mut pixels = Vec::new();
    while pixels.len() < PIXELS {
        let (count, index) = match next() {
            byte @ 0xC0.. => (byte - 0xC0, next()),
            byte => (1, byte),
        };
        // The DAC keeps six bits, and a screenshot repeats the top two below them.
        let colour = palette[usize::from(index)].map(|component| component & 0xFC | component >> 6);
        pixels.extend(std::iter::repeat_n(colour, count.into()));
    }
    pixels.truncate(PIXELS);
    pixels
}

/// A file of the game, in any letter case.
fn find(folder: &Path, name: &str) -> PathBuf {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let found = entries.flatten().find(|entry| entry.file_name().eq_ignore_ascii_case(name));
    found.unwrap_or_else(|| panic!("{} has no {name}", folder.display())).path()
}

fn plays_to_its_title(folder: &Path, program: &str, title: &str) {
    let expected = decode_scr(&fs::read(find(folder, title)).unwrap());
    assert!(expected.iter().any(|&pixel| pixel != expected[0]), "{title} is blank");
    let sandbox = Sandbox::default();
    let shot = Path::new(env!("CARGO_TARGET_TMPDIR")).join(program).with_extension("png");
    let screen = |script: &str, seconds: u32| {
        sandbox.write("keys.input", script);
        let mut command = sandbox.command(&format!("run --headless --input keys.input --for {seconds}s"));
        let output = command.arg(find(folder, program)).arg("--screenshot").arg(&shot).output().unwrap();
        support::Outcome::from(output).exits(0);
        Image::open(&shot).pixels
    };

    let Some(seconds) = LOOKS.into_iter().find(|&seconds| screen("", seconds) == expected) else {
        let last = Image::open(&shot);
        assert_eq!((last.width, last.pixels.len()), (WIDTH, PIXELS), "{} is not mode 13h", shot.display());
        let wrong: Vec<_> = (0..PIXELS).filter(|&index| last.pixels[index] != expected[index]).collect();
        let (x, y) = (wrong[0] % WIDTH, wrong[0] / WIDTH);
        panic!("{} pixels of {} differ from {title}, the first at {x},{y}", wrong.len(), shot.display());
    };
    assert!(screen("", seconds + 3) == expected, "the title did not wait for a key");
    assert!(
        screen(&format!("{seconds}s press Space"), seconds + 3) != expected,
        "a key did not leave the title"
    );
}

/// Cargo runs tests in `frontend`, so a relative folder is taken from the one above.
fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

#[test]
fn the_demo_and_with_ibid_dir_the_real_game_play_to_their_titles() {
    plays_to_its_title(&workspace().join("roms/demo"), "GLIMMER.EXE", "TITLE.SCR");
    match std::env::var_os("IBID_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => plays_to_its_title(&workspace().join(folder), "IBID.EXE", "IBID.SCR"),
        None => println!("IBID_DIR is not set, so only the demo was played"),
    }
}
