//! A forest plot, as a table whose rows each draw their own interval. Its text stays in HTML.

use maud::{Markup, html};

use super::page::estimate;
use crate::models::Estimate;

pub struct Line {
    /// Starts a group of lines.
    pub heading: Option<String>,
    pub label: String,
    /// Or why there is none.
    pub estimate: Result<Estimate, String>,
    /// The cells after the plot.
    pub notes: Vec<String>,
}

/// `headings` are of the label, the estimate and each note. `sides` says what lies left and right of zero.
pub fn forest(headings: &[&str], sides: [&str; 2], lines: &[Line]) -> Markup {
    let ends = || lines.iter().filter_map(|line| line.estimate.as_ref().ok()).flat_map(|it| [it.low, it.high]);
    let reach = ends().map(f64::abs).fold(1e-300, f64::max);
    // Each side keeps some room, for its caption.
    let (low, high) = (ends().fold(-0.4 * reach, f64::min) / reach, ends().fold(0.4 * reach, f64::max) / reach);
    let at = |value: f64| format!("{:.1}%", 3.0 + 94.0 * (value / reach - low) / (high - low));
    html! {
        .table { table.forest {
            thead { tr {
                th { (headings[0]) } th { (headings[1]) }
                th.sides { span style={ "width: " (at(0.0)) } { "← " (sides[0]) } span { (sides[1]) " →" } }
                @for heading in &headings[2..] { th { (heading) } }
            } }
            tbody { @for line in lines {
                @if let Some(heading) = &line.heading { tr.group { th colspan=(headings.len() + 1) { (heading) } } }
                tr {
                    th { (line.label) }
                    @match &line.estimate {
                        Err(reason) => td.reason colspan=(headings.len()) { "No number: " (reason) "." },
                        Ok(it) => {
                            td { (estimate(*it)) }
                            td.range { svg aria-hidden="true" {
                                line.zero x1=(at(0.0)) x2=(at(0.0)) y1="0" y2="100%" {}
                                line x1=(at(it.low)) x2=(at(it.high)) y1="50%" y2="50%" {}
                                circle cx=(at(it.value)) cy="50%" r="4" {}
                            } }
                            @for note in &line.notes { td { (note) } }
                        }
                    }
                }
            } }
        } }
    }
}
