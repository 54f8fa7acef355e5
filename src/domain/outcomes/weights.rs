//! How much each secondary outcome matters beside the main one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::Schema;
use crate::error::{Result, quoted, require};
use crate::limits;

/// By secondary outcome: how many units of the main outcome one unit of it is worth. Its goal gives the sign.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Weights)]
pub struct OutcomeWeights(pub BTreeMap<String, f64>);

impl OutcomeWeights {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Zero for an outcome that has none.
    pub fn of(&self, outcome: &str) -> f64 {
        self.0.get(outcome).copied().unwrap_or(0.0)
    }

    /// In the schema's spelling. Fails on a weight for no secondary outcome, or one that is negative.
    pub fn checked(&self, schema: &Schema) -> Result<Self> {
        let mut checked = BTreeMap::new();
        for (sent, &weight) in &self.0 {
            let name = &schema.secondary[schema.secondary_outcome("weights", sent)?].name;
            require!(
                (0.0..=limits::MAGNITUDE).contains(&weight),
                "invalid_weight",
                "weights: that of {} must be from 0 to {:e}; its goal gives the sign",
                quoted(name),
                limits::MAGNITUDE
            );
            let is_new = checked.insert(name.clone(), weight).is_none();
            require!(is_new, "invalid_weight", "weights: {} is named twice", quoted(name));
        }
        Ok(Self(checked))
    }

    pub fn check_complete(&self, schema: &Schema) -> Result<()> {
        schema.secondary.iter().try_for_each(|outcome| {
            require!(
                self.0.contains_key(&outcome.name),
                "missing_weight",
                "`weights` must say how many units of {} one unit of {} is worth; it may be 0",
                quoted(&schema.outcome.name),
                quoted(&outcome.name)
            );
            Ok(())
        })
    }

    /// Without those of outcomes that the schema lacks, and in its spelling.
    pub fn known_to(&self, schema: &Schema) -> Self {
        let known = |(name, &weight): (&String, &f64)| {
            Some((schema.secondary[schema.find_secondary(name)?].name.clone(), weight))
        };
        Self(self.0.iter().filter_map(known).collect())
    }

    /// These, and where they are silent the others.
    pub fn over(self, others: &Self) -> Self {
        Self(others.0.clone().into_iter().chain(self.0).collect())
    }

    /// What one unit of each secondary outcome adds to the main one, in a weighted sum that has the main one's goal.
    pub fn factors(&self, schema: &Schema) -> Vec<f64> {
        let sign = schema.outcome.goal.sign();
        schema.secondary.iter().map(|outcome| sign * outcome.goal.sign() * self.of(&outcome.name)).collect()
    }
}

/// As in `bleed:3,nausea:0.5`.
impl std::str::FromStr for OutcomeWeights {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let weight = |entry: &str| {
            let (name, weight) = entry.rsplit_once([':', '='])?;
            Some((name.trim().to_owned(), weight.trim().parse().ok()?))
        };
        let entries = text.split(',').filter(|entry| !entry.trim().is_empty());
        entries.map(weight).collect::<Option<_>>().map(Self).ok_or("write them as bleed:3,nausea:0.5")
    }
}
