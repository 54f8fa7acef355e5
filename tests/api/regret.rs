use regimen::unstable::Moments;
use regimen::{Case, NoiseSettings};
use serde_json::json;

use crate::harness::*;

#[test]
fn three_hundred_patients_treated_over_http_find_their_treatment() {
    let database = Database::sqlite();
    let (server, simulator) = (database.serve(&[]), regimen::simulator("alzheimer").unwrap());
    let model = server.run_job("train", json!({"simulator": "alzheimer", "patients": 10_000, "visits": 6, "seed": 11}))
        ["model"]
        .clone();
    server.put("/admin/programs/alzheimer", json!({"model": model})).expect(200);
    let schema = simulator.schema();
    let treat = |patient: u64| {
        let (mut case, mut regret) = (Case::new(&*simulator, NoiseSettings::default(), 12, patient), 0.0);
        for visit in 1..=100 {
            let answer =
                server.ask(&patient.to_string(), json!({"context": schema.name_context(&case.context)})).expect(201);
            let (treatment, truths) =
                (schema.find_treatment(text(&answer["treatment"])).unwrap(), case.patient.expected_outcomes().unwrap());
            regret += truths[treatment] - truths.iter().copied().fold(f64::INFINITY, f64::min);
            let outcome = case.treat(treatment, |_| Ok(())).unwrap();
            server
                .record(&patient.to_string(), visit, json!({"treatment": answer["treatment"], "outcome": outcome}))
                .expect(200);
        }
        regret
    };
    let regret: Moments = std::thread::scope(|scope| {
        let lanes: Vec<_> =
            (0..30).map(|lane| scope.spawn(move || (lane..300).step_by(30).map(treat).collect::<Vec<_>>())).collect();
        lanes.into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });
    eprintln!("mean cumulative regret {:.2} ± {:.2}", regret.mean, regret.standard_error());
    assert!(regret.count == 300.0 && regret.mean <= 6.0, "{regret:?}");
}
