//! What every policy must do, and what the default one must achieve.

use std::sync::Arc;

use crate::decision::{Decision, Protocol, Selection};
use crate::domain::{Cohort, Feature, Goal, Outcome, Schema, Visit};
use crate::evaluation::{Baseline, Candidate, PolicyResult, Simulation};
use crate::models::baselines::{Always, Reads, Thompson, Uniform};
use crate::models::diagnostics::assignment::{Assignment, Design};
use crate::models::{AnyPredictor, Belief, Decoding, Latent, Method, Model, Situation, Training, calibration};
use crate::numerics::{Moments, normal, pick, random, softmax};
use crate::progress::Progress;
use crate::simulators::{Case, NoiseSettings, by_name, logged_cohort};
use rand::RngExt;

fn train(cohort: &Cohort, training: Training) -> Model {
    Model::load(&Model::train(cohort, &training, None, &Progress::default()).unwrap()).unwrap()
}

fn logs(simulator: &str, flaws: NoiseSettings, patients: usize, visits: usize, seed: u64) -> Cohort {
    logged_cohort(&*by_name(simulator).unwrap(), flaws, patients, visits, seed).unwrap()
}

/// The model's result on new patients, and a baseline's.
fn simulate(
    simulator: &str,
    flaws: NoiseSettings,
    model: &Model,
    rounds: usize,
    baseline: Baseline,
) -> [PolicyResult; 2] {
    let (simulator, progress) = (by_name(simulator).unwrap(), &Progress::default());
    let simulation = Simulation { simulator: &*simulator, flaws, patients: 1_500, rounds, seed: 77 };
    let candidate = Candidate::model("model", model, Protocol::default(), &simulator.schema()).unwrap();
    [simulation.run(&candidate, progress).unwrap(), simulation.run_baseline(baseline, progress).unwrap()]
}

fn regret(result: &PolicyResult) -> f64 {
    result.cumulative_regret.last().unwrap().value
}

/// Under the default protocol, with every treatment allowed.
fn decide(model: &Model, belief: &dyn Belief, context: &[f64], draws: Option<u32>) -> Decision {
    let situation = Situation { context, day: None, allowed: &model.supported(0) };
    Protocol { draws, ..Protocol::default() }.decide(belief, &situation).unwrap()
}

