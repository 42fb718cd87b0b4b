//! The demo is steered, scores and saves, in each of its builds and on every machine.
#![cfg(test)]

pub mod support;

use std::fs;
use std::path::Path;

use support::{Image, Outcome, Sandbox};

/// Into the first garden, on even the slowest machine.
const START: &str = "12s press Space\n16s press Enter\n";
/// The tour's way through four dewdrops and a gate.
const FOUR_DROPS: &str = "w.a..w...d.................s.d.s...d...";

/// Plays a build for `seconds`, and gives its last screen.
fn play(sandbox: &Sandbox, build: &str, options: &str, script: &str, seconds: u32) -> Image {
    sandbox.write("game.input", script);
    let arguments = format!("--headless --input game.input --for {seconds}s --screenshot end.png {options}");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../roms").join(build);
    Outcome::from(sandbox.command(&arguments).arg(folder).output().unwrap()).exits(0);
    Image::open(&sandbox.path("end.png"))
}

/// The screen after `moves` in the first garden, paused so that speed cannot change it.
fn paused(build: &str, options: &str, moves: &str) -> Vec<[u8; 3]> {
    play(&Sandbox::default(), build, options, &format!("{START}22s type {moves}p"), 29).pixels
}

fn best(sandbox: &Sandbox) -> u16 {
    u16::from_le_bytes(fs::read(sandbox.path("saves/BEST.DAT")).unwrap().try_into().unwrap())
}

#[test]
fn the_tour_scores_and_the_best_score_outlives_a_worse_game() {
    let sandbox = Sandbox::default();
    let tour = format!("{}\n32s press Esc", include_str!("../roms/demo/tour.input"));
    play(&sandbox, "demo", "--saves saves", &tour, 33);
    // Twenty for each of eleven dewdrops, and a hundred for the first garden.
    assert_eq!(best(&sandbox), 320);

    let worse = format!("{START}22s type {FOUR_DROPS}\n26s press Esc");
    play(&sandbox, "demo", "--saves saves", &worse, 28);
    assert_eq!(best(&sandbox), 320);
    let fresh = Sandbox::default();
    play(&fresh, "demo", "--saves saves", &worse, 28);
    assert_eq!(best(&fresh), 80);
}

#[test]
fn arrows_steer_the_worm() {
    // The head starts in column 6 of row 10. Only the worm is bright green.
    let has_worm = |screen: &Image, column: usize, row: usize| {
        let [red, green, blue] = screen.at(column * 10 + 4, row * 10 + 3);
        green > 150 && green > red && green > blue
    };
    for (key, row) in [("Up", 9), ("Down", 11)] {
        let script = format!("{START}22s press {key}\n22.1s press Right\n22.2s press P");
        let screen = play(&Sandbox::default(), "demo", "", &script, 24);
        assert!(has_worm(&screen, 6, row) && !has_worm(&screen, 6, 20 - row), "{key}");
    }
}

#[test]
fn every_machine_plays_the_same_game() {
    let expected = paused("demo", "", FOUR_DROPS);
    for machine in ["386dx-33", "386sx-20", "286-12", "xt"] {
        assert!(
            paused("demo", &format!("--machine {machine} --adapter vga"), FOUR_DROPS) == expected,
            "{machine}"
        );
    }
}

#[test]
fn the_rebuilt_demo_looks_the_same_and_the_faulty_one_only_until_it_crosses_a_gate() {
    let (before, through_gate) = ("d...", "d.................");
    for (moves, fault_shows) in [(before, false), (through_gate, true)] {
        let expected = paused("demo", "", moves);
        assert!(paused("demo-rebuilt", "", moves) == expected, "{moves}");
        assert_eq!(paused("demo-faulty", "", moves) != expected, fault_shows, "{moves}");
    }
}

#[test]
fn without_a_vga_the_demo_says_so() {
    let outcome = Sandbox::default().run("--headless --adapter cga --for 1s").exits(1);
    assert_eq!(outcome.stdout.trim_end(), "Glimmer needs a VGA card.");
}
