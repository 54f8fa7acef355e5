//! The table's columns by role.

use super::times_to_event::{sounds_like_a_time, sounds_like_an_event};
use super::values::Reader;
use crate::domain::fold;
use crate::error::{Error, Result, quoted, require};
use crate::ingest::formats::with_text;
use crate::ingest::mapping::split_list;
use crate::ingest::outcomes::Declaration;
use crate::ingest::room::Room;
use crate::ingest::table::cells::read_cells;
use crate::ingest::table::column::Column;
use crate::ingest::table::header::Header;
use crate::ingest::{ColumnMapping, Format, OutcomeAt};
use crate::limits;

const MOST_SUSPECTS: usize = 16;

pub struct Roles {
    pub patient: Vec<Column>,
    pub time: Vec<Column>,
    pub treatment: Vec<Column>,
    pub propensity: Option<Column>,
    /// The main one first.
    pub outcomes: Vec<OutcomeColumns>,
    pub features: Vec<Column>,
    /// Those that sound like an event, where an undeclared outcome sounds like a time.
    pub suspects: Vec<Column>,
}

pub struct OutcomeColumns {
    pub values: Column,
    pub event: Option<Column>,
}

impl OutcomeColumns {
    fn each_mut(&mut self) -> impl Iterator<Item = &mut Column> {
        std::iter::once(&mut self.values).chain(&mut self.event)
    }
}

/// The features' names, none of which may be known only after choosing.
fn feature_names<'a>(mapping: &'a ColumnMapping, outcomes: &[&str]) -> Result<Vec<&'a str>> {
    let (treatment, mut features) = (mapping.treatment_names()?, mapping.feature_names()?);
    let is_outcome = |name: &str| outcomes.iter().any(|outcome| fold(outcome) == fold(name));
    if mapping.outcome_at == Some(OutcomeAt::NextVisit) {
        // They join the context in any case.
        features.retain(|name| !is_outcome(name));
    }
    let (count, most) = (features.len(), limits::FEATURES);
    require!(count <= most, "too_many_features", "there are {count} features; the limit is {most}");
    let is_apart = !treatment.iter().any(|name| is_outcome(name));
    require!(is_apart, "invalid_parameter", "`treatment` and `outcome` name the same column");
    for name in &features {
        require!(
            !is_outcome(name) && treatment.iter().all(|treatment| fold(treatment) != fold(name)),
            "leaking_feature",
            "{} is the treatment or outcome, so it cannot be a feature",
            quoted(name)
        );
    }
    Ok(features)
}

impl Roles {
    pub fn read<'a>(
        bytes: impl AsRef<[u8]>,
        mapping: &'a ColumnMapping,
        declared: &[Declaration],
        format: &'a Format,
        room: Room,
    ) -> Result<(Self, Reader<'a>)> {
        let outcomes = Vec::from_iter(declared.iter().flat_map(|it| [it.name].into_iter().chain(it.event)));
        let features = feature_names(mapping, &outcomes)?;
        let keys = mapping.patient.iter().chain(&mapping.time).chain(&mapping.treatment).chain(&mapping.propensity);
        let names: Vec<&str> = keys.map(String::as_str).chain(outcomes).chain(features.iter().copied()).collect();
        let is_suspicious = declared.iter().any(|it| it.kind.is_none() && sounds_like_a_time(it.name));
        let cells = with_text(bytes.as_ref(), format, room, |text| {
            let header = Header::naming(&names, text)?;
            let mut places = names.iter().map(|&name| Ok((name, header.place(name)?))).collect::<Result<Vec<_>>>()?;
            let suspects = header.record.iter().zip(0..header.width).filter(|it| sounds_like_an_event(it.0));
            places.extend(suspects.take(if is_suspicious { MOST_SUSPECTS } else { 0 }));
            read_cells(text, &header, &places, room)
        })?;
        // Each form of a large table is let go once the next is made.
        drop(bytes);
        let reader = Reader::new(mapping, format, &cells);
        let mut columns = cells.columns.into_iter();
        let mut roles = Self {
            patient: columns.by_ref().take(mapping.patient.len()).collect(),
            time: columns.by_ref().take(mapping.time.len()).collect(),
            treatment: columns.by_ref().take(mapping.treatment.len()).collect(),
            propensity: mapping.propensity.as_ref().and_then(|_| columns.next()),
            outcomes: Vec::from_iter(declared.iter().map(|it| OutcomeColumns {
                values: columns.next().expect("each outcome was asked for"),
                event: it.event.and_then(|_| columns.next()),
            })),
            features: columns.by_ref().take(features.len()).collect(),
            suspects: columns.collect(),
        };
        for (declared, columns) in declared.iter().zip(&mut roles.outcomes) {
            declared.levels.iter().for_each(|level| columns.values.count_as_a_value(level));
        }
        roles.apply(mapping)?;
        Ok((roles, reader))
    }

    /// Hands out the codes for missing values, and checks that `categorical` names features.
    fn apply(&mut self, mapping: &ColumnMapping) -> Result<()> {
        let unknown = |parameter: &str, name: &str| {
            Error::invalid("unknown_column", format!("`{parameter}` names {}, which is not a feature", quoted(name)))
        };
        let is_feature = |name: &str| self.features.iter().any(|column| column.is_named(name));
        let lists = mapping.categorical.iter().filter(|list| !is_feature(list));
        if let Some(name) = lists.flat_map(|list| split_list(list)).find(|name| !is_feature(name)) {
            return Err(unknown("categorical", name));
        }
        for entry in mapping.missing.iter().flat_map(|list| split_list(list)) {
            let mut columns =
                self.features.iter_mut().chain(self.outcomes.iter_mut().flat_map(OutcomeColumns::each_mut));
            match entry.rsplit_once(':') {
                Some((name, code)) => {
                    let column = columns.find(|column| column.is_named(name));
                    column.ok_or_else(|| unknown("missing", name))?.count_as_missing(code.trim());
                }
                None => columns.for_each(|column| column.count_as_missing(entry)),
            }
        }
        Ok(())
    }
}
