//! What the whole-program tests share: a scratch folder to run `ibidem` in, and small guest programs.
#![cfg(test)]

mod program;

use std::fs;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use program::Program;
use tempfile::{NamedTempFile, TempDir};

const HUNG: Duration = Duration::from_secs(180);

/// A current directory and a user's data folder, with no display or sound card.
pub struct Sandbox(TempDir);

impl Default for Sandbox {
    fn default() -> Self {
        Self(TempDir::new().unwrap())
    }
}

impl Sandbox {
    /// With `program` as `game/GAME.COM`.
    pub fn with(program: &Program) -> Self {
        let sandbox = Self::default();
        sandbox.write("game/GAME.COM", program.com());
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, name: impl AsRef<Path>) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `ibidem` with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.other_command(env!("CARGO_BIN_EXE_ibidem"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Any program, in the surroundings that `ibidem` gets.
    pub fn other_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("HOME", self.path("")).env("XDG_DATA_HOME", self.path("data"));
        command.env("ALSA_CONFIG_PATH", self.path("alsa.conf"));
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("IBIDEM_LOG");
        command.env("XDG_RUNTIME_DIR", self.path(""));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs `ibidem` to its end. One that never ends fails the test.
    pub fn run(&self, arguments: &str) -> Outcome {
        let files = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = files.each_ref().map(|file| file.reopen().unwrap());
        let mut run = Running::start(self.command(arguments).stdout(stdout).stderr(stderr));
        let started = Instant::now();
        while run.0.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < HUNG, "`ibidem {arguments}` does not end");
            std::thread::sleep(Duration::from_millis(5));
        }
        let [stdout, stderr] = files.map(|file| fs::read(file).unwrap());
        Output { status: run.0.wait().unwrap(), stdout, stderr }.into()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    /// Checks for exit code 125, and a message with each of `words`.
    #[track_caller]
    pub fn fails(self, words: &[&str]) -> Self {
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{words:?} are not all in {self:?}");
        self.exits(125)
    }

    /// The path that ends the last message.
    pub fn named_path(&self) -> PathBuf {
        self.stderr.split_whitespace().last().unwrap().into()
    }
}

/// A process that is killed if the test ends first.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    /// Waits for the next output, which must be `text`.
    #[track_caller]
    pub fn prints(&mut self, text: &str) {
        let mut printed = vec![0; text.len()];
        self.0.stdout.as_mut().unwrap().read_exact(&mut printed).unwrap();
        assert_eq!(String::from_utf8_lossy(&printed), text);
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn finish(&mut self) -> Outcome {
        let stdout = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        Outcome { code: self.0.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

pub struct Image {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl Image {
    /// Reads an 8-bit RGB PNG.
    pub fn open(path: &Path) -> Self {
        let mut reader = png::Decoder::new(Cursor::new(fs::read(path).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        assert_eq!(info.color_type, png::ColorType::Rgb);
        Self {
            width: info.width as usize,
            height: info.height as usize,
            pixels: bytes.as_chunks().0.to_vec(),
        }
    }

    pub fn at(&self, x: usize, y: usize) -> [u8; 3] {
        self.pixels[y * self.width + x]
    }
}

/// The pitch of a steady tone, from its first and last rising edges.
pub fn pitch(samples: &[f64], rate: f64) -> f64 {
    let threshold = samples.iter().copied().fold(0.0, f64::max) / 4.0;
    let rises =
        samples.windows(2).enumerate().filter(|(_, pair)| pair[0] < threshold && pair[1] >= threshold);
    let rises: Vec<_> = rises.map(|(index, _)| index).collect();
    (rises.len() - 1) as f64 * rate / (rises[rises.len() - 1] - rises[0]) as f64
}
