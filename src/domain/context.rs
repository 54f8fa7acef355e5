//! From the names and JSON values that callers send to a schema's indices and numbers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::names::{check_name, position, yes_or_no};
use super::{Feature, FeatureKind, OTHER_TREATMENT, Schema, Summary};
use crate::error::{Error, Result, listed, quoted, require};
use crate::numerics::argmax;

/// What is known about a patient before choosing, by feature name.
pub type Context = BTreeMap<String, Value>;

/// Something that was accepted, and that a person should know about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feature: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Warning {
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        Self { code: code.to_owned(), feature: None, detail: Some(detail.into()) }
    }

    fn about(code: &str, feature: &Feature) -> Self {
        Self { code: code.to_owned(), feature: Some(feature.name.clone()), detail: None }
    }
}

impl Feature {
    /// The number that stands for a value, or `None` where this feature cannot read it.
    fn encode(&self, value: &Value) -> Option<f64> {
        match (&self.kind, value) {
            (FeatureKind::Number(_), value) => value.as_f64(),
            (FeatureKind::Category { values, .. }, Value::String(text)) => {
                position(values.iter(), text).map(|i| i as f64)
            }
            // Codes such as 1 or true are categories too, and JSON writers leave them unquoted.
            (FeatureKind::Category { values, .. }, Value::Number(code)) => {
                values.iter().position(|known| known.parse().ok() == code.as_f64()).map(|i| i as f64)
            }
            (FeatureKind::Category { values, .. }, Value::Bool(flag)) => {
                values.iter().position(|known| yes_or_no(known) == Some(*flag)).map(|i| i as f64)
            }
            (FeatureKind::Category { .. }, _) => None,
        }
    }

    pub fn check(&self, value: &Value, confirmed: &[String]) -> Result<()> {
        let field = || format!("context.{}", self.name);
        match (&self.kind, value) {
            (_, Value::Null) => Ok(()),
            (FeatureKind::Number(summary), value) => summary.read(&field, &self.name, value, confirmed).map(drop),
            (FeatureKind::Category { .. }, Value::String(text)) if text.is_empty() => Ok(()),
            (FeatureKind::Category { .. }, Value::String(text)) => check_name(&field(), text),
            (FeatureKind::Category { values, .. }, value) => {
                let has_codes = value.is_number() && values.iter().any(|known| known.parse::<f64>().is_ok());
                require!(
                    has_codes || self.encode(value).is_some(),
                    "wrong_type",
                    "{} must be a string, such as {}",
                    field(),
                    listed(values)
                );
                Ok(())
            }
        }
    }
}

impl Schema {
    /// Refuses an unknown feature, a wrong type, and a far value that is not `confirmed`.
    pub fn check_context(&self, context: &Context, confirmed: &[String]) -> Result<()> {
        context.iter().try_for_each(|(name, value)| self.feature("context", name)?.check(value, confirmed))
    }

    /// The feature that `field` names.
    pub fn feature(&self, field: &str, name: &str) -> Result<&Feature> {
        self.features.iter().find(|feature| feature.name == name).ok_or_else(|| {
            let known = listed(self.feature_names());
            Error::invalid("unknown_feature", format!("{field} has no feature {}; it has {known}", quoted(name)))
        })
    }

    /// Whatever the schema cannot read counts as missing: a stored visit may predate a change of model.
    pub fn encode_context(&self, context: &Context) -> Vec<f64> {
        let value = |feature: &Feature| feature.encode(context.get(&feature.name)?);
        self.features.iter().map(|feature| value(feature).unwrap_or(f64::NAN)).collect()
    }

    /// A warning for each feature that `encode_context` left missing, or that lies well outside training.
    pub fn context_warnings(&self, context: &Context, encoded: &[f64]) -> Vec<Warning> {
        let warning = |(feature, &value): (&Feature, &f64)| match (&feature.kind, context.get(&feature.name)) {
            (_, Some(sent)) if value.is_nan() && !sent.is_null() && sent != "" => {
                Some(Warning::about("unknown_category", feature))
            }
            _ if value.is_nan() => Some(Warning::about("missing_feature", feature)),
            (FeatureKind::Number(summary @ Summary { min, max, .. }), _) if summary.is_unfamiliar(value) => {
                let detail = format!("{} is {value}, and training saw only {min} to {max}", quoted(&feature.name));
                Some(Warning::new("outside_training", detail))
            }
            _ => None,
        };
        self.features.iter().zip(encoded).filter_map(warning).collect()
    }

    /// A warning where a model reads the time between visits, and this many days are none that it knows.
    pub fn gap_warning(&self, days: f64) -> Option<Warning> {
        let gaps = self.log_gap?;
        let detail = match days {
            ..0.0 => "this visit is dated before the last one".to_owned(),
            _ if days.ln_1p() > gaps.max + 1.0 => {
                format!("the last visit was {days:.0} days ago, far longer than any gap in training")
            }
            _ => return None,
        };
        Some(Warning::new("unusual_gap", detail))
    }

    /// The inverse of `encode_context`.
    pub fn name_context(&self, encoded: &[f64]) -> Context {
        let known = self.features.iter().zip(encoded).filter(|(_, value)| !value.is_nan());
        known
            .map(|(feature, &value)| match &feature.kind {
                FeatureKind::Number(_) => (feature.name.clone(), value.into()),
                FeatureKind::Category { values, .. } => (feature.name.clone(), values[value as usize].clone().into()),
            })
            .collect()
    }

    /// Each feature's median or commonest value.
    pub fn typical_context(&self) -> Vec<f64> {
        let typical = |feature: &Feature| match &feature.kind {
            FeatureKind::Number(summary) => summary.median,
            FeatureKind::Category { shares, .. } => argmax(shares.iter().copied()) as f64,
        };
        self.features.iter().map(typical).collect()
    }

    pub fn find_treatment(&self, name: &str) -> Option<usize> {
        position(self.treatments.iter(), name)
    }

    /// The index of the treatment that `field` names.
    pub fn treatment(&self, field: &str, name: &str) -> Result<usize> {
        self.find_treatment(name).ok_or_else(|| {
            let detail =
                format!("{field}: there is no treatment {}; there are {}", quoted(name), listed(&self.treatments));
            Error::invalid("unknown_treatment", detail)
        })
    }

    /// The schema's spelling of a treatment that was given, which may be `other`.
    pub fn given_treatment(&self, name: &str) -> Result<String> {
        match self.treatment("treatment", name) {
            Ok(index) => Ok(self.treatments[index].clone()),
            Err(_) if name == OTHER_TREATMENT => Ok(name.to_owned()),
            Err(error) => Err(Error { detail: format!("{error}, and \"{OTHER_TREATMENT}\" for any other"), ..error }),
        }
    }
}
