//! An off-policy evaluation's page.

use maud::html;

use super::page::{estimate, made_up_notice, number, page, percent, table};
use super::plot::{Plot, Series};
use crate::domain::Cohort;
use crate::error::Result;
use crate::evaluation::off_policy::Evaluation;
use crate::models::Estimate;

const ESTIMATORS: [(&str, &str); 6] = [
    ("wdr", "Weighted doubly robust"),
    ("dr", "Doubly robust"),
    ("wis", "Weighted importance sampling"),
    ("wpdis", "Weighted per-decision importance sampling"),
    ("pdis", "Per-decision importance sampling"),
    ("is", "Importance sampling"),
];

pub fn evaluation(policy: &str, cohort: &Cohort, evaluation: &Evaluation) -> Result<String> {
    let (outcome, overlap) = (&cohort.schema.outcome, &evaluation.overlap);
    let sizes = Series::counted(
        "effective sample size",
        overlap.effective_sample_size_by_visit.iter().map(|&size| Estimate::new(size, 0.0)),
    );
    let body = html! {
        p {
            "A value is the mean over " (evaluation.patients) " patients of " (outcome.name) ", summed over " (evaluation.horizon)
            " visits with a discount of " (evaluation.discount) ". " @if outcome.goal.sign() < 0.0 { "Less" } @else { "More" }
            " is better. Intervals are 95%."
        }
        @if cohort.synthetic { (made_up_notice()) }
        p { "The care that was given earned " strong { (estimate(evaluation.observed)) } "." }
        @if let Some((estimates, differences)) = evaluation.estimates.as_ref().zip(evaluation.differences.as_ref()) {
            @let gain = differences["wdr"];
            p { strong {
                @if gain.low <= 0.0 && gain.high >= 0.0 { "These records do not show that the policy differs from it." }
                @else if gain.value * outcome.goal.sign() > 0.0 { "By these records the policy would have done better." }
                @else { "By these records the policy would have done worse." }
            } }
            @let row = |(key, name): (&str, &str)| vec![name.to_owned(), estimate(estimates[key]), estimate(differences[key])];
            (table(&["Estimator", "The policy's value", "Less observed care"], ESTIMATORS.map(row)))
        }
        @if let Some(reason) = &evaluation.reason { p.notice { "There is no estimate: " (reason) "." } }
        h2 { "How far the records reach" }
        ul {
            li { "The effective sample size is " (number(evaluation.effective_sample_size)) "." }
            li { (percent(overlap.patients)) " of patients had care that the policy might have given too." }
            li { "The mean weight is " (number(overlap.mean_weight)) "; it is near 1 where the records hold all that the policy would do." }
            @if overlap.missing > 0.0 { li { "Intervals allow for any outcome on the " (percent(overlap.missing)) " of its paths that they lack." } }
            @if evaluation.propensities == "estimated" {
                li { "The chance of each treatment was estimated from the features. Whatever else swayed the clinicians biases the result." }
            } @else { li { "The chance of each treatment was taken from the records." } }
            li { "A model that was trained on these same patients looks better here than it is." }
        }
        .figures { (Plot { caption: "Effective sample size by horizon", x: "visit", y: "patients" }.lines(&[sizes])?) }
    };
    Ok(page(&format!("Evaluation: {policy}"), body))
}
