//! Edges as a table lists them, and each node's statistics of its own.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Direction;
use crate::edge_list::compress;
use crate::error::{Error, Result, expect_indexable, expect_size};

/// The nodes whose statistics are one task.
const BLOCK: usize = 256;
/// The statistics of a side that need no column: its partners, its edges, and the edges per partner.
const COUNTS: usize = 3;

/// What the values of an [`EdgeColumn`] are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// Numbers of any sign. They give a mean, a least, a most, a deviation, a range and a sum.
    Amount,
    /// Points in time. They give the same but the sum.
    Time,
    /// Sets of this many tokens, up to 24: bit `i` of the whole number stands for token `i`. Each token gives
    /// a share and a count.
    Tokens(u8),
}

impl Measure {
    fn width(self) -> usize {
        match self {
            Self::Amount => 6,
            Self::Time => 5,
            Self::Tokens(count) => 2 * usize::from(count),
        }
    }
}

/// One value of every edge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeColumn {
    /// The column's name.
    pub name: String,
    /// What its values are.
    pub measure: Measure,
}

/// An edge's (source, target), and its value in each column.
pub type EdgeRow = ((u32, u32), Vec<f32>);

/// Edges before their repeats are merged, each with a value in each column. Cloning shares the storage.
///
/// ```
/// use nodewise_graph::{Direction, EdgeColumn, EdgeRows, Measure};
///
/// let amount = EdgeColumn { name: "amount".into(), measure: Measure::Amount };
/// let rows = EdgeRows::new(2, vec![(0, 1), (0, 1)], Direction::Directed, vec![amount], vec![5.0, -2.0])?;
/// let received = rows.statistics(&[1], &[]).row(0).to_vec();
/// assert_eq!(received[..3], [1.0, 2.0, 2.0]);
/// assert_eq!(received[rows.statistics_of(0)][..6], [1.5, -2.0, 5.0, 3.5, 7.0, 3.0]);
/// # Ok::<(), nodewise_graph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct EdgeRows(Arc<Rows>);

#[derive(Debug)]
struct Rows {
    nodes: usize,
    ends: Vec<(u32, u32)>,
    direction: Direction,
    columns: Vec<EdgeColumn>,
    values: Vec<f32>,
    periods: Option<Vec<u8>>,
    /// The numbers of the rows that touch each node, as offsets and entries.
    incident: OnceLock<(Vec<usize>, Vec<u32>)>,
}

/// The partner and the values of each edge on one side of a node.
type Side<'a> = Vec<(u32, &'a [f32])>;

impl EdgeRows {
    /// `values` has a value for each column of each edge in turn, with NaN for a gap. In `Undirected` rows it
    /// means nothing which end is the source.
    pub fn new(
        nodes: usize,
        ends: Vec<(u32, u32)>,
        direction: Direction,
        columns: Vec<EdgeColumn>,
        values: Vec<f32>,
    ) -> Result<Self> {
        expect_size("values, one per edge and column", ends.len() * columns.len(), values.len())?;
        expect_indexable("nodes", nodes)?;
        expect_indexable("edges, counting both directions", 2 * ends.len())?;
        if let Some((edge, &(a, b))) = ends.iter().enumerate().find(|(_, (a, b))| *a.max(b) as usize >= nodes)
        {
            return Err(Error::EdgeOutOfRange { edge, node: a.max(b), nodes });
        }
        if columns.iter().any(|column| matches!(column.measure, Measure::Tokens(25..))) {
            return Err(Error::Setting("an edge column can have at most 24 tokens".into()));
        }
        Ok(Self(
            Rows { nodes, ends, direction, columns, values, periods: None, incident: OnceLock::new() }.into(),
        ))
    }

    /// Gives each edge the number of the first [snapshot](crate::Dataset::snapshots) that has it, or 3 for none.
    pub fn with_periods(self, periods: Vec<u8>) -> Result<Self> {
        expect_size("periods, one per edge", self.ends().len(), periods.len())?;
        let rows = Arc::try_unwrap(self.0).unwrap_or_else(|shared| Self(shared).part(|_| true, |_| true));
        Ok(Self(Rows { periods: Some(periods), ..rows }.into()))
    }

