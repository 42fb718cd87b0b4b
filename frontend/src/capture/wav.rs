//! The sound as a WAV file.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use emu_pit::SAMPLE_RATE;
use hound::{SampleFormat, WavSpec, WavWriter};

/// The format counts bytes in 32 bits.
const MOST_HOURS: usize = 12;

pub struct Wav {
    writer: WavWriter<BufWriter<File>>,
    path: PathBuf,
}

impl Wav {
    pub fn create(path: &Path) -> Result<Self> {
        let spec = WavSpec {
            channels: 1,
            sample_rate: SAMPLE_RATE,
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };
        Ok(Self { writer: WavWriter::create(path, spec).with_context(|| failed(path))?, path: path.into() })
    }

    pub fn write(&mut self, samples: &[i16]) -> Result<()> {
        let fits = self.writer.len() as usize + samples.len() <= MOST_HOURS * 3600 * SAMPLE_RATE as usize;
        ensure!(fits, "{}: a WAV file holds at most {MOST_HOURS} hours", failed(&self.path));
        let mut block = self.writer.get_i16_writer(samples.len() as u32);
        samples.iter().for_each(|&sample| block.write_sample(sample));
        block.flush().with_context(|| failed(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        self.writer.finalize().with_context(|| failed(&self.path))
    }
}

fn failed(path: &Path) -> String {
    format!("cannot write the sound to {}", path.display())
}
