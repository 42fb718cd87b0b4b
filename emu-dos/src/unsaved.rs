//! Data that travels with the machine but is no part of its state.

use std::ops::{Deref, DerefMut};

/// Counts for nothing in comparisons. Mark the field `#[serde(skip)]`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Unsaved<T>(T);

impl<T> PartialEq for Unsaved<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Unsaved<T> {}

impl<T> Deref for Unsaved<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Unsaved<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
