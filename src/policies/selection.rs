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
/// One sample in this many lies beyond each end of an interval.
const TAIL: usize = 20;

/// (draws, groups): the samples that each group averages, before they are wrapped to the posterior's count.
/// Over all groups, each draw meets every sample equally often.
fn members(draws: u32) -> &'static [[u8; GROUPS]] {
    static MEMBERS: LazyLock<Vec<[u8; GROUPS]>> = LazyLock::new(|| {
        let orders = (0..limits::DRAWS).map(|draw| permutation(GROUPS, &mut random(1, draw.into())));
        orders.map(|order| std::array::from_fn(|group| order[group] as u8)).collect()
    });
    &MEMBERS[..draws as usize]
}

/// Some treatments' values under each sample. Where there are fewer samples than groups, they repeat.
type Block = [[f32; LANES]; GROUPS];

#[inline(always)]
fn group_sums(samples: &Block, draws: u32) -> Block {
    let (mut sums, members) = ([[0.0; LANES]; GROUPS], members(draws));
    // A few groups at a time, so that their sums stay in registers.
    for (some, sums) in sums.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let mut running = *sums;
        for draw in members {
            for (sums, &number) in running.iter_mut().zip(&draw.as_chunks::<8>().0[some]) {
                let sample = &samples[usize::from(number)];
                *sums = std::array::from_fn(|lane| sums[lane] + sample[lane]);
            }
        }
        *sums = running;
    }
    sums
}

/// In each lane the lowest values of `sign · sample`, in order. Each sample sinks through them without a branch.
#[inline(always)]
fn lowest(samples: &[[f32; LANES]], sign: f32) -> [[f32; LANES]; GROUPS / TAIL + 1] {
    let mut lowest = [[f32::INFINITY; LANES]; GROUPS / TAIL + 1];
    for sample in samples {
        let mut sinking = sample.map(|value| sign * value);
        for kept in &mut lowest {
            let (a, b) = (*kept, sinking);
            *kept = std::array::from_fn(|lane| if a[lane] < b[lane] { a[lane] } else { b[lane] });
            sinking = std::array::from_fn(|lane| if a[lane] > b[lane] { a[lane] } else { b[lane] });
        }
    }
    lowest
}

/// All of a posterior's samples.
struct Samples<'a> {
    question: &'a Question<'a>,
    values: Vec<f32>,
    /// The same again, by [`LANES`] treatments.
    blocks: Vec<Block>,
    count: usize,
    treatments: usize,
    mean: Vec<f64>,
}

impl<'a> Samples<'a> {
    fn of(posterior: &impl Posterior, question: &'a Question) -> Result<Self> {
        let (count, treatments) = (posterior.sample_count(), question.allowed.len());
        let values = posterior.samples(&(0..count).collect::<Vec<_>>())?;
        let mut blocks = vec![[[0.0; LANES]; GROUPS]; treatments.div_ceil(LANES)];
        for (group, row) in values.chunks_exact(treatments).cycle().take(GROUPS).enumerate() {
            let (whole, rest) = row.as_chunks();
            blocks.iter_mut().zip(whole).for_each(|(block, some)| block[group] = *some);
            blocks[whole.len()..].iter_mut().for_each(|block| block[group][..rest.len()].copy_from_slice(rest));
        }
        let mut samples = Self { question, values, blocks, count, treatments, mean: Vec::new() };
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
        let first = self.question.allowed.iter().position(|&allowed| allowed).unwrap_or_default();
        let (mut highest, mut winners) = ([f32::NEG_INFINITY; GROUPS], [first as u32; GROUPS]);
        for (index, (block, allowed)) in self.blocks.iter().zip(self.question.allowed.chunks(LANES)).enumerate() {
            vectorised(
                #[inline(always)]
                || {
                    let sums = group_sums(block, draws);
                    for lane in (0..LANES).filter(|&lane| allowed.get(lane) == Some(&true)) {
                        let treatment = index * LANES + lane;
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

    fn intervals(&self) -> impl Iterator<Item = [f64; 2]> {
        let ends = self.blocks.iter().flat_map(|block| {
            let [low, high] = [1.0, -1.0].map(|sign| {
                vectorised(
                    #[inline(always)]
                    || lowest(&block[..self.count], sign),
                )[self.count / TAIL]
            });
            low.into_iter().zip(high)
        });
        ends.zip(&self.mean).map(|((low, high), &mean)| [f64::from(low).min(mean), f64::from(-high).max(mean)])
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
    let interval = |ends: [f64; 2]| {
        let [a, b] = ends.map(|reward| inputs.outcome(reward));
        [a.min(b), a.max(b)]
    };
    Ok(Decision {
        probabilities: samples.chances(question.draws.unwrap_or(posterior.draws())),
        expected: Some(samples.mean.iter().map(|&reward| inputs.outcome(reward)).collect()),
        intervals: Some(samples.intervals().map(interval).collect()),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::normal;

    struct Listed(Vec<f32>, usize);

    impl Posterior for Listed {
        fn sample_count(&self) -> usize {
            self.1
        }

        fn draws(&self) -> u32 {
            1
        }

        fn samples(&self, _: &[usize]) -> Result<Vec<f32>> {
            Ok(self.0.clone())
        }
    }

    #[test]
    fn intervals_and_shares_equal_those_from_sorting_and_counting() -> Result<()> {
        let random = &mut random(6, 0);
        for (count, treatments, draws) in [(256, 2, 1), (256, 8, 64), (64, 9, 3), (256, 21, 7)] {
            let posterior = Listed((0..count * treatments).map(|_| normal(random) as f32).collect(), count);
            let allowed: Vec<bool> = (0..treatments).map(|treatment| treatment % 3 != 0).collect();
            let question = Question::greedy(&[], None, &allowed);
            let samples = Samples::of(&posterior, &question)?;
            let sorted_ends = (0..treatments).map(|treatment| {
                let mut column: Vec<f32> = samples.column(treatment).collect();
                column.sort_by(f32::total_cmp);
                [column[count / 20], column[count - 1 - count / 20]].map(f64::from)
            });
            assert!(samples.intervals().eq(sorted_ends));
            let mut shares = vec![0.0; treatments];
            for group in 0..GROUPS {
                let rows = members(draws).iter().map(|draw| samples.row(usize::from(draw[group]) % count));
                let sums = sum_of_rows(&rows.collect::<Vec<_>>().concat(), draws as usize);
                shares[question.best(sums.into_iter().map(f64::from))] += 1.0 / GROUPS as f64;
            }
            assert_eq!(samples.share_of_wins(draws), shares);
        }
        Ok(())
    }
}
