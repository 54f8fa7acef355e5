//! Which treatments a patient may get.

use super::ingredients::{Exclusion, Formulary, holds};
use crate::domain::{Warning, position};
use crate::error::{Result, listed, quoted, require};

pub struct Eligibility<'a> {
    treatments: &'a [String],
    /// For each treatment, whether an exclusion rules it out.
    pub excluded: Vec<bool>,
}

impl<'a> Eligibility<'a> {
    pub fn new(
        formulary: &Formulary<'a>,
        of_visit: &[String],
        standing: &[String],
        warnings: &mut Vec<Warning>,
    ) -> Self {
        let mut excluded = vec![false; formulary.treatments.len()];
        let of_visit = of_visit.iter().map(|name| ("exclusion", Exclusion::OfVisit(name)));
        for (kind, exclusion) in
            of_visit.chain(standing.iter().map(|name| ("standing exclusion", Exclusion::Standing(name))))
        {
            let covered = formulary.covered_by(exclusion);
            if !covered.contains(&true) {
                let name = quoted(exclusion.name());
                let detail =
                    format!("the {kind} {name} names none of this model's treatments; check the options by hand");
                warnings.push(Warning::new("unmatched_exclusion", detail));
            }
            excluded.iter_mut().zip(covered).for_each(|(excluded, covered)| *excluded |= covered);
        }
        // To exclude one dose of a drug is not to exclude the drug, yet it may have been meant so.
        for (treatment, ingredients) in formulary.ingredients.stated.iter().filter(|_| !standing.is_empty()) {
            let is_allowed = position(formulary.treatments.iter(), treatment).is_some_and(|index| !excluded[index]);
            let is_shared = |ingredient: &&String| standing.iter().any(|exclusion| holds(exclusion, ingredient));
            for ingredient in ingredients.iter().filter(|_| is_allowed).filter(is_shared) {
                let (treatment, ingredient) = (quoted(treatment), quoted(ingredient));
                let detail = format!(
                    "{treatment} holds {ingredient}; to rule it out too, make that ingredient a standing exclusion"
                );
                warnings.push(Warning::new("shared_ingredient", detail));
            }
        }
        Self { treatments: formulary.treatments, excluded }
    }

    pub fn excluded_names(&self) -> Vec<String> {
        self.names_where(|treatment| self.excluded[treatment])
    }

    /// For each treatment, whether it is not excluded and has enough training visits. Fails where none is.
    pub fn allowed(&self, support: &[usize], min_support: usize, warnings: &mut Vec<Warning>) -> Result<Vec<bool>> {
        require!(
            self.excluded.contains(&false),
            "nothing_allowed",
            "exclude and the standing exclusions leave no treatment"
        );
        let allowed: Vec<bool> = support
            .iter()
            .zip(&self.excluded)
            .map(|(&support, &excluded)| support >= min_support && !excluded)
            .collect();
        let rare = self.names_where(|treatment| !allowed[treatment] && !self.excluded[treatment]);
        if !rare.is_empty() {
            let detail = format!("left out for having fewer than {min_support} training visits: {}", listed(rare));
            require!(allowed.contains(&true), "nothing_allowed", "no treatment is left; {detail}");
            warnings.push(Warning::new("low_support", detail));
        }
        Ok(allowed)
    }

    fn names_where(&self, test: impl Fn(usize) -> bool) -> Vec<String> {
        (0..self.treatments.len()).filter(|&index| test(index)).map(|index| self.treatments[index].clone()).collect()
    }
}
