//! What documents may cost, alone and together.

use crate::base::limits;

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub values: usize,
    pub bytes: usize,
}

impl Size {
    pub fn plus(self, more: Self) -> Self {
        Self { values: self.values + more.values, bytes: self.bytes + more.bytes }
    }

    pub fn minus(self, less: Self) -> Self {
        Self { values: self.values - less.values, bytes: self.bytes - less.bytes }
    }

    /// Itself, or else the limit that it is over.
    pub fn within_limits(self) -> Result<Self, String> {
        if self.values > limits::VALUES {
            return Err(format!("more than the limit of {} values", limits::VALUES));
        }
        if self.bytes > limits::DOCUMENT_BYTES {
            return Err(limits::too_large().to_string());
        }
        Ok(self)
    }
}

/// Shared by documents that are held together. Copies are counted apart from what is written out,
/// so a part that is greedy with aliases does not cost the plain parts after it.
pub struct Budget {
    pub(super) written_values: usize,
    pub(super) copied: Size,
    /// For reading a document again after it was respelled.
    pub(super) reread_bytes_left: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { written_values: 0, copied: Size::default(), reread_bytes_left: limits::DOCUMENT_BYTES }
    }
}
