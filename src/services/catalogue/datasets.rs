//! Uploaded tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::task::block_in_place;
use utoipa::ToSchema;

use crate::domain::{Cohort, CohortSize, Feature, Outcome, Warning};
use crate::error::{Error, Kind, Result, quoted};
use crate::ids::new_id;
use crate::ingest::{self, ColumnMapping, Format, Preview, Reading, Room};
use crate::json;
use crate::memory::Budget;
use crate::store::{Actor, DatasetRow, Page, Paged, Store};

/// A table as it was read.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Dataset {
    pub id: String,
    pub patients: usize,
    pub visits: usize,
    /// Visits by treatment.
    pub treatments: BTreeMap<String, usize>,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secondary: Vec<Outcome>,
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
            secondary: cohort.schema.secondary.clone(),
            features: cohort.schema.features.clone(),
            warnings: warnings.clone(),
        }
    }
}

pub fn unknown_dataset(id: &str) -> Error {
    Error::not_found("unknown_dataset", format!("there is no dataset {}", quoted(id)))
}

#[derive(Clone)]
pub struct Datasets {
    store: Store,
    memory: Budget,
    /// Held while a table is read. A small gzip file may unpack to a large one, so each gets all the memory that is free.
    reading: Arc<Mutex<()>>,
}

impl Datasets {
    pub(in crate::services) fn new(store: &Store, memory: &Budget) -> Self {
        Self { store: store.clone(), memory: memory.clone(), reading: Arc::default() }
    }

    /// The largest file that could be read.
    pub fn most_bytes(&self) -> usize {
        Room(self.memory.total()).most_bytes()
    }

    /// A table that lacks room only because a job has some may be sent again.
    fn unless_crowded<T>(&self, Room(bytes): Room, read: Result<T>) -> Result<T> {
        read.map_err(|error| match error.code {
            "not_enough_memory" if bytes < self.memory.total() => {
                Error::new(Kind::Busy, "overloaded", "a running job holds memory that this table needs")
            }
            _ => error,
        })
    }

    pub async fn add(&self, actor: &Actor, file: Vec<u8>, mapping: &ColumnMapping, format: &Format) -> Result<Dataset> {
        let _alone = self.reading.lock().await;
        let reserved = self.memory.reserve_what_is_free();
        let room = Room(reserved.bytes());
        let read = move || {
            let reading = ingest::read(file, mapping, format, room)?;
            let dataset = Dataset::of(new_id(), &reading);
            let (summary, schema) = (json::write(&dataset), json::write(&reading.cohort.schema));
            Ok((
                DatasetRow {
                    id: dataset.id.clone(),
                    summary,
                    schema,
                    format: Cohort::FORMAT,
                    parts: reading.cohort.to_parts(),
                },
                dataset,
            ))
        };
        let (row, dataset) = self.unless_crowded(room, block_in_place(read))?;
        self.store.add_dataset(row, &actor.did("add_dataset").with(serde_json::json!({"dataset": dataset.id}))).await?;
        Ok(dataset)
    }

    /// Stores nothing.
    pub async fn preview(&self, file: &[u8], format: &Format) -> Result<Preview> {
        let _alone = self.reading.lock().await;
        let reserved = self.memory.reserve_what_is_free();
        let room = Room(reserved.bytes());
        self.unless_crowded(room, block_in_place(|| ingest::preview(file, format, room)))
    }

    pub async fn get(&self, id: &str) -> Result<Dataset> {
        json::read(&self.store.dataset_summary(id).await?.ok_or_else(|| unknown_dataset(id))?.0)
    }

    pub async fn list(&self, page: &Page) -> Result<Paged<Dataset>> {
        self.store.dataset_summaries(page).await?.try_map(|(summary,)| json::read(&summary))
    }

    pub async fn cohort_size(&self, id: &str) -> Result<CohortSize> {
        let (summary, schema) = self.store.dataset_summary(id).await?.ok_or_else(|| unknown_dataset(id))?;
        Ok(CohortSize { schema: json::read(&schema)?, visits: json::read::<Dataset>(&summary)?.visits })
    }

    /// Summarised anew, since an earlier release's ranges may be one patient's own values.
    pub async fn cohort(&self, id: &str) -> Result<Cohort> {
        let (schema, format, visits) = self.store.dataset(id).await?.ok_or_else(|| unknown_dataset(id))?;
        block_in_place(|| Ok(Cohort::from_bytes(json::read(&schema)?, format, visits)?.summarised()))
    }
}
