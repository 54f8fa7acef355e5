//! Tables whose right answer a linear model misses. Lower outcomes are better.

use rand::RngExt;

use crate::decision::{Decision, Protocol};
use crate::domain::{Cohort, Feature, Goal, Outcome, Schema, Visit};
use crate::models::{Model, Situation, Training};
use crate::numerics::{Random, normal, random};
use crate::progress::Progress;

const A: usize = 0;
const B: usize = 1;

/// A visit's one feature, its day, its treatment and its outcome.
type Row = (f64, Option<f64>, usize, f64);

fn train(patients: usize, visits: usize, mut row: impl FnMut(usize, &mut Random) -> Row) -> Model {
    let (treatments, outcome) = (["A", "B"].map(String::from).into(), Outcome::number("y", Goal::Minimize));
    let schema = Schema::new(treatments, outcome, vec![Feature::number("x")]);
    let (mut cohort, random) = (Cohort::new(schema, true), &mut random(1, 0));
    for patient in 0..patients {
        for _ in 0..visits {
            let (x, day, treatment, outcome) = row(patient, random);
            cohort.push(
                Visit { context: &[x], day, treatment: Some(treatment), outcome: Some(outcome), secondary: &[] },
                None,
            );
        }
        cohort.end_patient();
    }
    Model::load(&Model::train(&cohort.summarised(), &Training::default(), None, &Progress::default()).unwrap()).unwrap()
}

fn decide(model: &Model, history: &[(usize, f64)], x: f64, allowed: [bool; 2]) -> Decision {
    let mut belief = model.predictor.new_belief();
    for &(treatment, outcome) in history {
        belief
            .observe(Visit {
                context: &[x],
                day: None,
                treatment: Some(treatment),
                outcome: Some(outcome),
                secondary: &[],
            })
            .unwrap();
    }
    Protocol::default().decide(&*belief, &Situation { context: &[x], day: None, allowed: &allowed }).unwrap()
}

fn b_less_a(decision: &Decision) -> f64 {
    decision.expected.as_ref().map(|expected| expected[B] - expected[A]).unwrap()
}

#[test]
fn a_small_group_that_is_harmed_is_spared_and_own_responses_are_still_learned() {
    let own: Vec<f64> = (0..500).map(|patient| normal(&mut random(2, patient))).collect();
    let model = train(500, 4, |patient, random| {
        let (x, treatment) = (random.random::<f64>(), random.random_range(0..2));
        let effect = own[patient] + if x > 0.92 { 7.0 } else { -1.0 };
        (x, None, treatment, treatment as f64 * effect + 0.7 * normal(random))
    });
    let gap = |history: &[(usize, f64)], x| b_less_a(&decide(&model, history, x, [true; 2]));
    assert!((gap(&[], 0.97) - 7.0).abs() < 1.0, "{}", gap(&[], 0.97));
    assert!((gap(&[], 0.5) + 1.0).abs() < 0.4, "{}", gap(&[], 0.5));
    assert!(gap(&[(A, 0.0), (B, 1.5)].repeat(4), 0.5) > 0.5);
}

#[test]
fn the_expected_outcome_holds_the_tail() {
    let model = train(1_500, 1, |_, random| {
        let treatment = random.random_range(0..2);
        let days = [4.0 + 40.0 * f64::from(random.random_bool(0.08)), 5.0][treatment];
        (normal(random), None, treatment, days + 0.5 * normal(random))
    });
    let expected = decide(&model, &[], 0.0, [true; 2]).expected.unwrap();
    assert!((expected[A] - 7.2).abs() < 1.0, "{expected:?}");
}

#[test]
fn a_later_drug_gets_no_credit_for_its_era() {
    let model = train(1_500, 1, |_, random| {
        let day = random.random_range(0.0..3_650.0);
        let treatment = usize::from(day > 1_825.0 && random.random_bool(0.7));
        (normal(random), Some(16_000.0 + day), treatment, 2.0 * treatment as f64 - day / 250.0 + 3.0 * normal(random))
    });
    let gap = b_less_a(&decide(&model, &[], 0.0, [true; 2]));
    assert!((gap - 2.0).abs() < 1.0, "{gap}");
    assert_eq!(model.description.card.assignment.unwrap().depends_on, ["the date of the first visit"]);
}

