//! A card's contrasts, through the server.

use serde_json::{Value, json};

use crate::harness::*;
use crate::real_data::public_file;

fn arms(names: [&str; 3]) -> String {
    let row = |patient: usize| {
        let arm = [0, 1, 1, 2][patient % 4];
        format!("{},{},{}\n", 40 + patient % 37, names[arm], 2 * arm + patient * 7919 % 13)
    };
    (0..200).map(row).fold("age,arm,score\n".to_owned(), |table, row| table + &row)
}

const QUERY: &str = "treatment=arm&outcome=score&goal=maximize&features=age";

#[test]
fn the_reference_is_the_one_named_or_the_control_or_the_commonest() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let cases = [
        (["a", "b", "c"], "&reference=C", "c"),
        (["Usual_care", "b", "c"], "", "Usual_care"),
        (["a", "b", "c"], "", "b"),
    ];
    for (index, (names, named, reference)) in cases.into_iter().enumerate() {
        let card = server.serve_table(&format!("p{index}"), &format!("{QUERY}{named}"), arms(names));
        assert_eq!(list(&card["contrasts"]).len(), 2);
        for contrast in list(&card["contrasts"]) {
            let place = |side: &str| names.iter().position(|name| contrast[side] == *name).unwrap() as f64;
            let truth = 2.0 * (place("treatment") - place("reference"));
            assert!(contrast["reference"] == reference && contrast["scope"] == "course", "{contrast}");
            assert!((number(&contrast["value"]) - truth).abs() < 0.5, "{contrast}");
        }
        let page = server.get(text(&card["report"]));
        assert!(page.text().contains(&format!("Each treatment against {reference}")));
    }
    let unknown = server.upload(&format!("/admin/datasets?{QUERY}&reference=d"), arms(["a", "b", "c"]));
    unknown.refused(422, "invalid_parameter", "reference");
}

#[test]
fn a_model_is_not_evaluated_on_its_own_training_patients() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let table =
        |seed| database.output(&format!("sample --simulator alzheimer --patients 300 --visits 1 --seed {seed}"));
    let query = "treatment=treatment&outcome=adas13&goal=minimize&features=av45,latest_adas13";
    let model = server.serve_table("own", query, table(1))["model"].clone();
    let evaluate = |table: String| {
        let dataset = server.upload(&format!("/admin/datasets?{query}"), table).expect(201)["id"].clone();
        server.run_job("evaluate", json!({"model": model, "dataset": dataset}))
    };
    let is_recognised = |result: &Value| result["reason"].as_str().is_some_and(|reason| reason.contains("trained"));
    let some = evaluate(table(1).lines().take(200).collect::<Vec<_>>().join("\n"));
    assert!(is_recognised(&some) && some["estimates"].is_null(), "{some}");
    assert!(!is_recognised(&evaluate(table(2))));
}

/// Within half a standard error of a standard analysis, and at most a quarter wider.
#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn real_trials_get_their_standard_answers() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let trials = [
        (
            // Least squares on the same first-visit features, bilirubin among them, with errors clustered by patient.
            "pbcseq",
            "patient=id&time=day&treatment=trt&outcome=bili&outcome_at=next_visit&features=age,sex",
            [0.39, -0.60, 1.39],
        ),
        (
            "respiratory",
            "patient=center&patient=id&treatment=treat&outcome=outcome&features=age,sex,baseline",
            [0.24, 0.12, 0.37],
        ),
        (
            "nhefs",
            "treatment=qsmk&outcome=wt82_71&features=sex,age,race,education,smokeintensity,smokeyrs,exercise,active,wt71",
            [3.4, 2.4, 4.3],
        ),
    ];
    for (name, query, [value, low, high]) in trials {
        let card =
            server.serve_table(name, &format!("{query}&goal=minimize"), public_file(&format!("trials/{name}.csv")));
        let [ours, our_low, our_high] = ["value", "low", "high"].map(|end| number(&card["contrasts"][0][end]));
        assert!((ours - value).abs() < (high - low) / 7.84, "{name}: {ours}");
        assert!(our_high - our_low < 1.25 * (high - low), "{name}: {our_low} to {our_high}");
    }
    let query = "patient=ID&treatment=group&outcome=extra&goal=maximize&features=";
    let dataset = server.upload(&format!("/admin/datasets?{query}"), public_file("trials/sleep.csv")).expect(201);
    let contrast = &server.run_job("train", json!({"dataset": dataset["id"]}))["contrasts"][0];
    assert!(contrast["value"].is_null() && text(&contrast["reason"]).contains("order"), "{contrast}");
}
