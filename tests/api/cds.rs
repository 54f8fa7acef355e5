//! CDS Hooks. `tests/operations/test_cds.py` signs in with JWTs, and validates the cards' resources.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::*;

const TAU: &str = "http://loinc.org|30160-6";
const ADAS: &str = "urn:regimen:demonstration|adas13";

fn concept(code: &str) -> Value {
    let (system, code) = code.split_once('|').unwrap();
    json!({"coding": [{"system": system, "code": code}]})
}

fn days_ago(days: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * days)).to_string()
}

fn result(code: &str, value: f64, unit: &str, days: i64) -> Value {
    json!({
        "resourceType": "Observation", "status": "final", "subject": {"reference": "Patient/p"}, "code": concept(code),
        "effectiveDateTime": days_ago(days), "valueQuantity": {"value": value, "code": unit},
    })
}

fn order(medication: &str, days: i64) -> Value {
    json!({
        "resourceType": "MedicationRequest", "status": "active", "intent": "order", "subject": {"reference": "Patient/p"},
        "medicationCodeableConcept": concept(&format!("urn:regimen:demonstration|{medication}")), "authoredOn": days_ago(days),
    })
}

fn with(mut resource: Value, member: &str, value: Value) -> Value {
    resource[member] = value;
    resource
}

fn hook(resources: &[Value]) -> Value {
    let bundle = |kind: &str| {
        let own = resources.iter().filter(|resource| resource["resourceType"] == kind);
        let entries: Vec<_> = own.map(|resource| json!({"resource": resource})).collect();
        (!entries.is_empty()).then(|| json!({"resourceType": "Bundle", "type": "searchset", "entry": entries}))
    };
    let patient =
        json!({"resourceType": "Patient", "id": "p", "gender": "female", "birthDate": days_ago(74 * 366)[..10]});
    json!({
        "hook": "patient-view", "hookInstance": "d1577c69-0000-44ad-ba6d-3e05e953b2ea", "context": {"userId": "Practitioner/1", "patientId": "p"},
        "prefetch": {"patient": patient, "observations": bundle("Observation"), "medications": bundle("MedicationRequest"), "allergies": bundle("AllergyIntolerance")},
    })
}

#[test]
fn a_side_effect_in_the_record_joins_its_visit() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let burden = "urn:regimen:demonstration|side_effects";
    let source = json!({"measure": {"codes": [burden], "units": {"1": 1}}, "after_days": 7});
    let map = |name: &str| server.put("/admin/programs/depression/mapping", json!({"secondary": {name: source}}));
    map("rash").refused(422, "unknown_outcome", "rash");
    map("side_effects").expect(200);
    let patient = "/v1/programs/depression/patients/p";
    server.put(&format!("{patient}/visits"), json!([{"at": days_ago(30), "treatment": "sertraline"}])).expect(200);
    let results = [result(burden, 5.0, "1", 28), result(burden, 12.0, "1", 2)];
    let cards = server.post("/cds-services/depression", hook(&results)).expect(200);
    assert!(text(&cards["cards"][0]["detail"]).contains("at a weight of 1"), "{cards}");
    assert_eq!(server.get(patient).json["visits"][0]["outcomes"], json!({"side_effects": 12.0}));
}

fn assert_nothing_is_empty(value: &Value) {
    assert!(![json!(null), json!(""), json!([]), json!({})].contains(value));
    value.as_array().into_iter().flatten().for_each(assert_nothing_is_empty);
    value.as_object().into_iter().flat_map(|members| members.values()).for_each(assert_nothing_is_empty);
}

fn view(server: &Server, resources: &[Value]) -> Value {
    let card = server.post("/cds-services/alzheimer", hook(resources)).expect(200)["cards"][0].clone();
    assert_nothing_is_empty(&card);
    assert!(text(&card["summary"]).len() < 140);
    card
}

