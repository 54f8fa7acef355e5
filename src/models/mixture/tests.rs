use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use rand::RngExt;

use super::filter::{Filter, FilterInput, FilterStep};
use super::gradient::Data;
use super::objective::Objective;
use super::weights::{OUTLIERS, Shape, Weights};
use crate::domain::{Cohort, Feature, Goal, Observation, Outcome, OutcomeKind, Schema, Visit};
use crate::models::examples::Examples;
use crate::numerics::{Random, dot, normal, random, softmax};

const TREATMENTS: usize = 3;

/// Histories of 1 to 9 visits, with missing features, missing outcomes and unknown treatments.
fn untidy_cohort(yes_no: bool, random: &mut Random) -> Cohort {
    let mut outcome = Outcome::number("score", Goal::Minimize);
    if yes_no {
        outcome.kind = OutcomeKind::YesNo { yes: "yes".into(), no: "no".into() };
    }
    let features = vec![Feature::number("age"), Feature::category("site", ["a", "b"])];
    let mut cohort = Cohort::new(
        Schema {
            treatments: ["x", "y", "z"].map(String::from).into(),
            outcome,
            features,
            secondary: Vec::new(),
            log_gap: None,
            reference: None,
        },
        true,
    );
    for patient in 0..9 {
        for _ in 0..=patient {
            let age = if random.random_bool(0.2) { f64::NAN } else { normal(random) };
            let outcome = if yes_no { f64::from(random.random_bool(0.5)) } else { normal(random).powi(3) };
            let treatment = Some(random.random_range(0..=TREATMENTS)).filter(|&treatment| treatment < TREATMENTS);
            let context = &[age, f64::from(random.random_bool(0.5))];
            cohort.push(
                Visit {
                    context,
                    day: None,
                    treatment,
                    outcome: random.random_bool(0.8).then_some(outcome),
                    secondary: &[],
                },
                None,
            );
        }
        cohort.end_patient();
    }
    cohort.summarised()
}

fn random_weights(examples: &Examples, subtypes: usize, random: &mut Random) -> Weights {
    let shape =
        Shape { subtypes, modifiers: vec![1, 3], repeats: true, own_responses: true, horizon: 3, is_residual: false };
    let mut weights = Weights::new(shape, examples.inputs.width, TREATMENTS, examples.inputs.likelihood());
    weights.values.iter_mut().for_each(|value| *value += 0.4 * normal(random));
    weights
}

#[test]
fn gradients_match_finite_differences() {
    for (seed, (yes_no, subtypes)) in (0..).zip([(false, 1), (false, 3), (true, 1), (true, 2)]) {
        let random = &mut random(seed, 0);
        let (cohort, patients) = (untidy_cohort(yes_no, random), Vec::from_iter(0..9));
        let examples = &Examples::new(&cohort).unwrap();
        let weights = random_weights(examples, subtypes, random);
        let offsets: Vec<_> = examples.rewards.iter().map(|_| [0.3 * normal(random), 0.3 * normal(random)]).collect();
        let objective = Objective { data: Data { examples, offsets: Some(&offsets) }, patients: &patients };
        let assert_slope = |name: &str, slope: f64, loss_at: &dyn Fn(f64) -> f64| {
            let by_differences = (loss_at(1e-5) - loss_at(-1e-5)) / 2e-5;
            assert!(
                (slope - by_differences).abs() < 1e-6 * (1.0 + slope.abs()),
                "{name}: {slope} against {by_differences}"
            );
        };
        for (index, slope) in objective.loss_and_gradient(&weights).1.into_iter().enumerate() {
            assert_slope(&format!("weight {index} with seed {seed}"), slope, &|nudge| {
                let mut nudged = weights.clone();
                nudged.values[index] += nudge;
                objective.losses(&nudged).iter().sum()
            });
        }
        for (index, slope) in objective.grad_offsets(&weights).into_flattened().into_iter().enumerate() {
            assert_slope(&format!("offset {index} with seed {seed}"), slope, &|nudge| {
                let mut nudged = offsets.clone();
                nudged.as_flattened_mut()[index] += nudge;
                Objective { data: Data { examples, offsets: Some(&nudged) }, ..objective }.losses(&weights).iter().sum()
            });
        }
    }
}

