use serde_json::{Value, json};

use crate::harness::*;

fn next_options(server: &Server, patient: &str) -> Value {
    server.ask(patient, json!({"context": {"tau": 250}})).json["options"].clone()
}

#[test]
fn a_corrected_or_voided_history_gives_the_answers_of_a_right_one() {
    on_each_server(|server| {
        let (right, mut wrong) = (history(6), history(6));
        wrong[0]["outcome"] = json!(41);
        wrong[1]["context"] = json!({"tau": 5, "av45": 1.2, "age": 90});
        wrong.insert(2, history(9).remove(8));
        server.put(&format!("{PATIENTS}/right/visits"), json!({"visits": right})).expect(200);
        server.treat("wrong", &wrong);
        assert_ne!(next_options(server, "wrong"), next_options(server, "right"));

        server.record("wrong", 1, json!({"outcome": right[0]["outcome"]})).expect(200);
        server.record("wrong", 2, json!({"context": {"tau": right[1]["context"]["tau"], "age": null}})).expect(200);
        server.delete(&format!("{PATIENTS}/wrong/visits/3")).expect(204);
        server.delete(&format!("{PATIENTS}/wrong/visits/3")).refused(404, "unknown_visit", "3");
        assert_eq!(next_options(server, "wrong"), next_options(server, "right"));

        let corrections = server.get("/admin/audit?patient=wrong&action=correct").expect(200);
        assert_eq!(corrections["items"][1]["detail"]["before"]["outcome"], 41.0);
    });
}

#[test]
fn a_missing_outcome_is_not_a_zero_and_may_come_late() {
    on_each_server(|server| {
        for (patient, outcome) in [("missing", json!(null)), ("zero", json!(0)), ("late", json!(null))] {
            let mut visits = history(4);
            visits[1]["outcome"] = outcome;
            server.treat(patient, &visits);
        }
        assert_eq!(server.visits("missing")[1]["outcome"], json!(null));
        assert_ne!(next_options(server, "missing"), next_options(server, "zero"));
        server.record("late", 2, json!({"outcome": 0})).expect(200);
        assert_eq!(next_options(server, "late"), next_options(server, "zero"));
    });
}

#[test]
fn a_bad_record_changes_nothing() {
    on_each_server(|server| {
        server.treat("p", &history(1));
        server.ask("p", json!({})).expect(201);
        let before = server.visits("p");
        server.record("p", 2, json!({"treatment": "aspirin"})).refused(422, "unknown_treatment", "other");
        server.record("p", 2, json!({"outcome": 20})).refused(422, "missing_treatment", "treatment");
        server.record("p", 1, json!({"treatment": null, "outcome": null})).refused(422, "missing_treatment", "void");
        server.record("p", 1, json!({"outcome": "better"})).refused(422, "wrong_type", "outcome");
        server.record("p", 1, json!({"outcome": 240})).refused(422, "far_value", "confirmed");
        server.record("p", 1, json!({"at": "yesterday"})).refused(422, "invalid_field", "at");
        server.record("p", 3, json!({})).refused(404, "unknown_visit", "3");
        let path = format!("{PATIENTS}/p/visits");
        server.put(&path, json!([{"treatment": "none"}, {"treatment": "tea"}])).refused(
            422,
            "unknown_treatment",
            "visits[1]",
        );
        server.put(&path, json!(history(3))).refused(409, "history_exists", "If-Match");
        assert_eq!(server.visits("p"), before);
    });
}

#[test]
fn writes_honour_if_match() {
    on_each_server(|server| {
        let (patient, first) = (format!("{PATIENTS}/p"), server.ask("p", json!({})));
        let write = |method, path: &str, tag: &str, body: Value| {
            send(server.request(method, &format!("{patient}{path}")).header("if-match", tag).json(&body))
        };
        let second = write("PATCH", "/visits/1", first.header("etag"), json!({"treatment": "none"}));
        assert_eq!((second.status, second.header("etag")), (200, server.get(&patient).header("etag")));
        for (method, path, body) in [
            ("PATCH", "/visits/1", json!({"outcome": 3})),
            ("DELETE", "/visits/1", json!({})),
            ("PUT", "/visits", json!([])),
            ("PUT", "/exclusions", json!([])),
            ("POST", "/recommendations", json!({})),
            ("DELETE", "", json!({})),
        ] {
            write(method, path, first.header("etag"), body).refused(412, "stale_version", "If-Match");
        }
        write("PUT", "/visits", second.header("etag"), json!(history(3))).expect(200);
        assert_eq!(server.visits("p").len(), 3);
    });
}

#[test]
fn a_long_history_is_entered_once_however_often_it_is_sent() {
    on_each_server(|server| {
        let [first, second] = [(); 2].map(|()| server.put(&format!("{PATIENTS}/p/visits"), json!(history(1_000))));
        assert_eq!((first.status, first.header("etag"), &first.json), (200, second.header("etag"), &second.json));
        assert_eq!(server.ask("p", json!({})).expect(201)["visit"], 1_001);
        server.record("p", 7, json!({"outcome": 30})).expect(200);
        server.put(&format!("{PATIENTS}/p/visits"), json!(history(1_000))).refused(409, "history_exists", "If-Match");
    });
}

#[test]
fn any_past_recommendation_can_be_computed_again() {
    on_each_server(|server| {
        server.treat("p", &history(5));
        let answers: Vec<Value> = server.visits("p").iter().map(|visit| visit["recommendation"].clone()).collect();
        server.record("p", 1, json!({"outcome": 33, "context": {"tau": 1}})).expect(200);
        server.delete(&format!("{PATIENTS}/p/visits/2")).expect(204);
        server.put(&format!("{PATIENTS}/p/exclusions"), json!(["galantamine"])).expect(200);
        server
            .put("/admin/programs/alzheimer", json!({"model": server.small_model("alzheimer"), "selection": "greedy"}))
            .expect(200);
        for answer in answers {
            let replay = server
                .get(&format!("/admin/programs/alzheimer/patients/p/recommendations/{}", text(&answer["id"])))
                .expect(200);
            assert_eq!(replay, json!({"matches": true, "stored": answer, "recomputed": answer}));
        }
    });
}

#[test]
fn lists_come_in_pages() {
    on_each_server(|server| {
        let names = ["B", "a", "c", "d", "é"];
        names.iter().for_each(|name| drop(server.ask(name, json!({})).expect(201)));
        let (mut after, mut seen) = (json!(""), Vec::new());
        while let Some(cursor) = after.as_str() {
            let page = server.get(&format!("{PATIENTS}?limit=2&after={cursor}")).expect(200);
            seen.extend(list(&page["items"]).iter().map(|item| item["patient"].clone()));
            after = page["next"].clone();
        }
        assert_eq!(json!(seen), json!(names));
        for path in ["/v1/programs", "/admin/models", "/admin/audit"] {
            let first = server.get(&format!("{path}?limit=1")).expect(200);
            let second = server.get(&format!("{path}?limit=1&after={}", text(&first["next"]))).expect(200);
            assert!(list(&second["items"]).len() == 1 && second["items"] != first["items"]);
        }
    });
}
