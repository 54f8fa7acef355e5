//! What a model's card shows, in plain words.

use super::assignment::{Assignment, Design};
use super::card::{Band, DEFAULT_MIN_SUPPORT, Estimate, Findings, ModelCard};
use crate::domain::{Outcome, OutcomeKind, Schema};
use crate::error::{listed, quoted};
use crate::models::evidence::{Benefit, Contrast, Evidence, Rule, Scope};
use crate::numerics::significant;

/// Below this, most patients are unlike those who got a treatment.
const POOR_OVERLAP: f64 = 0.5;
const FEW_VISITS: usize = 500;
/// Between the shares of two treatments' patients who dropped out.
const UNEVEN_DROPOUT: f64 = 0.1;

pub fn of(card: &ModelCard, schema: &Schema) -> Vec<String> {
    let ModelCard { support, evidence, findings, assignment, .. } = card;
    let treatments_where = |test: &dyn Fn(usize) -> bool| {
        let names = Vec::from_iter((0..support.len()).filter(|&it| test(it)).map(|it| &schema.treatments[it]));
        (!names.is_empty()).then(|| listed(names))
    };
    let overlap = |treatment: usize| assignment.as_ref()?.overlap[treatment];
    let rare = treatments_where(&|treatment| support[treatment] < DEFAULT_MIN_SUPPORT);
    let narrow = treatments_where(&|treatment| overlap(treatment).is_some_and(|share| share < POOR_OVERLAP));
    let looks_randomised = assignment.as_ref().is_some_and(|it| it.design == Design::LooksRandomised);
    let sentences = [
        evidence.benefit.as_ref().map(|benefit| on_benefit(benefit, schema) + if schema.secondary.is_empty() { "" } else { " That counts the main outcome alone." }),
        on_contrasts(card, schema),
        on_risk(evidence, schema),
        on_secondary(evidence, schema),
        on_withheld(&evidence.contrasts),
        (!findings.modifiers.is_empty()).then(|| format!("How the treatments compare depends on {}, so the best on average need not be a patient's best.", listed(&findings.modifiers))),
        evidence.rule.as_ref().map(|rule| on_rule(rule, schema)),
        (findings.subtypes.len() > 1).then(|| format!("Held-out patients are best predicted with {} subtypes. They are patterns in these records, and not diagnoses.", findings.subtypes.len())),
        assignment.as_ref().map(on_design),
        (looks_randomised && card.visits < FEW_VISITS).then(|| "In so few visits, only a strong dependence would show.".to_owned()),
        on_dropout(evidence),
        narrow.map(|names| format!("Most patients are unlike those who got {names}, so for them the model extrapolates.")),
        rare.map(|names| format!("With fewer than {DEFAULT_MIN_SUPPORT} visits, these are not recommended by default: {names}.")),
        on_prediction(findings),
    ];
    sentences.into_iter().flatten().collect()
}

/// A difference in an outcome, with its interval.
fn amount(estimate: Estimate, outcome: &Outcome) -> String {
    in_units(estimate, matches!(outcome.kind, OutcomeKind::YesNo { .. }))
}

fn in_units(estimate: Estimate, is_chance: bool) -> String {
    let (scale, unit) = if is_chance { (100.0, " percentage points") } else { (1.0, "") };
    let Estimate { value, low, high } = estimate.map(|value| significant(scale * value, 3) + 0.0);
    format!("{value}{unit} (95% interval {low} to {high})")
}

fn on_benefit(Benefit { over_best_single, over_usual_care, best_single, .. }: &Benefit, schema: &Schema) -> String {
    let (best, usual) = (quoted(best_single), amount(*over_usual_care, &schema.outcome));
    match (over_best_single.low > 0.0, over_usual_care.low > 0.0) {
        (true, _) => format!(
            "Personalising gains {} a visit over giving everyone {best}, and {usual} over the care that was given.",
            amount(*over_best_single, &schema.outcome)
        ),
        (false, true) => format!(
            "Personalising shows no gain over giving everyone {best}. Following the model gains {usual} a visit over the care that was given."
        ),
        (false, false) => {
            format!("Personalising shows no gain over giving everyone {best}, or over the care that was given.")
        }
    }
}

/// It names the best treatment, and quotes the clearest contrast.
fn on_contrasts(card: &ModelCard, schema: &Schema) -> Option<String> {
    let estimated = card.evidence.contrasts.iter().filter_map(|contrast| Some((contrast, contrast.estimate()?)));
    let merit = |estimate: Estimate| schema.outcome.goal.sign() * estimate.value;
    let best = estimated.max_by(|a, b| merit(a.1).total_cmp(&merit(b.1)))?;
    let (clearest, estimate) = clearest(&card.evidence.contrasts)?;
    let [treatment, reference] = [&clearest.treatment, &clearest.reference].map(|name| quoted(name));
    let finding = match (card.treatments_differ, schema.treatments.len()) {
        (Some(true), _) => {
            let first = quoted(if merit(best.1) > 0.0 { &best.0.treatment } else { &best.0.reference });
            format!("The treatments clearly differ on average, and {first} has the best estimate.")
        }
        (_, 2) => "There is no clear difference between the treatments on average.".to_owned(),
        _ => format!("No treatment clearly differs from {reference} on average."),
    };
    let scope = if clearest.scope == Scope::Visit { " at one visit" } else { "" };
    let limit = clearest.overlap.filter(|&share| share < 0.9).map_or_else(String::new, |share| {
        format!(
            " That holds for the {:.0}% of visits at which either might have been given, and may not for the rest.",
            100.0 * share
        )
    });
    let outcome = schema.outcome.measure();
    Some(format!(
        "{finding} Against {reference}, {treatment} changes {outcome}{scope} by {}.{limit}",
        amount(estimate, &schema.outcome)
    ))
}

