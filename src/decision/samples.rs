//! Statistics of all of a posterior's samples: who wins how often, and intervals.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use crate::error::Result;
use crate::limits;
use crate::models::{Draws, Situation};
use crate::numerics::{column_means, permutation, random, vectorised};

/// Sampling picks one of this many groups of samples, and takes the treatment with the highest sum over it.
pub const GROUPS: usize = 256;
/// Treatments are summed this many at a time, in one vector register.
const LANES: usize = 8;
/// One sample in this many lies beyond each end of an interval.
const TAIL: usize = 20;

/// (draws, groups): the samples that each group averages, before they are wrapped to the posterior's count.
/// Over all groups, each draw meets every sample equally often.
pub fn members(draws: u32) -> &'static [[u8; GROUPS]] {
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
pub struct Samples<'a> {
    pub situation: &'a Situation<'a>,
    /// (count, treatments)
    pub values: Vec<f32>,
    /// The same again, by [`LANES`] treatments.
    blocks: Vec<Block>,
    pub count: usize,
    pub treatments: usize,
    pub mean: Vec<f64>,
    /// What the values, and not the mean, are counted from.
    origin: f64,
}

impl<'a> Samples<'a> {
    pub fn of(posterior: &dyn Draws, situation: &'a Situation) -> Result<Self> {
        let (count, treatments) = (posterior.sample_count(), situation.allowed.len());
        let values = posterior.all_samples()?;
        let mut blocks = vec![[[0.0; LANES]; GROUPS]; treatments.div_ceil(LANES)];
        for (group, row) in values.chunks_exact(treatments).cycle().take(GROUPS).enumerate() {
            let (whole, rest) = row.as_chunks();
            blocks.iter_mut().zip(whole).for_each(|(block, some)| block[group] = *some);
            blocks[whole.len()..].iter_mut().for_each(|block| block[group][..rest.len()].copy_from_slice(rest));
        }
        let mean = posterior.mean().unwrap_or_else(|| column_means(&values, count));
        Ok(Self { situation, values, blocks, count, treatments, mean, origin: posterior.origin() })
    }

    pub fn row(&self, number: usize) -> &[f32] {
        &self.values[number * self.treatments..][..self.treatments]
    }

    /// How often each allowed treatment has the highest sum over a group's samples.
    pub fn share_of_wins(&self, allowed: &[bool], draws: u32) -> Vec<f64> {
        let first = allowed.iter().position(|&allowed| allowed).unwrap_or_default();
        let (mut highest, mut winners) = ([f32::NEG_INFINITY; GROUPS], [first as u32; GROUPS]);
        for (index, (block, allowed)) in self.blocks.iter().zip(allowed.chunks(LANES)).enumerate() {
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

    pub fn intervals(&self) -> impl Iterator<Item = [f64; 2]> {
        let ends = self.blocks.iter().flat_map(|block| {
            let [low, high] = [1.0, -1.0].map(|sign| {
                vectorised(
                    #[inline(always)]
                    || lowest(&block[..self.count], sign),
                )[self.count / TAIL]
            });
            low.into_iter().zip(high)
        });
        ends.zip(&self.mean).map(|((low, high), &mean)| {
            [(self.origin + f64::from(low)).min(mean), (self.origin - f64::from(high)).max(mean)]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::{normal, sum_of_rows};

    struct Listed(Vec<f32>, usize);

    impl Draws for Listed {
        fn sample_count(&self) -> usize {
            self.1
        }

        fn advised_draws(&self) -> u32 {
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
            let situation = Situation { context: &[], day: None, allowed: &allowed };
            let samples = Samples::of(&posterior, &situation)?;
            let sorted_ends = (0..treatments).map(|treatment| {
                let mut column: Vec<f32> = (0..count).map(|number| samples.row(number)[treatment]).collect();
                column.sort_by(f32::total_cmp);
                [column[count / 20], column[count - 1 - count / 20]].map(f64::from)
            });
            assert!(samples.intervals().eq(sorted_ends));
            let mut shares = vec![0.0; treatments];
            for group in 0..GROUPS {
                let rows = members(draws).iter().map(|draw| samples.row(usize::from(draw[group]) % count));
                let sums = sum_of_rows(&rows.collect::<Vec<_>>().concat(), draws as usize);
                shares[situation.best(sums.into_iter().map(f64::from))] += 1.0 / GROUPS as f64;
            }
            assert_eq!(samples.share_of_wins(&allowed, draws), shares);
        }
        Ok(())
    }
}
