//! A visit as callers send and see it, as it is stored, and as a model reads it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::answer::Answer;
use super::outcomes::{SecondaryOutcomes, check_together, enter_secondary, main_outcome, secondary_outcomes};
use super::time::{checked_time, day_of};
use crate::domain::{Context, Schema, Visit};
use crate::error::{Error, Result, require};
use crate::ids::now;
use crate::store::VisitRow;
use crate::{json, limits};

/// A visit that has already taken place.
#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PastVisit {
    /// Without it, the gaps before and after this visit are unknown.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Timestamp>,
    /// Whether to ignore `at`, as for a visit that was read with this flag.
    #[serde(default)]
    pub undated: bool,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub context: Context,
    /// Only the last visit may be without one, and is then open.
    pub treatment: Option<String>,
    /// A number; for a yes/no outcome a boolean or its label; for a scale, its level.
    pub outcome: Option<Value>,
    /// For a time to an event: whether it ended in the event, or was censored.
    pub event: Option<bool>,
    /// Secondary outcomes, by name. A time is written `{"outcome": 120, "event": false}`.
    #[schema(value_type = Option<Object>)]
    pub outcomes: Option<SecondaryOutcomes>,
    /// Names of features or secondary outcomes, `outcome` or `at`, whose far values are right.
    #[serde(default)]
    pub confirmed: Vec<String>,
    /// A visit that is sent back with the number that it was read with keeps it, as far as the order allows.
    pub visit: Option<i64>,
    /// Ignored, so that a visit as read can be sent back.
    #[serde(default, rename = "recommendation")]
    #[schema(value_type = Option<Object>)]
    _recommendation: Option<serde::de::IgnoredAny>,
    /// Ignored likewise.
    #[serde(default, rename = "feedback")]
    #[schema(value_type = Option<Vec<Object>>)]
    _feedback: Option<serde::de::IgnoredAny>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct VisitView {
    pub visit: i64,
    #[schema(format = DateTime)]
    pub at: String,
    /// Whether `at` is only when the visit was entered.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub undated: bool,
    #[schema(value_type = Object)]
    pub context: Box<RawValue>,
    /// Null while the visit is open.
    #[schema(required)]
    pub treatment: Option<String>,
    /// A number, a boolean for a yes/no outcome, a scale's level, or null.
    pub outcome: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub outcomes: Option<Box<RawValue>>,
    /// The last one made for this visit, as it was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Answer>)]
    pub recommendation: Option<Box<RawValue>>,
    /// What clinicians did with this visit's CDS Hooks cards, as their health record reported it, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub feedback: Vec<Box<RawValue>>,
}

impl VisitView {
    pub(super) fn new(row: &VisitRow, schema: &Schema) -> Result<Self> {
        Ok(Self {
            visit: row.visit,
            at: row.at.clone(),
            undated: row.undated,
            context: json::read(&row.context)?,
            treatment: row.treatment.clone(),
            outcome: row.outcome.map_or(Value::Null, |outcome| schema.outcome.show(outcome)),
            event: row.event,
            outcomes: row.outcomes.as_deref().map(json::read).transpose()?,
            feedback: Vec::new(),
            recommendation: row.answer.as_deref().map(json::read).transpose()?,
        })
    }
}

/// The visit's own values, for the audit trail.
pub(super) fn audited(row: &VisitRow) -> Result<Value> {
    let context: Value = json::read(&row.context)?;
    let at = (!row.undated).then_some(&row.at);
    let mut values =
        serde_json::json!({"at": at, "context": context, "treatment": row.treatment, "outcome": row.outcome});
    if let Some(event) = row.event {
        values["event"] = event.into();
    }
    if let Some(outcomes) = &row.outcomes {
        values["outcomes"] = json::read(outcomes)?;
    }
    Ok(values)
}

/// Whether two rows say the same about their visit.
pub(super) fn same_facts(a: &VisitRow, b: &VisitRow) -> bool {
    (&a.at, a.undated, &a.treatment, a.outcome) == (&b.at, b.undated, &b.treatment, b.outcome)
        && (a.event, &a.outcomes) == (b.event, &b.outcomes)
        && same_context(&a.context, &b.context)
}

