//! Play in a terminal, with the test at the other end of a pseudo-terminal.
#![cfg(test)]
#![cfg(unix)]

pub mod support;

use std::io::{Read, Write};
use std::thread::sleep;
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Command, Pts, Pty};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{LocalModes, tcgetattr};
use support::{Program, Running, Sandbox};
use vt100::{Color, MouseProtocolMode, Parser, Screen};

const DEVICE_ATTRIBUTES: &str = "\x1B[c";
const PLAIN: &str = "\x1B[?1;2c";
const END_OF_FRAME: &str = "\x1B[?2026l";

struct Terminal {
    sandbox: Sandbox,
    run: Running,
    pty: Pty,
    pts: Pts,
    parser: Parser,
    /// All that was sent to the terminal.
    bytes: Vec<u8>,
}

impl Terminal {
    /// A terminal of 80x24 that gives `replies` to the questions about what it can do.
    fn open(program: &Program, arguments: &str, variables: &[(&str, &str)], replies: &str) -> Self {
        let sandbox = Sandbox::with(program);
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(24, 80)).unwrap();
        let model = sandbox.command(&format!("game {arguments}"));
        let mut command = Command::new(model.get_program())
            .args(model.get_args())
            .current_dir(sandbox.path(""))
            .env_clear()
            .envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .envs(variables.iter().copied());
        let run = Running(command.spawn_borrowed(&pts).unwrap());
        let mut parser = Parser::default();
        parser.process(b"$ ibidem\r\n");
        let mut terminal = Self { sandbox, run, pty, pts, parser, bytes: Vec::new() };
        terminal.wait_for(|terminal| terminal.count(DEVICE_ATTRIBUTES) == 1);
        terminal.send(replies);
        terminal.wait_for(|terminal| terminal.count(END_OF_FRAME) > 0);
        terminal
    }

    fn plain(program: &Program, arguments: &str) -> Self {
        Self::open(program, &format!("--terminal {arguments}"), &[], PLAIN)
    }

    /// Over SSH the replies are waited for longer, which a busy host needs.
    fn replying(program: &Program, replies: &str) -> Self {
        Self::open(program, "", &[("SSH_TTY", "/dev/pts/9")], replies)
    }

    fn send(&mut self, text: &str) {
        self.pty.write_all(text.as_bytes()).unwrap();
    }

    /// Says whether there was anything to read.
    fn read(&mut self) -> bool {
        let moment = Timespec::try_from(Duration::from_millis(10)).unwrap();
        let is_ready = poll(&mut [PollFd::new(&self.pty, PollFlags::IN)], Some(&moment)) == Ok(1);
        let mut bytes = [0; 4096];
        let length = if is_ready { self.pty.read(&mut bytes).unwrap() } else { 0 };
        self.parser.process(&bytes[..length]);
        self.bytes.extend(&bytes[..length]);
        is_ready
    }

    fn screen(&self) -> &Screen {
        self.parser.screen()
    }

    fn count(&self, text: &str) -> usize {
        memchr::memmem::find_iter(&self.bytes, text).count()
    }

    #[track_caller]
    fn wait_without_reading(&mut self, is_right: impl Fn(&mut Self) -> bool) {
        let start = Instant::now();
        while !is_right(self) {
            assert!(start.elapsed() < Duration::from_secs(30), "gave up at:\n{}", self.screen().contents());
            sleep(Duration::from_millis(1));
        }
    }

    #[track_caller]
    fn wait_for(&mut self, is_right: impl Fn(&mut Self) -> bool) {
        self.wait_without_reading(|terminal| {
            terminal.read();
            is_right(terminal)
        });
    }

    #[track_caller]
    fn shows(&mut self, text: &str) {
        self.wait_for(|terminal| terminal.screen().contents().contains(text));
    }

    /// Waits until, in a row, just these columns have `colour`, and the frame is whole.
    #[track_caller]
    fn paints(&mut self, row: u16, columns: std::ops::Range<u16>, colour: Color) {
        self.wait_for(|terminal| {
            let has_colour = |&column: &u16| {
                terminal.screen().cell(row, column).is_some_and(|cell| cell.bgcolor() == colour)
            };
            terminal.bytes.ends_with(END_OF_FRAME.as_bytes())
                && (0..1000).filter(has_colour).eq(columns.clone())
        });
    }

    fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    fn has_ended(&mut self) -> bool {
        self.run.0.try_wait().unwrap().is_some()
    }

    fn is_cooked(&self) -> bool {
        tcgetattr(&self.pts)
            .unwrap()
            .local_modes
            .contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
    }

    /// Checks that the terminal is as it was, and gives what it then shows.
    #[track_caller]
    fn exits(&mut self, code: i32) -> String {
        self.wait_for(Self::has_ended);
        while self.read() {}
        let screen = self.screen();
        assert!(
            self.is_cooked()
                && !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
        );
        assert_eq!(
            (screen.mouse_protocol_mode(), screen.bgcolor()),
            (MouseProtocolMode::None, Color::Default)
        );
        assert_eq!(self.count("\x1B[>11u"), self.count("\x1B[<1u"));
        assert_eq!(self.run.0.wait().unwrap().code(), Some(code));
        self.screen().contents().strip_prefix("$ ibidem").unwrap().trim().to_owned()
    }
}

