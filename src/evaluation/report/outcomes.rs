//! The sections of a model card on survival, and on benefit beside harm.

use maud::{Markup, html};

use super::evidence::{forest_of, sides};
use super::plot::{Plot, Series};
use crate::domain::Schema;
use crate::domain::survival::STEPS;
use crate::error::Result;
use crate::models::evidence::{Evidence, SurvivalCurve};

pub fn survival(schema: &Schema, Evidence { survival, risk_contrasts, .. }: &Evidence) -> Result<Markup> {
    let Some(time) = schema.outcome.time() else { return Ok(html! {}) };
    let series = |curve: &SurvivalCurve| Series {
        name: curve.treatment.clone(),
        points: (0..=STEPS)
            .map(|step| time.event_horizon * step as f64 / STEPS as f64)
            .zip(curve.survival.clone())
            .collect(),
    };
    let [left, right] = sides(schema.outcome.goal);
    Ok(html! {
        h2 { "The risk of the event by " (time.event_horizon) }
        (forest_of(risk_contrasts, [right, left]))
        @if !survival.is_empty() {
            .figures {
                (Plot { caption: "Survival", x: "time", y: "share free of the event" }.lines(&Vec::from_iter(survival.iter().map(series)))?)
            }
            p.note {
                "Kaplan–Meier curves with 95% bands. Where the choice of treatment went with the features, patients are "
                "weighted by the inverse of their propensity. Unlike the differences, the curves assume that censoring "
                "did not depend on the features."
            }
        }
    })
}

pub fn secondary(schema: &Schema, Evidence { secondary_contrasts, .. }: &Evidence) -> Markup {
    html! {
        @for outcome in &schema.secondary {
            @if let Some(contrasts) = secondary_contrasts.get(&outcome.name) {
                h2 { "The same for " (outcome.name) }
                (forest_of(contrasts, sides(outcome.goal)))
                p.note { "Differences in " (outcome.measure()) "." }
            }
        }
    }
}
