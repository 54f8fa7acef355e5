//! What a kind of outcome must say of itself. The methods are those of `Outcome`.

use serde_json::Value;

use super::Likelihood;
use super::number::ContaminatedNormal;
use crate::domain::{Feature, Summary};
use crate::error::Result;

pub trait Kind {
    fn likelihood(&self) -> &'static dyn Likelihood {
        &ContaminatedNormal
    }

    fn scale(&self) -> Summary;

    fn read(&self, field: &str, value: &Value, confirmed: &[String]) -> Result<f64>;

    fn show(&self, outcome: f64) -> Value {
        outcome.into()
    }

    fn bounded(&self, expected: f64) -> f64 {
        expected
    }

    fn quantile(&self, _mean: f64, _variance: f64, _share: f64) -> Option<f64> {
        None
    }

    fn as_feature(&self, name: &str) -> Feature {
        Feature::number(name)
    }

    fn is_sound(&self) -> bool {
        self.scale().is_sound()
    }
}
