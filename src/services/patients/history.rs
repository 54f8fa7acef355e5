//! Entering a whole prior history.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::belief_cache::CachedBelief;
use super::chart::{Draft, Edit, Patients, Request, Tagged};
use super::reading::Patient;
use super::visit::{PastVisit, audited, history_rows, revision, same_facts};
use crate::error::{Error, Result};
use crate::store::VisitRow;

/// A whole history, oldest first.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct History {
    #[serde(alias = "history")]
    pub visits: Vec<PastVisit>,
    /// Applies to every visit. It may also list `patient`, for a new id that looks like another's.
    #[serde(default)]
    pub confirmed: Vec<String>,
}

impl From<Vec<PastVisit>> for History {
    fn from(visits: Vec<PastVisit>) -> Self {
        Self { visits, confirmed: Vec::new() }
    }
}

/// For each entered visit, the stored one whose place it takes: the one that it names, or else the next in turn.
fn places(named: impl Iterator<Item = Option<i64>>, stored: &[VisitRow]) -> Vec<Option<&VisitRow>> {
    let mut rest = stored;
    let place = |named: Option<i64>| {
        let passed = named.and_then(|named| rest.binary_search_by_key(&named, |visit| visit.visit).ok());
        let (visit, later) = rest[passed.unwrap_or(0)..].split_first()?;
        rest = later;
        Some(visit)
    };
    named.map(place).collect()
}

/// Numbers the visits. No number is given again once its visit is gone, and an open visit has the highest.
fn number(visits: &mut [VisitRow], places: &[Option<&VisitRow>], mut last_number: i64) {
    for (visit, place) in visits.iter_mut().zip(places) {
        let kept =
            place.map(|stored| stored.visit).filter(|&number| visit.treatment.is_some() || number == last_number);
        visit.visit = kept.unwrap_or(last_number + 1);
        last_number = last_number.max(visit.visit);
    }
}

fn closed(visits: &[VisitRow]) -> &[VisitRow] {
    &visits[..visits.partition_point(|visit| visit.treatment.is_some())]
}

/// Whether the chart says just this, apart from a question that has been asked since.
fn is_entered(after: &[VisitRow], before: &[VisitRow]) -> bool {
    let same =
        |before: &[VisitRow]| after.len() == before.len() && after.iter().zip(before).all(|(a, b)| same_facts(a, b));
    same(before) || (before.last().is_some_and(|last| last.asked_in.is_some()) && same(closed(before)))
}

impl Edit for History {
    type Output = Patient;

    async fn apply(&self, patients: &Patients, draft: &mut Draft<'_>) -> Result<Patient> {
        draft.check_no_twin(&self.confirmed)?;
        let model = draft.served.model.clone();
        let before = patients.whole_history(draft).await?;
        let places = places(self.visits.iter().map(|visit| visit.visit), &before);
        let mut after = history_rows("visits", &self.visits, model.schema(), &self.confirmed, |index| places[index])?;
        if draft.patient.version > 0 && is_entered(&after, &before) {
            return Patient::new(draft, &before);
        }
        let was_recorded = before.iter().any(|visit| visit.asked_in.is_some() && visit.treatment.is_some());
        if draft.request.if_match.is_none()
            && (was_recorded
                || (draft.patient.version > 0 && patients.store.has_voided_visit(&draft.patient.pseudonym).await?))
        {
            let detail = "the patient has visits that were recorded or voided here; \
                to replace them, send If-Match with the patient's ETag";
            return Err(Error::conflict("history_exists", detail));
        }
        let values: Vec<_> = before.iter().map(audited).collect::<Result<_>>()?;
        draft.sign(draft.entry("enter_history").with(json!({"before": values, "visits": after.len()})));

        let excludes_now = draft.current_visit() <= draft.patient.exclude_through;
        let excluded_last = before.last().is_some_and(|last| last.visit <= draft.patient.exclude_through);
        number(&mut after, &places, draft.patient.last_visit);
        for stored in &before {
            if after.binary_search_by_key(&stored.visit, |visit| visit.visit).is_err() {
                draft.write(VisitRow { voided: true, asked_in: None, ..revision(stored) });
            }
        }
        for (visit, place) in after.iter().zip(&places) {
            // A visit that is as it was keeps its recommendation.
            if !place.is_some_and(|stored| stored.visit == visit.visit && same_facts(stored, visit)) {
                draft.write(visit.clone());
            }
        }
        draft.recent = after;
        // An `exclude` stays with the visit in hand, or with the last one in case its treatment is undone.
        if excludes_now {
            draft.patient.exclude_through = draft.current_visit();
        } else if let Some(last) = closed(&draft.recent).last().filter(|_| excluded_last) {
            draft.patient.exclude_through = draft.patient.exclude_through.max(last.visit);
        }
        // Now, so that the first question is as quick as any other.
        draft.patient.forget_belief();
        let Draft { patient, recent, .. } = draft;
        let work = || CachedBelief::blank(&model).after(closed(recent), patient).map(drop);
        patients.models.compute(model.is_slow_for(recent.len()), work).await?;
        Patient::new(draft, &draft.recent)
    }
}

impl Patients {
    pub async fn enter_history(&self, request: &Request, history: &History) -> Result<Tagged<Patient>> {
        self.edit(request, history).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visit(visit: i64, is_open: bool) -> VisitRow {
        VisitRow { visit, treatment: (!is_open).then(String::new), ..VisitRow::default() }
    }

    /// The numbers that a history gets in a chart whose visits 2 and 5 were voided.
    fn numbers(named: &[Option<i64>], ends_open: bool) -> Vec<i64> {
        let stored = [1, 3, 4].map(|number| visit(number, false));
        let mut entered: Vec<_> = (1..=named.len()).map(|place| visit(0, ends_open && place == named.len())).collect();
        number(&mut entered, &places(named.iter().copied(), &stored), 5);
        entered.iter().map(|visit| visit.visit).collect()
    }

    #[test]
    fn a_voided_number_is_never_given_again() {
        assert_eq!(numbers(&[None; 5], false), [1, 3, 4, 6, 7]);
        assert_eq!(numbers(&[Some(1), Some(2)], false), [1, 3]);
    }

    #[test]
    fn a_visit_keeps_the_number_that_it_names_and_an_open_one_comes_last() {
        assert_eq!(numbers(&[Some(1), Some(4), None], false), [1, 4, 6]);
        assert_eq!(numbers(&[Some(4), Some(1)], false), [4, 6]);
        assert_eq!(numbers(&[None, None], true), [1, 6]);
    }
}
