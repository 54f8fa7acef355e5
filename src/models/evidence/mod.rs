//! What the records show of the treatments, by an estimator that does not trust the model.
//!
//! It is augmented inverse probability weighting, cross-fitted (Chernozhukov et al., 2018), with errors clustered by
//! patient. It is right if either its regression of the outcome or its propensities are.

mod balance;
mod basis;
mod benefit;
mod boosting;
mod censoring;
mod contrasts;
mod courses;
mod dropout;
mod folds;
mod grouping;
mod hazards;
mod influence;
mod learner;
mod records;
mod regression;
mod rule;
mod scores;
mod subgroups;
mod survival;
mod trust;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Cohort, CohortSize};
use crate::error::Result;
use crate::models::inputs::Inputs;
use crate::models::{Effect, HeldOutRewards};
use crate::progress::Progress;
use balance::{Balance, Scales};
pub use benefit::Benefit;
pub use censoring::Completion;
use contrasts::Comparisons;
pub use contrasts::Contrast;
pub use courses::Course;
use records::Records;
pub use records::Scope;
pub use rule::Rule;
use scores::Scores;
use subgroups::Subgroup;
pub use survival::{SurvivalCurve, risks_and_curves};

/// The chance of each kind of claim, where there is nothing to claim.
const FALSE_ALARMS: f64 = 0.05;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Evidence {
    /// Each other treatment against the reference.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contrasts: Vec<Contrast>,
    /// The same for each secondary outcome.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub secondary_contrasts: BTreeMap<String, Vec<Contrast>>,
    /// For a time to an event, the same for the risk of it by the horizon.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub risk_contrasts: Vec<Contrast>,
    /// Of the commonest treatments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub survival: Vec<SurvivalCurve>,
    /// By the main outcome alone. From the default method, where the treatments can be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub benefit: Option<Benefit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subgroups: Vec<Subgroup>,
    /// Where a few questions clearly do better than one treatment for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// The least balanced first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub balance: Vec<Balance>,
    /// Of the commonest treatments, as observed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub courses: Vec<Course>,
    /// Whether a mixed model has allowed for uneven dropout, where each visit would otherwise count once.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub corrected_for_dropout: bool,
}

/// The evidence, and what follows from it elsewhere on the card.
#[derive(Default)]
pub struct Analysis {
    pub evidence: Evidence,
    pub treatments_differ: bool,
    pub modifiers: Vec<String>,
    /// Only where every treatment can be compared.
    pub effects: Option<Vec<Effect>>,
    /// What went most with the choice, where the features together clearly foretell a patient's one treatment.
    pub confounder: Option<String>,
}

impl Analysis {
    /// `is_observational` says whether some one covariate is known to go with the choice of treatment.
    pub fn of(cohort: &Cohort, is_observational: bool, rewards: &HeldOutRewards, progress: &Progress) -> Result<Self> {
        let records = &Records::of(cohort, is_observational);
        let courses = courses::of(cohort);
        if !records.can_be_compared() {
            let evidence = Evidence { contrasts: contrasts::all_withheld(records), courses, ..Evidence::default() };
            return Ok(Self { evidence, ..Self::default() });
        }
        let scores = &Scores::fit(records, progress)?;
        let comparisons = &Comparisons::of(scores);
        let weight = |arm, row, own| scores.overlap(row, [arm, 0]) * scores.weight(row, own);
        let balance = Scales::of(records).balance(&comparisons.arms()[1..], weight);
        let is_foretold = scores.is_foretold && records.scope == Scope::Course;
        let (modifiers, subgroups) = subgroups::of(comparisons);
        Ok(Self {
            treatments_differ: comparisons.any_is_clear(),
            effects: comparisons.effects(),
            confounder: balance.first().filter(|_| is_foretold).map(|least| least.covariate.clone()),
            evidence: Evidence {
                contrasts: comparisons.contrasts(is_observational || is_foretold),
                benefit: Benefit::of(comparisons, rewards),
                rule: (!modifiers.is_empty()).then(|| Rule::of(comparisons)).flatten(),
                subgroups,
                balance,
                courses,
                corrected_for_dropout: records.dropout.is_some(),
                ..Evidence::default()
            },
            modifiers,
        })
    }

    /// Roughly the bytes that it takes at its peak.
    pub fn memory(CohortSize { schema, visits }: &CohortSize) -> usize {
        let (width, arms) = (Inputs::new(schema).width, schema.treatments.len().min(records::MOST_TREATMENTS));
        let width = width + width.min(32) + 2 * arms;
        records::most_rows(width, arms).min(*visits) * (12 * width + 48 * arms + 150)
    }
}

/// Only the contrasts of an [`Analysis`]. They are against `reference`.
pub fn contrasts(
    mut cohort: Cohort,
    reference: &str,
    is_observational: bool,
    progress: &Progress,
) -> Result<Vec<Contrast>> {
    cohort.schema.reference = Some(reference.to_owned());
    let records = &Records::of(&cohort, is_observational);
    if !records.can_be_compared() {
        return Ok(contrasts::all_withheld(records));
    }
    Ok(Comparisons::of(&Scores::fit(records, progress)?).contrasts(is_observational))
}
