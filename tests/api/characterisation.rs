//! Each method's training and decisions at a fixed seed. A change that is not meant to move them must not.

use serde_json::{Value, json};

use crate::harness::*;

/// Another processor rounds otherwise, and training carries that on. Outcomes spread over about ten.
const OUTCOME_TOLERANCE: f64 = 0.02;
/// Two of a posterior's 64 samples.
const PROBABILITY_TOLERANCE: f64 = 0.032;

fn assert_close(found: &Value, pinned: &Value, tolerance: f64, case: &Value) {
    match pinned {
        Value::Array(ends) => {
            ends.iter().zip(list(found)).for_each(|(pinned, found)| assert_close(found, pinned, tolerance, case))
        }
        Value::Number(_) => {
            assert!((number(found) - number(pinned)).abs() <= tolerance, "{found} for {pinned} in {case}")
        }
        _ => assert_eq!(found, pinned, "{case}"),
    }
}

#[test]
fn every_method_trains_and_decides_as_it_is_pinned() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    for line in include_str!("../fixtures/characterisation.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let model = &server.run_job("train", case["training"].clone())["model"];
        server
            .put("/admin/programs/pinned", json!({"model": model, "selection": case["selection"], "min_support": 0}))
            .expect(200);
        let answer = server.post("/v1/programs/pinned/recommendations", case["question"].clone()).expect(200);
        assert_eq!(list(&answer["options"]).len(), list(&case["options"]).len());
        for pinned in list(&case["options"]) {
            let found = option(&answer, text(&pinned["treatment"]));
            for (field, pinned) in pinned.as_object().unwrap() {
                let tolerance =
                    if field.starts_with("probability") { PROBABILITY_TOLERANCE } else { OUTCOME_TOLERANCE };
                assert_close(&found[field], pinned, tolerance, &case["training"]);
            }
        }
    }
}
