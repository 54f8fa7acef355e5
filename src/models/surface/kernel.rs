//! The Gaussian process's kernel, and the search for its hyperparameters.
//!
//! k = shared(x, x') + [same treatment] own(x, x') + noise, where each term is constant + linear + radial, with a
//! scale for every input. The radial part also sees a few learned directions, along which inputs act together.
//! Adam climbs the marginal likelihood of small batches (Chen et al., 2020), so the cost does not grow with the rows.

use std::ops::Range;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatMut, MatRef, Scale, Side};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::design::{Design, row_count};
use crate::numerics::{Random, dot, normal, normal_density, normal_quantile, vectorised};

pub const DIRECTIONS: usize = 2;
const STEPS: i32 = 40;
const LEARNING_RATE: f64 = 0.3;
/// Over the last steps the rate falls to zero, which averages out the batches' noise.
const DECAY_STEPS: i32 = 16;
/// More visits of one patient in a batch would leave room for too few patients.
const VISITS_IN_BATCH: usize = 4;
const ARMS_IN_BATCH: f64 = 16.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// A ridge regression with interactions: no radial part, and one scale for all inputs.
    Linear,
    /// A curved prognosis, with effects that are linear.
    PartlyLinear,
    /// Linear plus radial, with a scale for every input.
    Radial,
    /// Radial, mostly along the learned directions.
    Projected,
}

/// A number with a normal prior, or the logarithm of one with an exponential prior, and Adam's state for it.
#[derive(Clone, Default)]
pub struct Parameter {
    pub value: f64,
    prior_mean: f64,
    prior_sd: f64,
    is_exponential: bool,
    gradient: f64,
    moments: (f64, f64),
}

impl Parameter {
    fn new(prior_mean: f64, prior_sd: f64) -> Self {
        Self { value: prior_mean, prior_mean, prior_sd, ..Self::default() }
    }

    /// `batches` is how many batches the whole likelihood is worth. A prior without spread fixes the number.
    fn step(&mut self, rate: f64, step: i32, batches: f64) {
        if self.prior_sd > 0.0 {
            let gap = self.value - self.prior_mean;
            let pull = if self.is_exponential { 1.0 - gap.exp() } else { -gap / self.prior_sd.powi(2) };
            let gradient = batches * self.gradient + pull;
            self.moments = (0.7 * self.moments.0 + 0.3 * gradient, 0.9 * self.moments.1 + 0.1 * gradient * gradient);
            let size = (self.moments.1 / (1.0 - 0.9_f64.powi(step))).sqrt() + 1e-9;
            self.value += rate * self.prior_sd.min(1.0) * self.moments.0 / (1.0 - 0.7_f64.powi(step)) / size;
        }
        self.gradient = 0.0;
    }
}

/// Scales that vary around a common one: exp(common + each).
pub struct Scales {
    common: Parameter,
    each: Vec<Parameter>,
}

impl Scales {
    fn new(count: usize, guess: f64, common_sd: f64, each_sd: f64) -> Self {
        Self { common: Parameter::new(guess.ln(), common_sd), each: vec![Parameter::new(0.0, each_sd); count] }
    }

    /// An exponential prior on the common scale. The mode of its logarithm stays off zero (Chung et al., 2013), so a
    /// part that the records cannot rule out keeps its uncertainty.
    fn kept_off_zero(mut self) -> Self {
        self.common.is_exponential = true;
        self
    }

    pub fn at(&self, index: usize) -> f64 {
        (self.common.value + self.each[index].value).exp()
    }

    /// Adds a derivative by the logarithm of one scale.
    fn add_gradient(&mut self, index: usize, gradient: f64) {
        self.common.gradient += gradient;
        self.each[index].gradient += gradient;
    }

    fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.each.iter_mut().chain([&mut self.common])
    }
}

pub struct Term {
    pub constant: Scales,
    pub slopes: Scales,
    /// One for the shared term, and one a treatment for the own term.
    pub amplitudes: Scales,
    pub inverse_lengths: Scales,
    /// DIRECTIONS × width
    pub directions: Vec<Parameter>,
    pub is_radial: bool,
}

/// A term's pieces on some rows, kept for the gradient.
struct Evaluated {
    linear: Mat<f64>,
    embedded: Mat<f64>,
    radial: Mat<f64>,
}

