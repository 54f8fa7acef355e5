//! What a release wrote opens whole in every later one. `tests/fixtures/write` made the fixtures.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Database, list, number, on_each_database, text};

const RELEASES: [&str; 2] = ["0.1.0-migration-2", "0.1.0"];

fn fixture(release: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(release).join(name)
}

fn lines(release: &str, name: &str) -> Vec<Value> {
    let lines = fs::read_to_string(fixture(release, name)).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn databases(release: &str) -> impl Iterator<Item = Database> {
    let (sqlite, postgres) = (Database::sqlite(), Database::postgres());
    fs::copy(fixture(release, "regimen.sqlite"), sqlite.folder.path().join("regimen.db")).unwrap();
    postgres
        .iter()
        .for_each(|database| database.execute(&fs::read_to_string(fixture(release, "postgres.sql")).unwrap()));
    [sqlite].into_iter().chain(postgres)
}

/// A later release may add fields.
fn assert_holds(found: &Value, saved: &Value, path: &str) {
    match saved {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, saved)| assert_holds(&found[name], saved, &format!("{path}.{name}")));
        }
        Value::Array(items) => {
            assert_eq!(list(found).len(), items.len(), "{path}");
            list(found).iter().zip(items).for_each(|(found, saved)| assert_holds(found, saved, path));
        }
        Value::Number(_) => assert_eq!(number(found), number(saved), "{path}"),
        _ => assert_eq!(found, saved, "{path}"),
    }
}

#[test]
fn a_released_database_answers_as_it_did_and_care_goes_on() {
    for release in RELEASES {
        for database in databases(release) {
            let (server, saved) = (database.serve(&[]), lines(release, "answers.jsonl"));
            for line in &saved {
                assert_holds(&server.get(text(&line["path"])).expect(200), &line["answer"], text(&line["path"]));
            }
            for chart in saved.iter().filter(|line| line["answer"]["visits"].is_array()) {
                let answers =
                    list(&chart["answer"]["visits"]).iter().filter_map(|visit| visit["recommendation"]["id"].as_str());
                for id in answers {
                    let replay = format!("{}/recommendations/{id}", text(&chart["path"]).replace("/v1/", "/admin/"));
                    assert_eq!(server.get(&replay).expect(200)["matches"], true, "{release}: {replay}");
                }
            }
            let patient = "/v1/programs/memory/patients/Zo%C3%AB";
            let next = server.post(&format!("{patient}/recommendations"), json!({"context": {"tau": 320}})).expect(201);
            assert_eq!(next["visit"], 4);
            assert!(list(&next["warnings"]).iter().any(|warning| warning["code"] == "retrain"));
            assert_eq!(next["excluded"][0], "memantine_20mg");
            let dataset = &server.get("/admin/datasets").expect(200)["items"][0]["id"];
            assert_eq!(server.run_job("train", json!({"dataset": dataset}))["visits"], 120);
        }
    }
}

#[test]
fn a_database_of_0_1_0_gets_what_it_lacked() {
    for database in databases("0.1.0") {
        let server = database.serve(&[]);
        let ask = |patient: &str, body| server.post(&format!("/v1/programs/{patient}/recommendations"), body);
        assert_eq!(
            ask("memory/patients/Zo%C3%AB", json!({})).json["excluded"],
            json!(["memantine_20mg", "combination"])
        );
        ask("curved/patients/dated", json!({})).refused(409, "similar_patient", "Dated");

        server.patch("/v1/programs/curved/patients/Dated/visits/2", json!({"treatment": null})).expect(200);
        assert_eq!(ask("curved/patients/Dated", json!({})).json["excluded"], json!(["Augmentin"]));

        let history = json!([{"context": {"level": 1}, "treatment": "Augmentin", "outcome": 8}, {"treatment": "other_drug", "outcome": 5}]);
        let afresh = ask("curved", json!({"history": history, "context": {"level": 0.2}})).expect(200);
        assert_eq!(
            ask("curved/patients/Undated", json!({"context": {"level": 0.2}})).expect(201)["options"],
            afresh["options"]
        );
        assert!(server.get("/v1/programs/curved/patients/Dated").json["visits"][0]["undated"].is_null());
    }
}

#[test]
fn a_backup_and_a_restore_leave_their_source_as_it_is() {
    for release in RELEASES {
        for source in databases(release) {
            source.output("backup copy.db");
            source.execute("CREATE TABLE unmigrated (version BIGINT CHECK (version <= 4)); INSERT INTO unmigrated SELECT version FROM _sqlx_migrations");
            let own_file = source.folder.path().join("regimen.db");
            for backup in [source.folder.path().join("copy.db"), own_file].iter().filter(|file| file.exists()) {
                let before = (fs::read(backup).unwrap(), source.file_names());
                on_each_database(|target| {
                    target.output(&format!("restore {}", backup.display()));
                    let chart = &lines(release, "answers.jsonl")[1];
                    assert_holds(&target.serve(&[]).get(text(&chart["path"])).expect(200), &chart["answer"], "chart");
                });
                assert!(before == (fs::read(backup).unwrap(), source.file_names()), "{} was changed", backup.display());
            }
        }
    }
}

#[test]
fn a_released_checkpoint_earns_what_it_did() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    for release in RELEASES {
        for saved in lines(release, "regrets.jsonl") {
            let checkpoint = fs::read(fixture(release, text(&saved["checkpoint"]))).unwrap();
            let model = &server.upload("/admin/models", checkpoint).expect(201)["id"];
            assert_eq!(
                server.get(&format!("/admin/models/{}", text(model))).json["card"]["warnings"][0]["code"],
                "retrain"
            );
            let simulation = json!({"model": model, "simulator": saved["simulator"], "patients": 20, "rounds": 4,
                "selection": "greedy", "min_support": 0, "baselines": []});
            let regret =
                number(&server.run_job("simulate", simulation)["policies"][0]["cumulative_regret"][3]["value"]);
            assert!((regret - number(&saved["regret"])).abs() < 1e-6, "{saved}: {regret}");
        }
    }
}

#[test]
fn a_newer_releases_database_is_refused_by_name() {
    on_each_database(|database| {
        drop(database.serve(&[]));
        database.execute("UPDATE _sqlx_migrations SET version = 999 WHERE version = 1");
        let refusal = database.run("serve --listen 127.0.0.1:0");
        assert!(String::from_utf8_lossy(&refusal.stderr).contains("migration 999, so a newer release wrote it"));
    });
}
