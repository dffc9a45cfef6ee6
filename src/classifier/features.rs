//! Where a classifier's features come from.

use nodewise_datasets::tables::{EdgeFeatures, Encoder, FeatureBlock, Ids, Scales, Source, Structure};
use nodewise_graph::{EdgeRows, FeatureView, Features, Graph};
use nodewise_models::Memory;
use serde::{Deserialize, Serialize};

use super::periods::Periods;
use super::view::View;
use crate::data::expect_one_each;
use crate::{Data, Error, Result};

/// Where a classifier's features come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FeatureSource {
    /// The dataset's own numbers.
    Given,
    Tables(Box<Encoder>),
    /// The edges of a dataset that has no features.
    Structure(Structure),
}

impl FeatureSource {
    pub(crate) fn learn(data: Data) -> Result<Self> {
        Ok(match (data.encoder, data.dataset.features().width()) {
            (Some(encoder), _) => Self::Tables(encoder.clone().into()),
            (None, 0) => Self::Structure(Structure::fit(
                data.dataset.snapshots().map_or(data.dataset.graph(), |past| &past[0]),
                data.ids,
            )?),
            (None, _) => Self::Given,
        })
    }

    pub(crate) fn structure(&self) -> Option<&Structure> {
        match self {
            Self::Given => None,
            Self::Tables(encoder) => encoder.structure(),
            Self::Structure(structure) => Some(structure),
        }
    }

    /// Where each of `width` features comes from.
    pub(crate) fn blocks(&self, width: usize) -> Vec<FeatureBlock> {
        match self {
            Self::Given => vec![FeatureBlock::unnamed(Source::Matrix, 0..width)],
            Self::Tables(encoder) => encoder.blocks(),
            Self::Structure(structure) => structure.blocks(),
        }
    }

    /// The features of `data`, before any scales.
    pub(crate) fn of(&self, data: Data) -> Result<Features> {
        let graph = data.dataset.graph();
        expect_one_each("ids", data.ids.map(Ids::len), graph.nodes())?;
        match self {
            Self::Structure(_) if data.dataset.features().width() > 0 => Err(Error::Mismatch(
                "this model was trained on nodes without features, but these nodes have some".into(),
            )),
            Self::Structure(structure) => Ok(structure.features(graph, data.ids)?),
            // Another encoder may give as many features, with other meanings.
            Self::Tables(encoder) if data.encoder != Some(encoder) => Err(Error::Mismatch(
                "this model was trained on tables, and takes only tables that were read in the same way; \
                 read them with Classifier::read"
                    .into(),
            )),
            _ => Ok(data.dataset.features().clone()),
        }
    }
}

/// The steps from data to a model's features.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline<'a> {
    pub source: &'a FeatureSource,
    pub scales: Option<&'a Scales>,
    pub edges: Option<&'a EdgeFeatures>,
}

impl Pipeline<'_> {
    /// The nodes' `own` features, from [their source](FeatureSource::of), after any scales.
    pub fn scaled(self, own: Features, memory: &mut Memory) -> Result<Features> {
        let Some(scales) = self.scales else { return Ok(own) };
        *memory = memory.reserve("a scaled copy of the features", bytes_of_copy(&own))?;
        Ok(scales.apply(&own)?)
    }

    /// `data` as the model reads it, but for any summaries. What that takes comes off `memory`.
    pub fn periods(self, data: Data, own: Features, memory: &mut Memory) -> Result<Periods> {
        let (graph, own) = (data.dataset.graph(), self.scaled(own, memory)?);
        let rows = data.edge_rows.filter(|_| self.edges.is_some());
        *memory = memory.reserve("the edges' rows", rows.map_or(0, EdgeRows::bytes))?;
        let whole = self.view(graph, own, rows.cloned(), memory)?;
        let Some((snapshots, split)) = data.dataset.snapshots().zip(data.dataset.splits().first()) else {
            return Ok(Periods { whole, past: None });
        };
        let earliest = rows.map(|rows| rows_until(rows, 0)).transpose()?;
        if snapshots[0] == *graph && earliest.zip(rows).is_none_or(|(a, b)| a.ends().len() == b.ends().len())
        {
            return Ok(Periods { whole, past: None });
        }
        let mut period = |period: u8, nodes: &[u32]| -> Result<_> {
            let graph = &snapshots[usize::from(period)];
            let own =
                self.source.structure().map(|structure| structure.features(graph, data.ids)).transpose()?;
            let rows = rows.map(|rows| rows_until(rows, period)).transpose()?;
            Ok((self.view(graph, own.unwrap_or_else(|| whole.own.clone()), rows, memory)?, nodes.to_vec()))
        };
        let past = [period(0, &split.train)?, period(1, &split.valid)?, period(2, &split.test)?];
        Ok(Periods { whole, past: Some(past) })
    }

    fn view(self, graph: &Graph, own: Features, rows: Option<EdgeRows>, memory: &mut Memory) -> Result<View> {
        let mut features = own.clone();
        if let Some(edges) = self.edges {
            let lacking =
                || Error::Mismatch("this model was trained with edge rows, but these edges have none".into());
            expect_one_each("nodes among the edge rows", rows.as_ref().map(EdgeRows::nodes), graph.nodes())?;
            let added = graph.nodes() * edges.width() * size_of::<f32>();
            memory.reserve("the edges' statistics", added)?;
            let statistics = edges.of(
                rows.as_ref().ok_or_else(lacking)?,
                &Vec::from_iter(0..graph.nodes() as u32),
                &[],
            )?;
            // Features that are in a file stay in one, and those that would crowd the memory go to one.
            let in_file = (own.bytes() == 0 && own.width() > 0) || 4 * bytes_of_copy(&own) > memory.bytes();
            features = own.beside(statistics.view(), in_file)?;
            *memory = memory.reserve("the features with the edges' statistics", features.bytes())?;
        }
        Ok(View { graph: graph.clone(), own, features, rows, surroundings: None })
    }

    /// Where each of `width` features comes from.
    pub fn blocks(self, width: usize) -> Vec<FeatureBlock> {
        let own = width.saturating_sub(self.edges.map_or(0, EdgeFeatures::width));
        [self.source.blocks(own), self.edges.map_or(Vec::new(), |edges| edges.blocks(own))].concat()
    }
}

/// The edge rows of a snapshot.
pub(super) fn rows_until(rows: &EdgeRows, period: u8) -> Result<EdgeRows> {
    let undated = || Error::Mismatch("under a split in time order, the edge rows need their periods".into());
    rows.until(period).ok_or_else(undated)
}

/// The memory that a rewritten copy of some features takes.
pub(crate) fn bytes_of_copy(features: &Features) -> usize {
    match features.view() {
        FeatureView::Dense(dense) => dense.len() * size_of::<f32>(),
        // The sparse copy's lists grow by doubling.
        FeatureView::Sparse(_) => 2 * features.bytes(),
    }
}
