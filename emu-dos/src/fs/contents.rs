//! The bytes of a file that the guest has written.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

const CHUNK: usize = 16 * 1024;

/// Held in chunks, so that snapshots share all of a growing file but its end. Only the last is short.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contents(Vec<Arc<ByteBuf>>);

impl Contents {
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.chunks(CHUNK).map(|chunk| Arc::new(ByteBuf::from(chunk))).collect())
    }

    pub fn size(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * CHUNK + last.len())
    }

    /// Up to `count` bytes.
    pub fn read(&self, offset: usize, count: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(count.min(self.size().saturating_sub(offset)));
        let mut skip = offset % CHUNK;
        for chunk in self.0.iter().skip(offset / CHUNK) {
            let rest = chunk.get(std::mem::take(&mut skip)..).unwrap_or_default();
            bytes.extend_from_slice(&rest[..rest.len().min(count - bytes.len())]);
            if bytes.len() == count {
                break;
            }
        }
        bytes
    }

    /// Any gap before `offset` is filled with zeros.
    pub fn write(&mut self, mut offset: usize, mut bytes: &[u8]) {
        self.resize(self.size().max(offset + bytes.len()));
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(CHUNK - offset % CHUNK));
            Arc::make_mut(&mut self.0[offset / CHUNK])[offset % CHUNK..][..part.len()].copy_from_slice(part);
            (offset, bytes) = (offset + part.len(), rest);
        }
    }

    pub fn resize(&mut self, size: usize) {
        let first_affected = self.size().min(size) / CHUNK;
        self.0.resize_with(size.div_ceil(CHUNK), Arc::default);
        for (index, chunk) in self.0.iter_mut().enumerate().skip(first_affected) {
            let length = CHUNK.min(size - index * CHUNK);
            if chunk.len() != length {
                Arc::make_mut(chunk).resize(length, 0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn chunks_behave_as_one_vector(steps in prop::collection::vec((0..4 * CHUNK, 0..2 * CHUNK, 0..4u8), 1..12)) {
            let (mut contents, mut plain) = (Contents::default(), Vec::new());
            for (offset, count, fill) in steps {
                if fill == 0 {
                    contents.resize(offset);
                    plain.resize(offset, 0);
                } else {
                    contents.write(offset, &vec![fill; count]);
                    plain.resize(plain.len().max(offset + count), 0);
                    plain[offset..][..count].fill(fill);
                }
                prop_assert_eq!(&contents, &Contents::new(&plain));
                let expected: Vec<u8> = plain.iter().copied().skip(count).take(offset).collect();
                prop_assert_eq!(contents.read(count, offset), expected);
            }
        }
    }
}
