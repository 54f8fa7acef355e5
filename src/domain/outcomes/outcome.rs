//! What treatment is for, and the table of its kinds.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::kind::Kind;
use super::survival::FollowUp;
use super::{Count, Likelihood, Ordinal, TimeToEvent, number, yes_no};
use crate::domain::{Feature, Summary};
use crate::error::{Result, quoted};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    Minimize,
    Maximize,
}

impl Goal {
    /// Times an outcome, a number of which more is better.
    pub fn sign(self) -> f64 {
        match self {
            Self::Minimize => -1.0,
            Self::Maximize => 1.0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub name: String,
    pub goal: Goal,
    #[serde(flatten)]
    pub kind: OutcomeKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OutcomeKind {
    Number(Summary),
    /// Counted as 1 for `yes` and 0 for `no`, so that an expected outcome is the probability of `yes`.
    YesNo {
        yes: String,
        no: String,
    },
    Count(Count),
    /// An expected outcome is the mean level.
    Ordinal(Ordinal),
    /// An expected outcome is the mean time free of the event, up to `event_horizon`.
    TimeToEvent(TimeToEvent),
}

impl Outcome {
    pub fn number(name: &str, goal: Goal) -> Self {
        Self { name: name.to_owned(), goal, kind: OutcomeKind::Number(Summary::default()) }
    }

    fn ask<T>(&self, question: impl FnOnce(&dyn Kind) -> T) -> T {
        match &self.kind {
            OutcomeKind::Number(summary) => question(&number::Number(summary)),
            OutcomeKind::YesNo { yes, no } => question(&yes_no::YesNo { yes, no }),
            OutcomeKind::Count(count) => question(count),
            OutcomeKind::Ordinal(ordinal) => question(ordinal),
            OutcomeKind::TimeToEvent(time) => question(time),
        }
    }

    pub fn likelihood(&self) -> &'static dyn Likelihood {
        self.ask(|kind| kind.likelihood())
    }

    /// Its mean and standard deviation, as models scale it.
    pub fn scale(&self) -> Summary {
        self.ask(|kind| kind.scale())
    }

    /// The value in a request's `field`, as a number.
    pub fn read(&self, field: &str, value: &Value, confirmed: &[String]) -> Result<f64> {
        self.ask(|kind| kind.read(field, value, confirmed))
    }

    /// The inverse of `read`.
    pub fn show(&self, outcome: f64) -> Value {
        self.ask(|kind| kind.show(outcome))
    }

    /// The nearest value that an expected outcome can have.
    pub fn bounded(&self, expected: f64) -> f64 {
        self.ask(|kind| kind.bounded(expected))
    }

    /// The feature that holds its value from before a treatment.
    pub fn as_feature(&self) -> Feature {
        self.ask(|kind| kind.as_feature(&self.name))
    }

    /// Of one outcome with this mean and variance. `None` where its likelihood tells.
    pub fn quantile(&self, mean: f64, variance: f64, share: f64) -> Option<f64> {
        self.ask(|kind| kind.quantile(mean, variance, share))
    }

    pub fn time(&self) -> Option<&TimeToEvent> {
        if let OutcomeKind::TimeToEvent(time) = &self.kind { Some(time) } else { None }
    }

    pub fn is_count(&self) -> bool {
        matches!(self.kind, OutcomeKind::Count(_))
    }

    /// Whether its far values are part of its mean, and no outliers.
    pub fn has_a_long_tail(&self) -> bool {
        self.is_count() || self.time().is_some()
    }

    /// A recorded outcome on the scale of expected ones. A censored time becomes the mean for patients who were free of
    /// the event for as long, and of whom as much was `expected`.
    pub fn completed(&self, outcome: f64, expected: Option<f64>) -> f64 {
        let time = self.time().filter(|_| !outcome.is_nan());
        time.map_or(outcome, |time| time.completed(FollowUp::of(outcome), expected))
    }

    /// Fills in what its kind keeps of the recorded outcomes, of which the missing ones are NaN.
    pub(in crate::domain) fn summarise(&mut self, outcomes: &[f64], summary_of: &dyn Fn(&[f64]) -> Summary) {
        match &mut self.kind {
            OutcomeKind::Number(summary) | OutcomeKind::Count(Count { summary, .. }) => *summary = summary_of(outcomes),
            OutcomeKind::YesNo { .. } => {}
            OutcomeKind::Ordinal(ordinal) => ordinal.summarise(outcomes),
            OutcomeKind::TimeToEvent(time) => time.summarise(outcomes, summary_of),
        }
    }

    pub(in crate::domain) fn is_sound(&self) -> bool {
        self.ask(|kind| kind.is_sound())
    }

    /// Its kind, in words.
    pub fn described(&self) -> String {
        match &self.kind {
            OutcomeKind::Number(_) => "a number".to_owned(),
            OutcomeKind::YesNo { .. } => "a yes or no".to_owned(),
            OutcomeKind::Count(_) => "a count".to_owned(),
            OutcomeKind::Ordinal(Ordinal { levels, .. }) => format!("a scale of {} levels", levels.len()),
            OutcomeKind::TimeToEvent(time) => format!("a time to an event, counted up to {}", time.event_horizon),
        }
    }

    /// What its contrasts are differences in.
    pub fn measure(&self) -> String {
        let name = quoted(&self.name);
        match &self.kind {
            OutcomeKind::YesNo { yes, .. } => format!("the chance that {name} is {}", quoted(yes)),
            OutcomeKind::Number(_) | OutcomeKind::Count(_) => name,
            OutcomeKind::Ordinal(_) => format!("the mean level of {name}"),
            OutcomeKind::TimeToEvent(time) => format!("the mean {name} up to {}", time.event_horizon),
        }
    }

    /// Whether values recorded for one outcome mean the same for the other.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        let is_plain = |kind: &OutcomeKind| match kind {
            OutcomeKind::Ordinal(ordinal) => ordinal.numbers().is_some(),
            _ => matches!(kind, OutcomeKind::Number(_) | OutcomeKind::Count(_)),
        };
        let same_kind = match (&self.kind, &other.kind) {
            (mine, theirs) if is_plain(mine) => is_plain(theirs),
            (OutcomeKind::Ordinal(mine), OutcomeKind::Ordinal(theirs)) => mine.levels == theirs.levels,
            (OutcomeKind::TimeToEvent(mine), OutcomeKind::TimeToEvent(theirs)) => mine.event == theirs.event,
            (mine, theirs) => mine == theirs,
        };
        self.name == other.name && self.goal == other.goal && same_kind
    }
}
