//! Priors on the weights, whose widths are learned from the data.
//!
//! Weights come in groups with a shared Gaussian width. A group that the data do not clearly need shrinks to
//! nothing, so that little data leave a plain linear model and noise never passes for a difference.

use faer::linalg::solvers::{DenseSolveCore, Llt};
use faer::{ColRef, Mat, Side};

use super::weights::{self, Weights};
use crate::error::{Error, Result};
use crate::numerics::chi_squared_quantile;

/// Means and widths for persistence, carry and the outlier probability.
const SCALAR_PRIORS: [(f64, f64); 3] = [(0.0, 1.5), (0.0, 0.5), (-3.0, 1.5)];
/// Scales of the half-normal priors on the five spreads.
pub const SPREAD_SCALES: [f64; 5] = [1.0, 1.0, 1.0, 0.5, 0.3];
const BIAS_WIDTH: f64 = 2.0;
const WIDTH_ROUNDS: usize = 12;
/// The chance that some input passes for a modifier by accident.
const MODIFIER_FALSE_ALARMS: f64 = 0.01;

#[derive(Debug, Clone)]
struct Group {
    members: Vec<usize>,
    /// The width before any is learned.
    open_width: f64,
    /// How much evidence it takes to keep the group, counted in weights: see [`Prior::learn_widths`].
    penalty: f64,
    /// The least width, in standard errors of a member.
    floor: f64,
}

#[derive(Debug, Clone)]
pub struct Prior {
    groups: Vec<Group>,
    /// For each weight. The spreads' entries are unused.
    precisions: Vec<f64>,
}

impl Prior {
    /// Wide priors, under which a fit can find whatever there is.
    pub fn open(weights: &Weights) -> Self {
        let (layout, inputs, modifiers) = (&weights.layout, weights.inputs, weights.shape.modifiers.len());
        let mut groups = Vec::new();
        let mut group = |members: &mut dyn Iterator<Item = usize>, open_width, penalty, floor| {
            groups.push(Group { members: members.collect(), open_width, penalty, floor });
        };
        // Shrinking the prognosis would let confounding back in, so its floor is high.
        for block in [&layout.direct, &layout.start, &layout.drive] {
            group(&mut block.clone().skip(1), 0.5, 0.0, 2.0);
        }
        group(&mut layout.effects.clone().take(weights.treatments), 1.0, 1.0, 0.7);
        group(&mut layout.levels.clone(), 0.5, 1.0, 0.02);
        group(&mut layout.responses.clone().take(weights.treatments * weights.shape.subtypes), 0.4, 1.0, 0.02);
        let penalty = penalty_for(MODIFIER_FALSE_ALARMS / inputs as f64, weights.treatments - 1);
        for modifier in 0..modifiers {
            group(
                &mut layout.heads.clone().skip(modifier).step_by(modifiers).take(weights.treatments),
                0.2,
                penalty,
                0.02,
            );
        }
        for input in 1..inputs {
            group(&mut layout.gate.clone().skip(input).step_by(inputs), 1.0, 0.5, 0.02);
        }
        groups.retain(|group| !group.members.is_empty());

        let mut prior = Self { groups, precisions: vec![BIAS_WIDTH.powi(-2); layout.size()] };
        for (precision, (_, width)) in prior.precisions.iter_mut().zip(SCALAR_PRIORS) {
            *precision = width.powi(-2);
        }
        // `other` stands for many treatments, so it has a mean effect and nothing finer.
        let pinned = weights.heads_of(weights.treatments).chain(weights.responses_to(weights.treatments));
        pinned.for_each(|index| prior.precisions[index] = 1e6);
        if !weights.shape.repeats {
            // With one visit each, `start` would only take half of `direct`'s share and be missed at a second visit.
            prior.groups.retain(|group| !layout.start.contains(&group.members[0]));
            prior.pin(layout.start.clone());
        }
        if weights.shape.is_residual {
            // The surface has the mean, tails included. Only subtypes may depart from it.
            let pinned =
                layout.direct.start..if weights.shape.subtypes == 1 { layout.responses.end } else { layout.heads.end };
            prior.groups.retain(|group| !pinned.contains(&group.members[0]));
            prior.pin(pinned);
        }
        prior.set_widths(|group| group.open_width);
        prior
    }

