//! Reading programs.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::decision::{Formulary, Protocol};
use crate::domain::{Context, Feature, Outcome, OutcomeWeights, Schema};
use crate::error::{Error, Result, quoted};
use crate::models::{Description, Model};
use crate::services::catalogue::Models;
use crate::store::{Page, Paged, ProgramRow, Store};
use crate::{json, limits};

/// Enough for a frontend to build its form.
#[derive(Debug, Serialize, ToSchema)]
pub struct Program {
    pub name: String,
    pub model: String,
    /// Whether the model was trained on made-up patients.
    pub synthetic: bool,
    pub treatments: Vec<String>,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub secondary: Vec<Outcome>,
    /// Whether its model refuses other weights.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub fixed_weights: bool,
    pub features: Vec<Feature>,
    #[schema(value_type = Object)]
    pub example_context: Context,
    #[serde(flatten)]
    pub serving: Protocol,
}

/// A program, ready to answer.
pub struct Served {
    pub model: Arc<Model>,
    pub serving: Protocol,
    pub revision: i64,
}

impl Served {
    /// The nearest wins: those that were sent, the patient's, and then the program's.
    pub fn weights(&self, sent: &OutcomeWeights, of_patient: &OutcomeWeights) -> Result<OutcomeWeights> {
        let schema = self.model.schema();
        self.model
            .description
            .weights(&sent.checked(schema)?.over(&of_patient.known_to(schema)).over(&self.serving.weights))
    }

    pub fn formulary(&self) -> Formulary<'_> {
        Formulary::new(&self.model.schema().treatments, &self.serving.ingredients)
    }
}

pub fn unknown_program(name: &str) -> Error {
    Error::not_found("unknown_program", format!("there is no program {}", quoted(name)))
}

#[derive(Clone)]
pub struct Programs {
    pub(super) store: Store,
    pub(super) models: Models,
}

impl Programs {
    pub(in crate::services) fn new(store: &Store, models: &Models) -> Self {
        Self { store: store.clone(), models: models.clone() }
    }

    pub(super) async fn row(&self, name: &str) -> Result<ProgramRow> {
        self.store.program(name).await?.ok_or_else(|| unknown_program(name))
    }

    pub async fn check_exists(&self, name: &str) -> Result<()> {
        self.row(name).await.map(drop)
    }

    pub async fn served(&self, name: &str) -> Result<Served> {
        self.ready(&self.row(name).await?).await
    }

    pub(in crate::services) async fn ready(&self, row: &ProgramRow) -> Result<Served> {
        Ok(Served {
            model: self.models.get(&row.model).await?,
            serving: json::read(&row.serving)?,
            revision: row.revision,
        })
    }

    pub async fn get(&self, name: &str) -> Result<Program> {
        self.describe(self.row(name).await?).await
    }

    pub async fn list(&self, page: &Page) -> Result<Paged<Program>> {
        let mut items = Vec::new();
        for row in self.store.programs(page).await? {
            items.push(self.describe(row).await?);
        }
        Ok(page.of(items))
    }

    pub(super) async fn describe(&self, row: ProgramRow) -> Result<Program> {
        let description = self.models.view(&row.model).await?.description;
        let fixed_weights = description.has_fixed_weights();
        let Description { synthetic, schema, .. } = description;
        let example_context = schema.name_context(&schema.typical_context());
        let Schema { treatments, outcome, secondary, features, .. } = schema;
        let serving = json::read(&row.serving)?;
        Ok(Program {
            name: row.name,
            model: row.model,
            synthetic,
            treatments,
            outcome,
            secondary,
            fixed_weights,
            features,
            example_context,
            serving,
        })
    }

    /// Fails unless the database and every active model are usable.
    pub async fn check_ready(&self) -> Result<()> {
        for program in self.store.programs(&Page { after: None, limit: limits::PAGE_ITEMS }).await? {
            self.models.check_usable(&program.model).await?;
        }
        self.store.check_writable().await
    }
}
