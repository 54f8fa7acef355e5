//! Weighing several outcomes: utility = Σ weight · sign · outcome, in which the main outcome's weight is 1.

use super::Decision;
use crate::domain::{OutcomeWeights, Schema, Warning};
use crate::error::{Result, quoted};
use crate::models::{Draws, Posterior};
use crate::numerics::{add_scaled, significant};

/// A weight has changed modestly if by at most this factor, up or down.
const MODEST: f64 = 1.5;

/// One outcome's part in the utility.
struct Term<'a> {
    draws: Box<dyn Draws + 'a>,
    /// The utility of one unit of its reward.
    worth: f64,
    /// The least and the most that its expected reward can be.
    range: [f64; 2],
}

impl Term<'_> {
    fn of(&self, reward: f64) -> f64 {
        self.worth * reward.max(self.range[0]).min(self.range[1])
    }
}

/// The posterior of the utility, up to a constant. The outcomes are independent given the patient's record.
struct Utility<'a>(Vec<Term<'a>>);

impl Draws for Utility<'_> {
    fn sample_count(&self) -> usize {
        self.0[0].draws.sample_count()
    }

    /// The outcome that has most to teach decides.
    fn advised_draws(&self) -> u32 {
        self.0.iter().map(|term| term.draws.advised_draws()).min().unwrap_or(1)
    }

    fn origin(&self) -> f64 {
        self.0.iter().map(|term| term.of(term.draws.origin())).sum()
    }

    fn samples(&self, numbers: &[usize]) -> Result<Vec<f32>> {
        let mut sums = Vec::new();
        for (index, term) in self.0.iter().enumerate() {
            // Posteriors share their noise, so each is read in another order, with mirrored pairs kept together.
            let moved =
                |number: &usize| (number / 2 * (2 + 76 * index) + 58 * index + number % 2) % term.draws.sample_count();
            let (samples, origin) =
                (term.draws.samples(&Vec::from_iter(numbers.iter().map(moved)))?, term.draws.origin());
            sums.resize(samples.len(), 0.0);
            for (sum, sample) in sums.iter_mut().zip(samples) {
                *sum += (term.of(origin + f64::from(sample)) - term.of(origin)) as f32;
            }
        }
        Ok(sums)
    }

    fn mean(&self) -> Option<Vec<f64>> {
        let mut sums = Vec::new();
        for term in &self.0 {
            let means = Vec::from_iter(term.draws.mean()?.into_iter().map(|mean| term.of(mean)));
            sums.resize(means.len(), 0.0);
            add_scaled(&mut sums, 1.0, &means);
        }
        Some(sums)
    }
}

/// One posterior that ranks by utility, from the main outcome's and the secondary ones'.
pub fn weigh<'a>(main: Posterior<'a>, secondary: Vec<Posterior<'a>>, weights: &OutcomeWeights) -> Posterior<'a> {
    let term = |Posterior { draws, inputs, .. }: Posterior<'a>, weight: f64| {
        let range = [-1e3, 1e3].map(|reward| inputs.reward(inputs.outcome(reward)));
        Term { draws, worth: weight * inputs.outcome_unit(), range }
    };
    let (inputs, subtypes, mut extrapolated) = (main.inputs, main.subtypes.clone(), main.extrapolated.clone());
    let mut terms = vec![term(main, 1.0)];
    for posterior in secondary {
        let weight = weights.of(&posterior.inputs.schema().outcome.name);
        if weight > 0.0 {
            extrapolated.iter_mut().zip(&posterior.extrapolated).for_each(|(any, own)| *any |= own);
            terms.push(term(posterior, weight));
        }
    }
    Posterior { is_calibrated: false, subtypes, extrapolated, ..Posterior::new(Utility(terms), inputs) }
}

impl Decision {
    /// Says so if a modest change of one weight would put another option first. `ranking` is best first.
    pub fn close_call(&self, ranking: &[usize], schema: &Schema, weights: &OutcomeWeights) -> Option<Warning> {
        let (utilities, first) = (self.utilities.as_ref().filter(|_| self.long_term.is_none())?, ranking[0]);
        let rivals = ranking[1..].iter().filter(|&&rival| self.is_extrapolated(rival) == self.is_extrapolated(first));
        let turning_points = schema.secondary.iter().zip(&self.secondary).flat_map(|(outcome, outlook)| {
            rivals.clone().filter_map(move |&rival| {
                let advantage = outcome.goal.sign() * (outlook.expected[rival] - outlook.expected[first]);
                let now = weights.of(&outcome.name);
                let even = now + (utilities[first] - utilities[rival]) / advantage;
                let change = (even / now).ln().abs();
                (change <= MODEST.ln()).then_some((change, outcome, rival, even, advantage))
            })
        });
        let (_, outcome, rival, even, advantage) = turning_points.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let (rival, side) = (quoted(&schema.treatments[rival]), if advantage > 0.0 { "above" } else { "below" });
        let (name, even, now) = (quoted(&outcome.name), significant(even, 3), weights.of(&outcome.name));
        let detail = format!("{rival} would come first with a weight {side} {even} for {name}, which is now {now}");
        Some(Warning::new("close_call", detail))
    }
}
