//! What treatment is for, and the table of its kinds.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::kind::Kind;
use super::{Likelihood, number, yes_no};
use crate::domain::{Feature, Summary};
use crate::error::Result;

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
}

impl Outcome {
    pub fn number(name: &str, goal: Goal) -> Self {
        Self { name: name.to_owned(), goal, kind: OutcomeKind::Number(Summary::default()) }
    }

    fn ask<T>(&self, question: impl FnOnce(&dyn Kind) -> T) -> T {
        match &self.kind {
            OutcomeKind::Number(summary) => question(&number::Number(summary)),
            OutcomeKind::YesNo { yes, no } => question(&yes_no::YesNo { yes, no }),
        }
    }

    pub fn likelihood(&self) -> &'static dyn Likelihood {
        self.ask(|kind| kind.likelihood())
    }

    /// Its mean and standard deviation, as models scale it.
    pub fn scale(&self) -> Summary {
        self.ask(|kind| kind.scale())
    }

    /// A request's outcome as a number.
    pub fn read(&self, value: &Value, confirmed: &[String]) -> Result<f64> {
        self.ask(|kind| kind.read(value, confirmed))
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

    /// Whether values recorded for one outcome mean the same for the other.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        let same_kind = match (&self.kind, &other.kind) {
            (OutcomeKind::Number(_), OutcomeKind::Number(_)) => true,
            (mine, theirs) => mine == theirs,
        };
        self.name == other.name && self.goal == other.goal && same_kind
    }
}
