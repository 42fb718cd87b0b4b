//! Environment blocks.

use emu_core::{FarPtr, Memory};

use crate::error::DosError;
use crate::guest::GuestMemory;

const MAX_SIZE: u16 = 0x8000;

/// `NAME=value` strings, in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Environment(pub Vec<Vec<u8>>);

impl Environment {
    /// Segment 0 stands for an empty environment.
    pub fn read(memory: &mut dyn Memory, segment: u16) -> Result<Self, DosError> {
        let (mut strings, mut offset) = (Vec::new(), 0);
        while offset < MAX_SIZE {
            let string = memory.string(FarPtr::new(segment, offset), 0, MAX_SIZE - offset);
            if string.is_empty() || segment == 0 {
                return Ok(Self(strings));
            }
            offset += string.len() as u16 + 1;
            strings.push(string);
        }
        Err(DosError::BadEnvironment)
    }

    /// `name` is in capitals.
    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.0.iter().find_map(|string| value_of(string, name))
    }

    /// An empty value removes the variable.
    pub fn set(&mut self, name: &[u8], value: &[u8]) {
        self.0.retain(|string| value_of(string, name).is_none());
        if !value.is_empty() {
            self.0.push([name, b"=", value].concat());
        }
    }

    /// Ends in two zeros, even when it is empty.
    pub fn to_bytes(&self) -> Vec<u8> {
        [self.0.join(&0), vec![0, 0]].concat()
    }

    /// As a program gets it: followed by a count of one and the program's path.
    pub fn for_program(&self, path: &[u8]) -> Vec<u8> {
        [&self.to_bytes()[..], &[1, 0], path, &[0]].concat()
    }
}

fn value_of<'a>(string: &'a [u8], name: &[u8]) -> Option<&'a [u8]> {
    string.strip_prefix(name)?.strip_prefix(b"=")
}
