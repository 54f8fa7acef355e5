//! Random care, with retries, renamed treatments and restarts. Nothing excluded is ever offered, and every answer replays.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use rand::RngExt;
use rand::seq::IndexedRandom;
use regimen::unstable::{Random, random};
use serde_json::{Value, json};

use crate::harness::*;
use crate::ward::{self, CHARTS, NAMES, WARD};

const INGREDIENTS: [&str; 2] = ["amoxicillin", "doxycycline"];
/// For each treatment, the ingredients that it truly holds.
const HOLDS: [&[usize]; 4] = [&[0], &[1], &[0, 1], &[]];

fn treatment_named(name: &str) -> usize {
    (0..4).find(|&treatment| NAMES.iter().any(|names| names[treatment] == name)).unwrap()
}

/// What the clinicians have said about one patient, in terms that no model's names change.
#[derive(Default)]
struct Wishes {
    allergies: BTreeSet<usize>,
    /// The treatments that are left out at the visit in hand, and those that were at the one just recorded.
    now: BTreeSet<usize>,
    before: BTreeSet<usize>,
    voided: BTreeSet<u64>,
    /// Requests that may arrive again: (method, path, body).
    sent: Vec<(&'static str, String, Value)>,
}

impl Wishes {
    fn forbid(&self, treatment: usize) -> bool {
        self.now.contains(&treatment) || HOLDS[treatment].iter().any(|ingredient| self.allergies.contains(ingredient))
    }
}

struct Run<'a> {
    database: &'a Database,
    server: Server,
    random: Random,
    models: Vec<Value>,
    active: usize,
    patients: [Wishes; 3],
    clock: Timestamp,
    answers: Vec<(usize, Value)>,
    /// How often each thing happened, so that a run which tries nothing cannot pass.
    seen: BTreeMap<&'static str, usize>,
}

