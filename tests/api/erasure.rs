use std::collections::HashMap;

use rand::RngExt;
use regimen::unstable::random;
use serde_json::json;

use crate::harness::*;

/// Many patients, written and erased in no order, so that SQLite moves rows between pages many times.
#[test]
fn an_erased_patient_is_in_no_table_file_log_or_metric() {
    on_each_database(|database| {
        let (server, random) = (database.serve(&[]), &mut random(5, 0));
        let names: Vec<String> =
            (0..600).map(|index| format!("{:08x}-patient-{index:03}", random.random::<u32>())).collect();
        let (tau, outcome) = (
            |index: usize| 300.918_27 + index as f64 / 1e8 + 3e-10,
            |index: usize| 20.546_372 + index as f64 / 1e9 + 3e-11,
        );
        std::thread::scope(|scope| {
            for lane in 0..12 {
                let (server, names) = (&server, &names);
                scope.spawn(move || {
                    for (index, name) in (0..3).flat_map(|_| names.iter().enumerate().skip(lane).step_by(12)) {
                        server.treat(
                            name,
                            &[json!({"context": {"tau": tau(index)}, "treatment": "none", "outcome": outcome(index)})],
                        );
                        server.record(name, 1, json!({"outcome": null})).expect(200);
                    }
                });
            }
        });
        server.run_job("train", json!({"program": "alzheimer", "confirmed": ["tau"]}));
        let traces = |index: usize| [names[index].clone(), tau(index).to_string(), outcome(index).to_string()];
        let erased: Vec<usize> = (0..names.len()).filter(|_| random.random_bool(0.2)).collect();
        let stored = database.everything();
        assert!(traces(erased[0]).iter().all(|trace| stored.contains(trace)));

        let pseudonyms: Vec<_> = erased
            .iter()
            .map(|&index| server.delete(&format!("{PATIENTS}/{}", names[index])).expect(200)["pseudonym"].clone())
            .collect();
        let left = database.everything() + server.get("/metrics").text();
        // One pass for all traces: each is known by its first bytes.
        let sought: HashMap<_, _> = erased
            .iter()
            .flat_map(|&index| traces(index))
            .map(|trace| (trace.as_bytes()[..14].to_vec(), trace))
            .collect();
        let found: Vec<_> = left.as_bytes().windows(14).filter_map(|window| sought.get(window)).collect();
        assert_eq!(found, Vec::<&String>::new());

        server.get(&format!("{PATIENTS}/{}", names[erased[0]])).refused(404, "unknown_patient", "patient");
        let trail = server.get(&format!("/admin/audit?pseudonym={}", text(&pseudonyms[0]))).expect(200);
        assert!(
            list(&trail["items"]).len() > 6
                && list(&trail["items"]).iter().all(|event| event["patient"].is_null() && event["detail"].is_null())
        );
        assert_eq!(server.visits(&names[(0..).find(|index| !erased.contains(index)).unwrap()]).len(), 3);
    });
}

#[test]
fn logs_and_metrics_never_hold_what_callers_send() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    server.ask("zebra", json!({"context": {"tau": "zebra"}})).expect(422);
    server.ask("zebra", json!({"context": {"diagnosis": "zebra"}})).expect(201);
    server.get("/zebra?zebra").expect(404);
    send(server.request("ZEBRA", "/healthz")).expect(405);
    let metrics = server.get("/metrics");
    let counted = r#"regimen_http_requests_total{method="POST",route="/v1/programs/{program}/patients/{patient}/recommendations",status="201"} 1"#;
    assert!(metrics.text().contains(counted), "{}", metrics.text());
    assert!(!(server.log() + metrics.text()).to_lowercase().contains("zebra"));
}

#[test]
fn a_large_file_is_overwritten_at_once_and_rewritten_later() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    database.execute("CREATE TABLE ballast AS SELECT zeroblob(140000000) AS bytes");
    server.treat("zebra", &history(2));
    let erasure = server.delete(&format!("{PATIENTS}/zebra")).expect(200);
    assert_eq!(erasure["finished"], false);
    assert!(text(&erasure["unfinished"]).contains("quiet time"));
    assert!(server.get("/metrics").text().contains("regimen_erasure_unfinished 1"));
    let stored = database.everything();
    assert!(!stored.contains("zebra") && stored.contains("scrub_due"));

    drop(server);
    database.execute("DROP TABLE ballast; VACUUM");
    let server = database.serve(&[]);
    wait_for(|| server.get("/metrics").text().contains("regimen_erasure_unfinished 0").then_some(()));
}

/// Whether any file of a Postgres database holds this text, its catalogue's included.
fn is_in_postgres_files(database: &Database, trace: &str) -> bool {
    database.execute("CHECKPOINT");
    let found = database.query_postgres(&format!(
        "SELECT name FROM pg_database d, concat('base/', d.oid, '/') folder, pg_ls_dir(folder) name
        WHERE datname = current_database()
            AND position('{trace}'::bytea IN pg_read_binary_file(folder || name, 0, 1000000000, true)) > 0"
    ));
    !found.is_empty()
}

