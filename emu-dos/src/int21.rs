//! INT 21h, by AH. The work happens elsewhere.

use emu_core::{FarPtr, Flags, Reg, Seg};

use crate::arena::{Arena, Refusal};
use crate::call::{Call, Reply, Stop};
use crate::console::END_OF_FILE;
use crate::cost;
use crate::error::DosError;
use crate::fs::{Attributes, DosPath, Timestamp};
use crate::guest::GuestMemory;
use crate::handles::{Mode, STANDARD_AUXILIARY, STANDARD_PRINTER};
use crate::process::Ending;
use crate::psp::{DOS_VERSION, Psp};
use crate::rom::Stub;
use crate::tables::{
    BREAK_FLAG, CURRENT_DRIVE, CURRENT_PSP, DRIVE_COUNT, DTA, ERROR_ACTION, ERROR_CLASS, ERROR_CODE,
    ERROR_LOCUS, IN_DOS, LIST_OF_LISTS, RETURN_CODE, SWAPPABLE_AREA, SWAPPABLE_AREA_SIZE,
};

/// AL after a function that has no carry flag to fail with.
const FAILED: u8 = 0xFF;

/// Whether a function fails by setting carry, with a code in AX.
pub(crate) fn answers_in_carry(function: u8) -> bool {
    matches!(function, 0x38..=0x4B | 0x4E | 0x4F | 0x56..=0x58 | 0x5A..=0x60 | 0x63 | 0x65..=0x6A | 0x6C)
}

