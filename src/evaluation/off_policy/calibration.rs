//! Whether logged propensities can be those of the treatments that were given.
//!
//! With right propensities p, X = 1{a is given} / p has a mean of at most 1, for any treatment a and any group of visits
//! that is known before choosing. (It is less where a could not be given.) So Π (1 + λ (X − 1)) exceeds 1 / α with
//! probability at most α, for any stake λ in [0, 1], however heavy the tails and however a patient's visits depend on
//! each other (Ville's inequality).

use std::collections::BTreeMap;

use crate::domain::{Cohort, Feature, FeatureKind};
use crate::error::{Error, Result, quoted};
use crate::numerics::quantile;

const STAKES: [f64; 5] = [0.01, 0.05, 0.2, 0.5, 0.9];
/// The chance that right propensities are refused is below this.
const FALSE_ALARM: f64 = 1e-3;
/// The odds may be too low by this factor, since propensities are often rounded or fitted.
const TOLERANCE: f64 = 1.25;
/// Above one half by more than rounding: only one treatment at a visit can have such a chance.
const MAJORITY: f64 = 0.55;

struct Row {
    visit: usize,
    given: usize,
    last: Option<usize>,
    propensity: f64,
    /// ln(1 + λ (X − 1)) for the treatment that was given, at each stake.
    gains: [f32; STAKES.len()],
}

/// One treatment in one group.
#[derive(Default)]
struct Tally {
    gains: [f64; STAKES.len()],
    visits: f64,
    weight: f64,
}

/// A treatment that a group was given more often than its propensities allow.
struct Excess {
    group: usize,
    arm: usize,
    given: f64,
    /// Σ 1 / p
    stands_for: f64,
    visits: f64,
}

fn rows(cohort: &Cohort, horizon: usize) -> Vec<Row> {
    // Visits without an outcome are among them, since a treatment may decide whether its outcome is seen.
    let row = |(step, visit): (usize, usize)| {
        let (given, propensity) = (cohort.visit(visit).treatment?, cohort.propensity(visit)?);
        let x = (1.0 + (TOLERANCE - 1.0) * propensity) / (TOLERANCE * propensity.max(1e-30));
        let last = if step == 0 { None } else { cohort.visit(visit - 1).treatment };
        Some(Row { visit, given, last, propensity, gains: STAKES.map(|stake| (stake * (x - 1.0)).ln_1p() as f32) })
    };
    let visits = (0..cohort.patient_count()).flat_map(|patient| cohort.rows(patient).take(horizon).enumerate());
    visits.filter_map(row).collect()
}

/// `classify` gives a row's group, and the arm that it counts for, if any.
fn find_excess(rows: &[Row], bar: f64, classify: impl Fn(&Row) -> Option<(usize, Option<usize>)>) -> Option<Excess> {
    let (mut sizes, mut tallies) = (BTreeMap::<_, f64>::new(), BTreeMap::<_, Tally>::new());
    for (row, (group, arm)) in rows.iter().filter_map(|row| Some((row, classify(row)?))) {
        *sizes.entry(group).or_default() += 1.0;
        if let Some(arm) = arm {
            let tally = tallies.entry((group, arm)).or_default();
            tally.gains.iter_mut().zip(row.gains).for_each(|(sum, gain)| *sum += f64::from(gain));
            tally.visits += 1.0;
            tally.weight += row.propensity.max(1e-30).recip();
        }
    }
    let bar = bar + ((STAKES.len() * tallies.len()) as f64).ln();
    tallies.into_iter().find_map(|((group, arm), tally)| {
        let visits = sizes[&group];
        let log_product = |(stake, gain): (f64, f64)| gain + (visits - tally.visits) * (-stake).ln_1p();
        let is_excess = STAKES.into_iter().zip(tally.gains).map(log_product).any(|evidence| evidence > bar);
        is_excess.then_some(Excess { group, arm, given: tally.visits, stands_for: tally.weight, visits })
    })
}

