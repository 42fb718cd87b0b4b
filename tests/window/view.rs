//! The debugger's full-screen view, in a tmux of the test's own.

use std::thread::sleep;
use std::time::Duration;

use super::Desktop;
use crate::support::{Program, Sandbox};

struct Tmux<'a>(&'a Sandbox);

impl<'a> Tmux<'a> {
    /// Runs `ibidem` from a shell, which then says how it ended and whether the terminal's modes are back.
    fn start(sandbox: &'a Sandbox, display: &str, arguments: &str) -> Self {
        let script = format!(
            "modes=$(stty -g); echo before; DISPLAY={display} sh -c 'echo $$ >pid; exec \"$0\" \"$@\"' \"$1\" {arguments}
             echo \"exit $?\"; [ \"$(stty -g)\" = \"$modes\" ] && echo restored; read -r line"
        );
        sandbox.write("start.sh", script);
        let tmux = Self(sandbox);
        tmux.run(&[
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "sh",
            "start.sh",
            env!("CARGO_BIN_EXE_ibidem"),
        ]);
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut command = self.0.other_command("tmux");
        command
            .args(["-u", "-f", "/dev/null", "-S", "tmux"])
            .env_remove("SSH_TTY")
            .env_remove("SSH_CONNECTION");
        String::from_utf8(command.args(arguments).output().unwrap().stdout).unwrap()
    }

    /// By tmux's names, with spaces between.
    fn press(&self, keys: &str) -> &Self {
        self.run(&Vec::from_iter(["send-keys"].into_iter().chain(keys.split(' '))));
        self
    }

    fn enter(&self, line: &str) -> &Self {
        self.run(&["send-keys", "-l", line]);
        self.press("Enter")
    }

    /// Waits until each of `texts` is on the screen, and gives that.
    #[track_caller]
    fn shows(&self, texts: &[&str]) -> String {
        let mut screen = String::new();
        for _ in 0..1200 {
            screen = self.run(&["capture-pane", "-p"]);
            if texts.iter().all(|text| screen.contains(text)) {
                return screen;
            }
            sleep(Duration::from_millis(50));
        }
        panic!("{texts:?} never came:\n{screen}");
    }

