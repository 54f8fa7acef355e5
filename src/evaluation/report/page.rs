//! What all report pages share. maud escapes every value, so a user's text stays text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::models::Estimate;

pub fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string()
}

pub fn made_up_notice() -> Markup {
    html! { p.notice { "These patients are made up. Nothing here is clinical evidence." } }
}

/// A table whose first column names its rows.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Markup {
    html! {
        .table { table {
            thead { tr { @for heading in headings { th { (heading) } } } }
            tbody { @for row in rows { tr { th { (row[0]) } @for cell in &row[1..] { td { (cell) } } } } }
        } }
    }
}

/// About three significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        1e7.. | ..1e-4 => format!("{value:.2e}"),
        size => format!("{value:.*}", (2.0 - size.log10().floor()).clamp(0.0, 4.0) as usize),
    }
}

pub fn estimate(Estimate { value, low, high }: Estimate) -> String {
    format!("{} ({} to {})", number(value), number(low), number(high))
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

pub fn or_dash<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or_else(|| "–".to_owned(), show)
}
