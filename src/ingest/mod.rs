//! Reading a cohort from a file as people really save one: `formats` give text, `table` its columns, `layouts` visits.

mod formats;
mod layouts;
mod mapping;
mod outcomes;
mod preview;
mod room;
mod table;

pub use layouts::{Reading, read};
pub use mapping::{ColumnMapping, DateOrder, Decimal, Format, OutcomeAt, TimeUnit};
pub use preview::{Preview, preview};
pub use room::Room;
