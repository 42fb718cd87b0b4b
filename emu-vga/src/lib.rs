//! The display adapters of the ibidem PC emulator.
