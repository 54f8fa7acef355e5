//! Several outcomes, and the weights that rank the options.

use std::io::Read;

use rand::RngExt;
use regimen::unstable::Moments;
use serde_json::{Value, json};

use crate::harness::*;
use crate::outcome_kinds::{ROLES, exponential, table};
use crate::real_data::public_bytes;

const PATIENT: &str = "/v1/programs/depression/patients/p";

fn ask(server: &Server, body: Value) -> Reply {
    server.post(&format!("{PATIENT}/recommendations"), body)
}

fn side_effects(answer: &Value, treatment: &str) -> f64 {
    number(&option(answer, treatment)["outcomes"]["side_effects"]["expected_outcome"])
}

#[test]
fn the_nearest_weight_ranks_the_options() {
    on_each_server(|server| {
        let weigh = |weight: f64| json!({"weights": {"side_effects": weight}});
        let first = |body: Value, weight: f64| {
            let answer = ask(server, body).json;
            assert_eq!(answer["weights"], weigh(weight)["weights"], "{answer}");
            let utilities = Vec::from_iter(list(&answer["options"]).iter().map(|it| number(&it["utility"])));
            assert!(utilities.is_sorted_by(|a, b| a >= b));
            let (best, name) = (&answer["options"][0], text(&answer["options"][0]["treatment"]));
            let sum = number(&best["expected_outcome"]) + weight * side_effects(&answer, name);
            assert!((utilities[0] + sum).abs() < 1e-4 * sum);
            let replay = format!("/admin/programs/depression/patients/p/recommendations/{}", text(&answer["id"]));
            assert_eq!(server.get(&replay).expect(200)["matches"], true);
            name.to_owned()
        };
        first(json!({}), 1.0);
        server.put(&format!("{PATIENT}/preferences"), weigh(5.0)).expect(200);
        assert_eq!(server.get(PATIENT).json["weights"], weigh(5.0)["weights"]);
        assert_ne!(first(json!({}), 5.0), "venlafaxine");
        assert_eq!(first(weigh(0.0), 0.0), "venlafaxine");

        let chart = server.get(PATIENT).json;
        for (weights, code) in
            [(json!({"symptoms": 1}), "unknown_outcome"), (json!({"side_effects": -1}), "invalid_weight")]
        {
            let body = json!({"weights": weights});
            ask(server, body.clone()).refused(422, code, "weights");
            server.put(&format!("{PATIENT}/preferences"), body).refused(422, code, "weights");
        }
        assert_eq!(server.get(PATIENT).json, chart);
        server.put(&format!("{PATIENT}/preferences"), json!({"weights": {}})).expect(200);
        first(json!({}), 1.0);
    });
}

#[test]
fn a_close_call_is_named_where_a_modest_change_of_weight_changes_the_first_option() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let at = |weight: f64| {
        server.post("/v1/programs/depression/recommendations", json!({"weights": {"side_effects": weight}})).expect(200)
    };
    let calls = (0..12).map(|step| {
        let weight = 0.05 * 1.6_f64.powi(step);
        let answer = at(weight);
        let is_named = list(&answer["warnings"]).iter().any(|warning| warning["code"] == "close_call");
        let changes = [1.5, 1.0 / 1.5]
            .iter()
            .any(|by| at(by * weight)["options"][0]["treatment"] != answer["options"][0]["treatment"]);
        assert_eq!(is_named, changes, "{answer}");
        is_named
    });
    let calls = Vec::from_iter(calls);
    assert!(calls.contains(&true) && calls.contains(&false));
}

