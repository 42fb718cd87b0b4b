//! Video memory, and the CPU's path to it through the latches and the Graphics Controller's logic.
//!
//! The four planes' bytes at one offset are handled together, as a `u32` with plane 0 in its low byte.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const PLANE_SIZE: usize = 0x1_0000;

/// A byte in every plane.
#[inline]
pub(crate) const fn repeat(byte: u8) -> u32 {
    byte as u32 * 0x0101_0101
}

/// FFh in each plane whose bit is set in the low four of `planes`.
#[inline]
pub(crate) const fn expand(planes: u8) -> u32 {
    (((planes & 0x0F) as u32 * 0x0020_4081) & 0x0101_0101) * 0xFF
}

/// The bytes at one offset in some of the planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlaneBytes {
    pub offset: u16,
    /// Bit n stands for plane n.
    pub planes: u8,
    /// The bits concerned in each of those bytes.
    pub bits: u8,
}

impl PlaneBytes {
    pub fn overlaps(self, other: Self) -> bool {
        self.offset == other.offset && self.planes & other.planes != 0 && self.bits & other.bits != 0
    }

    /// Whether any of these bits is set in [`Adapter::written`](crate::Adapter::written), read by index.
    pub fn is_marked(self, marks: impl Fn(usize) -> u8) -> bool {
        let four = std::array::from_fn(|plane| marks(4 * usize::from(self.offset) + plane));
        u32::from_le_bytes(four) & self.mask() != 0
    }

    pub(crate) fn mask(self) -> u32 {
        expand(self.planes) & repeat(self.bits)
    }
}

#[derive(Clone)]
pub(crate) struct Planes(Box<[[u8; 4]; PLANE_SIZE]>);

impl Planes {
    #[inline]
    pub fn bytes(&self, offset: u16) -> [u8; 4] {
        self.0[usize::from(offset)]
    }

    #[inline]
    pub fn get(&self, offset: u16) -> u32 {
        u32::from_le_bytes(self.bytes(offset))
    }

    pub fn flattened(&self) -> &[u8] {
        self.0.as_flattened()
    }

    /// Replaces the bits that are set in `mask`.
    #[inline]
    pub fn merge(&mut self, offset: u16, data: u32, mask: u32) {
        self.0[usize::from(offset)] = (self.get(offset) & !mask | data & mask).to_le_bytes();
    }
}

impl Default for Planes {
    fn default() -> Self {
        Self(Box::new([[0; 4]; PLANE_SIZE]))
    }
}

impl Serialize for Planes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.flattened())
    }
}

impl<'de> Deserialize<'de> for Planes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        let planes = Box::<[[u8; 4]]>::from(bytes.as_chunks().0).try_into();
        planes.map(Self).map_err(|_| D::Error::invalid_length(bytes.len(), &"256 KB of video memory"))
    }
}

/// How the CPU's data is combined with the latches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Function {
    #[default]
    Unmodified,
    And,
    Or,
    Xor,
}

/// The Graphics Controller's settings, spread over the four planes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Logic {
    pub write_mode: u8,
    pub rotate_count: u32,
    pub function: Function,
    pub set_reset: u32,
    pub enable_set_reset: u32,
    pub bit_mask: u32,
    pub color_compare: u32,
    pub color_dont_care: u32,
}

impl Logic {
    /// What a write of `value` offers to the planes.
    #[inline]
    fn data(&self, value: u8, latches: u32) -> u32 {
        let rotated = repeat(value.rotate_right(self.rotate_count));
        let (source, mask) = match self.write_mode {
            0 => (rotated & !self.enable_set_reset | self.set_reset & self.enable_set_reset, self.bit_mask),
            1 => return latches,
            2 => (expand(value), self.bit_mask),
            _ => (self.set_reset, self.bit_mask & rotated),
        };
        let combined = match self.function {
            Function::Unmodified => source,
            Function::And => source & latches,
            Function::Or => source | latches,
            Function::Xor => source ^ latches,
        };
        combined & mask | latches & !mask
    }

    /// Read mode 1: a bit for each of the eight pixels that has the colour sought.
    fn compare(&self, latches: u32) -> u8 {
        let [a, b, c, d] = ((latches ^ self.color_compare) & self.color_dont_care).to_le_bytes();
        !(a | b | c | d)
    }
}

