//! The cells under some headers, read on every core.

use rayon::prelude::*;

use super::column::{Column, Stretch};
use super::header::Header;
use super::rows::{Place, Rows, filled_width, past_line_ends};
use crate::error::{Result, require};
use crate::ingest::room::Room;
use crate::limits;

const PART_BYTES: usize = 1 << 20;
/// Parts are read this many at a time, so that a table past the limit is refused early.
const PARTS_A_ROUND: usize = 16;

pub struct Cells {
    /// One for each place asked for, in that order.
    pub columns: Vec<Column>,
    /// Each row's line in the file, for messages.
    pub lines: Vec<u32>,
    pub separator: u8,
}

struct Part {
    stretches: Vec<Stretch>,
    lines: Vec<u32>,
    /// Where the row after it begins.
    end: Place,
}

/// `places` holds each column's name and its place in the header.
pub fn read_cells(text: &str, header: &Header, places: &[(&str, usize)], room: Room) -> Result<Cells> {
    let most_rows = limits::TABLE_ROWS.min(limits::TABLE_CELLS / places.len());
    let (mut columns, mut lines): (Vec<_>, _) =
        (places.iter().map(|(name, _)| Column::new(name)).collect(), Vec::new());
    let mut reached = header.end;
    while reached.byte < text.len() {
        let cuts: Vec<Place> =
            std::iter::successors(Some(reached), |&cut| next_cut(text, cut)).take(PARTS_A_ROUND + 1).collect();
        let parts: Vec<_> = cuts.par_windows(2).map(|cuts| read_part(text, header, places, cuts[0], cuts[1])).collect();
        for (part, cuts) in parts.into_iter().zip(cuts.windows(2)) {
            // A cut may have fallen inside a quoted cell, and the part before it has then read past it.
            let part =
                if cuts[0].byte == reached.byte { part } else { read_part(text, header, places, reached, cuts[1]) }?;
            columns.iter_mut().zip(part.stretches).for_each(|(column, stretch)| column.append(stretch));
            lines.extend(part.lines);
            reached = part.end;
            require!(lines.len() <= most_rows, "too_many_rows", "the table has more than {most_rows} rows, the limit");
            room.check_rows(lines.len(), places.len(), text.len())?;
        }
    }
    require!(!lines.is_empty(), "empty_table", "the table has a header and no rows");
    Ok(Cells { columns, lines, separator: header.separator })
}

/// The start of a line some way after `cut`.
fn next_cut(text: &str, cut: Place) -> Option<Place> {
    let (text, from) = (text.as_bytes(), text.len().min(cut.byte + PART_BYTES));
    let line_end = memchr::memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |offset| from + offset);
    (cut.byte < text.len()).then(|| cut.moved_to(past_line_ends(text, line_end), text))
}

fn read_part(text: &str, header: &Header, places: &[(&str, usize)], start: Place, end: Place) -> Result<Part> {
    let mut rows = Rows::from(start, text, header.separator);
    let (mut stretches, mut lines) = (vec![Stretch::default(); places.len()], Vec::new());
    while rows.position() < end.byte && rows.advance()? {
        if filled_width(&rows.record) == 0 || rows.record == header.record {
            continue;
        }
        require!(
            header.fits(&rows.record),
            "ragged_row",
            "row {} has {} cells and the header in row {} has {}; look for a missing cell, \
             an unquoted separator or an open quote, or remove the row if it is a note",
            rows.line,
            rows.record.len(),
            header.line,
            header.width
        );
        stretches.iter_mut().zip(places).for_each(|(stretch, &(_, place))| stretch.push(&rows.record[place]));
        lines.push(rows.line);
    }
    stretches.iter_mut().for_each(Stretch::shrink_to_fit);
    Ok(Part { stretches, lines, end: rows.place() })
}
