//! Policies that a user writes down.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Context, Schema, Visit};
use crate::error::{Error, Result, listed, quoted, require};
use crate::models::baselines::{Always, Uniform};
use crate::models::{AnyPredictor, Prediction, Predictor, Situation};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum FixedPolicy {
    /// One treatment at every visit.
    Always(String),
    /// Any treatment, each as likely as another.
    Uniform,
    Table(ChanceTable),
}

/// For each value of one feature, the chance of each treatment.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChanceTable {
    feature: String,
    chances: BTreeMap<String, BTreeMap<String, f64>>,
}

struct Table {
    field: &'static str,
    name: String,
    feature: usize,
    /// By the bits of the feature's value.
    rows: BTreeMap<u64, Vec<f64>>,
}

impl FixedPolicy {
    pub fn name(&self) -> String {
        match self {
            Self::Always(treatment) => format!("always {treatment}"),
            Self::Uniform => "a uniform choice".to_owned(),
            Self::Table(table) => format!("a table of chances by {}", table.feature),
        }
    }

    /// Messages call it by the request's `field`.
    pub fn in_terms_of(&self, field: &'static str, schema: &Schema) -> Result<Box<dyn AnyPredictor>> {
        let (name, chances) = match self {
            Self::Always(treatment) => {
                return Ok(Box::new(Always(schema.treatment(&format!("{field}.always"), treatment)?)));
            }
            Self::Uniform => return Ok(Box::new(Uniform)),
            Self::Table(ChanceTable { feature, chances }) => (feature, chances),
        };
        let unknown = || {
            Error::invalid(
                "unknown_feature",
                format!(
                    "{field}.table: there is no feature {}; there are {}",
                    quoted(name),
                    listed(schema.feature_names())
                ),
            )
        };
        let (feature, mut rows) =
            (schema.feature_names().position(|known| known == name).ok_or_else(unknown)?, BTreeMap::new());
        for (value, named) in chances {
            let mut row = vec![0.0; schema.treatments.len()];
            for (treatment, &chance) in named {
                row[schema.treatment(&format!("{field}.table"), treatment)?] = chance;
            }
            let are_chances = row.iter().all(|&chance| chance >= 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < 1e-6;
            require!(
                are_chances,
                "invalid_propensity",
                "{field}.table: the chances for {} must not be negative, and must sum to 1",
                quoted(value)
            );
            let as_json = value.parse::<f64>().map_or_else(|_| value.as_str().into(), serde_json::Value::from);
            rows.insert(schema.encode_context(&Context::from([(name.clone(), as_json)]))[feature].to_bits(), row);
        }
        rows.remove(&f64::NAN.to_bits());
        Ok(Box::new(Table { field, name: name.clone(), feature, rows }))
    }
}

impl Predictor for Table {
    type State = ();

    fn start(&self) {}

    fn observe(&self, (): &mut (), _: Visit) -> Result<()> {
        Ok(())
    }

    fn predict(&self, (): &(), situation: &Situation) -> Result<Prediction<'_>> {
        let lacking = || {
            Error::invalid(
                "incomplete_policy",
                format!("{}.table has no chances for a value of {} in the dataset", self.field, quoted(&self.name)),
            )
        };
        Ok(Prediction::Propensities(
            self.rows.get(&situation.context[self.feature].to_bits()).ok_or_else(lacking)?.clone(),
        ))
    }
}
