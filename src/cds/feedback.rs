//! What clinicians did with cards. It is kept beside the recommendation, and never counts as a treatment given.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::fhir::Coding;
use super::service::Cds;
use crate::error::{Error, Result, listed, require};
use crate::store::Actor;
use crate::{json, limits};

#[derive(Deserialize, ToSchema)]
pub struct Feedbacks {
    feedback: Vec<Feedback>,
}

/// The time comes first, so that stored feedback sorts by it.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Feedback {
    #[schema(value_type = String, format = DateTime)]
    outcome_timestamp: Timestamp,
    card: String,
    #[schema(inline)]
    outcome: Verdict,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    accepted_suggestions: Vec<AcceptedSuggestion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    override_reason: Option<OverrideReason>,
}

#[derive(PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Accepted,
    Overridden,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct AcceptedSuggestion {
    id: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct OverrideReason {
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Coding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_comment: Option<String>,
}

impl Cds {
    /// Feedback on known cards is stored even where another card is unknown, and sending it again doubles nothing.
    pub async fn add_feedback(&self, actor: &Actor, program: &str, Feedbacks { feedback }: Feedbacks) -> Result<()> {
        self.programs.check_exists(program).await?;
        let (most, most_bytes, mut rows) = (limits::FEEDBACK_ENTRIES, limits::FEEDBACK_BYTES, Vec::new());
        require!(feedback.len() <= most, "too_large", "feedback has more than {most} entries, the limit");
        for (index, entry) in feedback.into_iter().enumerate() {
            let (content, is_whole) =
                (json::write(&entry), entry.outcome != Verdict::Accepted || !entry.accepted_suggestions.is_empty());
            require!(is_whole, "invalid_field", "feedback[{index}]: an accepted card needs acceptedSuggestions");
            require!(
                content.len() <= most_bytes,
                "too_large",
                "feedback[{index}] is longer than {most_bytes} bytes, the limit"
            );
            rows.push((entry.card.to_lowercase(), content));
        }
        match &self.store.add_feedback(rows, &actor.did("feedback").in_program(program)).await?[..] {
            [] => Ok(()),
            unknown => {
                Err(Error::invalid("unknown_card", format!("feedback: this service has no card {}", listed(unknown))))
            }
        }
    }
}
