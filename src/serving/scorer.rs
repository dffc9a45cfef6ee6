//! Scores a few nodes at a time.

use candle_core::Device;
use ndarray::{Array1, Axis};
use nodewise_datasets::tables::{Ids, Structure};
use nodewise_graph::{Direction, Features, Graph, Grown, Neighbourhood, Neighbours};
use nodewise_models::{Input, Memory};

use crate::classifier::evaluation::rows;
use crate::classifier::periods::Periods;
use crate::data::id_of;
use crate::{Arrival, Classifier, Data, Error, Predictions, Result, Shift};

/// A classifier together with a graph, to score single nodes from their neighbourhood alone.
///
/// It is `Send + Sync` and borrows nothing, so threads can share one.
///
/// ```
/// use nodewise::{Arrival, Classifier, datasets};
///
/// let data = datasets::Planted { nodes: 200, features: 3, ..Default::default() }.generate(0)?;
/// let scorer = Classifier::builder().fit(&data)?.scorer(&data)?;
/// assert_eq!(scorer.predict(&["14", "7"])?.nodes(), 2);
/// let arrival = Arrival::new("new").values([0.5, 0.0, -1.0]).edge("new", "14");
/// assert!(scorer.predict_arrival(&arrival)?.confidence(0) > 0.0);
/// # Ok::<(), nodewise::Error>(())
/// ```
pub struct Scorer {
    classifier: Classifier,
    graph: Graph,
    features: Features,
    ids: Ids,
    /// Where features come from directed edges, a node's row also depends on those that leave it.
    reversed: Option<Graph>,
    reach: Reach,
    shifts: Vec<Shift>,
}

enum Reach {
    Hops(usize),
    /// The model reads the whole graph, so every node was scored at the start.
    Everywhere(Box<Predictions>),
}

impl Classifier {
    /// Prepares to score the nodes of `data` one by one, and nodes that arrive in it.
    ///
    /// # Errors
    /// [`Error::Shift`] where [`Self::predict`] would give it.
    pub fn scorer<'a>(&self, data: impl Into<Data<'a>>) -> Result<Scorer> {
        let data = data.into();
        let graph = data.dataset.graph().clone();
        let numbers = || (0..graph.nodes() as u32).map(|node| id_of(None, node)).collect();
        let directed = graph.direction() == Direction::Directed;
        let (Periods { whole, .. }, memory) = self.periods(data, Memory::available())?;
        let shifts =
            self.shifts(&whole, data.ids, &|| self.own_probabilities(&whole, memory), &[], memory)?;
        Ok(Scorer {
            classifier: self.clone(),
            shifts: self.allowed(shifts)?,
            features: whole.features,
            ids: data.ids.cloned().unwrap_or_else(numbers),
            reversed: (directed && self.structure().is_some()).then(|| graph.transposed()),
            reach: match self.fitted.recipe().model.hops() {
                Some(hops) => Reach::Hops(hops),
                None => Reach::Everywhere(self.predict(data)?.into()),
            },
            graph,
        })
    }
}

impl Scorer {
    /// The id of each node of the graph.
    pub fn ids(&self) -> &Ids {
        &self.ids
    }

    /// How the graph differs from that of training.
    pub fn shifts(&self) -> &[Shift] {
        &self.shifts
    }

    /// Scores the nodes with these ids, in this order, as a pass over the whole graph would.
    ///
    /// # Errors
    /// [`Error::Mismatch`] for an id that the graph lacks.
    pub fn predict(&self, ids: &[impl AsRef<str>]) -> Result<Predictions> {
        let nodes = ids.iter().map(|id| self.node(id.as_ref())).collect::<Result<Vec<_>>>()?;
        if nodes.is_empty() {
            return Err(Error::Mismatch("there are no ids to score".into()));
        }
        let hops = match &self.reach {
            Reach::Hops(hops) => *hops,
            Reach::Everywhere(all) => return Ok(all.select(&rows(&nodes))),
        };
        let mut seeds = nodes.clone();
        seeds.sort_unstable();
        seeds.dedup();
        let around = Neighbourhood::around(&self.graph, &seeds, hops)?;
        let predictions =
            self.classifier.predict_scaled(&Input::within(around, &self.features, self.device())?)?;
        let places = nodes.iter().map(|node| seeds.partition_point(|seed| seed < node));
        Ok(predictions.select(&places.collect::<Vec<_>>()))
    }

