//! What the service says of a table, a model, an answer and a live program.

use regimen::{Case, NoiseSettings};
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn a_preview_describes_each_column_and_stores_nothing() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let table = "Pain clinic, March\n\nid;seen;drug;kg;dose;note\n007;13.03.2024;A;70,5;1;\n008;02.04.2024;b;NA;2;\n008;03.04.2024;b;81;high;\n";
    let preview = server.upload("/admin/datasets/preview", table).expect(200);
    assert_eq!((&preview["rows"], &preview["header_row"]), (&json!(3), &json!(3)));
    let [id, seen, drug, kg, dose, note] = list(&preview["columns"]) else { panic!("{preview}") };
    assert_eq!(id["samples"], json!(["007", "008"]));
    assert_eq!([&seen["type"], &seen["first"], &seen["last"]], ["date", "2024-03-13", "2024-04-03"]);
    assert!(drug["type"] == "text" && drug["distinct"] == 2 && note["type"] == "empty");
    assert_eq!([&kg["min"], &kg["max"], &kg["missing"]], [70.5, 81.0, 1.0 / 3.0]);
    assert!(text(&dose["problem"]).starts_with("row 6, column \"dose\""));
    assert_eq!(server.get("/admin/datasets").expect(200)["items"], json!([]));
}

#[test]
fn a_card_tells_observational_data_and_keeps_markup_as_text() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let table = String::from_utf8(database.run("sample --simulator alzheimer --patients 2000").stdout).unwrap();
    let table = table.replace("combination", "<img src=x>").replace("diagnosis", "<b>stage").replace("mci", "</td>");
    let query =
        "patient=patient&treatment=treatment&outcome=adas13&goal=minimize&features=av45,latest_adas13,%3Cb%3Estage";
    let result = server.serve_table("marked", query, table);
    assert!(result["treatments_differ"] == true && result["assignment"]["design"] == "observational");
    assert!(list(&result["assignment"]["depends_on"]).contains(&json!("<b>stage")));
    assert!(list(&result["assignment"]["overlap"]).iter().any(|share| number(share) < 0.6));
    let holds = |band: &&Value| {
        (number(&band["observed"]["low"])..number(&band["observed"]["high"])).contains(&number(&band["predicted"]))
    };
    assert!(list(&result["calibration"]).iter().filter(holds).count() >= 8, "{}", result["calibration"]);

    let page = server.get(text(&result["report"]));
    assert!(page.text().contains("&lt;img src=x&gt;") && page.text().contains("&lt;/td&gt;"));
    assert!(!page.text().contains("<img") && !page.text().contains("<b>"));
    let job = &server.get("/admin/jobs").expect(200)["items"][0];
    let losses = server.get(&format!("/admin/jobs/{}", text(&job["id"]))).expect(200)["losses"].clone();
    assert!(number(&list(&losses).last().unwrap()["validation"]) < number(&losses[0]["validation"]));
}

#[test]
fn the_reasons_name_the_outcome_that_turned_the_answer() {
    on_each_server(|server| {
        let visit = |treatment, outcome: Option<f64>| json!({"context": {"latest_adas13": 24}, "treatment": treatment, "outcome": outcome});
        let leaning = |patient, outcome| {
            let visits = [
                visit("none", Some(24.0)),
                visit("galantamine_32mg", Some(outcome)),
                visit("none", None),
                visit("none", Some(24.0)),
            ];
            server.treat(patient, &visits);
            let only_two =
                ["none", "donepezil_5mg", "donepezil_10mg", "galantamine_24mg", "rivastigmine_12mg", "memantine_20mg"];
            server.ask(patient, json!({"context": {"latest_adas13": 24}, "exclude": only_two})).expect(201)
        };
        for (patient, outcome, favoured) in [("helped", 12.0, "galantamine_32mg"), ("not-helped", 32.0, "combination")]
        {
            let answer = leaning(patient, outcome);
            let reason = list(&answer["reasons"]).iter().find(|reason| reason["visit"] == 2).unwrap();
            assert!(reason["treatment"] == "galantamine_32mg" && reason["outcome"] == outcome);
            assert_eq!(number(&reason["shift"]) > 0.0, answer["treatment"] == favoured, "{answer}");
            assert!(list(&answer["reasons"]).iter().all(|reason| reason["visit"] != 3));
        }
        assert_eq!(server.ask("new", json!({})).expect(201)["reasons"], json!([]));
    });
}

