//! `ibidem compare` as people and scripts call it. The rules themselves are tested in `emu-debug`.
#![cfg(test)]

pub mod support;

use serde_json::{Value, json};
use support::{Outcome, Program, Sandbox};

fn pair(a: &Program, b: &Program) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("a/GAME.COM", a.com());
    sandbox.write("b/GAME.COM", b.com());
    sandbox
}

fn parse(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn the_rebuilt_demo_is_the_same_with_coverage_by_function() {
    let found = parse(&Sandbox::default().run("compare demo:original demo:rebuilt --for 8s --json").exits(0));
    assert_eq!((&found["verdict"], &found["first"]), (&json!("same"), &Value::Null));
    assert!(found["steps"].as_u64().unwrap() > 100);
    let functions = found["a"]["functions"].as_array().unwrap();
    let has_run = |name: &str| functions.iter().find(|it| it["name"] == name).unwrap()["bytes_run"] != 0;
    assert!(has_run("_move_worm") && !has_run("_fatal"));
}

#[test]
fn the_faulty_demo_is_traced_to_its_fault_and_its_states_open() {
    let sandbox = Sandbox::default();
    let text = sandbox.run("compare demo:original demo:faulty --report out").exits(1).stdout;
    assert!(text.contains("the first at x=267, y=100") && text.contains("<_lift_tail+"), "{text}");
    assert_eq!(sandbox.list("out"), ["a.state", "b.state", "index.html", "repro.input"]);
    sandbox.write("commands", "break _lift_tail\ncontinue\nfinish\nwho-drew 267 100");
    for command in text.lines().rev().take(2) {
        let arguments = command.trim().strip_prefix("ibidem debug").unwrap();
        let shown = sandbox.run(&format!("debug {arguments} -x commands")).exits(0).stdout;
        assert!(shown.contains("_draw_tiles"), "{shown}");
    }
}

#[test]
fn unrelated_programs_differ_at_once_and_their_text_stays_text() {
    let sandbox = pair(&Program::new().print("<script>\x1B[2J").exit(0), &Program::new().print("b").idle());
    let text = sandbox.run("compare a b --report out").exits(1).stdout;
    assert!(text.starts_with("different at step 1 ") && !text.contains('\x1B'), "{text}");
    let page = sandbox.read("out/index.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn a_data_file_that_differs_is_named_and_no_folder_is_written_to() {
    let program = Program::new().save("NEW.DAT", "x").print_file("LEVEL.DAT").exit(0);
    let sandbox = pair(&program, &program);
    sandbox.write("a/LEVEL.DAT", "whole");
    sandbox.write("b/level.dat", "wrong");
    let found = parse(&sandbox.run("compare a b --json").exits(1));
    assert_eq!(
        (&found["first"]["kind"], &found["differing_files"]),
        (&json!("console"), &json!(["C:\\LEVEL.DAT"]))
    );
    assert_eq!([sandbox.list("a").len(), sandbox.list("b").len()], [2, 2]);
}

#[test]
fn what_cannot_be_judged_is_undecided() {
    let (idle, printing) = (Program::new().idle(), Program::new().print("a"));
    let unclosed = |text| printing.clone().create("LOG", text).idle();
    for (a, b, reason) in [(&idle, &idle, "no steps"), (&unclosed("ab"), &unclosed("a"), "still has it open")]
    {
        let found = parse(&pair(a, b).run("compare a b --json").exits(2));
        assert_eq!((&found["verdict"], &found["first"]), (&json!("undecided"), &Value::Null));
        assert!(found["reason"].as_str().unwrap().contains(reason), "{found}");
    }
}

#[test]
fn errors_exit_with_two_and_say_what_to_do() {
    let sandbox = pair(&Program::new().exit(0), &Program::new().exit(0));
    for (arguments, words) in [
        ("a missing", "no such file"),
        ("a demo:other", "demo:rebuilt"),
        ("a b --ignore 1,2,3", "X,Y,WIDTH,HEIGHT"),
        ("a b --report b", "own folder"),
    ] {
        let message = sandbox.run(&format!("compare {arguments}")).exits(2).stderr;
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_state_that_waits_for_a_key_can_be_compared_from() {
    let sandbox = pair(&Program::new().echo_keys().exit(0), &Program::new().echo_keys().exit(0));
    sandbox.write("keys", "2s type a\n3s press Esc");
    sandbox.run("a --headless --for 1s --save-state waiting").exits(0);
    assert_eq!(
        parse(&sandbox.run("compare a a --load-state waiting --input keys --json").exits(0))["steps"],
        2
    );
}

#[test]
fn a_recording_is_compared_past_its_end() {
    let halts = Program::new().print("a").int(0x16, 0).code(&[0xF4; 40]);
    let sandbox = pair(&halts.clone().exit(0), &halts.exit(1));
    sandbox.write("recording", "1s press Space\n1.5s end");
    assert_eq!(parse(&sandbox.run("compare a b --input recording --json").exits(1))["first"]["kind"], "exit");
}

#[test]
fn sweeps_clicks_samples_and_blinking_are_output() {
    let speaker = |mode| Program::new().out(0x43, &[mode]).out(0x61, &[3]);
    let sweep = |high| speaker(0xB6).out(0x42, &[1, high, 2, high, 3, 9]).out(0x61, &[0]);
    let clicks = |count| Program::new().out(0x61, &[2, 0].repeat(count));
    let samples = |width| speaker(0x90).out(0x42, &[width; 20]).out(0x61, &[0]);
    // mov bx, attribute; mov cx, 1
    let letter = |attribute| Program::new().code(&[0xBB, attribute, 0, 0xB9, 1, 0]).int(0x10, 0x0941);
    for (a, b, kind) in [
        (sweep(4), sweep(8), "sound"),
        (clicks(30), clicks(0), "sound"),
        (samples(10), samples(20), "sound"),
        (letter(0x07), letter(0x87), "pixels"),
    ] {
        let sandbox = pair(&a.exit(0), &b.exit(0));
        assert_eq!(parse(&sandbox.run("compare a b --json").exits(1))["first"]["kind"], kind);
        sandbox.run("compare a a").exits(0);
    }
}
