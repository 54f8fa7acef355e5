//! How treatments were given out: as if by chance or by what was known, and whether each reached all kinds of patient.

use std::collections::BTreeMap;

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::Cohort;
use crate::error::{Error, Result};
use crate::models::inputs::{Inputs, soft_clip};
use crate::numerics::{Moments, chi_squared_tail, quantile, random};

/// Patients are sampled down to about this many visits.
const SAMPLE: usize = 20_000;
/// The chance of calling a randomised trial observational.
const FALSE_ALARMS: f64 = 0.001;
const LEAST_VISITS: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Assignment {
    pub design: Design,
    /// What clearly went with the choice of treatment, the strongest first.
    pub depends_on: Vec<String>,
    /// For each treatment, the share of all visits that resemble those at which it was given. Null for a rare one.
    pub overlap: Vec<Option<f64>>,
}

/// As far as the records show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    /// Nothing that was recorded goes with the choice of treatment.
    LooksRandomised,
    Observational,
    /// There is nothing to tell by.
    Unknown,
}

/// A visit's inputs, the reward before it and a first visit's date are in [`Sample::rows`].
struct Choice {
    patient: usize,
    treatment: usize,
    /// `None` at a first visit.
    last: Option<usize>,
}

/// A choice's stratum and its group within that, if it counts.
type Grouping = fn(&Choice) -> Option<(usize, usize)>;
/// The choices of each group.
type Stratum = Vec<Vec<usize>>;

struct Sample {
    names: Vec<String>,
    /// (choices, names)
    rows: Vec<f64>,
    choices: Vec<Choice>,
}

impl Assignment {
    pub fn of(cohort: &Cohort) -> Result<Self> {
        let (sample, treatments) = (Sample::of(cohort), cohort.schema.treatments.len());
        // The last outcome follows from the last treatment, so only choices after the same one are compared.
        let groupings: [Grouping; 3] = [
            |choice| choice.last.is_none().then_some((0, choice.treatment)),
            |choice| choice.last.map(|last| (last, choice.treatment)),
            // Among many treatments, each switch is too rare to tell much alone.
            |choice| choice.last.map(|last| (last, usize::from(last != choice.treatment))),
        ];
        let mut probabilities = Vec::new();
        for strata in groupings.map(|grouping| sample.strata(grouping)) {
            for (input, name) in sample.names.iter().enumerate() {
                // The distance from the mean shows a treatment that goes to both extremes.
                for shape in [std::convert::identity, f64::abs] {
                    probabilities.extend(sample.p_value(input, shape, &strata).map(|p_value| (p_value, name)));
                }
            }
        }
        probabilities.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut depends_on = Vec::new();
        for &(_, name) in
            probabilities.iter().filter(|(chance, _)| chance * (probabilities.len() as f64) < FALSE_ALARMS)
        {
            if !depends_on.contains(name) {
                depends_on.push(name.clone());
            }
        }
        let design = match depends_on.is_empty() {
            false => Design::Observational,
            true if probabilities.is_empty() => Design::Unknown,
            true => Design::LooksRandomised,
        };
        Ok(Self { design, depends_on, overlap: sample.overlap(treatments)? })
    }
}

impl Sample {
    fn of(cohort: &Cohort) -> Self {
        let inputs = Inputs::new(&cohort.schema);
        let mut sample = Self { names: inputs.names(), rows: Vec::new(), choices: Vec::new() };
        sample.names.extend(["the last outcome", "the date of the first visit"].map(String::from));
        let origin = cohort.visits().find_map(|visit| visit.day).unwrap_or_default();
        let keep = SAMPLE as f64 / cohort.visit_count() as f64;
        for patient in (0..cohort.patient_count()).filter(|&patient| random(0, patient as u64).random::<f64>() < keep) {
            let (mut memory, mut last) = (inputs.start(), None);
            for visit in cohort.history(patient) {
                if let Some(treatment) = visit.treatment {
                    inputs.push(&mut sample.rows, &memory, visit.context, visit.day);
                    sample.rows.push(memory.reward.map_or(0.0, soft_clip));
                    // In thousands of days, which is about the other inputs' scale.
                    sample.rows.push(visit.day.filter(|_| last.is_none()).map_or(0.0, |day| (day - origin) / 1e3));
                    sample.choices.push(Choice { patient, treatment, last });
                }
                inputs.remember(&mut memory, visit);
                last = visit.treatment;
            }
        }
        sample
    }

