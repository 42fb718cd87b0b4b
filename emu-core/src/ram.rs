//! RAM and ROM: the first megabyte and the high memory area.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::cache::{Cache, CacheSlot};
use crate::{FarPtr, Memory};

/// Everything that a segment and an offset can reach.
pub(crate) const SIZE: usize = 0x11_0000;
pub(crate) const HIGH_MEMORY: Range<u32> = 0x10_0000..SIZE as u32;
pub(crate) const PAGE_SIZE: u32 = 16 * 1024;
const PAGES: usize = SIZE / PAGE_SIZE as usize;

/// What answers at a 16 KiB page of the address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Page {
    Ram,
    Rom,
    Device,
}

/// How linear addresses reach memory.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Map {
    pages: Vec<Page>,
    pub a20: bool,
}

impl Map {
    #[inline]
    pub fn physical(&self, linear: u32) -> u32 {
        if self.a20 { linear } else { linear & !HIGH_MEMORY.start }
    }

    /// Addresses past the end belong to the bus.
    #[inline]
    pub fn page(&self, physical: u32) -> Page {
        self.pages.get((physical / PAGE_SIZE) as usize).copied().unwrap_or(Page::Device)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Ram {
    #[serde(with = "whole")]
    pub(crate) bytes: Box<[u8; SIZE]>,
    pub(crate) map: Map,
    /// The decoded form of these bytes. It lives here so that no store can miss it.
    #[serde(skip)]
    pub(crate) cache: CacheSlot,
}

impl Ram {
    /// Zeroed RAM throughout, with A20 off.
    pub fn new() -> Self {
        Self {
            bytes: zeroed(),
            map: Map { pages: vec![Page::Ram; PAGES], a20: false },
            cache: CacheSlot::default(),
        }
    }

    /// Assigns every page that `range` touches.
    pub fn map(&mut self, range: Range<u32>, page: Page) {
        let pages = (range.start / PAGE_SIZE) as usize..range.end.div_ceil(PAGE_SIZE) as usize;
        self.map.pages.iter_mut().take(pages.end).skip(pages.start).for_each(|slot| *slot = page);
        self.cache = CacheSlot::default();
    }

    #[inline]
    pub fn page(&self, linear: u32) -> Page {
        self.map.page(self.physical(linear))
    }

    #[inline]
    pub fn physical(&self, linear: u32) -> u32 {
        self.map.physical(linear)
    }

    /// Stores `bytes` at a physical address, even in ROM.
    pub fn burn(&mut self, physical: u32, bytes: &[u8]) {
        for (address, &byte) in (physical..SIZE as u32).zip(bytes) {
            self.put(address, byte);
        }
    }

    /// By physical address. Device pages hold nothing here.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..]
    }

    /// The first instruction met that is meant for a later CPU or a coprocessor and raises no exception.
    /// It is for advice only: not saved, and not found in every case.
    pub fn foreign_code(&self) -> Option<crate::FarPtr> {
        self.cache.0.as_ref()?.foreign
    }

    pub fn set_a20(&mut self, enabled: bool) {
        if self.map.a20 != enabled {
            self.map.a20 = enabled;
            if let Some(cache) = &mut self.cache.0 {
                cache.a20_changed(&self.map);
            }
        }
    }

    #[inline]
    fn put(&mut self, physical: u32, value: u8) {
        if std::mem::replace(&mut self.bytes[physical as usize], value) != value
            && let Some(cache) = self.cache.0.as_deref_mut()
        {
            Cache::note_store(&cache.marks, &mut cache.stale, physical);
        }
    }
}

impl Default for Ram {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Ram {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.map == other.map
    }
}

impl Memory for Ram {
    #[inline]
    fn load(&mut self, linear: u32) -> u8 {
        self.bytes.get(self.physical(linear) as usize).copied().unwrap_or(0xFF)
    }

    #[inline]
    fn store(&mut self, linear: u32, value: u8) {
        let physical = self.physical(linear);
        if self.map.page(physical) == Page::Ram && physical < SIZE as u32 {
            self.put(physical, value);
        }
    }

    #[inline]
    fn read_u8(&mut self, at: FarPtr) -> u8 {
        self.bytes[self.physical(at.linear()) as usize]
    }
}

/// A large array, made without passing through the stack.
pub(crate) fn zeroed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
    vec![T::default(); N].try_into().unwrap_or_else(|_| unreachable!("the vector has N elements"))
}

/// Serialises the array as one run of bytes.
mod whole {
    use serde::de::Error;
    use serde::{Deserializer, Serializer};

    use super::SIZE;

    pub fn serialize<S: Serializer>(bytes: &[u8; SIZE], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<[u8; SIZE]>, D::Error> {
        let bytes: Vec<u8> = serde_bytes::deserialize(deserializer)?;
        bytes.try_into().map_err(|_| D::Error::custom("RAM has the wrong size"))
    }
}