#[test]
fn every_policy_keeps_the_contract() {
    let cohort = logs("alzheimer", NoiseSettings { missing_outcomes: 0.2, ..NoiseSettings::default() }, 120, 6, 1);
    let thesis = |latent, decoding| Training {
        latent,
        decoding: Some(decoding),
        latent_size: Some(5),
        width: Some(12),
        max_epochs: Some(2),
        ..Training::default()
    };
    let trainings = [
        Training::default(),
        Training { method: Method::Kds, ..Training::default() },
        Training { method: Method::Pomdp, ..Training::default() },
        Training { method: Method::Kernel, ..Training::default() },
        Training { method: Method::MixtureOfExperts, ..Training::default() },
        thesis(Latent::Discrete, Decoding::OneStep),
        thesis(Latent::Continuous, Decoding::WholeHistory),
        thesis(Latent::Continuous, Decoding::Simple),
    ];
    let mut policies: Vec<Arc<dyn AnyPredictor>> =
        trainings.into_iter().map(|training| train(&cohort, training).predictor).collect();
    policies.extend(
        [Reads::Nothing, Reads::EachContext, Reads::FirstContext]
            .map(|reads| Arc::new(Thompson::new(&cohort.schema, reads)) as _),
    );
    policies.extend([
        Arc::new(Uniform) as _,
        Arc::new(Always(2)) as _,
        by_name("alzheimer").unwrap().perfect_model(0.0).unwrap().into(),
    ]);

    for (index, policy) in policies.iter().enumerate() {
        let (mut belief, random) = (policy.new_belief(), &mut random(2, index as u64));
        for (visit, selection) in cohort
            .visits()
            .take(9)
            .zip([Selection::Sampling, Selection::Greedy, Selection::Information].into_iter().cycle())
        {
            let mut allowed: Vec<bool> = (0..8).map(|_| random.random_bool(0.6)).collect();
            allowed[random.random_range(0..8)] = true;
            let protocol = Protocol { selection, draws: Some(random.random_range(1..5)), ..Protocol::default() };
            let situation = Situation { context: visit.context, day: None, allowed: &allowed };
            let decision = protocol.decide(&*belief, &situation).unwrap();
            decision.check().unwrap();
            assert!((decision.probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9, "policy {index}");
            assert!(
                decision
                    .probabilities
                    .iter()
                    .zip(&allowed)
                    .all(|(&chance, &allowed)| chance >= 0.0 && (allowed || chance == 0.0))
            );
            assert_eq!(
                protocol.decide(&*policy.saved_belief(&belief.save()).unwrap(), &situation).unwrap(),
                decision,
                "policy {index}"
            );

            let mut shares = decision.probabilities;
            (0..256).for_each(|step| {
                shares[protocol.choose(&*belief, &situation, (f64::from(step) + 0.5) / 256.0).unwrap()] -= 1.0 / 256.0
            });
            assert!(
                shares.iter().all(|gap| gap.abs() <= 1.0 / 256.0),
                "policy {index} chooses unlike it decides: {shares:?}"
            );
            belief.observe(Visit { treatment: visit.treatment.filter(|_| random.random_bool(0.8)), ..visit }).unwrap();
        }
    }
}

/// Sicker patients get the drugs, and so do worse on them.
#[test]
fn drugs_that_look_harmful_are_found_to_help() {
    let cohort = logs("alzheimer", NoiseSettings::default(), 2_000, 6, 3);
    let raw = |treatment| {
        cohort
            .visits()
            .filter(|visit| visit.treatment == Some(treatment))
            .filter_map(|visit| visit.outcome)
            .collect::<Moments>()
            .mean
    };
    assert!(raw(4) > raw(0) + 5.0);
    let effects = train(&cohort, Training::default()).description.card.findings.effects;
    let benefit = effects[0].estimate.value - effects[4].estimate.value;
    assert!((benefit - (0.572 * 4.067 + 0.428 * 2.034)).abs() < 0.5, "{benefit}");
}

/// Patients differ in level, and the sicker get later treatments. `next` may overrule that, given the last treatment.
fn equal_treatments(seed: u64, next: fn(Option<usize>, usize) -> usize) -> Cohort {
    let (treatments, outcome) = (["a", "b", "c"].map(String::from).into(), Outcome::number("score", Goal::Minimize));
    let (mut cohort, random) =
        (Cohort::new(Schema::new(treatments, outcome, vec![Feature::number("severity")]), true), &mut random(seed, 0));
    for _ in 0..500 {
        let (level, mut last) = (normal(random), None);
        for _ in 0..5 {
            let severity = normal(random);
            last = Some(next(last, (1.5 + severity + normal(random)).clamp(0.0, 2.9) as usize));
            cohort.push(
                Visit {
                    context: &[severity],
                    day: None,
                    treatment: last,
                    outcome: Some(level + 2.0 * severity + normal(random)),
                    secondary: &[],
                },
                None,
            );
        }
        cohort.end_patient();
    }
    cohort.summarised()
}

#[test]
fn equal_treatments_are_not_told_apart() {
    for seed in 0..8 {
        let model = train(&equal_treatments(seed, |_, usual| usual), Training::default());
        let probabilities = decide(&model, &*model.predictor.new_belief(), &[0.0], Some(1)).probability_best.unwrap();
        assert!(probabilities.iter().all(|&chance| chance < 0.8), "{probabilities:?} with seed {seed}");
        assert_eq!(model.description.card.findings.subtypes.len(), 1);
    }
}

#[test]
fn exploration_never_makes_a_switch_that_nobody_made() {
    let model = train(
        &equal_treatments(1, |last, usual| if last == Some(0) && usual == 2 { 1 } else { usual }),
        Training::default(),
    );
    let chance_of_c = |last| {
        let mut belief = model.predictor.new_belief();
        belief
            .observe(Visit { context: &[0.0], day: None, treatment: Some(last), outcome: None, secondary: &[] })
            .unwrap();
        let decision = decide(&model, &*belief, &[0.0], Some(1));
        assert!(
            decision.merits[2] < decision.merits[0].max(decision.merits[1]),
            "c leads, so choosing it is not exploring"
        );
        decision.probabilities[2]
    };
    assert!(chance_of_c(0) == 0.0 && chance_of_c(1) > 0.05);
}

#[test]
fn own_responses_are_learned_with_honest_intervals() {
    let model = train(&logs("alzheimer_own", NoiseSettings::default(), 10_000, 6, 21), Training::default());
    let [ours, perfect] = simulate("alzheimer_own", NoiseSettings::default(), &model, 100, Baseline::PerfectModel);
    assert!(regret(&ours) < 70.0 && regret(&ours) < regret(&perfect));
    for checkup in ours.checkups {
        assert!((0.85..=0.95).contains(&checkup.interval_coverage.unwrap()), "{}", checkup.round);
        assert!((checkup.first_probability_best.unwrap() - checkup.first_was_best.unwrap()).abs() < 0.05);
    }
}

#[test]
fn intervals_allow_for_a_course_that_noise_or_a_yes_or_no_hides() {
    let noisy = NoiseSettings { outcome_noise: 5.0, ..NoiseSettings::default() };
    for (simulator, flaws) in [("alzheimer", noisy), ("alzheimer_yes_no", NoiseSettings::default())] {
        let model = train(&logs(simulator, flaws, 3_000, 6, 51), Training::default());
        for checkup in &simulate(simulator, flaws, &model, 6, Baseline::Uniform)[0].checkups {
            assert!(checkup.interval_coverage.unwrap() > 0.8, "{simulator}: {:?}", checkup.interval_coverage);
        }
    }
}

/// Its effects and its course bend, and a straight model would take the bends for subtypes.
#[test]
fn bends_and_subtypes_are_learned_together() {
    let model = train(&logs("hypertension", NoiseSettings::default(), 6_000, 6, 61), Training::default());
    let [ours, _] = simulate("hypertension", NoiseSettings::default(), &model, 100, Baseline::Uniform);
    assert!(regret(&ours) < 42.0 && model.description.card.findings.subtypes.len() <= 4, "{}", regret(&ours));
}

#[test]
fn small_noisy_data_do_about_as_well_as_the_best_single_treatment() {
    let flaws = NoiseSettings { outcome_noise: 10.0, ..NoiseSettings::default() };
    let ratio = |seed| {
        let model = train(&logs("alzheimer_six", flaws, 700, 5, seed), Training { seed, ..Training::default() });
        let [ours, single] = simulate("alzheimer_six", flaws, &model, 5, Baseline::BestSingle);
        regret(&ours) / regret(&single)
    };
    let ratios = [3, 32, 33, 34, 35].map(ratio);
    assert!(ratios.iter().sum::<f64>() / 5.0 <= 1.05 && ratios.iter().all(|&ratio| ratio <= 1.25), "{ratios:?}");
}

#[test]
fn gaps_and_wild_outcomes_at_most_double_the_regret() {
    let [clean, flawed] = [
        NoiseSettings::default(),
        NoiseSettings { missing_outcomes: 0.3, wild_outcomes: 0.02, ..NoiseSettings::default() },
    ]
    .map(|flaws| {
        let model = train(&logs("alzheimer_six", flaws, 10_000, 6, 41), Training::default());
        regret(&simulate("alzheimer_six", flaws, &model, 100, Baseline::Uniform)[0])
    });
    assert!(clean < 25.0 && flawed < 2.0 * clean, "{clean} {flawed}");
}

#[test]
fn chances_of_a_yes_or_no_are_calibrated_under_the_models_own_care() {
    let (simulator, model) = (
        by_name("alzheimer_yes_no").unwrap(),
        train(&logs("alzheimer_yes_no", NoiseSettings::default(), 10_000, 6, 1), Training::default()),
    );
    let mut pairs = Vec::new();
    for patient in 0..1_500 {
        let (mut case, mut belief) =
            (Case::new(&*simulator, NoiseSettings::default(), 78, patient), model.predictor.new_belief());
        for _ in 0..20 {
            let decision = decide(&model, &*belief, &case.context, None);
            let treatment = pick(&decision.probabilities, case.uniform);
            pairs.push([
                decision.expected.unwrap()[treatment],
                case.treat(treatment, |visit| belief.observe(visit)).unwrap(),
            ]);
        }
    }
    let gaps: Vec<f64> = calibration(pairs).iter().map(|band| band.observed.value - band.predicted).collect();
    eprintln!("observed less predicted, by tenth: {gaps:.3?}");
    assert!(gaps.len() == 10 && gaps.iter().all(|gap| gap.abs() < 0.05));
}

/// Severity lasts, so the sick mostly stay on "c", and those who switch are much alike. "b" works better with weight.
fn lasting_severity(seed: u64, is_randomised: bool) -> Cohort {
    let (treatments, outcome) = (["a", "b", "c"].map(String::from).into(), Outcome::number("score", Goal::Minimize));
    let features = ["age", "weight"].map(Feature::number).into();
    let (mut cohort, random) = (Cohort::new(Schema::new(treatments, outcome, features), true), &mut random(seed, 0));
    for _ in 0..400 {
        let ([age, weight, severity], arm) = ([(); 3].map(|()| normal(random)), random.random_range(0..3));
        for _ in 0..4 {
            let mut probabilities = [-severity, 0.0, severity];
            softmax(&mut probabilities);
            let treatment = if is_randomised { arm } else { pick(&probabilities, random.random()) };
            let outcome = severity + 0.5 * normal(random) + [0.0, -0.8 * weight, 1.0][treatment];
            cohort.push(
                Visit {
                    context: &[age, weight],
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

#[test]
fn a_card_names_what_drove_the_choices_and_what_changes_the_effects() {
    for (seed, is_randomised) in (0..6).zip([false, true].into_iter().cycle()) {
        let card = train(&lasting_severity(seed, is_randomised), Training::default()).description.card;
        let drivers: &[&str] = if is_randomised { &[] } else { &["the last outcome"] };
        assert_eq!(card.assignment.unwrap().depends_on, drivers, "seed {seed}");
        assert_eq!(card.findings.modifiers, ["weight"], "seed {seed}");
    }
}

#[test]
fn a_planner_does_not_learn_a_small_cohorts_noise() {
    let ratio = |seed| {
        let cohort = sequential_trial(300, seed);
        let findings =
            train(&cohort, Training { method: Method::Kds, ..Training::default() }).description.card.findings;
        findings.held_out.rmse.unwrap() / findings.baseline.unwrap().rmse.unwrap()
    };
    let ratios = [1, 2, 3].map(ratio);
    assert!(ratios.iter().sum::<f64>() / 3.0 < 1.03, "{ratios:?}");
}

/// Treatments are drawn anew at each visit, and the feature means nothing.
fn sequential_trial(patients: usize, seed: u64) -> Cohort {
    let (mut cohort, random) = (Cohort::new(equal_treatments(0, |_, usual| usual).schema, true), &mut random(seed, 0));
    for _ in 0..patients {
        for _ in 0..4 {
            let treatment = pick(&[0.6, 0.3, 0.1], random.random());
            let (context, outcome) = (&[normal(random)], Some(treatment as f64 + normal(random)));
            cohort.push(Visit { context, day: None, treatment: Some(treatment), outcome, secondary: &[] }, None);
        }
        cohort.end_patient();
    }
    cohort.summarised()
}

/// A switch never goes to the last treatment, which the last outcome betrays.
#[test]
fn a_trial_that_randomises_every_visit_looks_randomised() {
    assert_eq!(Assignment::of(&sequential_trial(10_000, 1)).unwrap().design, Design::LooksRandomised);
}
