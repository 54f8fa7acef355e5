//! KDS and the paper's baselines as predictors. They share one checkpoint's parts, and differ in their rule.

use rand::RngExt;

use super::dynamics::{Memory, Node, Tracker, Transition};
use super::history::Summariser;
use super::kernel::{Kernel, NEIGHBOURS};
use super::pomdp::Pomdp;
use super::search::{Search, Trust};
use super::structure::{KernelFacts, Rule, Structure};
use super::switch::{self, Switch};
use super::symbols::{Alphabet, Factor};
use super::value::{NETWORKS, Value};
use crate::domain::{CohortSize, Schema, Visit};
use crate::error::Result;
use crate::models::family::{Family, Task, Trained};
use crate::models::inputs::Inputs;
use crate::models::{Abilities, Future, Method, Plan, Prediction, Predictor, Situation, Training, Values};
use crate::numerics::neural::Layers;
use crate::numerics::{Arrays, damaged, normal, random};

const FUTURES: u64 = 100;
/// In standard deviations. It smooths a forecast, whose ends would otherwise be single neighbours' own values.
const BLUR: f64 = 0.05;

pub struct Kds {
    structure: Structure,
    inputs: Inputs,
    tracker: Tracker,
    /// With the gate of the mixture of experts.
    memory: Option<(Memory, Switch)>,
}

impl Family for Kds {
    const NAME: &str = "kds";
    const EXPLORES: bool = false;
    type Structure = Structure;

    fn is_meant_by(training: &Training) -> bool {
        matches!(training.method, Method::Kds | Method::Pomdp | Method::Kernel | Method::MixtureOfExperts)
    }

    fn abilities(training: &Training) -> Abilities {
        Abilities {
            plans: true,
            keeps_records: training.method != Method::Pomdp,
            is_slow: true,
            takes_secondary: true,
            ..Abilities::default()
        }
    }

    fn reads(training: &Training, setting: &str) -> bool {
        matches!(setting, "states" | "depth" | "discount" | "hidden_from_pomdp")
            || setting == "kernel_visits" && Self::abilities(training).keeps_records
    }

    fn memory(size: &CohortSize, _: &Training) -> usize {
        // Each visit's known values, symbols and summary, and then the kernel's cases.
        size.visits * (10 * size.schema.features.len() + 4 * Summariser::new(&size.schema).width + 220) + (100 << 20)
    }

    fn train(task: &Task) -> Result<Trained<Structure>> {
        super::train::train(task)
    }

    fn load(schema: &Schema, structure: Structure, arrays: &Arrays) -> Result<Self> {
        let Structure { states, depth, discount, ref factors, kernel, .. } = structure;
        let (treatments, features) = (schema.treatments.len(), schema.features.len());
        let factors_fit = factors.len() == features + 1 && factors.iter().all(Factor::is_sound);
        if !(factors_fit && (1..=64).contains(&states) && (1..=8).contains(&depth) && (0.0..1.0).contains(&discount)) {
            return Err(damaged("its structure is impossible"));
        }
        let (summariser, alphabet, layers) =
            (Summariser::new(schema), Alphabet::new(factors.clone()), &mut Layers::Saved(arrays));
        let memory = kernel.map(|KernelFacts { cases, reach, more_networks, .. }| -> Result<_> {
            let names = NETWORKS.get(..=more_networks).ok_or_else(|| damaged("it has too many value networks"))?;
            let (value, kernel) =
                (Value::new(layers, names, &summariser, discount)?, Kernel::load(arrays, cases, treatments, features)?);
            let switch = Switch::new(layers, switch::OF_MODELS, states)?;
            Ok((Memory { value, kernel, switch, reach }, Switch::new(layers, switch::OF_POLICIES, states)?))
        });
        let (memory, pomdp) = (memory.transpose()?, Pomdp::load(arrays, states, treatments, alphabet.size())?);
        Ok(Self { structure, inputs: Inputs::new(schema), tracker: Tracker { summariser, alphabet, pomdp }, memory })
    }
}

impl Kds {
    /// A discounted sum of this many rewards, as one of outcomes.
    fn in_outcomes(&self, value: f64, visits: i32) -> f64 {
        let weight = (1.0 - self.structure.discount.powi(visits)) / (1.0 - self.structure.discount);
        weight * self.inputs.outcome(value / weight)
    }

    fn by_pomdp(&self, node: &Node, situation: &Situation) -> Values {
        let (pomdp, Structure { depth, discount, .. }) = (&self.tracker.pomdp, &self.structure);
        let merits = pomdp.values(&node.belief, situation.allowed, *depth, *discount);
        Values {
            expected: Some(
                (0..merits.len()).map(|treatment| self.inputs.outcome(pomdp.reward(&node.belief, treatment))).collect(),
            ),
            long_term: Some(merits.iter().map(|&value| self.in_outcomes(value, *depth as i32)).collect()),
            phi: None,
            merits,
        }
    }

    fn by_search(&self, memory: &Memory, node: &Node, situation: &Situation) -> Result<Values> {
        let Structure { rule, depth, discount, kernel, .. } = self.structure;
        let epsilon = if let Rule::FixedEpsilon(epsilon) = rule { Some(epsilon) } else { None };
        let trust = kernel.filter(|_| rule != Rule::ValueAlone).map_or_else(Trust::default, |kernel| kernel.trust);
        let search =
            Search { tracker: &self.tracker, memory, allowed: situation.allowed, depth, discount, trust, epsilon };
        let appraisal = self.tracker.appraise(&memory.value, node)?;
        let merits = search.values(node, &appraisal, 0, 0)?;
        Ok(Values {
            expected: Some(
                (0..merits.len())
                    .map(|treatment| self.inputs.outcome(memory.value.of(&appraisal, treatment).0))
                    .collect(),
            ),
            long_term: Some(merits.iter().map(|&value| self.in_outcomes(value, i32::MAX)).collect()),
            phi: Some(memory.predict(node, &appraisal.embedding, situation.best(merits.iter().copied()), None)?.phi),
            merits,
        })
    }

