//! Programs: what they serve, and the rules for switching it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Care;
use crate::error::{Error, Result, listed, quoted, require};
use crate::policies::{DEFAULT_MIN_SUPPORT, Description, Model, Selection};
use crate::records::{Context, Feature, FeatureKind, Outcome, Schema};
use crate::store::{Actor, Page, ProgramRow};
use crate::{json, limits};

/// How a program turns its model's posterior into a recommendation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Serving {
    pub selection: Selection,
    /// Posterior samples to average: 1 is plain Thompson sampling, and more explore less. Default: the model's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 256)]
    pub draws: Option<u32>,
    /// A treatment with fewer training visits is never recommended.
    pub min_support: usize,
    /// What a treatment holds that its name does not show, so that a standing exclusion can find it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub ingredients: BTreeMap<String, Vec<String>>,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            draws: None,
            min_support: DEFAULT_MIN_SUPPORT,
            ingredients: BTreeMap::new(),
        }
    }
}

impl Serving {
    pub fn check(&self, model: &Description) -> Result<()> {
        let draws_fit = self.draws.is_none_or(|draws| (1..=limits::DRAWS).contains(&draws));
        require!(draws_fit, "invalid_setting", "`draws` must be from 1 to {}", limits::DRAWS);
        let most = model.card.support.iter().copied().max().unwrap_or(0);
        require!(
            self.min_support <= most,
            "invalid_setting",
            "`min_support` is {}, and no treatment has more than {most} training visits",
            self.min_support
        );
        Ok(())
    }
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Activation {
    pub model: String,
    #[serde(default)]
    pub selection: Selection,
    #[schema(minimum = 1, maximum = 256)]
    pub draws: Option<u32>,
    /// Default 20.
    pub min_support: Option<usize>,
    /// By treatment. Default: those that the program has.
    pub ingredients: Option<BTreeMap<String, Vec<String>>>,
    /// Allows a model with other features or treatments in a program that has patients.
    #[serde(default)]
    pub accept_changes: bool,
}

/// Enough for a frontend to build its form.
#[derive(Debug, Serialize, ToSchema)]
pub struct Program {
    pub name: String,
    pub model: String,
    /// Whether the model was trained on made-up patients.
    pub synthetic: bool,
    pub treatments: Vec<String>,
    pub outcome: Outcome,
    pub features: Vec<Feature>,
    #[schema(value_type = Object)]
    pub example_context: Context,
    #[serde(flatten)]
    pub serving: Serving,
}

/// A program, ready to answer.
pub(super) struct Served {
    pub model: Arc<Model>,
    pub serving: Serving,
}

pub(super) fn unknown_program(name: &str) -> Error {
    Error::not_found("unknown_program", format!("there is no program {}", quoted(name)))
}

impl Care {
    pub(super) async fn served(&self, program: &ProgramRow) -> Result<Served> {
        Ok(Served { model: self.models.get(&program.model).await?, serving: json::read(&program.serving)? })
    }

    pub async fn program_row(&self, name: &str) -> Result<ProgramRow> {
        self.store.program(name).await?.ok_or_else(|| unknown_program(name))
    }

    pub async fn program(&self, name: &str) -> Result<Program> {
        self.describe(self.program_row(name).await?).await
    }

    pub async fn programs(&self, page: &Page) -> Result<Vec<Program>> {
        let mut programs = Vec::new();
        for row in self.store.programs(page).await? {
            programs.push(self.describe(row).await?);
        }
        Ok(programs)
    }

    async fn describe(&self, row: ProgramRow) -> Result<Program> {
        let Description { synthetic, schema, .. } = self.models.view(&row.model).await?.description;
        let example_context = schema.name_context(&schema.typical_context());
        let (Schema { treatments, outcome, features, .. }, serving) = (schema, json::read(&row.serving)?);
        Ok(Program {
            name: row.name,
            model: row.model,
            synthetic,
            treatments,
            outcome,
            features,
            example_context,
            serving,
        })
    }

    /// Fails unless the database and every active model are usable.
    pub async fn check_ready(&self) -> Result<()> {
        for program in self.store.programs(&Page { after: None, limit: limits::PAGE_ITEMS }).await? {
            self.models.check_usable(&program.model).await?;
        }
        self.store.check_writable().await
    }

