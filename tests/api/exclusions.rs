//! An exclusion holds, whatever else happens.

use serde_json::{Value, json};

use crate::harness::*;
use crate::ward::{self, CHARTS, NAMES, WARD};

fn excluded(server: &Server, patient: &str) -> Value {
    ward::ask(server, patient, json!({})).json["excluded"].clone()
}

#[test]
fn a_switch_never_loosens_an_exclusion() {
    on_each_server(|server| {
        let first = ward::open(server);
        server.put(&format!("{CHARTS}/p/exclusions"), json!(["amoxicillin"])).expect(200);
        server.put(WARD, json!({"model": first, "ingredients": {}})).refused(409, "loosens_exclusion", "Augmentin");

        server.put(WARD, json!({"model": ward::model(server, &NAMES[2]), "accept_changes": true})).expect(200);
        assert_eq!(excluded(server, "p"), json!(["Augmentin_625"]));

        let mut renaming = json!({"model": ward::model(server, &NAMES[3]), "accept_changes": true});
        server.put(WARD, renaming.clone()).refused(409, "loosens_exclusion", "co-amoxiclav");
        // Nor in two steps, of which the first only drops the treatment.
        server.put(WARD, json!({"model": ward::model(server, &NAMES[0][1..]), "accept_changes": true})).expect(200);
        server.put(WARD, renaming.clone()).refused(409, "loosens_exclusion", "Augmentin_625");
        renaming["ingredients"] = json!({"co-amoxiclav": ["amoxicillin"]});
        server.put(WARD, renaming).expect(200);
        assert_eq!(excluded(server, "p"), json!(["co-amoxiclav"]));

        let mut another_drug = json!({"model": ward::model(server, &["cefalexin", "rest"]), "accept_changes": true});
        server.put(WARD, another_drug.clone()).refused(409, "loosens_exclusion", "retired");
        another_drug["retired"] = json!(["co-amoxiclav"]);
        server.put(WARD, another_drug).expect(200);
    });
}

#[test]
fn an_exclusion_that_races_a_switch_holds_or_is_refused() {
    on_each_server(|server| {
        let model = ward::open(server);
        for patient in 0..30 {
            let path = format!("{CHARTS}/{patient}/exclusions");
            server.put(WARD, json!({"model": model, "ingredients": {"Augmentin": ["amoxicillin"]}})).expect(200);
            server.put(&path, json!([])).expect(200);
            let statuses = std::thread::scope(|scope| {
                let switch = scope.spawn(|| server.put(WARD, json!({"model": model, "ingredients": {}})).status);
                [server.put(&path, json!(["amoxicillin"])).status, switch.join().unwrap()]
            });
            assert!([[200, 409], [422, 200]].contains(&statuses), "{statuses:?}");
            server.put(&path, json!({"exclusions": [], "lift": ["amoxicillin"]})).expect(200);
        }
    });
}

#[test]
fn what_a_mapping_orders_is_in_the_programs_table_of_ingredients() {
    on_each_server(|server| {
        let model = &server.get("/v1/programs/alzheimer").expect(200)["model"];
        let shipped: Value = serde_json::from_str(include_str!("../../models/alzheimer.mapping.json")).unwrap();
        let mapping = format!("{WARD}/mapping");
        server.put(WARD, json!({"model": model})).expect(200);
        server.put(&mapping, shipped.clone()).expect(200);
        assert_eq!(server.get(&mapping).expect(200)["treatments"], shipped["treatments"]);
        server.put(&format!("{CHARTS}/p/exclusions"), json!(["donepezil"])).expect(200);

        server.put(&mapping, json!({})).refused(409, "loosens_exclusion", "combination");
        server.put(WARD, json!({"model": model, "ingredients": {}})).expect(200);
        server.delete(&mapping).expect(204);
        assert_eq!(excluded(server, "p"), json!(["donepezil_5mg", "donepezil_10mg", "combination"]));
    });
}

