//! From a posterior over each treatment's expected reward to a decision.
//!
//! A posterior is read through a fixed set of numbered samples. The chances that follow from them are therefore
//! exact: the propensity in an answer is the very one that its treatment was drawn with.

use std::sync::LazyLock;

use rand::RngExt;

use super::inputs::Inputs;
use super::{Decision, Question, Selection};
use crate::error::Result;
use crate::limits;
use crate::maths::{Random, normal_quantile, pick, random};

pub trait Posterior {
    /// How many numbered samples there are: a power of two up to 256.
    fn sample_count(&self) -> usize;

    /// The `draws` to use unless the question says otherwise.
    fn draws(&self) -> u32;

    /// Each treatment's expected reward under each of these samples: (numbers, treatments).
    fn samples(&self, numbers: &[usize]) -> Result<Vec<f32>>;

    /// The exact posterior mean, where it is known.
    fn mean(&self) -> Option<Vec<f64>> {
        None
    }
}

/// 0..count in a random order, by a method that no library update can change.
fn permutation(count: usize, random: &mut Random) -> Vec<usize> {
    let mut keyed: Vec<(u64, usize)> = (0..count).map(|index| (random.random(), index)).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, index)| index).collect()
}

/// Standard normal noise for numbered samples: (samples, dimensions). Each column holds every quantile once,
/// and neighbouring samples mirror each other, so that few samples go far.
pub fn noise_table(samples: usize, dimensions: usize) -> Vec<f32> {
    let sizes: Vec<f64> = (0..samples / 2).map(|rank| normal_quantile((rank as f64 + 0.5) / samples as f64)).collect();
    let (mut table, random) = (vec![0.0; samples * dimensions], &mut random(0, 0));
    for dimension in 0..dimensions {
        for (pair, rank) in permutation(samples / 2, random).into_iter().enumerate() {
            let value = if random.random() { sizes[rank] } else { -sizes[rank] } as f32;
            table[2 * pair * dimensions + dimension] = value;
            table[(2 * pair + 1) * dimensions + dimension] = -value;
        }
    }
    table
}

/// The sample numbers that group `group` averages. Over all groups, each draw meets every sample equally often.
fn group_members(group: usize, draws: u32, sample_count: usize) -> impl Iterator<Item = usize> {
    static ORDERS: LazyLock<Vec<Vec<usize>>> =
        LazyLock::new(|| (0..limits::DRAWS).map(|draw| permutation(GROUPS, &mut random(1, draw.into()))).collect());
    ORDERS[..draws as usize].iter().map(move |order| order[group] & (sample_count - 1))
}

const GROUPS: usize = 256;

/// The best allowed treatment under the sum of some rows of samples.
fn best_of_sum<'a>(rows: impl Iterator<Item = &'a [f32]>, sum: &mut [f32], question: &Question) -> usize {
    sum.fill(0.0);
    rows.for_each(|row| sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
    question.best(sum.iter().map(|&merit| f64::from(merit)))
}

/// All of a posterior's samples.
struct Samples<'a> {
    question: &'a Question<'a>,
    values: Vec<f32>,
    count: usize,
    treatments: usize,
    mean: Vec<f64>,
}

impl<'a> Samples<'a> {
    fn of(posterior: &impl Posterior, question: &'a Question) -> Result<Self> {
        let (count, treatments) = (posterior.sample_count(), question.allowed.len());
        let values = posterior.samples(&(0..count).collect::<Vec<_>>())?;
        let mut samples = Self { question, values, count, treatments, mean: Vec::new() };
        samples.mean = posterior.mean().unwrap_or_else(|| samples.sample_mean());
        Ok(samples)
    }

    fn row(&self, number: usize) -> &[f32] {
        &self.values[number * self.treatments..][..self.treatments]
    }

    fn column(&self, treatment: usize) -> impl Iterator<Item = f32> {
        self.values.iter().copied().skip(treatment).step_by(self.treatments)
    }

    fn sample_mean(&self) -> Vec<f64> {
        (0..self.treatments)
            .map(|treatment| self.column(treatment).map(f64::from).sum::<f64>() / self.count as f64)
            .collect()
    }

    fn chances(&self, draws: u32) -> Vec<f64> {
        match self.question.selection {
            Selection::Greedy => self.question.only(self.question.best(self.mean.iter().copied())),
            Selection::Sampling => self.share_of_wins(draws),
            Selection::Information => self.most_informative(),
        }
    }