#[test]
fn viewing_a_chart_again_adds_nothing_and_feedback_records_no_treatment() {
    on_each_database(|database| {
        let (server, resources) = (&database.serve(&[]), [result(TAU, 310.0, "pg/mL", 2)]);
        let cards: Vec<Value> = std::thread::scope(|scope| {
            let views = [(); 6].map(|()| scope.spawn(|| view(server, &resources)));
            views.map(|view| view.join().unwrap()).into()
        });
        let (card, visits) = (&cards[0], server.visits("p"));
        assert!(cards.iter().all(|other| other == card) && visits.len() == 1);
        assert_eq!(visits[0]["context"], json!({"age": 74, "sex": "female", "tau": 310.0}));
        assert_eq!(card["uuid"], visits[0]["recommendation"]["id"]);
        assert_eq!(card["links"][0]["url"], format!("{}/#/programs/alzheimer/patients/p", server.url));

        let accepted = json!({"card": card["uuid"], "outcome": "accepted", "acceptedSuggestions": [{"id": card["suggestions"][0]["uuid"]}], "outcomeTimestamp": "2027-01-02T10:00:00Z"});
        let overridden = json!({"card": card["uuid"], "outcome": "overridden", "overrideReason": {"userComment": "a rare remark"}, "outcomeTimestamp": "2027-01-02T11:00:00Z"});
        let tell = |program: &str| {
            server.post(&format!("/cds-services/{program}/feedback"), json!({"feedback": [overridden, accepted]}))
        };
        assert_eq!([tell("alzheimer").status, tell("alzheimer").status], [200; 2]);
        tell("hiv").refused(422, "unknown_card", text(&card["uuid"]));
        let visit = &server.visits("p")[0];
        assert!(visit["treatment"].is_null() && visit["feedback"] == json!([accepted, overridden]), "{visit}");
        server.delete(&format!("{PATIENTS}/p")).expect(200);
        assert!(!database.everything().contains("a rare remark"));
    });
}

#[test]
fn an_untrustworthy_result_never_becomes_a_value() {
    let database = Database::sqlite();
    let (server, sound) = (database.serve(&[]), result(TAU, 310.0, "pg/mL", 1));
    let tau = |resources: &[Value]| {
        view(&server, resources);
        server.visits("p")[0]["context"]["tau"].clone()
    };
    for unsound in [
        result(TAU, 310.0, "ng/mL", 1),
        result(TAU, 31_000.0, "pg/mL", 1),
        result(TAU, 310.0, "pg/mL", -30),
        result("http://other.example|30160-6", 310.0, "pg/mL", 1),
        with(sound.clone(), "valueQuantity", json!({"value": 310})),
        with(sound.clone(), "status", json!("entered-in-error")),
        with(sound.clone(), "status", json!("preliminary")),
        with(sound.clone(), "focus", json!([{"reference": "RelatedPerson/1"}])),
        with(sound.clone(), "valueQuantity", json!({"value": 80, "comparator": "<", "code": "pg/mL"})),
        with(sound.clone(), "subject", json!({"reference": "Patient/p2"})),
        with(sound.clone(), "subject", json!({"reference": "https://elsewhere.example/Patient/p"})),
        with(sound.clone(), "subject", json!({"display": "p"})),
        with(sound.clone(), "modifierExtension", json!([{"url": "https://ward.example/not-really"}])),
    ] {
        assert_eq!(tau(&[result(TAU, 200.0, "ng/L", 9), sound.clone(), result(TAU, 250.0, "pg/mL", 5)]), 310.0);
        assert_eq!(tau(std::slice::from_ref(&unsound)), Value::Null, "{unsound}");
    }
    assert_eq!(tau(&[result(TAU, 200.0, "pg/mL", 9), with(sound, "valueQuantity", Value::Null)]), Value::Null);
    let card = view(&server, &[result(TAU, 310.0, "ng/mL", 1)]);
    assert!(card["indicator"] == "warning" && text(&card["detail"]).contains("ng\\/mL"));
    let mut mixed_up = hook(&[]);
    mixed_up["prefetch"]["patient"]["id"] = json!("p2");
    server.post("/cds-services/alzheimer", mixed_up).expect(200);
    assert_eq!(server.visits("p")[0]["context"], json!({}));
}

