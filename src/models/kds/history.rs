//! A whole history, summed up in a fixed number of values.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::domain::{FeatureKind, Schema};
use crate::models::inputs::soft_clip;

/// How much of an ingredient's trace is left after a visit: one trace for the order of treatments, one for their sum.
const FADING: [f32; 2] = [0.3, 0.9];
/// Up to this many treatments, each has enough visits to be more than the sum of its ingredients.
pub const FEW_TREATMENTS: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct History {
    /// Each feature's latest known value, or NaN.
    pub known: Vec<f64>,
    /// Each feature's highest value: a mutation that has faded from the blood is still archived.
    highest: Vec<f64>,
    /// (ingredients, 2)
    traces: Vec<[f32; 2]>,
    pub reward: Option<f64>,
    pub visits: usize,
}

impl History {
    pub fn see(&mut self, values: impl IntoIterator<Item = f64>) {
        for ((known, highest), value) in
            self.known.iter_mut().zip(&mut self.highest).zip(values).filter(|(_, value)| !value.is_nan())
        {
            (*known, *highest) = (value, highest.max(value));
        }
    }
}

pub struct Summariser {
    schema: Schema,
    /// For each treatment: what it shares with all others, with those of as many drugs, and its drugs ("a+b" has two).
    pub ingredients: Vec<Vec<usize>>,
    pub ingredient_count: usize,
    /// For each feature, its place in a summary.
    pub columns: Vec<Range<usize>>,
    pub width: usize,
}

impl Summariser {
    pub fn new(schema: &Schema) -> Self {
        let mut numbers = BTreeMap::new();
        let of_treatment = |name: &String| {
            let mut names: Vec<String> = name.split('+').map(|drug| format!("drug {}", drug.trim())).collect();
            names.truncate(8);
            if names.len() > 1 {
                names.push(if schema.treatments.len() <= FEW_TREATMENTS {
                    name.clone()
                } else {
                    format!("{} drugs", names.len())
                });
            }
            names.push(String::new());
            let number = |name| {
                let next = numbers.len();
                *numbers.entry(name).or_insert(next)
            };
            names.into_iter().map(number).collect()
        };
        let (ingredients, mut width) = (schema.treatments.iter().map(of_treatment).collect(), 0);
        let columns = schema.features.iter().map(|feature| {
            let start = width;
            width += if matches!(feature.kind, FeatureKind::Number(_)) { 2 } else { feature.width() };
            start..width
        });
        let columns = columns.collect();
        Self {
            schema: schema.clone(),
            ingredients,
            ingredient_count: numbers.len(),
            columns,
            width: width + 2 * numbers.len() + 2,
        }
    }

    pub fn start(&self) -> History {
        let unknown = vec![f64::NAN; self.columns.len()];
        History {
            known: unknown.clone(),
            highest: unknown,
            traces: vec![[0.0; 2]; self.ingredient_count],
            reward: None,
            visits: 0,
        }
    }

    pub fn see(&self, history: &mut History, context: &[f64]) {
        history.see(self.schema.features.iter().zip(context).map(|(feature, &value)| match &feature.kind {
            FeatureKind::Number(summary) => summary.standardise(value).clamp(-1e3, 1e3),
            FeatureKind::Category { .. } => value,
        }));
    }

    /// A feature's value in its own units, and within what training saw.
    pub fn in_own_units(&self, feature: usize, value: f64) -> f64 {
        match &self.schema.features[feature].kind {
            FeatureKind::Number(summary) => (summary.mean + summary.sd * value).clamp(summary.min, summary.max),
            FeatureKind::Category { values, .. } => value.clamp(0.0, (values.len() - 1) as f64),
        }
    }

    pub fn is_category(&self, feature: usize) -> bool {
        matches!(self.schema.features[feature].kind, FeatureKind::Category { .. })
    }

    pub fn treat(&self, history: &mut History, treatment: Option<usize>, reward: Option<f64>) {
        for traces in &mut history.traces {
            *traces =
                [0, 1].map(|trace| FADING[trace] * traces[trace]).map(|left| if left < 1e-6 { 0.0 } else { left });
        }
        for &ingredient in treatment.iter().flat_map(|&treatment| &self.ingredients[treatment]) {
            history.traces[ingredient] =
                [0, 1].map(|trace| history.traces[ingredient][trace] + 2.0 * (1.0 - FADING[trace]));
        }
        (history.reward, history.visits) = (reward, history.visits + 1);
    }

    /// Appends the history's summary to `rows`. What is unknown is zero.
    pub fn push(&self, rows: &mut Vec<f32>, history: &History) {
        for ((feature, &known), &highest) in self.schema.features.iter().zip(&history.known).zip(&history.highest) {
            match &feature.kind {
                FeatureKind::Number(_) if known.is_nan() => rows.extend([0.0; 2]),
                // A rare mutation lies many standard deviations out, and must not outweigh everything else.
                FeatureKind::Number(summary) => {
                    let scale = (3.0 * summary.sd / (summary.max - summary.min)).clamp(0.3, 1.0);
                    rows.extend([known, highest].map(|value| soft_clip(scale * value) as f32));
                }
                FeatureKind::Category { values, .. } => {
                    rows.extend((0..values.len()).map(|index| f32::from(index as f64 == known)))
                }
            }
        }
        rows.extend(history.traces.as_flattened());
        rows.extend([history.reward.map_or(0.0, soft_clip) as f32, 2.0 / (1.0 + history.visits as f32)]);
    }
}
