//! The `patient-view` hook. Each of its steps may be repeated, so viewing a chart twice changes nothing.

use jiff::Timestamp;

use super::cards::{Cards, Writer};
use super::discovery::HOOK;
use super::mapping::Mapping;
use super::orders::Ordered;
use super::prefetch::{HealthRecord, Hook};
use super::service::Cds;
use crate::decision::Exclusion;
use crate::domain::Schema;
use crate::error::{Error, Result, listed, quoted, require};
use crate::ids::now;
use crate::json;
use crate::services::{Answer, Ask, Asked, ClosedVisit, OpenVisit, Present, Request, VisitPatch};
use crate::store::{Actor, PatientKey};

/// A step is a write, after which the chart is read again. Most views take one, and the rest is room for races.
const MOST_STEPS: usize = 32;

/// The first thing that a record calls for.
enum Action {
    Exclude(Vec<String>),
    Patch(i64, VisitPatch),
    /// This treatment is on order, and results since then are no longer what was known before choosing.
    Await(String),
    Ask(Ask),
}

fn next_step(
    record: &HealthRecord,
    mapping: &Mapping,
    present: &Present,
    now: Timestamp,
    notes: &mut Vec<String>,
) -> Action {
    let Present { served, exclusions, last, open, .. } = present;
    let schema = served.model.schema();
    let formulary = served.formulary();
    let mut allergies = record.allergies(mapping);
    allergies.iter_mut().for_each(|allergy| allergy.rules_out.retain(|name| formulary.knows(name)));
    let unknown: Vec<_> =
        allergies.iter().filter(|allergy| allergy.rules_out.is_empty()).map(|allergy| allergy.name).collect();
    notes.extend(
        (!unknown.is_empty())
            .then(|| format!("Check by hand these allergies, which the mapping does not know: {}.", listed(unknown))),
    );
    let mut all = exclusions.clone();
    let ruled_out = allergies.iter().flat_map(|allergy| &allergy.rules_out).map(|&name| name.to_owned());
    all.extend(ruled_out.filter(|name| !exclusions.contains(name)));
    if all.len() > exclusions.len() {
        return Action::Exclude(all);
    }

    let outcome_after = |since| record.outcome(mapping.source(schema, 0)?, &schema.outcome, since, now);
    let opened = open.as_ref().map_or(now, |open| open.at);
    match record.ordered(mapping, &formulary, opened, now) {
        Ordered::Nothing => {}
        Ordered::Unclear => {
            notes.push("The orders do not tell which treatment is being given; record it in the console.".to_owned())
        }
        Ordered::Treatment { index, name, began } => {
            if exclusions.iter().any(|exclusion| formulary.covered_by(Exclusion::Standing(exclusion))[index]) {
                notes.push(format!("{} is on order, and is ruled out for this patient.", quoted(name)));
            }
            // A result that the visit before still waits for is that visit's.
            let is_its_own = |_: &_| {
                began.is_some()
                    || last.as_ref().is_none_or(|last| last.outcomes[0].is_some() || outcome_after(last.at).is_none())
            };
            if let Some((open, (_, outcome))) =
                open.as_ref().zip(outcome_after(began.unwrap_or(opened)).filter(is_its_own))
            {
                let patch = VisitPatch {
                    treatment: Some(Some(name.to_owned())),
                    outcome: Some(Some(outcome)),
                    ..VisitPatch::default()
                };
                return Action::Patch(open.visit, patch);
            }
            if open.is_some() && began.is_some() {
                return Action::Await(name.to_owned());
            }
        }
    }

    let late = last.as_ref().and_then(|last| late_outcome(record, mapping, schema, (last, open.as_ref()), now, notes));
    late.unwrap_or_else(|| Action::Ask(question(record, mapping, schema, open.as_ref(), notes)))
}