#[test]
fn a_view_keeps_what_a_clinician_entered() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    server.ask("p", json!({"context": {"tau": 400, "av45": 1.4}, "exclude": ["none"]})).expect(201);
    view(&server, &[result(TAU, 310.0, "pg/mL", 3)]);
    let visit = &server.visits("p")[0];
    assert_eq!(visit["context"], json!({"age": 74, "sex": "female", "tau": 400, "av45": 1.4}));
    assert_eq!(visit["recommendation"]["excluded"], json!(["none"]));
}

#[test]
fn an_allergy_rules_out_all_that_holds_it() {
    let allergy = |code: Value| json!({"resourceType": "AllergyIntolerance", "patient": {"reference": "Patient/p"}, "code": code});
    let (coded, of_donepezil) = (
        allergy(concept("http://www.whocc.no/atc|N06DA02")),
        json!(["donepezil_5mg", "donepezil_10mg", "combination"]),
    );
    let database = Database::sqlite();
    let server = database.serve(&[]);
    for (resource, excluded) in [
        (coded.clone(), &of_donepezil),
        (allergy(json!({"text": "A rash from Donepezil."})), &of_donepezil),
        (with(coded.clone(), "patient", json!({"reference": "urn:uuid:1"})), &of_donepezil),
        (allergy(concept("urn:regimen:demonstration|donepezil_5mg")), &of_donepezil),
        (with(coded.clone(), "verificationStatus", concept("status|refuted")), &json!([])),
        (with(coded.clone(), "patient", json!({"reference": "Patient/p2"})), &json!([])),
    ] {
        view(&server, std::slice::from_ref(&resource));
        assert_eq!(server.visits("p")[0]["recommendation"]["excluded"], *excluded, "{resource}");
        server.delete(&format!("{PATIENTS}/p")).expect(200);
    }
    let card = view(&server, &[allergy(json!({"text": "<img src=x> [nuts](x)"}))]);
    assert!(card["indicator"] == "warning" && text(&card["detail"]).contains(r"&lt;img src\=x&gt; \[nuts\]\(x\)"));
}

#[test]
fn an_order_and_a_later_result_close_the_visit_once() {
    on_each_server(|server| {
        let mut resources = vec![result(ADAS, 24.0, "{score}", 101)];
        view(server, &resources);
        server.record("p", 1, json!({"at": days_ago(100)})).expect(200);
        resources.extend([order("donepezil_10mg", 99), order("memantine_20mg", 99), result(ADAS, 23.0, "{score}", 95)]);
        resources.push(with(order("galantamine_24mg", 99), "status", json!("draft")));
        assert!(text(&view(server, &resources)["summary"]).ends_with("Awaiting the outcome of combination"));
        resources.extend([
            order("donepezil_10mg", 20),
            result(ADAS, 19.0, "{score}", 40),
            result(ADAS, 21.0, "{score}", 1),
        ]);
        assert_eq!(view(server, &resources), view(server, &resources));
        let [first, second] = &server.visits("p")[..] else { panic!("two visits were expected") };
        assert!(
            first["treatment"] == "combination"
                && first["outcome"] == 19.0
                && first["context"]["latest_adas13"] == 24.0
        );
        assert!(second["treatment"].is_null() && second["context"]["latest_adas13"] == 21.0);
    });
}

#[test]
fn orders_that_leave_a_doubt_record_nothing() {
    let database = Database::sqlite();
    let (server, memantine) = (database.serve(&[]), order("memantine_20mg", 99));
    view(&server, &[]);
    server.record("p", 1, json!({"at": days_ago(100)})).expect(200);
    let ended = json!([{"timing": {"repeat": {"boundsPeriod": {"end": days_ago(900)}}}}]);
    for orders in [
        vec![order("donepezil_10mg", 99), with(memantine.clone(), "status", json!("stopped"))],
        vec![
            order("donepezil_10mg", 99),
            with(order("unknown", 99), "medicationReference", json!({"reference": "Medication/1"})),
        ],
        vec![order("galantamine_24mg", 99), memantine.clone()],
        vec![with(memantine.clone(), "dosageInstruction", ended)],
        vec![with(memantine.clone(), "intent", json!("proposal"))],
        vec![with(memantine.clone(), "authoredOn", Value::Null)],
    ] {
        view(&server, &[orders.clone(), vec![result(ADAS, 19.0, "{score}", 10)]].concat());
        assert!(server.visits("p")[0]["treatment"].is_null(), "{orders:?}");
    }
}

