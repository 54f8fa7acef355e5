//! From histories to steps with weights: what was known at each, and how likely its treatment and its outcome's
//! being seen were.

use rand::seq::IteratorRandom;

use super::basis::Basis;
use super::estimators::Step;
use super::propensity::{self, Example};
use super::schedule::Schedule;
use super::target::{Choice, probability_of};
use crate::domain::Cohort;
use crate::error::Result;
use crate::models::examples::Examples;
use crate::models::inputs::soft_clip;
use crate::numerics::random;
use crate::progress::Progress;

/// Ranks come from this many visits.
const RANKED: usize = 2_000;

pub struct Episodes<'a> {
    pub examples: Examples<'a>,
    pub schedule: Schedule,
    pub basis: Basis,
}

/// For each counted visit, two log-chances: of its treatment, and that it was seen, given that the one before was.
pub struct Chances {
    of_treatment: Vec<f64>,
    of_staying: Vec<f64>,
    /// Whether the records gave those of the treatments.
    pub are_logged: bool,
}

fn plain_inputs(examples: &Examples, patient: usize, visit: usize) -> Vec<f64> {
    let earlier = visit - examples.visits(patient).start;
    let last_reward = if earlier == 0 { 0.0 } else { examples.rewards[visit - 1].map_or(0.0, soft_clip) };
    [examples.row(visit), &[last_reward, f64::from(earlier == 0), (earlier as f64).ln_1p()]].concat()
}

impl<'a> Episodes<'a> {
    pub fn new(cohort: &'a Cohort, schedule: Schedule) -> Result<Self> {
        let examples = Examples::new(cohort)?;
        let sample = schedule.visits().sample(&mut random(0, 0), RANKED);
        let rows: Vec<_> = sample.into_iter().map(|(patient, visit)| plain_inputs(&examples, patient, visit)).collect();
        let basis = Basis::new(&rows, rows.first().map_or(0, Vec::len));
        Ok(Self { examples, schedule, basis })
    }

    /// What was known at a visit, for the models of chances and values: linear terms, and splines.
    pub fn inputs(&self, patient: usize, visit: usize) -> (Vec<f64>, Vec<f64>) {
        self.basis.expand(plain_inputs(&self.examples, patient, visit))
    }

    /// The same for a classifier, with `more` inputs and a flag for each treatment, where there are few enough for that.
    fn classifier_inputs(&self, patient: usize, visit: usize, more: &[f64], treatment: Option<usize>) -> Vec<f32> {
        let (linear, splines) = self.inputs(patient, visit);
        let treatments = self.examples.inputs.treatments();
        let flags = (0..if treatments <= 64 { treatments } else { 0 }).map(|flag| f64::from(treatment == Some(flag)));
        let (plain, remainders) = linear.split_at(linear.len() - self.basis.remainders);
        let optional = remainders.iter().copied().chain(splines);
        plain.iter().chain(more).copied().chain(flags).chain(optional).map(|input| input as f32).collect()
    }

    pub fn chances(&self, progress: &Progress) -> Result<Chances> {
        let logged: Option<Vec<f64>> =
            self.schedule.visits().map(|(_, visit)| self.examples.cohort.propensity(visit).map(f64::ln)).collect();
        Ok(Chances {
            are_logged: logged.is_some(),
            of_treatment: logged.map_or_else(|| self.estimated_log_propensities(progress), Ok)?,
            of_staying: self.log_chances_of_staying(progress)?,
        })
    }

    fn estimated_log_propensities(&self, progress: &Progress) -> Result<Vec<f64>> {
        let treatments = &self.examples.treatments;
        let example = |(patient, visit): (usize, usize)| {
            let last = (visit > self.schedule.counted[patient].start).then(|| treatments[visit - 1]);
            let inputs = self.classifier_inputs(patient, visit, &[], last);
            Example { patient, inputs, last, class: treatments[visit] }
        };
        let examples: Vec<_> = self.schedule.visits().map(example).collect();
        propensity::estimate(&examples, self.examples.inputs.treatments() + 1, &self.basis, progress)
    }

    fn log_chances_of_staying(&self, progress: &Progress) -> Result<Vec<f64>> {
        let schedule = &self.schedule;
        if !(0..schedule.counted.len()).any(|patient| schedule.is_censored(patient)) {
            return Ok(vec![0.0; schedule.visits().count()]);
        }
        let mut examples = Vec::new();
        for (patient, visits) in schedule.counted.iter().enumerate() {
            for step in 0..visits.len() + usize::from(schedule.is_censored(patient)) {
                // A first outcome is foretold by its own visit, and a later one by the visit before and its outcome.
                let visit = visits.start + step.saturating_sub(1);
                let reward = if step == 0 { 0.0 } else { self.examples.rewards[visit].map_or(0.0, soft_clip) };
                let more = [reward, f64::from(step == 0), f64::from(!schedule.is_measured(step))];
                let inputs = self.classifier_inputs(patient, visit, &more, Some(self.examples.treatments[visit]));
                examples.push(Example { patient, inputs, last: None, class: usize::from(step < visits.len()) });
            }
        }
        let chances = propensity::estimate(&examples, 2, &self.basis, progress)?;
        Ok(examples.iter().zip(chances).filter(|(example, _)| example.class == 1).map(|(_, chance)| chance).collect())
    }

    /// A visit that was not meant to have an outcome adds nothing.
    pub fn outcome(&self, visit: usize) -> f64 {
        self.examples.cohort.visit(visit).outcome.unwrap_or(0.0)
    }

    /// Each patient's steps up to the horizon, from a policy's choices and its [Q, V] at each counted visit.
    pub fn steps(&self, chances: &Chances, choices: &[Vec<Choice>], values: &[Vec<[f64; 2]>]) -> Vec<Vec<Step>> {
        let mut chances = chances.of_treatment.iter().zip(&chances.of_staying);
        let of_patient = |(patient, visits): (usize, &std::ops::Range<usize>)| {
            let (mut steps, mut step) = (Vec::with_capacity(self.schedule.horizon), Step::default());
            for (index, (visit, (log_propensity, log_staying))) in visits.clone().zip(&mut chances).enumerate() {
                let chance = probability_of(&choices[patient][index], self.examples.treatments[visit]);
                step.log_weight += chance.ln() - log_propensity - log_staying;
                step.log_observed_weight -= log_staying;
                let [q, v] = values[patient][index];
                // V goes with the weight of the step before, which does not yet make up for those censored at this one.
                steps.push(Step { outcome: self.outcome(visit), q, v: v * (-log_staying).exp(), ..step });
            }
            self.fill_to_horizon(patient, &mut steps, step);
            steps
        };
        self.schedule.counted.iter().enumerate().map(of_patient).collect()
    }

    fn fill_to_horizon(&self, patient: usize, steps: &mut Vec<Step>, last: Step) {
        let (schedule, end) = (&self.schedule, steps.len());
        let none = f64::NEG_INFINITY;
        steps.resize(schedule.horizon, Step { log_weight: none, log_observed_weight: none, ..Step::default() });
        if !schedule.is_censored(patient) {
            let mut remaining = 0.0;
            for step in (end..schedule.horizon).rev() {
                let outcome = schedule.outcome_after_end(patient, step);
                remaining = outcome + schedule.discount * remaining;
                steps[step] = Step { outcome, q: remaining, v: remaining, ..last };
            }
        }
    }
}
