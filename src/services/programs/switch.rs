//! Changing what a program serves, without losing a patient's history or loosening an exclusion.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use utoipa::ToSchema;

use super::service::{Program, Programs};
use crate::decision::{Exclusion, Formulary, Protocol, Selection, check_exclusions_hold};
use crate::domain::{Feature, FeatureKind, Outcome, OutcomeWeights, Schema, check_name};
use crate::error::{Error, Result, listed, quoted, require};
use crate::models::{Description, Model};
use crate::services::patch::present;
use crate::store::{Actor, Census, Document, ProgramChange, ProgramRow};
use crate::{json, limits};

/// A setting that is left out stays as the program has it.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Activation {
    pub model: String,
    /// For a new program, `sampling`.
    pub selection: Option<Selection>,
    /// Null, as for a new program: the model's own.
    #[serde(default, deserialize_with = "present")]
    #[schema(minimum = 1, maximum = 256)]
    pub draws: Option<Option<u32>>,
    /// For a new program, 20.
    pub min_support: Option<usize>,
    /// They replace those that the program has. A model with secondary outcomes needs one for each.
    pub weights: Option<OutcomeWeights>,
    /// By treatment. It replaces those that the program has.
    pub ingredients: Option<BTreeMap<String, Vec<String>>>,
    /// Allows a model with other features or treatments in a program that has patients.
    #[serde(default)]
    pub accept_changes: bool,
    /// Excluded treatments that the model lacks, and that none of its own is a new name for.
    #[serde(default)]
    pub retired: Vec<String>,
}

/// One change to a program.
pub(super) struct Switch<'a> {
    pub activation: &'a Activation,
    /// By treatment, from a new mapping.
    pub medications: Option<&'a BTreeMap<String, Vec<String>>>,
    /// Stored with the change.
    pub document: Option<(Document, &'a str)>,
}

/// A program as it is, or as it would be.
struct State {
    model: Description,
    serving: Protocol,
}

impl Switch<'_> {
    fn applied_to(&self, before: Option<&State>, model: Description, dropped: &[String]) -> Result<State> {
        let Activation { selection, draws, min_support, weights, ingredients, .. } = self.activation;
        let mut serving = before.map(|before| before.serving.clone()).unwrap_or_default();
        serving.selection = selection.unwrap_or(serving.selection);
        serving.draws = draws.unwrap_or(serving.draws);
        serving.min_support = min_support.unwrap_or(serving.min_support);
        serving.weights = weights.as_ref().map_or(Ok(serving.weights), |weights| weights.checked(&model.schema))?;
        if let Some(ingredients) = ingredients {
            for (treatment, parts) in ingredients {
                let is_known = model.schema.find_treatment(treatment).is_some()
                    || serving.ingredients.stated.contains_key(treatment);
                require!(is_known, "unknown_treatment", "ingredients: there is no treatment {}", quoted(treatment));
                parts.iter().try_for_each(|part| check_name("an ingredient", part))?;
            }
            serving.ingredients.stated.retain(|treatment, _| dropped.contains(treatment));
            serving.ingredients.stated.extend(ingredients.clone());
        }
        if let Some(medications) = self.medications {
            serving.ingredients.medications.retain(|treatment, _| dropped.contains(treatment));
            serving.ingredients.medications.extend(medications.clone());
        }
        Ok(State { serving: serving.fitted_to(&model)?, model })
    }
}

impl Programs {
    /// Creates a program or switches its model.
    pub async fn activate(&self, actor: &Actor, name: &str, activation: &Activation) -> Result<Program> {
        self.models.check_usable(&activation.model).await.map_err(Error::in_body)?;
        let row = self.switch(actor, name, &Switch { activation, medications: None, document: None }).await;
        self.describe(row.map_err(Error::in_body)?).await
    }

    /// Serves a checkpoint as a program, unless the last start was given the same one: what was done since then stands.
    pub async fn serve_checkpoint(&self, name: &str, checkpoint: Vec<u8>) -> Result<()> {
        let model = Model::id_of(&checkpoint);
        if self.store.document(Document::StartupModel, name).await?.as_ref() == Some(&model) {
            if self.row(name).await?.model != model {
                tracing::warn!(program = name, "--model is as at the last start, so the switch made since then stands");
            }
            return Ok(());
        }
        self.models.add(&Actor::startup(), checkpoint).await?;
        let activation = &Activation { model: model.clone(), ..Activation::default() };
        let switch = Switch { activation, medications: None, document: Some((Document::StartupModel, &model)) };
        self.switch(&Actor::startup(), name, &switch).await.map(drop)
    }

    /// Stores a program's FHIR mapping, whose `medications` for each treatment go into its table of ingredients.
    pub async fn set_mapping(
        &self,
        actor: &Actor,
        name: &str,
        medications: &BTreeMap<String, Vec<String>>,
        mapping: &str,
    ) -> Result<()> {
        let document = Some((Document::Mapping, mapping));
        loop {
            let before = self.row(name).await?;
            let activation = &Activation { model: before.model.clone(), ..Activation::default() };
            let switch = Switch { activation, medications: Some(medications), document };
            if self.try_switch(actor, name, Some(before), &switch).await?.is_some() {
                return Ok(());
            }
        }
    }

    pub(super) async fn switch(&self, actor: &Actor, name: &str, switch: &Switch<'_>) -> Result<ProgramRow> {
        let most = limits::PROGRAM_NAME_CHARS;
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        require!(
            (1..=most).contains(&name.len()) && name.chars().all(is_plain),
            "invalid_name",
            "a program's name is 1 to {most} letters, digits, - or _"
        );
        loop {
            if let Some(row) = self.try_switch(actor, name, self.store.program(name).await?, switch).await? {
                return Ok(row);
            }
        }
    }

