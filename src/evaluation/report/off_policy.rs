//! An off-policy evaluation's page.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::page::{estimate, made_up_notice, number, page, percent, table};
use super::plot::{Plot, Series};
use crate::domain::{Cohort, Goal};
use crate::error::Result;
use crate::evaluation::off_policy::{Evaluation, Overlap};
use crate::models::Estimate;

const ESTIMATORS: [(&str, &str); 6] = [
    ("wdr", "Weighted doubly robust"),
    ("dr", "Doubly robust"),
    ("wis", "Weighted importance sampling"),
    ("wpdis", "Weighted per-decision importance sampling"),
    ("pdis", "Per-decision importance sampling"),
    ("is", "Importance sampling"),
];

fn verdict(difference: Estimate, goal: Goal, other: &str) -> Markup {
    html! { p { strong {
        @if difference.low <= 0.0 && difference.high >= 0.0 { "These records do not show that the policy differs from " }
        @else if difference.value * goal.sign() > 0.0 { "By these records the policy would have done better than " }
        @else { "By these records the policy would have done worse than " }
        (other) ": the difference is " (estimate(difference)) "."
    } } }
}

fn by_estimator(headings: [&str; 2], columns: [&BTreeMap<String, Estimate>; 2]) -> Markup {
    let row = |(key, name): (&str, &str)| vec![name.to_owned(), estimate(columns[0][key]), estimate(columns[1][key])];
    table(&["Estimator", headings[0], headings[1]], ESTIMATORS.map(row))
}

fn reach(overlap: &Overlap) -> Markup {
    html! {
        li { "The effective sample size is " (number(overlap.effective_sample_size())) "." }
        li { (percent(overlap.patients)) " of patients had care that the policy might have given too." }
        li { "The mean weight is " (number(overlap.mean_weight)) "; it is near 1 where the records hold all that the policy would do." }
        @if overlap.missing > 0.0 { li { "Intervals allow for any outcome on the " (percent(overlap.missing)) " of its paths that they lack." } }
    }
}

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
            (verdict(differences["wdr"], outcome.goal, "that care"))
            (by_estimator(["The policy's value", "Less observed care"], [estimates, differences]))
        }
        @if let Some(reason) = &evaluation.reason { p.notice { "There is no estimate: " (reason) "." } }
        @if let Some(against) = &evaluation.against {
            h2 { "Against " (against.name) }
            @if let Some((estimates, differences)) = against.estimates.as_ref().zip(against.differences.as_ref()) {
                (verdict(differences["wdr"], outcome.goal, &against.name))
                (by_estimator(["The second policy's value", "The first less the second"], [estimates, differences]))
            }
            @if let Some(reason) = &against.reason { p.notice { "There is no difference to report: " (reason) "." } }
            @if let Some(overlap) = &against.overlap { p { "For the second policy:" } ul { (reach(overlap)) } }
        }
        h2 { "How far the records reach" }
        ul {
            (reach(overlap))
            @if evaluation.propensities == "estimated" {
                li { "The chance of each treatment was estimated from the features. Whatever else swayed the clinicians biases the result." }
            } @else { li { "The chance of each treatment was taken from the records." } }
            li { "A model that was trained on these same patients looks better here than it is." }
        }
        .figures { (Plot { caption: "Effective sample size by horizon", x: "visit", y: "patients" }.lines(&[sizes])?) }
    };
    Ok(page(&format!("Evaluation: {policy}"), body))
}
