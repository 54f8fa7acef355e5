//! Cohorts to learn from: uploaded tables, and a program's own stored histories.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use utoipa::ToSchema;

use super::Care;
use super::visit::encoded;
use crate::error::{Error, Result, quoted, require};
use crate::ids::new_id;
use crate::memory::GiveBack;
use crate::policies::Model;
use crate::records::table::{self, Format, Meaning, Preview, Reading};
use crate::records::{Cohort, Feature, Outcome, Warning};
use crate::store::{Actor, DatasetRow, Page};
use crate::{json, limits};

const LARGE_TABLE_BYTES: usize = 32 << 20;

/// A table as it was read.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Dataset {
    pub id: String,
    pub patients: usize,
    pub visits: usize,
    /// Visits by treatment.
    pub treatments: BTreeMap<String, usize>,
    pub outcome: Outcome,
    pub features: Vec<Feature>,
    pub warnings: Vec<Warning>,
}

impl Dataset {
    pub fn of(id: String, Reading { cohort, warnings }: &Reading) -> Self {
        let mut counts = vec![0; cohort.schema.treatments.len()];
        cohort.visits().filter_map(|visit| visit.treatment).for_each(|treatment| counts[treatment] += 1);
        Self {
            id,
            patients: cohort.patient_count(),
            visits: cohort.visit_count(),
            treatments: cohort.schema.treatments.iter().cloned().zip(counts).collect(),
            outcome: cohort.schema.outcome.clone(),
            features: cohort.schema.features.clone(),
            warnings: warnings.clone(),
        }
    }
}

fn unknown(id: &str) -> Error {
    Error::not_found("unknown_dataset", format!("there is no dataset {}", quoted(id)))
}

impl Care {
    pub async fn add_dataset(
        &self,
        actor: &Actor,
        file: Vec<u8>,
        meaning: &Meaning,
        format: &Format,
    ) -> Result<Dataset> {
        // Each form of the table takes the room of the one before, and the last gives it all back.
        let _tidy = (file.len() > LARGE_TABLE_BYTES).then(|| GiveBack);
        let read = move || -> Result<_> {
            let reading = table::read(file, meaning, format)?;
            let dataset = Dataset::of(new_id(), &reading);
            let (summary, schema) = (json::write(&dataset), json::write(&reading.cohort.schema));
            Ok((DatasetRow { id: dataset.id.clone(), summary, schema, parts: reading.cohort.to_parts() }, dataset))
        };
        let (row, dataset) = {
            // A small gzip file may unpack to a large table, so the body's size does not bound the memory.
            let _one_at_a_time = self.reading_a_table.lock().await;
            block_in_place(read)?
        };
        self.store.add_dataset(row, &actor.did("add_dataset").with(serde_json::json!({"dataset": dataset.id}))).await?;
        Ok(dataset)
    }

    /// Stores nothing.
    pub async fn preview(&self, file: &[u8], format: &Format) -> Result<Preview> {
        let _one_at_a_time = self.reading_a_table.lock().await;
        block_in_place(|| table::preview(file, format))
    }

    pub async fn dataset(&self, id: &str) -> Result<Dataset> {
        json::read(&self.store.dataset_summary(id).await?.ok_or_else(|| unknown(id))?)
    }

    pub async fn datasets(&self, page: &Page) -> Result<Vec<Dataset>> {
        self.store.dataset_summaries(page).await?.iter().map(|summary| json::read(summary)).collect()
    }

    pub async fn delete_dataset(&self, actor: &Actor, id: &str) -> Result<()> {
        let deleted = self
            .store
            .delete_dataset(id, &actor.did("delete_dataset").with(serde_json::json!({"dataset": id})))
            .await?;
        self.store.scrub().await;
        if deleted { Ok(()) } else { Err(unknown(id)) }
    }

    pub async fn dataset_cohort(&self, id: &str) -> Result<Cohort> {
        let (schema, visits) = self.store.dataset(id).await?.ok_or_else(|| unknown(id))?;
        block_in_place(|| Cohort::from_bytes(json::read(&schema)?, &visits))
    }

    /// A program's closed visits, in its model's terms. No copy is stored, so erasure has none to find.
    pub async fn program_cohort(&self, program: &str) -> Result<Cohort> {
        let (model, most) = (self.models.get(&self.program_row(program).await?.model).await?, limits::TABLE_ROWS);
        let [cohort] = self.histories_for([&model], program, most).await?;
        require!(cohort.visit_count() <= most, "too_many_rows", "the program has more than {most} visits");
        Ok(block_in_place(|| cohort.summarised()))
    }

    /// The same histories in each model's terms, up to the first that takes them past `enough` visits.
    pub async fn histories_for<const N: usize>(
        &self,
        models: [&Model; N],
        program: &str,
        enough: usize,
    ) -> Result<[Cohort; N]> {
        let mut cohorts = models.map(|model| Cohort::new(model.schema().clone(), model.description.synthetic));
        let histories = self.store.each_history(program, |history| {
            for (cohort, model) in cohorts.iter_mut().zip(models) {
                for row in history.iter().filter(|row| row.treatment.is_some()) {
                    // Clinicians may override a recommendation, so its probability is not the chance of what was given.
                    encoded(row, model.schema(), |visit| cohort.push(visit, None))?;
                }
                cohort.end_patient();
            }
            Ok(cohorts[0].visit_count() <= enough)
        });
        histories.await?;
        cohorts.iter_mut().for_each(|cohort| cohort.program = Some(program.to_owned()));
        Ok(cohorts)
    }
}
