//! What a model makes of a patient's closed visits: its belief, and the outcomes that moved it most.

use serde::{Deserialize, Serialize};

use super::answer::Reason;
use super::time::day_of;
use super::visit::encoded;
use crate::domain::OutcomeWeights;
use crate::domain::survival::FollowUp;
use crate::error::Result;
use crate::models::{Belief, Model};
use crate::numerics::rounded;
use crate::store::{PatientRow, VisitRow};

/// Raise it whenever any model's state changes in shape or meaning. A belief of another format is rebuilt from the visits.
const FORMAT: u8 = 4;
/// For each outcome.
const KEPT_ATTRIBUTIONS: usize = 8;
const REASONS: usize = 3;

/// What one outcome did to the belief.
#[derive(Serialize, Deserialize)]
struct Attribution {
    visit: i64,
    treatment: String,
    /// Of the outcome in the schema.
    index: usize,
    /// As it was recorded.
    outcome: f64,
    /// The change in each treatment's worth.
    shifts: Vec<f32>,
}

impl Attribution {
    /// A shift that all treatments share changes no choice.
    fn size(&self) -> f32 {
        let shifts = || self.shifts.iter().copied();
        shifts().fold(f32::MIN, f32::max) - shifts().fold(f32::MAX, f32::min)
    }
}

pub(super) struct CachedBelief<'a> {
    pub model: &'a Model,
    pub belief: Box<dyn Belief + 'a>,
    /// When the last visit was.
    pub day: Option<f64>,
    attributions: Vec<Attribution>,
}

impl<'a> CachedBelief<'a> {
    pub fn blank(model: &'a Model) -> Self {
        Self { model, belief: model.predictor.new_belief(), day: None, attributions: Vec::new() }
    }

    /// The one that is stored with a patient, if it is this model's.
    pub fn saved(model: &'a Model, patient: &PatientRow) -> Option<Self> {
        let bytes = patient.belief.as_deref().filter(|_| patient.belief_model.as_ref() == Some(&model.id))?;
        let (attributions, belief) = postcard::take_from_bytes(bytes.strip_prefix(&[FORMAT])?).ok()?;
        Some(Self { model, belief: model.predictor.saved_belief(belief)?, day: None, attributions })
    }

    /// Takes in the visits, and saves itself with the patient. The last visit stays outside what is saved,
    /// because its outcome often comes late.
    pub fn after(mut self, visits: &[VisitRow], patient: &mut PatientRow) -> Result<Self> {
        let Some((last, settled)) = visits.split_last() else { return Ok(self) };
        let remembers = self.model.predictor.remembers();
        settled.iter().try_for_each(|visit| self.update(visit, remembers))?;
        if let Some(through) = settled.last() {
            let attributions = postcard::to_stdvec(&self.attributions).expect("attributions are plain data");
            patient.belief = Some([&[FORMAT][..], &attributions, &self.belief.save()].concat());
            (patient.belief_model, patient.belief_through) = (Some(self.model.id.clone()), through.visit);
        }
        self.update(last, true).map(|()| Self { day: day_of(last), ..self })
    }

    fn update(&mut self, row: &VisitRow, is_attributed: bool) -> Result<()> {
        let schema = self.model.schema();
        let Some(treatment) = row.treatment.as_ref().filter(|_| is_attributed) else {
            return encoded(row, schema, |visit| self.belief.observe(visit))?;
        };
        encoded(row, schema, |recorded| {
            for (index, shifts) in self.belief.learn(recorded)? {
                let outcome = recorded.outcome_at(index).expect("only an outcome teaches");
                let shifts = shifts.into_iter().map(|shift| shift as f32).collect();
                self.keep(Attribution { visit: row.visit, treatment: treatment.clone(), index, outcome, shifts });
            }
            Ok(())
        })?
    }

    /// They are kept by outcome, and within one the largest first.
    fn keep(&mut self, new: Attribution) {
        let (kept, index, size) = (&mut self.attributions, new.index, new.size());
        kept.insert(kept.partition_point(|it| it.index < index || it.index == index && it.size() > size), new);
        let beyond = kept.partition_point(|it| it.index < index) + KEPT_ATTRIBUTIONS;
        if kept.get(beyond).is_some_and(|it| it.index == index) {
            kept.remove(beyond);
        }
    }

    /// The outcomes that moved `picked` most against the other `options`.
    pub fn reasons(&self, picked: usize, options: &[usize], weights: &OutcomeWeights) -> Vec<Reason> {
        let reason = |attribution: &Attribution| {
            let outcome = self.model.schema().outcome_at(attribution.index);
            let name = (attribution.index > 0).then(|| outcome.name.clone());
            let weight = name.as_ref().map_or(1.0, |name| weights.of(name));
            let leads =
                options.iter().map(|&option| f64::from(attribution.shifts[picked] - attribution.shifts[option]));
            Reason {
                visit: attribution.visit,
                treatment: attribution.treatment.clone(),
                name,
                outcome: outcome.show(attribution.outcome),
                event: outcome.time().map(|_| FollowUp::of(attribution.outcome).event),
                shift: rounded(weight * leads.sum::<f64>() / (options.len() - 1).max(1) as f64),
            }
        };
        let unseen = 1e-4 * self.model.schema().outcome.scale().sd;
        let mut reasons: Vec<Reason> =
            self.attributions.iter().map(reason).filter(|reason| reason.shift.abs() > unseen).collect();
        reasons.sort_by(|a, b| b.shift.abs().total_cmp(&a.shift.abs()));
        reasons.truncate(REASONS);
        reasons
    }
}
