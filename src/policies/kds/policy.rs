//! KDS and the paper's baselines as policies. They share one checkpoint's parts, and differ in their rule.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::dynamics::{Memory, Node, Prediction, Tracker};
use super::history::Summariser;
use super::kernel::{Kernel, NEIGHBOURS};
use super::pomdp::Pomdp;
use super::search::{Search, Trust};
use super::switch::{self, Switch};
use super::symbols::{Alphabet, Factor};
use super::value::{NETWORKS, Value};
use crate::error::Result;
use crate::maths::{normal, random};
use crate::policies::checkpoint::damaged;
use crate::policies::family::{Family, Task, Trained};
use crate::policies::inputs::Inputs;
use crate::policies::neural::Layers;
use crate::policies::{Arrays, Decision, Future, Plan, Policy, Question, Training};
use crate::records::{CohortSize, Schema, Visit};

const FUTURES: u64 = 100;
/// In standard deviations. It smooths a forecast, whose ends would otherwise be single neighbours' own values.
const BLUR: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Kds,
    FixedEpsilon(f64),
    /// The learned value, with no search.
    ValueAlone,
    Pomdp,
    /// The treatment with the best long-term reward among the neighbours.
    Kernel,
    /// The treatment of the one neighbour who did best.
    BestNeighbour,
    /// A learned gate between the POMDP's and the kernel's treatment.
    MixtureOfExperts,
    /// A coin's toss between the POMDP's treatment and the kernel's, or the best neighbour's.
    RandomSwitch {
        best_neighbour: bool,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Structure {
    pub rule: Rule,
    pub(super) states: usize,
    pub(super) depth: usize,
    pub(super) discount: f64,
    pub(super) factors: Vec<Factor>,
    /// `None` for a POMDP alone, whose checkpoint then holds no records.
    pub(super) kernel: Option<KernelFacts>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct KernelFacts {
    pub cases: usize,
    pub reach: f32,
    pub trust: Trust,
    /// Value networks after the first.
    #[serde(default)]
    pub more_networks: usize,
}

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
        training.plans()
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

    fn by_pomdp(&self, node: &Node, question: &Question) -> Decision {
        let (pomdp, Structure { depth, discount, .. }) = (&self.tracker.pomdp, &self.structure);
        let merits = pomdp.values(&node.belief, question.allowed, *depth, *discount);
        Decision {
            expected: Some(
                (0..merits.len()).map(|treatment| self.inputs.outcome(pomdp.reward(&node.belief, treatment))).collect(),
            ),
            long_term: Some(merits.iter().map(|&value| self.in_outcomes(value, *depth as i32)).collect()),
            ..Decision::sure(question, merits)
        }
    }

    fn by_search(&self, memory: &Memory, node: &Node, question: &Question) -> Result<Decision> {
        let Structure { rule, depth, discount, kernel, .. } = self.structure;
        let epsilon = if let Rule::FixedEpsilon(epsilon) = rule { Some(epsilon) } else { None };
        let trust = kernel.filter(|_| rule != Rule::ValueAlone).map_or_else(Trust::default, |kernel| kernel.trust);
        let search =
            Search { tracker: &self.tracker, memory, allowed: question.allowed, depth, discount, trust, epsilon };
        let appraisal = self.tracker.appraise(&memory.value, node)?;
        let merits = search.values(node, &appraisal, 0, 0)?;
        Ok(Decision {
            expected: Some(
                (0..merits.len())
                    .map(|treatment| self.inputs.outcome(memory.value.of(&appraisal, treatment).0))
                    .collect(),
            ),
            long_term: Some(merits.iter().map(|&value| self.in_outcomes(value, i32::MAX)).collect()),
            phi: Some(memory.predict(node, &appraisal.embedding, question.best(merits.iter().copied()), None)?.phi),
            ..Decision::sure(question, merits)
        })
    }

    fn by_neighbours(&self, (memory, gate): &(Memory, Switch), node: &Node, question: &Question) -> Result<Decision> {
        let (kernel, embedding) = (&memory.kernel, self.tracker.embed(&memory.value, node)?);
        let (mut merits, neighbours) = kernel.long_term_rewards(&embedding, question.allowed.len(), None);
        if matches!(self.structure.rule, Rule::BestNeighbour | Rule::RandomSwitch { best_neighbour: true }) {
            merits.fill(-1e6);
            for case in kernel.nearest(&embedding, 0..kernel.cases.len(), NEIGHBOURS, None).cases {
                merits[case.treatment] = merits[case.treatment].max(case.long_term);
            }
        }
        let of_kernel = Decision::sure(question, merits);
        Ok(match self.structure.rule {
            Rule::MixtureOfExperts => {
                let phi = gate.share(switch::inputs(&node.belief, node.history.visits, &neighbours))?;
                Decision { phi: Some(phi), ..if phi > 0.5 { self.by_pomdp(node, question) } else { of_kernel } }
            }
            Rule::RandomSwitch { .. } => {
                let both = of_kernel.probabilities.iter().zip(self.by_pomdp(node, question).probabilities);
                Decision::by_chance(both.map(|(a, b)| (a + b) / 2.0).collect())
            }
            _ => of_kernel,
        })
    }

    fn predict(&self, node: &Node, treatment: usize) -> Result<Prediction<'_>> {
        let Some((memory, _)) = self.memory.as_ref().filter(|_| self.structure.rule != Rule::Pomdp) else {
            return Ok(Prediction { treatment, phi: 1.0, neighbours: None });
        };
        let prediction = memory.predict(node, &self.tracker.embed(&memory.value, node)?, treatment, None)?;
        Ok(Prediction { phi: if self.structure.rule == Rule::Kernel { 0.0 } else { prediction.phi }, ..prediction })
    }
}

impl Policy for Kds {
    type State = Node;

    fn start(&self) -> Node {
        self.tracker.start()
    }

    fn observe(&self, state: &mut Node, visit: Visit) -> Result<()> {
        *state = self.tracker.arrived(state, visit.context);
        self.tracker.treat(state, visit.treatment, visit.outcome.map(|outcome| self.inputs.reward(outcome)));
        Ok(())
    }

    fn decide(&self, state: &Node, question: &Question) -> Result<Decision> {
        let node = self.tracker.arrived(state, question.context);
        match (self.structure.rule, &self.memory) {
            (Rule::Pomdp, _) | (_, None) => Ok(self.by_pomdp(&node, question)),
            (Rule::Kds | Rule::FixedEpsilon(_) | Rule::ValueAlone, Some((memory, _))) => {
                self.by_search(memory, &node, question)
            }
            (_, Some(memory)) => self.by_neighbours(memory, &node, question),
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
        let first = self.predict(&start, plan.treatments[0])?;
        let future = |number| {
            let (mut node, mut future, random) = (start.clone(), Future::default(), &mut random(1, number));
            for (step, &treatment) in plan.treatments.iter().enumerate() {
                let later = (step > 0).then(|| self.predict(&node, treatment)).transpose()?;
                node = self.tracker.sample(&node, later.as_ref().unwrap_or(&first), random.random(), random);
                let mut blurred = |value: f64, smooth: bool| if smooth { value + BLUR * normal(random) } else { value };
                future.outcomes.push(
                    self.inputs.outcome(blurred(node.history.reward.unwrap_or_default(), !self.inputs.is_yes_no())),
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