/// Treats simulated patients three times each. Every third recommendation is overridden.
fn run_clinic(server: &Server, patients: std::ops::Range<u64>, change: impl Fn(&mut Value, &mut f64)) {
    let simulator = regimen::simulator("alzheimer").unwrap();
    let schema = simulator.schema();
    for patient in patients {
        let mut case = Case::new(&*simulator, NoiseSettings::default(), 8, patient);
        for visit in 1..=3 {
            let (mut context, mut error) = (json!(schema.name_context(&case.context)), 0.0);
            change(&mut context, &mut error);
            let answer = server.ask(&patient.to_string(), json!({"context": context})).expect(201);
            let given = if visit == 3 { "none" } else { text(&answer["treatment"]) };
            let outcome = case.treat(schema.find_treatment(given).unwrap(), |_| Ok(())).unwrap();
            server
                .record(&patient.to_string(), visit, json!({"treatment": given, "outcome": outcome + error}))
                .expect(200);
        }
    }
}

#[test]
fn monitoring_is_quiet_until_the_patients_change() {
    on_each_server(|server| {
        let watch = || server.get("/admin/programs/alzheimer/monitoring").expect(200);
        assert!(watch()["visits"] == 0 && watch()["warnings"] == json!([]));
        run_clinic(server, 0..80, |_, _| {});
        let calm = watch();
        assert_eq!(calm["followed"], json!({"recommendations": 240, "followed": 160, "share": 2.0 / 3.0}));
        assert!((3.8..5.5).contains(&number(&calm["outcomes"]["rmse"])) && calm["warnings"] == json!([]), "{calm}");

        run_clinic(server, 80..160, |context, error| (context["age"], *error) = (json!(90), 9.0));
        let changed = watch();
        let drifted: Vec<_> = list(&changed["drift"]).iter().filter(|drift| drift["drifted"] == true).collect();
        assert!(drifted.len() == 1 && drifted[0]["feature"] == "age", "{changed}");
        assert_eq!([&changed["warnings"][0]["code"], &changed["warnings"][1]["code"]], ["biased", "drift"]);
    });
}

#[test]
fn a_comparison_prefers_the_model_of_the_right_disease() {
    on_each_server(|server| {
        let compare = |model: &Value| server.run_job("compare", json!({"program": "alzheimer", "model": model}));
        let (active, wrong) =
            (server.get("/v1/programs/alzheimer").json["model"].clone(), server.small_model("alzheimer_six"));
        run_clinic(server, 0..100, |_, _| {});
        let (same, other) = (compare(&active), compare(&wrong));
        assert!(same["agreement"] == 1.0 && same["squared_error_gain"]["value"] == 0.0 && same["visits"] == 300);
        assert!(number(&other["squared_error_gain"]["high"]) < 0.0 && number(&other["agreement"]) < 0.9, "{other}");
        let hiv = server.get("/v1/programs/hiv").json["model"].clone();
        server.post("/admin/compare", json!({"program": "alzheimer", "model": hiv})).refused(
            422,
            "schema_mismatch",
            "outcome",
        );
    });
}

#[test]
fn a_walkthrough_closes_on_the_truth_and_stores_nothing() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let walk = |program: &str, body| server.post(&format!("/v1/programs/{program}/walkthroughs"), body);
    let rounds = walk("alzheimer", json!({"seed": 4, "rounds": 40})).expect(200)["rounds"].clone();
    assert_eq!(rounds[39]["options"][0]["treatment"], rounds[39]["best_treatment"]);
    assert!(
        number(&rounds[39]["options"][0]["probability_best"]) > number(&rounds[0]["options"][0]["probability_best"])
    );
    assert_eq!(
        ["alzheimer-thesis", "hiv"].map(|program| list(&walk(program, json!({})).expect(200)["rounds"]).len()),
        [20; 2]
    );
    walk("alzheimer", json!({"rounds": 101})).refused(422, "invalid_setting", "rounds");
    assert_eq!(server.get(PATIENTS).expect(200)["items"], json!([]));
}

#[test]
fn patients_are_found_by_how_their_names_begin() {
    on_each_server(|server| {
        ["a", "ab", "abc", "ab%", "abé", "ac"]
            .iter()
            .for_each(|name| _ = server.ask(&name.replace('%', "%25"), json!({})).expect(201));
        let found = |query: &str| {
            let page = server.get(&format!("{PATIENTS}?{query}")).expect(200);
            list(&page["items"]).iter().map(|item| text(&item["patient"]).to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(found("starts_with=ab"), ["ab", "ab%", "abc", "abé"]);
        assert_eq!(found("starts_with=ab&after=ab&limit=2"), ["ab%", "abc"]);
    });
}
