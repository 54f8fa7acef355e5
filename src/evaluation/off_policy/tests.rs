//! Made-up tables with known answers.

use rand::RngExt;

use super::settings::AfterEnd;
use super::{Comparator, Evaluation, FixedPolicy, Settings, Target, check, evaluate};
use crate::domain::{Cohort, Goal};
use crate::error::Result;
use crate::ingest::{ColumnMapping, Format, Room, read};
use crate::models::Estimate;
use crate::numerics::{Random, logistic, normal, random};
use crate::progress::Progress;

#[derive(Clone, Copy, Default)]
struct Row {
    x: f64,
    /// A, B or C.
    drug: usize,
    /// NaN where it is missing.
    y: f64,
    propensity: Option<f64>,
}

fn cohort(seed: u64, patients: usize, history: impl Fn(&mut Random) -> Vec<Row>) -> Cohort {
    let (mut table, random, mut is_logged) = ("id,visit,x,drug,y,p\n".to_owned(), &mut random(seed, 0), false);
    for patient in 0..patients {
        for (visit, Row { x, drug, y, propensity }) in history(random).into_iter().enumerate() {
            let y = if y.is_nan() { String::new() } else { y.to_string() };
            table += &format!("{patient},{visit},{x},{},{y},{}\n", ["A", "B", "C"][drug], propensity.unwrap_or(1.0));
            is_logged = propensity.is_some();
        }
    }
    let one = |name: &str| vec![name.to_owned()];
    let mapping = ColumnMapping {
        patient: one("id"),
        time: one("visit"),
        treatment: one("drug"),
        features: one("x"),
        outcome: Some("y".to_owned()),
        goal: Some(Goal::Minimize),
        propensity: is_logged.then(|| "p".to_owned()),
        ..ColumnMapping::default()
    };
    read(table, &mapping, &Format::default(), Room::ANY).unwrap().cohort
}

/// Always one drug, against always another.
fn compare(cohort: &Cohort, drugs: [&str; 2], settings: Settings) -> Result<Evaluation> {
    let [first, second] =
        drugs.map(|drug| Target::fixed(&FixedPolicy::Always(drug.to_owned()), "policy", &cohort.schema).unwrap());
    let records = &super::Records::new(cohort, &Default::default(), &Progress::default())?;
    evaluate(records, &first, Some(&Comparator::Policy(second.into())), settings, &Progress::default())
}

fn after_end(text: &str) -> Settings {
    Settings { after_end: Some(text.parse::<AfterEnd>().unwrap()), ..Settings::default() }
}

fn value(evaluation: &Evaluation) -> Estimate {
    evaluation.estimates.as_ref().unwrap_or_else(|| panic!("{:?}", evaluation.reason))["wdr"]
}

fn difference(evaluation: &Evaluation) -> Estimate {
    evaluation.against.as_ref().unwrap().differences.as_ref().unwrap()["wdr"]
}

/// Within three standard errors, which are small enough to tell.
#[track_caller]
fn assert_near(estimate: Estimate, truth: f64, widest: f64) {
    let width = estimate.high - estimate.low;
    assert!(width < widest, "{estimate:?} is too wide");
    assert!((estimate.value - truth).abs() < 0.75 * width, "{estimate:?} is not {truth}");
}

#[track_caller]
fn assert_risks(evaluation: &Evaluation) {
    for estimate in evaluation.estimates.as_ref().unwrap().values().chain([&evaluation.observed]) {
        assert!([0.0, estimate.low, estimate.value, estimate.high, 1.0].is_sorted(), "{estimate:?}");
        assert!(estimate.high - estimate.low > 0.005, "{estimate:?}");
    }
}

fn coin(random: &mut Random, chance: f64) -> usize {
    usize::from(random.random_bool(chance))
}

/// A row whose drug is B with this chance, and whose propensity is right.
fn logged(random: &mut Random, x: f64, chance_of_b: f64) -> Row {
    let drug = coin(random, chance_of_b);
    Row { x, drug, y: normal(random), propensity: Some([1.0 - chance_of_b, chance_of_b][drug]) }
}

