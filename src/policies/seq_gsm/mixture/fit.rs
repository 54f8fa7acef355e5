//! Fitting weights of one shape: L-BFGS, started at each stage from the Fisher information.
//!
//! Treatments a fifth of a point apart are told apart only at the very optimum, where stochastic steps never rest.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{ColMut, Mat};

use super::objective::Objective;
use super::prior::Prior;
use super::weights::Weights;
use crate::error::Result;
use crate::maths::{add_scaled, dot};
use crate::progress::Progress;

const STEPS_A_STAGE: usize = 8;
/// No weight moves further in one step.
const LONGEST_STEP: f64 = 1.5;

/// How long to go on: for at most so many stages, and until one gains less than so many nats.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    pub stages: usize,
    pub least_gain: f64,
}

#[derive(Clone)]
pub struct Fit {
    pub weights: Weights,
    pub prior: Prior,
}

#[derive(Clone)]
struct Point {
    /// The loss and the penalty together.
    value: f64,
    gradient: Vec<f64>,
}

impl Fit {
    pub fn new(weights: Weights) -> Self {
        Self { prior: Prior::open(&weights), weights }
    }

    fn evaluate(&self, objective: Objective) -> Point {
        let (loss, mut gradient) = objective.loss_and_gradient(&self.weights);
        Point { value: loss + self.prior.penalty(&self.weights.values, &mut gradient), gradient }
    }

    /// Descends under the present prior, and returns the penalised loss.
    pub fn descend(&mut self, objective: Objective, effort: Effort, progress: &Progress) -> Result<f64> {
        let mut point = self.evaluate(objective);
        for _ in 0..effort.stages {
            let before = point.value;
            let converged =
                self.stage(objective, &objective.information(&self.weights), &mut point, effort, progress)?;
            if converged || before - point.value < effort.least_gain {
                break;
            }
        }
        Ok(point.value)
    }

    /// Learns the prior's widths here, and descends under them.
    pub fn narrow(&mut self, objective: Objective, effort: Effort, progress: &Progress) -> Result<f64> {
        let (information, (_, gradient)) =
            (objective.information(&self.weights), objective.loss_and_gradient(&self.weights));
        self.prior.learn_widths(&self.weights.values, &gradient, &information)?;
        let mut point = self.evaluate(objective);
        if self.stage(objective, &information, &mut point, effort, progress)? || effort.stages == 1 {
            return Ok(point.value);
        }
        self.descend(objective, Effort { stages: effort.stages - 1, ..effort }, progress)
    }

    /// Laplace's approximation to the weights' posterior covariance.
    pub fn covariance(&self, objective: Objective) -> Result<Mat<f64>> {
        Ok(self.prior.curvature(&self.weights.values, &objective.information(&self.weights))?.inverse())
    }

    /// Returns whether there is nothing left to gain.
    fn stage(
        &mut self,
        objective: Objective,
        information: &Mat<f64>,
        point: &mut Point,
        effort: Effort,
        progress: &Progress,
    ) -> Result<bool> {
        let curvature = self.prior.curvature(&self.weights.values, information)?;
        let mut history = Vec::new();
        for _ in 0..STEPS_A_STAGE {
            progress.check()?;
            let uphill = newton_direction(&point.gradient, &history, &curvature);
            if dot(&uphill, &point.gradient) < 0.05 * effort.least_gain {
                return Ok(true);
            }
            let Some((moved, next)) = self.search_line(objective, point, &uphill) else {
                return Ok(history.is_empty());
            };
            let mut change = next.gradient.clone();
            add_scaled(&mut change, -1.0, &point.gradient);
            if dot(&moved, &change) > 1e-10 {
                history.push((moved, change));
            }
            *point = next;
        }
        Ok(false)
    }

    /// Moves against `uphill` as far as brings a fair gain (Armijo's rule). Returns the move and where it ends.
    fn search_line(&mut self, objective: Objective, from: &Point, uphill: &[f64]) -> Option<(Vec<f64>, Point)> {
        let (start, slope) = (self.weights.values.clone(), dot(uphill, &from.gradient));
        let mut length = (LONGEST_STEP / uphill.iter().fold(0.0, |most: f64, entry| most.max(entry.abs()))).min(1.0);
        for _ in 0..8 {
            add_scaled(&mut self.weights.values, -length, uphill);
            let point = self.evaluate(objective);
            let gain = from.value - point.value;
            if gain >= 1e-4 * length * slope && point.gradient.iter().all(|entry| entry.is_finite()) {
                return Some((uphill.iter().map(|entry| -length * entry).collect(), point));
            }
            self.weights.values.copy_from_slice(&start);
            // The bottom of the parabola through both ends.
            let shorter = 0.5 * length * slope / (length * slope - gain);
            length *= if shorter.is_finite() { shorter.clamp(0.1, 0.5) } else { 0.1 };
        }
        None
    }
}

/// The inverse curvature times the gradient, by L-BFGS's two loops over earlier (move, change of gradient) pairs.
fn newton_direction(gradient: &[f64], history: &[(Vec<f64>, Vec<f64>)], curvature: &Llt<f64>) -> Vec<f64> {
    let (mut direction, mut shares) = (gradient.to_vec(), Vec::new());
    for (moved, change) in history.iter().rev() {
        let share = dot(moved, &direction) / dot(moved, change);
        add_scaled(&mut direction, -share, change);
        shares.push(share);
    }
    curvature.solve_in_place(ColMut::from_slice_mut(&mut direction));
    for ((moved, change), share) in history.iter().zip(shares.into_iter().rev()) {
        let correction = share - dot(change, &direction) / dot(moved, change);
        add_scaled(&mut direction, correction, moved);
    }
    direction
}
