//! Cards. The specification allows no null and no empty member, but for an empty list of cards.

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::discovery::url_part;
use super::fhir::{Coding, Concept};
use super::mapping::Mapping;
use crate::error::listed;
use crate::evaluation::report::page::{number, percent};
use crate::ids::digest;
use crate::services::{Answer, Expectation, Present, Reason, TreatmentOption};
use crate::store::PatientKey;

const SUMMARY_CHARS: usize = 139;
const SHOWN_OPTIONS: usize = 5;
const OVERRIDE_REASONS: [(&str, &str); 5] = [
    ("contraindicated", "Contraindicated or not tolerated"),
    ("patient-declined", "The patient declined"),
    ("staying-on-treatment", "Staying on the present treatment"),
    ("wrong-data", "The data are wrong or out of date"),
    ("clinical-judgement", "Other clinical judgement"),
];

#[derive(Default, Serialize, ToSchema)]
pub struct Cards {
    cards: Vec<CdsCard>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct CdsCard {
    summary: String,
    /// Markdown.
    detail: String,
    indicator: &'static str,
    #[schema(value_type = Object)]
    source: Value,
    #[schema(value_type = Vec<Object>)]
    links: [Value; 1],
    /// The id of the recommendation.
    #[serde(skip_serializing_if = "Option::is_none")]
    uuid: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    suggestions: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    selection_behavior: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    override_reasons: Vec<Coding>,
}

/// Text that Markdown shows as it is written, whatever it holds.
fn plain(text: &str) -> String {
    let escaped = |letter: char| match letter {
        // Some renderers pass HTML through before they read backslashes.
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        _ if letter.is_ascii_punctuation() => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    text.chars().map(escaped).collect()
}

fn expectation(Expectation { expected_outcome, interval, risk, .. }: &Expectation) -> Option<String> {
    let figures = [
        Some(format!("expected {}", number((*expected_outcome)?))),
        interval.map(|[low, high]| format!("90% interval {} to {}", number(low), number(high))),
        risk.map(|risk| format!("risk {}", percent(risk))),
    ];
    Some(Vec::from_iter(figures.into_iter().flatten()).join(", "))
}

fn option_line(option: &TreatmentOption) -> String {
    let secondary =
        option.outcomes.iter().filter_map(|(name, it)| Some(format!("; {}: {}", plain(name), expectation(it)?)));
    let figures = [
        expectation(&option.main),
        option.probability_best.map(|chance| format!("{} likely the best", percent(chance))),
        option.extrapolated.then(|| "not given to similar patients".to_owned()),
        option.long_term_value.map(|value| format!("long-term value {}", number(value))),
    ];
    let figures: Vec<String> = figures.into_iter().flatten().collect();
    format!("- **{}** {}{}", plain(&option.treatment), figures.join(", "), String::from_iter(secondary))
}

fn reason_line(Reason { visit, treatment, name, outcome, shift, .. }: &Reason) -> String {
    let name = name.as_ref().map_or_else(String::new, |name| format!("{name} "));
    format!("Visit {visit}, {name}{outcome} on {treatment}, spoke {} it.", if *shift > 0.0 { "for" } else { "against" })
}

pub struct Writer<'a> {
    pub present: &'a Present,
    pub mapping: &'a Mapping,
    pub key: &'a PatientKey,
    pub base_url: &'a str,
    /// As the record words them. All are shown, since a text may name more than the mapping found in it.
    pub allergies: &'a [&'a str],
    /// What could not be read, which a clinician should know.
    pub notes: Vec<String>,
}

