//! What a visit holds: the features, the treatments and the outcome.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Summary, check_name};
use crate::error::{Result, quoted, require};
use crate::limits;

/// Stands for any treatment that a model does not know.
pub const OTHER_TREATMENT: &str = "other";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Schema {
    pub treatments: Vec<String>,
    pub outcome: Outcome,
    pub features: Vec<Feature>,
    /// The natural logarithm of one plus the days between visits, where the records tell them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_gap: Option<Summary>,
}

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

    pub fn is_yes_no(&self) -> bool {
        matches!(self.kind, OutcomeKind::YesNo { .. })
    }

    /// Its mean and standard deviation, as models scale it. Yes and no become ±1.
    pub fn scale(&self) -> Summary {
        match self.kind {
            OutcomeKind::Number(summary) => summary,
            OutcomeKind::YesNo { .. } => Summary { mean: 0.5, sd: 0.5, ..Summary::default() },
        }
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Feature {
    pub name: String,
    #[serde(flatten)]
    pub kind: FeatureKind,
    /// The share of training visits without a value.
    pub missing: f64,
    /// Whether it repeats the previous visit's outcome, which then stands in where it is missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_last_outcome: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FeatureKind {
    Number(Summary),
    Category {
        values: Vec<String>,
        /// How common each value is in training.
        shares: Vec<f64>,
    },
}

impl Feature {
    pub fn number(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: FeatureKind::Number(Summary::default()),
            missing: 0.0,
            is_last_outcome: false,
        }
    }

    pub fn category<S: Into<String>>(name: &str, values: impl IntoIterator<Item = S>) -> Self {
        let values: Vec<String> = values.into_iter().map(Into::into).collect();
        let shares = vec![1.0 / values.len() as f64; values.len()];
        Self {
            name: name.to_owned(),
            kind: FeatureKind::Category { values, shares },
            missing: 0.0,
            is_last_outcome: false,
        }
    }

    /// How many model inputs its value takes.
    pub fn width(&self) -> usize {
        match &self.kind {
            FeatureKind::Number(_) => 1,
            FeatureKind::Category { values, .. } => values.len(),
        }
    }
}

impl Schema {
    pub fn feature_names(&self) -> impl Iterator<Item = &str> {
        self.features.iter().map(|feature| feature.name.as_str())
    }

    /// Whether a visit in one schema's terms is in the other's too.
    pub fn has_the_names_of(&self, other: &Self) -> bool {
        let widths = |schema: &Self| schema.features.iter().map(Feature::width).collect::<Vec<_>>();
        self.treatments == other.treatments
            && self.feature_names().eq(other.feature_names())
            && widths(self) == widths(other)
    }

    /// Puts an outcome into the features that repeat it.
    pub fn repeat_outcome(&self, context: &mut [f64], outcome: f64) {
        context
            .iter_mut()
            .zip(&self.features)
            .filter(|(_, feature)| feature.is_last_outcome)
            .for_each(|(value, _)| *value = outcome);
    }

    /// Checks the limits and the facts that models rely on.
    pub fn check(&self) -> Result<()> {
        let (treatments, most) = (self.treatments.len(), limits::TREATMENTS);
        require!(treatments >= 2, "too_few_treatments", "a choice needs two treatments, and there is {treatments}");
        require!(treatments <= most, "too_many_treatments", "there are {treatments} treatments; the limit is {most}");
        let (features, most) = (self.features.len(), limits::FEATURES);
        require!(features <= most, "too_many_features", "there are {features} features; the limit is {most}");
        let (inputs, most) = (self.features.iter().map(Feature::width).sum::<usize>(), limits::MODEL_INPUTS);
        require!(
            inputs <= most,
            "too_many_features",
            "the numbers and category values of the features come to {inputs}; the limit is {most}"
        );
        check_names("treatment", self.treatments.iter().map(String::as_str))?;
        check_names("feature", self.feature_names())?;
        check_name("the outcome", &self.outcome.name)?;
        let outcome = match &self.outcome.kind {
            OutcomeKind::Number(summary) => Some(summary),
            OutcomeKind::YesNo { .. } => None,
        };
        require!(
            outcome.into_iter().chain(&self.log_gap).all(Summary::is_sound),
            "invalid_schema",
            "the outcome or the gaps between visits have an impossible range"
        );
        self.features.iter().try_for_each(|feature| {
            let sound = match &feature.kind {
                FeatureKind::Number(summary) => summary.is_sound(),
                FeatureKind::Category { values, shares } => {
                    check_names("category value", values.iter().map(String::as_str))?;
                    let are_shares = shares.iter().all(|share| (0.0..=1.0).contains(share));
                    !feature.is_last_outcome && !values.is_empty() && values.len() == shares.len() && are_shares
                }
            };
            require!(sound, "invalid_schema", "feature {} has an impossible range", quoted(&feature.name));
            Ok(())
        })
    }
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        check_name(&format!("a {what}"), name)?;
        require!(seen.insert(name), "invalid_schema", "{what} {} is named twice", quoted(name));
    }
    Ok(())
}
