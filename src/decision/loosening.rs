//! Whether a change of treatments or ingredients would let an excluded treatment be offered again.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::ingredients::{Exclusion, Formulary, holds};
use crate::domain::fold;
use crate::error::{Error, Result, listed, quoted};

/// Fails if a treatment that an exclusion covers in `old` could be offered from `new`, under its own name or another.
/// `retired` names treatments that are known to be gone, and not renamed.
///
/// Returns the covered treatments that `new` lacks with nothing in their place. A later change may yet bring one back
/// under another name, so they belong in its `old`.
pub fn check_exclusions_hold<'a>(
    old: &Formulary,
    new: &Formulary,
    retired: &[String],
    exclusions: impl IntoIterator<Item = Exclusion<'a>>,
) -> Result<BTreeSet<String>> {
    let places: HashMap<String, usize> = new.treatments.iter().map(|name| fold(name)).zip(0..).collect();
    let kept_as: Vec<Option<usize>> = old.treatments.iter().map(|name| places.get(&fold(name)).copied()).collect();
    let kept: HashSet<usize> = kept_as.iter().flatten().copied().collect();
    let retired: HashSet<String> = retired.iter().map(|name| fold(name)).collect();
    let mut dropped = BTreeSet::new();
    // A visit's exclusion means one treatment, and holds by itself wherever that has its name.
    let is_named =
        |exclusion: &Exclusion| matches!(exclusion, Exclusion::OfVisit(name) if places.contains_key(&fold(name)));
    for exclusion in exclusions.into_iter().filter(|exclusion| !is_named(exclusion)) {
        let refuse = |why: String| {
            Error::conflict(
                "loosens_exclusion",
                format!("{} is excluded for someone, and {why}", quoted(exclusion.name())),
            )
        };
        let is_covered = new.covered_by(exclusion);
        let mut gone = Vec::new();
        for ((name, kept_as), _) in
            old.treatments.iter().zip(&kept_as).zip(old.covered_by(exclusion)).filter(|pair| pair.1)
        {
            match kept_as {
                Some(place) if !is_covered[*place] => {
                    return Err(refuse(format!(
                        "would no longer cover {}; keep it in its `ingredients`",
                        quoted(name)
                    )));
                }
                None if !retired.contains(&fold(name)) => gone.push(name),
                _ => {}
            }
        }
        let added = |covered: bool| -> Vec<&String> {
            let places = (0..is_covered.len()).filter(|place| !kept.contains(place) && is_covered[*place] == covered);
            places.map(|place| &new.treatments[place]).collect()
        };
        // Each that is gone needs a successor. One whose name hid the ingredient is not succeeded by one that shows it.
        let hiding = |names: &[&String]| names.iter().filter(|name| !holds(name, exclusion.name())).count();
        let successors = added(true);
        if gone.len() <= successors.len() && hiding(&gone) <= hiding(&successors) {
            continue;
        }
        let unknown = added(false);
        if !unknown.is_empty() {
            let (gone, unknown) = (listed(gone), listed(unknown));
            return Err(refuse(format!(
                "covers {gone}, which the model lacks, while it adds {unknown}; if one is a new name for another, \
                 list the old name among its `ingredients`, and if not, list the old name in `retired`"
            )));
        }
        dropped.extend(gone.into_iter().cloned());
    }
    Ok(dropped)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The dropped treatments, or "refused". Augmentin holds amoxicillin, which is excluded.
    fn verdict(new: &str, table: Value, retired: &str) -> String {
        let names = |list: &str| list.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let table_of = |stated: Value| serde_json::from_value(json!({"ingredients": stated})).unwrap();
        let (before, after) = (table_of(known()), table_of(table));
        let (old, new) = (names("Augmentin doxycycline"), names(new));
        let (old, new) = (Formulary::new(&old, &before), Formulary::new(&new, &after));
        match check_exclusions_hold(&old, &new, &names(retired), [Exclusion::Standing("amoxicillin")]) {
            Ok(dropped) => Vec::from_iter(dropped).join(" "),
            Err(_) => "refused".to_owned(),
        }
    }

    fn known() -> Value {
        json!({"Augmentin": ["amoxicillin"]})
    }

    #[test]
    fn a_change_passes_where_all_that_was_covered_still_is() {
        assert_eq!(verdict("AUGMENTIN doxycycline cefalexin", known(), ""), "");
        assert_eq!(verdict("Augmentin_625 doxycycline cefalexin", known(), ""), "");
        assert_eq!(verdict("co-amoxiclav cefalexin", json!({"co-amoxiclav": ["amoxicillin"]}), ""), "");
        assert_eq!(verdict("doxycycline cefalexin", known(), "augmentin"), "");
    }

    #[test]
    fn a_lost_ingredient_or_an_unexplained_name_is_refused() {
        assert_eq!(verdict("Augmentin doxycycline", json!({}), "Augmentin"), "refused");
        assert_eq!(verdict("co-amoxiclav doxycycline", known(), ""), "refused");
        assert_eq!(verdict("co-amoxiclav amoxicillin_500", known(), ""), "refused");
    }

    #[test]
    fn a_treatment_that_is_only_dropped_is_remembered() {
        assert_eq!(verdict("doxycycline", known(), ""), "Augmentin");
    }
}
