//! The memory that reading a table may take.

use crate::error::{Error, Kind, Result};
use crate::limits;

/// At the most, beside the text: a cell's end, its number by column and by row, and a row's keys and place in the order.
const CELL_BYTES: usize = 20;
const ROW_BYTES: usize = 150;
/// A file may be held as it came, unpacked, decoded and cut into cells, all at once.
const COPIES_OF_THE_TEXT: usize = 4;

/// In bytes.
#[derive(Debug, Clone, Copy)]
pub struct Room(pub usize);

impl Room {
    pub const ANY: Self = Self(usize::MAX);

    /// Of the file, packed or unpacked.
    pub fn most_bytes(self) -> usize {
        limits::TABLE_BYTES.min(self.0 / COPIES_OF_THE_TEXT)
    }

    /// For a file that is larger than that.
    pub fn too_large(self, what: &str) -> Error {
        match self.most_bytes() {
            limits::TABLE_BYTES => Error::new(
                Kind::TooLarge,
                "too_large",
                format!("{what} more than {} MiB, the limit", limits::TABLE_BYTES >> 20),
            ),
            most => self.lacking(&format!("{what} more than {} MiB", most >> 20)),
        }
    }

    pub fn check_rows(self, rows: usize, columns: usize, text_bytes: usize) -> Result<()> {
        let most = self.0.saturating_sub(text_bytes) / (ROW_BYTES + columns * CELL_BYTES);
        if rows <= most {
            Ok(())
        } else {
            Err(self.lacking(&format!("the table has more than {most} rows of {columns} columns")))
        }
    }

    fn lacking(self, what: &str) -> Error {
        let detail = format!("{what}, which is all that fits in the {} MiB of memory for reading it", self.0 >> 20);
        Error::new(Kind::TooLarge, "not_enough_memory", detail)
    }
}