/// Writes every reward as a linear function of independent Gaussians, and conditions on all rewards at once.
#[test]
fn the_step_by_step_posterior_equals_a_direct_gaussian_computation() {
    for seed in 0..20 {
        let random = &mut random(seed, 1);
        let cohort = untidy_cohort(false, random);
        let examples = &Examples::new(&cohort).unwrap();
        let mut weights = random_weights(examples, 3, random);
        weights.values[OUTLIERS] = -200.0;
        weights.values[weights.layout.gate.clone()].fill(0.0);
        let (dynamics, layout, visits) = (weights.dynamics(), &weights.layout, examples.visits(8));
        let (mut filter, mut step) = (Filter::default(), FilterStep::default());
        filter.restart(&weights, &dynamics);
        assert_eq!(filter.means, [0.0; 6]);

        // The Gaussians: each own response, the own level, and each visit's drift.
        let drifts = (0..visits.len()).map(|t| if t == 0 { dynamics.first_drift } else { dynamics.drift });
        let variances: Vec<f64> = dynamics.own.iter().copied().chain([dynamics.level]).chain(drifts).collect();
        let (mut course, mut course_means) = (vec![0.0; variances.len()], [0.0; 3]);
        let (mut loadings, mut errors) = (Vec::new(), Vec::new());
        for (t, visit) in visits.enumerate() {
            let (inputs, treatment, reward) =
                (examples.row(visit), examples.treatments[visit], examples.rewards[visit]);
            filter.step(&weights, &dynamics, FilterInput { inputs, treatment, reward, offsets: [0.0; 2] }, &mut step);
            let linear = |block: &std::ops::Range<usize>| dot(&weights.values[block.clone()], inputs);
            let effect =
                |k: usize| weights.effect(treatment, inputs) + weights.values[weights.responses_to(treatment)][k];
            course[TREATMENTS + 2 + t] = 1.0;
            course_means = course_means.map(|mean| mean + linear(if t == 0 { &layout.start } else { &layout.drive }));
            if let Some(reward) = reward {
                let mut loading = course.clone();
                loading[treatment] += 1.0;
                loading[TREATMENTS + 1] += 1.0;
                loadings.push(loading);
                let mean = |k: usize| {
                    linear(&layout.direct) + course_means[k] + weights.values[layout.levels.start + k] + effect(k)
                };
                errors.push([0, 1, 2].map(|k| reward - mean(k)));
                // A subtype's pull is its error times its shrink.
                let surprise: f64 =
                    (0..3).map(|k| step.before[k] * step.terms[k].score / step.terms[k].curvature).sum();
                assert!((step.predicted + surprise - reward).abs() < 1e-8, "seed {seed}");
            }
            course.iter_mut().for_each(|loading| *loading *= dynamics.persistence);
            course[treatment] += dynamics.carry;
            course_means = [0, 1, 2].map(|k| dynamics.persistence * course_means[k] + dynamics.carry * effect(k));
        }
        let seen = loadings.len();
        let shared = |i: usize, j: usize| {
            (0..variances.len()).map(|g| loadings[i][g] * loadings[j][g] * variances[g]).sum::<f64>()
        };
        let joint = Mat::from_fn(seen, seen, |i, j| shared(i, j) + f64::from(i == j) * dynamics.noise)
            .llt(Side::Lower)
            .unwrap();
        let errors = [0, 1, 2].map(|k| Col::from_fn(seen, |i| errors[i][k]));
        let mut probabilities = [0, 1, 2].map(|k| -0.5 * (errors[k].transpose() * joint.solve(&errors[k])));
        softmax(&mut probabilities);

        let close = |a: f64, b: f64| assert!((a - b).abs() < 1e-8, "{a} against {b} with seed {seed}");
        filter.weigh_subtypes(&weights, examples.row(0), &mut step);
        (0..3).for_each(|k| close(step.before[k], probabilities[k]));
        for (slot, &treatment) in (2..).zip(&filter.tried) {
            let cross = Col::from_fn(seen, |i| loadings[i][treatment] * variances[treatment]);
            (0..3).for_each(|k| close(filter.means[slot * 3 + k], cross.transpose() * joint.solve(&errors[k])));
            let variance = variances[treatment] - cross.transpose() * joint.solve(&cross);
            close(filter.covariance[crate::models::gaussians::packed(slot, slot)], variance);
        }
    }
}

