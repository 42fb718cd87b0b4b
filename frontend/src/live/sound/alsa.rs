//! Linux's sound card. ALSA is loaded when it is wanted, because the crates that link it cannot be built
//! without its headers, and make a binary that does not start without the library.
#![expect(unsafe_code, reason = "calls into a C library")]

use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::mpsc::{Receiver, TryRecvError};

use anyhow::{Result, ensure};
use emu_pit::SAMPLE_RATE;
use libloading::Library;
use rtrb::Consumer;

use super::BUFFERS_PER_SECOND;
use super::resampler::Resampler;

const SND_PCM_STREAM_PLAYBACK: c_int = 0;
const SND_PCM_FORMAT_S16: c_int = if cfg!(target_endian = "little") { 2 } else { 3 };
const SND_PCM_ACCESS_RW_INTERLEAVED: c_int = 3;
/// The card's buffer, in microseconds.
const LATENCY: c_uint = 30_000;

type Pcm = *mut c_void;
type ErrorHandler = extern "C" fn(*const c_char, c_int, *const c_char, c_int, *const c_char, *mut c_void);
type SetErrorHandler = unsafe extern "C" fn(ErrorHandler) -> Option<ErrorHandler>;
type Open = unsafe extern "C" fn(*mut Pcm, *const c_char, c_int, c_int) -> c_int;
type SetParams = unsafe extern "C" fn(Pcm, c_int, c_int, c_uint, c_uint, c_int, c_uint) -> c_int;
type Write = unsafe extern "C" fn(Pcm, *const i16, c_ulong) -> c_long;
type Recover = unsafe extern "C" fn(Pcm, c_int, c_int) -> c_int;
type Close = unsafe extern "C" fn(Pcm) -> c_int;

/// ALSA would print a page about a missing card.
extern "C" fn ignore(
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: *mut c_void,
) {
}

/// Plays `samples` until the sender of `closed` is dropped.
pub fn play(samples: Consumer<i16>, closed: &Receiver<()>) -> Result<()> {
    let mut resampler = Resampler::new(samples, SAMPLE_RATE, SAMPLE_RATE);
    // SAFETY: the types are those of <alsa/pcm.h> and <alsa/error.h>, and the library is never unloaded.
    // `pcm` is used only by this thread, after it has opened and until it is closed. Each write is of
    // `buffer`'s own length, in the frames of one 16-bit sample that were asked for.
    unsafe {
        let alsa = ManuallyDrop::new(Library::new("libasound.so.2")?);
        let set_params = alsa.get::<SetParams>(b"snd_pcm_set_params")?;
        let write = alsa.get::<Write>(b"snd_pcm_writei")?;
        let recover = alsa.get::<Recover>(b"snd_pcm_recover")?;
        let close = alsa.get::<Close>(b"snd_pcm_close")?;
        alsa.get::<SetErrorHandler>(b"snd_lib_error_set_local")?(ignore);
        let mut pcm = ptr::null_mut();
        let opened =
            alsa.get::<Open>(b"snd_pcm_open")?(&mut pcm, c"default".as_ptr(), SND_PCM_STREAM_PLAYBACK, 0);
        ensure!(opened >= 0, "there is no sound card (ALSA's error {opened})");
        let mut status =
            set_params(pcm, SND_PCM_FORMAT_S16, SND_PCM_ACCESS_RW_INTERLEAVED, 1, SAMPLE_RATE, 1, LATENCY);
        while status >= 0 && closed.try_recv() == Err(TryRecvError::Empty) {
            let levels = resampler.take((SAMPLE_RATE / BUFFERS_PER_SECOND) as usize);
            let buffer: Vec<i16> = levels.map(|level| (level * f32::from(i16::MAX)) as i16).collect();
            let written = write(pcm, buffer.as_ptr(), buffer.len() as c_ulong);
            if written < 0 {
                status = recover(pcm, written as c_int, 1);
            }
        }
        close(pcm);
        ensure!(status >= 0, "the sound card failed (ALSA's error {status})");
    }
    Ok(())
}
