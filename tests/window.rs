//! The window, on an X server of the test's own, with real key events.
#![cfg(test)]

#[path = "window/compare.rs"]
mod compare;
pub mod support;
#[path = "window/view.rs"]
mod view;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use support::{Image, Program, Running, Sandbox};

struct Desktop {
    sandbox: Sandbox,
    display: String,
    server: Running,
}

impl Desktop {
    fn new(program: &Program) -> Self {
        let options = "-displayfd 1 -screen 0 1920x1080x24 -noreset -nolisten tcp".split(' ');
        let mut server =
            Running::start(Command::new("Xvfb").args(options).stdout(Stdio::piped()).stderr(Stdio::null()));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { sandbox: Sandbox::with(program), display: format!(":{number}"), server }
    }

    /// Runs an X client, whose command line is split at spaces.
    fn client(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = self.sandbox.other_command(program);
        let output = command.args(arguments.split(' ')).env("DISPLAY", &self.display).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// The time limit ends a test whose keys never arrive.
    fn start(&self, program: &str) -> Running {
        let mut command = self.sandbox.command(&format!("{program} --for 60s"));
        Running::start(command.env("DISPLAY", &self.display))
    }

    /// Gives the keyboard to the window whose title matches, and returns its id.
    fn focus(&self, title: &str) -> String {
        let id = self.client(&format!("timeout 60 xdotool search --sync --onlyvisible --name {title}"));
        self.client(&format!("xdotool windowfocus --sync {id}"));
        id
    }

    fn play(&self) -> Running {
        let run = self.start("game");
        self.focus("ibidem");
        run
    }

    fn wait_for_screen(&self, is_right: impl Fn(&Image) -> bool) {
        let shown = (0..100).any(|_| {
            sleep(Duration::from_millis(100));
            self.client("import -window root PNG24:screen.png");
            is_right(&Image::open(&self.sandbox.path("screen.png")))
        });
        assert!(shown, "the screen never became right");
    }
}

impl Drop for Desktop {
    /// Unlike a kill, this lets the server remove its socket.
    fn drop(&mut self) {
        self.server.signal("TERM");
        self.server.0.wait().unwrap();
    }
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn keys_arrive_in_order_on_any_layout_and_nothing_is_said_about_sound() {
    let desktop = Desktop::new(&Program::new().echo_keys().exit(6));
    let mut run = desktop.play();
    desktop.client("xdotool type --delay 30 Hello,1696!");
    run.prints("Hello,1696!");
    // By their places: the keys that a US keyboard labels 1, 6 and W.
    desktop.client("setxkbmap fr");
    desktop.client("xdotool keydown 50 key 10 15 keyup 50");
    run.prints("16");
    desktop.client("setxkbmap ru");
    desktop.client("xdotool key 25 Escape");
    let outcome = run.finish().exits(6);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("w", ""));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn losing_focus_lets_go_of_alt() {
    // in a loop: INT 16h AH=02h; test al, 8; jz or jnz back
    let wait = |program: Program, jump| program.int(0x16, 0x0200).code(&[0xA8, 0x08, jump, 0xF7]);
    let desktop = Desktop::new(&wait(wait(Program::new(), 0x74).print("down"), 0x75).exit(9));
    desktop.sandbox.write("OTHER.COM", Program::new().idle().com());
    let (mut run, _other) = (desktop.start("game"), desktop.start("OTHER.COM"));
    desktop.focus("GAME");
    desktop.client("xdotool keydown Alt_L");
    run.prints("down");
    desktop.focus("OTHER");
    run.finish().exits(9);
}

#[test]
#[ignore = "needs Xvfb, xdotool and ImageMagick"]
fn a_wide_window_shows_4_to_3_with_bars_and_the_menu_over_it() {
    const RED: [u8; 3] = [255, 0, 0];
    let desktop = Desktop::new(&Program::new().fill_screen([63, 0, 0]).idle());
    let mut run = desktop.start("game");
    let id = desktop.focus("F12");
    desktop.client(&format!("xdotool windowmove {id} 0 0 windowsize {id} 1920 1080"));
    desktop.wait_for_screen(|screen| {
        [0, 1079]
            .iter()
            .all(|&y| [239, 240, 1679, 1680].map(|x| screen.at(x, y)) == [[0; 3], RED, RED, [0; 3]])
    });
    desktop.client("xdotool key F12");
    desktop.wait_for_screen(|screen| screen.at(240, 0) == [63, 0, 0] && screen.pixels.contains(&[0xF0; 3]));
    desktop.client("xdotool key s F12 m");
    desktop.focus("muted");
    desktop.client("xdotool key F12 q");
    assert_eq!(Image::open(&run.finish().exits(0).named_path()).pixels, [RED; 64_000]);
}

#[test]
#[ignore = "needs Xvfb, xdotool, ImageMagick and Openbox"]
fn full_screen_comes_and_goes_with_and_without_a_window_manager() {
    const RED: [u8; 3] = [255, 0, 0];
    let count_red = |screen: &Image| screen.pixels.iter().filter(|&&pixel| pixel == RED).count();
    for is_managed in [false, true] {
        let desktop = Desktop::new(&Program::new().fill_screen([63, 0, 0]).idle());
        let _manager = is_managed.then(|| {
            let mut command = desktop.sandbox.other_command("openbox");
            let mut manager =
                Running::start(command.args(["--startup", "echo up"]).env("DISPLAY", &desktop.display));
            assert!(
                BufReader::new(manager.0.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap() == "up")
            );
            manager
        });
        let _run = desktop.start("game --full-screen");
        desktop.focus("ibidem");
        desktop.wait_for_screen(|screen| count_red(screen) == 1440 * 1080);
        desktop.client("xdotool key F12 Return");
        desktop.wait_for_screen(|screen| count_red(screen) == 960 * 720);
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and ImageMagick"]
fn a_still_picture_is_drawn_again_when_it_is_uncovered() {
    let desktop = Desktop::new(&Program::new().fill_screen([63, 0, 0]).idle());
    let _run = desktop.start("game");
    let id = desktop.focus("ibidem");
    let is_red = |screen: &Image| screen.at(960, 540) == [255, 0, 0];
    desktop.wait_for_screen(is_red);
    desktop.client(&format!("xdotool windowunmap --sync {id} windowmap --sync {id}"));
    desktop.wait_for_screen(is_red);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn live_play_finds_its_saves_again_even_one_left_open() {
    let desktop =
        Desktop::new(&Program::new().print_file("BEST.DAT").create("BEST.DAT", "new").print("!").idle());
    desktop.sandbox.write("game/BEST.DAT", "old");
    for best in ["old!", "new!"] {
        let mut run = desktop.play();
        run.prints(best);
        desktop.client("xdotool key F12 q");
        run.finish().exits(0);
    }
    assert_eq!(desktop.sandbox.list("data/ibidem").len(), 1);
    assert_eq!(desktop.sandbox.read("game/BEST.DAT"), "old");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn the_mouse_reaches_the_guest_in_the_modes_pixels() {
    let desktop = Desktop::new(&Program::new().int(0x10, 0x13).int(0x33, 0).print("ready").exit_at_click());
    let mut run = desktop.start("game");
    let id = desktop.focus("ibidem");
    run.prints("ready");
    desktop.client(&format!("xdotool mousemove --sync --window {id} 301 300 sleep 0.5 mousedown 1"));
    run.finish().exits(100);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_click_captures_the_pointer_for_a_game_that_steers_so_that_motion_has_no_edge() {
    // xor si, si. Then until SI is three screens: add si, cx; cmp si, 1920; jl back
    let ready =
        Program::new().int(0x10, 0x13).int(0x33, 0).int(0x33, 0x0B).print("ready").code(&[0x31, 0xF6]);
    let turn = ready.int(0x33, 0x0B).code(&[0x01, 0xCE, 0x81, 0xFE, 0x80, 0x07, 0x7C, 0xF3]);
    let desktop = Desktop::new(&turn.exit(9));
    let mut run = desktop.start("game");
    let id = desktop.focus("ibidem");
    run.prints("ready");
    desktop.client(&format!("xdotool mousemove --sync --window {id} 400 300 mousedown 1"));
    while run.0.try_wait().unwrap().is_none() {
        desktop.client("xdotool mousemove_relative 200 0 sleep 0.05");
    }
    run.finish().exits(9);
}

#[cfg(feature = "audio")]
#[test]
#[ignore = "needs Xvfb and ALSA's library"]
fn the_sound_card_gets_the_tone() {
    use std::io::Read;

    let desktop = Desktop::new(&Program::new().sound(440).idle());
    let card = r#"pcm.!default { type file; slave.pcm { type null }; file "card"; format "raw" }"#;
    desktop.sandbox.write("alsa.conf", card);
    desktop.client("mkfifo card");
    let _run = desktop.start("game");
    // The card plays as fast as it is read, so a busy host leaves gaps. A clean stretch is enough.
    let mut card = std::fs::File::open(desktop.sandbox.path("card")).unwrap();
    let heard = (0..1000).any(|_| {
        let mut frames = [0; 960 * 2];
        card.read_exact(&mut frames).unwrap();
        sleep(Duration::from_millis(20));
        let samples: Vec<f64> =
            frames.as_chunks().0.iter().map(|&x| f64::from(i16::from_ne_bytes(x)) / 32768.0).collect();
        let loud = samples.iter().filter(|sample| sample.abs() > 0.02).count() > 900;
        loud && (support::pitch(&samples, 48_000.0) - 440.0).abs() < 3.0
    });
    assert!(heard);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_replay_is_exact_after_pausing_fast_forwarding_rewinding_and_loading() {
    // Keeps each key, and what the timer read when it came: stosw; in al, 40h; stosb
    let keep = |program: Program| program.int(0x16, 0).code(&[0xAB, 0xE4, 0x40, 0xAA]);
    let start = Program::new().int(0x33, 0).code(&[0xBF, 0x00, 0x50]).print("ready"); // mov di, 5000h
    let program = keep(keep(start).print("1")).save("LATER.DAT", "later").print("2");
    let desktop = Desktop::new(&program.idle());
    let mut run = desktop.start("game --record recording --save-state played");
    let id = desktop.focus("ibidem");
    run.prints("ready");
    desktop.client(&format!("xdotool key a mousemove --window {id} 300 300 mousedown 1 sleep 0.3 mouseup 1"));
    run.prints("1");
    desktop.client("xdotool keydown F11 sleep 0.3 keyup F11 key Pause sleep 0.1 key Pause F12 F5");
    desktop.focus("saved");
    desktop.client("xdotool key b");
    run.prints("2");
    desktop.client("xdotool key F12 F9");
    desktop.focus("loaded");
    desktop.client("xdotool sleep 0.3 key c");
    run.prints("2");
    // As far back as it goes, which is to the load.
    desktop.client("xdotool key F12 keydown r");
    desktop.focus("rewinding");
    desktop.client("xdotool sleep 3 keyup r sleep 0.2 key F12 q");
    run.finish().exits(0);

    let sandbox = &desktop.sandbox;
    let recording = sandbox.read("recording");
    let kept = ["down A", "down B", "down C", "left"].map(|event| recording.contains(event));
    assert_eq!(kept, [true, false, false, true], "{recording}");
    let replay = sandbox.run("game --headless --input recording --save-state replayed").exits(0);
    assert_eq!(replay.stdout, "ready1");
    let [played, replayed] = ["played", "replayed"].map(|name| std::fs::read(sandbox.path(name)).unwrap());
    assert!(played == replayed);
    let saves = sandbox.list("data/ibidem").remove(0);
    assert_eq!(sandbox.read(format!("data/ibidem/{saves}/LATER.DAT")), "later");
}
