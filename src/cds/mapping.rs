//! What a health record's codes and units mean to a program.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::fhir::Code;
use super::service::Cds;
use crate::decision::{Formulary, Ingredients};
use crate::domain::{FeatureKind, Outcome, OutcomeKind, Schema, check_name};
use crate::error::{Error, Result, listed, quoted, require};
use crate::json;
use crate::store::{Actor, Document};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    /// By feature. One that is left out stays missing.
    pub features: BTreeMap<String, Source>,
    /// With it, an order and a later result are recorded as a visit's treatment and outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<OutcomeSource>,
    /// The same for secondary outcomes, by name. They are added to the last closed visit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub secondary: BTreeMap<String, OutcomeSource>,
    /// Each medication's codes. Draft orders take the first.
    pub medications: BTreeMap<String, Vec<Code>>,
    /// A treatment's medications, where they are not the parts of its name between "+" signs. They are kept in the
    /// program's table of ingredients, so an exclusion of one covers the treatment.
    pub treatments: BTreeMap<String, Vec<String>>,
    /// By the treatment or ingredient that the allergy rules out.
    pub allergies: BTreeMap<String, Allergen>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "from", rename_all = "snake_case", deny_unknown_fields)]
pub enum Source {
    /// In whole years, from `Patient.birthDate`.
    Age {},
    /// The feature's value for each `Patient.gender`.
    Gender { values: BTreeMap<String, String> },
    /// The latest final result.
    Observation(Measure),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    /// Of the Observation, or of its component and its panel.
    pub codes: Vec<Code>,
    /// For a number: each accepted unit, and the factor that gives the model's. `1` also accepts a number without one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, f64>,
    /// Whether the model reads the number's logarithm to base 10.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub log10: bool,
    /// Whether a result such as "<50" is read as its bound. Otherwise it is not used.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bounds: bool,
    /// For a category: the value of each answer's code.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, String>)]
    pub values: BTreeMap<Code, String>,
    /// An older result is not used for a feature. Default: any age.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_age_days: Option<u16>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OutcomeSource {
    pub measure: Measure,
    /// The outcome is the first result at least this long after both the visit and the order.
    pub after_days: f64,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allergen {
    pub codes: Vec<Code>,
    /// Words in an allergy's text that mean it too, besides its own name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
}

fn check_codes<'a>(field: &str, codes: impl IntoIterator<Item = &'a Code>) -> Result<()> {
    codes.into_iter().try_for_each(|code| {
        require!(
            code.parts().is_some(),
            "invalid_mapping",
            "{field}: {} is not written as system|code",
            quoted(&code.0)
        );
        Ok(())
    })
}

fn check_values<'a>(field: &str, kind: &FeatureKind, mapped: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let known = if let FeatureKind::Category { values, .. } = kind { &values[..] } else { &[] };
    mapped.into_iter().try_for_each(|value| {
        require!(
            known.contains(value),
            "invalid_mapping",
            "{field}: there is no value {}; there are {}",
            quoted(value),
            listed(known)
        );
        Ok(())
    })
}

impl Measure {
    fn check(&self, field: &str, is_number: bool) -> Result<()> {
        require!(!self.codes.is_empty(), "invalid_mapping", "{field} needs `codes`");
        let units_fit = self.units.is_empty() != is_number && self.units.values().all(|&factor| factor > 0.0);
        require!(
            units_fit,
            "invalid_mapping",
            "{field}: a number needs `units` with factors above 0, and nothing else takes them"
        );
        check_codes(field, self.codes.iter().chain(self.values.keys()))
    }
}

impl OutcomeSource {
    fn check(&self, field: &str, outcome: &Outcome) -> Result<()> {
        let Self { measure, after_days } = self;
        require!((0.0..=3_650.0).contains(after_days), "invalid_mapping", "{field}.after_days must be from 0 to 3650");
        require!(
            outcome.time().is_none(),
            "unsupported_outcome",
            "{field}: a mapping cannot take a time_to_event, since a result does not tell censoring; record it directly"
        );
        let is_number = match outcome.kind {
            OutcomeKind::Ordinal(_) => measure.values.is_empty(),
            _ => outcome.likelihood().is_additive(),
        };
        measure.check(&format!("{field}.measure"), is_number)?;
        measure.values.values().try_for_each(|value| outcome.read(field, &value.as_str().into(), &[]).map(drop))
    }
}

