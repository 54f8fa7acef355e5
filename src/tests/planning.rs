//! KDS and its simulators against exact values.

use crate::decision::Protocol;
use crate::evaluation::{Candidate, Simulation};
use crate::models::kds::Rule;
use crate::models::{Method, Model, Training};
use crate::progress::Progress;
use crate::simulators::{Case, NoiseSettings, Simulator, Toy, by_name, logged_cohort};

fn train(simulator: &dyn Simulator, training: Training) -> Vec<u8> {
    let size = simulator.usual_size();
    let logs = logged_cohort(simulator, NoiseSettings::default(), size.logged_patients, size.visits, 5).unwrap();
    Model::train(&logs, &Training { method: Method::Kds, ..training }, None, &Progress::default()).unwrap()
}

fn earned(simulator: &dyn Simulator, model: &Model) -> crate::models::Estimate {
    let size = simulator.usual_size();
    let simulation = Simulation {
        simulator,
        flaws: NoiseSettings::default(),
        patients: size.patients,
        rounds: size.rounds,
        seed: 6,
    };
    simulation
        .run(&Candidate::model("model", model, Protocol::default(), &simulator.schema()).unwrap(), &Progress::default())
        .unwrap()
        .total_return()
}

#[test]
fn each_policy_earns_its_exact_return_on_the_toy_problem() {
    let blind =
        Training { states: Some(4), depth: Some(4), hidden_from_pomdp: vec!["variant".into()], ..Training::default() };
    let checkpoint = train(&Toy { new_variants: 0.0 }, blind);
    for q in [0.0, 0.2, 0.5, 1.0] {
        let exact = [
            (Rule::Kds, 10.0 - 5.0 * q),
            (Rule::Pomdp, 5.0),
            (Rule::BestNeighbour, 10.0 - 7.5 * q),
            (Rule::RandomSwitch { best_neighbour: true }, 7.5 - 3.75 * q),
        ];
        for (rule, exact) in exact {
            let earned = earned(&Toy { new_variants: q }, &Model::with_rule(&checkpoint, rule).unwrap());
            // Within four standard errors.
            assert!(
                (earned.value - exact).abs() <= earned.high - earned.low + 1e-9,
                "{rule:?} at {q}: {earned:?} against {exact}"
            );
        }
    }
}

#[test]
fn the_adams_model_has_its_published_returns_and_kds_earns_ten_times_more() {
    let adams = &*by_name("adams").unwrap();
    for (treatment, published) in [(0, 3_432_807.0), (3, 6_677_898.0)] {
        let mut case = Case::new(adams, NoiseSettings::default(), 0, 0);
        let total: f64 = (0..200).map(|_| case.treat(treatment, |_| Ok(())).unwrap()).sum();
        assert!((total - published).abs() < 1.0, "{total}");
    }
    let learned = earned(adams, &Model::load(&train(adams, Training::default())).unwrap()).value;
    assert!(learned > 10.0 * 6_677_898.0, "{learned}");
}
