//! What a card says of tables whose truth is known. Lower outcomes are better.

use rand::RngExt;

use crate::domain::{Cohort, Feature, Goal, Outcome, OutcomeKind, Schema, Visit};
use crate::models::diagnostics::assignment::Design;
use crate::models::evidence::Scope;
use crate::models::fingerprint::Fingerprint;
use crate::models::{Estimate, Findings, Model, ModelCard, Training};
use crate::numerics::{Random, logistic, normal, random};
use crate::progress::Progress;

/// The features `x` and `z`, the treatment and the outcome.
type Row = ([f64; 2], usize, f64);

fn cohort(patients: usize, seed: u64, mut history: impl FnMut(usize, &mut Random) -> Vec<Row>) -> Cohort {
    let (treatments, outcome) = (["none", "drug"].map(String::from).into(), Outcome::number("y", Goal::Minimize));
    let features = ["x", "z"].map(Feature::number).into();
    let schema = Schema::new(treatments, outcome, features);
    let (mut cohort, random) = (Cohort::new(schema, true), &mut random(seed, 0));
    for patient in 0..patients {
        for (context, treatment, outcome) in history(patient, random) {
            cohort.push(
                Visit {
                    context: &context,
                    day: None,
                    treatment: Some(treatment),
                    outcome: Some(outcome),
                    secondary: &[],
                },
                None,
            );
        }
        cohort.end_patient();
    }
    cohort.summarised()
}

fn yes_no(mut cohort: Cohort) -> Cohort {
    cohort.schema.outcome.kind = OutcomeKind::YesNo { yes: "1".to_owned(), no: "0".to_owned() };
    cohort
}

fn features(random: &mut Random) -> [f64; 2] {
    [normal(random), normal(random)]
}

/// All but `benefit` needs no model.
fn card(cohort: &Cohort) -> ModelCard {
    ModelCard::of(cohort, Findings::default(), &Progress::default()).unwrap().summarised(cohort)
}

fn trained_card(cohort: &Cohort) -> ModelCard {
    Model::describe(&Model::train(cohort, &Training::default(), None, &Progress::default()).unwrap()).unwrap().card
}

fn contrast(card: &ModelCard) -> Estimate {
    card.evidence.contrasts[0].estimate().unwrap()
}

fn holds(estimate: Estimate, truth: f64) -> bool {
    (estimate.low..=estimate.high).contains(&truth)
}

#[test]
fn a_small_crossover_gives_the_paired_t_test_unless_its_order_is_fixed() {
    // Their mean is 2, and the t-test's margin 2.3646 · √(12 / 7 / 8) = 1.0946.
    let gains = [0.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0];
    let trial = |alternates: bool| {
        card(&cohort(8, 1, |patient, _| {
            let mut nights = [0, 1].map(|drug| ([0.0; 2], drug, patient as f64 + drug as f64 * gains[patient]));
            nights.rotate_left(usize::from(alternates) * patient % 2);
            nights.into()
        }))
    };
    let paired = contrast(&trial(true));
    assert!((paired.value - 2.0).abs() < 1e-6 && (paired.high - 3.0946).abs() < 0.01, "{paired:?}");
    let fixed = trial(false);
    let withheld = &fixed.evidence.contrasts[0];
    assert!(withheld.value.is_none() && withheld.reason.as_ref().unwrap().contains("order of visits"));
    assert!(withheld.scope == Scope::Visit && fixed.treatments_differ == Some(false));
}

#[test]
fn curved_confounding_is_seen_and_removed() {
    let cards = (0..20).map(|seed| {
        card(&cohort(1_500, seed, |_, random| {
            let [x, z] = features(random);
            let drug = usize::from(random.random_bool(logistic(2.0 * x.abs() - 1.6 + 0.5 * z)));
            vec![([x, z.exp()], drug, 2.0 * x * x + z - drug as f64 + normal(random))]
        }))
    });
    let cards: Vec<_> = cards.collect();
    assert!(cards.iter().filter(|card| holds(contrast(card), -1.0)).count() >= 17);
    for card in &cards {
        assert_eq!(card.assignment.as_ref().unwrap().design, Design::Observational);
        let (balance, e_value) = (&card.evidence.balance[0], card.evidence.contrasts[0].e_value.unwrap());
        assert!(balance.after < 0.6 * balance.before && 1.0 < e_value.limit && e_value.limit < e_value.value);
    }
}

