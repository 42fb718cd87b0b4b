//! The board, BIOS and machine profiles of the ibidem PC emulator.
