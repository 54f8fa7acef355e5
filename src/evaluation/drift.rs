//! How far the features of new visits lie from those of training.

use serde::Serialize;
use utoipa::ToSchema;

use crate::domain::{Context, Feature, FeatureKind, Schema};
use crate::models::inputs::soft_clip;
use crate::numerics::Moments;

#[derive(Debug, Serialize, ToSchema)]
pub struct Drift {
    pub feature: String,
    /// The visits that have a value.
    pub count: usize,
    /// The share of visits without one.
    pub missing: f64,
    pub missing_in_training: f64,
    /// For a number, the shift of its mean in training's standard deviations. For a category, the share of visits
    /// that would have to change their value to match training.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shift: Option<f64>,
    /// Whether the shift, or the growth in missing values, is both large and beyond chance.
    pub drifted: bool,
}

pub struct Watch<'a> {
    schema: &'a Schema,
    visits: usize,
    /// For each feature, its encoded values. NaN stands for one that training never saw.
    values: Vec<Vec<f64>>,
}

impl<'a> Watch<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, visits: 0, values: vec![Vec::new(); schema.features.len()] }
    }

    pub fn add(&mut self, context: &Context) {
        self.visits += 1;
        let encoded = self.schema.encode_context(context);
        for ((feature, values), value) in self.schema.features.iter().zip(&mut self.values).zip(encoded) {
            values.extend(context.get(&feature.name).filter(|sent| !sent.is_null() && *sent != "").map(|_| value));
        }
    }

    /// One patient's visits are alike, so chance is reckoned by `patients`.
    pub fn drift(&self, patients: usize) -> Vec<Drift> {
        let of_feature = |(feature, values): (&Feature, &Vec<f64>)| {
            let missing = (self.visits - values.len()) as f64 / self.visits.max(1) as f64;
            let error = (patients.min(values.len()) as f64).sqrt().recip();
            let (shift, tolerated) = match &feature.kind {
                FeatureKind::Number(summary) => {
                    let known = values.iter().filter(|value| !value.is_nan());
                    (
                        known.map(|&value| soft_clip(summary.standardise(value))).collect::<Moments>().mean,
                        0.25 + 3.0 * error,
                    )
                }
                FeatureKind::Category { shares, .. } => {
                    let share = |index: usize| {
                        values.iter().filter(|&&value| value == index as f64).count() as f64 / values.len() as f64
                    };
                    let kept: f64 = shares.iter().enumerate().map(|(index, trained)| share(index).min(*trained)).sum();
                    (1.0 - kept, 0.1 + (shares.len() as f64).sqrt() * error)
                }
            };
            Drift {
                feature: feature.name.clone(),
                count: values.len(),
                missing,
                missing_in_training: feature.missing,
                shift: (!values.is_empty()).then_some(shift),
                drifted: shift.abs() > tolerated || missing - feature.missing > 0.2 + 1.5 / (patients as f64).sqrt(),
            }
        };
        self.schema.features.iter().zip(&self.values).map(of_feature).collect()
    }
}