#[test]
fn a_choice_by_two_features_together_is_not_called_random() {
    let card = card(&cohort(2_000, 1, |_, random| {
        let [x, z] = features(random);
        let drug = usize::from(random.random_bool(if x * z > 0.0 { 0.85 } else { 0.15 }));
        vec![([x, z], drug, 2.0 * f64::from(x * z > 0.0) + normal(random))]
    }));
    assert_eq!(card.assignment.as_ref().unwrap().design, Design::Observational);
    assert!(contrast(&card).value.abs() < 0.3, "{:?}", contrast(&card));
}

#[test]
fn a_course_is_not_adjusted_for_what_it_changed() {
    let card = card(&cohort(300, 1, |patient, random| {
        let (drug, level) = (patient % 2, normal(random));
        let mut last = level;
        let mut visit = || {
            let before = std::mem::replace(&mut last, level - drug as f64 + 0.3 * normal(random));
            ([before, 0.0], drug, last)
        };
        vec![visit(), visit(), visit(), visit()]
    }));
    assert!(card.evidence.contrasts[0].scope == Scope::Course && (contrast(&card).value + 1.0).abs() < 0.1);
}

#[test]
fn skewed_repeated_outcomes_make_few_false_claims() {
    let counts = false_claims(200, |seed| {
        cohort(120, seed, |patient, random| {
            let (context, level) = (features(random), normal(random));
            let visits = random.random_range(1..10);
            (0..visits)
                .map(|_| (context, patient % 2, (level + 0.5 * context[0] + 0.5 * normal(random)).exp()))
                .collect()
        })
    });
    assert!(counts.iter().all(|&count| count <= 16), "{counts:?}");
}

/// Of this many tables, how many cards claim a difference and how many a modifier.
fn false_claims(tables: u64, table: impl Fn(u64) -> Cohort) -> [usize; 2] {
    let cards = Vec::from_iter((0..tables).map(|seed| card(&table(seed))));
    let count = |claims: fn(&&ModelCard) -> bool| cards.iter().filter(claims).count();
    [count(|card| card.treatments_differ == Some(true)), count(|card| !card.findings.modifiers.is_empty())]
}

#[test]
fn rare_outcomes_in_a_small_arm_make_few_false_claims() {
    let table = |seed, patients, risk: f64, most: u32| {
        cohort(patients, seed, |patient, random| {
            let outcome = f64::from(random.random_bool(risk)) * f64::from(random.random_range(1..=most));
            vec![(features(random), usize::from(patient % 10 == 0), outcome)]
        })
    };
    for counts in [
        false_claims(100, |seed| table(seed, 300, 0.05, 3)),
        false_claims(100, |seed| yes_no(table(seed, 1_000, 0.02, 1))),
    ] {
        assert!(counts.iter().all(|&count| count <= 9), "{counts:?}");
    }
}

#[test]
fn uneven_dropout_makes_no_difference_between_equal_arms() {
    let after_a_bad_outcome = |seed| {
        cohort(400, seed, |patient, random| {
            let (context, level) = (features(random), normal(random));
            let mut visits = Vec::from_iter((0..6).map(|_| (context, patient % 2, level + 0.5 * normal(random))));
            visits.truncate(visits.iter().position(|it| it.1 == 1 && it.2 > 0.7).map_or(6, |last| last + 1));
            visits
        })
    };
    let before_the_drift = |seed| {
        cohort(300, seed, |patient, random| {
            let (context, level) = (features(random), normal(random));
            let visits = if patient % 2 == 1 && random.random() { 2 } else { 6 };
            (0..visits).map(|visit| (context, patient % 2, level - 0.5 * f64::from(visit) + normal(random))).collect()
        })
    };
    assert!(false_claims(30, after_a_bad_outcome)[0] <= 4 && false_claims(30, before_the_drift)[0] <= 4);
    assert!(card(&after_a_bad_outcome(0)).evidence.corrected_for_dropout);
}

