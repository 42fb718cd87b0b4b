//! The record of the guest's writes.

use serde::{Deserialize, Serialize};

use super::{DosPath, Timestamp};

/// One step that brings the host's copy up to date. A rename is a `Write` and a `Delete`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// The whole of a new or changed file.
    Write {
        path: DosPath,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
        modified: Timestamp,
    },
    Delete(DosPath),
    MakeDirectory(DosPath),
    RemoveDirectory(DosPath),
}
