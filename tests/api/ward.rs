//! A program with dated visits, whose treatments hide an ingredient and go by several names.

use rand::RngExt;
use regimen::unstable::random;
use serde_json::{Value, json};

use crate::harness::*;

pub const WARD: &str = "/admin/programs/ward";
pub const CHARTS: &str = "/v1/programs/ward/patients";
/// What each model calls the same four treatments. The first holds amoxicillin, and the third is the first two together.
pub const NAMES: [[&str; 4]; 4] = [
    ["Augmentin", "doxycycline", "duo", "rest"],
    ["AUGMENTIN", "Doxycycline", "Duo", "Rest"],
    ["Augmentin_625", "doxycycline", "duo", "rest"],
    ["co-amoxiclav", "doxycycline", "pair", "rest"],
];

/// The id of a model with these treatments, under which the gap between visits matters.
pub fn model(server: &Server, names: &[&str]) -> Value {
    let random = &mut random(3, 0);
    let mut table = "id,day,drug,crp,pain\n".to_owned();
    let mut day = 0.0;
    for row in 0..400 {
        let gap = f64::from(random.random_range(1..200));
        let drug = random.random_range(0..names.len());
        let crp = random.random_range(1..40);
        let pain = 3.0 * gap.ln() * f64::from(drug == 1) + f64::from(crp) / 10.0 + random.random::<f64>();
        day += gap;
        table += &format!("{},{day},{},{crp},{pain}\n", row / 4, names[drug]);
    }
    let query = "patient=id&time=day&time_unit=days&treatment=drug&outcome=pain&goal=minimize&features=crp";
    let dataset = server.upload(&format!("/admin/datasets?{query}"), table).expect(201);
    server.run_job("train", json!({"dataset": dataset["id"]}))["model"].clone()
}

/// Serves the first model.
pub fn open(server: &Server) -> Value {
    let model = model(server, &NAMES[0]);
    server.put(WARD, json!({"model": model, "ingredients": {"Augmentin": ["amoxicillin"]}})).expect(200);
    model
}

pub fn ask(server: &Server, patient: &str, body: Value) -> Reply {
    server.post(&format!("{CHARTS}/{patient}/recommendations"), body)
}

#[track_caller]
pub fn assert_replays(server: &Server, patient: &str, answer: &Value) {
    let replay = server.get(&format!("{WARD}/patients/{patient}/recommendations/{}", text(&answer["id"]))).expect(200);
    assert_eq!(replay["recomputed"], *answer);
}
