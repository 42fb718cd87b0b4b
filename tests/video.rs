//! `--video`, read back by decoders.
#![cfg(test)]

pub mod support;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use support::{Outcome, Program, Running, Sandbox};

const WIDTH: usize = 640;
const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLACK: [u8; 3] = [0; 3];

/// The whole canvas after each frame, and how many milliseconds it lasts.
#[derive(Default)]
struct Film(Vec<(Vec<[u8; 3]>, u32)>);

impl Film {
    fn open(path: &Path) -> Self {
        let (mut film, file) = (Self::default(), BufReader::new(File::open(path).unwrap()));
        if path.extension().unwrap() == "gif" {
            let mut options = gif::DecodeOptions::new();
            options.set_color_output(gif::ColorOutput::RGBA);
            for frame in options.read_info(file).unwrap() {
                let frame = frame.unwrap();
                film.add(
                    [frame.left, frame.top, frame.width].map(u32::from),
                    &frame.buffer,
                    u32::from(frame.delay) * 10,
                );
            }
            return film;
        }
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        for _ in 0..reader.info().animation_control.unwrap().num_frames {
            let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
            let length = reader.next_frame(&mut bytes).unwrap().buffer_size();
            let frame = reader.info().frame_control.unwrap();
            let milliseconds = u32::from(frame.delay_num) * 1000 / u32::from(frame.delay_den);
            film.add([frame.x_offset, frame.y_offset, frame.width], &bytes[..length], milliseconds);
        }
        film
    }

    fn add(&mut self, place: [u32; 3], rgba: &[u8], milliseconds: u32) {
        let [left, top, width] = place.map(|value| value as usize);
        let mut canvas = self.0.last().map_or(vec![[1; 3]; WIDTH * 480], |(last, _)| last.clone());
        for (index, &[colour @ .., alpha]) in rgba.as_chunks::<4>().0.iter().enumerate() {
            if alpha != 0 {
                canvas[(top + index / width) * WIDTH + left + index % width] = colour;
            }
        }
        self.0.push((canvas, milliseconds));
    }

    fn length(&self) -> u32 {
        self.0.iter().map(|(_, milliseconds)| milliseconds).sum()
    }

    fn at(&self, millisecond: u32) -> &[[u8; 3]] {
        let mut end = 0;
        let is_reached = |(_, milliseconds): &&(_, u32)| {
            end += milliseconds;
            end > millisecond
        };
        &self.0.iter().find(is_reached).unwrap().0
    }
}

/// Text, then from 1 s a red screen and a tone, then from 2 s green in 640x480.
fn three_modes() -> Sandbox {
    let red = Program::new().print("text").int(0x16, 0).fill_screen([63, 0, 0]).sound(440).int(0x16, 0);
    let sandbox = Sandbox::with(&red.int(0x10, 0x12).out(0x3C8, &[0]).out(0x3C9, &[0, 63, 0]).idle());
    sandbox.write("keys", "1s press A\n2s press A");
    sandbox
}

#[test]
fn a_video_follows_changes_of_mode_and_keeps_time() {
    let sandbox = three_modes();
    for name in ["run.gif", "run.png", "run.APNG"] {
        sandbox.run(&format!("game --headless --input keys --for 3s --video {name}")).exits(0);
        let film = Film::open(&sandbox.path(name));
        assert_eq!(film.length(), 3000);
        assert!(film.at(950).contains(&[170; 3]) && film.at(950)[WIDTH * 100] == BLACK);
        assert!([1200, 1950].iter().all(|&time| film.at(time).iter().all(|&pixel| pixel == RED)));
        assert!(film.at(2300).iter().all(|&pixel| pixel == GREEN));
    }
}

