//! The screen as a PNG or as text.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use emu_vga::{Adapter, Picture};

use crate::files::data_folder;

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

/// Saves under the first free number, among the user's data and so never in a game's folder.
pub fn save_numbered_screenshot(video: &Adapter, title: &str) -> Result<PathBuf> {
    let folder = data_folder().map(|data| data.join("screenshots"));
    let folder = folder.filter(|folder| fs::create_dir_all(folder).is_ok()).unwrap_or_else(env::temp_dir);
    let stem = title.split('.').next().unwrap_or(title).to_lowercase();
    let mut paths = (1..).map(|number: u32| folder.join(format!("{stem}-{number:03}.png")));
    let path = paths.find(|path| path.symlink_metadata().is_err()).context("there is no free name")?;
    save_screenshot(video, &path).map(|()| path)
}
