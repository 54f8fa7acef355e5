//! The sections of a model card that say what the records show of the treatments.

use maud::{Markup, html};

use super::forest::{Line, forest};
use super::page::{estimate, number, or_dash, percent, table};
use super::plot::{Plot, Series};
use crate::domain::{Goal, Schema};
use crate::error::Result;
use crate::models::evidence::{Benefit, Contrast, Course, Evidence, Rule, Scope};
use crate::models::{Estimate, ModelCard};

/// What lies left and right of zero.
pub fn sides(goal: Goal) -> [&'static str; 2] {
    if goal.sign() < 0.0 { ["better", "worse"] } else { ["worse", "better"] }
}

pub fn forest_of(contrasts: &[Contrast], sides: [&str; 2]) -> Markup {
    let has_ratios = contrasts.iter().any(|contrast| contrast.ratio.is_some());
    let line = |contrast: &Contrast| Line {
        heading: None,
        label: contrast.treatment.clone(),
        estimate: contrast.estimate().ok_or_else(|| contrast.reason.clone().unwrap_or_default()),
        notes: [has_ratios.then(|| or_dash(contrast.ratio, estimate)), Some(or_dash(contrast.overlap, percent))]
            .into_iter()
            .flatten()
            .collect(),
    };
    let headings = [Some("Treatment"), Some("Difference"), has_ratios.then_some("Ratio"), Some("Speaks for")];
    forest(&Vec::from_iter(headings.into_iter().flatten()), sides, &Vec::from_iter(contrasts.iter().map(line)))
}

pub fn contrasts(schema: &Schema, Evidence { contrasts, .. }: &Evidence) -> Markup {
    let Some(Contrast { reference, scope, .. }) = contrasts.first() else { return html! {} };
    html! {
        h2 { "Each treatment against " (reference) }
        (forest_of(contrasts, sides(schema.outcome.goal)))
        p.note {
            "Differences in " (schema.outcome.measure()) ", with 95% intervals. "
            @match scope {
                Scope::Course => "Patients kept one treatment, so each is for the whole course, adjusted for what was known at its start. ",
                Scope::Visit => "Patients switched, so each is for one visit. ",
            }
            "It speaks for the visits of patients like whom some got each of the two."
        }
    }
}

pub fn benefit(Evidence { benefit, contrasts, .. }: &Evidence) -> Markup {
    let Some(Benefit { over_usual_care, over_best_single, best_single, .. }) = benefit else { return html! {} };
    let line = |label: String, gain: &Estimate| Line { heading: None, label, estimate: Ok(*gain), notes: Vec::new() };
    let lines = [
        line("The care that was given".to_owned(), over_usual_care),
        line(format!("{best_single} for everyone"), over_best_single),
    ];
    html! {
        h2 { "What following the model would have gained" }
        (forest(&["Against", "Gain a visit"], ["loss", "gain"], &lines))
        p.note {
            "Each patient is judged by a fit that did not see them."
            @if contrasts.iter().any(|it| it.overlap.is_some_and(|share| share < 0.95)) {
                " Nothing is gained or lost where the records lack the model's choice."
            }
        }
    }
}

pub fn figures(Evidence { courses, benefit, contrasts, .. }: &Evidence) -> Result<Markup> {
    let series = |course: &Course| Series {
        name: course.treatment.clone(),
        points: course.outcomes.iter().map(|mean| (mean.visit as f64, mean.estimate)).collect(),
    };
    let gains = benefit.iter().flat_map(|benefit| &benefit.by_share_treated).copied();
    let by_tenth = (0..).map(|tenth| 10.0 * f64::from(tenth)).zip([Estimate::default()].into_iter().chain(gains));
    let ranked = Series { name: "those expected to gain most, first".to_owned(), points: by_tenth.collect() };
    let ends = [ranked.points[0], ranked.points[ranked.points.len() - 1]];
    let at_random =
        Series { name: "at random".to_owned(), points: ends.map(|(x, y)| (x, Estimate::new(y.value, 0.0))).into() };
    let caption = format!("Gain over {} for everyone", contrasts.first().map_or("", |it| &it.reference));
    Ok(html! {
        .figures {
            @if courses.iter().any(|course| course.outcomes.len() > 1) {
                (Plot { caption: "Outcomes by treatment, unadjusted", x: "visit", y: "mean outcome" }.lines(&Vec::from_iter(courses.iter().map(series)))?)
            }
            @if benefit.is_some() {
                (Plot { caption: &caption, x: "% given another treatment", y: "gain a visit" }.lines(&[ranked, at_random])?)
            }
        }
    })
}

