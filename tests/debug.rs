//! `ibidem debug` with commands from the command line, a file and standard input.
#![cfg(test)]

pub mod support;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use support::{Image, Outcome, Program, Running, Sandbox};

/// The demo in `game`, with its tour.
fn demo() -> Sandbox {
    let sandbox = Sandbox::default();
    ibidem_roms::DEMO
        .iter()
        .for_each(|(name, data)| sandbox.write(&format!("game/{}", name.to_lowercase()), data));
    sandbox.write("tour.input", ibidem_roms::TOUR);
    sandbox
}

fn debug(sandbox: &Sandbox, arguments: &str, commands: &[&str]) -> Outcome {
    let mut command = sandbox.command(&format!("debug {arguments}"));
    command.args(commands.iter().flat_map(|command| ["-e", command])).output().unwrap().into()
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let rest = parts.iter().try_fold(text, |rest, part| Some(rest.split_once(part)?.1));
    assert!(rest.is_some(), "{parts:?} are not in order in:\n{text}");
}

#[test]
fn the_past_of_a_game_says_who_drew_a_pixel_and_who_changed_the_score() {
    let sandbox = demo();
    let commands = [
        "break main",
        "continue",
        "run-for 12s",
        "who-drew 160 100",
        "watch score",
        "reverse-continue",
        "backtrace",
        "trace calls.txt",
        "screenshot screen.png",
    ];
    let output = debug(&sandbox, "game --input tour.input", &commands).exits(0).stdout;
    let drawing = ["<_main>", "#0", "<_draw_tiles+", "<_draw_garden+", "<_play+", "<_main+"];
    assert_in_order(
        &output,
        &[&drawing[..], &["score = 100 (0x64), was 80", "#0", "<_award+", "<_drink+"]].concat(),
    );
    let calls = sandbox.read("calls.txt");
    assert_in_order(&calls, &["set video mode 13h", "open \"LEVELS.DAT\" -> 5"]);
    assert!(calls.lines().count() < 1000, "polls fill the trace");
    assert_eq!(Image::open(&sandbox.path("screen.png")).width, 320);
}

#[test]
fn commands_run_in_the_order_given_and_a_failed_one_sets_the_exit_code() {
    let sandbox = demo();
    sandbox.write("commands", "\u{FEFF}# A comment\r\n\r\n\tECHO\ttwo  # another\r\nbreak mian\r\n");
    let outcome =
        debug(&sandbox, "game -e registers -x commands", &["echo three", "quit", "echo four"]).exits(1);
    assert!(
        outcome.stdout.starts_with("AX=0000") && outcome.stdout.ends_with("\ntwo\nthree\n"),
        "{outcome:?}"
    );
    assert_in_order(&outcome.stderr, &["commands:4:", "did you mean _main"]);
    debug(&sandbox, "game -x missing", &[]).fails(&["cannot read missing"]);
}

#[test]
fn commands_come_from_standard_input_and_the_guest_changes_no_file() {
    let sandbox = Sandbox::with(&Program::new().save("NEW.DAT", "data").print("hi").exit(3));
    sandbox.write("commands", "continue\n");
    let mut command = sandbox.command("debug game");
    let outcome =
        Outcome::from(command.stdin(File::open(sandbox.path("commands")).unwrap()).output().unwrap());
    assert_in_order(&outcome.exits(0).stdout, &[":0100", "hi\nThe program exited with code 3"]);
    assert_eq!(sandbox.list("game"), ["GAME.COM"]);
}

#[test]
fn symbols_come_from_a_named_file_or_through_a_batch_file_and_damage_costs_only_them() {
    let sandbox = demo();
    sandbox.write("game/play.bat", "@echo off\r\nglimmer\r\n");
    assert_in_order(
        &debug(&sandbox, "game/play.bat", &["break main", "continue"]).exits(0).stdout,
        &["Breakpoint 1\n", "<_main>"],
    );
    std::fs::rename(sandbox.path("game/glimmer.map"), sandbox.path("moved.map")).unwrap();
    debug(&sandbox, "game/glimmer.exe", &["break main"]).exits(1);
    debug(&sandbox, "game/glimmer.exe --symbols moved.map", &["break main"]).exits(0);
    let outcome = debug(&sandbox, "game/glimmer.exe --symbols tour.input", &["stepi"]).exits(0);
    assert_in_order(&outcome.stderr, &["no symbols from tour.input"]);
}

