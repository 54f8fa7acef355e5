//! An event. It counts as 1 or 0, and its reward is ±1: the sign of the latent value.

use serde_json::Value;

use super::kind::Kind;
use super::likelihood::{Gradient, Likelihood, Observation, Terms};
use crate::domain::{Feature, Summary, fold, position};
use crate::error::{Error, Result, quoted};
use crate::numerics::{logistic, normal_cdf, normal_density};

/// Joins the values of a column that all mean yes, or all no.
pub const OR: &str = " or ";

pub struct YesNo<'a> {
    pub yes: &'a String,
    pub no: &'a String,
}

impl Kind for YesNo<'_> {
    fn likelihood(&self) -> &'static dyn Likelihood {
        &Probit
    }

    fn scale(&self) -> Summary {
        Summary { mean: 0.5, sd: 0.5, ..Summary::default() }
    }

    fn read(&self, field: &str, value: &Value, _: &[String]) -> Result<f64> {
        let Self { yes, no } = *self;
        let having = |test: &dyn Fn(&str) -> bool| [no, yes].iter().position(|side| side.split(OR).any(test));
        let has_numbers_for_labels = having(&|label| label.parse::<f64>().is_err()).is_none();
        let counted = match (value, value.as_f64()) {
            (Value::Bool(flag), _) => Some(usize::from(*flag)),
            (Value::String(sent), _) => {
                position([no, yes].into_iter(), sent).or_else(|| having(&|label| fold(label) == fold(sent)))
            }
            (_, Some(number)) if has_numbers_for_labels => having(&|label| label.parse() == Ok(number)),
            (_, number) => [Some(0.0), Some(1.0)].iter().position(|count| *count == number),
        };
        let detail = || format!("{field} must be true or {}, or else false or {}", quoted(yes), quoted(no));
        counted.map(|count| count as f64).ok_or_else(|| Error::invalid("wrong_type", detail()))
    }

    fn show(&self, outcome: f64) -> Value {
        Value::Bool(outcome == 1.0)
    }

    fn bounded(&self, expected: f64) -> f64 {
        expected.clamp(0.0, 1.0)
    }

    fn as_feature(&self, name: &str) -> Feature {
        Feature::category(name, [self.no, self.yes])
    }
}

/// Its score and curvature keep a belief normal by matching moments.
#[derive(Debug)]
struct Probit;

impl Likelihood for Probit {
    fn is_additive(&self) -> bool {
        false
    }

    fn terms(&self, &Observation { reward, precision, inverse_sd, .. }: &Observation, mean: f64) -> Terms {
        let z = (reward * mean * inverse_sd).max(-30.0);
        let likelihood = normal_cdf(z);
        // The inverse Mills ratio, φ(z) / Φ(z).
        let mills = normal_density(z) / likelihood;
        let curvature = mills * (mills + z) * precision;
        Terms { likelihood, score: reward * mills * inverse_sd, curvature, saved: [z, mills] }
    }

    fn terms_backward(&self, observation: &Observation, terms: &Terms, grad: [f64; 3]) -> Gradient {
        let Observation { reward, precision, inverse_sd, .. } = *observation;
        let [grad_log, grad_score, grad_curvature] = grad;
        let [z, mills] = terms.saved;
        // The first and second derivatives of −mills in z.
        let first = mills * (mills + z);
        let second = mills * (1.0 - first) - first * (mills + z);
        let grad_z = grad_log * mills - grad_score * reward * first * inverse_sd + grad_curvature * second * precision;
        let variance = -(0.5 * (grad_z * z + grad_score * terms.score) + grad_curvature * terms.curvature) * precision;
        Gradient { mean: grad_z * reward * inverse_sd, variance, outlier_probability: 0.0 }
    }

    fn expected(&self, mean: f64, variance: f64) -> f64 {
        2.0 * normal_cdf(mean / variance.sqrt()) - 1.0
    }

    fn expected_given(&self, _: f64, reward: f64, likelihood: f64) -> f64 {
        reward * (2.0 * likelihood - 1.0)
    }

    fn sample(&self, expected: f64, _: f64, normal: f64) -> f64 {
        (expected + 1.0 - 2.0 * normal_cdf(normal)).signum()
    }

    fn inverse_link(&self, linear: f64) -> (f64, f64) {
        let expected = 2.0 * logistic(2.0 * linear) - 1.0;
        (expected, 1.0 - expected * expected)
    }

    fn density(&self, reward: f64, expected: f64, _: f64) -> f64 {
        (1.0 + reward * expected) / 2.0
    }
}
