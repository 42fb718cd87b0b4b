//! `ibidem info`.
#![cfg(test)]

pub mod support;

use serde_json::{Value, json};
use support::{Program, Sandbox};

fn report(sandbox: &Sandbox, program: &str) -> Value {
    serde_json::from_str(&sandbox.run(&format!("info {program} --json")).exits(0).stdout).unwrap()
}

/// An EXE of one page with a 32-byte header.
fn exe(entry: u8, image: &[u8]) -> Vec<u8> {
    let mut file = b"MZ\0\0\x01\0\0\0\x02\0".to_vec();
    file.resize(32, 0);
    (file[0x14], file[0x18]) = (entry, 0x1C);
    file.extend(image);
    file.resize(512, 0);
    file
}

#[test]
fn a_borland_program_is_known_with_the_files_that_it_lacks() {
    let sandbox = Sandbox::default();
    let image = b"\0Borland C++ - Copyright 1991 Borland Intl.\0title.scr\0MAPS.DAT\0";
    sandbox.write("game/WORM.EXE", [exe(0, image), vec![1; 100]].concat());
    sandbox.write("game/maps.dat", "");
    let report = report(&sandbox, "game");
    assert_eq!(report["format"], "EXE");
    assert_eq!(
        report["exe"],
        json!({"image_size": 480, "appended_size": 100, "relocations": 0, "entry": "0000:0000"})
    );
    assert!(report["compiler"].as_str().unwrap().starts_with("Borland C++"));
    assert_eq!((&report["packer"], &report["missing"]), (&Value::Null, &json!(["TITLE.SCR"])));
    assert!(sandbox.run("info game").exits(0).stdout.contains("missing   TITLE.SCR"));
}

#[test]
fn exepack_is_known_by_its_header() {
    let sandbox = Sandbox::default();
    sandbox.write("PACKED.EXE", exe(16, &[&[0; 14][..], b"RB"].concat()));
    assert_eq!(report(&sandbox, "PACKED.EXE")["packer"], "EXEPACK");
}

#[test]
fn ibids_damaged_levels_are_known() {
    let sandbox = Sandbox::default();
    sandbox.write("IBID.EXE", Program::new().exit(0).com());
    let mut levels: Vec<u8> = (0..32_450).map(|index| (index % 14) as u8).collect();
    sandbox.write("levels.dat", &levels);
    let whole = report(&sandbox, "IBID.EXE");
    assert_eq!(whole["damaged"], json!([]));
    assert_eq!(whole["missing"].as_array().unwrap().len(), 8);

    let problem = |levels: &[u8]| {
        sandbox.write("levels.dat", levels);
        report(&sandbox, "IBID.EXE")["damaged"][0]["problem"].as_str().unwrap().to_owned()
    };
    assert!(problem(&levels[..30_000]).starts_with("it has 30000 bytes, not 32450."));
    levels[33 * 649 - 100..34 * 649].fill(1);
    assert!(problem(&levels).starts_with("level 34 is a solid wall."));
    levels[32 * 649..].iter_mut().zip(100..200).for_each(|(byte, garbage)| *byte = garbage);
    assert!(problem(&levels).starts_with("level 33 is corrupt, level 34 is a solid wall."));
}

#[test]
fn another_games_levels_are_left_alone() {
    let sandbox = Sandbox::with(&Program::new().exit(0));
    sandbox.write("game/LEVELS.DAT", [0; 1000]);
    let report = report(&sandbox, "game");
    assert_eq!(
        [&report["format"], &report["missing"], &report["damaged"]],
        [&json!("COM"), &json!([]), &json!([])]
    );
}

#[test]
fn symbols_are_counted_and_a_damaged_table_is_named() {
    let sandbox = Sandbox::default();
    let symbols = &report(&sandbox, "")["symbols"];
    assert_eq!(symbols["file"], "GLIMMER.MAP");
    assert!(symbols["count"].as_u64().unwrap() > 20);

    sandbox.write("CUT.EXE", [exe(0, &[]), b"\xFB\x52\x10\x03".to_vec()].concat());
    sandbox.write("CUT.MAP", "the first level");
    let report = report(&sandbox, "CUT.EXE");
    assert_eq!(report["symbols"], Value::Null);
    assert_eq!(report["damaged"].as_array().unwrap().len(), 1);
    assert_eq!(report["damaged"][0]["file"], "CUT.EXE");
}

#[test]
fn completions_and_the_manual_cover_the_commands_and_options() {
    let sandbox = Sandbox::default();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = sandbox.run(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("compare") && script.contains("load-state"), "{shell}");
    }
    assert!(sandbox.run("manual").exits(0).stdout.contains(r"\-\-headless"));
    sandbox.run("manual man/man1").exits(0);
    assert!(sandbox.read("man/man1/ibidem-compare.1").contains(r"\-\-explore"));
}
