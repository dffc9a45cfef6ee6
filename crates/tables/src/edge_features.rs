//! Each node's statistics of its edges, as features.

use ndarray::Array2;
use nodewise_graph::{Direction, EdgeColumn, EdgeRow, EdgeRows, Measure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::scale::Scale;
use crate::{Error, FeatureBlock, Result, Source};

/// The nodes whose statistics give the scales.
const SAMPLE: usize = 1 << 14;

/// Turns the [statistics](EdgeRows::statistics) of each node's edges into features. It leaves out those that never
/// vary or that repeat another, and scales the rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeFeatures {
    direction: Direction,
    columns: Vec<EdgeColumn>,
    /// The place of each statistic that is kept, the column that it is of, and its scale.
    kept: Vec<(usize, Option<usize>, Scale)>,
    /// What every feature is multiplied by.
    size: f32,
}

impl EdgeFeatures {
    /// Learns from the rows of training. Beside a bag of tokens, whose row has length 1, the features together
    /// get about that length. `None` if no statistic varies.
    pub fn fit(rows: &EdgeRows, beside_bag: bool) -> Option<Self> {
        let nodes = Vec::from_iter((0..rows.nodes() as u32).step_by(rows.nodes().div_ceil(SAMPLE).max(1)));
        let statistics = rows.statistics(&nodes, &[]);
        let mut seen = std::collections::HashSet::new();
        let is_new = |&place: &usize| {
            seen.insert(Vec::from_iter(statistics.column(place).map(|value| value.to_bits())))
        };
        let scaled = |place: usize| {
            let values = statistics.column(place).into_iter().filter(|value| !value.is_nan());
            let scale = Scale::fit(&mut values.map(|&value| value.into()).collect::<Vec<_>>())?;
            Some((
                place,
                (0..rows.columns().len()).find(|&column| rows.statistics_of(column).contains(&place)),
                scale,
            ))
        };
        let kept: Vec<_> = (0..statistics.ncols()).filter(is_new).filter_map(scaled).collect();
        let size = if beside_bag { (kept.len() as f32).sqrt().recip() } else { 1.0 };
        (!kept.is_empty()).then(|| Self {
            direction: rows.direction(),
            columns: rows.columns().into(),
            kept,
            size,
        })
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.kept.len()
    }

    /// Where each of the features comes from, if they start at place `first`.
    pub fn blocks(&self, mut first: usize) -> Vec<FeatureBlock> {
        let column = |kept: &(usize, Option<usize>, Scale)| self.columns.get(kept.1?);
        let block = |same: &[_]| {
            let features = first..first + same.len();
            first = features.end;
            let is_time = column(&same[0]).is_some_and(|column| column.measure == Measure::Time);
            let name = column(&same[0]).map_or(String::new(), |column| column.name.clone());
            FeatureBlock { name, source: Source::Edges { is_time }, features, gap_mark: None }
        };
        self.kept.chunk_by(|a, b| column(a) == column(b)).map(block).collect()
    }

    /// A row for each of `nodes`, as if the `added` edges were among the `rows`.
    pub fn of(&self, rows: &EdgeRows, nodes: &[u32], added: &[EdgeRow]) -> Result<Array2<f32>> {
        let all = rows.statistics_of(self.columns.len()).start;
        if (rows.direction(), rows.columns()) != (self.direction, &self.columns[..])
            || self.kept.iter().any(|kept| kept.0 >= all)
        {
            return Err(Error::Setting(
                "these edges have other columns, or another direction, than training's".into(),
            ));
        }
        let mut values = vec![0.0; nodes.len() * self.width()];
        // In parts, so that only the kept statistics are held for every node.
        for (values, nodes) in values.chunks_mut(SAMPLE * self.width().max(1)).zip(nodes.chunks(SAMPLE)) {
            let statistics = rows.statistics(nodes, added);
            values.par_chunks_mut(self.width()).enumerate().with_min_len(256).for_each(|(row, values)| {
                for (value, &(place, _, scale)) in values.iter_mut().zip(&self.kept) {
                    let statistic = statistics[(row, place)];
                    *value = if statistic.is_nan() {
                        0.0
                    } else {
                        self.size * scale.with_log_tails(statistic.into())
                    };
                }
            });
        }
        Ok(Array2::from_shape_vec((nodes.len(), self.width()), values).expect("each cell has a value"))
    }
}