    #[track_caller]
    fn ends(&self, code: u8) {
        self.shows(&["before", &format!("exit {code}\nrestored")]);
        assert_eq!(self.run(&["display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"]), "0 1 1\n");
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_demo_is_stepped_through_both_ways() {
    let sandbox = Sandbox::default();
    let tmux = Tmux::start(&sandbox, "", "debug");
    tmux.shows(&["Code", "Registers", "Stack", "Memory", "Calls", "Breakpoints", "=> ", "stopped at 0.0"]);
    tmux.press("tbre Tab mai Tab").shows(&["(ibidem) tbreak main\n"]);
    tmux.press("Enter F9").shows(&["Code: _main", "#1 ", "Temporary breakpoint 1"]);
    let registers = |screen: String| {
        screen
            .lines()
            .skip(1)
            .take(4)
            .map(|row| row.split('│').nth(1).unwrap().to_owned())
            .collect::<String>()
    };
    let before = registers(tmux.shows(&[]));
    tmux.press("F7 Enter").enter("echo there").shows(&["\nthere"]);
    assert_ne!(registers(tmux.shows(&[])), before);
    // IP has changed and is marked, and ES has not.
    let marked = tmux.run(&["capture-pane", "-p", "-e"]);
    assert!(marked.contains("mIP=") && marked.contains(" ES="), "{marked}");
    tmux.press("S-F7 S-F7").enter("echo back").shows(&["\nback"]);
    assert_eq!(registers(tmux.shows(&[])), before);

    tmux.press("BTab Down Down F2").shows(&["*   ", "│2 "]);
    tmux.enter("memory ss:sp").enter("display ax + 1").shows(&["Memory: ss:sp", "│ax + 1 = "]);
    tmux.enter("brake").shows(&["did you mean break"]);
    tmux.press("me Up").shows(&["(ibidem) memory ss:sp\nF1"]);
    tmux.press("C-c F1").shows(&["Set or remove a breakpoint", "PageDown: "]);
    tmux.press("PageDown PageDown PageDown PageDown").shows(&["Leave the debugger"]);
    tmux.enter("delete").enter("continue").shows(&["running at"]);
    tmux.press("C-c").shows(&["Interrupted.", "stopped at"]);
    for size in [["1", "1"], ["20", "5"], ["200", "60"]] {
        tmux.run(&["resize-window", "-x", size[0], "-y", size[1]]);
        tmux.press("F7 BTab PageDown Escape");
        sleep(Duration::from_millis(200));
    }
    tmux.enter("echo large").shows(&["\nlarge", &"─".repeat(150)]);
    tmux.press("C-d").ends(0);
}

#[test]
#[ignore = "needs tmux"]
fn the_guests_text_stays_text_and_with_no_window_it_is_played_in_the_terminal() {
    let sandbox = Sandbox::with(&Program::new().print("\x1B[?1049l\x1B]2;title\x07\r\n").echo_keys().exit(7));
    let tmux = Tmux::start(&sandbox, "", "debug game");
    tmux.shows(&["stopped at"]);
    tmux.enter("continue").shows(&["\n←[?1049l←]2;title\n", "Registers"]);
    tmux.press("F5").shows(&["Ctrl-C for the debugger"]);
    tmux.press("x y z").shows(&["xyz"]);
    tmux.press("C-c").shows(&["\nxyz\nInterrupted.", "Registers"]);
    tmux.press("F5").shows(&["[stopped]"]);
    tmux.press("F9").shows(&["GAME.COM - F12"]);
    tmux.press("Escape").shows(&["exited with code 7", "Registers"]);
    let kill = format!("kill {}", sandbox.read("pid"));
    assert!(sandbox.other_command("sh").args(["-c", &kill]).status().unwrap().success());
    tmux.ends(143);
}

#[test]
#[ignore = "needs tmux, Xvfb and xdotool"]
fn the_windows_keys_are_part_of_the_history() {
    let desktop = Desktop::new(&Program::new().fill_screen([63, 0, 0]).echo_keys().exit(7));
    let tmux = Tmux::start(&desktop.sandbox, &desktop.display, "debug game");
    let id = desktop.focus("stopped");
    desktop.client("xdotool key q F9");
    tmux.shows(&["running at"]);
    for (key, echo) in [("a", "\na\n"), ("b", "\nab\n"), ("c", "\nabc\n")] {
        desktop.client(&format!("xdotool key {key}"));
        tmux.shows(&[echo]);
    }
    desktop.client("xdotool key F12 d");
    tmux.shows(&["Interrupted."]);
    desktop.client(&format!("xdotool mousemove --window {id} 301 361 sleep 0.2 mousedown 3"));
    tmux.shows(&["Pixel 100, 100 (colour 1) was drawn"]);
    desktop.client("xdotool mouseup 3");
    tmux.enter("break int 21").enter("reverse-continue 2").enter("print/c dl").shows(&["dl = 'b'"]);
    // The past is played again, keys and all.
    tmux.enter("continue").enter("print/c dl").shows(&["dl = 'c'"]);
    tmux.enter("reverse-continue").enter("delete").enter("set dl = 'X'").enter("continue").shows(&["\nX"]);
    desktop.client("xdotool key d Escape");
    tmux.shows(&["\nXd\nThe program exited with code 7."]);
    desktop.client("xdotool key F12 q");
    tmux.ends(0);
}

#[test]
#[ignore = "needs tmux, Xvfb and xdotool"]
fn play_is_broken_into_and_goes_on_from_the_past_with_no_save_lost() {
    let key = |program: Program| program.int(0x16, 0);
    let program = key(key(Program::new()).save("ONE.DAT", "1")).save("TWO.DAT", "2").print("saved\r\n");
    let desktop = Desktop::new(&program.echo_keys().exit(7));
    let (sandbox, arguments) = (&desktop.sandbox, "game --saves saves --record keys --save-state played");
    let tmux = Tmux::start(sandbox, &desktop.display, arguments);
    desktop.focus("ibidem");
    desktop.client("xdotool key a sleep 0.3 key F12 d");
    tmux.shows(&["Registers", "quit goes back"]);
    tmux.enter("continue").shows(&["running at"]);
    desktop.client("xdotool key b");
    tmux.shows(&["\nsaved\n"]);
    assert_eq!(sandbox.list("saves"), ["ONE.DAT", "TWO.DAT"]);
    tmux.press("Escape").shows(&["Interrupted."]);
    // To before the break, where the first file was made.
    tmux.enter("break int 21 if ah == 0x3c").enter("reverse-continue 2").shows(&["ONE.DAT"]);
    tmux.enter("quit").shows(&["before"]);
    assert_eq!(sandbox.list("saves"), ["ONE.DAT", "TWO.DAT"]);
    desktop.client("xdotool sleep 0.3 key c d Escape");
    tmux.shows(&["saved\ndexit 7\nrestored"]);

    let kept = ["down A", "down B", "down C"].map(|event| sandbox.read("keys").contains(event));
    assert_eq!(kept, [true, false, true]);
    sandbox.run("game --headless --input keys --save-state replayed").exits(7);
    let [played, replayed] = ["played", "replayed"].map(|name| std::fs::read(sandbox.path(name)).unwrap());
    assert!(played == replayed);
}

#[test]
#[ignore = "needs tmux"]
fn play_in_the_terminal_is_broken_into_too() {
    let sandbox = Sandbox::with(&Program::new().echo_keys().exit(7));
    let tmux = Tmux::start(&sandbox, "", "game --terminal");
    tmux.shows(&["Ctrl-C quits"]);
    tmux.press("x y F12").shows(&["Stop in the debugger"]);
    tmux.press("d").shows(&["Registers"]);
    tmux.enter("quit").shows(&["xy", "Ctrl-C quits"]);
    tmux.press("z").shows(&["xyz"]);
    tmux.press("Escape").ends(7);
}
