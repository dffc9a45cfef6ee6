use std::cmp::Reverse;

use ndarray::ArrayView2;
use nodewise_metrics::check::expect_size;
use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{self, Captions, LEGEND_ROWS, PIXEL, PLOT_HEIGHT, PLOT_WIDTH};
use super::colours::{GREY, colour};
use crate::error::{Error, Result, expect_plottable};

/// Points coloured by class, at one scale in both directions and without axes.
///
/// The legend names the classes that have points, or the largest of them if there are over 20. Every
/// point is drawn, at about 90 bytes each.
#[derive(Debug, Clone, Copy)]
pub struct ScatterMap<'a> {
    /// The title.
    pub title: &'a str,
    /// A row of (x, y) per point, such as [`EmbeddingMap::points`](crate::EmbeddingMap::points).
    pub points: ArrayView2<'a, f32>,
    /// Each point's class. Those with none are grey.
    pub classes: &'a [Option<u32>],
    /// Each class's name.
    pub names: &'a [String],
}

impl ScatterMap<'_> {
    /// Draws the map.
    pub fn svg(&self) -> Result<String> {
        let sizes = self.checked_class_sizes()?;
        let mut present: Vec<usize> = (0..sizes.len()).filter(|&class| sizes[class] > 0).collect();
        let unlabelled = self.classes.contains(&None).then_some(("no class", GREY));
        let mut colours: Vec<_> = (0..sizes.len()).map(colour).collect();
        if sizes.len() + usize::from(unlabelled.is_some()) > LEGEND_ROWS {
            // The largest classes take the legend, and the most distinct colours.
            present.sort_by_key(|&class| Reverse(sizes[class]));
            present.iter().enumerate().for_each(|(rank, &class)| colours[class] = colour(rank));
        }
        let named = present.into_iter().map(|class| (&*self.names[class], colours[class]));
        let legend: Vec<_> = unlabelled.into_iter().chain(named).collect();
        let radius = (120.0 / (self.classes.len() as f64).sqrt()).clamp(1.5, 4.0) * f64::from(PIXEL);
        let captions = Captions { title: self.title.into(), ..Captions::default() };

        canvas::draw(&captions, self.axes(), &legend, |chart| {
            // Grey points go underneath. The rest keep their order, so that no class hides another.
            let points = || self.points.rows().into_iter().zip(self.classes);
            let ordered = points()
                .filter(|(_, class)| class.is_none())
                .chain(points().filter(|(_, class)| class.is_some()));
            chart.draw_series(ordered.map(|(point, class)| {
                let colour = class.map_or(GREY, |class| colours[class as usize]);
                Circle::new((f64::from(point[0]), f64::from(point[1])), radius, colour.mix(0.8).filled())
            }))?;
            Ok(())
        })
    }

    fn checked_class_sizes(&self) -> Result<Vec<usize>> {
        expect_size("coordinates per point", 2, self.points.ncols())?;
        expect_size("classes, one per point", self.points.nrows(), self.classes.len())?;
        if self.classes.is_empty() {
            return Err(Error::Empty("points"));
        }
        for ((point, _), &value) in self.points.indexed_iter() {
            expect_plottable(value.into(), || format!("point {point}"))?;
        }
        let mut sizes = vec![0; self.names.len()];
        for (point, &class) in self.classes.iter().enumerate() {
            let Some(class) = class else { continue };
            *sizes.get_mut(class as usize).ok_or(Error::Class {
                point,
                class,
                classes: self.names.len(),
            })? += 1;
        }
        Ok(sizes)
    }

    fn axes(&self) -> (Axis, Axis) {
        let sides = [(0, PLOT_WIDTH), (1, PLOT_HEIGHT)].map(|(column, pixels)| {
            let range =
                Axis::linear(self.points.column(column).iter().map(|&value| value.into()), false).range;
            (range, f64::from(pixels))
        });
        let per_pixel =
            sides.iter().map(|(range, pixels)| (range.end - range.start) / pixels).fold(0.0, f64::max);
        let axes = sides.map(|(range, pixels)| {
            let (centre, half) = (range.start.midpoint(range.end), per_pixel * pixels / 2.0);
            Axis { range: centre - half..centre + half, ticks: Vec::new() }
        });
        axes.into()
    }
}
