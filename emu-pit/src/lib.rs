//! The 8254 timer and the speaker of the ibidem PC emulator.
