//! Where a treatment was not given: a classification tree for the treatment, which splits only on strong evidence.
//!
//! In a randomised trial it seldom splits at all, so nothing is extrapolated.

use serde::{Deserialize, Serialize};

use crate::domain::Cohort;
use crate::models::bins::Binned;
use crate::models::covariates::{Covariates, Moment, Recall, Table};
use crate::models::inputs::Inputs;
use crate::numerics::{add_scaled, normalise};

const MAX_DEPTH: usize = 7;
const MAX_CUTS: usize = 127;
const MIN_LEAF: f64 = 15.0;
/// A treatment is absent from a leaf that has under this share of the patients that its overall rate would give.
const ABSENT_SHARE: f64 = 0.03;
/// With fewer patients expected than this, finding none could be chance, unless a larger node above had none either.
const MIN_EXPECTED: f64 = 8.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Overlap {
    pub covariates: Covariates,
    tree: Node,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Node {
    Split { column: usize, cut: f32, sides: Box<[Node; 2]> },
    Absent(Vec<usize>),
}

/// A row, and its weight: a patient's rows on one treatment count as one, since they may be one decision.
#[derive(Clone, Copy)]
struct Choice {
    row: usize,
    treatment: usize,
    weight: f64,
}

impl Overlap {
    /// Where patients keep one treatment, only their first visits chose it. What came later is its effect.
    pub fn fit(cohort: &Cohort, patients: &[usize]) -> Self {
        let has_switches = cohort.has_switches();
        let covariates = Covariates::of(cohort, if has_switches { Recall::LastOutcome } else { Recall::Nothing });
        let Table { values, width, treatments, patients, .. } = covariates.table(cohort, patients);
        let (mut choices, mut start) = (Vec::new(), 0);
        for own in patients.chunk_by(|a, b| a == b) {
            let mut rows = Vec::from_iter(start..start + if has_switches { own.len() } else { 1 });
            rows.sort_by_key(|&row| treatments[row]);
            for same in rows.chunk_by(|&a, &b| treatments[a] == treatments[b]) {
                let weight = 1.0 / same.len() as f64;
                choices.extend(same.iter().map(|&row| Choice { row, treatment: treatments[row], weight }));
            }
            start += own.len();
        }
        let mut shares = totals(&choices, cohort.schema.treatments.len());
        normalise(&mut shares);
        Self { covariates, tree: Node::grow(&Binned::new(&values, width, MAX_CUTS), choices, &shares, &[], 0) }
    }

    /// For each treatment, whether patients like this one were not given it.
    pub fn extrapolated(&self, inputs: &Inputs, moment: Moment) -> Vec<bool> {
        let mut extrapolated = vec![false; inputs.treatments()];
        self.tree.absent(&self.covariates.row(inputs, moment).0).iter().for_each(|&absent| extrapolated[absent] = true);
        extrapolated
    }

    pub fn suits(&self, inputs: &Inputs) -> bool {
        self.covariates.suit(inputs) && self.tree.is_valid(self.covariates.names(inputs).len(), inputs.treatments())
    }
}

impl Node {
    fn grow(binned: &Binned, choices: Vec<Choice>, shares: &[f64], inherited: &[usize], depth: usize) -> Self {
        let counts = totals(&choices, shares.len());
        let total: f64 = counts.iter().sum();
        let is_absent = |treatment: &usize| {
            let expected = total * shares[*treatment];
            let is_telling = expected >= MIN_EXPECTED || inherited.contains(treatment);
            expected == 0.0 || (is_telling && counts[*treatment] < (ABSENT_SHARE * expected).min(10.0))
        };
        let absent: Vec<usize> = (0..shares.len()).filter(is_absent).collect();
        let split = (depth < MAX_DEPTH).then(|| best_split(binned, &choices, &counts)).flatten();
        let Some((column, bin)) = split else { return Self::Absent(absent) };
        let (left, right) = choices.into_iter().partition(|choice| usize::from(binned.bins[column][choice.row]) <= bin);
        let sides = [left, right].map(|choices| Self::grow(binned, choices, shares, &absent, depth + 1));
        match sides {
            [Self::Absent(left), Self::Absent(right)] if left == right => Self::Absent(left),
            sides => Self::Split { column, cut: binned.cuts[column][bin], sides: Box::new(sides) },
        }
    }

    fn absent(&self, row: &[f64]) -> &[usize] {
        match self {
            Self::Split { column, cut, sides } => sides[usize::from(row[*column] as f32 > *cut)].absent(row),
            Self::Absent(treatments) => treatments,
        }
    }

    fn is_valid(&self, width: usize, treatments: usize) -> bool {
        match self {
            Self::Split { column, sides, .. } => {
                *column < width && sides.iter().all(|it| it.is_valid(width, treatments))
            }
            Self::Absent(absent) => absent.iter().all(|&treatment| treatment < treatments),
        }
    }
}

fn totals(choices: &[Choice], treatments: usize) -> Vec<f64> {
    let mut counts = vec![0.0; treatments];
    choices.iter().for_each(|choice| counts[choice.treatment] += choice.weight);
    counts
}

/// The column and last left bin with the largest Pearson's χ², if chance would seldom give one so large.
fn best_split(binned: &Binned, choices: &[Choice], counts: &[f64]) -> Option<(usize, usize)> {
    let (treatments, total) = (counts.len(), counts.iter().sum::<f64>());
    let freedom = counts.iter().filter(|&&count| count > 0.0).count().saturating_sub(1).max(1) as f64;
    // Laurent and Massart's (2000) bound on the tail, with about ten independent cuts a column.
    let surprise = (10.0 * binned.cuts.len() as f64).ln();
    let mut best = (freedom + 2.0 * (freedom * surprise).sqrt() + 2.0 * surprise, None);
    for (column, (cuts, bins)) in binned.cuts.iter().zip(&binned.bins).enumerate() {
        let mut histogram = vec![0.0; (cuts.len() + 1) * treatments];
        for &Choice { row, treatment, weight } in choices {
            histogram[usize::from(bins[row]) * treatments + treatment] += weight;
        }
        let mut left = vec![0.0; treatments];
        for (bin, in_bin) in histogram.chunks(treatments).take(cuts.len()).enumerate() {
            add_scaled(&mut left, 1.0, in_bin);
            let share = left.iter().sum::<f64>() / total;
            // The added one keeps a treatment with a row or two from forcing a split.
            let square =
                |(left, count): (&f64, &f64)| (left - share * count).powi(2) / (share * (1.0 - share) * count + 1.0);
            let statistic: f64 = left.iter().zip(counts).map(square).sum();
            if share.min(1.0 - share) * total >= MIN_LEAF && statistic > best.0 {
                best = (statistic, Some((column, bin)));
            }
        }
    }
    best.1
}
