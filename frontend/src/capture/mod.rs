//! The screen and sound as files.

mod screenshot;
mod wav;

pub use screenshot::{ScreenshotFormat, encode_png, save_numbered_screenshot, save_screenshot};
pub use wav::Wav;