fn red() -> Program {
    Program::new().fill_screen([63, 0, 0]).idle()
}

/// Takes the keyboard from the BIOS.
fn hook_keyboard(handler: &[u8]) -> Program {
    // mov al, 20h; out 20h, al; iret
    let handler = [handler, &[0xB0, 0x20, 0xE6, 0x20, 0xCF]].concat();
    // jmp past; mov dx, 102h
    Program::new()
        .code(&[0xEB, handler.len() as u8])
        .code(&handler)
        .code(&[0xBA, 0x02, 0x01])
        .int(0x21, 0x2509)
}

/// Shows `a` when A goes down and `A` when it comes up, and likewise `b` and `B` for S. Repeats show nothing.
fn key_watcher() -> Program {
    // in al, 60h; cmp al, bl; je past; mov bl, al; add al, 43h; jns show; xor al, 0A0h; show: mov ah, 0Eh; int 10h
    let show = [
        0xE4, 0x60, 0x38, 0xD8, 0x74, 0x0C, 0x88, 0xC3, 0x04, 0x43, 0x79, 0x02, 0x34, 0xA0, 0xB4, 0x0E, 0xCD,
        0x10,
    ];
    hook_keyboard(&show).print("keys:").idle()
}

/// Changes every cell for ever, so that a frame is far more than a pseudo-terminal holds.
fn flooded_terminal(arguments: &str) -> Terminal {
    // in al, 60h. Then for ever: stosb; inc bx; add al, bh; jmp back
    let flood =
        hook_keyboard(&[0xE4, 0x60]).fill_screen([63, 0, 0]).code(&[0xAA, 0x43, 0x00, 0xF8, 0xEB, 0xFA]);
    let mut terminal = Terminal::plain(&flood, &format!("--machine 286-12 {arguments}"));
    terminal.resize(400, 150);
    terminal.wait_for(|terminal| terminal.screen().cell(5, 300).unwrap().bgcolor() != Color::Default);
    terminal
}

#[test]
fn text_is_real_characters_and_the_last_screen_stays() {
    let mut terminal =
        Terminal::open(&Program::new().print(b"\xC9\xCD\x0E[5m").echo_keys().exit(6), "", &[], PLAIN);
    terminal.send("Hello, 1000!");
    terminal.shows("╔═♫[5mHello, 1000!");
    terminal.shows("GAME.COM - F12 for help");
    terminal.send("\x1B[200~ and a paste longer than the BIOS's buffer\x1B[201~");
    terminal.shows("buffer");
    terminal.send("\x1B");
    let left = terminal.exits(6);
    let (reason, screen) = left.rsplit_once('\n').unwrap();
    assert!(reason.starts_with("ibidem: playing in the terminal: there is no display"), "{left}");
    assert_eq!(screen, "╔═♫[5mHello, 1000! and a paste longer than the BIOS's buffer");
}

#[test]
fn over_ssh_no_window_is_tried_and_with_no_terminal_the_run_says_so() {
    assert_eq!(Terminal::replying(&Program::new().print("hi").echo_keys(), PLAIN).count("no display"), 0);
    let sandbox = Sandbox::with(&Program::new().print("hi").exit(7));
    let headless = sandbox.run("game").exits(7);
    assert!(headless.stderr.contains("not a terminal") && headless.stdout == "hi", "{headless:?}");
    sandbox.run("game --terminal").fails(&["not a terminal", "--headless"]);
    sandbox.run("game --window").fails(&["no display"]);
}

#[test]
fn a_picture_is_four_to_three_at_any_size() {
    let mut terminal = Terminal::plain(&red(), "");
    terminal.paints(22, 9..70, Color::Idx(196));
    terminal.resize(1, 1);
    let frames = terminal.count(END_OF_FRAME);
    terminal.wait_for(|terminal| terminal.count(END_OF_FRAME) > frames);
    terminal.resize(240, 67);
    terminal.paints(65, 32..208, Color::Idx(196));
    let mut true_colour = Terminal::open(&red(), "--terminal", &[("COLORTERM", "truecolor")], PLAIN);
    true_colour.paints(0, 9..70, Color::Rgb(255, 0, 0));
}

#[test]
fn pixels_are_used_where_the_terminal_offers_them() {
    for (replies, picture) in
        [("\x1B_Gi=1;OK\x1B\\\x1B[?62c", "s=640,v=400,c=61,r=23"), ("\x1B[?62;4c", "#0;2;100;0;0")]
    {
        Terminal::replying(&red(), replies).wait_for(|terminal| terminal.count(picture) > 0);
    }
}

#[test]
fn a_still_screen_sends_nothing() {
    let mut picture = Terminal::plain(&red(), "");
    picture.paints(22, 9..70, Color::Idx(196));
    let mut text = Terminal::plain(&Program::new().print("still").idle(), "");
    text.wait_for(|terminal| {
        terminal.screen().contents().contains("still") && terminal.bytes.ends_with(END_OF_FRAME.as_bytes())
    });
    sleep(Duration::from_millis(700));
    assert!(!picture.read() && !text.read());
}

