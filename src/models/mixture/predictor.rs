//! A trained mixture as a predictor.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::filter::{COURSE, FIRST_TRIED, Filter, FilterInput, FilterStep, LEVEL};
use super::network::{self, Network};
use super::nonlinear::Nonlinear;
use super::overlap::Overlap;
use super::structure::Structure;
use super::uncertainty::Uncertainty;
use super::weights::{Dynamics, Layout, SCALARS, Weights};
use crate::domain::survival::FollowUp;
use crate::domain::{CohortSize, Schema, Visit};
use crate::error::Result;
use crate::models::covariates::{Moment, Past};
use crate::models::family::{Family, Task, Trained};
use crate::models::gaussians::{Gaussians, SAMPLES, packed};
use crate::models::inputs::{Inputs, Knot, Memory};
use crate::models::{Abilities, Draws, Future, Latent, Method, Plan, Prediction, Predictor, Situation, Training};
use crate::numerics::neural::{Layers, Packing, matrix, values};
use crate::numerics::{Arrays, damaged, dot, noise_table};

/// What an extrapolated treatment's own uncertainty gains, in standard deviations of the outcome or in probits.
const EXTRAPOLATION_SD: f64 = 0.7;
/// In standard deviations of the outcome.
const LEAST_NEWS: f64 = 0.2;

pub struct Mixture {
    inputs: Inputs,
    unclipped: Inputs,
    pub(super) weights: Weights,
    pub(super) dynamics: Dynamics,
    uncertainty: Uncertainty,
    network: Option<Network>,
    nonlinear: Option<Nonlinear>,
    overlap: Option<Overlap>,
    chance: f64,
    signal: f64,
    noise: Vec<f32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State {
    memory: Memory,
    past: Past,
    pub(super) filter: Filter,
    hidden: Vec<f32>,
}

impl State {
    fn at<'a>(&'a self, context: &'a [f64], day: Option<f64>) -> Moment<'a> {
        Moment { memory: &self.memory, past: &self.past, context, day }
    }
}

/// What the network adds at one visit.
#[derive(Default)]
struct Addition {
    prognosis: f64,
    effects: Vec<f32>,
    hidden: Vec<f32>,
}

impl Addition {
    fn effect(&self, treatment: usize) -> f64 {
        self.effects.get(treatment).map_or(0.0, |&effect| f64::from(effect))
    }
}

thread_local! {
    /// Only training reads a step's intermediate values. One buffer a thread saves allocating them for each visit.
    static STEP: RefCell<FilterStep> = RefCell::default();
}

impl Family for Mixture {
    const NAME: &str = "mixture";
    const EXPLORES: bool = true;
    type Structure = Structure;

    fn is_meant_by(training: &Training) -> bool {
        training.method == Method::SeqGsm && training.latent == Latent::Mixture
    }

    fn abilities(_: &Training) -> Abilities {
        Abilities { takes_times: true, takes_secondary: true, ..Abilities::default() }
    }

    fn memory(size: &CohortSize, _: &Training) -> usize {
        // The inputs, and the response surface's covariates in double and in single precision.
        let (width, treatments) = (Inputs::new(&size.schema).width, size.schema.treatments.len());
        size.visits * (8 * width + 12 * (width + width.min(32) + 2 * treatments.min(32)) + 300)
    }

    fn train(task: &Task) -> Result<Trained<Structure>> {
        super::train::train(task)
    }

