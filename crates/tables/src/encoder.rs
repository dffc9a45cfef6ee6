use ndarray::{Array2, ArrayView2, Axis};
use nodewise_graph::{Direction, Features, Pattern, SparseMatrix};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Structure;
use crate::edge_columns::{self, Rules};
use crate::error::Parsed;
use crate::rule::Rule;
use crate::sheet::{Block, Cells, base_name, fold_name};
use crate::{Error, Result};

/// Everything that was decided and learned from one pair of tables, to read others in the same way.
///
/// Of the labels it holds only how their column is read. Whatever deserialises without an error is safe to use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Encoder {
    pub(crate) nodes: NodeChoices,
    pub(crate) edges: EdgeChoices,
    pub(crate) inputs: Inputs,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeChoices {
    pub(crate) id: String,
    /// Whether the table held only ids and labels, so that ids may repeat and unlisted nodes join.
    pub(crate) only_labels: bool,
    #[serde(default)]
    pub(crate) label: Option<LabelChoices>,
}

/// The label column, and the options that it was read with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LabelChoices {
    pub(crate) name: String,
    pub(crate) unlabelled: Option<String>,
    pub(crate) separator: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EdgeChoices {
    pub(crate) source: String,
    pub(crate) target: String,
    pub(crate) weight: Option<String>,
    pub(crate) direction: Direction,
    /// The direction of the edge rows. A file of format version 1 has none, and keeps no rows.
    #[serde(default)]
    pub(crate) rows: Option<Direction>,
    #[serde(default)]
    pub(crate) rules: Rules,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Inputs {
    Columns(Columns),
    Structure(Structure),
}

/// The features of each column in turn, then the values of the `.npy` matrix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Columns {
    pub(crate) rules: Vec<(String, Rule)>,
    pub(crate) matrix_width: u32,
    /// Fixed once, since dense and sparse products round differently.
    pub(crate) sparse: bool,
}

impl Encoder {
    /// The number of features per node.
    pub fn width(&self) -> usize {
        match &self.inputs {
            Inputs::Columns(columns) => columns.width(),
            Inputs::Structure(structure) => structure.width(),
        }
    }

    /// Which way messages travel.
    pub fn direction(&self) -> Direction {
        self.edges.direction
    }

    /// Whether edges have weights.
    pub fn is_weighted(&self) -> bool {
        self.edges.weight.is_some()
    }

    /// What gives the features, if no column does.
    pub fn structure(&self) -> Option<&Structure> {
        match &self.inputs {
            Inputs::Columns(_) => None,
            Inputs::Structure(structure) => Some(structure),
        }
    }

    /// The features of one node, from its (column name, text) pairs, as a table would give them.
    ///
    /// Other columns are ignored. `matrix_row` is the node's row of the `.npy` matrix, and is empty
    /// if there was none. Where features come from the edges, use [`Structure::row`].
    pub fn encode_row(
        &self,
        cells: &[(impl AsRef<str>, impl AsRef<str>)],
        matrix_row: &[f32],
    ) -> Result<Features> {
        let Inputs::Columns(columns) = &self.inputs else {
            return Err(Error::Setting("these features come from a node's edges, not from its row".into()));
        };
        columns.check_matrix(matrix_row.len())?;
        let (mut row, mut first, mut next) = (Vec::new(), 0, 0);
        for (name, rule) in &columns.rules {
            let at = find_cell(cells, name, next)
                .ok_or_else(|| Error::Setting(format!("the row has no column {name:?}")))?;
            let text = super::sheet::trim(cells[at].1.as_ref());
            rule.encode(&Cells::from_iter([text]), |_, feature, value| row.push((first + feature, value)))
                .map_err(|(_, fault)| Error::Setting(format!("column {name:?}: {text:?} {fault}")))?;
            (first, next) = (first + rule.width() as u32, at + 1);
        }
        row.extend((first..).zip(matrix_row.iter().copied()));
        row.retain(|entry| entry.1 != 0.0);
        let matrix = SparseMatrix::from_rows(columns.width(), [row])?;
        Ok(if columns.sparse { Features::sparse(matrix) } else { Features::dense(matrix.to_dense()) }?)
    }

    /// One edge's values for its [row](nodewise_graph::EdgeRow), from its (column name, text) pairs and any weight.
    pub fn encode_edge(
        &self,
        cells: &[(impl AsRef<str>, impl AsRef<str>)],
        weight: Option<f32>,
    ) -> Result<Vec<f32>> {
        let EdgeChoices { rules, weight: weight_column, .. } = &self.edges;
        let cell = |(name, _): &(String, Rule)| match (weight, find_cell(cells, name, 0)) {
            (Some(weight), _) if weight_column.as_ref() == Some(name) => {
                Ok(Cells::from(vec![f64::from(weight)]))
            }
            (_, Some(at)) => Ok(Cells::from_iter([super::sheet::trim(cells[at].1.as_ref())])),
            _ => Err(Error::Setting(format!("an edge has no cell for the column {name:?}"))),
        };
        let cells = rules.iter().map(cell).collect::<Result<Vec<_>>>()?;
        edge_columns::values(rules, cells.iter(), 1).map_err(|(place, _, fault)| {
            let text = cells[place].iter().next().unwrap_or_default();
            Error::Setting(format!("edge column {:?}: {text:?} {fault}", rules[place].0))
        })
    }
}

