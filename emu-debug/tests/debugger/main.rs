//! History, call stacks and the debugger, on small guest programs and on the demo.
#![cfg(test)]

mod compare;
mod guest;
mod history;
mod points;
mod session;
mod source;
mod stacks;
#[path = "../symbols/table.rs"]
pub mod table;
mod travel;
