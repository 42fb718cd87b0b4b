//! Character devices.

use serde::{Deserialize, Serialize};

use crate::call::{Call, Reply};
use crate::console::{END_OF_FILE, Stream};
use crate::fs::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Device {
    Null,
    Console,
    /// Nothing is plugged into the serial and printer ports.
    Serial,
    Printer,
    Clock,
    /// A driver that the machine supplies, which programs open only to see that it is there.
    Added,
}

/// In the order of the driver chain.
pub(crate) const DEVICES: [(&str, Device); 12] = [
    ("NUL", Device::Null),
    ("CON", Device::Console),
    ("AUX", Device::Serial),
    ("PRN", Device::Printer),
    ("CLOCK$", Device::Clock),
    ("COM1", Device::Serial),
    ("LPT1", Device::Printer),
    ("LPT2", Device::Printer),
    ("LPT3", Device::Printer),
    ("COM2", Device::Serial),
    ("COM3", Device::Serial),
    ("COM4", Device::Serial),
];

impl Device {
    pub fn driver_attributes(self) -> u16 {
        const CHARACTER: u16 = 0x8000;
        const IOCTL: u16 = 0x4000;
        const OUTPUT_UNTIL_BUSY: u16 = 0x2000;
        const USES_INT_29H: u16 = 0x10;
        const CLOCK: u16 = 0x08;
        const NULL: u16 = 0x04;
        const STANDARD_INPUT_AND_OUTPUT: u16 = 0x03;
        CHARACTER
            | match self {
                Self::Null => NULL,
                Self::Console => USES_INT_29H | STANDARD_INPUT_AND_OUTPUT,
                Self::Serial => 0,
                Self::Printer => OUTPUT_UNTIL_BUSY,
                Self::Clock => CLOCK,
                Self::Added => IOCTL,
            }
    }
}

impl Call<'_> {
    /// The device that a name stands for, whatever its extension.
    pub fn device_named(&self, name: Name) -> Option<Device> {
        let built_in =
            DEVICES.iter().find(|(base, _)| base.as_bytes() == name.base()).map(|&(_, device)| device);
        built_in.or_else(|| {
            self.dos.added_devices.iter().any(|added| added.base() == name.base()).then_some(Device::Added)
        })
    }

    pub fn read_device(&mut self, device: Device, is_raw: bool, count: usize) -> Reply<Vec<u8>> {
        match device {
            _ if count == 0 => Ok(Vec::new()),
            Device::Console if is_raw => self.read_keyboard(count),
            Device::Console => self.read_cooked(count),
            Device::Clock => {
                let record = self.read_clock_device()?;
                Ok(record.into_iter().take(count).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Returns how many bytes the device took.
    pub fn write_device(
        &mut self,
        device: Device,
        is_raw: bool,
        bytes: &[u8],
        stream: Stream,
    ) -> Reply<usize> {
        match device {
            Device::Console if is_raw => self.display(bytes, stream, false),
            Device::Console => {
                let text = bytes.split(|&byte| byte == END_OF_FILE).next().unwrap_or_default();
                self.display(text, stream, true);
                return Ok(text.len());
            }
            Device::Clock => self.write_clock_device(bytes)?,
            _ => {}
        }
        Ok(bytes.len())
    }
}
