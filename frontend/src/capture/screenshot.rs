//! The screen as a PNG or as text.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use emu_vga::{Adapter, Picture};

use super::numbered_path;

#[derive(Clone, Copy)]
pub enum ScreenshotFormat {
    Png,
    Text,
}

impl ScreenshotFormat {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => Ok(Self::Png),
            Some("txt") => Ok(Self::Text),
            _ => bail!("a screenshot's name must end in .png or .txt"),
        }
    }
}

pub fn encode_png(picture: &Picture) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width.try_into()?, picture.height.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&picture.rgb())?;
    writer.finish()?;
    Ok(bytes)
}

pub fn save_screenshot(video: &Adapter, path: &Path) -> Result<()> {
    let save = || -> Result<()> {
        let bytes = match ScreenshotFormat::of(path)? {
            ScreenshotFormat::Png => encode_png(&video.picture())?,
            ScreenshotFormat::Text => {
                video.text_screen().context("the screen is in a graphics mode; use .png")?.to_string().into()
            }
        };
        Ok(fs::write(path, bytes)?)
    };
    save().with_context(|| format!("cannot save the screenshot {}", path.display()))
}

pub fn save_numbered_screenshot(video: &Adapter, title: &str) -> Result<PathBuf> {
    let path = numbered_path("screenshots", title, "png")?;
    save_screenshot(video, &path).map(|()| path)
}
