//! Function 44h, and the other calls that ask about a device or drive.

use crate::call::{Call, Reply};
use crate::devices::Device;
use crate::error::DosError;
use crate::handles::{RAW, Target};

const READY: u8 = 0xFF;

impl Call<'_> {
    pub fn ioctl(&mut self) -> Reply {
        const FIXED: u16 = 1;
        /// A local drive whose driver has generic IOCTL, removable-media calls and 32-bit sectors.
        const BLOCK_DRIVER_ATTRIBUTES: u16 = 0x0842;
        let (handle, drive) = (self.r.bx(), self.r.bl());
        match self.r.al() {
            0x00 => {
                let information = self.file(handle)?.device_information();
                self.r.set_ax(information);
                self.r.set_dx(information);
            }
            0x01 => self.set_device_information(handle, self.r.dx())?,
            0x06 => self.input_is_ready(handle).map(|ready| self.r.set_al(if ready { READY } else { 0 }))?,
            0x07 => self.file(handle).map(drop).map(|()| self.r.set_al(READY))?,
            0x08 => self.numbered_drive(drive).map(|_| self.r.set_ax(FIXED))?,
            0x09 => self.numbered_drive(drive).map(|_| self.r.set_dx(BLOCK_DRIVER_ATTRIBUTES))?,
            // Here the top bit would mean a remote file.
            0x0A => {
                self.file(handle).map(|file| file.device_information() & 0xFF).map(|dx| self.r.set_dx(dx))?
            }
            // The number of retries after a sharing violation, of which there are none.
            0x0B => {}
            0x0E | 0x0F => self.numbered_drive(drive).map(|_| self.r.set_al(0))?,
            // No driver takes control strings or has code pages, and each says so.
            0x02 | 0x03 | 0x0C | 0x10 => self.file(handle).and(Err(DosError::InvalidFunction))?,
            0x04 | 0x05 | 0x11 => self.numbered_drive(drive).and(Err(DosError::InvalidFunction))?,
            _ => return self.unsupported_subfunction(),
        }
        Ok(())
    }

    fn set_device_information(&mut self, handle: u16, information: u16) -> Result<(), DosError> {
        match self.file(handle)?.target {
            _ if information > 0xFF => Err(DosError::InvalidData),
            Target::Device(..) => self.update(handle, |file| file.is_raw = information & RAW != 0),
            _ => Err(DosError::InvalidFunction),
        }
    }

    fn input_is_ready(&mut self, handle: u16) -> Reply<bool> {
        match self.file(handle)?.target {
            Target::Device(Device::Console, _) => Ok(self.poll_keyboard(false)?.is_some()),
            Target::Device(device, _) => Ok(matches!(device, Device::Clock | Device::Added)),
            _ => Ok(self.peek_file(handle).is_some()),
        }
    }

    /// Function 69h: the drive's serial number, label and file system.
    pub fn media_id(&mut self) -> Reply {
        let drive = self.numbered_drive(self.r.bl())?;
        if self.r.al() != 0 {
            return Err(DosError::AccessDenied.into());
        }
        self.memory.write_bytes(
            self.ds_dx(),
            &[&[0, 0, drive, 0x1B, 0x94, 0x19][..], b"NO NAME    FAT16   "].concat(),
        );
        Ok(())
    }
}
