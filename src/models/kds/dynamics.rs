//! Predicting the next visit: from the POMDP with chance φ, and otherwise from a neighbour.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::history::{History, Summariser};
use super::kernel::{Kernel, NEIGHBOURS, Neighbours};
use super::pomdp::Pomdp;
use super::switch::{self, Switch};
use super::symbols::{Alphabet, Motion};
use super::value::{Appraisal, Value};
use crate::error::Result;
use crate::numerics::neural::{matrix, values};
use crate::numerics::{Random, pick};

/// Fewer neighbours than this say too little, and too much about each of them.
const LEAST_NEIGHBOURS: usize = 5;

/// A patient, real or imagined.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Node {
    pub history: History,
    pub belief: Vec<f64>,
}

/// The POMDP, and what it needs to follow a patient.
pub struct Tracker {
    pub summariser: Summariser,
    pub alphabet: Alphabet,
    pub pomdp: Pomdp,
}

/// All that is learned besides the POMDP.
pub struct Memory {
    pub value: Value,
    pub kernel: Kernel,
    pub switch: Switch,
    /// A patient whose nearest neighbour is further than this is in new territory, where only the POMDP counts.
    pub reach: f32,
}

/// What is expected of one treatment at one node.
pub struct Transition<'a> {
    pub treatment: usize,
    pub phi: f64,
    pub neighbours: Option<Neighbours<'a>>,
}

impl Tracker {
    pub fn start(&self) -> Node {
        Node { history: self.summariser.start(), belief: self.pomdp.first.clone() }
    }

    /// The node at a visit with this context.
    pub fn arrived(&self, node: &Node, context: &[f64]) -> Node {
        let mut node = node.clone();
        self.summariser.see(&mut node.history, context);
        self.update_belief(&mut node);
        node
    }

    fn update_belief(&self, Node { history, belief }: &mut Node) {
        self.pomdp.see(belief, self.alphabet.symbols(&history.known, history.reward));
    }

    pub fn treat(&self, node: &mut Node, treatment: Option<usize>, reward: Option<f64>) {
        node.belief = self.pomdp.moved(&node.belief, treatment.unwrap_or(self.pomdp.treatments()));
        self.summariser.treat(&mut node.history, treatment, reward);
    }

    /// The two models' rewards, weighted by φ.
    pub fn expected_reward(&self, node: &Node, Transition { treatment, phi, neighbours }: &Transition) -> f64 {
        let of_kernel = neighbours.as_ref().map_or(0.0, |neighbours| neighbours.mean(|case| case.reward));
        phi * self.pomdp.reward(&node.belief, *treatment) + (1.0 - phi) * of_kernel
    }

    /// A next visit, from the POMDP if φ exceeds `epsilon`.
    pub fn sample(&self, node: &Node, prediction: &Transition, epsilon: f64, random: &mut Random) -> Node {
        let (factors, uniform, mut next) = (&self.alphabet.factors, random.random(), node.clone());
        self.treat(&mut next, Some(prediction.treatment), None);
        let mut values = match prediction.neighbours.as_ref().filter(|_| prediction.phi <= epsilon) {
            Some(neighbours) => {
                let case = neighbours.cases[pick(&neighbours.weights, uniform)];
                [case.applied_to(&node.history.known, factors), vec![case.reward]].concat()
            }
            None => {
                let (state, states) = (pick(&next.belief, uniform), self.pomdp.states);
                let emit = |(factor, bounds): (&super::symbols::Factor, &[usize])| {
                    if factor.hidden || factor.motion == Motion::Fixed || factor.centres.is_empty() {
                        return f64::NAN;
                    }
                    let probabilities: Vec<f64> = (bounds[0]..bounds[1])
                        .map(|symbol| self.pomdp.log_emissions[symbol * states + state].exp())
                        .collect();
                    factor.centres[pick(&probabilities, random.random())]
                };
                factors.iter().zip(self.alphabet.starts.windows(2)).map(emit).collect()
            }
        };
        let reward = values.pop().filter(|reward| !reward.is_nan());
        next.history.reward = Some(reward.unwrap_or_else(|| self.pomdp.reward(&node.belief, prediction.treatment)));
        next.history.see(values);
        self.update_belief(&mut next);
        next
    }

