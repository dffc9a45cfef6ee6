//! A split in time order, and what was known at the end of each of its parts.

use nodewise_graph::{Labels, Shares, Split};

use crate::error::{Parsed, ensure};
use crate::infer::{notation_of, sample};
use crate::name_words::name_words;
use crate::sheet::ColumnView;
use crate::values::{Notation, Style, year_of};

/// Words of a name that say its numbers are times.
const TIME_WORDS: [&str; 13] = [
    "time",
    "timestamp",
    "timestep",
    "ts",
    "t",
    "date",
    "created",
    "year",
    "month",
    "week",
    "day",
    "step",
    "period",
];

/// The values of a column of dates or numbers, with NaN for a cell that holds neither.
pub(crate) struct Times {
    name: String,
    /// Days since 1970, or the numbers as they are.
    values: Vec<f64>,
    are_dates: bool,
}

impl Times {
    fn read(column: ColumnView, notation: &Notation, style: Style) -> Parsed<Self> {
        let notation = notation.settled(column, style, false)?;
        let time = |cell| notation.read(cell).ok().flatten().unwrap_or(f64::NAN);
        let values = column.cells().map(|cell| time(cell.text)).collect();
        Ok(Self { name: column.name.into(), values, are_dates: notation.is_date() })
    }

    /// The column that `Options::split_by` names.
    pub(crate) fn of_nodes(column: ColumnView, style: Style) -> Parsed<Self> {
        let refused = || {
            format!("Options::split_by needs dates or numbers, which column {:?} does not hold", column.name)
        };
        Self::read(column, &notation(column).ok_or_else(refused)?, style)
    }

    /// The time of each edge in the units of these times, if one of the edges' other `columns` tells it.
    pub(crate) fn of_edges(
        &self,
        columns: &[ColumnView],
        style: Style,
    ) -> Parsed<Option<(String, Vec<f64>)>> {
        let rank = |(place, column): (usize, &ColumnView)| {
            let (words, notation) = (name_words(column.name), notation(*column)?);
            let is_named = words.iter().any(|word| TIME_WORDS.contains(&word.as_str()));
            let signs = [words == name_words(&self.name), notation.is_date(), is_named];
            Some((signs.iter().position(|&sign| sign)?, notation, columns[place]))
        };
        let mut found: Vec<_> = columns.iter().enumerate().filter_map(rank).collect();
        found.sort_by_key(|candidate| candidate.0);
        let Some((best, notation, column)) = found.first() else { return Ok(None) };
        if let Some((.., rival)) = found.get(1).filter(|rival| rival.0 == *best) {
            let (first, second) = (column.name, rival.name);
            return Err(format!(
                "{first:?} or {second:?} could date the edges, as Options::split_by needs; leave one out with Options::ignore"
            )
            .into());
        }
        let mut edges = Self::read(*column, notation, style)?;
        if let Some((_, cell)) = edges
            .values
            .iter()
            .zip(column.cells())
            .find(|(time, cell)| time.is_nan() && notation.read(cell.text).is_err())
        {
            return Err(cell.fault(column.name, "is no time, which Options::split_by needs").into());
        }
        let (first, last) = self.range();
        let to_years = edges.are_dates && !self.are_dates && first >= 1000.0 && last < 3000.0;
        edges.values.iter_mut().filter(|_| to_years).for_each(|time| *time = year_of(*time));
        let overlap = edges.range().0 <= last && edges.range().1 >= first;
        ensure!(
            to_years || (edges.are_dates == self.are_dates && (self.are_dates || overlap || *best == 0)),
            "column {:?} seems to date the edges, but in other units than {:?} dates the nodes; write both in \
             the same way, or leave it out with Options::ignore",
            edges.name,
            self.name
        );
        Ok(Some((edges.name, edges.values)))
    }

    fn range(&self) -> (f64, f64) {
        self.values
            .iter()
            .fold((f64::MAX, f64::MIN), |(first, last), &time| (first.min(time), last.max(time)))
    }

    /// The split of the labelled nodes, each of which must have a time in `column`.
    pub(crate) fn split(mut self, column: ColumnView, labels: &Labels) -> Parsed<Timeline> {
        let mut rows = (0..).zip(column.cells()).zip(&self.values);
        if let Some(((_, cell), _)) =
            rows.find(|((node, _), time)| time.is_nan() && labels.is_labelled(*node))
        {
            return Err(cell.fault(column.name, "is no time, which Options::split_by needs").into());
        }
        self.values.resize(labels.nodes(), f64::NAN);
        let split = Split::by_time(labels, &self.values, Shares::default())?;
        let mut end = f64::MIN;
        let ends = [&split.train, &split.valid, &split.test].map(|part| {
            end = part.iter().map(|&node| self.values[node as usize]).fold(end, f64::max);
            end
        });
        Ok(Timeline { split, times: self.values, ends })
    }
}

fn notation(column: ColumnView) -> Option<Notation> {
    notation_of(column.name, &sample(column).iter().collect::<Vec<_>>())
}

pub(crate) struct Timeline {
    pub(crate) split: Split,
    /// Each node's time, or NaN.
    times: Vec<f64>,
    /// The last time of the training, the validation and the test nodes.
    ends: [f64; 3],
}

impl Timeline {
    /// Whether each node is of the training period.
    pub(crate) fn training_period(&self) -> Vec<bool> {
        self.times.iter().map(|&time| time <= self.ends[0]).collect()
    }

    /// The first of the three periods by whose end an edge existed, or 3 if it came after all. An edge
    /// is no older than its nodes; `time` is NaN if it has no date of its own.
    pub(crate) fn period_of(&self, (source, target): (u32, u32), time: f64) -> usize {
        let time = time.max(self.times[source as usize]).max(self.times[target as usize]);
        self.ends.iter().filter(|&&end| time > end).count()
    }
}