    /// The edges of a snapshot, if they [have periods](Self::with_periods).
    pub fn until(&self, period: u8) -> Option<Self> {
        let periods = self.0.periods.as_ref()?;
        Some(Self(self.part(|row| periods[row] <= period, |_| true).into()))
    }

    /// The same edges with only the columns that `keeps` accepts.
    pub fn with_columns(&self, keeps: impl Fn(&EdgeColumn) -> bool) -> Self {
        Self(self.part(|_| true, keeps).into())
    }

    fn part(&self, keeps_row: impl Fn(usize) -> bool, keeps: impl Fn(&EdgeColumn) -> bool) -> Rows {
        let Rows { nodes, ends, direction, columns, periods, .. } = &*self.0;
        let rows = || (0..ends.len()).filter(|&row| keeps_row(row));
        let kept = Vec::from_iter((0..columns.len()).filter(|&column| keeps(&columns[column])));
        Rows {
            nodes: *nodes,
            ends: rows().map(|row| ends[row]).collect(),
            direction: *direction,
            columns: kept.iter().map(|&column| columns[column].clone()).collect(),
            values: rows().flat_map(|row| kept.iter().map(move |&column| self.row(row)[column])).collect(),
            periods: periods.as_ref().map(|periods| rows().map(|row| periods[row]).collect()),
            incident: OnceLock::new(),
        }
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.0.nodes
    }

    /// The (source, target) of each edge.
    pub fn ends(&self) -> &[(u32, u32)] {
        &self.0.ends
    }

    /// Whether it matters which end is the source.
    pub fn direction(&self) -> Direction {
        self.0.direction
    }

    /// The columns.
    pub fn columns(&self) -> &[EdgeColumn] {
        &self.0.columns
    }

    /// The memory that the rows take, with their index by node.
    pub fn bytes(&self) -> usize {
        2 * size_of_val(self.ends()) + size_of_val(&self.0.values[..]) + size_of::<usize>() * self.0.nodes
    }

    fn row(&self, row: usize) -> &[f32] {
        &self.0.values[row * self.0.columns.len()..][..self.0.columns.len()]
    }

    /// Directed rows give each statistic for the incoming edges, for the outgoing ones, and as their difference.
    fn sides(&self) -> usize {
        if self.0.direction == Direction::Directed { 3 } else { 1 }
    }

    /// Where a column's [statistics](Self::statistics) are. The column after the last gives their whole number as
    /// its start. Those before the first column's are counts of edges and partners.
    pub fn statistics_of(&self, column: usize) -> Range<usize> {
        let width = |column: &EdgeColumn| self.sides() * column.measure.width();
        let start = self.sides() * COUNTS + self.sides() - 1;
        let start = start + self.0.columns.iter().take(column).map(width).sum::<usize>();
        start..start + self.0.columns.get(column).map_or(0, width)
    }

    /// Where the means of a column are among its statistics, or the shares of its tokens, for each side.
    pub fn means_of(&self, column: usize) -> Vec<Range<usize>> {
        let (start, measure) = (self.statistics_of(column).start, self.0.columns[column].measure);
        let count = if let Measure::Tokens(count) = measure { count.into() } else { 1 };
        let first = |side: usize| start + side * measure.width();
        (0..self.sides().min(2)).map(|side| first(side)..first(side) + count).collect()
    }

