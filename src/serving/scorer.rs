//! Scores a few nodes at a time.

use candle_core::Device;
use nodewise_datasets::tables::Ids;
use nodewise_graph::{Direction, Neighbourhood};
use nodewise_models::{Input, Memory};

use super::growth::Growth;
use super::served::Served;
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
    served: Served,
    reach: Reach,
    known_labels: usize,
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
        let graph = data.dataset.graph();
        let numbers = || (0..graph.nodes() as u32).map(|node| id_of(None, node)).collect();
        let directed = graph.direction() == Direction::Directed;
        let (Periods { whole, .. }, memory) = self.periods(data, Memory::available())?;
        let shifts =
            self.shifts(&whole, data.ids, &|| self.own_probabilities(&whole, memory), &[], memory)?;
        let ids = data.ids.cloned().unwrap_or_else(numbers);
        let reversed = (directed && self.structure().is_some()).then(|| graph.transposed());
        Ok(Scorer {
            shifts: self.allowed(shifts)?,
            reach: match self.judges().hops() {
                Some(hops) => Reach::Hops(hops),
                None => Reach::Everywhere(self.predict(data)?.into()),
            },
            known_labels: whole.known_labels(),
            served: Served { classifier: self.clone(), view: whole, ids, reversed },
        })
    }
}

impl Scorer {
    /// The id of each node of the graph.
    pub fn ids(&self) -> &Ids {
        &self.served.ids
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
        let nodes = ids.iter().map(|id| self.served.node(id.as_ref())).collect::<Result<Vec<_>>>()?;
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
        let view = &self.served.view;
        let around = Neighbourhood::around(&view.graph, &seeds, hops)?;
        let known = view.known().map(|known| known.among(around.nodes())).transpose()?;
        let summaries = view.summaries().map(|all| all.select(&seeds)).transpose()?;
        let predictions = self.predict_input(Input {
            summaries,
            known,
            ..Input::within(around, &view.features, self.device())?
        })?;
        let places = nodes.iter().map(|node| seeds.partition_point(|seed| seed < node));
        Ok(predictions.select(&places.collect::<Vec<_>>()))
    }

    /// Scores one node as a pass over the graph with that node added would. The graph stays as it is.
    ///
    /// A model without a limit to its hops does make that pass, so it takes as long as
    /// [`Classifier::predict`].
    pub fn predict_arrival(&self, arrival: &Arrival) -> Result<Predictions> {
        let (growth, new) = (Growth::new(&self.served, arrival)?, self.served.view.graph.nodes() as u32);
        let Reach::Hops(hops) = self.reach else {
            let nodes = Vec::from_iter(0..=new);
            let input = Input::new(&growth.forward.to_graph()?, &growth.features(&nodes)?, self.device())?;
            // Only the arrival's row is read, so the others' summaries may stay as they were.
            let all = self
                .served
                .view
                .summaries()
                .cloned()
                .zip(growth.summaries()?)
                .map(|(old, new)| old.followed_by(new));
            return Ok(self
                .predict_input(Input { summaries: all.transpose()?, known: growth.known(&nodes)?, ..input })?
                .select(&[new as usize]));
        };
        let around = Neighbourhood::around(&growth.forward, &[new], hops)?;
        let (features, known) = (growth.features(around.nodes())?, growth.known(around.nodes())?);
        self.predict_input(Input {
            summaries: growth.summaries()?,
            known,
            ..Input::around(around, &features, self.device())?
        })
    }

    fn predict_input(&self, input: Input) -> Result<Predictions> {
        let predictions = self.served.classifier.predict_scaled(&input)?;
        Ok(Predictions { known_labels: self.known_labels, ..predictions })
    }

    fn device(&self) -> &Device {
        self.served.classifier.fitted.device()
    }
}

impl std::fmt::Debug for Scorer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Scorer")
            .field("classifier", &self.served.classifier)
            .field("nodes", &self.served.view.graph.nodes())
            .field("shifts", &self.shifts)
            .finish_non_exhaustive()
    }
}