    fn by_neighbours(
        &self,
        (memory, gate): &(Memory, Switch),
        node: &Node,
        situation: &Situation,
    ) -> Result<Prediction<'_>> {
        let (kernel, embedding) = (&memory.kernel, self.tracker.embed(&memory.value, node)?);
        let (mut merits, neighbours) = kernel.long_term_rewards(&embedding, situation.allowed.len(), None);
        if matches!(self.structure.rule, Rule::BestNeighbour | Rule::RandomSwitch { best_neighbour: true }) {
            merits.fill(-1e6);
            for case in kernel.nearest(&embedding, 0..kernel.cases.len(), NEIGHBOURS, None).cases {
                merits[case.treatment] = merits[case.treatment].max(case.long_term);
            }
        }
        let values = match self.structure.rule {
            Rule::MixtureOfExperts => {
                let phi = gate.share(switch::inputs(&node.belief, node.history.visits, &neighbours))?;
                let expert =
                    if phi > 0.5 { self.by_pomdp(node, situation) } else { Values { merits, ..Values::default() } };
                Values { phi: Some(phi), ..expert }
            }
            Rule::RandomSwitch { .. } => {
                let mut propensities = vec![0.0; merits.len()];
                propensities[situation.best(merits)] += 0.5;
                propensities[situation.best(self.by_pomdp(node, situation).merits)] += 0.5;
                return Ok(Prediction::Propensities(propensities));
            }
            _ => Values { merits, ..Values::default() },
        };
        Ok(Prediction::Values(values))
    }

    fn transition(&self, node: &Node, treatment: usize) -> Result<Transition<'_>> {
        let Some((memory, _)) = self.memory.as_ref().filter(|_| self.structure.rule != Rule::Pomdp) else {
            return Ok(Transition { treatment, phi: 1.0, neighbours: None });
        };
        let prediction = memory.predict(node, &self.tracker.embed(&memory.value, node)?, treatment, None)?;
        Ok(Transition { phi: if self.structure.rule == Rule::Kernel { 0.0 } else { prediction.phi }, ..prediction })
    }
}

impl Predictor for Kds {
    type State = Node;

    fn start(&self) -> Node {
        self.tracker.start()
    }

    fn observe(&self, state: &mut Node, visit: Visit) -> Result<()> {
        *state = self.tracker.arrived(state, visit.context);
        self.tracker.treat(state, visit.treatment, visit.outcome.map(|outcome| self.inputs.reward(outcome)));
        Ok(())
    }

    fn predict(&self, state: &Node, situation: &Situation) -> Result<Prediction<'_>> {
        let node = self.tracker.arrived(state, situation.context);
        match (self.structure.rule, &self.memory) {
            (Rule::Pomdp, _) | (_, None) => Ok(Prediction::Values(self.by_pomdp(&node, situation))),
            (Rule::Kds | Rule::FixedEpsilon(_) | Rule::ValueAlone, Some((memory, _))) => {
                self.by_search(memory, &node, situation).map(Prediction::Values)
            }
            (_, Some(memory)) => self.by_neighbours(memory, &node, situation),
        }
    }

    fn worths(&self, state: &Node, context: &[f64]) -> Result<Option<Vec<f64>>> {
        let (node, pomdp) = (self.tracker.arrived(state, context), &self.tracker.pomdp);
        Ok(Some(match &self.memory {
            Some((memory, _)) => self.inputs.worths(memory.value.values(&self.tracker.appraise(&memory.value, &node)?)),
            None => self.inputs.worths((0..pomdp.treatments()).map(|treatment| pomdp.reward(&node.belief, treatment))),
        }))
    }

    /// The summary of a history holds only its latest outcome.
    fn remembers_outcomes(&self) -> bool {
        false
    }

    fn forecast(&self, state: &Node, context: &[f64], _: Option<f64>, plan: &Plan) -> Result<Vec<Future>> {
        let (start, summariser) = (self.tracker.arrived(state, context), &self.tracker.summariser);
        let first = self.transition(&start, plan.treatments[0])?;
        let future = |number| {
            let (mut node, mut future, random) = (start.clone(), Future::default(), &mut random(1, number));
            for (step, &treatment) in plan.treatments.iter().enumerate() {
                let later = (step > 0).then(|| self.transition(&node, treatment)).transpose()?;
                node = self.tracker.sample(&node, later.as_ref().unwrap_or(&first), random.random(), random);
                let mut blurred = |value: f64, smooth: bool| if smooth { value + BLUR * normal(random) } else { value };
                future.outcomes.push(
                    self.inputs.outcome(blurred(
                        node.history.reward.unwrap_or_default(),
                        self.inputs.likelihood().is_additive(),
                    )),
                );
                let features = node.history.known.iter().zip(&self.structure.factors).enumerate();
                let drifts = |factor: &Factor| matches!(factor.motion, super::symbols::Motion::Drifts { .. });
                future.contexts.push(
                    features
                        .map(|(feature, (&value, factor))| {
                            summariser.in_own_units(feature, blurred(value, drifts(factor)))
                        })
                        .collect(),
                );
            }
            Ok(future)
        };
        (0..FUTURES).map(future).collect()
    }
}
