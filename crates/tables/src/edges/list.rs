//! The edges as the table lists them, before they become a graph.

use nodewise_graph::{Direction, Graph};

use crate::error::Parsed;
use crate::timeline::Timeline;

#[derive(Default)]
pub(crate) struct EdgeList {
    pub(super) ends: Vec<(u32, u32)>,
    pub(super) weights: Option<Vec<f32>>,
    /// In the units of the nodes' times, with NaN for a gap.
    pub(super) times: Option<Vec<f64>>,
}

impl EdgeList {
    /// The edges at these places, each turned round if its place comes with `true`.
    pub(super) fn select(&self, places: impl Iterator<Item = (usize, bool)> + Clone) -> Self {
        let turned = |(place, is_turned): (usize, bool)| {
            let (source, target) = self.ends[place];
            if is_turned { (target, source) } else { (source, target) }
        };
        Self {
            ends: places.clone().map(turned).collect(),
            weights: self.weights.as_ref().map(|all| places.clone().map(|place| all[place.0]).collect()),
            times: self.times.as_ref().map(|all| places.clone().map(|place| all[place.0]).collect()),
        }
    }

    /// The edges whose places pass a test.
    pub(super) fn filter(&self, keeps: impl Fn(usize) -> bool + Clone) -> Self {
        self.select((0..self.ends.len()).filter(move |&place| keeps(place)).map(|place| (place, false)))
    }

    /// These edges, and the reverse of each that `is_mutual`.
    pub(super) fn mirrored(&self, is_mutual: impl Fn(usize) -> bool + Clone) -> Self {
        let all = 0..self.ends.len();
        let mutual =
            all.clone().filter(move |&place| is_mutual(place) && self.ends[place].0 != self.ends[place].1);
        self.select(all.map(|place| (place, false)).chain(mutual.map(|place| (place, true))))
    }

    pub(super) fn graph(&self, nodes: usize, direction: Direction) -> Parsed<Graph> {
        Ok(Graph::new(nodes, &self.ends, self.weights.as_deref(), direction)?)
    }

    /// The graph at the end of each period of `timeline`, and the number of rows that each one lacks.
    pub(crate) fn snapshots(&self, whole: &Graph, timeline: &Timeline) -> Parsed<([Graph; 3], [usize; 3])> {
        let time = |place: usize| self.times.as_ref().map_or(f64::NAN, |times| times[place]);
        let snapshot = |period: usize| -> Parsed<_> {
            let known = self.filter(|place| timeline.period_of(self.ends[place], time(place)) <= period);
            let later = self.ends.len() - known.ends.len();
            Ok((
                if later == 0 { whole.clone() } else { known.graph(whole.nodes(), whole.direction())? },
                later,
            ))
        };
        let [train, valid, test] = [snapshot(0)?, snapshot(1)?, snapshot(2)?];
        Ok(([train.0, valid.0, test.0], [train.1, valid.1, test.1]))
    }
}
