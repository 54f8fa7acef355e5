//! What each treatment holds, and so which treatments an exclusion covers.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{fold, position};

/// The one table of what treatments hold that their names do not show.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Ingredients {
    /// What a treatment holds that its name does not show, so that a standing exclusion can find it.
    #[serde(rename = "ingredients", skip_serializing_if = "BTreeMap::is_empty")]
    pub stated: BTreeMap<String, Vec<String>>,
    /// What is ordered for a treatment, as the FHIR mapping set it. A treatment holds these too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub medications: BTreeMap<String, Vec<String>>,
}

impl Ingredients {
    /// What to order: the listed medications, or else the parts of the name between "+" signs.
    pub fn medications_in<'a>(&'a self, treatment: &'a str) -> Vec<&'a str> {
        match position(self.medications.keys(), treatment).and_then(|entry| self.medications.values().nth(entry)) {
            Some(medications) => medications.iter().map(String::as_str).collect(),
            None => treatment.split('+').map(str::trim).collect(),
        }
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&String, &Vec<String>)> {
        self.stated.iter().chain(&self.medications)
    }
}

/// A name, and the words in it.
struct Name<'a> {
    text: &'a str,
    words: Vec<String>,
}

impl<'a> Name<'a> {
    /// "Donepezil_5mg + memantine" has the words donepezil, 5mg and memantine; "AZT300" has azt and 300.
    fn new(text: &'a str) -> Self {
        let is_part = |letter: char| letter.is_alphanumeric() || letter == '.';
        let mut words = Vec::<String>::new();
        let mut previous = ' ';
        for letter in fold(text).chars() {
            if is_part(letter) {
                let dose_begins =
                    previous.is_alphabetic() && letter.is_numeric() && words.last().is_some_and(|word| word.len() >= 3);
                match words.last_mut().filter(|_| is_part(previous) && !dose_begins) {
                    Some(word) => word.push(letter),
                    None => words.push(letter.into()),
                }
            }
            previous = letter;
        }
        // A full stop counts only inside a word, as in 1.5.
        let words = words.iter().map(|word| word.trim_matches('.').to_owned()).filter(|word| !word.is_empty());
        Self { text, words: words.collect() }
    }

    fn holds(&self, part: &Name) -> bool {
        let sought = &part.words;
        self.text == part.text || (!sought.is_empty() && self.words.windows(sought.len()).any(|run| run == sought))
    }
}

/// Whether a name holds another's words, in a row.
pub fn holds(name: &str, part: &str) -> bool {
    Name::new(name).holds(&Name::new(part))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion<'a> {
    /// A treatment or an ingredient. It covers all that holds it.
    Standing(&'a str),
    /// One treatment. Under a model that has none of that name, it covers all that holds it.
    OfVisit(&'a str),
}

impl<'a> Exclusion<'a> {
    pub fn name(self) -> &'a str {
        let (Self::Standing(name) | Self::OfVisit(name)) = self;
        name
    }
}

/// Some treatments, with the table of what they hold.
pub struct Formulary<'a> {
    pub treatments: &'a [String],
    pub ingredients: &'a Ingredients,
    /// Most patients have no exclusion, so the names are split when one is first looked up.
    names: OnceLock<Names<'a>>,
}

struct Names<'a> {
    treatments: Vec<Name<'a>>,
    entries: Vec<(Name<'a>, Vec<Name<'a>>)>,
}

impl<'a> Formulary<'a> {
    pub fn new(treatments: &'a [String], ingredients: &'a Ingredients) -> Self {
        Self { treatments, ingredients, names: OnceLock::new() }
    }

    /// For each treatment, whether the exclusion rules it out.
    pub fn covered_by(&self, exclusion: Exclusion) -> Vec<bool> {
        if let Exclusion::OfVisit(name) = exclusion
            && let Some(named) = position(self.treatments.iter(), name)
        {
            return (0..self.treatments.len()).map(|treatment| treatment == named).collect();
        }
        let split = |names: &'a [String]| names.iter().map(|name| Name::new(name)).collect();
        let Names { treatments, entries } = self.names.get_or_init(|| Names {
            treatments: split(self.treatments),
            entries: self.ingredients.entries().map(|(name, parts)| (Name::new(name), split(parts))).collect(),
        });
        // An entry may hold the ingredient through another, and "Augmentin_625" holds whatever "Augmentin" does.
        let excluded = Name::new(exclusion.name());
        let mut carriers = vec![&excluded];
        let mut others: Vec<_> = entries.iter().collect();
        let mut covered = vec![false; treatments.len()];
        while let Some(carrier) = carriers.pop() {
            let found = others.extract_if(.., |(_, parts)| parts.iter().any(|part| part.holds(carrier)));
            carriers.extend(found.map(|(name, _)| name));
            covered.iter_mut().zip(treatments).for_each(|(covered, name)| *covered = *covered || name.holds(carrier));
        }
        covered
    }

    /// Whether a standing exclusion of this name would rule out any treatment.
    pub fn knows(&self, name: &str) -> bool {
        self.covered_by(Exclusion::Standing(name)).contains(&true)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// An x for each covered treatment.
    fn covered(treatments: &[&str], table: serde_json::Value, exclusion: Exclusion) -> String {
        let treatments: Vec<String> = treatments.iter().map(|&name| name.to_owned()).collect();
        let table = serde_json::from_value(table).unwrap();
        let covered = Formulary::new(&treatments, &table).covered_by(exclusion);
        covered.iter().map(|&covered| if covered { 'x' } else { '-' }).collect()
    }

    #[test]
    fn an_ingredient_covers_each_treatment_that_holds_it() {
        let treatments = ["AZT+3TC", "azt300/ddI", "ddI", "d4T", "aztreonam", "cocktail", "dose 1.5", "dose 1"];
        let by = |name| covered(&treatments, json!({"ingredients": {"cocktail": ["AZT"]}}), Exclusion::Standing(name));
        assert_eq!(by("azt"), "xx---x--");
        assert_eq!(by("ddI"), "-xx-----");
        assert_eq!(by("dose 1"), "-------x");
        assert_eq!(by("d"), "--------");
    }

    #[test]
    fn an_ingredient_is_found_through_other_names_and_medications() {
        let table = json!({"ingredients": {"Augmentin": ["amoxicillin"], "loop": ["loop"]}, "medications": {"duo": ["augmentin 1g"]}});
        let treatments = ["AUGMENTIN_625", "duo", "duo+steroid", "steroid", "loop"];
        assert_eq!(covered(&treatments, table, Exclusion::Standing("amoxicillin")), "xxx--");
    }

    #[test]
    fn a_visits_exclusion_is_one_treatment_until_that_is_renamed() {
        assert_eq!(covered(&["A", "A+B"], json!({}), Exclusion::OfVisit("a")), "x-");
        assert_eq!(covered(&["A_10", "B"], json!({}), Exclusion::OfVisit("a")), "x-");
    }
}