/// By a feature's categories, or its thirds. Also gives the words for the group.
fn excess_by_feature(cohort: &Cohort, rows: &[Row], bar: f64, index: usize) -> Option<(Excess, String)> {
    let Feature { name, kind, .. } = &cohort.schema.features[index];
    let value = |row: &Row| Some(cohort.visit(row.visit).context[index]).filter(|value| !value.is_nan());
    let by = |group: &dyn Fn(f64) -> usize| find_excess(rows, bar, |row| Some((group(value(row)?), Some(row.given))));
    let (excess, state) = match kind {
        FeatureKind::Category { values, .. } => {
            let excess = by(&|value| value as usize)?;
            let state = quoted(&values[excess.group]);
            (excess, state)
        }
        FeatureKind::Number(_) => {
            let mut values: Vec<f64> = rows.iter().filter_map(value).collect();
            values.first()?;
            let [low, high] = [1.0 / 3.0, 2.0 / 3.0].map(|share| quantile(&mut values, share));
            let excess = by(&|value| usize::from(value > low) + usize::from(value > high))?;
            let state = ["low", "middling", "high"][excess.group].to_owned();
            (excess, state)
        }
    };
    Some((excess, format!("where {} is {state}", quoted(name))))
}

/// With two treatments, each row tells the chance of both, so visits can be grouped by it.
fn excess_by_chance(cohort: &Cohort, rows: &[Row], bar: f64) -> Option<Excess> {
    if cohort.schema.treatments.len() != 2 || cohort.visits().any(|visit| visit.treatment.is_none()) {
        return None;
    }
    find_excess(rows, bar, |row| {
        let log_odds = (row.propensity / (1.0 - row.propensity)).ln() * if row.given == 0 { 1.0 } else { -1.0 };
        // No edge lies at a round chance, where rounding could part p from 1 − p.
        Some((((log_odds / 1.2).round().clamp(-2.0, 2.0) + 2.0) as usize, Some(row.given)))
    })
}

/// Refuses propensities that the treatments of the first `horizon` visits contradict.
pub fn check(cohort: &Cohort, horizon: usize) -> Result<()> {
    let rows = &rows(cohort, horizon);
    let features = cohort.schema.features.len();
    let bar = ((features + 4) as f64 / FALSE_ALARM).ln();
    let of_arm = |(excess, group): (Excess, String)| {
        let treatment = quoted(&cohort.schema.treatments[excess.arm]);
        (excess, treatment, group)
    };
    let overall = || find_excess(rows, bar, |row| Some((0, Some(row.given)))).map(|excess| (excess, "in all".into()));
    let by_chance = || excess_by_chance(cohort, rows, bar).map(|excess| (excess, "with like propensities".into()));
    let by_feature = || (0..features).find_map(|index| excess_by_feature(cohort, rows, bar, index));
    let repeated = || {
        let excess = find_excess(rows, bar, |row| Some((0, (row.last? == row.given).then_some(0))))?;
        Some((excess, "the same treatment again".to_owned(), "after a first one".to_owned()))
    };
    let likeliest = || {
        let excess = find_excess(rows, bar, |row| Some((0, (row.propensity > MAJORITY).then_some(0))))?;
        Some((excess, "a treatment with a chance over one half".to_owned(), "in all".to_owned()))
    };
    let found = overall().or_else(by_chance).map(of_arm).or_else(repeated).or_else(likeliest);
    let Some((excess, treatment, group)) = found.or_else(|| by_feature().map(of_arm)) else { return Ok(()) };
    let Excess { given, stands_for, visits, .. } = excess;
    Err(Error::invalid(
        "invalid_propensity",
        format!(
            "the `propensity` column cannot be right: by it, the {given} visits that got {treatment} stand for \
             {stands_for:.0}, of only {visits} visits {group}. It must hold the chance of the treatment that each row \
             got, given the visits before, and not that of one treatment throughout; correct it, or leave it out to \
             have it estimated"
        ),
    ))
}
