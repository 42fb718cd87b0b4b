//! The symbols, history, debugger and comparer of the ibidem PC emulator.

pub mod calls;
pub mod code;
pub mod compare;
pub mod coverage;
pub mod debugger;
pub mod history;
pub mod provenance;
mod services;
pub mod symbols;
