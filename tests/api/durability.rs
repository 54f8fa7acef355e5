use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rand::RngExt;
use regimen::unstable::random;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::harness::*;

/// A client that does not know whether its last request arrived, and so sends it again.
fn until_answered(client: &Client, url: &RwLock<String>, method: &str, path: &str, body: &Value) -> Value {
    wait_for(|| {
        let request = client.request(method.parse().unwrap(), format!("{}{PATIENTS}{path}", url.read().unwrap()));
        let reply = try_send(request.json(body)).ok()?;
        assert!(reply.status < 300, "{method} {path}: {}", reply.json);
        Some(reply.json)
    })
}

#[test]
fn kills_under_concurrent_writes_lose_and_double_nothing() {
    on_each_database(|database| {
        let kills = if database.url.starts_with("sqlite") { 100 } else { 10 };
        let mut server = database.serve(&[]);
        let (url, stop, recorded, client) =
            (RwLock::new(server.url.clone()), AtomicBool::new(false), AtomicUsize::new(0), server.client.clone());
        let write = |writer: usize| {
            let (mut acknowledged, call) =
                (Vec::new(), |method, path: String, body| until_answered(&client, &url, method, &path, &body));
            while !stop.load(Relaxed) {
                let patient = format!("{writer}-{}", acknowledged.len());
                call("PUT", format!("/{patient}/visits"), json!(history(3)));
                let mut answers = Vec::new();
                for visit in 4..10 {
                    answers.push(call(
                        "POST",
                        format!("/{patient}/recommendations"),
                        json!({"context": {"tau": 200 + visit}}),
                    ));
                    call("PATCH", format!("/{patient}/visits/{visit}"), json!({"treatment": "none", "outcome": visit}));
                    recorded.fetch_add(1, Relaxed);
                }
                acknowledged.push((patient, answers));
            }
            acknowledged
        };
        let (server, acknowledged): (_, Vec<_>) = std::thread::scope(|scope| {
            let (writers, random): (Vec<_>, _) =
                ((0..8).map(|writer| scope.spawn(move || write(writer))).collect(), &mut random(1, 0));
            for _ in 0..kills {
                let before = recorded.load(Relaxed);
                wait_for(|| (recorded.load(Relaxed) > before).then_some(()));
                std::thread::sleep(Duration::from_micros(random.random_range(0..10_000)));
                drop(server);
                server = database.serve(&[]);
                url.write().unwrap().clone_from(&server.url);
            }
            stop.store(true, Relaxed);
            (server, writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect())
        });
        for (patient, answers) in acknowledged {
            let visits = server.visits(&patient);
            assert_eq!(visits.len(), 9);
            for (visit, answer) in visits[3..].iter().zip(&answers) {
                assert!(visit["recommendation"] == *answer && number(&visit["outcome"]) == number(&visit["visit"]));
            }
            let trail = server.get(&format!("/admin/audit?patient={patient}")).json;
            assert_eq!(list(&trail["items"]).iter().filter(|event| event["action"] != "read").count(), 13);
            let replay = server.get(&format!(
                "/admin/programs/alzheimer/patients/{patient}/recommendations/{}",
                text(&answers[5]["id"])
            ));
            assert_eq!(replay.json["matches"], true, "the stored belief is not that of the stored visits");
        }
    });
}

#[test]
fn a_live_backup_restores_whole_into_either_database() {
    on_each_database(|source| {
        let server = source.serve(&[]);
        server.treat("p", &history(4));
        let open = server.ask("p", json!({})).expect(201);
        server.upload("/admin/datasets?treatment=a&outcome=b&goal=minimize&features=", "a,b\nx,1.5\ny,2\n").expect(201);
        let report =
            server.run_job("simulate", json!({"simulator": "alzheimer", "patients": 5, "rounds": 2}))["report"].clone();
        assert!(source.run("backup copy.db").status.success());
        assert!(!source.run("backup copy.db").status.success(), "a backup was overwritten");

        let restore = format!("restore {}/copy.db", source.folder.path().display());
        on_each_database(|target| {
            assert!(target.run(&restore).status.success());
            let restored = target.serve(&[]);
            for path in [
                &format!("{PATIENTS}/p"),
                "/v1/programs",
                "/admin/models",
                "/admin/datasets",
                "/admin/jobs",
                "/admin/audit?action=record",
                text(&report),
            ] {
                assert_eq!(restored.get(path).text(), server.get(path).text(), "{path}");
            }
            assert_eq!(restored.ask("p", json!({})).expect(200), open, "the secret or the open visit was lost");
            assert!(!target.run(&restore).status.success(), "records were overwritten");
        });
    });
    assert!(!Database::sqlite().run("backup copy.db").status.success(), "nothing passed for a backup");
}

