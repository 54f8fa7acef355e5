//! Treatments that a patient must not get.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::chart::{Draft, Edit};
use super::{Care, Request, Serving, Tagged};
use crate::error::{Result, listed, quoted, require};
use crate::records::{Schema, Warning, check_name};
use crate::{json, limits};

/// Standing exclusions, such as allergies. Each names a treatment or an ingredient, and covers every treatment that holds it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Exclusions {
    #[serde(alias = "exclude", alias = "treatments")]
    pub exclusions: Vec<String>,
}

impl From<Vec<String>> for Exclusions {
    fn from(exclusions: Vec<String>) -> Self {
        Self { exclusions }
    }
}

/// "Donepezil_5mg + memantine" has the words donepezil, 5mg and memantine; "AZT300" has azt and 300.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for letter in name.to_lowercase().chars() {
        let is_part = |letter: char| letter.is_alphanumeric() || letter == '.';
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
    words.iter().map(|word| word.trim_matches('.').to_owned()).filter(|word| !word.is_empty()).collect()
}

/// Whether a name holds these words, in a row.
pub fn holds(name: &str, part: &str) -> bool {
    let sought = words(part);
    name == part || (!sought.is_empty() && words(name).windows(sought.len()).any(|run| run == sought))
}

/// For each treatment, whether its name or a stated ingredient holds these words.
pub fn covered_by(exclusion: &str, schema: &Schema, serving: &Serving) -> Vec<bool> {
    let holds = |name: &String| holds(name, exclusion);
    schema
        .treatments
        .iter()
        .map(|name| holds(name) || serving.ingredients.get(name).is_some_and(|parts| parts.iter().any(holds)))
        .collect()
}

/// For each treatment, whether this visit's exclusions or the standing ones rule it out.
pub(super) fn excluded(
    schema: &Schema,
    serving: &Serving,
    now: &[String],
    standing: &[String],
    warnings: &mut Vec<Warning>,
) -> Vec<bool> {
    let mut excluded: Vec<bool> = schema.treatments.iter().map(|name| now.contains(name)).collect();
    for exclusion in standing {
        let covered = covered_by(exclusion, schema, serving);
        if !covered.contains(&true) {
            let detail = format!(
                "the standing exclusion {} names none of this model's treatments; check the options by hand",
                quoted(exclusion)
            );
            warnings.push(Warning::new("unmatched_exclusion", detail));
        }
        excluded.iter_mut().zip(covered).for_each(|(excluded, covered)| *excluded |= covered);
    }
    // To exclude one dose of a drug is not to exclude the drug, yet it may have been meant so.
    for (treatment, ingredients) in
        serving.ingredients.iter().filter(|(name, _)| schema.find_treatment(name).is_some_and(|index| !excluded[index]))
    {
        for ingredient in
            ingredients.iter().filter(|ingredient| standing.iter().any(|exclusion| holds(exclusion, ingredient)))
        {
            let detail = format!(
                "{} holds {}; to rule it out too, make that ingredient a standing exclusion",
                quoted(treatment),
                quoted(ingredient)
            );
            warnings.push(Warning::new("shared_ingredient", detail));
        }
    }
    excluded
}

impl Edit for Exclusions {
    type Output = Self;

    async fn apply(&self, _: &Care, draft: &mut Draft<'_>) -> Result<Self> {
        let (schema, before): (_, Vec<String>) = (draft.served.model.schema(), json::read(&draft.patient.exclusions)?);
        let mut exclusions = self.exclusions.clone();
        exclusions.sort();
        exclusions.dedup();
        require!(
            exclusions.len() <= limits::EXCLUSIONS,
            "too_many_exclusions",
            "exclusions may hold {} names",
            limits::EXCLUSIONS
        );
        // One that is stored already stays, even if the present model has nothing by that name.
        for name in exclusions.iter().filter(|name| !before.contains(name)) {
            check_name("an exclusion", name)?;
            let known = covered_by(name, schema, &draft.served.serving).contains(&true);
            require!(
                known,
                "unknown_treatment",
                "exclusions: {} is no treatment or part of one; there are {}",
                quoted(name),
                listed(&schema.treatments)
            );
        }
        if exclusions != before || draft.patient.version == 0 {
            draft.patient.exclusions = json::write(&exclusions);
            draft.sign(draft.entry("set_exclusions").with(serde_json::json!({"before": before, "after": exclusions})));
        }
        Ok(exclusions.into())
    }
}

impl Care {
    pub async fn set_exclusions(&self, request: &Request, exclusions: &Exclusions) -> Result<Tagged<Exclusions>> {
        self.edit(request, exclusions).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::{Goal, Outcome};

    #[test]
    fn an_ingredient_covers_each_treatment_that_holds_it() {
        let treatments = ["AZT+3TC", "azt300/ddI", "ddI", "d4T", "aztreonam", "cocktail", "dose 1.5", "dose 1"]
            .map(String::from)
            .into();
        let schema = Schema {
            treatments,
            outcome: Outcome::number("load", Goal::Minimize),
            features: Vec::new(),
            log_gap: None,
        };
        let serving =
            Serving { ingredients: [("cocktail".to_owned(), vec!["AZT".to_owned()])].into(), ..Serving::default() };
        let covered = |name| {
            covered_by(name, &schema, &serving)
                .iter()
                .map(|&covered| if covered { 'x' } else { '-' })
                .collect::<String>()
        };
        assert_eq!(covered("azt"), "xx---x--");
        assert_eq!(covered("ddI"), "-xx-----");
        assert_eq!(covered("dose 1"), "-------x");
        assert_eq!(covered("d"), "--------");
    }
}