    fn load(schema: &Schema, structure: Structure, arrays: &Arrays) -> Result<Self> {
        let Structure { shape, knots, has_network, nonlinear, overlap, bounds, chance, signal } = structure;
        let unclipped = Inputs::new(schema).unclipped();
        let is_possible = |knot: &Knot| knot.input < unclipped.width && knot.at.abs() + knot.mean.abs() < 100.0;
        if knots.len() > unclipped.width * 2 || !knots.iter().all(is_possible) {
            return Err(damaged("its knots are impossible"));
        }
        let inputs = Inputs::new(schema).within(bounds).with_knots(knots);
        let chance = chance.unwrap_or(f64::INFINITY);
        let modifiers_exist =
            shape.modifiers.len() < inputs.width && shape.modifiers.iter().all(|&input| input < inputs.width);
        let is_sound = signal >= 0.0 && chance > 0.0 && overlap.iter().all(|overlap| overlap.suits(&unclipped));
        if !(modifiers_exist && (1..=64).contains(&shape.subtypes) && is_sound) {
            return Err(damaged("its structure is impossible"));
        }
        let values = arrays.get_f64("weights", &[Layout::new(&shape, inputs.width, inputs.treatments()).size()])?;
        if values[..SCALARS].iter().any(|scalar| scalar.abs() > 30.0) {
            return Err(damaged("its dynamics are impossible"));
        }
        let weights = Weights { values, ..Weights::new(shape, inputs.width, inputs.treatments(), inputs.likelihood()) };
        let (uncertainty, mut dynamics) = (Uncertainty::load(&weights, arrays)?, weights.dynamics());
        // What training left unknown about a treatment, a patient's own outcomes can still teach.
        dynamics.own.iter_mut().zip(&uncertainty.effects).for_each(|(own, unknown)| *own += unknown);
        let network = has_network.then(|| Network::new(&mut Layers::Saved(arrays), &inputs)).transpose()?;
        let noise = noise_table(SAMPLES, inputs.treatments() + 1);
        let nonlinear = nonlinear.map(|header| Nonlinear::load(&unclipped, header, arrays)).transpose()?;
        Ok(Self {
            inputs,
            unclipped,
            weights,
            dynamics,
            uncertainty,
            network,
            nonlinear,
            overlap,
            chance,
            signal,
            noise,
        })
    }
}

impl Mixture {
    /// Exploring pays only if the visits to come can teach enough, and a patient has about as many to come as they
    /// have had. So the draws fall, and exploration grows, with the signal of one outcome times the visits so far.
    fn draws(&self, visits: usize) -> u32 {
        let learnable = self.signal * (visits + 3) as f64;
        (16.0 / learnable.powi(2)).clamp(4.0, 64.0) as u32
    }

    fn addition(&self, state: &State, inputs: &[f64]) -> Result<Addition> {
        let Some(network) = &self.network else { return Ok(Addition::default()) };
        let mut row = Vec::new();
        network::push_row(&mut row, inputs, state.memory.reward);
        let hidden = matrix(state.hidden.clone(), network::HIDDEN)?;
        let output = network.forward(&matrix(row, inputs.len() + 1)?, &hidden, &Packing::new(&[1]))?;
        let mut effects = values(&output.heads)?;
        let prognosis = effects.pop().expect("the last head is the prognosis") + values(&output.from_history)?[0];
        Ok(Addition { prognosis: prognosis.into(), effects, hidden: values(&output.hidden)? })
    }

    /// A visit's outcome on the scale of expected ones. A censored time counts as the mean that this patient's own
    /// prediction gives it, so it moves nothing on average, and as missing where it adds next to nothing to that.
    fn completed(&self, state: &State, visit: Visit) -> Result<Option<f64>> {
        let outcome = &self.inputs.schema().outcome;
        let is_open = |recorded: &f64| outcome.time().is_some_and(|time| time.is_open(FollowUp::of(*recorded)));
        let Some((censored, treatment)) = visit.outcome.filter(is_open).zip(visit.treatment) else {
            return Ok(visit.outcome.map(|recorded| outcome.completed(recorded, None)));
        };
        let means = self.posterior(state, visit.context, visit.day)?.mean().expect("Gaussians know their mean");
        let expected = self.inputs.outcome(means[treatment]);
        let completed = outcome.completed(censored, Some(expected));
        Ok((completed - expected > LEAST_NEWS * self.inputs.outcome_unit()).then_some(completed))
    }

