//! Where a numeric column's values lay in training.

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::error::{Error, Result, quoted, require};
use crate::limits;
use crate::numerics::{Moments, quantile, random};

/// Quantiles come from at most this many values.
const RANKED: usize = 100_000;

/// The range is rounded outwards and the median to three digits. An end that few patients reach is moved further out,
/// so that it is not their own measurement.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    pub min: f64,
    pub max: f64,
    pub median: f64,
    pub mean: f64,
    /// The standard deviation, or 1 for a constant.
    pub sd: f64,
}

impl Default for Summary {
    fn default() -> Self {
        Self { min: 0.0, max: 0.0, median: 0.0, mean: 0.0, sd: 1.0 }
    }
}

impl Summary {
    /// Summarises the values that are not NaN.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
        let Some(&first) = values.first() else { return Self::default() };
        let (min, max) = values.iter().fold((first, first), |(min, max), &value| (value.min(min), value.max(max)));
        // By chance and not by turns, which could fall in with patients' numbers of visits.
        let mut ranked: Vec<f64> = match values.len() {
            ..=RANKED => values.clone(),
            _ => values.choose_iter(&mut random(0, 0)).into_iter().flatten().take(RANKED).copied().collect(),
        };
        let [low, median, high] = [0.02, 0.5, 0.98].map(|share| quantile(&mut ranked, share));
        // One wild value must not set the scale for all the others.
        let reach = if high > low { 2.0 * (high - low) } else { f64::INFINITY };
        let moments: Moments = values.iter().map(|value| value.clamp(low - reach, high + reach)).collect();
        let span = if max > min { max - min } else { max.abs() };
        Self {
            min: round_within(span, min, f64::floor),
            max: round_within(span, max, f64::ceil),
            median: round_within(span.min(median.abs()), median, f64::round),
            mean: moments.mean,
            sd: if moments.sd() > 1e-12 * moments.mean.abs().max(1e-18) { moments.sd() } else { 1.0 },
        }
    }

    /// Moves each end that fewer than `crowd` of the values reach out to the next round number.
    pub fn hiding_rare_ends(self, values: &[f64], crowd: usize) -> Self {
        let span = self.max - self.min;
        if span < 1e-30 {
            return self;
        }
        let is_rare = |end: f64| values.iter().filter(|&&value| value == end).nth(crowd - 1).is_none();
        // 1, 2 or 5 times a power of ten, and at most a tenth of the range.
        let power = 10_f64.powf(span.log10().floor() - 1.0);
        let step = [5.0, 2.0].into_iter().find(|digit| 10.0 * digit * power <= span).unwrap_or(1.0) * power;
        let beyond = |end: f64| round_within(span, ((end / step + 1e-6).floor() + 1.0) * step, f64::round);
        let floor = if self.min >= 0.0 { 0.0 } else { f64::MIN };
        Self {
            min: if is_rare(self.min) { (0.0 - beyond(-self.min)).max(floor) } else { self.min },
            max: if is_rare(self.max) { beyond(self.max) } else { self.max },
            ..self
        }
    }

    pub fn standardise(&self, value: f64) -> f64 {
        (value - self.mean) / self.sd
    }

    /// For a column that is positive and skewed, its logarithm, standardised as if it were log-normal.
    pub fn standardise_logarithm(&self, value: f64) -> Option<f64> {
        (self.min >= 0.0 && self.mean > 1.1 * self.median).then(|| {
            // The offset gives zero a logarithm.
            let offset = 0.1 * self.mean;
            let variance = (self.sd / (self.mean + offset)).powi(2).ln_1p().max(1e-12);
            (((value.max(0.0) + offset) / (self.mean + offset)).ln() + variance / 2.0) / variance.sqrt()
        })
    }

    /// How far a value lies outside the range, in widths of the range. A long upper tail, as many lab values have,
    /// gets four times the room.
    fn overshoot(&self, value: f64) -> f64 {
        let span = if self.max > self.min { self.max - self.min } else { self.max.abs().max(1.0) };
        let long_tail = self.max - self.median > 3.0 * (self.median - self.min);
        (self.min - value).max((value - self.max) / if long_tail { 4.0 } else { 1.0 }) / span
    }

    /// Whether a value is more likely a slip of the keyboard than a patient.
    pub fn is_far(&self, value: f64) -> bool {
        self.overshoot(value) > 1.0
    }

    /// Whether a model would be guessing about it.
    pub fn is_unfamiliar(&self, value: f64) -> bool {
        self.overshoot(value) > 0.25
    }

    /// The number in a request's `field`. A far one must have its `name` in `confirmed`.
    pub(super) fn read(
        &self,
        field: &dyn Fn() -> String,
        name: &str,
        value: &Value,
        confirmed: &[String],
    ) -> Result<f64> {
        let number =
            value.as_f64().ok_or_else(|| Error::invalid("wrong_type", format!("{} must be a number", field())))?;
        require!(number.abs() <= limits::MAGNITUDE, "out_of_range", "{} is beyond ±{:e}", field(), limits::MAGNITUDE);
        require!(
            !self.is_far(number) || confirmed.iter().any(|confirmed| confirmed == name),
            "far_value",
            "{} is {number}, far outside the {} to {} seen in training; if it is right, list {} in \"confirmed\"",
            field(),
            self.min,
            self.max,
            quoted(name)
        );
        Ok(number)
    }

    pub(super) fn is_sound(&self) -> bool {
        let bounded = |value: &f64| value.abs() <= 10.0 * limits::MAGNITUDE;
        [self.min, self.max, self.median, self.mean, self.sd].iter().all(bounded)
            && self.sd > 1e-31
            && self.min <= self.max
    }
}

/// Rounds at the third significant digit of `span`.
fn round_within(span: f64, value: f64, round: fn(f64) -> f64) -> f64 {
    if span < 1e-30 {
        return value;
    }
    let digits = 2 - span.log10().floor() as i32;
    let power = 10_f64.powi(digits.abs());
    if digits >= 0 { round(value * power) / power } else { round(value / power) * power }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::normal;

    #[test]
    fn a_slipped_digit_is_far_and_a_long_tail_is_not() {
        let random = &mut random(1, 0);
        let score = Summary::of((0..500).map(|_| 24.0 + 9.0 * normal(random)));
        assert!(score.is_far(240.0) && !score.is_far(70.0));
        let lab = Summary::of((0..500).map(|_| (3.0 + normal(random)).exp()));
        assert!((0..2000).all(|_| !lab.is_far((3.0 + normal(random)).exp())));
    }

    #[test]
    fn an_end_is_nobodys_own_value_unless_many_share_it() {
        let ends = |values: Vec<f64>| {
            let summary = Summary::of(values.iter().copied()).hiding_rare_ends(&values, 5);
            [summary.min, summary.max]
        };
        assert_eq!(ends((43..=104).map(f64::from).collect()), [40.0, 105.0]);
        assert_eq!(ends((40..=100).map(f64::from).collect()), [35.0, 105.0]);
        assert_eq!(ends((0..50).map(|i| f64::from(i % 2)).collect()), [0.0, 1.0]);
        assert_eq!(ends(vec![0.01, 0.3, 0.7]), [0.0, 0.75]);
    }

    #[test]
    fn one_wild_value_does_not_set_the_scale() {
        let summary = Summary::of((0..200).map(|i| f64::from(i % 10)).chain([99_999.0]));
        assert!(summary.sd < 4.0 && summary.max >= 99_999.0);
    }
}
