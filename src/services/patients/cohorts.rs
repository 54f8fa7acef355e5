//! A program's stored histories, as a cohort to learn from.

use tokio::task::block_in_place;

use super::chart::Patients;
use super::visit::encoded;
use crate::domain::{Cohort, CohortSize};
use crate::error::{Result, require};
use crate::limits;
use crate::models::Model;

impl Patients {
    /// At least that of [`Self::cohort`], without reading the visits.
    pub async fn cohort_size(&self, program: &str) -> Result<CohortSize> {
        let schema = self.programs.served(program).await?.model.schema().clone();
        Ok(CohortSize { schema, visits: self.store.most_visits_in(program).await? as usize })
    }

    /// A program's closed visits, in its model's terms. No copy is stored, so erasure has none to find.
    pub async fn cohort(&self, program: &str) -> Result<Cohort> {
        let model = self.programs.served(program).await?.model;
        let most = limits::TABLE_ROWS;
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
