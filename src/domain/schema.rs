//! What a visit holds: the features, the treatments and the outcomes.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Feature, FeatureKind, Outcome, Summary, check_name, position};
use crate::error::{Error, Result, listed, quoted, require};
use crate::limits;

/// Stands for any treatment that a model does not know.
pub const OTHER_TREATMENT: &str = "other";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Schema {
    pub treatments: Vec<String>,
    /// The main one.
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secondary: Vec<Outcome>,
    pub features: Vec<Feature>,
    /// The natural logarithm of one plus the days between visits, where the records tell them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_gap: Option<Summary>,
    /// The treatment that others are compared with, where the upload named one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

impl Schema {
    /// With one outcome, and without ranges.
    pub fn new(treatments: Vec<String>, outcome: Outcome, features: Vec<Feature>) -> Self {
        Self { treatments, outcome, secondary: Vec::new(), features, log_gap: None, reference: None }
    }

    /// The main one first. An outcome's index is its place here.
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> + Clone {
        std::iter::once(&self.outcome).chain(&self.secondary)
    }

    pub fn outcome_at(&self, index: usize) -> &Outcome {
        index.checked_sub(1).map_or(&self.outcome, |place| &self.secondary[place])
    }

    pub fn find_secondary(&self, name: &str) -> Option<usize> {
        position(self.secondary.iter().map(|outcome| &outcome.name), name)
    }

    /// The place in `secondary` of the outcome that `field` names.
    pub fn secondary_outcome(&self, field: &str, name: &str) -> Result<usize> {
        self.find_secondary(name).ok_or_else(|| {
            let names = listed(self.secondary.iter().map(|outcome| &outcome.name));
            let detail = format!("{field}: there is no secondary outcome {}; there are {names}", quoted(name));
            Error::invalid("unknown_outcome", detail)
        })
    }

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
        check_names("secondary outcome", self.secondary.iter().map(|outcome| outcome.name.as_str()))?;
        let most = limits::SECONDARY_OUTCOMES;
        require!(self.secondary.len() <= most, "too_many_outcomes", "there may be {most} secondary outcomes");
        require!(
            self.outcomes().all(Outcome::is_sound) && self.log_gap.iter().all(Summary::is_sound),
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
