//! Where the guest's writes go, and what it can reach.

pub mod support;

use support::{Program, Sandbox};

const DELETE: u16 = 0x4100;
const MAKE_DIRECTORY: u16 = 0x3900;

/// Prints the best score and replaces it.
fn scorer() -> Sandbox {
    let sandbox = Sandbox::with(&Program::new().print_file("BEST.DAT").save("BEST.DAT", "new").exit(0));
    sandbox.write("game/Best.dat", "old");
    sandbox
}

#[test]
fn a_headless_run_starts_untouched_and_names_a_fresh_folder() {
    let sandbox = scorer();
    let folders = [(); 2].map(|()| {
        let outcome = sandbox.run("game --headless").exits(0);
        assert_eq!(outcome.stdout, "old");
        assert_eq!(sandbox.read(outcome.named_path().join("BEST.DAT")), "new");
        outcome.named_path()
    });
    assert_ne!(folders[0], folders[1]);
    assert_eq!(sandbox.read("game/Best.dat"), "old");
    assert_eq!(sandbox.list("game"), ["Best.dat", "GAME.COM"]);
}

#[test]
fn a_run_that_writes_nothing_makes_no_folder() {
    let sandbox = Sandbox::with(&Program::new().exit(0));
    assert_eq!(sandbox.run("game --headless").exits(0).stderr, "");
    assert_eq!(sandbox.list(""), ["game"]);
}

#[test]
fn a_saves_folder_is_found_next_time() {
    let sandbox = scorer();
    assert_eq!(sandbox.run("game --headless --saves my/saves").exits(0).stdout, "old");
    assert_eq!(sandbox.run("game --headless --saves my/saves").exits(0).stdout, "new");
    assert_eq!(sandbox.read("game/Best.dat"), "old");
}

#[test]
fn deletions_and_directories_are_remembered() {
    let program = Program::new().print_file("OLD.DAT").print_file("SUB\\NEW.DAT").on_path(DELETE, "OLD.DAT");
    let sandbox = Sandbox::with(&program.on_path(MAKE_DIRECTORY, "SUB").save("sub\\new.dat", "new").exit(0));
    sandbox.write("game/old.dat", "old");
    assert_eq!(sandbox.run("game --headless --saves saves").exits(0).stdout, "old");
    assert_eq!(sandbox.run("game --headless --saves saves").exits(0).stdout, "new");
    assert_eq!(sandbox.list("game"), ["GAME.COM", "old.dat"]);
    sandbox.run("game --headless --in-place").exits(0);
    assert_eq!(sandbox.list("game"), ["GAME.COM", "SUB"]);
}

#[test]
fn in_place_changes_the_file_under_its_own_name() {
    let sandbox = scorer();
    sandbox.run("game --headless --in-place").exits(0);
    assert_eq!(sandbox.read("game/Best.dat"), "new");
    assert_eq!(sandbox.list("game"), ["Best.dat", "GAME.COM"]);
}

#[test]
fn a_mounted_folder_is_kept_like_the_programs_own() {
    let sandbox = Sandbox::with(&Program::new().print_file("D:\\CC.CFG").save("D:\\CC.CFG", "new").exit(0));
    sandbox.write("tools/cc.cfg", "old");
    assert_eq!(sandbox.run("game --headless --mount d=tools --saves saves").exits(0).stdout, "old");
    assert_eq!(sandbox.run("game --headless --mount d=tools --saves saves").exits(0).stdout, "new");
    assert_eq!(sandbox.read("tools/cc.cfg"), "old");
}

#[test]
fn a_file_still_open_is_saved_however_the_run_ends() {
    let open = Program::new().create("LOG.TXT", "kept");
    for (program, options, code) in [
        (open.clone().exit(1), "", 1),
        (open.clone().idle(), "--for 1s", 0),
        (open.clone().echo_keys(), "", 125),
        (open.code(&[0x0F, 0xFF]), "", 125),
    ] {
        let sandbox = Sandbox::with(&program);
        sandbox.run(&format!("game --headless --saves saves {options}")).exits(code);
        assert_eq!(sandbox.read("saves/LOG.TXT"), "kept");
    }
}