#[test]
fn no_events_among_a_hundred_leave_a_risk_of_up_to_three_percent() {
    for (seed, risk_on_a) in [(1, 0.05), (2, 0.05), (3, 0.0)] {
        let cohort = cohort(seed, 200, |random| {
            let row = logged(random, 0.0, 0.5);
            vec![Row { x: normal(random), y: (coin(random, risk_on_a) * (1 - row.drug)) as f64, ..row }]
        });
        let evaluation = compare(&cohort, ["B", "A"], Settings::default()).unwrap();
        assert_risks(&evaluation);
        assert_eq!(value(&evaluation).low, 0.0);
        assert!((0.024..0.045).contains(&value(&evaluation).high), "{:?}", value(&evaluation));
    }
}

#[test]
fn a_death_comes_once_so_its_risk_stays_between_zero_and_one() {
    for risk_on_a in [0.02, 0.9] {
        let cohort = cohort(1, 400, |random| {
            let (drug, mut rows) = (coin(random, 0.15), Vec::<Row>::new());
            while rows.len() < 6 && rows.last().is_none_or(|row| row.y == 0.0) {
                let propensity = Some(if rows.is_empty() { [0.85, 0.15][drug] } else { 1.0 });
                let y = coin(random, [risk_on_a, 0.0][drug]) as f64;
                rows.push(Row { x: normal(random), drug, y, propensity });
            }
            rows
        });
        let [on_a, on_b] = [["A", "B"], ["B", "A"]].map(|drugs| compare(&cohort, drugs, after_end("0")).unwrap());
        assert_risks(&on_a);
        assert_risks(&on_b);
        assert!(value(&on_b).high > 0.035);
        assert!(difference(&on_b).low >= -1.0);
    }
}

#[test]
fn wrong_propensities_are_refused_and_right_ones_are_not() {
    let chances: [fn(f64) -> f64; 4] = [logistic, |_| 0.3, |_| 0.9, |x| logistic(1.5 + 0.5 * x)];
    for (seed, chance) in (0..10).flat_map(|seed| chances.map(|chance| (seed, chance))) {
        let with = |saved: fn(f64, f64) -> f64| {
            let cohort = cohort(seed, 1_000, |random| {
                let x = normal(random);
                let row = logged(random, x, chance(x));
                vec![Row { propensity: row.propensity.map(|right| saved(right, chance(x))), ..row }]
            });
            check(&cohort, Settings::default())
        };
        with(|right, _| right).unwrap();
        with(|right, _| (right * 100.0).round().max(1.0) / 100.0).unwrap();
        let error = with(|_, of_b| of_b).unwrap_err();
        assert_eq!(error.code, "invalid_propensity");
        assert!(error.detail.contains("`propensity`"));
    }
}

#[test]
fn a_refused_propensity_names_the_visits_that_contradict_it() {
    let refusal = |history: fn(&mut Random) -> Vec<Row>| {
        check(&cohort(1, 2_000, history), Settings::default()).unwrap_err().detail
    };
    let ignores_the_feature = refusal(|random| {
        let x = normal(random);
        vec![Row { propensity: Some(0.5), ..logged(random, x, logistic(2.0 * x)) }]
    });
    assert!(ignores_the_feature.contains("where \"x\" is"), "{ignores_the_feature}");
    let randomised_once = refusal(|random| vec![logged(random, 0.0, 0.5); 3]);
    assert!(randomised_once.contains("the same treatment again"), "{randomised_once}");
    let of_the_commonest = refusal(|random| {
        let drug = coin(random, 0.4) * (1 + coin(random, 0.5));
        vec![Row { drug, propensity: Some(0.6), ..logged(random, 0.0, 0.5) }]
    });
    assert!(of_the_commonest.contains("over one half"), "{of_the_commonest}");
}

#[test]
fn a_choice_that_follows_the_logarithm_of_a_lab_value_is_adjusted_for() {
    for seed in 1..=3 {
        let cohort = cohort(seed, 4_000, |random| {
            let z = normal(random);
            let drug = coin(random, logistic(1.2 * z));
            let y = 10.0 + 3.0 * z - drug as f64 + 2.0 * normal(random);
            vec![Row { x: 5.0 * z.exp(), drug, y, propensity: None }]
        });
        let evaluation = compare(&cohort, ["A", "B"], Settings::default()).unwrap();
        assert!(evaluation.effective_sample_size > 600.0, "{}", evaluation.effective_sample_size);
        assert_near(value(&evaluation), 10.0, 0.4);
        assert_near(difference(&evaluation), 1.0, 0.45);
    }
}