#[test]
fn a_drug_for_both_extremes_is_not_blamed_for_them() {
    let model = train(1_500, 1, |_, random| {
        let x = normal(random);
        let treatment = usize::from(random.random_bool(if x.abs() > 1.0 { 0.8 } else { 0.2 }));
        (x, None, treatment, 2.0 * x * x - treatment as f64 + normal(random))
    });
    let card = model.description.card;
    let gap = card.findings.effects[B].estimate.value - card.findings.effects[A].estimate.value;
    assert!((gap + 1.0).abs() < 0.3, "{gap}");
    assert_eq!(card.assignment.unwrap().depends_on, ["x"]);
}

#[test]
fn a_drug_that_such_patients_never_got_is_picked_only_for_want_of_another() {
    let model = train(600, 1, |_, random| {
        let age = random.random_range(40.0..86.0);
        let treatment = usize::from(age >= 65.0);
        (age, None, treatment, 120.0 - 10.0 * treatment as f64 + normal(random))
    });
    let young = decide(&model, &[], 45.0, [true; 2]);
    assert_eq!(young.extrapolated, [false, true]);
    assert_eq!(young.probabilities, [1.0, 0.0]);
    assert_eq!(young.ranking(&[true; 2]), [A, B]);
    assert_eq!(decide(&model, &[], 45.0, [false, true]).probabilities, [0.0, 1.0]);
}

#[test]
fn treatments_are_told_apart_for_an_outcome_far_below_the_usual() {
    let mut size = 0.0;
    let mut visits = 0;
    let model = train(400, 8, |_, random| {
        if visits % 8 == 0 {
            size = 10_f64.powf(random.random_range(-7.0..3.0));
        }
        visits += 1;
        let (before, treatment) = (size, random.random_range(0..2));
        size *= [1.1, 0.8][treatment] + 0.02 * normal(random);
        (before, None, treatment, size)
    });
    let small = decide(&model, &[(A, 1e-6)], 1e-6, [true; 2]);
    assert!(small.probabilities[B] > 0.9, "{small:?}");
}

#[test]
fn a_linear_model_knows_where_it_extrapolates_too() {
    let model = train(300, 4, |patient, random| {
        let x = normal(random);
        let treatment = usize::from(x > -0.5 && random.random());
        (x, None, treatment, x + (patient % 5) as f64 - treatment as f64 + normal(random))
    });
    let (unlike, like) = (decide(&model, &[], -1.5, [true; 2]), decide(&model, &[], 1.0, [true; 2]));
    assert_eq!((unlike.extrapolated, like.extrapolated), (vec![false, true], vec![false, false]));
}

#[test]
fn a_trials_better_arm_is_advised_to_a_patient_on_the_other() {
    let model = train(300, 4, |patient, random| {
        let x = normal(random);
        (x, None, patient % 2, x * x - 3.0 * (patient % 2) as f64 + 0.5 * normal(random))
    });
    let decision = decide(&model, &[(A, 0.0), (A, 0.0)], 0.0, [true; 2]);
    assert!(decision.ranking(&[true; 2]) == [B, A] && b_less_a(&decision) < -2.0, "{decision:?}");
}

#[test]
fn no_interval_passes_an_end_at_which_outcomes_pile_up() {
    let model = train(400, 1, |patient, random| {
        (normal(random), None, patient % 2, 1.0 + f64::from(random.random_bool([0.2, 0.005][patient % 2])))
    });
    let intervals = decide(&model, &[], 0.0, [true; 2]).intervals.unwrap();
    assert!(intervals[B][0] == 1.0 && intervals[A][1] < 2.0, "{intervals:?}");
}
