//! The share of patients who are still free of an event, from time 0 to a horizon.

use crate::numerics::root;

/// A curve is kept at this many equal steps, so that it shows no patient's own time.
pub const STEPS: usize = 40;

/// A time of follow-up, and whether it ended in the event.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FollowUp {
    pub time: f64,
    pub event: bool,
}

impl FollowUp {
    /// As a visit holds it: a censored time is negative.
    pub fn outcome(self) -> f64 {
        if self.event { self.time.abs() } else { -self.time.max(f64::MIN_POSITIVE) }
    }

    pub fn of(outcome: f64) -> Self {
        Self { time: if outcome == -f64::MIN_POSITIVE { 0.0 } else { outcome.abs() }, event: outcome >= 0.0 }
    }
}

/// Kaplan and Meier's estimate from weighted patients, at time 0 and after each step. Each comes with its standard
/// error by Greenwood's formula, in which the effective number at risk stands for the number (Xie and Liu, 2005).
pub fn kaplan_meier(mut patients: Vec<(FollowUp, f64)>, horizon: f64) -> Vec<[f64; 2]> {
    // Latest first, so that the sums of those at risk only grow. A patient who is censored at an event's time is among them.
    patients.sort_unstable_by(|a, b| b.0.time.total_cmp(&a.0.time));
    let (mut at_risk, mut squares, mut by_step) = (0.0, 0.0, [(1.0, 0.0); STEPS + 1]);
    for tied in patients.chunk_by(|a, b| a.0.time == b.0.time) {
        tied.iter().for_each(|(_, weight)| (at_risk, squares) = (at_risk + weight, squares + weight * weight));
        let hazard = tied.iter().filter(|it| it.0.event).map(|it| it.1).sum::<f64>() / at_risk;
        let step = (tied[0].0.time / horizon * STEPS as f64 - 1e-9).ceil().max(1.0) as usize;
        if let Some((passing, variance)) = by_step.get_mut(step) {
            *passing *= (1.0 - hazard).max(0.0);
            *variance += hazard / (1.0 - hazard).max(1e-9) * squares / (at_risk * at_risk);
        }
    }
    let accumulate = |(survival, sum): &mut (f64, f64), (passing, variance): (f64, f64)| {
        (*survival, *sum) = (*survival * passing, *sum + variance);
        Some([*survival, *survival * sum.sqrt()])
    };
    by_step.into_iter().scan((1.0, 0.0), accumulate).collect()
}

/// Straight between its points. Times are shares of the horizon.
pub struct Curve(Vec<f64>);

impl Curve {
    /// It never quite reaches 1 or 0 after its start, since no power could then move it.
    pub fn new(points: impl IntoIterator<Item = f64>) -> Self {
        let inside = |(step, point): (usize, f64)| point.clamp(1e-6, 1.0 - 1e-5 * step as f64);
        Self(points.into_iter().enumerate().map(inside).collect())
    }

    /// That of a patient with this restricted mean, under proportional hazards: this curve to some power.
    pub fn with_mean(&self, mean: f64) -> Self {
        let logarithms = Vec::from_iter(self.0.iter().map(|point| point.ln()));
        let powered = |log_ratio: f64| {
            let ratio = log_ratio.exp();
            Self(logarithms.iter().map(|logarithm| (ratio * logarithm).exp().max(1e-12)).collect())
        };
        powered(root([-12.0, 12.0], |log_ratio| mean - powered(log_ratio).mean_after(0.0)))
    }

    /// The chance of the event by the horizon.
    pub fn risk(&self) -> f64 {
        1.0 - self.0[STEPS]
    }

    /// The restricted mean of those who are free of the event at `time`.
    pub fn mean_after(&self, time: f64) -> f64 {
        let step = ((time * STEPS as f64) as usize).min(STEPS - 1);
        let rest = (step + 1) as f64 - time * STEPS as f64;
        let now = self.0[step + 1] + rest * (self.0[step] - self.0[step + 1]);
        let later: f64 = self.0[step + 1..].windows(2).map(|pair| pair[0] + pair[1]).sum();
        time + (rest * (now + self.0[step + 1]) + later) / (2.0 * STEPS as f64 * now)
    }

    /// The time by which this share has had the event, or the horizon.
    pub fn quantile(&self, share: f64) -> f64 {
        let Some(step) = self.0[1..].iter().position(|&point| point < 1.0 - share) else { return 1.0 };
        let within = (self.0[step] - (1.0 - share)) / (self.0[step] - self.0[step + 1]).max(1e-12);
        (step as f64 + within) / STEPS as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kaplan_meier_matches_a_worked_example() {
        // Events at 1, 3 and 3; censored at 2, 3 and 5. S = 5/6 and then 5/6 · 2/4; Greenwood's sum is 1/30 + 2/8.
        let patients = [1.0, -2.0, 3.0, 3.0, -3.0, -5.0].map(|outcome| (FollowUp::of(outcome), 2.0));
        let curve = kaplan_meier(patients.into(), 4.0);
        assert_eq!([curve[9][0], curve[10][0]], [1.0, 1.0 - 1.0 / 6.0]);
        let [survival, error] = curve[STEPS];
        assert!((survival - 5.0 / 12.0).abs() < 1e-12);
        assert!((error - survival * (1.0_f64 / 30.0 + 0.25).sqrt()).abs() < 1e-12);
    }

    #[test]
    fn an_exponential_curve_has_its_closed_forms() {
        let all = Curve::new((0..=STEPS).map(|step| (-(step as f64) / STEPS as f64).exp()));
        let mean = |rate: f64, span: f64| (1.0 - (-rate * span).exp()) / rate;
        let doubled = all.with_mean(mean(2.0, 1.0));
        assert!((doubled.risk() - (1.0 - (-2.0_f64).exp())).abs() < 1e-3);
        assert!((doubled.mean_after(0.31) - 0.31 - mean(2.0, 0.69)).abs() < 1e-3);
        assert!((doubled.quantile(0.5) - 2.0_f64.ln() / 2.0).abs() < 1e-3 && doubled.quantile(0.95) == 1.0);
    }
}
