//! Snapshots as runs of shared chunks, so that each costs only what changed and the total is known exactly.

use std::collections::HashSet;
use std::sync::Arc;

use postcard::ser_flavors::Flavor;
use serde::Serialize;

const CHUNK: usize = 4096;
/// A buffer of this size starts a chunk, so that a field of varying length before it cannot shift it.
const LARGE: usize = 1024;
/// The reference counts, the allocator's header and the pool's slot.
const CHUNK_OVERHEAD: usize = 80;

type Chunk = Arc<[u8]>;

/// Bytes that are counted in a [`Store`] until they are released to it.
#[derive(Default)]
pub struct Blob(Vec<Chunk>);

impl Blob {
    pub fn to_vec(&self) -> Vec<u8> {
        self.0.concat()
    }

    /// A byte of a blob that [`Store::bytes`] made.
    pub fn byte(&self, index: usize) -> u8 {
        self.0.get(index / CHUNK).and_then(|chunk| chunk.get(index % CHUNK)).copied().unwrap_or(0)
    }
}

#[derive(Default)]
pub struct Store {
    pool: HashSet<Chunk, foldhash::fast::FixedState>,
    size: usize,
}

impl Store {
    pub fn size(&self) -> usize {
        self.size
    }

    /// `like` is a blob that this one probably resembles, which saves hashing.
    pub fn serialize(&mut self, value: &impl Serialize, like: &Blob) -> postcard::Result<Blob> {
        postcard::serialize_with_flavor(value, Cutter::new(self, like))
    }

    pub fn bytes(&mut self, bytes: &[u8], like: &Blob) -> Blob {
        let mut cutter = Cutter::new(self, like);
        cutter.cut(bytes);
        cutter.finish()
    }

    /// The bitwise OR of two blobs that [`Self::bytes`] made from slices of one length.
    pub fn union(&mut self, first: &Blob, second: &Blob) -> Blob {
        let mut cutter = Cutter::new(self, first);
        for (first, second) in first.0.iter().zip(&second.0) {
            if Arc::ptr_eq(first, second) {
                cutter.chunks.push(Arc::clone(first));
            } else {
                cutter.cut(&first.iter().zip(second.iter()).map(|(a, b)| a | b).collect::<Vec<u8>>());
            }
        }
        cutter.finish()
    }

    pub fn copy(&mut self, blob: &Blob) -> Blob {
        self.union(blob, blob)
    }

    pub fn release(&mut self, blob: Blob) {
        self.size -= size_of_val(&blob.0[..]);
        for chunk in blob.0 {
            // The other reference is the pool's.
            if Arc::strong_count(&chunk) == 2 {
                self.pool.remove(&chunk);
                self.size -= chunk.len() + CHUNK_OVERHEAD;
            }
        }
    }

    fn intern(&mut self, bytes: &[u8]) -> Chunk {
        self.pool.get(bytes).cloned().unwrap_or_else(|| {
            let chunk = Chunk::from(bytes);
            self.pool.insert(Arc::clone(&chunk));
            self.size += bytes.len() + CHUNK_OVERHEAD;
            chunk
        })
    }
}

struct Cutter<'a> {
    store: &'a mut Store,
    like: &'a Blob,
    chunks: Vec<Chunk>,
    /// The fields since the last large buffer.
    small: Vec<u8>,
}

impl<'a> Cutter<'a> {
    fn new(store: &'a mut Store, like: &'a Blob) -> Self {
        Self { store, like, chunks: Vec::with_capacity(like.0.len()), small: Vec::new() }
    }

    fn cut(&mut self, bytes: &[u8]) {
        let small = std::mem::take(&mut self.small);
        for piece in small.chunks(CHUNK).chain(bytes.chunks(CHUNK)) {
            let same = self.like.0.get(self.chunks.len()).filter(|chunk| ***chunk == *piece);
            self.chunks.push(same.cloned().unwrap_or_else(|| self.store.intern(piece)));
        }
    }

    fn finish(mut self) -> Blob {
        self.cut(&[]);
        self.chunks.shrink_to_fit();
        self.store.size += size_of_val(&self.chunks[..]);
        Blob(self.chunks)
    }
}

impl Flavor for Cutter<'_> {
    type Output = Blob;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.small.push(byte);
        Ok(())
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        if bytes.len() < LARGE {
            self.small.extend_from_slice(bytes);
        } else {
            self.cut(bytes);
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Blob> {
        Ok(self.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_change_costs_little_and_releasing_gives_everything_back() {
        let text: String = (0..100_000).map(|number: u32| number.to_string()).collect();
        let mut store = Store::default();
        let first = store.serialize(&(1_u64, &text), &Blob::default()).unwrap();
        let alone = store.size();
        // The number grows longer, which shifts all that follows.
        let changed = (u64::MAX, text.replacen("77777", "seven", 1));
        let second = store.serialize(&changed, &first).unwrap();
        assert!(alone > text.len() && store.size() - alone < 2 * CHUNK);
        assert_eq!(second.to_vec(), postcard::to_allocvec(&changed).unwrap());
        store.release(second);
        assert_eq!(store.size(), alone);
        store.release(first);
        assert_eq!((store.size(), store.pool.len()), (0, 0));
    }
}
