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
            let patient = "/v1/programs/memory/patients/Zo%C3%AB";
            let next = server.post(&format!("{patient}/recommendations"), json!({"context": {"tau": 320}})).expect(201);
            assert_eq!((&next["visit"], &next["excluded"]), (&json!(4), &json!(["memantine_20mg"])));
            let dataset = &server.get("/admin/datasets").expect(200)["items"][0]["id"];
            assert_eq!(server.run_job("train", json!({"dataset": dataset}))["visits"], 120);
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
