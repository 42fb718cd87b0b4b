//! `ibidem run` with no display.

pub mod support;

use support::{Image, Program, Sandbox, pitch};

#[test]
fn with_no_window_a_program_prints_and_gives_its_exit_code() {
    let outcome = Sandbox::with(&Program::new().print("hi").exit(7)).run("game/GAME.COM").exits(7);
    assert_eq!(outcome.stdout, "hi");
    assert_eq!(outcome.stderr.lines().count(), 1);
    assert!(outcome.stderr.contains("no display"));
}

#[test]
fn with_no_window_the_demo_plays_itself_and_names_its_screenshot() {
    let sandbox = Sandbox::default();
    let mut image = Image::open(&sandbox.run("").exits(0).named_path());
    assert_eq!((image.width, image.height), (320, 200));
    image.pixels.sort_unstable();
    image.pixels.dedup();
    assert!(image.pixels.len() > 16);
}

#[test]
fn a_program_is_found_by_its_folder_or_in_any_letter_case() {
    let sandbox = Sandbox::with(&Program::new().exit(3));
    for program in ["game", ".", "game/game.com", "game/game"] {
        sandbox.run(&format!("run {program} --headless")).exits(3);
    }
    sandbox.write("Mes jeux é/A long name.com", Program::new().exit(4).com());
    let output = sandbox.command("--headless").arg("Mes jeux é/A long name.com").output().unwrap();
    assert_eq!(output.status.code(), Some(4));
}

#[test]
fn output_is_utf_8_and_cannot_command_the_terminal() {
    let sandbox = Sandbox::with(&Program::new().print(b"\xC9\x82\x1B]0;x\x9B\x0E\r\n").exit(0));
    assert_eq!(sandbox.run("game --headless").exits(0).stdout, "╔é←]0;x¢♫\r\n");
}

#[test]
fn arguments_reach_the_program() {
    // mov dx, 81h; mov cl, [80h]; xor ch, ch; mov bx, 1
    let tail = [0xBA, 0x81, 0, 0x8A, 0x0E, 0x80, 0, 0x30, 0xED, 0xBB, 1, 0];
    let sandbox = Sandbox::with(&Program::new().code(&tail).int(0x21, 0x4000).exit(0));
    assert_eq!(sandbox.run("game --headless -- /c --for run").exits(0).stdout, " /c --for run");
}

#[test]
fn standard_input_comes_from_a_file_or_the_host() {
    let sandbox = Sandbox::with(&Program::new().print_stdin().exit(0));
    sandbox.write("in.txt", "one\r\ntwo");
    assert_eq!(sandbox.run("game --headless --stdin in.txt").exits(0).stdout, "one\r\ntwo");
    let file = std::fs::File::open(sandbox.path("in.txt")).unwrap();
    assert_eq!(
        sandbox.command("game --headless --stdin -").stdin(file).output().unwrap().stdout,
        b"one\r\ntwo"
    );
}

#[test]
fn the_clock_is_fixed_unless_it_is_given() {
    // mov al, dl: the day of the month
    let sandbox = Sandbox::with(&Program::new().int(0x21, 0x2A00).code(&[0x88, 0xD0]).exit_with_al());
    sandbox.run("game --headless --clock 2011-02-23T10:30").exits(23);
    sandbox.run("game --headless --clock 1999-12-31").exits(31);
    let fixed = emu_machine::Setup::new(emu_dos::DosPath::root(0)).start;
    sandbox.run("game --headless").exits(fixed.day().into());
}

#[test]
fn a_script_types_and_takes_screenshots_on_the_way() {
    let sandbox = Sandbox::with(&Program::new().echo_keys().exit(5));
    let script =
        "\u{FEFF}1s type Hello 1696\r\n1.15s screenshot early.txt\r\n3s press esc\r\n4s screenshot late.txt";
    sandbox.write("keys", script);
    assert_eq!(sandbox.run("game --headless --input keys").exits(5).stdout, "Hello 1696");
    assert_eq!(sandbox.read("early.txt").trim(), "He");
    assert_eq!(sandbox.read("late.txt").trim(), "Hello 1696");
}

#[test]
fn a_key_held_for_400_ms_types_once() {
    let sandbox = Sandbox::with(&Program::new().echo_keys());
    sandbox.write("keys", "1s down a\n1.4s up a\n2s down b\n2.55s up b");
    assert_eq!(sandbox.run("game --headless --input keys --for 5s").exits(0).stdout, "abb");
}

#[test]
fn a_wait_for_a_key_that_cannot_come_fails_unless_there_is_a_time_limit() {
    let sandbox = Sandbox::with(&Program::new().print("ready").echo_keys());
    sandbox.run("game --headless --screenshot end.txt").fails(&["waits for a key", "--for"]);
    assert_eq!(sandbox.read("end.txt").trim(), "ready");
    let stderr = sandbox.run("game --headless --for 2m --stats").exits(0).stderr;
    assert!(stderr.contains("instructions, 120.000s emulated"), "{stderr}");
}

