//! Telling whether a cohort's patients are among those who trained a model, without holding any of them.
//!
//! A count sketch (Charikar, Chen and Farach-Colton, 2002) adds ±1 to one cell for each patient. The product of two
//! sketches is about the number of patients that they share. Cells hold several patients, so none stands out.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::{Cohort, Schema, Translation};
use crate::numerics::dot;

const MOST_CELLS: usize = 1_024;
/// Fewer of a cohort's patients could flatter a model but little.
const LEAST_SHARE: f64 = 0.1;
const STANDARD_ERRORS: f64 = 4.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    cells: Vec<i32>,
    patients: usize,
    /// The chance that two different patients look the same.
    coincidence: f64,
}

impl Fingerprint {
    pub fn of(cohort: &Cohort) -> Self {
        let keys = keys(cohort, &cohort.schema);
        let cells = (keys.len() / 2).clamp(1, MOST_CELLS);
        Self::new(keys, cells)
    }

    fn new(mut keys: Vec<u64>, size: usize) -> Self {
        let (mut cells, patients) = (vec![0; size], keys.len());
        keys.iter().for_each(|key| cells[(key >> 1) as usize % size] += if key & 1 == 0 { 1 } else { -1 });
        keys.sort_unstable();
        let pairs = |count: usize| count as f64 * (count as f64 - 1.0);
        let alike: f64 = keys.chunk_by(|a, b| a == b).map(|same| pairs(same.len())).sum();
        Self { cells, patients, coincidence: alike / pairs(patients).max(1.0) }
    }

    /// Whether clearly more of the cohort's patients are in it than chance would put there. `schema` is the model's.
    pub fn is_shared_by(&self, cohort: &Cohort, schema: &Schema) -> bool {
        let other = Self::new(keys(cohort, schema), self.cells.len().max(1));
        let [ours, theirs] = [self, &other].map(|it| Vec::from_iter(it.cells.iter().copied().map(f64::from)));
        let by_chance = self.patients as f64 * other.patients as f64 * self.coincidence.max(other.coincidence);
        let shared = ours.iter().zip(&theirs).map(|(a, b)| a * b).sum::<f64>() - by_chance;
        let variance = dot(&ours, &ours) * dot(&theirs, &theirs) / theirs.len() as f64 + 4.0 * by_chance;
        shared > (STANDARD_ERRORS * variance.sqrt()).max(LEAST_SHARE * other.patients as f64)
    }
}

/// Of each patient's first visit with an outcome, in the schema's terms. It stays the same as their history grows.
fn keys(cohort: &Cohort, schema: &Schema) -> Vec<u64> {
    let Ok(translation) = Translation::between("cohort", &cohort.schema, schema) else { return Vec::new() };
    let key = |patient: usize| {
        let visit = cohort.history(patient).find(|visit| visit.outcome.is_some())?;
        let treatment = visit.treatment.and_then(|given| translation.treatments[given]).map(|given| given as f64);
        // A time of follow-up grows.
        let outcome = visit.outcome.filter(|_| schema.outcome.time().is_none());
        let values = translation.context(visit.context).into_iter().chain(treatment).chain(outcome);
        let bytes = values.map(|value| if value.is_nan() { [0xFF; 8] } else { value.to_le_bytes() });
        Some(u64::from_le_bytes(*bytes.fold(Sha256::new(), Sha256::chain_update).finalize().first_chunk()?))
    };
    (0..cohort.patient_count()).filter_map(key).collect()
}
