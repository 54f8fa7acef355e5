//! `regimen reproduce`

use std::path::PathBuf;

use super::local::{print, with_bar, write_file};
use crate::error::{Error, Result};
use crate::evaluation::papers::thesis::{Experiments, Scale};
use crate::evaluation::papers::{self, Shelf};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Reproduce {
    paper: Paper,
    /// Tiny models and cohorts: this checks that everything runs, and its figures mean nothing.
    #[arg(long)]
    quick: bool,
    /// The folder for the page. Finished steps are kept in it, so an interrupted run resumes.
    #[arg(long, short, default_value = "figures")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Paper {
    /// The SEQ-GSM thesis: figures 4.1 to 4.8, and its future work.
    Thesis,
    /// The KDS paper: tables 1 and 2, figures 1 and 2, and the Adams model.
    Kds,
}

struct Folder(PathBuf);

impl Shelf for Folder {
    fn get_or_make(&self, name: &str, make: &dyn Fn(&Progress) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let path = self.0.join(name);
        std::fs::read(&path).or_else(|_| {
            let bytes = with_bar(name, make)?;
            write_file(&path, &bytes).map_err(Error::internal)?;
            eprintln!("made {name}");
            Ok(bytes)
        })
    }
}

impl Reproduce {
    pub fn run(self) -> anyhow::Result<()> {
        let shelf = &Folder(self.output.join(if self.quick { "quick-steps" } else { "steps" }));
        let (name, page) = match self.paper {
            Paper::Thesis => {
                let (page, best) =
                    Experiments { scale: if self.quick { &Scale::QUICK } else { &Scale::FULL }, shelf }.page()?;
                write_file(&self.output.join("alzheimer-thesis.safetensors"), best)?;
                ("thesis.html", page)
            }
            Paper::Kds => ("kds.html", papers::kds::page(self.quick, shelf)?),
        };
        write_file(&self.output.join(name), page)?;
        print(&self.output.join(name).display().to_string())
    }
}
