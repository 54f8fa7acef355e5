//! Reading and listing patients.

use std::collections::BTreeMap;

use futures_util::stream::{self, BoxStream, StreamExt};
use serde::Serialize;
use utoipa::ToSchema;

use super::chart::{Draft, Patients, Request, Tagged};
use super::visit::VisitView;
use crate::decision::Eligibility;
use crate::domain::OutcomeWeights;
use crate::error::{Error, Kind, Result};
use crate::json;
use crate::models::Model;
use crate::store::{Actor, Page, Paged, PatientRow, VisitRow};

/// About this much of a chart is in memory at a time, at about this much for each option of a recommendation.
const PIECE_BYTES: usize = 1 << 20;
const OPTION_BYTES: usize = 200;

#[derive(Debug, Serialize, ToSchema)]
pub struct Patient {
    pub program: String,
    pub patient: String,
    pub exclusions: Vec<String>,
    /// The treatments that those cover.
    pub ruled_out: Vec<String>,
    /// The treatments that the next question leaves out unless it sends its own `exclude`.
    pub exclude: Vec<String>,
    /// The patient's own, from their preferences.
    #[serde(skip_serializing_if = "OutcomeWeights::is_empty")]
    #[schema(required = false)]
    pub weights: OutcomeWeights,
    // Last, since a long chart is sent as this with no visits, and then those.
    pub visits: Vec<VisitView>,
}

impl Patient {
    pub(super) fn new(draft: &Draft, visits: &[VisitRow]) -> Result<Self> {
        let schema = draft.served.model.schema();
        let exclusions: Vec<String> = json::read(&draft.patient.exclusions)?;
        Ok(Self {
            program: draft.request.key.program.clone(),
            patient: draft.request.key.name.clone(),
            ruled_out: Eligibility::new(&draft.served.formulary(), &[], &exclusions, &mut Vec::new()).excluded_names(),
            exclusions,
            exclude: draft.current_exclude()?,
            weights: draft.own_weights()?.known_to(schema),
            visits: visits.iter().map(|visit| VisitView::new(visit, schema)).collect::<Result<_>>()?,
        })
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct PatientListing {
    pub patient: String,
    pub last_visit: i64,
}

/// Reads a patient's visits, as of one version, a piece at a time.
struct Pieces {
    patients: Patients,
    patient: PatientRow,
    model: std::sync::Arc<Model>,
    /// By visit.
    feedback: BTreeMap<i64, Vec<String>>,
    /// The number at which the next piece begins.
    next: i64,
    separator: &'static str,
}

impl Pieces {
    fn is_done(&self) -> bool {
        self.next > self.patient.last_visit
    }

    /// Some items of the JSON list of visits, and after the last of them the end of the chart.
    async fn next(&mut self) -> Result<String> {
        let schema = self.model.schema();
        let count =
            (PIECE_BYTES / (OPTION_BYTES * schema.treatments.len() * schema.outcomes().count())).clamp(1, 128) as i64;
        let numbers = self.next..=self.next + count - 1;
        self.next += count;
        let mut text = String::new();
        for row in
            self.patients.store.visits_as_of(&self.patient.pseudonym, self.patient.version, numbers, true).await?
        {
            let feedback = self.feedback.remove(&row.visit).unwrap_or_default();
            let feedback = feedback.iter().map(|content| json::read(content)).collect::<Result<_>>()?;
            text += std::mem::replace(&mut self.separator, ",");
            text += &json::write(&VisitView { feedback, ..VisitView::new(&row, schema)? });
        }
        Ok(if self.is_done() { text + "]}" } else { text })
    }
}

impl Patients {
    /// A [`Patient`] as JSON, in pieces, since a long chart of many options is larger than the memory.
    /// The read is in the audit trail before any of it leaves.
    pub async fn read(&self, request: &Request) -> Result<Tagged<BoxStream<'static, Result<String>>>> {
        let draft = self.open(request).await?;
        draft.require_patient()?;
        let (entries, ()) =
            tokio::try_join!(self.store.feedback(&draft.patient.pseudonym), self.store.note(draft.entry("read")))?;
        let mut feedback = BTreeMap::<_, Vec<_>>::new();
        entries.into_iter().for_each(|(visit, content)| feedback.entry(visit).or_default().push(content));
        let tag = draft.tag();
        let empty = json::write(&Patient::new(&draft, &[])?);
        let Draft { patient, served, .. } = draft;
        let mut pieces =
            Pieces { patients: self.clone(), patient, model: served.model, feedback, next: 1, separator: "" };
        let first = empty.strip_suffix("]}").expect("the visits come last").to_owned() + &pieces.next().await?;
        let busy = |_| Error::new(Kind::Busy, "overloaded", "other long charts are being read");
        let place =
            (!pieces.is_done()).then(|| self.long_reads.clone().try_acquire_owned()).transpose().map_err(busy)?;
        let rest = stream::try_unfold((pieces, place), async |(mut pieces, place)| match pieces.is_done() {
            true => Ok(None),
            false => Ok(Some((pieces.next().await?, (pieces, place)))),
        });
        Ok(Tagged { value: stream::iter([Ok(first)]).chain(rest).boxed(), tag })
    }

    pub async fn list(&self, actor: &Actor, program: &str, prefix: &str, page: &Page) -> Result<Paged<PatientListing>> {
        self.programs.check_exists(program).await?;
        self.store.note(actor.did("list_patients").in_program(program)).await?;
        let patients = self.store.patients(program, prefix, page).await?;
        Ok(page.of(patients.into_iter().map(|(patient, last_visit)| PatientListing { patient, last_visit }).collect()))
    }
}