/// Everything that a CPU access needs, worked out when a register is written.
#[derive(Clone, Copy, Default)]
pub(crate) struct Route {
    /// The addresses that the adapter answers.
    pub base: u32,
    pub size: u32,
    /// The address bits that reach the planes. Chaining spends the lowest on choosing a plane.
    pub offset_mask: u16,
    /// The planes written and the plane read, by the address's two low bits.
    pub write_planes: [u32; 4],
    pub read_plane: [u8; 4],
    /// Whether writes go through `logic`, and whether reads do.
    pub logical_writes: bool,
    pub logical_reads: bool,
    pub logic: Logic,
}

impl Route {
    /// An `offset_mask` and its `write_planes`.
    pub const CHAIN_4: (u16, [u32; 4]) = (!3, [expand(1), expand(2), expand(4), expand(8)]);
    pub const EVEN_THEN_ODD: [u32; 4] = [expand(0b0101), expand(0b1010), expand(0b0101), expand(0b1010)];

    #[inline]
    pub fn offset(&self, address: u32) -> Option<u16> {
        let relative = address.wrapping_sub(self.base);
        (relative < self.size).then_some(relative as u16 & self.offset_mask)
    }

    #[inline]
    pub fn write(&self, planes: &mut Planes, latches: u32, address: u32, value: u8) {
        if let Some(offset) = self.offset(address) {
            let data = if self.logical_writes { self.logic.data(value, latches) } else { repeat(value) };
            planes.merge(offset, data, self.write_planes[address as usize & 3]);
        }
    }

    /// Writes `bytes` at rising addresses.
    #[inline]
    pub fn write_block(&self, planes: &mut Planes, latches: u32, address: u32, bytes: &[u8]) {
        let mut bytewise = |first: usize, bytes: &[u8]| {
            for (at, &byte) in (first..).zip(bytes) {
                self.write(planes, latches, address.wrapping_add(at as u32), byte);
            }
        };
        if bytes.len() < 4 || self.logical_writes || (self.offset_mask, self.write_planes) != Self::CHAIN_4 {
            return bytewise(0, bytes);
        }
        // In mode 13h four aligned bytes are the four planes at one offset.
        let (head, rest) = bytes.split_at(address.wrapping_neg() as usize % 4);
        let (fours, tail) = rest.as_chunks::<4>();
        bytewise(0, head);
        bytewise(bytes.len() - tail.len(), tail);
        for (index, &four) in fours.iter().enumerate() {
            if let Some(offset) = self.offset(address.wrapping_add((head.len() + 4 * index) as u32)) {
                planes.0[usize::from(offset)] = four;
            }
        }
    }

    /// Sets the bits of `marks` that a write of `length` bytes reaches.
    #[inline(never)]
    pub fn mark(&self, marks: &mut Planes, address: u32, length: u32) {
        const ONES: [u8; 256] = [0xFF; 256];
        if self.logical_writes {
            let targets = (0..length).filter_map(|at| self.target(address.wrapping_add(at)));
            return targets.for_each(|target| marks.merge(target.offset, u32::MAX, target.mask()));
        }
        for at in (0..length).step_by(ONES.len()) {
            let ones = &ONES[..ONES.len().min((length - at) as usize)];
            self.write_block(marks, 0, address.wrapping_add(at), ones);
        }
    }

    /// What the CPU reads, and what that leaves in the latches.
    #[inline]
    pub fn read(&self, planes: &Planes, address: u32) -> Option<(u8, u32)> {
        let latches = planes.get(self.offset(address)?);
        let value = if self.logical_reads {
            self.logic.compare(latches)
        } else {
            (latches >> (8 * self.read_plane[address as usize & 3])) as u8
        };
        Some((value, latches))
    }

    pub fn target(&self, address: u32) -> Option<PlaneBytes> {
        let written = self.write_planes[address as usize & 3];
        let planes = (0..4).map(|plane| (written >> (7 * plane)) as u8 & 1 << plane).sum();
        let masked = self.logical_writes && self.logic.write_mode != 1;
        let bits = if masked && self.logic.bit_mask != 0 { self.logic.bit_mask as u8 } else { 0xFF };
        Some(PlaneBytes { offset: self.offset(address)?, planes, bits }).filter(|_| planes != 0)
    }
}
