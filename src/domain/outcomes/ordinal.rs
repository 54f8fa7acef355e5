//! An ordered scale. Around its mean level, the chance of each level follows an ordered probit.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::kind::Kind;
use super::number::Number;
use crate::domain::{Summary, position};
use crate::error::{Error, Result, listed};
use crate::limits;
use crate::numerics::{argmax, dot, normal_cdf, normal_quantile, normalise, pick, root};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ordinal {
    #[serde(flatten)]
    pub summary: Summary,
    /// Lowest first.
    pub levels: Vec<String>,
    /// How common each level is in training.
    pub shares: Vec<f64>,
    /// Whether the upload said so. Only then are other numbers refused.
    pub declared: bool,
}

/// The 3 of "3_worse".
pub fn leading_number(label: &str) -> Option<f64> {
    label.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

impl Ordinal {
    pub fn new(levels: Vec<String>, declared: bool) -> Self {
        Self { summary: Summary::default(), shares: vec![1.0 / levels.len() as f64; levels.len()], levels, declared }
    }

    /// The levels themselves, where they are rising numbers.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        let number = |level: &String| level.parse().ok().filter(|number: &f64| number.abs() <= limits::MAGNITUDE);
        self.levels.iter().map(number).collect::<Option<Vec<f64>>>().filter(|all| all.is_sorted_by(|a, b| a < b))
    }

    /// The numbers that the levels begin with, where they count up by one.
    pub fn numbering(&self) -> Option<Vec<f64>> {
        let numbers: Option<Vec<f64>> = self.levels.iter().map(|level| leading_number(level)).collect();
        numbers.filter(|all| all.is_sorted_by(|a, b| b - a == 1.0))
    }

    /// What each level counts as.
    pub fn values(&self) -> Vec<f64> {
        let ranks = || (1..=self.levels.len()).map(|rank| rank as f64).collect();
        self.numbers().or_else(|| self.numbering()).unwrap_or_else(ranks)
    }

    pub(super) fn summarise(&mut self, outcomes: &[f64]) {
        let (values, summary) = (self.values(), Summary::of(outcomes.iter().copied()));
        // Half a visit more, so that no level is impossible.
        self.shares.fill(0.5);
        for outcome in outcomes.iter().filter(|outcome| !outcome.is_nan()) {
            self.shares[argmax(values.iter().map(|value| -(value - outcome).abs()))] += 1.0;
        }
        normalise(&mut self.shares);
        let ends = outcomes.iter().chain(&values).copied();
        let (min, max) = (ends.clone().fold(f64::MAX, f64::min), ends.fold(f64::MIN, f64::max));
        self.summary = Summary { min, max, ..summary };
    }

    /// P(above level k) = Φ((shift − cutₖ) / spread). The cuts give all patients their shares, and the shift this mean.
    pub fn probabilities(&self, mean: f64, variance: f64) -> Vec<f64> {
        let (values, spread) = (self.values(), (variance.sqrt() / self.summary.sd).clamp(0.2, 1.0));
        let cut = |level: usize| normal_quantile(self.shares[..level].iter().sum::<f64>().clamp(1e-7, 1.0 - 1e-7));
        let cuts = [vec![f64::NEG_INFINITY], (1..values.len()).map(cut).collect(), vec![f64::INFINITY]].concat();
        let chances = |shift: f64| {
            let below = Vec::from_iter(cuts.iter().map(|cut| normal_cdf((cut - shift) / spread)));
            Vec::from_iter(below.windows(2).map(|pair| (pair[1] - pair[0]).max(0.0)))
        };
        chances(root([-10.0, 10.0], |shift| dot(&chances(shift), &values) - mean))
    }
}

impl Kind for Ordinal {
    fn scale(&self) -> Summary {
        self.summary
    }

    fn read(&self, field: &str, value: &Value, confirmed: &[String]) -> Result<f64> {
        let values = self.values();
        let level = match value.as_f64() {
            Some(_) if !self.declared && self.numbers().is_some() => {
                return Number(&self.summary).read(field, value, confirmed);
            }
            // Where levels are numbers that fall, a number is a level's name and not its rank.
            Some(number) if self.levels.iter().all(|level| level.parse::<f64>().is_ok()) => {
                self.levels.iter().position(|level| level.parse() == Ok(number))
            }
            Some(number) => self.numbering().and_then(|numbers| numbers.iter().position(|&it| it == number)),
            None => value.as_str().and_then(|label| position(self.levels.iter(), label)),
        };
        let detail = || format!("{field} must be one of the levels {}", listed(&self.levels));
        level.map(|level| values[level]).ok_or_else(|| Error::invalid("unknown_level", detail()))
    }

    fn show(&self, outcome: f64) -> Value {
        let level = self.values().iter().position(|&value| value == outcome).filter(|_| self.numbers().is_none());
        level.map_or(outcome.into(), |level| self.levels[level].as_str().into())
    }

    fn bounded(&self, expected: f64) -> f64 {
        expected.clamp(self.summary.min, self.summary.max)
    }

    fn quantile(&self, mean: f64, variance: f64, share: f64) -> Option<f64> {
        Some(self.values()[pick(&self.probabilities(mean, variance), share)])
    }

    fn is_sound(&self) -> bool {
        self.summary.is_sound()
            && (2..=limits::LEVELS).contains(&self.levels.len())
            && self.shares.len() == self.levels.len()
            && self.shares.iter().all(|share| (0.0..=1.0).contains(share))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scale(levels: &[&str]) -> Ordinal {
        Ordinal::new(levels.iter().map(|level| level.to_string()).collect(), true)
    }

    #[test]
    fn a_level_counts_as_its_own_number_or_else_as_its_rank() {
        assert_eq!(scale(&["0", "5", "20"]).values(), [0.0, 5.0, 20.0]);
        assert_eq!(scale(&["0_none", "1_mild", "2_severe"]).values(), [0.0, 1.0, 2.0]);
        assert_eq!(scale(&["10-19", "20-29", "30-39"]).values(), [1.0, 2.0, 3.0]);
        let falling = scale(&["3", "2", "1"]);
        assert_eq!(falling.read("outcome", &json!(3), &[]).unwrap(), 1.0);
        assert_eq!(falling.read("outcome", &falling.show(1.0), &[]).unwrap(), 1.0);
        assert!(scale(&["none", "mild"]).read("outcome", &json!(1), &[]).is_err());
    }

    #[test]
    fn the_levels_have_the_expected_mean_and_the_average_patient_has_the_shares() {
        let mut scale = scale(&["1", "2", "3", "4"]);
        scale.summarise(&[[1.0; 400].as_slice(), &[2.0; 100], &[3.0; 200], &[4.0; 300]].concat());
        for mean in [1.0, 1.2, 2.9, 4.0] {
            let chances = scale.probabilities(mean, 0.5);
            assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-9);
            assert!((dot(&chances, &scale.values()) - mean).abs() < 1e-4);
        }
        let chances = scale.probabilities(2.4, scale.summary.sd.powi(2));
        assert!(chances.iter().zip([0.4, 0.1, 0.2, 0.3]).all(|(chance, share)| (chance - share).abs() < 0.002));
    }
}