#[test]
fn a_choice_that_follows_both_ends_of_a_feature_is_adjusted_for() {
    let cohort = cohort(1, 3_000, |random| {
        let x = normal(random);
        let drug = coin(random, if x.abs() > 1.0 { 0.8 } else { 0.2 });
        vec![Row { x, drug, y: 10.0 + 2.0 * x * x - drug as f64 + 2.0 * normal(random), propensity: None }]
    });
    assert_near(difference(&compare(&cohort, ["B", "A"], Settings::default()).unwrap()), -1.0, 0.55);
}

/// Randomised at each visit, with an outcome at the last only: 10 on A throughout, and 6 on B.
fn course(random: &mut Random, visits: usize, is_seen: bool) -> Vec<Row> {
    let mut rows: Vec<_> = (0..visits).map(|_| Row { y: f64::NAN, ..logged(random, 0.0, 0.5) }).collect();
    if is_seen {
        rows[visits - 1].y = 10.0 - (3 * rows[0].drug + rows[visits - 1].drug) as f64 + normal(random);
    }
    rows
}

#[test]
fn an_outcome_at_the_last_visit_only_is_the_value() {
    for shortest in [3, 1] {
        let cohort = cohort(1, 1_500, |random| {
            let visits = random.random_range(shortest..=3);
            course(random, visits, true)
        });
        let evaluation = compare(&cohort, ["B", "A"], Settings::default()).unwrap();
        assert_near(value(&evaluation), 6.0, 0.6);
        assert_near(difference(&evaluation), -4.0, 0.9);
        let error = check(&cohort, Settings { horizon: Some(2), ..Settings::default() }).unwrap_err();
        assert!(error.detail.contains("visit 3"), "{error}");
    }
}

#[test]
fn a_last_outcome_that_is_lost_is_censored_or_stood_in_for_once() {
    for shortest in [3, 1] {
        let cohort = cohort(1, 2_000, |random| {
            let (visits, is_seen) = (random.random_range(shortest..=3), random.random_bool(0.75));
            course(random, visits, is_seen)
        });
        let error = check(&cohort, Settings::default()).unwrap_err();
        assert!(error.detail.contains("lack an outcome"), "{error}");
        assert_near(value(&compare(&cohort, ["B", "A"], after_end("censored")).unwrap()), 6.0, 0.7);
        assert_near(value(&compare(&cohort, ["B", "A"], after_end("14")).unwrap()), 8.0, 1.5);
    }
}

#[test]
fn a_paired_difference_leaves_out_what_the_patients_share() {
    let cohort = cohort(1, 1_000, |random| {
        let x = normal(random);
        let row = logged(random, x, 0.5);
        vec![Row { y: row.y + 20.0 * x + row.drug as f64, ..row }]
    });
    let evaluation = compare(&cohort, ["B", "A"], Settings::default()).unwrap();
    assert!(value(&evaluation).high - value(&evaluation).low > 2.0);
    assert_near(difference(&evaluation), 1.0, 0.4);
}

#[test]
fn a_reason_names_its_cause() {
    let reason = |patients, history: fn(&mut Random) -> Vec<Row>| {
        compare(&cohort(1, patients, history), ["B", "A"], Settings::default()).unwrap().reason.unwrap()
    };
    assert!(reason(15, |random| vec![logged(random, 0.0, 0.5)]).contains("only 15 patients"));
    let rare = reason(200, |random| vec![logged(random, 0.0, 0.04)]);
    assert!(rare.contains("too few patients") && !rare.contains("horizon"), "{rare}");
    let long = reason(200, |random| (0..6).map(|_| logged(random, 0.0, 0.5)).collect());
    assert!(long.contains("a `horizon` of"), "{long}");
    let uneven = reason(1_000, |random| {
        let chance = if random.random_bool(0.9) { 0.005 } else { 0.9 };
        vec![logged(random, chance, chance)]
    });
    assert!(uneven.contains("of the weight"), "{uneven}");
}