/// The place of a column among (name, text) pairs. Starting at `next` makes cells in the table's order cost one
/// comparison each.
fn find_cell(cells: &[(impl AsRef<str>, impl AsRef<str>)], name: &str, next: usize) -> Option<usize> {
    let find = |same: &dyn Fn(&str) -> bool| {
        (next..cells.len()).chain(0..next).find(|&at| same(cells[at].0.as_ref()))
    };
    find(&|other| other == name)
        .or_else(|| find(&|other| fold_name(other) == fold_name(name)))
        .or_else(|| find(&|other| fold_name(other) == base_name(&fold_name(name))))
}

impl Columns {
    pub(crate) fn width(&self) -> usize {
        self.rules.iter().map(|(_, rule)| rule.width()).sum::<usize>() + self.matrix_width as usize
    }

    pub(crate) fn check_matrix(&self, width: usize) -> Result<()> {
        match self.matrix_width as usize {
            expected if expected == width => Ok(()),
            expected => Err(Error::Setting(format!(
                "training had {expected} values per node from Options::features, but now there are {width}"
            ))),
        }
    }

    /// Encodes a table in which rule `i` reads column `places[i]`. Each block is freed once it is done.
    pub(crate) fn encode(
        &self,
        blocks: Vec<Block>,
        places: &[usize],
        matrix: ArrayView2<f32>,
    ) -> Parsed<Features> {
        let mut rest = matrix;
        let parts = blocks.into_iter().map(|block| {
            let own;
            (own, rest) = rest.split_at(Axis(0), block.lines.len());
            (block, own)
        });
        let (parts, width): (Vec<_>, _) = (parts.collect(), self.width());
        if !self.sparse {
            let mut values = vec![0.0; matrix.nrows() * width];
            let mut rest = &mut values[..];
            let outputs: Vec<_> =
                parts.iter().filter_map(|part| rest.split_off_mut(..part.1.nrows() * width)).collect();
            let fill = |((block, matrix), output): ((Block, ArrayView2<f32>), &mut [f32])| {
                self.each_value(&block, places, matrix, |row, feature, value| {
                    output[row * width + feature as usize] = value;
                })
            };
            let results: Vec<_> = parts.into_par_iter().zip(outputs).map(fill).collect();
            results.into_iter().collect::<Parsed<()>>()?;
            return Ok(Features::dense(Array2::from_shape_vec((matrix.nrows(), width), values)?)?);
        }
        let compress = |(block, matrix): (Block, ArrayView2<f32>)| -> Parsed<_> {
            let (mut found, mut ends) = (Vec::new(), vec![0; block.lines.len()]);
            self.each_value(&block, places, matrix, |row, feature, value| {
                if value != 0.0 {
                    found.push((row as u32, feature, value));
                    ends[row] += 1;
                }
            })?;
            // A counting sort by row: each count becomes its row's start, and then moves on to its end.
            ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            let mut entries = vec![(0, 0.0); found.len()];
            for (row, feature, value) in found {
                entries[ends[row as usize]] = (feature, value);
                ends[row as usize] += 1;
            }
            Ok((ends, entries))
        };
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for part in parts.into_par_iter().map(compress).collect::<Vec<_>>() {
            let (ends, entries) = part?;
            offsets.extend(ends.iter().map(|end| indices.len() + end));
            indices.extend(entries.iter().map(|entry| entry.0));
            values.extend(entries.iter().map(|entry| entry.1));
        }
        Ok(Features::sparse(SparseMatrix::new(Pattern::new(width, offsets, indices)?, values)?)?)
    }

    /// [`Rule::encode`] for each column in turn, and then for the matrix.
    fn each_value(
        &self,
        block: &Block,
        places: &[usize],
        matrix: ArrayView2<f32>,
        mut put: impl FnMut(usize, u32, f32),
    ) -> Parsed<()> {
        let mut first = 0;
        for ((name, rule), &place) in self.rules.iter().zip(places) {
            rule.encode(&block.columns[place], |row, feature, value| put(row, first + feature, value))
                .map_err(|(row, fault)| block.cell(place, row).fault(name, fault))?;
            first += rule.width() as u32;
        }
        for (row, values) in matrix.rows().into_iter().enumerate() {
            (first..).zip(values).for_each(|(feature, &value)| put(row, feature, value));
        }
        Ok(())
    }
}
