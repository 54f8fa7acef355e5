//! What a record's allergies rule out.

use super::fhir::{Code, Concept, Resource};
use super::mapping::Mapping;
use super::prefetch::HealthRecord;
use crate::decision::holds;

/// SNOMED CT's "no known allergy" and "no known drug allergy".
const NONE_KNOWN: [&str; 2] = ["716186003", "409137002"];

pub struct Allergy<'a> {
    /// As the record words it.
    pub name: &'a str,
    /// Treatments and ingredients. Empty for an allergy that the mapping does not know.
    pub rules_out: Vec<&'a str>,
}

impl HealthRecord<'_> {
    pub fn allergies<'a>(&'a self, mapping: &'a Mapping) -> Vec<Allergy<'a>> {
        let stands = |allergy: &&&Resource| {
            !(allergy.clinical_status.says(&["inactive", "resolved"])
                || allergy.verification_status.says(&["refuted", "entered-in-error"])
                || allergy.code.says(&NONE_KNOWN))
        };
        self.allergies.iter().filter(stands).map(|allergy| read(allergy, mapping)).collect()
    }
}

/// An allergy counts by its codes and by its words, and one to a product rules out that product's ingredients.
fn read<'a>(allergy: &'a Resource, mapping: &'a Mapping) -> Allergy<'a> {
    let substances: Vec<&Concept> =
        [&allergy.code].into_iter().chain(allergy.reaction.iter().map(|reaction| &reaction.substance)).collect();
    let has_code = |codes: &[Code]| substances.iter().any(|substance| substance.is_among(codes));
    let products: Vec<&str> =
        mapping.medications.iter().filter(|(_, codes)| has_code(codes)).map(|(name, _)| name.as_str()).collect();
    let texts = || substances.iter().flat_map(|substance| substance.names()).chain(products.iter().copied());
    let is_named = |name: &String| texts().any(|text| holds(text, name));
    let allergens = mapping
        .allergies
        .iter()
        .filter(|(name, allergen)| has_code(&allergen.codes) || is_named(name) || allergen.names.iter().any(is_named));
    let code = allergy.code.coding.iter().find_map(|coding| coding.code.as_deref());
    Allergy {
        name: texts().next().or(code).unwrap_or("unnamed"),
        rules_out: allergens.map(|(name, _)| name.as_str()).chain(products.iter().copied()).collect(),
    }
}