    /// `None` where the program is no longer as in `row`.
    async fn try_switch(
        &self,
        actor: &Actor,
        name: &str,
        row: Option<ProgramRow>,
        switch: &Switch<'_>,
    ) -> Result<Option<ProgramRow>> {
        let Activation { model, accept_changes, retired, .. } = switch.activation;
        let (before, dropped) = match &row {
            Some(row) => {
                let model = self.models.view(&row.model).await?.description;
                (Some(State { model, serving: json::read(&row.serving)? }), json::read(&row.dropped)?)
            }
            None => (None, Vec::<String>::new()),
        };
        let after = switch.applied_to(before.as_ref(), self.models.view(model).await?.description, &dropped)?;
        let previous_model = row.as_ref().map(|row| &row.model);
        let is_same =
            previous_model == Some(model) && before.as_ref().is_some_and(|before| before.serving == after.serving);
        if is_same && switch.document.is_none() && retired.is_empty() {
            return Ok(row);
        }

        let fit = before.as_ref().map_or(Ok(()), |before| check_fit(&before.model, &after.model, *accept_changes));
        let may_loosen = before.as_ref().filter(|before| {
            before.model.schema.treatments != after.model.schema.treatments
                || before.serving.ingredients != after.serving.ingredients
                || !retired.is_empty()
        });
        // A new mapping states its own allergies.
        let allergens = if switch.medications.is_none() { self.allergens(name).await? } else { Vec::new() };
        let entry = match switch.document {
            Some((Document::Mapping, mapping)) if before.is_some() => {
                let mapping: serde_json::Value = json::read(mapping)?;
                actor.did("set_mapping").with(json!({"mapping": mapping, "medications": switch.medications}))
            }
            _ => actor
                .did("activate")
                .with(json!({"model": model, "previous_model": previous_model, "serving": after.serving})),
        };
        let change = ProgramChange {
            name,
            replaces: row.as_ref().map(|row| row.revision),
            needs_census: fit.is_err() || may_loosen.is_some(),
            document: switch.document,
            entry: entry.in_program(name),
        };
        let decide = |census: Census| {
            if census.has_patients {
                fit?;
            }
            let dropped = match may_loosen {
                Some(before) if census.has_patients => {
                    check_exclusions(before, &after, dropped, retired, &census, &allergens)?
                }
                Some(_) => Vec::new(),
                None => dropped,
            };
            let (serving, dropped) = (json::write(&after.serving), json::write(&dropped));
            Ok(ProgramRow { name: name.to_owned(), model: model.clone(), serving, dropped, revision: 0 })
        };
        self.store.change_program(change, decide).await
    }

    /// What the program's mapping turns allergies into. Any patient's record may hold one.
    async fn allergens(&self, name: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Mapping {
            #[serde(default)]
            allergies: BTreeMap<String, IgnoredAny>,
        }
        let Some(mapping) = self.store.document(Document::Mapping, name).await? else { return Ok(Vec::new()) };
        Ok(json::read::<Mapping>(&mapping)?.allergies.into_keys().collect())
    }
}

/// Returns the treatments that are dropped from now on.
fn check_exclusions(
    before: &State,
    after: &State,
    dropped: Vec<String>,
    retired: &[String],
    census: &Census,
    allergens: &[String],
) -> Result<Vec<String>> {
    let read = |(standing, of_visit): &(String, String)| Ok([json::read(standing)?, json::read(of_visit)?]);
    let lists: Vec<[Vec<String>; 2]> = census.exclusions.iter().map(read).collect::<Result<_>>()?;
    let standing =
        lists.iter().flat_map(|[standing, _]| standing).chain(allergens).map(|name| Exclusion::Standing(name));
    let of_visits = lists.iter().flat_map(|[_, of_visit]| of_visit).map(|name| Exclusion::OfVisit(name));
    let known = [before.model.schema.treatments.clone(), dropped].concat();
    let old = Formulary::new(&known, &before.serving.ingredients);
    let new = Formulary::new(&after.model.schema.treatments, &after.serving.ingredients);
    check_exclusions_hold(&old, &new, retired, BTreeSet::from_iter(standing.chain(of_visits))).map(Vec::from_iter)
}

/// Whether patients recorded under one model can go on under another.
fn check_fit(old: &Description, new: &Description, accept_changes: bool) -> Result<()> {
    let refuse =
        |why: String| Err(Error::conflict("incompatible_model", format!("the program has patients, and {why}")));
    if old.synthetic != new.synthetic {
        return refuse("one model was trained on made-up patients and the other on real ones".to_owned());
    }
    let kept = old
        .schema
        .secondary
        .iter()
        .filter_map(|was| Some((was, &new.schema.secondary[new.schema.find_secondary(&was.name)?])));
    let mut pairs = [(&old.schema.outcome, &new.schema.outcome)].into_iter().chain(kept);
    if let Some((was, is)) = pairs.find(|(was, is)| !was.means_the_same_as(is)) {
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

fn vocabulary(schema: &Schema) -> [(&'static str, BTreeSet<String>); 4] {
    let horizon = |outcome: &Outcome| Some(format!("{} up to {}", outcome.name, outcome.time()?.event_horizon));
    let typed = |feature: &Feature| match feature.kind {
        FeatureKind::Number(_) => format!("{} (number)", feature.name),
        FeatureKind::Category { .. } => format!("{} (category)", feature.name),
    };
    [
        ("treatments", schema.treatments.iter().cloned().collect()),
        ("features", schema.features.iter().map(typed).collect()),
        ("the horizon", schema.outcomes().filter_map(horizon).collect()),
        ("secondary outcomes", schema.secondary.iter().map(|outcome| outcome.name.clone()).collect()),
    ]
}