/// 70 and 70.0 are one number, and a null is as good as no entry.
pub(super) fn same_context(a: &str, b: &str) -> bool {
    let read = |text| {
        let known = json::read::<Context>(text).ok()?.into_iter().filter(|(_, value)| !value.is_null());
        Some(known.map(|(name, value)| (name, value.as_f64().map_or(value, Value::from))).collect::<Vec<_>>())
    };
    a == b || read(a) == read(b)
}

/// The row without its answer, which stays in the row that it was made in.
pub(super) fn revision(row: &VisitRow) -> VisitRow {
    VisitRow { answer: None, asked_in: row.asked_in.or(Some(0)), ..row.clone() }
}

/// Checks a whole history. `stored` gives the visit, if any, whose place the one at an index takes.
pub(super) fn history_rows<'a>(
    field: &str,
    visits: &[PastVisit],
    schema: &Schema,
    confirmed: &[String],
    stored: impl Fn(usize) -> Option<&'a VisitRow>,
) -> Result<Vec<VisitRow>> {
    let most = limits::HISTORY_VISITS;
    require!(visits.len() <= most, "history_too_long", "{field} has {} visits; the limit is {most}", visits.len());
    require!(
        confirmed.len() <= limits::FEATURES + limits::SECONDARY_OUTCOMES + 3,
        "invalid_field",
        "confirmed lists more names than a model can have"
    );
    let entered_at = now().to_string();
    let mut latest = None;
    let mut row = |index: usize, visit: &PastVisit| {
        let confirmed = [confirmed, &visit.confirmed].concat();
        schema.check_context(&visit.context, &confirmed)?;
        let may_be_open = index + 1 == visits.len() && visit.outcome.is_none();
        require!(
            visit.treatment.is_some() || may_be_open,
            "missing_treatment",
            "treatment is required; use \"other\" for an unknown one"
        );
        // The time that an undated visit was read with is still no date, even where the flag is not sent back.
        let undated = stored(index).filter(|stored| stored.undated);
        let at = visit.at.filter(|at| !visit.undated && undated.is_none_or(|stored| stored.at != at.to_string()));
        require!(
            at.is_none() || at >= latest,
            "out_of_order",
            "at is before that of an earlier visit; list visits oldest first"
        );
        latest = latest.max(at);
        let mut row = VisitRow {
            visit: index as i64 + 1,
            at: match at {
                Some(at) => checked_time(at, &confirmed, stored(index))?,
                None => undated.map_or(&entered_at, |stored| &stored.at).clone(),
            },
            undated: at.is_none(),
            context: json::write(&visit.context),
            treatment: visit.treatment.as_deref().map(|name| schema.given_treatment(name)).transpose()?,
            outcome: visit
                .outcome
                .as_ref()
                .map(|value| schema.outcome.read("outcome", value, &confirmed))
                .transpose()?,
            event: visit.event,
            ..VisitRow::default()
        };
        visit
            .outcomes
            .iter()
            .try_for_each(|sent| enter_secondary(&mut row, sent, stored(index), schema, &confirmed))?;
        check_together(&row, schema).map(|()| row)
    };
    let in_place = |index, error: Error| Error { detail: format!("{field}[{index}]: {error}"), ..error };
    visits.iter().enumerate().map(|(index, visit)| row(index, visit).map_err(|error| in_place(index, error))).collect()
}

/// Shows a stored visit to `reader` in a schema's terms.
pub(super) fn encoded<T>(row: &VisitRow, schema: &Schema, reader: impl FnOnce(Visit) -> T) -> Result<T> {
    let context = schema.encode_context(&json::read(&row.context)?);
    let treatment = row.treatment.as_deref().and_then(|name| schema.find_treatment(name));
    let (outcome, secondary) = (main_outcome(row, schema), &secondary_outcomes(row, schema)?);
    Ok(reader(Visit { context: &context, day: day_of(row), treatment, outcome, secondary }))
}