#[test]
fn the_gate_reads_the_ends_and_a_trapezoid_sum_that_stops_growing() {
    let shape = Shape {
        subtypes: 2,
        modifiers: Vec::new(),
        repeats: true,
        own_responses: true,
        horizon: 4,
        is_residual: false,
    };
    let mut weights = Weights::new(shape, 1, TREATMENTS, Outcome::number("y", Goal::Maximize).likelihood());
    let gate = weights.gate_of(1);
    weights.values[gate].copy_from_slice(&[0.3, 0.01]);
    let (dynamics, mut filter, mut step) = (weights.dynamics(), Filter::default(), FilterStep::default());
    filter.restart(&weights, &dynamics);
    filter.weigh_subtypes(&weights, &[1e4], &mut step);
    assert_eq!(step.before, [0.0, 1.0]);
    for visits in 0..=64 {
        // The inputs rise in a line from 2, so both their ends and their trapezoids average to the midpoint.
        let (inputs, midpoint) = (&[2.0 + f64::from(visits)], 2.0 + f64::from(visits) / 2.0);
        if let Some((_, horizons)) =
            [(0, 0.0), (1, 0.25), (4, 1.0), (16, 2.0), (64, 3.0)].iter().find(|at| at.0 == visits)
        {
            filter.weigh_subtypes(&weights, inputs, &mut step);
            let log_odds = (step.before[1] / step.before[0]).ln();
            assert!((log_odds - (0.3 + 0.01 * horizons) * midpoint).abs() < 1e-9, "after {visits} visits");
        }
        filter.step(
            &weights,
            &dynamics,
            FilterInput { inputs, treatment: 0, reward: None, offsets: [0.0; 2] },
            &mut step,
        );
    }
}

#[test]
fn an_outcomes_likelihood_integrates_to_one_and_its_score_is_the_slope() {
    let likelihoods = [false, true].map(|yes_no| untidy_cohort(yes_no, &mut random(0, 0)).schema.outcome.likelihood());
    let terms =
        |reward, yes_no: bool, mean| likelihoods[usize::from(yes_no)].terms(&Observation::new(reward, 2.5, 0.05), mean);
    // Over an angle, whose tangent reaches the outliers' far tails.
    let angles = (0..4_000).map(|step| std::f64::consts::PI * ((f64::from(step) + 0.5) / 4_000.0 - 0.5));
    let total: f64 = angles.map(|angle| terms(angle.tan(), false, 0.7).likelihood / angle.cos().powi(2)).sum();
    assert!((total * std::f64::consts::PI / 4_000.0 - 1.0).abs() < 1e-6);
    assert!((terms(1.0, true, 2.5_f64.sqrt()).likelihood - 0.841_344_746).abs() < 1e-8);
    for (reward, yes_no) in [(1.0, true), (-1.0, true), (-2.0, false), (9.0, false)] {
        let [below, at, above] = [0.7 - 1e-4, 0.7, 0.7 + 1e-4].map(|mean| terms(reward, yes_no, mean));
        assert!(((above.likelihood / below.likelihood).ln() / 2e-4 - at.score).abs() < 1e-6);
        assert!(!yes_no || ((below.score - above.score) / 2e-4 - at.curvature).abs() < 1e-6);
    }
}

#[test]
fn no_run_of_outcomes_rules_a_subtype_out_for_good() {
    let shape = Shape {
        subtypes: 2,
        modifiers: Vec::new(),
        repeats: false,
        own_responses: false,
        horizon: 1,
        is_residual: false,
    };
    let mut weights = Weights::new(shape, 1, TREATMENTS, Outcome::number("y", Goal::Maximize).likelihood());
    (weights.values[OUTLIERS], weights.values[weights.layout.levels.start + 1]) = (-800.0, 8.0);
    let (dynamics, mut filter, mut step) = (weights.dynamics(), Filter::default(), FilterStep::default());
    filter.restart(&weights, &dynamics);
    for reward in [[0.0; 200].as_slice(), &[8.0; 10], &[900.0]].concat() {
        let input = FilterInput { inputs: &[1.0], treatment: 0, reward: Some(reward), offsets: [0.0; 2] };
        assert!(filter.step(&weights, &dynamics, input, &mut step) > 0.0);
        assert!(step.before.iter().all(|&chance| chance > 0.0));
    }
    assert!(step.before[1] > 0.99);
}