#[test]
fn many_weak_confounders_are_seen_and_removed() {
    let table = |seed| {
        let features = (0..20).map(|index| Feature::number(&format!("x{index}"))).collect();
        let mut table = Cohort::new(Schema { features, ..cohort(0, 0, |_, _| Vec::new()).schema }, true);
        let random = &mut random(seed, 0);
        for _ in 0..200 {
            let context = &[(); 20].map(|()| normal(random));
            let risk = context.iter().sum::<f64>() / 20_f64.sqrt();
            let treatment = Some(usize::from(random.random_bool(logistic(1.2 * risk))));
            table.push(
                Visit { context, day: None, treatment, outcome: Some(0.7 * risk + normal(random)), secondary: &[] },
                None,
            );
            table.end_patient();
        }
        table.summarised()
    };
    let cards = Vec::from_iter((0..40).map(|seed| card(&table(seed))));
    let bias = cards.iter().map(|card| contrast(card).value).sum::<f64>() / 40.0;
    let seen = cards.iter().filter(|card| card.assignment.as_ref().unwrap().design == Design::Observational).count();
    assert!(bias.abs() < 0.08 && seen >= 30, "{bias} {seen}");
}

#[test]
fn a_late_wave_of_patients_on_a_new_drug_gets_no_number() {
    let (mut table, random) = (cohort(0, 0, |_, _| Vec::new()), &mut random(1, 0));
    for patient in 0..600 {
        let late = usize::from(patient % 5 == 0);
        let (day, outcome) = (Some(19_000.0 + 400.0 * late as f64), Some(late as f64 + normal(random)));
        table.push(Visit { context: &features(random), day, treatment: Some(late), outcome, secondary: &[] }, None);
        table.end_patient();
    }
    assert!(card(&table.summarised()).evidence.contrasts[0].reason.as_ref().unwrap().contains("the date"));
}

#[test]
fn a_feature_that_settles_the_choice_is_named_in_place_of_a_number() {
    let card = card(&cohort(500, 1, |_, random| {
        let [x, z] = features(random);
        vec![([x, z], usize::from(z > 0.3), z * z + normal(random))]
    }));
    assert!(card.evidence.contrasts[0].reason.as_ref().unwrap().contains("\"z\""));
}

#[test]
fn an_arm_without_events_still_has_an_interval() {
    let card = card(&yes_no(cohort(200, 1, |patient, random| vec![(features(random), patient % 2, 0.0)])));
    let Estimate { low, high, .. } = contrast(&card);
    assert!(low < -0.02 && 0.02 < high && high < 0.05 && card.evidence.contrasts[0].ratio.is_none());
}

#[test]
fn personalising_is_credited_with_what_it_gains_and_no_more() {
    let trial = |harm: f64| {
        trained_card(&cohort(1_200, 1, |patient, random| {
            let [x, z] = features(random);
            vec![([x, z], patient % 2, x + (patient % 2) as f64 * if z > 1.0 { harm } else { -1.0 } + normal(random))]
        }))
    };
    // Sparing 15.9% a harm of 3 gains 0.476 on the drug for all, and that gains 0.183 on the trial's care.
    let harmful = trial(3.0);
    let benefit = harmful.evidence.benefit.as_ref().unwrap();
    assert!(holds(benefit.over_best_single, 0.476) && benefit.over_best_single.low > 0.0, "{benefit:?}");
    assert!(holds(benefit.over_usual_care, 0.659) && harmful.findings.modifiers == ["z"], "{benefit:?}");
    let rule = harmful.evidence.rule.as_ref().unwrap();
    let spared = rule.branches.iter().find(|branch| branch.treatment == "none").unwrap();
    assert!(spared.conditions[0].starts_with("z is over") && (spared.share - 0.159).abs() < 0.04, "{rule:?}");
    assert!(rule.over_best_single.value > 0.8 * benefit.over_best_single.value);

    let even = trial(-1.0);
    assert!(even.summary[0].starts_with("Personalising shows no gain") && even.evidence.rule.is_none());
    assert!(holds(even.evidence.benefit.unwrap().over_usual_care, 0.5));
}

#[test]
fn training_patients_are_recognised_and_look_alikes_are_not() {
    let exact = |patients, seed| cohort(patients, seed, |_, random| vec![(features(random), 0, normal(random))]);
    let coarse = |patients, seed| {
        cohort(patients, seed, |_, random| {
            vec![(features(random).map(|x| (3.0 * x).round()), 0, normal(random).signum())]
        })
    };
    let is_shared = |trained: &Cohort, other: Cohort| Fingerprint::of(trained).is_shared_by(&other, &trained.schema);
    for seed in 0..10 {
        let trained = exact(2_000, seed);
        assert!([400, 2_000, 5_000].iter().all(|&patients| is_shared(&trained, exact(patients, seed))));
        assert!(!is_shared(&trained, exact(2_000, seed + 10)));
        assert!([60, 300, 3_000].iter().all(|&size| !is_shared(&coarse(size, seed), coarse(size, seed + 10))));
    }
}
