//! The symbols, history, debugger and comparer of the ibidem PC emulator.

pub mod symbols;