    /// The reward that the filter learns from, if any, and what a response surface adds to its prognosis.
    fn to_filter(&self, state: &State, visit: Visit) -> Option<(f64, f64)> {
        let reward = self.inputs.reward(visit.outcome?);
        let Some(nonlinear) = &self.nonlinear else { return Some((reward, 0.0)) };
        let treatment = visit.treatment.filter(|_| self.weights.shape.repeats)?;
        Some(nonlinear.departure(&self.unclipped, state.at(visit.context, visit.day), treatment).to_filter(reward))
    }

    /// The decoder: each treatment's expected reward as a function of the latent, and so its posterior.
    pub(super) fn posterior(&self, state: &State, context: &[f64], day: Option<f64>) -> Result<Gaussians<'_>> {
        let (Self { weights, dynamics, uncertainty, .. }, filter) = (self, &state.filter);
        let (subtypes, treatments) = (weights.shape.subtypes, weights.treatments);
        let inputs = self.inputs.row(&state.memory, context, day);
        let addition = self.addition(state, &inputs)?;
        let (push, drift) = filter.push_on_course(weights, dynamics, &inputs);
        let prognosis = dot(&weights.values[weights.layout.direct.clone()], &inputs) + push + addition.prognosis;

        let (mut means, mut apart) = (vec![0.0; subtypes * treatments], Vec::with_capacity(treatments));
        for treatment in 0..treatments {
            let slot = filter.tried.iter().position(|&tried| tried == treatment).map(|index| FIRST_TRIED + index);
            let shared = prognosis + weights.effect(treatment, &inputs) + addition.effect(treatment);
            let levels = &weights.values[weights.layout.levels.clone()];
            for (subtype, (response, level)) in
                weights.values[weights.responses_to(treatment)].iter().zip(levels).enumerate()
            {
                let own = |slot: usize| filter.means[slot * subtypes + subtype];
                means[subtype * treatments + treatment] =
                    shared + response + level + own(COURSE) + own(LEVEL) + slot.map_or(0.0, own);
            }
            let untried = if slot.is_none() { dynamics.own[treatment] } else { 0.0 };
            apart.push(untried + uncertainty.of_heads(treatment, &weights.shape.modifiers, &inputs));
        }

        // Course and level move every treatment alike, so they merge into the common shift.
        let known = || (FIRST_TRIED..).zip(filter.tried.iter().copied()).filter(|&(_, tried)| tried < treatments);
        let with_common = |slot| filter.covariance[packed(slot, COURSE)] + filter.covariance[packed(slot, LEVEL)];
        let pushing = if filter.visits == 0 { &weights.layout.start } else { &weights.layout.drive };
        let weight =
            |input: usize| weights.values[weights.layout.direct.start + input] + weights.values[pushing.start + input];
        let unknown = self.inputs.unknown(&state.memory, context);
        let unmeasured: f64 = unknown.iter().map(|&(input, variance)| weight(input).powi(2) * variance).sum();
        let mut covariance = Vec::with_capacity(filter.covariance.len());
        let chance = self.chance.min(dynamics.noise + drift);
        let hidden_course = dynamics.noise + drift - chance;
        covariance.push(
            unmeasured
                + hidden_course
                + with_common(COURSE)
                + with_common(LEVEL)
                + uncertainty.of_prognosis(filter.visits == 0, &inputs),
        );
        for (row, (slot, _)) in known().enumerate() {
            covariance.push(with_common(slot));
            covariance.extend(known().take(row + 1).map(|(other, _)| filter.covariance[packed(slot, other)]));
        }
        let probabilities = STEP.with_borrow_mut(|step| {
            filter.weigh_subtypes(weights, &inputs, step);
            step.before.clone()
        });
        let mut posterior = Gaussians {
            weights: probabilities,
            means,
            tried: known().map(|(_, tried)| tried).collect(),
            covariance,
            apart,
            link: (!weights.likelihood.is_additive()).then_some((weights.likelihood, chance)),
            noise: &self.noise,
            draws: self.draws(filter.visits),
            origin: 0.0,
            extrapolated: Vec::new(),
        };
        let (unclipped, moment) = (&self.unclipped, state.at(context, day));
        let spread = self.nonlinear.as_ref().map_or(1.0, |surface| surface.add_to(&mut posterior, unclipped, moment));
        if let Some(overlap) = &self.overlap {
            posterior.extrapolated = overlap.extrapolated(unclipped, moment);
            for (apart, _) in posterior.apart.iter_mut().zip(&posterior.extrapolated).filter(|(_, is)| **is) {
                *apart += (EXTRAPOLATION_SD * spread).powi(2);
            }
        }
        Ok(posterior)
    }
}

