//! An estimate with each patient's part in its error, from which any sum of estimates gets its interval.

use super::records::Records;
use crate::models::Estimate;
use crate::numerics::{add_scaled, dot, student_quantile};

#[derive(Clone)]
pub struct Influence {
    pub value: f64,
    by_patient: Vec<f64>,
    /// Each patient's squared share of the weights. Few large ones leave few degrees of freedom.
    leverages: Vec<f64>,
    /// A variance that the patients' parts do not show.
    pub unseen: f64,
}

impl Influence {
    /// A weighted mean over the rows. `term` gives a row's weight and its value.
    pub fn mean(records: &Records, term: impl Fn(usize) -> (f64, f64)) -> Self {
        let add = |[weights, sum]: [f64; 2], (weight, value): (f64, f64)| [weights + weight, sum + weight * value];
        let sums: Vec<[f64; 2]> =
            records.patients.iter().map(|rows| rows.clone().map(&term).fold([0.0; 2], add)).collect();
        let total = sums.iter().map(|[weight, _]| weight).sum::<f64>().max(1e-12);
        let value = sums.iter().map(|[_, sum]| sum).sum::<f64>() / total;
        // A patient pulls the mean towards themselves, which Bell and McCaffrey's (2002) correction undoes.
        let part = |&[weight, sum]: &[f64; 2]| (sum - weight * value) / total / (1.0 - weight / total).max(0.05).sqrt();
        let leverages = sums.iter().map(|[weight, _]| (weight / total).powi(2)).collect();
        Self { value, by_patient: sums.iter().map(part).collect(), leverages, unseen: 0.0 }
    }

    /// The number of equally weighted patients that would give as precise a mean.
    pub fn effective_patients(&self) -> f64 {
        self.leverages.iter().sum::<f64>().max(1e-12).recip()
    }

    /// For a part whose error is small beside the rest's, and so has no say in the degrees of freedom.
    pub fn minor(mut self) -> Self {
        self.leverages.fill(0.0);
        self
    }

    pub fn plus(mut self, scale: f64, other: &Self) -> Self {
        self.value += scale * other.value;
        add_scaled(&mut self.by_patient, scale, &other.by_patient);
        add_scaled(&mut self.leverages, scale * scale, &other.leverages);
        self.unseen += scale * scale * other.unseen;
        self
    }

    pub fn standard_error(&self) -> f64 {
        (dot(&self.by_patient, &self.by_patient) + self.unseen).sqrt()
    }

    /// Half the width of the interval that misses with this chance, by Student's t with Satterthwaite's freedom.
    pub fn margin(&self, misses: f64) -> f64 {
        let freedom = self.leverages.iter().sum::<f64>().powi(2) / dot(&self.leverages, &self.leverages).max(1e-300);
        student_quantile(1.0 - misses / 2.0, (freedom - 1.0).max(2.0)) * self.standard_error()
    }

    pub fn estimate(&self) -> Estimate {
        let (value, margin) = (self.value, self.margin(0.05));
        Estimate { value, low: value - margin, high: value + margin }
    }
}
