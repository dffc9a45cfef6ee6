//! Where a classifier's features come from.

use nodewise_datasets::tables::{Encoder, FeatureBlock, Ids, Scales, Source, Structure};
use nodewise_graph::{FeatureView, Features, Graph};
use serde::{Deserialize, Serialize};

use super::periods::{Periods, View};
use crate::data::expect_one_each;
use crate::{Data, Error, Result};

/// Where a classifier's features come from.
#[derive(Debug, Serialize, Deserialize)]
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

    /// `data` as the model reads it, given the `features` [of](Self::of) it.
    pub(crate) fn periods(&self, data: Data, features: Features, scales: Option<&Scales>) -> Result<Periods> {
        let features = scales.map_or_else(|| Ok(features.clone()), |scales| scales.apply(&features))?;
        let whole = View { graph: data.dataset.graph().clone(), features };
        let snapshots = data.dataset.snapshots().filter(|snapshots| snapshots[0] != whole.graph);
        let Some(([train, valid, test], split)) = snapshots.zip(data.dataset.splits().first()) else {
            return Ok(Periods { whole, past: None });
        };
        let period = |graph: &Graph, nodes: &[u32]| -> Result<_> {
            let own = self.structure().map(|structure| structure.features(graph, data.ids)).transpose()?;
            Ok((
                View { graph: graph.clone(), features: own.unwrap_or_else(|| whole.features.clone()) },
                nodes.to_vec(),
            ))
        };
        let past = [period(train, &split.train)?, period(valid, &split.valid)?, period(test, &split.test)?];
        Ok(Periods { whole, past: Some(past) })
    }
}

/// The memory that a rewritten copy of some features takes.
pub(crate) fn bytes_of_copy(features: &Features) -> usize {
    match features.view() {
        FeatureView::Dense(dense) => dense.len() * size_of::<f32>(),
        // The sparse copy's lists grow by doubling.
        FeatureView::Sparse(_) => 2 * features.bytes(),
    }
}
