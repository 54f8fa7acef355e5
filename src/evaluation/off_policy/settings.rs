//! What an evaluation is told about the visits that count.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What to count once a history has ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a number, or \"censored\"")]
pub enum AfterEnd {
    /// The outcome of each visit that never came.
    Outcome(f64),
    Word(Censored),
}

/// Those who stayed stand in for those like them who left.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Censored {
    Censored,
}

impl std::str::FromStr for AfterEnd {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "censored" {
            Ok(Self::Word(Censored::Censored))
        } else {
            text.parse().map(Self::Outcome).map_err(|_| "a number, or censored")
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema, clap::Args)]
pub struct Settings {
    /// Default 1.
    #[arg(long)]
    pub discount: Option<f64>,
    /// How many visits count. Default: as many as the longest history has.
    #[arg(long)]
    pub horizon: Option<usize>,
    /// For histories shorter than the horizon: the outcome of each visit that never came, or `censored`.
    #[arg(long, allow_hyphen_values = true)]
    pub after_end: Option<AfterEnd>,
}
