//! What a mapping says of each outcome.

use clap::ValueEnum;

use super::mapping::{ColumnMapping, OutcomeAt, split_list};
use crate::domain::{Goal, fold};
use crate::error::{Error, Result, quoted, require};
use crate::limits;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum OutcomeType {
    Number,
    YesNo,
    Count,
    Ordinal,
    TimeToEvent,
}

pub struct Declaration<'a> {
    pub name: &'a str,
    pub goal: Goal,
    /// `None` where it is to be found from the values.
    pub kind: Option<OutcomeType>,
    pub levels: Vec<&'a str>,
    pub event: Option<&'a str>,
    pub horizon: Option<f64>,
    pub positive: Vec<&'a str>,
    /// What goes before a parameter's value to make it this outcome's.
    pub prefix: String,
}

fn invalid(detail: String) -> Error {
    Error::invalid("invalid_parameter", detail)
}

fn name_and_goal(secondary: &str) -> Result<(&str, Goal)> {
    let parts = secondary.rsplit_once(':');
    parts.and_then(|(name, goal)| Some((name.trim(), Goal::from_str(goal.trim(), true).ok()?))).ok_or_else(|| {
        invalid(format!("`secondary` is {}, and must be a column and its goal, as bleed:minimize", quoted(secondary)))
    })
}

/// The values that are for one outcome: those that begin with its name, or for the main one with no outcome's.
fn addressed<'a>(values: &'a [String], names: &[(&str, Goal)], index: usize) -> Vec<&'a str> {
    let split = |value: &'a String| {
        let naming = |(colon, _): (usize, _)| {
            let named = names[1..].iter().position(|(name, _)| fold(name) == fold(&value[..colon]))?;
            Some((1 + named, &value[colon + 1..]))
        };
        value.match_indices(':').find_map(naming).unwrap_or((0, value))
    };
    values.iter().map(split).filter(|it| it.0 == index).map(|it| it.1.trim()).filter(|it| !it.is_empty()).collect()
}

impl ColumnMapping {
    /// The main outcome first.
    pub fn declarations(&self) -> Result<Vec<Declaration<'_>>> {
        let mut names = vec![self.outcome_and_goal()?];
        for secondary in self.secondary.iter().filter(|secondary| !secondary.is_empty()) {
            let (name, goal) = name_and_goal(secondary)?;
            let (is_new, most) = (names.iter().all(|known| fold(known.0) != fold(name)), limits::SECONDARY_OUTCOMES);
            require!(is_new, "invalid_parameter", "`secondary`: {} is an outcome already", quoted(name));
            require!(names.len() <= most, "too_many_outcomes", "there may be {most} secondary outcomes");
            names.push((name, goal));
        }
        (0..names.len()).map(|index| self.declaration(&names, index)).collect()
    }

    fn declaration<'a>(&'a self, names: &[(&'a str, Goal)], index: usize) -> Result<Declaration<'a>> {
        let ((name, goal), outcome) = (names[index], quoted(names[index].0));
        let single = |parameter: &str, values: &'a [String]| match addressed(values, names, index)[..] {
            [_, _, ..] => Err(invalid(format!("`{parameter}` is given twice for outcome {outcome}"))),
            ref some => Ok(some.first().copied()),
        };
        let kind = single("outcome_type", &self.outcome_type)?.map(|kind| {
            let kinds = "number, yes_no, count, ordinal or time_to_event";
            OutcomeType::from_str(kind, true)
                .map_err(|_| invalid(format!("`outcome_type` is {}, and must be {kinds}", quoted(kind))))
        });
        let horizon = single("event_horizon", &self.event_horizon)?.map(|text| {
            let horizon = text.parse().ok().filter(|horizon| (1e-12..=limits::MAGNITUDE).contains(horizon));
            horizon.ok_or_else(|| {
                invalid(format!("`event_horizon` is {}, and must be a number above 0, such as 7.5", quoted(text)))
            })
        });
        let (horizon, event) = (horizon.transpose()?, single("event", &self.event)?);
        // Levels that are given one by one may hold commas.
        let levels = match addressed(&self.levels, names, index)[..] {
            [list] => split_list(list).collect(),
            ref each => each.to_vec(),
        };
        let positive = addressed(&self.positive, names, index);

        let mut kind = kind.transpose()?;
        let implied = [
            ("event", event.is_some(), OutcomeType::TimeToEvent),
            ("event_horizon", horizon.is_some(), OutcomeType::TimeToEvent),
            ("levels", !levels.is_empty(), OutcomeType::Ordinal),
            ("positive", !positive.is_empty() && event.is_none(), OutcomeType::YesNo),
        ];
        for (parameter, _, implied) in implied.into_iter().filter(|it| it.1) {
            let fits = *kind.get_or_insert(implied) == implied;
            require!(fits, "invalid_parameter", "`{parameter}` does not go with the type of outcome {outcome}");
        }
        if kind == Some(OutcomeType::TimeToEvent) {
            require!(
                event.is_some(),
                "missing_parameter",
                "the parameter `event` is required: name the column that says whether {outcome} ended in the event"
            );
            let is_its_own = self.outcome_at != Some(OutcomeAt::NextVisit);
            require!(is_its_own, "invalid_parameter", "`outcome_at` cannot be next_visit for a time to an event");
        }
        let prefix = if index == 0 { String::new() } else { format!("{name}:") };
        Ok(Declaration { name, goal, kind, levels, event, horizon, positive, prefix })
    }
}
