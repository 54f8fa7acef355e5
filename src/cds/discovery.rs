//! The list of services, and what each needs prefetched.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use utoipa::ToSchema;

use super::mapping::{Mapping, Source};
use super::service::Cds;
use crate::error::Result;
use crate::json;
use crate::store::Document;

pub const HOOK: &str = "patient-view";

#[derive(Serialize, ToSchema)]
pub struct Services {
    services: Vec<Service>,
}

#[derive(Serialize, ToSchema)]
struct Service {
    hook: &'static str,
    id: String,
    title: String,
    description: String,
    /// FHIR queries, by key.
    #[schema(value_type = BTreeMap<String, String>)]
    prefetch: BTreeMap<&'static str, String>,
}

/// Text as one part of a URL.
pub fn url_part(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Mapping {
    /// (key, type of resource, template). It asks for no more than it reads. Allergies are always needed: one that is not mapped is still shown.
    pub(super) fn prefetch(&self) -> Vec<(&'static str, &'static str, String)> {
        let codes: BTreeSet<String> =
            self.measures().flat_map(|measure| &measure.codes).map(|code| url_part(&code.0)).collect();
        let by_code = format!("&code={}&_sort=-date", Vec::from_iter(codes).join(","));
        let search = |key, kind, rest: &str| (key, kind, format!("{kind}?patient={{{{context.patientId}}}}{rest}"));
        let reads_patient = self.features.values().any(|source| !matches!(source, Source::Observation(_)));
        let templates = [
            reads_patient.then(|| ("patient", "Patient", "Patient/{{context.patientId}}".to_owned())),
            self.measures().next().map(|_| search("observations", "Observation", &by_code)),
            (!self.medications.is_empty()).then(|| search("medications", "MedicationRequest", "")),
            Some(search("allergies", "AllergyIntolerance", "")),
        ];
        templates.into_iter().flatten().collect()
    }
}

impl Cds {
    pub async fn services(&self) -> Result<Services> {
        let mut services = Vec::new();
        for (name, mapping) in self.store.documents(Document::Mapping).await? {
            let program = self.programs.get(&name).await?;
            let made_up = if program.synthetic { " A demonstration, trained on made-up patients." } else { "" };
            services.push(Service {
                hook: HOOK,
                title: format!("regimen: {name}"),
                description: format!(
                    "Recommends the next treatment in the program {name}.{made_up} Not clinically validated."
                ),
                prefetch: json::read::<Mapping>(&mapping)?
                    .prefetch()
                    .into_iter()
                    .map(|(key, _, template)| (key, template))
                    .collect(),
                id: name,
            });
        }
        Ok(Services { services })
    }
}
