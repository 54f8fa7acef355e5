use serde_json::{Value, json};

use crate::harness::*;

/// Far longer than any test waits.
fn endless_training() -> Value {
    json!({"simulator": "alzheimer", "latent": "continuous", "width": 1000, "patients": 50_000})
}

#[test]
fn a_job_reports_progress_and_can_be_cancelled() {
    on_each_server(|server| {
        let (running, queued) =
            (server.submit("train", endless_training()), server.submit("train", endless_training()));
        server.job_once(&running, |job| number(&job["progress"]) > 0.0);
        assert_eq!(server.get(&queued).json["status"], "queued");
        for job in [queued, running] {
            assert_eq!(server.delete(&job).expect(200)["status"], "cancelled");
        }
        server.small_model("alzheimer");
        assert_eq!(
            list(&server.get("/admin/models").json["items"]).len(),
            1 + list(&server.get("/v1/programs").json["items"]).len()
        );
    });
}

#[test]
fn a_job_that_cannot_run_is_refused_at_once_or_fails_by_name() {
    on_each_server(|server| {
        for (kind, body, code, culprit) in [
            ("train", json!({}), "invalid_setting", "exactly one"),
            ("train", json!({"dataset": "d"}), "unknown_dataset", "d"),
            ("train", json!({"simulator": "flu"}), "unknown_simulator", "alzheimer_six"),
            ("train", json!({"simulator": "alzheimer", "seed": "one"}), "invalid_field", "seed"),
            ("train", json!({"simulator": "alzheimer", "sede": 1}), "invalid_field", "sede"),
            ("train", json!({"simulator": "alzheimer", "width": 30}), "invalid_setting", "width"),
            ("simulate", json!({"simulator": "alzheimer", "rounds": 0}), "invalid_setting", "rounds"),
            ("simulate", json!({"simulator": "alzheimer", "baselines": ["magic"]}), "invalid_field", "baselines"),
            (
                "simulate",
                json!({"simulator": "hypertension", "model": server.ask("p", json!({})).json["model"]}),
                "schema_mismatch",
                "systolic",
            ),
        ] {
            server.post(&format!("/admin/{kind}"), body).refused(422, code, culprit);
        }
        let job = server.finished(&server.submit("train", json!({"program": "alzheimer"})));
        assert_eq!((&job["status"], &job["error"]["code"]), (&json!("failed"), &json!("too_few_patients")));

        let upload = |query: &str| {
            server.upload(
                &format!("/admin/datasets?treatment=drug&outcome=score&{query}"),
                "id,drug,score\n1,a,3\n1,b,4\n",
            )
        };
        upload("features=").refused(422, "missing_parameter", "goal");
        upload("goal=minimize").refused(422, "missing_parameter", "features");
        upload("goal=minimize&features=age").refused(422, "unknown_column", "age");
        upload("goal=minimize&features=&patinet=id").refused(422, "unknown_parameter", "patinet");
        upload("goal=minimize&features=&patient=id&time=id").refused(422, "duplicate_visit", "rows 2 and 3");
        assert_eq!(server.get("/admin/datasets").json["items"], json!([]));
    });
}

#[test]
fn a_program_learns_from_its_stored_histories() {
    on_each_server(|server| {
        for patient in 0..40 {
            server.put(&format!("{PATIENTS}/{patient}/visits"), json!(history(patient + 5)[patient..])).expect(200);
        }
        server.delete(&format!("{PATIENTS}/0/visits/1")).expect(204);
        server.ask("1", json!({})).expect(201);
        let result = server.run_job("train", json!({"program": "alzheimer"}));
        assert_eq!((&result["patients"], &result["visits"]), (&json!(40), &json!(199)));
        server.put("/admin/programs/alzheimer", json!({"model": result["model"]})).expect(200);
        assert_eq!(list(&server.ask("1", json!({})).expect(201)["options"]).len(), 4);
    });
}

#[test]
fn a_simulation_ranks_the_policies_and_leaves_a_report() {
    on_each_server(|server| {
        let model = &server.get("/v1/programs/alzheimer").json["model"];
        let result = server
            .run_job("simulate", json!({"model": model, "simulator": "alzheimer", "patients": 200, "rounds": 20}));
        let regret = |name: &str| {
            number(
                &list(&result["policies"]).iter().find(|policy| policy["name"] == name).unwrap()["cumulative_regret"]
                    [19]["value"],
            )
        };
        assert!(regret("perfect_model") < regret("best_single") && 3.0 * regret("model") < regret("best_single"));
        assert!(regret("best_single") < regret("thompson") && regret("thompson") < regret("uniform"));
        assert!(number(&result["policies"][0]["checkups"][2]["subtype_match"]) > 0.9);
        assert_eq!(server.get(text(&result["report"])).text().matches("<svg").count(), 4);
        assert_eq!(server.get(text(&result["csv"])).text().lines().count(), 1 + 20 * list(&result["policies"]).len());
    });
}

#[test]
fn a_stopping_server_hands_its_job_back() {
    on_each_database(|database| {
        let mut first = database.serve(&[]);
        let job = first.submit("train", endless_training());
        first.job_once(&job, |job| job["status"] == "running");
        first.signal("TERM");
        assert!(first.process.wait().unwrap().success() && first.log().contains("job let go"));
        database.serve(&[]).job_once(&job, |job| job["attempts"] == 2);
    });
}

#[test]
#[ignore = "needs REGIMEN_TEST_POSTGRES"]
fn a_paused_workers_job_finishes_once_on_another() {
    let database = Database::postgres().expect("REGIMEN_TEST_POSTGRES is not set");
    let first = database.serve(&[]);
    let path = first.submit("train", json!({"simulator": "alzheimer_six", "patients": 3_000}));
    first.job_once(&path, |job| job["status"] == "running");
    first.signal("STOP");
    let second = database.serve(&[]);
    let job = second.finished(&path);
    assert_eq!((&job["status"], &job["attempts"]), (&json!("succeeded"), &json!(2)));
    first.signal("CONT");
    wait_for(|| (first.log().contains("job let go") || first.log().contains("job finished")).then_some(()));
    assert_eq!(first.get(&path).json, job);
}

#[test]
fn a_feature_that_gives_away_its_own_visit_stops_training_until_confirmed() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let row = |i: usize| {
        format!(
            "{},{},{},{},{}\n",
            ["a", "b"][i * i % 7 % 2],
            i * 37 % 101,
            i % 13,
            2 * (i * 37 % 101),
            [5, 80][i * i % 7 % 2]
        )
    };
    let table = "drug,score,age,doubled,dose\n".to_owned() + &(0..300).map(row).collect::<String>();
    for (feature, gives_away) in [("doubled", "outcome"), ("dose", "treatment")] {
        let query = format!("/admin/datasets?treatment=drug&outcome=score&goal=minimize&features=age,{feature}");
        let dataset = &server.upload(&query, table.clone()).expect(201)["id"];
        let error = &server.finished(&server.submit("train", json!({"dataset": dataset})))["error"];
        assert!(
            error["code"] == "leaking_feature"
                && [feature, gives_away].iter().all(|word| text(&error["detail"]).contains(word)),
            "{error}"
        );
        server.run_job("train", json!({"dataset": dataset, "confirmed": [feature]}));
    }
}