#[test]
fn a_key_is_held_until_another_comes_or_nothing_does() {
    let mut terminal = Terminal::plain(&key_watcher(), "--key-hold 1h");
    terminal.shows("keys:");
    terminal.send("a");
    sleep(Duration::from_millis(700));
    terminal.shows("keys:a ");
    terminal.send("s");
    terminal.shows("keys:aAb ");
    let mut terminal = Terminal::plain(&key_watcher(), "");
    terminal.shows("keys:");
    terminal.send("a");
    terminal.shows("keys:aA ");
}

#[test]
fn real_releases_let_two_keys_be_held_and_losing_focus_lets_go() {
    let mut terminal = Terminal::replying(&key_watcher(), "\x1B[?11u\x1B[?62c");
    terminal.shows("keys:");
    terminal.send("\x1B[97u\x1B[115u\x1B[115;1:2u\x1B[115;1:3u");
    sleep(Duration::from_millis(700));
    terminal.shows("keys:abB ");
    terminal.send("\x1B[O");
    terminal.shows("keys:abBA ");
}

#[test]
fn a_click_reaches_the_guest_in_the_modes_pixels() {
    let mut terminal =
        Terminal::plain(&Program::new().int(0x33, 0).fill_screen([63, 0, 0]).exit_at_click(), "");
    terminal.paints(22, 9..70, Color::Idx(196));
    // The middle one of the picture's 61 columns.
    terminal.send("\x1B[<0;40;12M");
    terminal.exits(160);
}

#[test]
fn the_menu_works_and_can_give_ctrl_c_to_the_game() {
    let mut terminal = Terminal::plain(&Program::new().int(0x16, 0).exit_with_al(), "");
    terminal.send("\x1B[24~");
    terminal.shows("Back to the game");
    terminal.send("m");
    terminal.shows("[muted]");
    terminal.send("\x1B[24~k\x03");
    terminal.exits(3);
}

#[test]
fn a_hotkey_starts_and_stops_videos() {
    let mut terminal = Terminal::open(&red(), "--terminal", &[("PATH", "/nowhere")], PLAIN);
    for name in ["game-001.gif", "game-002.gif"] {
        terminal.send("\x1B[24~v");
        terminal.shows("[recording]");
        terminal.send("\x1B[24~v");
        terminal.shows("- saved");
        let path = terminal.sandbox.path("data/ibidem/videos").join(name);
        terminal.wait_for(|_| {
            std::fs::read(&path).is_ok_and(|gif| gif.starts_with(b"GIF89a") && gif.ends_with(b";"))
        });
    }
    terminal.send("\x1B[24~q");
    assert!(terminal.exits(0).ends_with("game-002.gif"));
}

#[test]
fn a_blocked_terminal_stops_neither_the_game_nor_a_held_key() {
    let mut terminal = flooded_terminal("--record keys --key-hold 1s");
    sleep(Duration::from_millis(300));
    terminal.send("a");
    sleep(Duration::from_secs(2));
    terminal.run.signal("TERM");
    terminal.wait_without_reading(|terminal| terminal.sandbox.read("keys").contains("down A"));
    let keys = terminal.sandbox.read("keys");
    let time = |verb| {
        keys.lines()
            .find(|line| line.contains(verb))
            .unwrap()
            .split('s')
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    };
    assert!(!keys.contains("up A") && time(" end") > time("down A"), "{keys}");
    assert!(!terminal.has_ended());
    terminal.exits(143);
}

#[test]
fn the_terminal_is_restored_after_any_exit() {
    for (signal, code) in [("TERM", 143), ("INT", 130), ("HUP", 129), ("QUIT", 131), ("ALRM", 142)] {
        let mut terminal = Terminal::plain(&red(), "");
        terminal.run.signal(signal);
        assert_eq!(terminal.exits(code), "");
    }
    let mut terminal = Terminal::plain(&red(), "");
    terminal.send("\x03\x03");
    terminal.exits(130);
    // An invalid opcode.
    let mut terminal = Terminal::plain(&Program::new().int(0x16, 0).code(&[0x0F, 0x0B]), "");
    terminal.send("x");
    assert!(terminal.exits(125).starts_with("ibidem: game/GAME.COM: stopped at"));
}

#[test]
fn a_sudden_end_does_not_wait_for_a_blocked_terminal() {
    let mut terminal = flooded_terminal("");
    terminal.run.signal("QUIT");
    terminal.wait_without_reading(Terminal::has_ended);
    assert!(terminal.is_cooked());
}

#[test]
fn a_terminal_that_hangs_up_loses_no_save() {
    let mut terminal =
        Terminal::plain(&Program::new().create("BEST.DAT", "kept").print("open").idle(), "--saves saves");
    terminal.shows("open");
    drop(terminal.pty);
    terminal.run.0.wait().unwrap();
    assert_eq!(terminal.sandbox.read("saves/BEST.DAT"), "kept");
}
