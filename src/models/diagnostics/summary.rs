//! A model's card, with what it shows put into plain words.

use super::assignment::Design;
use crate::domain::{Cohort, Schema};
use crate::error::{Result, listed, quoted};
use crate::models::{Assignment, DEFAULT_MIN_SUPPORT, Effect, Findings, ModelCard};
use crate::numerics::normal_quantile;

/// Below this, most patients are unlike those who got a treatment.
const POOR_OVERLAP: f64 = 0.5;
const FEW_VISITS: usize = 500;

pub fn card(cohort: &Cohort, findings: Findings) -> Result<ModelCard> {
    let (schema, support, assignment) = (&cohort.schema, cohort.support(), Assignment::of(cohort)?);
    let treatments_differ = clearly_differ(&findings.effects);
    let treatments_where = |test: &dyn Fn(usize) -> bool| {
        let names: Vec<_> = (0..support.len())
            .filter(|&treatment| test(treatment))
            .map(|treatment| &schema.treatments[treatment])
            .collect();
        (!names.is_empty()).then(|| listed(names))
    };
    let rare = treatments_where(&|treatment| support[treatment] < DEFAULT_MIN_SUPPORT);
    let narrow = treatments_where(&|treatment| assignment.overlap[treatment].is_some_and(|share| share < POOR_OVERLAP));
    let summary = [
        Some(on_effects(schema, &findings.effects, treatments_differ)),
        (findings.subtypes.len() > 1).then(|| format!("Held-out patients are best predicted with {} subtypes. They are patterns in these records, and not diagnoses.", findings.subtypes.len())),
        (!findings.modifiers.is_empty()).then(|| format!("How the treatments compare depends on {}, so the best on average need not be a patient's best.", listed(&findings.modifiers))),
        Some(on_design(&assignment)),
        (assignment.design == Design::LooksRandomised && cohort.visit_count() < FEW_VISITS).then(|| "In so few visits, only a strong dependence would show.".to_owned()),
        narrow.map(|names| format!("Most patients are unlike those who got {names}, so for them the model extrapolates.")),
        rare.map(|names| format!("With fewer than {DEFAULT_MIN_SUPPORT} visits, these are not recommended by default: {names}.")),
        on_prediction(&findings),
    ];
    Ok(ModelCard {
        patients: cohort.patient_count(),
        visits: cohort.visit_count(),
        data_hash: cohort.hash(),
        summary: summary.into_iter().flatten().collect(),
        support,
        treatments_differ,
        assignment: Some(assignment),
        findings,
    })
}

/// Whether any effect stands out, with 5% of false alarms over all of them. Two effects are one comparison.
fn clearly_differ(effects: &[Effect]) -> Option<bool> {
    let comparisons = match effects.len() {
        0 => return None,
        2 => 1,
        count => count,
    };
    let stretch = normal_quantile(1.0 - 0.025 / comparisons as f64) / normal_quantile(0.975);
    Some(
        effects.iter().any(|Effect { estimate, .. }| estimate.value.abs() > stretch * (estimate.high - estimate.value)),
    )
}

fn on_effects(schema: &Schema, effects: &[Effect], differ: Option<bool>) -> String {
    let merit = |effect: &&Effect| schema.outcome.goal.sign() * effect.estimate.value;
    match (differ, effects.iter().max_by(|a, b| merit(a).total_cmp(&merit(b)))) {
        (Some(true), Some(best)) => {
            format!("The treatments clearly differ on average, and {} has the best estimate.", quoted(&best.treatment))
        }
        (Some(_), _) => "There is no clear difference between the treatments on average.".to_owned(),
        (None, _) => {
            "This method estimates no average effects. To see whether the treatments differ, train the default one."
                .to_owned()
        }
    }
}

fn on_design(Assignment { design, depends_on, .. }: &Assignment) -> String {
    const BIAS: &str = "a reason for the choices that is in no column would bias the effects";
    match design {
        Design::Observational => format!(
            "The data are observational: the treatment went with {}. The model adjusts for what is recorded, and {BIAS}.",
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

fn on_prediction(findings: &Findings) -> Option<String> {
    let (ours, plain) = (&findings.held_out, findings.baseline.as_ref()?);
    // Under normal errors, the logarithm of their size is the log-loss but for a constant.
    let by_errors = || Some((plain.rmse? / ours.rmse?).ln());
    let gain = plain.log_loss.zip(ours.log_loss).map(|(plain, ours)| plain - ours).or_else(by_errors)?;
    let how = match gain {
        0.01.. => "better than",
        ..-0.01 => "worse than",
        _ => "about as well as",
    };
    Some(format!("It predicts held-out patients' outcomes {how} a plain regression."))
}