#[test]
fn sqlites_log_is_copied_into_the_file_while_writes_go_on() {
    let database = Database::sqlite();
    let (server, names) = (database.serve(&[]), AtomicUsize::new(0));
    let megabytes = |name: &str| std::fs::metadata(database.folder.path().join(name)).unwrap().len() >> 20;
    let enter = || {
        while megabytes("regimen.db") < 150 {
            let path = format!("{PATIENTS}/{}/visits", names.fetch_add(1, Relaxed));
            server.put(&path, json!(history(2_000))).expect(200);
            assert!(megabytes("regimen.db-wal") < 120, "the log never starts again");
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(enter))));
    drop(server);
    let (server, names) = (database.serve(&[]), names.into_inner());
    let listed = server.get(&format!("{PATIENTS}?limit=1000")).expect(200);
    assert_eq!(list(&listed["items"]).len(), names);
    (0..names).step_by(20).for_each(|name| assert_eq!(server.visits(&name.to_string()).len(), 2_000));
}

#[test]
fn a_dataset_of_many_parts_comes_back_as_it_was_read() {
    let rows = (0..60_000).map(|row| format!("{},{},{}\n", row % 3, row % 101, row * 37 % 1_009));
    let (table, columns) =
        (format!("a,x,y\n{}", rows.collect::<String>()), "treatment=a&outcome=y&goal=minimize&features=x");
    let meaning = serde_html_form::from_str(columns).unwrap();
    let cohort = regimen::read_table(&table, &meaning, &Default::default(), regimen::Room::ANY).unwrap().cohort;
    assert!(cohort.to_parts().concat().len() > 2_000_000);
    assert!(cohort.to_parts().len() > 3);
    on_each_database(|database| {
        let server = database.serve(&[]);
        let dataset = server.upload(&format!("/admin/datasets?{columns}"), &*table).expect(201);
        let model = server.run_job("train", json!({"dataset": dataset["id"]}))["model"].clone();
        let model = server.get(&format!("/admin/models/{}", text(&model))).expect(200);
        assert_eq!(model["card"]["data_hash"], cohort.hash());
        server.delete(&format!("/admin/datasets/{}", text(&dataset["id"]))).expect(204);
        // Fails unless no part is left.
        database.execute(
            "CREATE TABLE none (part BIGINT CHECK (part < 0)); INSERT INTO none SELECT part FROM dataset_parts",
        );
    });
}

#[test]
#[ignore = "needs REGIMEN_TEST_POSTGRES"]
fn a_write_that_gave_up_on_a_lock_does_not_commit_later() {
    let database = Database::postgres().expect("REGIMEN_TEST_POSTGRES is not set");
    let server = database.serve(&[]);
    server.treat("p", &history(1));
    std::thread::scope(|scope| {
        scope.spawn(|| database.execute("BEGIN; LOCK TABLE visits IN SHARE MODE; SELECT pg_sleep(6); COMMIT"));
        let mut outcomes = 1..;
        let refused = wait_for(|| {
            let outcome = outcomes.next()? % 40;
            (server.record("p", 1, json!({"outcome": outcome})).status == 503).then_some(outcome)
        });
        // Queues for the same lock, behind any write that still waits.
        database.execute("BEGIN; LOCK TABLE visits; COMMIT");
        assert_ne!(number(&server.visits("p")[0]["outcome"]), f64::from(refused));
    });
}