impl Predictor for Mixture {
    type State = State;

    fn start(&self) -> State {
        let mut filter = Filter::default();
        filter.restart(&self.weights, &self.dynamics);
        let hidden = vec![0.0; if self.network.is_some() { network::HIDDEN } else { 0 }];
        State { memory: self.inputs.start(), past: Past::default(), filter, hidden }
    }

    fn observe(&self, state: &mut State, visit: Visit) -> Result<()> {
        let visit = Visit { outcome: self.completed(state, visit)?, ..visit };
        let inputs = self.inputs.row(&state.memory, visit.context, visit.day);
        let (addition, treatment) =
            (self.addition(state, &inputs)?, visit.treatment.unwrap_or(self.weights.treatments));
        let (reward, prognosis) = self.to_filter(state, visit).unzip();
        self.inputs.remember(&mut state.memory, visit);
        // The surface recalls all that the overlap does.
        let reader =
            self.nonlinear.as_ref().map(|it| &it.covariates).or(self.overlap.as_ref().map(|it| &it.covariates));
        reader.inspect(|covariates| covariates.remember(&mut state.past, visit));
        let offsets = [addition.prognosis + prognosis.unwrap_or(0.0), addition.effect(treatment)];
        let input = FilterInput { inputs: &inputs, treatment, reward, offsets };
        STEP.with_borrow_mut(|step| state.filter.step(&self.weights, &self.dynamics, input, step));
        state.hidden = addition.hidden;
        Ok(())
    }

    fn predict<'a>(&'a self, state: &'a State, situation: &Situation) -> Result<Prediction<'a>> {
        Ok(self.posterior(state, situation.context, situation.day)?.of_subtypes(&self.inputs))
    }

    fn worths(&self, state: &State, context: &[f64]) -> Result<Option<Vec<f64>>> {
        Ok(self.posterior(state, context, None)?.mean().map(|rewards| self.inputs.worths(rewards)))
    }

    /// Each outcome is drawn from the posterior and then observed.
    fn forecast(&self, state: &State, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>> {
        // The first columns are those that the posterior's own samples use.
        let columns = self.weights.treatments + 1 + plan.treatments.len();
        let noise = noise_table(SAMPLES, columns);
        let future = |number: usize| {
            plan.follow(self, state, context, day, |step, state, context, day| {
                // Another sample at each step, with mirrored pairs kept together so that their mean is nearly exact.
                let sample = (number / 2 * (1 + 38 * step) + 29 * step) % (SAMPLES / 2) * 2 + number % 2;
                let posterior = self.posterior(state, context, day)?;
                let expected = posterior.origin + f64::from(posterior.samples(&[sample])?[plan.treatments[step]]);
                let normal = f64::from(noise[(number + 1) * columns - 1 - step]);
                let drift = if state.filter.visits == 0 { self.dynamics.first_drift } else { self.dynamics.drift };
                let unit = self.nonlinear.as_ref().map_or(1.0, |it| it.unit(&self.unclipped, state.at(context, day)));
                let noise = unit * unit * self.chance.min(drift + self.dynamics.noise);
                Ok(Some(self.inputs.sample(expected, noise, normal)))
            })
        };
        (0..SAMPLES).filter_map(|number| future(number).transpose()).collect()
    }
}