#[test]
#[ignore = "needs REGIMEN_TEST_POSTGRES"]
fn an_erased_patient_is_in_no_file_of_postgres() {
    let database = Database::postgres().expect("REGIMEN_TEST_POSTGRES is not set");
    let server = database.serve(&[]);
    let traces = ["zebra-patient", "311.2718281"];
    for patient in ["aardvark", traces[0]] {
        let tau = if patient == traces[0] { traces[1].parse().unwrap() } else { 300.0 };
        server.treat(patient, &vec![json!({"context": {"tau": tau}, "treatment": "none", "outcome": 20}); 3]);
    }
    database.execute("ANALYZE");
    assert_eq!(traces.map(|trace| is_in_postgres_files(&database, trace)), [true; 2]);
    std::thread::scope(|scope| {
        // A reader that began before the erasure can still see the patient.
        scope.spawn(|| database.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; SELECT pg_sleep(5); COMMIT"));
        let sleeper =
            "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
        wait_for(|| database.query_postgres(sleeper).pop());
        assert_eq!(server.delete(&format!("{PATIENTS}/{}", traces[0])).expect(200)["finished"], false);
    });
    wait_for(|| server.get("/metrics").text().contains("regimen_erasure_unfinished 0").then_some(()));
    assert_eq!(traces.map(|trace| is_in_postgres_files(&database, trace)), [false; 2]);
    assert_eq!(server.visits("aardvark").len(), 3);
}

#[test]
fn models_and_programs_can_be_deleted_and_stay_deleted() {
    on_each_database(|database| {
        let server = database.serve(&[]);
        let model = format!("/admin/models/{}", text(&server.ask("p", json!({})).expect(201)["model"]));
        server.delete(&model).refused(409, "model_in_use", "alzheimer");
        server.delete("/admin/programs/alzheimer").refused(409, "program_has_patients", "erase_patients");
        for path in ["/admin/programs/alzheimer?erase_patients=true", &model] {
            assert!([202, 204].contains(&server.delete(path).status));
            assert_eq!(server.delete(path).status, 404);
        }
        assert_eq!(list(&server.get("/cds-services").expect(200)["services"]).len(), 2);
        drop(server);
        let server = database.serve(&[]);
        assert_eq!([server.get("/v1/programs/alzheimer").status, server.get(&model).status], [404; 2]);
        assert_eq!(list(&server.get("/admin/audit?action=erase").json["items"]).len(), 1);
    });
}

#[test]
fn an_erasure_restarts_or_lists_the_jobs_that_may_have_read_the_patient() {
    on_each_database(|database| {
        let server = database.serve(&[]);
        for patient in 0..40 {
            server.put(&format!("{PATIENTS}/{patient}/visits"), json!(history(patient + 5)[patient..])).expect(200);
        }
        let table = database.output("sample --simulator hypertension --patients 30");
        let query = "/admin/datasets?patient=patient&treatment=treatment&outcome=systolic&goal=minimize&features=age";
        let dataset = &server.upload(query, table).expect(201)["id"];
        let on_program = server.submit(
            "train",
            json!({"program": "alzheimer", "latent": "continuous", "width": 1000, "max_epochs": 1000}),
        );
        let on_table = server.submit("train", json!({"dataset": dataset, "method": "kernel"}));
        server.job_once(&on_program, |job| number(&job["progress"]) > 0.0);
        let erasure = server.delete(&format!("{PATIENTS}/7")).expect(200);
        assert_eq!(erasure["restarted_jobs"], json!([server.get(&on_program).json["id"]]));
        assert_eq!(erasure["jobs"], json!([server.get(&on_table).json["id"]]));
        server.job_once(&on_program, |job| job["attempts"] == 2);
    });
}

#[test]
fn a_checkpoint_holds_no_patients_own_extreme() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let row = |row: usize| {
        format!("{},{},{},{}\n", row / 6, ["a", "b"][row % 2], if row < 6 { 104 } else { 40 + row / 6 }, row % 7)
    };
    let table = "id,drug,age,pain\n".to_owned() + &(0..240).map(row).collect::<String>();
    server.serve_table("pain", "patient=id&treatment=drug&outcome=pain&goal=minimize&features=age", table);
    let age = &server.get("/v1/programs/pain").expect(200)["features"][0];
    assert_eq!([number(&age["min"]), number(&age["max"])], [40.0, 105.0]);
}

#[test]
fn a_chart_that_takes_several_commits_is_erased_whole() {
    on_each_database(|database| {
        let server = database.serve(&[]);
        server.put(&format!("{PATIENTS}/long/visits"), json!(history(450))).expect(200);
        assert_eq!(server.delete(&format!("{PATIENTS}/long")).expect(200)["finished"], true);
        // Fails unless no visit is left.
        database
            .execute("CREATE TABLE none (visit BIGINT CHECK (visit < 0)); INSERT INTO none SELECT visit FROM visits");
    });
}
