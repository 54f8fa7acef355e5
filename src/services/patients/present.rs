//! Where a patient's care stands now, for a caller that brings it up to date from elsewhere.

use jiff::Timestamp;

use super::answering::DecisionInputs;
use super::chart::{Patients, Request};
use super::outcomes::recorded_outcomes;
use crate::domain::Context;
use crate::error::{Error, Result};
use crate::json;
use crate::services::programs::Served;
use crate::store::VisitRow;

pub struct Present {
    pub served: Served,
    /// `None` for a patient who is not stored yet.
    pub tag: Option<String>,
    pub exclusions: Vec<String>,
    pub last: Option<ClosedVisit>,
    pub open: Option<OpenVisit>,
}

pub struct ClosedVisit {
    pub visit: i64,
    pub at: Timestamp,
    /// One for each of the schema's outcomes.
    pub outcomes: Vec<Option<f64>>,
}

pub struct OpenVisit {
    pub visit: i64,
    pub at: Timestamp,
    /// The part of its context that did not come from a health record.
    pub entered: Context,
}

fn time_of(row: &VisitRow) -> Result<Timestamp> {
    row.at.parse().map_err(Error::internal)
}

impl Patients {
    /// For a caller who shows part of the [`Present`].
    pub async fn note_read(&self, request: &Request) -> Result<()> {
        self.store.note(self.open(request).await?.entry("read")).await
    }

    pub async fn present(&self, request: &Request) -> Result<Present> {
        let mut draft = self.open(request).await?;
        let open = draft.recent.pop_if(|visit| visit.treatment.is_none()).map(|row| -> Result<_> {
            let inputs: Option<DecisionInputs> = row.question.as_deref().map(json::read).transpose()?;
            let mut entered: Context = json::read(&row.context)?;
            entered.retain(|name, _| !inputs.iter().any(|inputs| inputs.from_record.contains(name)));
            Ok(OpenVisit { visit: row.visit, at: time_of(&row)?, entered })
        });
        let last = draft.recent.last().map(|row| -> Result<_> {
            let outcomes = recorded_outcomes(row, draft.served.model.schema())?;
            Ok(ClosedVisit { visit: row.visit, at: time_of(row)?, outcomes })
        });
        Ok(Present {
            last: last.transpose()?,
            tag: (draft.patient.version > 0).then(|| draft.tag()),
            exclusions: json::read(&draft.patient.exclusions)?,
            open: open.transpose()?,
            served: draft.served,
        })
    }
}
