//! Where the guest's writes go, and what it can reach.

pub mod support;

use support::{Outcome, Program, Sandbox};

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

#[test]
fn a_device_name_is_never_a_host_file() {
    let devices = ["NUL", "prn.txt", "\\AUX", "SUB\\LPT1.DAT", "COM1", "\\DEV\\NUL", "CLOCK$"];
    let writes = devices.iter().fold(Program::new(), |program, name| program.save(name, "x"));
    let sandbox =
        Sandbox::with(&writes.print_file("NUL").print_file("AUX.DAT").save("CON.TXT", "shown").exit(0));
    sandbox.write("game/sub/a.dat", "");
    assert_eq!(sandbox.run("game --headless --in-place").exits(0).stdout, "shown");
    assert_eq!([sandbox.list("game"), sandbox.list("game/sub")].concat(), ["GAME.COM", "sub", "a.dat"]);
}

#[test]
fn folders_may_have_spaces_and_any_letters_in_their_names() {
    let (sandbox, game, saves) = (Sandbox::default(), "Mes jeux/Червь ü 蛇", "parties sauvées");
    let program = Program::new().print_file("BEST.DAT").save("BEST.DAT", "new").exit(0);
    sandbox.write(&format!("{game}/GAME.COM"), program.com());
    let run =
        |arguments: &[&str]| Outcome::from(sandbox.command("").args(arguments).output().unwrap()).exits(0);
    assert_eq!([(); 2].map(|()| run(&[game, "--headless", "--saves", saves]).stdout), ["", "new"]);
    assert_eq!(sandbox.read(run(&[game, "--headless"]).named_path().join("BEST.DAT")), "new");
    assert!(run(&["info", game]).stdout.contains(game));
    run(&["debug", game, "-e", "continue"]);
    run(&["compare", game, game]);
}

#[cfg(unix)]
#[cfg(test)]
mod unix {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    use std::os::unix::process::CommandExt;

    use super::support::Running;
    use super::*;

    #[test]
    fn no_path_or_link_leads_outside_the_folder() {
        for options in ["--in-place", "--saves saves", ""] {
            let sandbox = Sandbox::default();
            let absolute = sandbox.path("out/SECRET.TXT");
            let files = [
                "..\\OUT\\SECRET.TXT",
                "\\..\\OUT\\SECRET.TXT",
                "C:../out/SECRET.TXT",
                "SUB\\..\\..\\OUT\\SECRET.TXT",
            ];
            let links = ["LINK.TXT", "LOOSE.TXT", "UP\\SECRET.TXT", "UP\\NEW.TXT", "D:\\..\\OUT\\SECRET.TXT"];
            let paths = [&files[..], &links, &[absolute.to_str().unwrap(), "\\\\OUT\\SECRET.TXT"]].concat();
            let attempt = |program: Program, path: &&str| {
                program.print_file(path).on_path(DELETE, path).on_path(MAKE_DIRECTORY, path).save(path, "x")
            };
            let program = paths.iter().fold(Program::new(), attempt).print_file("INSIDE.TXT");
            sandbox.write("game/GAME.COM", program.exit(0).com());
            sandbox.write("game/sub/real.txt", "inside");
            sandbox.write("out/SECRET.TXT", "secret");
            sandbox.write("saves/OLD.SAV", "");
            for folder in ["game", "saves"] {
                symlink(&absolute, sandbox.path(folder).join("LINK.TXT")).unwrap();
                symlink("../out/NEW.TXT", sandbox.path(folder).join("LOOSE.TXT")).unwrap();
                symlink("../out", sandbox.path(folder).join("UP")).unwrap();
            }
            symlink("sub/real.txt", sandbox.path("game/INSIDE.TXT")).unwrap();
            let outcome = sandbox.run(&format!("game --headless --mount D=game/sub {options}"));
            assert_eq!(outcome.stdout, "inside", "{outcome:?}");
            assert_eq!(
                (sandbox.list("out"), sandbox.read(absolute)),
                (vec!["SECRET.TXT".into()], "secret".into())
            );
        }
    }

    /// Root may write anywhere, so it hands the run to the user `nobody`.
    fn run_unprivileged(sandbox: &Sandbox, arguments: &str) -> Outcome {
        const NOBODY: u32 = 65534;
        let mut command = sandbox.command(arguments);
        if sandbox.path("").metadata().unwrap().uid() == 0 {
            // The build's folder may be closed to that user. A copy made by this process could be busy.
            let copy = sandbox.other_command("cp").args([env!("CARGO_BIN_EXE_ibidem"), "."]).status();
            assert!(copy.unwrap().success());
            chown(sandbox.path(""), Some(NOBODY), None).unwrap();
            command = sandbox.other_command(sandbox.path("ibidem").to_str().unwrap());
            command.args(arguments.split_whitespace()).uid(NOBODY).gid(NOBODY);
        }
        command.output().unwrap().into()
    }

    #[test]
    fn a_read_only_saves_folder_is_reported_and_loses_nothing() {
        let sandbox = scorer();
        sandbox.write("saves/BEST.DAT", "earlier");
        let set_mode =
            |mode| fs::set_permissions(sandbox.path("saves"), Permissions::from_mode(mode)).unwrap();
        set_mode(0o555);
        let outcome = run_unprivileged(&sandbox, "game --headless --saves saves");
        set_mode(0o755);
        let outcome = outcome.fails(&["cannot save C:\\BEST.DAT in saves", "Permission denied"]);
        assert_eq!((outcome.stdout.as_str(), sandbox.read("saves/BEST.DAT")), ("earlier", "earlier".into()));
        assert_eq!(sandbox.read(outcome.named_path().join("BEST.DAT")), "new");
    }

    #[test]
    fn a_run_keeps_what_another_has_saved_meanwhile() {
        let slow = Program::new().create("BEST.DAT", "slow").print("ready").idle();
        let sandbox = Sandbox::with(&slow);
        sandbox.write(
            "game/QUICK.COM",
            Program::new().save("BEST.DAT", "quick").save("MORE.DAT", "more").exit(0).com(),
        );
        sandbox.write("saves/BEST.DAT", "earlier");
        let mut run = Running::start(&mut sandbox.command("game/GAME.COM --headless --saves saves"));
        run.prints("ready");
        assert_eq!(sandbox.run("game/QUICK.COM --headless --saves saves").exits(0).stderr, "");
        run.signal("INT");
        let copy = run.finish().exits(130).named_path();
        assert_eq!(["saves/BEST.DAT", "saves/MORE.DAT"].map(|name| sandbox.read(name)), ["slow", "more"]);
        assert_eq!(sandbox.read(copy), "quick");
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
