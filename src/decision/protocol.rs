//! The one way from a prediction to a treatment, for the server, the simulator and the evaluator alike.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ingredients::Ingredients;
use super::samples::Samples;
use super::{Decision, Outlook, Selection, utility};
use crate::domain::OutcomeWeights;
use crate::error::{Error, Result, require};
use crate::limits;
use crate::models::{Belief, DEFAULT_MIN_SUPPORT, Description, Posterior, Prediction, Situation, Values};
use crate::numerics::{add_scaled, one_hot, pick};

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
    #[serde(skip_serializing_if = "OutcomeWeights::is_empty")]
    pub weights: OutcomeWeights,
    #[serde(flatten)]
    pub ingredients: Ingredients,
}

impl Default for Protocol {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            draws: None,
            min_support: DEFAULT_MIN_SUPPORT,
            weights: OutcomeWeights::default(),
            ingredients: Ingredients::default(),
        }
    }
}

impl Protocol {
    /// As it would serve this model: with a weight for each secondary outcome, and for no other.
    pub fn fitted_to(self, model: &Description) -> Result<Self> {
        let draws_fit = self.draws.is_none_or(|draws| (1..=limits::DRAWS).contains(&draws));
        require!(draws_fit, "invalid_setting", "`draws` must be from 1 to {}", limits::DRAWS);
        let most = model.card.support.iter().copied().max().unwrap_or(0);
        require!(
            self.min_support <= most,
            "invalid_setting",
            "`min_support` is {}, and no treatment has more than {most} training visits",
            self.min_support
        );
        Ok(Self { weights: model.weights(&self.weights.known_to(&model.schema))?, ..self })
    }

    /// What ranks the treatments, given `each_posterior`.
    fn ranking<'a>(
        &self,
        belief: &'a dyn Belief,
        situation: &Situation,
        mut each: Vec<Posterior<'a>>,
    ) -> Result<Prediction<'a>> {
        if each.is_empty() || belief.is_of_a_sum() {
            return belief.predict(situation);
        }
        Ok(Prediction::Posterior(utility::weigh(each.remove(0), each, &self.weights)))
    }

    /// Each outcome's outlook, and each treatment's utility.
    fn outlooks(&self, each: &[Posterior], situation: &Situation) -> Result<(Vec<Outlook>, Vec<f64>)> {
        let (mut outlooks, mut utilities) = (Vec::new(), Vec::new());
        for posterior in each {
            let outlook = Outlook::of(posterior, &Samples::of(&*posterior.draws, situation)?);
            let outcome = &posterior.inputs.schema().outcome;
            let weight = if outlooks.is_empty() { 1.0 } else { self.weights.of(&outcome.name) };
            utilities.resize(outlook.expected.len(), 0.0);
            add_scaled(&mut utilities, weight * outcome.goal.sign(), &outlook.expected);
            outlooks.push(outlook);
        }
        Ok((outlooks, utilities))
    }

    pub fn decide(&self, belief: &dyn Belief, situation: &Situation) -> Result<Decision> {
        let each = each_posterior(belief, situation)?;
        let (mut outlooks, utilities) = self.outlooks(&each, situation)?;
        let prediction = self.ranking(belief, situation, each)?;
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
        if !outlooks.is_empty() {
            let Outlook { expected, intervals } = outlooks.remove(0);
            (decision.expected, decision.intervals) = (Some(expected), intervals);
            (decision.secondary, decision.utilities) = (outlooks, Some(utilities));
        }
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
        let prediction = self.ranking(belief, situation, each_posterior(belief, situation)?)?;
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
        let samples = Samples::of(&*posterior.draws, situation)?;
        let Outlook { expected, intervals } = Outlook::of(&posterior, &samples);
        let Posterior { draws, subtypes, latent, extrapolated, .. } = posterior;
        Ok(Decision {
            probabilities: self.selection.rule().probabilities(&samples, self.draws.unwrap_or(draws.advised_draws())),
            expected: Some(expected),
            intervals,
            probability_best: Some(samples.share_of_wins(options, 1)),
            merits: samples.mean,
            subtypes,
            latent,
            extrapolated,
            ..Decision::default()
        })
    }

    /// The option that an answer would list first, and each treatment's expected main outcome. It draws no samples.
    pub fn first_option(&self, belief: &dyn Belief, situation: &Situation) -> Result<(usize, Option<Vec<f64>>)> {
        let prediction = self.ranking(belief, situation, each_posterior(belief, situation)?)?;
        let first =
            Situation { allowed: &candidates(&prediction, situation.allowed), ..*situation }.best(prediction.merits()?);
        let main = belief.each_outcome().first().map_or(Ok(prediction), |&(_, main)| main.predict(situation))?;
        Ok((first, main.expected()?))
    }
}

/// For each outcome, where there are several.
fn each_posterior<'a>(belief: &'a dyn Belief, situation: &Situation) -> Result<Vec<Posterior<'a>>> {
    let posterior = |(_, belief): (_, &'a dyn Belief)| match belief.predict(situation)? {
        Prediction::Posterior(posterior) => Ok(posterior),
        _ => Err(Error::internal("an outcome's predictor has no posterior")),
    };
    belief.each_outcome().into_iter().map(posterior).collect()
}

/// The allowed treatments that may be picked: an extrapolated one only where all are.
fn candidates<'a>(prediction: &Prediction, allowed: &'a [bool]) -> Cow<'a, [bool]> {
    let Prediction::Posterior(Posterior { extrapolated, .. }) = prediction else { return allowed.into() };
    let seen: Vec<bool> =
        allowed.iter().zip(extrapolated).map(|(&allowed, &is_extrapolated)| allowed && !is_extrapolated).collect();
    if seen.contains(&true) { seen.into() } else { allowed.into() }
}
