//! Megabytes that cost nothing until they are written, and little to clone.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub const PAGE_BYTES: usize = 16 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Page(#[serde(with = "serde_bytes")] [u8; PAGE_BYTES]);

/// Memory that starts as zeros. Past its end it reads as FFh and ignores writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pages(Vec<Option<Arc<Page>>>);

/// Cuts a run of bytes at page boundaries: each piece's page, its place there and its place in the run.
fn pieces(start: usize, length: usize) -> impl Iterator<Item = (usize, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (page, offset) = ((start + done) / PAGE_BYTES, (start + done) % PAGE_BYTES);
        let count = (length - done).min(PAGE_BYTES - offset);
        done += count;
        (count > 0).then_some((page, offset..offset + count, done - count..done))
    })
}

impl Pages {
    pub fn new(kib: u16) -> Self {
        Self(vec![None; usize::from(kib) * 1024 / PAGE_BYTES])
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn read(&self, start: usize, buffer: &mut [u8]) {
        for (index, in_page, in_buffer) in pieces(start, buffer.len()) {
            match self.0.get(index) {
                Some(Some(page)) => buffer[in_buffer].copy_from_slice(&page.0[in_page]),
                Some(None) => buffer[in_buffer].fill(0),
                None => buffer[in_buffer].fill(0xFF),
            }
        }
    }

    pub fn write(&mut self, start: usize, bytes: &[u8]) {
        for (index, in_page, in_bytes) in pieces(start, bytes.len()) {
            if let Some(page) = self.0.get_mut(index) {
                let page = page.get_or_insert_with(|| Arc::new(Page([0; PAGE_BYTES])));
                Arc::make_mut(page).0[in_page].copy_from_slice(&bytes[in_bytes]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_crosses_pages_stops_at_the_end_and_leaves_clones_alone() {
        let mut pages = Pages::new(48);
        pages.write(2 * PAGE_BYTES - 1, &[1, 2]);
        let before = pages.clone();
        pages.write(3 * PAGE_BYTES - 1, &[3, 4]);
        let read = |pages: &Pages, start| {
            let mut buffer = [9; 3];
            pages.read(start, &mut buffer);
            buffer
        };
        assert_eq!(read(&pages, 2 * PAGE_BYTES - 2), [0, 1, 2]);
        assert_eq!(read(&pages, 3 * PAGE_BYTES - 2), [0, 3, 0xFF]);
        assert_eq!(read(&before, 3 * PAGE_BYTES - 2), [0, 0, 0xFF]);
        assert!(pages.0[0].is_none());
    }
}