    /// Scores one node as a pass over the graph with that node added would. The graph stays as it is.
    ///
    /// A model without a limit to its hops does make that pass, so it takes as long as
    /// [`Classifier::predict`].
    pub fn predict_arrival(&self, arrival: &Arrival) -> Result<Predictions> {
        let (edges, weights) = self.edges_of(arrival)?;
        let weights = self.graph.is_weighted().then_some(&weights[..]);
        let flipped: Vec<_> = edges.iter().map(|&(source, target)| (target, source)).collect();
        let growth = Growth {
            scorer: self,
            arrival,
            forward: Grown::new(&self.graph, &edges, weights)?,
            backward: self.reversed.as_ref().map(|graph| Grown::new(graph, &flipped, weights)).transpose()?,
        };
        let new = self.graph.nodes() as u32;
        let Reach::Hops(hops) = self.reach else {
            let features = growth.features(&Vec::from_iter(0..=new))?;
            let input = Input::new(&growth.forward.to_graph()?, &features, self.device())?;
            return Ok(self.classifier.predict_scaled(&input)?.select(&[new as usize]));
        };
        let around = Neighbourhood::around(&growth.forward, &[new], hops)?;
        let features = growth.features(around.nodes())?;
        self.classifier.predict_scaled(&Input::around(around, &features, self.device())?)
    }

    fn device(&self) -> &Device {
        self.classifier.fitted.device()
    }

    fn node(&self, id: &str) -> Result<u32> {
        self.ids.node(id).ok_or_else(|| Error::Mismatch(format!("the graph has no node {id:?}")))
    }

    /// The arrival's edges by node number, and any weights.
    fn edges_of(&self, arrival: &Arrival) -> Result<(Vec<Ends>, Vec<f32>)> {
        if self.ids.node(&arrival.id).is_some() {
            return Err(Error::Mismatch(format!("the graph already has a node {:?}", arrival.id)));
        }
        let node =
            |id: &String| if *id == arrival.id { Ok(self.graph.nodes() as u32) } else { self.node(id) };
        let (mut edges, mut weights) = (Vec::new(), Vec::new());
        for (source, target, weight) in &arrival.edges {
            let fault = match (weight, self.graph.is_weighted()) {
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

/// A source and a target.
type Ends = (u32, u32);

/// The scorer's graph with an arrival in it.
struct Growth<'a> {
    scorer: &'a Scorer,
    arrival: &'a Arrival,
    forward: Grown<'a>,
    backward: Option<Grown<'a>>,
}

impl Growth<'_> {
    /// The rows of `nodes`. Features that come from the edges change for the arrival's neighbours too.
    fn features(&self, nodes: &[u32]) -> Result<Features> {
        let (structure, new) = (self.scorer.classifier.structure(), self.scorer.graph.nodes() as u32);
        let is_fresh = |node: u32| node == new || (structure.is_some() && self.forward.touches(node));
        let (fresh, kept): (Vec<u32>, Vec<u32>) = nodes.iter().partition(|&&node| is_fresh(node));
        let row =
            |&node: &u32| structure.map_or_else(|| self.own_row(), |structure| self.row_of(node, structure));
        let mut parts = fresh.iter().map(row).collect::<Result<Vec<_>>>()?;
        parts.push(self.scorer.features.select(&kept)?);

        let mut next = [fresh.len() as u32, 0];
        let place = |&node: &u32| {
            let next = &mut next[usize::from(is_fresh(node))];
            std::mem::replace(next, *next + 1)
        };
        Ok(Features::stack(&parts)?.select(&nodes.iter().map(place).collect::<Vec<_>>())?)
    }

    fn own_row(&self) -> Result<Features> {
        let (Arrival { cells, values, .. }, width) = (self.arrival, self.scorer.features.width());
        let row = match self.scorer.classifier.encoder() {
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
        let scales = self.scorer.classifier.description.scales.as_ref();
        Ok(scales.map(|scales| scales.apply(&row)).transpose()?.unwrap_or(row))
    }

    fn row_of(&self, node: u32, structure: &Structure) -> Result<Features> {
        if !self.arrival.values.is_empty() {
            return Err(Error::Mismatch(
                "this model's features come from the edges, so it takes no values".into(),
            ));
        }
        let named =
            |(other, weight): (u32, f32)| (self.scorer.ids.get(other).unwrap_or(&self.arrival.id), weight);
        let targets = self.backward.iter().flat_map(|graph| graph.incoming(node));
        Ok(structure.row(self.forward.incoming(node).map(named), targets.map(named))?)
    }
}

impl std::fmt::Debug for Scorer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Scorer")
            .field("classifier", &self.classifier)
            .field("nodes", &self.graph.nodes())
            .field("shifts", &self.shifts)
            .finish_non_exhaustive()
    }
}
