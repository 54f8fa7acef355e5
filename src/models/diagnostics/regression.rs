//! A plain regression on the features, the last outcome and the treatment: the yardstick on a model card.

use faer::linalg::solvers::Solve;
use faer::{ColMut, Mat, Side};

use super::scores::Scorer;
use crate::error::{Error, Result};
use crate::models::examples::Examples;
use crate::numerics::Moments;

/// Each visit with an outcome as (index, value) terms in rising order, with its reward.
fn rows(examples: &Examples, patients: &[usize], mut each: impl FnMut(&[(usize, f64)], f64)) {
    let (width, mut terms) = (examples.inputs.width, Vec::new());
    for &patient in patients {
        let mut last = None;
        for (visit, reward) in examples.outcomes_of(&[patient]) {
            terms.clear();
            terms.extend(examples.row(visit).iter().copied().enumerate());
            terms.push(last.map_or((width, 1.0), |last| (width + 1, last)));
            terms.push((width + 2 + examples.treatments[visit], 1.0));
            each(&terms, reward);
            last = Some(reward);
        }
    }
}

/// Fits on some patients by Newton's method with a unit ridge, and scores the others.
pub fn score(examples: &Examples, fitted: &[usize], held: &[usize]) -> Result<Scorer> {
    let size = examples.inputs.width + examples.inputs.treatments() + 3;
    let likelihood = examples.inputs.likelihood();
    let predict = |weights: &[f64], terms: &[(usize, f64)]| {
        likelihood.inverse_link(terms.iter().map(|&(index, value)| weights[index] * value).sum())
    };
    let mut weights = vec![0.0; size];
    for _ in 0..if likelihood.is_additive() { 1 } else { 6 } {
        let (mut curvature, mut step) = (Mat::<f64>::identity(size, size), weights.clone());
        rows(examples, fitted, |terms, reward| {
            let (mean, slope) = predict(&weights, terms);
            for (position, &(j, b)) in terms.iter().enumerate() {
                step[j] += (mean - reward) * b;
                let column = curvature.col_as_slice_mut(j);
                terms[position..].iter().for_each(|&(i, a)| column[i] += slope * a * b);
            }
        });
        curvature.llt(Side::Lower).map_err(Error::internal)?.solve_in_place(ColMut::from_slice_mut(&mut step));
        weights.iter_mut().zip(step).for_each(|(weight, step)| *weight -= step);
    }
    let (mut errors, mut scorer) = (Moments::default(), Scorer::default());
    rows(examples, fitted, |terms, reward| errors.add(reward - predict(&weights, terms).0));
    let sd = errors.sd().max(1e-2);
    rows(examples, held, |terms, reward| {
        let mean = predict(&weights, terms).0;
        scorer.add(reward, mean, likelihood.density(reward, mean, sd));
    });
    Ok(scorer)
}