#[test]
fn a_loaded_state_has_its_call_stack() {
    let sandbox = demo();
    let whole = debug(
        &sandbox,
        "game --input tour.input --save-state state",
        &["goto 8s", "break draw_tiles", "continue", "backtrace"],
    );
    let loaded = debug(&sandbox, "game --load-state state", &["backtrace"]).exits(0).stdout;
    assert!(whole.exits(0).stdout.ends_with(&loaded) && loaded.contains("<_main+"), "{loaded}");
}

/// Starts the demo under `--gdb`, and gives its address.
fn await_gdb(sandbox: &Sandbox) -> (Running, impl BufRead + use<>, String) {
    let mut server = Running::start(&mut sandbox.command("debug game --input tour.input --gdb 0"));
    let (mut messages, mut line) = (BufReader::new(server.0.stderr.take().unwrap()), String::new());
    messages.read_line(&mut line).unwrap();
    assert!(line.contains("target remote 127.0.0.1:"), "{line}");
    (server, messages, line.split_whitespace().last().unwrap().to_owned())
}

#[test]
#[ignore = "needs gdb"]
fn gdb_attaches_breaks_steps_both_ways_and_reads_memory() {
    let sandbox = demo();
    let (mut server, _messages, address) = await_gdb(&sandbox);
    let script = format!(
        r#"target remote {address}
        break *main
        continue
        set $main = $pc
        stepi 5
        printf "moved %d\n", $pc != $main
        reverse-stepi 5
        printf "back %d, linear %d\n", $pc == $main, (int)$pc == $cs * 16 + $ip
        x/s &levels_name
        delete
        watch *(short *)&score if *(short *)&score == 40
        continue
        x/i $pc
        condition 2
        reverse-continue
        monitor backtrace
        delete
        awatch *(short *)&score
        stepi
        reverse-stepi
        delete
        set *(short *)&score = 1234
        set $bx = 0x4321
        monitor print score + bx - 0x4321
        monitor trace calls.txt
        reverse-continue
        detach"#
    );
    sandbox.write("script", script);
    let mut gdb = sandbox.other_command("sh");
    let outcome = Outcome::from(gdb.args(["-c", "gdb -nx -batch -x script 2>&1"]).output().unwrap()).exits(0);
    assert_in_order(
        &outcome.stdout,
        &[
            "Breakpoint 1, ",
            "moved 1\n",
            "back 1, linear 1\n",
            "\"LEVELS.DAT\"",
            "New value = 40",
            "<_award+",
            "<_drink+",
            "Old value = 20\nNew value = 40",
            "Old value = 40\nNew value = 20",
            "= 1234",
            "may not write files",
            "No more reverse-execution history",
        ],
    );
    assert!(server.0.wait().unwrap().success() && !sandbox.path("calls.txt").exists());
}

#[test]
fn a_remote_run_can_be_interrupted_and_a_lost_connection_made_again() {
    let sandbox = demo();
    let (mut server, _messages, address) = await_gdb(&sandbox);
    let exchange = |sent: &[u8], expected: &str| {
        let (mut stream, mut reply) = (TcpStream::connect(&address).unwrap(), vec![0; expected.len()]);
        stream.write_all(sent).and_then(|()| stream.read_exact(&mut reply)).unwrap();
        assert_eq!(String::from_utf8_lossy(&reply), expected);
        stream
    };
    assert_eq!(exchange(b"G", "").read(&mut [0]).unwrap(), 0, "only packets are heard");
    exchange(b"$c#63\x03", "+$S02#");
    exchange(b"$m200000,1#ec", "+$E");
    server.signal("TERM");
    assert_eq!(server.0.wait().unwrap().code(), Some(143));
}
