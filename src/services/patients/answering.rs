//! A recommendation: from a belief and a question to the answer that the caller reads.

use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::belief_cache::CachedBelief;
use super::time::day_of;
use crate::decision::{Eligibility, Formulary, Protocol};
use crate::domain::{Context, Warning};
use crate::error::Result;
use crate::json;
use crate::models::Situation;
use crate::numerics::{pick, rounded};
use crate::services::option::TreatmentOption;
use crate::store::VisitRow;

/// All that an answer depends on besides the visits. It is stored with the answer, which can then be computed again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct DecisionInputs {
    pub model: String,
    pub serving: Protocol,
    pub exclude: Vec<String>,
    pub standing: Vec<String>,
    /// The draw among treatments, in [0, 1).
    pub uniform: f64,
    /// The features whose values came from a health record, which may withdraw them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from_record: Vec<String>,
    /// A digest of the request's `Idempotency-Key`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Whether the visit was dated over a year after the question.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_postdated: bool,
}

/// Answers for an open visit, given all the visits before it.
pub(super) fn answer(id: String, past: &CachedBelief, inputs: &DecisionInputs, visit: &VisitRow) -> Result<Answer> {
    let CachedBelief { model, belief, .. } = past;
    let (schema, serving) = (model.schema(), &inputs.serving);
    let named: Context = json::read(&visit.context)?;
    let context = schema.encode_context(&named);
    let (day, mut warnings) = (day_of(visit), schema.context_warnings(&named, &context));
    let postdated = || Warning::new("unusual_date", "this visit is dated over a year from now");
    let of_gap = day.zip(past.day).and_then(|(now, before)| schema.gap_warning(now - before));
    warnings.extend(of_gap.or_else(|| inputs.is_postdated.then(postdated)));
    warnings.extend(model.description.card.warnings.iter().cloned());

    let formulary = Formulary::new(&schema.treatments, &serving.ingredients);
    let eligibility = Eligibility::new(&formulary, &inputs.exclude, &inputs.standing, &mut warnings);
    let allowed = eligibility.allowed(&model.description.card.support, serving.min_support, &mut warnings)?;
    let decision = serving.decide(&**belief, &Situation { context: &context, day, allowed: &allowed })?;
    decision.check()?;
    let ranking = decision.ranking(&allowed);
    warnings.extend(decision.close_call(&ranking, schema, &serving.weights));
    // In the schema's order and not by rank, so that a small edit seldom changes the pick.
    let picked = pick(&decision.probabilities, inputs.uniform);
    Ok(Answer {
        id,
        visit: visit.visit,
        model: model.id.clone(),
        synthetic: model.description.synthetic,
        treatment: schema.treatments[picked].clone(),
        probability: decision.probabilities[picked],
        exploratory: picked != ranking[0],
        options: ranking.iter().map(|&treatment| TreatmentOption::new(model, &decision, treatment)).collect(),
        excluded: eligibility.excluded_names(),
        weights: serving.weights.clone(),
        subtypes: decision
            .subtypes
            .map(|probabilities| probabilities.into_iter().map(|chance| (chance * 1e9).round() / 1e9).collect()),
        phi: decision.phi.map(rounded),
        reasons: past.reasons(picked, &ranking, &serving.weights),
        warnings,
    })
}
