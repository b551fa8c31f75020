//! An image as the block device that the readers expect, with a bound on their work.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use hadris_io::{Error, ErrorType};
use hadris_storage::sync::BlockDevice;
use hadris_storage::{BlockIndex, BlockSize};

use crate::media::image::Image;
use crate::media::invalid;

const BLOCK: BlockSize = BlockSize::new(512).unwrap();
const LARGEST_SECTOR: usize = 4096;
/// Several times what the largest document needs in the smallest clusters. Only structures that
/// loop, or that claim most of a large disk, get this far.
const READS_PER_OPERATION: u32 = 200_000;

/// Clones count their reads against one limit.
#[derive(Clone)]
pub struct Blocks {
    image: Image,
    reads_left: Rc<Cell<u32>>,
    /// The offset and bytes of the last small read. The readers ask for a folder's sector again for each name.
    last: (u64, Vec<u8>),
}

impl Blocks {
    pub fn new(image: &Image) -> Self {
        let reads_left = Rc::new(Cell::new(READS_PER_OPERATION));
        Self { image: image.clone(), reads_left, last: Default::default() }
    }

    pub fn reset_read_limit(&self) {
        self.reads_left.set(READS_PER_OPERATION);
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> io::Result<()> {
        let left = self.reads_left.get().checked_sub(1);
        self.reads_left.set(left.ok_or_else(|| invalid("corrupt file system: its structures never end"))?);
        let offset = first.saturating_mul(BLOCK.get().into());
        if (self.last.0, self.last.1.len()) == (offset, buffer.len()) {
            buffer.copy_from_slice(&self.last.1);
            return Ok(());
        }
        self.image.read_exact(offset, buffer)?;
        if buffer.len() <= LARGEST_SECTOR {
            self.last = (offset, buffer.to_vec());
        }
        Ok(())
    }
}

impl ErrorType for Blocks {
    type Error = io::Error;
}

impl BlockDevice for Blocks {
    fn block_size(&self) -> BlockSize {
        BLOCK
    }

    fn block_count(&self) -> u64 {
        self.image.len() / u64::from(BLOCK.get())
    }

    fn read_blocks(&mut self, first: BlockIndex, buffer: &mut [u8]) -> Result<(), Error<io::Error>> {
        self.read(first.get(), buffer).map_err(|error| Error::device(error, "read failed"))
    }
}
