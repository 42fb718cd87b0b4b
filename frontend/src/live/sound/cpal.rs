//! The sound card of macOS and Windows.

use std::sync::mpsc::Receiver;

use anyhow::{Context, Result, bail};
use cpal::SupportedBufferSize;
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, Device, FromSample, SampleFormat, SizedSample, Stream, StreamConfig};
use emu_pit::SAMPLE_RATE;
use rtrb::Consumer;

use super::BUFFERS_PER_SECOND;
use super::resampler::Resampler;

/// Plays `samples` until the sender of `closed` is dropped.
pub fn play(samples: Consumer<i16>, closed: &Receiver<()>) -> Result<()> {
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
    closed.recv().unwrap_or_default();
    Ok(())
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
