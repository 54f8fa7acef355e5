//! `regimen evaluate`

use std::path::PathBuf;

use anyhow::Context;

use super::local::{print, read_model, read_text, with_bar, write_file, write_private_file};
use super::train::Table;
use crate::evaluation::off_policy::{FixedPolicy, Settings};
use crate::jobs::ProtocolOptions;
use crate::jobs::evaluate::EvaluateRequest;
use crate::json;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Evaluate {
    /// The table of past visits.
    file: PathBuf,
    /// A checkpoint.
    #[arg(long, group = "target")]
    model: Option<PathBuf>,
    /// One treatment, given at every visit.
    #[arg(long, group = "target")]
    always: Option<String>,
    /// A JSON file that holds a fixed policy, as the API takes it.
    #[arg(long, group = "target")]
    policy: Option<PathBuf>,
    /// The folder for the report page.
    #[arg(long, short, alias = "out", default_value = "evaluation")]
    output: PathBuf,
    /// Also write each visit's weight, outcome and fitted values to this CSV file.
    #[arg(long)]
    steps: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    serving: ProtocolOptions,
    #[command(flatten, next_help_heading = "The table")]
    table: Table,
}

impl Evaluate {
    pub fn run(self) -> anyhow::Result<()> {
        let written = self.policy.as_deref().map(read_text).transpose()?;
        let written =
            written.map(|text| serde_json::from_str(&text).context("--policy is not a fixed policy")).transpose()?;
        let (policy, settings, serving) =
            (written.or(self.always.map(FixedPolicy::Always)), self.settings, self.serving);
        let request = EvaluateRequest { dataset: None, program: None, model: None, policy, serving, settings };
        let (model, cohort) = (self.model.as_deref().map(read_model).transpose()?, self.table.read(&self.file)?);
        let folder = self.output.display().to_string();
        let (result, files) =
            with_bar("evaluating", |progress| request.run(&cohort, model.as_ref(), &folder, progress))?;
        files.into_iter().try_for_each(|(name, content)| write_file(&self.output.join(name), content))?;
        if let Some(path) = &self.steps {
            write_private_file(path, result.evaluation.steps_csv())?;
        }
        eprintln!("wrote {}", result.report);
        print(&json::write(&result))
    }
}
