//! The Gaussian process's posterior: a Bayesian regression on the shared basis and each treatment's own.
//!
//! A patient's rows are equally correlated. Yes/no outcomes use Fisher scoring for a probit, and Laplace's method.

use std::ops::Range;

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::Solve;
use faer::{Accum, Col, Mat, MatMut, MatRef, Par, Side};
use serde::{Deserialize, Serialize};

use super::Draws;
use super::basis::Basis;
use super::design::{Design, row_count};
use super::kernel::{Kernel, Shape};
use crate::numerics::{Random, dot, normal, normal_cdf, normal_density, normal_quantile, vectorised};

const DRAWS: usize = 15;
/// The most functions that the treatments' own bases hold together.
const OWN_BUDGET: usize = 1400;
const CHUNK_ROWS: usize = 1024;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Process {
    shared: Basis,
    own: Basis,
    /// (shared functions + treatments × own functions) × [posterior mean, each draw's deviation from it]
    #[serde(skip)]
    weights: Vec<f32>,
}

/// The normal equations. Only the lower triangle of the precision is filled.
struct Equations {
    precision: Mat<f64>,
    totals: Col<f64>,
}

impl Process {
    pub fn fit(
        design: &Design,
        patients: &[Range<usize>],
        shape: Shape,
        mut random: Random,
        proceed: &dyn Fn() -> bool,
    ) -> Option<Self> {
        let kernel = Kernel::fit(design, patients, shape, &mut random, proceed)?;
        let visit = |(index, rows): (usize, &Range<usize>)| rows.start + index % rows.len();
        let candidates: Vec<usize> = patients.iter().enumerate().map(visit).take(1500).collect();
        // A yes or no says less than a number, and its fit takes several passes.
        let centres = match row_count(patients) {
            _ if design.is_yes_no => 80,
            0..=10_000 => 250,
            _ => 150,
        };
        let budget = (OWN_BUDGET / design.treatment_count).saturating_sub(1);
        let linear = design.width.min(if kernel.own.is_radial { budget / 2 } else { budget }).min(100);
        let own_centres = (budget - linear).min(centres * 3 / (2 + design.treatment_count).min(10));
        let shared = Basis::new(design, &kernel.shared, &candidates, design.width, centres, &mut random);
        let own = Basis::new(design, &kernel.own, &candidates, linear, own_centres, &mut random);
        let mut process = Self { shared, own, weights: Vec::new() };

        let size = process.start(design.treatment_count);
        let level = if design.is_yes_no { normal_quantile(design.event_rate(patients)) } else { 0.0 };
        let mut mean = Col::zeros(size);
        let mut deviations = Mat::zeros(size, DRAWS);
        for _ in 0..if design.is_yes_no { 5 } else { 1 } {
            let mut equations = process.prior(&kernel, design.treatment_count);
            for chunk in patients.chunks((CHUNK_ROWS * patients.len()).div_ceil(row_count(patients))) {
                proceed().then_some(())?;
                process.add_patients(design, &kernel, chunk, (level, &mean), &mut equations);
            }
            // Rounding can spoil the factor where inputs repeat each other; a slightly heavier diagonal mends it.
            let factor = [1e-12, 1e-8, 1e-4].into_iter().find_map(|jitter| {
                (0..size).for_each(|i| equations.precision[(i, i)] *= 1.0 + jitter);
                equations.precision.llt(Side::Lower).ok()
            });
            let Some(factor) = factor else { break };
            mean = factor.solve(&equations.totals);
            deviations = Mat::from_fn(size, DRAWS, |_, _| normal(&mut random));
            factor.L().transpose().solve_upper_triangular_in_place(deviations.as_mut());
        }
        mean[0] += level;
        // What a basis cannot express is never learned, so its prior variance joins that of the basis's constant.
        let rows = &candidates[candidates.len().saturating_sub(200)..];
        let mut widen = |index: usize, (linear, share): (f64, f64), amplitude: f64| {
            let sd = (linear + share * amplitude * amplitude).sqrt();
            deviations.row_mut(index).iter_mut().for_each(|deviation| *deviation += sd * normal(&mut random));
        };
        widen(0, process.shared.omitted(design, &kernel.shared, rows), kernel.shared.amplitudes.at(0));
        let omitted = process.own.omitted(design, &kernel.own, rows);
        (0..design.treatment_count).for_each(|arm| widen(process.start(arm), omitted, kernel.own.amplitudes.at(arm)));
        let weights = (0..size).flat_map(|i| [mean[i]].into_iter().chain(deviations.row(i).iter().copied()));
        process.weights = weights.map(|weight| weight.clamp(-1e6, 1e6) as f32).collect();
        Some(process)
    }

    /// Where a treatment's own weights start.
    fn start(&self, treatment: usize) -> usize {
        self.shared.size() + treatment * self.own.size()
    }

    fn prior(&self, kernel: &Kernel, treatment_count: usize) -> Equations {
        let size = self.start(treatment_count);
        let mut precision = Mat::zeros(size, size);
        self.shared.add_prior(&kernel.shared, 0, precision.as_mut());
        for treatment in 0..treatment_count {
            let start = self.start(treatment);
            self.own.add_prior(&kernel.own, treatment, precision.get_mut(start.., start..));
        }
        Equations { precision, totals: Col::zeros(size) }
    }

