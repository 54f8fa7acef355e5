//! Which features change how the treatments compare, and the contrast in each of their subgroups.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FALSE_ALARMS;
use super::contrasts::{Comparison, Comparisons};
use super::grouping::Grouping;
use crate::models::Estimate;
use crate::numerics::{add_scaled, argmax, normal_quantile};

const LISTED_FEATURES: usize = 12;
const LISTED_GROUPS: usize = 12;
/// In each of the two arms.
const LEAST_PATIENTS: usize = 10;

/// A contrast among some patients, with a 95% interval. One that stands out is no finding unless its feature is among
/// the `modifiers`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Subgroup {
    pub feature: String,
    pub group: String,
    pub treatment: String,
    pub reference: String,
    pub patients: usize,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// The modifiers, and subgroups for them and then for other features. A modifier's are for the treatment whose
/// contrast it changes most, and the others' for the one with the clearest contrast.
pub fn of(comparisons: &Comparisons) -> (Vec<String>, Vec<Subgroup>) {
    let (records, made) = (comparisons.scores.records, &comparisons.made);
    if made.is_empty() {
        return Default::default();
    }
    let (fine, thirds) = (Grouping::all(records, 12), Grouping::all(records, 3));
    let shapes: Vec<_> = fine.iter().map(shapes).collect();
    let tests = made.len() * shapes.iter().map(Vec::len).sum::<usize>();
    let least = -normal_quantile(FALSE_ALARMS / (2 * tests.max(1)) as f64);
    // (comparisons, features)
    let statistics: Vec<Vec<f64>> = made
        .par_iter()
        .map(|comparison| {
            let departures = departures(comparisons, comparison);
            let largest = |(grouping, shapes): (&Grouping, &Vec<Vec<f64>>)| {
                shapes.iter().map(|shape| statistic(comparisons, &departures, grouping, shape)).fold(0.0, f64::max)
            };
            fine.iter().zip(&shapes).map(largest).collect()
        })
        .collect();
    let changed_by = |feature: usize| {
        Some(argmax(statistics.iter().map(|it| it[feature]))).filter(|&index| statistics[index][feature] > least)
    };
    let mut features: Vec<_> = (0..fine.len()).map(|feature| (feature, changed_by(feature))).collect();
    features.sort_by_key(|(_, changed)| changed.is_none());
    let modifiers = features.iter().filter(|it| it.1.is_some()).map(|&(feature, _)| fine[feature].feature.clone());

    let clearest = argmax(made.iter().map(|it| it.difference.value.abs() / it.difference.standard_error()));
    let of_feature = |&(feature, changed): &(usize, Option<usize>)| {
        subgroups(comparisons, made[changed.unwrap_or(clearest)].arm, &thirds[feature])
    };
    let listed = features.iter().map(of_feature).filter(|groups| groups.len() > 1).take(LISTED_FEATURES);
    (modifiers.collect(), listed.flatten().collect())
}

/// The ways in which a contrast might vary, each as a value for every group: by one value of a category; or along a
/// number, in its middle, or in either tail.
fn shapes(grouping: &Grouping) -> Vec<Vec<f64>> {
    let count = grouping.count();
    let shape = |value: &dyn Fn(usize) -> f64| Vec::from_iter((0..count).map(value));
    if !grouping.is_ordered() {
        return grouping.questions().iter().map(|it| shape(&|group| f64::from(it.holds(group)))).collect();
    }
    let from_middle = |group: usize| (2 * group + 1).abs_diff(count) as f64;
    let [lowest, highest] = [0, count - 1].map(|end| shape(&|group| f64::from(group == end)));
    vec![shape(&|group| group as f64), shape(&from_middle), lowest, highest]
}

/// Each row's weight, and its own contrast less the overall one.
fn departures(
    Comparisons { scores, .. }: &Comparisons,
    Comparison { arm, difference, .. }: &Comparison,
) -> Vec<[f64; 2]> {
    let departure = |row: usize| {
        let weight = scores.records.rows[row].weight * scores.overlap(row, [*arm, 0]);
        [weight, scores.score(row, *arm) - scores.score(row, 0) - difference.value]
    };
    (0..scores.records.rows.len()).map(departure).collect()
}

/// A score test, |Σ s| / √Σ s² over patients. Its variance assumes no modifier, so a few extreme outcomes cannot make one.
fn statistic(comparisons: &Comparisons, departures: &[[f64; 2]], grouping: &Grouping, shape: &[f64]) -> f64 {
    let known = |row: usize| Some((departures[row], shape[usize::from(grouping.of_row[row]?)]));
    let add = |[total, x, y]: [f64; 3], ([weight, departure], value): ([f64; 2], f64)| {
        [total + weight, x + weight * value, y + weight * departure]
    };
    let [total, values, all] = (0..departures.len()).filter_map(known).fold([1e-12, 0.0, 0.0], add);
    let (mut sum, mut squares) = (0.0, 0.0);
    // Over patients, the squares of their summed weights, departures and values.
    let mut pooled = [1e-300, 0.0, 0.0];
    for rows in &comparisons.scores.records.patients {
        let (mut score, mut own) = (0.0, [0.0; 3]);
        for ([weight, departure], value) in rows.clone().filter_map(known) {
            let (departure, value) = (departure - all / total, value - values / total);
            score += weight * departure * value;
            add_scaled(&mut own, weight, &[1.0, departure, value]);
        }
        (sum, squares) = (sum + score, squares + score * score);
        add_scaled(&mut pooled, 1.0, &own.map(|part| part * part));
    }
    // A group without events has next to no spread of its own, so it gets at least that of all patients.
    let variance = f64::max(squares, pooled[1] / pooled[0] * pooled[2]);
    f64::abs(sum) / (variance.sqrt() + comparisons.rounding() * total)
}

fn subgroups(comparisons: &Comparisons, arm: usize, grouping: &Grouping) -> Vec<Subgroup> {
    let (scores, records) = (comparisons.scores, comparisons.scores.records);
    let subgroup = |group: usize| {
        let is_in = |row: usize| grouping.of_row[row] == Some(group as u16);
        let share = |row: usize| if is_in(row) { scores.overlap(row, [arm, 0]) } else { 0.0 };
        [arm, 0].iter().all(|&arm| records.patients_in(arm, |row| share(row) > 0.0) >= LEAST_PATIENTS).then(|| {
            Subgroup {
                feature: grouping.feature.clone(),
                group: grouping.label(group),
                treatment: records.name_of(arm),
                reference: records.name_of(0),
                patients: records.patients.iter().filter(|&rows| rows.clone().any(is_in)).count(),
                estimate: comparisons.estimate(&scores.mean(arm, share).plus(-1.0, &scores.mean(0, share))),
            }
        })
    };
    (0..grouping.count()).filter_map(subgroup).take(LISTED_GROUPS).collect()
}
