//! Which features come from which column.

use std::ops::Range;

use crate::encoder::Inputs;
use crate::{Encoder, Kind, Structure};

/// Some consecutive features that have one source.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FeatureBlock {
    /// The column's name. It is empty where there is no column.
    pub name: String,
    /// What gives the features.
    pub source: Source,
    /// Their places in a node's row.
    pub features: Range<usize>,
    /// The one among them that is 1 for an empty cell, if there is any.
    pub gap_mark: Option<usize>,
}

/// What gives a [`FeatureBlock`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A column of the nodes table.
    Column(Kind),
    /// Numbers that were given as a matrix.
    Matrix,
    /// The node's degrees.
    Degrees,
    /// The ids of the node's neighbours.
    Neighbours,
    /// Statistics of the node's edges: of the column that the block names, or with no name, their counts.
    Edges {
        /// Whether the column holds times.
        is_time: bool,
    },
}

impl FeatureBlock {
    /// Features that come from no column.
    pub fn unnamed(source: Source, features: Range<usize>) -> Self {
        Self { name: String::new(), source, features, gap_mark: None }
    }

    /// Whether it holds statistics of each node's edges.
    pub fn is_of_edges(&self) -> bool {
        matches!(self.source, Source::Edges { .. })
    }

    /// Whether each feature stands for a value, an item, a word or a neighbour, which a node has or lacks.
    pub fn is_bag(&self) -> bool {
        matches!(self.source, Source::Neighbours | Source::Column(Kind::Category | Kind::List | Kind::Text))
    }
}

impl Encoder {
    /// Where each of the features comes from, in their order.
    pub fn blocks(&self) -> Vec<FeatureBlock> {
        let columns = match &self.inputs {
            Inputs::Columns(columns) => columns,
            Inputs::Structure(structure) => return structure.blocks(),
        };
        let (mut blocks, mut end) = (Vec::new(), 0);
        for (name, rule) in &columns.rules {
            let features = end..end + rule.width();
            end = features.end;
            let gap_mark = rule.marks_gaps().then(|| end - 1);
            blocks.push(FeatureBlock {
                name: name.clone(),
                source: Source::Column(rule.kind()),
                features,
                gap_mark,
            });
        }
        blocks.extend(
            (end < columns.width()).then(|| FeatureBlock::unnamed(Source::Matrix, end..columns.width())),
        );
        blocks
    }
}

impl Structure {
    /// Where each of the features comes from, in their order.
    pub fn blocks(&self) -> Vec<FeatureBlock> {
        let degrees = self.degree_width() as usize;
        vec![
            FeatureBlock::unnamed(Source::Degrees, 0..degrees),
            FeatureBlock::unnamed(Source::Neighbours, degrees..self.width()),
        ]
    }
}