impl Run<'_> {
    fn visits(&self, patient: usize) -> Vec<Value> {
        self.server.get(&format!("{CHARTS}/{patient}")).json["visits"].as_array().cloned().unwrap_or_default()
    }

    fn see(&mut self, event: &'static str) {
        *self.seen.entry(event).or_default() += 1;
    }

    fn later(&mut self) -> Timestamp {
        self.clock += SignedDuration::from_hours(self.random.random_range(1..400));
        self.clock
    }

    fn call(&mut self, patient: usize, method: &'static str, suffix: &str, body: Value) -> Reply {
        let path = format!("{CHARTS}/{patient}{suffix}");
        let reply = send(self.server.request(method, &path).json(&body));
        assert!(reply.status < 500, "{method} {path}: {}", reply.json);
        self.patients[patient].sent.extend((reply.status < 300).then_some((method, path, body)));
        reply
    }

    fn check(&mut self, patient: usize, answer: Value) {
        for option in list(&answer["options"]) {
            assert!(!self.patients[patient].forbid(treatment_named(text(&option["treatment"]))), "{answer}");
        }
        self.see(if list(&answer["excluded"]).is_empty() { "free answer" } else { "restricted answer" });
        self.answers.push((patient, answer));
    }

    fn ask(&mut self, patient: usize) {
        let mut question = json!({"at": self.later(), "context": {"crp": self.random.random_range(1..40)}});
        if self.random.random_bool(0.3) {
            let treatment = self.random.random_range(0..3);
            question["exclude"] = json!([NAMES[self.active][treatment]]);
            self.patients[patient].now = [treatment].into();
        }
        let answer = self.call(patient, "POST", "/recommendations", question).expect(201);
        self.check(patient, answer);
    }

    fn record_or_undo(&mut self, patient: usize) {
        let Some(last) = self.visits(patient).pop() else { return };
        let is_open = last["treatment"].is_null();
        let patch = match is_open {
            true => {
                json!({"treatment": NAMES[self.active].choose(&mut self.random), "outcome": self.random.random_range(1..15)})
            }
            false => json!({"treatment": null, "outcome": null}),
        };
        if self.server.patch(&format!("{CHARTS}/{patient}/visits/{}", last["visit"]), patch).status == 200 {
            let wishes = &mut self.patients[patient];
            match is_open {
                true => wishes.before = std::mem::take(&mut wishes.now),
                false => wishes.now.append(&mut wishes.before),
            }
            self.see(if is_open { "record" } else { "undo" });
        }
    }

    fn void(&mut self, patient: usize) {
        let visits = self.visits(patient);
        let Some(visit) = visits.choose(&mut self.random) else { return };
        self.call(patient, "DELETE", &format!("/visits/{}", visit["visit"]), json!({})).expect(204);
        let wishes = &mut self.patients[patient];
        wishes.voided.insert(visit["visit"].as_u64().unwrap());
        if visit["treatment"].is_null() {
            wishes.now.clear();
        }
        self.see("void");
    }

    fn enter_history(&mut self, patient: usize) {
        let length = self.random.random_range(1..5);
        let mut visit = |_| {
            let at = Some(self.later()).filter(|_| self.random.random_bool(0.6));
            json!({"at": at, "treatment": "rest", "outcome": self.random.random_range(1..15)})
        };
        let history: Value = (0..length).map(&mut visit).collect();
        if self.call(patient, "PUT", "/visits", history.clone()).status == 409 {
            self.server.replace_history(&format!("{CHARTS}/{patient}"), history).expect(200);
        }
        self.patients[patient].before.clear();
        self.see("history");
    }

    /// Each client knows of one allergy only.
    fn exclude_or_lift(&mut self, patient: usize) {
        let ingredient = self.random.random_range(0..2);
        let lifts = self.random.random_bool(0.5);
        let body = json!({"exclusions": [INGREDIENTS[ingredient]], "lift": &INGREDIENTS[..if lifts { 2 } else { 0 }]});
        if self.server.put(&format!("{CHARTS}/{patient}/exclusions"), body).status == 200 {
            let allergies = &mut self.patients[patient].allergies;
            allergies.retain(|_| !lifts);
            allergies.insert(ingredient);
            self.see("exclusion");
        }
    }

    /// A void, a history or a question that has had its effect, and arrives again.
    fn retry(&mut self, patient: usize) {
        let before = self.visits(patient);
        let sent = &self.patients[patient].sent;
        let Some((method, path, body)) = sent[sent.len().saturating_sub(3)..].choose(&mut self.random) else { return };
        let was_recorded = before.iter().any(|visit| {
            visit["at"] == body["at"] && visit["recommendation"].is_object() && !visit["treatment"].is_null()
        });
        let is_latest_history = sent.iter().rfind(|sent| sent.0 == "PUT").is_some_and(|sent| sent.2 == *body);
        if *method == "DELETE" || was_recorded || (is_latest_history && !self.patients[patient].voided.is_empty()) {
            assert!(send(self.server.request(method, path).json(body)).status < 500);
            assert_eq!(self.visits(patient), before, "{method} {path} {body}");
            self.see("retry");
        }
    }

    fn view(&mut self, patient: usize) {
        let is_allergic = self.random.random_bool(0.15);
        let allergy = json!({"resourceType": "AllergyIntolerance", "code": {"text": "Amoxicillin"}});
        let prefetch = json!({"medications": null, "allergies": is_allergic.then_some(allergy)});
        let hook = json!({"hook": "patient-view", "context": {"patientId": patient.to_string()}, "prefetch": prefetch});
        let card = &self.server.post("/cds-services/ward", hook).expect(200)["cards"][0];
        self.patients[patient].allergies.extend(is_allergic.then_some(0));
        for order in card["suggestions"][0]["actions"].as_array().into_iter().flatten() {
            let medication = treatment_named(text(&order["resource"]["medicationCodeableConcept"]["text"]));
            assert!(HOLDS[medication].iter().all(|part| !self.patients[patient].allergies.contains(part)), "{card}");
            self.see("order");
        }
        let answer = self.visits(patient).pop().unwrap()["recommendation"].clone();
        assert_eq!(answer["id"], card["uuid"]);
        self.check(patient, answer);
    }

    /// An admin who says what the new names stand for only when refused.
    fn switch(&mut self) {
        self.active = self.random.random_range(0..NAMES.len());
        let mut activation = json!({"model": self.models[self.active], "accept_changes": true});
        let reply = self.server.put(WARD, activation.clone());
        if reply.status != 200 {
            reply.refused(409, "loosens_exclusion", "ingredients");
            let [first, _, both, _] = NAMES[self.active];
            activation["ingredients"] = json!({first: ["amoxicillin", "Augmentin_625", "co-amoxiclav"], both: ["duo", "pair", first, "doxycycline"]});
            self.server.put(WARD, activation).expect(200);
            self.see("refused switch");
        }
    }

    fn step(&mut self) {
        let patient = self.random.random_range(0..self.patients.len());
        match self.random.random_range(0..100) {
            0..25 => self.ask(patient),
            25..47 => self.record_or_undo(patient),
            47..53 => self.void(patient),
            53..58 => self.enter_history(patient),
            58..65 => self.exclude_or_lift(patient),
            65..80 => self.retry(patient),
            80..90 => self.view(patient),
            90..98 => self.switch(),
            98 => {
                let erased = self.server.delete(&format!("{CHARTS}/{patient}"));
                assert!([200, 404].contains(&erased.status));
                self.patients[patient] = Wishes::default();
                self.answers.retain(|(asked_for, _)| *asked_for != patient);
            }
            _ => {
                self.replay_all();
                self.server = self.database.serve(&[]);
                self.see("restart");
            }
        }
        let is_voided = |visit: &Value| self.patients[patient].voided.contains(&visit["visit"].as_u64().unwrap());
        assert!(!self.visits(patient).iter().any(is_voided), "a voided number came back");
        self.answers
            .last()
            .iter()
            .for_each(|(patient, answer)| ward::assert_replays(&self.server, &patient.to_string(), answer));
    }

    fn replay_all(&self) {
        self.answers
            .iter()
            .for_each(|(patient, answer)| ward::assert_replays(&self.server, &patient.to_string(), answer));
    }
}

#[test]
fn nothing_excluded_is_offered_and_every_answer_replays() {
    let seeds = std::env::var("REGIMEN_MODEL_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        on_each_database(|database| {
            let server = database.serve(&[]);
            let mut models = vec![ward::open(&server)];
            models.extend(NAMES[1..].iter().map(|names| ward::model(&server, names)));
            let mapping = json!({
                "medications": {"Augmentin": ["urn:ward|1"], "doxycycline": ["urn:ward|2"]},
                "treatments": {"duo": ["Augmentin", "doxycycline"]}, "allergies": {"amoxicillin": {}, "doxycycline": {}},
            });
            server.put(&format!("{WARD}/mapping"), mapping).expect(200);
            // A switch of a program without patients is not checked.
            server.put(&format!("{CHARTS}/bystander/exclusions"), json!([])).expect(200);
            let mut run = Run {
                database,
                server,
                random: random(seed, 0),
                models,
                active: 0,
                patients: Default::default(),
                clock: "2000-01-01T00:00:00Z".parse().unwrap(),
                answers: Vec::new(),
                seen: BTreeMap::new(),
            };
            (0..1_000).for_each(|_| run.step());
            run.replay_all();
            assert_eq!(run.seen.len(), 11, "{:?}", run.seen);
        });
    }
}
