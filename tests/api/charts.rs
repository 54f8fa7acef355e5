//! A chart stays as it was left: dates, voids and retries.

use serde_json::{Value, json};

use crate::harness::*;
use crate::ward::{self, CHARTS};

fn numbers(chart: &Value) -> Vec<f64> {
    list(&chart["visits"]).iter().map(|visit| number(&visit["visit"])).collect()
}

#[test]
fn a_history_without_dates_has_unknown_gaps_wherever_it_is_sent() {
    on_each_server(|server| {
        ward::open(server);
        let chart = format!("{CHARTS}/p");
        let mut history =
            json!([{"treatment": "doxycycline", "outcome": 14}, {"treatment": "doxycycline", "outcome": 12}]);
        let afresh = |history: &Value| {
            server.post("/v1/programs/ward/recommendations", json!({"history": history})).json["options"].clone()
        };
        let stored = || ward::ask(server, "p", json!({})).json["options"].clone();
        let mut read = server.put(&format!("{chart}/visits"), history.clone()).expect(200)["visits"].clone();
        assert_eq!(stored(), afresh(&history));
        assert_eq!(afresh(&read), afresh(&history));

        // As a client that knows nothing of the flag would send it back.
        read.as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|visit| drop(visit.as_object_mut().unwrap().remove("undated")));
        for visits in [&mut read, &mut history] {
            visits[0]["outcome"] = json!(9);
        }
        server.replace_history(&chart, read).expect(200);
        assert_eq!(stored(), afresh(&history));

        let dated = server.patch(&format!("{chart}/visits/2"), json!({"at": jiff::Timestamp::now()})).expect(200);
        assert!(dated["undated"].is_null());
        assert_ne!(stored(), afresh(&history));
    });
}

#[test]
fn an_answer_after_a_void_or_an_undo_replays() {
    on_each_server(|server| {
        ward::open(server);
        let visit = |year| json!({"at": format!("{year}-01-01T00:00:00Z"), "treatment": "rest", "outcome": 3});
        for (patient, method, body) in
            [("voided", "DELETE", json!({})), ("undone", "PATCH", json!({"treatment": null, "outcome": null}))]
        {
            server
                .put(&format!("{CHARTS}/{patient}/visits"), json!([visit(2001), visit(2002), visit(2003)]))
                .expect(200);
            assert!(send(server.request(method, &format!("{CHARTS}/{patient}/visits/3")).json(&body)).status < 300);
            let answer = ward::ask(server, patient, json!({"context": {"crp": 5}})).expect(201);
            assert_eq!(answer["warnings"][0]["code"], "unusual_gap");
            ward::assert_replays(server, patient, &answer);
        }
    });
}

#[test]
fn a_retry_revives_nothing_and_voids_no_other_visit() {
    on_each_server(|server| {
        let chart = format!("{PATIENTS}/p");
        let enter = || server.put(&format!("{chart}/visits"), json!(history(3)));
        enter().expect(200);
        let open = server.ask("p", json!({})).expect(201);
        assert_eq!(numbers(&enter().expect(200)), [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(server.ask("p", json!({})).expect(200), open);

        server.delete(&format!("{chart}/visits/2")).expect(204);
        enter().refused(409, "history_exists", "voided");
        assert_eq!(numbers(&server.replace_history(&chart, json!(history(4))).expect(200)), [1.0, 3.0, 4.0, 5.0]);
        server.delete(&format!("{chart}/visits/2")).refused(404, "unknown_visit", "2");
    });
}

#[test]
fn a_retried_question_opens_no_second_visit() {
    on_each_server(|server| {
        let keyed = |key: &str| {
            send(
                server
                    .request("POST", &format!("{PATIENTS}/keyed/recommendations"))
                    .header("idempotency-key", key)
                    .body("{}"),
            )
        };
        let first = keyed("a").expect(201);
        assert_eq!(keyed("a").expect(200), first);
        server.record("keyed", 1, json!({"treatment": "none"})).expect(200);
        keyed("a").refused(409, "visit_mismatch", "visit 1");
        assert_eq!(keyed("b").expect(201)["visit"], 2);
        keyed("a").refused(409, "visit_mismatch", "visit 1");

        let mut dated = json!({"at": "2026-05-01T00:00:00Z", "context": {"tau": 300}});
        server.ask("dated", dated.clone()).expect(201);
        server.record("dated", 1, json!({"treatment": "none"})).expect(200);
        server.ask("dated", dated.clone()).refused(409, "visit_mismatch", "visit 1");
        dated["visit"] = json!(2);
        server.ask("dated", dated).expect(201);
    });
}

#[test]
fn a_far_date_needs_confirming_and_one_well_ahead_gets_a_warning() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    server.treat("p", &history(1));
    for at in ["1926-03-01T00:00:00Z", "2207-03-01T00:00:00Z"] {
        server.ask("p", json!({"at": at})).refused(422, "far_value", &at[..4]);
        server.record("p", 1, json!({"at": at})).refused(422, "far_value", "confirmed");
        server.put(&format!("{PATIENTS}/q/visits"), json!([{"at": at}])).refused(422, "far_value", "visits[0]");
        server.post("/v1/programs/alzheimer/recommendations", json!({"at": at})).refused(422, "far_value", "at");
        server.record("p", 1, json!({"at": at, "confirmed": ["at"]})).expect(200);
    }
    let ahead = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * 800);
    let answer = server.ask("r", json!({"at": ahead})).expect(201);
    assert!(list(&answer["warnings"]).iter().any(|warning| warning["code"] == "unusual_date"));
}

#[test]
fn a_page_of_large_items_ends_early_and_the_next_goes_on() {
    on_each_server(|server| {
        let visits = |tau: usize| {
            json!(vec![json!({"context": {"tau": tau, "diagnosis": "x".repeat(200)}, "treatment": "none"}); 9_000])
        };
        (300..307).for_each(|tau| drop(server.put(&format!("{PATIENTS}/p/visits"), visits(tau)).expect(200)));
        let first = server.get("/admin/audit?action=enter_history").expect(200);
        let second =
            server.get(&format!("/admin/audit?action=enter_history&after={}", text(&first["next"]))).expect(200);
        assert_eq!([list(&first["items"]).len(), list(&second["items"]).len()], [4, 3]);
        assert_eq!(server.visits("p").len(), 9_000);
    });
}
