//! An Excel workbook's first sheet, as the CSV that it would be saved as.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader, Xlsx};

use crate::error::{Error, Result, require};
use crate::ingest::room::Room;
use crate::limits;

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::invalid("unreadable_table", format!("the file is not a readable .xlsx workbook: {cause}"))
}

pub fn as_csv(bytes: &[u8], room: Room) -> Result<Vec<u8>> {
    check_unpacked_size(bytes, room)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let sheet = workbook.sheet_names().into_iter().next().ok_or_else(|| unreadable("it has no sheet"))?;
    // Cell by cell, since a range is dense and one stray cell in a far corner would fill the memory.
    let mut cells = workbook.worksheet_cells_reader(&sheet).map_err(unreadable)?;
    let (mut rows, mut left) = (Vec::<Vec<String>>::new(), room.most_bytes());
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
        let (row, column) = (row as usize, column as usize);
        if !text.is_empty() {
            require!(
                row < limits::TABLE_ROWS && column < limits::TABLE_COLUMNS,
                "too_many_columns",
                "the cell in row {} lies past the limits",
                row + 1
            );
            rows.resize_with(rows.len().max(row + 1), Vec::new);
            let added = (column + 1).saturating_sub(rows[row].len());
            left = left.checked_sub(text.len() + added * size_of::<String>()).ok_or_else(|| too_large(room))?;
            rows[row].extend(std::iter::repeat_n(String::new(), added));
            rows[row][column] = text;
        }
    }
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    left.checked_sub(width * rows.len()).ok_or_else(|| too_large(room))?;
    let mut csv = csv::Writer::from_writer(Vec::new());
    for mut row in rows {
        row.resize(width, String::new());
        csv.write_record(row).map_err(Error::internal)?;
    }
    csv.into_inner().map_err(Error::internal)
}

pub fn refuse_old(_: &[u8], _: Room) -> Result<Vec<u8>> {
    Err(Error::invalid("unreadable_table", "the file is an old or encrypted workbook; save it as .xlsx or CSV"))
}

fn too_large(room: Room) -> Error {
    let error = room.too_large("the workbook unpacks to");
    Error::invalid(error.code, format!("{error}; save it as CSV"))
}

/// An archive may understate its sizes, so its bytes are counted.
fn check_unpacked_size(bytes: &[u8], room: Room) -> Result<()> {
    let (mut archive, mut left) =
        (zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?, room.most_bytes() as u64);
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(unreadable)?.take(left + 1);
        left = left
            .checked_sub(std::io::copy(&mut entry, &mut std::io::sink()).map_err(unreadable)?)
            .ok_or_else(|| too_large(room))?;
    }
    Ok(())
}

fn text(cell: &DataRef) -> String {
    match cell {
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::DateTime(moment) if moment.is_datetime() && (1.0..3e5).contains(&moment.as_f64()) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
        DataRef::DateTime(span) => span.as_f64().to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
