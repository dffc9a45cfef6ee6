use nodewise_metrics::check::expect_size;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, short};
use super::canvas::{self, Captions, PIXEL, PLOT_WIDTH, TEXT};
use super::colours::colour;
use crate::error::{Error, Result, expect_plottable};

/// The share of a group's width that its bars fill.
const FILL: f64 = 0.8;

const MAX_NAMES: usize = 12;

/// The size of a printed value, in pixels.
const VALUE_TEXT: i32 = 10;

/// Bars from zero, in named groups, with a colour per series. Values are printed where they fit.
/// With over 12 groups, only evenly spaced ones are named.
///
/// ```
/// let svg = nodewise_report::BarChart::new("Fusion", "Accuracy (%)", ["Cora", "Citeseer"])
///     .series("mean", [80.0, 70.0])
///     .series("vote", [79.5, 70.5])
///     .svg()?;
/// assert!(svg.contains("79.5"));
/// # Ok::<(), nodewise_report::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct BarChart {
    captions: Captions,
    groups: Vec<String>,
    series: Vec<(String, Vec<f64>)>,
}

impl BarChart {
    /// A chart with no bars yet.
    pub fn new(
        title: impl Into<String>,
        y_label: impl Into<String>,
        groups: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let captions = Captions { title: title.into(), y: y_label.into(), ..Captions::default() };
        Self { captions, groups: groups.into_iter().map(Into::into).collect(), series: Vec::new() }
    }

    /// Adds a bar to each group.
    pub fn series(mut self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        self.series.push((name.into(), values.into_iter().collect()));
        self
    }

    /// Draws the chart.
    pub fn svg(&self) -> Result<String> {
        for (name, values) in &self.series {
            expect_size(
                format!("values in the series `{name}`, one per group"),
                self.groups.len(),
                values.len(),
            )?;
            values
                .iter()
                .try_for_each(|&value| expect_plottable(value, || format!("the series `{name}`")))?;
        }
        if self.groups.is_empty() || self.series.is_empty() {
            return Err(Error::Empty("bars"));
        }
        let values = || self.series.iter().flat_map(|(_, values)| values).copied();
        // The values are printed past the ends of the bars.
        let mut y = Axis::linear(values().map(|value| 1.08 * value).chain([0.0]), false);
        if values().all(|value| value >= 0.0) {
            y.range.start = 0.0;
            y.ticks.retain(|&(tick, _)| tick >= 0.0);
        }
        let group_pixels = f64::from(PLOT_WIDTH) / self.groups.len() as f64;
        let stride = self.groups.len().div_ceil(MAX_NAMES);
        let room = (group_pixels * stride as f64) as i32;
        let names = self.groups.iter().enumerate().step_by(stride);
        let ticks =
            names.map(|(group, name)| (group as f64 + 0.5, canvas::fitted(name, TEXT, room))).collect();
        let x = Axis { range: 0.0..self.groups.len() as f64, ticks };
        let legend: Vec<_> =
            (0..).zip(&self.series).map(|(index, (name, _))| (&**name, colour(index))).collect();
        let bar = FILL / self.series.len() as f64;
        let bar_pixels = (bar * group_pixels) as i32;
        let level = values().all(|value| canvas::width(&short(value), VALUE_TEXT) <= bar_pixels);

        canvas::draw(&self.captions, (x, y), &legend, |chart| {
            let area = chart.plotting_area();
            for (index, (_, values)) in self.series.iter().enumerate() {
                for (group, &value) in values.iter().enumerate() {
                    let left = group as f64 + (1.0 - FILL) / 2.0 + index as f64 * bar;
                    area.draw(&Rectangle::new(
                        [(left, 0.0), (left + 0.94 * bar, value)],
                        colour(index).filled(),
                    ))?;
                    if level || bar_pixels >= VALUE_TEXT {
                        area.draw(&(EmptyElement::at((left + 0.47 * bar, value)) + label(value, level)))?;
                    }
                }
            }
            Ok(())
        })
    }
}

/// A bar's value, just past its end: `level`, or else reading upwards.
fn label(value: f64, level: bool) -> Text<'static, (i32, i32), String> {
    let (outwards, anchor) = if value < 0.0 { (PIXEL, HPos::Right) } else { (-PIXEL, HPos::Left) };
    if level {
        return Text::new(short(value), (0, 8 * outwards), canvas::font(VALUE_TEXT, HPos::Center));
    }
    Text::new(
        short(value),
        (0, 3 * outwards),
        canvas::font(VALUE_TEXT, anchor).transform(FontTransform::Rotate270),
    )
}
