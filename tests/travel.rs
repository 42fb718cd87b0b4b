//! Save states and recordings, each made by one process and used by another.
#![cfg(test)]

pub mod support;

use std::fs;
use std::path::Path;

use support::{Program, Sandbox};

const TOUR: &str = include_str!("../roms/demo/tour.input");

fn bytes(sandbox: &Sandbox, name: impl AsRef<Path>) -> Vec<u8> {
    fs::read(sandbox.path(name)).unwrap()
}

fn copy_folder(from: &Path, sandbox: &Sandbox, to: &str) {
    for file in fs::read_dir(from).unwrap().map(Result::unwrap) {
        sandbox.write(&format!("{to}/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
}

#[test]
fn a_run_goes_on_from_a_state_as_if_it_had_never_stopped() {
    let sandbox = Sandbox::default();
    sandbox.write("tour", TOUR);
    // A hundred frames after the state.
    let frames = (0..100).map(|frame| format!("\n{}ms screenshot {frame}.png", 8100 + frame * 15));
    sandbox.write("frames", TOUR.to_owned() + &frames.collect::<String>());
    let pictures = || (0..100).map(|frame| bytes(&sandbox, format!("{frame}.png"))).collect::<Vec<_>>();
    sandbox.run("--headless --input frames --for 12s --save-state unbroken").exits(0);
    let expected = pictures();
    assert!(expected[0] != expected[99]);
    (0..100).for_each(|frame| fs::remove_file(sandbox.path(format!("{frame}.png"))).unwrap());

    sandbox.run("--headless --input tour --for 8s --save-state middle").exits(0);
    // The state holds the rest of its script, and giving that again does not double it.
    for input in ["", "--input frames"] {
        let resumed =
            sandbox.run(&format!("--headless --load-state middle {input} --for 12s --save-state end"));
        assert_eq!(resumed.exits(0).stderr, "");
        assert!(bytes(&sandbox, "end") == bytes(&sandbox, "unbroken"), "{input}");
    }
    assert!(pictures() == expected);
}

#[test]
fn a_state_opens_in_a_copy_of_the_folder_that_has_other_dates_and_more_files() {
    let program = Program::new().save("BEST.DAT", "new").create("OPEN.DAT", "open").echo_keys();
    let program = program.print_file("BEST.DAT").print_file("LEVEL.DAT").print_file("OPEN.DAT").exit(3);
    let (here, there) = (Sandbox::with(&program), Sandbox::default());
    here.write("game/BEST.DAT", "old");
    here.write("game/LEVEL.DAT", "level");
    here.run("game --headless --for 1s --save-state game/A.STA").exits(0);
    copy_folder(&here.path("game"), &there, "copy");
    there.write("keys", "1s type x\n2s press Esc");
    let outcome = there.run("copy --headless --load-state copy/A.STA --input keys").exits(3);
    assert_eq!(outcome.stdout, "xnewlevelopen");
    assert_eq!(there.read(outcome.named_path().join("OPEN.DAT")), "open");
}

#[test]
fn a_state_that_does_not_fit_is_refused_and_what_may_surprise_is_said() {
    let sandbox = Sandbox::with(&Program::new().print_file("LEVEL.DAT").idle());
    sandbox.write("game/LEVEL.DAT", "1");
    sandbox.write("OTHER.COM", Program::new().idle().com());
    sandbox.run("game --headless --for 2s --machine xt --save-state good").exits(0);
    let good = bytes(&sandbox, "good");
    sandbox.write("short", &good[..good.len() / 2]);
    sandbox.write("keys", "1s press A");
    let load = |arguments: &str| sandbox.run(&format!("--headless --for 3s --load-state {arguments}"));
    load("good OTHER.COM").fails(&["good", "another program", "GAME.COM"]);
    load("short game").fails(&["short", "damaged"]);
    load("keys game").fails(&["keys", "not a save state"]);
    load("absent game").fails(&["cannot load absent"]);
    load("good game --machine 286-12").fails(&["xt", "--machine"]);
    assert!(load("good game --input keys").exits(0).stderr.contains("count from power-on"));
    sandbox.write("game/LEVEL.DAT", "2");
    assert!(load("good game").exits(0).stderr.contains("LEVEL.DAT has changed"));
    for option in ["--save-state", "--record"] {
        let outcome = sandbox.run(&format!("game --headless --for 1s {option} no/file")).fails(&["no/file"]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn a_replay_ends_in_the_same_machine_even_across_a_save_and_load() {
    let sandbox = Sandbox::default();
    sandbox.write("tour", format!("{TOUR}\n1.5s mouse 10 20 left"));
    sandbox.write("saves/BEST.DAT", [50, 0]);
    let options = "--machine 386sx-20 --clock 2031-02-03T04:56:07 --saves saves --input tour --for 9s";
    sandbox.run(&format!("--headless {options} --record recording --save-state played")).exits(0);
    sandbox.run("--headless --input recording --save-state replayed").exits(0);
    sandbox.run("--headless --input recording --for 5s --save-state middle").exits(0);
    sandbox
        .run("--headless --input recording --load-state middle --save-state resumed --record again")
        .exits(0);
    for state in ["replayed", "resumed"] {
        assert!(bytes(&sandbox, state) == bytes(&sandbox, "played"), "{state}");
    }
    assert_eq!(sandbox.read("again"), sandbox.read("recording"));
}

#[test]
fn a_recording_begins_with_the_files_that_its_run_began_with() {
    let program = Program::new().print_stdin().print_file("BEST.DAT").print_file("NEW.DAT");
    for place in ["--saves saves", "--in-place"] {
        let sandbox = Sandbox::with(&program.clone().save("BEST.DAT", "new").save("NEW.DAT", "made").exit(4));
        sandbox.write(if place == "--in-place" { "game/BEST.DAT" } else { "saves/BEST.DAT" }, "old");
        sandbox.write("text", "in ");
        let played = sandbox.run(&format!("game --headless --stdin text {place} --record recording"));
        assert_eq!(played.exits(4).stdout, "in old");
        assert_eq!(sandbox.run("game --headless --input recording").exits(4).stdout, "in old", "{place}");
    }
}

#[test]
fn going_back_to_a_state_loses_no_file_that_was_saved_since() {
    let program = Program::new().echo_keys().save("BEST.DAT", "worse").save("SAME.DAT", "2").exit(0);
    let sandbox = Sandbox::with(&program);
    sandbox.write("saves/SAME.DAT", "1");
    sandbox.run("game --headless --saves saves --for 1s --save-state early").exits(0);
    sandbox.write("saves/BEST.DAT", "better");
    sandbox.write("saves/LATER.DAT", "later");
    sandbox.write("keys", "2s press Esc");
    let outcome = sandbox.run("game --headless --saves saves --load-state early --input keys").exits(0);
    let files = ["saves/BEST.DAT".into(), "saves/LATER.DAT".into(), outcome.named_path()];
    assert_eq!(files.map(|file| sandbox.read(file)), ["worse", "later", "better"]);
    assert_eq!(outcome.stderr.lines().count(), 1);
}

/// `tests/formats/make` saves each release's files.
#[test]
fn the_states_and_recordings_of_every_release_still_play() {
    let releases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/formats")).unwrap();
    let releases: Vec<_> = releases.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        for (option, file) in [("--load-state", "demo.state"), ("--input", "demo.input")] {
            let sandbox = Sandbox::default();
            copy_folder(&release.join("game"), &sandbox, "game");
            sandbox.write(file, fs::read(release.join(file)).unwrap());
            let outcome = sandbox.run(&format!("game --headless --saves saves --for 33s {option} {file}"));
            assert_eq!(outcome.exits(0).stderr, "");
            assert_eq!(bytes(&sandbox, "saves/BEST.DAT"), 320_u16.to_le_bytes(), "{release:?} {file}");
        }
    }
}
