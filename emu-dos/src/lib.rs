//! The DOS of the ibidem PC emulator.
