//! Q and V for the doubly robust estimators: ridge regressions, fitted backwards from the horizon.
//!
//! Each half of the patients gets its values from the other half, so that its own noise cannot flatter them.

use faer::linalg::solvers::Solve;
use faer::{ColMut, Mat, Side};

use super::episodes::Episodes;
use super::propensity::fold_of;
use crate::error::{Error, Result};
use crate::numerics::{Moments, add_scaled, dot};
use crate::progress::Progress;

/// Each is worth so many visits.
const INPUT_RIDGE: f64 = 3.0;
const TREATMENT_RIDGE: f64 = 2.0;

/// The value of a treatment is linear in the inputs, plus its own constant.
struct Regression {
    mean: f64,
    weights: Vec<f64>,
    constants: Vec<f64>,
}

impl Regression {
    /// Rows are (inputs, treatment, target). The constants are eliminated first, so many treatments cost little.
    fn fit(rows: &[(Vec<f64>, usize, f64)], width: usize, treatments: usize) -> Result<Self> {
        let mean = rows.iter().map(|row| row.2).collect::<Moments>().mean;
        let (mut squares, mut weights) =
            (Mat::from_fn(width, width, |i, j| INPUT_RIDGE * f64::from(i == j)), vec![0.0; width]);
        let mut sums = vec![(vec![0.0; width], 0.0, TREATMENT_RIDGE); treatments];
        let mut add = |inputs: &[f64], target: f64, weight: f64| {
            (0..width)
                .for_each(|j| add_scaled(&mut squares.col_as_slice_mut(j)[j..], weight * inputs[j], &inputs[j..]));
            add_scaled(&mut weights, weight * target, inputs);
        };
        for (inputs, treatment, target) in rows {
            add(inputs, target - mean, 1.0);
            let (of_inputs, of_targets, count) = &mut sums[*treatment];
            add_scaled(of_inputs, 1.0, inputs);
            (*of_targets, *count) = (*of_targets + target - mean, *count + 1.0);
        }
        sums.iter()
            .filter(|sums| sums.2 > TREATMENT_RIDGE)
            .for_each(|(inputs, targets, count)| add(inputs, *targets, -1.0 / count));
        squares.llt(Side::Lower).map_err(Error::internal)?.solve_in_place(ColMut::from_slice_mut(&mut weights));
        let constants = sums.iter().map(|(inputs, targets, count)| (targets - dot(inputs, &weights)) / count).collect();
        Ok(Self { mean, weights, constants })
    }
}

/// [Q, V] for each patient's counted visits.
pub fn fit(episodes: &Episodes, progress: &Progress) -> Result<Vec<Vec<[f64; 2]>>> {
    let (first, second) = rayon::join(|| fit_on_half(episodes, 0, progress), || fit_on_half(episodes, 1, progress));
    Ok(first?
        .into_iter()
        .zip(second?)
        .enumerate()
        .map(|(patient, (first, second))| if fold_of(patient, 2) == 0 { second } else { first })
        .collect())
}

fn fit_on_half(episodes: &Episodes, half: usize, progress: &Progress) -> Result<Vec<Vec<[f64; 2]>>> {
    let (examples, counted) = (&episodes.examples, &episodes.counted);
    let mut values: Vec<Vec<[f64; 2]>> = counted.iter().map(|visits| vec![[0.0; 2]; visits.len()]).collect();
    for step in (0..counted.iter().map(|visits| visits.len()).max().unwrap_or(0)).rev() {
        progress.check()?;
        let patients: Vec<usize> = (0..counted.len()).filter(|&patient| step < counted[patient].len()).collect();
        let present = || patients.iter().map(|&patient| (patient, counted[patient].start + step));
        let row = |(patient, visit): (usize, usize)| {
            let ended = (episodes.after_end.is_some() || step + 1 == episodes.horizon)
                .then(|| episodes.value_after_end(step + 1));
            // A censored history says nothing of what followed it.
            let later = values[patient].get(step + 1).map(|[_, v]| *v).or(ended)?;
            Some((
                episodes.inputs(patient, visit).collect(),
                examples.treatments[visit],
                examples.cohort.visit(visit).outcome? + episodes.discount * later,
            ))
        };
        let rows: Vec<_> = present().filter(|(patient, _)| fold_of(*patient, 2) == half).filter_map(row).collect();
        let regression = Regression::fit(&rows, examples.inputs.width + 3, examples.inputs.treatments() + 1)?;
        for (patient, visit) in present() {
            let common =
                regression.mean + dot(&regression.weights, &episodes.inputs(patient, visit).collect::<Vec<_>>());
            let expected: f64 = episodes.probabilities[patient][step]
                .iter()
                .map(|&(treatment, chance)| chance * regression.constants[treatment])
                .sum();
            values[patient][step] = [common + regression.constants[examples.treatments[visit]], common + expected];
        }
    }
    Ok(values)
}
