//! The compare job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::decision::Protocol;
use crate::error::{Result, quoted, require};
use crate::evaluation::comparison::{Comparison, Side, compare};
use crate::limits;
use crate::models::Model;
use crate::progress::Progress;
use crate::services::{Served, Services};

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
    pub(super) async fn models(&self, services: &Services) -> Result<([Arc<Model>; 2], [Protocol; 2])> {
        let Served { model: active, serving, .. } = services.programs.served(&self.program).await?;
        let candidate = services.models.get(&self.model).await?;
        let (was, is) = (&active.schema().outcome, &candidate.schema().outcome);
        require!(
            was.means_the_same_as(is),
            "schema_mismatch",
            "the model's outcome {} differs from {} in name, goal or type",
            quoted(&is.name),
            quoted(&was.name)
        );
        let horizons = [was, is].map(|outcome| outcome.time().map(|time| time.event_horizon));
        require!(
            horizons[0] == horizons[1],
            "schema_mismatch",
            "the two models' `event_horizon` differs, so they predict different things"
        );
        let for_candidate = serving.clone().fitted_to(&candidate.description)?;
        Ok(([active, candidate], [serving, for_candidate]))
    }

    /// Fetches what the job needs, and returns the rest of its work.
    pub(super) async fn prepare(
        self,
        services: &Services,
    ) -> Result<impl FnOnce(&Progress) -> Result<CompareResult> + use<>> {
        let (models, serving) = self.models(services).await?;
        let cohorts =
            services.patients.histories_for([&models[0], &models[1]], &self.program, limits::COMPARED_VISITS).await?;
        Ok(move |progress: &Progress| {
            let sides =
                [0, 1].map(|side| Side { model: &models[side], cohort: &cohorts[side], protocol: &serving[side] });
            Ok(CompareResult { program: self.program, comparison: compare(sides, progress)? })
        })
    }
}
