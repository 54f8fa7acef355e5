//! The mixture's weights: one flat vector, and where each part lies in it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::domain::Likelihood;
use crate::numerics::logistic;

/// The first entries of the vector. Spreads are natural logarithms of standard deviations.
pub const PERSISTENCE: usize = 0;
pub const CARRY: usize = 1;
pub const OUTLIERS: usize = 2;
pub const FIRST_DRIFT: usize = 3;
pub const DRIFT: usize = 4;
pub const NOISE: usize = 5;
pub const LEVEL_SPREAD: usize = 6;
pub const OWN_SPREAD: usize = 7;
pub const SCALARS: usize = 8;

/// At most this share of outcomes counts as outliers.
pub const MOST_OUTLIERS: f64 = 0.1;
/// Keeps the likelihood finite where outcomes are exactly predictable.
pub const LEAST_NOISE: f64 = 1e-4;
/// How little is known of a treatment that the model has never seen.
const OTHER_VARIANCE: f64 = 1.0;

/// The choices that training makes before it fits the weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    pub subtypes: usize,
    /// The inputs that change how well treatments work.
    pub modifiers: Vec<usize>,
    /// Whether patients come back. If not, nothing tells a patient's own level from noise.
    pub repeats: bool,
    /// Whether patients of one subtype differ in their responses.
    pub own_responses: bool,
    /// How many earlier visits a long training history has.
    pub horizon: usize,
    /// Whether a response surface stands in for all the linear terms.
    #[serde(default)]
    pub is_residual: bool,
}

/// Rows are by treatment, with a last one for `other`.
#[derive(Debug, Clone)]
pub struct Layout {
    pub direct: Range<usize>,
    pub start: Range<usize>,
    pub drive: Range<usize>,
    pub effects: Range<usize>,
    /// (treatments + 1, modifiers)
    pub heads: Range<usize>,
    pub levels: Range<usize>,
    /// (treatments + 1, subtypes)
    pub responses: Range<usize>,
    /// (subtypes, 2 · inputs)
    pub gate: Range<usize>,
}

#[derive(Debug, Clone)]
pub struct Weights {
    pub shape: Shape,
    pub inputs: usize,
    pub treatments: usize,
    pub likelihood: &'static dyn Likelihood,
    pub layout: Layout,
    pub values: Vec<f64>,
}

/// The scalar weights in the form that the filter uses.
#[derive(Debug, Clone)]
pub struct Dynamics {
    pub persistence: f64,
    pub carry: f64,
    pub outlier_probability: f64,
    pub first_drift: f64,
    pub drift: f64,
    pub noise: f64,
    pub level: f64,
    /// The variance of a patient's own response to each treatment, and to `other`.
    pub own: Vec<f64>,
}

impl Layout {
    pub fn new(shape: &Shape, inputs: usize, treatments: usize) -> Self {
        let (rows, mut end) = (treatments + 1, SCALARS);
        let mut next = |size: usize| {
            end += size;
            end - size..end
        };
        Self {
            direct: next(inputs),
            start: next(inputs),
            drive: next(inputs),
            effects: next(rows),
            heads: next(rows * shape.modifiers.len()),
            levels: next(shape.subtypes),
            responses: next(rows * shape.subtypes),
            gate: next(shape.subtypes * 2 * inputs),
        }
    }

    pub fn size(&self) -> usize {
        self.gate.end
    }
}

/// Row `index` of a block whose rows are `width` long.
#[inline(always)]
pub fn row(block: &Range<usize>, index: usize, width: usize) -> Range<usize> {
    block.start + index * width..block.start + (index + 1) * width
}

impl Weights {
    /// Weights that know nothing yet.
    pub fn new(shape: Shape, inputs: usize, treatments: usize, likelihood: &'static dyn Likelihood) -> Self {
        let layout = Layout::new(&shape, inputs, treatments);
        let mut values = vec![0.0; layout.size()];
        values[..SCALARS].copy_from_slice(&[0.0, 0.0, -3.0, -0.5, -0.7, -0.7, -1.2, -1.6]);
        Self { shape, inputs, treatments, likelihood, layout, values }
    }

