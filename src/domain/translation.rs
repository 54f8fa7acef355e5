//! Visits in one schema's terms, put into another's by name.

use super::{FeatureKind, Outcome, Schema, Visit, position};
use crate::error::{Error, Result, listed, quoted, require};

/// Lets a model meet a simulator or a dataset that orders its features, values and treatments differently.
pub struct Translation {
    sources: Vec<Source>,
    /// Whether `context` would change nothing.
    pub keeps_contexts: bool,
    /// For each source treatment, the target's index.
    pub treatments: Vec<Option<usize>>,
    /// For each of the target's secondary outcomes, its index among the source's outcomes.
    secondary: Vec<usize>,
}

enum Source {
    Number(usize),
    /// The source column, and the target's index for each of its values.
    Category(usize, Vec<f64>),
}

impl Translation {
    /// Fails unless `source`, which the message calls `what`, has the model's outcomes and all its features.
    pub fn between(what: &str, source: &Schema, model: &Schema) -> Result<Self> {
        require!(
            source.outcome.means_the_same_as(&model.outcome),
            "schema_mismatch",
            "the {what}'s outcome {} is not the model's {}, or has another goal or type",
            quoted(&source.outcome.name),
            quoted(&model.outcome.name)
        );
        let index_of = |outcome: &Outcome| {
            let name = quoted(&outcome.name);
            let detail = || format!("the {what} lacks the model's secondary outcome {name}, with its goal and type");
            let index = source.outcomes().position(|own| own.means_the_same_as(outcome));
            index.ok_or_else(|| Error::invalid("schema_mismatch", detail()))
        };
        let secondary = model.secondary.iter().map(index_of).collect::<Result<_>>()?;
        let (mut sources, mut absent) = (Vec::new(), Vec::new());
        for feature in &model.features {
            let column = position(source.features.iter().map(|feature| &feature.name), &feature.name);
            match column.map(|column| (column, &source.features[column].kind, &feature.kind)) {
                Some((column, FeatureKind::Number(_), FeatureKind::Number(_))) => sources.push(Source::Number(column)),
                Some((column, FeatureKind::Category { values, .. }, FeatureKind::Category { values: known, .. })) => {
                    let index = |value: &String| position(known.iter(), value).map_or(f64::NAN, |index| index as f64);
                    sources.push(Source::Category(column, values.iter().map(index).collect()));
                }
                _ => absent.push(&feature.name),
            }
        }
        require!(absent.is_empty(), "schema_mismatch", "the {what} lacks the model's features {}", listed(absent));
        let stays = |(place, source): (usize, &Source)| match source {
            Source::Number(column) => *column == place,
            Source::Category(column, indices) => {
                *column == place && (0..).zip(indices).all(|(from, &to)| f64::from(from) == to)
            }
        };
        let keeps_contexts = source.features.len() == sources.len() && sources.iter().enumerate().all(stays);
        Ok(Self {
            sources,
            keeps_contexts,
            secondary,
            treatments: source.treatments.iter().map(|name| model.find_treatment(name)).collect(),
        })
    }

    pub fn secondary(&self, visit: Visit) -> Vec<f64> {
        self.secondary.iter().map(|&index| visit.outcome_at(index).unwrap_or(f64::NAN)).collect()
    }

    pub fn context(&self, context: &[f64]) -> Vec<f64> {
        let value = |source: &Source| match source {
            Source::Number(column) => context[*column],
            Source::Category(column, _) if context[*column].is_nan() => f64::NAN,
            Source::Category(column, indices) => indices[context[*column] as usize],
        };
        self.sources.iter().map(value).collect()
    }
}
