//! Treating a simulated cohort. Every policy meets the same patients and the same noise.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::PolicyResult;
use super::metrics::Metrics;
use crate::decision::{Policy, Protocol};
use crate::domain::Schema;
use crate::error::{Result, require};
use crate::models::Model;
use crate::numerics::pick;
use crate::progress::Progress;
use crate::simulators::{Case, NoiseSettings, Simulator};

/// Patients are counted in this many parts on any number of cores, so that sums come out the same.
const LANES: usize = 32;
/// A whole answer costs as much as fifty choices, and this many give each share to within a hundredth.
const EXAMINED_PATIENTS: u64 = 2_000;

/// Who chooses.
pub(super) enum Chooser {
    Policy(Box<Policy>),
    UsualCare,
    Foresight,
}

/// One entry in a simulation.
pub struct Candidate {
    pub name: String,
    pub(super) chooser: Chooser,
}

impl Candidate {
    pub fn model(name: &str, model: &Model, protocol: Protocol, simulated: &Schema) -> Result<Self> {
        let mut policy = Policy::of_model(model, protocol, "simulator", simulated)?;
        let shared: Vec<usize> = (0..simulated.treatments.len()).filter_map(|each| policy.treatment(each)).collect();
        policy.allowed.iter_mut().enumerate().for_each(|(treatment, allowed)| *allowed &= shared.contains(&treatment));
        require!(
            policy.allowed.contains(&true),
            "schema_mismatch",
            "the model supports none of the simulator's treatments"
        );
        Ok(Self { name: name.to_owned(), chooser: Chooser::Policy(policy.into()) })
    }
}

#[derive(Clone, Copy)]
pub struct Simulation<'a> {
    pub simulator: &'a dyn Simulator,
    pub flaws: NoiseSettings,
    pub patients: usize,
    pub rounds: usize,
    pub seed: u64,
}

impl Simulation<'_> {
    pub fn run(&self, candidate: &Candidate, progress: &Progress) -> Result<PolicyResult> {
        let (sign, done) = (self.simulator.schema().outcome.goal.sign(), AtomicUsize::new(0));
        let lanes = (0..LANES).into_par_iter().map(|lane| {
            let mut metrics = Metrics::new(self.rounds, sign);
            for number in (lane..self.patients).step_by(LANES) {
                progress.reach(done.fetch_add(1, Relaxed) as f64 / self.patients as f64)?;
                self.treat(candidate, number as u64, &mut metrics)?;
            }
            Ok(metrics)
        });
        let metrics = lanes.collect::<Result<Vec<_>>>()?.into_iter().reduce(Metrics::merged).expect("there are lanes");
        Ok(metrics.into_result(&candidate.name))
    }

    fn treat(&self, candidate: &Candidate, number: u64, metrics: &mut Metrics) -> Result<()> {
        let mut case = Case::new(self.simulator, self.flaws, self.seed, number);
        let policy = if let Chooser::Policy(policy) = &candidate.chooser { Some(policy) } else { None };
        let mut believed = policy.map(|policy| (policy, policy.predictor.new_belief()));
        metrics.admit();
        for round in 0..self.rounds {
            let treatment = match &believed {
                None if matches!(candidate.chooser, Chooser::Foresight) => case.patient.foresight().unwrap_or_default(),
                None => pick(&case.patient.usual_care(), case.uniform),
                Some((policy, belief)) => {
                    if number < EXAMINED_PATIENTS
                        && metrics.examines(round)
                        && case.patient.expected_outcomes().is_some()
                    {
                        let decision = policy.decide(&**belief, &case.context, None)?;
                        metrics.examine(round, &decision, &*case.patient, &|treatment| policy.treatment(treatment));
                    }
                    let choice = Some(policy.choose(&**belief, &case.context, case.uniform)?);
                    (0..)
                        .find(|&treatment| policy.treatment(treatment) == choice)
                        .expect("only shared ones are allowed")
                }
            };
            metrics.add_choice(round, treatment, &*case.patient);
            let outcome = case.treat(treatment, |visit| {
                believed.as_mut().map_or(Ok(()), |(policy, belief)| policy.observe(&mut **belief, visit))
            })?;
            metrics.add_outcome(round, outcome);
        }
        Ok(())
    }
}