#[test]
fn a_loop_that_only_polls_for_a_key_fails_but_one_that_counts_runs_on() {
    let kbhit = Program::new().code(&[0xF4]).int(0x21, 0x0B00); // hlt
    Sandbox::with(&kbhit.clone().again()).run("game --headless").fails(&["waits for a key"]);
    // inc word [4000h]; cmp word [4000h], 2500 (137 s of ticks); jne past the exit
    let counting = kbhit.code(&[0xFF, 0x06, 0, 0x40, 0x81, 0x3E, 0, 0x40, 0xC4, 0x09, 0x75, 5]).exit(3);
    Sandbox::with(&counting.again()).run("game --headless").exits(3);
}

#[test]
fn a_loop_that_waits_for_a_key_in_memory_fails_but_one_that_waits_for_ticks_runs_on() {
    // xor ax, ax; mov ds, ax
    let low_memory = Program::new().code(&[0x31, 0xC0, 0x8E, 0xD8]);
    // mov ax, [41Ah]; cmp ax, [41Ch]; je back
    let buffer = low_memory.clone().code(&[0xA1, 0x1A, 0x04, 0x3B, 0x06, 0x1C, 0x04, 0x74, 0xF7]).exit(3);
    Sandbox::with(&buffer).run("game --headless").fails(&["waits for a key"]);
    // mov [26h], cs, which hooks IRQ 1
    let hooked = low_memory.code(&[0x8C, 0x0E, 0x26, 0x00]);
    // cmp byte [cs:4000h], 0; je back
    let variable = hooked.clone().code(&[0x2E, 0x80, 0x3E, 0, 0x40, 0, 0x74, 0xF8]).exit(3);
    Sandbox::with(&variable).run("game --headless").fails(&["waits for a key"]);
    // mov ax, [46Ch]; add ax, 2500; cmp ax, [46Ch]; jne back to the cmp
    let ticks =
        hooked.code(&[0xA1, 0x6C, 0x04, 0x05, 0xC4, 0x09, 0x3B, 0x06, 0x6C, 0x04, 0x75, 0xFA]).exit(3);
    Sandbox::with(&ticks).run("game --headless").exits(3);
}

#[test]
fn a_run_that_cannot_start_leaves_an_earlier_recording_alone() {
    let sandbox = Sandbox::with(&Program::new().exit(0));
    sandbox.write("best.input", "1s press A");
    sandbox.write("taken.wav/file", "");
    for audio in ["absent/sound.wav", "taken.wav"] {
        sandbox.run(&format!("game --headless --record best.input --audio {audio}")).fails(&[audio]);
        assert_eq!(sandbox.read("best.input"), "1s press A");
    }
}

#[test]
fn a_screenshot_has_the_modes_own_pixels() {
    let sandbox = Sandbox::with(&Program::new().fill_screen([63, 32, 1]).idle());
    sandbox.run("game --headless --for 200ms --screenshot shot.PNG").exits(0);
    let image = Image::open(&sandbox.path("shot.PNG"));
    assert_eq!((image.width, image.height), (320, 200));
    assert!(image.pixels.iter().all(|&pixel| pixel == [255, 130, 4]));
    sandbox.run("game --headless --for 200ms --screenshot shot.txt").fails(&["shot.txt", "graphics mode"]);
}

#[test]
fn sound_440_is_440_1_hertz_in_the_wav() {
    let sandbox = Sandbox::with(&Program::new().sound(440).idle());
    sandbox.run("game --headless --for 10s --audio tone.wav").exits(0);
    let mut wav = hound::WavReader::open(sandbox.path("tone.wav")).unwrap();
    let samples: Vec<f64> = wav.samples::<i16>().map(|sample| sample.unwrap().into()).collect();
    assert_eq!((wav.spec().sample_rate, samples.len()), (48_000, 480_000));
    let hertz = pitch(&samples[4800..], 48_000.0);
    assert!((hertz - 440.126).abs() < 0.005, "{hertz}");
}

#[test]
fn screenshots_that_slice_a_run_change_neither_its_picture_nor_its_sound() {
    let sandbox = Sandbox::default();
    let slices: String = (1..40).map(|n| format!("{}us screenshot slice.png\n", n * 199_999)).collect();
    let outputs = [String::new(), slices].map(|slices| {
        sandbox.write("keys", slices + ibidem_roms::TOUR);
        sandbox.run("--headless --input keys --for 12s --screenshot end.png --audio all.wav").exits(0);
        ["end.png", "all.wav"].map(|name| std::fs::read(sandbox.path(name)).unwrap())
    });
    assert!(outputs[0] == outputs[1]);
}

#[test]
fn another_machine_has_its_own_adapter_unless_one_is_given() {
    let sandbox = Sandbox::with(&Program::new().int(0x10, 0x1A00).exit_with_al());
    sandbox.run("game --headless").exits(0x1A);
    sandbox.run("game --headless --machine XT").exits(0);
    sandbox.run("game --headless --machine xt --adapter vga").exits(0x1A);
}
