use serde_json::{Value, json};

use crate::harness::*;

const HIV: &str = "/v1/programs/hiv/patients/p";

fn with_mutations(server: &Server, mutations: &[&str]) -> Value {
    let mut context = server.get("/v1/programs/hiv").expect(200)["example_context"].clone();
    context["log_viral_load"] = json!(4.6);
    mutations.iter().for_each(|&mutation| context[mutation] = json!(1));
    context
}

#[test]
fn a_planner_answers_surely_and_keeps_to_exclusions() {
    on_each_server(|server| {
        let context = with_mutations(server, &["RT_K103N", "RT_M184V"]);
        let answer = server.post(&format!("{HIV}/recommendations"), json!({"context": context})).expect(201);
        assert_eq!((&answer["probability"], &answer["exploratory"]), (&json!(1.0), &json!(false)));
        assert!((0.0..=1.0).contains(&number(&answer["phi"])) && answer["options"][0]["probability_best"].is_null());
        assert!(list(&answer["options"]).is_sorted_by_key(|option| -number(&option["long_term_value"])));
        assert!(
            ["EFV", "NVP"].iter().all(|drug| !text(&answer["treatment"]).contains(drug)),
            "K103N defeats {}",
            answer["treatment"]
        );
        let replay = server.get(&format!("/admin/programs/hiv/patients/p/recommendations/{}", text(&answer["id"])));
        assert_eq!(replay.json["matches"], true);

        let drug = text(&answer["treatment"]).rsplit('+').next().unwrap();
        server.put(&format!("{HIV}/exclusions"), json!([drug])).expect(200);
        let without = server.post(&format!("{HIV}/recommendations"), json!({"context": context})).expect(201);
        assert!(!without["options"].to_string().contains(drug));
        server.post(&format!("{HIV}/forecasts"), json!({"plans": [["none", answer["treatment"]]]})).refused(
            422,
            "excluded_treatment",
            drug,
        );
    });
}

#[test]
fn forecasts_tell_plans_apart_and_store_nothing() {
    on_each_server(|server| {
        let (context, forecasts) = (with_mutations(server, &[]), format!("{HIV}/forecasts"));
        let answer = server
            .post(&forecasts, json!({"context": context, "plans": [vec!["none"; 4], vec!["TDF+FTC+EFV"; 4]]}))
            .expect(200);
        let last = |plan: usize, feature: &str| answer["forecasts"][plan]["steps"][3]["features"][feature].clone();
        assert!(
            number(&last(0, "log_viral_load")["expected"]) > number(&last(1, "log_viral_load")["expected"]) + 1.0,
            "{answer}"
        );
        assert!(number(&last(1, "cd4")["expected"]) > number(&last(0, "cd4")["expected"]) + 100.0);
        assert!(
            number(&last(1, "cd4")["interval"][0]) < number(&last(1, "cd4")["interval"][1])
                && number(&last(1, "RT_K103N")["expected"]) < 0.5
        );
        server.post(&forecasts, json!({"plans": [["tea"]]})).refused(422, "unknown_treatment", "plans[0]");
        server.post(&forecasts, json!({"plans": [vec!["none"; 13]]})).refused(422, "invalid_plan", "12");
        server.get(HIV).refused(404, "unknown_patient", "p");
    });
}

/// The simulator's course is 5.5 + 0.77 · course − 6 · (fdg − 1.24), and galantamine takes 4.07 off it in subtype 0.
#[test]
fn seq_gsm_forecasts_the_simulators_own_course() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let context = json!({"age": 72, "sex": "male", "tau": 480, "ptau": 50, "fdg": 1.24, "av45": 1.7, "latest_adas13": 35, "diagnosis": "dementia"});
    let question = json!({"context": context, "plans": [vec!["none"; 5], vec!["galantamine_32mg"; 5]]});
    let (answer, mut course) = (server.post(&format!("{PATIENTS}/p/forecasts"), question.clone()).expect(200), 35.0);
    for step in 0..5 {
        course = 5.5 + 0.77 * course;
        let [untreated, treated] =
            [0, 1].map(|plan| number(&answer["forecasts"][plan]["steps"][step]["expected_outcome"]));
        assert!(
            (untreated - course).abs() < 1.0 && (untreated - treated - 4.07).abs() < 0.5,
            "step {step}: {untreated} {treated} {course}"
        );
    }
    let [low, high] = [0, 1].map(|end| number(&answer["forecasts"][0]["steps"][0]["interval"][end]));
    assert!((high - low - 2.0 * 1.645 * 4.4).abs() < 1.5);
    let by_thesis = server.post("/v1/programs/alzheimer-thesis/patients/p/forecasts", question).expect(200);
    assert!(by_thesis["forecasts"][1]["steps"][4]["expected_outcome"].is_number());
}

#[test]
fn every_planning_method_trains_on_any_table_and_erasure_names_those_that_keep_records() {
    let database = Database::sqlite();
    let (server, table) = (database.serve(&[]), database.run("sample --simulator hypertension --patients 120 --visits 3 --missing-features 0.2 --missing-outcomes 0.1").stdout);
    let query =
        "patient=patient&time=visit&treatment=treatment&outcome=systolic&goal=minimize&features=age,smoker,egfr";
    let (dataset, mut with_records) =
        (server.upload(&format!("/admin/datasets?{query}"), table).expect(201)["id"].clone(), Vec::new());
    for method in ["kds", "pomdp", "kernel", "mixture_of_experts"] {
        let model = server.run_job("train", json!({"dataset": dataset, "method": method}))["model"].clone();
        server.put("/admin/programs/bp", json!({"model": model})).expect(200);
        let answer = server
            .post(
                "/v1/programs/bp/patients/p/recommendations",
                json!({"context": {"age": 60}, "exclude": ["thiazide"]}),
            )
            .expect(201);
        assert!(answer["probability"] == 1.0 && answer["treatment"] != "thiazide");
        server.post("/v1/programs/bp/patients/p/forecasts", json!({"plans": [["thiazide", "lifestyle"]]})).expect(200);
        with_records.extend((method != "pomdp").then(|| text(&model).to_owned()));
    }
    with_records.sort();
    assert_eq!(server.delete("/v1/programs/bp/patients/p").expect(200)["retrain"], json!(with_records));
}