    /// The log-likelihoods of the next visit's moving features under the POMDP and under the kernel.
    pub fn log_likelihoods(&self, node: &Node, treatment: usize, neighbours: &Neighbours, next: &[f64]) -> [f64; 2] {
        let (factors, moved) = (&self.alphabet.factors, self.pomdp.moved(&node.belief, treatment));
        let moving =
            (0..next.len()).filter(|&feature| factors[feature].motion != Motion::Fixed && !factors[feature].hidden);
        let seen: Vec<(usize, usize)> =
            moving.filter_map(|feature| Some((feature, factors[feature].bin(next[feature])?))).collect();
        let by_state =
            self.pomdp.log_likelihoods(seen.iter().map(|(feature, bin)| self.alphabet.starts[*feature] + bin));
        let of_pomdp = log_mean(&moved, &by_state);
        // Each neighbour foretells one bin of each feature. It is taken to be right nine times in ten where a
        // feature drifts and nearly always where it jumps, and to spread the rest evenly.
        let of_case = |case: &&super::kernel::Case| -> f64 {
            let foretold = case.applied_to(&node.history.known, factors);
            let of_feature = |&(feature, bin): &(usize, usize)| {
                let (factor, bins) = (&factors[feature], factors[feature].centres.len() as f64);
                let penalty = if factor.motion == Motion::Jumps { 0.01 } else { 0.1 };
                factor
                    .bin(foretold[feature])
                    .map_or(1.0 / bins, |foretold| penalty / bins + (1.0 - penalty) * f64::from(foretold == bin))
            };
            seen.iter().map(of_feature).map(f64::ln).sum()
        };
        [of_pomdp, log_mean(&neighbours.weights, &neighbours.cases.iter().map(of_case).collect::<Vec<_>>())]
    }
}

/// ln Σ weight · e^log
pub fn log_mean(weights: &[f64], logs: &[f64]) -> f64 {
    let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    top + (weights.iter().zip(logs).map(|(weight, log)| weight * (log - top).exp()).sum::<f64>() + 1e-300).ln()
}

impl Tracker {
    fn summary(&self, node: &Node) -> Vec<f32> {
        let mut summary = Vec::with_capacity(self.summariser.width);
        self.summariser.push(&mut summary, &node.history);
        summary
    }

    pub fn appraise(&self, value: &Value, node: &Node) -> Result<Appraisal> {
        Ok(value.appraise(self.summary(node), self.summariser.width)?.remove(0))
    }

    pub fn embed(&self, value: &Value, node: &Node) -> Result<Vec<f32>> {
        Ok(values(&value.embed(&matrix(self.summary(node), self.summariser.width)?)?)?)
    }
}

/// The neighbours who took a treatment, if there are enough.
pub fn neighbours<'a>(
    kernel: &'a Kernel,
    embedding: &[f32],
    treatment: usize,
    apart: Option<usize>,
) -> Option<Neighbours<'a>> {
    Some(kernel.nearest(embedding, kernel.who_took(treatment), NEIGHBOURS, apart))
        .filter(|found| found.cases.len() >= LEAST_NEIGHBOURS)
}

impl Memory {
    pub fn predict(
        &self,
        node: &Node,
        embedding: &[f32],
        treatment: usize,
        apart: Option<usize>,
    ) -> Result<Transition<'_>> {
        let neighbours = neighbours(&self.kernel, embedding, treatment, apart);
        let phi = match neighbours.as_ref().filter(|neighbours| neighbours.distances[0] <= self.reach) {
            Some(neighbours) => self.switch.share(switch::inputs(&node.belief, node.history.visits, neighbours))?,
            None => 1.0,
        };
        Ok(Transition { treatment, phi, neighbours })
    }
}
