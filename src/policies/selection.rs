//! From a posterior over each treatment's expected reward to a decision.
//!
//! A posterior is read through a fixed set of numbered samples. The chances that follow from them are therefore
//! exact: the propensity in an answer is the very one that its treatment was drawn with.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use rand::RngExt;

use super::inputs::Inputs;
use super::{Decision, Question, Selection};
use crate::error::Result;
use crate::limits;
use crate::maths::{Random, normal_quantile, pick, random, vectorised};

pub trait Posterior {
    /// How many numbered samples there are: a power of two up to 256.
    fn sample_count(&self) -> usize;

    /// The `draws` to use unless the question says otherwise.
    fn draws(&self) -> u32;

    /// Each treatment's expected reward under each of these samples: (numbers, treatments).
    fn samples(&self, numbers: &[usize]) -> Result<Vec<f32>>;

    /// A posterior may know a shorter way to this than through each sample.
    fn sum_of_samples(&self, numbers: &[usize]) -> Result<Vec<f32>> {
        Ok(sum_of_rows(&self.samples(numbers)?, numbers.len()))
    }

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

const GROUPS: usize = 256;
/// Treatments are summed this many at a time, in one vector register.
const LANES: usize = 8;

/// (draws, groups): the samples that each group averages, before they are wrapped to the posterior's count.
/// Over all groups, each draw meets every sample equally often.
fn members(draws: u32) -> &'static [[u8; GROUPS]] {
    static MEMBERS: LazyLock<Vec<[u8; GROUPS]>> = LazyLock::new(|| {
        let orders = (0..limits::DRAWS).map(|draw| permutation(GROUPS, &mut random(1, draw.into())));
        orders.map(|order| std::array::from_fn(|group| order[group] as u8)).collect()
    });
    &MEMBERS[..draws as usize]
}

#[inline(always)]
fn group_sums(samples: &[[f32; LANES]; GROUPS], draws: u32) -> [[f32; LANES]; GROUPS] {
    let mut sums = [[0.0; LANES]; GROUPS];
    for draw in members(draws) {
        for (sums, &number) in sums.iter_mut().zip(draw) {
            let sample = &samples[usize::from(number)];
            *sums = std::array::from_fn(|lane| sums[lane] + sample[lane]);
        }
    }
    sums
}

/// Turns a float's bits into an integer of the same order, and back. Integers are ranked much faster.
fn orderly(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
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
        self.values.chunks_exact(self.treatments).map(move |row| row[treatment])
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

    /// How often each allowed treatment has the highest sum over a group's samples.
    fn share_of_wins(&self, draws: u32) -> Vec<f64> {
        let allowed: Vec<usize> = (0..self.treatments).filter(|&treatment| self.question.allowed[treatment]).collect();
        let (mut highest, mut winners) = ([f32::NEG_INFINITY; GROUPS], [allowed[0] as u32; GROUPS]);
        for some in allowed.chunks(LANES) {
            let mut table = [[0.0; LANES]; GROUPS];
            for (lanes, row) in table.iter_mut().zip(self.values.chunks_exact(self.treatments).cycle()) {
                lanes.iter_mut().zip(some).for_each(|(lane, &treatment)| *lane = row[treatment]);
            }
            vectorised(
                #[inline(always)]
                || {
                    let sums = group_sums(&table, draws);
                    for (lane, &treatment) in some.iter().enumerate() {
                        for ((highest, winner), sums) in highest.iter_mut().zip(&mut winners).zip(&sums) {
                            *winner = select_unpredictable(sums[lane] > *highest, treatment as u32, *winner);
                            *highest = select_unpredictable(sums[lane] > *highest, sums[lane], *highest);
                        }
                    }
                },
            );
        }
        let mut shares = vec![0.0; self.treatments];
        winners.iter().for_each(|&winner| shares[winner as usize] += 1.0 / GROUPS as f64);
        shares
    }

    fn interval(&self, treatment: usize) -> [f64; 2] {
        let mut column: Vec<i32> = self.column(treatment).map(|value| orderly(value.to_bits() as i32)).collect();
        let tail = self.count / 20;
        let (_, &mut low, above) = column.select_nth_unstable(tail);
        let high = *above.select_nth_unstable(above.len() - 1 - tail).1;
        let [low, high] = [low, high].map(|key| f64::from(f32::from_bits(orderly(key) as u32)));
        [low.min(self.mean[treatment]), high.max(self.mean[treatment])]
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
    let numbers: Vec<usize> =
        members(draws).iter().map(|draw| usize::from(draw[group]) & (posterior.sample_count() - 1)).collect();
    Ok(question.best(posterior.sum_of_samples(&numbers)?.into_iter().map(f64::from)))
}

/// The sum of `count` rows that lie end to end.
pub fn sum_of_rows(values: &[f32], count: usize) -> Vec<f32> {
    let mut sum = vec![0.0; values.len() / count];
    values.chunks_exact(sum.len()).for_each(|row| sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value));
    sum
}