impl Writer<'_> {
    pub fn recommendation(self, answer: &Answer) -> Cards {
        let outcome = &self.present.served.model.schema().outcome;
        let better = if outcome.goal.sign() > 0.0 { "more" } else { "less" };
        let options: Vec<String> = answer.options.iter().take(SHOWN_OPTIONS).map(option_line).collect();
        let weights =
            answer.weights.0.iter().map(|(name, weight)| format!(", with {} at a weight of {weight}", plain(name)));
        let (name, weights) = (plain(&outcome.name), String::from_iter(weights));
        let mut detail =
            vec![format!("The first options, by {name} ({better} is better){weights}:"), options.join("\n")];
        detail.extend(
            answer
                .exploratory
                .then(|| "This is not the first option. It may be the best, and trying it will tell.".to_owned()),
        );
        let missing: Vec<_> = answer.warnings.iter().filter_map(|warning| warning.feature.as_ref()).collect();
        let remarks = (answer.reasons.iter().map(reason_line))
            .chain((!missing.is_empty()).then(|| format!("No usable value for {}.", listed(missing))))
            .chain(answer.warnings.iter().filter_map(|warning| warning.detail.clone()));
        detail.extend(remarks.map(|remark| plain(&remark)));
        let reason = |(code, display): (&str, &str)| Coding {
            system: Some("urn:regimen:override-reason".to_owned()),
            code: Some(code.to_owned()),
            display: Some(display.to_owned()),
        };
        let card = CdsCard {
            uuid: Some(answer.id.clone()),
            suggestions: vec![self.suggestion(answer)],
            selection_behavior: Some("at-most-one"),
            override_reasons: OVERRIDE_REASONS.map(reason).into(),
            ..self.card(&format!("Consider {}", answer.treatment), detail)
        };
        Cards { cards: vec![card] }
    }

    pub fn awaiting(self, treatment: &str) -> Cards {
        let how = if self.mapping.outcome.is_some() { "in the health record or the console" } else { "in the console" };
        let detail = vec![format!("The next recommendation comes once the outcome is recorded {how}.")];
        Cards { cards: vec![self.card(&format!("Awaiting the outcome of {treatment}"), detail)] }
    }

    pub fn nothing_allowed(self) -> Cards {
        let card = self.card("The exclusions leave no treatment to recommend", Vec::new());
        Cards { cards: vec![CdsCard { indicator: "warning", ..card }] }
    }

    fn card(&self, summary: &str, mut detail: Vec<String>) -> CdsCard {
        let (PatientKey { program, name, .. }, synthetic) = (self.key, self.present.served.model.description.synthetic);
        detail.extend(
            (!self.allergies.is_empty()).then(|| plain(&format!("Allergies on record: {}.", listed(self.allergies)))),
        );
        let exclusions = &self.present.exclusions;
        detail.extend((!exclusions.is_empty()).then(|| plain(&format!("Ruled out: {}.", listed(exclusions)))));
        detail.extend(self.notes.iter().map(|note| plain(note)));
        detail.push(format!(
            "{}It has not been clinically validated.",
            if synthetic { "This model was trained on made-up patients. " } else { "" }
        ));
        // A summary is plain text by the specification, and not every client treats it so.
        let mut summary =
            format!("{}{summary}", if synthetic { "Demonstration: " } else { "" }).replace('<', "‹").replace('>', "›");
        if summary.len() > SUMMARY_CHARS {
            summary = format!("{}…", &summary[..summary.floor_char_boundary(SUMMARY_CHARS - '…'.len_utf8())]);
        }
        let url = format!("{}/#/programs/{program}/patients/{}", self.base_url, url_part(name));
        CdsCard {
            summary,
            detail: detail.join("\n\n"),
            indicator: if self.notes.is_empty() { "info" } else { "warning" },
            source: json!({"label": format!("regimen: {program}")}),
            links: [json!({"label": "Open in the console", "url": url, "type": "absolute"})],
            uuid: None,
            suggestions: Vec::new(),
            selection_behavior: None,
            override_reasons: Vec::new(),
        }
    }

    fn suggestion(&self, answer: &Answer) -> Value {
        let draft = |medication: &str| {
            let coding =
                self.mapping.medications.get(medication).and_then(|codes| codes.first()).map(|code| code.coding());
            let order = json!({
                "resourceType": "MedicationRequest",
                "status": "draft",
                "intent": "proposal",
                "subject": {"reference": format!("Patient/{}", self.key.name)},
                "medicationCodeableConcept": Concept { coding: Vec::from_iter(coding), text: Some(medication.to_owned()) },
            });
            json!({"type": "create", "description": format!("Draft an order for {medication}"), "resource": order})
        };
        // From the recommendation's id, so that the same card always has the same suggestion.
        let bits = u128::from_str_radix(&digest(&answer.id), 16).expect("a digest is 128 bits in hexadecimal");
        let uuid = uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().to_string();
        let mut suggestion = json!({"label": answer.treatment, "uuid": uuid, "isRecommended": true});
        let medications = self
            .present
            .served
            .serving
            .ingredients
            .medications_in(&answer.treatment)
            .into_iter()
            .filter(|name| !name.is_empty());
        let actions: Vec<Value> = medications.map(draft).collect();
        if !actions.is_empty() {
            suggestion["actions"] = actions.into();
        }
        suggestion
    }
}