#[test]
fn a_late_result_counts_once_and_for_the_visit_that_waited() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    server
        .put(
            &format!("{PATIENTS}/p/visits"),
            json!([{"at": days_ago(100), "treatment": "memantine_20mg"}, {"at": days_ago(90)}]),
        )
        .expect(200);
    let (running, outcome) = (order("memantine_20mg", 100), result(ADAS, 19.0, "{score}", 10));
    (0..2).for_each(|_| _ = view(&server, &[running.clone(), outcome.clone()]));
    let [first, second] = &server.visits("p")[..] else { panic!("two visits were expected") };
    assert!(first["outcome"] == 19.0 && second["treatment"].is_null());
    let card = view(&server, &[with(outcome, "status", json!("entered-in-error"))]);
    assert!(text(&card["detail"]).contains("The outcome of visit 1 is marked as entered in error"));
}

#[test]
fn an_absent_prefetch_is_412_and_a_null_one_is_no_data() {
    let database = Database::sqlite();
    let server = database.serve(&[]);
    let services = server.get("/cds-services").expect(200)["services"].clone();
    assert_nothing_is_empty(&services);
    assert_eq!(
        list(&services).iter().map(|service| text(&service["id"])).collect::<Vec<_>>(),
        ["alzheimer", "alzheimer-thesis", "hiv"]
    );
    for key in services[0]["prefetch"].as_object().unwrap().keys() {
        let mut call = hook(&[]);
        call["prefetch"].as_object_mut().unwrap().remove(key);
        server.post("/cds-services/alzheimer", call).refused(412, "missing_prefetch", key);
    }
    let error = json!({"resourceType": "OperationOutcome", "issue": [{"severity": "error"}]});
    for allergies in [
        json!({"resourceType": "Bundle", "link": [{"relation": "next", "url": "https://ward.example"}]}),
        json!({"resourceType": "Bundle", "total": 3}),
        json!({"resourceType": "Bundle", "entry": [{"resource": error}]}),
        json!({"resourceType": "Patient"}),
    ] {
        let mut call = hook(&[]);
        call["prefetch"]["allergies"] = allergies;
        server.post("/cds-services/alzheimer", call).refused(412, "missing_prefetch", "allergies");
    }
    assert_eq!(server.get(PATIENTS).expect(200)["items"], json!([]));
    let nothing =
        json!({"patient": null, "observations": null, "medications": null, "allergies": null, "user": {"code": []}});
    let card = &server.post("/cds-services/hiv", with(hook(&[]), "prefetch", nothing)).expect(200)["cards"][0];
    assert!(text(&card["summary"]).starts_with("Demonstration: Consider"));
}

#[test]
fn a_mapping_is_checked_against_its_program() {
    on_each_server(|server| {
        for program in ["alzheimer", "alzheimer-thesis", "hiv"] {
            let path = format!("/admin/programs/{program}/mapping");
            server.put(&path, server.get(&path).expect(200)).expect(200);
        }
        let path = "/admin/programs/alzheimer/mapping";
        for (mapping, code, culprit) in [
            (json!({"features": {"weight": {"from": "age"}}}), "unknown_feature", "weight"),
            (json!({"features": {"tau": {"from": "observation", "codes": [TAU]}}}), "invalid_mapping", "units"),
            (
                json!({"features": {"sex": {"from": "gender", "values": {"male": "m"}}}}),
                "invalid_mapping",
                "features.sex",
            ),
            (json!({"medications": {"none": ["135447"]}}), "invalid_mapping", "system|code"),
            (json!({"allergies": {"aspirin": {}}}), "unknown_treatment", "aspirin"),
        ] {
            server.put(path, mapping).refused(422, code, culprit);
        }
        assert_eq!(server.delete(path).status, 204);
        server.post("/cds-services/alzheimer", hook(&[])).refused(404, "unknown_service", "alzheimer");
    });
}