/// The first step towards recording a result that the last closed visit still lacks.
fn late_outcome(
    record: &HealthRecord,
    mapping: &Mapping,
    schema: &Schema,
    (last, open): (&ClosedVisit, Option<&OpenVisit>),
    now: Timestamp,
    notes: &mut Vec<String>,
) -> Option<Action> {
    for (index, outcome) in schema.outcomes().enumerate() {
        let Some(source) = mapping.source(schema, index) else { continue };
        let mut patch = VisitPatch::default();
        match (last.outcomes[index], record.outcome(source, outcome, last.at, now), open) {
            // The open visit must come after that result, or the result would count for it too.
            (None, Some((at, _)), Some(open)) if open.at < at => {
                return Some(Action::Patch(open.visit, VisitPatch { at: Some(now), ..patch }));
            }
            (None, Some((_, value)), _) => {
                match index {
                    0 => patch.outcome = Some(Some(value)),
                    _ => patch.outcomes = Some(Some([(outcome.name.clone(), value)].into())),
                }
                return Some(Action::Patch(last.visit, patch));
            }
            (Some(recorded), ..) if record.has_withdrawn(source, outcome, recorded) => {
                let (which, visit) = (if index == 0 { "outcome" } else { &outcome.name }, last.visit);
                notes.push(format!(
                    "The {which} of visit {visit} is marked as entered in error; correct it in the console."
                ));
            }
            _ => {}
        }
    }
    None
}

/// The record's values, over those that someone entered unless these are newer.
fn question(
    record: &HealthRecord,
    mapping: &Mapping,
    schema: &Schema,
    open: Option<&OpenVisit>,
    notes: &mut Vec<String>,
) -> Ask {
    let (visit, at) = open.map(|open| (open.visit, open.at)).unzip();
    let mut ask =
        Ask { visit, at, context: open.map(|open| open.entered.clone()).unwrap_or_default(), ..Ask::default() };
    // What was entered has been checked or confirmed, though perhaps under another model.
    ask.confirmed = ask.context.keys().cloned().collect();
    ask.context.retain(|name, value| {
        !value.is_null() && schema.feature("", name).is_ok_and(|feature| feature.check(value, &ask.confirmed).is_ok())
    });
    for feature in &schema.features {
        let Some(source) = mapping.features.get(&feature.name) else { continue };
        if let Some((measured, value)) = record.value(feature, source, now(), notes)
            && (measured > at || !ask.context.contains_key(&feature.name))
        {
            ask.context.insert(feature.name.clone(), value);
            ask.from_record.push(feature.name.clone());
        }
    }
    ask
}

impl Cds {
    /// `base_url` is where browsers reach this server.
    pub async fn view(&self, actor: Actor, program: &str, hook: &Hook, base_url: &str) -> Result<Cards> {
        let mapping = self.stored_mapping(program).await?;
        require!(hook.hook == HOOK, "invalid_field", "hook is {}, and this service answers {HOOK}", quoted(&hook.hook));
        let request = Request { actor, key: PatientKey::new(program, &hook.context.patient_id)?, if_match: None };
        let (prefetched, mut notes) = (hook.prefetched(&mapping)?, Vec::new());
        let record = hook.record(&prefetched, &mut notes);
        if record.has_died() {
            return Ok(Cards::default());
        }
        let allergies: Vec<&str> = record.allergies(&mapping).iter().map(|allergy| allergy.name).collect();
        for _ in 0..MOST_STEPS {
            let (present, mut notes) = (self.patients.present(&request).await?, notes.clone());
            let step = next_step(&record, &mapping, &present, now(), &mut notes);
            let writer = Writer {
                present: &present,
                mapping: &mapping,
                key: &request.key,
                base_url,
                allergies: &allergies,
                notes,
            };
            match self
                .take(step, &Request { if_match: present.tag.clone().map(|tag| vec![tag]), ..request.clone() }, writer)
                .await
            {
                Ok(Some(cards)) => return Ok(cards),
                Err(error) if error.code != "stale_version" => return Err(error),
                _ => {}
            }
        }
        Err(Error::patient_busy())
    }

    /// Returns the cards, if this step was the last.
    async fn take(&self, step: Action, request: &Request, writer: Writer<'_>) -> Result<Option<Cards>> {
        let asked = match step {
            Action::Exclude(all) => return self.patients.set_exclusions(request, &all.into()).await.map(|_| None),
            Action::Patch(visit, patch) => {
                return self.patients.patch_visit(request, visit, &patch).await.map(|_| None);
            }
            Action::Await(treatment) => {
                return self.patients.note_read(request).await.map(|()| Some(writer.awaiting(&treatment)));
            }
            Action::Ask(ask) => self.patients.ask(request, &ask).await,
        };
        if asked.as_ref().is_err_and(|error| error.code == "nothing_allowed") {
            return Ok(Some(writer.nothing_allowed()));
        }
        let (Asked::New(answer) | Asked::Stored(answer)) = asked?.value;
        let answer: Answer = json::read(&answer)?;
        self.store.add_card(&answer.id, &request.key, answer.visit).await?;
        Ok(Some(writer.recommendation(&answer)))
    }
}