/// Draws in long tails for the radial part, where a far value would stand alone. The linear part sees them whole.
pub fn compress(value: f32) -> f32 {
    value / (1.0 + value * value / 9.0).sqrt().sqrt()
}

impl Term {
    fn new(width: usize, amplitudes: usize, size: f64, shape: Shape, random: &mut Random) -> Self {
        let root = (width.max(1) as f64).sqrt();
        let is_radial = shape != Shape::Linear;
        let each_sd = if is_radial { 1.5 } else { 0.0 };
        let direction_sd = if shape == Shape::Projected { 0.6 / root } else { 0.0 };
        // Short lengths are the safer start, as long ones hide a curve from the gradient. Directions need room to show.
        let reach = match shape {
            Shape::Projected => 0.2,
            _ if amplitudes > 1 => 0.5,
            _ => 0.9,
        };
        let direction =
            |_| Parameter { value: 0.3 * direction_sd * normal(random), ..Parameter::new(0.0, direction_sd) };
        Self {
            constant: Scales::new(1, size.max(0.3), 1.0, 0.0).kept_off_zero(),
            slopes: Scales::new(width, 0.7 * size / root, 1.5, each_sd).kept_off_zero(),
            amplitudes: Scales::new(amplitudes, 0.7 * size, 1.5, if amplitudes > 1 { 0.7 } else { 0.0 })
                .kept_off_zero(),
            inverse_lengths: Scales::new(width, reach / root, 1.0, each_sd),
            directions: (0..DIRECTIONS * width).map(direction).collect(),
            is_radial,
        }
    }

    /// Adds the term to a covariance. `x` and `compressed` are rows × width.
    fn add(&self, x: MatRef<f64>, compressed: MatRef<f64>, amplitude: usize, mut covariance: MatMut<f64>) -> Evaluated {
        let (count, width) = x.shape();
        let mut linear = Mat::full(count, width + 1, self.constant.at(0));
        (0..width).for_each(|j| linear.col_mut(j).copy_from(x.col(j) * Scale(self.slopes.at(j))));
        covariance += &linear * linear.transpose();
        if !self.is_radial {
            return Evaluated { linear, embedded: Mat::new(), radial: Mat::new() };
        }
        let mut embedded = Mat::zeros(count, width + DIRECTIONS);
        (0..width).for_each(|j| embedded.col_mut(j).copy_from(compressed.col(j) * Scale(self.inverse_lengths.at(j))));
        let directions = Mat::from_fn(width, DIRECTIONS, |j, k| self.directions[k * width + j].value);
        embedded.subcols_mut(width, DIRECTIONS).copy_from(compressed * directions);
        let radial = radial(embedded.as_ref(), embedded.as_ref(), self.amplitudes.at(amplitude).powi(2));
        covariance += &radial;
        Evaluated { linear, embedded, radial }
    }

    /// `by_covariance` is twice the log-likelihood's derivative by the covariance.
    fn backward(
        &mut self,
        evaluated: Evaluated,
        compressed: MatRef<f64>,
        amplitude: usize,
        by_covariance: MatRef<f64>,
    ) {
        let Evaluated { linear, embedded, mut radial } = evaluated;
        let width = compressed.ncols();
        let by_linear = by_covariance * &linear;
        let by_scale = |j: usize| dot(by_linear.col_as_slice(j), linear.col_as_slice(j));
        (0..width).for_each(|j| self.slopes.add_gradient(j, by_scale(j)));
        self.constant.add_gradient(0, by_scale(width));
        if !self.is_radial {
            return;
        }
        faer::zip!(&mut radial, by_covariance).for_each(|faer::unzip!(value, by)| *value *= *by);
        let totals = &radial * faer::Col::<f64>::ones(radial.ncols());
        self.amplitudes.add_gradient(amplitude, totals.sum());
        let by_embedded = &radial * &embedded - totals.as_diagonal() * &embedded;
        for j in 0..width {
            self.inverse_lengths.add_gradient(j, dot(by_embedded.col_as_slice(j), embedded.col_as_slice(j)));
        }
        let by_directions = compressed.transpose() * by_embedded.subcols(width, DIRECTIONS);
        for (index, direction) in self.directions.iter_mut().enumerate() {
            direction.gradient += by_directions[(index % width, index / width)];
        }
    }

    fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let scales = [&mut self.constant, &mut self.slopes, &mut self.amplitudes, &mut self.inverse_lengths];
        scales.into_iter().flat_map(Scales::parameters).chain(&mut self.directions)
    }
}

/// variance × exp(−|a − b|² / 2) for every row of `a` and row of `b`.
pub fn radial(a: MatRef<f64>, b: MatRef<f64>, variance: f64) -> Mat<f64> {
    let halves: Vec<f64> = a.row_iter().map(|row| 0.5 * row.squared_norm_l2()).collect();
    let mut values = a * b.transpose();
    for (j, row) in b.row_iter().enumerate() {
        let half = 0.5 * row.squared_norm_l2();
        let column = values.col_as_slice_mut(j);
        vectorised(
            #[inline(always)]
            || {
                column
                    .iter_mut()
                    .zip(&halves)
                    .for_each(|(value, other)| *value = variance * decay(half + other - *value))
            },
        );
    }
    values
}

/// exp(−x) for x ≥ 0, as a short series raised to the 256th power, which the compiler can vectorise.
#[inline(always)]
pub fn decay(x: f64) -> f64 {
    let t = x.min(40.0) / -256.0;
    let series = 1.0 + t * (1.0 + t * (0.5 + t * (1.0 / 6.0 + t * (1.0 / 24.0 + t * (1.0 / 120.0)))));
    (0..8).fold(series, |value, _| value * value)
}

pub struct Kernel {
    pub shared: Term,
    pub own: Term,
    /// The noise's standard deviation for each treatment.
    pub noise: Scales,
    /// That of a patient's intercept, as a multiple of the noise's.
    pub intercept: Scales,
}

impl Kernel {
    pub fn fit(
        design: &Design,
        patients: &[Range<usize>],
        shape: Shape,
        random: &mut Random,
        proceed: &dyn Fn() -> bool,
    ) -> Option<Self> {
        let size = if design.is_yes_no { 0.5 } else { 1.0 };
        let mut kernel = Self {
            shared: Term::new(design.width, 1, size, shape, random),
            own: Term::new(design.width, design.treatment_count, 0.2 * size, shape, random),
            noise: Scales::new(design.treatment_count, 0.6 / size, 1.5, if design.is_yes_no { 0.0 } else { 0.2 }),
            intercept: Scales::new(1, 0.5, 1.5, 0.0),
        };
        // Smaller batches would favour too smooth a surface, which does not matter to a linear one.
        let batch_size = if shape == Shape::Linear { 256 } else { 512 };
        kernel.own.is_radial &= shape != Shape::PartlyLinear;
        for step in 1..=STEPS {
            proceed().then_some(())?;
            let (batch, batches) = draw_batch(design, patients, batch_size, random);
            kernel.add_gradients(design, &batch);
            let rate = LEARNING_RATE * (f64::from(STEPS + 1 - step) / f64::from(DECAY_STEPS)).min(1.0);
            let noises = kernel.noise.parameters().chain(kernel.intercept.parameters());
            let parameters = kernel.shared.parameters().chain(kernel.own.parameters()).chain(noises);
            parameters.for_each(|parameter| parameter.step(rate, step, batches));
            kernel.noise.common.value = kernel.noise.common.value.max(-5.0);
        }
        Some(kernel)
    }