    /// Holds weights at zero. One that is in a group is freed when widths are next learned.
    pub fn pin(&mut self, weights: impl IntoIterator<Item = usize>) {
        weights.into_iter().for_each(|index| self.precisions[index] = 1e8);
    }

    fn set_widths(&mut self, width: impl Fn(&Group) -> f64) {
        for group in &self.groups {
            let precision = width(group).powi(-2);
            group.members.iter().for_each(|&member| self.precisions[member] = precision);
        }
    }

    /// The negative log-prior of one weight, and its first two derivatives.
    fn term(&self, index: usize, value: f64) -> [f64; 3] {
        if let Some(scale) = index.checked_sub(weights::FIRST_DRIFT).and_then(|spread| SPREAD_SCALES.get(spread)) {
            // A half-normal on the standard deviation, as a density of its logarithm.
            let ratio = (2.0 * value).exp() / (scale * scale);
            return [0.5 * ratio - value, ratio - 1.0, 2.0 * ratio + 1.0];
        }
        let (gap, precision) = (value - SCALAR_PRIORS.get(index).map_or(0.0, |prior| prior.0), self.precisions[index]);
        [0.5 * precision * gap * gap, precision * gap, precision]
    }

    /// The negative log-prior. Its gradient is added to `gradient`.
    pub fn penalty(&self, values: &[f64], gradient: &mut [f64]) -> f64 {
        let terms = values.iter().zip(gradient).enumerate().map(|(index, (&value, gradient))| {
            let [penalty, slope, _] = self.term(index, value);
            *gradient += slope;
            penalty
        });
        terms.sum()
    }

    /// The factored curvature of the loss and the penalty together: the precision of Laplace's posterior.
    pub fn curvature(&self, values: &[f64], information: &Mat<f64>, damping: f64) -> Result<Llt<f64>> {
        let mut sum = information.clone();
        // The information was summed in single precision, so a redundant direction may have come out below zero.
        let mut factored = [1e-6, 1e-4, 1e-2].into_iter().filter_map(|slack| {
            for (index, &value) in values.iter().enumerate() {
                sum[(index, index)] = information[(index, index)] * (1.0 + slack)
                    + self.term(index, value)[2]
                    + damping * damping_of(index);
            }
            sum.llt(Side::Lower).ok()
        });
        factored.next().ok_or_else(|| Error::invalid("training_failed", "the fit left the range of numbers"))
    }

    /// Sets each group's width by MacKay's rule, on the quadratic model of the loss that `gradient` and
    /// `information` give: width² = Σ weight² / (weights that the data determine + penalty).
    ///
    /// A group of m weights then survives only if its χ² exceeds (√penalty + √(m + penalty))².
    pub fn learn_widths(&mut self, values: &[f64], gradient: &[f64], information: &Mat<f64>) -> Result<()> {
        self.set_widths(|group| group.open_width);
        for _ in 0..WIDTH_ROUNDS {
            let covariance = self.curvature(values, information, 0.0)?.inverse();
            let mut slope = gradient.to_vec();
            self.penalty(values, &mut slope);
            let (step, precisions) = (&covariance * ColRef::from_slice(&slope), self.precisions.clone());
            self.set_widths(|group| {
                let sum = |term: &dyn Fn(usize) -> f64| group.members.iter().map(|&member| term(member)).sum::<f64>();
                let squares = sum(&|i| (values[i] - step[i]).powi(2));
                let determined = sum(&|i| 1.0 - precisions[i] * covariance[(i, i)]).max(1e-6);
                let standard_error = (group.members.len() as f64 / (sum(&|i| information[(i, i)]) + 1.0)).sqrt();
                let widest = 3.0 * group.open_width;
                (squares / (determined + group.penalty)).sqrt().max(group.floor * standard_error).min(widest)
            });
        }
        Ok(())
    }
}

/// The penalty under which a group of useless weights survives with this chance: see [`Prior::learn_widths`].
fn penalty_for(chance: f64, weights: usize) -> f64 {
    let (threshold, weights) = (chi_squared_quantile(1.0 - chance, weights as f64), weights as f64);
    (threshold - weights).powi(2) / (4.0 * threshold)
}

/// Persistence and carry multiply the other weights, so the loss is least quadratic in them and they are damped most.
fn damping_of(index: usize) -> f64 {
    match index {
        weights::PERSISTENCE | weights::CARRY => 30.0,
        ..weights::SCALARS => 1.0,
        _ => 0.1,
    }
}
