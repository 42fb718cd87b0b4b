//! Each fault in what the user gives gets one clear message and exit code 125.

pub mod support;

use support::{Outcome, Program, Sandbox};

/// A DOS stub that points to a newer header.
fn with_new_header(signature: &[u8]) -> Vec<u8> {
    let mut file = b"MZ\x80\0\x01\0\0\0\x04\0".to_vec();
    file.resize(0x80, 0);
    (file[0x18], file[0x3C]) = (0x40, 0x80);
    [&file, signature, &[0; 0x100]].concat()
}

#[test]
fn a_program_that_cannot_run_is_named_with_the_cause() {
    let sandbox = Sandbox::default();
    sandbox.write("EMPTY.EXE", "");
    sandbox.write("CUT.EXE", [&b"MZ\0\0\x20\0\0\0\x02\0"[..], &[0; 600]].concat());
    sandbox.write("WIN32.EXE", with_new_header(b"PE\0\0"));
    sandbox.write("WIN16.EXE", with_new_header(b"NE"));
    sandbox.write("DOS4G.EXE", with_new_header(b"LE\0\0"));
    sandbox.write("README.TXT", "Type GAME to play.");
    for (name, cause) in [
        ("ABSENT.EXE", "no such file"),
        ("nowhere/GAME.EXE", "cannot read the folder"),
        ("EMPTY.EXE", "empty"),
        ("CUT.EXE", "truncated"),
        ("WIN32.EXE", "Windows"),
        ("WIN16.EXE", "Windows"),
        ("DOS4G.EXE", "protected-mode"),
        ("README.TXT", "not an EXE"),
    ] {
        for command in ["run", "info"] {
            let outcome = sandbox.run(&format!("{command} {name}")).fails(&[name, cause]);
            assert_eq!((outcome.stderr.lines().count(), outcome.stdout.as_str()), (1, ""), "{outcome:?}");
        }
    }
}

#[test]
fn a_folder_with_no_obvious_program_lists_the_choices() {
    let sandbox = Sandbox::default();
    sandbox.write("disk/notes.txt", "");
    sandbox.run("disk").fails(&["disk", "no EXE"]);
    for name in ["disk/one.com", "disk/TWO.COM"] {
        sandbox.write(name, Program::new().exit(0).com());
    }
    sandbox.run("disk").fails(&["one.com, TWO.COM"]);
}

#[test]
fn a_faulty_script_line_is_named_before_anything_runs() {
    let sandbox = Sandbox::with(&Program::new().print("ran").exit(0));
    sandbox.write("keys.txt", "# start\n1s press Entr\n");
    let outcome = sandbox.run("game --input keys.txt").fails(&["keys.txt: line 2", "Entr", "Enter"]);
    assert_eq!((outcome.stderr.lines().count(), outcome.stdout.as_str()), (1, ""));
}

#[test]
fn a_faulty_option_is_named_before_anything_runs() {
    let sandbox = Sandbox::with(&Program::new().print("ran").exit(0));
    for (options, word) in [
        ("--for 10", "200ms"),
        ("--machine pentium", "486dx2-50"),
        ("--clock 1970-01-01", "1980"),
        ("--screenshot shot.bmp", ".png"),
        ("--screenshot nowhere/shot.png", "nowhere"),
        ("--audio nowhere/all.wav", "nowhere"),
        ("--input absent", "absent"),
        ("--stdin absent", "absent"),
        ("--mount tools", "D=compiler"),
        ("--mount D=absent", "absent"),
        ("--mount C=game", "another letter"),
        ("--saves game", "--in-place"),
        ("--saves game/GAME.COM", "cannot read the saves"),
        ("--saves saves --in-place", "--in-place"),
        ("--fast", "--fast"),
    ] {
        assert_eq!(sandbox.run(&format!("game --headless {options}")).fails(&[word]).stdout, "");
    }
}

#[test]
fn an_invalid_opcode_stops_the_run_with_its_address_and_bytes() {
    let sandbox = Sandbox::with(&Program::new().code(&[0x90, 0x0F, 0xFF]));
    sandbox.run("game --headless --for 1s").fails(&["GAME.COM", ":0101", "0F FF"]);
    sandbox.run("game --headless --machine 286-12").fails(&["0F FF", "later CPU"]);
}

#[test]
fn input_past_a_limit_is_refused_before_anything_runs() {
    let sandbox = Sandbox::with(&Program::new().print("ran").exit(0));
    let extend = |name, start: &[u8], size: u64| {
        sandbox.write(name, start);
        std::fs::File::options().write(true).open(sandbox.path(name)).unwrap().set_len(size).unwrap();
    };
    extend("BIG.COM", b"", 65_279);
    extend("BIG.EXE", b"MZ\0\0\0\x06\0\0\x02\0", 0x600 * 512);
    extend("HUGE.EXE", b"MZ", (256 << 20) + 1);
    extend("huge.zip", b"", (512 << 20) + 1);
    extend("huge.txt", b"", (64 << 20) + 1);
    sandbox.write("busy.txt", format!("1s type {}", "A".repeat(500_001)));
    let arguments = format!("run game -- {}", "x".repeat(127));
    for (command, limit) in [
        ("run BIG.COM", "65278 bytes"),
        ("run BIG.EXE", "conventional memory"),
        ("run HUGE.EXE", "256 MB"),
        ("run huge.zip", "512 MB"),
        ("run game --input huge.txt", "64 MB"),
        ("run game --input busy.txt", "2000000 events"),
        ("debug game -x huge.txt", "64 MB"),
        (&arguments, "126 characters"),
    ] {
        assert_eq!(sandbox.run(command).fails(&[limit]).stdout, "");
    }
}

#[test]
#[ignore = "prints 4 MB through the BIOS, which takes some seconds"]
fn a_flood_of_output_ends_a_headless_run() {
    let outcome = Sandbox::with(&Program::new().print([b'\r'; 10_000]).again()).run("game --headless");
    assert!((4 << 20..5 << 20).contains(&outcome.stdout.len()), "{}", outcome.stdout.len());
    Outcome { stdout: String::new(), ..outcome }.fails(&["GAME.COM", "4 MB"]);
}

#[cfg(unix)]
#[test]
fn a_file_name_cannot_command_the_terminal() {
    let sandbox = Sandbox::default();
    sandbox.write("\x1B[2J.EXE", "");
    assert!(!sandbox.run(".").fails(&["[2J.EXE"]).stderr.contains('\x1B'));
}
