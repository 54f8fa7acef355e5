use std::collections::HashMap;

use rand::RngExt;
use regimen::maths::random;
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
    server.delete(&format!("{PATIENTS}/zebra")).expect(200);
    let stored = database.everything();
    assert!(!stored.contains("zebra") && stored.contains("scrub_due"));

    drop(server);
    database.execute("DROP TABLE ballast; VACUUM");
    drop(database.serve(&[]));
    assert!(!database.everything().contains("scrub_due"));
}
