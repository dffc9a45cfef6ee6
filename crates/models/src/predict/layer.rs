//! One layer's rows in a [`Sweep`](crate::Sweep).

use std::sync::Arc;

use candle_core::{Device, Tensor};
use ndarray::Array2;
use nodewise_graph::{FeatureFile, FeatureView, Features};
use nodewise_layers::NodeRows;

use super::scores::overflow;
use crate::{Error, Result, Workspace};

/// A layer in a file is read through a window of one in this many of the memory's bytes.
const WINDOW_SHARE: usize = 10;

pub(super) fn window(workspace: &Workspace) -> usize {
    workspace.memory.bytes() / WINDOW_SHARE
}

/// A row for each of some nodes, in memory or in a temporary file. Cloning shares it.
#[derive(Debug, Clone)]
pub struct Layer {
    pub(super) rows: Features,
    /// The row of each node of the graph, unless every node has its own.
    places: Option<Arc<[u32]>>,
    /// The bytes that it takes in memory, which its sweep counts for as long as this lives.
    _kept: Option<Arc<usize>>,
    device: Device,
}

impl Layer {
    pub(super) fn features(workspace: &Workspace) -> Self {
        Self { rows: workspace.features.clone(), places: None, _kept: None, device: workspace.device.clone() }
    }

    /// The rows of the listed nodes.
    pub fn rows(&self, nodes: &[u32]) -> Result<Tensor> {
        Ok(self.of_nodes(nodes)?.to_tensor()?)
    }

    pub(crate) fn is_dense(&self) -> bool {
        matches!(self.rows.view(), FeatureView::Dense(_))
    }

    pub(crate) fn rows_of_each<'a>(
        layers: impl IntoIterator<Item = &'a Self>,
        nodes: &[u32],
    ) -> Result<Vec<Tensor>> {
        layers.into_iter().map(|layer| layer.rows(nodes)).collect()
    }

    pub(crate) fn of_nodes(&self, nodes: &[u32]) -> Result<NodeRows> {
        let place = |&node: &u32| match &self.places {
            Some(places) => places.get(node as usize).copied().unwrap_or(u32::MAX),
            None => node,
        };
        Ok(NodeRows::of_nodes(&self.rows, nodes.iter().map(place).collect(), &self.device)?)
    }
}

/// A layer while its rows arrive.
pub(super) enum Store {
    Memory(Vec<f32>, Arc<usize>),
    File(FeatureFile),
}

impl Store {
    pub fn in_file() -> Result<Self> {
        FeatureFile::new().map(Self::File).map_err(spill_failed)
    }

    /// The values copied at a time.
    const BLOCK: usize = 1 << 16;

    pub fn push(&mut self, rows: &Tensor, nodes: &[u32]) -> Result<()> {
        let values = rows.to_device(&Device::Cpu)?.narrow(0, 0, nodes.len())?.flatten_all()?;
        for first in (0..values.elem_count()).step_by(Self::BLOCK) {
            let block: Vec<f32> =
                values.narrow(0, first, Self::BLOCK.min(values.elem_count() - first))?.to_vec1()?;
            match self {
                Self::Memory(all, _) => all.extend(block),
                Self::File(file) => file.push(&block).map_err(spill_failed)?,
            }
        }
        Ok(())
    }

    /// The rows of the `targets`, which are nodes of the `workspace`.
    pub fn finish(self, workspace: &Workspace, targets: &[u32], width: usize) -> Result<Layer> {
        let (shape, nodes) = ((targets.len(), width), workspace.graph.nodes());
        let kept = if let Self::Memory(_, bytes) = &self { Some(bytes.clone()) } else { None };
        let rows = match self {
            Self::File(file) => file.finish(shape).map(|rows| rows.in_windows(window(workspace))),
            Self::Memory(values, _) => Features::dense(
                Array2::from_shape_vec(shape, values)
                    .map_err(|_| Error::Data("a layer's width changed from one chunk to another".into()))?,
            ),
        };
        let rows = rows.map_err(|cause| match cause {
            nodewise_graph::Error::Feature { node, .. } => overflow(targets[node] as usize),
            cause => cause.into(),
        })?;
        let places = (targets.len() < nodes).then(|| {
            let mut places = vec![u32::MAX; nodes];
            (0..).zip(targets).for_each(|(place, &node)| places[node as usize] = place);
            places.into()
        });
        Ok(Layer { rows, places, _kept: kept, device: workspace.device.clone() })
    }
}

fn spill_failed(cause: std::io::Error) -> Error {
    Error::Data(format!(
        "cannot keep a layer in the temporary folder {}: {cause}",
        std::env::temp_dir().display()
    ))
}
