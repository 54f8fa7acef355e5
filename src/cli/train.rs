//! `regimen train`

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::local::{draft_of, print, read_file, read_model, with_bar, write_file, write_private_file};
use crate::domain::Cohort;
use crate::error::quoted;
use crate::evaluation::report;
use crate::ingest::{self, ColumnMapping, Format, Room};
use crate::jobs::train::{self, Simulated};
use crate::models::Training;
use crate::services::Dataset;
use crate::{json, limits};

#[derive(clap::Args)]
pub struct Train {
    /// The table of past visits. Leave it out to train on a --simulator.
    file: Option<PathBuf>,
    /// Where to write the checkpoint.
    #[arg(long, short, alias = "out", default_value = "model.safetensors")]
    output: PathBuf,
    /// A checkpoint trained on the same data, to distil into this model.
    #[arg(long)]
    teacher: Option<PathBuf>,
    #[command(flatten, next_help_heading = "The table")]
    table: Table,
    #[command(flatten, next_help_heading = "A simulator")]
    simulated: Simulated,
    #[command(flatten, next_help_heading = "The model")]
    training: Training,
}

#[derive(clap::Args)]
pub struct Table {
    #[command(flatten)]
    mapping: ColumnMapping,
    #[command(flatten)]
    format: Format,
}

impl Table {
    /// Says on standard error how the table was read.
    pub fn read(&self, file: &Path) -> anyhow::Result<Cohort> {
        let reading = ingest::read(read_file(file, limits::TABLE_BYTES)?, &self.mapping, &self.format, Room::ANY)?;
        let Dataset { patients, visits, treatments, warnings, .. } = Dataset::of(String::new(), &reading);
        eprintln!("read {patients} patients, {visits} visits and {} treatments", treatments.len());
        reading.cohort.schema.outcomes().for_each(|it| eprintln!("outcome {} is {}", quoted(&it.name), it.described()));
        warnings.into_iter().filter_map(|warning| warning.detail).for_each(|detail| eprintln!("warning: {detail}"));
        Ok(reading.cohort)
    }
}

impl Train {
    pub fn run(self) -> anyhow::Result<()> {
        ensure!(self.file.is_some() != self.simulated.simulator.is_some(), "name either a file or a --simulator");
        let is_the_table = |file: &PathBuf| {
            file.canonicalize().is_ok_and(|file| self.output.canonicalize().is_ok_and(|output| output == file))
        };
        ensure!(!self.file.as_ref().is_some_and(is_the_table), "--output would overwrite the table");
        self.simulated.check()?;
        // A folder that cannot be written should fail now, and not after the training.
        draft_of(&self.output)?;
        let cohort = match &self.file {
            Some(file) => self.table.read(file)?,
            None => self.simulated.cohort(self.training.seed)?,
        };
        let teacher = self.teacher.as_deref().map(read_model).transpose()?;
        let (model, mut result) =
            with_bar("training", |progress| train::run(&cohort, &self.training, teacher.as_ref(), progress))?;
        let page = self.output.with_extension("card.html");
        let write =
            if self.training.abilities().keeps_records && !result.synthetic { write_private_file } else { write_file };
        write(&self.output, model.checkpoint)?;
        write_file(&page, report::model_card(&model.id, &json::read(&model.description)?)?)?;
        result.report = page.display().to_string();
        result.card.summary.iter().for_each(|sentence| eprintln!("{sentence}"));
        eprintln!("wrote {} and {}", self.output.display(), result.report);
        print(&json::write(&result))
    }
}