#[test]
fn a_late_side_effect_teaches_the_model_and_a_correction_undoes_it() {
    on_each_server(|server| {
        let patch = |body| server.patch(&format!("{PATIENT}/visits/1"), body);
        ask(server, json!({"context": {"latest_side_effects": 6.5}})).expect(201);
        patch(json!({"outcomes": {"side_effects": 3}})).refused(422, "missing_treatment", "treatment");
        patch(json!({"treatment": "sertraline", "outcomes": {"rash": 1}})).refused(422, "unknown_outcome", "rash");
        patch(json!({"treatment": "sertraline", "outcome": 20, "event": true})).refused(422, "invalid_field", "event");
        patch(json!({"treatment": "escitalopram", "outcome": 20})).expect(200);
        let before = ask(server, json!({})).expect(201);
        patch(json!({"outcomes": {"side_effects": 900}})).refused(422, "far_value", "side_effects");
        assert_eq!(
            patch(json!({"outcomes": {"Side_Effects": 15}})).expect(200)["outcomes"],
            json!({"side_effects": 15.0})
        );
        let after = ask(server, json!({})).json;
        let lead = |answer: &Value| side_effects(answer, "escitalopram") - side_effects(answer, "bupropion");
        assert!(lead(&after) > lead(&before) + 1.0, "{before} {after}");
        assert!(list(&after["reasons"]).iter().any(|reason| reason["name"] == "side_effects"), "{after}");
        assert_eq!(
            server.get("/admin/programs/depression/monitoring").json["secondary"]["side_effects"]["observed"],
            15.0
        );
        let forecast = server.post(&format!("{PATIENT}/forecasts"), json!({"plans": [["bupropion"]]})).expect(200);
        let step = &forecast["forecasts"][0]["steps"][0]["outcomes"]["side_effects"];
        assert!((number(&step["expected_outcome"]) - side_effects(&after, "bupropion")).abs() < 0.2, "{step}");

        assert!(patch(json!({"outcomes": {"side_effects": null}})).expect(200)["outcomes"].is_null());
        assert_eq!(ask(server, json!({})).json["options"], before["options"]);
    });
}

#[test]
fn secondary_outcomes_of_each_kind_go_from_a_table_to_a_program() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    // Arm b gains 2 points, bleeds in 40% of patients for arm a's 10%, and changes nothing else.
    let table = table("score,bleed,rash,days,relapse", 300, |x, is_b, random| {
        let score = x + 2.0 * f64::from(is_b) + random.random::<f64>();
        let bleed = ["N", "Y", ""][if x < 0.1 { 2 } else { random.random_bool(if is_b { 0.4 } else { 0.1 }).into() }];
        let (rash, days) = (["none", "some", "much"][random.random_range(0..3)], exponential(0.01, random));
        format!("{score:.2},{bleed},{rash},{days:.0},{}", random.random_bool(0.7))
    });
    let query = format!(
        "/admin/datasets?{ROLES}&outcome=score&goal=maximize&secondary=bleed:minimize&secondary=rash:minimize\
         &levels=rash:none,some,much&secondary=days:maximize"
    );
    server.upload(&query, table.clone()).refused(422, "ambiguous_outcome", "days:");
    let dataset = server.upload(&format!("{query}&event=days:relapse"), table.clone()).expect(201);
    assert!(list(&dataset["secondary"]).iter().map(|it| text(&it["type"])).eq(["yes_no", "ordinal", "time_to_event"]));
    let card = server.run_job("train", json!({"dataset": dataset["id"]}));
    let rows = crate::real_data::rows(&table, b',');
    let rate = |arm: &str| {
        let known = rows.iter().filter(|row| row["arm"] == arm && !row["bleed"].is_empty());
        known.map(|row| f64::from(row["bleed"] == "Y")).collect::<Moments>().mean
    };
    let bleeding = &card["secondary_contrasts"]["bleed"][0];
    assert!((number(&bleeding["value"]) - (rate("b") - rate("a"))).abs() < 0.01, "{bleeding}");

    let activate = |weights| server.put("/admin/programs/mixed", json!({"model": card["model"], "weights": weights}));
    activate(json!({"bleed": 1, "rash": 0})).refused(422, "missing_weight", "days");
    activate(json!({"bleed": 1, "rash": 0, "days": 0})).expect(200);
    for (weight, best) in [(1, "b"), (30, "a")] {
        let visit = json!({"treatment": "a", "outcomes": {"bleed": "Y", "rash": "much", "days": {"outcome": 30, "event": false}}});
        let body = json!({"history": [visit], "context": {"x": 0.5}, "weights": {"bleed": weight}});
        let first = &server.post("/v1/programs/mixed/recommendations", body).expect(200)["options"][0];
        assert_eq!(first["treatment"], best);
        assert!(
            first["outcomes"]["days"]["risk"].is_number()
                && first["outcomes"]["rash"]["level_probabilities"].is_array()
        );
        let request = json!({"dataset": dataset["id"], "policy": {"always": "b"}, "against": {"always": "a"}, "weights": {"bleed": weight}, "after_end": "censored"});
        let gain = &server.run_job("evaluate", request)["against"]["differences"]["wdr"];
        assert_eq!(number(&gain["value"]) > 0.0, best == "b", "{gain}");
    }
}

