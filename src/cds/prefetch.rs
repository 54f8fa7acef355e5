//! A hook's request, and the resources in it that are the patient's own.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::fhir::Resource;
use super::mapping::Mapping;
use crate::error::{Error, Kind, Result};

/// `fhirAuthorization` is ignored: the service never calls the health record.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    #[schema(example = "patient-view")]
    pub(super) hook: String,
    fhir_server: Option<String>,
    pub(super) context: HookContext,
    /// A resource, a Bundle or null for each key in the service's description.
    #[schema(value_type = Option<Object>)]
    prefetch: Option<BTreeMap<String, Box<RawValue>>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct HookContext {
    pub patient_id: String,
}

pub struct HealthRecord<'a> {
    pub patient: Option<&'a Resource>,
    pub observations: Vec<&'a Resource>,
    pub orders: Vec<&'a Resource>,
    pub allergies: Vec<&'a Resource>,
}

impl HealthRecord<'_> {
    pub fn has_died(&self) -> bool {
        self.patient.is_some_and(|patient| patient.deceased_boolean || patient.deceased_date_time.is_some())
    }
}

impl Hook {
    /// What came for each key that the mapping asks for. A null is no data, and anything short of an answer is 412.
    pub(super) fn prefetched(&self, mapping: &Mapping) -> Result<Vec<Resource>> {
        let mut resources = Vec::new();
        for (key, kind, _) in mapping.prefetch() {
            let unmet = |fault| Error::new(Kind::Unmet, "missing_prefetch", format!("prefetch.{key} {fault}"));
            let text = self.prefetch.as_ref().and_then(|prefetch| prefetch.get(key));
            let resource: Option<Resource> =
                serde_json::from_str(text.ok_or_else(|| unmet("is absent; send null if there is no data"))?.get())
                    .map_err(|error| {
                        Error::invalid("invalid_field", format!("prefetch.{key}: {:.300}", error.to_string()))
                    })?;
            match resource {
                Some(resource) if resource.reports_an_error() => return Err(unmet("is an error")),
                Some(resource) if ![kind, "Bundle"].contains(&resource.resource_type.as_str()) => {
                    return Err(unmet("is not what its template asks for"));
                }
                // Results come newest first, but any allergy or order may be on the next page.
                Some(bundle) if kind != "Observation" && bundle.is_partial() => {
                    return Err(unmet("is only a first page"));
                }
                whole => resources.extend(whole),
            }
        }
        Ok(resources)
    }

    pub(super) fn record<'a>(&self, prefetched: &'a [Resource], notes: &mut Vec<String>) -> HealthRecord<'a> {
        let (id, server) =
            (&self.context.patient_id, self.fhir_server.as_deref().unwrap_or_default().trim_end_matches('/'));
        let is_own = |resource: &Resource| {
            let reference =
                resource.subject.reference.as_deref().and_then(|reference| reference.split("/_history/").next());
            match (resource.resource_type.as_str(), reference.and_then(|reference| reference.rsplit_once("Patient/"))) {
                ("Patient", _) => resource.id.as_ref() == Some(id),
                // It is safer to heed an allergy unless it is clearly someone else's.
                ("AllergyIntolerance", named) => named.is_none_or(|(_, named)| named == id),
                (_, named) => named.is_some_and(|(base, named)| {
                    named == id && (base.is_empty() || base.strip_suffix('/') == Some(server))
                }),
            }
        };
        let mut strangers = 0;
        let [patient, observations, orders, allergies] =
            ["Patient", "Observation", "MedicationRequest", "AllergyIntolerance"].map(|kind| {
                let (own, others): (Vec<_>, Vec<_>) =
                    prefetched.iter().flat_map(|resource| resource.each(kind)).partition(|resource| is_own(resource));
                strangers += others.len();
                own
            });
        notes.extend(
            (strangers > 0).then(|| format!("Resources that are not this patient's were ignored: {strangers}.")),
        );
        HealthRecord { patient: patient.first().copied(), observations, orders, allergies }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_must_be_the_patients_own_and_an_allergy_counts_unless_it_is_anothers() {
        let hook = r#"{"hook": "patient-view", "fhirServer": "https://a.example/", "context": {"patientId": "7"}}"#;
        let hook: Hook = serde_json::from_str(hook).unwrap();
        let cases = [
            (Some("Patient/7"), [1, 1]),
            (Some("https://a.example/Patient/7/_history/2"), [1, 1]),
            (Some("https://b.example/Patient/7"), [0, 1]),
            (Some("Patient/77"), [0, 0]),
            (None, [0, 1]),
        ];
        for (reference, counts) in cases {
            let resources = ["Observation", "AllergyIntolerance"].map(|kind| {
                let json = serde_json::json!({"resourceType": kind, "subject": {"reference": reference}});
                serde_json::from_str(&json.to_string()).unwrap()
            });
            let record = hook.record(&resources, &mut Vec::new());
            assert_eq!([record.observations.len(), record.allergies.len()], counts, "{reference:?}");
        }
    }
}
