//! The `ibidem` command.

fn main() {}
