//! The one way from a prediction to a treatment, for the server, the simulator and the evaluator alike.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ingredients::Ingredients;
use super::samples::Samples;
use super::{Decision, Selection};
use crate::error::{Result, require};
use crate::limits;
use crate::models::{Belief, DEFAULT_MIN_SUPPORT, Description, Posterior, Prediction, Situation, Values};
use crate::numerics::{one_hot, pick};

/// How a program turns its model's posterior into a recommendation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = Serving)]
pub struct Protocol {
    pub selection: Selection,
    /// Posterior samples to average: 1 is plain Thompson sampling, and more explore less. Default: the model's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 256)]
    pub draws: Option<u32>,
    /// A treatment with fewer training visits is never recommended.
    pub min_support: usize,
    #[serde(flatten)]
    pub ingredients: Ingredients,
}

impl Default for Protocol {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            draws: None,
            min_support: DEFAULT_MIN_SUPPORT,
            ingredients: Ingredients::default(),
        }
    }
}

impl Protocol {
    pub fn check(&self, model: &Description) -> Result<()> {
        let draws_fit = self.draws.is_none_or(|draws| (1..=limits::DRAWS).contains(&draws));
        require!(draws_fit, "invalid_setting", "`draws` must be from 1 to {}", limits::DRAWS);
        let most = model.card.support.iter().copied().max().unwrap_or(0);
        require!(
            self.min_support <= most,
            "invalid_setting",
            "`min_support` is {}, and no treatment has more than {most} training visits",
            self.min_support
        );
        Ok(())
    }

    pub fn decide(&self, belief: &dyn Belief, situation: &Situation) -> Result<Decision> {
        let prediction = belief.predict(situation)?;
        let (asked, candidates) = (situation, candidates(&prediction, situation.allowed));
        let situation = &Situation { allowed: &candidates, ..*asked };
        let mut decision = match prediction {
            Prediction::Posterior(posterior) => self.allocate(posterior, situation, asked.allowed)?,
            Prediction::Values(Values { merits, expected, long_term, phi }) => {
                let probabilities = one_hot(situation.best(merits.iter().copied()), merits.len());
                Decision { probabilities, merits, expected, long_term, phi, ..Decision::default() }
            }
            Prediction::Propensities(probabilities) => {
                Decision { merits: probabilities.clone(), probabilities, ..Decision::default() }
            }
        };
        // Exploration never makes a switch that no training patient made. The first option is no exploration.
        let first = situation.best(decision.merits.iter().copied());
        for unprecedented in (0..situation.allowed.len()).filter(|&treatment| !belief.has_precedent(treatment)) {
            let probability = std::mem::take(&mut decision.probabilities[unprecedented]);
            decision.probabilities[first] += probability;
        }
        Ok(decision)
    }

    /// A draw from `decide`'s probabilities, for a uniform number in [0, 1). It is much the quicker of the two.
    pub fn choose(&self, belief: &dyn Belief, situation: &Situation, uniform: f64) -> Result<usize> {
        let prediction = belief.predict(situation)?;
        let situation = &Situation { allowed: &candidates(&prediction, situation.allowed), ..*situation };
        let choice = match &prediction {
            Prediction::Posterior(Posterior { draws: posterior, .. }) => {
                let (rule, draws) = (self.selection.rule(), self.draws.unwrap_or(posterior.advised_draws()));
                match rule.shortcut(&**posterior, situation, draws, uniform)? {
                    Some(choice) => choice,
                    None => pick(&rule.probabilities(&Samples::of(&**posterior, situation)?, draws), uniform),
                }
            }
            Prediction::Values(values) => situation.best(values.merits.iter().copied()),
            Prediction::Propensities(probabilities) => pick(probabilities, uniform),
        };
        if belief.has_precedent(choice) { Ok(choice) } else { Ok(situation.best(prediction.merits()?)) }
    }

    fn allocate(&self, posterior: Posterior, situation: &Situation, options: &[bool]) -> Result<Decision> {
        let Posterior { draws, inputs, is_calibrated, subtypes, latent, extrapolated } = posterior;
        let samples = Samples::of(&*draws, situation)?;
        let interval = |ends: [f64; 2]| {
            let [a, b] = ends.map(|reward| inputs.outcome(reward));
            [a.min(b), a.max(b)]
        };
        Ok(Decision {
            probabilities: self.selection.rule().probabilities(&samples, self.draws.unwrap_or(draws.advised_draws())),
            expected: Some(inputs.outcomes(&samples.mean)),
            intervals: is_calibrated.then(|| samples.intervals().map(interval).collect()),
            probability_best: Some(samples.share_of_wins(options, 1)),
            merits: samples.mean,
            subtypes,
            latent,
            extrapolated,
            ..Decision::default()
        })
    }
}

/// The option that an answer would list first.
pub fn first_option(prediction: &Prediction, situation: &Situation) -> Result<usize> {
    Ok(Situation { allowed: &candidates(prediction, situation.allowed), ..*situation }.best(prediction.merits()?))
}

/// The allowed treatments that may be picked: an extrapolated one only where all are.
fn candidates<'a>(prediction: &Prediction, allowed: &'a [bool]) -> Cow<'a, [bool]> {
    let Prediction::Posterior(Posterior { extrapolated, .. }) = prediction else { return allowed.into() };
    let seen: Vec<bool> =
        allowed.iter().zip(extrapolated).map(|(&allowed, &is_extrapolated)| allowed && !is_extrapolated).collect();
    if seen.contains(&true) { seen.into() } else { allowed.into() }
}
