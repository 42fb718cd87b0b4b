//! Memory beyond the first megabyte: extended memory with its XMS driver, and an EMS board with its own.

pub mod ems;
pub mod expanded;
pub mod extended;
mod pages;
pub mod xms;

pub use pages::Pages;