impl Call<'_> {
    pub fn int21(&mut self) -> Reply {
        let function = self.r.ah();
        if self.answer.is_none() {
            self.outcome.clocks += cost::CALL;
        }
        let is_safe_at_any_time = matches!(function, 0x00..=0x0C | 0x33 | 0x50 | 0x51 | 0x59 | 0x62);
        if !is_safe_at_any_time && self.memory.read_u8(BREAK_FLAG) != 0 {
            self.check_break()?;
        }
        match function {
            0x01..=0x0B | 0x0F..=0x17 | 0x1B | 0x1C | 0x1F | 0x21..=0x24 | 0x27..=0x29 | 0x32 => {
                self.answer_in_al(function)
            }
            _ if answers_in_carry(function) => self.answer_in_carry(function),
            _ => self.system_function(function),
        }
    }

    /// Function 0Ch goes on to the input function in AL.
    pub fn int21_after_flush(&mut self) -> Reply {
        match self.r.al() {
            function @ (0x01 | 0x06..=0x08 | 0x0A) => return self.answer_in_al(function),
            _ => self.r.set_al(0),
        }
        Ok(())
    }

    /// The functions that DOS 1 took from CP/M.
    fn answer_in_al(&mut self, function: u8) -> Reply {
        let (dl, ds_dx, al) = (self.r.dl(), self.ds_dx(), self.r.al());
        let reply = match function {
            0x01 => self.read_and_echo(),
            0x02 => self.write_character(dl),
            0x03 => self.read_handle(STANDARD_AUXILIARY, 1).map(|mut read| read.pop().unwrap_or(END_OF_FILE)),
            0x04 => self.write_handle(STANDARD_AUXILIARY, &[dl]).map(|_| dl),
            0x05 => self.write_handle(STANDARD_PRINTER, &[dl]).map(|_| dl),
            0x06 => self.direct_console(),
            0x07 => self.read_character(),
            0x08 => self.read_character_or_break(),
            0x09 => self.write_string(ds_dx),
            0x0A => self.buffered_input(ds_dx).map(|()| al),
            0x0B => self.input_status(),
            0x1B => self.allocation_information(0).map_err(Stop::from),
            0x1C => self.allocation_information(dl).map_err(Stop::from),
            0x1F => self.drive_parameters(0).map_err(Stop::from),
            0x32 => self.drive_parameters(dl).map_err(Stop::from),
            _ => self.fcb_function(function),
        };
        let al = self.settle(reply)?.unwrap_or(FAILED);
        self.r.set_al(al);
        Ok(())
    }

    /// Keeps an error for function 59h, and passes a need on.
    fn settle<T>(&mut self, reply: Reply<T>) -> Reply<Result<T, DosError>> {
        match reply {
            Ok(value) => Ok(Ok(value)),
            Err(Stop::Error(error)) => {
                self.record_error(error);
                Ok(Err(error))
            }
            Err(need) => Err(need),
        }
    }

    /// The functions that cannot fail.
    fn system_function(&mut self, function: u8) -> Reply {
        let (al, dl, ds_dx) = (self.r.al(), self.r.dl(), self.ds_dx());
        match function {
            0x00 => self.abort(),
            0x0C => self.flush_and_read()?,
            0x0D => self.commit_unopened(),
            0x0E => {
                self.select_drive(dl);
                self.r.set_al(DRIVE_COUNT);
            }
            0x19 => self.r.set_al(self.memory.read_u8(CURRENT_DRIVE)),
            0x1A => self.memory.write_far(DTA, ds_dx),
            0x25 => self.memory.write_far(FarPtr::vector(al), ds_dx),
            0x26 => self.copy_psp(Psp(self.r.dx())),
            0x2A => self.get_date()?,
            0x2B => self.set_date()?,
            0x2C => self.get_time()?,
            0x2D => self.set_time()?,
            0x2E => self.dos.verify = al & 1 != 0,
            0x2F => self.r.set_far(Seg::Es, Reg::Bx, self.memory.read_far(DTA)),
            0x30 => self.get_version(),
            0x31 => self.stay_resident(al, self.r.dx()),
            0x33 => self.system_values(),
            0x34 => self.r.set_far(Seg::Es, Reg::Bx, IN_DOS),
            0x35 => self.r.set_far(Seg::Es, Reg::Bx, self.memory.read_far(FarPtr::vector(al))),
            0x36 => self.free_space(dl),
            0x37 => self.switch_character(),
            0x4C => self.terminate(al, Ending::Normal),
            0x4D => {
                let code = self.take_return_code();
                self.r.set_ax(code);
                self.return_flag(Flags::CF, false);
            }
            0x50 => self.memory.write_u16(CURRENT_PSP, self.r.bx()),
            0x51 | 0x62 => self.r.set_bx(self.memory.read_u16(CURRENT_PSP)),
            0x52 => self.r.set_far(Seg::Es, Reg::Bx, LIST_OF_LISTS),
            0x54 => self.r.set_al(self.dos.verify.into()),
            0x55 => self.begin_child(Psp(self.r.dx()), self.r.si()),
            0x59 => self.get_extended_error(),
            // These do nothing in MS-DOS either.
            0x18 | 0x1D | 0x1E | 0x20 | 0x61 | 0x64 | 0x6B => self.r.set_al(0),
            _ => {
                self.report_unsupported(format!("INT 21h AH={function:02X}h"));
                self.r.set_al(0);
            }
        }
        Ok(())
    }

    fn answer_in_carry(&mut self, function: u8) -> Reply {
        let reply = self.handle_function(function);
        let result = self.settle(reply)?;
        if let Err(error) = result {
            self.r.set_ax(error as u16);
        }
        // After EXEC the stack is the child's.
        if self.next == Some(Stub::Iret) {
            self.return_flag(Flags::CF, result.is_err());
        }
        Ok(())
    }

    fn handle_function(&mut self, function: u8) -> Reply {
        let r = *self.r;
        let (ds_dx, ds_si, es_di) = (self.ds_dx(), r.far(Seg::Ds, Reg::Si), r.far(Seg::Es, Reg::Di));
        let (handle, attributes) = (r.bx(), Attributes::from_bits_retain(r.cl()));
        let ax = match (function, r.al()) {
            (0x39..=0x3B, _) => {
                let text = self.memory.asciiz(ds_dx);
                match function {
                    0x39 => self.make_directory(&text)?,
                    0x3A => self.remove_directory(&text)?,
                    _ => self.change_directory(&text)?,
                }
                r.ax()
            }
            (0x3C, _) => {
                self.path_at(ds_dx).and_then(|path| self.create(path, attributes, Mode::READ_WRITE))?
            }
            (0x3D, mode) => self.path_at(ds_dx).and_then(|path| self.open(path, Mode(mode)))?,
            (0x3F, _) => self.read(handle, ds_dx, r.cx())?,
            (0x40, _) => self.write(handle, ds_dx, r.cx())?,
            (0x42, origin) => {
                let position = self.seek(handle, origin, u32::from(r.cx()) << 16 | u32::from(r.dx()))?;
                self.r.set_dx((position >> 16) as u16);
                position as u16
            }
            (0x43, 0) => {
                let attributes = self.path_at(ds_dx).and_then(|path| self.attributes(&path))?.bits().into();
                self.r.set_cx(attributes);
                attributes
            }
            (0x45, _) => self.duplicate(handle)?,
            (0x47, _) => self.get_current_directory(r.dl(), ds_si).map(|()| 0x0100)?,
            (0x48, _) => {
                let (owner, strategy) = (self.psp(), self.dos.allocation_strategy);
                Arena(self.memory)
                    .allocate(r.bx(), owner, strategy)
                    .map_err(|refusal| self.refuse(refusal))?
            }
            (0x4A, _) => self.resize_block(r.es(), r.bx()).map(|()| r.es())?,
            (0x4E, _) => self.find_first(ds_dx, attributes).map(|()| 0)?,
            (0x4F, _) => self.find_next().map(|()| 0)?,
            (0x58, 0) => self.dos.allocation_strategy.into(),
            // Upper memory is not linked, and cannot be.
            (0x58, 2) => r.ax() & 0xFF00,
            (0x5A, _) => self.create_temporary(ds_dx, attributes)?,
            (0x5B, _) => self.path_at(ds_dx).and_then(|path| self.create_new(path, attributes))?,
            (0x6C, _) => {
                let path = self.path_at(ds_si)?;
                let (handle, action) = self.open_or_create(path, Mode(r.bl()), attributes, r.dl())?;
                self.r.set_cx(action);
                handle
            }
            _ => return self.handle_procedure(function, ds_dx, es_di),
        };
        self.r.set_ax(ax);
        Ok(())
    }

    /// The rest of them, which have no one result for AX.
    fn handle_procedure(&mut self, function: u8, ds_dx: FarPtr, es_di: FarPtr) -> Reply {
        let r = *self.r;
        let (handle, attributes) = (r.bx(), Attributes::from_bits_retain(r.cl()));
        match (function, r.al()) {
            (0x38, _) => self.country_information()?,
            (0x3E, _) => self.close(handle)?,
            (0x41, _) => self.path_at(ds_dx).and_then(|path| self.delete(&path))?,
            (0x43, 1) => self.path_at(ds_dx).and_then(|path| self.set_attributes(&path, attributes))?,
            (0x44, _) => self.ioctl()?,
            (0x46, _) => self.redirect(handle, r.cx())?,
            (0x49, _) => Arena(self.memory).free(r.es())?,
            (0x4B, _) => self.exec()?,
            (0x56, _) => {
                let (from, to) = (self.path_at(ds_dx)?, self.path_at(es_di)?);
                self.rename(&from, &to)?;
            }
            (0x57, 0) => {
                let Timestamp { date, time } = self.file_time(handle)?;
                self.r.set_cx(time);
                self.r.set_dx(date);
            }
            (0x57, 1) => self.set_file_time(handle, Timestamp { date: r.dx(), time: r.cx() })?,
            (0x58, 1) => self.dos.allocation_strategy = r.bl(),
            (0x5D, 6) => {
                self.r.set_far(Seg::Ds, Reg::Si, SWAPPABLE_AREA);
                self.r.set_cx(SWAPPABLE_AREA_SIZE);
                self.r.set_dx(SWAPPABLE_AREA_SIZE);
            }
            (0x5D, 0x0A) => self.set_extended_error(ds_dx),
            // The machine has no network name.
            (0x5E, 0) => self.r.set_ch(0),
            // What MS-DOS answers with no upper memory, SHARE or network.
            (0x58, 3) | (0x5C | 0x5E | 0x5F, _) => return Err(DosError::InvalidFunction.into()),
            (0x60, _) => self.true_name(r.far(Seg::Ds, Reg::Si), es_di)?,
            (0x63, _) => self.lead_byte_table()?,
            (0x65, _) => self.extended_country_information()?,
            (0x66, _) => self.code_page()?,
            (0x67, _) => self.set_handle_count(r.bx())?,
            (0x68 | 0x6A, _) => self.commit(handle)?,
            (0x69, _) => self.media_id()?,
            _ => self.unsupported_subfunction()?,
        }
        Ok(())
    }

    /// Puts the most that could be had in BX.
    fn refuse(&mut self, Refusal(error, largest): Refusal) -> DosError {
        self.r.set_bx(largest.unwrap_or(self.r.bx()));
        error
    }

    /// The block passes to the current process, which is how programs claim one that they have freed.
    fn resize_block(&mut self, segment: u16, paragraphs: u16) -> Result<(), DosError> {
        Arena(self.memory).resize(segment, paragraphs).map_err(|refusal| self.refuse(refusal))?;
        let owner = self.psp();
        Arena(self.memory).set_owner(segment, owner)
    }

    fn get_version(&mut self) {
        const MICROSOFT: u16 = 0xFF00;
        self.r.set_bx(if self.r.al() == 1 { 0 } else { MICROSOFT });
        self.r.set_cx(0);
        // SETVER and its kin change the version through the PSP, but a PSP that a program made has none.
        let psp = Psp(self.psp());
        let version = self.memory.read_u16(psp.version());
        self.r.set_ax(if matches!(version as u8, 2..=9) { version } else { DOS_VERSION });
    }

    /// Function 33h.
    fn system_values(&mut self) {
        let (old, new) = (self.memory.read_u8(BREAK_FLAG), self.r.dl() & 1);
        match self.r.al() {
            0 => self.r.set_dl(old),
            1 => self.memory.write_u8(BREAK_FLAG, new),
            2 => {
                self.memory.write_u8(BREAK_FLAG, new);
                self.r.set_dl(old);
            }
            5 => self.r.set_dl(DosPath::C + 1),
            6 => {
                self.r.set_bx(DOS_VERSION);
                self.r.set_dx(0);
            }
            _ => self.r.set_al(FAILED),
        }
    }

    /// Function 37h. DOS 5 lets nobody change the switch character or hide the devices.
    fn switch_character(&mut self) {
        match self.r.al() {
            0 => self.r.set_dl(b'/'),
            2 => self.r.set_dl(0xFF),
            _ => {}
        }
        self.r.set_al(if self.r.al() <= 3 { 0 } else { FAILED });
    }

    /// How the last child ended, and its code. It can be read once.
    pub fn take_return_code(&mut self) -> u16 {
        let code = self.memory.read_u16(RETURN_CODE);
        self.memory.write_u16(RETURN_CODE, 0);
        code
    }

    fn get_extended_error(&mut self) {
        self.r.set_ax(self.memory.read_u16(ERROR_CODE));
        self.r.set_bh(self.memory.read_u8(ERROR_CLASS));
        self.r.set_bl(self.memory.read_u8(ERROR_ACTION));
        self.r.set_ch(self.memory.read_u8(ERROR_LOCUS));
    }

    /// `registers` holds AX, BX and CX as function 59h is to give them.
    fn set_extended_error(&mut self, registers: FarPtr) {
        let [low, high, action, class, _, locus] = self.memory.array(registers);
        self.memory.write_bytes(ERROR_LOCUS, &[locus, low, high, action, class]);
    }
}