    /// Under a response surface, the weights with which outcomes teach nothing. Their total variance is `sd`².
    pub fn inert(inputs: usize, treatments: usize, likelihood: &'static dyn Likelihood, sd: f64) -> Self {
        let shape = Shape {
            subtypes: 1,
            modifiers: Vec::new(),
            repeats: false,
            own_responses: false,
            horizon: 1,
            is_residual: true,
        };
        let mut weights = Self::new(shape, inputs, treatments, likelihood);
        let drift = if likelihood.is_additive() { -10.0 } else { (0.5 * (sd * sd - 1.0).ln()).max(-10.0) };
        weights.values[FIRST_DRIFT..=DRIFT].fill(drift);
        weights.values[NOISE] = 0.0;
        weights.values[PERSISTENCE] = -20.0;
        weights
    }

    /// New weights of another shape, which start from these wherever the two shapes agree.
    pub fn reshaped(&self, shape: Shape) -> Self {
        let mut new = Self::new(shape, self.inputs, self.treatments, self.likelihood);
        let same_heads = new.shape.modifiers == self.shape.modifiers;
        let kept = if same_heads { self.layout.heads.end } else { self.layout.effects.end };
        new.values[..kept].copy_from_slice(&self.values[..kept]);
        (0..self.shape.subtypes.min(new.shape.subtypes)).for_each(|subtype| new.copy_subtype(subtype, self, subtype));
        new
    }

    pub fn copy_subtype(&mut self, to: usize, source: &Self, from: usize) {
        for (to, from) in self.of_subtype(to).zip(source.of_subtype(from)) {
            self.values[to] = source.values[from];
        }
    }

    /// Where a subtype's level, responses and gate stand.
    fn of_subtype(&self, subtype: usize) -> impl Iterator<Item = usize> + use<> {
        let responses = self.layout.responses.clone().skip(subtype).step_by(self.shape.subtypes);
        [self.layout.levels.start + subtype].into_iter().chain(responses).chain(self.gate_of(subtype))
    }

    #[inline(always)]
    pub fn gate_of(&self, subtype: usize) -> Range<usize> {
        row(&self.layout.gate, subtype, 2 * self.inputs)
    }

    #[inline(always)]
    pub fn heads_of(&self, treatment: usize) -> Range<usize> {
        row(&self.layout.heads, treatment, self.shape.modifiers.len())
    }

    #[inline(always)]
    pub fn responses_to(&self, treatment: usize) -> Range<usize> {
        row(&self.layout.responses, treatment, self.shape.subtypes)
    }

    /// The part of a treatment's effect that all subtypes share.
    #[inline(always)]
    pub fn effect(&self, treatment: usize, inputs: &[f64]) -> f64 {
        let heads = self.values[self.heads_of(treatment)].iter().zip(&self.shape.modifiers);
        self.values[self.layout.effects.start + treatment]
            + heads.map(|(head, &input)| head * inputs[input]).sum::<f64>()
    }

    /// A spread's variance, or zero where the shape has no use for it.
    pub fn variance(&self, spread: usize) -> f64 {
        let in_use = match spread {
            NOISE => self.likelihood.is_additive(),
            LEVEL_SPREAD => self.shape.repeats,
            OWN_SPREAD => self.shape.own_responses,
            _ => true,
        };
        if in_use { (2.0 * self.values[spread]).exp() } else { 0.0 }
    }

    pub fn dynamics(&self) -> Dynamics {
        let mut own = vec![self.variance(OWN_SPREAD); self.treatments];
        own.push(OTHER_VARIANCE);
        Dynamics {
            persistence: logistic(self.values[PERSISTENCE]),
            carry: self.values[CARRY],
            outlier_probability: MOST_OUTLIERS * logistic(self.values[OUTLIERS]),
            first_drift: self.variance(FIRST_DRIFT),
            drift: self.variance(DRIFT),
            noise: if self.likelihood.is_additive() { self.variance(NOISE) + LEAST_NOISE } else { 1.0 },
            level: self.variance(LEVEL_SPREAD),
            own,
        }
    }
}
