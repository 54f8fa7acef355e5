//! Delimited text as columns. `header` and `cells` find them, and `numbers`, `times` and `labels` read one.

pub mod cells;
pub mod column;
pub mod header;
pub mod labels;
pub mod numbers;
mod rows;
pub mod times;
