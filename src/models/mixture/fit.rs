//! Fitting weights of one shape: damped Fisher scoring on all patients at once.
//!
//! Close treatments are ranked rightly only at the exact optimum, which stochastic gradient steps do not reach.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{ColMut, Mat};

use super::objective::Objective;
use super::prior::Prior;
use super::weights::Weights;
use crate::error::Result;
use crate::numerics::{add_scaled, dot};
use crate::progress::Progress;

const STEPS_A_STAGE: usize = 8;
const LEAST_DAMPING: f64 = 0.3;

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
    /// Added to the curvature (Levenberg and Marquardt). Several weights are nearly collinear, and an
    /// undamped step overshoots.
    damping: f64,
}

struct Point {
    /// The loss and the penalty together.
    value: f64,
    gradient: Vec<f64>,
}

impl Fit {
    pub fn new(weights: Weights) -> Self {
        Self { prior: Prior::open(&weights), weights, damping: 30.0 }
    }

    /// Takes these inputs out of the prognosis, but for where the course starts.
    pub fn ignore_after_first_visit(&mut self, inputs: &[usize]) {
        let Weights { layout, values, .. } = &mut self.weights;
        for &input in inputs {
            let [direct, start, drive] =
                [&layout.direct, &layout.start, &layout.drive].map(|block| block.start + input);
            (values[start], values[direct], values[drive]) = (values[start] + values[direct], 0.0, 0.0);
            self.prior.pin([direct, drive]);
        }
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
            if converged || (f64::MIN_POSITIVE..effort.least_gain).contains(&(before - point.value)) {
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
        Ok(self.prior.curvature(&self.weights.values, &objective.information(&self.weights), 0.0)?.inverse())
    }

    /// Steps with one estimate of the information. Returns whether there is nothing left to gain.
    fn stage(
        &mut self,
        objective: Objective,
        information: &Mat<f64>,
        point: &mut Point,
        effort: Effort,
        progress: &Progress,
    ) -> Result<bool> {
        for _ in 0..STEPS_A_STAGE {
            progress.check()?;
            let (start, mut uphill) = (self.weights.values.clone(), point.gradient.clone());
            self.prior
                .curvature(&start, information, self.damping)?
                .solve_in_place(ColMut::from_slice_mut(&mut uphill));
            let promised = 0.5 * dot(&uphill, &point.gradient);
            if promised < 0.02 * effort.least_gain {
                return Ok(true);
            }
            add_scaled(&mut self.weights.values, -1.0, &uphill);
            let next = self.evaluate(objective);
            let kept = if next.gradient.iter().all(|entry| entry.is_finite()) {
                (point.value - next.value) / promised
            } else {
                -1.0
            };
            let factor = match kept {
                0.6.. => 0.55,
                0.25.. => 1.0,
                0.0.. => 2.0,
                _ => 5.0,
            };
            self.damping = (factor * self.damping).max(LEAST_DAMPING);
            if kept > 0.0 { *point = next } else { self.weights.values = start }
        }
        Ok(false)
    }
}
