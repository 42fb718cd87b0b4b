//! Symbols read from small tables and maps that the tests build.
#![cfg(test)]

mod map;
mod table;
mod turbo;
