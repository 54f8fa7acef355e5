//! A time to an event, which may be censored. What counts is the time free of the event up to a horizon.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Likelihood;
use super::kind::Kind;
use super::normal::Normal;
use super::number::Number;
use super::survival::{Curve, FollowUp, STEPS, kaplan_meier};
use crate::domain::Summary;
use crate::error::{Result, require};
use crate::limits;
use crate::numerics::{Moments, significant};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TimeToEvent {
    /// The range and median are of the times of follow-up. The mean and spread are of the time up to the horizon.
    #[serde(flatten)]
    pub summary: Summary,
    /// The name of the event's column.
    pub event: String,
    pub event_horizon: f64,
    /// The share free of the event in training, at equal steps from 0 to the horizon.
    pub survival: Vec<f64>,
}

impl TimeToEvent {
    pub fn new(event: &str, event_horizon: f64) -> Self {
        Self { summary: Summary::default(), event: event.to_owned(), event_horizon, survival: vec![1.0; STEPS + 1] }
    }

    pub(super) fn summarise(&mut self, outcomes: &[f64], summary_of: &dyn Fn(&[f64]) -> Summary) {
        let follow_ups = Vec::from_iter(outcomes.iter().filter(|it| !it.is_nan()).map(|&it| FollowUp::of(it)));
        let points = kaplan_meier(follow_ups.iter().map(|&it| (it, 1.0)).collect(), self.event_horizon);
        self.survival = points.into_iter().map(|[survival, _]| significant(survival, 4)).collect();
        let curve = self.curve();
        let times: Moments = (0..1_000).map(|step| curve.quantile((f64::from(step) + 0.5) / 1_000.0)).collect();
        let [mean, sd] = [times.mean, times.sd().max(0.01)].map(|share| share * self.event_horizon);
        self.summary = Summary { mean, sd, ..summary_of(&Vec::from_iter(follow_ups.iter().map(|it| it.time))) };
    }

    pub fn curve(&self) -> Curve {
        Curve::new(self.survival.iter().copied())
    }

    /// Whether it was censored before the horizon.
    pub fn is_open(&self, follow_up: FollowUp) -> bool {
        !follow_up.event && follow_up.time < self.event_horizon
    }

    pub(super) fn completed(&self, follow_up: FollowUp, expected: Option<f64>) -> f64 {
        let (time, horizon) = (follow_up.time, self.event_horizon);
        if !self.is_open(follow_up) {
            return time.min(horizon);
        }
        let curve = expected.map_or_else(|| self.curve(), |expected| self.curve().with_mean(expected / horizon));
        horizon * curve.mean_after(time / horizon)
    }
}

impl Kind for TimeToEvent {
    fn likelihood(&self) -> &'static dyn Likelihood {
        &Normal
    }

    fn scale(&self) -> Summary {
        self.summary
    }

    /// The time alone.
    fn read(&self, field: &str, value: &Value, confirmed: &[String]) -> Result<f64> {
        let is_possible = value.as_f64().is_none_or(|time| time >= 0.0);
        require!(is_possible, "invalid_outcome", "{field} is a time, so it cannot be negative");
        Number(&self.summary).read(field, value, confirmed)
    }

    fn show(&self, outcome: f64) -> Value {
        FollowUp::of(outcome).time.into()
    }

    fn bounded(&self, expected: f64) -> f64 {
        expected.clamp(0.0, self.event_horizon)
    }

    fn quantile(&self, mean: f64, _: f64, share: f64) -> Option<f64> {
        Some(self.event_horizon * self.curve().with_mean(mean / self.event_horizon).quantile(share))
    }

    fn is_sound(&self) -> bool {
        self.summary.is_sound()
            && (1e-12..=limits::MAGNITUDE).contains(&self.event_horizon)
            && self.survival.len() == STEPS + 1
            && self.survival.is_sorted_by(|a, b| (0.0..=*a).contains(b) && *a <= 1.0)
    }
}