    /// Generalised least squares: with rows divided by their noise, a patient's inverse covariance is
    /// I − 11ᵀ r / (1 + n r), where r is the intercept's variance.
    fn add_patients(
        &self,
        design: &Design,
        kernel: &Kernel,
        patients: &[Range<usize>],
        (level, mean): (f64, &Col<f64>),
        equations: &mut Equations,
    ) {
        let (shared, own) = (self.shared.size(), self.own.size());
        let mean: Vec<f64> = mean.iter().copied().collect();
        let with_patient = |(patient, rows): (usize, &Range<usize>)| rows.clone().map(move |row| (row, patient));
        let mut rows: Vec<_> = patients.iter().enumerate().flat_map(with_patient).collect();
        rows.sort_by_key(|&(row, _)| design.treatments[row]);
        let is_repeated = design.targets.len() > design.patients.len();
        let ratio = if is_repeated { kernel.intercept.at(0).powi(2) } else { 0.0 };
        let mut features = Mat::zeros(shared + own, rows.len());
        let mut patient_features = Mat::zeros(mean.len(), if is_repeated { patients.len() } else { 0 });
        let mut patient_targets = Col::<f64>::zeros(patient_features.ncols());
        for (index, &(row, patient)) in rows.iter().enumerate() {
            let start = self.start(design.treatments[row]);
            let values = features.col_as_slice_mut(index);
            self.shared.evaluate(design.row(row), &mut values[..shared]);
            self.own.evaluate(design.row(row), &mut values[shared..]);
            let (target, noise) = if design.is_yes_no {
                let fitted =
                    dot(&values[..shared], &mean[..shared]) + dot(&values[shared..], &mean[start..start + own]);
                let (target, noise) = working_response(design.targets[row], level + fitted);
                (target - level, noise / (1.0 + ratio).sqrt())
            } else {
                (design.targets[row], kernel.noise.at(design.treatments[row]))
            };
            values.iter_mut().for_each(|value| *value *= noise.recip());
            let add_to = |totals: &mut [f64], factor: f64| {
                crate::numerics::add_scaled(&mut totals[..shared], factor, &values[..shared]);
                crate::numerics::add_scaled(&mut totals[start..], factor, &values[shared..]);
            };
            add_to(
                equations.totals.try_as_col_major_mut().map_or(&mut [], |totals| totals.as_slice_mut()),
                target / noise,
            );
            if is_repeated {
                let factor = (ratio / (1.0 + patients[patient].len() as f64 * ratio)).sqrt();
                add_to(patient_features.col_as_slice_mut(patient), factor);
                patient_targets[patient] += factor * target / noise;
            }
        }
        let precision = &mut equations.precision;
        add_square(precision.get_mut(..shared, ..shared), features.get(..shared, ..), 1.0);
        let mut first = 0;
        for arm in rows.chunk_by(|a, b| design.treatments[a.0] == design.treatments[b.0]) {
            let start = self.start(design.treatments[arm[0].0]);
            let (shared_values, own_values) = features.subcols(first, arm.len()).split_at_row(shared);
            add_square(precision.submatrix_mut(start, start, own, own), own_values, 1.0);
            let mut cross = precision.submatrix_mut(start, 0, own, shared);
            cross += own_values * shared_values.transpose();
            first += arm.len();
        }
        add_square(precision.as_mut(), patient_features.as_ref(), -1.0);
        equations.totals -= patient_features * patient_targets;
    }

    pub fn arrays(&mut self) -> Vec<(&'static str, &mut Vec<f32>)> {
        vec![
            ("shared_embedding", &mut self.shared.embedding),
            ("shared_centres", &mut self.shared.centres),
            ("own_embedding", &mut self.own.embedding),
            ("own_centres", &mut self.own.centres),
            ("weights", &mut self.weights),
        ]
    }

    pub fn is_valid(&self, width: usize, treatment_count: usize) -> bool {
        self.shared.is_valid(width)
            && self.own.is_valid(width)
            && self.weights.len() == self.start(treatment_count) * (1 + DRAWS)
    }

    pub fn predict(&self, inputs: &[f32], treatments: Range<usize>) -> Draws {
        let mut features = vec![0.0; self.start(1)];
        let (shared, own) = features.split_at_mut(self.shared.size());
        self.shared.evaluate(inputs, shared);
        self.own.evaluate(inputs, own);
        let weights = self.weights.as_chunks().0;
        let common = add_weighted([0.0; 1 + DRAWS], shared, weights);
        let mut draws = Draws { means: Vec::new(), values: Vec::with_capacity(treatments.len() * DRAWS) };
        for treatment in treatments {
            let [mean, deviations @ ..] = add_weighted(common, own, &weights[self.start(treatment)..]);
            draws.means.push(mean);
            draws.values.extend(deviations.map(|deviation| mean + deviation));
        }
        draws
    }
}

/// The target and noise of the normal that matches a probit's score and information at `probit`.
fn working_response(outcome: f64, probit: f64) -> (f64, f64) {
    let probit = probit.clamp(-4.5, 4.5);
    let (probability, density) = (normal_cdf(probit), normal_density(probit));
    (probit + (outcome - probability) / density, (probability * (1.0 - probability)).sqrt() / density)
}

/// Adds `factor · values · valuesᵀ` to the lower triangle.
fn add_square(target: MatMut<f64>, values: MatRef<f64>, factor: f64) {
    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(target, lower, Accum::Add, values, whole, values.transpose(), whole, factor, Par::Seq);
}

fn add_weighted(start: [f64; 1 + DRAWS], features: &[f64], weights: &[[f32; 1 + DRAWS]]) -> [f64; 1 + DRAWS] {
    vectorised(
        #[inline(always)]
        || {
            let mut totals = start;
            for (feature, weights) in features.iter().zip(weights) {
                totals.iter_mut().zip(weights).for_each(|(total, &weight)| *total += feature * f64::from(weight));
            }
            totals
        },
    )
}