    /// Creates a program or switches its model.
    pub async fn activate(&self, actor: &Actor, name: &str, activation: Activation) -> Result<Program> {
        let Activation { model, selection, draws, min_support, ingredients, accept_changes } = activation;
        let change = |before: Serving| Serving {
            selection,
            draws,
            min_support: min_support.unwrap_or(DEFAULT_MIN_SUPPORT),
            ingredients: ingredients.clone().unwrap_or(before.ingredients),
        };
        let schema = &self.models.get(&model).await.map_err(Error::in_body)?.description.schema;
        for (treatment, parts) in ingredients.iter().flatten() {
            require!(
                schema.treatments.contains(treatment),
                "unknown_treatment",
                "ingredients: there is no treatment {}",
                quoted(treatment)
            );
            parts.iter().try_for_each(|part| crate::records::check_name("an ingredient", part))?;
        }
        self.switch(actor, name, &model, accept_changes, change).await
    }

    /// Serves a checkpoint as a program, and keeps that program's settings.
    pub async fn serve_checkpoint(&self, name: &str, checkpoint: Vec<u8>) -> Result<()> {
        let model = self.models.add(&Actor::startup(), checkpoint).await?;
        self.switch(&Actor::startup(), name, &model.id, false, |serving| serving).await.map(drop)
    }

    pub(super) async fn switch(
        &self,
        actor: &Actor,
        name: &str,
        model: &str,
        accept_changes: bool,
        change: impl Fn(Serving) -> Serving,
    ) -> Result<Program> {
        let (most, is_plain) = (limits::PROGRAM_NAME_CHARS, |c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
        require!(
            (1..=most).contains(&name.len()) && name.chars().all(is_plain),
            "invalid_name",
            "a program's name is 1 to {most} letters, digits, - or _"
        );
        let new = self.models.view(model).await?.description;
        loop {
            let before = self.store.program(name).await?;
            let (serving, unless_empty) = match &before {
                Some(before) => {
                    let old = self.models.view(&before.model).await?.description;
                    (change(json::read(&before.serving)?), check_switch(&old, &new, accept_changes))
                }
                None => (change(Serving::default()), Ok(())),
            };
            serving.check(&new)?;
            let program = ProgramRow { name: name.to_owned(), model: model.to_owned(), serving: json::write(&serving) };
            let replaces = before.as_ref().map(|before| before.model.as_str());
            let detail = serde_json::json!({"model": model, "previous_model": replaces, "serving": serving});
            let entry = actor.did("activate").in_program(name).with(detail);
            if before.as_ref() == Some(&program)
                || self.store.activate(&program, replaces, unless_empty, &entry).await?
            {
                return self.describe(program).await;
            }
        }
    }
}

/// Whether patients recorded under one model can go on under another.
fn check_switch(old: &Description, new: &Description, accept_changes: bool) -> Result<()> {
    let refuse =
        |why: String| Err(Error::conflict("incompatible_model", format!("the program has patients, and {why}")));
    if old.synthetic != new.synthetic {
        return refuse("one model was trained on made-up patients and the other on real ones".to_owned());
    }
    let (was, is) = (&old.schema.outcome, &new.schema.outcome);
    if !was.means_the_same_as(is) {
        return refuse(format!(
            "the model's outcome {} differs from {} in name, goal or type",
            quoted(&is.name),
            quoted(&was.name)
        ));
    }
    let (old, new) = (vocabulary(&old.schema), vocabulary(&new.schema));
    let mut differences = Vec::new();
    for ((what, old), (_, new)) in old.iter().zip(&new) {
        for (verb, names) in [("adds", new.difference(old)), ("drops", old.difference(new))] {
            differences.extend(names.clone().next().map(|_| format!("{verb} {what} {}", listed(names))));
        }
    }
    if differences.is_empty() || accept_changes {
        return Ok(());
    }
    let detail = format!(
        "the program has patients, and the model {}; send \"accept_changes\": true to go on",
        differences.join("; ")
    );
    Err(Error::conflict("model_changes", detail))
}

fn vocabulary(schema: &Schema) -> [(&'static str, BTreeSet<String>); 2] {
    let typed = |feature: &Feature| match feature.kind {
        FeatureKind::Number(_) => format!("{} (number)", feature.name),
        FeatureKind::Category { .. } => format!("{} (category)", feature.name),
    };
    [
        ("treatments", schema.treatments.iter().cloned().collect()),
        ("features", schema.features.iter().map(typed).collect()),
    ]
}
