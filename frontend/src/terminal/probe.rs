//! Asks the terminal what it can do.

use std::{env, io};

use clap::ValueEnum;

/// How pictures are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Graphics {
    /// Two pixels to a character
    #[default]
    Blocks,
    /// Every pixel, by the kitty protocol
    Kitty,
    /// Every pixel, as sixels
    Sixel,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    pub graphics: Graphics,
    pub true_colour: bool,
    pub key_releases: bool,
    /// A character's width and height in pixels.
    pub cell: Option<(usize, usize)>,
}

/// What the Device Attributes reply lists when there are sixels.
const SIXEL_ATTRIBUTE: usize = 4;
/// The flags of the kitty keyboard protocol for event types, and for all keys as escape codes.
const EVERY_RELEASE: usize = 2 | 8;

impl Abilities {
    /// The terminal must be in raw mode. One that can report key releases does so from here on.
    pub fn probe() -> io::Result<Self> {
        let name = env::var("TERM").unwrap_or_default();
        let multiplexed =
            env::var_os("TMUX").is_some() || name.starts_with("tmux") || name.starts_with("screen");
        let mut abilities = Self::from_replies(&ask(multiplexed)?);
        // tmux offers sixels whether or not the terminal around it can show them.
        if multiplexed {
            abilities.graphics = Graphics::Blocks;
        }
        let named = env::var("COLORTERM").is_ok_and(|name| name == "truecolor" || name == "24bit");
        abilities.true_colour |= named || cfg!(windows);
        Ok(abilities)
    }

    fn from_replies(replies: &str) -> Self {
        let has_kitty = replies.contains("\x1B_Gi=1;OK");
        let has_sixel = reply(replies, "?", 'c').is_some_and(|list| list[1..].contains(&SIXEL_ATTRIBUTE));
        let cell = reply(replies, "6;", 't').and_then(|size| Some((*size.get(1)?, size[0])));
        Self {
            graphics: match (has_kitty, has_sixel) {
                (true, _) => Graphics::Kitty,
                (_, true) => Graphics::Sixel,
                _ => Graphics::Blocks,
            },
            true_colour: has_kitty || ["1;2;3m", "1:2:3m"].iter().any(|colour| replies.contains(colour)),
            key_releases: reply(replies, "?", 'u')
                .is_some_and(|flags| flags[0] & EVERY_RELEASE == EVERY_RELEASE),
            cell,
        }
    }
}

/// The numbers, at least one, of the control sequence that begins with `prefix` and ends in `last`.
fn reply(replies: &str, prefix: &str, last: char) -> Option<Vec<usize>> {
    replies.split("\x1B[").find_map(|sequence| {
        let numbers = sequence.strip_prefix(prefix)?.split_once(last)?.0;
        numbers.trim_end_matches(';').split(';').map(|number| number.parse().ok()).collect()
    })
}

/// Every terminal answers the last question, Device Attributes, and ignores those that it does not know.
#[cfg(unix)]
fn ask(multiplexed: bool) -> io::Result<String> {
    use std::io::{IsTerminal, Write};
    use std::time::{Duration, Instant};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    const KITTY_GRAPHICS: &str = "\x1B_Gi=1,s=1,v=1,a=q,t=d,f=24;AAAA\x1B\\";
    /// Sets a colour and reads it back.
    const TRUE_COLOUR: &str = "\x1B[48;2;1;2;3m\x1BP$qm\x1B\\\x1B[m";
    /// Sets the flags, without the one for shifted signs, and reads them back.
    const KITTY_KEYBOARD: &str = "\x1B[>11u\x1B[?u";
    const CELL_SIZE: &str = "\x1B[16t";
    const DEVICE_ATTRIBUTES: &str = "\x1B[c";

    let (stdin, mut stdout) = (io::stdin(), io::stdout());
    let mut replies = String::new();
    if !stdin.is_terminal() {
        return Ok(replies);
    }
    // tmux would take the first question for a title, and screen would pass the second on.
    if !multiplexed {
        write!(stdout, "{KITTY_GRAPHICS}{TRUE_COLOUR}")?;
    }
    write!(stdout, "{KITTY_KEYBOARD}{CELL_SIZE}{DEVICE_ATTRIBUTES}")?;
    stdout.flush()?;
    let patience = Duration::from_millis(if env::var_os("SSH_TTY").is_some() { 1500 } else { 250 });
    let asked = Instant::now();
    while reply(&replies, "?", 'c').is_none()
        && let Some(left) =
            patience.checked_sub(asked.elapsed()).and_then(|left| Timespec::try_from(left).ok())
        && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&left)) == Ok(1)
    {
        // A byte at a time, so that keys which follow the replies are left for the game.
        let mut byte = [0];
        if rustix::io::read(&stdin, &mut byte)? == 0 {
            break;
        }
        replies.push(byte[0].into());
    }
    Ok(replies)
}

#[cfg(not(unix))]
fn ask(_multiplexed: bool) -> io::Result<String> {
    Ok(String::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_told_apart() {
        let kitty = Abilities::from_replies("\x1B_Gi=1;OK\x1B\\\x1B[?11u\x1B[6;20;9t\x1B[?62;c");
        let cell = Some((9, 20));
        assert_eq!(
            kitty,
            Abilities { graphics: Graphics::Kitty, true_colour: true, key_releases: true, cell }
        );
        assert_eq!(Abilities::from_replies("x\x1B[?63;1;4;22c").graphics, Graphics::Sixel);
        assert!(Abilities::from_replies("\x1BP1$r0;48:2::1:2:3m\x1B\\").true_colour);
        for plain in
            ["", "\x1B[?1u", "\x1BP1$r0;48;5;16m\x1B\\", "\x1B[?4;6c", "\x1B[?1;2cu", "\x1B[?c\x1B[6;t"]
        {
            assert_eq!(Abilities::from_replies(plain), Abilities::default());
        }
    }
}
