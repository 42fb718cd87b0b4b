//! MP4 with sound, through ffmpeg.
//!
//! ffmpeg encodes the pictures as they come, each sent with its time so that a still screen is seldom
//! sent. The sound waits in a file, and is joined to them at the end.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use emu_core::Time;
use tempfile::TempDir;

use super::reel::{CANVAS, Encoder, Pace};
use crate::capture::Wav;
use crate::files::folder_of;
use crate::raster::rgb;

const FRAME_RATE: u32 = 60;
/// The size is doubled, since the format keeps one colour for four pixels.
const ENCODE: &str = "-f ivf -c:v ppm -i pipe:0 \
    -vf scale=2*iw:2*ih:flags=neighbor:out_color_matrix=bt709,format=yuv420p,fps=60 \
    -colorspace bt709 -color_primaries bt709 -color_trc bt709 -c:v libx264 -preset superfast -crf 20 pictures.mp4";
const JOIN: &str = "-i pictures.mp4 -i sound.wav -c:v copy -c:a aac -movflags +faststart whole.mp4";
const MESSAGES: &str = "messages.txt";

pub fn is_available() -> bool {
    let encoders = Command::new("ffmpeg").arg("-encoders").stdin(Stdio::null()).output();
    encoders.is_ok_and(|list| memchr::memmem::find(&list.stdout, b"libx264").is_some())
}

pub struct Mp4 {
    ffmpeg: Child,
    /// The last picture, as a PPM file, and how many frames have been accounted for.
    picture: Vec<u8>,
    frames: u64,
    /// Beside the video, so that it can be moved into place.
    scratch: TempDir,
    path: PathBuf,
}

impl Mp4 {
    /// The sound must be finished before the video is.
    pub fn create(path: &Path) -> Result<(Self, Wav)> {
        ensure!(!path.is_dir(), "it is a folder");
        let scratch = TempDir::with_prefix_in(".ibidem-", folder_of(path))?;
        let sound = Wav::create(&scratch.path().join("sound.wav"))?;
        let ffmpeg = spawn(ENCODE, scratch.path())?;
        let mut mp4 = Self { ffmpeg, picture: Vec::new(), frames: 0, scratch, path: path.into() };
        // IVF's header: version, its own length, codec, size, frames in so many seconds, and no count of them.
        let words = [CANVAS.0 as u32 | (CANVAS.1 as u32) << 16, FRAME_RATE, 1, 0, 0].map(u32::to_le_bytes);
        mp4.send(&[b"DKIF\0\0\x20\0PPM ", words.as_flattened()].concat())?;
        Ok((mp4, sound))
    }

    fn show_from(&mut self, frame: u64) -> Result<()> {
        self.send(
            &[&(self.picture.len() as u32).to_le_bytes()[..], &frame.to_le_bytes(), &self.picture].concat(),
        )
    }

    /// A broken pipe means that ffmpeg has ended, and it knows why.
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        let sent = self.ffmpeg.stdin.as_mut().context("ffmpeg has no input")?.write_all(bytes);
        sent.or_else(|error| wait(&mut self.ffmpeg, self.scratch.path()).and(Err(error.into())))
    }
}

impl Encoder for Mp4 {
    /// ffmpeg does not begin on a picture until it has the next, so a long one would leave it far behind.
    fn pace(&self) -> Pace {
        Pace { tick: Time::from_cycles(1, FRAME_RATE.into()), shortest: 1, longest: 15 }
    }

    fn write(&mut self, _old: &[u32], new: &[u32], ticks: u16) -> Result<()> {
        let header = format!("P6 {} {} 255\n", CANVAS.0, CANVAS.1);
        self.picture =
            [header.as_bytes(), Vec::from_iter(new.iter().copied().map(rgb)).as_flattened()].concat();
        self.frames += u64::from(ticks);
        self.show_from(self.frames - u64::from(ticks))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.show_from(self.frames)?;
        let folder = self.scratch.path();
        wait(&mut self.ffmpeg, folder)?;
        wait(&mut spawn(JOIN, folder)?, folder)?;
        Ok(fs::rename(folder.join("whole.mp4"), &self.path)?)
    }
}

/// It works in `folder`, so that no name of the user's can pass for an option or an address.
fn spawn(arguments: &str, folder: &Path) -> Result<Child> {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-loglevel", "error"]).args(arguments.split(' ')).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(File::create(folder.join(MESSAGES))?);
    // Ctrl-C must end the run, and leave ffmpeg to finish.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    match command.spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("MP4 needs ffmpeg, which is not on the PATH; install it, or name a .gif or .png file")
        }
        child => child.context("cannot start ffmpeg"),
    }
}

fn wait(ffmpeg: &mut Child, folder: &Path) -> Result<()> {
    let status = ffmpeg.wait()?;
    let messages = fs::read(folder.join(MESSAGES))?;
    let messages = String::from_utf8_lossy(&messages);
    ensure!(status.success(), "ffmpeg failed ({status}): {}", messages.lines().next().unwrap_or_default());
    Ok(())
}
