//! Stretches of histories as tensors, and the thesis's loss on them.

use std::ops::Range;

use candle_core::{Device, Tensor};
use rand::RngExt;

use super::network::{Network, encoder_width, push_encoder_row};
use crate::error::Result;
use crate::models::examples::Examples;
use crate::models::inputs::soft_clip;
use crate::numerics::neural::{Packing, matrix};
use crate::numerics::{Random, normal};

/// How much more a student heeds the differences between treatments than their common level.
const CONTRAST_WEIGHT: f64 = 20.0;

pub struct Batch {
    packing: Packing,
    /// The visit of each packed row.
    visits: Vec<usize>,
    encoder_rows: Tensor,
    contexts: Tensor,
    /// (rows, treatments): 1 at the treatment given, where its outcome is known.
    seen: Tensor,
    /// (rows, treatments): the reward there.
    rewards: Tensor,
}

impl Batch {
    pub fn new(examples: &Examples, mut stretches: Vec<Range<usize>>) -> Result<Self> {
        stretches.sort_by_key(|stretch| std::cmp::Reverse(stretch.len()));
        let packing = Packing::new(&stretches.iter().map(Range::len).collect::<Vec<_>>());
        let (inputs, treatments) = (&examples.inputs, examples.inputs.treatments());
        let (mut visits, mut encoder_rows, mut contexts, mut seen, mut rewards) =
            (vec![], vec![], vec![], vec![], vec![]);
        for (stretch, step) in packing.places() {
            let visit = stretches[stretch].start + step;
            let before = (step > 0).then(|| (examples.treatments[visit - 1], examples.rewards[visit - 1]));
            push_encoder_row(&mut encoder_rows, examples.row(visit), treatments, before);
            contexts.extend(examples.row(visit).iter().map(|&input| input as f32));
            for treatment in 0..treatments {
                let reward = examples.rewards[visit].filter(|_| examples.treatments[visit] == treatment);
                seen.push(f32::from(reward.is_some()));
                rewards.push(reward.map_or(0.0, soft_clip) as f32);
            }
            visits.push(visit);
        }
        Ok(Self {
            packing,
            visits,
            encoder_rows: matrix(encoder_rows, encoder_width(inputs))?,
            contexts: matrix(contexts, inputs.width)?,
            seen: matrix(seen, treatments)?,
            rewards: matrix(rewards, treatments)?,
        })
    }

    /// The summed squared error, and the summed KL divergence. `lessons` are a teacher's rewards: (visits, treatments).
    pub fn losses(
        &self,
        network: &Network,
        teacher_rewards: Option<&[f32]>,
        random: &mut Random,
    ) -> Result<(Tensor, Tensor)> {
        let (sequences, size, last_rows) =
            (self.packing.sizes[0], network.structure.latent_size, self.packing.last_rows()?);
        let states = network.encode(&self.encoder_rows, &network.blank_state(sequences)?, &self.packing)?;
        let posterior = network.posterior(&states.index_select(&last_rows, 0)?)?;
        let noise = (0..sequences * size).map(|_| match network.structure.discrete {
            true => -(-random.random_range(1e-10_f32..1.0).ln()).ln(),
            false => normal(random) as f32,
        });
        let latents = posterior.sample(&matrix(noise.collect(), size)?)?;
        let error = match teacher_rewards {
            None => self.reconstruction_error(network, &latents)?,
            Some(teacher_rewards) => self.imitation_error(network, &latents, &last_rows, teacher_rewards)?,
        };
        Ok((error, posterior.divergence()?))
    }

    /// L_x + L_y. Each context is predicted from the state before the decoder reads it.
    fn reconstruction_error(&self, network: &Network, latents: &Tensor) -> Result<Tensor> {
        let (first, states) = network.decode(latents, &self.contexts, &self.packing)?;
        let outcomes = ((network.rewards(&states, &self.contexts)? - &self.rewards)? * &self.seen)?.sqr()?.sum_all()?;
        let (Some(at_first), Some(later)) = (network.next_contexts(&first)?, network.next_contexts(&states)?) else {
            return Ok(outcomes);
        };
        let (mut rows_before, mut start): (Vec<u32>, u32) =
            ((0..self.packing.sizes[0] as u32).collect(), self.packing.sizes[0] as u32);
        for pair in self.packing.sizes.windows(2) {
            rows_before.extend(start..start + pair[1] as u32);
            start += pair[0] as u32;
        }
        let predicted =
            Tensor::cat(&[at_first, later], 0)?.index_select(&Tensor::new(rows_before, &Device::Cpu)?, 0)?;
        Ok((outcomes + (predicted - &self.contexts)?.sqr()?.sum_all()?)?)
    }

    /// Distillation (Hinton et al., 2015): one step of decoding at each stretch's last visit, against the teacher's.
    fn imitation_error(
        &self,
        network: &Network,
        latents: &Tensor,
        last_rows: &Tensor,
        teacher_rewards: &[f32],
    ) -> Result<Tensor> {
        let (treatments, contexts) = (self.seen.dim(1)?, self.contexts.index_select(last_rows, 0)?);
        let teacher_row = |row: u32| &teacher_rewards[self.visits[row as usize] * treatments..][..treatments];
        let taught = matrix(last_rows.to_vec1()?.into_iter().flat_map(teacher_row).copied().collect(), treatments)?;
        let (_, states) = network.decode(latents, &contexts, &Packing { sizes: vec![self.packing.sizes[0]] })?;
        let errors = (network.rewards(&states, &contexts)? - taught)?;
        let level = errors.mean_keepdim(1)?;
        Ok(((errors.broadcast_sub(&level)?.sqr()?.sum_all()? * CONTRAST_WEIGHT)? + level.sqr()?.sum_all()?)?)
    }
}
