//! One graph as a model reads it.

use candle_core::Device;
use nodewise_graph::summaries::{Known, Links, Summaries, Summariser};
use nodewise_graph::{EdgeRows, Features, Graph};
use nodewise_models::{Memory, Workspace};

use crate::Result;

#[derive(Clone)]
pub(crate) struct View {
    pub graph: Graph,
    /// The nodes' own features.
    pub own: Features,
    /// Those, and then any statistics of the edge rows.
    pub features: Features,
    pub rows: Option<EdgeRows>,
    pub surroundings: Option<Surroundings>,
}

/// The nodes' summaries, and what they were made from.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub links: Links,
    pub known: Option<Known>,
    pub summaries: Summaries,
}

impl View {
    pub fn workspace(&self, device: &Device, memory: Memory) -> Workspace {
        Workspace::new(&self.graph, &self.features, device, memory)
            .with_summaries(self.summaries().cloned())
            .with_known(self.known().cloned())
    }

    pub fn known(&self) -> Option<&Known> {
        self.surroundings.as_ref()?.known.as_ref()
    }

    pub fn summaries(&self) -> Option<&Summaries> {
        self.surroundings.as_ref().map(|surroundings| &surroundings.summaries)
    }

    /// The number of labels that are evidence in its summaries.
    pub fn known_labels(&self) -> usize {
        self.known().map_or(0, Known::count)
    }

    /// Gives it summaries with these labels `known`. Of any that it has, only the evidence is made anew.
    pub fn summarise(&mut self, summariser: &Summariser, known: Option<Known>) -> Result<()> {
        let (links, summaries) = match self.surroundings.take() {
            Some(Surroundings { links, summaries, .. }) => {
                let summaries =
                    summariser.with_evidence(summaries.columns, &links.relations(), known.as_ref())?;
                (links, summaries)
            }
            None => {
                let links = Links::new(&self.graph, self.rows.as_ref(), summariser.direction())?;
                let summaries = summariser.apply(&links.relations(), &self.features, known.as_ref())?;
                (links, summaries)
            }
        };
        self.surroundings = Some(Surroundings { links, known, summaries });
        Ok(())
    }

    /// The same labels on another `graph` with other `features`.
    pub fn changed(&self, graph: Graph, features: Features, summariser: Option<&Summariser>) -> Result<Self> {
        let mut view =
            Self { graph, features, own: self.own.clone(), rows: self.rows.clone(), surroundings: None };
        summariser.map(|summariser| view.summarise(summariser, self.known().cloned())).transpose()?;
        Ok(view)
    }
}
