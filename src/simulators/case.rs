//! A simulated patient as the records show them.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Patient, Simulator};
use crate::domain::{Cohort, Visit};
use crate::error::{Result, require};
use crate::numerics::{Random, normal, pick, random};

/// What real records do to the truth. All default to 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[schema(as = Flaws)]
pub struct NoiseSettings {
    /// The standard deviation of noise added to each recorded outcome.
    #[arg(long, default_value_t)]
    pub outcome_noise: f64,
    /// The share of feature values that go missing.
    #[arg(long, default_value_t)]
    pub missing_features: f64,
    /// The share of outcomes that go missing.
    #[arg(long, default_value_t)]
    pub missing_outcomes: f64,
    /// The share of outcomes recorded as any value on their scale.
    #[arg(long, default_value_t)]
    pub wild_outcomes: f64,
}

impl NoiseSettings {
    pub fn check(&self, simulator: &dyn Simulator) -> Result<()> {
        let most_noise = if simulator.schema().outcome.likelihood().is_additive() { 1e6 } else { 0.0 };
        let ranges = [
            ("outcome_noise", self.outcome_noise, most_noise),
            ("missing_features", self.missing_features, 1.0),
            ("missing_outcomes", self.missing_outcomes, 1.0),
            ("wild_outcomes", self.wild_outcomes, 1.0),
        ];
        for (name, value, most) in ranges {
            require!((0.0..=most).contains(&value), "invalid_setting", "`{name}` must be from 0 to {most}");
        }
        Ok(())
    }
}

pub struct Case<'a> {
    pub patient: Box<dyn Patient + 'a>,
    /// With its missing values.
    pub context: Vec<f64>,
    /// For the draw among treatments at this visit.
    pub uniform: f64,
    flaws: NoiseSettings,
    outcome_range: [f64; 2],
    random: Random,
}

impl<'a> Case<'a> {
    /// Patient `number` of the cohort that `seed` stands for.
    pub fn new(simulator: &'a dyn Simulator, flaws: NoiseSettings, seed: u64, number: u64) -> Self {
        let (patient, random) = (simulator.patient(random(seed, 2 * number)), random(seed, 2 * number + 1));
        let mut case = Self {
            patient,
            context: Vec::new(),
            uniform: 0.0,
            flaws,
            outcome_range: simulator.outcome_range(),
            random,
        };
        case.open_visit();
        case
    }

    fn open_visit(&mut self) {
        self.uniform = self.random.random();
        self.patient.context().clone_into(&mut self.context);
        if self.flaws.missing_features > 0.0 {
            self.context
                .iter_mut()
                .filter(|_| self.random.random_bool(self.flaws.missing_features))
                .for_each(|value| *value = f64::NAN);
        }
    }

    /// Gives a treatment, shows the visit to `record`, and moves on. Returns what was truly earned.
    pub fn treat(&mut self, treatment: usize, record: impl FnOnce(Visit) -> Result<()>) -> Result<f64> {
        let (truth, [low, high], random) = (self.patient.treat(treatment), self.outcome_range, &mut self.random);
        let noisy = truth + self.flaws.outcome_noise * normal(random);
        let [anywhere, wild, missing]: [f64; 3] = [(); 3].map(|()| random.random());
        let is_yes_no = [low, high] == [0.0, 1.0];
        let any_value = if is_yes_no { anywhere.round() } else { low + anywhere * (high - low) };
        let outcome = (missing >= self.flaws.missing_outcomes).then_some(if wild < self.flaws.wild_outcomes {
            any_value
        } else {
            noisy
        });
        let secondary = if outcome.is_some() { self.patient.secondary() } else { &[] };
        record(Visit { context: &self.context, day: None, treatment: Some(treatment), outcome, secondary })?;
        let earned = self.patient.earned(truth);
        self.patient.advance(outcome);
        self.open_visit();
        Ok(earned)
    }
}

/// Past patients under usual care. They are never the patients of a simulation, even with the same seed.
pub fn logged_cohort(
    simulator: &dyn Simulator,
    flaws: NoiseSettings,
    patients: usize,
    visits: usize,
    seed: u64,
) -> Result<Cohort> {
    flaws.check(simulator)?;
    let mut cohort = Cohort::new(simulator.schema(), true);
    for number in 0..patients as u64 {
        let mut case = Case::new(simulator, flaws, seed, (1 << 40) + number);
        for _ in 0..visits {
            let care = case.patient.usual_care();
            let treatment = pick(&care, case.uniform);
            case.treat(treatment, |visit| {
                cohort.push(visit, Some(care[treatment]));
                Ok(())
            })?;
        }
        cohort.end_patient();
    }
    Ok(cohort.summarised())
}
