//! From resamples to 95% intervals that stay within the outcome's range and never shrink to a point.
//!
//! Resampling cannot show an outcome that no patient had. Among n patients, a share of 1 − 0.05^(1/n) ≈ 3/n may go unseen
//! (the rule of three). So each side of an interval is √(resampled² + unseen²), where `unseen` is how far that share
//! could move the value, times the share of patients who have the commonest total. For a risk this is close to the
//! mid-p binomial interval, and for a measurement without ties it adds nothing.

use std::collections::BTreeMap;

use super::episodes::Episodes;
use super::estimators::{Bootstrap, Step};
use super::overlap::{effective_sample_size, shares};
use crate::domain::OutcomeKind;
use crate::models::Estimate;
use crate::numerics::quantile;

/// The values that a policy can have.
pub struct Scale {
    least: f64,
    most: f64,
    /// How far apart two patients' totals can be expected to lie, at most.
    span: f64,
    /// Each patient's summed, discounted outcomes.
    totals: Vec<f64>,
}

/// What a policy's weights leave open.
#[derive(Clone, Copy)]
pub struct Doubt {
    /// The share of patients who may be unlike any that were seen.
    unseen: f64,
    /// The share of its paths that the records lack.
    missing: f64,
}

/// A policy's value by each estimator.
pub struct Values {
    pub by_name: [Bootstrap; 6],
    pub doubt: Doubt,
}

fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(least, most): (f64, f64), value: f64| (least.min(value), most.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// The least and the most that one visit's outcome can be.
fn outcome_range(episodes: &Episodes) -> (f64, f64) {
    let cohort = episodes.examples.cohort;
    let (least, most) = match extremes(cohort.visits().filter_map(|visit| visit.outcome)) {
        _ if matches!(cohort.schema.outcome.kind, OutcomeKind::YesNo { .. }) => (0.0, 1.0),
        // An outcome that never varies shows no range. Zeros or ones are taken for an event.
        (0.0, 0.0) | (1.0, 1.0) => (0.0, 1.0),
        (least, most) if least == most => (least - least.abs().min(1.0), most + most.abs().min(1.0)),
        range => range,
    };
    extremes([least, most].into_iter().chain(episodes.schedule.stand_in))
}

impl Scale {
    pub fn new(episodes: &Episodes, steps: &[Vec<Step>]) -> Self {
        let (schedule, (low, high)) = (&episodes.schedule, outcome_range(episodes));
        let measured = (0..schedule.horizon).filter(|&step| schedule.is_measured(step));
        let factors: Vec<f64> = measured.map(|step| schedule.discount.powi(step as i32)).collect();
        // An outcome such as death comes once, however many visits there are.
        let comes_once = steps.iter().all(|steps| steps.iter().filter(|step| step.outcome != 0.0).count() <= 1);
        let (least, most) = match comes_once {
            true => extremes(factors.iter().flat_map(|factor| [factor * low, factor * high])),
            false => extremes([low, high].map(|end| end * factors.iter().sum::<f64>())),
        };
        let total = |steps: &Vec<Step>| steps.iter().rfold(0.0, |later, step| step.outcome + schedule.discount * later);
        let totals: Vec<f64> = steps.iter().map(total).collect();
        let (lowest, highest) = extremes(totals.iter().copied());
        Self { least, most, span: (highest - lowest).max(factors[0] * (high - low)), totals }
    }

    /// From each patient's last weight.
    pub fn doubt(&self, log_weights: impl Iterator<Item = f64> + Clone, missing: f64) -> Doubt {
        let shares = shares(log_weights);
        let mut by_total = BTreeMap::<u64, f64>::new();
        // Adding zero turns −0 into 0.
        self.totals.iter().zip(&shares).for_each(|(total, share)| {
            *by_total.entry((total + 0.0).to_bits()).or_default() += share;
        });
        let tied = by_total.into_values().fold(0.0, f64::max);
        Doubt { unseen: tied * (1.0 - 0.05_f64.powf(effective_sample_size(&shares).recip())), missing }
    }

    /// The nearest possible value, and how far unseen patients could move it down and up.
    fn bounded(&self, bootstrap: &Bootstrap, doubt: Doubt) -> (f64, [f64; 2]) {
        let value = bootstrap.value.clamp(self.least, self.most);
        (value, [value - self.least, self.most - value].map(|room| doubt.unseen * room.min(self.span)))
    }

    pub fn estimates(&self, values: &Values) -> [Estimate; 6] {
        let estimates = values.by_name.each_ref().map(|bootstrap| {
            let (value, unseen) = self.bounded(bootstrap, values.doubt);
            interval(value, bootstrap, unseen)
        });
        self.finished(estimates, values.doubt.missing, self.least, self.most)
    }

    /// `first` less `second`, from the same resamples.
    pub fn differences(&self, first: &Values, second: &Values) -> [Estimate; 6] {
        let difference = |index: usize| {
            let (a, b) = (&first.by_name[index], &second.by_name[index]);
            let resamples = a.resamples.iter().zip(&b.resamples).map(|(a, b)| a - b).collect();
            let (a_value, [a_down, a_up]) = self.bounded(a, first.doubt);
            let (b_value, [b_down, b_up]) = self.bounded(b, second.doubt);
            let unseen = [a_down.hypot(b_up), a_up.hypot(b_down)];
            interval(a_value - b_value, &Bootstrap { value: a.value - b.value, resamples }, unseen)
        };
        let width = self.most - self.least;
        self.finished(std::array::from_fn(difference), first.doubt.missing + second.doubt.missing, -width, width)
    }

    /// Allows any outcome on the missing paths, and cuts off what is impossible.
    fn finished(&self, estimates: [Estimate; 6], missing: f64, least: f64, most: f64) -> [Estimate; 6] {
        let [_, _, wis, ..] = estimates;
        estimates.map(|Estimate { value, low, high }| {
            // Where paths are missing, an unweighted estimate also lacks their share of the outcome's level.
            let (low, high) = if missing > 0.0 { (low.min(wis.low), high.max(wis.high)) } else { (low, high) };
            let slack = missing * self.span;
            Estimate { value, low: (low - slack).max(least), high: (high + slack).min(most) }
        })
    }
}

/// The percentile interval, moved to lie around `value` and widened for the unseen.
fn interval(value: f64, bootstrap: &Bootstrap, [down, up]: [f64; 2]) -> Estimate {
    let errors = bootstrap.resamples.iter().map(|resample| resample - bootstrap.value);
    let mut errors: Vec<f64> = errors.filter(|error| error.is_finite()).chain([0.0]).collect();
    Estimate {
        value,
        low: value - quantile(&mut errors, 0.025).min(0.0).hypot(down),
        high: value + quantile(&mut errors, 0.975).max(0.0).hypot(up),
    }
}
