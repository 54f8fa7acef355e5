//! Rows of either database as Rust values. Columns are read in the order in which they were selected.

use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::error::Result;

/// A row, and the place of its next cell.
pub enum Cells<'a> {
    Sqlite(&'a rusqlite::Row<'a>, usize),
    Postgres(&'a PgRow, usize),
}

pub trait Record: Sized + Send {
    fn read(cells: &mut Cells) -> Result<Self>;
}

macro_rules! one_cell {
    ($($type:ty),*) => {$(
        impl Record for $type {
            fn read(cells: &mut Cells) -> Result<Self> {
                let advance = |place: &mut usize| std::mem::replace(place, *place + 1);
                Ok(match cells {
                    Cells::Sqlite(row, place) => row.get(advance(place))?,
                    Cells::Postgres(row, place) => row.try_get(advance(place))?,
                })
            }
        }
    )*};
}
one_cell!(i64, f64, String, Vec<u8>, Option<i64>, Option<f64>, Option<String>, Option<Vec<u8>>);

impl<A: Record, B: Record> Record for (A, B) {
    fn read(cells: &mut Cells) -> Result<Self> {
        Ok((A::read(cells)?, B::read(cells)?))
    }
}

/// Makes a struct a [`Record`] of these fields.
macro_rules! record {
    ($type:ident { $($field:ident),* $(, ..$rest:expr)? }) => {
        impl $crate::store::record::Record for $type {
            fn read(cells: &mut $crate::store::record::Cells) -> $crate::error::Result<Self> {
                Ok(Self { $($field: $crate::store::record::Record::read(cells)?),* $(, ..$rest)? })
            }
        }
    };
}
pub(super) use record;