#[test]
fn the_last_picture_is_the_screenshot_and_taking_a_video_changes_nothing() {
    // All 256 colours in turn, then the end at once: stosb; inc ax; loop back
    let program =
        Program::new().fill_screen([1, 2, 3]).code(&[0x31, 0xFF, 0xB9, 0x00, 0xFA, 0xAA, 0x40, 0xE2, 0xFC]);
    let sandbox = Sandbox::with(&program.exit(4));
    sandbox.run("game --headless --screenshot last.png --save-state plain").exits(4);
    let screenshot = support::Image::open(&sandbox.path("last.png"));
    for name in ["run.gif", "run.png"] {
        sandbox.run(&format!("game --headless --video {name} --save-state filmed")).exits(4);
        let (last, _) = Film::open(&sandbox.path(name)).0.pop().unwrap();
        assert!((0..last.len()).all(|at| last[at] == screenshot.at(at % WIDTH / 2, at / WIDTH * 200 / 480)));
        assert!(fs::read(sandbox.path("plain")).unwrap() == fs::read(sandbox.path("filmed")).unwrap());
    }
}

#[test]
fn a_video_that_cannot_be_made_is_refused_before_the_run_and_replaces_nothing() {
    let sandbox = Sandbox::with(&Program::new().print("ran").exit(0));
    sandbox.write("old.mp4", "old");
    sandbox.run("game --video run.avi").fails(&[".gif", ".mp4"]);
    sandbox.run("game --video no/run.gif").fails(&["no folder"]);
    let output = sandbox.command("game --video old.mp4").env("PATH", "/nowhere").output().unwrap();
    assert_eq!(Outcome::from(output).fails(&["old.mp4", "needs ffmpeg", ".gif"]).stdout, "");
    assert_eq!(
        (sandbox.list(""), sandbox.read("old.mp4")),
        (vec!["game".into(), "old.mp4".into()], "old".into())
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_ends_a_headless_run_with_the_reason() {
    let sandbox = Sandbox::with(&Program::new().idle());
    for name in ["full.gif", "full.png"] {
        std::os::unix::fs::symlink("/dev/full", sandbox.path(name)).unwrap();
        sandbox.run(&format!("game --for 1h --video {name}")).fails(&[name, "No space left"]);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn an_mp4_has_the_pictures_and_the_sound_in_step() {
    let sandbox = three_modes();
    sandbox.run("game --headless --input keys --for 3s --video=-a:b.mp4").exits(0);
    let decode = |options: &str| {
        let mut ffmpeg = sandbox.other_command("ffmpeg");
        ffmpeg.args(["-i", "./-a:b.mp4"]).args(options.split(' ')).output().unwrap().stdout
    };
    let pictures = decode("-vf crop=2:2 -f rawvideo -pix_fmt rgb24 -");
    let middles: Vec<_> = pictures.as_chunks::<3>().0.iter().step_by(4).collect();
    assert_eq!(middles.len(), 181);
    for (frame, colour) in [(55, BLACK), (72, RED), (117, RED), (140, GREEN), (179, GREEN)] {
        assert!((0..3).all(|channel| middles[frame][channel].abs_diff(colour[channel]) < 6), "frame {frame}");
    }
    let sound = decode("-af lowpass=500 -f f64le -");
    let samples: Vec<_> = sound.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
    assert!(samples[..47_000].iter().all(|sample| sample.abs() < 0.01));
    assert!((support::pitch(&samples[58_000..96_000], 48_000.0) - 440.0).abs() < 3.0);
    assert_eq!(sandbox.list(""), ["-a:b.mp4", "game", "keys"]);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_a_whole_video() {
    let sandbox = Sandbox::with(&Program::new().fill_screen([63, 0, 0]).int(0x16, 0x0100).print("up").idle());
    let mut run = Running::start(&mut sandbox.command("game --headless --for 100h --video run.png"));
    run.prints("up");
    run.signal("TERM");
    run.finish().exits(143);
    assert_eq!(Film::open(&sandbox.path("run.png")).0.pop().unwrap().0[WIDTH * 400], RED);
}
