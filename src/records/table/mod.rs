//! Reading a cohort from a table as people really save one.
//!
//! `file` finds the header and the cells, `numbers`, `times` and `labels` read a column of them,
//! `values` chooses among them, and `assemble` sorts the rows into histories.

mod assemble;
mod column;
mod file;
mod labels;
mod meaning;
mod numbers;
mod times;
mod values;
mod workbook;

pub use assemble::{Reading, read};
pub use labels::{fold, yes_or_no};
pub use meaning::{DateOrder, Decimal, Format, Meaning, OutcomeAt, TimeUnit};
pub use times::days;
