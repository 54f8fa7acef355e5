//! Random requests across two replicas, against a plain model of the contract.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::IndexedRandom;
use regimen::unstable::random;
use serde_json::{Value, json};

use crate::harness::*;

#[derive(Default)]
struct Chart {
    visits: BTreeMap<usize, Value>,
    last_number: usize,
    /// The open visit's question and answer, until anything changes.
    asked: Option<(Value, Value)>,
}

impl Chart {
    fn ask(&mut self, server: &Server, patient: &str, context: Value, model: &Value) {
        let (reply, question) = (server.ask(patient, json!({"context": context})), json!([context, model]));
        if let Some((_, stored)) = self.asked.as_ref().filter(|(asked, _)| *asked == question) {
            return assert_eq!(reply.expect(200), *stored);
        }
        let open = self.visits.iter().find(|(_, visit)| visit["treatment"].is_null()).map(|(&number, _)| number);
        self.last_number = open.unwrap_or(self.last_number + 1);
        self.visits.remove(&self.last_number);
        let (answer, history) = (reply.expect(201), Vec::from_iter(self.visits.values()));
        let afresh = server
            .post("/v1/programs/alzheimer/recommendations", json!({"history": history, "context": context}))
            .expect(200);
        assert_eq!(
            (&answer["visit"], &answer["model"], &answer["options"]),
            (&json!(self.last_number), model, &afresh["options"])
        );
        self.visits.insert(self.last_number, json!({"context": context, "treatment": null, "outcome": null}));
        self.asked = Some((question, answer));
    }

    fn record(&mut self, server: &Server, patient: &str, number: usize, patch: Value) {
        let reply = server.record(patient, number, patch.clone());
        let Some(visit) = self.visits.get_mut(&number) else { return assert_eq!(reply.status, 404) };
        let mut patched = visit.clone();
        patch.as_object().unwrap().iter().for_each(|(field, value)| patched[field] = value.clone());
        if patched["treatment"].is_null() && !patched["outcome"].is_null() {
            return assert_eq!(reply.status, 422);
        }
        reply.expect(200);
        if patched != *visit {
            (*visit, self.asked) = (patched, None);
        }
    }

    fn void(&mut self, server: &Server, patient: &str, number: usize) {
        let existed = self.visits.remove(&number).is_some();
        server.delete(&format!("{PATIENTS}/{patient}/visits/{number}")).expect(if existed { 204 } else { 404 });
        self.asked = self.asked.take().filter(|_| !existed);
    }

    fn check(&self, server: &Server, patient: &str) {
        let reply = server.get(&format!("{PATIENTS}/{patient}"));
        if self.last_number == 0 {
            return assert_eq!(reply.status, 404);
        }
        let facts = |visit: &Value| {
            (
                number(&visit["visit"]) as usize,
                json!({"context": visit["context"], "treatment": visit["treatment"], "outcome": visit["outcome"]}),
            )
        };
        assert_eq!(list(&reply.expect(200)["visits"]).iter().map(facts).collect::<BTreeMap<_, _>>(), self.visits);
    }
}

#[test]
fn random_requests_across_two_replicas_agree_with_the_contract() {
    on_each_database(|database| {
        let replicas = [database.serve(&[]), database.serve(&[])];
        let models =
            [replicas[0].get("/v1/programs/alzheimer").json["model"].clone(), replicas[0].small_model("alzheimer_own")];
        let (mut charts, mut model, random) = (<[Chart; 3]>::default(), &models[0], &mut random(7, 0));
        for _ in 0..1_200 {
            let (server, index) = (replicas.choose(random).unwrap(), random.random_range(0..charts.len()));
            let (chart, patient) = (&mut charts[index], &index.to_string());
            let (any_visit, outcome) =
                (random.random_range(1..=chart.last_number + 1), json!(f64::from(random.random_range(15..18))));
            let treatment = ["none", "combination", "galantamine_24mg", "other"].choose(random).unwrap();
            match random.random_range(0..100) {
                0..40 => chart.ask(server, patient, json!({"tau": random.random_range(300..302)}), model),
                40..65 => chart.record(server, patient, chart.last_number.max(1), json!({"treatment": treatment})),
                65..85 => chart.record(
                    server,
                    patient,
                    any_visit,
                    json!({"outcome": random.random_bool(0.8).then_some(outcome)}),
                ),
                85..93 => chart.void(server, patient, any_visit),
                93..99 => {
                    model = models.choose(random).unwrap();
                    server.put("/admin/programs/alzheimer", json!({"model": model})).expect(200);
                }
                _ => {
                    let existed = std::mem::take(chart).last_number > 0;
                    server.delete(&format!("{PATIENTS}/{patient}")).expect(if existed { 200 } else { 404 });
                }
            }
            chart.check(replicas.choose(random).unwrap(), patient);
        }
    });
}
