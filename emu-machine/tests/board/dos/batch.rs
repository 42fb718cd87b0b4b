//! The command interpreter.

use emu_core::Time;
use emu_dos::{DosPath, Drives, MemoryVolume};
use emu_machine::{Setup, Stop};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::processes::exits_with;
use crate::pc::{Pc, ms, setup};

/// Starts GO.BAT with the arguments `one two`. Drive D: holds `BIN\THREE.COM`, which exits with 3.
fn start(batch: &str, files: &[(&str, &str)]) -> Pc {
    let setup =
        Setup { program: DosPath::new("GO.BAT").unwrap(), arguments: "one two".into(), ..setup("286-12") };
    let mut drives = Drives::new(files.iter().copied().chain([("go.bat", batch)]).collect::<MemoryVolume>());
    drives.mount(3, MemoryVolume::from_iter([("bin/three.com", exits_with(3))]));
    Pc::boot(&setup, drives)
}

/// The exit code, the output and the errors.
fn finish(pc: &mut Pc) -> (u8, String, String) {
    let Stop::Exited(code) = pc.run_for(Time::from_secs(5)) else {
        panic!("still running: {}", pc.output_text())
    };
    (
        code,
        pc.output_text(),
        String::from_utf8(pc.machine.dos_mut().take_error_output()).unwrap().replace('\r', ""),
    )
}

fn output(batch: &str, files: &[(&str, &str)]) -> String {
    let (_, output, errors) = finish(&mut start(&format!("@echo off\n{batch}"), files));
    output + &errors
}

#[test]
fn commands_are_echoed_until_echo_is_off() {
    let (_, shown, _) = finish(&mut start("rem hi\n@echo.\necho off\nECHO\necho  two  spaces", &[]));
    assert_eq!(shown, "\nC:\\>rem hi\n\n\nC:\\>echo off\nECHO is off\n two  spaces\n");
}

#[test]
fn parameters_and_variables_expand() {
    let batch = "set Name=a b\necho %1-%NAME%-%none%-%3-100%%\nshift\necho %0 %1\nset name=\necho [%name%]\npath c:\\x;d:\\\npath";
    assert_eq!(output(batch, &[]), "one-a b---100%\none two\n[]\nPATH=C:\\X;D:\\\n");
}

#[test]
fn conditions_and_jumps_steer() {
    let batch = r#"path d:\bin
        three
        if errorlevel 4 echo no
        if errorlevel 3 if not "%1" == "two" echo a
        if %1==ONE echo no
        if exist *.bat if exist d:\bin\nul if not exist d:\none\nul echo b
        :again
        if "%1"=="" goto :TheVeryEnd
        echo %1
        shift
        goto again
        :theverye a comment
        goto nowhere
        echo no"#;
    assert_eq!(
        finish(&mut start(&format!("@echo off\n{batch}"), &[])),
        (3, "a\nb\none\ntwo\n".into(), "Label not found\n".into())
    );
}

#[test]
fn call_comes_back_and_a_plain_name_does_not() {
    let files = [("sub.bat", "echo sub %1"), ("d/1.x", ""), ("d/2.x", "")];
    let batch = "for %%f in (a d\\*.x) do call sub %%f\nnonesuch\nsub last\necho no";
    assert_eq!(output(batch, &files), "sub a\nsub d\\1.X\nsub d\\2.X\nsub last\nBad command or file name\n");
    assert_eq!(
        output("call big", &[("big.bat", &" ".repeat((1 << 20) + 1))]),
        "Batch file is larger than 1 MB\n"
    );
    assert_eq!(output("call go", &[]), "Batch files are nested too deeply\n");
}

#[test]
fn a_file_as_people_save_it_runs_the_same() {
    for batch in [
        "@echo off\ngoto x\n:x\necho hi",
        "\u{FEFF}@ECHO OFF \r\n\r\n\tGOTO\tX\r\n :X\r\n\tEcho hi\r\n\x1Aecho no",
    ] {
        assert_eq!(finish(&mut start(batch, &[])), (0, "hi\n".into(), "".into()));
    }
}

#[test]
fn a_launcher_written_for_dosbox_or_a_fuller_dos_starts_its_game() {
    let batch = r"@echo off
        config -set cpu core=simple
        mouse.com
        Mode co40
        loadfix -25
        loadfix -64 d:\bin\three";
    let mut pc = start(batch, &[]);
    assert_eq!(finish(&mut pc), (3, "".into(), "".into()));
    assert_eq!((pc.machine.screenshot().width, pc.machine.take_notices()), (360, vec![]));
}

#[test]
fn files_are_redirected_copied_renamed_and_deleted() {
    let batch = r"@echo off
        md d
        echo 1>a.txt
        for %%n in (2 3) do echo %%n>>a.txt
        copy *.txt d > nul
        copy a.txt + b.txt d\both >nul
        cd d
        ren *.txt *.old
        del ..\*.txt
        del a.old
        type both
        cd
        cd..
        md e
        rd e
        rd d
        d:
        cd\bin
        dir/b";
    let mut pc = start(batch, &[("b.txt", "b\x1Ahidden")]);
    let (_, shown, errors) = finish(&mut pc);
    assert_eq!(
        (&*shown, &*errors),
        ("1\n2\n3\nbC:\\D\nTHREE.COM\n", "Invalid path, not directory, or directory not empty\n")
    );
    assert_eq!(
        pc.changes(),
        [r"md C:\D", "C:\\D\\B.OLD=b\x1Ahidden", "C:\\D\\BOTH=1\r\n2\r\n3\r\nb", r"del C:\B.TXT"]
    );
}

#[test]
fn a_pipe_feeds_a_second_interpreter_and_leaves_no_file() {
    let mut pc = start("@type in | command > out\n@type out", &[("in", "echo hi\nexit\n")]);
    assert_eq!(finish(&mut pc).1, "\nC:\\>echo hi\nhi\n\nC:\\>exit\n");
    assert_eq!(pc.changes().len(), 1);
}

#[test]
fn pause_and_choice_wait_for_keys_and_ctrl_c_offers_to_stop() {
    let mut pc = start("@echo off\necho gone\ncls\npause\nchoice /c:abc Which\n:spin\ngoto spin", &[]);
    pc.run_for(ms(500));
    assert_eq!(pc.machine.text_screen().unwrap().trim(), "Press any key to continue . . .");
    pc.press("Up X B Ctrl+C");
    pc.run_for(ms(200));
    pc.press("Y");
    let (code, shown, _) = finish(&mut pc);
    assert_eq!(code, 2);
    assert!(shown.ends_with("Which[A,B,C]?B\n^C\n\nTerminate batch job (Y/N)?Y\n"), "{shown}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_random_batch_file_writes_only_to_its_drives(
        batch in "((echo|set|if|not|exist|for %%a in \\(|\\) do|call|goto|copy|del|ren|md|rd|cd|dir|type|command /c|\
            choice|lh|prompt|shift|a|d|go|nul|\\.\\.|[ ]|[-%*?=+<>|:/\\\\.\"$1]){1,3} ?\n?){60}"
    ) {
        let mut pc = start(&format!("@echo off\n{batch}"), &[("a", "1"), ("d/a", "2")]);
        prop_assert!(!matches!(pc.run_for(ms(600)), Stop::Fault(_)));
        prop_assert!(pc.changes().iter().all(|change| !change.contains("Z:\\")));
    }
}
