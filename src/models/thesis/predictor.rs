//! Algorithm 2 of the thesis: sample the encoder's posterior, and take the decoder's best treatment.

use std::collections::VecDeque;

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::network::{LatentPosterior, Network, Structure, encoder_width, push_encoder_row};
use crate::domain::{CohortSize, Schema, Visit};
use crate::error::Result;
use crate::models::family::{Family, Task, Trained};
use crate::models::inputs::{Inputs, Memory};
use crate::models::{
    Abilities, Decoding, Draws, Latent, Method, Posterior, Prediction, Predictor, Situation, Training,
};
use crate::numerics::neural::{Layers, Packing, matrix, values};
use crate::numerics::{Arrays, damaged, noise_table, normal_cdf};

/// Each is a pass through the decoder.
const SAMPLES: usize = 64;
/// How many earlier contexts whole-history decoding reads.
const DECODED_VISITS: usize = 99;

pub struct Thesis {
    inputs: Inputs,
    network: Network,
    /// (samples, K)
    noise: Vec<f32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State {
    memory: Memory,
    previous_treatment: Option<usize>,
    hidden: Vec<f32>,
    /// Kept only for whole-history decoding.
    contexts: VecDeque<Vec<f32>>,
}

/// The posterior at one visit, ready to be decoded.
struct Encoded<'a> {
    thesis: &'a Thesis,
    posterior: LatentPosterior,
    earlier_contexts: &'a VecDeque<Vec<f32>>,
    context: Vec<f32>,
}

impl Family for Thesis {
    const NAME: &str = "thesis";
    const EXPLORES: bool = true;
    type Structure = Structure;

    fn is_meant_by(training: &Training) -> bool {
        training.method == Method::SeqGsm && training.latent != Latent::Mixture
    }

    fn abilities(_: &Training) -> Abilities {
        Abilities { takes_teacher: true, is_slow: true, ..Abilities::default() }
    }

    fn reads(training: &Training, setting: &str) -> bool {
        matches!(setting, "latent" | "latent_size" | "width" | "kl_weight" | "max_epochs" | "decoding")
            || setting == "temperature" && training.latent == Latent::Discrete
    }

    fn memory(size: &CohortSize, training: &Training) -> usize {
        let (width, latent_size) = (training.width.unwrap_or(300), training.latent_size.unwrap_or(100));
        // The weights, their moments and gradients, and a batch's activations.
        size.visits * (8 * Inputs::new(&size.schema).width + 80) + width * (400 * width + 100 * latent_size)
    }

    fn train(task: &Task) -> Result<Trained<Structure>> {
        super::train::train(task)
    }

    fn load(schema: &Schema, structure: Structure, arrays: &Arrays) -> Result<Self> {
        let sizes_are_sound = [structure.width, structure.latent_size].iter().all(|size| (1..=10_000).contains(size));
        if !(sizes_are_sound && structure.temperature >= 0.01) {
            return Err(damaged("its structure is impossible"));
        }
        let inputs = Inputs::new(schema);
        let network = Network::new(&mut Layers::Saved(arrays), &inputs, structure)?;
        let mut noise = noise_table(SAMPLES, structure.latent_size);
        if structure.discrete {
            noise.iter_mut().for_each(|noise| *noise = -(-normal_cdf(f64::from(*noise)).ln()).ln() as f32);
        }
        Ok(Self { inputs, network, noise })
    }
}

impl Thesis {
    /// The encoder's state after a visit's context, and that context as the decoder reads it.
    fn read(&self, state: &State, context: &[f64], day: Option<f64>) -> Result<(Tensor, Vec<f32>)> {
        let (inputs, mut row) = (self.inputs.row(&state.memory, context, day), Vec::new());
        let before = state.previous_treatment.map(|treatment| (treatment, state.memory.reward));
        push_encoder_row(&mut row, &inputs, self.inputs.treatments(), before);
        let (context, hidden) =
            (row[..inputs.len()].to_vec(), matrix(state.hidden.clone(), self.network.structure.width)?);
        Ok((self.network.encode(&matrix(row, encoder_width(&self.inputs))?, &hidden, &Packing::new(&[1]))?, context))
    }

