//! `regimen simulate` and `regimen sample`

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::Value;

use super::local::{print, read_file, with_bar, write_file};
use crate::evaluation::report::page::estimate;
use crate::jobs::simulate::SimulateRequest;
use crate::jobs::train::Simulated;
use crate::json;

#[derive(clap::Args)]
pub struct Simulate {
    #[command(flatten)]
    request: SimulateRequest,
    /// The folder for the report page and its table.
    #[arg(long, short, alias = "out", default_value = "simulation")]
    output: PathBuf,
}

impl Simulate {
    pub fn run(self) -> anyhow::Result<()> {
        let model = self
            .request
            .model
            .as_deref()
            .map(|path| read_file(Path::new(path), crate::limits::CHECKPOINT_BYTES))
            .transpose()?;
        let folder = self.output.display().to_string();
        let (result, files) = with_bar("simulating", |progress| self.request.run(model.as_deref(), &folder, progress))?;
        files.into_iter().try_for_each(|(name, content)| write_file(&self.output.join(name), content))?;
        for policy in &result.policies {
            let (measure, total) =
                policy.cumulative_regret.last().map_or(("return", policy.total_return()), |&regret| ("regret", regret));
            eprintln!("{:<24}{measure} {}", policy.name, estimate(total));
        }
        eprintln!("wrote {} and {}", result.report, result.csv);
        print(&json::write(&result))
    }
}

#[derive(clap::Args)]
pub struct Sample {
    #[command(flatten)]
    simulated: Simulated,
    /// With the same seed, these are the patients that `train --simulator` learns from.
    #[arg(long, default_value_t)]
    seed: u64,
}

impl Sample {
    pub fn run(self) -> anyhow::Result<()> {
        ensure!(self.simulated.simulator.is_some(), "name a --simulator");
        let cohort = self.simulated.cohort(self.seed)?;
        let (schema, mut table) = (&cohort.schema, csv::Writer::from_writer(std::io::stdout().lock()));
        let outcomes = schema.outcomes().map(|outcome| outcome.name.as_str());
        let known = ["patient", "visit"].into_iter().chain(schema.feature_names());
        table.write_record(known.chain(["treatment"]).chain(outcomes).chain(["propensity"]))?;
        let text = |value: Option<Value>| {
            value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
        };
        for patient in 0..cohort.patient_count() {
            for (number, row) in (1..).zip(cohort.rows(patient)) {
                let visit = cohort.visit(row);
                let mut context = schema.name_context(visit.context);
                let mut cells = vec![Some((patient + 1).into()), Some(Value::from(number))];
                cells.extend(schema.feature_names().map(|name| context.remove(name)));
                cells.push(visit.treatment.map(|treatment| schema.treatments[treatment].as_str().into()));
                let outcomes = (0..=schema.secondary.len()).map(|index| visit.outcome_at(index));
                cells.extend(outcomes.chain([cohort.propensity(row)]).map(|number| number.map(Value::from)));
                table.write_record(cells.into_iter().map(text)).map_err(|error| match error.into_kind() {
                    csv::ErrorKind::Io(error) => error,
                    other => std::io::Error::other(format!("{other:?}")),
                })?;
            }
        }
        Ok(table.flush()?)
    }
}