impl Mapping {
    pub(super) fn measures(&self) -> impl Iterator<Item = &Measure> {
        let of_features = self
            .features
            .values()
            .filter_map(|source| if let Source::Observation(measure) = source { Some(measure) } else { None });
        of_features.chain(self.outcome.iter().chain(self.secondary.values()).map(|outcome| &outcome.measure))
    }

    /// Where one of the schema's outcomes comes from.
    pub(super) fn source(&self, schema: &Schema, index: usize) -> Option<&OutcomeSource> {
        let outcome = schema.outcome_at(index);
        let source = if index == 0 { self.outcome.as_ref() } else { self.secondary.get(&outcome.name) };
        source.filter(|_| outcome.time().is_none())
    }

    fn check(&self, schema: &Schema, ingredients: &Ingredients) -> Result<()> {
        for (name, source) in &self.features {
            let (field, kind) = (format!("features.{name}"), &schema.feature("features", name)?.kind);
            let is_number = matches!(kind, FeatureKind::Number(_));
            match source {
                Source::Age {} => {
                    require!(is_number, "invalid_mapping", "{field}: an age is a number, and this is a category");
                }
                Source::Gender { values } => check_values(&field, kind, values.values())?,
                Source::Observation(measure) => {
                    measure.check(&field, is_number).and(check_values(&field, kind, measure.values.values()))?
                }
            }
        }
        self.outcome.iter().try_for_each(|source| source.check("outcome", &schema.outcome))?;
        for (name, source) in &self.secondary {
            let outcome = &schema.secondary[schema.secondary_outcome("secondary", name)?];
            require!(outcome.name == *name, "unknown_outcome", "secondary: write it as {}", quoted(&outcome.name));
            source.check(&format!("secondary.{name}"), outcome)?;
        }
        for (name, medications) in &self.treatments {
            require!(
                schema.find_treatment(name).is_some(),
                "unknown_treatment",
                "treatments: there is no treatment {}",
                quoted(name)
            );
            medications.iter().try_for_each(|medication| check_name("a medication", medication))?;
        }
        for (name, codes) in &self.medications {
            let is_used = schema
                .treatments
                .iter()
                .any(|treatment| ingredients.medications_in(treatment).contains(&name.as_str()));
            require!(is_used, "unknown_treatment", "medications: no treatment holds {}", quoted(name));
            check_codes(&format!("medications.{name}"), codes)?;
        }
        self.allergies.iter().try_for_each(|(name, allergen)| {
            let is_known = Formulary::new(&schema.treatments, ingredients).knows(name);
            require!(is_known, "unknown_treatment", "allergies: {} is no treatment or part of one", quoted(name));
            check_codes(&format!("allergies.{name}"), &allergen.codes)
        })
    }
}

fn unmapped(program: &str) -> Error {
    Error::not_found("unknown_service", format!("there is no program {} with a mapping", quoted(program)))
}

impl Cds {
    /// Without its `treatments`, which the program has.
    pub(super) async fn stored_mapping(&self, program: &str) -> Result<Mapping> {
        json::read(&self.store.document(Document::Mapping, program).await?.ok_or_else(|| unmapped(program))?)
    }

    pub async fn mapping(&self, program: &str) -> Result<Mapping> {
        let mapping = self.stored_mapping(program).await?;
        Ok(Mapping { treatments: self.programs.get(program).await?.serving.ingredients.medications, ..mapping })
    }

    pub async fn set_mapping(&self, actor: &Actor, program: &str, mut mapping: Mapping) -> Result<Mapping> {
        let served = self.programs.served(program).await?;
        let ingredients = Ingredients { medications: mapping.treatments.clone(), ..served.serving.ingredients };
        mapping.check(served.model.schema(), &ingredients)?;
        let treatments = std::mem::take(&mut mapping.treatments);
        self.programs.set_mapping(actor, program, &treatments, &json::write(&mapping)).await?;
        Ok(Mapping { treatments, ..mapping })
    }

    pub async fn delete_mapping(&self, actor: &Actor, program: &str) -> Result<()> {
        let entry = actor.did("delete_mapping").in_program(program);
        self.store
            .set_document(Document::Mapping, program, None, &entry)
            .await?
            .then_some(())
            .ok_or_else(|| unmapped(program))
    }
}
