//! A model card's page. A checkpoint may come from anywhere, so no list in it is trusted to have its right length.

use maud::{Markup, html};

use super::page::{estimate, made_up_notice, number, or_dash, page, percent, table};
use super::plot::{Plot, Series};
use super::{evidence, outcomes};
use crate::domain::{Feature, FeatureKind, Schema};
use crate::error::Result;
use crate::models::{Description, Estimate, Findings, HeldOut};

pub fn model_card(id: &str, model: &Description) -> Result<String> {
    let (Description { schema, card, training, .. }, findings) = (model, &model.card.findings);
    let body = html! {
        p {
            "Model " (id) ": " (name_of(&training.method))
            @if !training.abilities().plans { " with the " (name_of(&training.latent)) " latent" }
            ", trained on " (card.patients) " patients and " (card.visits) " visits. "
            @for outcome in schema.outcomes() {
                "The outcome " (outcome.name) " is " (outcome.described())
                ", and " @if outcome.goal.sign() < 0.0 { "less" } @else { "more" } " is better. "
            }
            "It has not been clinically validated."
        }
        @if model.synthetic { (made_up_notice()) }
        @for detail in card.warnings.iter().filter_map(|warning| warning.detail.as_ref()) { p.notice { "Warning: " (detail) "." } }
        ul.findings { @for sentence in &card.summary { li { (sentence) } } }
        (evidence::contrasts(schema, &card.evidence))
        (outcomes::survival(schema, &card.evidence)?)
        (outcomes::secondary(schema, &card.evidence))
        (evidence::benefit(&card.evidence))
        (evidence::figures(&card.evidence)?)
        (evidence::subgroups(schema, card))
        (evidence::trust(&card.evidence))
        (treatments(model))
        @if findings.subtypes.len() > 1 { (subtypes(schema, findings)) }
        (held_out(findings)?)
        h2 { "Features" }
        @if schema.features.is_empty() { p { "There are none." } } @else {
            (table(&["Feature", "Values in training", "Missing"], schema.features.iter().map(feature)))
        }
        @if !card.evidence.contrasts.is_empty() { (evidence::methods()) }
    };
    Ok(page("Model card", body))
}

fn name_of(setting: &impl clap::ValueEnum) -> String {
    setting.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn treatments(Description { schema, card, .. }: &Description) -> Markup {
    let row = |(index, (name, support)): (usize, (&String, &usize))| {
        let overlap = card.assignment.as_ref().and_then(|assignment| *assignment.overlap.get(index)?);
        let effect = or_dash(card.findings.effects.get(index), |effect| estimate(effect.estimate));
        vec![name.clone(), support.to_string(), effect, or_dash(overlap, percent)]
    };
    html! {
        h2 { "Treatments" }
        (table(&["Treatment", "Visits with an outcome", "Adjusted effect", "Overlap"], schema.treatments.iter().zip(&card.support).enumerate().map(row)))
        p {
            "An effect is the change in the outcome against the mix of treatments that was given, with a 95% interval. "
            "Overlap is the share of all visits that resemble those at which the treatment was given."
        }
    }
}

fn subtypes(schema: &Schema, findings: &Findings) -> Markup {
    let named =
        (1..).zip(&findings.subtypes).map(|(number, subtype)| format!("Subtype {number} ({})", percent(subtype.share)));
    let headings: Vec<String> = ["Treatment".to_owned()].into_iter().chain(named).collect();
    let row = |(index, name): (usize, &String)| {
        let responses = findings.subtypes.iter().map(|subtype| or_dash(subtype.responses.get(index).copied(), number));
        [name.clone()].into_iter().chain(responses).collect()
    };
    html! {
        h2 { "How the subtypes respond" }
        (table(&headings.iter().map(String::as_str).collect::<Vec<_>>(), schema.treatments.iter().enumerate().map(row)))
        @if let Some(sd) = findings.own_response_sd.filter(|&sd| sd > 0.0) {
            p { "A patient's own response differs from their subtype's with a standard deviation of " (number(sd)) "." }
        }
    }
}

fn held_out(findings: &Findings) -> Result<Markup> {
    let row = |(name, scores): (&str, &HeldOut)| {
        let figures = [scores.log_loss, scores.rmse, scores.reconstruction_loss]
            .map(|figure| or_dash(figure, |figure| format!("{figure:.3}")));
        [vec![name.to_owned()], figures.into()].concat()
    };
    let rows = [("This model", &findings.held_out)]
        .into_iter()
        .chain(findings.baseline.iter().map(|scores| ("A plain regression", scores)));
    let exactly = |value| Estimate::new(value, 0.0);
    let bands = [
        Series {
            name: "observed".to_owned(),
            points: findings.calibration.iter().map(|band| (band.predicted, band.observed)).collect(),
        },
        Series {
            name: "if calibrated".to_owned(),
            points: findings.calibration.iter().map(|band| (band.predicted, exactly(band.predicted))).collect(),
        },
    ];
    let losses = [
        Series::counted("validation", findings.losses.iter().filter_map(|losses| losses.validation).map(exactly)),
        Series::counted("training", findings.losses.iter().map(|losses| exactly(losses.training))),
    ];
    Ok(html! {
        h2 { "On " (findings.held_out.patients) " held-out patients" }
        (table(&["", "Log-loss", "Root mean squared error", "Reconstruction loss"], rows.map(row)))
        p { "Less is better. The regression reads the features, the last outcome and the treatment." }
        .figures {
            @if findings.calibration.len() > 1 { (Plot { caption: "Calibration", x: "predicted", y: "observed" }.lines(&bands)?) }
            @if findings.losses.len() > 1 { (Plot { caption: "Loss", x: "epoch", y: "loss" }.lines(&losses)?) }
        }
    })
}

fn feature(feature: &Feature) -> Vec<String> {
    let values = match &feature.kind {
        FeatureKind::Number(summary) => {
            format!("{} to {}, median {}", number(summary.min), number(summary.max), number(summary.median))
        }
        FeatureKind::Category { values, shares } => {
            let shown = values.iter().zip(shares).take(6).map(|(value, &share)| format!("{value} {}", percent(share)));
            shown.chain((values.len() > 6).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ")
        }
    };
    vec![feature.name.clone(), values, percent(feature.missing)]
}