#[test]
fn a_visits_exclude_outlives_an_undo_a_new_history_and_a_new_name() {
    on_each_server(|server| {
        ward::open(server);
        let chart = format!("{CHARTS}/p");
        ward::ask(server, "p", json!({"exclude": ["Augmentin"]})).expect(201);
        for treatment in [json!("rest"), Value::Null] {
            server.patch(&format!("{chart}/visits/1"), json!({"treatment": treatment})).expect(200);
        }
        assert_eq!(excluded(server, "p"), json!(["Augmentin"]));
        for history in [json!([{"treatment": "duo"}, {"treatment": "rest"}]), json!([{"treatment": "rest"}, {}])] {
            assert_eq!(server.replace_history(&chart, history).expect(200)["exclude"], json!(["Augmentin"]));
            assert_eq!(excluded(server, "p"), json!(["Augmentin"]));
        }
        for names in &NAMES[1..3] {
            server.put(WARD, json!({"model": ward::model(server, names), "accept_changes": true})).expect(200);
            assert_eq!(excluded(server, "p"), json!([names[0]]));
        }
        let renaming = json!({"model": ward::model(server, &NAMES[3]), "accept_changes": true});
        server.put(WARD, renaming).refused(409, "loosens_exclusion", "Augmentin");
    });
}

#[test]
fn an_exclusion_is_lifted_only_on_purpose() {
    on_each_server(|server| {
        let path = format!("{PATIENTS}/p/exclusions");
        let with_tag = |tag: &str, names| send(server.request("PUT", &path).header("if-match", tag).json(&names));
        server.put(&path, json!(["donepezil_5mg"])).expect(200);
        server.put(&path, json!(["memantine"])).refused(409, "lifts_exclusion", "donepezil_5mg");
        with_tag("*", json!(["memantine"])).refused(409, "lifts_exclusion", "donepezil_5mg");
        server.put(&path, json!(["Donepezil", "memantine"])).expect(200);
        let lifted = server.put(&path, json!({"exclusions": ["memantine"], "lift": ["donepezil"]}));
        assert_eq!(with_tag(lifted.header("etag"), json!([])).expect(200)["exclusions"], json!([]));
    });
}

#[test]
fn a_near_twin_of_an_id_gets_a_chart_only_once_confirmed() {
    on_each_server(|server| {
        server.put(&format!("{PATIENTS}/P-1/exclusions"), json!(["donepezil"])).expect(200);
        // Another case, invisible characters, a space, a Cyrillic letter, full width, and another hyphen.
        for twin in ["p-1", "P-1\u{200B}", "\u{FEFF}P-1", "P-\u{AD}1", "P- 1", "\u{420}-1", "Ｐ-１", "P\u{2010}1"] {
            server.ask(twin, json!({})).refused(409, "similar_patient", "P-1");
        }
        let twin = format!("{PATIENTS}/p-1");
        server.put(&format!("{twin}/visits"), json!([])).refused(409, "similar_patient", "confirmed");
        server.put(&format!("{twin}/exclusions"), json!([])).refused(409, "similar_patient", "confirmed");
        server.post(&format!("{twin}/forecasts"), json!({"plans": [["none"]]})).refused(409, "similar_patient", "P-1");
        assert_eq!(server.ask("p-1", json!({"confirmed": ["patient"]})).expect(201)["excluded"], json!([]));
        server.ask("p-1", json!({})).expect(200);
        server.ask("P-l", json!({})).expect(201);

        for pair in 0..20 {
            let mut statuses = std::thread::scope(|scope| {
                let asks = ["q", "Q"]
                    .map(|letter| scope.spawn(move || server.ask(&format!("{letter}{pair}"), json!({})).status));
                asks.map(|ask| ask.join().unwrap())
            });
            statuses.sort_unstable();
            assert_eq!(statuses, [201, 409]);
        }
    });
}
