//! The host's sound card.

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, bail};
use cpal::SupportedBufferSize;
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, Device, FromSample, SampleFormat, SizedSample, Stream, StreamConfig};
use emu_pit::SAMPLE_RATE;
use rtrb::{Consumer, Producer, RingBuffer};

use super::resampler::Resampler;

/// The card is asked for a buffer this many times a second.
const BUFFERS_PER_SECOND: u32 = 100;

pub struct Sound {
    queue: Producer<i16>,
    /// Dropping the sender tells the thread that owns the stream to close it.
    player: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Sound {
    /// Opens the card on another thread, since that can take longer than the rest of starting up.
    pub fn open() -> Self {
        let (queue, samples) = RingBuffer::new(SAMPLE_RATE as usize / 4);
        let (close, closed) = mpsc::channel();
        let player = thread::spawn(move || {
            // ALSA would print a page about a missing card. This collects it instead.
            #[cfg(target_os = "linux")]
            let _messages = alsa::Output::local_error_handler();
            match open_stream(samples) {
                Ok(_stream) => closed.recv().unwrap_or_default(),
                Err(error) => tracing::debug!("playing silently: {error:#}"),
            }
        });
        Self { queue, player: Some((close, player)) }
    }

    /// Never waits: what the card has no room for is dropped.
    pub fn play(&mut self, samples: &[i16]) {
        if let Ok(room) = self.queue.write_chunk_uninit(samples.len()) {
            room.fill_from_iter(samples.iter().copied());
        }
    }
}

impl Drop for Sound {
    fn drop(&mut self) {
        if let Some((close, player)) = self.player.take() {
            drop(close);
            player.join().unwrap_or_default();
        }
    }
}

fn open_stream(samples: Consumer<i16>) -> Result<Stream> {
    let device = cpal::default_host().default_output_device().context("there is no sound card")?;
    let supported = device.default_output_config()?;
    let mut config = supported.config();
    if let SupportedBufferSize::Range { min, max } = *supported.buffer_size() {
        config.buffer_size = BufferSize::Fixed((config.sample_rate / BUFFERS_PER_SECOND).max(min).min(max));
    }
    let resampler = Resampler::new(samples, SAMPLE_RATE, config.sample_rate);
    let stream = match supported.sample_format() {
        SampleFormat::F32 => build::<f32>(&device, config, resampler),
        SampleFormat::F64 => build::<f64>(&device, config, resampler),
        SampleFormat::I16 => build::<i16>(&device, config, resampler),
        SampleFormat::I24 => build::<cpal::I24>(&device, config, resampler),
        SampleFormat::I32 => build::<i32>(&device, config, resampler),
        SampleFormat::U8 => build::<u8>(&device, config, resampler),
        SampleFormat::U16 => build::<u16>(&device, config, resampler),
        format => bail!("the sound card wants {format} samples"),
    }?;
    stream.play()?;
    Ok(stream)
}

fn build<T>(device: &Device, config: StreamConfig, mut resampler: Resampler) -> Result<Stream>
where
    T: SizedSample + FromSample<f32>,
{
    let channels = usize::from(config.channels.max(1));
    let fill = move |buffer: &mut [T], _: &_| {
        let frames = buffer.chunks_exact_mut(channels);
        let samples = resampler.take(frames.len());
        frames.zip(samples).for_each(|(frame, sample)| frame.fill(T::from_sample(sample)));
    };
    Ok(device.build_output_stream(config, fill, |error| tracing::debug!("sound: {error}"), None)?)
}
