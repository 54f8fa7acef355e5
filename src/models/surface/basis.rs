//! A finite set of functions that stands in for one term of the kernel (the subset of regressors).

use faer::{Mat, MatMut, Scale, Side};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::design::Design;
use super::kernel::{DIRECTIONS, Term, compress, decay, radial};
use crate::numerics::{Random, argmax, normalise, pick, vectorised};

/// Each centre is the mean of this many patients.
const NEIGHBOURS: usize = 5;
const MAX_RADIAL_INPUTS: usize = 48;
/// Keeps the centres' weights small enough for single precision.
const JITTER: f64 = 1e-5;

/// A constant, some inputs as they are, and a radial function around each centre.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Basis {
    linear_inputs: Vec<usize>,
    radial_inputs: Vec<usize>,
    /// radial inputs × [inverse length, share in each direction]
    #[serde(skip)]
    pub embedding: Vec<f32>,
    /// (radial inputs + DIRECTIONS) × centres
    #[serde(skip)]
    pub centres: Vec<f32>,
}

fn largest(width: usize, count: usize, size: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut inputs: Vec<usize> = (0..width).collect();
    inputs.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    inputs.truncate(count);
    inputs
}

impl Basis {
    /// `candidates` holds one row each of some patients.
    pub fn new(
        design: &Design,
        term: &Term,
        candidates: &[usize],
        linear: usize,
        centres: usize,
        random: &mut Random,
    ) -> Self {
        let width = design.width;
        let mut basis = Self { linear_inputs: largest(width, linear, |j| term.slopes.at(j)), ..Self::default() };
        if term.is_radial && width > 0 && candidates.len() >= 2 * NEIGHBOURS {
            let directions = |j: usize| (0..DIRECTIONS).map(move |k| term.directions[k * width + j].value);
            let embedding = |j: usize| [term.inverse_lengths.at(j)].into_iter().chain(directions(j));
            basis.radial_inputs = largest(width, MAX_RADIAL_INPUTS, |j| embedding(j).map(|value| value * value).sum());
            basis.embedding =
                basis.radial_inputs.iter().flat_map(|&j| embedding(j)).map(|value| value as f32).collect();
            let points: Vec<_> = candidates.iter().map(|&row| basis.embed(design.row(row))).collect();
            let centres = spread_centres(&points, centres.min(points.len() / 2), random);
            basis.centres = (0..basis.dimensions()).flat_map(|j| centres.iter().map(move |centre| centre[j])).collect();
        }
        basis
    }

    fn dimensions(&self) -> usize {
        self.radial_inputs.len() + DIRECTIONS
    }

    fn centre_count(&self) -> usize {
        self.centres.len() / self.dimensions()
    }

    pub fn size(&self) -> usize {
        1 + self.linear_inputs.len() + self.centre_count()
    }

    pub fn is_valid(&self, width: usize) -> bool {
        self.linear_inputs.iter().chain(&self.radial_inputs).all(|&input| input < width)
            && self.embedding.len() == self.radial_inputs.len() * (1 + DIRECTIONS)
            && self.centres.len().is_multiple_of(self.dimensions())
    }

    fn embed(&self, inputs: &[f32]) -> Vec<f32> {
        let mut point = vec![0.0; self.dimensions()];
        let (scaled, projected) = point.split_at_mut(self.radial_inputs.len());
        for ((scaled, &input), embedding) in
            scaled.iter_mut().zip(&self.radial_inputs).zip(self.embedding.chunks(1 + DIRECTIONS))
        {
            let value = compress(inputs[input]);
            *scaled = value * embedding[0];
            projected.iter_mut().zip(&embedding[1..]).for_each(|(total, share)| *total += value * share);
        }
        point
    }

