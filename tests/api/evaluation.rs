use serde_json::{Value, json};

use crate::harness::*;
use crate::real_data::{public_bytes, public_file};

const MEANING: &str = "patient=patient&time=visit&treatment=treatment&outcome=adas13&goal=minimize&features=age,sex,tau,ptau,fdg,av45,latest_adas13,diagnosis";

fn covers(estimate: &Value, truth: f64) -> bool {
    (number(&estimate["low"])..=number(&estimate["high"])).contains(&truth)
}

#[test]
fn estimates_hold_the_simulated_truth_with_logged_or_estimated_propensities() {
    let database = Database::sqlite();
    let (server, table) =
        (database.serve(&[]), database.run("sample --simulator alzheimer --patients 10000 --visits 2 --seed 8").stdout);
    let model = &server.get("/v1/programs/alzheimer").json["model"];
    let simulation = json!({"model": model, "simulator": "alzheimer", "patients": 100_000, "rounds": 2, "baselines": ["uniform", "logged_care"]});
    let simulation = server.run_job("simulate", simulation);
    let earned = |policy: usize, rounds: usize| {
        number(&simulation["policies"][policy]["cumulative_return"][rounds - 1]["value"])
    };
    for (parameter, source) in [("&propensity=propensity", "logged"), ("", "estimated")] {
        let dataset = &server.upload(&format!("/admin/datasets?{MEANING}{parameter}"), table.clone()).expect(201)["id"];
        let jobs = [
            json!({"dataset": dataset, "model": model, "horizon": 1}),
            json!({"dataset": dataset, "policy": "uniform", "horizon": 2}),
        ];
        for (policy, job) in jobs.into_iter().enumerate() {
            let (result, truth, observed) =
                (server.run_job("evaluate", job), earned(policy, policy + 1), earned(2, policy + 1));
            // Within three standard errors.
            let is_near = |estimate: &Value, truth: f64| {
                (number(&estimate["value"]) - truth).abs()
                    < 0.75 * (number(&estimate["high"]) - number(&estimate["low"]))
            };
            assert!(result["propensities"] == source && is_near(&result["observed"], observed), "{result}");
            assert!(
                is_near(&result["estimates"]["wdr"], truth) && is_near(&result["differences"]["wdr"], truth - observed),
                "{truth}: {result}"
            );
        }
    }
}

#[test]
fn leaving_early_never_scores_as_success() {
    on_each_server(|server| {
        // On b, every second patient is gone after one visit.
        let visits = |patient: usize| {
            (0..if patient % 4 == 1 { 1 } else { 2 })
                .map(move |visit| format!("{patient},{visit},{},10,{}\n", ["a", "<b>"][patient % 2], [0.5, 1.0][visit]))
        };
        let table = "id,visit,drug,pain,chance\n".to_owned() + &(0..400).flat_map(visits).collect::<String>();
        let query = "/admin/datasets?patient=id&time=visit&treatment=drug&outcome=pain&goal=minimize&features=&propensity=chance";
        server.upload(query, table.replace(",0.5\n", ",0\n")).refused(422, "invalid_propensity", "row 2");
        let dataset = &server.upload(query, table).expect(201)["id"];
        let job = |after_end: Value| json!({"dataset": dataset, "policy": {"always": "<b>"}, "discount": 0.5, "after_end": after_end});
        server.post("/admin/evaluate", job(json!(null))).refused(422, "missing_parameter", "after_end");
        for (after_end, value, observed) in [(json!(50), 25.0, 20.0), (json!("censored"), 15.0, 15.0)] {
            let result = server.run_job("evaluate", job(after_end));
            assert!(
                (number(&result["estimates"]["wis"]["value"]) - value).abs() < 1e-9
                    && covers(&result["estimates"]["dr"], value),
                "{result}"
            );
            assert!((number(&result["observed"]["value"]) - observed).abs() < 1e-9);
            let page = server.get(text(&result["report"]));
            assert!(page.text().contains("always &lt;b&gt;") && !page.text().contains("<b>"));
        }
    });
}

#[test]
fn a_policy_that_the_records_cannot_speak_for_gets_no_estimate() {
    let database = Database::sqlite();
    std::fs::write(
        database.folder.path().join("visits.csv"),
        database.run("sample --simulator alzheimer --patients 500").stdout,
    )
    .unwrap();
    let output = database.run(&format!(
        "evaluate visits.csv --always combination --propensity=propensity --{}",
        MEANING.replace('&', " --")
    ));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(result.get("estimates").is_none() && result["observed"]["value"].is_number(), "{result}");
    assert!(
        text(&result["reason"]).contains("effective sample size") && number(&result["effective_sample_size"]) < 20.0
    );
}

/// A trial in which b is 2 worse than a. The last column is right for a only.
fn trial() -> String {
    let row = |patient: usize| {
        let is_b = usize::from(patient.is_multiple_of(4));
        format!("{},{},{},0.75\n", ["a", "b"][is_b], 10 + 2 * is_b + patient % 3, [0.75, 0.25][is_b])
    };
    "drug,pain,chance,chance_of_a\n".to_owned() + &(0..600).map(row).collect::<String>()
}

