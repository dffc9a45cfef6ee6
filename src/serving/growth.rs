//! A scorer's graph with an arrival in it.

use ndarray::{Array1, Axis};
use nodewise_datasets::tables::Structure;
use nodewise_graph::summaries::{Known, Summaries};
use nodewise_graph::{EdgeColumn, EdgeRow, Features, Grown, Neighbours};

use super::arrival::Edge;
use super::served::Served;
use crate::classifier::view::Surroundings;
use crate::{Arrival, Error, Result};

/// A source and a target.
type Ends = (u32, u32);

pub(super) struct Growth<'a> {
    served: &'a Served,
    arrival: &'a Arrival,
    ends: Vec<Ends>,
    weights: Vec<f32>,
    /// The same edges with their values, if the model reads edge rows.
    rows: Vec<EdgeRow>,
    pub forward: Grown<'a>,
    backward: Option<Grown<'a>>,
}

impl Served {
    /// The arrival's edges by node number, and any weights.
    fn edges_of(&self, arrival: &Arrival) -> Result<(Vec<Ends>, Vec<f32>)> {
        if self.ids.node(&arrival.id).is_some() {
            return Err(Error::Mismatch(format!("the graph already has a node {:?}", arrival.id)));
        }
        let node =
            |id: &String| if *id == arrival.id { Ok(self.view.graph.nodes() as u32) } else { self.node(id) };
        let (mut edges, mut weights) = (Vec::new(), Vec::new());
        for Edge { source, target, weight, .. } in &arrival.edges {
            let fault = match (weight, self.view.graph.is_weighted()) {
                _ if ![source, target].contains(&&arrival.id) => "does not have the arrival at either end",
                (Some(_), false) => "has a weight, but the graph has none",
                (None, true) => "has no weight, but the graph has weights",
                (Some(weight), _) if !(0.0..f32::INFINITY).contains(weight) => {
                    "needs a finite weight of 0 or more"
                }
                _ => {
                    edges.push((node(source)?, node(target)?));
                    weights.extend(weight);
                    continue;
                }
            };
            return Err(Error::Mismatch(format!("the edge from {source:?} to {target:?} {fault}")));
        }
        Ok((edges, weights))
    }
}

impl<'a> Growth<'a> {
    pub fn new(served: &'a Served, arrival: &'a Arrival) -> Result<Self> {
        let (ends, weights) = served.edges_of(arrival)?;
        let given = served.view.graph.is_weighted().then_some(&weights[..]);
        let flipped: Vec<_> = ends.iter().map(|&(source, target)| (target, source)).collect();
        let values = |edge: &Edge| -> Result<Vec<f32>> {
            if let Some(encoder) = served.classifier.encoder() {
                return Ok(encoder.encode_edge(&edge.cells, edge.weight)?);
            }
            let value = |column: &EdgeColumn| {
                let text = edge.cells.iter().find(|cell| cell.0 == column.name);
                let lacking =
                    || Error::Mismatch(format!("an edge has no number for the column {:?}", column.name));
                text.and_then(|cell| cell.1.parse().ok()).ok_or_else(lacking)
            };
            served.view.rows.iter().flat_map(|rows| rows.columns()).map(value).collect()
        };
        let rows = ends.iter().zip(&arrival.edges).filter(|_| served.view.rows.is_some());
        Ok(Self {
            rows: rows.map(|(&ends, edge)| Ok((ends, values(edge)?))).collect::<Result<_>>()?,
            forward: Grown::new(&served.view.graph, &ends, given)?,
            backward: served.reversed.as_ref().map(|graph| Grown::new(graph, &flipped, given)).transpose()?,
            served,
            arrival,
            ends,
            weights,
        })
    }

    /// The arrival's summaries, if the model reads any.
    pub fn summaries(&self) -> Result<Option<Summaries>> {
        let summariser = self.served.classifier.description.summariser.as_ref();
        let Some((summariser, Surroundings { links, .. })) =
            summariser.zip(self.served.view.surroundings.as_ref())
        else {
            return Ok(None);
        };
        let (nodes, relations) = links.around(&self.ends, &self.weights, summariser.hops())?;
        let around = summariser.apply(&relations, &self.features(&nodes)?, self.known(&nodes)?.as_ref())?;
        Ok(Some(around.select(&[nodes.len() as u32 - 1])?))
    }

    /// The known labels of `nodes`, if the model reads any.
    pub fn known(&self, nodes: &[u32]) -> Result<Option<Known>> {
        Ok(self.served.view.known().map(|known| known.among(nodes)).transpose()?)
    }

    /// The rows of `nodes`. Features that come from the edges change for the arrival's neighbours too.
    pub fn features(&self, nodes: &[u32]) -> Result<Features> {
        let (Served { classifier, view, .. }, new) = (self.served, self.served.view.graph.nodes() as u32);
        let (structure, edges) =
            (classifier.structure(), classifier.description.edges.as_ref().zip(view.rows.as_ref()));
        let is_fresh = |node: u32| {
            node == new || ((structure.is_some() || edges.is_some()) && self.forward.touches(node))
        };
        let (fresh, kept): (Vec<u32>, Vec<u32>) = nodes.iter().partition(|&&node| is_fresh(node));
        let row = |&node: &u32| match structure {
            Some(structure) => self.row_of(node, structure),
            None if node == new => self.own_row(),
            None => Ok(view.own.select(&[node])?),
        };
        let mut rows = Features::stack(&fresh.iter().map(row).collect::<Result<Vec<_>>>()?)?;
        if let Some((edges, all)) = edges {
            rows = rows.beside(edges.of(all, &fresh, &self.rows)?.view(), false)?;
        }

        let mut next = [fresh.len() as u32, 0];
        let place = |&node: &u32| {
            let next = &mut next[usize::from(is_fresh(node))];
            std::mem::replace(next, *next + 1)
        };
        Ok(Features::stack(&[rows, view.features.select(&kept)?])?
            .select(&nodes.iter().map(place).collect::<Vec<_>>())?)
    }

    fn own_row(&self) -> Result<Features> {
        let (Arrival { cells, values, .. }, width) = (self.arrival, self.served.view.own.width());
        let row = match self.served.classifier.encoder() {
            Some(encoder) => Ok(encoder.encode_row(cells, values)?),
            None if cells.is_empty() && values.len() == width => {
                Ok(Features::dense(Array1::from(values.clone()).insert_axis(Axis(0)))?)
            }
            None => Err(Error::Mismatch(format!(
                "this model takes {width} values and no cells, but the arrival has {} values and {} cells",
                values.len(),
                cells.len()
            ))),
        }?;
        let scales = self.served.classifier.description.scales.as_ref();
        Ok(scales.map(|scales| scales.apply(&row)).transpose()?.unwrap_or(row))
    }

    fn row_of(&self, node: u32, structure: &Structure) -> Result<Features> {
        if !self.arrival.values.is_empty() {
            return Err(Error::Mismatch(
                "this model's features come from the edges, so it takes no values".into(),
            ));
        }
        let named =
            |(other, weight): (u32, f32)| (self.served.ids.get(other).unwrap_or(&self.arrival.id), weight);
        let targets = self.backward.iter().flat_map(|graph| graph.incoming(node));
        Ok(structure.row(self.forward.incoming(node).map(named), targets.map(named))?)
    }
}