    /// A row of statistics for each of `nodes`, as if the `added` edges were there too. One that has no edge to
    /// go by is NaN.
    ///
    /// # Panics
    /// If an added edge has fewer values than there are columns.
    pub fn statistics(&self, nodes: &[u32], added: &[EdgeRow]) -> Array2<f32> {
        let Rows { ends, direction, incident, .. } = &*self.0;
        // Built before `get_or_init`, whose lock a thread that waits for parallel work could ask for again.
        let index = incident.get().is_none().then(|| {
            compress(self.0.nodes, ends, Direction::Undirected, |row, _| row as u32, |rows| rows.len())
        });
        let (offsets, rows) =
            incident.get_or_init(|| index.and_then(Result::ok).expect("the edges were checked"));
        let width = self.statistics_of(self.0.columns.len()).start;
        let mut all = vec![0.0; nodes.len() * width];
        let rows_of = |node: u32| {
            offsets.get(node as usize..node as usize + 2).map_or(&[][..], |span| &rows[span[0]..span[1]])
        };
        all.par_chunks_mut(BLOCK * width).zip(nodes.par_chunks(BLOCK)).for_each(|(out, nodes)| {
            // Fetched in a loop of their own, so that the cache misses overlap.
            let mut fetched = Vec::new();
            nodes
                .iter()
                .for_each(|&node| fetched.extend(rows_of(node).iter().map(|&row| ends[row as usize])));
            let (mut fetched, mut sides, mut found) =
                (fetched.into_iter(), <[Side; 2]>::default(), Vec::new());
            for (out, &node) in out.chunks_mut(width).zip(nodes) {
                let own =
                    rows_of(node).iter().zip(&mut fetched).map(|(&row, ends)| (ends, self.row(row as usize)));
                sides.iter_mut().for_each(Vec::clear);
                for ((source, target), values) in own.chain(added.iter().map(|edge| (edge.0, &edge.1[..]))) {
                    let (is_directed, partner) = (*direction == Direction::Directed, source ^ target ^ node);
                    if source == node || target == node {
                        sides[usize::from(is_directed && target != node)].push((partner, values));
                    }
                    if is_directed && source == node && target == node {
                        sides[1].push((partner, values));
                    }
                }
                self.describe(&mut sides, &mut found);
                out.iter_mut().zip(&found).for_each(|(out, value)| *out = value.clamp(-1e30, 1e30) as f32);
            }
        });
        Array2::from_shape_vec((nodes.len(), width), all).expect("each cell has a value")
    }

    fn describe(&self, sides: &mut [Side; 2], out: &mut Vec<f64>) {
        let is_directed = self.0.direction == Direction::Directed;
        sides.iter_mut().for_each(|side| side.sort_unstable_by_key(|edge| edge.0));
        let each_side = |out: &mut Vec<f64>, write: &dyn Fn(&Side, &mut Vec<f64>)| {
            let start = out.len();
            write(&sides[0], out);
            if is_directed {
                let width = out.len() - start;
                write(&sides[1], out);
                (start..start + width).for_each(|at| out.push(out[at] - out[at + width]));
            }
        };
        out.clear();
        each_side(out, &|side, out| {
            let (distinct, edges) = (partners(side).count() as f64, side.len() as f64);
            out.extend([distinct, edges, edges.max(1.0) / distinct.max(1.0)]);
        });
        if is_directed {
            let sends_to = |partner: &u32| sides[1].binary_search_by_key(partner, |edge| edge.0).is_ok();
            let mutual = partners(&sides[0]).filter(sends_to).count() as f64;
            out.extend([mutual, out[0] + out[COUNTS] - mutual]);
        }
        for (place, column) in self.0.columns.iter().enumerate() {
            each_side(out, &|side, out| {
                let values = side.iter().map(|edge| f64::from(edge.1[place])).filter(|value| !value.is_nan());
                column.measure.summarise(values, out);
            });
        }
    }
}

/// Each partner of a sorted side once.
fn partners(side: &Side) -> impl Iterator<Item = u32> {
    side.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0)
}

impl Measure {
    fn summarise(self, values: impl Iterator<Item = f64> + Clone, out: &mut Vec<f64>) {
        let count = values.clone().count() as f64;
        if let Self::Tokens(tokens) = self {
            let having = |token| values.clone().filter(|&set| set as u32 >> token & 1 == 1).count() as f64;
            out.extend((0..tokens).map(|token| having(token) / count));
            return out.extend((0..tokens).map(having));
        }
        let start = (0.0, f64::NAN, f64::NAN);
        let (sum, least, most) = values
            .clone()
            .fold(start, |(sum, least, most), value| (sum + value, value.min(least), value.max(most)));
        let mean = sum / count;
        let deviation = (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        out.extend(&[mean, least, most, deviation, most - least, sum][..self.width()]);
    }
}
