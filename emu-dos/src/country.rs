//! National language support, for the United States and code page 437.

use emu_core::{FarPtr, Memory, Reg, Seg};

use crate::call::{Call, Reply};
use crate::error::DosError;
use crate::guest::GuestMemory;
use crate::tables::COUNTRY_TABLES;
use crate::text::upper;

const UNITED_STATES: u16 = 1;
const CODE_PAGE: u16 = 437;
/// Stands for the current country or code page.
const CURRENT: u16 = 0xFFFF;

const FORMATS: FarPtr = COUNTRY_TABLES;
const FORMATS_SIZE: usize = 34;
const CAPITALS: FarPtr = COUNTRY_TABLES.plus(0x22);
const NAME_CHARACTERS: FarPtr = COUNTRY_TABLES.plus(0xA4);
const LEAD_BYTES: FarPtr = COUNTRY_TABLES.plus(0xBC);
const COLLATION: FarPtr = COUNTRY_TABLES.plus(0xC0);

pub(crate) fn write_tables(memory: &mut dyn Memory, case_map: FarPtr) {
    // Month first; the currency sign; separators of thousands, decimals, dates and times; two decimals.
    memory.write_bytes(FORMATS, b"\0\0$\0\0\0\0,\0.\0-\0:\0\0\x02\0");
    memory.write_far(FORMATS.plus(0x12), case_map);
    memory.write_u8(FORMATS.plus(0x16), b',');
    let mut counted = |at: FarPtr, table: &[u8]| {
        memory.write_u16(at, table.len() as u16);
        memory.write_bytes(at.plus(2), table);
    };
    let capitals: Vec<u8> = (0..=u8::MAX).map(upper).collect();
    counted(CAPITALS, &capitals[0x80..]);
    counted(NAME_CHARACTERS, b"\x01\x00\xFF\x00\x00\x20\x02\x0E.\"/\\[]:|<>+=;,");
    counted(LEAD_BYTES, b"");
    counted(COLLATION, &capitals);
}

fn require(value: u16, only: u16) -> Result<(), DosError> {
    [only, CURRENT].contains(&value).then_some(()).ok_or(DosError::FileNotFound)
}

impl Call<'_> {
    /// Function 38h.
    pub fn country_information(&mut self) -> Reply {
        /// The rest is reserved, and programs for DOS 2 leave no room for it.
        const FILLED: usize = 24;
        match self.r.al() {
            0 => {}
            0xFF => require(self.r.bx(), UNITED_STATES)?,
            country => require(country.into(), UNITED_STATES)?,
        }
        if self.r.dx() != CURRENT {
            let formats: [u8; FILLED] = self.memory.array(FORMATS);
            self.memory.write_bytes(self.ds_dx(), &formats);
            self.r.set_ax(UNITED_STATES);
            self.r.set_bx(UNITED_STATES);
        }
        Ok(())
    }

    /// Function 63h.
    pub fn lead_byte_table(&mut self) -> Reply {
        if self.r.al() == 0 {
            self.r.set_far(Seg::Ds, Reg::Si, LEAD_BYTES.plus(2));
        }
        Ok(())
    }

    /// Function 65h.
    pub fn extended_country_information(&mut self) -> Reply {
        let pointer = |table: FarPtr| [table.offset, table.segment].map(u16::to_le_bytes).concat();
        let body = match self.r.al() {
            0x01 => {
                let header =
                    [FORMATS_SIZE as u16 + 4, UNITED_STATES, CODE_PAGE].map(u16::to_le_bytes).concat();
                [header, self.memory.read_linear(FORMATS, FORMATS_SIZE)].concat()
            }
            0x02 | 0x04 => pointer(CAPITALS),
            0x05 => pointer(NAME_CHARACTERS),
            0x06 => pointer(COLLATION),
            0x07 => pointer(LEAD_BYTES),
            _ => return self.convert_characters(),
        };
        if self.r.cx() < 5 {
            return Err(DosError::InvalidFunction.into());
        }
        require(self.r.bx(), CODE_PAGE)?;
        require(self.r.dx(), UNITED_STATES)?;
        let record: Vec<u8> = [self.r.al()].into_iter().chain(body).take(self.r.cx().into()).collect();
        self.memory.write_bytes(self.r.far(Seg::Es, Reg::Di), &record);
        self.r.set_cx(record.len() as u16);
        Ok(())
    }

    fn convert_characters(&mut self) -> Reply {
        /// Asks for the rules of file names, which are the same.
        const FOR_FILE_NAMES: u8 = 0x80;
        let at = self.ds_dx();
        let mut text = Vec::new();
        match self.r.al() & !FOR_FILE_NAMES {
            0x20 => self.r.set_dl(upper(self.r.dl())),
            0x21 => text = self.memory.read_linear(at, self.r.cx().into()),
            0x22 => text = self.memory.string(at, 0, u16::MAX),
            0x23 => {
                self.r.set_ax(b"NY".iter().position(|&key| key == upper(self.r.dl())).unwrap_or(2) as u16)
            }
            _ => return self.unsupported_subfunction(),
        }
        self.memory.write_linear(at, &text.into_iter().map(upper).collect::<Vec<_>>());
        Ok(())
    }

    /// Function 66h.
    pub fn code_page(&mut self) -> Reply {
        match self.r.al() {
            1 => [Reg::Bx, Reg::Dx].into_iter().for_each(|reg| self.r.set_word(reg, CODE_PAGE)),
            2 => require(self.r.bx(), CODE_PAGE)?,
            _ => return self.unsupported_subfunction(),
        }
        Ok(())
    }
}