    /// Writes the value of each function into `values`, which has `size` entries.
    pub fn evaluate(&self, inputs: &[f32], values: &mut [f64]) {
        let (linear, radial) = values.split_at_mut(1 + self.linear_inputs.len());
        linear[0] = 1.0;
        linear[1..].iter_mut().zip(&self.linear_inputs).for_each(|(value, &input)| *value = f64::from(inputs[input]));
        if radial.is_empty() {
            return;
        }
        let point = self.embed(inputs);
        let mut squares = vec![0.0_f32; radial.len()];
        vectorised(
            #[inline(always)]
            || {
                for (&coordinate, centres) in point.iter().zip(self.centres.chunks(radial.len())) {
                    squares
                        .iter_mut()
                        .zip(centres)
                        .for_each(|(square, centre)| *square += (coordinate - centre).powi(2));
                }
                radial.iter_mut().zip(&squares).for_each(|(value, &square)| *value = decay(0.5 * f64::from(square)));
            },
        );
    }

    /// The term's prior variance that the functions leave out, on average over some rows: that of the other inputs'
    /// slopes, and the share of the radial part's.
    pub fn omitted(&self, design: &Design, term: &Term, rows: &[usize]) -> (f64, f64) {
        let others = (0..design.width).filter(|input| !self.linear_inputs.contains(input));
        let linear = others.map(|input| term.slopes.at(input).powi(2)).sum();
        let Ok(factor) = self.centre_covariance().llt(Side::Lower) else { return (linear, 0.0) };
        let mut values = Mat::zeros(self.size(), rows.len());
        rows.iter()
            .enumerate()
            .for_each(|(index, &row)| self.evaluate(design.row(row), values.col_as_slice_mut(index)));
        let mut radial = values.get_mut(1 + self.linear_inputs.len().., ..);
        factor.L().solve_lower_triangular_in_place(radial.as_mut());
        let share = 1.0 - radial.squared_norm_l2() / rows.len() as f64;
        (linear, if term.is_radial { share.max(0.0) } else { 0.0 })
    }

    fn centre_covariance(&self) -> Mat<f64> {
        let count = self.centre_count();
        let centres = Mat::from_fn(count, self.dimensions(), |i, j| f64::from(self.centres[j * count + i]));
        let mut covariance = radial(centres.as_ref(), centres.as_ref(), 1.0);
        (0..count).for_each(|i| covariance[(i, i)] += JITTER);
        covariance
    }

    /// Adds the prior precision of the functions' weights.
    pub fn add_prior(&self, term: &Term, amplitude: usize, mut precision: MatMut<f64>) {
        precision[(0, 0)] += term.constant.at(0).powi(-2);
        for (index, &input) in self.linear_inputs.iter().enumerate() {
            precision[(1 + index, 1 + index)] += term.slopes.at(input).powi(-2);
        }
        let (start, count) = (1 + self.linear_inputs.len(), self.centre_count());
        let mut block = precision.submatrix_mut(start, start, count, count);
        block += self.centre_covariance() * Scale(term.amplitudes.at(amplitude).powi(-2));
    }
}

/// Picks points far from those picked before, as k-means++ does, and gives the mean of each one's neighbourhood.
fn spread_centres(points: &[Vec<f32>], count: usize, random: &mut Random) -> Vec<Vec<f32>> {
    let mut gaps = vec![1e12; points.len()];
    let mut centres = Vec::new();
    for _ in 0..count {
        let mut probabilities = gaps.clone();
        if normalise(&mut probabilities) < 1e-9 {
            break;
        }
        let picked = &points[pick(&probabilities, random.random())];
        let distance =
            |point: &Vec<f32>| f64::from(point.iter().zip(picked).map(|(a, b)| (a - b).powi(2)).sum::<f32>());
        let mut distances: Vec<f64> = points.iter().map(distance).collect();
        gaps.iter_mut().zip(&distances).for_each(|(gap, distance)| *gap = distance.min(*gap));
        let mut centre = vec![0.0; picked.len()];
        for _ in 0..NEIGHBOURS {
            let nearest = argmax(distances.iter().map(|distance| -distance));
            distances[nearest] = f64::INFINITY;
            centre.iter_mut().zip(&points[nearest]).for_each(|(mean, value)| *mean += value / NEIGHBOURS as f32);
        }
        centres.push(centre);
    }
    centres
}