    fn encode<'a>(&'a self, state: &'a State, context: &[f64], day: Option<f64>) -> Result<Encoded<'a>> {
        let (hidden, context) = self.read(state, context, day)?;
        Ok(Encoded {
            thesis: self,
            posterior: self.network.posterior(&hidden)?,
            earlier_contexts: &state.contexts,
            context,
        })
    }
}

impl Draws for Encoded<'_> {
    fn sample_count(&self) -> usize {
        SAMPLES
    }

    fn advised_draws(&self) -> u32 {
        1
    }

    fn samples(&self, numbers: &[usize]) -> Result<Vec<f32>> {
        let (network, count, width) = (&self.thesis.network, numbers.len(), self.context.len());
        let size = network.structure.latent_size;
        let noise =
            numbers.iter().map(|number| &self.thesis.noise[number * size..][..size]).collect::<Vec<_>>().concat();
        let latents = self.posterior.sample(&matrix(noise, size)?)?;
        let steps = self.earlier_contexts.len() + 1;
        let contexts = self.earlier_contexts.iter().chain([&self.context]).flat_map(|context| context.repeat(count));
        let contexts = matrix(contexts.collect(), width)?;
        let (_, states) = network.decode(&latents, &contexts, &Packing { sizes: vec![count; steps] })?;
        let last = |rows: &Tensor| rows.narrow(0, (steps - 1) * count, count);
        Ok(values(&network.rewards(&last(&states)?, &last(&contexts)?)?)?)
    }
}

impl Predictor for Thesis {
    type State = State;

    fn start(&self) -> State {
        let hidden = vec![0.0; self.network.structure.width];
        State { memory: self.inputs.start(), previous_treatment: None, hidden, contexts: VecDeque::new() }
    }

    fn observe(&self, state: &mut State, visit: Visit) -> Result<()> {
        let (hidden, context) = self.read(state, visit.context, visit.day)?;
        state.hidden = values(&hidden)?;
        state.previous_treatment = Some(visit.treatment.unwrap_or(self.inputs.treatments()));
        self.inputs.remember(&mut state.memory, visit);
        if self.network.structure.decoding == Decoding::WholeHistory {
            state.contexts.push_back(context);
            state.contexts.drain(..state.contexts.len().saturating_sub(DECODED_VISITS));
        }
        Ok(())
    }

    fn predict<'a>(&'a self, state: &'a State, situation: &Situation) -> Result<Prediction<'a>> {
        let encoded = self.encode(state, situation.context, situation.day)?;
        let numbers = |tensor: &Tensor| values(tensor).map(|values| Some(values.into_iter().map(f64::from).collect()));
        let (subtypes, latent) = match &encoded.posterior {
            LatentPosterior::Discrete { log_probabilities, .. } => (numbers(&log_probabilities.exp()?)?, None),
            LatentPosterior::Continuous { mean, .. } => (None, numbers(mean)?),
        };
        // The latent's spread follows the KL weight and says nothing of the decoder's error, so it makes no interval.
        let posterior = Posterior { is_calibrated: false, subtypes, latent, ..Posterior::new(encoded, &self.inputs) };
        Ok(Prediction::Posterior(posterior))
    }

    /// From a few samples and one step of the decoder.
    fn worths(&self, state: &State, context: &[f64]) -> Result<Option<Vec<f64>>> {
        const FEW: [usize; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
        let no_contexts = VecDeque::new();
        let encoded = Encoded { earlier_contexts: &no_contexts, ..self.encode(state, context, None)? };
        let sums = encoded.sum_of_samples(&FEW)?;
        Ok(Some(self.inputs.worths(sums.into_iter().map(|sum| f64::from(sum) / FEW.len() as f64))))
    }
}
