//! The members of FHIR R4 resources that a mapping can read.

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

/// A system and a code, written as in a FHIR search.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(example = "http://loinc.org|24467-3")]
pub struct Code(pub String);

impl Code {
    pub fn parts(&self) -> Option<(&str, &str)> {
        self.0.split_once('|').filter(|(system, code)| !system.is_empty() && !code.is_empty())
    }

    pub fn coding(&self) -> Coding {
        let (system, code) = self.parts().map(|(system, code)| (system.to_owned(), code.to_owned())).unzip();
        Coding { system, code, display: None }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Coding {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Concept {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coding: Vec<Coding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Concept {
    pub fn is(&self, code: &Code) -> bool {
        self.coding.iter().any(|coding| coding.system.as_deref().zip(coding.code.as_deref()) == code.parts())
    }

    pub fn is_among(&self, codes: &[Code]) -> bool {
        codes.iter().any(|code| self.is(code))
    }

    /// For a status, whose system is fixed.
    pub fn says(&self, codes: &[&str]) -> bool {
        self.coding.iter().filter_map(|coding| coding.code.as_deref()).any(|code| codes.contains(&code))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.text.iter().chain(self.coding.iter().flat_map(|coding| &coding.display)).map(String::as_str)
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Reference {
    pub reference: Option<String>,
}

/// A Bundle, or any one resource. Each kind leaves the others' members empty.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    pub resource_type: String,
    pub id: Option<String>,
    /// These change what a resource means, in ways that we cannot know.
    pub modifier_extension: Vec<IgnoredAny>,
    pub status: Option<String>,
    #[serde(alias = "patient")]
    pub subject: Reference,
    pub code: Concept,
    // Bundle
    pub entry: Vec<Entry>,
    pub link: Vec<Link>,
    pub total: usize,
    // OperationOutcome
    pub issue: Vec<Issue>,
    // Patient
    pub birth_date: Option<String>,
    pub gender: Option<String>,
    pub deceased_boolean: bool,
    pub deceased_date_time: Option<String>,
    // Observation, and each of its components
    #[serde(alias = "effectiveInstant")]
    pub effective_date_time: Option<String>,
    pub effective_period: Period,
    pub issued: Option<String>,
    /// Whom or what it is about, where that is not the patient.
    pub focus: Vec<IgnoredAny>,
    pub value_quantity: Option<Quantity>,
    pub value_codeable_concept: Option<Concept>,
    pub value_integer: Option<i64>,
    pub value_boolean: Option<bool>,
    pub component: Vec<Resource>,
    // MedicationRequest
    pub intent: Option<String>,
    pub do_not_perform: bool,
    pub medication_codeable_concept: Concept,
    pub medication_reference: Option<IgnoredAny>,
    pub dosage_instruction: Vec<Dosage>,
    pub authored_on: Option<String>,
    // AllergyIntolerance
    pub clinical_status: Concept,
    pub verification_status: Concept,
    pub reaction: Vec<Reaction>,
}

#[derive(Debug, Deserialize)]
pub struct Entry {
    #[serde(default, deserialize_with = "if_known")]
    resource: Option<Resource>,
}

/// A search may include resources of other types, whose members of the same names have other shapes.
fn if_known<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Resource>, D::Error> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "resourceType")]
        name: String,
    }
    const KNOWN: [&str; 5] = ["Patient", "Observation", "MedicationRequest", "AllergyIntolerance", "OperationOutcome"];
    let text = <&RawValue>::deserialize(deserializer)?.get();
    let Typed { name } = serde_json::from_str(text).map_err(D::Error::custom)?;
    KNOWN.contains(&name.as_str()).then(|| serde_json::from_str(text)).transpose().map_err(D::Error::custom)
}

#[derive(Debug, Deserialize)]
pub struct Issue {
    severity: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Dosage {
    timing: Timing,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Timing {
    repeat: Repeat,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Repeat {
    bounds_period: Period,
}

#[derive(Debug, Deserialize)]
pub struct Link {
    pub relation: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Period {
    start: Option<String>,
    end: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Quantity {
    pub value: Option<f64>,
    pub comparator: Option<String>,
    pub system: Option<String>,
    pub code: Option<String>,
    pub unit: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Reaction {
    #[serde(default)]
    pub substance: Concept,
}

impl Quantity {
    /// Its UCUM code or, failing that, the unit as people read it. `1` stands for none.
    pub fn unit(&self) -> &str {
        let is_ucum = self.system.as_deref().is_none_or(|system| system == "http://unitsofmeasure.org");
        self.code.as_deref().filter(|_| is_ucum).or(self.unit.as_deref()).or(self.code.as_deref()).unwrap_or("1")
    }
}

impl Resource {
    /// Whether a search has more to it than it holds.
    pub fn is_partial(&self) -> bool {
        self.total > self.entry.len() || self.link.iter().any(|link| link.relation.as_deref() == Some("next"))
    }

    pub fn reports_an_error(&self) -> bool {
        let mut issues = self.each("OperationOutcome").flat_map(|outcome| &outcome.issue);
        issues.any(|issue| matches!(issue.severity.as_deref(), Some("error" | "fatal")))
    }

    /// Whether an order's doses may be taken at some time in this span.
    pub fn runs_within(&self, from: Timestamp, to: Timestamp) -> bool {
        let overlaps = |Period { start, end }: &Period| {
            start.as_deref().and_then(moment).is_none_or(|start| start <= to)
                && end.as_deref().and_then(moment).is_none_or(|end| end >= from)
        };
        self.dosage_instruction.is_empty()
            || self.dosage_instruction.iter().any(|dosage| overlaps(&dosage.timing.repeat.bounds_period))
    }

    /// A day without a time counts from its end, so that an order on the day of a visit comes after that visit.
    pub fn ordered_at(&self) -> Option<Timestamp> {
        let text = self.authored_on.as_deref()?;
        moment(text)?.checked_add(SignedDuration::from_hours(if text.contains('T') { 0 } else { 24 })).ok()
    }

    /// Itself and its entries, where they are of this type.
    pub fn each(&self, resource_type: &str) -> impl Iterator<Item = &Self> {
        let all = [self].into_iter().chain(self.entry.iter().flat_map(|entry| &entry.resource));
        all.filter(move |resource| resource.resource_type == resource_type)
    }

    pub fn has_status(&self, statuses: &[&str]) -> bool {
        self.modifier_extension.is_empty() && self.status.as_deref().is_some_and(|status| statuses.contains(&status))
    }

    pub fn observed_at(&self) -> Option<Timestamp> {
        moment(self.effective_date_time.as_ref().or(self.effective_period.start.as_ref()).or(self.issued.as_ref())?)
    }
}

/// The start of a FHIR dateTime, which may be only a day, a month or a year.
pub fn moment(text: &str) -> Option<Timestamp> {
    let day = || ["", "-01", "-01-01"].iter().find_map(|rest| Date::strptime("%F", format!("{text}{rest}")).ok());
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(day()?.into()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resource(json: &str) -> Resource {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn a_partial_date_starts_at_its_first_moment() {
        for text in ["2024", "2024-01", "2024-01-01", "2024-01-01T01:00:00+01:00"] {
            assert_eq!(moment(text), "2024-01-01T00:00:00Z".parse().ok(), "{text}");
        }
        assert_eq!(moment("2024-13"), None);
    }

    #[test]
    fn a_search_with_more_pages_is_partial() {
        assert!(resource(r#"{"resourceType": "Bundle", "link": [{"relation": "next"}]}"#).is_partial());
        assert!(resource(r#"{"resourceType": "Bundle", "total": 1}"#).is_partial());
        assert!(!resource(r#"{"resourceType": "Bundle", "link": [{"relation": "self"}]}"#).is_partial());
    }

    #[test]
    fn a_modifier_extension_voids_a_status() {
        assert!(resource(r#"{"status": "final"}"#).has_status(&["final"]));
        assert!(!resource(r#"{"status": "final", "modifierExtension": [{}]}"#).has_status(&["final"]));
    }
}
