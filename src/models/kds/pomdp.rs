//! The POMDP: a few hidden states, which emit each factor of an observation independently.

use crate::error::Result;
use crate::numerics::{Arrays, add_scaled, dot, normalise, softmax};

pub struct Pomdp {
    pub states: usize,
    pub first: Vec<f64>,
    /// (treatments + 1, states, next states). The last is for a treatment that is not known.
    pub transitions: Vec<f64>,
    /// (symbols, states)
    pub log_emissions: Vec<f64>,
    /// (treatments + 1, states)
    pub rewards: Vec<f64>,
}

impl Pomdp {
    pub fn treatments(&self) -> usize {
        self.rewards.len() / self.states - 1
    }

    /// The rows of a treatment's transitions.
    pub fn moves(&self, treatment: usize) -> std::slice::ChunksExact<'_, f64> {
        self.transitions[treatment * self.states.pow(2)..][..self.states.pow(2)].chunks_exact(self.states)
    }

    /// The belief after a treatment, before anything is seen.
    pub fn moved(&self, belief: &[f64], treatment: usize) -> Vec<f64> {
        let mut next = vec![0.0; self.states];
        self.moves(treatment).zip(belief).for_each(|(row, &chance)| add_scaled(&mut next, chance, row));
        next
    }

    /// The log-likelihood of some symbols in each state.
    pub fn log_likelihoods(&self, symbols: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut sums = vec![0.0; self.states];
        symbols.for_each(|symbol| add_scaled(&mut sums, 1.0, &self.log_emissions[symbol * self.states..]));
        sums
    }

    /// The same, scaled to sum to one, and never quite zero.
    pub fn likelihoods(&self, symbols: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut likelihoods = self.log_likelihoods(symbols);
        softmax(&mut likelihoods);
        likelihoods.iter_mut().for_each(|likelihood| *likelihood += 1e-30);
        likelihoods
    }

    pub fn see(&self, belief: &mut [f64], symbols: impl Iterator<Item = usize>) {
        belief.iter_mut().zip(self.likelihoods(symbols)).for_each(|(chance, likelihood)| *chance *= likelihood);
        normalise(belief);
    }

    pub fn reward(&self, belief: &[f64], treatment: usize) -> f64 {
        dot(belief, &self.rewards[treatment * self.states..][..self.states])
    }

    /// Each treatment's value over `depth` visits, if the state became known after this one (QMDP: Littman,
    /// Cassandra and Kaelbling, 1995). Only allowed treatments are used at any depth.
    pub fn values(&self, belief: &[f64], allowed: &[bool], depth: usize, discount: f64) -> Vec<f64> {
        let backup = |treatment: usize, later: &[f64]| -> Vec<f64> {
            self.moves(treatment)
                .zip(&self.rewards[treatment * self.states..])
                .map(|(row, reward)| reward + discount * dot(row, later))
                .collect()
        };
        let mut later = vec![0.0; self.states];
        for _ in 1..depth {
            let backups =
                (0..allowed.len()).filter(|&treatment| allowed[treatment]).map(|treatment| backup(treatment, &later));
            later = backups
                .reduce(|best, next| best.iter().zip(next).map(|(best, next)| best.max(next)).collect())
                .unwrap_or_default();
        }
        (0..allowed.len()).map(|treatment| dot(belief, &backup(treatment, &later))).collect()
    }

    /// Chances are kept as logarithms, which survive half precision.
    pub fn save(&self, arrays: &mut Arrays) {
        let (states, logs) =
            (self.states, |probabilities: &[f64]| probabilities.iter().map(|chance| chance.ln()).collect::<Vec<_>>());
        arrays.insert_f64("pomdp.first", &[states], &logs(&self.first));
        arrays.insert_f64("pomdp.transitions", &[self.treatments() + 1, states, states], &logs(&self.transitions));
        arrays.insert_f64("pomdp.emissions", &[self.log_emissions.len() / states, states], &self.log_emissions);
        arrays.insert_f64("pomdp.rewards", &[self.treatments() + 1, states], &self.rewards);
    }

    pub fn load(arrays: &Arrays, states: usize, treatments: usize, symbols: usize) -> Result<Self> {
        let probabilities = |name, shape: &[usize]| -> Result<Vec<f64>> {
            let mut logs = arrays.get_f64(name, shape)?;
            logs.chunks_exact_mut(states).for_each(softmax);
            Ok(logs)
        };
        Ok(Self {
            states,
            first: probabilities("pomdp.first", &[states])?,
            transitions: probabilities("pomdp.transitions", &[treatments + 1, states, states])?,
            log_emissions: arrays.get_f64("pomdp.emissions", &[symbols, states])?,
            rewards: arrays.get_f64("pomdp.rewards", &[treatments + 1, states])?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Treatment 0 earns 1 and leaves a sick patient sick. Treatment 1 earns nothing and cures, which earns 5 a visit.
    fn palliate_or_cure() -> Pomdp {
        let (stay, cure) = ([1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0]);
        Pomdp {
            states: 2,
            first: vec![0.5, 0.5],
            transitions: [stay, cure, stay].concat(),
            log_emissions: [0.9, 0.3, 0.1, 0.7].map(f64::ln).into(),
            rewards: vec![1.0, 5.0, 0.0, 5.0, 0.0, 0.0],
        }
    }

    #[test]
    fn a_symbol_moves_the_belief_by_bayes_rule() {
        let mut belief = [0.5, 0.5];
        palliate_or_cure().see(&mut belief, [0].into_iter());
        assert!((belief[0] - 0.75).abs() < 1e-12);
    }

    #[test]
    fn looking_ahead_finds_the_cure_unless_it_is_excluded() {
        let values = |allowed: [bool; 2], depth| palliate_or_cure().values(&[1.0, 0.0], &allowed, depth, 0.5);
        assert_eq!(values([true, true], 1), [1.0, 0.0]);
        assert_eq!(values([true, true], 3), [2.25, 3.75]);
        assert_eq!(values([true, false], 3)[0], 1.75);
    }
}
