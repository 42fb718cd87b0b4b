//! The board and the BIOS, as guest code finds them.

#![allow(clippy::unwrap_used)]

mod adlib;
mod dos;
mod idle;
mod keyboard;
mod memory;
mod mouse;
mod notices;
mod pc;
mod system;
mod targets;
mod timing;
mod video;
mod waits;
