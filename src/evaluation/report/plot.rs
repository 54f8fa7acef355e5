//! Plots. Names of series go in an HTML legend, so no user's text enters the SVG.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::page::number;
use crate::error::{Error, Result};
use crate::models::Estimate;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, with a grey for their yellow.
const COLOURS: [RGBColor; 9] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(140, 140, 140),
    RGBColor(0, 0, 0),
    RGBColor(102, 51, 153),
];

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, Estimate)>,
}

impl Series {
    /// Values at 1, 2, 3 and so on.
    pub fn counted(name: &str, values: impl IntoIterator<Item = Estimate>) -> Self {
        Self { name: name.to_owned(), points: (1..).map(f64::from).zip(values).collect() }
    }
}

pub struct Plot<'a> {
    pub caption: &'a str,
    pub x: &'static str,
    pub y: &'static str,
}

fn span(values: impl Iterator<Item = f64> + Clone, margin: f64) -> Range<f64> {
    let (low, high) = (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(1.0));
    let margin =
        if high - low > 1e-9 * high.abs().max(1e-9) { margin * (high - low) } else { 0.5 * high.abs().max(1.0) };
    low - margin..high + margin
}

fn tick(value: &f64) -> String {
    let text = number(if value.abs() < 1e-12 { 0.0 } else { *value });
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

impl Plot<'_> {
    /// Lines, each in the band of its interval.
    pub fn lines(&self, series: &[Series]) -> Result<Markup> {
        self.draw(series, 0.0, |chart, Series { points, .. }, colour| {
            let (upper, lower) =
                (points.iter().map(|(x, y)| (*x, y.high)), points.iter().rev().map(|(x, y)| (*x, y.low)));
            chart.draw_series([Polygon::new(upper.chain(lower).collect::<Vec<_>>(), colour.mix(0.15))])?;
            let line = LineSeries::new(points.iter().map(|(x, y)| (*x, y.value)), colour.filled().stroke_width(2));
            chart.draw_series(line.point_size(if points.len() <= 12 { 3 } else { 0 })).map(drop)
        })
    }

    pub fn dots(&self, series: &[Series]) -> Result<Markup> {
        self.draw(series, 0.03, |chart, Series { points, .. }, colour| {
            chart
                .draw_series(points.iter().map(|(x, y)| Circle::new((*x, y.value), 2, colour.mix(0.6).filled())))
                .map(drop)
        })
    }

    fn draw(
        &self,
        series: &[Series],
        x_margin: f64,
        mark: impl Fn(&mut Chart, &Series, RGBColor) -> Result<(), DrawingAreaErrorKind<std::io::Error>>,
    ) -> Result<Markup> {
        let (mut svg, points) = (String::new(), series.iter().flat_map(|series| &series.points));
        if !points.clone().flat_map(|&(x, y)| [x, y.value, y.low, y.high]).all(|value| value.abs() < 1e100) {
            return Ok(html! { p { (self.caption) " cannot be drawn: its values are too large." } });
        }
        let (x, y) = (
            span(points.clone().map(|point| point.0), x_margin),
            span(points.flat_map(|(_, y)| [y.low, y.high]), 0.03),
        );
        {
            let area = SVGBackend::with_string(&mut svg, (640, 380)).into_drawing_area();
            let mut frame = ChartBuilder::on(&area);
            let frame = frame.margin(14).x_label_area_size(42).y_label_area_size(68);
            let mut chart = frame.build_cartesian_2d(x, y).map_err(Error::internal)?;
            let mut mesh = chart.configure_mesh();
            mesh.x_desc(self.x)
                .y_desc(self.y)
                .x_label_formatter(&tick)
                .y_label_formatter(&tick)
                .label_style(("sans-serif", 17));
            mesh.max_light_lines(0)
                .bold_line_style(RGBColor(228, 233, 239))
                .y_labels(8)
                .draw()
                .map_err(Error::internal)?;
            // The first series is the one of interest, so it is drawn last and lies on top.
            for (index, series) in series.iter().enumerate().rev() {
                mark(&mut chart, series, COLOURS[index % COLOURS.len()]).map_err(Error::internal)?;
            }
        }
        Ok(html! {
            figure {
                figcaption { (self.caption) }
                (PreEscaped(svg))
                .legend { @for (series, RGBColor(r, g, b)) in series.iter().zip(COLOURS.iter().cycle()) {
                    span { i style={ "background: rgb(" (r) "," (g) "," (b) ")" } {} (series.name) }
                } }
            }
        })
    }
}
