//! What the user says about a table. The upload's query and the CLI's flags are both this.

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::domain::Goal;
use crate::error::{Error, Result};

/// What each column means.
#[derive(Debug, Clone, Default, Deserialize, IntoParams, clap::Args)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct ColumnMapping {
    /// The column that tells patients apart; repeat it for a compound key. Absent: one row a patient.
    #[arg(long)]
    pub patient: Vec<String>,
    /// The column of numbers or dates that orders a patient's visits; may repeat. Absent: file order.
    #[arg(long)]
    pub time: Vec<String>,
    /// The column of treatments given; repeat it to join several with "+".
    #[arg(long)]
    #[param(required = true)]
    pub treatment: Vec<String>,
    /// The column of outcomes.
    #[arg(long)]
    #[param(required = true, nullable = false)]
    pub outcome: Option<String>,
    /// Whether a lower or a higher outcome is better.
    #[arg(long)]
    #[param(required = true, inline, nullable = false)]
    pub goal: Option<Goal>,
    /// The columns known before choosing, separated by commas. May be empty, but this or `feature` must be given.
    #[arg(long)]
    pub features: Vec<String>,
    /// One such column, for a name that holds a comma; may repeat.
    #[arg(long)]
    pub feature: Vec<String>,
    /// Features to read as categories although they hold numbers, separated by commas; may repeat.
    #[arg(long)]
    pub categorical: Vec<String>,
    /// Codes for a missing value, separated by commas: `99` in every feature and the outcome, `AGE:99` in one column.
    #[arg(long, allow_hyphen_values = true)]
    pub missing: Vec<String>,
    /// A further outcome and its goal, as `bleed:minimize`; may repeat. Each of the next five may then be repeated for it
    /// with its name in front, as in `bleed:yes_no`.
    #[arg(long)]
    pub secondary: Vec<String>,
    /// `number`, `yes_no`, `count`, `ordinal` or `time_to_event`. Default: found from the values.
    #[arg(long)]
    pub outcome_type: Vec<String>,
    /// An ordinal outcome's values, lowest first and separated by commas.
    #[arg(long, allow_hyphen_values = true)]
    pub levels: Vec<String>,
    /// The column that says whether the time in `outcome` ended in the event, or was censored.
    #[arg(long)]
    pub event: Vec<String>,
    /// The time up to which being free of the event counts. Default: one at which a fifth of patients are still followed.
    #[arg(long)]
    pub event_horizon: Vec<String>,
    /// The "yes" of an outcome or of `event`. It may list several values, separated by commas.
    #[arg(long)]
    pub positive: Vec<String>,
    /// The treatment that others are compared with. Default: one named like a control, else the commonest.
    #[arg(long)]
    pub reference: Option<String>,
    /// The column with the chance that each treatment had of being given.
    #[arg(long)]
    pub propensity: Option<String>,
    /// The unit of a numeric `time`. Without it or dates, `time` only orders visits.
    #[arg(long)]
    #[param(inline)]
    pub time_unit: Option<TimeUnit>,
    /// `next_visit` where each row's measurement was taken before that row's treatment.
    #[arg(long)]
    #[param(inline)]
    pub outcome_at: Option<OutcomeAt>,
}

/// How the file is written, where its bytes cannot tell.
#[derive(Debug, Clone, Default, Deserialize, IntoParams, clap::Args)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Format {
    /// The text encoding, such as `windows-1252`. Default: UTF-8, or what a byte order mark says.
    #[arg(long)]
    pub charset: Option<String>,
    /// The decimal mark, for numbers such as 1,234.
    #[arg(long)]
    #[param(inline)]
    pub decimal: Option<Decimal>,
    /// The order of day and month, for dates such as 03/04/2024.
    #[arg(long)]
    #[param(inline)]
    pub date_order: Option<DateOrder>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum OutcomeAt {
    SameVisit,
    NextVisit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum TimeUnit {
    #[serde(alias = "minute")]
    Minutes,
    #[serde(alias = "hour")]
    Hours,
    #[serde(alias = "day")]
    Days,
    #[serde(alias = "week")]
    Weeks,
    #[serde(alias = "month")]
    Months,
    #[serde(alias = "year")]
    Years,
}

impl TimeUnit {
    pub fn days(self) -> f64 {
        match self {
            Self::Minutes => 1.0 / 1440.0,
            Self::Hours => 1.0 / 24.0,
            Self::Days => 1.0,
            Self::Weeks => 7.0,
            Self::Months => 365.25 / 12.0,
            Self::Years => 365.25,
        }
    }
}

pub fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn absent(parameter: &str, why: &str) -> Error {
    Error::invalid("missing_parameter", format!("the parameter `{parameter}` is required: {why}"))
}

impl ColumnMapping {
    pub fn outcome_and_goal(&self) -> Result<(&str, Goal)> {
        let outcome = self.outcome.as_deref().ok_or_else(|| absent("outcome", "name the column of outcomes"))?;
        Ok((outcome, self.goal.ok_or_else(|| absent("goal", "say whether to minimize or maximize the outcome"))?))
    }

    pub fn treatment_names(&self) -> Result<&[String]> {
        if self.treatment.is_empty() {
            return Err(absent("treatment", "name the column of treatments given"));
        }
        Ok(&self.treatment)
    }

    pub fn feature_names(&self) -> Result<Vec<&str>> {
        if self.features.is_empty() && self.feature.is_empty() {
            return Err(absent("features", "list the columns known before choosing, or leave it empty"));
        }
        let listed = self.features.iter().flat_map(|list| split_list(list));
        Ok(listed.chain(self.feature.iter().map(String::as_str)).collect())
    }
}
