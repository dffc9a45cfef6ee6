//! The edges as the table lists them, before they become a graph.

use nodewise_graph::{Direction, EdgeRows, Graph};

use crate::edge_columns::edge_columns;
use crate::encoder::EdgeChoices;
use crate::error::Parsed;
use crate::timeline::Timeline;

#[derive(Default)]
pub(crate) struct EdgeList {
    pub(super) ends: Vec<(u32, u32)>,
    pub(super) weights: Option<Vec<f32>>,
    /// In the units of the nodes' times, with NaN for a gap.
    pub(super) times: Option<Vec<f64>>,
    /// The other columns' values, edge by edge.
    pub(super) values: Vec<f32>,
}

impl EdgeList {
    /// The edges at these places, each turned round if its place comes with `true`.
    pub(super) fn select(&self, places: impl Iterator<Item = (usize, bool)> + Clone) -> Self {
        let turned = |(place, is_turned): (usize, bool)| {
            let (source, target) = self.ends[place];
            if is_turned { (target, source) } else { (source, target) }
        };
        let width = self.values.len() / self.ends.len().max(1);
        Self {
            values: places
                .clone()
                .flat_map(|place| &self.values[place.0 * width..][..width])
                .copied()
                .collect(),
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

    fn period(&self, place: usize, timeline: &Timeline) -> usize {
        timeline.period_of(self.ends[place], self.times.as_ref().map_or(f64::NAN, |times| times[place]))
    }

    /// The rows that `choices` keep, if any, each with its period on any `timeline`.
    pub(crate) fn into_rows(
        self,
        nodes: usize,
        choices: &EdgeChoices,
        timeline: Option<&Timeline>,
    ) -> Parsed<Option<EdgeRows>> {
        let Some(direction) = choices.rows else { return Ok(None) };
        let periods = timeline
            .map(|timeline| (0..self.ends.len()).map(|place| self.period(place, timeline) as u8).collect());
        let rows = EdgeRows::new(nodes, self.ends, direction, edge_columns(&choices.rules), self.values)?;
        Ok(Some(if let Some(periods) = periods { rows.with_periods(periods)? } else { rows }))
    }

    /// The graph at the end of each period of `timeline`, and the number of rows that each one lacks.
    pub(crate) fn snapshots(&self, whole: &Graph, timeline: &Timeline) -> Parsed<([Graph; 3], [usize; 3])> {
        let snapshot = |period: usize| -> Parsed<_> {
            let known = self.filter(|place| self.period(place, timeline) <= period);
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
