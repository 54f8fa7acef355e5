//! Information-directed sampling (Russo and Van Roy): the mix of two treatments with the least
//! regret³ / information, where a treatment's information is Var(E[its reward | which is best]).

use super::rule::Rule;
use crate::decision::samples::Samples;
use crate::numerics::column_means;

pub struct Information;

impl Rule for Information {
    fn probabilities(&self, samples: &Samples, _: u32) -> Vec<f64> {
        let (count, mean) = (samples.count as f64, column_means(&samples.values, samples.count));
        let mut winners: Vec<(usize, usize)> = (0..samples.count)
            .map(|number| (samples.situation.best(samples.row(number).iter().map(|&v| f64::from(v))), number))
            .collect();
        winners.sort_unstable();
        let (mut best_reward, mut information) = (0.0, vec![1e-12; samples.treatments]);
        for wins in winners.chunk_by(|a, b| a.0 == b.0) {
            let share = wins.len() as f64 / count;
            for (treatment, information) in information.iter_mut().enumerate() {
                let given =
                    wins.iter().map(|win| f64::from(samples.row(win.1)[treatment])).sum::<f64>() / wins.len() as f64;
                *information += share * (given - mean[treatment]).powi(2);
                best_reward += if treatment == wins[0].0 { share * given } else { 0.0 };
            }
        }
        let regret: Vec<f64> = mean.iter().map(|mean| (best_reward - mean).max(0.0)).collect();
        let allowed = || (0..samples.treatments).filter(|&treatment| samples.situation.allowed[treatment]);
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
        let mut probabilities = vec![0.0; samples.treatments];
        probabilities[a] += 1.0 - share;
        probabilities[b] += share;
        probabilities
    }
}