#[test]
fn a_write_that_fails_is_reported_and_rescued() {
    let sandbox = Sandbox::with(&Program::new().save("FIRST.DAT", "1").save("D:\\SECOND.DAT", "2").exit(0));
    // A file stands where the saves of D: need a folder.
    sandbox.write("saves/.drive-D", "");
    sandbox.write("tools/cc.cfg", "");
    let outcome = sandbox.run("game --headless --mount D=tools --saves saves").fails(&["cannot save D:"]);
    assert_eq!(sandbox.read("saves/FIRST.DAT"), "1");
    assert_eq!(sandbox.read(outcome.named_path().join(".drive-D/SECOND.DAT")), "2");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::symlink;

    use super::support::{Outcome, Running};
    use super::*;

    #[test]
    fn no_path_or_link_leads_outside_the_folder() {
        let paths = ["..\\SECRET.TXT", "\\..\\SECRET.TXT", "C:../SECRET.TXT", "LINK.TXT", "UP\\SECRET.TXT"];
        let attempts = paths.iter().fold(Program::new(), |program, path| program.print_file(path));
        let writes = attempts.print_file("INSIDE.TXT").save("LINK.TXT", "x").save("UP\\SECRET.TXT", "x");
        let sandbox = Sandbox::with(&writes.on_path(DELETE, "..\\SECRET.TXT").exit(0));
        sandbox.write("SECRET.TXT", "secret");
        sandbox.write("game/real.txt", "inside");
        symlink(sandbox.path("SECRET.TXT"), sandbox.path("game/LINK.TXT")).unwrap();
        symlink("..", sandbox.path("game/UP")).unwrap();
        symlink("real.txt", sandbox.path("game/INSIDE.TXT")).unwrap();
        assert_eq!(sandbox.run("game --headless --in-place").exits(0).stdout, "inside");
        assert_eq!(sandbox.read("SECRET.TXT"), "secret");
    }

    #[test]
    fn ctrl_c_saves_open_files_and_closes_the_wav() {
        for (signal, code) in [("INT", 130), ("TERM", 143)] {
            let sandbox = Sandbox::with(&Program::new().create("LOG.TXT", "kept").print("ready").idle());
            let mut run = Running::start(&mut sandbox.command("game --headless --saves saves --audio a.wav"));
            run.prints("ready");
            run.signal(signal);
            run.finish().exits(code);
            assert_eq!(sandbox.read("saves/LOG.TXT"), "kept");
            assert!(hound::WavReader::open(sandbox.path("a.wav")).unwrap().len() > 0);
        }
    }

    #[test]
    fn a_save_is_whole_at_every_moment_with_two_runs_and_after_they_are_killed() {
        let (first, second) = ("1".repeat(20_000), "2".repeat(9000));
        let sandbox =
            Sandbox::with(&Program::new().save("A.SAV", &first).save("A.SAV", &second).print(".").again());
        let mut runs =
            [(); 2].map(|()| Running::start(&mut sandbox.command("game --headless --saves saves")));
        let is_whole = || [&first, &second].contains(&&sandbox.read("saves/A.SAV"));
        for _ in 0..200 {
            runs.iter_mut().for_each(|run| run.prints("."));
            assert!(is_whole());
        }
        drop(runs);
        assert!(is_whole());
    }

    #[test]
    fn a_disk_with_no_room_loses_no_earlier_save() {
        let sandbox = Sandbox::with(&Program::new().save("BEST.DAT", &"x".repeat(30_000)).exit(0));
        sandbox.write("saves/BEST.DAT", "old");
        let limited = "ulimit -f 8; exec \"$0\" game --headless --saves saves";
        let output = sandbox.other_command("sh").args(["-c", limited, env!("CARGO_BIN_EXE_ibidem")]).output();
        Outcome::from(output.unwrap()).fails(&["cannot save C:\\BEST.DAT"]);
        assert_eq!(sandbox.list("saves"), ["BEST.DAT"]);
        assert_eq!(sandbox.read("saves/BEST.DAT"), "old");
    }
}
