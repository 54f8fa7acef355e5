//! The switch: a perceptron that says how far to trust the POMDP over the kernel.

use candle_core::Tensor;
use rand::seq::IndexedRandom;

use super::kernel::Neighbours;
use crate::error::Result;
use crate::numerics::neural::{Adam, Dense, Layers, matrix, values};
use crate::numerics::{Arrays, Random, logistic};

const HIDDEN: usize = 50;
const QUANTILES: usize = 5;
const STEPS: usize = 600;

/// φ, which mixes the two models' predictions.
pub const OF_MODELS: [&str; 3] = ["switch.first", "switch.second", "switch.output"];
/// The gate of the mixture of experts, which picks between their policies.
pub const OF_POLICIES: [&str; 3] = ["gate.first", "gate.second", "gate.output"];

pub struct Switch([Dense; 3]);

/// The belief, the length of the history, and quantiles of the neighbours' distances.
pub fn inputs(belief: &[f64], visits: usize, neighbours: &Neighbours) -> Vec<f32> {
    let distances = &neighbours.distances;
    let quantile = |rank: usize| {
        distances
            .get(rank * distances.len().saturating_sub(1) / (QUANTILES - 1))
            .map_or(3.0, |distance| distance.ln_1p())
    };
    belief
        .iter()
        .map(|&chance| chance as f32)
        .chain([(visits as f32).ln_1p()])
        .chain((0..QUANTILES).map(quantile))
        .collect()
}

impl Switch {
    pub fn new(layers: &mut Layers, [first, second, output]: [&'static str; 3], states: usize) -> Result<Self> {
        Ok(Self([
            Dense::new(layers, first, states + 1 + QUANTILES, HIDDEN)?.then_relu(),
            Dense::new(layers, second, HIDDEN, HIDDEN)?.then_relu(),
            Dense::zero_initialised(layers, output, HIDDEN, 1)?,
        ]))
    }

    fn logits(&self, inputs: Tensor) -> Result<Tensor> {
        Dense::through(&self.0, &inputs)
    }

    /// The POMDP's share.
    pub fn share(&self, inputs: Vec<f32>) -> Result<f64> {
        let width = inputs.len();
        Ok(logistic(values(&self.logits(matrix(inputs, width)?)?)?[0].into()))
    }

    /// Equation 2 of the paper: the squared error from each example's target, with weight decay as the regulariser.
    pub fn train(
        names: [&'static str; 3],
        states: usize,
        examples: &[(Vec<f32>, f32)],
        random: &mut Random,
    ) -> Result<Arrays> {
        let mut made = Vec::new();
        let switch = Self::new(&mut Layers::Fresh { random, made: &mut made }, names, states)?;
        let mut adam = Adam::new(made, 0.0, 0.1);
        for step in 0..if examples.is_empty() { 0 } else { STEPS } {
            let batch: Vec<_> = examples.sample(random, 256).collect();
            let inputs = matrix(batch.iter().flat_map(|example| &example.0).copied().collect(), batch[0].0.len())?;
            let targets = matrix(batch.iter().map(|example| example.1).collect(), 1)?;
            adam.rate = 5e-3 * (1.0 - step as f32 / STEPS as f32);
            adam.minimise(&(candle_nn::ops::sigmoid(&switch.logits(inputs)?)? - targets)?.sqr()?.mean_all()?)?;
        }
        adam.snapshot()
    }
}
