//! Reading a cohort from a table as people really save one.
//!
//! `file` gives the text, `header` and `cells` its columns, `numbers`, `times` and `labels` read one of them,
//! `values` chooses among them, and `assemble` sorts the rows into histories.

mod assemble;
mod cells;
mod column;
mod file;
mod header;
mod labels;
mod meaning;
mod numbers;
mod preview;
mod room;
mod rows;
mod times;
mod values;
mod workbook;

pub use assemble::{Reading, read};
pub use labels::{fold, yes_or_no};
pub use meaning::{DateOrder, Decimal, Format, Meaning, OutcomeAt, TimeUnit};
pub use preview::{Preview, preview};
pub use room::Room;
pub use times::days;
