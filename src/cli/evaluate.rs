//! `regimen evaluate`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::local::{print, read_model, read_text, with_bar, write_file, write_private_file};
use super::train::Table;
use crate::domain::Schema;
use crate::error::{listed, quoted};
use crate::evaluation::off_policy::{FixedPolicy, Settings};
use crate::jobs::ProtocolOptions;
use crate::jobs::evaluate::{Against, EvaluateRequest, Named};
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
    /// A second policy, for the paired difference: a treatment, `uniform`, `observed` (the care that was given), a
    /// checkpoint, or a fixed policy in JSON or in a .json file.
    #[arg(long)]
    against: Option<String>,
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

/// A treatment's name comes before a word, and a word before a file. A checkpoint's path stands for its id.
fn read_against(text: &str, schema: &Schema) -> anyhow::Result<Against> {
    let parse = |json: &str| serde_json::from_str(json).context("--against is not a policy");
    match text {
        _ if schema.find_treatment(text).is_some() => Ok(Against::Always(text.to_owned())),
        "observed" => Ok(Against::Observed),
        "uniform" => Ok(Against::Uniform),
        _ if text.starts_with(['{', '"']) => parse(text),
        _ if text.ends_with(".json") => parse(&read_text(Path::new(text))?),
        _ => {
            ensure!(
                Path::new(text).exists(),
                "--against: {} is not a file, `uniform`, `observed` or one of the treatments {}",
                quoted(text),
                listed(&schema.treatments)
            );
            Ok(Against::Model(text.to_owned()))
        }
    }
}

impl Evaluate {
    pub fn run(self) -> anyhow::Result<()> {
        let written = self.policy.as_deref().map(read_text).transpose()?;
        let written =
            written.map(|text| serde_json::from_str(&text).context("--policy is not a fixed policy")).transpose()?;
        let (policy, settings, serving) =
            (written.or(self.always.map(FixedPolicy::Always)), self.settings, self.serving);
        let load = |path: &Path| read_model(path).map(Arc::new);
        let mut models = Named { model: self.model.as_deref().map(load).transpose()?, ..Named::default() };
        let cohort = self.table.read(&self.file)?;
        let against = self.against.map(|text| read_against(&text, &cohort.schema)).transpose()?;
        if let Some(Against::Model(path)) = &against {
            models.against = Some(load(Path::new(path))?);
        }
        let request = EvaluateRequest { dataset: None, program: None, model: None, policy, against, serving, settings };
        let folder = self.output.display().to_string();
        let (result, files) = with_bar("evaluating", |progress| request.run(&cohort, &models, &folder, progress))?;
        files.into_iter().try_for_each(|(name, content)| write_file(&self.output.join(name), content))?;
        if let Some(path) = &self.steps {
            write_private_file(path, result.evaluation.steps_csv())?;
        }
        eprintln!("wrote {}", result.report);
        print(&json::write(&result))
    }
}
