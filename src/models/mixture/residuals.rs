//! Fitting a response surface, and then the filter on what it leaves.

use std::collections::HashMap;

use super::gradient::Data;
use super::nonlinear::{Departure, Header, Link};
use super::objective::Forecast;
use super::search::{Search, Trial, is_better};
use super::weights::Weights;
use crate::error::Result;
use crate::models::Estimate;
use crate::models::covariates::{Covariates, Recall};
use crate::models::examples::Examples;
use crate::models::surface::{Fitted, Observations, Surface};
use crate::numerics::{Arrays, Moments, Random};
use crate::progress::Progress;

/// Lets a patient's own variance be as large as the probit's noise. The drift takes up what they do not need.
const PROBIT_GAIN: f64 = std::f64::consts::SQRT_2;

/// A surface, and the examples as the filter reads them under it.
pub struct Residuals<'a> {
    surface: Surface,
    pub average_effects: Vec<Estimate>,
    covariates: Covariates,
    link: Link,
    examples: Examples<'a>,
    offsets: Vec<[f64; 2]>,
    /// For each visit that the surface has predicted without having seen its patient.
    departures: Vec<Option<Departure>>,
    /// For a sample of those visits, every treatment's mean.
    means: HashMap<usize, Vec<f64>>,
}

impl<'a> Residuals<'a> {
    /// `None` where no outcome is of a known treatment.
    pub fn fit(linear: Search<'a>, recall: Recall, seed: u64, progress: &Progress) -> Result<Option<Self>> {
        let Examples { cohort, inputs, rewards, .. } = linear.data.examples;
        let covariates = Covariates::of(cohort, recall);
        let table = covariates.table(cohort, linear.everyone);
        let observations = Observations {
            inputs: &table.values,
            width: table.width,
            treatment_count: inputs.treatments(),
            treatments: &table.treatments,
            patients: &table.patients,
            outcomes: &table.outcomes,
            last_outcomes: &table.last_outcomes,
            is_yes_no: !inputs.likelihood().is_additive(),
        };
        let fitted = Surface::fit(&observations, seed, &|share| progress.reach(share).is_ok());
        progress.check()?;
        let Some(Fitted { surface, held_out, effects }) = fitted else { return Ok(None) };

        let rows = 0..table.visits.len();
        let units: Vec<f64> = rows.clone().map(|row| surface.unit(table.row(row), table.last_outcomes[row])).collect();
        let squares: Moments =
            rows.map(|row| ((observations.outcomes[row] - held_out[row]) / units[row]).powi(2)).collect();
        let probit_gain = if recall == Recall::Nothing { 1.0 } else { PROBIT_GAIN };
        let link = Link { residual_sd: squares.mean.sqrt(), probit_gain };

        let mut examples = linear.data.examples.clone();
        let (mut offsets, mut departures) = (vec![[0.0; 2]; rewards.len()], vec![None; rewards.len()]);
        examples.rewards.fill(None);
        for (row, &visit) in table.visits.iter().enumerate() {
            let departure = link.at(inputs, held_out[row], units[row]);
            let (reward, offset) = departure.to_filter(rewards[visit].expect("the table holds only outcomes"));
            (examples.rewards[visit], offsets[visit][0], departures[visit]) = (Some(reward), offset, Some(departure));
        }
        let means = effects.held_out.into_iter().map(|(row, means)| (table.visits[row], means)).collect();
        let average_effects = effects.averages;
        Ok(Some(Self { surface, average_effects, covariates, link, examples, offsets, departures, means }))
    }

    /// Each treatment's whole latent value at a held-out visit, from the filter's.
    pub fn latents(&self, visit: usize, own: Vec<f64>) -> Option<Vec<f64>> {
        let (means, unit) = (self.means.get(&visit)?, self.departures[visit]?.unit);
        Some(
            means
                .iter()
                .zip(own)
                .map(|(&mean, own)| self.link.latent(&self.examples.inputs, mean).0 + unit * own)
                .collect(),
        )
    }

    pub fn search(&'a self, linear: Search<'a>) -> Search<'a> {
        Search { data: Data { examples: &self.examples, offsets: Some(&self.offsets) }, is_residual: true, ..linear }
    }

    /// Each held-out outcome's forecast, in rewards.
    pub fn forecasts(&self, search: Search, trial: &Trial) -> Vec<Forecast> {
        let in_rewards = |forecast: Forecast| {
            let departure = self.departures[forecast.visit]?;
            let (expected, likelihood) = (departure.to_reward(forecast.expected), forecast.likelihood / departure.unit);
            Some(Forecast { expected, likelihood, ..forecast })
        };
        search.forecasts(trial).into_iter().filter_map(in_rewards).collect()
    }

    /// Chooses among no learning from a patient's outcomes, their own level and responses, and subtypes too.
    ///
    /// The judge is the squared error. By the likelihood, a skewed outcome would pass for subtypes and move the mean.
    pub fn best_trial(&self, linear: Search<'a>, random: &mut Random, progress: &Progress) -> Result<Trial> {
        let (search, inputs) = (self.search(linear), &self.examples.inputs);
        let inert = Weights::inert(inputs.width, inputs.treatments(), inputs.likelihood(), self.link.probit_gain);
        let inert = search.unfitted(inert);
        if self.covariates.recall == Recall::Nothing {
            return Ok(inert);
        }
        // In units of the noise, as `is_better` asks for a gain of at least one.
        let errors = |trial: &Trial| -> Vec<f64> {
            let (squares, unit) = (linear.squared_errors(&self.forecasts(search, trial)), self.typical_unit());
            squares.iter().map(|square| square / unit.powi(2)).collect()
        };
        let is_clearly_better =
            |challenger: &Trial, holder: &Trial| is_better(&errors(challenger), &errors(holder), 1.0);
        let own = search.plain_trial(progress)?;
        let subtypes = search.with_subtypes(own.clone(), random, progress)?;
        let learning = if is_clearly_better(&subtypes, &own) { subtypes } else { own };
        Ok(if is_clearly_better(&inert, &learning) { inert } else { learning })
    }

    /// The rewards in one unit of the filter's, on average.
    pub fn typical_unit(&self) -> f64 {
        self.departures.iter().flatten().map(|departure| departure.unit).collect::<Moments>().mean
    }

    pub fn save(&self, arrays: &mut Arrays) -> Header {
        let (surface, saved) = self.surface.save();
        saved.into_iter().for_each(|(name, values)| arrays.insert(&name, &[values.len()], values));
        Header { covariates: self.covariates.clone(), link: self.link, surface }
    }
}
