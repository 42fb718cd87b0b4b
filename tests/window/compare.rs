//! `compare --live`.

use super::Desktop;
use crate::support::{Program, Running};

/// Fills the screen, and at a key draws a block of a colour at its top left.
fn painter(colour: u8) -> Program {
    // xor di, di; mov cx, 3200; mov al, colour; rep stosb
    let draw = [0x31, 0xFF, 0xB9, 0x80, 0x0C, 0xB0, colour, 0xF3, 0xAA];
    Program::new().fill_screen([63, 0, 0]).int(0x16, 0).code(&draw).echo_keys().exit(0)
}

fn start(desktop: &Desktop, other: &Program) -> Running {
    desktop.sandbox.write("other/GAME.COM", other.com());
    let mut command = desktop.sandbox.command("compare game other --live --report report");
    let run = Running::start(command.env("DISPLAY", &desktop.display));
    desktop.client(&format!("xdotool windowmove {} 0 0", desktop.focus("ibidem")));
    desktop.wait_for_screen(|screen| [screen.at(100, 5), screen.at(580, 5)] == [[255, 0, 0]; 2]);
    run
}

#[test]
#[ignore = "needs Xvfb, xdotool and ImageMagick"]
fn play_stops_at_the_first_mismatch_and_its_recording_shows_it_again() {
    let desktop = Desktop::new(&painter(2));
    let mut run = start(&desktop, &painter(15));
    desktop.client("xdotool key a");
    desktop.wait_for_screen(|screen| {
        [screen.at(100, 5), screen.at(580, 5), screen.at(100, 370)] == [[0, 170, 0], [255; 3], [255, 0, 255]]
    });
    desktop.focus("stopped");
    desktop.client("xdotool key Escape");
    let live = run.finish().exits(1);
    assert!(live.stdout.contains("pixel") && live.stdout.contains("report/repro.input"), "{live:?}");
    let again = desktop.sandbox.run("compare game other --input report/repro.input").exits(1);
    assert_eq!(again.stdout.lines().next(), live.stdout.lines().next());
}

#[test]
#[ignore = "needs Xvfb, xdotool and ImageMagick"]
fn quitting_gives_the_verdict_so_far_and_keeps_the_recording() {
    let desktop = Desktop::new(&painter(15));
    let mut run = start(&desktop, &painter(15));
    desktop.client("xdotool key a");
    desktop.wait_for_screen(|screen| screen.at(580, 5) == [255; 3]);
    desktop.client("xdotool key F12 q");
    run.finish().exits(0);
    assert!(desktop.sandbox.read("report/repro.input").contains("down A"));
    desktop.sandbox.run("compare game other --live").exits(2);
}