    /// ∂ log-likelihood / ∂K = (ααᵀ − K⁻¹) / 2, where α = K⁻¹y (Rasmussen and Williams, 2006, equation 5.9).
    fn add_gradients(&mut self, design: &Design, batch: &[Visit]) {
        let count = batch.len();
        let x = Mat::from_fn(count, design.width, |i, j| f64::from(design.row(batch[i].row)[j]));
        let compressed = Mat::from_fn(count, design.width, |i, j| f64::from(compress(x[(i, j)] as f32)));
        let mut covariance = Mat::zeros(count, count);
        let shared = self.shared.add(x.as_ref(), compressed.as_ref(), 0, covariance.as_mut());
        let mut own = Vec::new();
        let mut start = 0;
        for visits in batch.chunk_by(|a, b| a.treatment == b.treatment) {
            let (treatment, size) = (visits[0].treatment, visits.len());
            let block = covariance.submatrix_mut(start, start, size, size);
            own.push((
                treatment,
                start,
                size,
                self.own.add(x.subrows(start, size), compressed.subrows(start, size), treatment, block),
            ));
            start += size;
        }
        let noise: Vec<f64> = batch.iter().map(|visit| self.noise.at(visit.treatment)).collect();
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(|&i| batch[i].patient);
        let patients = order.chunk_by(|&i, &j| batch[i].patient == batch[j].patient);
        let pairs: Vec<_> =
            patients.flat_map(|rows| rows.iter().flat_map(move |&i| rows.iter().map(move |&j| (i, j)))).collect();
        let ratio = if pairs.len() > count { self.intercept.at(0).powi(2) } else { 0.0 };
        pairs.iter().for_each(|&(i, j)| covariance[(i, j)] += noise[i] * noise[j] * (ratio + f64::from(i == j)));

        let Ok(factor) = covariance.llt(Side::Lower) else { return };
        let mut by_covariance = factor.inverse();
        let alpha = &by_covariance * faer::Col::from_fn(count, |i| batch[i].target);
        for j in 0..count {
            faer::zip!(by_covariance.col_mut(j), &alpha)
                .for_each(|faer::unzip!(value, a)| *value = *a * alpha[j] - *value);
        }
        self.shared.backward(shared, compressed.as_ref(), 0, by_covariance.as_ref());
        for (treatment, start, size, evaluated) in own {
            let block = by_covariance.submatrix(start, start, size, size);
            self.own.backward(evaluated, compressed.subrows(start, size), treatment, block);
        }
        for (i, j) in pairs {
            let gradient = by_covariance[(i, j)] * noise[i] * noise[j];
            self.noise.add_gradient(batch[i].treatment, gradient * (ratio + f64::from(i == j)));
            self.intercept.add_gradient(0, gradient * ratio);
        }
    }
}

struct Visit {
    row: usize,
    patient: usize,
    treatment: usize,
    target: f64,
}

/// Some visits in order of treatment, and how many such batches the records hold.
fn draw_batch(design: &Design, patients: &[Range<usize>], size: usize, random: &mut Random) -> (Vec<Visit>, f64) {
    // A rare answer is oversampled, as in a case-control study, which leaves log odds ratios as they were.
    let rate = if design.is_yes_no { design.event_rate(patients) } else { 0.5 };
    let rows = row_count(patients) as f64;
    let rarer = rate.min(1.0 - rate);
    let kept_share = (rarer.max(size as f64 / rows - rarer) / (1.0 - rarer)).min(1.0);
    let is_common = |row: usize| (design.targets[row] > 0.5) == (rate > 0.5);
    let mut order: Vec<usize> = (0..patients.len()).collect();
    // Only rows on the same treatment tell how treatments differ, so a batch takes a few treatments out of many.
    let arm_share =
        (ARMS_IN_BATCH / design.treatment_count as f64).max(2.0 * size as f64 / (rows * kept_share)).min(1.0);
    let is_taken: Vec<bool> = (0..design.treatment_count).map(|_| random.random::<f64>() < arm_share).collect();
    let wanted = (2.0 * size as f64 / (kept_share * arm_share)) as usize;
    let mut batch = Vec::new();
    for &patient in order.partial_shuffle(random, wanted.min(patients.len())).0.iter() {
        let mut visits: Vec<usize> = patients[patient].clone().collect();
        visits.retain(|&row| {
            is_taken[design.treatments[row]] && (!is_common(row) || random.random::<f64>() < kept_share)
        });
        for &row in visits.partial_shuffle(random, VISITS_IN_BATCH.max(size / patients.len())).0.iter() {
            batch.push(Visit { row, patient, treatment: design.treatments[row], target: design.targets[row] });
        }
    }
    batch.truncate(size);
    if design.is_yes_no {
        // To first order, (y − p) / p(1 − p) is a change in log odds, and the factor turns that into probits.
        let share = (batch.iter().map(|visit| visit.target).sum::<f64>() + 0.5) / (batch.len() as f64 + 1.0);
        let factor = rate * (1.0 - rate) / normal_density(normal_quantile(rate)) / (share * (1.0 - share));
        batch.iter_mut().for_each(|visit| visit.target = (visit.target - share) * factor);
    }
    batch.sort_by_key(|visit| visit.treatment);
    let batches = rows * (rarer + (1.0 - rarer) * kept_share) / batch.len().max(1) as f64;
    (batch, batches.max(1.0))
}