/// The contrast that lies the most standard errors from zero.
fn clearest(contrasts: &[Contrast]) -> Option<(&Contrast, Estimate)> {
    let clarity = |it: Estimate| it.value.abs() / (it.high - it.low + 1e-300);
    let estimated = contrasts.iter().filter_map(|contrast| Some((contrast, contrast.estimate()?)));
    estimated.max_by(|a, b| clarity(a.1).total_cmp(&clarity(b.1)))
}

fn on_change(Contrast { treatment, reference, .. }: &Contrast, measure: &str, amount: &str) -> String {
    format!("Against {}, {} changes {measure} by {amount}.", quoted(reference), quoted(treatment))
}

fn on_risk(evidence: &Evidence, schema: &Schema) -> Option<String> {
    let ((contrast, estimate), time) = (clearest(&evidence.risk_contrasts)?, schema.outcome.time()?);
    Some(on_change(contrast, &format!("the risk of the event by {}", time.event_horizon), &in_units(estimate, true)))
}

fn on_secondary(evidence: &Evidence, schema: &Schema) -> Option<String> {
    let sentences = schema.secondary.iter().filter_map(|outcome| {
        let (contrast, estimate) = clearest(evidence.secondary_contrasts.get(&outcome.name)?)?;
        Some(on_change(contrast, &outcome.measure(), &amount(estimate, outcome)))
    });
    sentences.reduce(|first, next| format!("{first} {next}"))
}

/// The first reason, with every treatment that it holds for.
fn on_withheld(contrasts: &[Contrast]) -> Option<String> {
    let first = contrasts.iter().find(|contrast| contrast.reason.is_some())?;
    let alike = listed(contrasts.iter().filter(|it| it.reason == first.reason).map(|it| &it.treatment));
    Some(format!("The records cannot compare {alike} with {}: {}.", quoted(&first.reference), first.reason.as_ref()?))
}

fn on_rule(rule: &Rule, schema: &Schema) -> String {
    let branches =
        rule.branches.iter().map(|it| format!("{} if {}", quoted(&it.treatment), it.conditions.join(" and ")));
    format!(
        "A short rule gains {} a visit over the best single treatment: {}.",
        amount(rule.over_best_single, &schema.outcome),
        Vec::from_iter(branches).join("; ")
    )
}

fn on_dropout(Evidence { courses, corrected_for_dropout, .. }: &Evidence) -> Option<String> {
    if *corrected_for_dropout {
        return Some("Patients left some treatments sooner than others, so a mixed model has allowed for their earlier outcomes and for the drift over visits.".to_owned());
    }
    let mut courses = Vec::from_iter(courses.iter().filter(|course| course.patients > 0));
    courses.sort_by(|a, b| a.dropout.total_cmp(&b.dropout));
    let (least, most) = (courses.first()?, courses.last()?);
    let variance: f64 = [least, most].iter().map(|it| 0.25 / it.patients as f64).sum();
    (most.dropout - least.dropout > UNEVEN_DROPOUT.max(2.0 * variance.sqrt())).then(|| {
        let [most, least] = [most, least].map(|it| format!("{:.0}% of those who started on {}", 100.0 * it.dropout, quoted(&it.treatment)));
        format!("Outcomes are missing or end early for {most} and {least}. If they left for a reason that is not recorded, that may bias the contrasts.")
    })
}

fn on_design(Assignment { design, depends_on, .. }: &Assignment) -> String {
    const BIAS: &str = "a reason for the choices that is in no column would bias the effects";
    match design {
        Design::Observational => format!(
            "The data are observational: the treatment went with {}. The contrasts adjust for what is recorded, and {BIAS}.",
            listed(depends_on)
        ),
        Design::LooksRandomised => format!(
            "The data look randomised: nothing that is recorded clearly went with the choice of treatment. If they were not, {BIAS}."
        ),
        Design::Unknown => format!(
            "Nothing in these data tells whether they were randomised or observational. If they are observational, {BIAS}."
        ),
    }
}

/// The mean's error decides. The log-loss can only withhold praise, since it rewards a well-shaped spread too.
fn on_prediction(findings: &Findings) -> Option<String> {
    let (ours, plain) = (&findings.held_out, findings.baseline.as_ref()?);
    let loses_in_spread = plain.log_loss.zip(ours.log_loss).is_some_and(|(plain, ours)| ours > plain + 0.01);
    let how = match (plain.rmse? / ours.rmse?).ln() {
        0.01.. if !loses_in_spread => "better than",
        ..-0.01 => "worse than",
        _ => "about as well as",
    };
    // Three standard errors, and a tenth of an outcome's own error.
    let is_off = |&&Band { predicted, observed, .. }: &&Band| {
        (predicted - observed.value).abs()
            > (1.5 * (observed.high - observed.value)).max(0.1 * ours.rmse.unwrap_or(0.0))
    };
    let calibration = match (findings.calibration.iter().filter(is_off).count(), findings.calibration.len()) {
        (0, _) => String::new(),
        (off, bands) => {
            format!(" In {off} of {bands} bands of its predictions, the mean outcome is clearly not as predicted.")
        }
    };
    Some(format!("It predicts held-out patients' outcomes {how} a plain regression.{calibration}"))
}
