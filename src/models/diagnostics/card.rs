//! The model card: what a model was trained on, and what training found.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::assignment::{Assignment, Design};
use super::summary;
use crate::domain::{Cohort, Warning};
use crate::error::Result;
use crate::models::evidence::{Analysis, Completion, Evidence, contrasts, risks_and_curves};
use crate::numerics::Moments;
use crate::progress::{Losses, Progress};

/// A treatment with fewer training visits is not recommended by default.
pub const DEFAULT_MIN_SUPPORT: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Card)]
pub struct ModelCard {
    pub patients: usize,
    pub visits: usize,
    /// For each treatment, its training visits with an outcome.
    pub support: Vec<usize>,
    /// Equal for two models only if they were trained on the same visits.
    pub data_hash: String,
    /// What the card says, in plain words.
    #[serde(default)]
    pub summary: Vec<String>,
    /// Each answer repeats them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// Whether some contrast is clear, after Bonferroni's correction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub treatments_differ: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Assignment>,
    /// As `held_out`, for each secondary outcome.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub secondary_held_out: BTreeMap<String, HeldOut>,
    #[serde(flatten)]
    pub evidence: Evidence,
    #[serde(flatten)]
    pub findings: Findings,
}

impl ModelCard {
    /// Every claim about the treatments comes from the records, and not from the model's own weights.
    pub fn of(cohort: &Cohort, mut findings: Findings, progress: &Progress) -> Result<Self> {
        let (mut assignment, rewards) = (Assignment::of(cohort)?, std::mem::take(&mut findings.held_out_rewards));
        let Analysis { evidence, treatments_differ, modifiers, effects, confounder } =
            Analysis::of(cohort, assignment.design == Design::Observational, &rewards, progress)?;
        if let Some(confounder) = confounder.filter(|_| assignment.design != Design::Observational) {
            (assignment.design, assignment.depends_on) = (Design::Observational, vec![confounder]);
        }
        Ok(Self {
            patients: cohort.patient_count(),
            visits: cohort.visit_count(),
            support: cohort.support(),
            data_hash: String::new(),
            summary: Vec::new(),
            warnings: Vec::new(),
            treatments_differ: Some(treatments_differ),
            assignment: Some(assignment),
            evidence,
            secondary_held_out: BTreeMap::new(),
            findings: Findings { modifiers, effects: effects.unwrap_or(findings.effects), ..findings },
        })
    }

    fn is_observational(&self) -> bool {
        self.assignment.as_ref().is_some_and(|it| it.design == Design::Observational)
    }

    /// Adds nothing unless the main outcome is a time to an event.
    pub fn add_survival(&mut self, recorded: &Cohort, completion: &Completion, progress: &Progress) -> Result<()> {
        if let Some(risks) = &completion.risks {
            (self.evidence.risk_contrasts, self.evidence.survival) =
                risks_and_curves(recorded, risks, self.is_observational(), progress)?;
        }
        Ok(())
    }

    /// `cohort` has it as its only outcome.
    pub fn add_secondary(&mut self, cohort: Cohort, held_out: HeldOut, progress: &Progress) -> Result<()> {
        let (name, reference) = (cohort.schema.outcome.name.clone(), &self.evidence.contrasts[0].reference);
        let contrasts = contrasts(cohort, reference, self.is_observational(), progress)?;
        self.evidence.secondary_contrasts.insert(name.clone(), contrasts);
        self.secondary_held_out.insert(name, held_out);
        Ok(())
    }

    /// The last step, with the visits as they were recorded.
    pub fn summarised(self, recorded: &Cohort) -> Self {
        Self { summary: summary::of(&self, &recorded.schema), data_hash: recorded.hash(), ..self }
    }
}

/// Each method fills what it honestly can.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Findings {
    pub held_out: HeldOut,
    /// A ridge or logistic regression on the features, the last outcome and the treatment, judged on the same patients.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<HeldOut>,
    /// Held-out outcomes beside their predictions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calibration: Vec<Band>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
    /// The features that clearly change how the treatments compare.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modifiers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subtypes: Vec<Subtype>,
    /// The standard deviation of patients' responses around their subtype's, in the outcome's units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_response_sd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_visit: Option<NextVisit>,
    /// The loss after each epoch, for methods that train in epochs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Losses>,
    /// What `benefit` is judged by. It is never stored.
    #[serde(skip)]
    pub held_out_rewards: HeldOutRewards,
}

/// For visits of patients who were left out of a fit, what that fit expects of each treatment. More is better.
pub type HeldOutRewards = BTreeMap<usize, Vec<f32>>;

/// Outcomes whose predictions were alike. A calibrated model's `predicted` lies within `observed`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Band {
    pub count: usize,
    pub predicted: f64,
    pub observed: Estimate,
}

/// Scores on patients who were left out of the fit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HeldOut {
    pub patients: usize,
    /// The mean negative log-likelihood of an outcome given all before it, in nats and the outcome's own units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// The root mean squared error of those predictions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// The thesis's loss on its test patients.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reconstruction_loss: Option<f64>,
}

/// A value and its 95% interval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub fn new(value: f64, standard_error: f64) -> Self {
        Self { value, low: value - 1.96 * standard_error, high: value + 1.96 * standard_error }
    }

    /// `change` keeps the order.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { value: change(self.value), low: change(self.low), high: change(self.high) }
    }
}

impl From<&Moments> for Estimate {
    fn from(moments: &Moments) -> Self {
        Self::new(moments.mean, moments.standard_error())
    }
}

/// A treatment's adjusted effect on the outcome, against the mix of treatments given in training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Effect {
    pub treatment: String,
    #[serde(flatten)]
    pub estimate: Estimate,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Subtype {
    pub share: f64,
    /// Each treatment's effect in this subtype, against the mix of treatments given in training.
    pub responses: Vec<f64>,
}

/// How well a planner's models foretell the changing features of held-out patients' next visits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NextVisit {
    /// A mean log-likelihood, as are `kernel` and `kds`.
    pub pomdp: f64,
    pub kernel: f64,
    pub kds: f64,
    /// The mean weight on the POMDP at a patient's first, second and later visits.
    pub phi_by_visit: Vec<f64>,
    /// How far the forward search may move the learned value, from 0 to 1.
    pub trust_in_search: f64,
}