    fn share_of_wins(&self, draws: u32) -> Vec<f64> {
        let (mut shares, mut sum) = (vec![0.0; self.treatments], vec![0.0; self.treatments]);
        for group in 0..GROUPS {
            let rows = group_members(group, draws, self.count).map(|number| self.row(number));
            shares[best_of_sum(rows, &mut sum, self.question)] += 1.0 / GROUPS as f64;
        }
        shares
    }

    fn interval(&self, treatment: usize) -> [f64; 2] {
        let mut column: Vec<f32> = self.column(treatment).collect();
        let tail = self.count / 20;
        let (_, &mut low, above) = column.select_nth_unstable_by(tail, f32::total_cmp);
        let high = *above.select_nth_unstable_by(above.len() - 1 - tail, f32::total_cmp).1;
        [f64::from(low).min(self.mean[treatment]), f64::from(high).max(self.mean[treatment])]
    }

    /// Information-directed sampling (Russo and Van Roy): the mix of two treatments with the least
    /// regret³ / information, where a treatment's information is Var(E[its reward | which is best]).
    fn most_informative(&self) -> Vec<f64> {
        let (count, mean) = (self.count as f64, self.sample_mean());
        let mut winners: Vec<(usize, usize)> = (0..self.count)
            .map(|number| (self.question.best(self.row(number).iter().map(|&v| f64::from(v))), number))
            .collect();
        winners.sort_unstable();
        let (mut best_reward, mut information) = (0.0, vec![1e-12; self.treatments]);
        for wins in winners.chunk_by(|a, b| a.0 == b.0) {
            let share = wins.len() as f64 / count;
            for (treatment, information) in information.iter_mut().enumerate() {
                let given =
                    wins.iter().map(|win| f64::from(self.row(win.1)[treatment])).sum::<f64>() / wins.len() as f64;
                *information += share * (given - mean[treatment]).powi(2);
                best_reward += if treatment == wins[0].0 { share * given } else { 0.0 };
            }
        }
        let regret: Vec<f64> = mean.iter().map(|mean| (best_reward - mean).max(0.0)).collect();
        let allowed = || (0..self.treatments).filter(|&treatment| self.question.allowed[treatment]);
        let mut best = (f64::INFINITY, 0, 0, 0.0);
        for (a, b) in allowed().flat_map(|a| allowed().map(move |b| (a, b))) {
            let (more_regret, more_information) = (regret[b] - regret[a], information[b] - information[a]);
            // Where the ratio's derivative in b's share is zero.
            let turn = (more_information * regret[a] - 3.0 * more_regret * information[a])
                / (2.0 * more_regret * more_information);
            let share = if more_regret > 0.0 && more_information > 0.0 { turn.clamp(0.0, 1.0) } else { 0.0 };
            let ratio = (regret[a] + share * more_regret).powi(3) / (information[a] + share * more_information);
            if ratio < best.0 {
                best = (ratio, a, b, share);
            }
        }
        let (_, a, b, share) = best;
        let mut chances = vec![0.0; self.treatments];
        chances[a] += 1.0 - share;
        chances[b] += share;
        chances
    }
}

pub fn decide(posterior: &impl Posterior, question: &Question, inputs: &Inputs) -> Result<Decision> {
    let samples = Samples::of(posterior, question)?;
    let interval = |treatment| {
        let [a, b] = samples.interval(treatment).map(|reward| inputs.outcome(reward));
        [a.min(b), a.max(b)]
    };
    Ok(Decision {
        probabilities: samples.chances(question.draws.unwrap_or(posterior.draws())),
        expected: Some(samples.mean.iter().map(|&reward| inputs.outcome(reward)).collect()),
        intervals: Some((0..samples.treatments).map(interval).collect()),
        probability_best: Some(samples.share_of_wins(1)),
        merits: samples.mean,
        ..Decision::default()
    })
}

/// A draw from `decide`'s probabilities. Sampling needs only one group's samples for it.
pub fn choose(posterior: &impl Posterior, question: &Question, uniform: f64) -> Result<usize> {
    let draws = question.draws.unwrap_or(posterior.draws());
    if question.selection == Selection::Greedy
        && let Some(mean) = posterior.mean()
    {
        return Ok(question.best(mean));
    }
    if question.selection != Selection::Sampling {
        return Ok(pick(&Samples::of(posterior, question)?.chances(draws), uniform));
    }
    let group = (uniform * GROUPS as f64) as usize;
    let values = posterior.samples(&group_members(group, draws, posterior.sample_count()).collect::<Vec<_>>())?;
    let treatments = question.allowed.len();
    Ok(best_of_sum(values.chunks(treatments), &mut vec![0.0; treatments], question))
}
