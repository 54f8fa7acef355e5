//! Who was given what: classification trees for the treatment, which split only on strong evidence.
//!
//! In a randomised trial they seldom split at all, so propensities are the arms' shares and nothing is extrapolated.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::design::Design;

const MAX_DEPTH: usize = 7;
const MIN_LEAF: f64 = 15.0;
/// A treatment is absent from a leaf that has under this share of the patients that its overall rate would give.
const ABSENT_SHARE: f64 = 0.03;
/// With fewer patients expected than this, finding none could be chance, unless a larger node above had none either.
const MIN_EXPECTED: f64 = 8.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Overlap {
    Split { input: usize, cut: f32, sides: Box<[Overlap; 2]> },
    Leaf { absent: Vec<usize> },
}

/// A row, and its weight: a patient's rows on one treatment count as one, since they may be one decision.
type Weighted = (usize, f64);

impl Overlap {
    /// The tree, and every row's estimated probability of the treatment that it was given.
    pub fn fit(design: &Design, patients: &[Range<usize>]) -> (Self, Vec<f32>) {
        let mut rows = Vec::new();
        for visits in patients {
            let mut visits: Vec<usize> = visits.clone().collect();
            visits.sort_by_key(|&row| design.treatments[row]);
            for same in visits.chunk_by(|&a, &b| design.treatments[a] == design.treatments[b]) {
                rows.extend(same.iter().map(|&row| (row, 1.0 / same.len() as f64)));
            }
        }
        rows.sort_by_key(|&(row, _)| row);
        let mut shares = totals(design, &rows);
        crate::numerics::normalise(&mut shares);
        let mut propensities = vec![1.0; design.targets.len()];
        let all = (0..design.targets.len()).collect();
        (Self::grow(design, rows, all, &shares, &[], 0, &mut propensities), propensities)
    }

    fn grow(
        design: &Design,
        rows: Vec<Weighted>,
        all: Vec<usize>,
        shares: &[f64],
        inherited: &[usize],
        depth: usize,
        propensities: &mut [f32],
    ) -> Self {
        let counts = totals(design, &rows);
        let total: f64 = counts.iter().sum();
        let is_absent = |treatment: &usize| {
            let expected = total * shares[*treatment];
            let is_telling = expected >= MIN_EXPECTED || inherited.contains(treatment);
            expected == 0.0 || (is_telling && counts[*treatment] < (ABSENT_SHARE * expected).min(10.0))
        };
        let absent: Vec<usize> = (0..design.treatment_count).filter(is_absent).collect();
        if let Some((input, cut)) = (depth < MAX_DEPTH).then(|| best_split(design, &rows, &counts)).flatten() {
            let (right, left) = rows.into_iter().partition(|&(row, _)| design.row(row)[input] > cut);
            let (all_right, all_left) = all.into_iter().partition(|&row| design.row(row)[input] > cut);
            let sides = [(left, all_left), (right, all_right)];
            let sides =
                sides.map(|(rows, all)| Self::grow(design, rows, all, shares, &absent, depth + 1, propensities));
            return Self::Split { input, cut, sides: Box::new(sides) };
        }
        let mut given = vec![0.0; design.treatment_count];
        all.iter().for_each(|&row| given[design.treatments[row]] += 1.0);
        all.iter().for_each(|&row| propensities[row] = given[design.treatments[row]] / all.len() as f32);
        Self::Leaf { absent }
    }

    /// The treatments that patients like this one were not given.
    pub fn absent(&self, inputs: &[f32]) -> &[usize] {
        match self {
            Self::Split { input, cut, sides } => sides[usize::from(inputs[*input] > *cut)].absent(inputs),
            Self::Leaf { absent } => absent,
        }
    }

    pub fn is_valid(&self, width: usize, treatment_count: usize) -> bool {
        match self {
            Self::Split { input, sides, .. } => {
                *input < width && sides.iter().all(|side| side.is_valid(width, treatment_count))
            }
            Self::Leaf { absent } => absent.iter().all(|&treatment| treatment < treatment_count),
        }
    }
}

fn totals(design: &Design, rows: &[Weighted]) -> Vec<f64> {
    let mut counts = vec![0.0; design.treatment_count];
    rows.iter().for_each(|&(row, weight)| counts[design.treatments[row]] += weight);
    counts
}

/// The split with the largest Pearson's χ², if chance would seldom give one so large among all that were tried.
fn best_split(design: &Design, rows: &[Weighted], counts: &[f64]) -> Option<(usize, f32)> {
    let arms = counts.len();
    let total: f64 = counts.iter().sum();
    let freedom = counts.iter().filter(|&&count| count > 0.0).count().saturating_sub(1).max(1) as f64;
    // Laurent and Massart's (2000) bound on the tail, with about ten independent cuts an input.
    let surprise = (10.0 * design.width as f64).ln();
    let mut best = (freedom + 2.0 * (freedom * surprise).sqrt() + 2.0 * surprise, None);
    for (input, cuts) in design.cuts.iter().enumerate() {
        let mut histogram = vec![0.0; (cuts.len() + 1) * arms];
        for &(row, weight) in rows {
            histogram[usize::from(design.bin(row, input)) * arms + design.treatments[row]] += weight;
        }
        let mut left = vec![0.0; arms];
        for (&cut, bin) in cuts.iter().zip(histogram.chunks(arms)) {
            crate::numerics::add_scaled(&mut left, 1.0, bin);
            let share = left.iter().sum::<f64>() / total;
            // The added one keeps a treatment with a row or two from forcing a split.
            let square =
                |(left, count): (&f64, &f64)| (left - share * count).powi(2) / (share * (1.0 - share) * count + 1.0);
            let statistic: f64 = left.iter().zip(counts).map(square).sum();
            if share.min(1.0 - share) * total >= MIN_LEAF && statistic > best.0 {
                best = (statistic, Some((input, cut)));
            }
        }
    }
    best.1
}
