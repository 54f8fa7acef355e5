use serde_json::json;

use crate::harness::*;

#[test]
fn an_answer_has_what_the_contract_promises() {
    on_each_server(|server| {
        let mut context = server.get("/v1/programs/alzheimer").expect(200)["example_context"].clone();
        context["fdg"] = json!(null);
        context["diagnosis"] = json!("unheard of");
        let answer = server.ask("p", json!({"context": context, "exclude": ["memantine_20mg"]})).expect(201);
        assert_eq!(
            (&answer["visit"], &answer["synthetic"], &answer["excluded"]),
            (&json!(1), &json!(true), &json!(["memantine_20mg"]))
        );
        let warnings = json!([{"code": "missing_feature", "feature": "fdg"}, {"code": "unknown_category", "feature": "diagnosis"}]);
        assert_eq!(answer["warnings"], warnings);

        let options = list(&answer["options"]);
        assert_eq!(options.len(), 7);
        assert!(options.is_sorted_by_key(|option| number(&option["expected_outcome"])));
        for field in ["probability", "probability_best"] {
            assert!((options.iter().map(|option| number(&option[field])).sum::<f64>() - 1.0).abs() < 1e-9);
        }
        for option in options {
            let [low, high] = [0, 1].map(|end| number(&option["interval"][end]));
            assert!((low..high).contains(&number(&option["expected_outcome"])) && number(&option["support"]) > 1_000.0);
        }
        assert_eq!(answer["probability"], option(&answer, text(&answer["treatment"]))["probability"]);
        assert_eq!(answer["exploratory"], answer["treatment"] != options[0]["treatment"]);
        assert_eq!(server.visits("p")[0]["recommendation"], answer);
    });
}

#[test]
fn asking_again_gets_the_stored_answer_until_something_changes() {
    on_each_server(|server| {
        let first = server.ask("p", json!({"context": {"tau": 300}})).expect(201);
        assert_eq!(server.ask("p", json!({"context": {"tau": 300.0, "fdg": null}, "visit": 1})).expect(200), first);
        let revised = server.ask("p", json!({"context": {"tau": 301}})).expect(201);
        assert!(revised["visit"] == 1 && revised["id"] != first["id"]);
        server.ask("p", json!({"context": {"tau": 301}, "exclude": ["none"]})).expect(201);
        assert_eq!(server.ask("p", json!({"context": {"tau": 302}})).expect(201)["excluded"], json!(["none"]));
        server.record("p", 1, json!({"treatment": "none"})).expect(200);
        server.ask("p", json!({"visit": 1})).refused(409, "visit_mismatch", "visit 2");
        assert_eq!(server.ask("p", json!({})).expect(201)["excluded"], json!([]));
        server.record("p", 1, json!({"outcome": 20})).expect(200);
        assert_eq!(server.ask("p", json!({})).expect(201)["visit"], 2);
    });
}

#[test]
fn bad_input_names_its_cause_and_changes_nothing() {
    on_each_server(|server| {
        let everything = &server.get("/v1/programs/alzheimer").expect(200)["treatments"];
        for (body, code, culprit) in [
            (json!({"context": {"taux": 1}}), "unknown_feature", "taux"),
            (json!({"context": {"tau": "310"}}), "wrong_type", "context.tau"),
            (json!({"context": {"diagnosis": 2}}), "wrong_type", "context.diagnosis"),
            (json!({"context": {"diagnosis": "a\u{0}b"}}), "invalid_name", "context.diagnosis"),
            (json!({"context": {"latest_adas13": 240}}), "far_value", "latest_adas13"),
            (json!({"context": {"tau": 1e300}, "confirmed": ["tau"]}), "out_of_range", "context.tau"),
            (json!({"exclude": ["aspirin"]}), "unknown_treatment", "aspirin"),
            (json!({"exclude": everything}), "nothing_allowed", "exclude"),
            (json!({"exclude": "none"}), "invalid_field", "exclude"),
            (json!({"contxet": {}}), "invalid_field", "contxet"),
            (json!([]), "invalid_field", "object"),
        ] {
            server.ask("p", body).refused(422, code, culprit);
        }
        server.upload(&format!("{PATIENTS}/p/recommendations"), "{\"context\": ").refused(
            400,
            "malformed_json",
            "column 12",
        );
        server.post("/v1/programs/flu/patients/p/recommendations", json!({})).refused(404, "unknown_program", "flu");
        server.ask("a%00b", json!({})).refused(422, "invalid_name", "patient");
        server.get(&format!("{PATIENTS}/p/recommendations")).refused(405, "wrong_method", "Allow");
        server.get(&format!("{PATIENTS}/p")).refused(404, "unknown_patient", "p");
        server
            .ask("p", json!({"context": {"tau": 1e15, "latest_adas13": 240}, "confirmed": ["tau", "latest_adas13"]}))
            .expect(201);
    });
}

