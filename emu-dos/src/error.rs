//! DOS's error codes.

use thiserror::Error;

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub(crate) enum DosError {
    #[error("Invalid function")]
    InvalidFunction = 0x01,
    #[error("File not found")]
    FileNotFound = 0x02,
    #[error("Path not found")]
    PathNotFound = 0x03,
    #[error("Too many open files")]
    TooManyOpenFiles = 0x04,
    #[error("Access denied")]
    AccessDenied = 0x05,
    #[error("Invalid handle")]
    InvalidHandle = 0x06,
    #[error("Memory control blocks destroyed")]
    ArenaTrashed = 0x07,
    #[error("Insufficient memory")]
    InsufficientMemory = 0x08,
    #[error("Invalid memory block address")]
    InvalidBlock = 0x09,
    #[error("Invalid environment")]
    BadEnvironment = 0x0A,
    #[error("Invalid format")]
    BadFormat = 0x0B,
    #[error("Invalid access code")]
    InvalidAccess = 0x0C,
    #[error("Invalid data")]
    InvalidData = 0x0D,
    #[error("Invalid drive specification")]
    InvalidDrive = 0x0F,
    #[error("Attempt to remove current directory")]
    CurrentDirectory = 0x10,
    #[error("Not same device")]
    NotSameDevice = 0x11,
    #[error("No more files")]
    NoMoreFiles = 0x12,
    #[error("File exists")]
    FileExists = 0x50,
}

use DosError::*;

impl DosError {
    pub fn from_code(code: u16) -> Option<Self> {
        #[rustfmt::skip]
        const ALL: [DosError; 18] = [
            InvalidFunction, FileNotFound, PathNotFound, TooManyOpenFiles, AccessDenied, InvalidHandle,
            ArenaTrashed, InsufficientMemory, InvalidBlock, BadEnvironment, BadFormat, InvalidAccess,
            InvalidData, InvalidDrive, CurrentDirectory, NotSameDevice, NoMoreFiles, FileExists,
        ];
        ALL.into_iter().find(|&error| error as u16 == code)
    }

    /// The class, suggested action and locus that function 59h gives.
    pub fn class_action_locus(self) -> [u8; 3] {
        const OUT_OF_RESOURCE: u8 = 1;
        const AUTHORIZATION: u8 = 3;
        const APPLICATION: u8 = 7;
        const NOT_FOUND: u8 = 8;
        const BAD_FORMAT: u8 = 9;
        const EXISTS: u8 = 12;
        const UNCLASSIFIED: u8 = 13;
        const ASK_USER: u8 = 3;
        const ABORT: u8 = 4;
        const PANIC: u8 = 5;
        const UNKNOWN: u8 = 1;
        const DISK: u8 = 2;
        const MEMORY: u8 = 5;
        match self {
            InvalidFunction | InvalidHandle | InvalidAccess => [APPLICATION, ABORT, UNKNOWN],
            FileNotFound | PathNotFound | InvalidDrive | NoMoreFiles => [NOT_FOUND, ASK_USER, DISK],
            TooManyOpenFiles => [OUT_OF_RESOURCE, ABORT, UNKNOWN],
            AccessDenied | CurrentDirectory => [AUTHORIZATION, ASK_USER, DISK],
            ArenaTrashed => [APPLICATION, PANIC, MEMORY],
            InsufficientMemory => [OUT_OF_RESOURCE, ABORT, MEMORY],
            InvalidBlock | BadEnvironment => [APPLICATION, ABORT, MEMORY],
            BadFormat => [BAD_FORMAT, ASK_USER, UNKNOWN],
            InvalidData => [BAD_FORMAT, ABORT, UNKNOWN],
            NotSameDevice => [UNCLASSIFIED, ASK_USER, DISK],
            FileExists => [EXISTS, ASK_USER, DISK],
        }
    }
}