/// Other patients with the same difference, since a model is not judged on its own.
fn earlier_trial() -> String {
    let row = |patient: usize| format!("{},{}.5\n", ["a", "b"][patient % 2], 9 + 2 * (patient % 2) + patient % 3);
    "drug,pain\n".to_owned() + &(0..400).map(row).collect::<String>()
}

const TRIAL: &str = "treatment=drug&outcome=pain&goal=minimize&features=";

#[test]
fn against_takes_every_form_of_policy() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let upload = |column: &str| {
        server.upload(&format!("/admin/datasets?{TRIAL}&propensity={column}"), trial()).expect(201)["id"].clone()
    };
    let dataset = upload("chance");
    let earlier = &server.upload(&format!("/admin/datasets?{TRIAL}"), earlier_trial()).expect(201)["id"];
    let model = &server.run_job("train", json!({"dataset": earlier}))["model"];
    let job = |against: Value| json!({"dataset": dataset, "policy": {"always": "b"}, "against": against});
    for (against, truth) in [
        (json!({"always": "a"}), 2.0),
        (json!({"policy": {"always": "a"}}), 2.0),
        (json!({"model": model}), 2.0),
        (json!("uniform"), 1.0),
        (json!("observed"), 1.5),
    ] {
        let result = server.run_job("evaluate", job(against));
        let difference = &result["against"]["differences"]["wdr"];
        assert!(covers(difference, truth) && number(&difference["low"]) > truth - 0.4, "{result}");
        assert!(server.get(text(&result["report"])).text().contains("The first less the second"));
    }
    let refusal = |job: Value| server.post("/admin/evaluate", job);
    refusal(job(json!({"always": "c"}))).refused(422, "unknown_treatment", "against.always");
    refusal(job(json!({"model": "none"}))).refused(422, "unknown_model", "against");
    refusal(job(json!("best"))).refused(422, "invalid_field", "against");
    let wrong = json!({"dataset": upload("chance_of_a"), "policy": "uniform"});
    refusal(wrong).refused(422, "invalid_propensity", "`propensity`");
}

#[test]
fn the_command_line_takes_against() {
    let database = Database::sqlite();
    std::fs::write(database.folder.path().join("trial.csv"), trial()).unwrap();
    std::fs::write(database.folder.path().join("a.json"), r#"{"always": "a"}"#).unwrap();
    std::fs::write(database.folder.path().join("earlier.csv"), earlier_trial()).unwrap();
    let columns = TRIAL.replace('&', " --");
    database.output(&format!("train earlier.csv --{columns}"));
    let command =
        |against: &str| format!("evaluate trial.csv --{columns} --propensity=chance --always=b --against={against}");
    for (against, truth) in [("a", 2.0), ("a.json", 2.0), ("model.safetensors", 2.0), ("observed", 1.5)] {
        let result: Value = serde_json::from_str(&database.output(&command(against))).unwrap();
        assert!(covers(&result["against"]["differences"]["wdr"], truth), "{result}");
    }
    assert!(database.refusal(&command("c")).contains("--against"));
}

/// The simulated cohort of R's ipw, in which 29 patients are treated throughout and none of them dies.
#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn on_haartdat_always_treating_has_a_risk_from_zero_to_about_a_tenth() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let query = "patient=patient&time=fuptime&treatment=haartind&outcome=event&goal=minimize&features=sex,age,cd4.sqrt";
    let dataset =
        &server.upload(&format!("/admin/datasets?{query}"), public_bytes("trials/haartdat.csv.gz")).expect(201)["id"];
    let result = server.run_job("evaluate", json!({"dataset": dataset, "policy": {"always": "1"}, "after_end": 0}));
    for estimate in result["estimates"].as_object().unwrap().values() {
        assert_eq!(estimate["low"], 0.0, "{result}");
        assert!((0.0..0.03).contains(&number(&estimate["value"])), "{result}");
        assert!((0.08..0.35).contains(&number(&estimate["high"])), "{result}");
    }
}

#[test]
#[ignore = "needs REGIMEN_TEST_DATA"]
fn on_actg175_always_arm_1_is_worth_that_arms_mean() {
    let table = public_file("actg175/ACTG175.txt");
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let dataset = &server
        .upload("/admin/datasets?treatment=arms&outcome=cd420&goal=maximize&features=age,cd40,cd80", table)
        .expect(201)["id"];
    let result = server.run_job("evaluate", json!({"dataset": dataset, "policy": {"always": "1"}}));
    for estimator in ["wis", "dr"] {
        assert!(
            (number(&result["estimates"][estimator]["value"]) - 403.17).abs() < 8.0
                && number(&result["differences"][estimator]["low"]) > 0.0,
            "{result}"
        );
    }
}
