//! How long services take. These are estimates for MS-DOS 5 with a cached hard disk, not measurements.

use emu_core::Time;

/// Saving the registers, switching stacks and dispatching, in clocks of a 386.
pub const CALL: u32 = 200;
/// A status request to the console driver.
pub const KEY_POLL: u32 = 400;
/// One character through DOS's cooked output, before INT 29h.
pub const CHARACTER: u32 = 150;
/// Parsing a path and scanning its directory.
pub const PATH: u32 = 4000;
/// Finding the cluster and buffer for a read or write.
pub const TRANSFER: u32 = 1000;
/// Parsing and running one line of a batch file.
pub const COMMAND: u32 = 20_000;
/// Each byte to or from the disk: 2 MB a second, about what an IDE disk on the AT bus can give. Some
/// programs count on timer ticks passing while they load.
pub const DISK_BYTE: Time = Time::from_nanos(500);
