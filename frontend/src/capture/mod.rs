//! The screen and sound as files.

mod screenshot;
mod video;
mod wav;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::files::data_folder;
pub use screenshot::{ScreenshotFormat, encode_png, save_numbered_screenshot, save_screenshot};
pub use video::{VideoFormat, Videos};
pub use wav::Wav;

/// The first free number in `folder`, among the user's data and so never in a game's folder.
fn numbered_path(folder: &str, title: &str, extension: &str) -> Result<PathBuf> {
    let folder = data_folder().map(|data| data.join(folder));
    let folder = folder.filter(|folder| fs::create_dir_all(folder).is_ok()).unwrap_or_else(env::temp_dir);
    let stem = title.split('.').next().unwrap_or(title).to_lowercase();
    let mut paths = (1..).map(|number: u32| folder.join(format!("{stem}-{number:03}.{extension}")));
    paths.find(|path| path.symlink_metadata().is_err()).context("there is no free name")
}