pub fn subgroups(schema: &Schema, card: &ModelCard) -> Markup {
    let mut lines = Vec::new();
    for same in card.evidence.subgroups.chunk_by(|a, b| a.feature == b.feature) {
        let verdict =
            if card.findings.modifiers.contains(&same[0].feature) { ", which clearly changes it" } else { "" };
        let heading = format!("{} against {}, by {}{verdict}", same[0].treatment, same[0].reference, same[0].feature);
        lines.extend(same.iter().enumerate().map(|(index, subgroup)| Line {
            heading: (index == 0).then(|| heading.clone()),
            label: subgroup.group.clone(),
            estimate: Ok(subgroup.estimate),
            notes: vec![subgroup.patients.to_string()],
        }));
    }
    html! {
        @if !lines.is_empty() || card.evidence.rule.is_some() { h2 { "Who benefits" } }
        @if let Some(Rule { branches, over_best_single }) = &card.evidence.rule {
            (table(&["If", "Give", "Share"], branches.iter().map(|it| vec![it.conditions.join(" and "), it.treatment.clone(), percent(it.share)])))
            p.note { "On patients whom it was not learned from, this rule gains " (estimate(*over_best_single)) " a visit over the best single treatment." }
        }
        @if !lines.is_empty() {
            (forest(&["Subgroup", "Difference", "Patients"], sides(schema.outcome.goal), &lines))
            p.note { "Among many subgroups some stand out by chance. Only a feature that is said to change the difference passed a test that allows for that." }
        }
    }
}

pub fn trust(Evidence { contrasts, balance, courses, .. }: &Evidence) -> Markup {
    let e_values = Vec::from_iter(contrasts.iter().filter_map(|it| Some((it.treatment.clone(), it.e_value?))));
    html! {
        @if !courses.is_empty() {
            h2 { "How far to trust it" }
            (table(&["Started on", "Patients", "Dropout"], courses.iter().map(|it| vec![it.treatment.clone(), it.patients.to_string(), percent(it.dropout)])))
            p.note { "Dropout is the share with fewer outcomes than the upper quartile of all patients have." }
        }
        @if !balance.is_empty() {
            (table(&["Imbalance in", "Before weighting", "After"], balance.iter().map(|it| vec![it.covariate.clone(), format!("{:.2}", it.before), format!("{:.2}", it.after)])))
            p.note { "The largest gap between a treatment and the reference, in mean or spread, in standard deviations. Under 0.1 is usually called balanced. Where the choice looks random, nothing is weighted." }
        }
        @if !e_values.is_empty() {
            (table(&["E-value", "To explain it all", "To make it unclear"], e_values.into_iter().map(|(name, it)| vec![name, number(it.value), number(it.limit)])))
            p.note { "A confounder that is in no column would need a risk ratio this large, with both the treatment and the outcome." }
        }
    }
}

pub fn methods() -> Markup {
    html! {
        h2 { "Methods" }
        p {
            "The differences do not come from the model. They are augmented inverse probability weighted estimates [1], "
            "cross-fitted by patient [2]. Outcomes and propensities are each fitted by a regression with splines and by "
            "boosted trees, where held-out patients gain by them. Visits with almost no chance of either treatment are "
            "left out [3]. Errors are clustered by patient, with a correction for small samples [4]. Claims of a "
            "difference or a modifier allow for the number of tests by Bonferroni's correction. The rule is a policy "
            "tree [5]. E-values follow [6]. Censored times count through doubly robust pseudo-outcomes [7]."
        }
        ol.note {
            li { "Robins, Rotnitzky and Zhao (1994). Journal of the American Statistical Association 89, 846–866." }
            li { "Chernozhukov and others (2018). The Econometrics Journal 21, C1–C68." }
            li { "Crump, Hotz, Imbens and Mitnik (2009). Biometrika 96, 187–199." }
            li { "Bell and McCaffrey (2002). Survey Methodology 28, 169–181." }
            li { "Athey and Wager (2021). Econometrica 89, 133–161." }
            li { "VanderWeele and Ding (2017). Annals of Internal Medicine 167, 268–274." }
            li { "Rubin and van der Laan (2007). The International Journal of Biostatistics 3, article 4." }
        }
    }
}
