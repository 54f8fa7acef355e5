//! The compare job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::care::{Care, Serving};
use crate::error::{Result, quoted, require};
use crate::evaluation::comparison::{Comparison, Side, compare};
use crate::policies::Model;
use crate::progress::Progress;
use crate::{json, limits};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CompareRequest {
    /// Its active model and its stored histories are used, up to about 50,000 visits.
    pub program: String,
    /// The candidate.
    pub model: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CompareResult {
    pub program: String,
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl CompareRequest {
    /// The active model and the candidate, if the program could serve it.
    pub(super) async fn models(&self, care: &Care) -> Result<([Arc<Model>; 2], Serving)> {
        let program = care.program_row(&self.program).await?;
        let (active, candidate) = (care.models.get(&program.model).await?, care.models.get(&self.model).await?);
        let (was, is) = (&active.schema().outcome, &candidate.schema().outcome);
        require!(
            was.means_the_same_as(is),
            "schema_mismatch",
            "the model's outcome {} differs from {} in name, goal or type",
            quoted(&is.name),
            quoted(&was.name)
        );
        let serving: Serving = json::read(&program.serving)?;
        serving.check(&candidate.description)?;
        Ok(([active, candidate], serving))
    }

    /// Fetches what the job needs, and returns the rest of its work.
    pub(super) async fn prepare(self, care: &Care) -> Result<impl FnOnce(&Progress) -> Result<CompareResult> + use<>> {
        let (models, serving) = self.models(care).await?;
        let cohorts = care.histories_for([&models[0], &models[1]], &self.program, limits::COMPARED_VISITS).await?;
        Ok(move |progress: &Progress| {
            let sides = [0, 1].map(|side| Side { model: &models[side], cohort: &cohorts[side] });
            Ok(CompareResult { program: self.program, comparison: compare(sides, serving.min_support, progress)? })
        })
    }
}
