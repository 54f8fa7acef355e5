//! The `patient-view` hook. Each of its steps may be repeated, so viewing a chart twice changes nothing.

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;

use super::Cds;
use super::cards::{Cards, Writer};
use super::discovery::HOOK;
use super::fhir::Resource;
use super::mapping::Mapping;
use super::reading::Record;
use crate::care::{Answer, Ask, Asked, OpenVisit, Present, Request, VisitPatch, covered_by};
use crate::error::{Error, Kind, Result, quoted, require};
use crate::ids::now;
use crate::json;
use crate::records::Schema;
use crate::store::{Actor, PatientKey};

/// A step is a write, after which the chart is read again. Most views take one, and the rest is room for races.
const MOST_STEPS: usize = 32;

/// `fhirAuthorization` is ignored: the service never calls the health record.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    #[schema(example = "patient-view")]
    hook: String,
    fhir_server: Option<String>,
    context: HookContext,
    /// A resource, a Bundle or null for each key in the service's description.
    #[schema(value_type = Option<Object>)]
    prefetch: Option<BTreeMap<String, Option<Resource>>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct HookContext {
    patient_id: String,
}

impl Hook {
    fn check_prefetch(&self, mapping: &Mapping) -> Result<()> {
        mapping.prefetch().into_keys().try_for_each(|key| {
            let has_more = |bundle: &Resource| bundle.link.iter().any(|link| link.relation.as_deref() == Some("next"));
            let fault = match self.prefetch.as_ref().and_then(|prefetch| prefetch.get(key)) {
                None => "is absent; send null if there is no data",
                Some(Some(resource)) if resource.resource_type == "OperationOutcome" => "is an error",
                // Results come newest first, but any allergy or order may be on the next page.
                Some(Some(bundle)) if key != "observations" && has_more(bundle) => "is only a first page",
                Some(Some(resource)) if resource.resource_type.is_empty() => "is not a FHIR resource",
                Some(_) => return Ok(()),
            };
            Err(Error::new(Kind::Unmet, "missing_prefetch", format!("prefetch.{key} {fault}")))
        })
    }

    fn record(&self, notes: &mut Vec<String>) -> Record<'_> {
        let (id, server) =
            (&self.context.patient_id, self.fhir_server.as_deref().unwrap_or_default().trim_end_matches('/'));
        let (references, mut strangers) = ([format!("Patient/{id}"), format!("{server}/Patient/{id}")], 0);
        let is_own = |resource: &Resource| match &resource.subject.reference {
            _ if resource.resource_type == "Patient" => resource.id.as_ref() == Some(id),
            Some(reference) => references.iter().any(|own| reference.split("/_history/").next() == Some(own)),
            // It is safer to heed an allergy that names nobody.
            None => resource.resource_type == "AllergyIntolerance",
        };
        let [patient, observations, orders, allergies] =
            ["Patient", "Observation", "MedicationRequest", "AllergyIntolerance"].map(|kind| {
                let all =
                    self.prefetch.iter().flat_map(BTreeMap::values).flatten().flat_map(|resource| resource.each(kind));
                let (own, others): (Vec<_>, Vec<_>) = all.partition(|resource| is_own(resource));
                strangers += others.len();
                own
            });
        notes.extend(
            (strangers > 0).then(|| format!("Resources that are not this patient's were ignored: {strangers}.")),
        );
        Record { patient: patient.first().copied(), observations, orders, allergies }
    }
}

/// The record's values, over those that someone entered unless these are newer.
fn question(
    record: &Record,
    mapping: &Mapping,
    schema: &Schema,
    open: Option<OpenVisit>,
    notes: &mut Vec<String>,
) -> Ask {
    let (visit, at) = open.as_ref().map(|open| (open.visit, open.at)).unzip();
    let mut ask = Ask { visit, at, context: open.map(|open| open.entered).unwrap_or_default(), ..Ask::default() };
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
        let mapping = self.mapping(program).await?;
        require!(hook.hook == HOOK, "invalid_field", "hook is {}, and this service answers {HOOK}", quoted(&hook.hook));
        let request = Request { actor, key: PatientKey::new(program, &hook.context.patient_id)?, if_match: None };
        hook.check_prefetch(&mapping)?;
        let mut notes = Vec::new();
        let record = hook.record(&mut notes);
        if record.has_died() {
            return Ok(Cards::default());
        }
        for _ in 0..MOST_STEPS {
            let present = self.care.present(&request).await?;
            let request = Request { if_match: present.tag.clone().map(|tag| vec![tag]), ..request.clone() };
            let model = present.model.clone();
            let writer = Writer { model: &model, mapping: &mapping, key: &request.key, base_url, notes: notes.clone() };
            match self.step(&request, present, &record, writer).await {
                Ok(Some(cards)) => return Ok(cards),
                Err(error) if error.code != "stale_version" => return Err(error),
                _ => {}
            }
        }
        Err(Error::new(Kind::Busy, "patient_busy", "too many writes to this patient arrived at once"))
    }

    /// Makes the first change that the record calls for. Once there is none left, it answers.
    async fn step(
        &self,
        request: &Request,
        present: Present,
        record: &Record<'_>,
        mut writer: Writer<'_>,
    ) -> Result<Option<Cards>> {
        let (Present { serving, exclusions, open, .. }, mapping, schema) =
            (present, writer.mapping, writer.model.schema());
        let allergies =
            record.exclusions(mapping, |name| covered_by(name, schema, &serving).contains(&true), &mut writer.notes);
        if allergies.iter().any(|name| !exclusions.contains(name)) {
            let all: Vec<String> = exclusions.into_iter().chain(allergies).collect();
            return self.care.set_exclusions(request, &all.into()).await.map(|_| None);
        }
        if let Some((open, ordered)) =
            open.as_ref().and_then(|open| Some((open, record.ordered(mapping, schema, open.at)?)))
        {
            let since = open.at.max(ordered.at);
            if let Some(outcome) = record.outcome(mapping, schema, since, now()) {
                let (treatment, outcome) = (Some(Some(ordered.treatment.to_owned())), Some(Some(outcome)));
                let patch = VisitPatch { treatment, outcome, ..VisitPatch::default() };
                return self.care.patch_visit(request, open.visit, &patch).await.map(|_| None);
            }
            // Results since the order are no longer what was known before choosing.
            if ordered.at > open.at {
                return Ok(Some(writer.awaiting(ordered.treatment, &exclusions)));
            }
        }
        let answer = match self.care.ask(request, &question(record, mapping, schema, open, &mut writer.notes)).await {
            Err(error) if error.code == "nothing_allowed" => return Ok(Some(writer.nothing_allowed(&exclusions))),
            asked => asked?.value,
        };
        let (Asked::New(answer) | Asked::Stored(answer)) = answer;
        let answer: Answer = json::read(&answer)?;
        self.care.store.add_card(&answer.id, &request.key, answer.visit).await?;
        Ok(Some(writer.recommendation(&answer, &exclusions)))
    }
}
