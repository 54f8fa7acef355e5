//! The small recurrent network that a mixture of checkpoint format 1 may hold, beside its linear terms.

use candle_core::Tensor;

use crate::error::Result;
use crate::models::inputs::{Inputs, soft_clip};
use crate::numerics::neural::{Dense, Gru, Layers, Packing};

const EMBEDDING: usize = 48;
pub const HIDDEN: usize = 16;

pub struct Network {
    embed: Dense,
    gru: Gru,
    from_history: Dense,
    /// One for each treatment, one for `other`, and last the prognosis.
    heads: Dense,
}

/// What the network adds at some visits.
pub struct Output {
    /// (visits, treatments + 2), as `Network::heads`.
    pub heads: Tensor,
    /// (visits, 1), a further part of the prognosis.
    pub from_history: Tensor,
    pub hidden: Tensor,
}

/// The visit's inputs, with the previous reward in place of the leading 1.
pub fn push_row(rows: &mut Vec<f32>, inputs: &[f64], previous_reward: Option<f64>) {
    rows.extend([previous_reward.map_or(0.0, soft_clip) as f32, f32::from(previous_reward.is_none())]);
    rows.extend(inputs[1..].iter().map(|&input| input as f32));
}

impl Network {
    pub fn new(layers: &mut Layers, inputs: &Inputs) -> Result<Self> {
        Ok(Self {
            embed: Dense::new(layers, "network.embed", inputs.width + 1, EMBEDDING)?.then_relu(),
            gru: Gru::new(layers, ["network.gru.input", "network.gru.state"], EMBEDDING, HIDDEN)?,
            from_history: Dense::zero_initialised(layers, "network.from_history", HIDDEN, 1)?,
            heads: Dense::zero_initialised(layers, "network.heads", EMBEDDING, inputs.treatments() + 2)?,
        })
    }

    pub fn forward(&self, rows: &Tensor, hidden: &Tensor, packing: &Packing) -> Result<Output> {
        let embedded = self.embed.forward(rows)?;
        let hidden = self.gru.forward(&embedded, hidden, packing)?;
        Ok(Output { heads: self.heads.forward(&embedded)?, from_history: self.from_history.forward(&hidden)?, hidden })
    }
}
