//! The five machines, as data.

use emu_core::{Chip, Model, Time};
use emu_vga::AdapterKind;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::waits::Waits;

pub(crate) const CONVENTIONAL_KIB: u16 = 640;

/// Under an alias, so that serde does not try to borrow it from the input.
type Name = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    #[serde(deserialize_with = "known_name")]
    pub name: Name,
    pub model: Model,
    /// The display adapter that it comes with.
    pub adapter: AdapterKind,
    pub extended_kib: u16,
    pub expanded_kib: u16,
    pub(crate) waits: Waits,
    /// What an average instruction of the BIOS or DOS takes, fetch included. An estimate.
    clocks_per_instruction: u64,
}

fn known_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
    let name = String::deserialize(deserializer)?;
    Ok(Profile::named(&name).ok_or_else(|| D::Error::custom("unknown machine profile"))?.name)
}

impl Profile {
    pub const DEFAULT: Self = Self::ALL[0];

    pub const ALL: [Self; 5] = [
        Self {
            name: "486dx2-50",
            model: Model::I486DX2_50,
            adapter: AdapterKind::Vga,
            extended_kib: 7168,
            expanded_kib: 4096,
            waits: Waits::I486DX2_50,
            clocks_per_instruction: 3,
        },
        Self {
            name: "386dx-33",
            model: Model::I386DX_33,
            adapter: AdapterKind::Vga,
            extended_kib: 3072,
            expanded_kib: 4096,
            waits: Waits::I386DX_33,
            clocks_per_instruction: 5,
        },
        Self {
            name: "386sx-20",
            model: Model::I386SX_20,
            adapter: AdapterKind::Vga,
            extended_kib: 3072,
            expanded_kib: 2048,
            waits: Waits::I386SX_20,
            clocks_per_instruction: 6,
        },
        Self {
            name: "286-12",
            model: Model::I286_12,
            adapter: AdapterKind::Vga,
            extended_kib: 1024,
            expanded_kib: 2048,
            waits: Waits::I286_12,
            clocks_per_instruction: 6,
        },
        Self {
            name: "xt",
            model: Model::XT,
            adapter: AdapterKind::Cga,
            extended_kib: 0,
            expanded_kib: 2048,
            waits: Waits::XT,
            clocks_per_instruction: 15,
        },
    ];

    /// Letter case is ignored.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|profile| profile.name.eq_ignore_ascii_case(name))
    }

    /// Whether the board has the AT's additions: a second PIC and DMA controller, the 8042 and the CMOS clock.
    pub fn is_at(&self) -> bool {
        self.model.chip >= Chip::I80286
    }

    /// How long a service takes that the real BIOS or DOS does in so many instructions.
    pub fn work(&self, instructions: u64) -> Time {
        self.model.clock * self.clocks_per_instruction * instructions
    }

    /// The word that INT 11h returns: one diskette drive, 80-column colour text and perhaps an FPU.
    pub(crate) fn equipment(&self) -> u16 {
        0x0021 | u16::from(self.model.fpu) << 1
    }

    /// The bus pin that is IRQ 2 in an XT goes to the second PIC in an AT.
    pub(crate) fn retrace_irq(&self) -> u8 {
        if self.is_at() { 9 } else { 2 }
    }

    /// An AT has a PS/2 mouse, and an XT a bus mouse.
    pub(crate) fn mouse_irq(&self) -> u8 {
        if self.is_at() { 12 } else { 2 }
    }
}