    /// Without the groups that are too small to tell anything.
    fn strata(&self, grouping: Grouping) -> Vec<Stratum> {
        let mut strata = BTreeMap::<usize, BTreeMap<usize, Vec<usize>>>::new();
        for (index, choice) in self.choices.iter().enumerate() {
            if let Some((stratum, group)) = grouping(choice) {
                strata.entry(stratum).or_default().entry(group).or_default().push(index);
            }
        }
        let large =
            |groups: BTreeMap<_, Vec<_>>| groups.into_values().filter(|group| group.len() >= LEAST_VISITS).collect();
        strata.into_values().map(large).collect()
    }

    /// The p-value of an input's differing between the groups of a stratum, by the analysis of variance.
    fn p_value(&self, input: usize, shape: fn(f64) -> f64, strata: &[Stratum]) -> Option<f64> {
        let of_group = |choices: &Vec<usize>| {
            choices.iter().map(|choice| shape(self.rows[choice * self.names.len() + input])).collect()
        };
        let (mut chi_squared, mut freedom) = (0.0, 0.0);
        for stratum in strata {
            let (groups, mut all): (Vec<Moments>, _) = (stratum.iter().map(of_group).collect(), Moments::default());
            groups.iter().for_each(|&group| all.merge(group));
            if groups.len() >= 2 && all.sd() > 1e-9 {
                chi_squared +=
                    groups.iter().map(|group| group.count * ((group.mean - all.mean) / all.sd()).powi(2)).sum::<f64>();
                freedom += (groups.len() - 1) as f64;
            }
        }
        (freedom > 0.0).then(|| chi_squared_tail(chi_squared, freedom))
    }

    /// A ridge regression on half the patients scores how typical of each treatment a visit is. In the other half,
    /// a visit resembles a treatment's own unless it scores below nine in ten of them.
    fn overlap(&self, treatments: usize) -> Result<Vec<Option<f64>>> {
        let all = MatRef::from_row_major_slice(&self.rows, self.choices.len(), self.names.len());
        let (fitted, judged): (Vec<usize>, Vec<usize>) =
            (0..self.choices.len()).partition(|&visit| random(1, self.choices[visit].patient as u64).random());
        let inputs = |visits: &[usize]| Mat::from_fn(visits.len(), all.ncols(), |i, j| all[(visits[i], j)]);
        let (seen, mut sums) = (inputs(&fitted), Mat::<f64>::zeros(all.ncols(), treatments));
        for &visit in &fitted {
            (0..all.ncols()).for_each(|input| sums[(input, self.choices[visit].treatment)] += all[(visit, input)]);
        }
        let curvature = seen.transpose() * &seen + Mat::<f64>::identity(all.ncols(), all.ncols());
        let scores = inputs(&judged) * curvature.llt(Side::Lower).map_err(Error::internal)?.solve(sums);
        let of_treatment = |treatment: usize| {
            let scores = scores.col_as_slice(treatment);
            let given = scores.iter().zip(&judged).filter(|&(_, &visit)| self.choices[visit].treatment == treatment);
            let mut own: Vec<f64> = given.map(|(&score, _)| score).collect();
            let edge = (own.len() >= 2 * LEAST_VISITS).then(|| quantile(&mut own, 0.1))?;
            let share_within =
                |scores: &[f64]| scores.iter().filter(|&&score| score >= edge).count() as f64 / scores.len() as f64;
            Some((share_within(scores) / share_within(&own)).min(1.0))
        };
        Ok((0..treatments).map(of_treatment).collect())
    }
}