#[test]
fn a_chart_can_be_sent_back_after_its_secondary_outcome_is_dropped() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let table = || {
        table("score,rash", 40, |x, _, random| {
            format!("{:.2},{:.2}", x + random.random::<f64>(), random.random::<f64>())
        })
    };
    let query = format!("{ROLES}&outcome=score&goal=maximize");
    let dataset = server.upload(&format!("/admin/datasets?{query}&secondary=rash:minimize"), table()).expect(201);
    let with = server.run_job("train", json!({"dataset": dataset["id"], "weights": {"rash": 1}}))["model"].clone();
    server.put("/admin/programs/skin", json!({"model": with})).expect(200);
    let patient = "/v1/programs/skin/patients/p";
    server.put(&format!("{patient}/visits"), json!([{"treatment": "a", "outcomes": {"rash": 1}}])).expect(200);

    let without = server.serve_table("plain", &query, table())["model"].clone();
    server.put("/admin/programs/skin", json!({"model": without})).refused(409, "model_changes", "rash");
    server.put("/admin/programs/skin", json!({"model": without, "accept_changes": true})).expect(200);
    let visits = server.get(patient).json["visits"].clone();
    assert_eq!(server.replace_history(patient, visits).expect(200)["visits"][0]["outcomes"]["rash"], 1.0);
}

#[test]
fn a_planner_keeps_the_weights_that_it_was_trained_with() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let mut training = json!({"simulator": "depression", "patients": 100, "visits": 4, "method": "pomdp", "states": 3});
    server.post("/admin/train", training.clone()).refused(422, "missing_weight", "side_effects");
    training["weights"] = json!({"side_effects": 2});
    let model = server.run_job("train", training)["model"].clone();
    let program = server.put("/admin/programs/planned", json!({"model": model})).expect(200);
    assert!(program["fixed_weights"] == true && program["weights"]["side_effects"] == 2.0);
    let ask = |body| server.post("/v1/programs/planned/recommendations", body);
    ask(json!({"weights": {"side_effects": 1}})).refused(422, "fixed_weights", "pomdp");
    let answer = ask(json!({})).expect(200);
    assert!(
        answer["options"][0]["long_term_value"].is_number() && side_effects(&answer, "bupropion") < 15.0,
        "{answer}"
    );
}

#[test]
fn one_model_nears_the_perfect_one_and_beats_the_bandits_at_any_weight() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let model = server.get("/v1/programs/depression").json["model"].clone();
    for weight in [0.3, 3.0] {
        let baselines = ["thompson", "perfect_model"];
        let request = json!({"model": model, "simulator": "depression", "patients": 400, "draws": 1, "baselines": baselines, "weights": {"side_effects": weight}});
        let result = server.run_job("simulate", request);
        let [ours, bandit, perfect] =
            [0, 1, 2].map(|at| number(&result["policies"][at]["cumulative_regret"][19]["value"]));
        assert!(ours < 1.2 * perfect && ours < 0.8 * bandit, "{ours} {bandit} {perfect}");
    }
}

/// Sandercock et al., 2011.
#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn with_both_kinds_of_stroke_weighted_alike_medium_heparin_comes_last() {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&public_bytes("trials/IST.csv.gz")[..]).read_to_end(&mut bytes).unwrap();
    let trial = String::from_utf8_lossy(&bytes);
    let row = |row: std::collections::HashMap<String, String>| {
        format!("{},{},{},{},{}\n", row["RXHEP"].replace('H', "M"), row["AGE"], row["RSBP"], row["ISC14"], row["H14"])
    };
    let table = crate::real_data::rows(&trial, b',')
        .into_iter()
        .map(row)
        .fold("heparin,age,sbp,clot,bleed\n".to_owned(), |all, row| all + &row);
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let query = "treatment=heparin&outcome=clot&goal=minimize&secondary=bleed:minimize&features=age,sbp&reference=N";
    let dataset = server.upload(&format!("/admin/datasets?{query}"), table).expect(201);
    let card = server.run_job("train", json!({"dataset": dataset["id"], "weights": {"bleed": 1}}));
    assert!((number(&card["secondary_contrasts"]["bleed"][1]["value"]) - 0.013).abs() < 0.001, "{card}");
    server.put("/admin/programs/stroke", json!({"model": card["model"]})).expect(200);
    for age in [55, 72, 85] {
        let answer = server.post("/v1/programs/stroke/recommendations", json!({"context": {"age": age, "sbp": 160}}));
        assert_eq!(answer.expect(200)["options"][2]["treatment"], "M");
    }
}
