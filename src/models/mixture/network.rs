//! A small recurrent network for what the linear terms miss: a bent prognosis, and effects that bend with context.
//!
//! It never reads past treatments, which would teach it the old doctors' habits. Its heads read only the present
//! visit and the subtype gate does not read it at all, so no outcome counts twice.

use candle_core::{DType, Device, Tensor};
use rand::seq::SliceRandom;

use super::gradient::Data;
use super::objective::Objective;
use super::search::Fold;
use super::weights::Weights;
use crate::error::Result;
use crate::models::examples::Examples;
use crate::models::inputs::{Inputs, soft_clip};
use crate::numerics::neural::{Adam, Dense, Gru, Layers, Packing, matrix, values};
use crate::numerics::{Arrays, Random};
use crate::progress::Progress;

const EMBEDDING: usize = 48;
pub const HIDDEN: usize = 16;
const VISITS_A_STEP: usize = 768;
const STEPS_A_CHECK: usize = 50;
const MOST_CHECKS: usize = 60;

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

    /// Writes these patients' offsets, and returns them as a tensor (rows, 2) with the visit of each row.
    fn run(&self, examples: &Examples, patients: &[usize], offsets: &mut [[f64; 2]]) -> Result<(Tensor, Vec<usize>)> {
        let mut histories: Vec<_> = patients.iter().map(|&patient| examples.visits(patient)).collect();
        histories.sort_by_key(|visits| std::cmp::Reverse(visits.len()));
        let packing = Packing::new(&histories.iter().map(|visits| visits.len()).collect::<Vec<_>>());
        let (mut rows, mut visits, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for (history, step) in packing.places() {
            let visit = histories[history].start + step;
            push_row(&mut rows, examples.row(visit), if step == 0 { None } else { examples.rewards[visit - 1] });
            columns.extend([examples.inputs.treatments() as u32 + 1, examples.treatments[visit] as u32]);
            visits.push(visit);
        }
        let hidden = Tensor::zeros((patients.len(), HIDDEN), DType::F32, &Device::Cpu)?;
        let output = self.forward(&matrix(rows, examples.inputs.width + 1)?, &hidden, &packing)?;
        let picked = output.heads.gather(&Tensor::from_vec(columns, (visits.len(), 2), &Device::Cpu)?, 1)?;
        let tensor = (picked + output.from_history.pad_with_zeros(1, 0, 1)?)?;
        for (&visit, pair) in visits.iter().zip(values(&tensor)?.as_chunks().0) {
            offsets[visit] = pair.map(f64::from);
        }
        Ok((tensor, visits))
    }

    pub fn write_offsets(&self, examples: &Examples, patients: &[usize], offsets: &mut [[f64; 2]]) -> Result<()> {
        patients.chunks(256).try_for_each(|patients| self.run(examples, patients, offsets).map(drop))
    }
}

/// Trains a network beside fixed `weights`, with early stopping. Returns its arrays and each held-out patient's loss.
pub fn train(
    examples: &Examples,
    weights: &Weights,
    fold: &Fold,
    random: &mut Random,
    progress: &Progress,
) -> Result<(Arrays, Vec<f64>)> {
    let mut made = Vec::new();
    let network = Network::new(&mut Layers::Fresh { random, made: &mut made }, &examples.inputs)?;
    let (mut adam, mut offsets) = (Adam::new(made, 6e-3, 0.05), vec![[0.0; 2]; examples.rewards.len()]);
    let held_losses = |offsets: &[[f64; 2]]| {
        Objective { data: Data { examples, offsets: Some(offsets) }, patients: &fold.held }.losses(weights)
    };
    let (mut best, mut best_losses, mut stale) = (adam.snapshot()?, held_losses(&offsets), 0);

    let batch = (VISITS_A_STEP * examples.cohort.patient_count() / examples.rewards.len()).clamp(1, fold.fitted.len());
    let (mut order, mut by_visit) = (fold.fitted.clone(), offsets.clone());
    let steps = STEPS_A_CHECK.min(4 * order.len() / batch).max(order.len() / batch / 4);
    for check in 0..MOST_CHECKS {
        progress.reach(check as f64 / MOST_CHECKS as f64)?;
        for _ in 0..steps {
            let patients = &*order.partial_shuffle(random, batch).0;
            let (tensor, visits) = network.run(examples, patients, &mut offsets)?;
            let grad_offsets =
                Objective { data: Data { examples, offsets: Some(&offsets) }, patients }.grad_offsets(weights);
            patients
                .iter()
                .flat_map(|&patient| examples.visits(patient))
                .zip(grad_offsets)
                .for_each(|(visit, by)| by_visit[visit] = by);
            // The filter has worked out the loss's derivative by the offsets; this sum has the same one.
            let slopes = visits.iter().flat_map(|&visit| by_visit[visit]).map(|slope| slope as f32).collect();
            adam.minimise(&(tensor * matrix(slopes, 2)?)?.mean_all()?)?;
        }
        network.write_offsets(examples, &fold.held, &mut offsets)?;
        let losses = held_losses(&offsets);
        if losses.iter().sum::<f64>() < best_losses.iter().sum::<f64>() - 0.5 {
            (best, best_losses, stale) = (adam.snapshot()?, losses, 0);
        } else {
            (stale, adam.rate) = (stale + 1, 0.6 * adam.rate);
        }
        if stale == 4 {
            break;
        }
    }
    Ok((best, best_losses))
}