#[test]
fn twenty_simultaneous_requests_leave_one_open_visit() {
    on_each_server(|server| {
        let at_once = |patient: &str, tau: fn(usize) -> usize| -> Vec<Reply> {
            std::thread::scope(|scope| {
                let threads: Vec<_> = (0..20)
                    .map(|i| scope.spawn(move || server.ask(patient, json!({"context": {"tau": tau(i)}}))))
                    .collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).collect()
            })
        };
        let same = at_once("same", |_| 300);
        assert_eq!(same.iter().filter(|reply| reply.status == 201).count(), 1);
        assert!(same.iter().all(|reply| reply.json == same[0].json));
        assert!(at_once("different", |i| 300 + i).iter().all(|reply| reply.status == 201 && reply.json["visit"] == 1));
        assert_eq!((server.visits("same").len(), server.visits("different").len()), (1, 1));
    });
}

#[test]
fn recommendations_follow_their_stated_probability() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let model = &server.get("/v1/programs/alzheimer").expect(200)["model"];
    server.put("/admin/programs/alzheimer", json!({"model": model, "draws": 1})).expect(200);
    let answers: Vec<_> = (0..1_500).map(|patient| server.ask(&patient.to_string(), json!({})).expect(201)).collect();
    assert!(number(&answers[0]["options"][0]["probability"]) < 0.8);
    for option in list(&answers[0]["options"]) {
        let (stated, count) = (
            number(&option["probability"]),
            answers.iter().filter(|answer| answer["treatment"] == option["treatment"]).count(),
        );
        // The draws are keyed by a fresh secret, so the bound is five standard errors.
        assert!(
            (count as f64 / 1_500.0 - stated).abs()
                <= 5.0 * (stated * (1.0 - stated) / 1_500.0).sqrt() + stated.min(0.002),
            "{option}: {count}"
        );
    }
}

#[test]
fn a_stored_belief_equals_one_rebuilt_from_the_visits() {
    on_each_server(|server| {
        for program in ["alzheimer", "alzheimer-thesis"] {
            let (patient, visits) = (format!("/v1/programs/{program}/patients/p"), history(12));
            for (earlier, visit) in visits.iter().enumerate() {
                let stored = server
                    .post(&format!("{patient}/recommendations"), json!({"context": visit["context"]}))
                    .expect(201);
                let question = json!({"history": visits[..earlier], "context": visit["context"]});
                assert_eq!(
                    stored["options"],
                    server.post(&format!("/v1/programs/{program}/recommendations"), question).expect(200)["options"]
                );
                let facts = json!({"treatment": visit["treatment"], "outcome": visit["outcome"]});
                send(server.request("PATCH", &format!("{patient}/visits/{}", earlier + 1)).json(&facts)).expect(200);
            }
        }
    });
}

#[test]
fn standing_exclusions_cover_ingredients_at_every_visit() {
    on_each_server(|server| {
        let path = format!("{PATIENTS}/p/exclusions");
        server.put(&path, json!(["donepezl"])).refused(422, "unknown_treatment", "donepezl");
        server.put(&path, json!({"exclusions": ["Donepezil"]})).expect(200);
        server.treat("p", &history(2));
        let answer = server.ask("p", json!({"exclude": ["none"]})).expect(201);
        assert_eq!(answer["excluded"], json!(["none", "donepezil_5mg", "donepezil_10mg", "combination"]));
        assert_eq!(list(&answer["options"]).len(), 4);
        server.put(&path, json!({"exclusions": [], "lift": ["donepezil"]})).expect(200);
        assert_eq!(server.ask("p", json!({"exclude": ["none"]})).expect(201)["excluded"], json!(["none"]));
    });
}

#[test]
fn an_unfamiliar_value_or_gap_is_answered_with_a_warning() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let row = |row: usize| {
        format!("{},{},{},{},{}\n", row / 2, row % 2 * (10 + row % 50), ["a", "b"][row / 3 % 2], 40 + row % 41, row % 7)
    };
    let columns = "patient=id&time=day&time_unit=days&treatment=drug&outcome=pain&goal=minimize&features=age";
    server.serve_table("pain", columns, "id,day,drug,age,pain\n".to_owned() + &(0..200).map(row).collect::<String>());
    let codes = |age, at| {
        let history = json!([{"at": "2027-01-01T00:00:00Z", "treatment": "a", "outcome": 3}]);
        let question = json!({"history": history, "context": {"age": age}, "at": at});
        let answer = server.post("/v1/programs/pain/recommendations", question).expect(200);
        list(&answer["warnings"]).iter().map(|warning| text(&warning["code"]).to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(codes(85, "2027-02-01T00:00:00Z"), "");
    assert_eq!(codes(7, "2072-02-01T00:00:00Z"), "outside_training unusual_gap");
    assert_eq!(codes(70, "2026-02-01T00:00:00Z"), "unusual_gap");
}
